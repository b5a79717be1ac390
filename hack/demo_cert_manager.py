"""Installs a project that was written for cert-manager, unchanged, and renews its certificate under traffic."""

import base64
import contextlib
import json
import shlex
import sys
from collections.abc import Iterator

from demo import echoing, heading, step
from support import manifests
from support.accounts import Account
from support.api import path_to
from support.cluster import Cluster
from support.control_plane import ControlPlane
from support.helm import CHART, container_of, helm, pod_of
from support.process import REPOSITORY
from support.product import Certkeeper
from support.wait import eventually
from support.webhook import Traffic, Webhook

NAMESPACE = "ledger-system"
SECRET = "webhook-server-cert"
CERTIFICATE = "certificate/ledger-serving-cert"


def kubectl(cluster: Cluster, *arguments: str) -> None:
    print(f"   $ kubectl {shlex.join(arguments)}", flush=True)
    done = cluster.kubectl(*arguments)
    for line in done.stdout.splitlines():
        print(f"   {line}", flush=True)
    if done.returncode != 0:
        sys.exit(done.stderr)


@contextlib.contextmanager
def stand_in(cluster: Cluster) -> Iterator[Certkeeper]:
    """There is no kubelet, so the Deployment's container runs here, with its own arguments and account."""
    options = [
        "--namespace=certkeeper",
        "--create-namespace",
        "--set=mode=cert-manager,certManager.propagationDelay=2s",
    ]
    print(f"   $ helm install certkeeper {CHART.relative_to(REPOSITORY)} {shlex.join(options)}", flush=True)
    helm("install", "certkeeper", CHART, *options, cluster=cluster)
    container = container_of(pod_of(cluster.api.get(path_to("Deployment", "certkeeper", "certkeeper"))))
    arguments = [word for word in container["args"] if not word.startswith("--listen")]
    account = Account.make(cluster.api, cluster.api.create, "certkeeper", "certkeeper")
    with contextlib.closing(Certkeeper(*arguments, "--kubeconfig", cluster.kubeconfig(account.token))) as process:
        yield process


class Project:
    """The objects of examples/kubebuilder-project.yaml, and a server in place of its Pod."""

    def __init__(self, cluster: Cluster) -> None:
        self._api = cluster.api
        address = self._api.get(path_to("Service", "ledger-webhook-service", NAMESPACE))["spec"]["clusterIP"]
        self.webhook = Webhook(self._api, NAMESPACE, address, self.secret)

    def secret(self) -> dict[str, bytes]:
        found = self._api.find(path_to("Secret", SECRET, NAMESPACE)) or {}
        return {key: base64.b64decode(value) for key, value in found.get("data", {}).items()}

    def bundle(self) -> bytes:
        configuration = self._api.get(path_to(manifests.VALIDATING, "ledger-validating-webhook-configuration"))
        return base64.b64decode(configuration["webhooks"][0]["clientConfig"].get("caBundle", ""))

    @contextlib.contextmanager
    def new_certificate(self) -> Iterator[None]:
        """Waits after the block until another certificate is served than before it."""
        old = self.secret()["tls.crt"]
        yield
        new = eventually(
            "a new certificate is stored", lambda: now if (now := self.secret().get("tls.crt")) != old else None
        )
        self.webhook.wait_serving(new)


def renew_and_lose(cluster: Cluster, project: Project) -> list[Traffic]:
    request = {"type": "Issuing", "status": "True", "reason": "ManuallyTriggered"}
    renew = json.dumps([{"op": "add", "path": "/status/conditions/-", "value": request}])
    change = json.dumps({"spec": {"privateKey": {"algorithm": "ECDSA"}}})
    steps = {
        "Renewing, as `cmctl renew` does": ["patch", CERTIFICATE, "--subresource=status", "--type=json", "-p", renew],
        "Changing the key's algorithm": ["patch", CERTIFICATE, "--type=merge", "-p", change],
        "Deleting the Secret": ["delete", "secret", SECRET],
    }
    counted = []
    for title, command in steps.items():
        with step(project, title) as traffic, project.new_certificate():
            kubectl(cluster, "-n", NAMESPACE, *command)
        counted.append(traffic)
    return counted


def main() -> None:
    heading("Starting etcd and kube-apiserver")
    with contextlib.closing(ControlPlane()) as cluster:
        heading("Installing certkeeper in cert-manager's place")
        with stand_in(cluster) as process, echoing(process):
            heading("Installing a project that requires cert-manager. Its server sees its Secret a second late")
            kubectl(cluster, "apply", "-f", "examples/kubebuilder-project.yaml")
            kubectl(cluster, "-n", NAMESPACE, "wait", "--for=condition=Ready", CERTIFICATE)
            project = Project(cluster)
            with project.webhook:
                project.webhook.mount_secret(lag=1)
                counted = renew_and_lose(cluster, project)
            failures = [failure for traffic in counted for failure in traffic.failures]
            heading(f"{len(failures)} of {sum(traffic.calls for traffic in counted)} calls failed")
            kubectl(cluster, "-n", NAMESPACE, "get", "certificates,issuers")
    if failures:
        sys.exit(failures[0])


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()

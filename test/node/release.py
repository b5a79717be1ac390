"""A Helm release on the node, with the example webhook as the server behind a site's Service."""

import contextlib
import ssl
from collections.abc import Iterator

from node import images
from support import certs
from support.api import Json, path_to
from support.helm import CHART, example_chart, example_values, helm, only, render
from support.site import SERVICE, TLS_SECRET, Site
from support.wait import PATIENCE, eventually
from support.webhook import PORT, Traffic

CALL_INTERVAL = 0.05
# A failed container is restarted after 10 s, then 20 s, and a busy machine starts Pods slowly.
POD_PATIENCE = 3 * PATIENCE


def is_ready(pod: Json) -> bool:
    return any(each["type"] == "Ready" and each["status"] == "True" for each in pod["status"].get("conditions", []))


class Release:
    def __init__(self, site: Site, counted: list[Traffic]) -> None:
        self.site = site
        self._counted = counted
        restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
        site.api.merge(path_to("Namespace", site.namespace), {"metadata": {"labels": restricted}})

    def close(self) -> None:
        self.site.api.delete(self.site.target_path)
        self.site.api.delete(path_to("Namespace", self.site.namespace))

    def install(self, values: Json) -> None:
        """Installs certkeeper's own chart, and waits until its Pods are ready or have finished."""
        values = {"image": images.CERTKEEPER, **values}
        self._helm("install", SERVICE, str(CHART), "--wait", "--wait-for-jobs", values=values)

    def upgrade(self, values: Json) -> None:
        self._helm("upgrade", SERVICE, str(CHART), "--wait", "--reuse-values", values=values)

    def install_example(self, ours: Json) -> None:
        """Installs the example chart, whose Service and webhook configuration take the place of the site's."""
        site = self.site
        site.api.delete(site.target_path)
        site.api.delete(site.path("Service", SERVICE))
        site.target = f"validatingwebhookconfiguration/{SERVICE}.{site.namespace}"
        site.target_path = path_to("ValidatingWebhookConfiguration", f"{SERVICE}.{site.namespace}")
        values = {**example_values({"image": images.CERTKEEPER, **ours}), "image": images.PYTHON}
        self._helm("install", SERVICE, str(example_chart()), "--wait", values=values)

    def uninstall(self) -> None:
        self._helm("uninstall", SERVICE)
        eventually("certkeeper's Pods are gone", lambda: not self.pods("certkeeper.dev/instance"), POD_PATIENCE)

    def start_server(self) -> None:
        """Runs the example chart's server without certkeeper in its Pod, and with the TLS Secret mounted."""
        site = self.site
        example = render({**example_values({}), "image": images.PYTHON}, example_chart(), SERVICE, site.namespace)
        deployment = only(example, "Deployment")
        pod = deployment["spec"]["template"]
        pod["metadata"]["labels"] = {"app": SERVICE}
        del pod["spec"]["initContainers"], pod["spec"]["serviceAccountName"]
        pod["spec"]["volumes"][-1] = {"name": "certkeeper-files", "secret": {"secretName": TLS_SECRET}}
        site.create(only(example, "ConfigMap"))
        site.create(deployment)
        site.api.merge(site.path("Service", SERVICE), {"spec": {"selector": {"app": SERVICE}}})
        self.wait_rolled_out()

    def pods(self, selector: str = f"app={SERVICE}") -> list[Json]:
        return self.site.api.items(f"{self.site.path('Pod')}?labelSelector={selector}")

    def kubectl(self, *arguments: str) -> None:
        done = self.site.cluster.kubectl(f"--namespace={self.site.namespace}", *arguments)
        assert done.returncode == 0, done.stdout + done.stderr

    def replace_servers(self) -> None:
        old = {pod["metadata"]["uid"] for pod in self.pods()}
        self.kubectl("rollout", "restart", f"deployment/{SERVICE}")
        self.wait_rolled_out(old)

    def wait_rolled_out(self, old: set[str] | None = None) -> None:
        def done() -> bool:
            pods = self.pods()
            return len(pods) == 2 and all(is_ready(pod) and pod["metadata"]["uid"] not in (old or ()) for pod in pods)

        eventually("both of the server's Pods are new and ready", done, POD_PATIENCE)

    def served(self) -> list[bytes]:
        return [ssl.get_server_certificate((pod["status"]["podIP"], PORT)).encode() for pod in self.pods()]

    def wait_serving(self, leaf: bytes) -> None:
        eventually("every server presents the leaf", lambda: self.served() == [leaf, leaf])

    def wait_retired(self) -> None:
        eventually("the old CA has left the bundle", lambda: len(certs.parse(self.site.bundle())) == 1)

    @contextlib.contextmanager
    def traffic(self) -> Iterator[None]:
        """Calls the webhook through the API server during the block, and fails the test if any call fails."""
        with self.site.webhook.traffic(CALL_INTERVAL) as traffic:
            self._counted.append(traffic)
            yield

    def _helm(self, *arguments: str, values: Json | None = None) -> None:
        scope = [f"--namespace={self.site.namespace}", f"--timeout={POD_PATIENCE - 10}s"]
        helm(*arguments, *scope, values=values, cluster=self.site.cluster)

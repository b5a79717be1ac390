"""Helm, and a stand-in for the kubelet that runs a rendered container."""

import functools
import itertools
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from support.api import Json, path_of
from support.cluster import Cluster
from support.process import REPOSITORY, find_program, scratch_directory
from support.product import Certkeeper, certkeeper
from support.site import Site
from support.wait import PATIENCE, eventually

CHART = REPOSITORY / "charts/certkeeper"


class HelmError(Exception):
    pass


def helm(*arguments: str | Path, values: Json | None = None, cluster: Cluster | None = None) -> str:
    home = scratch_directory("helm")
    kubeconfig = cluster.admin_kubeconfig if cluster else home / "no-kubeconfig"
    done = subprocess.run(
        [find_program("helm"), *arguments, *([] if values is None else ["--values=-"])],
        input=yaml.safe_dump(values),
        env={"HOME": str(home), "KUBECONFIG": str(kubeconfig), "GOGC": "400"},
        capture_output=True,
        text=True,
        timeout=3 * PATIENCE,
    )
    if done.returncode != 0:
        raise HelmError(done.stdout + done.stderr)
    return done.stdout


def documents(text: str) -> list[Json]:
    return [document for document in yaml.safe_load_all(text) if document]


def render(values: Json, chart: Path = CHART, release: str = "keeper", namespace: str = "team") -> list[Json]:
    return documents(helm("template", release, chart, f"--namespace={namespace}", values=values))


def deploy(site: Site, values: Json, *options: str, chart: Path = CHART, release: str = "keeper") -> list[Json]:
    """Installs or upgrades a release, and returns its manifests."""
    scope = [release, f"--namespace={site.namespace}"]
    helm("upgrade", "--install", *scope, chart, *options, values=values, cluster=site.cluster)
    return documents(helm("get", "manifest", *scope, cluster=site.cluster))


def uninstall(site: Site, objects: list[Json], release: str = "keeper") -> None:
    helm("uninstall", release, f"--namespace={site.namespace}", cluster=site.cluster)
    objects = [each for each in objects if each["kind"] != "CustomResourceDefinition"]
    for each in objects:
        each["metadata"].setdefault("namespace", site.namespace)
    eventually("the release's objects are gone", lambda: not any(site.api.find(path_of(each)) for each in objects))


@functools.cache
def example_chart() -> Path:
    """A copy of the example chart, with its dependency."""
    copy = scratch_directory("charts")
    shutil.copytree(CHART, copy / "charts/certkeeper")
    chart = Path(shutil.copytree(REPOSITORY / "examples/webhook-chart", copy / "examples/webhook-chart"))
    helm("dependency", "update", chart)
    return chart


def example_values(ours: Json) -> Json:
    return {"script": (REPOSITORY / "examples/example_webhook.py").read_text(), "certkeeper": ours}


def render_example(ours: Json) -> list[Json]:
    return render(example_values(ours), example_chart())


def only(manifests: list[Json], kind: str) -> Json:
    (found,) = [manifest for manifest in manifests if manifest["kind"] == kind]
    return found


def pod_of(workload: Json) -> Json:
    """The Pod that a Deployment, a Job or a CronJob makes."""
    return dict(workload["spec"].get("jobTemplate", workload)["spec"]["template"])


def container_of(pod: Json) -> Json:
    containers = pod["spec"].get("initContainers", []) + pod["spec"]["containers"]
    (found,) = [container for container in containers if container["name"] == "certkeeper"]
    return dict(found)


def run_rbac(objects: list[Json], container: Json, account: str) -> Certkeeper:
    """Runs `certkeeper rbac` with a rendered container's arguments, and with the files of the rendered ConfigMaps."""
    config = scratch_directory("config")
    for config_map in (each for each in objects if each["kind"] == "ConfigMap"):
        for name, text in config_map["data"].items():
            (config / name).write_text(text)
    command, *flags = [word.replace("/var/run/certkeeper-config", str(config)) for word in container["args"]]
    rbac = ["rbac", "operator"] if command == "operator" else ["rbac"]
    return certkeeper(*rbac, f"--service-account={account}", *flags, env={"POD_NAMESPACE": "team"})


def can_mount() -> bool:
    return os.geteuid() == 0 and subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode == 0


needs_mounts = pytest.mark.skipif(not can_mount(), reason="a Pod's files need a mount namespace, and so root")


class Pod:
    """Runs the certkeeper container of a Pod with its own arguments, variables, volumes and ServiceAccount.

    All that it mounts is under /var/run, for which it sees a scratch directory.
    """

    def __init__(self, site: Site, pod: Json) -> None:
        self._site = site
        self._run = scratch_directory("pod")
        self.container = container_of(pod)
        self._earlier = itertools.takewhile(lambda each: each != self.container, pod["spec"].get("initContainers", []))
        self._mount_account(pod["spec"]["serviceAccountName"])
        volumes = {volume["name"]: volume for volume in pod["spec"].get("volumes", [])}
        for mount in self.container.get("volumeMounts", []):
            source = volumes[mount["name"]].get("configMap")
            self._mount(
                mount["mountPath"], site.api.get(site.path("ConfigMap", source["name"]))["data"] if source else {}
            )

    def path(self, inside: str) -> Path:
        return self._run / Path(inside).relative_to("/var/run")

    def start(self) -> Certkeeper:
        """Starts it once the init containers before it have succeeded."""
        for container in self._earlier:
            assert self._spawn(container).wait() == 0
        return self._spawn(self.container)

    def _spawn(self, container: Json) -> Certkeeper:
        fields = {"metadata.namespace": self._site.namespace}
        env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(self._site.cluster.port)}
        for each in container["env"]:
            env[each["name"]] = each["value"] if "value" in each else fields[each["valueFrom"]["fieldRef"]["fieldPath"]]
        wrapper = ["unshare", "--mount", "sh", "-c", 'mount -n --bind "$0" /var/run && exec "$@"', self._run]
        return self._site.keeper.spawn(*container["args"], env=env, wrapper=wrapper)

    def wait_probes(self, process: Certkeeper) -> None:
        """Waits until each probe of the container succeeds."""
        probes = [value["httpGet"] for field, value in self.container.items() if field.endswith("Probe")]
        (process.port,) = {probe["port"] for probe in probes}
        eventually("the probes succeed", lambda: all(process.get(probe["path"])[0] == 200 for probe in probes))

    def _mount_account(self, name: str) -> None:
        site = self._site
        site.api.get(site.path("ServiceAccount", name))  # The chart must have made it.
        account = site.account(name)
        subject = {"kind": "ServiceAccount", "name": name, "namespace": site.namespace}
        for kind in ("Role", "ClusterRole"):
            bindings = site.api.items(site.path(f"{kind}Binding") + "?labelSelector=certkeeper.dev/instance")
            bound = {each["roleRef"]["name"] for each in bindings if subject in each.get("subjects", [])}
            for role in site.api.items(site.path(kind) + "?labelSelector=certkeeper.dev/instance"):
                if role["metadata"]["name"] in bound:
                    account.wait_for(role)
        files = {"token": account.token, "ca.crt": site.cluster.ca_file.read_text(), "namespace": site.namespace}
        self._mount("/var/run/secrets/kubernetes.io/serviceaccount", files)

    def _mount(self, inside: str, files: dict[str, str]) -> None:
        self.path(inside).mkdir(parents=True)
        for name, text in files.items():
            (self.path(inside) / name).write_text(text)

"""A cluster of one node: the tests' control plane with a scheduler, controllers, containerd, kubelet and kube-proxy."""

import contextlib
import json
import os
import socket
from collections.abc import Iterator
from pathlib import Path

from node import images
from node.images import run
from support.api import Json, path_to
from support.control_plane import ControlPlane
from support.process import find_program
from support.wait import PATIENCE, eventually

NAME = "node"
# These ranges are reserved for documentation, and the network namespace has no link to the outside.
ADDRESS = "192.0.2.1"
POD_RANGE = "192.0.2.0/24"
SERVICE_RANGE = "198.51.100.0/24"
KUBERNETES_SERVICE = "198.51.100.1"
BRIDGE = "pods"
RUNTIME_SOCKET = "/run/containerd/containerd.sock"

CNI_NETWORK = {
    "cniVersion": "0.4.0",
    "name": BRIDGE,
    "type": "bridge",
    "bridge": BRIDGE,
    "isDefaultGateway": True,
    "ipam": {"type": "host-local", "subnet": POD_RANGE},
}

CONTAINERD_CONFIG = f"""
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{images.PAUSE}"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
containerd.snapshotter = "native"
cni.bin_dir = "/usr/lib/cni"
cni.conf_dir = "/run/cni-config"
"""

KUBELET_CONFIG = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "containerRuntimeEndpoint": f"unix://{RUNTIME_SOCKET}",
    "featureGates": {"KubeletInUserNamespace": True},
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "failCgroupV1": False,
    "failSwapOn": False,
    "localStorageCapacityIsolation": False,
    "evictionHard": {"memory.available": "0%"},
    "imageGCHighThresholdPercent": 100,
    "enableServer": False,
    "resolvConf": "",
    "volumePluginDir": "/var/lib/kubelet/volume-plugins",
    # A mounted Secret is then a few seconds late, where the default makes it 60 to 90.
    "syncFrequency": "3s",
}


class Node(ControlPlane):
    """Ready for Pods once constructed. It must run under isolate.sh."""

    addresses = ("127.0.0.1", KUBERNETES_SERVICE)
    node_flags = (f"--advertise-address={ADDRESS}",)

    def __init__(self) -> None:
        isolated = os.getppid() == 1 and [name for _, name in socket.if_nameindex()] == ["lo"]
        assert isolated, "a kubelet would change this machine: run these tests with `make test-node`"
        for command in [
            "link set lo up",
            f"link add {BRIDGE} address 02:00:00:00:00:01 up type bridge",
            f"address add {ADDRESS}/24 dev {BRIDGE}",
            f"route add {SERVICE_RANGE} dev {BRIDGE}",
        ]:
            run(find_program("ip"), *command.split())
        super().__init__([f"--service-cluster-ip-range={SERVICE_RANGE}"])
        self._start_runtime()
        self._start_components()
        eventually("the node takes Pods", self._takes_pods, timeout=3 * PATIENCE)

    def kill_container(self, status: Json) -> None:
        """Kills the container that has this entry in a Pod's status."""
        self._ctr("tasks", "kill", "--signal=KILL", status["containerID"].removeprefix("containerd://"))

    @contextlib.contextmanager
    def syncing_every(self, period: str) -> Iterator[None]:
        """Gives kubelet another period for refreshing mounts. It holds for the Pods that start during the block."""
        self._restart_kubelet({**KUBELET_CONFIG, "syncFrequency": period})
        try:
            yield
        finally:
            self._restart_kubelet(KUBELET_CONFIG)

    def logs(self) -> dict[str, str]:
        """The logs of the node's programs and of the containers that still exist."""
        containers = {str(file): file.read_text() for file in Path("/var/log/pods").rglob("*.log")}
        return {Path(each.process.command[0]).name: each.process.log for each in self._daemons} | containers

    def _ctr(self, *arguments: str | Path) -> None:
        run(find_program("ctr"), f"--address={RUNTIME_SOCKET}", "--namespace=k8s.io", *arguments)

    def _restart_kubelet(self, config: Json) -> None:
        kubelet = next(each for each in self._daemons if Path(each.process.command[0]).name == "kubelet")
        kubelet.stop()
        (self.directory / "kubelet.json").write_text(json.dumps(config))
        kubelet.start()

    def _start_runtime(self) -> None:
        Path("/run/cni-config").mkdir()
        Path("/run/cni-config/pods.conf").write_text(json.dumps(CNI_NETWORK))
        (self.directory / "containerd.toml").write_text(CONTAINERD_CONFIG)
        self._start("containerd", [f"--config={self.directory}/containerd.toml"])
        for archive in images.build_archives():
            self._ctr("images", "import", "--snapshotter=native", archive)

    def _start_components(self) -> None:
        (self.directory / "kubelet.json").write_text(json.dumps(KUBELET_CONFIG))
        alone = ["--leader-elect=false", "--secure-port=0"]
        for program, flags in {
            "kube-controller-manager": [*alone, f"--root-ca-file={self.ca_file}"],
            "kube-scheduler": alone,
            "kubelet": [
                f"--config={self.directory}/kubelet.json",
                f"--hostname-override={NAME}",
                f"--node-ip={ADDRESS}",
            ],
            # With these three at 0, it leaves the conntrack sysctls alone.
            "kube-proxy": [
                f"--hostname-override={NAME}",
                "--conntrack-max-per-core=0",
                "--conntrack-tcp-timeout-established=0",
                "--conntrack-tcp-timeout-close-wait=0",
            ],
        }.items():
            self._start(program, [f"--kubeconfig={self.admin_kubeconfig}", *flags])

    def _takes_pods(self) -> bool:
        for process in (daemon.process for daemon in self._daemons):
            assert process.exit_code is None, f"{process.command[0]} ended:\n{process.log[-3000:]}"
        node = self.api.find(path_to("Node", NAME))
        return node is not None and not node["spec"].get("taints")

"""Who uses the cores during a measurement. That tells how much of a ratio is certkeeper's own work."""

import contextlib
import time
from collections.abc import Callable, Iterator

from bench.figures import Figure
from support.cluster import Cluster
from support.control_plane import ControlPlane


class CpuUse:
    """In seconds, added up over each `meanwhile`."""

    def __init__(self) -> None:
        self.servers = 0.0
        self.client = 0.0

    @contextlib.contextmanager
    def meanwhile(self, cluster: Cluster, client: Callable[[], float] = time.process_time) -> Iterator[None]:
        """`client` reads the CPU clock of the client, which is this process unless it is given."""
        assert isinstance(cluster, ControlPlane)
        servers = cluster.apiserver.process, cluster.etcd.process
        self.servers -= sum(each.cpu_seconds() for each in servers)
        self.client -= client()
        yield
        self.servers += sum(each.cpu_seconds() for each in servers)
        self.client += client()

    def figures(self, label: str, floor: "CpuUse") -> Iterator[Figure]:
        yield Figure(f"{label}: CPU of the API server and etcd", self.servers, "CPU s", floor.servers)
        yield Figure(f"{label}: CPU of the client", self.client, "CPU s", floor.client)

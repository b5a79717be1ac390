"""Real endpoints. An EndpointSlice may not hold a loopback address, so they need a network namespace of their own."""

import contextlib
import os
import socket
import subprocess
import sys

import pytest

from support.control_plane import ControlPlane
from support.process import REPOSITORY, find_program
from support.site import SERVICE, Site
from support.webhook import PORT

PODS = {"hook-0": "192.0.2.10", "hook-1": "192.0.2.11"}
TARGET_PORT = 8443


def run_isolated(file: str) -> None:
    """Runs the tests in this file of test/e2e in a network namespace that has only `lo`."""
    isolated = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode != 0:
        pytest.skip("this system lets us make no network namespace")
    command = [*isolated, sys.executable, "-m", "pytest", str(REPOSITORY / "test/e2e" / file)]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    inner = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert inner.returncode == 0, inner.stdout + inner.stderr


def isolated_control_plane() -> contextlib.closing[ControlPlane]:
    """For those tests. It gives `lo` the addresses of the Pods."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this must run in a network namespace of its own"
    subprocess.run([find_program("ip"), "link", "set", "lo", "up"], check=True)
    for address in PODS.values():
        subprocess.run([find_program("ip"), "address", "add", f"{address}/32", "dev", "lo"], check=True)
    # With no kube-proxy here, the API server must pick an endpoint itself.
    return contextlib.closing(ControlPlane(["--enable-aggregator-routing=true"]))


def publish(site: Site, ready: dict[str, str], unready: tuple[str, ...] = ()) -> None:
    """Gives the Service a named target port, and these endpoints in the two forms that API servers read."""
    site.api.merge(
        site.path("Service", SERVICE), {"spec": {"ports": [{"name": "https", "port": PORT, "targetPort": "web"}]}}
    )
    ports = [{"name": "https", "port": TARGET_PORT}]
    metadata = {"name": SERVICE, "namespace": site.namespace, "labels": {"kubernetes.io/service-name": SERVICE}}
    endpoints = [
        *({"addresses": [address], "targetRef": {"kind": "Pod", "name": pod}} for pod, address in ready.items()),
        *({"addresses": [address], "conditions": {"ready": False}} for address in unready),
    ]
    site.api.apply(
        {"kind": "EndpointSlice", "metadata": metadata, "addressType": "IPv4", "ports": ports, "endpoints": endpoints}
    )
    subsets = [{"addresses": [{"ip": address} for address in ready.values()], "ports": ports}] if ready else []
    site.api.apply({"kind": "Endpoints", "metadata": metadata, "subsets": subsets})

"""A real etcd and kube-apiserver on loopback, with RBAC and an audit log."""

import contextlib
import http.client
import json
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence

from support import audit, certs
from support.api import UNREACHABLE, Api, Json, encode
from support.cluster import Cluster
from support.net import reserve_port, reserve_service_range
from support.process import Process, find_program, scratch_directory
from support.wait import PATIENCE, eventually


class Daemon:
    """A program that can be started again with the same flags."""

    def __init__(self, program: str, flags: Sequence[str]) -> None:
        self._command = [find_program(program), *flags]
        self.start()

    def start(self) -> None:
        # Collecting garbage less often saves much of the CPU that a start costs.
        self.process = Process(self._command, {**os.environ, "GOGC": "400"})

    def stop(self) -> None:
        self.process.kill()


class ControlPlane(Cluster):
    """Running once constructed. `ca` signs its serving certificate, and is trusted for client certificates."""

    # A control plane with a node overrides these two.
    addresses: Sequence[str] = ("127.0.0.1", "::1")
    node_flags: Sequence[str] = (
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",  # It refuses a loopback address.
        "--disable-admission-plugins=ServiceAccount",  # Nothing here makes the default account that Pods need.
    )

    def __init__(self, apiserver_flags: Sequence[str] = ()) -> None:
        directory = scratch_directory("control-plane", in_memory=True)
        # Valid long before and after now, for clients whose clock a test has stepped.
        self.ca = certs.make_ca("test control plane", age=20 * certs.YEAR, lifetime=20 * certs.YEAR)
        serving = certs.make_leaf(
            self.ca,
            "localhost",
            "kubernetes.default.svc",
            *self.addresses,
            age=20 * certs.YEAR,
            lifetime=20 * certs.YEAR,
        )
        token = secrets.token_hex(16)
        files = {
            "access.json": json.dumps({"port": reserve_port(), "token": token}).encode(),
            "audit-policy.json": json.dumps(audit.POLICY).encode(),
            "ca.crt": self.ca.pem,
            "ca.key": self.ca.key,
            "serving.crt": serving.pem,
            "serving.key": serving.traditional_key,
            "tokens.csv": f"{token},admin,admin,system:masters\n".encode(),
        }
        for name, content in files.items():
            (directory / name).write_bytes(content)
        super().__init__(directory)

        self._apiserver_flags = [f"--service-cluster-ip-range={reserve_service_range()}", *apiserver_flags]
        self._etcd_port = reserve_port()
        self._daemons: list[Daemon] = []
        self.etcd = self._start("etcd", self._etcd_flags())
        self.apiserver = self._start_apiserver(self.port, "audit.log")

    def close(self) -> None:
        for daemon in reversed(self._daemons):
            daemon.stop()
        shutil.rmtree(self.directory)

    @contextlib.contextmanager
    def outage(self, daemon: Daemon) -> Iterator[None]:
        """Kills `apiserver` or `etcd` for the block, and then waits until the API server is ready again."""
        daemon.stop()
        try:
            yield
        finally:
            daemon.start()
            self._wait_ready(self.apiserver, self.port)

    def add_apiserver(self) -> int:
        """Starts another API server on the same etcd, outside the audit trail, and returns its port."""
        port = reserve_port()
        self._start_apiserver(port, f"audit-{port}.log")
        return port

    def start_controller_manager(self) -> None:
        """Runs the garbage collector and the namespace controller. It finds new CRDs only every 30 s."""
        flags = ["--controllers=garbagecollector,namespace", "--leader-elect=false", "--secure-port=0"]
        self._start("kube-controller-manager", [f"--kubeconfig={self.admin_kubeconfig}", *flags])

    def compact(self) -> None:
        """Makes etcd forget every revision but the present one."""
        revision = self._call_etcd("range", {"key": encode(b"/")})["header"]["revision"]
        self._call_etcd("compaction", {"revision": revision, "physical": True})

    def _call_etcd(self, method: str, body: Json) -> Json:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._etcd_port, timeout=PATIENCE)) as etcd:
            etcd.request("POST", f"/v3/kv/{method}", json.dumps(body))
            response = etcd.getresponse()
            assert response.status == 200, response.read()
            return dict(json.load(response))

    def _start(self, program: str, flags: Sequence[str]) -> Daemon:
        self._daemons.append(Daemon(program, flags))
        return self._daemons[-1]

    def _etcd_flags(self) -> list[str]:
        clients, peers = f"http://127.0.0.1:{self._etcd_port}", f"http://127.0.0.1:{reserve_port()}"
        return [
            f"--data-dir={self.directory}/etcd",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
        ]

    def _start_apiserver(self, port: int, audit_log: str) -> Daemon:
        flags = [
            f"--etcd-servers=http://127.0.0.1:{self._etcd_port}",
            f"--secure-port={port}",
            f"--tls-cert-file={self.directory}/serving.crt",
            f"--tls-private-key-file={self.directory}/serving.key",
            f"--client-ca-file={self.ca_file}",
            f"--token-auth-file={self.directory}/tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self.directory}/serving.key",
            f"--service-account-signing-key-file={self.directory}/serving.key",
            f"--audit-policy-file={self.directory}/audit-policy.json",
            f"--audit-log-path={self.directory}/{audit_log}",
            "--audit-log-maxsize=100000",  # Never rotated.
            *self.node_flags,
            *self._apiserver_flags,
        ]
        daemon = self._start("kube-apiserver", flags)
        self._wait_ready(daemon, port)
        return daemon

    def _wait_ready(self, apiserver: Daemon, port: int) -> None:
        api = Api(port, self.ca_file, self.admin_token)

        def ready() -> bool:
            for process in (self.etcd.process, apiserver.process):
                assert process.exit_code is None, f"{process.command[0]} ended:\n{process.log[-2000:]}"
            with contextlib.suppress(*UNREACHABLE):
                return api.request("GET", "/readyz").status == 200
            return False

        eventually("kube-apiserver is ready", ready, timeout=3 * PATIENCE, interval=0.25)

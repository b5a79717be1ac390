"""A three-member etcd with peer and client TLS keeps serving while its CA is rotated. Run it with `make demo-etcd`.

etcd reads its leaf for each handshake, but its CAs only when it starts. So it needs one rolling restart to trust the
new CA, before the switch, and another to stop trusting the old one.
"""

import contextlib
import http.client
import json
import re
import ssl
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import yaml

from support import certs
from support.api import UNREACHABLE, Json, encode
from support.control_plane import ControlPlane
from support.declared import edit, install_crd, start_operator, wait_reason
from support.mutual import Files, Peers
from support.net import reserve_port
from support.process import Process, find_program, scratch_directory
from support.site import Site
from support.wait import eventually, in_background
from support.webhook import Traffic

CERTIFICATES = list(yaml.safe_load_all(Path(__file__).with_name("etcd-certificates.yaml").read_text()))
MEMBERS = ["etcd-0", "etcd-1", "etcd-2"]
CLIENT = "etcd-client"
CA_SECRET = "etcd-ca"
REFUSED_CERTIFICATE = re.compile("x509:|bad certificate|unknown certificate authority")


class Member:
    """An etcd process, with its TLS Secret in a folder."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.port = reserve_port()
        self.peer_url = f"https://127.0.0.1:{reserve_port()}"
        self.processes: list[Process] = []
        self._home = scratch_directory(name, in_memory=True)
        self.mounted: Files | None = None

    def mount(self, files: Files) -> None:
        """Replaces all the files by one rename, as a kubelet does."""
        if files is not self.mounted:
            version = scratch_directory("files", in_memory=True)
            for key, value in files.data.items():
                (version / key).write_bytes(value)
            (self._home / "next").symlink_to(version)
            (self._home / "next").replace(self._home / "tls")
            self.mounted = files

    def start(self, cluster: str) -> None:
        tls, url = self._home / "tls", f"https://127.0.0.1:{self.port}"
        flags = [f"--name={self.name}", f"--data-dir={self._home}/data", f"--initial-cluster={cluster}"]
        flags += [f"--listen-client-urls={url}", f"--advertise-client-urls={url}"]
        flags += [f"--listen-peer-urls={self.peer_url}", f"--initial-advertise-peer-urls={self.peer_url}"]
        for side in ("--", "--peer-"):
            flags += [f"{side}cert-file={tls}/tls.crt", f"{side}key-file={tls}/tls.key"]
            flags += [f"{side}trusted-ca-file={tls}/ca.crt", f"{side}client-cert-auth"]
        self.processes.append(Process([find_program("etcd"), *flags]))


class Etcd:
    """The members, and a client that makes a new connection for each request."""

    def __init__(self, pods: Peers) -> None:
        self.members = [Member(name) for name in MEMBERS]
        self.writes = Traffic()
        self._pods = pods
        self._cluster = ",".join(f"{member.name}={member.peer_url}" for member in self.members)

    def sync_mounts(self) -> None:
        self._pods.sync()
        for member in self.members:
            member.mount(self._pods.files()[f"{member.name}-tls"])

    def mounts_are_current(self) -> bool:
        return all(member.mounted is self._pods.files()[f"{member.name}-tls"] for member in self.members)

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        self.sync_mounts()
        with contextlib.ExitStack() as stack:
            stack.enter_context(in_background(self.sync_mounts, 0.1))
            for member in self.members:
                member.start(self._cluster)
                stack.callback(self._kill, member)
            self.wait_healthy()
            stack.enter_context(in_background(self._write, 0.05))
            yield

    def wait_healthy(self) -> None:
        eventually("every member takes a write", lambda: all(self._put(member) for member in self.members))

    def restart_one_by_one(self) -> None:
        for member in self.members:
            member.processes[-1].stop()
            member.start(self._cluster)
            self.wait_healthy()

    def stored_writes(self) -> int:
        return int(self._call(self.members[0], "range", {"key": encode(b"writes")})["kvs"][0]["version"])

    def presented_signers(self) -> set[bytes | None]:
        signers = set()
        for member in self.members:
            with contextlib.closing(self._connection(member)) as connection:
                connection.connect()
                leaf = ssl.DER_cert_to_PEM_cert(connection.sock.getpeercert(binary_form=True) or b"")
                signers.add(certs.signer_id(leaf.encode()))
        return signers

    def refusals(self) -> list[str]:
        """Each certificate that the client or a member has refused."""
        lines = [line for member in self.members for each in member.processes for line in each.log.splitlines()]
        return self.writes.failures + [line for line in lines if REFUSED_CERTIFICATE.search(line)]

    @staticmethod
    def _kill(member: Member) -> None:
        member.processes[-1].kill()

    def _write(self) -> None:
        """As etcd's own clients do, it tries the next member when one is down."""
        first = self.writes.calls % len(self.members)
        in_turn = self.members[first:] + self.members[:first]
        eventually("some member takes the write", lambda: any(self._put(member, b"writes") for member in in_turn))
        self.writes.calls += 1

    def _put(self, member: Member, key: bytes = b"health") -> bool:
        try:
            return "header" in self._call(member, "put", {"key": encode(key)})
        except UNREACHABLE as error:
            if re.search("certificate|unknown ca", str(error)):
                self.writes.failures.append(f"{member.name}: {error}")
            return False

    def _connection(self, member: Member) -> http.client.HTTPSConnection:
        tls = self._pods.files()[f"{CLIENT}-tls"].client
        return http.client.HTTPSConnection("127.0.0.1", member.port, context=tls, timeout=2)

    def _call(self, member: Member, method: str, body: Json) -> Json:
        with contextlib.closing(self._connection(member)) as connection:
            connection.request("POST", f"/v3/kv/{method}", json.dumps(body))
            response = connection.getresponse()
            return dict(json.load(response)) if response.status == 200 else {}


def issue(site: Site) -> Peers:
    install_crd(site.api)
    start_operator(site)
    for certificate in CERTIFICATES:
        site.create(certificate)
        wait_reason(site, name=certificate["metadata"]["name"])
    return Peers(site, {f"{name}-tls": 0.25 * number for number, name in enumerate([*MEMBERS, CLIENT])})


def rotate_under_traffic(site: Site, say: Callable[[str], object]) -> Etcd:
    say("Issuing four certificates under one CA, and starting three members")
    pods = issue(site)
    etcd = Etcd(pods)
    with etcd.serving():
        old = etcd.presented_signers()

        say("Asking for a new CA: every ca.crt gets it, and no leaf changes")
        site.request_rotation("ca", retire_after="2s", on=CA_SECRET)
        eventually("every Pod has both CAs", lambda: pods.trust(2) and etcd.mounts_are_current())

        say("Restarting the members one by one, so that they trust both CAs")
        etcd.restart_one_by_one()
        assert etcd.presented_signers() == old

        say("Cutting the rest of the delay short: the leaves switch, with no restart")
        for name in [*MEMBERS, CLIENT]:
            edit(site, name, propagationDelay="1s")
        eventually("all have new leaves", lambda: pods.switched_from(old) and etcd.presented_signers().isdisjoint(old))
        etcd.wait_healthy()

        say("The old CA retires. Restarting the members again, so that they trust only the new one")
        eventually("every Pod has one CA", lambda: pods.trust(1) and etcd.mounts_are_current())
        etcd.restart_one_by_one()
        etcd.writes.wait_calls()
        acknowledged = etcd.writes.calls
        assert etcd.stored_writes() >= acknowledged
    say(f"etcd took {etcd.writes.calls} writes, and {len(etcd.refusals())} certificates were refused")
    return etcd


def main() -> None:
    with contextlib.closing(ControlPlane()) as cluster, Site(cluster, "demo") as site:
        etcd = rotate_under_traffic(site, lambda text: print(f"== {text}", flush=True))
    if refusals := etcd.refusals():
        sys.exit(refusals[0])


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()

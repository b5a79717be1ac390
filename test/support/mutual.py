"""Pods that mount their TLS Secrets with a lag, and mutual TLS handshakes between them."""

import base64
import collections
import contextlib
import itertools
import ssl
import tempfile
import time
from collections.abc import Iterator, Mapping

from support import certs
from support.site import Site
from support.wait import eventually, in_background
from support.webhook import Traffic


class Files:
    """One version of a TLS Secret. Its owner presents the leaf, and trusts ca.crt alone."""

    def __init__(self, data: Mapping[str, bytes]) -> None:
        self.data = data
        self.signer = certs.signer_id(data["tls.crt"])
        self.roots = certs.parse(data["ca.crt"])
        self.server = self._context(ssl.PROTOCOL_TLS_SERVER)
        self.client = self._context(ssl.PROTOCOL_TLS_CLIENT)

    def __str__(self) -> str:
        trusted = ", ".join(certs.key_id(root).hex()[:6] for root in self.roots)
        return f"leaf from {(self.signer or b'').hex()[:6]}, trusts {trusted}"

    def _context(self, protocol: int) -> ssl.SSLContext:
        context = ssl.SSLContext(protocol)
        context.check_hostname = False
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(cadata=self.data["ca.crt"].decode())
        with tempfile.NamedTemporaryFile() as pair:
            pair.write(self.data["tls.crt"] + b"\n" + self.data["tls.key"])
            pair.flush()
            context.load_cert_chain(pair.name)
        return context


def handshake(server: Files, client: Files) -> str | None:
    """Runs in memory. Returns what went wrong, if anything."""
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    ends = client.client.wrap_bio(down, up), server.server.wrap_bio(up, down, server_side=True)
    try:
        for end in ends:
            with contextlib.suppress(ssl.SSLWantReadError):
                end.do_handshake()
        for end in ends:
            end.do_handshake()
    except ssl.SSLError as error:
        return str(error)
    return None


class Mount:
    """A Secret as a kubelet delivers it: at once when the Pod starts, changes late, and a deletion never."""

    def __init__(self, lag: float) -> None:
        self.files: Files | None = None
        self._lag = lag
        self._newest: Mapping[str, bytes] = {}
        self._under_way: collections.deque[tuple[float, Files]] = collections.deque()

    def sync(self, data: Mapping[str, bytes], changed_after: float) -> None:
        if data.get("tls.crt") and data != self._newest:
            self._newest = data
            self._under_way.append((changed_after + self._lag, Files(data)))
        while self._under_way and (not self.files or self._under_way[0][0] <= time.monotonic()):
            self.files = self._under_way.popleft()[1]


class Peers:
    """Pods of one site, each named by its TLS Secret. Their leaves need the usages `server` and `client`.

    One list reads all the Secrets at one moment, and a lag counts from the list before. So however busy the machine is,
    no Pod is later than its lag, and a failed handshake is certkeeper's fault.
    """

    def __init__(self, site: Site, lags: Mapping[str, float], selector: str = "") -> None:
        self._api = site.api
        self._path = f"{site.path('Secret')}?labelSelector={selector}"
        self._mounts = {secret: Mount(lag) for secret, lag in lags.items()}
        self._listed_at = time.monotonic()

    def join(self, secret: str, lag: float) -> None:
        self._mounts = {**self._mounts, secret: Mount(lag)}

    def leave(self, secret: str) -> None:
        self._mounts = {name: mount for name, mount in self._mounts.items() if name != secret}

    def files(self) -> dict[str, Files]:
        """What each Pod has now. One whose Secret has yet to exist is left out."""
        return {secret: mount.files for secret, mount in self._mounts.items() if mount.files}

    def started(self) -> bool:
        return all(mount.files for mount in self._mounts.values())

    def signers(self) -> set[bytes | None]:
        return {files.signer for files in self.files().values()}

    def switched_from(self, old: set[bytes | None]) -> bool:
        return self.started() and self.signers().isdisjoint(old)

    def trust(self, count: int) -> bool:
        """Whether every Pod trusts so many CAs."""
        return self.started() and all(len(files.roots) == count for files in self.files().values())

    def sync(self) -> None:
        began = time.monotonic()
        stored = {each["metadata"]["name"]: each.get("data", {}) for each in self._api.items(self._path)}
        for secret, mount in self._mounts.items():
            mount.sync({key: base64.b64decode(value) for key, value in stored.get(secret, {}).items()}, self._listed_at)
        self._listed_at = began

    @contextlib.contextmanager
    def counted_traffic(self, interval: float = 0.1) -> Iterator[Traffic]:
        """Waits until the Pods have started. During the block, every pair shakes hands at each interval."""
        traffic = Traffic()

        def step() -> None:
            self.sync()
            for (one, server), (other, client) in itertools.combinations(self.files().items(), 2):
                if error := handshake(server, client):
                    moment = time.strftime("%H:%M:%S", time.gmtime())
                    traffic.failures.append(f"{moment} {one} ({server}) with {other} ({client}): {error}")
                traffic.calls += 1

        with in_background(step, interval):
            eventually("every Pod has its files", self.started)
            yield traffic
            traffic.wait_calls()

    @contextlib.contextmanager
    def traffic(self, interval: float = 0.1) -> Iterator[Traffic]:
        """Asserts that no handshake fails during the block."""
        with self.counted_traffic(interval) as traffic:
            yield traffic
        failures = traffic.failures
        assert not failures, f"{len(failures)} of {traffic.calls} handshakes failed, first: {failures[0]}"

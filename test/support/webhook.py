"""The example webhook behind a site's Service, and calls to it through the API server."""

import collections
import contextlib
import functools
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from example_webhook import GREETING, WebhookServer
from support.api import UNREACHABLE, Api, ApiError, path_to
from support.manifests import REVIEW_LABEL
from support.wait import eventually, in_background

# Every Service has an address of its own, so all can use one port.
PORT = 9443


@dataclass
class Traffic:
    calls: int = 0
    failures: list[str] = field(default_factory=list)

    def wait_calls(self, count: int = 2) -> None:
        """Waits until so many more calls have been made."""
        wanted = self.calls + count
        eventually(f"{count} more calls are made", lambda: self.calls >= wanted)


class Webhook(contextlib.ExitStack):
    def __init__(self, api: Api, namespace: str, address: str, read_secret: Callable[[], dict[str, bytes]]) -> None:
        super().__init__()
        self._api = api
        self._namespace = namespace
        self._address = address
        self._read_secret = read_secret

    @functools.cached_property
    def server(self) -> WebhookServer:
        """Starts on first use, so that a test can put another server on the Service's address instead."""
        server = WebhookServer(self._address, PORT)
        self.callback(server.close)
        return server

    def mount_secret(self, lag: float = 1.0, cert: str = "tls.crt", key: str = "tls.key") -> None:
        """Serves the TLS Secret as a kubelet delivers it: at once when the Pod starts, and later changes late."""
        server = self.server
        under_way: collections.deque[tuple[float, dict[str, bytes]]] = collections.deque()

        def sync() -> None:
            with contextlib.suppress(ApiError, *UNREACHABLE):
                data = self._read_secret()
                under_way.append((time.monotonic() + (lag if server.served else 0), data))
            while under_way and under_way[0][0] <= time.monotonic():
                _, data = under_way.popleft()
                server.load(data.get(cert, b""), data.get(key, b""))

        self.enter_context(in_background(sync, 0.25))

    def mount_directory(self, directory: Path) -> None:
        self.enter_context(in_background(functools.partial(self.server.load_directory, directory), 0.05))

    def wait_serving(self, chain: bytes) -> None:
        eventually("the webhook has loaded the leaf", lambda: chain in self.server.served)

    def call(self, api: Api | None = None) -> str | None:
        """Has the API server call the webhook, on a new connection. Returns what went wrong, if anything."""
        config_map = {"metadata": {"name": "sample", "labels": {REVIEW_LABEL: self._namespace, "owner": "tests"}}}
        path = f"{path_to('ConfigMap', namespace=self._namespace)}?dryRun=All"
        reply = (api or self._api).request("POST", path, config_map)
        if reply.status != 201:
            return str(reply.body.get("message", reply.status))
        return None if any(GREETING in warning for warning in reply.warnings) else "the webhook was bypassed"

    def wait_working(self, api: Api | None = None) -> None:
        try:
            eventually("a call to the webhook succeeds", lambda: self.call(api) is None)
        except AssertionError as error:
            raise AssertionError(f"{error}: {self.call(api)}") from None

    @contextlib.contextmanager
    def counted_traffic(self, interval: float = 0.2, api: Api | None = None) -> Iterator[Traffic]:
        """Waits until the webhook works, then calls it steadily during the block."""
        traffic = Traffic()

        def call() -> None:
            try:
                failure = self.call(api)
            except UNREACHABLE as error:
                failure = f"the API server is unreachable: {error!r}"
            if failure:
                traffic.failures.append(failure)
            traffic.calls += 1

        self.wait_working(api)
        with in_background(call, interval):
            yield traffic
            traffic.wait_calls()

    @contextlib.contextmanager
    def traffic(self, interval: float = 0.2, api: Api | None = None, outages: bool = False) -> Iterator[Traffic]:
        """Asserts that no call fails during the block; with `outages`, none but for the API server's own trouble."""
        with self.counted_traffic(interval, api) as traffic:
            yield traffic
        failures = [failure for failure in traffic.failures if not outages or re.search("x509|tls:", failure)]
        assert not failures, f"{len(failures)} of {traffic.calls} calls failed, first: {failures[0]}"

"""How a restart grows with the number of certificates, against replayed lists: etcd would take too long to fill."""

import json
import time
from collections.abc import Iterator
from urllib.parse import parse_qsl, urlsplit

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from bench import floors
from bench.apis import CertificateApi
from bench.copies import Original, encoded
from bench.figures import Figure
from bench.following import Progress
from support import faults
from support.api import Api
from support.cluster import Cluster
from support.proxy import Exchange
from support.site import MANAGED_LABEL, Site

_PREFIX = "copy-"


def _name(number: int) -> str:
    return f"{_PREFIX}{number:07}"


class Replay:
    """What a Proxy does to show the operator `count` certificates, of which only the first is in the cluster.

    It answers the lists of the resources and of their Secrets from memory, and relays the other lists and the watches,
    which stay silent. It refuses and records each write, and each other request that names a certificate.
    """

    def __init__(self, api: CertificateApi, site: Site) -> None:
        self.unexpected: list[str] = []
        self.resources, self.secrets = site.path(api.kind), site.path("Secret")
        self._version = site.api.get(self.secrets)["metadata"]["resourceVersion"]
        resource = site.api.get(site.path(api.kind, _name(0)))
        secrets = [site.api.get(site.path("Secret", f"{_name(0)}-{suffix}")) for suffix in api.suffixes]
        issuer = None
        if key := site.secret("issuer").get("tls.key"):
            issuer = serialization.load_pem_private_key(key, None)
        assert issuer is None or isinstance(issuer, ec.EllipticCurvePrivateKey)
        self._original = Original(resource, secrets, issuer)
        self._items = {self.resources: [encoded(resource)], self.secrets: [encoded(each) for each in secrets]}

    def grow_to(self, count: int) -> None:
        for number in range(len(self._items[self.resources]), count):
            resource, *secrets = self._original.copy(_name(number))
            self._items[self.resources].append(resource)
            self._items[self.secrets] += secrets

    def __call__(self, exchange: Exchange) -> None:
        url = urlsplit(exchange.path)
        query = dict(parse_qsl(url.query))
        if exchange.command != "GET" or _PREFIX in exchange.path:
            self.unexpected.append(f"{exchange.command} {exchange.path}")
            faults.refuse(403)(exchange)
        elif url.path in self._items and not exchange.is_watch and self._selects_all(query):
            page = self._page(self._items[url.path], int(query.get("continue", 0)), int(query.get("limit", 0)))
            exchange.stream(200, {"Content-Type": "application/json"}, [page])
        else:
            exchange.relay()

    @staticmethod
    def _selects_all(query: dict[str, str]) -> bool:
        return query.get("labelSelector") in (None, f"{MANAGED_LABEL}=true")

    def _page(self, items: list[bytes], start: int, limit: int) -> bytes:
        end = start + (limit or len(items))
        metadata = {"resourceVersion": self._version, "continue": str(end) if end < len(items) else ""}
        return b'{"metadata":%b,"items":[%b]}' % (json.dumps(metadata).encode(), b",".join(items[start:end]))


def _restart(api: CertificateApi, site: Site, port: int, replay: Replay, count: int) -> tuple[float, float]:
    """Returns the seconds until all are judged, and the peak memory in MiB."""
    progress = Progress(api.start(site, port=port))
    seconds = progress.wait_judged(count)
    # A status or an Event would follow its reconcile.
    time.sleep(0.5)
    peak = progress.operator.memory_mib("VmHWM")
    progress.operator.stop()
    assert not replay.unexpected, f"{len(replay.unexpected)} unexpected requests, first: {replay.unexpected[0]}"
    return seconds, peak


def tenfold(cluster: Cluster, count: int, api: CertificateApi) -> Iterator[Figure]:
    """From a tenth of `count` to all of it."""
    with Site(cluster) as site:
        api.install(site)
        api.issue(site, _name(0))
        replay, proxy = Replay(api, site), site.proxy()
        proxy.fault = replay
        client = Api(proxy.port, cluster.ca_file, cluster.admin_token)
        sizes, measured = (count // 10, count), []
        for size in sizes:
            replay.grow_to(size)
            floor = floors.plain_list(client, [replay.secrets, replay.resources])
            seconds, peak = _restart(api, site, proxy.port, replay, size)
            measured.append((seconds, peak))
            yield Figure(f"{api.label(size)}, replayed: restart, against a plain list", seconds, "s", floor)
            yield Figure(f"{api.label(size)}, replayed: peak resident", peak, "MiB")

    (few_seconds, few_mib), (many_seconds, many_mib) = measured
    label = f"From {sizes[0]:,} to {api.label(count)}"
    yield Figure(f"{label}: time, against ten times the first", many_seconds, "s", 10 * few_seconds)
    yield Figure(f"{label}: memory for each", (many_mib - few_mib) * 2**20 / 1000 / (count - sizes[0]), "kB")

"""The operator with many certificates, of either API: their first issue, and a restart."""

import contextlib
import statistics
import time
from collections.abc import Iterator

from bench import floors
from bench.apis import CertificateApi, Certificates, ServingCertificates, names
from bench.cpu import CpuUse
from bench.figures import Figure, requests_by_kind
from bench.following import Progress
from bench.repairs import Repairs
from support import certs
from support.cluster import Cluster
from support.control_plane import ControlPlane
from support.product import Certkeeper
from support.site import SERVICE, Site

RESTARTS = 3
SCRAPES = 5


def _creates_floor(api: CertificateApi, site: Site, count: int) -> float:
    """Plain clients create two bare Secrets and the resource for each certificate."""
    ca = certs.make_ca("plain")
    data = {**ca.secret_data, "ca.crt": ca.pem}

    def three_creates(name: str) -> None:
        site.create_secret(f"plain-{name}-ca", data)
        site.create_secret(f"plain-{name}-tls", data)
        api.declare(site, name)

    return floors.in_parallel(three_creates, names(count))


def _same_writes_floor(api: CertificateApi, site: Site, count: int) -> float:
    """Plain clients write copies of the Secrets and the status that the operator gave the site's certificate."""
    client = api.client(site)
    secrets = {suffix: site.api.get(site.path("Secret", f"{SERVICE}-{suffix}")) for suffix in api.suffixes}
    status = site.api.get(site.path(api.kind, SERVICE))["status"]

    def same_writes(name: str) -> None:
        for suffix, secret in secrets.items():
            client.create(floors.copy_of(secret, site.namespace, f"{name}-{suffix}"))
        floors.patch_status(client, site.path(api.kind, name), status)

    return floors.in_parallel(same_writes, names(count))


def _issue_floors(api: CertificateApi, count: int, cpu: CpuUse) -> dict[str, float]:
    """The last is the main one. They have a control plane of their own, or the operator would list what they leave."""
    measured = {}
    with contextlib.closing(ControlPlane()) as cluster, Site(cluster) as site:
        api.prepare(site)
        if isinstance(api, ServingCertificates):
            measured["three bare creates"] = _creates_floor(api, site, count)
        else:
            api.declare_many(site, count)
        with cpu.meanwhile(cluster):
            measured["the same writes"] = _same_writes_floor(api, site, count)
    if api == Certificates("RSA"):
        measured["openssl's keys"] = floors.rsa_keys(count)
        measured["the larger of the two"] = max(measured.values())
    return measured


def _scrape_ms(operator: Certkeeper) -> float:
    began = time.perf_counter()
    assert operator.get("/metrics")[0] == 200
    return 1000 * (time.perf_counter() - began)


def _first_issues(api: CertificateApi, site: Site, count: int, repairs: Repairs) -> Iterator[Figure]:
    cpu, floor_cpu = CpuUse(), CpuUse()
    issue_floors = _issue_floors(api, count, floor_cpu)
    api.declare_many(site, count)
    began = time.time()
    progress = Progress(api.start(site, listen=True))
    operator = progress.operator
    progress.wait_loaded()
    with repairs.meanwhile(), cpu.meanwhile(site.cluster, operator.cpu_seconds):
        stored = progress.wait_stored(count)
        reported = progress.wait_reported(count)
    peak = operator.memory_mib("VmHWM")
    scrapes = [_scrape_ms(operator) for _ in range(SCRAPES)]
    peak_with_scrapes = operator.memory_mib("VmHWM")
    operator.stop()
    requests = [each for each in site.audit.requests() if each.time > began]
    assert not next(api.unready(site), None), "a status does not say Ready"

    label = api.label(count)
    yield Figure(f"{label}: every Secret", stored, "s")
    for name, floor in issue_floors.items():
        yield Figure(f"{label}: issued, against {name}", reported, "s", floor, main=name == list(issue_floors)[-1])
    yield from cpu.figures(label, floor_cpu)
    yield from repairs.figures(f"{label}: a repair meanwhile")
    yield Figure(f"{label}: peak resident", peak, "MiB")
    yield Figure(f"{label}: peak resident after {SCRAPES} scrapes of /metrics", peak_with_scrapes, "MiB")
    yield Figure(f"{label}: a scrape, median of {SCRAPES}", statistics.median(scrapes), "ms")
    watched = {line.split("path=")[1].split("resourceVersion=")[0] for line in operator.lines("watch=true")}
    yield Figure(f"{label}: watches", len(watched), "")
    yield from requests_by_kind(label, requests)


def _restarts(api: CertificateApi, site: Site, count: int, repairs: Repairs) -> Iterator[Figure]:
    """The repairs have restarts of their own, so that any write in a timed one is the operator's fault."""
    client = api.client(site)
    times, lists, peaks, writes = [], [], [], 0
    for _ in range(RESTARTS):
        lists.append(floors.plain_list(client, [site.path("Secret"), site.path(api.kind)]))
        progress = Progress(api.start(site))
        times.append(progress.wait_judged(count + 1))
        # A status or an Event would follow its reconcile.
        time.sleep(0.5)
        peaks.append(progress.operator.memory_mib("VmHWM"))
        progress.operator.stop()
        log = progress.operator.log
        writes += log.count(" method=") - log.count(" method=GET")

    label = api.label(count)
    restart, floor = statistics.median(times), statistics.median(lists)
    yield Figure(f"{label}: restart, against a plain list", restart, "s", floor, main=True)
    yield Figure(f"{label}: writes in {RESTARTS} restarts", writes, "")
    yield Figure(f"{label}: peak resident at a restart", max(peaks), "MiB")

    while len(repairs) < RESTARTS:
        progress = Progress(api.start(site))
        progress.wait_loaded()
        with repairs.meanwhile():
            progress.wait_judged(count + 1)
        progress.operator.stop()
    yield from repairs.figures(f"{label}: a repair at a restart")


def issue_and_restart(cluster: Cluster, count: int, api: CertificateApi) -> Iterator[Figure]:
    with Site(cluster) as site:
        api.prepare(site)
        repairs = Repairs(site, site.target_path)
        yield from _first_issues(api, site, count, repairs)
        yield from _restarts(api, site, count, repairs)

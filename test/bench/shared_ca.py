"""The benchmark of one CA's rotation under many leaves."""

import collections
import contextlib
import itertools
import time
from collections.abc import Iterator

from bench import floors
from bench.apis import ServingCertificates
from bench.cpu import CpuUse
from bench.figures import Figure, requests_by_kind
from bench.following import LONG
from bench.repairs import Repairs, add_configuration
from bench.watching import Watch
from support import certs
from support.api import Json
from support.audit import Request
from support.cluster import Cluster
from support.declared import INJECT_FROM, KIND, declare, wait_reason
from support.mutual import Peers
from support.shared_ca import Declared, secret_of
from support.site import CA_SECRET, SERVICE, Site
from support.wait import eventually

DELAY_SECONDS = 5
SAMPLED = 8
LONGEST_LAG = 3.0
HANDSHAKE_INTERVAL = 0.25
WRITES_FOR_EACH_LEAF = 3
# It has a CA of its own. Wiping a bundle of the shared CA would start the propagation delay again.
BYSTANDER = "bystander"


def _bare_floor(cluster: Cluster, names: list[str]) -> float:
    """Plain clients patch the data of each Secret three times, with keys made beforehand."""
    old, new = certs.make_ca("old"), certs.make_ca("new")
    first = {**certs.make_leaf(old, "plain").secret_data, "ca.crt": old.pem}
    patches = {"ca.crt": new.pem + old.pem}, certs.make_leaf(new, "plain").secret_data, {"ca.crt": new.pem}
    with contextlib.closing(Site(cluster)) as site:
        floors.in_parallel(lambda name: site.create_secret(name, first), names)
        return floors.in_parallel(lambda job: site.edit_secret(job[1], job[0]), itertools.product(patches, names))


def _same_writes_floor(
    cluster: Cluster, names: list[str], secrets: list[Json], resources: list[Json], statuses: int, cpu: CpuUse
) -> float:
    """Plain clients take each Secret through a real one's versions, and patch as many statuses as the operator."""
    api = ServingCertificates()
    patches = [
        {
            "metadata": {"annotations": after["metadata"]["annotations"]},
            "data": dict(after["data"].items() - before["data"].items()),
        }
        for before, after in itertools.pairwise(secrets)
    ]
    # A patch that changes nothing would cost no write to etcd.
    changes = [status for status, _ in itertools.groupby(each["status"] for each in resources)]
    status_jobs = itertools.islice(itertools.cycle(itertools.product(changes, names)), statuses)
    with Site(cluster) as site:
        client = api.client(site)
        floors.in_parallel(lambda name: client.create(floors.copy_of(secrets[0], site.namespace, name)), names)
        floors.in_parallel(lambda name: api.declare(site, name), names)
        with cpu.meanwhile(cluster):
            seconds = floors.in_parallel(
                lambda job: client.merge(site.path("Secret", job[1]), job[0]), itertools.product(patches, names)
            )
            seconds += floors.in_parallel(
                lambda job: floors.patch_status(client, site.path(KIND, job[1]), job[0]), status_jobs
            )
    return seconds


def _write_times(writes: list[Request]) -> list[list[float]]:
    """Of each TLS Secret. Refused writes count too."""
    times = collections.defaultdict(list)
    for write in writes:
        if write.resource == "secrets" and write.name != CA_SECRET:
            times[write.name].append(write.time)
    return list(times.values())


def _busy_seconds(writes: list[Request], began: float) -> float:
    """Until the last write. Of each delay, only the part in which the operator wrote nothing is left out."""
    times = sorted(write.time for write in writes)
    waves = list(zip(*_write_times(writes), strict=False))
    idle = 0.0
    for before, after in itertools.pairwise(waves):
        between = [each for each in times if max(before) <= each <= min(after)]
        idle += min(max((late - early for early, late in itertools.pairwise(between)), default=0), DELAY_SECONDS)
    return times[-1] - began - idle


def _declare_leaves(site: Site, names: list[str]) -> tuple[Declared, Peers]:
    """The sample is spread over the order in which the operator meets them."""
    members = Declared(site, f"{DELAY_SECONDS}s")
    sample = names[:: max(len(names) // SAMPLED, 1)][:SAMPLED]
    for name in names:
        members.add(name, **({"secretLabels": {"sampled": "true"}} if name in sample else {}))
    eventually("every leaf is stored", lambda: len(_write_times(site.audit.writes())) >= len(names), LONG, 1)
    lags = {secret_of(name): LONGEST_LAG * (number % 3) / 2 for number, name in enumerate(sample)}
    return members, Peers(site, lags, "sampled")


def _add_bystander(site: Site) -> Repairs:
    target = add_configuration(site, BYSTANDER, annotations={INJECT_FROM: f"{site.namespace}/{BYSTANDER}"})
    declare(site, BYSTANDER, service=BYSTANDER)
    wait_reason(site, name=BYSTANDER)
    return Repairs(site, target)


def _wait_at_rest(site: Site) -> None:
    def resting() -> bool:
        return time.time() - max(write.time for write in site.audit.writes()) > DELAY_SECONDS

    eventually("the operator writes no more", resting, LONG, 1)


def rotation(cluster: Cluster, count: int) -> Iterator[Figure]:
    names = [SERVICE, *(f"leaf-{number:05}" for number in range(1, count))]
    bare_floor = _bare_floor(cluster, names)
    with Site(cluster) as site:
        members, peers = _declare_leaves(site, names)
        repairs = _add_bystander(site)
        _wait_at_rest(site)
        paths = site.path("Secret", secret_of(names[-1])), site.path(KIND, names[-1])
        watches = [site.enter_context(contextlib.closing(Watch(cluster, path))) for path in paths]
        operator, cpu, floor_cpu = members.controllers["operator"][0], CpuUse(), CpuUse()
        with peers.traffic(HANDSHAKE_INTERVAL) as traffic, cpu.meanwhile(cluster, operator.cpu_seconds):
            old, began = peers.signers(), time.time()
            site.request_rotation("ca", retire_after=f"{DELAY_SECONDS}s", on=CA_SECRET)
            with repairs.meanwhile():
                eventually(
                    "the sample trusts only the new CA", lambda: peers.switched_from(old) and peers.trust(1), LONG, 1
                )
            _wait_at_rest(site)
        peak = operator.memory_mib("VmHWM")
        operator.stop()

        everyone = Peers(site, dict.fromkeys(map(secret_of, names), 0))
        everyone.sync()
        assert everyone.switched_from(old) and everyone.trust(1), "the rotation has left some leaves behind"
        writes = [each for each in site.audit.writes() if each.time > began and BYSTANDER not in each.name]
        times = _write_times(writes)
        most = max(map(len, times))
        assert most <= WRITES_FOR_EACH_LEAF, f"a TLS Secret was written {most} times"

        secrets, resources = (watch.versions() for watch in watches)
        statuses = sum(write.resource == "servingcertificates" for write in writes)
        # The handshakes take CPU from the operator, so the floor bears them too.
        with peers.traffic(HANDSHAKE_INTERVAL):
            same_floor = _same_writes_floor(cluster, names, secrets, resources, statuses, floor_cpu)

        label = f"A CA rotation under {count:,} leaves"
        stored = max(max(each) for each in times) - began - 2 * DELAY_SECONDS
        yield Figure(f"{label}: every Secret, less the delays, against three bare patches", stored, "s", bare_floor)
        busy = _busy_seconds(writes, began)
        yield Figure(f"{label}: busy, against the same writes", busy, "s", same_floor, main=True)
        yield from cpu.figures(label, floor_cpu)
        yield from repairs.figures(f"{label}: a repair meanwhile")
        yield Figure(f"{label}: most writes to one TLS Secret", most, "")
        yield Figure(f"{label}: writes to the CA Secret", sum(write.name == CA_SECRET for write in writes), "")
        yield Figure(f"{label}: mutual handshakes, of which none failed", traffic.calls, "")
        yield Figure(f"{label}: peak resident", peak, "MiB")
        yield from requests_by_kind(label, (each for each in site.audit.requests() if each.time > began))

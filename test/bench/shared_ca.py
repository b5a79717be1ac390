"""The benchmark of one CA's rotation under many leaves."""

import collections
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from bench.figures import Figure
from bench.floors import CLIENTS
from bench.following import LONG
from support import certs
from support.cluster import Cluster
from support.mutual import Peers
from support.shared_ca import Declared, secret_of
from support.site import CA_SECRET, SERVICE, Site
from support.wait import eventually

DELAY_SECONDS = 5
SAMPLED = 8
LONGEST_LAG = 3.0
WRITES_FOR_EACH_LEAF = 3


def _floor(cluster: Cluster, count: int) -> float:
    """The seconds that plain clients need for three patches of each Secret, with keys made beforehand."""
    old, new = certs.make_ca("old"), certs.make_ca("new")
    first = {**certs.make_leaf(old, "plain").secret_data, "ca.crt": old.pem}
    patches = {"ca.crt": new.pem + old.pem}, certs.make_leaf(new, "plain").secret_data, {"ca.crt": new.pem}
    names = [f"plain-{number}" for number in range(count)]
    with Site(cluster) as site, ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(site.create_secret, names, [first] * count))
        began = time.perf_counter()
        for patch in patches:
            list(pool.map(site.edit_secret, names, [patch] * count))
        ended = time.perf_counter()
    return ended - began


def _write_times(site: Site, began: float) -> dict[str, list[float]]:
    """Of each TLS Secret. Refused writes count too."""
    times = collections.defaultdict(list)
    for write in site.audit.writes():
        if write.time > began and write.resource == "secrets" and write.name != CA_SECRET:
            times[write.name].append(write.time)
    return times


def _declare_leaves(site: Site, names: list[str]) -> tuple[Declared, Peers]:
    """The sample is spread over the order in which the operator meets them."""
    members = Declared(site, f"{DELAY_SECONDS}s")
    sample = names[:: max(len(names) // SAMPLED, 1)][:SAMPLED]
    for name in names:
        members.add(name, **({"secretLabels": {"sampled": "true"}} if name in sample else {}))
    eventually("every leaf is stored", lambda: len(_write_times(site, 0)) >= len(names), LONG, 1)
    lags = {secret_of(name): LONGEST_LAG * (number % 3) / 2 for number, name in enumerate(sample)}
    return members, Peers(site, lags, "sampled")


def _wait_at_rest(site: Site) -> None:
    def resting() -> bool:
        return time.time() - max(write.time for write in site.audit.writes()) > DELAY_SECONDS

    eventually("the operator writes no more", resting, LONG, 1)


def rotation(cluster: Cluster, count: int) -> Iterator[Figure]:
    floor = _floor(cluster, count)
    names = [SERVICE, *(f"leaf-{number:05}" for number in range(1, count))]
    with Site(cluster) as site:
        members, peers = _declare_leaves(site, names)
        _wait_at_rest(site)
        with peers.traffic(0.25) as traffic:
            old, began = peers.signers(), time.time()
            site.request_rotation("ca", retire_after=f"{DELAY_SECONDS}s", on=CA_SECRET)
            eventually("the sample trusts only the new CA", lambda: peers.switched_from(old) and peers.trust(1), LONG)
            _wait_at_rest(site)

        everyone = Peers(site, dict.fromkeys(map(secret_of, names), 0))
        everyone.sync()
        assert everyone.switched_from(old) and everyone.trust(1), "the rotation has left some leaves behind"
        times = list(_write_times(site, began).values())
        most = max(map(len, times))
        assert most <= WRITES_FOR_EACH_LEAF, f"a TLS Secret was written {most} times"

        label = f"A CA rotation under {count:,} leaves"
        took = max(max(each) for each in times) - began
        yield Figure(f"{label}, less its delays", took - 2 * DELAY_SECONDS, "s", floor)
        yield Figure(f"{label}: most writes to one TLS Secret", most, "")
        yield Figure(f"{label}: writes to the CA Secret", sum(w.time > began for w in site.audit.writes(CA_SECRET)), "")
        yield Figure(f"{label}: mutual handshakes, of which none failed", traffic.calls, "")
        yield Figure(f"{label}: peak resident", members.controllers["operator"][0].memory_mib("VmHWM"), "MiB")

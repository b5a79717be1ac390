"""Rotates the CAs of several certificates at once, under traffic and random faults, and reports what that cost.

Each certificate has two replicas behind a faulty proxy. One runs from start to end, to show leaks; the other is killed
now and then. The seed fixes the faults that are drawn, but not how they interleave.
"""

import argparse
import contextlib
import functools
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from support import certs, faults
from support.cluster import Cluster
from support.control_plane import ControlPlane
from support.product import QUICK, Certkeeper
from support.site import CA_SECRET, TLS_SECRET, Site
from support.wait import eventually
from support.webhook import Traffic

FAULTY_REQUESTS = 0.03
FAULTY_ROTATIONS = 0.2
# Both replicas may be at the longest backoff.
STALL_SECONDS = 300
# The start is measured before the first fault, and before the ledger has reached its limit.
GROWTH_MIB = 3


@dataclass(frozen=True)
class Footprint:
    mib: float
    descriptors: int


@dataclass(frozen=True)
class Outcome:
    rotations: int
    traffic: Traffic
    start: Footprint
    end: Footprint


class Subject:
    """One certificate and its replicas."""

    def __init__(self, site: Site, seed: int) -> None:
        self._site = site
        self._dice = random.Random(seed)
        self._proxy = site.proxy()
        self._steady, self._victim = self._start(), self._start()
        site.webhook.mount_secret(lag=0.5)

    def soak(self, rotations: int) -> Outcome:
        with self._site.webhook.counted_traffic(interval=0.2) as traffic:
            self._rotate()
            start = self._footprint_at_rest()
            with self._proxy.causing(faults.sometimes(faults.TRANSIENT, FAULTY_REQUESTS, self._dice.getrandbits(32))):
                for _ in range(rotations - 1):
                    self._rotate()
            end = self._footprint_at_rest()
        return Outcome(rotations, traffic, start, end)

    def _start(self) -> Certkeeper:
        return self._site.keeper.run(*QUICK, port=self._proxy.port)

    def _replace_victim(self) -> None:
        self._victim.kill()
        self._victim = self._start()

    def _lose_leaf(self) -> None:
        self._site.delete_secret(TLS_SECRET)

    def _rotate(self) -> None:
        site, served = self._site, self._site.webhook.server.served
        old_signer = certs.signer_id(served[-1])
        eventually("the Secrets exist", lambda: site.leaf() and site.secret(CA_SECRET), STALL_SECONDS)
        site.request_rotation("ca", retire_after="10s", on=CA_SECRET)
        if self._dice.random() < FAULTY_ROTATIONS:
            time.sleep(self._dice.uniform(0, 1.5))
            self._dice.choice([self._replace_victim, self._proxy.reset_connections, self._lose_leaf])()
        eventually("a new CA's leaf is served", lambda: certs.signer_id(served[-1]) != old_signer, STALL_SECONDS)

    def _footprint_at_rest(self) -> Footprint:
        site = self._site
        eventually("the old CAs are retired", lambda: len(certs.parse(site.bundle())) == 1, STALL_SECONDS, interval=1)
        site.wait_sound()
        site.wait_silent()
        return Footprint(self._steady.memory_mib(), self._steady.descriptors())


def soak(cluster: Cluster, seed: int, rotations: int) -> Outcome:
    with contextlib.closing(Site(cluster)) as site:
        try:
            return Subject(site, seed).soak(rotations)
        except AssertionError:
            print(*(process.log[-4000:] for process in site.keeper.processes[:1] + site.keeper.processes[-1:]))
            raise


def report(outcomes: list[Outcome], seconds: float) -> list[str]:
    """Prints the figures, and returns what is wrong with them."""
    print("ROTATIONS   CALLS  FAILED   RESIDENT MiB   DESCRIPTORS")
    wrong = []
    for outcome in outcomes:
        traffic, start, end = outcome.traffic, outcome.start, outcome.end
        print(
            f"{outcome.rotations:9} {traffic.calls:7} {len(traffic.failures):7}"
            f" {start.mib:6.1f} -> {end.mib:4.1f} {start.descriptors:7} -> {end.descriptors:2}"
        )
        wrong += traffic.failures[:1]
        if end.mib > start.mib + GROWTH_MIB or end.descriptors > start.descriptors + 4:
            wrong.append(f"a replica grew from {start} to {end}")
    failed, calls = sum(len(each.traffic.failures) for each in outcomes), sum(each.traffic.calls for each in outcomes)
    print(
        f"{failed} of {calls} calls failed over {sum(each.rotations for each in outcomes)} rotations in {seconds:.0f} s"
    )
    return wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rotations", type=int, default=1000, help="in all")
    parser.add_argument("--certificates", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    count = min(options.certificates, options.rotations)
    shares = [len(range(first, options.rotations, count)) for first in range(count)]
    seeds = range(options.seed * count, (options.seed + 1) * count)

    print(f"{options.rotations} CA rotations over {count} certificates, seed {options.seed}", flush=True)
    began = time.monotonic()
    with ThreadPoolExecutor(count) as pool, contextlib.closing(ControlPlane()) as cluster:
        outcomes = list(pool.map(functools.partial(soak, cluster), seeds, shares))
    if wrong := report(outcomes, time.monotonic() - began):
        sys.exit("\n".join(wrong))


if __name__ == "__main__":
    main()

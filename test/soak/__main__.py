"""Rotates several CAs at once, under traffic and random faults, and reports what that cost.

The seed fixes the faults that are drawn, but not how they interleave.
"""

import argparse
import contextlib
import functools
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from soak import memory
from soak.mutual import MutualTlsUnderOperator, MutualTlsUnderRun
from soak.subject import Outcome, Subject
from soak.webhook import Webhook
from support.cluster import Cluster
from support.control_plane import ControlPlane
from support.site import Site

# The start is measured before the first fault, and before the history of CAs has reached its limit.
GROWTH_MIB = 3


def soak(cluster: Cluster, kind: type[Subject], seed: int, rotations: int) -> Outcome:
    with contextlib.closing(Site(cluster)) as site:
        try:
            return kind(site, seed).soak(rotations)
        except AssertionError:
            print(*(process.log[-4000:] for process in site.keeper.processes[:1] + site.keeper.processes[-1:]))
            raise


def share_out(rotations: int, kinds: list[type[Subject]]) -> list[tuple[type[Subject], int]]:
    return [(kind, len(range(first, rotations, len(kinds)))) for first, kind in enumerate(kinds[:rotations])]


def report(outcomes: list[Outcome], calls_are: str, seconds: float) -> list[str]:
    """Prints the figures, and returns what is wrong with them."""
    print("SUBJECT           ROTATIONS   CALLS  FAILED   RESIDENT MiB   DESCRIPTORS")
    wrong = []
    for outcome in outcomes:
        traffic, start, end = outcome.traffic, outcome.start, outcome.end
        print(
            f"{outcome.subject:17} {outcome.rotations:9} {traffic.calls:7} {len(traffic.failures):7}"
            f" {start.mib:6.1f} -> {end.mib:4.1f} {start.descriptors:7} -> {end.descriptors:2}"
        )
        wrong += traffic.failures[:1]
        if end.mib > start.mib + GROWTH_MIB or end.descriptors > start.descriptors + 4:
            wrong.append(f"a replica grew from {start} to {end}")
    wrong += memory.report(outcomes)
    failed, calls = sum(len(each.traffic.failures) for each in outcomes), sum(each.traffic.calls for each in outcomes)
    rotations = sum(each.rotations for each in outcomes)
    print(f"{failed} of {calls} {calls_are} failed over {rotations} rotations in {seconds:.0f} s\n", flush=True)
    return wrong


def soak_together(shares: list[tuple[type[Subject], int]], seed: int, calls_are: str) -> list[str]:
    if not shares:
        return []
    kinds, rotations = zip(*shares, strict=True)
    print(f"{sum(rotations)} rotations of {len(shares)} CAs under {calls_are}, seed {seed}", flush=True)
    seeds = range(seed * len(shares), (seed + 1) * len(shares))
    began = time.monotonic()
    with ThreadPoolExecutor(len(shares)) as pool, contextlib.closing(ControlPlane()) as cluster:
        outcomes = list(pool.map(functools.partial(soak, cluster), kinds, seeds, rotations))
    return report(outcomes, calls_are, time.monotonic() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rotations", type=int, default=1000, help="of the webhooks' CAs, in all")
    parser.add_argument("--certificates", type=int, default=10, help="how many webhooks")
    parser.add_argument("--mutual-rotations", type=int, help="of the shared CAs, in all (default: a fifth as many)")
    parser.add_argument("--shared-cas", type=int, default=4, help="an operator and `run` keep them in turn")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    mutual_rotations = options.rotations // 5 if options.mutual_rotations is None else options.mutual_rotations
    shared = [(MutualTlsUnderOperator, MutualTlsUnderRun)[number % 2] for number in range(options.shared_cas)]

    wrong = soak_together(share_out(options.rotations, [Webhook] * options.certificates), options.seed, "calls")
    wrong += soak_together(share_out(mutual_rotations, [*shared]), options.seed, "mutual handshakes")
    if wrong:
        sys.exit("\n".join(wrong))


if __name__ == "__main__":
    main()

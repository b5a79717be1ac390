"""Benchmarks of `operator`."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from bench.figures import Figure
from bench.watching import Watch
from support import certs, manifests
from support.cluster import Cluster
from support.declared import declare, install_crd, opt_in, start_operator, wait_reason
from support.product import Certkeeper, Word
from support.site import Site
from support.wait import eventually

CLIENTS = 8
LONG = 600


def declare_many(site: Site, count: int) -> float:
    """Returns the floor: the seconds that plain clients need for three writes for each certificate."""
    ca = certs.make_ca("plain")
    data = {**ca.secret_data, "ca.crt": ca.pem}

    def three_writes(number: int) -> None:
        site.create_secret(f"plain-{number}-ca", data)
        site.create_secret(f"plain-{number}-tls", data)
        declare(site, f"cert-{number}")

    with ThreadPoolExecutor(CLIENTS) as pool:
        began = time.perf_counter()
        list(pool.map(three_writes, range(count)))
        return time.perf_counter() - began


def start_watched_operator(site: Site, wrapper: Sequence[Word] = (), **options: Any) -> Certkeeper:
    """It logs each reconcile that ends, which is the cheapest way to follow it."""
    return start_operator(site, "--controllers", "certificates", "--log-level", "debug", wrapper=wrapper, **options)


def _wait_logged(operator: Certkeeper, text: str, count: int) -> None:
    """Reads each line once, since a long log would otherwise slow what is measured."""
    seen, partial = 0, ""
    with operator.log_file.open() as log:

        def enough() -> bool:
            nonlocal seen, partial
            lines, _, partial = (partial + log.read()).rpartition("\n")
            seen += lines.count(text)
            return seen >= count

        eventually(f"{text} is logged {count} times", enough, LONG, 0.01)


def wait_issued(operator: Certkeeper, count: int) -> None:
    _wait_logged(operator, '/status?fieldManager=certkeeper&fieldValidation=Ignore" status=200', count)


def _repair_ms(cluster: Cluster, site: Site) -> float:
    with contextlib.closing(Watch(cluster, site.target_path)) as watch:
        began = time.perf_counter()
        site.set_bundle(b"")
        return 1000 * (
            watch.until("MODIFIED", lambda found: found["webhooks"][0]["clientConfig"].get("caBundle")) - began
        )


def scale(cluster: Cluster, count: int) -> Iterator[Figure]:
    install_crd(cluster.api)
    with Site(cluster) as site:
        first = start_watched_operator(site)
        opt_in(site)
        declare(site)
        wait_reason(site)
        first.stop()
        floor = declare_many(site, count)

        operator = start_watched_operator(site)
        began = time.perf_counter()
        eventually("a first leaf is issued", lambda: "issued a leaf" in operator.log, LONG, 0.01)
        repair = _repair_ms(cluster, site)
        _wait_logged(operator, "issued a leaf", count)
        stored = time.perf_counter() - began
        wait_issued(operator, count)
        label = f"{count:,} certificates"
        yield Figure(f"{label}: every Secret", stored, "s", floor)
        yield Figure(f"{label}: every status too", time.perf_counter() - began, "s", floor)
        yield Figure(f"{label}: a repair meanwhile", repair, "ms")
        yield Figure(f"{label}: peak resident", operator.memory_mib("VmHWM"), "MiB")
        yield Figure(
            f"{label}: watches",
            len({line.split("path=")[1].split("resourceVersion=")[0] for line in operator.lines("watch=true")}),
            "",
        )
        operator.stop()

        again = start_watched_operator(site)
        began = time.perf_counter()
        _wait_logged(again, "finished a reconcile", count + 1)
        yield Figure(f"{label}: restart", time.perf_counter() - began, "s")
        yield Figure(
            f"{label}: writes at that restart", len(again.lines("method=")) - len(again.lines("method=GET")), ""
        )
        yield Figure(f"{label}: peak resident at that restart", again.memory_mib("VmHWM"), "MiB")


def clutter(cluster: Cluster) -> Iterator[Figure]:
    """What is in a cluster beside certificates."""
    install_crd(cluster.api)
    with Site(cluster) as site:
        for number in range(50):
            crd = manifests.converted_crd(f"group-{number}.example.com", site.client_config)
            fields = {f"field{each}": {"type": "string", "description": "x" * 10_000} for each in range(100)}
            crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] = fields
            site.create(crd)
        for number in range(1000):
            site.create_secret(f"unrelated-{number}", {"blob": bytes(20_000)}, "Opaque")
            site.create({"kind": "ConfigMap", "metadata": {"name": f"unrelated-{number}"}, "data": {"a": "x" * 20_000}})
        operator = start_operator(site)
        declare(site)
        wait_reason(site)
        name = "One certificate beside 50 CRDs of 1 MB and 2,000 objects of 20 kB: peak resident"
        yield Figure(name, operator.memory_mib("VmHWM"), "MiB")

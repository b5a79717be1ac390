"""Prints certkeeper's figures as a Markdown table, each beside its floor from the same run."""

import argparse
import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import clutter, figures, growth, published, scale, shared_ca, single
from bench.apis import CertificateApi, Certificates, ServingCertificates
from support.cluster import Cluster
from support.control_plane import ControlPlane

Benchmark = Callable[[Cluster], Iterator[figures.Figure]]


def suites(count: int | None = None) -> dict[str, list[Benchmark]]:
    """Each suite has a fresh control plane, so that none inherits another's objects. `count` replaces every size."""

    def at_scale(size: int, api: CertificateApi) -> list[Benchmark]:
        return [functools.partial(scale.issue_and_restart, count=count or size, api=api)]

    return {
        "run": [single.start, single.repairs, single.files, single.hand_over],
        "rest": [single.rest],
        **{str(size): at_scale(size, ServingCertificates()) for size in (100, 1000, 10_000)},
        "cert-manager-10000": at_scale(10_000, Certificates()),
        "rsa": at_scale(1000, Certificates("RSA")),
        "growth": [functools.partial(growth.tenfold, count=count or 100_000, api=ServingCertificates())],
        "cert-manager-growth": [functools.partial(growth.tenfold, count=count or 100_000, api=Certificates())],
        "shared-ca": [functools.partial(shared_ca.rotation, count=count or 1000)],
        "clutter": [clutter.serving_certificate],
        "cert-manager": [clutter.certificate],
        "published": [functools.partial(published.everywhere, count=count or 1000)],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=suites(), default=list(suites()))
    parser.add_argument("--count", type=int, help="of certificates or namespaces, in place of each suite's own")
    parser.add_argument("--plot", type=Path, help="write the ratios to this SVG file")
    arguments = parser.parse_args()

    print(figures.HEADER)
    measured = []
    for suite in arguments.only:
        with contextlib.closing(ControlPlane()) as cluster:
            for benchmark in suites(arguments.count)[suite]:
                for figure in benchmark(cluster):
                    print(figure.row(), flush=True)
                    measured.append(figure)
    if arguments.plot:
        figures.plot(measured, arguments.plot)


if __name__ == "__main__":
    main()

"""Prints certkeeper's figures as a Markdown table, each beside its floor from the same run."""

import argparse
import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import figures, many, published, shared_ca, single, stand_in
from support.cluster import Cluster
from support.control_plane import ControlPlane

Benchmark = Callable[[Cluster], Iterator[figures.Figure]]

# Each suite has a fresh control plane, so that none inherits another's objects.
SUITES: dict[str, list[Benchmark]] = {
    "run": [single.start, single.repairs, single.files, single.hand_over],
    "rest": [single.rest],
    **{str(count): [functools.partial(many.scale, count=count)] for count in (100, 1000, 10_000)},
    "shared-ca": [functools.partial(shared_ca.rotation, count=1000)],
    "clutter": [many.clutter],
    "cert-manager": [stand_in.clutter],
    "published": [published.everywhere],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--plot", type=Path, help="write the ratios to this SVG file")
    arguments = parser.parse_args()

    print(figures.HEADER)
    measured = []
    for suite in arguments.only:
        with contextlib.closing(ControlPlane()) as cluster:
            for benchmark in SUITES[suite]:
                for figure in benchmark(cluster):
                    print(figure.row(), flush=True)
                    measured.append(figure)
    if arguments.plot:
        figures.plot(measured, arguments.plot)


if __name__ == "__main__":
    main()

"""Measurements, and how they are shown."""

import collections
import statistics
import subprocess
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from support.audit import Request


@dataclass(frozen=True)
class Figure:
    """`floor` is what a plain client needs for the same work, in the same unit. The plot shows only the `main` ones."""

    name: str
    value: float
    unit: str
    floor: float | None = None
    main: bool = False

    def row(self) -> str:
        beside = f"{_number(self.floor)} {self.unit} | {self.value / self.floor:.2f}" if self.floor else "|"
        return " ".join(f"| {self.name} | {_number(self.value)} {self.unit} | {beside} |".split())


HEADER = "| Figure | certkeeper | Floor | Ratio |\n|---|---|---|---|"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.{1 if value >= 1 else 2}f}"


def paired_medians(name: str, rounds: int, measure: Callable[[], float], floor: Callable[[], float]) -> Figure:
    """Both give seconds. They take turns, so that both see the same machine."""
    ours, plain = zip(*[(measure(), floor()) for _ in range(rounds)], strict=True)
    return Figure(name, 1000 * statistics.median(ours), "ms", 1000 * statistics.median(plain), main=True)


def requests_by_kind(label: str, requests: Iterable[Request]) -> Iterator[Figure]:
    """Counts all but lists and watches, by verb and resource."""
    counts = collections.Counter(
        f"{each.verb} {each.resource}{'/status' if '/status?' in each.uri else ''}"
        for each in requests
        if each.verb not in ("list", "watch")
    )
    for kind, count in sorted(counts.items()):
        yield Figure(f"{label}: requests to {kind}", count, "")


def plot(figures: list[Figure], path: Path) -> None:
    """A bar for the ratio of each main time to its floor."""
    rows = [f'"{each.name}" {each.value / each.floor}' for each in figures if each.floor and each.main]
    data = "\n".join(rows)
    script = f"""$ratios << END\n{data}\nEND
        set terminal svg size 1100,{80 + 30 * len(rows)} font "sans-serif,13" background "white"
        set xlabel "Time, as a multiple of a plain client's for the same work"
        set xrange [0:*]; set yrange [{len(rows) - 0.5}:-0.5]; set offsets 0, 0.2, 0, 0
        set border 3; set xtics nomirror; set ytics nomirror scale 0; unset key
        set arrow from 1, graph 0 to 1, graph 1 nohead front
        plot $ratios using 2:0:(0):2:($0-0.3):($0+0.3):ytic(1) with boxxyerror fill solid linecolor "#326ce5", \\
             $ratios using 2:0:(sprintf("%.2f", $2)) with labels left offset 0.5
    """
    path.write_text(subprocess.run(["gnuplot"], input=script, stdout=subprocess.PIPE, text=True, check=True).stdout)

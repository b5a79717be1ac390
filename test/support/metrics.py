"""Prometheus' text format."""

import re

_SAMPLE = re.compile(r"^(\w+)(?:\{(.*)\})? (\S+)$", re.MULTILINE)
_LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def total(page: str, metric: str, /, **labels: str) -> float | None:
    """The sum of the metric's samples that have these labels; None if there is no such sample."""
    values = [
        float(value)
        for name, found, value in _SAMPLE.findall(page)
        if name == metric and labels.items() <= dict(_LABEL.findall(found)).items()
    ]
    return sum(values) if values else None

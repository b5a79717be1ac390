"""Fixtures. The tests share one node, and the run ends with the count of all their calls."""

import contextlib
from collections.abc import Iterator
from typing import Any

import pytest

from node.cluster import Node
from node.release import Release
from support.site import Site
from support.webhook import Traffic

_TRAFFIC: dict[str, list[Traffic]] = {}


@pytest.fixture(scope="session")
def node() -> Iterator[Node]:
    with contextlib.closing(Node()) as started:
        yield started


@pytest.fixture
def release(node: Node, request: pytest.FixtureRequest) -> Iterator[Release]:
    with Site(node) as site, contextlib.closing(Release(site, _TRAFFIC.setdefault(request.node.name, []))) as made:
        yield made


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: Any) -> Iterator[None]:
    """Shows the logs of the node and of its containers beside a failure."""
    outcome: Any = yield
    report = outcome.get_result()
    if report.failed and "node" in item.funcargs:
        report.sections += [(name, log[-2000:]) for name, log in item.funcargs["node"].logs().items()]


def pytest_terminal_summary(terminalreporter: Any) -> None:
    everything = [traffic for each in _TRAFFIC.values() for traffic in each]
    for name, counted in [*_TRAFFIC.items(), ("In all", everything)]:
        if counted:
            failed, calls = sum(len(each.failures) for each in counted), sum(each.calls for each in counted)
            terminalreporter.write_line(f"{name}: {failed} of {calls} calls failed")

"""Fixtures. All tests, in all workers, share one control plane, unless they ask for a private one."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from support.cert_manager_crds import install_cert_manager_crds
from support.cluster import Cluster
from support.control_plane import ControlPlane
from support.site import Site

_SHARED = pytest.StashKey[ControlPlane]()
_SITES = pytest.StashKey[list[Site]]()


def _shared_control_plane(config: pytest.Config) -> ControlPlane:
    if _SHARED not in config.stash:
        config.stash[_SHARED] = ControlPlane()
        config.add_cleanup(config.stash[_SHARED].close)
    return config.stash[_SHARED]


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """Runs in xdist's controller, which outlives the workers."""
    node.workerinput["cluster"] = str(_shared_control_plane(node.config).directory)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Spreads the slow tests over the first quarter of the run, which xdist deals out in equal parts at the start."""
    slow = [item for item in items if item.get_closest_marker("slow")]
    quarter = len(items) // 4
    items[:] = [item for item in items if item not in slow]
    for position, item in enumerate(slow):
        items.insert(position * quarter // len(slow), item)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Iterator[None]:
    """Shows certkeeper's logs beside a failure."""
    outcome: Any = yield
    report = outcome.get_result()
    if report.failed:
        for site in item.stash.get(_SITES, []):
            for process in site.keeper.processes[-6:]:
                report.sections.append((" ".join(process.command[1:]), process.log[-6000:]))


@pytest.fixture(scope="session")
def cluster(pytestconfig: pytest.Config) -> Cluster:
    worker = getattr(pytestconfig, "workerinput", None)
    return Cluster(Path(worker["cluster"])) if worker else _shared_control_plane(pytestconfig)


@pytest.fixture(scope="session")
def cert_manager_crds(cluster: Cluster) -> None:
    """The shared control plane serves Certificates, Issuers and ClusterIssuers."""
    install_cert_manager_crds(cluster.api)


@pytest.fixture
def new_control_plane() -> Iterator[Callable[..., ControlPlane]]:
    """Starts private control planes, with extra flags for kube-apiserver. Each costs seconds of CPU."""
    with contextlib.ExitStack() as stack:
        yield lambda *flags: stack.enter_context(contextlib.closing(ControlPlane(flags)))


@pytest.fixture
def control_plane(new_control_plane: Callable[..., ControlPlane]) -> ControlPlane:
    """For a test that stops the control plane, or that others would disturb: `new_site(control_plane)`."""
    return new_control_plane()


def _delete_certificates(site: Site) -> None:
    """Some commands list these in all namespaces, and would get slower with each test that has run before."""
    for kind in ("ServingCertificate", "Certificate", "Secret"):
        site.api.delete(site.path(kind))


@pytest.fixture
def new_site(request: pytest.FixtureRequest, new_control_plane: object) -> Iterator[Callable[..., Site]]:
    """Makes sites, by default on the shared control plane. They close before any private control plane does."""

    def make(cluster: Cluster | None = None) -> Site:
        site = Site(cluster or request.getfixturevalue("cluster"))
        if cluster is None:
            stack.callback(_delete_certificates, site)
        stack.enter_context(site)
        request.node.stash.setdefault(_SITES, []).append(site)
        return site

    with contextlib.ExitStack() as stack:
        yield make


@pytest.fixture
def site(new_site: Callable[..., Site]) -> Site:
    return new_site()

"""Probes and registration with real endpoints. test_probe.py runs this file in a network namespace of its own."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import pytest
import yaml

from example_webhook import WebhookServer
from support.control_plane import ControlPlane
from support.endpoints import PODS, TARGET_PORT, isolated_control_plane, publish
from support.product import QUICK
from support.site import Site
from support.wait import eventually

STALE = "certkeeper_probe_server_stale"


@pytest.fixture(scope="module")
def cluster() -> Iterator[ControlPlane]:
    with isolated_control_plane() as control_plane:
        yield control_plane


def start_servers(site: Site) -> dict[str, WebhookServer]:
    publish(site, PODS)
    return {
        pod: site.enter_context(contextlib.closing(WebhookServer(address, TARGET_PORT)))
        for pod, address in PODS.items()
    }


def load(site: Site, server: WebhookServer) -> None:
    data = eventually("the leaf is stored", site.secret)
    server.load(data["tls.crt"], data["tls.key"])


def test_the_pod_that_lags_is_named_and_holds_the_old_ca_until_it_goes(site: Site) -> None:
    servers = start_servers(site)
    keeper = site.keeper.run(*QUICK, "--probe", "--probe-interval", "500ms", listen=True)
    for server in servers.values():
        load(site, server)
    eventually("both are seen", lambda: all(keeper.metric(STALE, pod=pod) == 0 for pod in PODS))

    old = site.leaf()
    rotate = site.keeper.start("rotate", "--ca", "--retire-after", "1s", "--wait")
    site.wait_new_signer(old)
    load(site, servers["hook-0"])
    eventually("one is stale", lambda: [keeper.metric(STALE, pod=pod) for pod in PODS] == [0, 1])
    eventually("an Event names it", lambda: any("pod hook-1" in event["note"] for event in site.events()))
    eventually("status names it", lambda: "still served by hook-1\n" in site.keeper.finish("status").stdout)

    publish(site, {"hook-0": PODS["hook-0"]}, unready=(PODS["hook-1"],))
    assert rotate.wait() == 0
    assert keeper.metric(STALE, pod="hook-1") is None


def test_registration_waits_for_every_pod_and_outlasts_all_but_the_last(site: Site, tmp_path: Path) -> None:
    servers = start_servers(site)
    manifest = tmp_path / "webhooks.yaml"
    manifest.write_text(yaml.safe_dump({"apiVersion": "admissionregistration.k8s.io/v1", **site.configuration()}))
    site.api.delete(site.target_path)
    flags = ("--register", manifest, "--unregister-on-exit")

    keeper = site.keeper.run(*flags, env={"POD_NAME": "hook-0"})
    load(site, servers["hook-0"])
    keeper.wait_log("waiting for the server", "pod hook-1")
    assert not site.api.find(site.target_path)
    load(site, servers["hook-1"])
    site.webhook.wait_working()

    assert keeper.stop() == 0
    assert keeper.lines("pod hook-1 still serves it")
    assert site.api.find(site.target_path)

    publish(site, {"hook-1": PODS["hook-1"]})
    last = site.keeper.run(*flags, env={"POD_NAME": "hook-1"}, listen=True)
    last.wait_ready()
    assert last.stop() == 0
    assert not site.api.find(site.target_path)

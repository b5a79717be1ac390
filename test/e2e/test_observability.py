"""Health, metrics and Events."""

import contextlib
import socket
import subprocess

import pytest

from support import certs, faults, metrics
from support.net import reserve_port
from support.process import find_program
from support.product import QUICK
from support.proxy import Exchange
from support.site import TLS_SECRET
from support.wait import PATIENCE, eventually


def connect(site, keeper):
    return site.enter_context(socket.create_connection(("127.0.0.1", keeper.port), timeout=PATIENCE))


def read_until_closed(connection):
    received = b""
    with contextlib.suppress(ConnectionError):
        while piece := connection.recv(4096):
            received += piece
    return received


def test_without_an_api_server_it_is_alive_but_not_ready(site):
    keeper = site.keeper.run(port=reserve_port(), listen=True)

    keeper.wait_log("refused")

    assert [keeper.get(path)[0] for path in ("/healthz", "/readyz", "/metrics", "/other")] == [200, 503, 200, 404]


def test_readiness_depends_neither_on_a_target_nor_on_the_api_server_staying(site):
    site.create({"kind": "ConfigMap", "metadata": {"name": "frozen"}, "immutable": True})
    proxy = site.proxy()
    keeper = site.keeper.run("--inject=configmap/frozen", "--inject=configmap/absent", port=proxy.port, listen=True)
    keeper.wait_ready()
    assert site.leaf()
    assert keeper.metric("certkeeper_certificate_sound") == 0

    proxy.fault, before = faults.reset, proxy.requests
    proxy.reset_connections()
    eventually("it has noticed", lambda: proxy.requests > before + 4)

    assert [keeper.get(path)[0] for path in ("/healthz", "/readyz")] == [200, 200]


def test_metrics_follow_a_rotation_and_pass_promtool(site):
    keeper = site.keeper.run(*QUICK, listen=True)
    site.wait_sound()
    leaf = site.rotate("ca")
    site.wait_silent(1)

    page = keeper.get("/metrics")[1]

    def ours(metric, **labels):
        return metrics.total(page, f"certkeeper_{metric}", namespace=site.namespace, name=TLS_SECRET, **labels)

    for role, pem, window in (("ca", site.bundle(), 365 / 3), ("leaf", leaf, 150 / 3)):
        assert ours("certificate_expiration_timestamp_seconds", role=role) == certs.expiry(pem)
        due = certs.expiry(pem) - window * 24 * 3600
        assert ours("certificate_renewal_timestamp_seconds", role=role) == pytest.approx(due, abs=60)
        assert ours("certificate_external", role=role) == 0
        assert ours("renewals_total", role=role) == 2
    assert (ours("certificate_sound"), ours("target_in_sync", target=site.target), ours("rotation_held")) == (1, 1, 0)
    assert metrics.total(page, "certkeeper_build_info") == 1
    assert metrics.total(page, "workqueue_depth") == 0
    assert metrics.total(page, "workqueue_adds_total") > 0
    assert metrics.total(page, "workqueue_work_duration_seconds_count") > 0
    assert metrics.total(page, "rest_client_requests_total", method="PATCH") >= len(site.audit.writes())
    checked = subprocess.run([find_program("promtool"), "check", "metrics"], input=page, text=True, capture_output=True)
    assert checked.returncode == 0, checked.stderr


def test_slow_huge_and_malformed_requests_are_cut_off_and_stall_nothing(site):
    keeper = site.keeper.run(listen=True)
    keeper.wait_ready()
    slow = [connect(site, keeper) for _ in range(20)]
    for connection in slow:
        connection.sendall(b"GET /metrics HTTP/1.1\r\nHost: ")

    for request in (
        b"\x16\x03\x01 not HTTP\r\n\r\n",
        b"GET /healthz HTTP/1.1\r\nX: " + b"x" * 2**20 + b"\r\n\r\n",
        b"POST /healthz HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n",
    ):
        connection = connect(site, keeper)
        with contextlib.suppress(ConnectionError):
            connection.sendall(request)
        assert not read_until_closed(connection).startswith(b"HTTP/1.1 200")

    assert keeper.get("/healthz")[0] == 200
    site.rotate("leaf")
    assert not any(read_until_closed(connection).startswith(b"HTTP/1.1 200") for connection in slow)


def test_a_port_in_use_is_named(site):
    address = f"127.0.0.1:{site.enter_context(socket.create_server(('127.0.0.1', 0))).getsockname()[1]}"

    assert site.keeper.finish("run", "--listen", address, expect=1).lines(address)


def test_events_tell_of_each_step_and_of_a_problem(site):
    def notes(kind):
        return " ".join(event["note"] for event in site.events() if event["type"] == kind)

    site.create({"kind": "ConfigMap", "metadata": {"name": "frozen"}, "immutable": True})
    site.keeper.run("--inject", "configmap/frozen")

    eventually("the problem has an Event", lambda: "frozen" in notes("Warning"))
    eventually("each write has an Event", lambda: all(name in notes("Normal") for name in ("CA", site.target, "leaf")))
    assert {(event["regarding"]["kind"], event["regarding"]["name"]) for event in site.events()} == {
        ("Secret", TLS_SECRET)
    }


def test_repeated_events_become_a_series(site):
    site.keeper.run()
    site.wait_sound()

    for _ in range(3):
        site.set_bundle(b"")
        site.wait_sound()

    eventually("an Event has a series", lambda: any("series" in event for event in site.events()))


def test_events_that_fail_are_retried_and_hold_up_no_renewal(site):
    proxy = site.proxy()
    proxy.fault = faults.when(lambda exchange: "/events" in exchange.path, faults.never_answer)
    site.keeper.run(*QUICK, port=proxy.port)
    site.wait_sound()
    site.rotate("ca")
    assert not site.events()

    proxy.fault = Exchange.relay
    proxy.reset_connections()

    eventually("the Events arrive", site.events)

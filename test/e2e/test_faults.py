"""Faults between certkeeper and the real API server. Each ends sound and silent, with no failed call."""

import contextlib
import queue
import threading
import time

import pytest

from support import certs, faults
from support.api import Api, path_of
from support.product import QUICK
from support.site import CA_SECRET, TLS_SECRET
from support.wait import PATIENCE, eventually


@pytest.fixture
def proxy(site):
    return site.proxy()


@contextlib.contextmanager
def undisturbed_service(site, **traffic):
    site.webhook.mount_secret(lag=0.5)
    with site.webhook.traffic(**traffic):
        yield
        site.wait_sound()
        site.wait_silent()
        site.webhook.wait_serving(site.leaf())


def assert_one_rotation(site):
    assert len(certs.parse(site.bundle())) == 2
    assert len(site.webhook.server.served) == 2
    assert site.bundle() == site.secret()["ca.crt"]


def test_sigkill_after_each_write_of_a_first_start_a_rotation_and_a_retirement(site, proxy):
    def land_and_kill(exchange):
        exchange.forward().read()
        site.keeper.processes[-1].kill()
        killed.put(exchange.path)
        raise ConnectionResetError

    def restart_until(done):
        def step():
            with contextlib.suppress(queue.Empty):
                killed.get_nowait()
                site.keeper.run(*QUICK, port=proxy.port)
            return done()

        eventually("the last write is made", step, timeout=2 * PATIENCE)

    killed = queue.Queue()
    proxy.fault = faults.when(lambda exchange: exchange.is_write, land_and_kill)
    site.keeper.run(*QUICK, port=proxy.port)
    restart_until(site.leaf)
    old_ca = site.bundle()

    with undisturbed_service(site):
        site.request_rotation("ca", retire_after="5s")
        restart_until(lambda: not any(old_ca in b"".join(site.secret(n).values()) for n in (CA_SECRET, TLS_SECRET)))
        restart_until(lambda: len(site.keeper.processes) > len(site.audit.writes()))

    assert len(site.keeper.processes) >= 9
    assert site.bundle() == site.secret(CA_SECRET)["tls.crt"]
    assert len(site.webhook.server.served) == 2


LASTING = {
    "every reply to a write lost": lambda: faults.when(lambda exchange: exchange.is_write, faults.lose_reply),
    "resets": lambda: faults.sometimes([faults.reset], chance=0.5, seed=1, at_most=8),
    "one byte at a time": lambda: faults.trickle,
    "truncated events and replies": lambda: faults.sometimes([faults.truncate], chance=1, seed=1, at_most=6),
    "410 to each watch": lambda: faults.sometimes([faults.refuse(410)], chance=1, seed=1, at_most=3),
    "a mixture": lambda: faults.sometimes(faults.TRANSIENT, chance=0.5, seed=2, at_most=10),
}


@pytest.mark.parametrize("fault", LASTING)
def test_a_rotation_goes_through(site, proxy, fault):
    site.keeper.run(*QUICK, port=proxy.port)

    with undisturbed_service(site):
        proxy.fault = LASTING[fault]()
        proxy.reset_connections()
        site.rotate("ca")

    assert_one_rotation(site)


@pytest.mark.parametrize(("status", "retry_after"), [(429, 1), (500, None)])
def test_a_storm_in_the_middle_of_a_rotation_is_waited_out(site, proxy, status, retry_after):
    site.keeper.run("--propagation-delay", "2s", port=proxy.port)

    with undisturbed_service(site):
        old_ca, old_leaf = site.bundle(), site.leaf()
        site.request_rotation("ca")
        eventually("the new CA is trusted", lambda: site.bundle() != old_ca)
        with proxy.causing(faults.refuse(status, retry_after)):
            before = proxy.requests
            proxy.reset_connections()
            # Three informers, the pass and the Events each begin with several quick retries.
            time.sleep(4)
            backed_off, began = proxy.requests, time.monotonic()
            time.sleep(3)
            assert backed_off > before
            assert proxy.requests - backed_off < 10 * (time.monotonic() - began)
        site.wait_new_signer(old_leaf)

    assert_one_rotation(site)


@pytest.mark.slow
def test_connections_that_go_silent_are_noticed_within_90_seconds(site, proxy):
    site.keeper.run(*QUICK, port=proxy.port)

    with undisturbed_service(site, interval=1):
        site.wait_silent(1)
        proxy.silence_connections()
        site.delete_secret(TLS_SECRET)
        before = proxy.requests
        eventually("it connects again", lambda: proxy.requests > before, timeout=90)
        eventually("the Secret is back", site.leaf)


def test_a_delete_missed_before_a_compaction_is_found_by_the_relist(new_site, new_control_plane):
    def note_gone(lines):
        for line in lines:
            if b'"code":410' in line:
                gone.set()
            yield line

    def hold_until_compacted(exchange):
        compacted.wait(PATIENCE)
        exchange.relay(note_gone)

    control_plane = new_control_plane("--watch-cache=false")
    site, compacted, gone = new_site(control_plane), threading.Event(), threading.Event()
    proxy = site.proxy()
    site.keeper.run(*QUICK, port=proxy.port)

    with undisturbed_service(site):
        site.wait_silent()
        proxy.fault = hold_until_compacted
        proxy.reset_connections()
        site.delete_secret(TLS_SECRET)
        site.create({"kind": "ConfigMap", "metadata": {"name": "one-more-revision"}})
        control_plane.compact()
        compacted.set()
        eventually("the Secret is back", site.leaf)

    assert gone.is_set()


@pytest.mark.slow
def test_restarts_of_the_api_server_and_of_etcd_in_the_middle_of_a_rotation(new_site, control_plane):
    site = new_site(control_plane)
    keeper = site.keeper.run("--propagation-delay", "2s", "--leader-elect", listen=True)

    with undisturbed_service(site, outages=True):
        for daemon in (control_plane.apiserver, control_plane.etcd):
            old_bundle, old_leaf = site.bundle(), site.leaf()
            site.request_rotation("ca")
            eventually("the new CA is trusted", lambda old=old_bundle: site.bundle() != old)
            with control_plane.outage(daemon):
                time.sleep(2)
                assert keeper.get("/healthz")[0] == keeper.get("/readyz")[0] == 200
            site.wait_new_signer(old_leaf)

    assert len(certs.parse(site.bundle())) == 3


def test_two_api_servers_on_one_etcd(new_site, control_plane):
    site, second = new_site(control_plane), control_plane.add_apiserver()
    for port in (control_plane.port, second):
        site.keeper.run("--propagation-delay", "2s", port=port)
    second_api = Api(second, control_plane.ca_file, control_plane.admin_token)

    with undisturbed_service(site), site.webhook.traffic(api=second_api):
        site.webhook.wait_serving(site.rotate("ca"))
        old = site.leaf()
        site.delete_secret(CA_SECRET)
        site.webhook.wait_serving(site.wait_new_signer(old))

    assert len(certs.parse(site.bundle())) == 3


def test_a_config_map_that_was_wiped_during_a_relist_gets_the_whole_delay_again(site):
    delay = 2
    path = path_of(site.create({"kind": "ConfigMap", "metadata": {"name": "trust"}}))
    proxy = site.proxy()
    site.keeper.run("--inject", "configmap/trust", "--propagation-delay", f"{delay}s", port=proxy.port)
    site.wait_sound()
    site.wait_silent(1)
    old = site.leaf()
    published = threading.Event()

    def cut_off_once_published(exchange):
        if published.is_set():
            faults.refuse(410 if exchange.is_watch else 503)(exchange)
            return
        if exchange.is_write and "/configmaps/" in exchange.path:
            published.set()
        exchange.relay()

    with proxy.causing(cut_off_once_published):
        site.request_rotation("ca")
        bundle = eventually(
            "the ConfigMap has both CAs", lambda: len(certs.parse(site.bundle(path))) == 2 and site.bundle(path)
        )
        proxy.reset_connections()
        site.api.merge(path, {"data": {"ca.crt": None}})
        time.sleep(delay)
        restored = time.time()
        site.api.merge(path, {"data": {"ca.crt": bundle.decode()}})

    site.wait_new_signer(old)
    assert time.time() - restored >= delay

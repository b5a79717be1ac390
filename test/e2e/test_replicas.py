"""Several replicas, with and without leader election."""

import random
import re
import signal
import threading
import time
from datetime import UTC, datetime

import pytest

from support import certs, faults
from support.api import path_of
from support.product import QUICK
from support.site import CA_SECRET, TLS_SECRET
from support.wait import PATIENCE, consistently, eventually, in_background

SHORT_LEASE = ["--leader-elect", "--lease-duration=6s", "--renew-deadline=4s", "--retry-period=1s"]
# So long that no test can pass by polling or by expiry.
LONG_LEASE = ["--leader-elect", "--lease-duration=20m", "--renew-deadline=15m", "--retry-period=10m"]


def lease(site):
    return (site.api.find(site.path("Lease", TLS_SECRET)) or {}).get("spec", {})


def leads(replica):
    return replica.metric("leader_election_master_status") == 1


def start_leader(site, *flags, **options):
    replica = site.keeper.run(*QUICK, *flags, listen=True, **options)
    eventually("it leads", lambda: leads(replica))
    site.wait_sound()
    return replica


def start_standby(site, *flags, **options):
    replica = site.keeper.run(*QUICK, *flags, listen=True, **options)
    replica.wait_ready()
    assert not leads(replica)
    return replica


def hold_lease(site, seconds):
    """Takes the Lease as a client-go program with a wrong clock would."""
    long_ago = datetime(2001, 1, 1, tzinfo=UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    spec = {"holderIdentity": "another", "leaseDurationSeconds": seconds, "renewTime": long_ago}
    site.api.apply({"kind": "Lease", "metadata": {"name": TLS_SECRET, "namespace": site.namespace}, "spec": spec})


def test_the_lease_is_client_gos_and_is_renewed_and_released(site):
    leader = start_leader(site, "--leader-elect")
    first = lease(site)
    assert (first["leaseDurationSeconds"], first.get("leaseTransitions", 0)) == (15, 0)
    assert re.fullmatch(r".*\.\d{6}Z", first["renewTime"])

    eventually("the lease is renewed", lambda: lease(site)["renewTime"] > first["renewTime"])
    assert lease(site)["acquireTime"] == first["acquireTime"]

    assert leader.stop() == 0
    assert not lease(site).get("holderIdentity")


def test_a_clean_hand_over_needs_no_retry_period_and_no_new_list(site):
    leader = start_leader(site, *LONG_LEASE)
    standby = start_standby(site, *LONG_LEASE)
    site.wait_silent(1)
    lists = [request for request in site.audit.requests() if request.verb == "list"]

    leader.stop()

    eventually("the standby leads", lambda: leads(standby))
    site.rotate("leaf")
    assert lease(site)["leaseTransitions"] == 1
    assert [request for request in site.audit.requests() if request.verb == "list"] == lists


def test_a_standby_finishes_the_rotation_of_a_killed_leader(site):
    leader = start_leader(site, *SHORT_LEASE)
    start_standby(site, *SHORT_LEASE)
    site.webhook.mount_secret()

    with site.webhook.traffic():
        old_ca, old_leaf = site.secret(CA_SECRET), site.leaf()
        site.request_rotation("ca")
        eventually("the rotation has begun", lambda: site.secret(CA_SECRET) != old_ca)
        leader.kill()
        site.webhook.wait_serving(site.wait_new_signer(old_leaf))

    assert len(certs.parse(site.bundle())) == 2


def test_a_lease_is_timed_from_when_it_was_seen_and_not_by_its_timestamps(site):
    hold_lease(site, seconds=5)
    began = time.time()

    start_leader(site, *SHORT_LEASE)

    assert time.time() - began >= 5
    assert site.audit.writes()[0].time - began >= 5


def test_a_leader_that_loses_its_lease_stands_by_and_still_puts_back_a_bundle(site):
    replica = start_leader(site, *SHORT_LEASE)
    leaf = site.leaf()

    hold_lease(site, seconds=3600)
    eventually("it has stepped down", lambda: replica.metric("leader_election_master_status") == 0)
    site.request_rotation("leaf")
    site.set_bundle(b"")

    site.wait_sound()
    consistently("a standby issues nothing", lambda: site.leaf() == leaf)
    site.api.merge(site.path("Lease", TLS_SECRET), {"spec": {"holderIdentity": ""}})
    site.wait_new_leaf(leaf)


def test_a_leader_that_cannot_renew_steps_down_and_leads_again_later(site):
    proxy = site.proxy()
    replica = start_leader(site, *SHORT_LEASE, port=proxy.port)

    with proxy.causing(faults.when(lambda exchange: "/leases" in exchange.path, faults.refuse(500))):
        eventually("it has stepped down", lambda: replica.metric("leader_election_master_status") == 0)
        site.set_bundle(b"")
        site.wait_sound()

    eventually("it leads again", lambda: leads(replica))


def test_a_problem_that_is_seen_on_standby_has_its_event(site):
    site.create_secret(CA_SECRET, certs.make_leaf(None, "no-ca.example.com").secret_data)
    hold_lease(site, seconds=3600)

    site.keeper.run(*SHORT_LEASE)

    eventually("the Event is recorded", lambda: [each for each in site.events() if each["reason"] == "CaUnusable"])


def test_a_lease_that_is_always_refused_does_not_stop_the_work(site):
    brief = ["--leader-elect", "--lease-duration=2s", "--renew-deadline=1s", "--retry-period=500ms"]

    replica = site.keeper.run(*brief, account=site.keeper.account_for(*site.keeper.flags), listen=True)

    replica.wait_log("lease", "certkeeper rbac")
    site.wait_sound()
    assert replica.lines("working without it")
    assert not leads(replica)


def test_the_lease_can_have_another_name_and_namespace(site, new_site):
    other = new_site()

    start_leader(site, "--leader-elect", "--lease-name", "chosen", "--lease-namespace", other.namespace)

    assert other.api.get(other.path("Lease", "chosen"))["spec"]["holderIdentity"]
    assert not lease(site)


def test_a_leader_frozen_past_its_lease_does_no_harm_when_it_wakes(site):
    def freeze_with_the_write_in_flight(exchange):
        leader.send(signal.SIGSTOP)
        thawed.wait()
        exchange.relay()

    proxy, thawed = site.proxy(), threading.Event()
    site.callback(thawed.set)
    leader = start_leader(site, *SHORT_LEASE, port=proxy.port)
    start_standby(site, *SHORT_LEASE)
    site.webhook.mount_secret()

    with site.webhook.traffic():
        proxy.fault = stale_write = faults.AtWrite(1, freeze_with_the_write_in_flight)
        leaf = site.rotate("ca")
        thawed.set()
        assert stale_write.reached.wait(PATIENCE)
        leader.send(signal.SIGCONT)
        eventually("it knows that it lost", lambda: leader.metric("leader_election_master_status") == 0)
        site.webhook.wait_serving(leaf)
        site.wait_silent()

    assert site.leaf() == leaf
    assert len(certs.parse(site.bundle())) == 2


def test_replicas_without_election_make_each_ca_once_while_they_are_killed(site):
    def replace_one():
        replicas.pop(choices.randrange(len(replicas))).kill()
        replicas.append(site.keeper.run(*QUICK))

    choices = random.Random(7)
    replicas = [site.keeper.run(*QUICK) for _ in range(4)]
    site.webhook.mount_secret()

    with site.webhook.traffic(), in_background(replace_one, 1.0):
        for _ in range(3):
            site.webhook.wait_serving(site.rotate("ca"))

    site.wait_silent()
    assert len(certs.parse(site.bundle())) == 4
    assert len(site.webhook.server.served) == 4


@pytest.mark.parametrize("change", [("--ca-secret", "renamed-ca"), ("--secret-keys", "cert=cert,key=key,ca=ca")])
def test_old_and_new_replicas_with_other_secret_settings_come_to_rest(site, change):
    older = site.keeper.run(*QUICK)
    site.webhook.mount_secret()

    with site.webhook.traffic():
        site.keeper.run(*QUICK, *change)
        older.wait_log("another replica now writes")
        site.wait_silent(3)

    assert len(certs.parse(site.bundle())) <= 2


def test_certificates_that_share_a_ca_and_a_target_do_not_fight_over_a_retired_root(site):
    old, new = certs.make_ca("old"), certs.make_ca("new")
    site.create_secret("company", old.secret_data)
    site.keeper.run(*QUICK, "--ca-secret", "company", "--tls-secret", "lasting")
    eventually("the lasting leaf is issued", lambda: site.secret("lasting"))
    brief = site.keeper.run(*QUICK, "--ca-secret", "company", "--tls-validity", "6s")
    site.wait_sound()

    site.edit_secret("company", new.secret_data)

    eventually("the brief one retires it", lambda: site.secret()["ca.crt"] == new.pem)
    eventually("it gives in", lambda: len(brief.lines(site.target, "Retired")) == 2)
    eventually("the root is back", lambda: old.pem in site.bundle())
    consistently("and stays", lambda: old.pem in site.bundle() and len(brief.lines(site.target, "Retired")) == 2)


def test_an_old_replica_leaves_a_new_ones_shorter_leaf_alone(site):
    site.keeper.run()
    site.wait_sound()
    site.wait_silent()
    site.keeper.run("--tls-validity", "30d", "--dns-name", "new.example.com")
    eventually("the new name is served", lambda: "new.example.com" in certs.names(site.leaf()))
    site.wait_silent()
    assert len(site.audit.writes(TLS_SECRET)) == 2


def test_a_standby_gives_a_new_ca_to_a_target_that_the_leader_does_not_know(site):
    flags = ("--leader-elect", "--propagation-delay", "10m")
    site.keeper.run(*flags)
    site.wait_sound()
    added = path_of(site.create(site.configuration(f"{site.namespace}-added")))
    standby = site.keeper.run(*flags, "--inject", f"{site.target}-added")
    standby.wait_log("standing by", "holder")
    eventually("the target has the present CA", lambda: site.bundle(added))

    site.request_rotation("ca")

    eventually("it has the next CA ahead of the switch", lambda: len(certs.parse(site.bundle(added))) == 2)


@pytest.mark.parametrize(
    ("flags", "key", "name"),
    [(("--secret-keys", "cert=cert,key=key"), "cert", "hook"), (("--dns-name", "a.example"), "tls.crt", "a.example")],
    ids=["other keys", "another name"],
)
def test_a_standby_issues_the_leaf_that_only_its_own_flags_ask_for(site, flags, key, name):
    site.keeper.run("--leader-elect")
    site.wait_sound()
    standby = site.keeper.run("--leader-elect", *flags, listen=True)
    standby.wait_log("issued a leaf")
    standby.wait_ready()
    site.wait_silent()
    assert name in certs.names(site.secret()[key])
    assert not leads(standby)

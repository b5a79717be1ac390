"""Certificates that share a CA: no leaf is from a new CA until every holder of its bundle has trusted that CA."""

import json
import time
from pathlib import Path

import pytest

from support import certs
from support.declared import status_of, wait_event
from support.mutual import Peers
from support.shared_ca import Declared, Running, secret_of
from support.site import CA_SECRET, SERVICE, TLS_SECRET, Site
from support.wait import consistently, eventually

DELAY_SECONDS = 2
DELAY = f"{DELAY_SECONDS}s"
# `run` cannot see whether another process has published a CA, so its delay must also cover a busy machine.
SAFE_DELAY_SECONDS = {Declared: DELAY_SECONDS, Running: 5}
# How late each Pod sees its Secret.
LAGS = {SERVICE: 0.5, "quick": 0, "slow": 1}
SECRETS = [secret_of(name) for name in LAGS]

# What the build of commit 72b340d6a401 stored for `hook` and for a member, with its clock at the start of 2024.
RELEASED = json.loads(Path(__file__).with_name("released_secrets.json").read_text())

either_controller = pytest.mark.parametrize("kept_by", [Declared, Running])


def start(members, **settings):
    for name in LAGS:
        members.add(name, **settings)
    return Peers(members.site, {secret_of(name): lag for name, lag in LAGS.items()})


def signer(site, secret=TLS_SECRET):
    return certs.signer_id(site.secret(secret)["tls.crt"])


def trusted(site, secret=TLS_SECRET):
    return {certs.key_id(root) for root in certs.parse(site.secret(secret).get("ca.crt", b""))}


def wait_switched(peers, old):
    eventually("every Pod has a leaf from the new CA", lambda: peers.switched_from(old))


def stored_since(site, began, name):
    return [write.time for write in site.audit.writes(name) if write.time > began and write.status < 300]


def assert_trusted_first(site, kept_by, began):
    """Since `began`, a holder's first write has given it the new CA, and a TLS Secret's second the new leaf."""
    eventually("the audit log has each switch", lambda: all(stored_since(site, began, each)[1:] for each in SECRETS))
    holders_of = {TLS_SECRET: [site.namespace, TLS_SECRET], "quick-tls": ["quick-tls"], "slow-tls": ["slow-tls"]}
    for leaf, own in holders_of.items():
        awaited = [site.namespace, *SECRETS] if kept_by is Declared else own
        last_trust = max(stored_since(site, began, holder)[0] for holder in awaited)
        assert stored_since(site, began, leaf)[1] - last_trust >= SAFE_DELAY_SECONDS[kept_by], leaf


def freeze(site, kind, name):
    site.api.merge(site.path(kind, name), {"immutable": True})


def continue_from_release(site, stored):
    """Restores the objects, and runs both certificates with the flags that the release had."""
    for secret in stored["secrets"]:
        site.create(secret)
    site.set_bundle(stored["caBundle"].encode())
    before = {name: site.secret(name) for name in (CA_SECRET, TLS_SECRET, "member-tls")}
    flags = ["--ca-validity", "36500d", "--tls-validity", "18250d", "--propagation-delay", "1s"]
    owner = site.keeper.run(*flags, listen=True)
    site.keeper.flags = ["--namespace", site.namespace, "--service", "member", "--ca-secret", CA_SECRET]
    for process in (owner, site.keeper.run(*flags, listen=True)):
        process.wait_ready()
    return before


def ready_message(site):
    return " ".join(condition["message"] for condition in status_of(site).get("conditions", []))


@either_controller
def test_a_rotation_is_three_writes_for_each_leaf_and_fails_no_handshake(site, kept_by):
    delay = f"{SAFE_DELAY_SECONDS[kept_by]}s"
    peers = start(kept_by(site, delay))
    with peers.traffic():
        site.wait_silent(1)
        old, began = peers.signers(), time.time()

        site.request_rotation("ca", retire_after=delay, on=CA_SECRET)

        wait_switched(peers, old)
        eventually("the old CA has left every Pod", lambda: peers.trust(1))
    site.wait_silent(1)
    assert_trusted_first(site, kept_by, began)
    assert [len(stored_since(site, began, secret)) for secret in SECRETS] == [3, 3, 3]
    assert not site.audit.forbidden()


@either_controller
def test_in_mid_rotation_a_joiner_a_lost_secret_and_a_crash_bring_no_early_leaf(site, kept_by):
    members = kept_by(site, "1h")
    peers = start(members)
    with peers.traffic():
        old, lost = peers.signers(), site.secret("quick-tls")
        site.request_rotation("ca", on=CA_SECRET)
        eventually("every Pod trusts both CAs", lambda: peers.trust(2))
        both = trusted(site)

        members.add("joiner")
        peers.join("joiner-tls", 0)
        site.delete_secret("quick-tls")
        eventually(
            "the joiner has its Secret, and the lost one is back", lambda: peers.started() and site.secret("quick-tls")
        )
        members.crash()
        # Only a controller that runs again can bring this one back.
        site.delete_secret(TLS_SECRET)
        eventually("the owner's Secret is back", site.leaf)
        site.wait_silent(3)

        assert site.secret("quick-tls")["tls.key"] != lost["tls.key"]
        for secret in [*SECRETS, "joiner-tls"]:
            assert ({signer(site, secret)}, trusted(site, secret)) == (old, both), secret

        members.set_delay(DELAY)
        wait_switched(peers, old)
    assert peers.signers() == both - old


def test_a_member_that_cannot_be_written_is_named_and_holds_the_switch(site):
    peers = start(Declared(site, DELAY))
    with peers.traffic():
        old = peers.signers()
        freeze(site, "Secret", "slow-tls")

        site.request_rotation("ca", on=CA_SECRET)

        assert "slow-tls" in wait_event(site, "RotationHeld", SERVICE)["note"]
        eventually("the owner's status names the member", lambda: "slow-tls" in ready_message(site))
        consistently("no leaf switches", lambda: {signer(site, each) for each in SECRETS} == old, DELAY_SECONDS + 1)

        site.delete_secret("slow-tls")
        wait_switched(peers, old)


def test_a_member_that_stays_unwritable_cannot_make_the_others_expire(site):
    members = Declared(site, "1s")
    members.add(SERVICE, caValidity="16s", caRenewBefore="8s", tlsValidity="16s", renewBefore="8s")
    members.add("quick")
    members.add("stuck")
    eventually("the members have their Secrets", lambda: trusted(site, "quick-tls") and trusted(site, "stuck-tls"))
    freeze(site, "Secret", "stuck-tls")
    frozen = trusted(site, "stuck-tls")

    eventually("the others switch", lambda: frozen.isdisjoint(signer(site, each) for each in (TLS_SECRET, "quick-tls")))

    assert "stuck-tls" in wait_event(site, "RotationHeld", SERVICE)["note"]


@either_controller
def test_the_old_ca_stays_for_a_member_whose_leaves_outlast_the_owners(site, kept_by):
    members = kept_by(site, "500ms")
    members.add(SERVICE, tlsValidity="3s", renewBefore="2s")
    members.add("long", tlsValidity="1h")
    longest = eventually("the member has a leaf", lambda: site.secret("long-tls").get("tls.crt"))
    old = certs.signer_id(longest)
    assert certs.expiry(longest) > time.time() + 1800

    site.request_rotation("ca", on=CA_SECRET)

    eventually("both switch", lambda: old not in {signer(site), signer(site, "long-tls")})
    owners_leaves_ended = certs.expiry(site.leaf())
    eventually(
        "the owner renews after its old leaves' end", lambda: certs.expiry(site.leaf()) > owners_leaves_ended + 4
    )
    for secret in (CA_SECRET, TLS_SECRET, "long-tls"):
        assert old in trusted(site, secret), secret
    assert certs.verifies(longest, site.bundle(), f"long.{site.namespace}.svc")


@either_controller
def test_a_replaced_external_ca_is_trusted_by_all_before_it_signs(site, kept_by):
    site.create_secret(CA_SECRET, certs.make_ca("first").secret_data)
    peers = start(kept_by(site, f"{SAFE_DELAY_SECONDS[kept_by]}s"), externalCa=True)
    second = certs.make_ca("second")
    with peers.traffic():
        site.wait_silent(1)
        old, began = peers.signers(), time.time()

        site.edit_secret(CA_SECRET, second.secret_data)

        wait_switched(peers, old)
    assert peers.signers() == {certs.key_id(second.certificate)} and peers.trust(2)
    assert_trusted_first(site, kept_by, began)
    assert not site.audit.writes(CA_SECRET)


def test_a_config_map_that_inject_names_in_another_namespace_is_waited_for(site, new_site):
    clients = new_site()
    clients.create({"kind": "ConfigMap", "metadata": {"name": "trust"}})
    site.keeper.flags = ["--namespace", site.namespace, "--service", SERVICE]
    site.keeper.run("--inject", f"configmap/{clients.namespace}/trust", "--propagation-delay", DELAY)
    eventually("the clients trust the CA", lambda: site.leaf() and clients.bundle(clients.path("ConfigMap", "trust")))
    old, began = site.leaf(), time.time()

    site.request_rotation("ca", on=CA_SECRET)

    new = site.wait_new_signer(old)
    site.wait_silent(1)
    assert certs.verifies(new, clients.bundle(clients.path("ConfigMap", "trust")), site.dns_name)
    assert stored_since(site, began, TLS_SECRET)[-1] - stored_since(site, began, "trust")[0] >= DELAY_SECONDS


def test_the_secrets_of_the_first_release_open_whole(cluster):
    with Site(cluster, "released-at-rest") as site:
        before = continue_from_release(site, RELEASED["at-rest"])
        eventually("the member has the owner's CAs", lambda: trusted(site, "member-tls") == trusted(site))
        site.wait_silent()

        assert not site.audit.writes(site.namespace)
        assert site.secret(CA_SECRET) == before[CA_SECRET] and site.secret() == before[TLS_SECRET]
        # The release gave a member only its signer. Now it also trusts the CA of the owner's older leaves.
        assert site.secret("member-tls") == {**before["member-tls"], "ca.crt": before[TLS_SECRET]["ca.crt"]}


def test_a_rotation_that_the_first_release_began_is_finished_once_with_its_options(cluster):
    with Site(cluster, "released-mid-rotation") as site:
        staged = continue_from_release(site, RELEASED["mid-rotation"])[CA_SECRET]["tls.crt"]
        new = certs.key_id(certs.first(staged))

        for secret in (TLS_SECRET, "member-tls"):
            eventually("only the staged CA is left", lambda secret=secret: trusted(site, secret) == {new})
            assert signer(site, secret) == new
        site.wait_silent()
        assert site.bundle() == staged == site.secret(CA_SECRET)["tls.crt"]

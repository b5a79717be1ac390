"""Renewals and rotations, under traffic."""

import time

import pytest

from support import certs
from support.product import QUICK
from support.site import CA_SECRET, TLS_SECRET
from support.wait import consistently, eventually


@pytest.mark.slow
def test_lifetimes_of_seconds_renew_the_ca_twice_with_no_failed_call(site):
    lifetimes = ["--ca-validity=40s", "--ca-renew-before=25s", "--tls-validity=24s", "--renew-before=16s"]
    site.keeper.run(*QUICK, *lifetimes)
    site.webhook.mount_secret()
    served = site.webhook.server.served

    with site.webhook.traffic():
        first_ca = site.bundle()
        eventually("three CA keys have signed", lambda: len(set(map(certs.signer_id, served))) >= 3, timeout=120)
        eventually("the first CA has left the bundle", lambda: first_ca not in site.bundle())

    assert len(served) > 3, "leaves are renewed between CA renewals too"
    assert len({certs.first(leaf).public_key().public_numbers().x for leaf in served}) == len(served)


def test_a_leaf_is_renewed_by_its_own_timer_under_the_same_ca(site):
    site.keeper.run("--tls-validity", "1h", "--renew-before", "59m56s")
    site.wait_sound()
    bundle, old = site.bundle(), site.leaf()

    new = site.wait_new_leaf(old)

    assert certs.expiry(new) - certs.expiry(old) >= 3
    assert site.bundle() == bundle


def test_a_new_ca_is_trusted_for_the_propagation_delay_before_it_signs(site):
    site.keeper.run("--propagation-delay", "3s")
    site.webhook.mount_secret()
    with site.webhook.traffic():
        old_ca, old_key = site.bundle(), site.secret(CA_SECRET)["tls.key"]
        site.webhook.wait_serving(site.rotate("ca"))

    ca = site.secret(CA_SECRET)
    assert ca["tls.key"] != old_key
    assert site.bundle() == site.secret()["ca.crt"] == ca["tls.crt"] + old_ca
    assert site.audit.writes(TLS_SECRET)[-1].time - site.audit.writes(site.namespace)[-1].time >= 3
    eventually("the old key is destroyed", lambda: old_key not in site.secret(CA_SECRET).values())


def test_a_server_that_never_reloads_outlives_two_rotations(site):
    site.keeper.run(*QUICK)
    site.wait_sound()
    site.webhook.server.load(site.leaf(), site.secret()["tls.key"])

    with site.webhook.traffic():
        site.rotate("ca")
        site.rotate("ca")

    assert len(certs.parse(site.bundle())) == 3


def test_a_leaf_needed_during_the_delay_comes_from_the_previous_signer(site):
    site.keeper.run("--propagation-delay", "1h")
    site.wait_sound()
    old_ca, old_leaf = site.bundle(), site.leaf()
    site.request_rotation("ca", on=CA_SECRET)
    eventually("the new CA is in the target", lambda: site.bundle() != old_ca)

    site.delete_secret(TLS_SECRET)

    assert certs.verifies(site.wait_new_leaf(old_leaf), old_ca, site.dns_name)


def test_a_retired_ca_leaves_the_target_first_and_is_removed_again_if_it_comes_back(site):
    unknown = certs.make_ca("unknown")
    site.set_bundle(unknown.pem)
    site.keeper.run(*QUICK)
    site.webhook.mount_secret(lag=0)
    with site.webhook.traffic():
        old_ca = site.secret()["ca.crt"]
        site.rotate("ca", retire_after="5s")
        eventually("the old CA has left the Secret", lambda: old_ca not in site.secret()["ca.crt"])
        new_ca = site.secret()["ca.crt"]
        assert site.bundle() == new_ca

        site.set_bundle(new_ca + old_ca)
        eventually("the old CA is removed again", lambda: site.bundle() == new_ca)


def test_a_request_is_honoured_once_across_restarts(site):
    first = site.keeper.run(*QUICK)
    site.wait_sound()
    leaf = site.rotate("ca")
    first.kill()

    site.keeper.ensure(*QUICK)

    assert site.leaf() == leaf
    assert len(certs.parse(site.bundle())) == 2


def test_a_leaf_never_outlives_its_signer(site):
    site.keeper.ensure("--ca-validity", "1h", "--tls-validity", "1h")
    time.sleep(1.1)  # Certificates count in seconds.
    site.delete_secret(TLS_SECRET)

    site.keeper.ensure("--ca-validity", "1h", "--tls-validity", "1h")

    assert certs.expiry(site.leaf()) == certs.expiry(site.bundle())


@pytest.fixture
def held(site):
    """A running certkeeper, whose second target can no longer be written."""
    site.create({"kind": "ConfigMap", "metadata": {"name": "frozen"}})

    def start(*flags):
        keeper = site.keeper.run(*QUICK, "--inject", "configmap/frozen", *flags, listen=True)
        site.wait_sound()
        site.api.merge(site.path("ConfigMap", "frozen"), {"immutable": True})
        return keeper

    return start


def test_an_unwritable_target_holds_the_switch_but_not_the_other_targets(site, held):
    keeper = held()
    leaf = site.leaf()

    site.request_rotation("ca")

    eventually("the good target has the new CA", lambda: len(certs.parse(site.bundle())) == 2)
    eventually("the rotation is reported as held", lambda: keeper.metric("certkeeper_rotation_held") == 1)
    keeper.wait_log("frozen", "immutable")
    consistently("the working leaf stays", lambda: site.leaf() == leaf, 3)
    assert keeper.metric("certkeeper_target_in_sync", target=f"configmap/{site.namespace}/frozen") == 0
    assert keeper.get("/readyz")[0] == 200

    site.api.delete(site.path("ConfigMap", "frozen"))
    site.wait_new_signer(leaf)


@pytest.mark.slow
def test_a_held_switch_happens_all_the_same_before_the_last_trusted_leaf_ends(site, held):
    held("--ca-validity=30s", "--ca-renew-before=22s", "--tls-validity=28s", "--renew-before=20s")
    site.webhook.mount_secret()

    with site.webhook.traffic():
        old_ca = site.bundle(site.path("ConfigMap", "frozen"))
        site.webhook.wait_serving(site.wait_new_signer(site.leaf()))

    assert time.time() < certs.expiry(old_ca)

"""A CA Secret that is the user's: it signs, and is never written."""

from datetime import timedelta

import pytest
from cryptography.hazmat.primitives import serialization

from support import certs
from support.product import QUICK
from support.site import CA_SECRET, TLS_SECRET
from support.wait import consistently, eventually


def wait_signed_by(site, ca):
    eventually("the leaf is from the user's CA", lambda: certs.verifies(site.leaf(), ca.pem, site.dns_name))
    site.webhook.wait_serving(site.leaf())


@pytest.mark.parametrize("root_in", ["ca.crt", "tls.crt"])
def test_an_intermediate_is_served_with_the_leaf_and_its_root_is_injected(site, root_in):
    root = certs.make_ca("root")
    intermediate = certs.make_ca("intermediate", root, permitted=["hook", site.namespace, "svc", "cluster.local"])
    data = intermediate.secret_data
    data[root_in] = data.get(root_in, b"") + root.pem
    site.create_secret(CA_SECRET, data)

    done = site.keeper.ensure()

    assert certs.parse(site.leaf())[1:] == [intermediate.certificate]
    assert site.bundle() == root.pem
    assert done.lines(CA_SECRET)
    assert not site.audit.writes(CA_SECRET)
    site.webhook.mount_secret()
    site.webhook.wait_working()


@pytest.mark.parametrize("how", ["edit", "apply over ours", "delete and create"])
def test_a_swap_costs_no_call_and_never_overwrites_their_key(site, how):
    if how != "apply over ours":
        site.create_secret(CA_SECRET, certs.make_ca("old").secret_data)
    keeper = site.keeper.run(*QUICK)
    site.webhook.mount_secret()
    new = certs.make_ca("new")

    with site.webhook.traffic():
        old_bundle, writes = site.bundle(), site.audit.writes(CA_SECRET)
        if how == "delete and create":
            said = len(keeper.lines(CA_SECRET))
            site.delete_secret(CA_SECRET)
            eventually("it has seen the deletion", lambda: len(keeper.lines(CA_SECRET)) > said)
            site.create_secret(CA_SECRET, new.secret_data)
        else:
            site.edit_secret(CA_SECRET, new.secret_data)
        wait_signed_by(site, new)

    assert site.bundle() == new.pem + old_bundle
    assert site.audit.writes(CA_SECRET) == writes


def test_a_ca_that_was_the_users_is_waited_for_even_after_a_restart(site):
    site.create_secret(CA_SECRET, certs.make_ca("theirs").secret_data)
    site.keeper.ensure()
    site.delete_secret(CA_SECRET)

    site.keeper.run(*QUICK).wait_log(CA_SECRET)

    consistently("no CA is made", lambda: not site.audit.writes(CA_SECRET))
    assert site.is_sound()


def test_an_external_ca_is_waited_for_at_a_first_start(site):
    site.keeper.run("--external-ca").wait_log(CA_SECRET)
    assert not site.audit.writes()
    ca = certs.make_ca("late")

    site.create_secret(CA_SECRET, ca.secret_data)

    site.wait_sound()
    assert site.bundle() == ca.pem


def test_a_ca_near_its_end_gives_a_warning_an_event_and_a_metric_but_no_reissue_loop(site):
    ca = certs.make_ca("ending", age=certs.YEAR, lifetime=timedelta(days=2))
    site.create_secret(CA_SECRET, ca.secret_data)

    keeper = site.keeper.run("--resync", "1s", listen=True)

    site.wait_sound()
    keeper.wait_log("WARN", CA_SECRET, "expire")
    eventually("a warning Event", lambda: any(e["type"] == "Warning" and CA_SECRET in e["note"] for e in site.events()))
    site.wait_silent(3)
    assert keeper.metric("certkeeper_certificate_external", role="ca") == 1
    assert keeper.metric("certkeeper_certificate_expiration_timestamp_seconds", role="ca") == certs.expiry(ca.pem)
    assert certs.expiry(site.leaf()) == certs.expiry(ca.pem)
    assert len(site.audit.writes(TLS_SECRET)) == 1


def with_encrypted_key(form):
    ca = certs.make_ca("locked")
    encryption = serialization.BestAvailableEncryption(b"passphrase")
    return {"tls.crt": ca.pem, "tls.key": ca.private_key.private_bytes(serialization.Encoding.PEM, form, encryption)}


UNFIT = {
    "not a CA": (lambda: certs.make_leaf(None, "leaf").secret_data, "not a CA"),
    "wrong key": (lambda: {**certs.make_ca("a").secret_data, "tls.key": certs.make_ca("b").key}, "key"),
    "expired": (lambda: certs.make_ca("over", lifetime=-timedelta(minutes=5)).secret_data, "expired"),
    "encrypted PKCS#8": (lambda: with_encrypted_key(serialization.PrivateFormat.PKCS8), "encrypted"),
    "encrypted SEC1": (lambda: with_encrypted_key(serialization.PrivateFormat.TraditionalOpenSSL), "encrypted"),
    "constrained": (lambda: certs.make_ca("narrow", permitted=["example.com"]).secret_data, "constraint"),
}


@pytest.mark.parametrize("case", UNFIT)
def test_a_ca_that_cannot_sign_is_refused_with_the_cause(site, case):
    make, cause = UNFIT[case]
    site.create_secret(CA_SECRET, make())

    assert site.keeper.ensure("--timeout", "3s", expect=1).lines(CA_SECRET, cause)

    assert not site.audit.writes()


def test_a_swap_to_a_ca_that_cannot_sign_changes_nothing(site):
    site.create_secret(CA_SECRET, certs.make_ca("good").secret_data)
    keeper = site.keeper.run(*QUICK)
    site.wait_sound()
    site.wait_silent(1)
    writes = site.audit.writes()

    site.edit_secret(CA_SECRET, certs.make_ca("over", lifetime=-timedelta(minutes=5)).secret_data)

    keeper.wait_log(CA_SECRET, "expired")
    consistently("nothing is written", lambda: site.audit.writes() == writes)

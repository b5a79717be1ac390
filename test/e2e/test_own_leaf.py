"""A TLS Secret that is the user's, as cert-manager writes it."""

import time
from datetime import timedelta

import pytest

from support import certs
from support.product import QUICK
from support.site import CA_SECRET, TLS_SECRET
from support.wait import consistently, eventually


def issued(site, ca, **options):
    return {**certs.make_leaf(ca, site.dns_name, **options).secret_data, "ca.crt": ca.pem}


def test_its_ca_is_injected_its_files_are_delivered_and_no_secret_is_written(site, tmp_path):
    data = issued(site, certs.make_ca("issuer"))
    site.create_secret(TLS_SECRET, data)

    assert site.keeper.ensure("--cert-dir", tmp_path).lines(TLS_SECRET)

    assert site.bundle() == data["ca.crt"]
    assert {name: (tmp_path / name).read_bytes() for name in data} == data
    assert [write.name for write in site.audit.writes()] == [site.namespace]
    assert not site.secret(CA_SECRET)


def test_when_its_ca_changes_the_old_one_stays_and_the_files_wait_for_the_delay(site, tmp_path):
    old, new = certs.make_ca("old"), certs.make_ca("new")
    site.create_secret(TLS_SECRET, issued(site, old))
    site.keeper.run("--propagation-delay", "3s", "--cert-dir", tmp_path)
    site.webhook.mount_directory(tmp_path)

    with site.webhook.traffic():
        began = time.monotonic()
        site.edit_secret(TLS_SECRET, issued(site, new))
        site.webhook.wait_serving(site.leaf())
        assert time.monotonic() - began >= 3

    assert site.bundle() == new.pem + old.pem


def test_where_its_ca_is_unknown_the_target_is_left_as_it_is(site):
    site.create_secret(TLS_SECRET, certs.make_leaf(certs.make_ca("unknown"), site.dns_name).secret_data)
    site.set_bundle(certs.make_ca("unrelated").pem)

    assert site.keeper.ensure(*QUICK, "--timeout", "3s", expect=1).lines(TLS_SECRET, "ca.crt")

    assert not site.audit.writes()


def test_files_that_work_are_kept_while_no_target_trusts_the_new_leaf(site, tmp_path):
    working, stranger = issued(site, certs.make_ca("old")), certs.make_ca("unknown")
    site.create_secret(TLS_SECRET, working)
    keeper = site.keeper.run(*QUICK, "--cert-dir", tmp_path)
    site.webhook.mount_directory(tmp_path)

    with site.webhook.traffic():
        site.edit_secret(TLS_SECRET, {**issued(site, stranger), "ca.crt": None})
        keeper.wait_log(TLS_SECRET, "cannot find the CA")
        consistently("the files stay", lambda: (tmp_path / "tls.crt").read_bytes() == working["tls.crt"])
        site.edit_secret(TLS_SECRET, {"ca.crt": stranger.pem})
        site.webhook.wait_serving(site.leaf())


@pytest.mark.parametrize("defect", ["expired", "key", "name"])
def test_a_leaf_that_cannot_serve_is_reported_and_not_replaced(site, defect):
    ca = certs.make_ca("issuer")
    data, word = {
        "expired": (issued(site, ca, lifetime=-timedelta(minutes=5)), "expired"),
        "key": ({**issued(site, ca), "tls.key": certs.make_ca("other").key}, "key"),
        "name": ({**certs.make_leaf(ca, "elsewhere.example.com").secret_data, "ca.crt": ca.pem}, site.dns_name),
    }[defect]
    site.create_secret(TLS_SECRET, data)

    assert site.keeper.ensure("--timeout", "3s", expect=1).lines(TLS_SECRET, word)

    assert site.secret() == data
    assert not site.secret(CA_SECRET)


def test_its_expiry_is_watched(site):
    data = issued(site, certs.make_ca("issuer", age=certs.YEAR), age=timedelta(days=89), lifetime=timedelta(days=1))
    site.create_secret(TLS_SECRET, data)

    keeper = site.keeper.run(listen=True)

    keeper.wait_log("WARN", TLS_SECRET, "expire")
    eventually(
        "the leaf is reported as the user's", lambda: keeper.metric("certkeeper_certificate_external", role="leaf")
    )
    assert keeper.metric("certkeeper_certificate_expiration_timestamp_seconds", role="leaf") == certs.expiry(
        site.leaf()
    )
    eventually("a warning Event", lambda: any(event["type"] == "Warning" for event in site.events()))


def test_retire_after_is_not_ignored_in_silence(site):
    site.create_secret(TLS_SECRET, issued(site, certs.make_ca("issuer")))
    assert site.keeper.ensure("--retire-after", "1m").lines("WARN", "--retire-after has no effect")

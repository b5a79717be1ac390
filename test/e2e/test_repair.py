"""Secrets and bundles that are deleted, damaged, restored or fought over."""

import time

import pytest

from support import certs
from support.api import encode
from support.product import QUICK
from support.site import CA_SECRET, MANAGED_LABEL, TLS_SECRET
from support.wait import eventually, in_background

DAMAGE = {
    "emptied": lambda: {"tls.crt": b"", "tls.key": b""},
    "junk certificate": lambda: {"tls.crt": b"\x00junk"},
    "junk key": lambda: {"tls.key": b"junk"},
    "another key": lambda: {"tls.key": certs.make_ca("other").key},
}


@pytest.fixture
def keeper(site):
    process = site.keeper.run(*QUICK)
    site.webhook.mount_secret()
    site.webhook.wait_working()
    return process


@pytest.mark.parametrize("lost", [[TLS_SECRET], [CA_SECRET], [CA_SECRET, TLS_SECRET], [TLS_SECRET, CA_SECRET]], ids=str)
def test_lost_secrets_cost_no_call(site, keeper, lost):
    old_ca, old_leaf = site.bundle(), site.leaf()

    with site.webhook.traffic():
        site.delete_secret(*lost)
        wait = site.wait_new_signer if CA_SECRET in lost else site.wait_new_leaf
        site.webhook.wait_serving(wait(old_leaf))

    assert old_ca in site.bundle()
    assert len(certs.parse(site.bundle())) == (2 if CA_SECRET in lost else 1)


def test_with_no_leaf_and_no_previous_signer_pods_are_not_kept_waiting(site):
    site.keeper.run("--propagation-delay", "1h")
    site.wait_sound()
    old = site.leaf()

    site.delete_secret(CA_SECRET, TLS_SECRET)

    site.wait_new_signer(old)
    assert site.is_sound()


@pytest.mark.parametrize("secret", [TLS_SECRET, CA_SECRET])
def test_a_damaged_secret_is_repaired_with_no_failed_call(site, keeper, secret):
    with site.webhook.traffic():
        for damage in DAMAGE.values():
            old_leaf = site.leaf()
            site.edit_secret(secret, damage())
            eventually("a new leaf is stored", lambda old=old_leaf: site.is_sound() and site.leaf() != old)
            site.webhook.wait_serving(site.leaf())

    assert len(certs.parse(site.bundle())) == (1 if secret == TLS_SECRET else 1 + len(DAMAGE))


def test_a_damaged_bundle_is_put_back_without_a_new_certificate(site, keeper):
    before = site.secret()

    for junk in (b"", b"\n", b"junk", before["ca.crt"][:200]):
        site.set_bundle(junk)
        eventually("the bundle is back", lambda: site.bundle() == before["ca.crt"])
    stranger = certs.make_ca("stranger").pem
    site.set_bundle(stranger)
    eventually("ours is back, before the stranger", lambda: site.bundle() == before["ca.crt"] + stranger)
    site.edit_secret(TLS_SECRET, {"ca.crt": None})
    eventually("the Secret's bundle is back", lambda: site.secret() == before)


def test_secrets_restored_from_a_backup_cost_no_call(site, keeper):
    backup = [site.api.get(site.path("Secret", name)) for name in (CA_SECRET, TLS_SECRET)]
    site.webhook.wait_serving(site.rotate("ca"))

    with site.webhook.traffic():
        keeper.stop()
        for secret in backup:
            site.delete_secret(secret["metadata"]["name"])
            del secret["metadata"]["resourceVersion"]
            site.create(secret)
        site.keeper.ensure(*QUICK)

    assert len(certs.parse(site.bundle())) == 2
    assert site.is_sound()


@pytest.mark.parametrize("secret_type", ["kubernetes.io/tls", "Opaque"])
def test_a_placeholder_is_filled_and_keeps_what_else_it_holds(site, secret_type):
    theirs = {"labels": {"app": "mine"}, "annotations": {"note": "mine"}}
    for name in (CA_SECRET, TLS_SECRET):
        site.create_secret(name, {"tls.crt": b"", "tls.key": b"", "other": b"mine"}, secret_type, **theirs)

    site.keeper.ensure()
    site.request_rotation("ca")
    site.keeper.ensure(*QUICK)

    assert site.is_sound()
    for name in (CA_SECRET, TLS_SECRET):
        metadata = site.api.get(site.path("Secret", name))["metadata"]
        assert metadata["labels"] == {"app": "mine", MANAGED_LABEL: "true"}
        assert metadata["annotations"]["note"] == "mine"
        assert site.secret(name)["other"] == b"mine"


def test_an_unlabelled_secret_with_pem_under_another_key_is_never_written(site):
    site.create_secret(TLS_SECRET, {"server.key": certs.make_ca("precious").key}, "Opaque")

    assert site.keeper.ensure("--timeout", "2s", expect=1).lines(TLS_SECRET)

    assert not site.audit.writes(TLS_SECRET)


@pytest.mark.parametrize("victim", ["target", "secret"])
def test_a_rival_that_reverts_each_write_is_named_and_not_raced(site, keeper, victim):
    name, path, pointer = {
        "target": (site.namespace, site.target_path, "/webhooks/0/clientConfig/caBundle"),
        "secret": (TLS_SECRET, site.path("Secret", TLS_SECRET), "/data/tls.key"),
    }[victim]

    with in_background(lambda: site.api.set(f"{path}?fieldManager=the-rival", pointer, encode(b"junk")), 0.05):
        keeper.wait_log("WARN", "the-rival")
        began, before = time.monotonic(), len(site.audit.writes(name))
        time.sleep(5)
        assert len(site.audit.writes(name)) - before <= time.monotonic() - began + 2

    site.wait_sound()

"""Taking over, under traffic, the Secrets that other tools leave behind."""

import json

import pytest

from support import certs
from support.product import QUICK
from support.site import CA_SECRET, MANAGED_LABEL, SERVICE, TLS_SECRET
from support.wait import eventually

CENTURY = 100 * certs.YEAR


def is_managed(site, name):
    return MANAGED_LABEL in site.api.get(site.path("Secret", name))["metadata"].get("labels", {})


def adopt(site, *flags):
    site.keeper.run(*QUICK, *flags)
    eventually("the TLS Secret is adopted", lambda: is_managed(site, TLS_SECRET))
    site.wait_silent(1.5)


def assert_their_ca_signs_and_then_rotates(site, ca):
    assert certs.verifies(site.rotate("leaf"), ca.pem, site.dns_name)
    site.webhook.wait_serving(site.rotate("ca"))
    assert ca.pem in site.bundle()


@pytest.mark.parametrize("certificate_key", ["tls.crt", "rootCA.crt"])
def test_kyverno(site, certificate_key):
    key = certs.rsa_key()
    older = certs.make_ca("*.kyverno.svc", key=key, serial=0, age=certs.YEAR / 2, lifetime=certs.YEAR / 2)
    newest = certs.make_ca("*.kyverno.svc", key=key, serial=0, lifetime=certs.YEAR)
    leaf = certs.make_leaf(newest, site.dns_name, key=certs.rsa_key(), serial=1, lifetime=certs.YEAR / 3)
    ca_type = "kubernetes.io/tls" if certificate_key == "tls.crt" else "Opaque"
    site.create_secret(CA_SECRET, {certificate_key: older.pem + newest.pem, "tls.key": newest.traditional_key}, ca_type)
    site.create_secret(TLS_SECRET, {"tls.crt": leaf.pem, "tls.key": leaf.traditional_key})
    site.set_bundle(older.pem + newest.pem)
    site.webhook.mount_secret()

    with site.webhook.traffic():
        adopt(site, "--adopt")
        assert is_managed(site, CA_SECRET)
        assert site.secret(CA_SECRET)["tls.crt"].startswith(newest.pem)
        assert_their_ca_signs_and_then_rotates(site, newest)


def test_opa_cert_controller(site):
    ca = certs.make_ca("gatekeeper-ca", key=certs.rsa_key(), serial=0)
    leaf = certs.make_leaf(ca, site.dns_name, key=certs.rsa_key(), serial=1, lifetime=10 * certs.YEAR)
    data = {"ca.crt": ca.pem, "ca.key": ca.traditional_key, "tls.crt": leaf.pem, "tls.key": leaf.traditional_key}
    site.create_secret(TLS_SECRET, data, "Opaque")
    site.set_bundle(ca.pem)
    site.webhook.mount_secret()

    with site.webhook.traffic():
        adopt(site, "--adopt")
        assert "ca.key" not in site.secret()
        assert certs.is_pair(ca.pem, site.secret(CA_SECRET)["tls.key"])
        assert site.audit.writes()[0].name == CA_SECRET, "the key is stored before it is removed"
        assert_their_ca_signs_and_then_rotates(site, ca)


def test_kube_webhook_certgen(site):
    ca = certs.make_ca("nil1", lifetime=CENTURY)
    leaf = certs.make_leaf(ca, site.dns_name, lifetime=CENTURY)
    site.create_secret(TLS_SECRET, {"ca": ca.pem, "cert": leaf.pem, "key": leaf.traditional_key}, "Opaque")
    site.set_bundle(ca.pem)
    site.webhook.mount_secret(cert="cert", key="key")

    with site.webhook.traffic():
        adopt(site, "--adopt", "--secret-keys", "cert=cert,key=key,ca=ca")
        eventually("the leaf is replaced", lambda: site.secret()["cert"] != leaf.pem)
        site.webhook.wait_serving(site.secret()["cert"])

    assert set(site.secret()) == {"ca", "cert", "key"}
    assert site.secret()["ca"] == site.bundle() == site.secret(CA_SECRET)["tls.crt"] + ca.pem


def test_helm_gen_ca_whose_ca_is_only_in_the_target(site):
    ca = certs.make_ca("generated", key=certs.rsa_key())
    leaf = certs.make_leaf(ca, site.dns_name)
    site.create_secret(TLS_SECRET, leaf.secret_data)
    site.set_bundle(ca.pem)
    site.webhook.mount_secret()

    with site.webhook.traffic():
        adopt(site, "--adopt")
        site.webhook.wait_serving(site.wait_new_signer(leaf.pem))

    site.set_bundle(b"")
    eventually("their CA, now stored as retiring, is put back too", lambda: ca.pem in site.bundle())


def test_adopting_only_the_tls_secret_leaves_the_ca_the_users(site):
    ca = certs.make_ca("company")
    site.create_secret(CA_SECRET, ca.secret_data)
    site.create_secret(TLS_SECRET, certs.make_leaf(ca, site.dns_name).secret_data)
    site.set_bundle(ca.pem)
    site.webhook.mount_secret()

    with site.webhook.traffic():
        adopt(site, "--adopt=tls")
        site.webhook.wait_serving(site.rotate("leaf"))

    assert site.bundle() == ca.pem
    assert not site.audit.writes(CA_SECRET)


@pytest.mark.parametrize("unusable", [{}, {"tls.key": b"not for us to read"}], ids=["key", "unreadable key"])
def test_a_ca_that_is_named_as_the_tls_secret_keeps_its_key(site, unusable):
    site.create_secret(TLS_SECRET, certs.make_ca("company").secret_data | unusable)
    assert site.keeper.ensure("--adopt", expect=1).lines(TLS_SECRET, "holds a CA")
    assert not site.audit.writes()


def test_status_shows_an_adoption_without_being_told_of_it(site):
    ca = certs.make_ca("theirs")
    site.create_secret(TLS_SECRET, certs.make_leaf(ca, site.dns_name).secret_data)
    site.set_bundle(ca.pem)
    keeper = site.keeper.run("--adopt", "--propagation-delay", "10m")
    eventually("the new CA is injected", lambda: len(certs.parse(site.bundle())) == 2)
    flags, site.keeper.flags = site.keeper.flags, ["--namespace", site.namespace]

    shown = json.loads(site.keeper.finish("status", SERVICE, "-o", "json").stdout)
    assert (shown["stage"], shown["settingsFrom"]) == ("Propagating", "adoption")

    keeper.stop()
    site.keeper.ensure(*flags, "--adopt", *QUICK)
    assert "certkeeper.dev/spec" not in site.api.get(site.path("Secret", CA_SECRET))["metadata"]["annotations"]

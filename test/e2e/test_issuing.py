"""What a first start stores, and when a leaf is reissued."""

import time
from datetime import timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from support import certs
from support.site import CA_SECRET, MANAGED_LABEL, TLS_SECRET
from support.wait import consistently, eventually

DAY = 24 * 3600


def algorithm_of(pem):
    key = certs.first(pem).public_key()
    if isinstance(key, ed25519.Ed25519PublicKey):
        return "ed25519"
    assert isinstance(key, rsa.RSAPublicKey | ec.EllipticCurvePublicKey)
    return f"rsa-{key.key_size}" if isinstance(key, rsa.RSAPublicKey) else f"ecdsa-p{key.key_size}"


def test_a_first_start_stores_two_labelled_secrets_that_the_api_server_trusts(site):
    site.keeper.run()
    site.webhook.mount_secret()
    site.webhook.wait_working()

    ca, tls = site.secret(CA_SECRET), site.secret()
    for name in (CA_SECRET, TLS_SECRET):
        stored = site.api.get(site.path("Secret", name))
        assert stored["type"] == "kubernetes.io/tls"
        assert stored["metadata"]["labels"][MANAGED_LABEL] == "true"
    assert certs.is_pair(ca["tls.crt"], ca["tls.key"])
    assert set(tls) == {"tls.crt", "tls.key", "ca.crt"}
    assert ca["tls.key"] not in b"".join(tls.values())
    assert tls["ca.crt"] == site.bundle() == ca["tls.crt"]
    assert [write.name for write in site.audit.writes()] == [CA_SECRET, site.namespace, TLS_SECRET]


def test_the_default_certificates_have_the_documented_profile(site):
    site.keeper.ensure()

    ca, leaf = site.bundle(), site.leaf()
    assert certs.names(leaf) == {"hook", f"hook.{site.namespace}", site.dns_name, f"{site.dns_name}.cluster.local"}
    assert CA_SECRET in certs.first(ca).subject.rfc4514_string()
    assert certs.first(ca).serial_number != certs.first(leaf).serial_number
    for pem, days in ((ca, 365), (leaf, 150)):
        certificate = certs.first(pem)
        assert algorithm_of(pem) == "ecdsa-p256"
        assert certs.expiry(pem) == pytest.approx(time.time() + days * DAY, abs=600)
        assert certificate.not_valid_after - certificate.not_valid_before == timedelta(days=days, hours=1)
        assert certificate.serial_number > 2**32
    identifier = certs.first(ca).extensions.get_extension_for_class(x509.SubjectKeyIdentifier).value
    assert certs.signer_id(leaf) == identifier.digest
    assert identifier != x509.SubjectKeyIdentifier.from_public_key(certs.first(ca).public_key()), "made by SHA-1"


@pytest.mark.parametrize("algorithm", ["ecdsa-p256", "ecdsa-p384", "rsa-2048", "rsa-3072", "rsa-4096", "ed25519"])
def test_the_api_server_and_strict_openssl_accept_each_key_algorithm(site, algorithm):
    site.keeper.ensure("--key-algorithm", algorithm)

    assert algorithm_of(site.leaf()) == algorithm_of(site.bundle()) == algorithm
    assert certs.verifies(site.leaf(), site.bundle(), site.dns_name, strict=True)
    site.webhook.mount_secret()
    site.webhook.wait_working()


@pytest.mark.parametrize(
    ("flags", "holds"),
    [
        (["--dns-name", "more.example.com"], lambda leaf: "more.example.com" in certs.names(leaf)),
        (["--ip", "::1"], lambda leaf: "::1" in certs.names(leaf)),
        (["--tls-validity", "10d"], lambda leaf: certs.expiry(leaf) < time.time() + 11 * DAY),
        (["--tls-validity", "200d"], lambda leaf: certs.expiry(leaf) > time.time() + 199 * DAY),
        (["--key-algorithm", "ed25519"], lambda leaf: algorithm_of(leaf) == "ed25519"),
    ],
    ids=["name", "address", "shorter validity", "longer validity", "algorithm"],
)
def test_a_leaf_that_is_short_of_the_spec_is_reissued_with_a_new_key(site, flags, holds):
    site.keeper.ensure()
    before, bundle = site.secret(), site.bundle()

    site.keeper.ensure(*flags)

    assert holds(site.leaf())
    assert site.secret()["tls.key"] != before["tls.key"]
    assert site.bundle() == bundle
    assert site.is_sound()


def test_a_key_algorithm_that_is_only_the_default_reissues_nothing(site):
    site.keeper.ensure("--key-algorithm", "ecdsa-p384")
    leaf = site.leaf()

    site.keeper.ensure()

    assert site.leaf() == leaf


def test_replicas_with_different_names_agree_and_an_unwanted_name_goes_at_the_next_rotation(site):
    old = site.keeper.run("--dns-name", "old.example.com")
    site.wait_sound()
    site.keeper.run("--dns-name", "new.example.com")
    eventually("the leaf has both names", lambda: {"old.example.com", "new.example.com"} <= certs.names(site.leaf()))
    site.wait_silent()
    assert len(site.audit.writes(TLS_SECRET)) == 2

    old.stop()
    assert "old.example.com" not in certs.names(site.rotate("leaf"))


def test_replicas_with_different_validities_agree(site):
    site.keeper.run("--tls-validity", "100d")
    site.wait_sound()

    site.keeper.run("--tls-validity", "90d", listen=True).wait_ready()

    eventually(
        "the newer replica's leaf is stored", lambda: 89 * DAY < certs.expiry(site.leaf()) - time.time() <= 90 * DAY
    )
    consistently("the older replica leaves it", lambda: len(site.audit.writes(TLS_SECRET)) == 2, 4)


def test_without_a_target_the_secrets_are_still_made_under_the_given_names(site):
    site.keeper.flags = ["-n", site.namespace, "--dns-name", "a.example.com", "--ca-secret", "a", "--tls-secret", "b"]

    site.keeper.ensure()

    assert certs.verifies(site.secret("b")["tls.crt"], site.secret("a")["tls.crt"], "a.example.com")
    assert not site.bundle()


def test_at_rest_there_are_only_watches_by_name(site):
    site.keeper.run("--resync", "1s")
    site.wait_sound()

    site.wait_silent(4)

    streams = [request for request in site.audit.requests() if request.verb in ("list", "watch")]
    assert {request.name for request in streams} == {CA_SECRET, TLS_SECRET, site.namespace}
    assert all("resourceVersion=" in request.uri for request in streams if request.verb == "watch")

"""A CA as people really save and paste it gives the same result as a clean one."""

import base64
import subprocess
import textwrap

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs12

from support import certs
from support.site import CA_SECRET, TLS_SECRET

P256_PARAMETERS = b"-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n"
BAG = b"Bag Attributes\n    localKeyID: 01 00 00 00\n    friendlyName: issuer\n"

WHOLE_FILE = {
    "CRLF": lambda pem: pem.replace(b"\n", b"\r\n"),
    "BOM": lambda pem: b"\xef\xbb\xbf" + pem,
    "indented": lambda pem: textwrap.indent(pem.decode(), "    ").encode(),
    "no final newline": bytes.rstrip,
    "bag attributes": lambda pem: pem.replace(b"-----BEGIN", BAG + b"-----BEGIN"),
}


def with_text(pem):
    return subprocess.run(["openssl", "x509", "-text"], input=pem, capture_output=True, check=True).stdout


def issue_from(site, data, expect=0):
    """Starts from nothing but this CA Secret."""
    site.delete_secret(CA_SECRET, TLS_SECRET)
    site.set_bundle(b"")
    site.create_secret(CA_SECRET, data)
    return site.keeper.ensure("--timeout", "2s" if expect else "1m", expect=expect)


def assert_clean_result(site, root, *intermediates):
    leaf = site.leaf()
    assert site.bundle() == root.pem
    assert leaf == certs.to_pem(certs.first(leaf)) + b"".join(ca.pem for ca in intermediates)
    assert site.is_sound()


def test_what_editors_and_exporters_do_to_a_file(site):
    root = certs.make_ca("root")
    issuer = certs.make_ca("issuer", root)
    clean = {**issuer.secret_data, "ca.crt": root.pem}
    variants = [{key: change(value) for key, value in clean.items()} for change in WHOLE_FILE.values()]

    for data in [*variants, {**clean, "tls.crt": with_text(issuer.pem), "ca.crt": with_text(root.pem)}]:
        issue_from(site, data)
        assert_clean_result(site, root, issuer)


def test_every_key_encoding_under_any_label(site):
    elliptic, rsa = certs.make_ca("elliptic"), certs.make_ca("rsa", key=certs.rsa_key())

    for ca, key in [
        (elliptic, elliptic.traditional_key),
        (elliptic, P256_PARAMETERS + elliptic.traditional_key),
        (elliptic, certs.relabelled(elliptic.traditional_key, b"PRIVATE KEY")),
        (elliptic, certs.relabelled(elliptic.key, b"EC PRIVATE KEY")),
        (rsa, rsa.traditional_key),
        (rsa, certs.relabelled(rsa.traditional_key, b"PRIVATE KEY")),
        (rsa, certs.relabelled(rsa.key, b"RSA PRIVATE KEY")),
    ]:
        issue_from(site, {"tls.crt": ca.pem, "tls.key": key})
        assert_clean_result(site, ca)


def test_a_chain_in_any_order(site):
    root = certs.make_ca("root")
    middle = certs.make_ca("middle", root)
    issuer = certs.make_ca("issuer", middle)

    for order in [(issuer, middle, root), (root, middle, issuer), (middle, root, issuer), (issuer, root, middle)]:
        issue_from(site, {"tls.crt": b"".join(ca.pem for ca in order), "tls.key": issuer.key})
        assert_clean_result(site, root, issuer, middle)


def test_a_ca_without_key_identifiers(site):
    ca = certs.make_ca("plain", key_identifiers=False)

    issue_from(site, ca.secret_data)

    assert_clean_result(site, ca)
    site.webhook.mount_secret()
    site.webhook.wait_working()


def test_der_and_double_base64_are_read(site):
    ca = certs.make_ca("encoded")
    der = serialization.Encoding.DER
    key = ca.private_key.private_bytes(der, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())

    for data in [
        {"tls.crt": ca.certificate.public_bytes(der), "tls.key": key},
        {name: base64.b64encode(value) for name, value in ca.secret_data.items()},
    ]:
        issue_from(site, data)
        assert_clean_result(site, ca)


@pytest.mark.parametrize("form", ["PKCS#12", "limit"])
def test_what_cannot_be_read_is_named(site, form):
    ca = certs.make_ca("packed")
    encryption = serialization.BestAvailableEncryption(b"passphrase")
    archive = pkcs12.serialize_key_and_certificates(b"ca", ca.private_key, ca.certificate, None, encryption)
    data = (
        {"tls.crt": archive, "tls.key": archive} if form == "PKCS#12" else {**ca.secret_data, "tls.crt": ca.pem * 1500}
    )

    assert issue_from(site, data, expect=1).lines(CA_SECRET, form)

    assert not site.audit.writes()

"""Client certificates, name constraints, and the formats besides PEM."""

import subprocess

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, pkcs12

from support import certs, declared, stand_in
from support.product import QUICK
from support.site import TLS_SECRET
from support.wait import eventually


def leaf_in(keystore, password):
    """Empty unless the keystore opens with this password."""
    try:
        certificate = pkcs12.load_key_and_certificates(keystore or b"", password)[1]
    except ValueError:
        return b""
    return certificate.public_bytes(Encoding.PEM) if certificate else b""


def verifies_as(purpose, data, folder):
    (folder / "ca").write_bytes(data["ca.crt"])
    command = ["openssl", "verify", "-x509_strict", "-purpose", purpose, "-CAfile", folder / "ca"]
    return subprocess.run(command, input=data["tls.crt"], capture_output=True, check=False).returncode == 0


def test_keystores_follow_their_password_and_a_rotation_in_the_secret_and_in_the_files(site, tmp_path):
    formats = ("--pkcs12-password-secret", "java", "--combined-pem")
    keeper = site.keeper.run(*formats, *QUICK, "--cert-dir", tmp_path)
    keeper.wait_log(f"secret {site.namespace}/java does not exist")
    site.wait_sound()
    leaf = site.leaf()

    site.create_secret("java", {"password": b"first!"}, "Opaque")
    eventually("the keystore appears", lambda: leaf_in(site.secret().get("keystore.p12"), b"first!") == leaf)
    site.edit_secret("java", {"password": b"second"})
    eventually("it has the new password", lambda: leaf_in(site.secret()["keystore.p12"], b"second") == leaf)

    leaf = site.rotate("ca")
    stored = site.secret()
    assert leaf_in(stored["keystore.p12"], b"second") == leaf
    assert stored["tls-combined.pem"] == stored["tls.key"] + b"\n" + leaf
    eventually(
        "the files are the Secret's", lambda: all((tmp_path / key).read_bytes() == stored[key] for key in stored)
    )
    command = ["keytool", "-list", "-storepass", "second", "-keystore", tmp_path / "truststore.p12"]
    assert subprocess.run(command, capture_output=True, check=True).stdout.count(b"trustedCertEntry") == 2
    keeper.stop()
    assert "first!" not in keeper.log

    site.keeper.ensure(*formats, *QUICK)
    assert site.secret() == stored
    site.keeper.ensure(*QUICK, "--cert-dir", tmp_path)
    assert site.secret() == {key: stored[key] for key in ("tls.crt", "tls.key", "ca.crt")}
    assert {each.name for each in tmp_path.glob("[!.]*")} == {"tls.crt", "tls.key", "ca.crt"}


def test_a_client_certificate_needs_no_host_name(site, tmp_path):
    site.keeper.flags = ["--namespace", site.namespace, "--tls-secret", TLS_SECRET, "--usage", "client"]
    site.keeper.ensure("--common-name", "web", "--organization", "Acme, Inc.")
    assert certs.first(site.leaf()).subject.rfc4514_string() == r"CN=web,O=Acme\, Inc."
    assert verifies_as("sslclient", site.secret(), tmp_path)
    assert not verifies_as("sslserver", site.secret(), tmp_path)
    site.keeper.flags = ["--namespace", site.namespace, "--tls-secret", TLS_SECRET]
    site.keeper.finish("status")

    # Without the label it is the user's own leaf, which is judged as a client's.
    site.api.merge(site.path("Secret", TLS_SECRET), {"metadata": {"labels": None}})
    own = site.secret()
    site.keeper.ensure("--usage", "client", "--common-name", "web")
    refused = site.keeper.ensure("--dns-name", "web", "--timeout", "5s", expect=1)
    assert "without serverAuth" in refused.log
    assert site.secret() == own


def test_the_operator_issues_clients_under_a_constrained_ca(site, tmp_path):
    declared.install_crd(site.api)
    declared.start_operator(site)
    declared.declare(site, caPermittedNames=["uri:shop.example"])
    declared.wait_reason(site)
    client = {"service": None, "caSecret": "hook-ca", "usages": ["client"]}
    declared.declare(site, "web", **client, uris=["spiffe://shop.example/web"], pkcs12PasswordSecret="java/pass")
    declared.declare(site, "thief", **client, uris=["spiffe://bank.example/web"])

    assert "permitted: uri:shop.example" in declared.wait_reason(site, "CAFailed", "thief")["message"]
    assert not site.secret("thief-tls")
    assert "java does not exist" in declared.wait_reason(site, "LeafFailed", "web")["message"]
    site.create_secret("java", {"pass": b"first"}, "Opaque")
    declared.wait_reason(site, name="web")
    web = site.secret("web-tls")
    names = certs.first(web["tls.crt"]).extensions.get_extension_for_class(x509.SubjectAlternativeName)
    assert (names.critical, [name.value for name in names.value]) == (True, ["spiffe://shop.example/web"])
    assert verifies_as("sslclient", web, tmp_path)

    site.edit_secret("java", {"pass": b"second"})
    eventually(
        "the keystore has the new password",
        lambda: leaf_in(site.secret("web-tls")["keystore.p12"], b"second") == web["tls.crt"],
    )


@pytest.mark.usefixtures("cert_manager_crds")
@pytest.mark.parametrize("issuer", ["self", "ca"])
def test_a_certificates_formats_and_template_follow_its_spec_and_its_renewal(site, issuer, tmp_path):
    stand_in.start_stand_in(site)
    stand_in.add_issuer(site, "self", selfSigned={})
    stand_in.add_issuer(site, "ca", ca={"secretName": "root-tls"})
    stand_in.add_certificate(site, "root", "self", isCA=True, commonName="root")
    store = {"create": True, "passwordSecretRef": {"name": "java", "key": "pass"}}
    stand_in.add_certificate(
        site,
        "hook",
        issuer,
        commonName="hook",
        dnsNames=["Hook.Example"],
        privateKey={**stand_in.FAST_KEY, "rotationPolicy": "Never"},
        keystores={"jks": {**store, "alias": "web"}, "pkcs12": {**store, "profile": "LegacyDES"}},
        additionalOutputFormats=[{"type": "DER"}, {"type": "CombinedPEM"}],
        secretTemplate={"labels": {"team": "a"}},
    )
    site.wait_new_leaf(b"")
    site.create_secret("java", {"pass": b"s3cret"}, "Opaque")
    eventually("the keystores appear", lambda: "keystore.jks" in site.secret())
    stand_in.wait_revision(site, "hook", 1)
    first = site.secret()

    stand_in.renew(site, "hook")
    stand_in.wait_revision(site, "hook", 2)
    second = site.secret()
    assert leaf_in(second["keystore.p12"], b"s3cret") == second["tls.crt"] != first["tls.crt"]
    assert (second["tls.key"], second["key.der"]) == (first["tls.key"], first["key.der"])
    (tmp_path / "jks").write_bytes(second["keystore.jks"])
    command = ["keytool", "-exportcert", "-alias", "web", "-storepass", "s3cret", "-keystore", tmp_path / "jks"]
    exported = subprocess.run(command, capture_output=True, check=True).stdout
    assert exported == certs.first(second["tls.crt"]).public_bytes(Encoding.DER)

    stand_in.edit_certificate(site, "hook", keystores=None, additionalOutputFormats=None, secretTemplate=None)
    stand_in.wait_revision(site, "hook", 2)
    assert site.secret() == {key: second[key] for key in ("tls.crt", "tls.key", "ca.crt")}
    metadata = site.api.get(site.path("Secret", TLS_SECRET))["metadata"]
    assert "team" not in metadata["labels"]
    assert metadata["annotations"]["cert-manager.io/alt-names"] == "Hook.Example"

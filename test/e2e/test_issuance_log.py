"""The line that each issuance logs says what openssl and cryptography read from the Secret."""

import json
import re
import subprocess

from cryptography import x509
from cryptography.hazmat.primitives import hashes

from support.declared import declare, edit, install_crd, start_operator, wait_reason
from support.product import QUICK
from support.site import CA_SECRET, TLS_SECRET
from support.stand_in import add_certificate, add_issuer, renew, start_stand_in, wait_revision
from support.wait import eventually

FORGERY = 'x" serial=00 \\" ","serial":"00\n2030-01-01T00:00:00.000Z INFO  issued a leaf serial=00'
FIELD = r' (\w+)=("(?:[^"\\]|\\.)*"|[^ "=]+)'


def parse(line):
    if line.startswith("{"):
        pairs = json.loads(line, object_pairs_hook=list)
    elif found := re.fullmatch(rf"\S+ INFO  (issued a [\w -]+?)((?:{FIELD})+)", line):
        values = [(key, json.loads(text) if text[0] == '"' else text) for key, text in re.findall(FIELD, found[2])]
        pairs = [("msg", found[1]), *values]
    else:
        return {"msg": ""}
    assert len(dict(pairs)) == len(pairs), line
    return dict(pairs)


def issuances(process):
    return [record for record in map(parse, process.log.split("\n")[:-1]) if record["msg"].startswith("issued a")]


def assert_logged(process, site, secret, signer, **expected):
    """Exactly one line is about the certificate in this Secret, and its fields are right."""
    pem = site.secret(secret)["tls.crt"]
    certificate, issuer = (x509.load_pem_x509_certificate(each) for each in (pem, site.secret(signer)["tls.crt"]))
    printing = "openssl x509 -noout -serial -subject -issuer -nameopt RFC2253"
    printed = subprocess.check_output(printing.split(), input=pem.decode(), text=True)
    expected |= dict(line.split("=", 1) for line in printed.splitlines()) | {
        "secret": f"{site.namespace}/{secret}",
        "sha256": certificate.fingerprint(hashes.SHA256()).hex(),
        "issuerSha256": issuer.fingerprint(hashes.SHA256()).hex(),
        "issuerSecret": None if signer == secret else f"{site.namespace}/{signer}",
        "notBefore": certificate.not_valid_before.isoformat() + "Z",
        "expires": certificate.not_valid_after.isoformat() + "Z",
    }
    prefixes = {x509.DNSName: "DNS", x509.IPAddress: "IP", x509.UniformResourceIdentifier: "URI"}
    lists = [each.value for each in certificate.extensions if isinstance(each.value, x509.SubjectAlternativeName)]
    names = {f"{prefixes[type(name)]}:{name.value}" for each in lists for name in each}

    [record] = eventually("it is logged", lambda: [r for r in issuances(process) if r["serial"] == expected["serial"]])
    # RFC 4514 allows "=" in a value to be escaped, and openssl does not do that.
    record |= {key: record[key].replace("\\=", "=") for key in ("subject", "issuer")}
    assert {key: record.get(key) for key in expected} == expected
    assert {name.replace("\\x2c", ",") for name in record["names"].split(",") if name} == names


def annotate(site, kind, name, role, manager):
    annotations = {f"certkeeper.dev/rotate-{role}": FORGERY}
    site.api.merge(f"{site.path(kind, name)}?fieldManager={manager}", {"metadata": {"annotations": annotations}})
    return {
        "request": f"certkeeper.dev/rotate-{role}=" + FORGERY.replace("\n", "\\n"),
        "requestOn": f"{kind.lower()} {site.namespace}/{name}",
        "requestBy": manager,
    }


def test_ensure_and_run(site):
    site.keeper.flags += ["--ip", "192.0.2.1", "--uri", "spiffe://example.com/a,DNS:forged.example.com"]
    site.keeper.flags += ["--common-name", "alice, O=system:masters"]
    job = site.keeper.ensure("--log-format", "json")
    first = {"reason": "Missing", "key": "ecdsa-p256", "request": None, "resource": None}
    assert_logged(job, site, CA_SECRET, CA_SECRET, msg="issued a CA", isCa="true", **first)
    assert_logged(job, site, TLS_SECRET, CA_SECRET, msg="issued a leaf", isCa="false", **first)
    assert len(issuances(job)) == 2

    leaf = site.leaf()
    request = annotate(site, "Secret", TLS_SECRET, "ca", "incident-response")
    keeper = site.keeper.run(*QUICK)
    site.wait_new_signer(leaf)
    assert_logged(keeper, site, CA_SECRET, CA_SECRET, msg="issued a CA", reason="Requested", **request)
    assert_logged(keeper, site, TLS_SECRET, CA_SECRET, msg="issued a leaf", reason="SignerChanged", **request)
    assert len(issuances(keeper)) == 2


def test_the_operator(site):
    install_crd(site.api)
    operator = start_operator(site, "--log-format", "json")
    declare(site)
    wait_reason(site)
    resource = f"servingcertificate {site.namespace}/hook"
    assert_logged(operator, site, CA_SECRET, CA_SECRET, reason="Missing", resource=resource, generation="1")

    leaf = site.leaf()
    edit(site, dnsNames=["more.example.com"])
    leaf = site.wait_new_leaf(leaf)
    assert_logged(operator, site, TLS_SECRET, CA_SECRET, reason="MissingName", resource=resource, generation="2")

    request = annotate(site, "ServingCertificate", "hook", "leaf", "flux")
    site.wait_new_leaf(leaf)
    assert_logged(operator, site, TLS_SECRET, CA_SECRET, reason="Requested", **request)
    assert len(issuances(operator)) == 4


def test_the_cert_manager_controller(site, cert_manager_crds):
    add_issuer(site, "self", selfSigned={})
    add_certificate(site, "root", "self", isCA=True, commonName="root serial=00")
    operator = start_stand_in(site)
    wait_revision(site, "root", 1)
    resource = f"certificate {site.namespace}/root"
    root = {"msg": "issued a self-signed certificate", "isCa": "true", "resource": resource, "generation": "1"}
    assert_logged(operator, site, "root-tls", "root-tls", reason="Missing", request=None, **root)

    renew(site, "root")
    wait_revision(site, "root", 2)
    request = {"request": "condition Issuing=True", "requestOn": resource, "requestBy": "cmctl"}
    assert_logged(operator, site, "root-tls", "root-tls", reason="Requested", **root, **request)

    add_issuer(site, "root", ca={"secretName": "root-tls"})
    add_certificate(site, "leaf", "root", commonName="leaf", dnsNames=["leaf.example.com"])
    wait_revision(site, "leaf", 1)
    assert_logged(operator, site, "leaf-tls", "root-tls", msg="issued a leaf")
    assert len(issuances(operator)) == 3

"""docs/cert-manager.md says what the CRDs and the operator do, field by field."""

import re

import pytest

from support.cert_manager_crds import crds
from support.declared import wait_event
from support.process import REPOSITORY
from support.stand_in import add_issuer, start_stand_in, wait_ready

pytestmark = pytest.mark.usefixtures("cert_manager_crds")

PAGE = (REPOSITORY / "docs/cert-manager.md").read_text()
URLS = ["http://pki.example"]
SUBTREES = {
    "dnsDomains": ["a.test"],
    "ipRanges": ["10.0.0.0/8"],
    "emailAddresses": ["a.test"],
    "uriDomains": ["a.test"],
}
PASSWORD = {"create": True, "password": "secret"}
PASSWORD_REF = {"create": True, "passwordSecretRef": {"name": "password", "key": "password"}}
PARTS = ("organizations", "organizationalUnits", "provinces", "localities", "streetAddresses", "postalCodes")

# Some fields exclude each other, so it takes two Certificates to use them all.
ISSUERS = {
    "self": {"selfSigned": {"crlDistributionPoints": URLS}},
    "root": {
        "ca": {"secretName": "root", "crlDistributionPoints": URLS, "ocspServers": URLS, "issuingCertificateURLs": URLS}
    },
}
CERTIFICATES = {
    "root": {
        "secretName": "root",
        "issuerRef": {"name": "self", "kind": "Issuer", "group": "cert-manager.io"},
        "commonName": "root",
        "subject": {**{part: ["a"] for part in PARTS}, "countries": ["NO"], "serialNumber": "1"},
        "isCA": True,
        "nameConstraints": {
            "critical": True,
            "permitted": SUBTREES,
            "excluded": {**{kind: ["b.test"] for kind in SUBTREES}, "ipRanges": ["10.1.0.0/16"]},
        },
        "duration": "8760h",
        "renewBefore": "720h",
        "privateKey": {"algorithm": "ECDSA", "size": 384, "encoding": "PKCS8", "rotationPolicy": "Never"},
        "keystores": {"pkcs12": {**PASSWORD, "profile": "Modern2023"}, "jks": {**PASSWORD, "alias": "root"}},
    },
    "leaf": {
        "secretName": "leaf",
        "issuerRef": {"name": "root"},
        "literalSubject": "CN=leaf,O=shop",
        "dnsNames": ["web.a.test"],
        "ipAddresses": ["10.0.0.1"],
        "uris": ["spiffe://a.test/web"],
        "emailAddresses": ["web@a.test"],
        "otherNames": [{"oid": "1.3.6.1.4.1.311.20.2.3", "utf8Value": "web@a.test"}],
        "usages": ["server auth"],
        "renewBeforePercentage": 50,
        "renewal": {
            "policy": "RenewBefore",
            "windows": [{"cron": "0 2 * * *", "windowDuration": "1h", "timezone": "UTC"}],
        },
        "secretTemplate": {"labels": {}, "annotations": {}},
        "keystores": {"pkcs12": PASSWORD_REF, "jks": PASSWORD_REF},
        "additionalOutputFormats": [{"type": "DER"}],
        "signatureAlgorithm": "SHA256WithRSA",
        "encodeUsagesInRequest": True,
        "revisionHistoryLimit": 2,
    },
}


def expanded(name):
    """As a shell expands braces."""
    if not (found := re.search(r"\{(.*?)\}", name)):
        return [name]
    return [each for part in found[1].split(",") for each in expanded(name.replace(found[0], part, 1))]


def table(heading, page=PAGE):
    """The second column of the section's first table, by each name in the first column."""
    rows = re.search(rf"^#+ {heading}\n.*?^\|-.*?\n(.*?)\n(?:\n|\Z)", page, re.DOTALL | re.MULTILINE)[1].splitlines()
    cells = [row.split("|")[1:3] for row in rows]
    return {
        each: is_.strip() for names, is_ in cells for name in re.findall("`(.*?)`", names) for each in expanded(name)
    }


def fields_in_schema(schema):
    properties = schema.get("items", schema).get("properties", {})
    return {f"{name}.{rest}".strip(".") for name, each in properties.items() for rest in fields_in_schema(each) or [""]}


def fields_in_spec(value):
    if isinstance(value, list):
        return set().union(*map(fields_in_spec, value))
    members = value if isinstance(value, dict) else {}
    return {f"{name}.{rest}".strip(".") for name, each in members.items() for rest in fields_in_spec(each) or [""]}


@pytest.mark.parametrize(("kind", "heading"), [("Certificate", "Certificate"), ("Issuer", "Issuer and ClusterIssuer")])
def test_the_page_lists_every_field_of_the_crd_and_no_other(kind, heading):
    schema = crds()[kind]["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    assert table(heading).keys() == fields_in_schema(schema)
    assert set(table(heading).values()) <= {"same", "safer", "partly", "no effect", "missing"}


def test_the_page_lists_the_annotations_that_the_code_reads():
    source = (REPOSITORY / "pkg/controllers/ingress/annotations.cpp").read_text()
    assert table("Ingresses").keys() == set(re.findall(r'^ +\{"([-a-z]+)", ', source, re.MULTILINE))
    source = (REPOSITORY / "pkg/api/certmanager/injection.hpp").read_text()
    assert {each.split(":")[0] for each in table("The injector")} == set(re.findall(r'"(\S+/inject-\S+)"', source))


def test_the_operator_takes_each_field_as_the_page_says_and_has_the_listed_metrics(site):
    of_certificates, of_issuers = table("Certificate"), table("Issuer and ClusterIssuer")
    missing = {field for field, verdict in of_issuers.items() if verdict == "missing"}
    assert fields_in_spec(list(CERTIFICATES.values())) == of_certificates.keys()
    assert fields_in_spec(list(ISSUERS.values())) == of_issuers.keys() - missing

    site.create_secret("password", {"password": b"secret"}, "Opaque")
    add_issuer(site, site.namespace, "ClusterIssuer", selfSigned={})
    for name, spec in {**ISSUERS, **{field: {field: {}} for field in missing}}.items():
        add_issuer(site, name, **spec)
    unserved = {field: {"secretName": field, "commonName": field, "issuerRef": {"name": field}} for field in missing}
    for name, spec in {**CERTIFICATES, **unserved}.items():
        site.create({"kind": "Certificate", "metadata": {"name": name}, "spec": spec})
    operator = start_stand_in(site, listen=True)

    for name in CERTIFICATES:
        wait_ready(site, name)
    for name in missing:
        wait_event(site, "UnsupportedIssuer", name)
    wait_event(site, "FieldWithoutEffect", "leaf")
    notes = " ".join(each["note"] for each in site.events() if each["reason"] == "FieldWithoutEffect")
    idle = {field for field, verdict in of_certificates.items() if verdict == "no effect"}
    assert set(re.findall(r"spec\.([\w.]+)", notes)) == idle

    listed = table("Under cert-manager's names", (REPOSITORY / "docs/metrics.md").read_text())
    assert set(re.findall(r"^certmanager_\w+", operator.get("/metrics")[1], re.MULTILINE)) == listed.keys()

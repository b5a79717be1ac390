"""The CRDs for cert-manager.io refuse what cert-manager's webhook refuses, and store all else whole."""

from typing import Any

import pytest

from support.api import Json, Reply, path_to
from support.cert_manager_crds import crds
from support.cluster import Cluster

pytestmark = pytest.mark.usefixtures("cert_manager_crds")

NAMELESS: Json = {"secretName": "tls", "issuerRef": {"name": "issuer"}}
PASSWORD_REF = {"name": "password", "key": "password"}
WINDOW = {"cron": "0 2 * * *", "windowDuration": "1h30m"}


def certificate(**spec: Any) -> Json:
    return {**NAMELESS, "dnsNames": ["web.example"], **spec}


REFUSED_CERTIFICATES = [
    (NAMELESS, "has no name"),
    ({**NAMELESS, "commonName": "", "dnsNames": [], "literalSubject": "O=CN"}, "has no name"),
    (certificate(secretName=None), "spec.secretName: Required"),
    (certificate(secretName="Not_A_Name"), "must be a Secret's name"),
    (certificate(issuerRef={"name": ""}), "spec.issuerRef.name"),
    (certificate(issuerRef={"name": "a", "kind": "AWSPCAIssuer"}), "give its group too"),
    (certificate(issuerRef={"name": "a", "kind": "issuer", "group": "cert-manager.io"}), "Issuer or ClusterIssuer"),
    (certificate(commonName="x" * 65), "spec.commonName"),
    (certificate(commonName="é" * 33), "at most 64 bytes"),
    (certificate(literalSubject="CN=a", commonName="a"), "the whole subject"),
    (certificate(literalSubject="CN=a", subject={"postalCodes": ["1"]}), "the whole subject"),
    (certificate(ipAddresses=["10.0.0.0/8"]), "spec.ipAddresses[0]"),
    (certificate(emailAddresses=["Ann <ann@example.com>"]), "spec.emailAddresses[0]"),
    (certificate(otherNames=[{"oid": "upn", "utf8Value": "a"}]), "spec.otherNames[0].oid"),
    (certificate(otherNames=[{"oid": "1.2.3"}]), "utf8Value: Required"),
    (certificate(duration="59m"), "at least 1h"),
    (certificate(duration="90d", renewBefore="1h"), "no unit for days"),
    (certificate(renewBefore="4m59s"), "at least 5m"),
    (certificate(renewBefore="2160h"), "shorter than duration"),
    (certificate(duration="2h", renewBefore="120m"), "shorter than duration"),
    (certificate(renewBefore="1h", renewBeforePercentage=50), "not both"),
    (certificate(duration="24h", renewBeforePercentage=0), "from 1 to 99"),
    (certificate(duration="24h", renewBeforePercentage=100), "from 1 to 99"),
    (certificate(duration="1h", renewBeforePercentage=92), "at least 5m from issuance"),
    (certificate(renewal={"policy": "Sometimes"}), "spec.renewal.policy"),
    (certificate(renewal={"policy": "Disabled", "windows": [WINDOW]}), "cannot be combined with the policy Disabled"),
    (certificate(usages=["serverAuth"]), "spec.usages[0]"),
    (certificate(privateKey={"algorithm": "DSA"}), "spec.privateKey.algorithm"),
    (certificate(privateKey={"size": 256}), "2048 to 8192"),
    (certificate(privateKey={"algorithm": "RSA", "size": 8200}), "2048 to 8192"),
    (certificate(privateKey={"algorithm": "ECDSA", "size": 2048}), "256, 384 or 521"),
    (certificate(privateKey={"encoding": "DER"}), "spec.privateKey.encoding"),
    (certificate(privateKey={"rotationPolicy": "Daily"}), "spec.privateKey.rotationPolicy"),
    (certificate(signatureAlgorithm="PureEd25519"), "must match privateKey.algorithm"),
    (certificate(signatureAlgorithm="SHA256WithRSA", privateKey={"algorithm": "ECDSA"}), "must match"),
    (certificate(revisionHistoryLimit=0), "spec.revisionHistoryLimit"),
    (certificate(secretTemplate={"labels": {"a b": "c"}}), "each key must be a name"),
    (certificate(secretTemplate={"labels": {"a": "b c"}}), "spec.secretTemplate.labels.a"),
    (certificate(secretTemplate={"annotations": {"a/b/c": ""}}), "each key must be a name"),
    (certificate(secretTemplate={"annotations": {"cert-manager.io/issuer-name": "a"}}), "only allow-direct-injection"),
    (certificate(keystores={"jks": {"create": True}}), "either password or passwordSecretRef"),
    (certificate(keystores={"jks": {"create": True, "password": ""}}), "spec.keystores.jks.password"),
    (certificate(keystores={"pkcs12": {"create": True, "password": "a", "passwordSecretRef": PASSWORD_REF}}), "either"),
    (certificate(keystores={"pkcs12": {"create": True, "password": "a", "profile": "Old"}}), "pkcs12.profile"),
    (certificate(additionalOutputFormats=[{"type": "DER"}, {"type": "DER"}]), "given once"),
    (certificate(nameConstraints={"permitted": {"dnsDomains": ["example"]}}), "set isCA"),
    (certificate(isCA=True, nameConstraints={"critical": True}), "give permitted or excluded"),
    (certificate(isCA=True, nameConstraints={"excluded": {"ipRanges": ["10.0.0.1"]}}), "ipRanges[0]"),
]

STORED_CERTIFICATES = [
    {**NAMELESS, "commonName": "é" * 32},
    {**NAMELESS, "literalSubject": "O=shop, CN=web", "commonName": "", "subject": {}},
    {**NAMELESS, "ipAddresses": ["10.0.0.1", "fd00::1"]},
    {**NAMELESS, "uris": ["spiffe://example/web"]},
    {**NAMELESS, "emailAddresses": ["ann@example.com"]},
    {**NAMELESS, "otherNames": [{"oid": "1.3.6.1.4.1.311.20.2.3", "utf8Value": "ann@example.com"}]},
    certificate(dnsNames=[f"host-{number}.example" for number in range(2000)]),
    certificate(issuerRef={"name": "a", "kind": "AWSPCAIssuer", "group": "awspca.cert-manager.io"}),
    certificate(issuerRef={"name": "a", "kind": "", "group": ""}),
    certificate(duration="1h0m0s", renewBefore="59m59.5s"),
    certificate(duration="876000h", renewBeforePercentage=99),
    certificate(renewal={"policy": "RenewBefore", "windows": [{**WINDOW, "timezone": "Europe/Oslo"}]}),
    certificate(privateKey={"algorithm": "ECDSA", "size": 521}, signatureAlgorithm="ECDSAWithSHA512"),
    certificate(privateKey={"algorithm": "Ed25519", "size": 256}, signatureAlgorithm="PureEd25519"),
    certificate(privateKey={"size": 3072, "encoding": "PKCS8"}, signatureAlgorithm="SHA384WithRSA"),
    certificate(
        secretTemplate={"labels": {"a.b/c": ""}, "annotations": {"cert-manager.io/allow-direct-injection": "true"}}
    ),
    certificate(keystores={"jks": {"create": True, "password": "a", "passwordSecretRef": {"name": ""}}}),
    certificate(additionalOutputFormats=[{"type": "DER"}, {"type": "CombinedPEM"}]),
    certificate(isCA=True, nameConstraints={"permitted": {"ipRanges": ["10.0.0.0/8", "fd00::/8"]}}),
    certificate(laterField=1, privateKey={"laterField": 2}, subject={"laterField": [3]}),
]

REFUSED_ISSUERS = [
    ({}, "exactly one type"),
    ({"selfSigned": {}, "ca": {"secretName": "ca"}}, "exactly one type"),
    ({"ca": {"secretName": "ca"}, "acme": {}}, "exactly one type"),
    ({"ca": {}}, "spec.ca.secretName: Required"),
    ({"ca": {"secretName": "ca", "ocspServers": [""]}}, "spec.ca.ocspServers[0]"),
]

STORED_ISSUERS: list[Json] = [
    {"selfSigned": {"crlDistributionPoints": ["http://crl.example"]}},
    {"ca": {"secretName": "ca", "issuingCertificateURLs": ["http://ca.example"], "laterField": 1}},
    {"acme": {"server": "https://acme.example", "solvers": [{"http01": {"ingress": {"class": "nginx"}}}]}},
    {"vault": {"path": "pki/sign/web", "auth": {"kubernetes": {"role": "web"}}}},
]


def dry_run(cluster: Cluster, kind: str, spec: Json) -> Reply:
    manifest = {"apiVersion": "cert-manager.io/v1", "kind": kind, "metadata": {"name": "dry-run"}, "spec": spec}
    return cluster.api.request("POST", f"{path_to(kind, namespace='default')}?dryRun=All", manifest)


@pytest.mark.parametrize(
    ("kind", "refused", "stored"),
    [
        ("Certificate", REFUSED_CERTIFICATES, STORED_CERTIFICATES),
        ("Issuer", REFUSED_ISSUERS, STORED_ISSUERS),
        ("ClusterIssuer", REFUSED_ISSUERS, STORED_ISSUERS),
    ],
)
def test_a_spec_is_refused_with_the_cause_or_stored_whole(
    cluster: Cluster, kind: str, refused: list[tuple[Json, str]], stored: list[Json]
) -> None:
    for spec, cause in refused:
        reply = dry_run(cluster, kind, spec)
        assert reply.status == 422, spec
        assert cause in reply.body["message"]
        assert "evaluating rule" not in reply.body["message"]
    for spec in stored:
        reply = dry_run(cluster, kind, spec)
        assert reply.body.get("spec") == spec, reply.body.get("message")


def test_both_kinds_of_issuer_have_one_schema() -> None:
    namespaced, cluster_wide = (crds()[kind]["spec"]["versions"][0] for kind in ("Issuer", "ClusterIssuer"))
    assert (
        namespaced["schema"]["openAPIV3Schema"]["properties"] == cluster_wide["schema"]["openAPIV3Schema"]["properties"]
    )

"""The API server refuses a ServingCertificate exactly when certkeeper refuses the same settings as flags."""

import re

import pytest
import yaml

from support.api import path_of, path_to
from support.helm import CHART, documents
from support.process import REPOSITORY
from support.product import certkeeper
from support.wait import eventually

CERTIFICATES = path_to("ServingCertificate", namespace="default")
LONGEST_NAME = ".".join(["a" * 63] * 3 + ["a" * 61])

ACCEPTED = [
    {},
    {"service": "Hook", "clusterDomain": "Corp.Example."},
    {"service": None, "dnsNames": ["Hook.Example.COM.", "*.example.com", "_a.b", "1.2.3", "localhost", "localhost"]},
    {"service": None, "ips": ["10.0.0.1", "0.0.0.0", "FD00::1", "::", "::ffff:10.0.0.1"]},
    {"dnsNames": [LONGEST_NAME + "."] * 256},
    {"caValidity": "150d"},
    {"caValidity": "3600h"},
    {"tlsValidity": "364d24h"},
    {"tlsValidity": "24h364d"},
    {"caValidity": "365250d", "tlsValidity": "36500d"},
    {"tlsValidity": "1.5d", "renewBefore": "35h59m59.999s"},
    {"caValidity": "2s", "tlsValidity": "2000ms", "renewBefore": "1s", "propagationDelay": "0", "retireAfter": "0s"},
    {"renewBefore": "149d", "caRenewBefore": "364d", "propagationDelay": "148d"},
    {"propagationDelay": "49d23h"},
    {"caSecret": "hook-tls", "tlsSecret": "a.b"},
    {"secretKeys": {"cert": "cert", "key": "key", "ca": "tls.crt"}, "adopt": "all"},
    {"service": None, "usages": ["client"], "commonName": "ä" * 64, "organizations": ["Acme, Inc."]},
    {"service": None, "uris": ["spiffe://a.b/c,d"], "caPermittedNames": ["uri:.b", "fd00::/8", "email:a.b"]},
    {"combinedPem": True, "pkcs12PasswordSecret": "a.b/c_d", "pkcs12Profile": "legacy"},
    {"keyAlgorithm": "rsa-4096", "externalCa": True, "adopt": "tls"},
]

REFUSED = [
    ({"service": None}, "has no name"),
    ({"service": None, "dnsNames": [], "ips": []}, "has no name"),
    ({"service": "hook.default.svc"}, "the Service's name alone"),
    ({"service": None, "dnsNames": ["a"], "probe": True}, "give service"),
    ({"service": "a" * 64}, "spec.service"),
    ({"clusterDomain": "*.local"}, "a DNS domain"),
    *[({"dnsNames": [name]}, "a DNS name") for name in ["a..b", "-a", "a.*.b", "*", "a:443", "bü.de", "a" * 64]],
    ({"dnsNames": [LONGEST_NAME + "a"]}, "a DNS name"),
    ({"dnsNames": ["10.0.0.1"]}, "put it in ips"),
    *[({"ips": [ip]}, "spec.ips") for ip in ["hook", "10.0.0.256", "10.0.0.01", "10.0.0.0/8", "1::2::3", "00001::"]],
    ({"dnsNames": ["a"] * 200, "ips": ["::1"] * 57}, "at most 256"),
    ({"caSecret": "same", "tlsSecret": "same"}, "must differ"),
    ({"caSecret": "hook-tls"}, "must differ"),
    ({"tlsSecret": "hook-ca"}, "must differ"),
    ({"tlsSecret": "Upper"}, "a Secret's name"),
    *[({"tlsValidity": text}, "must be a duration") for text in ["90", "1y", "-1h", "1d 2h", "1.2.3s"]],
    ({"tlsValidity": "1999ms"}, "between 2s and"),
    ({"caValidity": "365251d"}, "1,000 years"),
    ({"retireAfter": "365251d"}, "1,000 years"),
    ({"tlsValidity": "365d1ms"}, "cannot outlive its CA"),
    ({"caValidity": "3599h"}, "cannot outlive its CA"),
    ({"renewBefore": "0s"}, "more than 0"),
    ({"renewBefore": "3600h"}, "shorter than tlsValidity"),
    ({"tlsValidity": "36h", "renewBefore": "1.5d"}, "shorter than tlsValidity"),
    ({"caRenewBefore": "365d"}, "shorter than caValidity"),
    ({"propagationDelay": "50d"}, "shorter than renewBefore"),
    ({"renewBefore": "1m", "propagationDelay": "60s"}, "shorter than renewBefore"),
    ({"caRenewBefore": "1m", "propagationDelay": "60s"}, "shorter than caRenewBefore"),
    ({"renewBefore": "149d", "propagationDelay": "122d"}, "shorter than caRenewBefore"),
    ({"secretKeys": {"cert": "ca.crt"}}, "three different keys"),
    ({"secretKeys": {"key": "..data"}}, "data key"),
    ({"keyAlgorithm": "rsa-1024"}, "Unsupported value"),
    ({"adopt": "ca"}, "Unsupported value"),
    ({"usages": ["peer"]}, "Unsupported value"),
    ({"service": None, "usages": ["client"]}, "has no name"),
    ({"service": None, "commonName": "a"}, "has no name"),
    ({"usages": ["client"], "probe": True}, "needs a server certificate"),
    ({"commonName": "a" * 65}, "spec.commonName"),
    ({"uris": ["example.org/web"]}, "spec.uris"),
    ({"caPermittedNames": ["*.svc"]}, "spec.caPermittedNames"),
    ({"caExcludedNames": ["a"], "externalCa": True}, "cannot put name constraints on the CA"),
    ({"pkcs12PasswordSecret": "a/b/c"}, "NAME/KEY"),
    ({"pkcs12Profile": "legacy"}, "requires pkcs12PasswordSecret"),
]


@pytest.fixture(scope="module")
def api(cluster):
    cluster.api.apply(yaml.safe_load((CHART / "files/servingcertificates.yaml").read_text()))
    eventually("the resource is served", lambda: cluster.api.find(CERTIFICATES))
    return cluster.api


def dry_run(api, spec, name="hook"):
    manifest = {"apiVersion": "certkeeper.dev/v1alpha1", "kind": "ServingCertificate", "metadata": {"name": name}}
    return api.request("POST", f"{CERTIFICATES}?dryRun=All&fieldValidation=Strict", {**manifest, "spec": spec})


def with_service(changes):
    return {field: value for field, value in {"service": "hook", **changes}.items() if value is not None}


def as_flags(spec):
    flags = []
    for field, value in {"caSecret": "hook-ca", "tlsSecret": "hook-tls", **spec}.items():
        flag = "--" + re.sub("[A-Z]", r"-\g<0>", field).lower()
        match value:
            case True:
                flags.append(flag)
            case list():
                flags += [f"{flag.removesuffix('s')}={item}" for item in value]
            case dict():
                flags.append(f"{flag}={','.join(map('='.join, value.items()))}")
            case _:
                flags.append(f"{flag}={value}")
    return flags


def exit_code_for(spec):
    return certkeeper("rbac", "--service-account=keeper", "--namespace=default", *as_flags(spec)).exit_code


def test_accepts_what_the_flags_accept(api):
    for spec in map(with_service, ACCEPTED):
        reply = dry_run(api, spec)
        assert reply.status == 201, (spec, reply.body["message"])
        assert exit_code_for(spec) == 0, spec


def test_refuses_what_the_flags_refuse(api):
    for changes, cause in REFUSED:
        reply = dry_run(api, with_service(changes))
        assert reply.status == 422 and cause in reply.body["message"], (changes, reply.body)
        assert exit_code_for(with_service(changes)) == 2, changes


def test_no_rule_depends_on_what_get_milliseconds_does_with_whole_seconds():
    rules = re.sub("#.*", "", (CHART / "files/servingcertificates.yaml").read_text())
    assert set(re.findall(r"getMilliseconds\(\).{7}", rules)) == {"getMilliseconds() % 1000"}


@pytest.mark.parametrize("field", ["secretLabels", "secretAnnotations"])
def test_secret_metadata_has_at_most_64_valid_keys_and_none_of_ours(api, field):
    entries = {"example.com/Team_1": "a.b", "empty": "", **{f"key{number}": "value" for number in range(62)}}
    assert dry_run(api, {"service": "hook", field: entries}).body["spec"][field] == entries
    for wrong, cause in [
        ({**entries, "more": ""}, "at most 64"),
        ({"certkeeper.dev/managed": "false"}, "reserved"),
        ({"team": 1}, "must be of type string"),
        *[({key: ""}, "optional DNS prefix") for key in ["", "a b", "a/b/c", "/a", "a" * 64, "a" * 254 + "/a"]],
    ]:
        assert cause in dry_run(api, {"service": "hook", field: wrong}).body["message"], wrong


def test_a_long_name_needs_its_secrets_named(api):
    assert dry_run(api, {"service": "hook"}, name="a" * 249).status == 201
    assert "too long" in dry_run(api, {"service": "hook"}, name="a" * 250).body["message"]
    assert dry_run(api, {"service": "hook", "caSecret": "ca", "tlsSecret": "tls"}, name="a" * 253).status == 201


def test_only_the_deletion_policy_has_a_default(api):
    assert dry_run(api, {"service": "hook"}).body["spec"] == {"service": "hook", "deletionPolicy": "Retain"}


@pytest.mark.parametrize("name", ["serving-certificate.yaml", "annotated-service.yaml"])
def test_the_example_is_valid(api, name):
    for manifest in documents((REPOSITORY / "examples" / name).read_text()):
        path = f"{path_of(manifest)}?dryRun=All&fieldValidation=Strict&fieldManager=test"
        assert api.call("PATCH", path, manifest, "apply-patch+yaml")["kind"] == manifest["kind"]

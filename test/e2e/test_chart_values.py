"""The chart refuses a combination of values exactly when certkeeper would refuse the flags that it renders."""

import functools
import shutil

import pytest

from support import manifests
from support.helm import CHART, HelmError, container_of, only, pod_of, render, run_rbac
from support.process import scratch_directory

ARN = "arn:aws:acm:eu-west-1:123456789012:certificate/1234"


def certificate(**settings):
    return {"certificate": {"service": "hook", **settings}}


def election(**settings):
    return {**certificate(), "replicas": 2, "leaderElection": settings}


def operator(**settings):
    return {"mode": "operator", "operator": settings}


def register(client=None, copies=1, **settings):
    webhook = manifests.webhook(client or {"service": {"name": "hook"}}, "team")
    manifest = {"apiVersion": "admissionregistration.k8s.io/v1", **manifests.webhook_configuration("a", webhook)}
    return {**certificate(dnsNames=["*.example.com"]), "register": {"manifests": [manifest] * copies, **settings}}


def files(**settings):
    return {**certificate(), "mode": "init", "serviceAccount": {"name": "a"}, "files": settings}


ACCEPTED = [
    certificate(caValidity="150d", renewBefore="149d23h59m59.999s", propagationDelay="49.9d", retireAfter="0"),
    certificate(caValidity="2s", tlsValidity="2000ms", propagationDelay="0"),
    certificate(caValidity="365250d", secretKeys={"cert": "ca.crt", "ca": ".ca"}),
    certificate(dnsNames=["_a.b.", "1.2.3"], ips=["::", "[FD00::1]", "::ffff:10.0.0.1", "1:2:3:4:5:6:7:8"]),
    certificate(secretLabels={"example.com/Team_1": "a.b", "empty": ""}, secretAnnotations={"note": "a=b, c"}),
    certificate(service="", tlsSecret="a", usages=["client"], commonName="ä" * 64, organizations=["Acme, Inc."]),
    certificate(uris=["spiffe://a.b/c,d"], caPermittedNames=["uri:.b", "fd00::/8"], caExcludedNames=["example.com"]),
    election(leaseDuration="2402ms", renewDeadline="2401ms"),
    operator(selector="a,!b, c != d,e notin (f, g)", loadBalancerArn=f"{ARN},arn:aws:iam::1:server-certificate/a"),
    register({"url": "https://Hook.example.com:8443/a"}, webhookTimeout="0.5m"),
    register({"service": {"name": "other"}}, serverAddress="[fd00::1]:65535"),
    files(mode="400", reloadSignal="SIGusr1", reloadPidFile="/a", reloadUrl="http://[::1]:80/-/reload"),
]

REFUSED = [
    (certificate(caValidity="30d"), "cannot outlive its CA"),
    (certificate(tlsValidity="365d1ms"), "cannot outlive its CA"),
    (certificate(tlsValidity="1999ms"), "at least 2s"),
    (certificate(retireAfter="365251d"), "1,000 years"),
    (certificate(renewBefore="0"), "longer than 0"),
    (certificate(tlsValidity="36h", renewBefore="1.5d"), "renewBefore must be shorter"),
    (certificate(caRenewBefore="365d"), "caRenewBefore must be shorter"),
    (certificate(propagationDelay="50d"), "propagationDelay must be shorter"),
    (certificate(service="{{ .Release.Name }}.team"), "a Service's name"),
    (certificate(clusterDomain="a..b"), "a DNS domain"),
    (certificate(dnsNames=["https://a"]), "a DNS name"),
    (certificate(dnsNames=["10.0.0.1"]), "put it in certificate.ips"),
    (certificate(dnsNames=["a"] * 200, ips=["::1"] * 57), "at most 256"),
    *[(certificate(ips=[ip]), "an IP address") for ip in ["10.0.0.0/8", "1::2::3"]],
    *[(certificate(inject=[name]), "certificate.inject") for name in ["deployment/a", "crd/team/a"]],
    (certificate(service="", tlsSecret="a", commonName="a"), "For a client"),
    (certificate(usages=["client"], inject=["crd/a.b"]), "needs a server certificate"),
    (certificate(organizations=["a" * 65]), "at most 64 characters"),
    (certificate(uris=["example.org/web"]), "a URI"),
    (certificate(caPermittedNames=["10.0.0.0/33"]), "a CIDR"),
    (certificate(caExcludedNames=["a"], externalCa=True), "makes no CA"),
    (certificate(pkcs12PasswordSecret="a/b/c"), "NAME/KEY"),
    (certificate(pkcs12Profile="legacy"), "needs certificate.pkcs12PasswordSecret"),
    (certificate(tlsSecret="a..b"), "a Secret's name"),
    (certificate(secretKeys={"cert": "ca.crt"}), "three different keys"),
    (certificate(secretKeys={"key": "..data"}), "data key"),
    (certificate(secretLabels={"team": "a b"}), "a label's value"),
    (certificate(secretLabels={f"key{number}": "" for number in range(65)}), "secretLabels"),
    (certificate(secretAnnotations={"a/b/c": ""}), "is not a key"),
    (certificate(secretAnnotations={"certkeeper.dev/state": ""}), "is reserved"),
    (certificate(secretAnnotations={"a": "b" * 32767}), "32 KiB"),
    ({**certificate(), "restart": ["configmap/a"]}, "restart"),
    ({**certificate(), "resync": "0"}, "resync must be longer"),
    ({**certificate(), "kubeApi": {"burst": 1000001}}, "burst"),
    ({**certificate(), "probe": {"request": {"apiVersion": "v1", "kind": "Pod", "metadata": {}}}}, "request"),
    (election(leaseDuration="10s"), "leaseDuration"),
    (election(renewDeadline="2400ms"), "1.2 times"),
    (election(leaseNamespace="a.b"), "a namespace"),
    (operator(selector="a b"), "a label selector"),
    (operator(publishCaFrom=["a.b"]), "a namespace"),
    (operator(publishCaFrom=["pki"], namespaces=["shop"]), "add it to operator.namespaces"),
    (operator(clusterTrustBundles=True), "needs operator.publishCaFrom"),
    (operator(readNamespaceLabels=True, controllers=["services"]), "the certificates controller"),
    (register(webhookTimeout="1500ms"), "whole seconds"),
    (register(serverAddress="laptop"), "HOST:PORT"),
    (register(copies=2), "twice"),
    (register({"service": {"name": "hok"}}), "calls a name of the certificate"),
    (register({"service": {"name": "hook", "port": "9443"}}), "port"),
    (files(mode="0777"), "files.mode"),
    (files(reloadSignal="HUP"), "reloadPidFile"),
    (files(reloadSignal="RELOAD", reloadPidFile="/a"), "a signal"),
    (files(reloadUrl="http://"), "a URL"),
]


@functools.cache
def chart_without_checks():
    """It also renders the container of an embedded mode, so that there are arguments to try."""
    chart = shutil.copytree(CHART, scratch_directory("charts") / "certkeeper")
    (chart / "values.schema.json").unlink()
    (chart / "templates/validate.yaml").unlink()
    deployment = chart / "templates/deployment.yaml"
    deployment.write_text(deployment.read_text().replace('"deployment"', '"deployment" "init"'))
    return chart


def exit_code_for(values):
    objects = render(values, chart_without_checks())
    return run_rbac(objects, container_of(pod_of(only(objects, "Deployment"))), "team/keeper").exit_code


@pytest.mark.parametrize("values", ACCEPTED)
def test_both_accept(values):
    render(values)
    assert exit_code_for(values) == 0


@pytest.mark.parametrize(("values", "cause"), REFUSED)
def test_both_refuse(values, cause):
    with pytest.raises(HelmError, match=cause):
        render(values)
    assert exit_code_for(values) == 2

"""Certificates for the Ingresses that name an issuer."""

import pytest

from support.declared import start_operator, wait_event
from support.wait import consistently, eventually

pytestmark = pytest.mark.usefixtures("cert_manager_crds")


def tls(**hosts):
    return [{"secretName": name, "hosts": [host]} for name, host in hosts.items()]


def add_ingress(site, name, annotations, **hosts):
    spec = {"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}, "tls": tls(**hosts)}
    return site.create({"kind": "Ingress", "metadata": {"name": name, "annotations": annotations}, "spec": spec})


def specs(site):
    return {each["metadata"]["name"]: each["spec"] for each in site.api.items(site.path("Certificate"))}


def wait_hosts(site, **hosts):
    wanted = {name: [host] for name, host in hosts.items()}
    eventually(f"the Certificates are {hosts}", lambda: {k: v["dnsNames"] for k, v in specs(site).items()} == wanted)


def test_an_ingress_keeps_its_own_certificates_and_no_others(site):
    theirs = {"secretName": "theirs", "dnsNames": ["theirs.test"], "issuerRef": {"name": "other"}}
    site.create({"kind": "Certificate", "metadata": {"name": "theirs"}, "spec": theirs})
    lease = {"holderIdentity": "cert-manager", "leaseDurationSeconds": 3600}
    site.create({"kind": "Lease", "metadata": {"name": "cert-manager-controller"}, "spec": lease})
    add_ingress(site, "plain", {}, plain="plain.test")
    options = {"cert-manager.io/issuer": "self", "cert-manager.io/private-key-algorithm": "ECDSA"}
    ingress = add_ingress(site, "shop", options, web="a.test", api="api.test", theirs="mine.test")
    path = site.path("Ingress", "shop")

    operator = start_operator(site, "--controllers", "cert-manager", "--cluster-resource-namespace", site.namespace)
    operator.wait_log("the caches have loaded", "ingresses")
    consistently("nothing is made while cert-manager runs", lambda: specs(site).keys() == {"theirs"}, 1)
    site.api.delete(site.path("Lease", "cert-manager-controller"))
    wait_hosts(site, web="a.test", api="api.test", theirs="theirs.test")
    made = site.api.get(site.path("Certificate", "web"))
    assert [owner["uid"] for owner in made["metadata"]["ownerReferences"]] == [ingress["metadata"]["uid"]]
    assert made["spec"]["privateKey"] == {"algorithm": "ECDSA"}
    assert "this Ingress does not own it" in wait_event(site, "BadConfig", "shop")["note"]

    site.api.merge(path, {"metadata": {"labels": {"example.com/team": "shop"}}, "spec": {"tls": tls(web="b.test")}})
    wait_hosts(site, web="b.test", theirs="theirs.test")
    assert site.api.get(site.path("Certificate", "web"))["metadata"]["labels"] == {"example.com/team": "shop"}
    site.api.merge(site.path("Certificate", "web"), {"spec": {"dnsNames": ["edited.test"]}})
    wait_hosts(site, web="b.test", theirs="theirs.test")
    site.api.delete(site.path("Certificate", "web"))
    wait_hosts(site, web="b.test", theirs="theirs.test")

    site.api.merge(path, {"metadata": {"annotations": {"cert-manager.io/private-key-size": "2048"}}})
    operator.wait_log("BadConfig", "an ECDSA key has 256, 384 or 521 bits")

    # A second Ingress waits for the name, and the first one's Certificate outlives the annotation.
    site.api.merge(path, {"metadata": {"annotations": None}})
    add_ingress(site, "second", {"cert-manager.io/cluster-issuer": "ca"}, web="second.test")
    wait_event(site, "BadConfig", "second")
    wait_hosts(site, web="b.test", theirs="theirs.test")
    site.api.delete(site.path("Certificate", "web"))
    wait_hosts(site, web="second.test", theirs="theirs.test")
    assert specs(site)["theirs"] == theirs
    assert not site.audit.forbidden()

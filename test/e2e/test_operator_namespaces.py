"""One CA for several namespaces, and its bundle in all of them."""

import time

import pytest

from support import certs
from support.api import ApiError, path_to
from support.declared import KIND, declare, edit, install_crd, start_operator, status_of, wait_event, wait_reason
from support.product import QUICK, certkeeper
from support.site import CA_SECRET, MANAGED_LABEL, SERVICE, TLS_SECRET
from support.wait import eventually

SHARE_WITH = "certkeeper.dev/share-with-namespaces"
SHARE_SELECTOR = "certkeeper.dev/share-with-selector"
TRUST = "mesh-ca"


@pytest.fixture(autouse=True)
def crd(cluster):
    install_crd(cluster.api)


def serving(*sites):
    return [word for site in sites for word in ("--namespace", site.namespace)]


def borrow(tenant, owner, name=SERVICE, **spec):
    declare(tenant, name, **{"caNamespace": owner.namespace, "caSecret": CA_SECRET, **spec})


def annotate_ca(site, annotations):
    site.api.merge(site.path("Secret", CA_SECRET), {"metadata": {"annotations": annotations}})


def label(site, **labels):
    site.api.merge(path_to("Namespace", site.namespace), {"metadata": {"labels": labels}})


def own_names(site):
    return {site.dns_name, f"{site.dns_name}.cluster.local"}


def wait_condition(site, kind, reason):
    def found():
        conditions = status_of(site).get("conditions", [])
        return next((each for each in conditions if (each["type"], each["reason"]) == (kind, reason)), None)

    return eventually(f"{kind} has the reason {reason}", found)


def trust_in(site):
    return site.path("ConfigMap", TRUST)


def wait_trusted(owner, path):
    eventually(f"{path} trusts the leaf", lambda: certs.verifies(owner.leaf(), owner.bundle(path), owner.dns_name))


def wait_gone(site, path):
    eventually(f"{path} is gone", lambda: not site.api.find(path))


def test_a_companys_ca_signs_for_another_namespace_only_what_its_owner_allows(site, new_site):
    tenant = new_site()
    company = certs.make_ca("company")
    start_operator(site, *serving(tenant), "--read-namespace-labels")
    borrow(tenant, site)
    borrow(tenant, site, "astray", caNamespace="kube-system")
    assert "does not serve namespace kube-system" in wait_reason(tenant, "CaNotShared", "astray")["message"]
    while_absent = wait_reason(tenant, "CaNotShared")["message"]
    assert not site.secret(CA_SECRET)

    site.create_secret(
        CA_SECRET, company.secret_data, annotations={SHARE_WITH: tenant.namespace, SHARE_SELECTOR: "a b"}
    )
    assert SHARE_SELECTOR in wait_event(site, "BadGrant", CA_SECRET)["note"]
    assert wait_reason(tenant, "CaNotShared")["message"] == while_absent

    planted = certs.make_leaf(company, tenant.dns_name, "kubernetes.default.svc", "10.96.0.1")
    tenant.create_secret(TLS_SECRET, planted.secret_data)
    edit(tenant, adopt="all", deletionPolicy="Delete")
    annotate_ca(site, {SHARE_WITH: None, SHARE_SELECTOR: "team in (shop)"})
    label(tenant, team="shop")
    leaf = tenant.wait_new_leaf(planted.pem)
    assert certs.verifies(leaf, company.pem, tenant.dns_name)
    assert certs.names(leaf) == own_names(tenant)

    for spec, rule in [
        ({"dnsNames": [site.dns_name]}, "allowed-dns-names"),
        ({"clusterDomain": "example.com"}, "allowed-dns-names"),
        ({"ips": ["10.96.0.1"]}, "allowed-ip-ranges"),
        ({"usages": ["client"], "commonName": "system:kube-scheduler"}, "allowed-common-names"),
        ({"usages": ["client"], "organizations": ["system:masters"]}, "allowed-organizations"),
        ({"uris": [f"spiffe://cluster.local/ns/{site.namespace}/sa/default"]}, "allowed-uris"),
    ]:
        edit(tenant, **spec)
        assert rule in wait_reason(tenant, "IdentityNotAllowed")["message"]
        assert tenant.leaf() == leaf
        edit(tenant, **dict.fromkeys(spec))

    public = f"www.{tenant.namespace}.example.com"
    spiffe_id = f"spiffe://cluster.local/ns/{tenant.namespace}/sa/default"
    edit(tenant, dnsNames=[public], uris=[spiffe_id], usages=["server", "client"])
    annotate_ca(site, {"certkeeper.dev/allowed-dns-names": "*.{namespace}.example.com"})
    eventually("the leaf has the allowed names", lambda: {public, spiffe_id} <= certs.names(tenant.leaf()))

    label(tenant, team=None)
    assert wait_reason(tenant, "CaNotShared")["message"] == while_absent
    assert public in certs.names(tenant.leaf())
    stored = site.api.get(site.path("Secret", CA_SECRET))["metadata"]
    assert "ownerReferences" not in stored
    assert MANAGED_LABEL not in stored.get("labels", {})
    assert [each["metadata"]["name"] for each in site.api.items(tenant.path("Secret"))] == [TLS_SECRET]


def test_a_kept_ca_stays_its_owners_through_rotation_and_loss(site, new_site):
    tenant = new_site()
    start_operator(site, *serving(tenant))
    declare(site, shareCa={"namespaces": [tenant.namespace]})
    wait_condition(site, "Shared", "Shared")
    ca = site.api.get(site.path("Secret", CA_SECRET))

    # It has the owner's name and Secret names, and asks for all that an owner may.
    borrow(tenant, site, adopt="all", deletionPolicy="Delete")
    wait_reason(tenant)
    tenant.request_rotation("ca")
    leaf = tenant.rotate("leaf")
    assert certs.signer_id(leaf) == certs.signer_id(site.leaf())
    assert site.api.get(site.path("Secret", CA_SECRET)) == ca

    site.rotate("ca")
    leaf = tenant.wait_new_signer(leaf)
    site.delete_secret(CA_SECRET)
    leaf = tenant.wait_new_signer(leaf)
    assert certs.verifies(leaf, site.secret()["ca.crt"], tenant.dns_name)
    assert certs.verifies(site.leaf(), tenant.secret()["ca.crt"], site.dns_name)

    edit(site, shareCa={"namespaces": None, "namespaceSelector": {}})
    wait_condition(site, "Shared", "SelectorIgnored")
    wait_reason(tenant, "CaNotShared")
    frozen = tenant.secret()
    as_admin = "--kubeconfig", site.cluster.admin_kubeconfig, "--namespace"
    rotated = certkeeper("rotate", SERVICE, "--ca", "--wait", *as_admin, site.namespace)
    assert rotated.exit_code == 0, rotated.stdout + rotated.log
    assert tenant.secret() == frozen
    for words, exit_code in [(["status", SERVICE], 1), (["status"], 0)]:
        shown = certkeeper(*words, *as_admin, tenant.namespace)
        assert shown.exit_code == exit_code
        assert "no CA is shared" in shown.stdout + shown.log

    declare(site, "guest", caSecret=CA_SECRET, shareCa={"namespaces": ["*"]})
    wait_reason(site, "NotTheOwner", "guest")
    wait_reason(tenant, "CaNotShared")
    site.api.delete(tenant.path(KIND, SERVICE))
    wait_gone(site, tenant.path(KIND, SERVICE))
    assert site.secret(CA_SECRET)


def test_a_tenant_that_leaves_a_shared_ca_gets_one_of_its_own(site, new_site):
    tenant = new_site()
    start_operator(site, *serving(tenant))
    declare(site, shareCa={"namespaces": [tenant.namespace]})
    borrow(tenant, site)
    wait_reason(tenant)
    leaf = tenant.leaf()
    edit(tenant, caNamespace=None)
    assert certs.verifies(tenant.wait_new_signer(leaf), tenant.secret(CA_SECRET)["tls.crt"], tenant.dns_name)


def test_a_ca_is_shared_across_shards(site, new_site):
    tenant = new_site()
    for shard in "ab":
        start_operator(site, *serving(tenant), "--selector", f"shard={shard}")
    declare(site, labels={"shard": "a"}, shareCa={"namespaces": [tenant.namespace]})
    wait_reason(site)
    borrow(tenant, site, labels={"shard": "b"})
    wait_reason(tenant)
    leaf = tenant.leaf()

    edit(site, shareCa=None)
    tenant.request_rotation("leaf")
    wait_reason(tenant, "CaNotShared")
    assert tenant.leaf() == leaf


def test_a_published_ca_follows_the_namespaces_labels(site, new_site):
    first, late, lender = new_site(), new_site(), new_site()
    theirs = certs.make_ca("theirs").pem
    data = {"ca.crt": theirs.decode(), "note": "keep"}
    lender.create({"kind": "ConfigMap", "metadata": {"name": TRUST}, "data": data})
    for each in (first, lender):
        label(each, mesh=site.namespace)
    flags = *serving(first, late, lender), "--publish-ca-from", site.namespace, "--cluster-trust-bundles"
    operator = start_operator(site, *flags)
    config_map = {"name": TRUST, "namespaceSelector": {"matchLabels": {"mesh": site.namespace}}}

    declare(first, publishCa={"configMap": {**config_map, "name": "planted"}})
    assert "--publish-ca-from" in wait_condition(first, "Published", "NotAllowed")["message"]
    assert not site.api.find(lender.path("ConfigMap", "planted"))

    declare(site, publishCa={"configMap": config_map, "clusterTrustBundle": {"name": site.namespace}})
    wait_condition(site, "Published", "NoClusterTrustBundles")
    wait_reason(site)
    assert site.bundle(trust_in(first)) == site.secret()["ca.crt"]
    assert not site.api.find(trust_in(late))
    label(late, mesh=site.namespace)
    wait_trusted(site, trust_in(late))
    site.api.delete(trust_in(late))
    wait_trusted(site, trust_in(late))

    # This comes before the rotation, whose retire-after removes unknown CAs from the ConfigMaps that we made.
    label(late, mesh=None)
    wait_gone(site, trust_in(late))
    label(late, mesh=site.namespace)
    wait_trusted(site, trust_in(late))
    site.api.merge(trust_in(late), {"data": {"ca.crt": (site.bundle(trust_in(late)) + theirs).decode()}})
    label(late, mesh=None)
    eventually("a CA that somebody added outlasts ours", lambda: site.bundle(trust_in(late)) == theirs)

    leaf = site.rotate("ca", retire_after="0s")
    for each in (first, lender):
        assert certs.verifies(leaf, site.bundle(trust_in(each)), site.dns_name)
    eventually(
        "the old CA alone has left the lender's bundle",
        lambda: site.bundle(trust_in(lender)) == site.secret(CA_SECRET)["tls.crt"] + theirs,
    )

    operator.stop()
    edit(site, publishCa=None)
    start_operator(site, *flags)
    wait_gone(site, trust_in(first))
    eventually("the lender has its ConfigMap back", lambda: site.api.get(trust_in(lender))["data"] == data)
    assert not {"labels", "annotations"} & set(site.api.get(trust_in(lender))["metadata"])


def test_a_namespace_that_refuses_a_published_config_map_stops_nothing(site, new_site):
    tenant = new_site()
    start_operator(site, *serving(tenant), "--publish-ca-from", site.namespace)
    quotas = f"{path_to('Namespace', tenant.namespace)}/resourcequotas"
    none = {"configmaps": "0"}
    site.api.call("POST", quotas, {"metadata": {"name": "full"}, "spec": {"hard": none}})
    site.api.merge(f"{quotas}/full/status", {"status": {"hard": none, "used": none}})
    probe = {"metadata": {"name": "probe"}}
    eventually(
        "the quota is in force",
        lambda: site.api.request("POST", f"{tenant.path('ConfigMap')}?dryRun=All", probe).status == 403,
    )

    declare(site, propagationDelay="2s", publishCa={"configMap": {"name": TRUST, "namespaceSelector": {}}})
    assert "exceeded quota" in wait_condition(site, "Published", "WriteFailed")["message"]
    wait_reason(site)
    wait_trusted(site, trust_in(site))
    site.api.delete(f"{quotas}/full")
    wait_condition(site, "Published", "Published")

    site.api.merge(trust_in(tenant), {"immutable": True})
    began = time.monotonic()
    site.rotate("ca")
    assert time.monotonic() - began >= 2 * 2
    assert f"{tenant.namespace}/{TRUST}" in wait_condition(site, "Published", "Pending")["message"]
    wait_reason(site)


def test_a_cluster_trust_bundle_has_the_next_ca_first_and_goes_with_its_certificate(new_control_plane, new_site):
    site = new_site(
        new_control_plane(
            "--feature-gates=ClusterTrustBundle=true", "--runtime-config=certificates.k8s.io/v1beta1=true"
        )
    )
    install_crd(site.api)
    start_operator(site, "--publish-ca-from", site.namespace, "--cluster-trust-bundles")
    everywhere = {"configMap": {"name": TRUST, "namespaceSelector": {}}, "clusterTrustBundle": {"name": TRUST}}
    declare(site, deletionPolicy="Delete", publishCa=everywhere)
    wait_condition(site, "Published", "Published")
    path = path_to("ClusterTrustBundle", TRUST)
    assert site.bundle(path) == site.secret()["ca.crt"]

    leaf = site.rotate("ca")
    assert certs.verifies(leaf, site.bundle(path), site.dns_name)
    published = site.bundle(path)
    assert len(certs.parse(published)) == 2

    site.api.delete(site.path(KIND, SERVICE))
    wait_gone(site, site.path(KIND, SERVICE))
    assert not site.api.find(path)
    assert not site.api.find(trust_in(site))

    # `run` adds its CAs to an existing one. That is checked here, since each such control plane costs seconds.
    other = new_site(site.cluster)
    other.create(
        {"kind": "ClusterTrustBundle", "metadata": {"name": TRUST}, "spec": {"trustBundle": published.decode()}}
    )
    other.keeper.run(*QUICK, "--inject", f"clustertrustbundle/{TRUST}")
    other.wait_sound()
    assert certs.verifies(other.rotate("ca"), other.bundle(path), other.dns_name)
    assert certs.verifies(leaf, other.bundle(path), site.dns_name)


def test_the_api_server_refuses_fields_that_cannot_work(site):
    expression = {"matchExpressions": [{"key": "a", "operator": "In"}]}
    for spec, cause in [
        ({"caNamespace": "pki"}, "requires caSecret"),
        ({"caNamespace": "pki/a", "caSecret": "a"}, "spec.caNamespace"),
        ({"caNamespace": "pki", "caSecret": "a", "shareCa": {"namespaces": ["a"]}}, "only a CA's owner"),
        ({"shareCa": {}}, "give namespaces or namespaceSelector"),
        ({"shareCa": {"namespaceSelector": expression}}, "need values"),
        ({"shareCa": {"namespaces": ["a"], "allowedIpRanges": ["10.0.0.1"]}}, "cidr"),
        ({"publishCa": {"configMap": {"name": TRUST}}}, "namespaceSelector"),
        ({"publishCa": {"configMap": {"name": "kube-root-ca.crt", "namespaceSelector": {}}}}, "another name"),
    ]:
        with pytest.raises(ApiError, match=cause):
            declare(site, **spec)

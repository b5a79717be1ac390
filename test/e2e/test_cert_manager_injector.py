"""The annotations of cert-manager's CA injector."""

import base64

import pytest

from support import certs, manifests
from support.api import encode, path_of
from support.site import TLS_SECRET
from support.stand_in import INJECT_FROM, add_certificate, add_issuer, renew, start_stand_in, wait_revision
from support.wait import eventually

pytestmark = pytest.mark.usefixtures("cert_manager_crds")

FROM_SECRET = "cert-manager.io/inject-ca-from-secret"
API_SERVER = {"cert-manager.io/inject-apiserver-ca": "true"}
ALLOWED = {"cert-manager.io/allow-direct-injection": "true"}


def annotated(site, manifest, annotations):
    manifest["metadata"]["annotations"] = annotations
    return path_of(site.create(manifest))


def idle_webhooks(site, name, annotations, bundle=b""):
    """Two webhooks that no request reaches, of which one calls a host that no certificate is for."""
    clients = {"a.example.com": site.client_config, "b.example.com": {"url": "https://elsewhere.invalid/"}}
    hooks = [manifests.webhook({**each, "caBundle": encode(bundle)}, "idle", hook) for hook, each in clients.items()]
    configuration = manifests.webhook_configuration(f"{site.namespace}-{name}", *hooks, kind=manifests.MUTATING)
    return annotated(site, configuration, annotations)


def wait_bundles(site, path, bundle):
    def bundles():
        return {base64.b64decode(each["clientConfig"].get("caBundle", "")) for each in site.api.get(path)["webhooks"]}

    eventually(f"every webhook of {path} has the bundle", lambda: bundles() == {bundle})


def test_targets_of_a_certificate_or_of_its_secret_trust_the_next_one_first(site):
    source = {INJECT_FROM: f"{site.namespace}/hook"}
    hooks = idle_webhooks(site, "all", source)
    converted = annotated(site, manifests.converted_crd(f"{site.namespace}.example.com", site.client_config), source)
    plain = manifests.converted_crd(f"plain.{site.namespace}.example.com", {})
    del plain["spec"]["conversion"]
    annotated(site, plain, source)
    site.api.merge(site.target_path, {"metadata": {"annotations": {FROM_SECRET: f"{site.namespace}/{TLS_SECRET}"}}})
    add_issuer(site, "self", selfSigned={})
    add_certificate(site, "hook", "self", dnsNames=[site.dns_name], secretTemplate={"annotations": ALLOWED})
    operator = start_stand_in(site)

    wait_revision(site, "hook", 1)
    wait_bundles(site, hooks, site.leaf())
    assert site.bundle(converted) == site.bundle() == site.leaf()
    site.webhook.mount_secret(lag=0)
    with site.webhook.traffic():
        renew(site, "hook")
        wait_revision(site, "hook", 2)
        site.delete_secret(TLS_SECRET)
        wait_revision(site, "hook", 3)
        site.webhook.wait_serving(site.leaf())
        site.api.set(hooks, "/webhooks/1/clientConfig/caBundle", "")
        wait_bundles(site, hooks, site.bundle())
    assert not operator.lines(" ERROR ")


def test_other_sources_are_merged_into_what_is_there(site):
    old, first, second = (certs.make_ca(name).pem for name in ("old", "first", "second"))
    site.create_secret("company", {"ca.crt": first}, "Opaque")
    site.create_secret(
        "public-tls", {"ca.crt": first}, "Opaque", annotations={"cert-manager.io/certificate-name": "public"}
    )
    add_issuer(site, "vault", vault={"path": "pki"})
    add_certificate(site, "public", "vault", dnsNames=["example.com"])
    from_secret = idle_webhooks(site, "secret", {FROM_SECRET: f"{site.namespace}/company"}, old)
    from_vault = idle_webhooks(site, "vault", {INJECT_FROM: f"{site.namespace}/public"}, b"junk")
    from_api_server = idle_webhooks(site, "api", API_SERVER)
    elsewhere = manifests.webhook({"service": {"namespace": "elsewhere", "name": "hook"}}, "idle")
    not_ours = annotated(site, manifests.webhook_configuration(f"{site.namespace}-other", elsewhere), API_SERVER)
    operator = start_stand_in(site)

    wait_bundles(site, from_api_server, site.cluster.ca_file.read_bytes())
    wait_bundles(site, from_vault, first)
    operator.wait_log(f"{site.namespace}/company", "allow-direct-injection")
    assert site.bundle(from_secret) == old

    site.api.merge(site.path("Secret", "company"), {"metadata": {"annotations": ALLOWED}})
    wait_bundles(site, from_secret, old + first)
    site.edit_secret("company", {"ca.crt": second})
    wait_bundles(site, from_secret, old + first + second)
    site.api.set(from_secret, "/webhooks/0/clientConfig/caBundle", "")
    eventually("the wiped bundle is back", lambda: site.bundle(from_secret) == second)
    assert not site.bundle(not_ours)

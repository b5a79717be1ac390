"""Each command that doctor prints is run. Then the fault is gone and no neighbour is harmed, or nothing has changed."""

import contextlib
import ssl
import textwrap
from datetime import timedelta

import pytest

from support import certs, manifests
from support.api import encode, path_to
from support.control_plane import ControlPlane
from support.doctor import add_pod, assert_agreement, diagnose, failure_of, follow, serving_extension, trust_new_ca
from support.site import SERVICE, TLS_SECRET
from support.wait import eventually
from support.webhook import PORT

DAY = timedelta(days=1)


@pytest.fixture(scope="module")
def cluster():
    """doctor calls on every webhook of its cluster, so it gets one of its own."""
    with contextlib.closing(ControlPlane()) as control_plane:
        yield control_plane


def deploy(site, leaf, **extra):
    """A Pod serves this leaf from its Secret."""
    site.create_secret(TLS_SECRET, {**leaf.secret_data, **extra})
    add_pod(site, "hook-0", TLS_SECRET)
    site.webhook.mount_secret(lag=0)
    site.webhook.wait_serving(leaf.pem)


def add_sibling(site, ca, service=SERVICE):
    """Another configuration, whose webhook is called for the same requests."""
    sibling = site.configuration(f"{site.namespace}-sibling", manifests.MUTATING)
    reference = {**site.client_config["service"], "name": service}
    sibling["webhooks"][0]["clientConfig"] = {"service": reference, "caBundle": encode(ca.pem)}
    site.create(sibling)
    return path_to(manifests.MUTATING, f"{site.namespace}-sibling")


def remedy_for(site, code):
    return next(f["remedy"] for f in diagnose(site).findings if (f["code"], f["name"]) == (code, site.namespace))


def assert_cured(site):
    assert assert_agreement(site, site.webhook.call, None).codes("warning") <= {"NoEndpoints", "ExternalName"}


def test_a_lost_bundle_is_copied_from_the_secret(site):
    ca = trust_new_ca(site)
    deploy(site, certs.make_leaf(ca, site.dns_name), **{"ca.crt": ca.pem})
    assert_agreement(site, site.webhook.call, None)
    assert not [request for request in site.audit.requests() if request.resource == "secrets"]

    secret = site.secret()
    site.set_bundle(certs.make_ca("Other").pem)
    diagnosis = assert_agreement(site, site.webhook.call, "UnknownAuthority", "unknown authority")
    follow(site, diagnosis.about("UnknownAuthority")["remedy"])
    assert_cured(site)
    assert site.secret() == secret


def test_a_lost_bundle_is_copied_from_another_configuration(site):
    ca = certs.make_ca("Example CA")
    leaf = certs.make_leaf(ca, site.dns_name)
    deploy(site, leaf)
    sibling = add_sibling(site, ca)
    follow(site, remedy_for(site, "BadBundle"))
    assert_cured(site)
    assert (site.secret(), site.bundle(sibling)) == (leaf.secret_data, ca.pem)


def test_a_bundle_that_go_skips_is_rewritten(site):
    ca, other = certs.make_ca("Example CA"), certs.make_ca("Other")
    deploy(site, certs.make_leaf(ca, site.dns_name))
    for first in (ca.pem, b" " + ca.pem):
        site.set_bundle(first + textwrap.indent(other.pem.decode(), "  ").encode())
        follow(site, remedy_for(site, "BadBundle"))
        assert_cured(site)
        assert site.bundle() == ca.pem + other.pem


def test_an_expiring_leaf_is_renewed_for_all_that_call_it(site):
    ca = trust_new_ca(site)
    leaf = certs.make_leaf(ca, site.dns_name, f"alias.{site.namespace}.svc", lifetime=5 * DAY)
    deploy(site, leaf)
    spec = {"type": "ExternalName", "externalName": site.address}
    site.create({"kind": "Service", "metadata": {"name": "alias"}, "spec": spec})
    add_sibling(site, ca, "alias")
    with site.webhook.traffic():
        follow(site, remedy_for(site, "ExpiresSoon"))
        assert site.leaf() != leaf.pem
        site.webhook.wait_serving(site.leaf())
    assert_cured(site)


def test_an_expired_leaf_is_replaced_under_the_keys_that_it_has(site):
    ca = trust_new_ca(site)
    leaf = certs.make_leaf(ca, site.dns_name, age=2 * DAY, lifetime=-DAY)
    site.create_secret(TLS_SECRET, {"cert": leaf.pem, "key": leaf.key, "ca": ca.pem}, "Opaque")
    site.webhook.mount_secret(lag=0, cert="cert", key="key")
    add_sibling(site, ca)
    follow(site, assert_agreement(site, site.webhook.call, "Expired", "is after").about("Expired")["remedy"])
    assert_cured(site)
    assert set(site.secret()) == {"cert", "key", "ca"}


def test_a_server_without_a_secret_gets_a_new_one(site):
    ca = trust_new_ca(site)
    unrelated = site.create_secret(TLS_SECRET, certs.make_leaf(ca, site.dns_name).secret_data)
    site.webhook.server.load(*certs.make_leaf(ca, site.dns_name, lifetime=DAY).secret_data.values())
    with site.webhook.traffic():
        follow(site, remedy_for(site, "ExpiresSoon"))
        issued = site.secret("hook-certkeeper-tls")
        site.webhook.server.load(issued["tls.crt"], issued["tls.key"])
    assert_cured(site)
    assert site.api.get(site.path("Secret", TLS_SECRET)) == unrelated


def test_a_url_gets_files(site, tmp_path):
    site.api.set(site.target_path, "/webhooks/0/clientConfig", {"url": f"https://{site.address}:{PORT}"})
    (tmp_path / "roots.pem").write_bytes(b"")
    ca = certs.make_ca("Example CA")
    site.webhook.server.load(*certs.make_leaf(ca, site.address).secret_data.values())
    unchecked = diagnose(site, env={"SSL_CERT_FILE": str(tmp_path / "roots.pem"), "SSL_CERT_DIR": str(tmp_path)}).about(
        "NotChecked"
    )
    (tmp_path / "roots.pem").write_bytes(ca.pem)
    assert "1 of 1 healthy" in follow(site, unchecked["remedy"], tmp_path)

    site.set_bundle(certs.make_ca("Other").pem)
    follow(site, remedy_for(site, "UnknownAuthority"), tmp_path, CERTKEEPER_NAMESPACE=site.namespace)
    site.webhook.mount_directory(tmp_path / "certs")
    assert_cured(site)


def test_an_unverified_api_stays_available_until_it_is_verified(site):
    site.api.delete(site.target_path)
    group = f"{site.namespace}.example.com"
    service, load = site.enter_context(serving_extension(site, certs.make_leaf(None, "localhost")))
    site.create(manifests.api_service(group, {"service": service}, insecureSkipTLSVerify=True))

    def call():
        return failure_of(site, "GET", f"/apis/{group}/v1")

    follow(site, assert_agreement(site, call, None).about("Unverified")["remedy"])
    assert "Unverified" in assert_agreement(site, call, None).codes("warning")
    issued = site.secret("extension-certkeeper-tls")
    load(issued["tls.crt"] + issued["tls.key"])
    site.api.merge(site.path("Service", "extension"), {"spec": {"selector": {"app": SERVICE}}})
    add_pod(site, "hook-0", "extension-certkeeper-tls")
    follow(site, diagnose(site).about("Unverified")["remedy"])
    assert assert_agreement(site, call, None).codes("warning") == {"ExternalName"}


def test_a_secret_with_an_owner_is_left_to_it(site):
    crd = manifests.converted_crd("cert-manager.io", {})
    crd["metadata"]["name"] = "certificates.cert-manager.io"
    crd["spec"] |= {"names": {"kind": "Certificate", "plural": "certificates"}, "conversion": None}
    site.create(crd)
    certificate = {"apiVersion": "cert-manager.io/v1", "kind": "Certificate", "metadata": {"name": "serving"}}
    certificates = f"/apis/cert-manager.io/v1/namespaces/{site.namespace}/certificates"
    eventually("the CRD is served", lambda: not failure_of(site, "POST", certificates, certificate))
    leaf = certs.make_leaf(trust_new_ca(site), site.dns_name, lifetime=DAY)
    deploy(site, leaf)

    secret = site.path("Secret", TLS_SECRET)
    reference = {"apiVersion": "example.com/v1", "kind": "ExternalSecret", "name": "a\n$(b)", "uid": "1"}
    for path, field, value, owner in [
        (secret, "annotations", {"cert-manager.io/certificate-name": "serving"}, "cert-manager"),
        (secret, "annotations", {"service.beta.openshift.io/originating-service-name": SERVICE}, "OpenShift"),
        (secret, "annotations", {"meta.helm.sh/release-name": "shop"}, 'Helm release "shop"'),
        (secret, "ownerReferences", [reference], "ExternalSecret"),
        (site.target_path, "annotations", {"cert-manager.io/inject-ca-from": f"{site.namespace}/serving"}, "serving"),
        (site.target_path, "annotations", {"service.beta.openshift.io/inject-cabundle": "true"}, "OpenShift"),
    ]:
        site.api.merge(path, {"metadata": {field: value}})
        before = site.api.get(secret), site.api.get(site.target_path)
        finding = diagnose(site).about("ExpiresSoon")
        assert owner in finding["message"]
        assert "Name:" in follow(site, finding["remedy"])
        assert (site.api.get(secret), site.api.get(site.target_path)) == before
        site.api.merge(path, {"metadata": {field: None}})


def test_a_certificate_of_ours_leads_to_its_status(site):
    follow(site, f"certkeeper ensure -n {site.namespace} --service {SERVICE} --inject {site.target} --tls-validity 2d")
    issued = site.secret()
    site.webhook.server.load(issued["tls.crt"], issued["tls.key"])
    assert site.dns_name in follow(site, remedy_for(site, "ExpiresSoon"))

    viewer = site.account("viewer")
    groups = ["admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io", "discovery.k8s.io"]
    viewer.grant([{"apiGroups": groups, "resources": ["*"], "verbs": ["list"]}])
    unread = diagnose(site, viewer.token).about("NotChecked")["remedy"]

    # Without the Secret, the certificate's issuer tells whose it is.
    viewer.grant([{"apiGroups": [""], "resources": ["services"], "verbs": ["get"]}])
    assert site.dns_name in follow(site, diagnose(site, viewer.token).about("ExpiresSoon")["remedy"])
    assert site.secret() == issued
    assert "admissionregistration" in follow(site, unread, token=viewer.token)


def test_only_the_webhook_without_a_service_is_removed(site):
    ca = trust_new_ca(site)
    deploy(site, certs.make_leaf(ca, site.dns_name))
    client = {"service": {"namespace": site.namespace, "name": "gone"}, "caBundle": encode(ca.pem)}
    abandoned = manifests.webhook(client, site.namespace, "gone.example.com")
    site.api.set(site.target_path, "/webhooks", [abandoned, *site.api.get(site.target_path)["webhooks"]])
    site.create(manifests.webhook_configuration(f"{site.namespace}-gone", abandoned))
    for finding in assert_agreement(site, site.webhook.call, "NoService", "not found").findings:
        follow(site, finding["remedy"])
    assert_cured(site)
    assert not site.api.find(path_to(manifests.VALIDATING, f"{site.namespace}-gone"))


def test_a_wrong_port_is_edited_and_a_server_is_inspected(site):
    ca = trust_new_ca(site)
    deploy(site, certs.make_leaf(ca, site.dns_name, site.address))
    site.api.set(site.target_path, "/webhooks/0/clientConfig/service/port", 1234)
    follow(site, remedy_for(site, "NoService"), KUBE_EDITOR=f"sed -i 's/port: 1234/port: {PORT}/'")
    assert_cured(site)

    client = {"url": f"https://{site.address}:{PORT}", "caBundle": encode(ca.pem)}
    site.api.set(site.target_path, "/webhooks/0/clientConfig", client)
    site.webhook.server.tls.verify_mode = ssl.CERT_REQUIRED
    assert "BEGIN CERTIFICATE" in follow(site, remedy_for(site, "NotChecked").split("#")[0] + "|| true")

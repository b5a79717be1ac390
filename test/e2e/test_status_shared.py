"""status, rotate and doctor on a CA that several certificates share, and on cert-manager's Certificates."""

import json
from datetime import UTC, datetime

import pytest

from support import certs
from support.cert_manager_crds import install_cert_manager_crds
from support.declared import declare, install_crd, start_operator, wait_reason
from support.doctor import PATIENT, add_pod, follow, run_doctor
from support.product import QUICK, certkeeper
from support.remedies import follow_remedy
from support.shared_ca import Declared, secret_of
from support.site import CA_SECRET, SERVICE, TLS_SECRET
from support.stand_in import add_certificate, add_issuer, ask_for_injection, start_stand_in, wait_ready
from support.wait import eventually


def command(site, name, *arguments, expect=0, account=None):
    """Without the controller's flags."""
    kubeconfig = site.cluster.kubeconfig((account or site.keeper.admin()).token)
    process = certkeeper(name, "--kubeconfig", kubeconfig, "-n", site.namespace, *arguments)
    assert process.exit_code == expect, process.stdout + process.log
    return process


def report(site, *arguments, **options):
    return json.loads(command(site, "status", *arguments, "-o", "json", **options).stdout)


def states(shown):
    return {each["tlsSecret"]: each["state"] for each in shown["sharedCa"]["certificates"]}


def signers(site, *secrets):
    return {certs.signer_id(site.secret(name)["tls.crt"]) for name in secrets}


def test_a_rotation_is_followed_to_the_last_member(site):
    members = Declared(site, "1s")
    members.add(SERVICE)
    members.add("db")
    stuck = f"configmap/{site.namespace}/stuck"
    metadata = {"name": "stuck", "labels": {"certkeeper.dev/inject": "true"}}
    metadata["annotations"] = {"certkeeper.dev/inject-ca-from": f"{site.namespace}/db"}
    site.create({"kind": "ConfigMap", "metadata": metadata})
    client = [
        "--tls-secret",
        "batch-tls",
        "--ca-secret",
        CA_SECRET,
        "--usage",
        "client",
        "--common-name",
        "batch",
        *QUICK,
    ]
    command(site, "ensure", *client)
    wait_reason(site, name="db")
    eventually(
        "db has its target",
        lambda: report(site, "db")["targets"] != [] and site.bundle(site.path("ConfigMap", "stuck")),
    )
    shown = report(site, "batch-tls")
    assert (shown["usages"], shown["dnsNames"], shown["sharedCa"]["owner"]) == (
        ["client"],
        [],
        f"{site.namespace}/{TLS_SECRET}",
    )
    assert states(shown) == dict.fromkeys([TLS_SECRET, "batch-tls", "db-tls"], "Switched")

    site.api.merge(site.path("ConfigMap", "stuck"), {"immutable": True})
    refusal = command(site, "rotate", "db", "--ca", expect=1).log
    assert f"servingcertificate {site.namespace}/{SERVICE}" in refusal
    kubeconfig = site.cluster.kubeconfig(site.keeper.admin().token)
    rotate = site.keeper.spawn("rotate", "--kubeconfig", kubeconfig, "-n", site.namespace, CA_SECRET, "--ca", "--wait")
    eventually("rotate names the holder", lambda: f"to be added to {stuck}\n" in rotate.stdout)
    for name in (SERVICE, "db"):
        shown = report(site, name)
        assert (shown["stage"], shown["waitingFor"]) == ("Publishing", [stuck])
        assert "ForcedSwitch" not in [each["reason"] for each in shown["next"]]

    site.api.delete(site.path("ConfigMap", "stuck"))
    waiting = f"2 of 3 certificates have a leaf from the new CA; waiting for secret {site.namespace}/batch-tls"
    eventually("rotate waits for the certificate that nothing runs for", lambda: waiting in rotate.stdout)
    assert f"still on an old CA: secret {site.namespace}/batch-tls" in command(site, "status", SERVICE).stdout
    command(site, "ensure", *client)
    assert rotate.wait() == 0
    assert "3 of the 3 certificates" in rotate.stdout
    assert len(signers(site, TLS_SECRET, secret_of("db"), "batch-tls")) == 1


def test_members_in_other_namespaces_are_shown_as_far_as_rights_allow(site, new_site):
    tenant = new_site()
    install_crd(site.api)
    start_operator(site, "--namespace", tenant.namespace)
    declare(site, shareCa={"namespaces": [tenant.namespace]})
    declare(tenant, caNamespace=site.namespace, caSecret=CA_SECRET)
    wait_reason(tenant)
    shown = report(tenant, SERVICE)
    assert (shown["caNamespace"], shown["sharedCa"]["switched"]) == (site.namespace, 2)

    rules = [{"apiGroups": ["", "certkeeper.dev"], "resources": ["*"], "verbs": ["get", "list", "patch"]}]
    owner = site.account("owner")
    owner.grant(rules, site.namespace)
    shown = report(site, SERVICE, account=owner)
    assert "sharedCa" not in shown
    assert "other namespaces" in shown["notChecked"][-1]

    user = tenant.account("user")
    user.grant(rules, tenant.namespace)
    assert report(tenant, SERVICE, account=user)["stage"] == "Unknown"
    assert "ask its owner" in command(tenant, "rotate", SERVICE, "--ca", account=user, expect=1).log
    old = tenant.leaf()
    command(tenant, "rotate", SERVICE, "--leaf", "--wait", account=user)
    assert tenant.leaf() != old

    rotate = command(site, "rotate", SERVICE, "--ca", "--retire-after", "1s", "--wait")
    assert "removed from every target and TLS Secret; 2 of the 2 certificates" in rotate.stdout
    assert not certs.verifies(old, tenant.secret()["ca.crt"], tenant.dns_name)


@pytest.mark.usefixtures("cert_manager_crds")
def test_a_self_signed_certificate_is_judged_and_rotated_until_cert_manager_takes_it(site):
    start_stand_in(site)
    add_issuer(site, "self", selfSigned={})
    add_certificate(site, "serving", "self", secretName=TLS_SECRET, dnsNames=[site.dns_name])
    wait_ready(site, "serving")
    warning = next(each for each in report(site, "serving")["notices"] if each["code"] == "TargetNotAnnotated")
    follow_remedy(site, warning["message"])
    site.wait_sound()
    shown = report(site, "serving")
    assert (shown["certificate"], shown["sound"], shown["stage"]) == ("serving", True, "Steady")
    assert [each["role"] for each in shown["certificates"]] == ["leaf"]
    assert [each["name"] for each in shown["targets"]] == [site.target]

    for flag in ("--leaf", "--ca"):
        old = site.leaf()
        command(site, "rotate", "serving", flag, "--wait")
        assert site.leaf() != old
        assert site.is_sound()

    renewed = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    spec = {"holderIdentity": "cert-manager-0", "leaseDurationSeconds": 3600, "renewTime": renewed}
    site.create({"kind": "Lease", "metadata": {"name": "cert-manager-controller"}, "spec": spec})
    flags = ("--cluster-resource-namespace", site.namespace)
    assert "cert-manager is running" in command(site, "status", "serving", *flags, expect=1).log
    assert "cmctl renew" in command(site, "rotate", "serving", "--leaf", *flags, expect=1).log
    listed = report(site, *flags)
    assert (listed["items"], listed["notChecked"][0][:20]) == ([], "1 of cert-manager's ")


@pytest.mark.usefixtures("cert_manager_crds")
def test_a_chain_of_certificates_follows_its_root_and_its_intermediate(site):
    start_stand_in(site)
    add_issuer(site, "self", selfSigned={})
    for name, issuer in (("root", "self"), ("middle", "root")):
        add_certificate(site, name, issuer, isCA=True, commonName=name)
        add_issuer(site, name, ca={"secretName": secret_of(name)})
    add_certificate(site, SERVICE, "middle", dnsNames=[site.dns_name])
    ask_for_injection(site, SERVICE)
    site.wait_sound()
    assert [each["certificate"] for each in report(site)["items"]] == [SERVICE, "middle", "root"]
    assert states(report(site, SERVICE)) == dict.fromkeys(["root-tls", "middle-tls", TLS_SECRET], "Switched")

    before = signers(site, TLS_SECRET)
    refusal = command(site, "rotate", SERVICE, "--ca", expect=1).log
    assert f"certificate {site.namespace}/middle" in refusal
    assert "3 of the 3 certificates" in follow_remedy(site, refusal, "--wait")
    assert signers(site, TLS_SECRET) != before

    assert "3 of the 3 certificates" in command(site, "rotate", "root", "--ca", "--wait").stdout
    assert certs.verifies(site.leaf(), site.secret("root-tls")["tls.crt"], site.dns_name)
    assert site.is_sound()


def test_doctor_knows_who_keeps_a_certificate_and_who_is_behind(new_site, control_plane):
    site = new_site(control_plane)
    install_cert_manager_crds(site.api)
    operator = start_stand_in(site)
    add_issuer(site, "self", selfSigned={})
    add_certificate(site, "root", "self", isCA=True, commonName="root")
    add_issuer(site, "root", ca={"secretName": "root-tls"})
    add_certificate(site, "other", "self", dnsNames=["other.example.com"])
    add_certificate(site, SERVICE, "root", dnsNames=[site.dns_name])
    ask_for_injection(site, "other")
    wait_ready(site, SERVICE)
    eventually("the wrong CA is injected", site.bundle)
    add_pod(site, "hook-0", TLS_SECRET)
    site.webhook.mount_secret(lag=0)
    site.webhook.wait_serving(site.leaf())

    def findings(*flags):
        _, output = run_doctor(site, *PATIENT, *flags, "-o", "json")
        return {each["code"]: each for each in json.loads(output)["findings"]}

    finding = findings()["UnknownAuthority"]
    assert f"injected from the Certificate {site.namespace}/other" in finding["message"]
    follow(site, finding["remedy"])
    site.wait_sound()
    finding = findings("--expires-within", "100d")["ExpiresSoon"]
    assert 'certkeeper, for the Certificate "hook"' in finding["message"]
    assert site.dns_name in follow(site, finding["remedy"])

    operator.kill()
    site.set_bundle(site.secret("other-tls")["ca.crt"])
    finding = findings()["UnknownAuthority"]
    assert "check that the operator runs" in finding["message"]
    assert finding["sharedCa"] == {"secret": f"{site.namespace}/root-tls", "behind": [], "lacking": [site.target]}

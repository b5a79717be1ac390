"""certkeeper status."""

import collections
import json
import os
import pty
import re
import subprocess
import time
from datetime import timedelta

import pytest
import yaml
from cryptography.hazmat.primitives import hashes

from support import certs, manifests
from support.declared import declare, install_crd, opt_in, start_operator, status_of, wait_reason
from support.product import BINARY, QUICK, certkeeper
from support.remedies import follow_remedy
from support.site import CA_SECRET, MANAGED_LABEL, SERVICE, TLS_SECRET
from support.wait import eventually


def status(site, *arguments, expect=0, account=None):
    """Without the controller's flags."""
    kubeconfig = site.cluster.kubeconfig((account or site.keeper.admin()).token)
    process = certkeeper("status", "--kubeconfig", kubeconfig, "-n", site.namespace, *arguments)
    assert process.exit_code == expect, process.stdout + process.log
    return process


def report(site, *arguments, **options):
    return json.loads(status(site, *(arguments or [SERVICE]), "-o", "json", **options).stdout)


def notices(site, *arguments, **options):
    return {each["code"]: each["message"] for each in report(site, *arguments, **options)["notices"]}


def reader(site, name, *secrets, target=True):
    """An account that may read only these Secrets, and perhaps the site's target."""
    account = site.account(name)
    if secrets:
        rule = {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"], "resourceNames": list(secrets)}
        account.grant([rule], site.namespace)
    if target:
        kind = {"apiGroups": ["admissionregistration.k8s.io"], "resources": ["validatingwebhookconfigurations"]}
        account.grant([{**kind, "verbs": ["get"], "resourceNames": [site.namespace]}])
    return account


def fingerprint(pem):
    return certs.first(pem).fingerprint(hashes.SHA256()).hex()


def test_a_sound_certificate_is_shown_and_nothing_is_written(site):
    site.keeper.ensure("--tls-validity", "90d")
    writes = len(site.audit.writes())

    shown = report(site)
    assert (shown["sound"], shown["stage"]) == (True, "Steady")
    assert not shown["notices"]
    assert {each["role"]: each["fingerprint"] for each in shown["certificates"]} == {
        "ca": fingerprint(site.bundle()),
        "leaf": fingerprint(site.leaf()),
    }
    assert [(each["name"], each["state"]) for each in shown["targets"]] == [(site.target, "InSync")]
    due = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(certs.expiry(site.leaf()) - 30 * 86400))
    assert [(each["reason"], each["time"]) for each in shown["next"]] == [("RenewLeaf", due)]
    assert yaml.safe_load(status(site, SERVICE, "-o", "yaml").stdout) == shown

    text = status(site, SERVICE).stdout
    assert re.search(r"^leaf +\w{8} +\[\|-{19}R-{9}\] +in (89d23h|90d) ", text, re.MULTILINE), text
    assert "\x1b" not in text
    assert len(site.audit.writes()) == writes


def test_any_of_its_names_finds_it(site):
    site.keeper.ensure("--tls-secret", "pair", "--ca-secret", "root")
    site.create_secret(SERVICE, {"password": b"unrelated"}, "Opaque")
    for naming in [SERVICE], ["pair"], ["root"], ["--service", SERVICE], ["--tls-secret=pair"], ["--ca-secret=root"]:
        shown = report(site, *naming)
        assert (shown["tlsSecret"], shown["caSecret"], len(shown["targets"])) == ("pair", "root", 1), naming
    assert "status -A" in status(site, "other", expect=1).log


def test_flags_override_the_stored_settings(site):
    site.keeper.ensure()
    assert "as the controller last stored them" in status(site, SERVICE).stdout
    shown = report(site, SERVICE, "--dns-name", "new.example.com", "--inject", "crd/absent.example.com")
    assert shown["next"][0]["reason"] == "MissingName"
    assert [each["state"] for each in shown["targets"]] == ["Absent"]


def test_a_target_with_another_ca_is_not_sound(site):
    site.keeper.ensure()
    site.set_bundle(certs.make_ca("Other \x1b[31m\u202e CA").pem)

    [target] = report(site, expect=1)["targets"]
    assert target["state"] == "Untrusting"
    assert [ca["fingerprint"] for ca in target["unknownCas"]] == [fingerprint(site.bundle())]
    text = status(site, SERVICE, expect=1).stdout
    assert f"now: update the CA bundle of {site.target}, because it lacks a CA" in text
    assert "Other" in text
    assert not {"\x1b", "\u202e"} & set(text)


def test_a_certificate_that_was_never_issued_is_not_sound(site):
    shown = report(site, "--service", SERVICE, expect=1)
    assert (shown["stage"], shown["next"][0]["reason"]) == ("Unusable", "Missing")


def test_the_stages_of_a_rotation(site):
    slow = ("--propagation-delay", "1h")
    site.keeper.ensure(*slow)
    site.request_rotation("ca")
    assert report(site)["stage"] == "Requested"

    keeper = site.keeper.run(*slow)
    eventually("the new CA is published", lambda: len(certs.parse(site.bundle())) == 2)
    shown = report(site)
    assert (shown["stage"], shown["next"][-1]["reason"], shown["next"][-1]["estimated"]) == (
        "Propagating",
        "Switch",
        True,
    )
    assert [each["role"] for each in shown["certificates"]] == ["ca", "previous-ca", "leaf"]
    assert re.search(r"in about (59m|1h)", status(site, SERVICE).stdout)

    keeper.stop()
    site.keeper.ensure(*QUICK)
    shown = report(site)
    assert shown["stage"] == "Retiring"
    assert [each["role"] for each in shown["certificates"] if "retirementTime" in each] == ["retiring-ca"]


def test_a_ca_whose_time_is_up_is_shown_until_it_has_left_the_targets(site):
    site.keeper.ensure(*QUICK)
    site.request_rotation("ca", retire_after="5s")
    site.keeper.ensure(*QUICK)

    def overdue():
        shown = report(site, SERVICE)
        return shown if shown["next"][0]["reason"] == "Retired" else None

    shown = eventually("the retirement is due", overdue, interval=0.5)
    assert shown["stage"] == "Retiring"
    assert "retiring-ca" in [line["role"] for line in shown["certificates"]]
    site.keeper.ensure(*QUICK)
    assert report(site, SERVICE)["stage"] == "Steady"


def test_the_users_leaf_must_be_described(site):
    ca = certs.make_ca("Company")
    site.create_secret(TLS_SECRET, {**certs.make_leaf(ca, site.dns_name).secret_data, "ca.crt": ca.pem})
    site.keeper.ensure(*QUICK)
    assert "--service" in status(site, TLS_SECRET, expect=1).log
    shown = report(site, SERVICE, "--inject", site.target)
    assert (shown["settingsFrom"], shown["certificates"][-1]["external"]) == ("flags", True)


def test_a_serving_certificate_is_shown_as_its_operator_sees_it(site):
    install_crd(site.api)
    declare(site, "web")
    assert [(item["tlsSecret"], item["stage"]) for item in report(site, "-n", site.namespace)["items"]] == [
        ("web-tls", "Unusable")
    ]
    opt_in(site, "web")
    start_operator(site)
    wait_reason(site, name="web")
    for name in "web", "web-ca", SERVICE:
        shown = report(site, name)
        assert (shown["servingCertificate"], [each["name"] for each in shown["targets"]]) == ("web", [site.target])
        assert shown["certificates"][-1]["renewalTime"] == status_of(site, "web")["renewalTime"]

    declare(site, "second", tlsSecret="web-tls")
    assert "already belongs to servingcertificate" in status(site, "second", expect=1).log


def test_a_secret_that_may_not_be_read_is_never_sound(site):
    site.keeper.ensure()
    refused = site.keeper.finish("status", account=site.account("nobody"), expect=1)
    assert "cannot be read" in refused.stdout


def test_what_cannot_be_read_is_unknown(site):
    site.keeper.ensure()
    described = ("--service", SERVICE, "--inject", site.target)
    no_secrets = reader(site, "no-secrets")
    shown = report(site, *described, account=no_secrets, expect=1)
    assert (shown["sound"], shown["stage"]) == (False, "Unknown")
    assert [(each["state"], each["unknownCas"]) for each in shown["targets"]] == [("Unknown", [])]
    text = status(site, *described, account=no_secrets, expect=1).stdout
    assert re.search("Status: +Unknown", text)
    assert "no usable leaf" not in text
    assert "cannot tell" in status(site, SERVICE, account=no_secrets, expect=1).log

    assert report(site, account=reader(site, "no-ca", TLS_SECRET))["stage"] == "Unknown"

    site.request_rotation("ca")
    site.keeper.run("--propagation-delay", "1h")
    eventually("the new CA is published", lambda: len(certs.parse(site.bundle())) == 2)
    no_target = reader(site, "no-target", TLS_SECRET, CA_SECRET, target=False)
    shown = report(site, account=no_target, expect=1)
    assert (shown["stage"], [each["code"] for each in shown["notices"]]) == ("Unknown", ["TargetUnreadable"])


def test_narrow_rights_bring_no_notice_but_say_what_was_not_checked(site):
    site.keeper.ensure()
    account = reader(site, "narrow", TLS_SECRET, CA_SECRET)
    shown = report(site, account=account)
    assert not shown["notices"]
    assert "cannot list validatingwebhookconfigurations" in shown["notChecked"][0]
    text = status(site, SERVICE, account=account)
    assert "Not checked: whether other webhooks" in text.stdout
    assert not text.log


def test_a_serving_certificate_that_cannot_be_read_has_unknown_targets(site):
    install_crd(site.api)
    declare(site)
    opt_in(site)
    start_operator(site)
    wait_reason(site)
    account = site.account("secrets-only")
    account.grant([{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "list"]}], site.namespace)
    assert list(notices(site, account=account, expect=1)) == ["SettingsUnreadable"]
    listed = status(site, account=account).stdout
    assert listed.splitlines()[1].split()[:2] == ["servingcertificate/hook", "Unknown"]
    assert "cannot list servingcertificates" in listed


def test_a_mistyped_target_and_the_real_callers_are_named(site):
    crd = site.create(manifests.converted_crd(f"{site.namespace}.example.com", site.client_config))
    site.keeper.flags[-1] = "validatingwebhookconfiguration/tpyo"
    keeper = site.keeper.run()
    eventually("a leaf is stored", site.leaf)
    keeper.stop()
    found = report(site)["notices"]
    assert [each["code"] for each in found] == ["TargetNotInjected", "TargetNotInjected", "TargetMissing"]
    assert f"crd/{crd['metadata']['name']} calls" in found[1]["message"]
    assert "tpyo does not exist" in found[2]["message"]
    assert "needs attention" in status(site, SERVICE).stdout
    assert "does not trust the leaf" in status(site).stdout

    remedies = [word for each in found[:2] for word in each["message"].split()[-2:]]
    del site.keeper.flags[-2:]
    site.keeper.ensure(*remedies, *QUICK)
    assert not notices(site, SERVICE, *remedies)
    assert site.is_sound()


def test_a_target_that_was_not_annotated_for_the_operator_is_named(site):
    install_crd(site.api)
    site.keeper.ensure()
    declare(site)
    operator = start_operator(site)
    eventually("the operator has a status", lambda: status_of(site).get("notAfter"))
    operator.stop()
    message = notices(site)["TargetNotAnnotated"]
    assert "will not get the next CA" in message

    follow_remedy(site, message)
    shown = report(site)
    assert [each["name"] for each in shown["targets"]] == [site.target]
    assert "TargetNotAnnotated" not in [each["code"] for each in shown["notices"]]


def test_a_certificate_without_a_target_gets_a_warning_only_if_callers_are_unknown(site):
    site.api.delete(site.target_path)
    del site.keeper.flags[-2:]
    site.keeper.ensure()
    for account, severity in (None, "info"), (reader(site, "narrow", TLS_SECRET, CA_SECRET), "warning"):
        found = report(site, account=account)["notices"]
        assert [(each["code"], each["severity"]) for each in found] == [("NoTarget", severity)]


def test_an_overdue_renewal_is_reported_until_it_is_made(site):
    site.keeper.ensure("--tls-validity", "1h", "--renew-before", "3599s")
    assert not notices(site), "a CronJob has a quarter of the window"
    site.keeper.ensure("--tls-validity", "40s", "--renew-before", "38s")
    assert "the leaf was due" in eventually("it is overdue", lambda: notices(site).get("Overdue"), interval=1)
    site.keeper.ensure()
    assert not notices(site)


def test_a_lapsed_lease_is_reported(site):
    site.keeper.ensure()
    assert "does not exist" in notices(site, SERVICE, "--leader-elect")["LeaseLapsed"]
    keeper = site.keeper.run("--leader-elect")
    path = site.path("Lease", TLS_SECRET)
    eventually("it leads", lambda: site.api.find(path))
    assert not notices(site)
    keeper.stop()
    assert not notices(site), "it may be restarting"

    site.api.merge(path, {"spec": {"holderIdentity": "dead", "renewTime": lease_time(5), "leaseDurationSeconds": 1}})
    follow_remedy(site, notices(site)["LeaseLapsed"])
    assert not notices(site)


def test_the_operators_lease_is_found(site):
    install_crd(site.api)
    declare(site)
    name = f"certkeeper-{site.namespace}"
    spec = {"holderIdentity": "dead", "renewTime": lease_time(600), "leaseDurationSeconds": 15}
    site.create({"kind": "Lease", "metadata": {"name": name}, "spec": spec})
    # Other tests' operators have Leases too.
    assert name in notices(site, SERVICE, "--lease-namespace", site.namespace, expect=1)["LeaseLapsed"]


def lease_time(seconds_ago):
    return time.strftime("%Y-%m-%dT%H:%M:%S.000000Z", time.gmtime(time.time() - seconds_ago))


@pytest.mark.parametrize("secret", [TLS_SECRET, CA_SECRET])
def test_an_intermediate_that_ends_first_is_shown(site, secret):
    root = certs.make_ca("Root")
    intermediate = certs.make_ca("Intermediate", root, lifetime=timedelta(days=100, hours=1))
    own = certs.make_leaf(intermediate, site.dns_name) if secret == TLS_SECRET else certs.make_ca("Own", intermediate)
    site.create_secret(secret, {"tls.crt": own.pem + intermediate.pem, "tls.key": own.key, "ca.crt": root.pem})
    site.keeper.ensure(*QUICK)

    shown = report(site, SERVICE, "--inject", site.target)
    lines = {each["fingerprint"]: each for each in shown["certificates"]}
    assert lines[fingerprint(intermediate.pem)]["role"] == "intermediate"
    assert fingerprint(root.pem) in lines
    [message] = [each["message"] for each in shown["notices"] if each["code"] == "ChainEndsFirst"]
    assert lines[fingerprint(intermediate.pem)]["notAfter"] in message
    if secret == CA_SECRET:
        assert status(site, "-o", "wide").stdout.splitlines()[1].count("in 100d") == 2


def test_lists(new_site, control_plane):
    # The shared control plane holds the certificates of every test so far.
    site, other = new_site(control_plane), new_site(control_plane)
    assert "no certificate" in status(site).log
    site.keeper.ensure()
    other.keeper.ensure()
    other.set_bundle(b"")

    rows = [line.split()[:4] for line in status(site).stdout.split("\n\n")[0].splitlines()]
    assert rows == [["NAME", "STATE", "ISSUER", "KEY"], ["secret/hook-tls", "Valid", "secret/hook-ca", "ecdsa-p256"]]
    sound = {item["namespace"]: item["sound"] for item in report(site, "-A")["items"]}
    assert sound == {site.namespace: True, other.namespace: False}

    other.create_secret("bare-tls", {"tls.crt": b"", "tls.key": b""}, labels={MANAGED_LABEL: "true"})
    assert other.namespace in follow_remedy(site, status(site, "other", expect=1).log)
    before = len(site.audit.requests())
    report(site, "-A")
    eventually(
        "the audit log has the last read",
        lambda: any(each.resource == "leases" for each in site.audit.requests()[before:]),
    )
    lists = collections.Counter(each.resource for each in site.audit.requests()[before:] if each.verb == "list")
    assert (lists["secrets"], lists["customresourcedefinitions"]) == (1, 1)

    site.delete_secret(TLS_SECRET)
    assert f"{TLS_SECRET} does not exist" in status(site).stdout
    assert f"{TLS_SECRET} does not exist" in status(site, CA_SECRET, expect=1).log


@pytest.mark.parametrize(("environment", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(site, environment, coloured):
    site.keeper.ensure()
    kubeconfig = site.cluster.kubeconfig(site.keeper.admin().token)
    screen, terminal = pty.openpty()
    site.callback(os.close, screen)
    site.callback(os.close, terminal)
    command = [BINARY, "status", "--kubeconfig", kubeconfig, "-n", site.namespace]
    subprocess.run(command, stdout=terminal, env={"TERM": "xterm", **environment}, check=True)
    assert (b"\x1b[" in os.read(screen, 4096)) == coloured


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["-o", "xml"], "--output"),
        (["-A", SERVICE], "--all-namespaces"),
        (["shop/hook-tls"], "give a namespace with -n"),
        (["-l", "a=b", SERVICE], "--selector cannot be combined"),
        (["--sort-by", "age"], "use one of namespace"),
        (["--expiring-within", "soon"], "--expiring-within"),
        (["--expiring-within", "30d", SERVICE], "only to a list"),
        (["--service", SERVICE, "--tls-validity", "soon"], "--tls-validity"),
    ],
)
def test_wrong_usage(arguments, complaint):
    refused = certkeeper("status", *arguments)
    assert refused.exit_code == 2
    assert complaint in refused.log

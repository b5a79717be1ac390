"""certkeeper status."""

import json
import os
import pty
import re
import subprocess
import time

import pytest
import yaml
from cryptography.hazmat.primitives import hashes

from support import certs
from support.declared import declare, install_crd, opt_in, start_operator, status_of, wait_reason
from support.product import BINARY, QUICK, certkeeper
from support.site import CA_SECRET, SERVICE, TLS_SECRET
from support.wait import eventually


def status(site, *arguments, expect=0):
    """Without the controller's flags."""
    kubeconfig = site.cluster.kubeconfig(site.keeper.admin().token)
    process = certkeeper("status", "--kubeconfig", kubeconfig, "-n", site.namespace, *arguments)
    assert process.exit_code == expect, process.stdout + process.log
    return process


def report(site, *arguments, expect=0):
    return json.loads(status(site, *(arguments or [SERVICE]), "-o", "json", expect=expect).stdout)


def fingerprint(pem):
    return certs.first(pem).fingerprint(hashes.SHA256()).hex()


def test_a_sound_certificate_is_shown_and_nothing_is_written(site):
    site.keeper.ensure("--tls-validity", "90d")
    writes = len(site.audit.writes())

    shown = report(site)
    assert (shown["sound"], shown["stage"]) == (True, "Steady")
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
    assert "as when the leaf was issued" in status(site, SERVICE).stdout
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
    assert f"now: write the bundle to {site.target}, since it lacks a CA" in text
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
    assert "is kept for servingcertificate" in status(site, "second", expect=1).log


def test_a_secret_that_may_not_be_read_is_never_sound(site):
    site.keeper.ensure()
    refused = site.keeper.finish("status", account=site.account("nobody"), expect=1)
    assert "cannot be read" in refused.stdout


def test_lists(new_site, control_plane):
    # The shared control plane holds the certificates of every test so far.
    site, other = new_site(control_plane), new_site(control_plane)
    assert "no certificate" in status(site).log
    site.keeper.ensure()
    other.keeper.ensure()
    other.set_bundle(b"")

    rows = [line.split()[:4] for line in status(site).stdout.splitlines()]
    assert rows == [["NAME", "SERVICE", "SOUND", "TARGETS"], [TLS_SECRET, SERVICE, "True", "1/1"]]
    sound = {item["namespace"]: item["sound"] for item in report(site, "-A")["items"]}
    assert sound == {site.namespace: True, other.namespace: False}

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
        (["secret/hook-tls"], "the name alone"),
        (["--service", SERVICE, "--tls-validity", "soon"], "--tls-validity"),
    ],
)
def test_wrong_usage(arguments, complaint):
    refused = certkeeper("status", *arguments)
    assert refused.exit_code == 2
    assert complaint in refused.log

"""Listing, previewing and rotating many certificates at once."""

import json

import pytest

from support import certs
from support.declared import declare, install_crd, opt_in, start_operator, wait_reason
from support.product import QUICK, certkeeper
from support.site import CA_SECRET, SERVICE, TLS_SECRET
from support.stand_in import add_certificate, add_issuer, wait_ready
from support.wait import eventually


@pytest.mark.usefixtures("cert_manager_crds")
def test_the_day_a_key_leaks(site):
    def command(*arguments, expect=0, account=None, **options):
        kubeconfig = site.cluster.kubeconfig((account or site.keeper.admin()).token)
        process = certkeeper(*arguments, "--kubeconfig", kubeconfig, "-n", site.namespace, **options)
        assert process.exit_code == expect, process.stdout + process.log
        return process

    def listed(*arguments, **options):
        items = json.loads(command("status", *arguments, "-o", "json", **options).stdout)["items"]
        return {f"{item['kind'].lower()}/{item['name']}": item for item in items}

    def versions():
        secrets = site.api.items(site.path("Secret"))
        return [each["metadata"]["resourceVersion"] for each in [*secrets, site.api.get(site.target_path)]]

    # The label keeps -A away from other tests' certificates.
    labels = {"team": site.namespace}
    team = ("-A", "-l", f"team={site.namespace}")
    install_crd(site.api)
    opt_in(site)
    declare(site, labels=labels)
    metadata = {"name": "api", "labels": labels, "annotations": {"certkeeper.dev/tls-secret": "api-tls"}}
    site.create({"kind": "Service", "metadata": metadata, "spec": {"clusterIP": "None"}})
    add_issuer(site, "self", selfSigned={})
    add_certificate(site, "root", "self", isCA=True, commonName="root")
    add_issuer(site, "root", ca={"secretName": "root-tls"})
    add_certificate(site, "mail", "root", dnsNames=["mail.example.com"], duration="480h")
    for name in "root", "mail":
        site.api.merge(site.path("Certificate", name), {"metadata": {"labels": labels}})
    assert [item["state"] for item in listed(*team, "--exit-code", expect=1).values()] == ["NotIssued"] * 4

    standing_in = ["--cluster-resource-namespace", site.namespace, *QUICK]
    start_operator(site, "--controllers", "certificates,services,cert-manager", *standing_in)
    wait_reason(site)
    declare(site, "db", labels, service="db", caSecret=CA_SECRET)
    wait_reason(site, name="db")
    wait_reason(site, name="api")
    site.api.merge(site.path("ServingCertificate", "api"), {"spec": {"propagationDelay": "1s"}})
    wait_ready(site, "mail")
    command("ensure", "--service", "batch", *QUICK)
    site.wait_silent(1)

    items = listed("--exit-code")
    assert {name: item["issuer"] for name, item in items.items()} == {
        "service/api": "secret/api-ca",
        "secret/batch-tls": "secret/batch-ca",
        "servingcertificate/db": "secret/hook-ca",
        "servingcertificate/hook": "secret/hook-ca",
        "certificate/mail": "issuer/root",
        "certificate/root": "issuer/self",
    }
    old = {item["tlsSecret"]: site.secret(item["tlsSecret"])["tls.crt"] for item in items.values()}
    table = command("status", "-o", "wide", "--sort-by", "expiry").stdout
    assert table.splitlines()[1].startswith("certificate/mail ")
    for name, item in items.items():
        assert int(item["serial"], 16) == certs.first(old[item["tlsSecret"]]).serial_number
        assert item["serial"] in table
        assert item["serial"] in command("status", name, "-o", "wide").stdout
    assert list(listed("--expiring-within", "30d", "--exit-code", expect=1)) == ["certificate/mail"]
    assert "No certificate expires" in command("status", "--expiring-within", "1d", "--exit-code").log

    assert command("status", "--expiring-within", "", expect=2).lines("--expiring-within: it is empty")

    # Variables that were set for other commands neither narrow a selection nor widen it.
    env = {"CERTKEEPER_SELECTOR": "shard=a", "CERTKEEPER_EXPIRING_WITHIN": "1d", "CERTKEEPER_EXIT_CODE": "true"}
    assert listed(env=env).keys() == items.keys()
    command("status", SERVICE, env={**env, "CERTKEEPER_SORT_BY": "name"})
    env["CERTKEEPER_ALL_NAMESPACES"] = "true"
    assert command("rotate", "--ca", "--dry-run", env=env, expect=2).lines("name the certificate")

    auditor = site.account("auditor")
    rule = {"apiGroups": ["certkeeper.dev", "cert-manager.io"], "resources": ["*"], "verbs": ["list"]}
    auditor.grant([rule], site.namespace)
    assert {
        name: (item["sound"], item["notAfter"], item["serial"]) for name, item in listed(account=auditor).items()
    } == {name: (True, item["notAfter"], None) for name, item in items.items() if name != "secret/batch-tls"}

    before = versions()
    leak = ("--ca", "--retire-after", "1s", "--wait")
    assert (
        f"remove the old CA from the CA bundle of {site.target}"
        in command("rotate", SERVICE, *leak, "--dry-run").stdout
    )
    preview = command("rotate", *team, *leak, "--dry-run").stdout
    assert preview.endswith("5 certificates: 5 would be rotated (dry run: nothing was changed)\n")
    assert "remove the old certificate" in preview
    assert "would not finish" not in preview
    assert "nothing was rotated" in command("rotate", "-l", "team=typo", "--ca", expect=1).log
    assert versions() == before

    declare(site, "broken", labels, service="broken", caSecret="absent", externalCa=True)
    rotate = command("rotate", *team, *leak, expect=1)
    assert rotate.stdout.endswith("6 certificates: 5 rotated, 1 failed\n"), rotate.stdout + rotate.log
    assert rotate.lines(f"failed for servingcertificate {site.namespace}/broken")
    asked = sorted(each.name for each in site.audit.writes() if each.account == "admin" and each.status == 200)
    assert [name for name in asked if not name.startswith("batch")] == ["api-tls", TLS_SECRET, "root-tls"]
    assert site.secret("batch-tls")["tls.crt"] == old.pop("batch-tls")
    for secret, leaf in old.items():
        assert site.secret(secret)["tls.crt"] != leaf
        assert len(certs.parse(site.secret(secret)["ca.crt"])) == 1
    assert not certs.verifies(old[TLS_SECRET], site.bundle(), site.dns_name)
    assert site.is_sound()

    leaf = site.secret("db-tls")["tls.crt"]
    command("rotate", "scert/db", "--leaf")
    eventually("db has a new leaf", lambda: site.secret("db-tls")["tls.crt"] != leaf)


def test_the_server_of_a_certificate_that_shares_the_ca_is_checked_too(site):
    labels = {"team": site.namespace}
    install_crd(site.api)
    opt_in(site)
    declare(site, "db", labels, service="db")
    start_operator(site)
    wait_reason(site, name="db")
    declare(site, labels=labels, caSecret="db-ca")
    wait_reason(site)
    site.webhook.server.load(site.leaf(), site.secret()["tls.key"])

    access = ("--kubeconfig", site.cluster.kubeconfig(site.keeper.admin().token), "-n", site.namespace)
    rotate = certkeeper("rotate", *access, "-l", "team", "--ca", "--retire-after", "1s", "--wait")
    assert rotate.stdout.endswith("2 certificates: 1 rotated, 1 failed\n"), rotate.stdout + rotate.log
    assert rotate.exit_code == 1
    assert rotate.lines(f"{site.namespace}/{SERVICE}", "calls now fail", site.address)
    assert not rotate.lines("the other certificates")

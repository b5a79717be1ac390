"""certkeeper rotate."""

import re

import pytest

from support import certs
from support.declared import declare, install_crd, opt_in, start_operator, wait_reason
from support.product import QUICK, certkeeper
from support.remedies import follow_remedy
from support.site import CA_SECRET, SERVICE, TLS_SECRET
from support.wait import consistently, eventually


def annotations(site):
    return site.api.get(site.path("Secret", TLS_SECRET))["metadata"].get("annotations", {})


def test_each_call_brings_one_leaf(site):
    site.keeper.run(*QUICK)
    site.wait_sound()
    leaves = [site.leaf()]
    for _ in range(2):
        assert "the new leaf is in the TLS Secret" in site.keeper.finish("rotate", "--leaf", "--wait").stdout
        leaves.append(site.leaf())
    assert len(set(leaves)) == 3
    assert len({certs.signer_id(leaf) for leaf in leaves}) == 1
    consistently("no further leaf is issued", lambda: site.leaf() == leaves[-1], 1)


def test_a_new_ca_is_awaited_and_planned_waits_do_not_count(site):
    site.keeper.run("--propagation-delay", "12s")
    site.wait_sound()
    old = site.leaf()
    rotate = site.keeper.finish("rotate", "--ca", "--wait", "--timeout", "10s")
    assert "every target has the new CA" in rotate.stdout
    assert certs.signer_id(site.leaf()) != certs.signer_id(old)
    assert certs.verifies(old, site.bundle(), site.dns_name)


def test_a_leaked_key_is_gone_when_it_returns(site):
    site.set_bundle(certs.make_ca("Lost long ago").pem)
    site.keeper.run(*QUICK)
    site.webhook.mount_secret(lag=0.5)
    with site.webhook.traffic():
        old = site.leaf()
        rotate = site.keeper.finish("rotate", "--ca", "--retire-after", "6s", "--wait")
        assert len(certs.parse(site.bundle())) == 1
        assert not certs.verifies(old, site.bundle() + site.secret()["ca.crt"], site.dns_name)
    assert rotate.stdout.endswith("the old CA is removed from every target\n")
    assert not rotate.log

    site.rotate("ca")
    assert re.search(r"retires in \d+d", site.keeper.finish("status").stdout), (
        "the next request inherited --retire-after"
    )


def test_a_server_that_never_reloads_fails_the_command(site):
    site.keeper.run(*QUICK)
    site.wait_sound()
    site.webhook.server.load(site.leaf(), site.secret()["tls.key"])
    retire = ("--ca", "--retire-after", "1s", "--wait")
    assert site.keeper.finish("rotate", *retire, expect=1).lines("calls now fail", site.address)
    eventually("they do", lambda: "unknown authority" in (site.webhook.call() or ""))
    assert site.keeper.finish("rotate", *retire, "--force").lines("WARN", "calls now fail")
    site.webhook.mount_secret()
    site.webhook.wait_working()


def test_servers_that_are_not_checked_get_a_warning(site):
    site.keeper.run(*QUICK)
    site.wait_sound()
    retire = ("--ca", "--retire-after", "1s")
    assert site.keeper.finish("rotate", *retire, "--wait").lines("ServersNotChecked", site.address)
    assert site.keeper.finish("rotate", *retire).lines("ServersNotChecked")


def test_a_mistyped_target_and_the_real_caller_are_named(site):
    site.keeper.flags[-1] = "validatingwebhookconfiguration/tpyo"
    site.keeper.run(*QUICK)
    eventually("a leaf is stored", site.leaf)
    rotate = site.keeper.finish("rotate", "--ca", "--wait")
    assert rotate.lines("tpyo does not exist")
    assert rotate.lines(site.target, "does not trust the leaf")


def test_a_leaf_that_must_wait_for_the_switch_says_so(site):
    site.create_secret(CA_SECRET, certs.make_ca("old").secret_data)
    site.keeper.run("--propagation-delay", "1h")
    site.wait_sound()
    site.edit_secret(CA_SECRET, certs.make_ca("new").secret_data)
    eventually("the new CA is published", lambda: len(certs.parse(site.bundle())) == 2)
    rotate = site.keeper.finish("rotate", "--leaf")
    assert re.search(r"will come from the new CA.*\(about (59m|1h)", rotate.stdout)
    assert not rotate.log
    assert "Propagating" in site.keeper.finish("status").stdout

    site.delete_secret(CA_SECRET)
    assert site.keeper.finish("rotate", "--leaf").lines("has to wait", f"{CA_SECRET} does not exist")


def test_a_shared_ca_is_rotated_through_its_owner(site):
    site.keeper.run(*QUICK)
    site.wait_sound()
    sharing = ("--tls-secret", "second-tls", "--ca-secret", CA_SECRET)
    site.keeper.run(*QUICK, *sharing)
    old = eventually("the second leaf is stored", lambda: site.secret("second-tls"))["tls.crt"]
    follow_remedy(site, site.keeper.finish("rotate", "--ca", *sharing, expect=1).log)
    eventually("it has a new CA", lambda: certs.signer_id(site.secret("second-tls")["tls.crt"]) != certs.signer_id(old))


def test_remedies_for_a_serving_certificate_name_its_fields(site):
    install_crd(site.api)
    declare(site)
    site.keeper.flags = ["--namespace", site.namespace, SERVICE]
    assert "the operator" in site.keeper.finish("rotate", "--leaf", expect=1).log
    site.create_secret(TLS_SECRET, certs.make_leaf(certs.make_ca("Company"), site.dns_name).secret_data)
    assert "set spec.adopt" in site.keeper.finish("rotate", "--leaf", expect=1).log


def test_ensure_issues_the_certificate_that_rotate_misses(site):
    assert "`certkeeper ensure`" in site.keeper.finish("rotate", "--leaf", expect=1).log
    site.keeper.ensure()
    site.keeper.finish("rotate", "--leaf", "--timeout", "100ms")


def test_the_operator_honours_it(site):
    install_crd(site.api)
    opt_in(site)
    declare(site)
    start_operator(site)
    wait_reason(site)
    old = site.leaf()
    site.keeper.flags = ["--namespace", site.namespace, SERVICE]
    site.keeper.finish("rotate", "--ca", "--retire-after", "1s", "--wait")
    assert site.is_sound()
    assert not certs.verifies(old, site.bundle(), site.dns_name)


def test_a_request_that_nothing_picks_up_waits_for_ensure(site):
    site.keeper.ensure(*QUICK)
    old = site.leaf()
    waited = site.keeper.finish("rotate", "--ca", "--retire-after", "1s", "--wait", "--timeout", "1s", expect=1)
    assert "no controller has picked up the request" in waited.log
    assert "no controller has picked up the request" in site.keeper.finish("rotate", "--ca", "--timeout", "1s").log
    assert annotations(site)["certkeeper.dev/rotate-ca"].endswith(",retire-after=1s"), "the first request was weakened"

    site.keeper.ensure(*QUICK)
    assert certs.signer_id(site.leaf()) != certs.signer_id(old)


def test_force_goes_past_a_target(site):
    site.keeper.ensure(*QUICK)
    old = site.leaf()
    stuck = site.create({"kind": "ConfigMap", "metadata": {"name": "stuck"}, "immutable": True})
    site.keeper.flags += ["--inject", f"configmap/{stuck['metadata']['name']}"]
    site.keeper.run(*QUICK)

    waiting = site.keeper.start("rotate", "--ca", "--wait")
    eventually(
        "rotate names the target", lambda: f"to be added to configmap/{site.namespace}/stuck\n" in waiting.stdout
    )
    assert site.leaf() == old
    site.keeper.finish("rotate", "--ca", "--force", "--wait")
    assert certs.signer_id(site.leaf()) != certs.signer_id(old)
    assert waiting.wait() == 0


def test_the_users_ca_is_refused_but_its_leaf_is_not(site):
    site.create_secret(CA_SECRET, certs.make_ca("Company").secret_data)
    site.keeper.run(*QUICK)
    site.wait_sound()
    assert "put the new CA there" in site.keeper.finish("rotate", "--ca", expect=1).log
    assert "certkeeper.dev/rotate-ca" not in annotations(site)
    old = site.leaf()
    site.keeper.finish("rotate", "--leaf", "--wait")
    assert site.leaf() != old


def test_a_leaf_that_is_not_ours_is_refused(site):
    assert "no certificate to rotate" in site.keeper.finish("rotate", "--leaf", expect=1).log
    site.create_secret(TLS_SECRET, certs.make_leaf(certs.make_ca("Company"), site.dns_name).secret_data)
    assert "--adopt" in site.keeper.finish("rotate", "--leaf", expect=1).log
    assert not site.audit.writes()


def test_a_misspelt_option_is_told_of_and_holds_up_no_leaf(site):
    keeper = site.keeper.run()
    site.wait_sound()
    ca = site.secret(CA_SECRET)["tls.crt"]
    site.api.merge(
        site.path("Secret", TLS_SECRET), {"metadata": {"annotations": {"certkeeper.dev/rotate-ca": "retire_after=1s"}}}
    )
    keeper.wait_log("is not a known option")
    site.rotate("leaf")
    assert site.secret(CA_SECRET)["tls.crt"] == ca


def test_a_new_leaf_takes_the_controllers_flags(site):
    site.keeper.run("--retire-after", "1h")
    site.wait_sound()
    old = site.leaf()
    assert site.keeper.finish("rotate", "--leaf", "--retire-after", "1h", "--wait").lines("ignoring --retire-after")
    assert site.leaf() != old


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([SERVICE], "one of --leaf and --ca"),
        ([SERVICE, "--leaf", "--ca"], "one of --leaf and --ca"),
        ([SERVICE, "--leaf", "--force"], "rotate the CA"),
        ([SERVICE, "--ca", "--retire-after", "soon"], "--retire-after"),
        (["--ca"], "name the certificate"),
        (["--ca", "-A", SERVICE], "--all-namespaces cannot be combined"),
        (["--ca", "-l", "team in shop"], "--selector"),
        (["--ca", "-A", "-l", ""], "--selector: it is empty"),
    ],
)
def test_wrong_usage(arguments, complaint):
    refused = certkeeper("rotate", *arguments)
    assert refused.exit_code == 2
    assert complaint in refused.log

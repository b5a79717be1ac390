"""ServingCertificates: their life from creation on."""

import pytest

from support import certs, manifests
from support.api import path_of
from support.declared import (
    INJECT_FROM,
    INJECT_LABEL,
    KIND,
    declare,
    edit,
    install_crd,
    opt_in,
    start_operator,
    status_of,
    wait_event,
    wait_reason,
)
from support.product import certkeeper
from support.site import CA_SECRET, SERVICE, TLS_SECRET
from support.wait import eventually


@pytest.fixture(autouse=True)
def crd(cluster):
    install_crd(cluster.api)


def test_a_declared_certificate_is_issued_in_three_writes_and_injected_only_on_request(site):
    start_operator(site)
    declare(site)

    assert wait_reason(site)["status"] == "True"
    status = status_of(site)
    assert status["renewalTime"] < status["notAfter"] < status["caRenewalTime"] < status["caNotAfter"]
    site.wait_silent()
    assert [write.name for write in site.audit.writes()] == [CA_SECRET, TLS_SECRET, SERVICE]
    assert not site.bundle()
    assert not site.events()
    table = site.cluster.kubectl("get", "servingcertificates", "-n", site.namespace).stdout
    assert all(word in table for word in ["READY", "True", TLS_SECRET])

    opt_in(site)
    site.wait_sound()
    eventually("the status lists it", lambda: status_of(site).get("targets") == [{"name": site.target, "inSync": True}])
    assert not site.audit.forbidden()


def test_no_call_fails_over_rotations_edits_and_losses(site):
    start_operator(site)
    opt_in(site)
    declare(site)
    site.webhook.mount_secret()
    with site.webhook.traffic():
        first = site.leaf()
        site.api.merge(site.path(KIND, SERVICE), {"metadata": {"annotations": {"certkeeper.dev/rotate-ca": "1"}}})
        second = site.wait_new_signer(first)
        edit(site, dnsNames=["More.example.com."])
        assert "more.example.com" in certs.names(site.wait_new_leaf(second))
        site.delete_secret(CA_SECRET, TLS_SECRET)
        site.webhook.wait_serving(site.wait_new_signer(second))
    site.set_bundle(b"")
    site.wait_sound()
    wait_event(site, "CaIssued", SERVICE)


def test_conversion_webhooks_and_config_maps_opt_in_and_a_target_takes_several_certificates(site):
    annotations = {INJECT_FROM: f"{site.namespace}/{SERVICE},{site.namespace}/other"}
    crd = manifests.converted_crd(f"{site.namespace}.example.com", site.client_config)
    crd["metadata"]["annotations"] = annotations
    labelled = {"kind": "ConfigMap", "metadata": {"name": "trust", "annotations": annotations, "labels": INJECT_LABEL}}
    unlabelled = site.create({"kind": "ConfigMap", "metadata": {"name": "unwatched", "annotations": annotations}})
    paths = [path_of(site.create(each)) for each in (crd, labelled)]
    start_operator(site)
    declare(site)
    declare(site, "other")

    wait_reason(site)
    wait_reason(site, name="other")
    both = {certs.first(site.secret(name)["ca.crt"]) for name in (TLS_SECRET, "other-tls")}
    assert len(both) == 2
    assert [set(certs.parse(site.bundle(path))) for path in paths] == [both, both]
    assert not site.bundle(path_of(unlabelled))
    site.wait_silent()


def test_a_restart_writes_nothing_and_renewals_are_spread(site):
    names = [f"cert-{number}" for number in range(8)]
    first = start_operator(site)
    for name in names:
        declare(site, name)
    for name in names:
        wait_reason(site, name=name)
    assert len({status_of(site, name)["renewalTime"] for name in names}) == len(names)
    site.wait_silent()
    first.stop()
    before = site.audit.requests()

    second = start_operator(site, listen=True)
    eventually("all are judged", lambda: second.metric("certkeeper_certificate_sound") == len(names))
    site.wait_silent()

    assert {request.verb for request in site.audit.requests()[len(before) :]} == {"list", "watch"}


def test_a_backlog_gets_its_secrets_first_in_three_writes_each_and_no_reads(site):
    names = [f"cert-{number}" for number in range(120)]
    for name in names:
        declare(site, name)

    start_operator(site, "--workers", "1")

    for name in names:
        wait_reason(site, name=name)
    site.wait_silent()
    written = [write.name for write in site.audit.writes()]
    assert sorted(written) == sorted(name + suffix for name in names for suffix in ("", "-ca", "-tls"))
    assert set(written[-len(names) :]) == set(names)
    assert not [request for request in site.audit.requests() if request.verb == "get"]


def test_a_users_ca_is_only_signed_with_and_followed(site):
    old, new = certs.make_ca("old"), certs.make_ca("new")
    site.create_secret("company", old.secret_data)
    start_operator(site)
    opt_in(site)
    declare(site, caSecret="company")
    site.webhook.mount_secret()
    with site.webhook.traffic():
        assert certs.verifies(site.leaf(), old.pem, site.dns_name)
        site.delete_secret("company")
        assert "company" in wait_reason(site, "CAFailed")["message"]
        site.create_secret("company", new.secret_data)
        eventually("the new CA signs", lambda: certs.verifies(site.leaf(), new.pem, site.dns_name))
        site.webhook.wait_serving(site.leaf())
    wait_reason(site)
    assert not site.audit.writes("company")


@pytest.mark.parametrize("starts", ["before", "after"])
def test_a_users_leaf_gets_no_ca_and_a_placeholder_is_filled(site, starts):
    ca = certs.make_ca("theirs")
    site.create_secret(TLS_SECRET, {**certs.make_leaf(ca, site.dns_name).secret_data, "ca.crt": ca.pem})
    site.create_secret("blank-tls", {}, "Opaque")
    if starts == "before":
        start_operator(site, listen=True).wait_ready()
    opt_in(site)
    declare(site)
    declare(site, "blank")
    if starts == "after":
        start_operator(site)

    wait_reason(site)
    wait_reason(site, name="blank")
    assert site.bundle() == ca.pem
    assert not site.audit.writes(CA_SECRET) + site.audit.writes(TLS_SECRET)
    assert site.secret("blank-tls")["tls.crt"]


def test_a_certificate_that_names_anothers_ca_follows_its_rotation(site):
    start_operator(site)
    declare(site, "keeper")
    wait_reason(site, name="keeper")
    opt_in(site)
    declare(site, caSecret="keeper-ca")
    site.webhook.mount_secret()
    with site.webhook.traffic():
        assert len(site.audit.writes("keeper-ca")) == 1
        first = site.leaf()
        site.request_rotation("ca", on="keeper-ca")
        site.webhook.wait_serving(site.wait_new_signer(first))
    assert certs.signer_id(site.leaf()) == certs.signer_id(site.secret("keeper-tls")["tls.crt"])
    site.wait_silent()


def test_a_broken_certificate_names_its_phase_backs_off_and_leaves_the_operator_ready(site):
    site.create_secret("frozen-tls", {}, "Opaque")
    site.api.merge(site.path("Secret", "frozen-tls"), {"immutable": True})
    site.create_secret("junk-ca", {"tls.crt": b"junk", "tls.key": b"junk"})
    opt_in(site, "stranger")
    operator = start_operator(site, listen=True)
    for name in ("frozen", "junk", SERVICE):
        declare(site, name)
    declare(site, "stranger", service="stranger")

    assert "immutable" in wait_reason(site, "LeafFailed", "frozen")["message"]
    assert "junk-ca" in wait_reason(site, "CAFailed", "junk")["message"]
    assert site.dns_name in wait_reason(site, "TrustFailed", "stranger")["message"]
    wait_reason(site)
    assert operator.get("/readyz")[0] == 200
    attempts = eventually("four attempts", lambda: found if len(found := site.audit.writes("frozen-tls")) > 3 else None)
    assert attempts[3].time - attempts[0].time >= 0.5 + 1 + 2

    site.delete_secret("frozen-tls")
    wait_reason(site, name="frozen")


def test_a_standby_takes_over(site):
    leader = start_operator(site, "--leader-elect", listen=True)
    eventually("it leads", lambda: leader.metric("leader_election_master_status") == 1)
    standby = start_operator(site, "--leader-elect", listen=True)
    standby.wait_ready()
    declare(site)
    wait_reason(site)
    assert not standby.lines("issued")

    leader.stop()
    old = site.leaf()
    site.delete_secret(TLS_SECRET)

    site.wait_new_leaf(old)
    standby.wait_log("issued a leaf")


def test_probing_works_under_the_roles_for_it(site):
    operator = start_operator(site, "--probe", "--probe-interval", "1s", listen=True)
    opt_in(site)
    declare(site, probe=True)
    wait_reason(site)
    impostor = certs.make_leaf(certs.make_ca("stranger"), site.dns_name)
    site.webhook.server.load(impostor.pem, impostor.key)

    eventually("the server is reported", lambda: operator.metric("certkeeper_probe_server_stale") == 1)
    assert not site.audit.forbidden()


def test_a_certificate_that_renames_its_tls_secret_keeps_its_ca(site):
    start_operator(site)
    declare(site, tlsSecret=SERVICE)
    wait_reason(site)

    edit(site, tlsSecret=TLS_SECRET)
    wait_reason(site)

    assert certs.signer_id(site.leaf()) == certs.signer_id(site.secret(SERVICE)["tls.crt"])
    status = certkeeper(
        "status", "--kubeconfig", site.cluster.kubeconfig(site.cluster.admin_token), "-n", site.namespace, SERVICE
    )
    assert TLS_SECRET in status.stdout
    site.rotate("ca")


def test_a_leaked_shared_ca_leaves_the_targets_of_all_that_sign_with_it(site):
    start_operator(site)
    declare(site, "keeper")
    wait_reason(site, name="keeper")
    opt_in(site)
    declare(site, caSecret="keeper-ca")
    site.wait_sound()
    leaked = certs.first(site.bundle())

    site.request_rotation("ca", retire_after="1s", on="keeper-ca")

    eventually("the old CA is gone", lambda: leaked not in certs.parse(site.bundle()))
    assert site.is_sound()


def test_rsa_certificates_take_turns_and_all_are_issued(site):
    names = [f"cert-{number}" for number in range(4)]
    for name in names:
        declare(site, name, keyAlgorithm="rsa-2048")

    start_operator(site, "--workers", "2")

    for name in names:
        wait_reason(site, name=name)
    issued = [write.name.rsplit("-", 1)[0] for write in site.audit.writes() if write.resource == "secrets"]
    assert issued[::2] == issued[1::2]


def test_a_target_that_names_no_certificate_is_reported(site):
    opt_in(site, "mistyped")
    start_operator(site).wait_log("WARN", site.target, f"{site.namespace}/mistyped", "does not exist")


@pytest.mark.parametrize("first", [TLS_SECRET, "unusual"])
def test_a_service_names_the_secret_that_its_certificate_has_now(site, first):
    start_operator(site)
    declare(site, tlsSecret=first)
    declare(site, "other", service="other")
    wait_reason(site)
    edit(site, tlsSecret="renamed")
    wait_reason(site)
    site.keeper.flags = ["--namespace", site.namespace, "--service", SERVICE]
    assert f"{site.namespace}/renamed" in site.keeper.finish("rotate", "--leaf", "--wait").stdout

    wait_reason(site, name="other")
    edit(site, tlsSecret="other-tls")
    wait_reason(site, "SecretConflict")
    assert site.keeper.finish("rotate", "--leaf", expect=1).lines("already belongs to", "other")

"""cert-manager's Certificates and issuers: what is issued, what is reported, and renewals under traffic."""

import functools
import time
from datetime import UTC, datetime, timedelta

import pytest

from support import certs
from support.declared import wait_event
from support.mutual import Peers
from support.site import TLS_SECRET
from support.stand_in import (
    add_certificate,
    add_issuer,
    ask_for_injection,
    edit_certificate,
    renew,
    start_stand_in,
    status_of,
    wait_ready,
    wait_revision,
)
from support.wait import consistently, eventually

pytestmark = pytest.mark.usefixtures("cert_manager_crds")


def events_of(site, name):
    return [each for each in site.events() if each["regarding"]["name"] == name]


def seconds(timestamp):
    return datetime.fromisoformat(timestamp).timestamp()


def test_objects_in_any_order_become_ready_and_then_rest(site):
    operator = start_stand_in(site, listen=True)
    ask_for_injection(site, "hook")
    keystore = {"create": True, "passwordSecretRef": {"name": "password", "key": "value"}}
    add_certificate(
        site,
        "hook",
        "root",
        dnsNames=[site.dns_name],
        privateKey={},
        renewBefore="240h",
        keystores={"pkcs12": keystore},
    )
    waiting = wait_ready(site, "hook", "DoesNotExist")
    assert waiting["Issuing"]["status"] == "True"
    assert f"issuer {site.namespace}/root does not exist" in waiting["Ready"]["message"]
    add_issuer(site, "root", ca={"secretName": "root-tls"})
    wait_ready(site, "root", "ErrGetKeyPair", "Issuer")
    add_certificate(site, "root", "self", isCA=True, commonName="root", duration="8760h")
    add_issuer(site, "self", selfSigned={})
    assert "/password does not exist" in wait_ready(site, "hook", "MissingData")["Ready"]["message"]
    site.create_secret("password", {"value": b"changeit"}, "Opaque")

    status = wait_revision(site, "hook", 1)
    assert "keystore.p12" in site.secret()
    wait_ready(site, "root", "KeyPairVerified", "Issuer")
    wait_ready(site, "self", "IsReady", "Issuer")
    assert site.is_sound()
    assert site.secret()["ca.crt"] == site.secret("root-tls")["tls.crt"]
    assert site.secret()["tls.key"].startswith(b"-----BEGIN RSA PRIVATE KEY-----")
    assert seconds(status["notAfter"]) == certs.expiry(site.leaf())
    assert seconds(status["notAfter"]) - seconds(status["renewalTime"]) == 240 * 3600
    eventually("the issuance is announced", lambda: any("successfully" in e["note"] for e in events_of(site, "hook")))
    labels = {"name": "hook", "issuer_name": "root"}
    for metric, wanted in {"certificate": labels, "issuer": {"name": "root"}}.items():
        ready = functools.partial(operator.metric, f"certmanager_{metric}_ready_status", condition="True", **wanted)
        eventually(f"the {metric} counts as ready", ready)
    assert operator.metric("certmanager_certificate_expiration_timestamp_seconds", **labels) == certs.expiry(
        site.leaf()
    )

    site.wait_silent(1)
    operator.stop()
    writes = len(site.audit.writes())
    start_stand_in(site).wait_log("the caches have loaded", "cert-manager")
    site.wait_silent(1)
    assert len(site.audit.writes()) == writes
    assert not site.audit.forbidden()


def test_a_self_signed_certificate_is_renewed_changed_and_lost_without_a_failed_call(site):
    add_issuer(site, "self", selfSigned={})
    add_certificate(site, "hook", "self", dnsNames=[site.dns_name])
    ask_for_injection(site, "hook")
    operator = start_stand_in(site)
    wait_revision(site, "hook", 1)
    assert site.secret()["ca.crt"] == site.leaf()
    site.webhook.mount_secret(lag=0)

    with site.webhook.traffic():
        old = site.leaf()
        renew(site, "hook")
        eventually("the successor is published", lambda: len(certs.parse(site.bundle())) == 2)
        operator.stop()
        start_stand_in(site)
        wait_revision(site, "hook", 2)
        assert site.leaf() != old
        assert len(certs.parse(site.bundle())) == 2

        edit_certificate(site, "hook", dnsNames=[site.dns_name, "more.example.com"])
        wait_revision(site, "hook", 3)
        assert "more.example.com" in certs.names(site.leaf())

        site.delete_secret(TLS_SECRET)
        wait_revision(site, "hook", 4)
        site.webhook.wait_serving(site.leaf())


def test_leaves_follow_their_root_through_an_intermediate_without_a_failed_handshake(site):
    peer = {"usages": ["server auth", "client auth", "digital signature"]}
    add_issuer(site, "self", selfSigned={})
    add_certificate(site, "root", "self", isCA=True, commonName="root", duration="8760h")
    add_issuer(site, site.namespace, "ClusterIssuer", ca={"secretName": "root-tls"})
    cluster_issuer = {"name": site.namespace, "kind": "ClusterIssuer"}
    add_certificate(site, "middle", "", issuerRef=cluster_issuer, isCA=True, commonName="middle", duration="4380h")
    add_issuer(site, "middle", ca={"secretName": "middle-tls"})
    add_certificate(site, "hook", "middle", dnsNames=[site.dns_name], **peer)
    add_certificate(site, "direct", "", issuerRef=cluster_issuer, commonName="direct", **peer)
    ask_for_injection(site, "hook")
    operator = start_stand_in(site)
    for name in ("root", "middle", "hook", "direct"):
        wait_revision(site, name, 1)
    wait_ready(site, site.namespace, "KeyPairVerified", "ClusterIssuer")
    assert len(certs.parse(site.leaf())) == 2
    site.webhook.mount_secret(lag=0)
    peers = Peers(site, {TLS_SECRET: 0, "direct-tls": 0.5})

    with site.webhook.traffic(), peers.traffic():
        old = peers.signers()
        renew(site, "root")
        eventually("both leaves are from new CAs", lambda: peers.switched_from(old))
        for name in ("root", "middle", "hook", "direct"):
            wait_revision(site, name, 2)
        assert certs.verifies(site.leaf(), site.secret("root-tls")["tls.crt"], site.dns_name)

        renew(site, "middle")
        wait_revision(site, "hook", 3)
        assert certs.parse(site.leaf())[1] == certs.first(site.secret("middle-tls")["tls.crt"])
        assert status_of(site, "direct")["revision"] == 2

    # The root's own Certificate re-creates its Secret, so those that sign with it have nothing to warn of.
    site.delete_secret("root-tls")
    wait_revision(site, "root", 3)
    wait_revision(site, "direct", 3)
    assert operator.lines("WaitingForCa") == operator.lines("WaitingForCa", " INFO ")
    assert not [each for each in site.events() if each["reason"] == "WaitingForCa"]

    site.api.delete(site.path("Certificate", "root"))
    eventually("it is forgotten", lambda: operator.metric("certkeeper_certificate_sound", name="root-tls") is None)
    site.delete_secret("root-tls")
    operator.wait_log("ERROR", "WaitingForCa", "root-tls does not exist")


def test_renewal_follows_renew_before_its_policy_and_its_windows(site):
    ca = certs.make_ca("company")
    site.create_secret("company", ca.secret_data)
    add_issuer(site, "company", ca={"secretName": "company"})
    expired = certs.make_leaf(ca, "old.test", age=timedelta(minutes=30), lifetime=timedelta(minutes=-10))
    site.create_secret("old-tls", expired.secret_data)
    add_certificate(site, "old", "company", dnsNames=["old.test"], renewal={"policy": "Disabled"})
    soon = {"commonName": "soon", "duration": "1h", "renewBefore": "59m58s"}
    later = (datetime.now(UTC) + timedelta(minutes=30)).replace(second=0, microsecond=0)
    add_certificate(site, "due", "company", **soon)
    add_certificate(site, "never", "company", renewal={"policy": "Disabled"}, **soon)
    for name, cron in {"open": "* * * * *", "later": f"{later.minute} * * * *", "closed": "0 0 30 2 *"}.items():
        add_certificate(site, name, "company", renewal={"windows": [{"cron": cron, "windowDuration": "1m"}]}, **soon)
    add_certificate(site, "share", "company", commonName="share", duration="100h", renewBeforePercentage=10)
    start_stand_in(site)

    for name in ("due", "open", "closed"):
        eventually(f"{name} is renewed", lambda: status_of(site, name).get("revision", 0) > 2)  # noqa: B023
    wait_ready(site, "closed", "WindowError")
    assert "renewalTime" not in wait_revision(site, "never", 1)
    assert seconds(wait_revision(site, "later", 1)["renewalTime"]) == later.timestamp()
    share = wait_revision(site, "share", 1)
    assert seconds(share["notAfter"]) - seconds(share["renewalTime"]) == pytest.approx(10 * 3600, abs=10)
    assert "Issuing" not in wait_ready(site, "old", "Expired")
    assert site.secret("old-tls") == expired.secret_data
    renew(site, "old")
    wait_revision(site, "old", 1)


def test_what_we_cannot_serve_is_said_and_left_alone(site):
    add_issuer(site, "self", selfSigned={})
    add_issuer(site, "acme", acme={"server": "https://acme.invalid"})
    add_issuer(site, "loop", ca={"secretName": "other-tls"})
    add_issuer(site, "other", ca={"secretName": "loop-tls"})
    add_certificate(site, "public", "acme", dnsNames=["example.com"])
    add_certificate(site, "plugin", "", issuerRef={"name": "a", "group": "example.com"}, dnsNames=["example.com"])
    add_certificate(site, "first", "self", commonName="first", revisionHistoryLimit=3)
    add_certificate(site, "second", "self", commonName="second", secretName="first-tls")
    add_certificate(site, "unknown", "self", commonName="unknown", futureField=True)
    add_certificate(site, "loop", "loop", commonName="loop", isCA=True)
    add_certificate(site, "other", "other", commonName="other", isCA=True)
    start_stand_in(site)

    wait_ready(site, "first")
    assert "revisionHistoryLimit" in wait_event(site, "FieldWithoutEffect", "first")["note"]
    assert "/first" in wait_ready(site, "second", "IncorrectCertificate")["Ready"]["message"]
    assert "spec.futureField" in wait_ready(site, "unknown", "InvalidSpec")["Ready"]["message"]
    assert "is circular" in wait_ready(site, "loop", "InvalidSpec")["Ready"]["message"]
    assert "acme" in wait_event(site, "UnsupportedIssuer", "public")["note"]
    assert "example.com" in wait_event(site, "UnsupportedIssuer", "plugin")["note"]

    edit_certificate(site, "public", dnsNames=["www.example.com"])
    site.api.delete(site.path("Certificate", "first"))
    wait_ready(site, "second")
    assert certs.first(site.secret("first-tls")["tls.crt"]).subject.rfc4514_string() == "CN=second"
    assert [each.get("series") for each in events_of(site, "public")] == [None]
    assert [status_of(site, "public"), status_of(site, "plugin"), status_of(site, "acme", "Issuer")] == [{}, {}, {}]
    assert [each["metadata"]["name"] for each in site.api.items(site.path("Secret"))] == ["first-tls"]

    edit_certificate(site, "second", privateKey={"algorithm": "RSA", "rotationPolicy": "Never"})
    assert "rotationPolicy is Never" in wait_ready(site, "second", "SecretMismatch")["Ready"]["message"]


def test_nothing_is_written_while_cert_manager_holds_a_lease_and_its_secret_is_then_kept(site):
    ca = certs.make_ca("company")
    theirs = certs.make_leaf(ca, site.dns_name, lifetime=timedelta(hours=2159))
    site.create_secret("company", ca.secret_data)
    identity = {"cert-manager.io/certificate-name": "hook", "cert-manager.io/issuer-name": "company"}
    data = {"tls.crt": theirs.pem, "tls.key": theirs.traditional_key, "ca.crt": ca.pem}
    site.create_secret(TLS_SECRET, data, annotations=identity)
    add_issuer(site, "company", ca={"secretName": "company"})
    add_certificate(
        site,
        "hook",
        "company",
        commonName=site.dns_name,
        dnsNames=[site.dns_name],
        usages=["digital signature", "server auth"],
    )
    ask_for_injection(site, "hook")

    def hold(name, duration):
        # The holder's clock is a day behind ours.
        renewed = datetime.fromtimestamp(time.time() - 86400, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {"holderIdentity": "cert-manager-0", "leaseDurationSeconds": duration, "renewTime": renewed}
        site.api.apply({"kind": "Lease", "metadata": {"name": name, "namespace": site.namespace}, "spec": spec})

    hold("cert-manager-controller", 3600)
    hold("cert-manager-cainjector-leader-election", 3600)
    operator = start_stand_in(site, listen=True)
    operator.wait_log("standing down")
    operator.wait_ready()
    site.api.delete(site.path("Lease", "cert-manager-controller"))
    consistently("nothing is written", lambda: not site.audit.writes() and not site.events(), 1)
    assert operator.metric("certkeeper_standing_down") == 1

    hold("cert-manager-cainjector-leader-election", 1)
    wait_revision(site, "hook", 1)
    site.wait_sound()
    assert site.secret() == data

    hold("cert-manager-controller", 3600)
    eventually("it stands down again", lambda: operator.metric("certkeeper_standing_down") == 1)
    site.delete_secret(TLS_SECRET)
    consistently("the Secret is left to cert-manager", lambda: not site.secret(), 1)


def test_a_secret_of_another_shards_certificate_is_left_alone(site):
    add_issuer(site, "self", selfSigned={})
    for name in ("first", "second"):
        add_certificate(site, name, "self", commonName=name, secretName=TLS_SECRET)
        site.api.merge(site.path("Certificate", name), {"metadata": {"labels": {"shard": name}}})
    start_stand_in(site, "--selector", "shard=first")
    wait_ready(site, "first")
    start_stand_in(site, "--selector", "shard=second")

    assert "/first" in wait_ready(site, "second", "IncorrectCertificate")["Ready"]["message"]
    assert certs.first(site.leaf()).subject.rfc4514_string() == "CN=first"

"""--probe and --probe-request, against a Service that is reached by its ClusterIP."""

import json

import pytest
import yaml

from support import certs
from support.endpoints import run_isolated
from support.manifests import REVIEW_LABEL
from support.product import QUICK, certkeeper
from support.remedies import follow_remedy
from support.site import CA_SECRET, SERVICE
from support.wait import consistently, eventually
from support.webhook import PORT

PROBE = (*QUICK, "--probe", "--probe-interval", "500ms")
STALE = "certkeeper_probe_server_stale"
FAILING = "certkeeper_probe_request_failing"


def load(site):
    data = site.secret()
    site.webhook.server.load(data["tls.crt"], data["tls.key"])


def notes(site, reason):
    return [event["note"] for event in site.events() if event["reason"] == reason]


def start_probing(site):
    keeper = site.keeper.run(*PROBE, listen=True)
    site.wait_sound()
    load(site)
    eventually("the server is seen to be current", lambda: keeper.metric(STALE, pod=f"{site.address}:{PORT}") == 0)
    return keeper


def test_a_stale_server_is_reported_until_it_reloads(site):
    keeper = start_probing(site)
    site.rotate("leaf")
    [note] = eventually("an Event tells of it", lambda: notes(site, "ServerStale"))
    assert site.address in note
    assert keeper.metric(STALE) == 1
    load(site)
    eventually("the metric clears", lambda: keeper.metric(STALE) == 0)
    assert not site.audit.forbidden()


def test_an_untrusted_server_is_reported(site):
    keeper = start_probing(site)
    stranger = certs.make_leaf(certs.make_ca("Stranger"), site.dns_name)
    site.webhook.server.load(stranger.pem, stranger.key)
    eventually("an Event tells of it", lambda: notes(site, "ServerUntrusted"))
    assert keeper.metric(STALE) == 1


def test_the_port_that_the_webhook_calls_is_probed(site):
    ports = [{"name": "metrics", "port": 443}, {"name": "hook", "port": PORT}]
    site.api.merge(site.path("Service", SERVICE), {"spec": {"ports": ports}})
    start_probing(site)


def test_a_server_holds_the_old_ca_through_a_restart_until_it_reloads(site):
    keeper = start_probing(site)
    with site.webhook.traffic():
        rotate = site.keeper.start("rotate", "--ca", "--retire-after", "1s", "--wait")
        eventually("rotate names the server", lambda: site.address in rotate.stdout)
        shown = json.loads(site.keeper.finish("status", "-o", "json").stdout)
        assert (shown["stage"], shown["waitingFor"]) == ("Held", [f"{site.address}:{PORT}"])

        keeper.kill()
        site.keeper.run(*PROBE, listen=True).wait_ready()
        consistently("the old CA stays", lambda: len(certs.parse(site.bundle())) == 2)
        load(site)
        assert rotate.wait() == 0
        assert len(certs.parse(site.bundle())) == 1


def test_ensure_asks_the_servers_before_it_retires_a_ca(site):
    flags = (*PROBE, "--retire-after", "1ms")
    site.keeper.ensure(*flags)
    load(site)
    site.request_rotation("ca")
    site.keeper.ensure(*flags)
    assert site.keeper.ensure(*flags).lines("still serves")
    assert len(certs.parse(site.bundle())) == 2

    load(site)
    site.keeper.ensure(*flags)
    assert len(certs.parse(site.bundle())) == 1


def test_a_recorded_hold_outlasts_the_process_while_its_server_is_silent(site):
    keeper = start_probing(site)
    site.rotate("ca", retire_after="1s")
    eventually("the hold is told of", lambda: notes(site, "RetirementHeld"))
    keeper.stop()
    site.webhook.server.close()
    site.keeper.ensure(*PROBE)
    assert len(certs.parse(site.bundle())) == 2


def test_a_recorded_hold_stays_while_the_servers_cannot_be_listed(site):
    keeper = start_probing(site)
    site.rotate("ca", retire_after="1s")
    eventually("the hold is reported", lambda: notes(site, "RetirementHeld"))
    keeper.stop()
    site.keeper.ensure(*PROBE, account=site.keeper.account_for(*site.keeper.flags))
    assert len(certs.parse(site.bundle())) == 2


def test_a_silent_server_still_holds_the_old_ca_unless_forced(site):
    start_probing(site)
    site.webhook.server.close()
    site.rotate("ca", retire_after="1s")
    eventually("the hold is told of", lambda: notes(site, "RetirementHeld") and notes(site, "ServerUnreachable"))
    assert len(certs.parse(site.bundle())) == 2
    site.keeper.finish("rotate", "--ca", "--retire-after", "1s", "--force", "--wait")
    assert len(certs.parse(site.bundle())) == 1


def test_the_command_that_a_hold_names_ends_it(site):
    start_probing(site)
    site.rotate("ca", retire_after="1s")
    old = certs.parse(site.bundle())[-1]

    follow_remedy(site, eventually("the hold is reported", lambda: notes(site, "RetirementHeld"))[0])

    eventually("the old CA is gone", lambda: old not in certs.parse(site.bundle()))
    site.wait_sound()


def test_a_missing_service_is_told_of(site):
    site.api.delete(site.path("Service", SERVICE))
    site.keeper.run(*PROBE)
    [note] = eventually("an Event tells of it", lambda: notes(site, "ProbeFailed"))
    assert "does not exist" in note


def test_a_hold_on_the_users_ca_has_a_remedy_that_applies(site):
    site.create_secret(CA_SECRET, certs.make_ca("old").secret_data)
    site.keeper.run(*PROBE, "--retire-after", "1s")
    site.wait_sound()
    load(site)
    site.edit_secret(CA_SECRET, certs.make_ca("new").secret_data)
    assert "turn probing off" in eventually("the hold is told of", lambda: notes(site, "RetirementHeld"))[0]


def test_without_its_rights_the_probe_says_so_and_holds_nothing(site):
    site.keeper.run(*PROBE, account=site.keeper.account_for(*site.keeper.flags))
    [note] = eventually("an Event tells of it", lambda: notes(site, "ProbeFailed"))
    assert "certkeeper rbac" in note
    site.keeper.finish("rotate", "--ca", "--retire-after", "1s", "--wait")


@pytest.mark.parametrize("labels", [{"owner": "probe"}, {}], ids=["allowed", "denied"])
def test_a_probe_request_proves_the_whole_path(site, tmp_path, labels):
    metadata = {"generateName": "probe-", "labels": {REVIEW_LABEL: site.namespace, **labels}}
    request = tmp_path / "request.yaml"
    request.write_text(yaml.safe_dump({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}))
    keeper = site.keeper.run("--probe-request", request, "--probe-interval", "300ms", listen=True)

    [note] = eventually("an Event tells of the failures", lambda: notes(site, "WebhookFailing"))
    assert "failed calling webhook" in note
    assert keeper.metric(FAILING) == 1
    load(site)
    eventually("the metric clears", lambda: keeper.metric(FAILING) == 0)
    assert not site.api.items(site.path("ConfigMap") + f"?labelSelector={REVIEW_LABEL}")


def test_a_probe_request_that_never_reaches_admission_is_no_proof(site, tmp_path):
    request = tmp_path / "request.yaml"
    request.write_text("{apiVersion: v1, kind: Widget, metadata: {name: probe}}")
    site.keeper.run("--probe-request", request, "--probe-interval", "300ms")
    [note] = eventually("an Event tells of it", lambda: notes(site, "ProbeFailed"))
    assert "no such kind" in note


def test_rights_come_only_with_the_flag():
    def resources(*flags):
        printed = certkeeper("rbac", "--service-account", "shop/keeper", "--service", SERVICE, *flags).stdout
        return {
            name for role in yaml.safe_load_all(printed) for rule in role.get("rules", []) for name in rule["resources"]
        }

    assert resources("--probe") - resources() == {"services", "endpointslices"}


def test_real_endpoints():
    run_isolated("isolated_probe.py")

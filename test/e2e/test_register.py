"""run --register."""

import contextlib
import json
import signal

import pytest
import yaml

from example_webhook import WebhookServer
from support import certs, manifests
from support.api import path_to
from support.net import reserve_port
from support.product import QUICK, certkeeper
from support.site import SERVICE
from support.wait import consistently, eventually

API_VERSION = "admissionregistration.k8s.io/v1"


def write(path, *objects):
    path.write_text(yaml.safe_dump_all({"apiVersion": API_VERSION, **each} for each in objects))
    return path


@pytest.fixture
def manifest(site, tmp_path):
    """The site's configuration is in this file, and neither in the cluster nor in the flags."""
    site.api.delete(site.target_path)
    site.keeper.flags = ["--namespace", site.namespace, "--service", SERVICE, "--register", tmp_path / "webhooks.yaml"]
    return write(tmp_path / "webhooks.yaml", site.configuration())


def test_nothing_is_registered_until_the_server_answers_with_our_leaf(site, manifest):
    keeper = site.keeper.run(listen=True)
    keeper.wait_log("waiting for the server", "connection refused")
    keeper.wait_ready()
    stranger = certs.make_leaf(certs.make_ca("Stranger"), site.dns_name)
    site.webhook.server.load(stranger.pem, stranger.key)
    keeper.wait_log("waiting for the server", "Stranger")
    assert not site.api.find(site.target_path)

    site.webhook.mount_secret()
    site.webhook.wait_working()
    assert site.api.get(site.target_path)["metadata"]["generation"] == 1, "it was created without its bundle"
    site.wait_silent()
    assert not site.audit.forbidden()
    assert keeper.stop() == 0
    assert site.api.find(site.target_path)


def test_it_is_restored_and_follows_rotations(site, manifest):
    site.keeper.run(*QUICK)
    site.webhook.mount_secret(lag=0.5)
    site.webhook.wait_working()
    for _ in range(2):
        site.api.delete(site.target_path)
        site.wait_sound()
    with site.webhook.traffic():
        site.webhook.wait_serving(site.rotate("ca"))
    site.wait_silent()


def test_an_existing_configuration_is_updated_once_and_keeps_its_trust(site, manifest):
    earlier = certs.make_ca("Earlier tool").pem
    obsolete = manifests.webhook(site.client_config, site.namespace, "obsolete.example.com")
    site.api.create({**site.configuration(), "webhooks": [*site.configuration()["webhooks"], obsolete]})
    site.set_bundle(earlier)
    keeper = site.keeper.run(*QUICK, "--webhook-timeout", "7s")
    site.webhook.mount_secret()
    keeper.wait_log("updated", site.target)
    [webhook] = site.api.get(site.target_path)["webhooks"]
    assert webhook["timeoutSeconds"] == 7
    assert earlier in site.bundle()

    edited = site.api.set(site.target_path, "/webhooks/0/failurePolicy", "Ignore")
    consistently("an edit stays", lambda: site.api.get(site.target_path) == edited)


def test_a_restart_keeps_the_selector_terms_that_aks_adds_and_changes_nothing(site, manifest):
    ours, aks = ({"key": key, "operator": "NotIn", "values": ["x"]} for key in ("team", "control-plane"))
    configuration = site.configuration()
    configuration["webhooks"][0]["namespaceSelector"] = {"matchExpressions": [ours]}
    write(manifest, configuration)
    first = site.keeper.run()
    site.webhook.mount_secret()
    site.webhook.wait_working()
    assert first.stop() == 0
    edited = site.api.set(site.target_path, "/webhooks/0/namespaceSelector/matchExpressions/-", aks)

    writes = len(site.audit.writes(site.namespace))
    second = site.keeper.run()
    eventually("it has applied the manifest", lambda: len(site.audit.writes(site.namespace)) > writes)
    assert second.stop() == 0
    assert site.api.get(site.target_path) == edited

    write(manifest, site.configuration())
    site.keeper.run().wait_log("updated", site.target)
    assert site.api.get(site.target_path)["webhooks"][0]["namespaceSelector"] == {"matchExpressions": [aks]}


def test_only_the_last_replica_unregisters(site, manifest):
    replicas = [site.keeper.run("--unregister-on-exit", listen=True) for _ in range(4)]
    site.webhook.mount_secret()
    site.webhook.wait_working()
    for replica in replicas:
        replica.wait_ready()
    uid = site.api.get(site.target_path)["metadata"]["uid"]

    replicas.pop().kill()
    assert replicas.pop().stop() == 0
    assert site.api.get(site.target_path)["metadata"]["uid"] == uid

    for replica in replicas:
        replica.send(signal.SIGTERM)
    assert [replica.wait() for replica in replicas] == [0, 0]
    assert not site.api.find(site.target_path)


def test_a_missing_owner_is_warned_of_and_holds_nothing_up(site, manifest):
    keeper = site.keeper.run("--unregister-on-exit", "--leader-elect", "--owner-role", "absent")
    site.webhook.mount_secret()
    site.webhook.wait_working()
    for dependent in ("lease", "validatingwebhookconfiguration"):
        keeper.wait_log("will outlive an uninstall", dependent)
    assert "ownerReferences" not in site.api.get(site.target_path)["metadata"]


def test_a_configuration_that_calls_another_server_is_not_unregistered(site, manifest):
    site.create(site.configuration())
    keeper = site.keeper.run("--server-address", f"127.0.0.1:{reserve_port()}", "--unregister-on-exit")
    keeper.wait_log("waiting for the server")
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    assert keeper.stop(signal.SIGTERM if under_nohup else signal.SIGHUP) == 0
    assert keeper.lines("stays registered", "a different server")
    assert "annotations" not in site.api.get(site.target_path)["metadata"]


def test_a_webhook_that_will_lack_a_bundle_is_warned_of(site, manifest):
    configuration = site.configuration()
    [ours] = configuration["webhooks"]
    stray = {**ours, "name": "stray.example.com", "clientConfig": {"service": {"name": SERVICE, "namespace": "other"}}}
    configuration["webhooks"] += [stray, {**stray, "name": "open.example.com", "failurePolicy": "Ignore"}]
    write(manifest, configuration)
    keeper = site.keeper.run()
    keeper.wait_log("waiting for the server")
    [warning] = keeper.lines("will block")
    assert "stray.example.com" in warning


@pytest.mark.parametrize(
    ("spec", "cause"),
    [({"clusterIP": "None"}, "is headless"), ({"type": "ExternalName", "externalName": "localhost"}, "ExternalName")],
)
def test_a_service_that_only_some_api_servers_can_call_is_warned_of_once(site, manifest, spec, cause):
    port = reserve_port()
    site.api.delete(site.path("Service", SERVICE))
    site.create({"kind": "Service", "metadata": {"name": SERVICE}, "spec": {"ports": [{"port": port}], **spec}})
    site.client_config["service"]["port"] = port
    write(manifest, site.configuration())

    keeper = site.keeper.run()

    eventually("an Event", lambda: any(each["reason"] == "ServiceMayBeUnreachable" for each in site.events()))
    eventually("it has looked again", lambda: sum(each.resource == "services" for each in site.audit.requests()) > 2)
    [warning] = keeper.lines("WARN", cause)
    assert "--enable-aggregator-routing" in warning


def test_local_development_is_one_command(site, manifest, tmp_path):
    mutating = site.configuration(kind=manifests.MUTATING)
    mutating["webhooks"][0]["clientConfig"] = {"service": {"name": SERVICE, "namespace": "system", "path": "/mutate"}}
    items = [{"apiVersion": API_VERSION, **each} for each in (site.configuration(), mutating)]
    manifest.write_text(json.dumps({"kind": "List", "items": [*items, {"kind": "Deployment"}]}))
    site.api.delete(site.path("Service", SERVICE))
    port = reserve_port()

    keeper = site.keeper.run(
        "--server-address", f"127.0.0.1:{port}", "--cert-dir", tmp_path / "certs", "--unregister-on-exit"
    )
    eventually("the files are written", (tmp_path / "certs/tls.crt").exists)
    site.enter_context(contextlib.closing(WebhookServer("127.0.0.1", port))).load_directory(tmp_path / "certs")
    mutating_path = path_to(manifests.MUTATING, site.namespace)
    [webhook] = eventually("both are registered", lambda: site.bundle() and site.api.find(mutating_path))["webhooks"]
    assert webhook["clientConfig"]["url"] == f"https://127.0.0.1:{port}/mutate"
    site.webhook.wait_working()
    assert keeper.lines("skipped", "Deployment")

    assert keeper.stop() == 0
    assert not site.api.find(site.target_path)
    assert not site.api.find(mutating_path)


def test_a_manifest_that_the_api_server_refuses_raises_an_event(site, manifest):
    configuration = site.configuration()
    del configuration["webhooks"][0]["sideEffects"]
    write(manifest, configuration)
    site.keeper.run()
    site.webhook.mount_secret()
    notes = eventually(
        "an Event", lambda: [each["note"] for each in site.events() if each["reason"] == "RegistrationFailed"]
    )
    assert "sideEffects" in notes[0]


def test_ensure_does_not_wait_for_what_run_registers(site, manifest):
    site.keeper.ensure()
    assert site.leaf()
    assert not site.api.find(site.target_path)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--register", "/nonexistent.yaml"], "nonexistent.yaml"),
        (
            ["--register", "FILE", "--namespace", "other"],
            'calls "hook.shop.svc", but the certificate is for hook.other.svc',
        ),
        (["--register", "FILE", "--webhook-timeout", "31s"], "--webhook-timeout"),
        (["--register", "FILE", "--server-address", "laptop"], "--server-address"),
        (["--unregister-on-exit"], "requires --register"),
    ],
)
def test_wrong_usage(tmp_path, flags, complaint):
    webhook = manifests.webhook({"service": {"name": SERVICE, "namespace": "shop"}}, "shop")
    file = write(tmp_path / "webhooks.yaml", manifests.webhook_configuration("shop", webhook))
    refused = certkeeper(
        "run", "-n", "shop", "--service", SERVICE, *(file if word == "FILE" else word for word in flags)
    )
    assert refused.exit_code == 2
    assert complaint in refused.log

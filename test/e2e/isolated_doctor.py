"""doctor and real endpoints. test_doctor.py runs this file in a network namespace that has only `lo`."""

import contextlib
from collections.abc import Iterator

import pytest

from example_webhook import WebhookServer
from support import certs
from support.control_plane import ControlPlane
from support.doctor import add_pod, assert_agreement, diagnose, follow, trust_new_ca
from support.endpoints import PODS, TARGET_PORT, isolated_control_plane, publish
from support.site import SERVICE, TLS_SECRET, Site
from support.wait import eventually
from support.webhook import PORT

# The namespace has no route to this one, as a laptop has none to a Pod.
OUT_OF_REACH = "192.0.2.99"


@pytest.fixture(scope="module")
def cluster() -> Iterator[ControlPlane]:
    with isolated_control_plane() as control_plane:
        yield control_plane


def start_server(site: Site, pod: str, leaf: certs.Identity) -> WebhookServer:
    server = site.enter_context(contextlib.closing(WebhookServer(PODS[pod], TARGET_PORT)))
    server.load(leaf.pem, leaf.key)
    return server


def test_each_ready_endpoint_is_examined(site: Site) -> None:
    leaf = certs.make_leaf(trust_new_ca(site), site.dns_name)
    site.create_secret(TLS_SECRET, leaf.secret_data)
    add_pod(site, "hook-0", TLS_SECRET)
    start_server(site, "hook-0", leaf)

    publish(site, {"hook-0": PODS["hook-0"]}, unready=(PODS["hook-1"],))
    assert not assert_agreement(site, site.webhook.call, None).findings

    publish(site, PODS)
    refused = assert_agreement(site, site.webhook.call, "Unreachable", "connection refused").about("Unreachable")
    assert "pod hook-1" in refused["message"]

    controller = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "hook", "uid": "1", "controller": True}
    add_pod(site, "hook-1", TLS_SECRET, ownerReferences=[controller])
    outdated = start_server(site, "hook-1", certs.make_leaf(certs.make_ca("Former CA"), site.dns_name))
    stale = assert_agreement(site, site.webhook.call, "UnknownAuthority", "unknown authority").about("UnknownAuthority")
    assert "hook-0" not in stale["message"]
    assert stale["remedy"] == f"kubectl delete pod -n {site.namespace} hook-1"
    follow(site, stale["remedy"])
    assert [pod["metadata"]["name"] for pod in site.api.items(site.path("Pod"))] == ["hook-0"]
    # The Pod that takes its place loads the Secret.
    outdated.load(leaf.pem, leaf.key)
    assert not assert_agreement(site, site.webhook.call, None).findings

    publish(site, {}, unready=tuple(PODS.values()))
    assert_agreement(site, site.webhook.call, "Unreachable", "no endpoints available")


def test_a_server_without_tls_is_an_error(site: Site) -> None:
    trust_new_ca(site)
    site.enter_context(contextlib.closing(WebhookServer(PODS["hook-0"], TARGET_PORT)))
    publish(site, {"hook-0": PODS["hook-0"]})
    diagnosis = assert_agreement(site, site.webhook.call, "Unreachable", "EOF")
    assert "TLS handshake" in diagnosis.about("Unreachable")["message"]


def test_out_of_reach_the_mounted_secret_is_judged(site: Site) -> None:
    ca = trust_new_ca(site)
    publish(site, {"hook-0": OUT_OF_REACH})
    unchecked = diagnose(site).about("NotChecked")
    assert "no Secret to check" in unchecked["message"]
    assert "0 of 1 healthy" in follow(site, unchecked["remedy"])

    site.create_secret("database-client", certs.make_client(ca, "hook").secret_data)
    site.create_secret(TLS_SECRET, certs.make_leaf(ca, site.dns_name).secret_data)
    add_pod(site, "hook-0", "database-client", TLS_SECRET)
    diagnosis = diagnose(site)
    assert not diagnosis.codes("error")
    assert f"checked the mounted Secret {TLS_SECRET}" in diagnosis.about("NotChecked")["message"]

    site.edit_secret(TLS_SECRET, certs.make_leaf(certs.make_ca("Other"), site.dns_name).secret_data)
    diagnosis = diagnose(site)
    assert (diagnosis.codes("error"), diagnosis.codes("warning")) == ({"UnknownAuthority"}, {"NotChecked"})


def test_a_service_that_only_one_way_of_routing_can_call(site: Site) -> None:
    def replace_service(each: Site, **spec: object) -> None:
        each.api.delete(each.path("Service", SERVICE))
        each.create({"kind": "Service", "metadata": {"name": SERVICE}, "spec": {"ports": [{"port": PORT}], **spec}})

    def make_headless(each: Site) -> None:
        server.load(*certs.make_leaf(trust_new_ca(each), each.dns_name).secret_data.values())
        replace_service(each, clusterIP="None")
        publish(each, {"hook-0": PODS["hook-0"]})

    server = site.enter_context(contextlib.closing(WebhookServer(PODS["hook-0"], TARGET_PORT)))
    make_headless(site)
    assert assert_agreement(site, site.webhook.call, None).codes("warning") == {"HeadlessService"}

    replace_service(site, type="ExternalName", externalName=PODS["hook-0"])
    site.api.set(site.target_path, "/webhooks/0/clientConfig/service/port", TARGET_PORT)
    eventually("the call fails", lambda: "unsupported service type" in (site.webhook.call() or ""))
    assert [finding["code"] for finding in diagnose(site).findings] == ["ExternalName"]

    with contextlib.closing(ControlPlane()) as by_cluster_ip, Site(by_cluster_ip) as other:
        make_headless(other)
        eventually("the call fails", lambda: 'ClusterIP "None"' in (other.webhook.call() or ""))
        [finding] = diagnose(other).findings
        assert finding["code"] == "HeadlessService"
        assert "None" in follow(other, finding["remedy"])

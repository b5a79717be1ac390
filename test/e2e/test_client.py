"""The connection to the API server: from a Pod, over kept-alive connections, and against replies past the limits."""

import itertools
import json
import time

import pytest

from support import declared, faults
from support.endpoints import run_isolated
from support.kubeconfig import Kubeconfig
from support.site import SERVICE
from support.tunnel import Tunnel
from support.wait import eventually

MIB = 2**20


def as_a_pod(folder):
    """A command that shows `folder` as the service account's, in a mount namespace of its own."""
    place = "/var/run/secrets/kubernetes.io"
    script = f'mount -t tmpfs tmpfs /var/run && mkdir -p {place} && ln -s "$0" {place}/serviceaccount && exec "$@"'
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]


def test_in_a_pod_with_an_ipv6_api_server_a_refused_token_is_replaced_at_once(site):
    files, first, second = Kubeconfig(site), site.account("first"), site.account("second")
    for account in (first, second):
        account.grant([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}])
    files.write("token", first.token)
    files.write("namespace", site.namespace)
    proxy = site.proxy()

    with Tunnel(site.cluster, "tcp", "::1", upstream_port=proxy.port) as ipv6:
        env = {"KUBERNETES_SERVICE_HOST": "::1", "KUBERNETES_SERVICE_PORT": str(ipv6.port)}
        flags = ["--service", SERVICE, "--inject", site.target]
        keeper = site.keeper.spawn("run", *flags, env=env, wrapper=as_a_pod(files.directory))
        site.wait_sound()
        site.wait_silent()

        # The API server itself would go on accepting a revoked token from its cache for a while.
        files.write("token", second.token)
        proxy.fault = faults.when(lambda each: first.token in each.headers["Authorization"], faults.refuse(401))
        site.rotate("leaf")

    eventually("the write is in the audit log", lambda: site.audit.writes()[-1].account == "second")
    assert not keeper.lines("credentials")


def test_a_pod_without_a_token_is_told_how_to_get_one(site, tmp_path):
    env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(site.cluster.port)}
    ensure = site.keeper.spawn("ensure", "--service", SERVICE, env=env, wrapper=as_a_pod(tmp_path))
    assert ensure.wait() != 0
    assert ensure.lines("automountServiceAccountToken")


def test_connections_are_reused_and_one_that_the_server_gave_up_fails_no_call(site):
    def close_at_second_write(exchange):
        if exchange.is_write and exchange in written:
            dropped.append(exchange)
            raise ConnectionResetError
        if exchange.is_write:
            written.add(exchange)
        exchange.relay()

    written, dropped = set(), []
    proxy = site.proxy()
    proxy.fault = close_at_second_write
    keeper = site.keeper.run(port=proxy.port, listen=True)
    site.wait_sound()
    eventually("a write meets a closed connection", lambda: site.rotate("leaf") and dropped)
    assert not keeper.metric("rest_client_requests_total", code="<error>")


def test_retry_after_is_obeyed(site):
    def is_first_write(exchange):
        if exchange.is_write:
            writes.append(time.monotonic())
        return exchange.is_write and len(writes) == 1

    writes = []
    proxy = site.proxy()
    proxy.fault = faults.when(is_first_write, faults.refuse(429, retry_after=2))
    ensure = site.keeper.ensure(port=proxy.port)
    assert writes[1] - writes[0] >= 1.99
    assert not ensure.lines("injected fault")


def test_a_retry_after_that_outlasts_its_call_holds_back_the_next_one(site):
    proxy = site.proxy()
    proxy.fault = faults.refuse(429, retry_after=100)

    assert site.keeper.ensure("--timeout", "4s", port=proxy.port, expect=1).lines("injected fault")

    assert proxy.requests <= 3


def test_the_api_servers_warnings_are_logged_once(site):
    def warn(exchange):
        response = exchange.forward()
        pieces = iter(response.readline if exchange.is_watch else response.read, b"")
        exchange.stream(response.status, {"Warning": '299 - "mind the gap", 299 - "and the door"'}, pieces)

    proxy = site.proxy()
    proxy.fault = warn
    keeper = site.keeper.ensure(port=proxy.port)
    assert len(keeper.lines("mind the gap")) == len(keeper.lines("and the door")) == 1


def endless(exchange):
    exchange.stream(200, {}, itertools.chain([b'{"endless":"'], itertools.repeat(b"a" * MIB)))


def nested(exchange):
    exchange.stream(200, {}, [b'{"a":' * 10**5 + b"1" + b"}" * 10**5 + b"\n"])


def crowded(exchange):
    exchange.stream(200, {}, [b'{"items":[' + b"{}," * 10**6 + b"{}]}\n"])


def sign_in_page(exchange):
    exchange.stream(200, {"Content-Type": "text/html"}, [b"<html>Sign in</html>\n"])


@pytest.mark.parametrize(
    ("in_watch", "fault", "cause"),
    [
        (False, endless, "over the limit of 16 MiB"),
        (True, endless, "over the limit of 16384 KiB"),
        (False, nested, "more than 256 levels"),
        (True, nested, "more than 256 levels"),
        (True, crowded, "more than 1000000 values"),
        (False, sign_in_page, "invalid JSON"),
    ],
)
def test_a_reply_past_a_limit_is_refused_and_the_next_one_is_used(site, in_watch, fault, cause):
    proxy = site.proxy()
    with proxy.causing(faults.when(lambda exchange: exchange.is_watch == in_watch, fault)):
        site.keeper.run(port=proxy.port).wait_log(cause)
    site.wait_sound()
    site.rotate("leaf")


def test_name_lookups():
    run_isolated("isolated_lookups.py")


def test_bulky_secrets_do_not_stop_the_operators_lists(new_site, control_plane):
    site = new_site(control_plane)
    # Each < takes six bytes in JSON, so one page has 18 MB.
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "uid": "1", "name": "<" * 10**6}
    for number in range(3):
        metadata = {"name": f"bulky-{number}", "labels": {"certkeeper.dev/managed": "true"}, "ownerReferences": [owner]}
        site.api.create({"kind": "Secret", "metadata": {**metadata, "namespace": site.namespace}})
    declared.install_crd(site.api)
    declared.declare(site)
    declared.opt_in(site)

    operator = declared.start_operator(site)

    site.wait_sound()
    assert not operator.lines("cannot list")


def test_an_object_past_a_limit_is_skipped_and_named_once(site):
    def add_deep_object(exchange):
        if "/servingcertificates" not in exchange.path or exchange.command != "GET":
            exchange.relay()
        elif exchange.is_watch:
            exchange.relay(lambda lines: itertools.chain([b'{"type":"MODIFIED","object":%b}\n' % deep], lines))
        else:
            exchange.relay(lambda pieces: [b"".join(pieces).replace(b'"items":[{', b'"items":[%b,{' % deep)])

    declared.install_crd(site.api)
    version = declared.declare(site)["metadata"]["resourceVersion"]
    declared.opt_in(site)
    metadata = json.dumps({"name": "deep", "namespace": site.namespace, "resourceVersion": version}).encode()
    deep = b'{"spec":%b,"metadata":%b}' % (b"[" * 300 + b"]" * 300, metadata)
    proxy = site.proxy()
    proxy.fault = add_deep_object
    kubeconfig = site.cluster.kubeconfig(site.keeper.admin().token, proxy.port)
    flags = ["--namespace", site.namespace, "--lease-namespace", site.namespace, "--controllers", "certificates"]

    operator = site.keeper.spawn("operator", "--kubeconfig", kubeconfig, *flags)

    declared.wait_reason(site)
    assert len(operator.lines("skipping", f"servingcertificate {site.namespace}/deep", "256 levels")) == 1
    assert not operator.lines("retrying")


def test_retry_after_zero_is_taken_for_one_second(site):
    proxy = site.proxy()
    proxy.fault = faults.refuse(429, retry_after=0)

    site.keeper.ensure("--timeout", "2s", port=proxy.port, expect=1)

    assert proxy.requests <= 15


def test_a_lasting_outage_makes_the_operator_unready_but_not_a_sidecar(site):
    declared.install_crd(site.api)
    proxy = site.proxy()
    kubeconfig = site.cluster.kubeconfig(site.keeper.admin().token, proxy.port)
    flags = ["--namespace", site.namespace, "--lease-namespace", site.namespace]
    operator = site.keeper.spawn("operator", "--kubeconfig", kubeconfig, *flags, listen=True)
    sidecar = site.keeper.run(port=proxy.port, listen=True)
    operator.wait_ready()
    sidecar.wait_ready()

    with proxy.causing(faults.refuse(503)):
        proxy.reset_connections()
        eventually("the operator is not ready", lambda: operator.get("/readyz")[0] == 503)
        eventually("the sidecar counts its failing watches", lambda: sidecar.metric("certkeeper_failing_watches"))
        assert sidecar.get("/readyz")[0] == operator.get("/healthz")[0] == 200

    operator.wait_ready()

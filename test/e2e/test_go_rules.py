"""Our verdict on generated certificates and files is that of real Go programs: the API server and kubectl.

GO_RULES_SEED picks other cases, and GO_RULES_SCALE=4 tries four times as many.
"""

import contextlib
import json
import os
import re
import socket
import ssl
import threading

import pytest

from example_webhook import ReviewHandler
from support import certs, manifests, odd_files
from support.api import encode
from support.control_plane import ControlPlane
from support.doctor import diagnose, run_doctor
from support.kubeconfig import Kubeconfig
from support.odd_chains import Generator
from support.site import SERVICE
from support.wait import eventually

SEED = int(os.environ.get("GO_RULES_SEED", "1"))
SCALE = int(os.environ.get("GO_RULES_SCALE", "1"))
NO_LIMIT = ("--kube-api-qps", "10000")


@pytest.fixture(scope="module")
def cluster():
    """doctor calls on every webhook of its cluster, so it gets one of its own."""
    with contextlib.closing(ControlPlane()) as control_plane:
        yield control_plane


class BlockingHandler(ReviewHandler):
    """An odd certificate leaves errors in OpenSSL's queue, and a read that has to wait would report those."""

    timeout = None


def serve(site, case, directory):
    """Returns the port of a new server that sends the case's chain, however weak."""
    (directory / "pair.pem").write_bytes(case.sent + case.key)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.set_ciphers("DEFAULT:@SECLEVEL=0")
    tls.load_cert_chain(directory / "pair.pem")
    listener = site.enter_context(socket.create_server((site.address, 0)))
    site.callback(listener.shutdown, socket.SHUT_RDWR)

    def answer():
        with contextlib.suppress(OSError):
            while True:
                connection, address = listener.accept()
                with contextlib.suppress(OSError), connection, tls.wrap_socket(connection, server_side=True) as secured:
                    secured.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    BlockingHandler(secured, address, None)

    threading.Thread(target=answer, daemon=True).start()
    return listener.getsockname()[1]


def test_a_chain_is_refused_exactly_when_the_api_server_refuses_it(site, tmp_path):
    generator = Generator(site.dns_name, SEED)
    generated = [*generator.single_changes(min(SCALE, 4)), *generator.combinations(30 * SCALE), *generator.searches()]
    cases, webhooks = {}, []
    for number, case in enumerate(generated):
        name = f"case-{number}.example.com"
        # OpenSSL will not serve a few of the leaves.
        with contextlib.suppress(ssl.SSLError):
            service = {**site.client_config["service"], "port": serve(site, case, tmp_path)}
            webhooks.append(manifests.webhook({"service": service, "caBundle": encode(case.bundle)}, name, name))
            cases[name] = case
    assert len(cases) > 0.95 * len(generated)
    # An ExternalName Service has every port.
    site.api.delete(site.path("Service", SERVICE))
    spec = {"type": "ExternalName", "externalName": site.address}
    site.create({"kind": "Service", "metadata": {"name": SERVICE}, "spec": spec})
    for start in range(0, len(webhooks), 300):
        site.create(manifests.webhook_configuration(f"{site.namespace}-{start}", *webhooks[start : start + 300]))

    def call(name):
        labels = {manifests.REVIEW_LABEL: name, "owner": "tests"}
        body = {"metadata": {"name": "sample", "labels": labels}}
        reply = site.api.request("POST", site.path("ConfigMap") + "?dryRun=All", body)
        return "" if reply.warnings else reply.body.get("message", "not called")

    eventually("the last webhook is called", lambda: "tls:" in call(webhooks[-1]["name"]))
    theirs = {name: call(name) for name in cases}
    findings = diagnose(site, flags=NO_LIMIT).findings
    ours = {finding["webhook"]: finding["message"] for finding in findings if finding["severity"] == "error"}

    assert not [failure for failure in theirs.values() if failure and not re.search("tls:|root certificates", failure)]
    differences = [
        f"{case.description}\n  Go: {theirs[name][-160:]}\n  we: {ours.get(name)}"
        for name, case in cases.items()
        if bool(theirs[name]) != (name in ours)
    ]
    assert not differences, "\n".join(differences)
    assert 0.25 < sum(map(bool, theirs.values())) / len(cases) < 0.75


def test_files_are_refused_exactly_when_kubectl_cannot_load_them(site):
    ca = certs.make_ca("Example CA")
    cases = {
        f"case-{n}": case for n, case in enumerate(odd_files.generate(ca, f"*.{site.namespace}.svc", SEED, 10 * SCALE))
    }
    kubeconfig = Kubeconfig(site)
    webhooks, theirs = [], {}
    for name, (_, certificate, key) in cases.items():
        kubeconfig.user |= {"client-certificate-data": encode(certificate), "client-key-data": encode(key)}
        kubectl = kubeconfig.kubectl()
        assert kubectl.returncode == 0 or re.search("tls:|x509:", kubectl.stderr), kubectl.stderr
        theirs[name] = kubectl.stderr if kubectl.returncode else ""

        # With no server to ask, doctor judges the Secret that the Service's Pod mounts.
        site.create_secret(name, {"tls.crt": certificate, "tls.key": key})
        pod = {"containers": [{"name": "a", "image": "a"}], "volumes": [{"name": "a", "secret": {"secretName": name}}]}
        site.create({"kind": "Pod", "metadata": {"name": name, "labels": {"app": name}}, "spec": pod})
        spec = {"clusterIP": "None", "selector": {"app": name}, "ports": [{"port": 443}]}
        site.create({"kind": "Service", "metadata": {"name": name}, "spec": spec})
        client = {"service": {"namespace": site.namespace, "name": name}, "caBundle": encode(ca.pem)}
        webhooks.append(manifests.webhook(client, name, f"{name}.example.com"))
    site.create(manifests.webhook_configuration(f"{site.namespace}-files", *webhooks))

    examined = json.loads(run_doctor(site, *NO_LIMIT, "-o", "json")[1])["examined"]
    verified = {each["webhook"].split(".")[0] for each in examined if each["expires"]}
    differences = [
        f"{case[0]}: {theirs[name]}" for name, case in cases.items() if bool(theirs[name]) == (name in verified)
    ]
    assert not differences, "\n".join(differences)
    assert 0.25 < len(verified) / len(cases) < 0.75

"""`certkeeper doctor` and the API server, asked about the same hook."""

import contextlib
import json
import ssl
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from support import certs
from support.api import Json
from support.net import reserve_port
from support.process import find_program, scratch_directory
from support.product import BINARY
from support.site import SERVICE, Site
from support.wait import PATIENCE, eventually

# On a loaded machine, a slow handshake must not pass for a missing route.
PATIENT = ("--handshake-timeout", "30s")


@dataclass(frozen=True)
class Diagnosis:
    findings: list[Json]

    def codes(self, severity: str) -> set[str]:
        return {finding["code"] for finding in self.findings if finding["severity"] == severity}

    def about(self, code: str) -> Json:
        return next(finding for finding in self.findings if finding["code"] == code)


def run_doctor(site: Site, *flags: str, token: str | None = None, **options: Any) -> tuple[int, str]:
    """Its exit code and output."""
    kubeconfig = site.cluster.kubeconfig(token or site.keeper.admin().token)
    process = site.keeper.spawn("doctor", "--kubeconfig", kubeconfig, *flags, **options)
    return process.wait(), process.stdout


def diagnose(site: Site, token: str | None = None, flags: Sequence[str] = (), **options: Any) -> Diagnosis:
    """The findings for the whole cluster, which must be the test's own."""
    exit_code, output = run_doctor(site, *PATIENT, *flags, "-o", "json", token=token, **options)
    diagnosis = Diagnosis(json.loads(output)["findings"])
    assert exit_code == (1 if diagnosis.codes("error") else 0)
    assert not site.audit.writes()
    return diagnosis


def assert_agreement(site: Site, call: Callable[[], str | None], code: str | None, failure: str = "") -> Diagnosis:
    """Either the call fails with the text `failure` and `code` is doctor's one error, or neither finds a fault."""
    # Without a text, any failure would do, such as that of an object which the API server has not loaded yet.
    assert failure or code is None

    def settled() -> bool:
        outcome = call()
        return outcome is None if code is None else outcome is not None and failure in outcome

    try:
        eventually(f"the API server's call ends as {code} implies", settled)
    except AssertionError as error:
        raise AssertionError(f"{error}: {call()}") from None
    diagnosis = diagnose(site)
    assert diagnosis.codes("error") == ({code} if code else set()), diagnosis
    return diagnosis


def follow(site: Site, remedy: str, directory: Path | None = None, token: str | None = None, **env: str) -> str:
    """Pastes a remedy into a shell, where it must succeed. Returns what it prints."""
    directory = directory or scratch_directory("shell")
    programs = scratch_directory("programs")
    for name, path in {
        "certkeeper": str(BINARY),
        **{name: find_program(name) for name in ("kubectl", "openssl", "sed")},
    }.items():
        (programs / name).symlink_to(path)
    kubeconfig = site.cluster.kubeconfig(token) if token else site.cluster.admin_kubeconfig
    env |= {"PATH": str(programs), "KUBECONFIG": str(kubeconfig), "HOME": str(directory), "SHELL": "/bin/sh"}
    env |= {"CERTKEEPER_PROPAGATION_DELAY": "1s"}
    shell = subprocess.run(
        ["/bin/sh", "-c", remedy], env=env, cwd=directory, capture_output=True, text=True, timeout=PATIENCE
    )
    assert shell.returncode == 0, f"{remedy}\n{shell.stderr}"
    return shell.stdout


def add_pod(site: Site, name: str, *secrets: str, **metadata: object) -> None:
    """A Pod that mounts these Secrets, and that the site's Service selects."""
    site.api.merge(site.path("Service", SERVICE), {"spec": {"selector": {"app": SERVICE}}})
    spec = {
        "containers": [{"name": "server", "image": "server"}],
        "volumes": [{"name": secret, "secret": {"secretName": secret}} for secret in secrets],
    }
    site.create({"kind": "Pod", "metadata": {"name": name, "labels": {"app": SERVICE}, **metadata}, "spec": spec})


def trust_new_ca(site: Site) -> certs.Identity:
    ca = certs.make_ca("Example CA")
    site.set_bundle(ca.pem)
    return ca


class Extension(BaseHTTPRequestHandler):
    """An aggregated API without resources, and a conversion webhook for versions that do not differ."""

    def do_GET(self) -> None:
        self.answer({"kind": "APIResourceList", "apiVersion": "v1", "resources": []})

    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        objects = [{**each, "apiVersion": request["desiredAPIVersion"]} for each in request["objects"]]
        response = {"uid": request["uid"], "result": {"status": "Success"}, "convertedObjects": objects}
        self.answer({**review, "response": response})

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def answer(self, body: object) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


def failure_of(site: Site, method: str, path: str, body: object = None) -> str | None:
    reply = site.api.request(method, path, body)
    return None if reply.status < 300 else f"{reply.status} {reply.body.get('message')}"


@contextlib.contextmanager
def serving_extension(site: Site, leaf: certs.Identity) -> Iterator[tuple[Json, Callable[[bytes], None]]]:
    """An Extension behind the ExternalName Service `extension`: its reference, and a way to load another pair."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)

    def load(pair: bytes) -> None:
        file = scratch_directory("extension") / "pair.pem"
        file.write_bytes(pair)
        tls.load_cert_chain(file)

    load(leaf.pem + leaf.key)
    spec = {"type": "ExternalName", "externalName": "localhost"}
    site.create({"kind": "Service", "metadata": {"name": "extension"}, "spec": spec})
    with HTTPServer(("127.0.0.1", reserve_port()), Extension) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {"namespace": site.namespace, "name": "extension", "port": server.server_port}, load
        server.shutdown()

"""`certkeeper doctor` and the API server, asked about the same hook."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from support import certs
from support.api import Json
from support.site import SERVICE, Site
from support.wait import eventually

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


def add_pod(site: Site, name: str, *secrets: str) -> None:
    """A Pod that mounts these Secrets, and that the site's Service selects."""
    site.api.merge(site.path("Service", SERVICE), {"spec": {"selector": {"app": SERVICE}}})
    spec = {
        "containers": [{"name": "server", "image": "server"}],
        "volumes": [{"name": secret, "secret": {"secretName": secret}} for secret in secrets],
    }
    site.create({"kind": "Pod", "metadata": {"name": name, "labels": {"app": SERVICE}}, "spec": spec})


def trust_new_ca(site: Site) -> certs.Identity:
    ca = certs.make_ca("Example CA")
    site.set_bundle(ca.pem)
    return ca

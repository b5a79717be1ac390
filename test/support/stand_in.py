"""The operator in cert-manager's place, and the Certificates and issuers that it serves."""

from datetime import UTC, datetime
from typing import Any

from support.api import Json
from support.declared import start_operator
from support.product import QUICK, Certkeeper
from support.site import Site
from support.wait import eventually

INJECT_FROM = "cert-manager.io/inject-ca-from"
FAST_KEY = {"algorithm": "ECDSA"}


def start_stand_in(site: Site, *flags: str, **options: Any) -> Certkeeper:
    """The site's namespace is also the one of ClusterIssuers' Secrets and of cert-manager's Leases."""
    standing_in = ["--controllers", "cert-manager", "--cluster-resource-namespace", site.namespace]
    return start_operator(site, *standing_in, *QUICK, *flags, **options)


def add_issuer(site: Site, name: str, kind: str = "Issuer", **spec: Any) -> Json:
    return site.create({"kind": kind, "metadata": {"name": name}, "spec": spec})


def add_certificate(site: Site, name: str, issuer: str, **spec: Any) -> Json:
    """Its Secret is NAME-tls, and its key is one that is quick to make."""
    defaults = {"secretName": f"{name}-tls", "issuerRef": {"name": issuer}, "privateKey": FAST_KEY}
    return site.create({"kind": "Certificate", "metadata": {"name": name}, "spec": {**defaults, **spec}})


def edit_certificate(site: Site, name: str, **spec: Any) -> None:
    site.api.merge(site.path("Certificate", name), {"spec": spec})


def ask_for_injection(site: Site, certificate: str) -> None:
    site.api.merge(site.target_path, {"metadata": {"annotations": {INJECT_FROM: f"{site.namespace}/{certificate}"}}})


def status_of(site: Site, name: str, kind: str = "Certificate") -> Json:
    """With its conditions by type. Those of an earlier generation are left out."""
    found = site.api.get(site.path(kind, name))
    status: Json = found.get("status", {})
    generation = found["metadata"]["generation"]
    current = [
        each for each in status.get("conditions", []) if each.get("observedGeneration", generation) == generation
    ]
    return {**status, **{each["type"]: each for each in current}}


def wait_ready(site: Site, name: str, reason: str = "Ready", kind: str = "Certificate") -> Json:
    """Waits until the Ready condition has this reason, and returns the status."""

    def status() -> Json | None:
        found = status_of(site, name, kind)
        return found if found.get("Ready", {}).get("reason") == reason else None

    return eventually(f"{kind} {name} has the reason {reason}", status)


def wait_revision(site: Site, name: str, revision: int) -> Json:
    """Waits until the Certificate is at rest with at least this revision, and checks that it has no more."""

    def status() -> Json | None:
        found = status_of(site, name)
        at_rest = found.get("Ready", {}).get("status") == "True" and "Issuing" not in found
        return found if at_rest and found.get("revision", 0) >= revision else None

    found = eventually(f"{name} rests at revision {revision}", status)
    assert found["revision"] == revision
    return found


def renew(site: Site, name: str) -> None:
    """As `cmctl renew` does."""
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    condition = {"type": "Issuing", "status": "True", "reason": "ManuallyTriggered", "lastTransitionTime": now}
    site.api.set(f"{site.path('Certificate', name)}/status?fieldManager=cmctl", "/status/conditions/-", condition)

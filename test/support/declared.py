"""The operator, and the ServingCertificates that it keeps."""

from typing import Any

import yaml

from support.accounts import Account
from support.api import Api, Json, path_to
from support.process import REPOSITORY
from support.product import Certkeeper, certkeeper
from support.site import SERVICE, Site
from support.wait import eventually

KIND = "ServingCertificate"
INJECT_FROM = "certkeeper.dev/inject-ca-from"
INJECT_LABEL = {"certkeeper.dev/inject": "true"}


def install_crd(api: Api) -> None:
    collection = path_to(KIND, namespace="default")
    if not api.find(collection):
        api.apply(yaml.safe_load((REPOSITORY / "charts/certkeeper/files/servingcertificates.yaml").read_text()))
        eventually("the resource is served", lambda: api.find(collection))


def operator_account(site: Site, *flags: str, name: str = "operator") -> Account:
    """An account with the rules that `certkeeper rbac` prints for the operator's flags, and no others."""
    printed = certkeeper("rbac", "operator", "--service-account", f"{site.namespace}/operator", *flags)
    assert printed.exit_code == 0, printed.log
    account = site.account(f"{name}-{len(site.keeper.processes)}")
    for manifest in yaml.safe_load_all(printed.stdout):
        if manifest["kind"] in ("Role", "ClusterRole"):
            account.grant(manifest["rules"], manifest["metadata"].get("namespace", ""))
    return account


def start_operator(site: Site, *flags: str, port: int | None = None, **options: Any) -> Certkeeper:
    """Serves the site's namespace, and any that the flags add, under the narrowest roles."""
    arguments = ["--namespace", site.namespace, "--lease-namespace", site.namespace, *flags]
    kubeconfig = site.cluster.kubeconfig(operator_account(site, *arguments).token, port)
    return site.keeper.spawn("operator", "--kubeconfig", kubeconfig, *arguments, **options)


def declare(site: Site, name: str = SERVICE, labels: Json | None = None, api: Api | None = None, **spec: Any) -> Json:
    metadata = {"name": name, "namespace": site.namespace, "labels": labels or {}}
    full_spec = {"service": SERVICE, "propagationDelay": "1s", **spec}
    return (api or site.api).create({"kind": KIND, "metadata": metadata, "spec": full_spec})


def edit(site: Site, name: str = SERVICE, **spec: Any) -> None:
    site.api.merge(site.path(KIND, name), {"spec": spec})


def owners(site: Site, secret: str) -> list[str]:
    return [owner["name"] for owner in site.api.get(site.path("Secret", secret))["metadata"].get("ownerReferences", [])]


def opt_in(site: Site, *certificates: str) -> None:
    """Makes the site's webhook configuration ask for these certificates, by default the site's own."""
    value = ", ".join(f"{site.namespace}/{name}" for name in certificates or [SERVICE])
    site.api.merge(site.target_path, {"metadata": {"annotations": {INJECT_FROM: value}}})


def status_of(site: Site, name: str = SERVICE) -> Json:
    """Empty until it is of the present generation."""
    found = site.api.find(site.path(KIND, name)) or {}
    status: Json = found.get("status", {})
    return status if found and status.get("observedGeneration") == found["metadata"]["generation"] else {}


def wait_reason(site: Site, reason: str = "Sound", name: str = SERVICE) -> Json:
    """Waits until the Ready condition has this reason, and returns the condition."""

    def condition() -> Json | None:
        return next((each for each in status_of(site, name).get("conditions", []) if each["reason"] == reason), None)

    return eventually(f"{name} has the reason {reason}", condition)


def wait_event(site: Site, reason: str, name: str) -> Json:
    def found() -> Json | None:
        return next(
            (each for each in site.events() if (each["reason"], each["regarding"]["name"]) == (reason, name)), None
        )

    return eventually(f"{name} has the Event {reason}", found)

"""The two APIs of the operator, behind one interface, so that a benchmark is written once for both."""

import abc
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bench.floors import in_parallel, list_pages
from support import certs, declared, stand_in
from support.api import Api, Json
from support.cert_manager_crds import install_cert_manager_crds
from support.product import QUICK, Certkeeper
from support.site import SERVICE, Site

# Benchmarks follow the operator by its log.
DEBUG = ("--log-level", "debug")


def names(count: int) -> list[str]:
    return [f"cert-{number}" for number in range(count)]


class CertificateApi(abc.ABC):
    kind: str
    # The Secrets of the certificate NAME are NAME-SUFFIX, in the order in which they are written.
    suffixes: tuple[str, ...]

    def label(self, count: int) -> str:
        return f"{count:,} {self.kind}s"

    def prepare(self, site: Site) -> None:
        """Leaves one certificate issued, whose CA is in the site's webhook configuration, and no operator running."""
        self.install(site)
        self._ask_for_injection(site)
        self.issue(site, SERVICE)
        site.wait_sound()

    def issue(self, site: Site, name: str) -> None:
        """Runs an operator until this new certificate is ready."""
        self.declare(site, name)
        operator = self.start(site)
        self._wait_ready(site, name)
        operator.stop()

    def declare_many(self, site: Site, count: int) -> None:
        in_parallel(lambda name: self.declare(site, name), names(count))

    def start(self, site: Site, **options: Any) -> Certkeeper:
        return declared.start_operator(site, *self.flags(site), *DEBUG, **options)

    def client(self, site: Site) -> Api:
        """It has the operator's roles, so the API server authorizes and audits it as it does the operator."""
        flags = "--namespace", site.namespace, "--lease-namespace", site.namespace, *self.flags(site)
        return site.cluster.client(declared.operator_account(site, *flags, name="plain").token)

    def unready(self, site: Site) -> Iterator[Json]:
        for each in list_pages(site.api, site.path(self.kind)):
            conditions = each.get("status", {}).get("conditions", [])
            if not any(found["type"] == "Ready" and found["status"] == "True" for found in conditions):
                yield each

    @abc.abstractmethod
    def flags(self, site: Site) -> list[str]: ...

    @abc.abstractmethod
    def declare(self, site: Site, name: str) -> None: ...

    @abc.abstractmethod
    def install(self, site: Site) -> None: ...

    @abc.abstractmethod
    def _ask_for_injection(self, site: Site) -> None: ...

    @abc.abstractmethod
    def _wait_ready(self, site: Site, name: str) -> None: ...


class ServingCertificates(CertificateApi):
    """Each has a Service and a CA of its own."""

    kind = declared.KIND
    suffixes = ("ca", "tls")

    def flags(self, site: Site) -> list[str]:
        return ["--controllers", "certificates"]

    def declare(self, site: Site, name: str) -> None:
        declared.declare(site, name, service=name)

    def install(self, site: Site) -> None:
        declared.install_crd(site.api)

    def _ask_for_injection(self, site: Site) -> None:
        declared.opt_in(site)

    def _wait_ready(self, site: Site, name: str) -> None:
        declared.wait_reason(site, name=name)


@dataclass(frozen=True)
class Certificates(CertificateApi):
    """cert-manager's, all under one `ca` issuer."""

    algorithm: str = "ECDSA"
    kind = "Certificate"
    suffixes = ("tls",)

    def label(self, count: int) -> str:
        return f"{count:,} {self.algorithm} Certificates"

    def flags(self, site: Site) -> list[str]:
        return ["--controllers", "cert-manager", "--cluster-resource-namespace", site.namespace, *QUICK]

    def declare(self, site: Site, name: str) -> None:
        host = f"{name}.{site.namespace}.svc"
        spec = {"dnsNames": [host, f"{host}.cluster.local"], "privateKey": {"algorithm": self.algorithm}}
        stand_in.add_certificate(site, name, "issuer", **spec)

    def install(self, site: Site) -> None:
        install_cert_manager_crds(site.api)
        site.create_secret("issuer", certs.make_ca("issuer").secret_data)
        stand_in.add_issuer(site, "issuer", ca={"secretName": "issuer"})

    def _ask_for_injection(self, site: Site) -> None:
        stand_in.ask_for_injection(site, SERVICE)

    def _wait_ready(self, site: Site, name: str) -> None:
        stand_in.wait_ready(site, name)
        stand_in.wait_ready(site, "issuer", "KeyPairVerified", "Issuer")

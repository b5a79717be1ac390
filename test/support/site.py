"""The setting of one test: a namespace with the Service `hook`, and a fail-closed webhook that calls it."""

import base64
import contextlib
import secrets
import time
from collections.abc import Mapping
from typing import Literal

from support import certs, manifests
from support.accounts import Account
from support.api import KINDS, Json, encode, path_of, path_to
from support.cluster import Cluster
from support.product import Launcher
from support.proxy import Proxy
from support.wait import eventually
from support.webhook import PORT, Webhook

SERVICE = "hook"
CA_SECRET = "hook-ca"
TLS_SECRET = "hook-tls"
MANAGED_LABEL = "certkeeper.dev/managed"


class Site(contextlib.ExitStack):
    """The webhook configuration has the namespace's name. Closing the site undoes all that others could notice."""

    def __init__(self, cluster: Cluster, namespace: str | None = None) -> None:
        super().__init__()
        self.cluster = cluster
        self.api = cluster.api
        self.namespace = namespace or f"test-{secrets.token_hex(4)}"
        self.dns_name = f"{SERVICE}.{self.namespace}.svc"
        self.client_config: Json = {"service": {"name": SERVICE, "namespace": self.namespace, "port": PORT}}
        self.target = f"validatingwebhookconfiguration/{self.namespace}"
        self.target_path = path_to(manifests.VALIDATING, self.namespace)
        self.audit = cluster.audit_trail(self.namespace)

        # Closed last: the processes end before their rights and their proxies do.
        self._surroundings = self.enter_context(contextlib.ExitStack())
        self.api.create({"kind": "Namespace", "metadata": {"name": self.namespace}})
        service = self.create({"kind": "Service", "metadata": {"name": SERVICE}, "spec": {"ports": [{"port": PORT}]}})
        self.address: str = service["spec"]["clusterIP"]
        self.create(self.configuration())

        self.webhook = self.enter_context(Webhook(self.api, self.namespace, self.address, self.secret))
        flags = ["--namespace", self.namespace, "--service", SERVICE, "--inject", self.target]
        self.keeper = Launcher(cluster, self.namespace, flags, self.account)
        self.callback(self.keeper.close)

    # Objects

    def path(self, kind: str, name: str = "") -> str:
        return path_to(kind, name, self.namespace)

    def create(self, manifest: Json) -> Json:
        """Creates an object, by default in this namespace. A cluster-scoped one is deleted when the site closes."""
        if KINDS[manifest["kind"]].namespaced:
            return self.api.create({**manifest, "metadata": {"namespace": self.namespace, **manifest["metadata"]}})
        created = self.api.create(manifest)
        self._surroundings.callback(self.api.delete, path_of(created))
        return created

    def configuration(self, name: str | None = None, kind: str = manifests.VALIDATING) -> Json:
        """The manifest of the site's webhook configuration, or of another like it."""
        webhook = manifests.webhook(dict(self.client_config), self.namespace)
        return manifests.webhook_configuration(name or self.namespace, webhook, kind=kind)

    def account(self, name: str) -> Account:
        """A new ServiceAccount without rights."""
        return Account.make(self.api, self.create, self.namespace, name)

    def proxy(self) -> Proxy:
        """A new proxy to the API server: give its `port` to `keeper.run`."""
        return self._surroundings.enter_context(contextlib.closing(Proxy(self.cluster)))

    def events(self) -> list[Json]:
        """certkeeper's own: the API server's periodic check of Service addresses may add others."""
        return [
            each for each in self.api.items(self.path("Event")) if "certkeeper" in each.get("reportingController", "")
        ]

    # Secrets

    def secret(self, name: str = TLS_SECRET) -> dict[str, bytes]:
        """Its data; empty if it does not exist."""
        found = self.api.find(self.path("Secret", name)) or {}
        return {key: base64.b64decode(value) for key, value in found.get("data", {}).items()}

    def create_secret(
        self, name: str, data: Mapping[str, bytes], secret_type: str = "kubernetes.io/tls", **metadata: object
    ) -> Json:
        encoded = {key: encode(value) for key, value in data.items()}
        return self.create(
            {"kind": "Secret", "metadata": {"name": name, **metadata}, "type": secret_type, "data": encoded}
        )

    def edit_secret(self, name: str, data: Mapping[str, bytes | None]) -> Json:
        """Changes these keys only; None removes one."""
        encoded = {key: None if value is None else encode(value) for key, value in data.items()}
        return self.api.merge(self.path("Secret", name), {"data": encoded})

    def delete_secret(self, *names: str) -> None:
        for name in names:
            self.api.delete(self.path("Secret", name))

    # The certificate

    def leaf(self) -> bytes:
        return self.secret().get("tls.crt", b"")

    def bundle(self, path: str | None = None) -> bytes:
        """What the site's webhook configuration trusts, or the target of any kind at `path`."""
        target = self.api.find(path or self.target_path) or {}
        if target.get("kind") == "ConfigMap":
            return str(target.get("data", {}).get("ca.crt", "")).encode()
        spec = target.get("spec", {})
        if "trustBundle" in spec:
            return str(spec["trustBundle"]).encode()
        webhook = target["webhooks"][0] if "webhooks" in target else spec.get("conversion", {}).get("webhook", {})
        return base64.b64decode(webhook.get("clientConfig", spec).get("caBundle", ""))

    def set_bundle(self, bundle: bytes) -> None:
        self.api.set(self.target_path, "/webhooks/0/clientConfig/caBundle", encode(bundle))

    def is_sound(self) -> bool:
        """Whether the stored leaf has its key and verifies under the injected bundle."""
        data = self.secret()
        leaf = data.get("tls.crt", b"")
        return certs.is_pair(leaf, data.get("tls.key", b"")) and certs.verifies(leaf, self.bundle(), self.dns_name)

    def wait_sound(self) -> None:
        eventually("the stored leaf verifies under the injected bundle", self.is_sound)

    def wait_new_leaf(self, old: bytes) -> bytes:
        return eventually("a new leaf is stored", lambda: new if (new := self.leaf()) != old else None)

    def wait_new_signer(self, old: bytes) -> bytes:
        """Waits for a leaf that another CA key has signed than the old leaf."""
        return eventually(
            "a leaf from a new CA is stored",
            lambda: new if (new := self.leaf()) and certs.signer_id(new) != certs.signer_id(old) else None,
        )

    def wait_silent(self, seconds: float = 2.0) -> None:
        """Waits until certkeeper has, for so long, done nothing but watch and keep its Lease."""

        def silent() -> bool:
            busy = [each.time for each in self.audit.requests() if each.verb != "watch" and each.resource != "leases"]
            return time.time() - max(busy, default=0) > seconds

        eventually(f"certkeeper makes no request for {seconds:g} s", silent, interval=0.25)

    def request_rotation(
        self, role: Literal["ca", "leaf"], retire_after: str | None = None, force: bool = False, on: str = TLS_SECRET
    ) -> None:
        options = (f",retire-after={retire_after}" if retire_after else "") + (",force=true" if force else "")
        annotations = {f"certkeeper.dev/rotate-{role}": secrets.token_hex(4) + options}
        self.api.merge(self.path("Secret", on), {"metadata": {"annotations": annotations}})

    def rotate(self, role: Literal["ca", "leaf"], retire_after: str | None = None) -> bytes:
        """Requests a rotation, and returns the leaf that comes of it."""
        old = self.leaf()
        self.request_rotation(role, retire_after)
        return self.wait_new_signer(old) if role == "ca" else self.wait_new_leaf(old)

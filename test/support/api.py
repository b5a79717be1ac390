"""A small Kubernetes client."""

import base64
import http.client
import json
import select
import ssl
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from support.wait import PATIENCE

Json = dict[str, Any]

UNREACHABLE = (OSError, http.client.HTTPException)


class Kind(NamedTuple):
    api_version: str
    namespaced: bool


KINDS = {
    name: Kind(api_version, namespaced)
    for api_version, namespaced, names in [
        ("v1", False, "Namespace Node"),
        ("v1", True, "ConfigMap Endpoints Pod Secret Service ServiceAccount"),
        ("admissionregistration.k8s.io/v1", False, "MutatingWebhookConfiguration ValidatingWebhookConfiguration"),
        ("apiextensions.k8s.io/v1", False, "CustomResourceDefinition"),
        ("apiregistration.k8s.io/v1", False, "APIService"),
        ("apps/v1", True, "DaemonSet Deployment StatefulSet"),
        ("authorization.k8s.io/v1", False, "SubjectAccessReview"),
        ("batch/v1", True, "CronJob Job"),
        ("cert-manager.io/v1", False, "ClusterIssuer"),
        ("cert-manager.io/v1", True, "Certificate Issuer"),
        ("certificates.k8s.io/v1beta1", False, "ClusterTrustBundle"),
        ("certkeeper.dev/v1alpha1", True, "ServingCertificate"),
        ("coordination.k8s.io/v1", True, "Lease"),
        ("discovery.k8s.io/v1", True, "EndpointSlice"),
        ("events.k8s.io/v1", True, "Event"),
        ("networking.k8s.io/v1", True, "Ingress"),
        ("policy/v1", True, "PodDisruptionBudget"),
        ("rbac.authorization.k8s.io/v1", False, "ClusterRole ClusterRoleBinding"),
        ("rbac.authorization.k8s.io/v1", True, "Role RoleBinding"),
    ]
    for name in names.split()
}


def path_to(kind: str, name: str = "", namespace: str = "") -> str:
    """The path of an object or, without a name, of its collection. Cluster-scoped kinds ignore the namespace."""
    api_version, namespaced = KINDS[kind]
    root = f"/apis/{api_version}" if "/" in api_version else "/api/v1"
    scope = f"/namespaces/{namespace}" if namespaced and namespace else ""
    plural = f"{kind}es" if kind.endswith("ss") else f"{kind.removesuffix('s')}s"
    return f"{root}{scope}/{plural.lower()}/{name}".removesuffix("/")


def path_of(manifest: Json) -> str:
    return path_to(manifest["kind"], manifest["metadata"]["name"], manifest["metadata"].get("namespace", ""))


def encode(raw: bytes) -> str:
    return base64.b64encode(raw).decode()


@dataclass(frozen=True)
class Reply:
    status: int
    body: Json
    warnings: list[str]


class ApiError(Exception):
    def __init__(self, request: str, reply: Reply) -> None:
        super().__init__(f"{request}: {reply.status} {reply.body.get('message', '')}")
        self.status = reply.status


class Api:
    """Each thread has a connection of its own. All methods but `request` raise ApiError when refused."""

    def __init__(self, port: int, ca_file: Path, token: str) -> None:
        self._port = port
        self._tls = ssl.create_default_context(cafile=ca_file)
        self._token = token
        self._local = threading.local()

    def request(self, method: str, path: str, body: object = None, media_type: str = "json") -> Reply:
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Content-Type": f"application/{media_type}",
            "User-Agent": "test-client",
        }
        connection = self._connection()
        try:
            connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
            response = connection.getresponse()
            text = response.read()
        except BaseException:
            connection.close()
            raise
        is_json = response.headers.get_content_type() == "application/json"
        return Reply(response.status, json.loads(text) if is_json else {}, response.headers.get_all("Warning") or [])

    def call(self, method: str, path: str, body: object = None, media_type: str = "json") -> Json:
        reply = self.request(method, path, body, media_type)
        if reply.status >= 300:
            raise ApiError(f"{method} {path}", reply)
        return reply.body

    def get(self, path: str) -> Json:
        return self.call("GET", path)

    def find(self, path: str) -> Json | None:
        """None if the object does not exist."""
        return self._unless_missing("GET", path)

    def items(self, path: str) -> list[Json]:
        return list(self.get(path)["items"])

    def create(self, manifest: Json) -> Json:
        """The manifest needs a `kind`; its `apiVersion` may be left out."""
        collection = path_to(manifest["kind"], namespace=manifest.get("metadata", {}).get("namespace", ""))
        return self.call("POST", collection, _versioned(manifest))

    def apply(self, manifest: Json, manager: str = "test-client", force: bool = True) -> Json:
        path = f"{path_of(manifest)}?fieldManager={manager}&force={json.dumps(force)}"
        return self.call("PATCH", path, _versioned(manifest), "apply-patch+yaml")

    def merge(self, path: str, patch: Json) -> Json:
        return self.call("PATCH", path, patch, "merge-patch+json")

    def set(self, path: str, pointer: str, value: object) -> Json:
        """Sets the one field at a JSON pointer."""
        return self.call("PATCH", path, [{"op": "add", "path": pointer, "value": value}], "json-patch+json")

    def delete(self, path: str) -> None:
        """It is no error if the object is gone already."""
        self._unless_missing("DELETE", path)

    def _unless_missing(self, method: str, path: str) -> Json | None:
        try:
            return self.call(method, path)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def _connection(self) -> http.client.HTTPSConnection:
        if not hasattr(self._local, "connection"):
            self._local.connection = http.client.HTTPSConnection(
                "127.0.0.1", self._port, context=self._tls, timeout=PATIENCE
            )
        connection: http.client.HTTPSConnection = self._local.connection
        if connection.sock and _has_ended(connection.sock.fileno()):
            connection.close()
        return connection


def _has_ended(idle_socket: int) -> bool:
    poller = select.poll()
    poller.register(idle_socket, select.POLLIN)
    return bool(poller.poll(0))


def _versioned(manifest: Json) -> Json:
    return {"apiVersion": KINDS[manifest["kind"]].api_version, **manifest}

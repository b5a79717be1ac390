"""What ServiceAccounts asked of the API server, from its audit log."""

import json
import threading
import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from support.api import Json

_ACCOUNTS: Json = {"level": "Metadata", "userGroups": ["system:serviceaccounts"]}
# A write takes effect before its outcome is logged. So its arrival is logged too, which tells a reader to wait.
POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [{**_ACCOUNTS, "verbs": ["get", "list", "watch"], "omitStages": ["RequestReceived"]}, _ACCOUNTS],
}
# Some tests make a write hang on purpose.
_LONGEST_WAIT_FOR_WRITE = 3


@dataclass(frozen=True)
class Request:
    time: float
    account: str
    verb: str
    resource: str
    name: str
    uri: str
    status: int

    @staticmethod
    def parse(event: Json) -> "Request":
        subject = event.get("objectRef", {})
        return Request(
            time=datetime.fromisoformat(event["requestReceivedTimestamp"]).timestamp(),
            account=event["user"]["username"].rpartition(":")[2],
            verb=event["verb"],
            resource=subject.get("resource", ""),
            name=subject.get("name", ""),
            uri=event["requestURI"],
            status=event.get("responseStatus", {}).get("code", 0),
        )


class AuditTrail:
    """The requests of one namespace's accounts, from now on. Each line of the log is read once."""

    def __init__(self, log: Path, namespace: str) -> None:
        self._log = log
        self._offset = log.stat().st_size
        self._marker = f'"username":"system:serviceaccount:{namespace}:'.encode()
        self._requests: dict[str, Request] = {}
        self._under_way: set[str] = set()
        self._lock = threading.Lock()

    def requests(self) -> list[Request]:
        """Oldest first, with every write whose effect could be seen by now. A watch counts once, from when it opens."""
        with self._lock:
            self._read()
            awaited, deadline = set(self._under_way), time.monotonic() + _LONGEST_WAIT_FOR_WRITE
            while awaited & self._under_way and time.monotonic() < deadline:
                time.sleep(0.01)
                self._read()
            self._under_way -= awaited
            return list(self._requests.values())

    def _read(self) -> None:
        with self._log.open("rb") as log:
            log.seek(self._offset)
            for line in log:
                if not line.endswith(b"\n"):
                    break
                self._offset += len(line)
                if self._marker in line and line.startswith(b'{"kind"'):
                    self._note(json.loads(line))

    def _note(self, event: Json) -> None:
        if event["stage"] == "RequestReceived":
            self._under_way.add(event["auditID"])
        else:
            self._under_way.discard(event["auditID"])
            self._requests.setdefault(event["auditID"], Request.parse(event))

    def writes(self, name: str | None = None) -> list[Request]:
        """Attempts to change anything but Leases and Events, refused ones too; or only those to the named object."""
        return [
            request
            for request in self.requests()
            if request.verb not in ("get", "list", "watch")
            and request.resource not in ("leases", "events")
            and name in (None, request.name)
        ]

    def forbidden(self) -> list[Request]:
        return [request for request in self.requests() if request.status == 403]

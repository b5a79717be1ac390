"""Follows an operator by its debug log. Each line is read once, since polling must not slow what is measured."""

import re
import time
from collections.abc import Callable

from support.product import Certkeeper
from support.wait import eventually

LONG = 600

_MILESTONE = re.compile(
    rb"finished a reconcile secret=\S+/(?P<judged>\S+) sound=true"
    rb"|issued a leaf secret=\S+/(?P<stored>\S+)-tls "
    rb"|method=PATCH path=\S+/(?P<reported>[^/\s]+)/status\?\S+ status=200"
    rb"|the caches have loaded controller=(?P<loaded>certificates|cert-manager)"
)


class Progress:
    """Each wait gives the seconds since this object was made. A certificate counts once, however often it is logged."""

    def __init__(self, operator: Certkeeper) -> None:
        self.operator = operator
        self._began = time.perf_counter()
        self._offset = 0
        self._seen: dict[str, set[bytes]] = {milestone: set() for milestone in _MILESTONE.groupindex}

    def wait_loaded(self) -> float:
        return self._wait("the caches have loaded", lambda: self._seen["loaded"])

    def wait_judged(self, count: int) -> float:
        return self._wait(f"{count} are found valid", lambda: len(self._seen["judged"]) >= count)

    def wait_stored(self, count: int) -> float:
        return self._wait(f"{count} leaves are stored", lambda: len(self._seen["stored"]) >= count)

    def wait_reported(self, count: int) -> float:
        return self._wait(f"{count} new leaves have a status", lambda: len(self._seen["reported"]) >= count)

    def _wait(self, what: str, holds: Callable[[], object]) -> float:
        def probe() -> object:
            assert self.operator.exit_code is None, f"the operator has ended:\n{self.operator.log[-2000:]}"
            self._read()
            return holds()

        eventually(what, probe, LONG, 0.01)
        return time.perf_counter() - self._began

    def _read(self) -> None:
        with self.operator.log_file.open("rb") as log:
            log.seek(self._offset)
            lines, newline, _ = log.read().rpartition(b"\n")
        self._offset += len(lines) + len(newline)
        for found in _MILESTONE.finditer(lines):
            milestone = str(found.lastgroup)
            # A status from before the leaf says only that an issuance has begun.
            if milestone != "reported" or found[milestone] in self._seen["stored"]:
                self._seen[milestone].add(found[milestone])

"""Certificates under one CA, and mutual handshakes between Pods that see their Secrets at different times."""

import contextlib
import itertools

from soak.subject import STALL_SECONDS, Subject
from support.mutual import Peers
from support.product import Certkeeper
from support.shared_ca import Declared, Members, Running, secret_of
from support.site import SERVICE, Site
from support.wait import eventually
from support.webhook import Traffic

LAGS = {SERVICE: 0.5, "quick": 0, "slow": 1}


class MutualTls(Subject):
    kept_by: type[Members]
    delay: int
    faulty_rotations = 0.6

    def __init__(self, site: Site, seed: int) -> None:
        super().__init__(site, seed)
        self.fault_window = self.delay + 1
        self._members = self.kept_by(site, f"{self.delay}s", replicas=2, port=self._proxy.port)
        for name in LAGS:
            self._members.add(name)
        self._peers = Peers(site, {secret_of(name): lag for name, lag in LAGS.items()})
        self._joiners = (f"joiner-{number}" for number in itertools.count())

    def _crash(self) -> None:
        self._members.crash(self._dice.choice(list(self._members.controllers)))

    def _lose_secret(self) -> None:
        self._site.delete_secret(secret_of(self._dice.choice(list(self._members.settings))))

    def _replace_joiner(self) -> None:
        for name in self._members.settings.keys() - LAGS.keys():
            self._peers.leave(secret_of(name))
            self._members.remove(name)
        name = next(self._joiners)
        self._members.add(name)
        self._peers.join(secret_of(name), self._dice.choice(list(LAGS.values())))

    def _traffic(self) -> contextlib.AbstractContextManager[Traffic]:
        return self._peers.counted_traffic(interval=0.2)

    def _rotate(self) -> None:
        old = self._peers.signers()
        self._request_rotation(self._crash, self._lose_secret, self._replace_joiner)
        eventually("every Pod has a new CA's leaf", lambda: self._peers.switched_from(old), STALL_SECONDS)

    def _wait_retired(self) -> None:
        eventually("the old CAs are retired", lambda: self._peers.trust(1), STALL_SECONDS)

    def _steady(self) -> Certkeeper:
        return next(iter(self._members.controllers.values()))[0]


class MutualTlsUnderOperator(MutualTls):
    name = "mutual, operator"
    kept_by = Declared
    delay = 2


class MutualTlsUnderRun(MutualTls):
    name = "mutual, run"
    kept_by = Running
    # No process waits for another's Secret, so the delay must also cover the retries of each.
    delay = 4

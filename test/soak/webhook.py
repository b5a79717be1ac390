"""A certificate with a CA of its own, and calls to its webhook through the API server."""

import contextlib

from soak.subject import STALL_SECONDS, Subject
from support import certs
from support.product import QUICK, Certkeeper
from support.site import CA_SECRET, TLS_SECRET, Site
from support.wait import eventually
from support.webhook import Traffic


class Webhook(Subject):
    name = "webhook"
    faulty_rotations = 0.2
    fault_window = 1.5

    def __init__(self, site: Site, seed: int) -> None:
        super().__init__(site, seed)
        self._replicas = [self._start(), self._start()]
        site.webhook.mount_secret(lag=0.5)

    def _start(self) -> Certkeeper:
        return self._site.keeper.run(*QUICK, port=self._proxy.port)

    def _crash(self) -> None:
        self._replicas[-1].kill()
        self._replicas[-1] = self._start()

    def _traffic(self) -> contextlib.AbstractContextManager[Traffic]:
        return self._site.webhook.counted_traffic(interval=0.2)

    def _rotate(self) -> None:
        site, served = self._site, self._site.webhook.server.served
        old_signer = certs.signer_id(served[-1])
        eventually("the Secrets exist", lambda: site.leaf() and site.secret(CA_SECRET), STALL_SECONDS)
        self._request_rotation(self._crash, lambda: site.delete_secret(TLS_SECRET))
        eventually("a new CA's leaf is served", lambda: certs.signer_id(served[-1]) != old_signer, STALL_SECONDS)

    def _wait_retired(self) -> None:
        site = self._site
        eventually("the old CAs are retired", lambda: len(certs.parse(site.bundle())) == 1, STALL_SECONDS, interval=1)

    def _steady(self) -> Certkeeper:
        return self._replicas[0]

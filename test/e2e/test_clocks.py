"""Clocks that are stepped, or differ. All stay within the hour by which certificates are backdated."""

from datetime import timedelta

import pytest

from support import certs
from support.clock import FakeClock
from support.product import BINARY, QUICK
from support.site import TLS_SECRET
from support.wait import eventually

pytestmark = pytest.mark.skipif(
    b"/ld-linux" not in BINARY.read_bytes()[:4096],
    reason="libfaketime cannot enter a static binary; make test-sanitized runs these",
)

MINUTE = timedelta(minutes=1)


@pytest.mark.slow
def test_a_step_forward_past_a_renewal_is_noticed_within_a_minute(site):
    clock = FakeClock()
    site.keeper.run("--tls-validity", "1h", "--renew-before", "40m", env=clock.env)
    site.webhook.mount_secret()

    with site.webhook.traffic(interval=1):
        old = site.leaf()
        site.wait_silent(1)
        clock.set(30 * MINUTE)
        eventually("the leaf is renewed", lambda: site.leaf() != old, timeout=75, interval=0.5)
        site.webhook.wait_serving(site.leaf())
        site.wait_silent()

    assert len(site.webhook.server.served) == 2


@pytest.mark.parametrize("step", [-30 * MINUTE, 30 * MINUTE], ids=["back", "forward"])
def test_a_step_in_the_middle_of_a_rotation_neither_stalls_nor_hurries_it(site, step):
    clock = FakeClock()
    site.keeper.run("--propagation-delay", "3s", "--resync", "1s", env=clock.env)
    site.webhook.mount_secret()

    with site.webhook.traffic():
        old_ca, old_leaf = site.bundle(), site.leaf()
        site.request_rotation("ca")
        eventually("the new CA is trusted", lambda: site.bundle() != old_ca)
        clock.set(step)
        site.webhook.wait_serving(site.wait_new_signer(old_leaf))
        site.wait_silent()

    assert site.audit.writes(TLS_SECRET)[-1].time - site.audit.writes(site.namespace)[-1].time >= 3
    assert len(certs.parse(site.bundle())) == 2


@pytest.mark.parametrize("election", [[], ["--leader-elect"]], ids=["racing", "elected"])
def test_replicas_whose_clocks_differ_agree(site, election):
    for offset in (-20 * MINUTE, 20 * MINUTE):
        site.keeper.run(*QUICK, *election, env=FakeClock(offset).env)
    site.webhook.mount_secret()

    with site.webhook.traffic():
        site.webhook.wait_serving(site.rotate("ca"))
        site.wait_silent()

    assert len(certs.parse(site.bundle())) == 2
    assert len(site.webhook.server.served) == 2
    assert all(not lease["spec"].get("leaseTransitions") for lease in site.api.items(site.path("Lease")))

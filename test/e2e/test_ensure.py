"""The one-shot command."""

from support import certs, faults
from support.net import reserve_port
from support.product import QUICK
from support.site import CA_SECRET
from support.wait import consistently, eventually


def test_a_second_run_writes_nothing(site):
    site.keeper.ensure()
    assert site.is_sound()
    writes = site.audit.writes()

    site.keeper.ensure()

    assert site.audit.writes() == writes


def test_nothing_is_written_until_every_target_exists(site):
    waiting = site.keeper.start("ensure", "--inject", "configmap/late")
    waiting.wait_log("late")
    consistently("it waits", lambda: waiting.exit_code is None and not site.audit.writes(), 1)

    site.create({"kind": "ConfigMap", "metadata": {"name": "late"}})

    assert waiting.wait() == 0
    assert site.bundle(site.path("ConfigMap", "late")) == site.bundle() != b""


def test_a_target_that_never_comes_is_named_at_the_timeout(site):
    failed = site.keeper.ensure("--inject", "configmap/absent", "--timeout", "2s", expect=1)

    assert "absent" in failed.log.splitlines()[-1]
    assert not site.audit.writes()


def test_an_unreachable_api_server_is_retried(site):
    proxy = site.proxy()

    with proxy.causing(faults.reset):
        waiting = site.keeper.start("ensure", port=proxy.port)
        eventually("it has tried again", lambda: proxy.requests > 6)

    assert waiting.wait() == 0
    assert site.is_sound()


def test_an_api_server_that_stays_away_is_named_at_the_timeout(site):
    port = reserve_port()

    failed = site.keeper.ensure("--timeout", "2s", port=port, expect=1)

    assert f"127.0.0.1:{port}" in failed.log.splitlines()[-1]


def test_a_rotation_is_seen_through_to_the_switch_and_its_delay_does_not_count_as_timeout(site):
    site.keeper.ensure()
    old = site.leaf()
    site.webhook.mount_secret()

    with site.webhook.traffic():
        site.delete_secret(CA_SECRET)
        site.keeper.ensure("--propagation-delay", "8s", "--timeout", "6s")
        assert certs.signer_id(site.leaf()) != certs.signer_id(old)
        site.webhook.wait_serving(site.leaf())


def test_waiting_for_trust_leaves_the_switch_to_a_later_run(site, tmp_path):
    site.keeper.ensure()
    old = site.leaf()
    site.request_rotation("ca")

    site.keeper.ensure("--wait-for=trust", "--propagation-delay=1h", "--cert-dir", tmp_path)

    assert (tmp_path / "tls.crt").read_bytes() == site.leaf() == old
    assert len(certs.parse(site.bundle())) == 2


def test_waiting_for_trust_makes_the_switch_if_the_old_ca_signs_no_lasting_leaf(site):
    site.keeper.ensure("--ca-validity=1d", "--tls-validity=1d")
    old = site.leaf()

    site.keeper.ensure("--wait-for=trust", *QUICK)

    assert certs.signer_id(site.leaf()) != certs.signer_id(old)


def test_waiting_for_a_leaf_is_held_up_by_no_target(site, tmp_path):
    site.create({"kind": "ConfigMap", "metadata": {"name": "frozen"}, "immutable": True})
    targets = ["--inject=configmap/absent", "--inject=configmap/frozen"]

    done = site.keeper.ensure("--wait-for=leaf", *targets, "--cert-dir", tmp_path)

    assert (tmp_path / "tls.crt").read_bytes() == site.leaf() != b""
    assert not done.lines("the certificate is valid")


def test_a_target_that_cannot_be_written_is_the_cause_of_exit_1(site):
    site.create({"kind": "ConfigMap", "metadata": {"name": "frozen"}, "immutable": True})

    failed = site.keeper.ensure(*QUICK, "--inject", "configmap/frozen", "--timeout", "3s", expect=1)

    assert "frozen" in failed.log.splitlines()[-1]
    assert len(failed.lines("ERROR")) == 1


def test_jobs_that_start_together_make_one_ca(site):
    jobs = [site.keeper.start("ensure") for _ in range(4)]

    assert [job.wait() for job in jobs] == [0] * 4
    assert len(certs.parse(site.bundle())) == 1
    assert site.is_sound()

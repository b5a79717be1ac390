"""What the deletion of a ServingCertificate takes with it."""

import pytest

from support import certs
from support.declared import KIND, declare, edit, install_crd, opt_in, owners, start_operator, wait_reason
from support.site import CA_SECRET, SERVICE, TLS_SECRET
from support.wait import consistently, eventually


@pytest.fixture(autouse=True)
def crd(cluster):
    install_crd(cluster.api)


def test_retain_leaves_everything_in_place(site):
    start_operator(site)
    opt_in(site)
    declare(site, deletionPolicy="Delete")
    wait_reason(site)
    assert owners(site, CA_SECRET) == owners(site, TLS_SECRET) == [SERVICE]

    edit(site, deletionPolicy="Retain")
    wait_reason(site)
    assert owners(site, CA_SECRET) == owners(site, TLS_SECRET) == []
    site.api.delete(site.path(KIND, SERVICE))
    assert not site.api.find(site.path(KIND, SERVICE))
    consistently("the certificate stays sound", site.is_sound)


def test_delete_withdraws_only_our_ca_and_owns_only_what_we_created(site):
    stranger = certs.make_ca("stranger")
    site.set_bundle(stranger.pem)
    site.create_secret(TLS_SECRET, {}, "Opaque")
    start_operator(site)
    opt_in(site)
    declare(site)
    wait_reason(site)
    edit(site, deletionPolicy="Delete")
    wait_reason(site)
    assert (owners(site, CA_SECRET), owners(site, TLS_SECRET)) == ([SERVICE], [])

    site.api.delete(site.path(KIND, SERVICE))

    eventually("the finalizer lets it go", lambda: not site.api.find(site.path(KIND, SERVICE)))
    assert site.bundle() == stranger.pem


def test_retain_also_lets_go_of_a_secret_that_was_renamed(site):
    start_operator(site)
    declare(site, deletionPolicy="Delete")
    wait_reason(site)
    edit(site, tlsSecret="renamed")
    wait_reason(site)
    assert owners(site, TLS_SECRET) == [SERVICE]

    edit(site, deletionPolicy="Retain")

    wait_reason(site)
    assert owners(site, TLS_SECRET) == owners(site, "renamed") == []


def test_a_ca_that_another_certificate_signs_with_outlives_its_keeper(site):
    first_run = start_operator(site)
    opt_in(site, "keeper", "other")
    declare(site, "keeper", deletionPolicy="Delete")
    wait_reason(site, name="keeper")
    declare(site, "other", caSecret="keeper-ca", tlsSecret=TLS_SECRET)
    wait_reason(site, name="other")
    eventually("the CA has no owner", lambda: not owners(site, "keeper-ca"))
    first_run.stop()
    writes = len(site.audit.writes(site.namespace))

    site.api.delete(site.path(KIND, "keeper"))
    start_operator(site, "--workers", "1")

    eventually("the finalizer lets it go", lambda: not site.api.find(site.path(KIND, "keeper")))
    assert len(site.audit.writes(site.namespace)) == writes
    assert site.is_sound()


def test_a_certificate_that_inherits_a_secret_keeps_it_when_the_first_returns(site):
    start_operator(site)
    names = {"caSecret": CA_SECRET, "tlsSecret": TLS_SECRET}
    declare(site, "first", **names)
    wait_reason(site, name="first")
    site.api.delete(site.path(KIND, "first"))
    declare(site, "second", **names)
    wait_reason(site, name="second")

    declare(site, "first", **names)

    assert "second" in wait_reason(site, "SecretConflict", "first")["message"]


@pytest.mark.parametrize("injected", [("keeper", SERVICE), (SERVICE,)], ids=["one target", "apart"])
def test_a_ca_that_another_shard_signs_with_outlives_its_keeper(site, injected):
    for shard in "ab":
        start_operator(site, "--selector", f"shard={shard}")
    opt_in(site, *injected)
    declare(site, "keeper", labels={"shard": "a"}, deletionPolicy="Delete")
    wait_reason(site, name="keeper")
    declare(site, labels={"shard": "b"}, caSecret="keeper-ca")
    wait_reason(site)
    writes = len(site.audit.writes(site.namespace))

    site.api.delete(site.path(KIND, "keeper"))

    eventually("the finalizer lets it go", lambda: not site.api.find(site.path(KIND, "keeper")))
    assert not owners(site, "keeper-ca")
    assert len(site.audit.writes(site.namespace)) == writes


def test_a_certificate_in_conflict_still_withdraws_its_own_ca(site):
    start_operator(site)
    opt_in(site, SERVICE, "loser")
    declare(site)
    declare(site, "loser", deletionPolicy="Delete")
    eventually("both CAs are trusted", lambda: site.secret("loser-tls") and len(certs.parse(site.bundle())) == 2)
    wait_reason(site)
    edit(site, "loser", tlsSecret=TLS_SECRET)
    wait_reason(site, "SecretConflict", "loser")

    site.api.delete(site.path(KIND, "loser"))

    eventually("the finalizer lets it go", lambda: not site.api.find(site.path(KIND, "loser")))
    assert site.bundle() == site.secret()["ca.crt"]
    assert owners(site, TLS_SECRET) == []


def test_a_deletion_spares_orphans_and_a_former_ca_that_is_in_use(site):
    first_run = start_operator(site)
    declare(site, deletionPolicy="Delete")
    wait_reason(site)
    edit(site, caSecret="renamed-ca")
    wait_reason(site)
    declare(site, "other", caSecret=CA_SECRET)
    wait_reason(site, name="other")
    first_run.stop()
    assert owners(site, CA_SECRET) == [SERVICE]

    site.api.delete(site.path(KIND, SERVICE))
    # As the garbage collector does for --cascade=orphan.
    site.api.merge(site.path("Secret", TLS_SECRET), {"metadata": {"ownerReferences": None}})
    start_operator(site)

    eventually("the finalizer lets it go", lambda: not site.api.find(site.path(KIND, SERVICE)))
    assert [owners(site, name) for name in (TLS_SECRET, CA_SECRET, "renamed-ca")] == [[], [], [SERVICE]]

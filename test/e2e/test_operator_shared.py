"""Targets that many certificates share, callers that are no targets, and annotations of any size."""

import pytest

from support import certs, faults
from support.declared import (
    INJECT_FROM,
    KIND,
    declare,
    install_crd,
    opt_in,
    start_operator,
    status_of,
    wait_event,
    wait_reason,
)
from support.site import CA_SECRET, SERVICE, TLS_SECRET
from support.wait import consistently, eventually


@pytest.fixture(autouse=True)
def crd(cluster):
    install_crd(cluster.api)


def trust_store(site, sources, bundle=b""):
    metadata = {
        "name": "trust",
        "labels": {"certkeeper.dev/inject": "true"},
        "annotations": {INJECT_FROM: ",".join(sources)},
    }
    site.create({"kind": "ConfigMap", "metadata": metadata, "data": {"ca.crt": bundle.decode()}})
    return site.path("ConfigMap", "trust")


def test_certificates_with_their_users_cas_share_a_webhook_without_conflicts(site):
    names = [f"c{number}" for number in range(20)]
    for name in names:
        site.create_secret(f"{name}-ca", certs.make_ca(name).secret_data)
        declare(site, name)
    opt_in(site, *names)

    operator = start_operator(site)

    for name in names:
        wait_reason(site, name=name)
    site.wait_silent()
    assert len(certs.parse(site.bundle())) == len(names)
    assert len([write for write in site.audit.writes(site.namespace) if write.status == 200]) == len(names)
    assert not operator.lines(" ERROR ")


def test_other_certificates_cas_do_not_count_as_another_namespaces_excess(new_site):
    site, other = new_site(), new_site()
    # Long subjects make eight CAs as large as a hundred ordinary ones.
    names = [f"c{number}" for number in range(8)]
    cas = [
        certs.make_ca(
            name, permitted=["svc", "local", SERVICE, site.namespace, *(f"{n}.{'x' * 60}" for n in range(110))]
        )
        for name in names
    ]
    for name, ca in zip(names, cas, strict=True):
        site.create_secret(f"{name}-ca", ca.secret_data)
        declare(site, name)
    store = trust_store(other, [f"{site.namespace}/{name}" for name in [*names, SERVICE]])
    start_operator(site, "--namespace", other.namespace)
    eventually("the ConfigMap has every CA", lambda: len(certs.parse(other.bundle(store))) == len(names))
    assert len(other.bundle(store)) > 70 * 1024

    declare(site)

    eventually("a new CA arrives", lambda: site.secret(CA_SECRET).get("tls.crt", b"none") in other.bundle(store))


@pytest.mark.parametrize("asks_for_another", [False, True])
def test_a_caller_that_was_never_annotated_is_reported_and_holds_the_switch(site, asks_for_another):
    site.keeper.ensure()
    old = site.leaf()
    start_operator(site)
    if asks_for_another:
        declare(site, "other", service="other")
        opt_in(site, "other")
        wait_reason(site, "TrustFailed", "other")
    declare(site)

    assert site.target in wait_event(site, "TargetNotAnnotated", SERVICE)["note"]
    assert "will not get the next CA" in wait_reason(site)["message"]
    site.request_rotation("ca")
    assert site.target in wait_reason(site, "TrustFailed")["message"]
    consistently("the old leaf stays", lambda: site.leaf() == old)

    opt_in(site)

    site.wait_new_signer(old)
    site.wait_sound()
    eventually("the warning is gone", lambda: "Warning" not in wait_reason(site)["message"])


def test_a_mistyped_ca_secret_is_named_in_an_event(site):
    start_operator(site)
    declare(site, caSecret="compnay-ca")

    note = wait_event(site, "CaSecretCreated", SERVICE)["note"]

    assert "compnay-ca" in note and "spec.externalCa" in note


def test_a_huge_annotation_costs_two_lines_of_log(site):
    operator = start_operator(site)
    declare(site)
    missing = [f"{site.namespace}/missing-{number}" for number in range(2000)]

    store = trust_store(site, [f"{site.namespace}/{SERVICE}", *["x"] * 50_000, *missing])

    eventually("the one good entry is served", lambda: site.bundle(store))
    operator.wait_log("which does not exist")
    site.wait_silent()
    assert len(operator.lines("which does not exist")) == 1
    assert "more entries" in operator.lines("gets no CA")[0]
    assert len(operator.lines(INJECT_FROM, "trust")) < 10


def test_a_failed_read_of_another_shards_certificate_is_no_conflict(site):
    site.keeper.ensure()
    site.api.merge(
        site.path("Secret", TLS_SECRET), {"metadata": {"annotations": {"certkeeper.dev/certificate": "gone"}}}
    )
    declare(site, labels={"shard": "a"})
    opt_in(site)
    proxy = site.proxy()
    kubeconfig = site.cluster.kubeconfig(site.cluster.admin_token, port=proxy.port)

    with proxy.causing(
        faults.when(lambda exchange: exchange.path.split("?")[0] == site.path(KIND, "gone"), faults.refuse(500))
    ):
        operator = site.keeper.spawn(
            "operator", "--kubeconfig", kubeconfig, "--namespace", site.namespace, "--selector", "shard=a"
        )
        operator.wait_log("cannot tell who owns")
        assert not status_of(site)

    wait_reason(site)
    assert not operator.lines("SecretConflict")

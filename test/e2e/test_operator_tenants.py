"""What an author with rights in one namespace can make the operator do, and how operators share a cluster."""

import functools
import itertools

import pytest

from support import certs
from support.api import ApiError, path_of
from support.declared import (
    INJECT_FROM,
    INJECT_LABEL,
    KIND,
    declare,
    install_crd,
    operator_account,
    opt_in,
    start_operator,
    status_of,
    wait_reason,
)
from support.product import certkeeper
from support.site import CA_SECRET, MANAGED_LABEL, SERVICE, TLS_SECRET
from support.wait import consistently, eventually, in_background


@pytest.fixture(autouse=True)
def crd(cluster):
    install_crd(cluster.api)


@pytest.fixture
def tenant(new_site):
    """A site, and a client with every right in its namespace alone."""
    home = new_site()
    account = home.account("tenant")
    account.grant([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}], home.namespace)
    return home, home.cluster.client(account.token)


def test_a_tenant_reaches_no_target_and_no_secret_outside_its_namespace(site, tenant):
    home, api = tenant
    start_operator(site, "--namespace", home.namespace)
    declare(site)
    opt_in(site)
    wait_reason(site)
    bundle = site.bundle()

    declare(home, api=api, dnsNames=[site.dns_name], inject=[site.target, home.target], caSecret=CA_SECRET)
    wait_reason(home)
    with pytest.raises(ApiError):
        declare(home, "thief", api=api, caSecret=f"{site.namespace}/{CA_SECRET}")

    assert site.bundle() == bundle
    assert not home.bundle()
    assert not certs.verifies(home.leaf(), bundle, site.dns_name)


def test_a_tenants_config_maps_hold_up_no_rotation_of_another_namespace(site, tenant):
    home, api = tenant
    metadata = {
        "namespace": home.namespace,
        "labels": INJECT_LABEL,
        "annotations": {INJECT_FROM: f"{site.namespace}/{SERVICE}"},
    }
    api.create({"kind": "ConfigMap", "metadata": {"name": "frozen", **metadata}, "immutable": True})
    huge = certs.make_ca("filler").pem.decode() * 200
    api.create({"kind": "ConfigMap", "metadata": {"name": "huge", **metadata}, "data": {"ca.crt": huge}})
    restless = path_of(api.create({"kind": "ConfigMap", "metadata": {"name": "restless", **metadata}}))
    willing = [
        path_of(api.create({"kind": "ConfigMap", "metadata": {"name": f"willing-{number}", **metadata}}))
        for number in range(20)
    ]
    operator = start_operator(site, "--namespace", home.namespace)
    opt_in(site)
    declare(site, deletionPolicy="Delete")
    counter = itertools.count()

    with in_background(lambda: api.merge(restless, {"data": {"ca.crt": str(next(counter))}}), 0.05):
        wait_reason(site)
        api.merge(home.path("ConfigMap", "huge"), {"data": {"ca.crt": huge + site.bundle().decode()}})
        steering = ["--kubeconfig", site.cluster.kubeconfig(site.cluster.admin_token), "-n", site.namespace, SERVICE]
        rotated = certkeeper("rotate", *steering, "--ca", "--retire-after", "1s", "--wait")
        assert rotated.exit_code == 0, rotated.log
        assert f"{home.namespace}/huge" in rotated.stdout
        assert certkeeper("status", *steering).exit_code == 0
        assert wait_reason(site)["status"] == "True"
        eventually("the willing ones follow", lambda: all(site.bundle(path) == site.bundle() for path in willing))
        operator.wait_log(f"{home.namespace}/huge", "KiB")
        site.api.delete(site.path(KIND, SERVICE))
        eventually("the finalizer lets it go", lambda: not site.api.find(site.path(KIND, SERVICE)))


def test_many_config_maps_of_another_namespace_are_no_failure_of_a_deletion(site, tenant):
    home, _ = tenant
    asking = {"labels": INJECT_LABEL, "annotations": {INJECT_FROM: f"{site.namespace}/{SERVICE}"}}
    paths = [path_of(home.create({"kind": "ConfigMap", "metadata": {"name": f"c{n}", **asking}})) for n in range(20)]
    start_operator(site, "--namespace", home.namespace)
    declare(site, deletionPolicy="Delete")
    eventually(
        "all are in sync", lambda: [each["inSync"] for each in status_of(site).get("targets", [])] == [True] * 20
    )
    site.api.merge(site.path(KIND, SERVICE), {"metadata": {"finalizers": ["certkeeper.dev/withdraw", "a.io/stay"]}})

    site.api.delete(site.path(KIND, SERVICE))

    eventually("ours goes", lambda: site.api.get(site.path(KIND, SERVICE))["metadata"]["finalizers"] == ["a.io/stay"])
    assert site.api.get(site.path(KIND, SERVICE))["status"]["conditions"][0]["reason"] == "Sound"
    assert not any(site.bundle(path) for path in paths)


def test_a_tenants_large_or_deep_objects_spoil_no_list(site, tenant):
    home, api = tenant
    metadata = {"namespace": home.namespace, "labels": {MANAGED_LABEL: "true"}}
    for number in range(14):
        api.create(
            {"kind": "Secret", "metadata": {"name": f"large-{number}", **metadata}, "stringData": {"a": "a" * 10**6}}
        )
    deep = path_of(api.create({"kind": "Secret", "metadata": {"name": "deep", **metadata}}))
    fields = functools.reduce(lambda inner, _: {"f:a": inner}, range(300), {})
    entry = {"manager": "m", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": fields}
    assert api.merge(deep, {"metadata": {"managedFields": [entry]}})["metadata"]["managedFields"] == [entry]

    start_operator(site, "--namespace", home.namespace)
    declare(site)

    wait_reason(site)


def test_a_backlog_delays_neither_another_namespace_nor_a_repair_that_fell_due_before_the_start(site, tenant):
    home, api = tenant
    first_run = start_operator(home)
    opt_in(home)
    declare(home, api=api)
    wait_reason(home)
    first_run.stop()
    home.set_bundle(b"")
    declare(site, "last")
    for namespace in (site, home):
        for number in range(5):
            declare(namespace, f"backlog-{number}")

    operator = start_operator(site, "--namespace", home.namespace, "--workers", "1")

    wait_reason(site, name="last")
    wait_reason(home, name="backlog-4")
    assert home.target in operator.lines(home.namespace, "reason=")[0]
    order = [site.namespace in line for line in operator.lines("issued a leaf")]
    assert any(order[:2])
    assert not all(order[:3])


def test_of_two_certificates_that_name_one_secret_the_first_keeps_it(site, tenant):
    home, api = tenant
    first_run = start_operator(site, "--namespace", home.namespace)
    declare(home, "zebra", api=api, tlsSecret="shared")
    wait_reason(home, name="zebra")
    leaf = home.secret("shared")

    declare(home, "aardvark", api=api, tlsSecret="shared", service="other")
    assert "zebra" in wait_reason(home, "SecretConflict", "aardvark")["message"]
    first_run.stop()
    start_operator(site, "--namespace", home.namespace, listen=True).wait_ready()
    consistently("the leaf stays", lambda: home.secret("shared") == leaf)
    assert not home.secret("aardvark-ca")

    api.delete(home.path(KIND, "zebra"))
    wait_reason(home, name="aardvark")
    assert "other" in certs.names(home.secret("shared")["tls.crt"])


def test_one_certificates_ca_secret_is_never_anothers_tls_secret(site):
    start_operator(site)
    declare(site)
    wait_reason(site)
    stored = site.secret(CA_SECRET), site.secret()

    declare(site, "clumsy", tlsSecret=CA_SECRET)
    declare(site, "clumsier", caSecret=TLS_SECRET)

    assert CA_SECRET in wait_reason(site, "LeafFailed", "clumsy")["message"]
    assert TLS_SECRET in wait_reason(site, "CAFailed", "clumsier")["message"]
    assert (site.secret(CA_SECRET), site.secret()) == stored


def test_an_operator_serves_only_its_namespaces_and_labels(site, new_site):
    elsewhere = new_site()
    declare(elsewhere, labels={"shard": "a"})
    opt_in(elsewhere)
    declare(site, "mine", labels={"shard": "a"})
    declare(site, "theirs", labels={"shard": "b"}, tlsSecret="mine-tls", service="other")
    start_operator(site, "--selector", "shard=a")

    wait_reason(site, name="mine")
    consistently("the others are left alone", lambda: not status_of(site, "theirs") and not status_of(elsewhere))

    start_operator(site, "--selector", "shard in (b)")
    assert "mine" in wait_reason(site, "SecretConflict", "theirs")["message"]


def test_a_namespace_without_our_roles_holds_up_no_other_and_is_served_once_it_has_them(site, new_site):
    barred = new_site()
    declare(site)
    declare(barred)
    account = operator_account(site, "--namespace", site.namespace)
    namespaces = ("--namespace", barred.namespace, "--namespace", site.namespace)
    operator = site.keeper.spawn(
        "operator", "--kubeconfig", site.cluster.kubeconfig(account.token), *namespaces, listen=True
    )

    operator.wait_ready()
    wait_reason(site)
    assert operator.lines("are not served", barred.namespace)
    assert operator.metric("certkeeper_unserved_namespaces", controller="certificates") == 1

    account.grant([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}], barred.namespace)
    wait_reason(barred)

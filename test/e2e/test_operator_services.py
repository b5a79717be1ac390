"""The operator's work on Services: certificates by annotation, load balancers' ARNs, and live settings."""

import pytest

from support.api import path_of
from support.declared import (
    INJECT_FROM,
    INJECT_LABEL,
    KIND,
    declare,
    install_crd,
    start_operator,
    status_of,
    wait_event,
    wait_reason,
)
from support.product import certkeeper
from support.site import SERVICE, TLS_SECRET
from support.wait import consistently, eventually, in_background

TLS_SECRET_ANNOTATION = "certkeeper.dev/tls-secret"
ARN_ANNOTATION = "service.beta.kubernetes.io/aws-load-balancer-ssl-cert"
EASYMILE_CLASS = "easymile.com/certificate-controller.class"
ARN = "arn:aws:acm:eu-west-3:111122223333:certificate/aaaa"
IAM_ARN = "arn:aws-us-gov:iam::111122223333:server-certificate/web/site"
LOAD_BALANCER = ("--controllers", "load-balancer", "--load-balancer-arn", ARN)


@pytest.fixture(autouse=True)
def crd(cluster):
    install_crd(cluster.api)


def annotate(site, annotations, name=SERVICE):
    site.api.merge(site.path("Service", name), {"metadata": {"annotations": annotations}})


def add_service(site, name, annotations):
    metadata = {"name": name, "annotations": annotations}
    return site.create({"kind": "Service", "metadata": metadata, "spec": {"ports": [{"port": 443}]}})


def arn_of(site, name=SERVICE):
    return site.api.get(site.path("Service", name))["metadata"].get("annotations", {}).get(ARN_ANNOTATION)


def test_an_annotated_service_has_a_certificate_for_as_long_as_it_asks(site):
    start_operator(site)
    annotate(site, {TLS_SECRET_ANNOTATION: "first"})
    wait_reason(site)
    assert site.secret("first")["tls.crt"]

    annotate(site, {TLS_SECRET_ANNOTATION: "second"})
    eventually("the other Secret is filled", lambda: site.secret("second"))
    site.api.delete(site.path(KIND, SERVICE))
    wait_reason(site)

    annotate(site, {TLS_SECRET_ANNOTATION: None})
    eventually("the certificate is gone", lambda: not site.api.find(site.path(KIND, SERVICE)))
    assert not site.audit.forbidden()


def test_a_users_own_certificate_of_the_services_name_is_left_alone(site):
    declare(site)
    annotate(site, {TLS_SECRET_ANNOTATION: "another"})
    add_service(site, "careless", {TLS_SECRET_ANNOTATION: "Not A Name"})
    start_operator(site)

    wait_event(site, "CertificateFailed", SERVICE)
    assert "tlsSecret" in wait_event(site, "CertificateFailed", "careless")["note"]
    annotate(site, {TLS_SECRET_ANNOTATION: None})
    wait_reason(site)
    consistently("it stays as it is", lambda: status_of(site).get("tlsSecret") == TLS_SECRET)


def test_a_restored_certificate_follows_its_service_again(site):
    for name in SERVICE, "not-restored-yet":
        declare(site, name, labels={"certkeeper.dev/for-service": "true"}, service=name, tlsSecret=f"{name}-tls")
    annotate(site, {TLS_SECRET_ANNOTATION: "moved"})
    start_operator(site)

    eventually("it follows", lambda: site.secret("moved"))
    [owner] = site.api.get(site.path(KIND, SERVICE))["metadata"]["ownerReferences"]
    assert owner["uid"] == site.api.get(site.path("Service", SERVICE))["metadata"]["uid"]
    wait_reason(site, name="not-restored-yet")
    assert not site.api.get(site.path(KIND, "not-restored-yet"))["metadata"].get("deletionTimestamp")


def test_a_huge_annotation_costs_one_short_warning_and_no_request(site):
    annotate(site, {TLS_SECRET_ANNOTATION: "x" * 200_000})
    operator = start_operator(site)
    assert len(operator.wait_log("CertificateFailed")) < 1000
    consistently("the retries are silent", lambda: len(operator.lines("CertificateFailed")) == 1)
    assert not [each for each in site.audit.writes() if each.resource == "servingcertificates"]


def test_a_certificate_moves_between_shards_with_its_service(site):
    site.api.merge(site.path("Service", SERVICE), {"metadata": {"labels": {"shard": "a"}}})
    annotate(site, {TLS_SECRET_ANNOTATION: TLS_SECRET})
    for shard in "ab":
        start_operator(site, "--selector", f"shard={shard}")
    wait_reason(site)
    uid, leaf = site.api.get(site.path(KIND, SERVICE))["metadata"]["uid"], site.leaf()

    site.api.merge(site.path("Service", SERVICE), {"metadata": {"labels": {"shard": "b"}}})

    eventually("it has moved", lambda: site.api.get(site.path(KIND, SERVICE))["metadata"]["labels"]["shard"] == "b")
    assert (site.api.get(site.path(KIND, SERVICE))["metadata"]["uid"], site.leaf()) == (uid, leaf)


@pytest.mark.slow
def test_without_the_crd_it_says_so_and_with_it_the_garbage_collector_cleans_up(control_plane, new_site):
    site = new_site(control_plane)
    add_service(site, "balanced", {EASYMILE_CLASS: "certificate-controller"})
    operator = start_operator(site, "--load-balancer-arn", ARN, listen=True)
    operator.wait_log("servingcertificates.certkeeper.dev", "kubectl apply")
    eventually("load balancers need no CRD", lambda: arn_of(site, "balanced") == ARN)
    assert operator.get("/readyz")[0] == 503

    install_crd(site.api)
    control_plane.start_controller_manager()
    annotate(site, {TLS_SECRET_ANNOTATION: TLS_SECRET})
    declare(site, "doomed", deletionPolicy="Delete")
    wait_reason(site)
    wait_reason(site, name="doomed")
    site.api.delete(site.path(KIND, "doomed"))
    eventually("its Secrets are collected", lambda: not site.secret("doomed-ca") and not site.secret("doomed-tls"))

    operator.stop()
    site.api.delete(site.path("Service", SERVICE))
    eventually("the Service's certificate is collected", lambda: not site.api.find(site.path(KIND, SERVICE)))


def test_the_arn_is_added_corrected_and_restored_and_nothing_else_is_touched(site):
    before = add_service(site, "theirs-by-name", {EASYMILE_CLASS: "public", "kept": "yes"})
    add_service(site, "ours-by-name", {"certkeeper.dev/class": "public", ARN_ANNOTATION: "stale"})
    add_service(site, "default-class", {EASYMILE_CLASS: "certificate-controller"})
    environment = {
        "CERTIFICATE_CONTROLLER_CERT_ARN": f" {ARN}, {IAM_ARN}\r\n",
        "CERTIFICATE_CONTROLLER_CLASS": "public",
    }
    start_operator(site, "--controllers", "load-balancer", env=environment)
    both = f"{ARN},{IAM_ARN}"

    eventually("both have it", lambda: arn_of(site, "theirs-by-name") == arn_of(site, "ours-by-name") == both)
    annotate(site, {ARN_ANNOTATION: None}, "theirs-by-name")
    eventually("it is back", lambda: arn_of(site, "theirs-by-name") == both)

    after = site.api.get(site.path("Service", "theirs-by-name"))
    assert after["spec"] == before["spec"]
    assert after["metadata"]["annotations"] == {**before["metadata"]["annotations"], ARN_ANNOTATION: both}
    assert arn_of(site, "default-class") is None
    assert {request.resource for request in site.audit.requests()} == {"services"}


def test_a_rival_for_the_arn_is_answered_slowly(site):
    annotate(site, {EASYMILE_CLASS: "certificate-controller"})
    operator = start_operator(site, *LOAD_BALANCER)

    with in_background(lambda: annotate(site, {ARN_ANNOTATION: "theirs"}), 0.1):
        operator.wait_log("Rival")
        eventually("ten writes", lambda: len([each for each in site.audit.writes() if each.status == 200]) >= 10)

    landed = [each.time for each in site.audit.writes() if each.status == 200]
    assert landed[9] - landed[0] > 4
    eventually("ours stands in the end", lambda: arn_of(site) == ARN)


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--controllers", "load-balancer"], "--load-balancer-arn"),
        (["--load-balancer-arn", "my-certificate"], "--load-balancer-arn"),
        (["--load-balancer-arn", f"{ARN},arn:aws:acm"], "--load-balancer-arn"),
        (["--controllers", "pods"], "--controllers"),
        (["--namespace", "Team A"], "--namespace"),
        (["--selector", "a in (b"], "--selector"),
        (["--selector", "a=b c=d"], "--selector"),
        (["--workers", "0"], "--workers"),
        (["--settings", "a/b/c"], "--settings"),
    ],
)
def test_wrong_flags_exit_2(flags, named):
    refused = certkeeper("operator", *flags)
    assert refused.exit_code == 2
    assert named in refused.log


def test_settings_apply_without_a_restart_and_a_bad_edit_keeps_the_last_good_ones(site):
    settings = {"kind": "ConfigMap", "metadata": {"name": "settings"}, "data": {"excludedNamespaces": site.namespace}}
    site.create(settings)
    declare(site)
    annotate(site, {EASYMILE_CLASS: "internal"})
    operator = start_operator(site, "--load-balancer-arn", ARN, "--settings", "settings", listen=True)
    operator.wait_ready()
    consistently("an excluded namespace is left alone", lambda: not site.audit.writes())

    good = {"excludedNamespaces": None, "logLevel": "debug", "loadBalancerClasses": f"internal: {IAM_ARN}\r\n"}
    site.api.merge(site.path("ConfigMap", "settings"), {"data": good})
    wait_reason(site)
    eventually("the new class is served", lambda: arn_of(site) == IAM_ARN)
    operator.wait_log("DEBUG")

    bad = {"excludedNamespaces": site.namespace, "loadBalancerClasses": "internal: nonsense"}
    site.api.merge(site.path("ConfigMap", "settings"), {"data": bad})
    assert "loadBalancerClasses" in wait_event(site, "BadSettings", "settings")["note"]
    annotate(site, {ARN_ANNOTATION: None})
    eventually("the last good settings hold", lambda: arn_of(site) == IAM_ARN)


def test_a_mistake_in_the_settings_at_the_start_lifts_no_exclusion(site, new_site):
    excluded = new_site()
    data = {"excludedNamespaces": excluded.namespace, "logLevel": "loud"}
    site.create({"kind": "ConfigMap", "metadata": {"name": "settings"}, "data": data})
    metadata = {"name": "trust", "labels": INJECT_LABEL, "annotations": {INJECT_FROM: f"{site.namespace}/{SERVICE}"}}
    trust = path_of(excluded.create({"kind": "ConfigMap", "metadata": metadata}))
    declare(excluded)
    declare(site)

    start_operator(site, "--namespace", excluded.namespace, "--settings", f"{site.namespace}/settings")

    assert "logLevel" in wait_event(site, "BadSettings", "settings")["note"]
    wait_reason(site)
    consistently("it is left alone", lambda: not excluded.secret() and not excluded.bundle(trust))


def test_a_certificate_that_comes_to_be_excluded_says_so(site):
    operator = start_operator(site, "--settings", "settings", listen=True)
    declare(site)
    wait_reason(site)
    site.create({"kind": "ConfigMap", "metadata": {"name": "settings"}, "data": {"excludedNamespaces": site.namespace}})

    assert wait_reason(site, "Excluded")["status"] == "Unknown"
    assert site.api.get(site.path(KIND, SERVICE))["status"]["tlsSecret"] == TLS_SECRET
    site.wait_silent()
    assert operator.metric("certkeeper_servingcertificate_unkept", name=SERVICE, reason="Excluded") == 1

    site.api.delete(site.path("ConfigMap", "settings"))
    wait_reason(site)

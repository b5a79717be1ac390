"""Releases on a real API server. Each rendered container runs as its ServiceAccount, configured as in a Pod."""

import copy
import shutil

import pytest
import yaml

from support import certs, manifests
from support.api import ApiError, path_of, path_to
from support.helm import CHART, Pod, deploy, example_chart, example_values, needs_mounts, only, pod_of, uninstall
from support.net import reserve_port
from support.site import SERVICE
from support.wait import eventually

pytestmark = needs_mounts


def admitted(site, workload):
    """The workload's Pod, once the restricted Pod Security level has let it in."""
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    site.api.merge(path_to("Namespace", site.namespace), {"metadata": {"labels": labels}})
    pod = pod_of(workload)
    pod["metadata"]["name"] = "trial"
    lax = copy.deepcopy(pod)
    lax["spec"]["hostPID"] = True
    path = f"{site.path('Pod')}?dryRun=All&fieldValidation=Strict"
    eventually("the level is enforced", lambda: site.api.request("POST", path, lax).status == 403)
    site.api.call("POST", path, pod)
    return Pod(site, pod)


def start(site, workload):
    pod = admitted(site, workload)
    process = pod.start()
    pod.wait_probes(process)
    return process


def certificate(site, **more):
    return {"service": SERVICE, "inject": [site.target], "propagationDelay": "1s", **more}


def test_a_deployment_is_installed_upgraded_and_uninstalled_with_no_failed_call(site):
    first = deploy(site, {"certificate": certificate(site), "port": reserve_port()})
    old = start(site, only(first, "Deployment"))
    site.wait_sound()
    site.webhook.mount_secret()

    with site.webhook.traffic():
        values = {"certificate": certificate(site, dnsNames=["new.example.com"]), "replicas": 2, "port": reserve_port()}
        second = deploy(site, values)
        new = start(site, only(second, "Deployment"))
        assert old.stop() == 0
        eventually("the new name is served", lambda: "new.example.com" in certs.names(site.leaf()))
        assert new.metric("leader_election_master_status") == 1
        site.webhook.wait_serving(site.rotate("ca"))
        assert new.stop() == 0
        uninstall(site, second)

    assert site.is_sound()
    assert not site.audit.forbidden()


def test_each_revision_has_its_job_and_the_cron_job_renews(site):
    values = {"mode": "job", "certificate": certificate(site)}
    first = deploy(site, values)
    assert admitted(site, only(first, "Job")).start().wait() == 0
    assert site.is_sound()

    second = deploy(site, values)
    eventually("the old Job is gone", lambda: not site.api.find(path_of(only(first, "Job"))))
    assert site.api.find(path_of(only(second, "Job")))

    old = site.leaf()
    site.request_rotation("leaf")
    assert admitted(site, only(second, "CronJob")).start().wait() == 0
    assert site.leaf() != old and site.is_sound()
    uninstall(site, second)
    assert not site.audit.forbidden()


@pytest.mark.parametrize("mode", ["sidecar", "init"])
def test_another_chart_embeds_it_and_is_applied_again_without_losing_the_bundle(site, mode):
    site.api.delete(site.target_path)
    site.api.delete(site.path("Service", SERVICE))
    values = example_values({"mode": mode, "port": reserve_port()})
    objects = deploy(site, values, chart=example_chart(), release=SERVICE)
    configuration = only(objects, manifests.VALIDATING)
    site.target_path = path_of(configuration)

    pod = admitted(site, only(objects, "Deployment"))
    process = pod.start()
    if mode == "sidecar":
        assert pod.path("/var/run/certkeeper/tls.key").exists(), "the server would start without its files"
        pod.wait_probes(process)
    else:
        assert process.wait() == 0
    assert pod.path("/var/run/certkeeper/tls.crt").read_bytes() == site.leaf()
    site.wait_sound()
    # With certkeeper gone, nothing can hide a lost bundle by putting it back.
    assert process.stop() == 0
    bundle = site.bundle()

    deploy(site, {**values, "replicas": 3}, chart=example_chart(), release=SERVICE)
    assert site.bundle() == bundle
    configuration["webhooks"][0]["objectSelector"]["matchLabels"]["changed"] = "yes"
    for manager, force in [("helm", False), ("argocd-controller", True), ("kustomize-controller", True)]:
        site.api.apply(configuration, manager, force)
        assert site.bundle() == bundle

    configuration["webhooks"][0]["clientConfig"]["caBundle"] = "Cg=="
    with pytest.raises(ApiError, match=r"certkeeper.*caBundle"):
        site.api.apply(configuration, "kustomize-controller", force=False)
    uninstall(site, objects, SERVICE)
    assert not site.audit.forbidden()


def test_registration_and_probes_work_with_the_charts_files_and_roles(site):
    site.api.delete(site.target_path)
    configuration = {"apiVersion": "admissionregistration.k8s.io/v1", **site.configuration()}
    labels = {manifests.REVIEW_LABEL: site.namespace, "owner": "tests"}
    request = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "sample", "labels": labels}}
    values = {
        "certificate": {"service": SERVICE},
        "register": {"manifests": [configuration], "unregisterOnExit": True},
        "probe": {"enabled": True, "interval": "1s", "request": request},
        "port": reserve_port(),
    }
    objects = deploy(site, values)
    process = start(site, only(objects, "Deployment"))
    site.webhook.mount_secret()
    site.webhook.wait_working()
    eventually("the request is tried", lambda: any(each.status == 201 for each in site.audit.writes("sample")))
    assert process.stop() == 0
    assert not site.api.find(site.target_path)
    uninstall(site, objects)
    assert not site.audit.forbidden()


def test_uninstalling_removes_the_webhook_and_the_lease_though_the_pod_has_lost_its_rights(control_plane, new_site):
    control_plane.start_controller_manager()
    site = new_site(control_plane)
    site.api.delete(site.target_path)
    configuration = {"apiVersion": "admissionregistration.k8s.io/v1", **site.configuration()}
    register = {"manifests": [configuration], "unregisterOnExit": True}
    objects = deploy(
        site, {"certificate": {"service": SERVICE}, "register": register, "replicas": 2, "port": reserve_port()}
    )
    process = start(site, only(objects, "Deployment"))
    site.webhook.mount_secret()
    site.webhook.wait_working()
    lease = site.path("Lease", "hook-tls")
    eventually("the Lease has an owner", lambda: site.api.get(lease)["metadata"].get("ownerReferences"))
    assert not site.audit.forbidden()

    uninstall(site, objects)
    assert process.stop() == 0

    eventually("both are gone", lambda: not site.api.find(site.target_path) and not site.api.find(lease))
    assert site.leaf()


def chart_of_a_later_release(directory):
    chart = shutil.copytree(CHART, directory / "chart")
    file = chart / "files/servingcertificates.yaml"
    crd = yaml.safe_load(file.read_text())
    crd["metadata"]["labels"]["app.kubernetes.io/version"] = "99.0.0"
    crd["spec"]["names"]["shortNames"].append("later")
    file.write_text(yaml.safe_dump(crd))
    return chart


def test_an_operator_comes_with_its_crd_which_outlives_it_and_is_never_downgraded(control_plane, new_site, tmp_path):
    site = new_site(control_plane)
    values = {
        "mode": "operator",
        "replicas": 2,
        "operator": {"settings": {"logLevel": "debug"}},
        "port": reserve_port(),
    }
    crd_path = path_to("CustomResourceDefinition", "servingcertificates.certkeeper.dev")
    deploy(site, {"certificate": certificate(site)}, release="single")
    assert not site.api.find(crd_path)
    objects = deploy(site, values)
    process = start(site, only(objects, "Deployment"))

    injection = {"certkeeper.dev/inject-ca-from": f"{site.namespace}/{SERVICE}"}
    site.api.merge(site.target_path, {"metadata": {"annotations": injection}})
    site.api.merge(
        site.path("Service", SERVICE), {"metadata": {"annotations": {"certkeeper.dev/tls-secret": "hook-tls"}}}
    )
    site.wait_sound()

    def row():
        return site.cluster.kubectl("get", "scert", "--no-headers", f"--namespace={site.namespace}").stdout.split()

    name, _, _, secret, renews, expires, _ = eventually(
        "it is ready", lambda: (cells := row())[1:2] == ["True"] and cells
    )
    assert (name, secret) == (SERVICE, "hook-tls") and renews < expires
    assert process.stop() == 0

    deploy(site, values, chart=chart_of_a_later_release(tmp_path))
    upgraded = site.api.get(crd_path)["spec"]
    assert "later" in upgraded["names"]["shortNames"]
    deploy(site, {"mode": "operator"}, release="second")
    deploy(site, example_values({}), chart=example_chart(), release="dependent")
    deploy(site, values)
    assert site.api.get(crd_path)["spec"] == upgraded

    uninstall(site, objects)
    assert site.is_sound() and site.api.find(site.path("ServingCertificate", SERVICE))
    assert not site.audit.forbidden()

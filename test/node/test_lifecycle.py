"""Restarting and uninstalling, where the order of events is up to kubelet, Helm and the garbage collector."""

import json
import time

import yaml

from node.release import is_ready
from support.product import certkeeper
from support.site import SERVICE, TLS_SECRET
from support.wait import eventually


def test_uninstalling_unregisters_and_leaves_no_lease(release):
    site = release.site
    site.api.delete(site.target_path)
    configuration = {"apiVersion": "admissionregistration.k8s.io/v1", **site.configuration()}
    register = {"manifests": [configuration], "unregisterOnExit": True}
    release.install({"certificate": {"service": SERVICE}, "register": register, "replicas": 2})
    release.start_server()
    site.webhook.wait_working()
    assert site.api.find(site.path("Lease", TLS_SECRET))

    site.api.delete(site.path("Deployment", SERVICE))
    release.uninstall()

    eventually("the webhook is unregistered", lambda: not site.api.find(site.target_path))
    eventually("the Lease is gone", lambda: not site.api.find(site.path("Lease", TLS_SECRET)))
    assert site.leaf()


def test_a_restarted_sidecar_that_cannot_get_ready_leaves_the_server_in_its_service(release, node):
    site = release.site
    release.install_example({})
    name = release.pods()[0]["metadata"]["name"]

    def pod():
        return site.api.get(site.path("Pod", name))

    def sidecar(pod):
        return pod["status"]["initContainerStatuses"][-1]

    with release.traffic():
        site.api.delete(site.path("RoleBinding", f"{site.namespace}:{SERVICE}-certkeeper"))
        node.kill_container(sidecar(pod()))
        eventually("the Pod is ready again", lambda: sidecar(now := pod())["restartCount"] == 1 and is_ready(now))


def test_the_example_webhook_stops_within_its_grace_period_and_drops_no_call(release):
    release.install_example({})
    pod = release.pods()[0]
    path = release.site.path("Pod", pod["metadata"]["name"])
    with release.traffic():
        deadline = time.monotonic() + pod["spec"]["terminationGracePeriodSeconds"]
        release.site.api.delete(path)
        eventually("the Pod is gone", lambda: not release.site.api.find(path))
        assert time.monotonic() < deadline, "kubelet had to kill it"


def test_doctor_reaches_real_pods_with_the_role_that_rbac_prints(release):
    site = release.site
    release.install_example({})
    site.webhook.wait_working()
    account = site.account("doctor")
    printed = certkeeper("rbac", "doctor", f"--service-account={site.namespace}/doctor")
    role, _ = [site.create(manifest) for manifest in yaml.safe_load_all(printed.stdout)]
    account.wait_for(role)

    report = certkeeper("doctor", "--kubeconfig", site.cluster.kubeconfig(account.token), "--output=json")

    assert report.exit_code == 0, report.stdout + report.log
    assert [each["healthy"] for each in json.loads(report.stdout)["examined"]] == [True]
    assert not site.audit.forbidden()

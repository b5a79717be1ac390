"""Each mode of the chart rotates its CA under a real kubelet, and no call to a fail-closed webhook fails."""

from support import certs
from support.site import SERVICE
from support.wait import eventually

# Long enough for kubelet and the API server on a busy machine.
DELAY = {"propagationDelay": "3s"}
RETIRE_AFTER = "20s"


def rotate_and_retire(release):
    with release.traffic():
        release.wait_serving(release.site.rotate("ca", RETIRE_AFTER))
        release.wait_retired()


def test_deployment(release):
    site = release.site
    release.install({"certificate": {"service": SERVICE, "inject": [site.target], **DELAY}, "replicas": 2})
    release.start_server()
    rotate_and_retire(release)


def test_operator(release):
    site = release.site
    release.install({"mode": "operator"})
    injection = {"certkeeper.dev/inject-ca-from": f"{site.namespace}/{SERVICE}"}
    site.api.merge(site.target_path, {"metadata": {"annotations": injection}})
    site.create({"kind": "ServingCertificate", "metadata": {"name": SERVICE}, "spec": {"service": SERVICE, **DELAY}})
    site.wait_sound()
    release.start_server()
    rotate_and_retire(release)


def test_job(release):
    site = release.site
    release.install({"mode": "job", "certificate": {"service": SERVICE, "inject": [site.target], **DELAY}})
    release.start_server()
    with release.traffic():
        old = site.leaf()
        site.request_rotation("ca")
        release.kubectl("create", "job", f"--from=cronjob/{SERVICE}-certkeeper", "now")
        release.wait_serving(site.wait_new_signer(old))
        eventually("the Job succeeds", lambda: site.api.get(site.path("Job", "now"))["status"].get("succeeded"))


def test_sidecar(release):
    release.install_example({"certificate": DELAY})
    rotate_and_retire(release)


def test_init(release):
    site = release.site
    release.install_example({"mode": "init", "certificate": {"propagationDelay": "1h"}})
    with release.traffic():
        old = site.leaf()
        site.request_rotation("ca")
        # The new Pods publish the new CA, and start with the stored leaf long before the delay is over.
        release.replace_servers()
        assert site.leaf() == old and len(certs.parse(site.bundle())) == 2

        site.keeper.flags = ["--namespace", site.namespace, "--service", SERVICE, "--inject", site.target]
        site.keeper.ensure("--propagation-delay", DELAY["propagationDelay"])
        release.replace_servers()
        release.wait_serving(site.wait_new_signer(old))

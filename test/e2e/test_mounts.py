"""--refresh-mounts: the annotation that makes a kubelet refresh a Pod's volumes. test/node shows that it does."""

from support import certs
from support.declared import declare, edit, install_crd, opt_in, start_operator, wait_event, wait_reason
from support.product import QUICK
from support.site import SERVICE, TLS_SECRET
from support.wait import eventually

ANNOTATION = f"mounts.certkeeper.dev/{TLS_SECRET}"
MOUNTED = {"secret": {"secretName": TLS_SECRET}}
PROJECTED = {"projected": {"sources": [{"configMap": {"name": "other"}}, {"secret": {"name": TLS_SECRET}}]}}


def create_pod(site, name, volume):
    spec = {"containers": [{"name": "server", "image": "none"}], "volumes": [{"name": "files", **volume}]}
    site.create({"kind": "Pod", "metadata": {"name": name}, "spec": spec})


def mark(site, name="mounted"):
    return site.api.get(site.path("Pod", name))["metadata"].get("annotations", {}).get(ANNOTATION)


def wait_new_mark(site, old=None):
    return eventually("the Pod's annotation changes", lambda: new if (new := mark(site)) != old else None)


def pod_writes(site):
    return [write.name for write in site.audit.writes() if write.resource == "pods"]


def test_pods_are_annotated_once_for_each_change_of_the_secret(site):
    # These fill the first page of the list.
    for number in range(100):
        create_pod(site, f"bystander-{number}", {"secret": {"secretName": "other"}})
    for name, volume in {"mounted": MOUNTED, "projected": PROJECTED, "finished": MOUNTED}.items():
        create_pod(site, name, volume)
    site.api.merge(site.path("Pod", "finished") + "/status", {"status": {"phase": "Succeeded"}})
    site.keeper.flags += ["--refresh-mounts", "--propagation-delay", "1h"]

    site.keeper.ensure()

    first = mark(site)
    assert first and mark(site, "projected") == first
    assert pod_writes(site) == ["mounted", "projected"]

    replicas = [site.keeper.run(listen=True) for _ in range(2)]
    for replica in replicas:
        replica.wait_ready()
    site.wait_silent()
    assert pod_writes(site) == ["mounted", "projected"]

    replicas[1].stop()
    leaf = site.rotate("leaf")
    second = wait_new_mark(site, first)
    site.request_rotation("ca")
    third = wait_new_mark(site, second)
    assert site.leaf() == leaf and len(certs.parse(site.secret()["ca.crt"])) == 2
    eventually("the other Pod follows", lambda: mark(site, "projected") == third)
    site.wait_silent()
    assert pod_writes(site) == ["mounted", "projected"] * 3
    assert {request.verb for request in site.audit.requests() if request.resource == "pods"} == {"list", "patch"}


def test_missing_rights_are_reported_and_hold_up_no_rotation(site):
    create_pod(site, "mounted", MOUNTED)
    account = site.keeper.account_for(*site.keeper.flags)
    assert not account.can("list", "pods") and not account.can("patch", "pods")
    site.keeper.ensure("--refresh-mounts", account=account).wait_log("WARN", "cannot list Pods", "certkeeper rbac")
    site.keeper.run(*QUICK, "--refresh-mounts", account=account)

    site.rotate("ca")

    assert "--refresh-mounts" in wait_event(site, "MountRefreshFailed", TLS_SECRET)["note"]
    account.grant([{"apiGroups": [""], "resources": ["pods"], "verbs": ["list", "patch"]}], site.namespace)
    site.rotate("leaf")
    wait_new_mark(site)


def test_the_operator_touches_pods_only_for_a_certificate_that_asks(site):
    install_crd(site.api)
    create_pod(site, "mounted", MOUNTED)
    start_operator(site, "--refresh-mounts")
    opt_in(site)
    declare(site)
    wait_reason(site)
    site.wait_silent(1)
    assert not [request for request in site.audit.requests() if request.resource == "pods"]

    edit(site, SERVICE, refreshMounts=True)

    first = wait_new_mark(site)
    site.rotate("leaf")
    wait_new_mark(site, first)
    assert not site.audit.forbidden()

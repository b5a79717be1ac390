"""Several certificates in one release."""

import json
import re

import pytest
import yaml

from support import certs, manifests
from support.api import encode
from support.helm import CHART, HelmError, Pod, container_of, deploy, needs_mounts, pod_of, render, run_rbac, uninstall
from support.net import reserve_port
from support.process import REPOSITORY
from support.site import CA_SECRET, SERVICE, TLS_SECRET
from support.wait import eventually

MONITORED = {part: {"enabled": True} for part in ("serviceMonitor", "alerts")}


def item(name, **fields):
    return {"name": name, "service": name, **fields}


def registering(service):
    webhook = manifests.webhook({"service": {"name": service}}, "team")
    configuration = manifests.webhook_configuration("checks", webhook)
    return {"manifests": [{"apiVersion": "admissionregistration.k8s.io/v1", **configuration}]}


def by_name(objects):
    named = {(each["kind"], each["metadata"]["name"]): each for each in objects}
    assert len(named) == len(objects)
    return named


@pytest.mark.parametrize(
    ("shared", "own"),
    [
        (
            {"replicas": 2, "metrics": MONITORED, "logLevel": "debug"},
            {"restart": ["deploy/b"], "refreshMounts": True, "probe": {"enabled": True}, "register": registering("b")},
        ),
        ({"mode": "job", "metrics": {"alerts": {"enabled": True}}}, {"restart": ["deploy/b"]}),
    ],
    ids=["deployment", "job"],
)
def test_an_item_renders_as_a_release_of_its_own_would_and_inherits_nothing_from_the_certificate(shared, own):
    first = {"certificate": {"service": "a", "dnsNames": ["a.example.com"]}, "restart": ["deploy/a"], **shared}
    fields = {"service": "b", "inject": ["crd/{{ .Release.Name }}.example.com"], "secretLabels": {"team": "b"}}
    second = {"certificate": fields, "fullnameOverride": "keeper-certkeeper-b", **own, **shared}

    together = render({**first, "certificates": [{"name": "b", **fields, **own}]})
    assert by_name(together) == by_name(render(first) + render(second))


def test_a_named_service_account_is_created_once_and_gets_the_roles_of_every_item():
    objects = render({"certificates": [item("a"), item("b")], "serviceAccount": {"name": "shared"}})
    assert [name for kind, name in by_name(objects) if kind == "ServiceAccount"] == ["shared"]
    assert [each["subjects"][0]["name"] for each in objects if each["kind"] == "RoleBinding"] == ["shared"] * 2
    pods = [pod_of(each) for each in objects if each["kind"] == "Deployment"]
    assert [pod["spec"]["serviceAccountName"] for pod in pods] == ["shared"] * 2


def test_the_example_in_the_manual_gives_flags_that_certkeeper_accepts():
    (block,) = re.findall(
        r"# certificates-values.yaml\n(.*?)```", (REPOSITORY / "docs/install.md").read_text(), re.DOTALL
    )
    objects = render(yaml.safe_load(block), release="certs")
    pods = {name: pod_of(each) for (kind, name), each in by_name(objects).items() if kind == "Deployment"}
    assert pods.keys() == {f"certs-certkeeper-{name}" for name in ("policy", "api", "worker")}
    for name, pod in pods.items():
        printed = run_rbac(objects, container_of(pod), f"team/{name}")
        assert printed.exit_code == 0, printed.log


def test_an_item_takes_every_field_of_the_certificate():
    values = json.loads((CHART / "values.schema.json").read_text())["properties"]
    own = {"name", "restart", "refreshMounts", "probe", "register"}
    assert values["certificates"]["items"]["properties"].keys() == values["certificate"]["properties"].keys() | own


@pytest.mark.parametrize(
    ("second", "values", "cause"),
    [
        (item("a", service="b"), {}, 'two items have the name "a"'),
        (item("b", service="a"), {}, "certificates[0] (a) and certificates[1] (b) would both write the Secret a-tls"),
        (item("b", caSecret="a-ca"), {}, "set externalCa on all but one"),
        (item("b", caSecret="a-tls"), {}, "TLS Secret of certificates[0] (a) and the CA Secret of certificates[1] (b)"),
        (
            item("b", register=registering("b")),
            {"certificate": {"service": "c"}, "register": registering("c")},
            "certificate and certificates[1] (b) would both create ValidatingWebhookConfiguration/checks",
        ),
        (
            item("b"),
            {"certificate": {"service": "c"}, "replicas": 2, "leaderElection": {"leaseName": "b-tls"}},
            "would both use the Lease b-tls",
        ),
        (item("b", caSecret="a-ca", externalCa=True), {"mode": "job"}, "only at its next run"),
        (item("b", caSecret="a-ca", externalCa=True, propagationDelay="121s"), {}, "longer propagationDelay"),
        (
            item("b", restart=["deploy/web"]),
            {"certificate": {"service": "c"}, "restart": ["Deployment/web"]},
            "would both restart deployments/web",
        ),
        (item("b", renewBefore="200d"), {}, "certificates[1] (b): renewBefore must be shorter"),
        (item("b", probe={"enabled": True}), {"mode": "job"}, "certificates[1] (b): probe has no effect in mode job"),
        ({"name": "b"}, {}, "certificates[1] (b): the certificate has no names: set service"),
        (item("b", dnsName="b"), {}, "dnsName"),
        (item("b"), {"restart": ["deploy/a"]}, "move it into an item"),
        (item("b"), {"mode": "sidecar"}, "does not work in mode sidecar"),
        (item("b"), {"mode": "operator"}, "certificates has no effect in mode operator"),
    ],
)
def test_clashes_and_mistakes_are_refused_by_name(second, values, cause):
    with pytest.raises(HelmError) as refusal:
        render({"certificates": [item("a"), second], **values})
    assert cause in str(refusal.value)


@needs_mounts
def test_certificates_share_a_ca_and_a_target_and_each_can_read_only_its_own_key(site):
    items = [
        item(SERVICE, inject=[site.target], propagationDelay="2s"),
        item("member", caSecret=CA_SECRET, externalCa=True, propagationDelay="1s"),
        item("apart", inject=[site.target], propagationDelay="1s"),
    ]
    other = {"service": {"name": "apart", "namespace": site.namespace}}
    webhooks = [*site.configuration()["webhooks"], manifests.webhook(other, "nowhere", "apart.example.com")]
    site.api.merge(site.target_path, {"webhooks": webhooks})
    objects = deploy(site, {"certificates": items})
    processes = []
    for workload in (each for each in objects if each["kind"] == "Deployment"):
        # Here all Pods have one address, so each needs its own port.
        pod = json.loads(json.dumps(pod_of(workload)).replace("9402", str(reserve_port())))
        running = Pod(site, pod)
        processes.append((running, running.start()))
    assert len(processes) == len(items)
    for running, process in processes:
        running.wait_probes(process)

    def is_signed_by(name, ca_secret):
        leaf = site.secret(f"{name}-tls").get("tls.crt", b"")
        return certs.verifies(leaf, site.secret(ca_secret)["ca.crt"], f"{name}.{site.namespace}.svc")

    site.webhook.mount_secret(lag=0)
    with site.webhook.traffic():
        apart = site.secret("apart-tls")
        leaf = site.rotate("ca")
        site.webhook.wait_serving(leaf)
        eventually(
            "the member follows to the new CA",
            lambda: certs.signer_id(site.secret("member-tls")["tls.crt"]) == certs.signer_id(leaf),
        )
    assert is_signed_by("member", TLS_SECRET) and not is_signed_by("apart", TLS_SECRET)
    assert site.secret("apart-tls") == apart
    assert site.api.get(site.target_path)["webhooks"][1]["clientConfig"]["caBundle"] == encode(apart["ca.crt"])

    secrets = [CA_SECRET, TLS_SECRET, "member-tls", "apart-ca", "apart-tls"]
    for name, readable, writable in [
        (SERVICE, {CA_SECRET, TLS_SECRET}, {CA_SECRET, TLS_SECRET}),
        ("member", {CA_SECRET, "member-tls"}, {"member-tls"}),
        ("apart", {"apart-ca", "apart-tls"}, {"apart-ca", "apart-tls"}),
    ]:
        account = site.account(f"keeper-certkeeper-{name}")
        assert {each for each in secrets if account.can("get", "secrets", each)} == readable
        assert {each for each in secrets if account.can("patch", "secrets", each)} == writable

    assert [process.stop() for _, process in processes] == [0] * len(items)
    uninstall(site, objects)
    assert site.is_sound() and not site.audit.forbidden()

"""The chart in place of cert-manager: whose CRDs it writes, and the roles that it gives to users."""

import copy
import os
import re
import subprocess
import textwrap
from pathlib import Path

import pytest
import yaml

from support.api import path_of, path_to
from support.cert_manager_crds import crds, install_cert_manager_crds
from support.helm import CHART, HelmError, container_of, deploy, documents, helm, only, pod_of, render, uninstall
from support.process import REPOSITORY, find_program
from support.wait import PATIENCE

STAND_IN = {"mode": "cert-manager"}
OUR_CRDS = {crd["metadata"]["name"] for crd in crds().values()}


def crd_names(objects):
    return {each["metadata"]["name"] for each in objects if each["kind"] == "CustomResourceDefinition"}


def cert_managers_own(kind):
    crd = copy.deepcopy(crds()[kind])
    crd["metadata"]["labels"] = {"app.kubernetes.io/name": "cert-manager", "app.kubernetes.io/version": "v1.20.0"}
    crd["spec"]["names"]["shortNames"].append(f"their{kind.lower()}")
    return crd


def test_one_value_gives_the_controller_and_its_crds():
    objects = render(STAND_IN)
    arguments = container_of(pod_of(only(objects, "Deployment")))["args"]
    assert arguments == [
        "operator",
        "--controllers=cert-manager",
        "--cluster-resource-namespace=team",
        "--listen=:9402",
    ]
    assert crd_names(objects) == OUR_CRDS
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
    assert {crd["metadata"]["labels"]["app.kubernetes.io/version"] for crd in crds().values()} == {version}

    both = render({**STAND_IN, "operator": {"controllers": ["certificates"]}})
    assert crd_names(both) == {*OUR_CRDS, "servingcertificates.certkeeper.dev"}
    assert "cert-manager.io" not in helm("template", "keeper", CHART, values={"mode": "operator"})


def test_a_render_without_a_cluster_leaves_out_the_crds_if_told_of_cert_managers():
    told = "--api-versions=cert-manager.io/v1/CertificateRequest"
    assert not crd_names(documents(helm("template", "keeper", CHART, told, values=STAND_IN)))


def test_users_roles_gain_certificates_and_issuers_but_no_cluster_issuers():
    roles = [each for each in render(STAND_IN) if each["kind"] == "ClusterRole"]

    def gained(role):
        label = f"rbac.authorization.k8s.io/aggregate-to-{role}"
        rules = [rule for each in roles if each["metadata"]["labels"].get(label) == "true" for rule in each["rules"]]
        return {(verb, *rule["resources"]) for rule in rules for verb in rule["verbs"]}

    assert gained("view") == {(verb, kind) for verb in ("get", "list", "watch") for kind in ("certificates", "issuers")}
    assert gained("admin") == gained("edit") > gained("view")
    assert {("create", "issuers"), ("delete", "certificates"), ("update", "certificates/status")} < gained("edit")
    assert "clusterissuers" not in {kind for _, kind in gained("admin")}
    assert only(render({**STAND_IN, "certManager": {"aggregateRoles": False}}), "ClusterRole")


def test_no_crd_of_another_is_written_and_no_certificate_is_deleted(control_plane, new_site):
    site = new_site(control_plane)
    site.api.create(cert_managers_own("ClusterIssuer"))
    assert crd_names(deploy(site, STAND_IN)) == OUR_CRDS - {"clusterissuers.cert-manager.io"}
    spec = {"secretName": "web", "commonName": "web", "issuerRef": {"name": "self"}}
    certificate = site.create({"kind": "Certificate", "metadata": {"name": "web"}, "spec": spec})

    # Another installer takes a CRD over, and drops the annotation that keeps Helm from deleting it.
    path = path_to("CustomResourceDefinition", "certificates.cert-manager.io")
    site.api.apply(cert_managers_own("Certificate"))
    site.api.merge(path, {"metadata": {"annotations": {"helm.sh/resource-policy": None}}})
    with pytest.raises(HelmError, match=r"would delete the CRD certificates.* kubectl annotate"):
        deploy(site, STAND_IN)
    site.api.merge(path, {"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}})
    objects = deploy(site, STAND_IN)
    assert crd_names(objects) == {"issuers.cert-manager.io"}

    uninstall(site, objects)
    live = {each["spec"]["names"]["kind"]: each for each in site.api.items(path_to("CustomResourceDefinition"))}
    assert live.keys() == crds().keys() and not any("deletionTimestamp" in each["metadata"] for each in live.values())
    assert all(f"their{kind.lower()}" in live[kind]["spec"]["names"]["shortNames"] for kind in live.keys() - {"Issuer"})
    assert site.api.get(path_of(certificate)) == certificate


def follow_steps(heading, cluster, directory):
    """Runs the commands of the page's numbered steps, but for those that need a running Pod. Returns their output."""
    section = (REPOSITORY / "docs/cert-manager.md").read_text().split(f"### {heading}\n")[1].split("\n### ")[0]
    script = textwrap.dedent("".join(re.findall(r"^   ```sh\n(.*?)^   ```", section, re.DOTALL | re.MULTILINE)))
    path = os.pathsep.join([*(str(Path(find_program(name)).parent) for name in ("helm", "kubectl")), os.defpath])
    variables = {"CHART": "theirs", "VERSION": "1.20.0", "REGISTRY": "example.com", "NAMESPACE": "cert-manager"}
    done = subprocess.run(
        ["bash", "-c", re.sub(r" --wait|kubectl logs.*", "", script)],
        env={"PATH": path, "HOME": str(directory), "KUBECONFIG": str(cluster.admin_kubeconfig), **variables},
        cwd=directory,
        capture_output=True,
        text=True,
        timeout=5 * PATIENCE,
    )
    assert done.returncode == 0 and "error" not in done.stderr.lower(), done.stderr
    return done.stdout


@pytest.mark.slow
def test_the_documented_steps_there_and_back_lose_no_object(control_plane, new_site, tmp_path):
    # This chart is the worst case: its CRDs are templates, and nothing tells Helm to keep them.
    theirs = yaml.safe_dump_all(cert_managers_own(kind) for kind in crds())
    (tmp_path / "theirs/templates").mkdir(parents=True)
    (tmp_path / "theirs/Chart.yaml").write_text("{apiVersion: v2, name: cert-manager, version: 1.20.0}")
    (tmp_path / "theirs/templates/crds.yaml").write_text(f"{{{{ if .Values.crds.enabled }}}}\n{theirs}{{{{ end }}}}")
    (tmp_path / "cert-manager.crds.yaml").write_text(theirs)
    (tmp_path / "charts").symlink_to(CHART.parent)
    release = ["cert-manager", tmp_path / "theirs", "--namespace=cert-manager", "--create-namespace"]
    helm("install", *release, "--set=crds.enabled=true", cluster=control_plane)
    site = new_site(control_plane)
    install_cert_manager_crds(site.api)
    spec = {"secretName": "web", "commonName": "web", "issuerRef": {"name": "pca", "group": "example.com"}}
    objects = [
        site.create({"kind": "Certificate", "metadata": {"name": "web"}, "spec": spec}),
        site.create({"kind": "Issuer", "metadata": {"name": "self"}, "spec": {"selfSigned": {}}}),
        site.create({"kind": "ClusterIssuer", "metadata": {"name": "public"}, "spec": {"acme": {}}}),
    ]

    said = follow_steps("From cert-manager", control_plane, tmp_path)
    assert said.startswith(f"acme\n{site.namespace} web\n") and "\n0\n" in said
    assert helm("list", "--all-namespaces", "--short", cluster=control_plane).split() == ["certkeeper"]
    follow_steps("Back to cert-manager", control_plane, tmp_path)
    assert helm("list", "--all-namespaces", "--short", cluster=control_plane).split() == ["cert-manager"]
    assert [site.api.get(path_of(each)) for each in objects] == objects

"""The plain manifests and the kustomize bases and components in deploy/ install what the chart does."""

import os

import pytest
import yaml

from support.helm import render
from support.kustomize import kustomize
from support.process import REPOSITORY
from support.site import SERVICE

DEPLOY = REPOSITORY / "deploy"
CRD = "CustomResourceDefinition"
COMPONENTS = {
    "refresh-mounts": {"refreshMounts": True},
    "high-availability": {"replicas": 2},
    "probe": {"probe": {"enabled": True}},
}


def build(folder, mode, components, **more):
    overlay = {
        "resources": [os.path.relpath(DEPLOY / mode, folder)],
        "components": [os.path.relpath(DEPLOY / "components" / name, folder) for name in components],
    }
    return kustomize(folder, overlay | more)


def comparable(value):
    """Drops what only Helm needs, and the order of the lists that components append to."""
    if isinstance(value, list):
        return [comparable(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: sorted(item, key=yaml.safe_dump) if key in ("args", "rules") else comparable(item)
        for key, item in value.items()
        if key not in ("annotations", "app.kubernetes.io/managed-by")
    }


def by_name(objects):
    return {(each["kind"], each["metadata"]["name"]): comparable(each) for each in objects}


def test_every_component_is_checked():
    assert {folder.name for folder in (DEPLOY / "components").iterdir()} == set(COMPONENTS)


@pytest.mark.parametrize(
    ("mode", "components"),
    [("operator", []), ("cert-manager", []), ("operator", list(COMPONENTS)), ("cert-manager", ["high-availability"])],
)
def test_kustomize_builds_what_the_chart_renders(tmp_path, mode, components):
    values = {"mode": mode, "image": {"repository": "registry.example.com/certkeeper"}}
    for name in components:
        values |= COMPONENTS[name]
    image = {"name": "certkeeper", "newName": values["image"]["repository"]}

    built = by_name(build(tmp_path, mode, components, images=[image]))

    assert built.pop(("Namespace", "certkeeper"))
    assert built == by_name(render(values, release="certkeeper", namespace="certkeeper")), "run `make manifests`"


@pytest.mark.parametrize(("mode", "components"), [("operator", list(COMPONENTS)), ("cert-manager", [])])
def test_the_api_server_accepts_them_in_another_namespace(site, tmp_path, mode, components):
    objects = [each for each in build(tmp_path, mode, components, namespace=site.namespace) if each["kind"] != CRD]
    assert {subject["namespace"] for each in objects for subject in each.get("subjects", [])} == {site.namespace}

    applied = site.cluster.kubectl(
        "apply", "--server-side", "--dry-run=server", "--validate=strict", "-f-", stdin=yaml.safe_dump_all(objects)
    )

    assert applied.returncode == 0, applied.stderr
    assert applied.stdout.count("(server dry run)") == len(objects)


@pytest.mark.parametrize("mode", ["deployment", "job"])
def test_a_manifest_for_one_certificate_is_the_charts_once_its_placeholders_are_replaced(site, mode):
    text = (DEPLOY / mode / "install.yaml").read_text().replace("my-service", SERVICE)
    text = text.replace("my-namespace", site.namespace).replace("my-configuration", site.namespace)
    values = {"mode": mode, "certificate": {"service": SERVICE, "inject": [site.target]}}

    plain, rendered = list(yaml.safe_load_all(text)), render(values, release=SERVICE, namespace=site.namespace)

    for each in plain + rendered:
        if each["kind"] == "Job":
            each["metadata"]["name"] = each["metadata"]["name"].rpartition("-")[0]  # It ends in a hash of the values.
    assert by_name(plain) == by_name(rendered), "run `make manifests`"
    applied = site.cluster.kubectl("apply", "--server-side", "--dry-run=server", "--validate=strict", "-f-", stdin=text)
    assert applied.returncode == 0, applied.stderr

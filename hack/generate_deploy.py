"""Writes the plain manifests and the kustomize components in deploy/ from the chart. `make manifests` runs it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from support.api import Json
from support.helm import render
from support.process import REPOSITORY

DEPLOY = REPOSITORY / "deploy"
NAME = "certkeeper"
MODES = ["operator", "cert-manager"]
# These modes manage one certificate, so their manifests have placeholders for its names.
ONE_CERTIFICATE_MODES = ["deployment", "job"]
CERTIFICATE = {"service": "my-service", "inject": ["validatingwebhookconfiguration/my-configuration"]}
COMPONENTS: dict[str, Json] = {
    "high-availability": {"replicas": 2},
    "probe": {"probe": {"enabled": True}},
    "refresh-mounts": {"refreshMounts": True},
}


class Dumper(yaml.SafeDumper):
    """Puts a list of strings on one line, which keeps the roles short."""

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        node = super().represent_list(data)
        node.flow_style = all(isinstance(item, str) for item in data)
        return node


Dumper.add_representer(list, Dumper.represent_list)


def manifests(values: Json, release: str = NAME, namespace: str = NAME) -> dict[tuple[str, str], Json]:
    """The chart's objects by kind and name. The CRDs are left out, because users apply the chart's own files."""
    objects = render({**values, "crd": {"install": False}}, release=release, namespace=namespace)
    for each in objects:
        for labelled in (each, each.get("spec", {}).get("template", {})):
            labelled.get("metadata", {}).get("labels", {}).pop("app.kubernetes.io/managed-by", None)
    return {(each["kind"], each["metadata"]["name"]): each for each in objects}


def additions(old: Any, new: Any, path: str = "") -> Iterator[Json]:
    """A JSON patch that only sets fields and appends to lists, so that components can be combined in any order."""
    if isinstance(old, dict):
        for key, value in new.items():
            yield from additions(old.get(key), value, f"{path}/{key}")
    elif path.endswith("/containers"):
        yield from additions(old[0], new[0], f"{path}/0")
    elif isinstance(old, list):
        yield from ({"op": "add", "path": f"{path}/-", "value": item} for item in new if item not in old)
    elif old != new:
        yield {"op": "add", "path": path, "value": new}


def write(file: Path, *documents: object) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    text = yaml.dump_all(documents, Dumper=Dumper, sort_keys=False, width=120)
    file.write_text(f"# Generated from charts/certkeeper by `make manifests`. See docs/install.md.\n{text}")


def write_component(folder: Path, base: dict[tuple[str, str], Json], changed: dict[tuple[str, str], Json]) -> None:
    component: Json = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
    if added := [each for key, each in changed.items() if key not in base]:
        write(folder / "resources.yaml", *added)
        component["resources"] = ["resources.yaml"]
    for (kind, name), old in base.items():
        if patch := list(additions(old, changed[kind, name])):
            file = f"{kind.lower()}-patch.yaml"
            write(folder / file, patch)
            component.setdefault("patches", []).append({"path": file, "target": {"kind": kind, "name": name}})
    write(folder / "kustomization.yaml", component)


def main() -> None:
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAME}}
    bases = {mode: manifests({"mode": mode}) for mode in MODES}
    for mode, base in bases.items():
        write(DEPLOY / mode / "install.yaml", namespace, *base.values())
    for mode in ONE_CERTIFICATE_MODES:
        objects = manifests({"mode": mode, "certificate": CERTIFICATE}, "my-service", "my-namespace")
        write(DEPLOY / mode / "install.yaml", *objects.values())
    for name, values in COMPONENTS.items():
        write_component(DEPLOY / "components" / name, bases["operator"], manifests({"mode": "operator", **values}))


if __name__ == "__main__":
    main()

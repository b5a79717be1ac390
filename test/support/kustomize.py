"""Kustomize, as kubectl has it built in."""

import subprocess
from pathlib import Path

import yaml

from support.api import Json
from support.helm import documents
from support.process import find_program


def kustomize(folder: Path, kustomization: Json) -> list[Json]:
    (folder / "kustomization.yaml").write_text(yaml.safe_dump(kustomization))
    return documents(subprocess.check_output([find_program("kubectl"), "kustomize", folder], text=True))

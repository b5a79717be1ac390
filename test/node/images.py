"""The images that the node runs. All are built from this machine's files, so nothing is pulled."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from support.process import REPOSITORY, find_program, scratch_directory
from support.product import BINARY

CERTKEEPER = {"repository": "localhost/certkeeper", "tag": "test", "pullPolicy": "Never"}
PAUSE = "localhost/pause:test"
PYTHON = "localhost/python:test"


def run(*command: str | Path, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


def _copy_python(root: Path) -> None:
    """Copies this interpreter, its standard library and the shared libraries that they need."""
    library = Path(sysconfig.get_path("stdlib"))
    unneeded = shutil.ignore_patterns("config-*", "test", "lib2to3", "pydoc_data", "ensurepip", "sitecustomize.py")
    shutil.copytree(library, root / library.relative_to("/"), ignore=unneeded)
    linked = re.findall(r"(/\S+) \(0x", run("ldd", sys.executable, *library.glob("lib-dynload/_ssl.*")))
    for file in map(Path, {sys.executable, *linked}):
        (root / file.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, root / file.relative_to("/"))
    (root / "tmp").mkdir()
    (root / "tmp").chmod(0o1777)


def build_archives() -> list[Path]:
    work = scratch_directory("images")
    (work / "storage.conf").write_text(f'[storage]\ndriver="vfs"\ngraphroot="{work}/root"\nrunroot="{work}/run"\n')
    env = {**os.environ, "CONTAINERS_STORAGE_CONF": str(work / "storage.conf"), "BUILDAH_ISOLATION": "chroot"}

    ours = f"{CERTKEEPER['repository']}:{CERTKEEPER['tag']}"
    run(REPOSITORY / "hack/build-image.sh", BINARY, ours, env={**env, "BUILDER": "buildah"})
    (work / "pause").mkdir()
    shutil.copy(find_program("catatonit"), work / "pause")
    _copy_python(work / "python")
    for image, root, entrypoint in [(PAUSE, "pause", '["/catatonit", "-P"]'), (PYTHON, "python", '["python3"]')]:
        container = run("buildah", "from", "scratch", env=env).strip()
        run("buildah", "copy", container, work / root, "/", env=env)
        run("buildah", "config", "--user=65532", "--env=PATH=/usr/bin", "--entrypoint", entrypoint, container, env=env)
        run("buildah", "commit", container, image, env=env)

    archives = {image: work / f"{number}.tar" for number, image in enumerate([ours, PAUSE, PYTHON])}
    for image, archive in archives.items():
        run("buildah", "push", image, f"docker-archive:{archive}:{image}", env=env)
    return list(archives.values())

"""hack/install-tools.sh, on a machine with no Kubernetes and no conda, against a local copy of the release layout."""

import functools
import hashlib
import http.server
import io
import os
import platform
import shutil
import subprocess
import tarfile
import threading

import pytest

from support.process import REPOSITORY

ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
UTILITIES = "bash chmod curl gzip ln mkdir mktemp mv realpath rm sed sha256sum tar uname"


def write_program(path, output):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\necho '{output}'\n")
    path.chmod(0o755)


class Machine:
    def __init__(self, root, port):
        self.releases, self.bin, self.tools = root / "releases", root / "bin", root / "tools"
        self.bin.mkdir()
        for utility in UTILITIES.split():
            (self.bin / utility).symlink_to(shutil.which(utility))
        url = f"http://127.0.0.1:{port}"
        self.env = {"HOME": str(root), "PATH": str(self.bin), "KUBERNETES_RELEASE_URL": url, "HELM_RELEASE_URL": url}

    def publish(self, release):
        file = self.releases / release / f"bin/linux/{ARCHITECTURE}/kube-apiserver"
        write_program(file, f"Kubernetes {release}")
        file.with_suffix(".sha256").write_text(hashlib.sha256(file.read_bytes()).hexdigest())
        (self.releases / f"stable-{release[1:].rpartition('.')[0]}.txt").write_text(release)
        return file

    def install(self, program, **env):
        command = [REPOSITORY / "hack/install-tools.sh", self.tools, program]
        return subprocess.run(command, env={**self.env, **env}, capture_output=True, text=True)

    def version(self, program):
        return subprocess.check_output([self.tools / program, "--version"], text=True).strip()


@pytest.fixture
def machine(tmp_path):
    (tmp_path / "releases").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "releases")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield Machine(tmp_path, server.server_port)
        server.shutdown()


def test_a_release_is_downloaded_once_and_that_is_said(machine):
    machine.publish("v1.34.7")

    assert "Downloading" in machine.install("kube-apiserver").stderr
    assert machine.version("kube-apiserver") == "Kubernetes v1.34.7"
    again = machine.install("kube-apiserver")
    assert (again.returncode, again.stderr) == (0, "")


def test_a_download_that_does_not_match_its_checksum_is_not_installed(machine, tmp_path):
    write_program(machine.publish("v1.34.7"), "damaged")

    result = machine.install("kube-apiserver")

    assert result.returncode != 0
    assert "checksum" in result.stderr
    assert not [path for path in (tmp_path / ".cache").rglob("*") if path.is_file()]


def test_helm_comes_out_of_its_archive(machine):
    archive, program = machine.releases / f"helm-v4.2.0-linux-{ARCHITECTURE}.tar.gz", b"#!/bin/sh\necho helm\n"
    with tarfile.open(archive, "w:gz") as tar:
        member = tarfile.TarInfo(f"linux-{ARCHITECTURE}/helm")
        member.size = len(program)
        tar.addfile(member, io.BytesIO(program))
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    archive.with_suffix(".gz.sha256sum").write_text(f"{checksum}  {archive.name}\n")

    assert machine.install("helm").returncode == 0
    assert machine.version("helm") == "helm"


def test_programs_at_hand_are_preferred_unless_another_version_is_asked_for(machine, tmp_path):
    machine.publish("v1.29.9")
    write_program(machine.bin / "kube-apiserver", "Kubernetes v1.31.0")
    write_program(tmp_path / "assets/kube-apiserver", "Kubernetes v1.32.0")
    assets = {"KUBEBUILDER_ASSETS": os.fspath(tmp_path / "assets")}

    for env, expected in [
        ({}, "v1.31.0"),
        (assets, "v1.32.0"),
        ({**assets, "KUBERNETES_VERSION": "1.31"}, "v1.31.0"),
        ({**assets, "KUBERNETES_VERSION": "1.29"}, "v1.29.9"),
    ]:
        assert machine.install("kube-apiserver", **env).returncode == 0
        assert machine.version("kube-apiserver") == f"Kubernetes {expected}"

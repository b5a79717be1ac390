"""The files of a release: assembled from the binary under test, or with `make test-release` those in build/dist."""

import hashlib
import json
import os
import shutil
import tarfile
from pathlib import Path
from subprocess import run

import pytest
import yaml

from support import certs
from support.helm import CHART, render
from support.process import REPOSITORY, scratch_directory
from support.product import BINARY, QUICK, certkeeper

BUILT = os.getenv("CERTKEEPER_RELEASE")
IS_STATIC = run([REPOSITORY / "hack/require-static.sh", BINARY], capture_output=True).returncode == 0
# `make test-release` must fail, and not skip, if the release's binary is missing or is not static.
pytestmark = pytest.mark.skipif(not (IS_STATIC or BUILT), reason="only a static binary is released")

VERSION = yaml.safe_load((CHART / "Chart.yaml").read_text())["version"]
URL = "https://example.com/downloads"


def output(*command, **options):
    done = run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def make_release(folder, binaries=BINARY, repository=REPOSITORY, **options):
    settings = [f"BINARIES={binaries}", f"RELEASE_DIR={folder}", f"RELEASE_URL={URL}/"]
    env = {**os.environ, "SOURCE_DATE_EPOCH": "1700000000", **options.pop("env", {})}
    command = ["make", "--directory", repository, "release", *settings]
    return run(command, capture_output=True, text=True, env=env, **options)


def copy_of_the_checkout():
    copy = scratch_directory("checkout")
    shutil.copy(REPOSITORY / "Makefile", copy)
    for folder in ("hack", "charts"):
        shutil.copytree(REPOSITORY / folder, copy / folder, copy_function=shutil.copy)
    return copy


def sha256(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()


def check_sbom(release, binary, architecture):
    sbom = json.loads((release / f"{binary.name}.cdx.json").read_text())
    assert sbom["metadata"]["component"]["hashes"] == [{"alg": "SHA-256", "content": sha256(binary)}]
    libraries = {each["name"]: each for each in sbom["components"]}
    assert {"glibc", "libstdc++", "libgcc", "c-ares", "libyaml", "cli11"} <= libraries.keys()
    for line in output(REPOSITORY / "hack/run-binary.sh", binary, "version").splitlines()[2:]:
        name, version = line.lower().replace("/", "-").split()
        assert libraries[name]["version"].split(":")[-1].startswith(version)
    assert (
        libraries["openssl"]["purl"].startswith("pkg:deb/") and f"arch={architecture}" in libraries["openssl"]["purl"]
    )


def check_plugin(release, binary, architecture):
    manifest = yaml.safe_load((release / "certkeeper.yaml").read_text())["spec"]
    (platform,) = [each for each in manifest["platforms"] if each["selector"]["matchLabels"]["arch"] == architecture]
    url, _, name = platform["uri"].rpartition("/")
    assert manifest["version"] == f"v{VERSION}" and (BUILT or url == URL)
    assert platform["sha256"] == sha256(release / name)
    with tarfile.open(release / name) as archive:
        assert all(entry.isfile() or entry.isdir() for entry in archive), "krew refuses links"
        assert archive.getmember(platform["bin"]).mode == 0o755
        assert archive.extractfile(platform["bin"]).read() == binary.read_bytes()


def check_image(release, binary, architecture):
    store = scratch_directory("images")
    buildah = ["buildah", "--storage-driver=vfs", f"--root={store}/root", f"--runroot={store}/run"]
    image = f"oci-archive:{release}/certkeeper-{VERSION}.oci.tar"
    container = output(*buildah, "from", "--quiet", f"--arch={architecture}", image).strip()
    config = json.loads(output(*buildah, "inspect", container))["OCIv1"]
    assert config["architecture"] == architecture
    recipe = (REPOSITORY / "hack/Containerfile").read_text()
    assert f"USER {config['config']['User']}\nENTRYPOINT {json.dumps(config['config']['Entrypoint'])}\n" in recipe
    root = Path(output(*buildah, "mount", container).strip())
    assert sha256(root / "certkeeper") == sha256(binary) and (root / "certkeeper").stat().st_mode & 0o777 == 0o755
    assert "OpenSSL" in (root / "licences/openssl").read_text()


def check_main_job(site, deb, architecture):
    """Issues a certificate and rotates its CA under traffic, with the .deb's binary, outside the checkout."""
    root = scratch_directory("deb")
    assert output("dpkg-deb", "--field", deb, "Architecture").strip() == architecture
    output("dpkg-deb", "--extract", deb, root)
    installed = {
        "binary": root / "usr/bin/certkeeper",
        "wrapper": ["env", f"--chdir={root}", REPOSITORY / "hack/run-binary.sh"],
        "env": {"XDG_CACHE_HOME": os.getenv("XDG_CACHE_HOME") or str(Path.home() / ".cache")},
    }
    site.keeper.run(*QUICK, **installed)
    site.webhook.mount_secret(lag=0)
    with site.webhook.traffic():
        old = site.leaf()
        site.keeper.finish("rotate", "--ca", "--wait", **installed)
        assert certs.signer_id(site.leaf()) != certs.signer_id(old)
        site.webhook.wait_serving(site.leaf())
    assert json.loads(site.keeper.finish("status", "-o", "json", **installed).stdout)["sound"]


def test_a_release_is_complete_reproducible_and_does_its_main_job(new_site):
    release = Path(BUILT).resolve() if BUILT else scratch_directory("release")
    if not BUILT:
        again = scratch_directory("release")
        (again / "certkeeper-0.0.1.tgz").touch()
        (again / "SHA256SUMS").write_text(f"{'0' * 64}  certkeeper-0.0.1.tgz\n")
        elsewhere = {"repository": copy_of_the_checkout(), "umask": 0o077, "env": {"TZ": "Asia/Tokyo"}}
        for done in (make_release(release), make_release(again, **elsewhere)):
            assert done.returncode == 0, done.stderr
        assert {file.name: sha256(file) for file in again.iterdir()} == {
            file.name: sha256(file) for file in release.iterdir()
        }

    checked = output("sha256sum", "--check", "--strict", "SHA256SUMS", cwd=release).splitlines()
    assert set(checked) == {f"{file.name}: OK" for file in release.iterdir() if file.name != "SHA256SUMS"}
    values = {"mode": "operator"}
    assert render(values, release / f"certkeeper-{VERSION}.tgz") == render(values)

    debs = sorted(release.glob("*.deb"))
    assert debs
    for deb in debs:
        architecture = deb.stem.rpartition("_")[2]
        binary = release / f"certkeeper-{VERSION}-linux-{architecture}"
        check_sbom(release, binary, architecture)
        check_plugin(release, binary, architecture)
        if os.geteuid() == 0:  # Otherwise buildah needs a user namespace.
            check_image(release, binary, architecture)
        check_main_job(new_site(), deb, architecture)


def test_binaries_that_do_not_fit_the_release_are_refused_and_nothing_is_written():
    folder = scratch_directory("release")
    newer = copy_of_the_checkout()
    chart = newer / "charts/certkeeper/Chart.yaml"
    chart.write_text(chart.read_text().replace(VERSION, "99.0.0"))
    openssl = certkeeper("version").stdout.split("OpenSSL ")[1].split()[0].encode()
    other = Path(shutil.copy(BINARY, newer))
    other.write_bytes(BINARY.read_bytes().replace(openssl + b"\0", b"9" + openssl[1:] + b"\0"))

    for done, cause in [
        (make_release(folder, shutil.which("sh")), "needs shared libraries"),
        (make_release(folder, other), "but libssl-dev is at"),
        (make_release(folder, repository=newer), "set the same version"),
    ]:
        assert done.returncode != 0 and cause in done.stderr, done.stderr
    assert not list(folder.iterdir())

"""The image, the packages and `make install`, each made from the binary under test and run outside the checkout."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.helm import needs_mounts, only, render
from support.process import REPOSITORY, find_program, scratch_directory
from support.product import BINARY, certkeeper

IS_STATIC = subprocess.run([REPOSITORY / "hack/require-static.sh", BINARY], capture_output=True).returncode == 0
needs_static = pytest.mark.skipif(not IS_STATIC, reason="only a static binary is packaged")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def make(*arguments, **options):
    run("make", "--directory", REPOSITORY, f"BINARY={BINARY}", *arguments, **options)


def check_installation(site, prefix):
    site.keeper.ensure(binary=prefix / "bin/certkeeper", wrapper=["env", f"--chdir={scratch_directory('elsewhere')}"])
    assert site.is_sound()

    as_plugin = run(find_program("kubectl"), "certkeeper", "version", env={"PATH": str(prefix / "bin")})
    assert as_plugin == certkeeper("version").stdout
    for shell, pattern in [("bash", "certkeeper"), ("zsh", "_certkeeper"), ("fish", "certkeeper.fish")]:
        (script,) = prefix.glob(f"share/{shell}*/*/{pattern}")
        assert script.read_text().strip() == certkeeper("completion", shell).stdout.strip()

    deployment = only(render({"mode": "operator"}, prefix / "share/certkeeper/chart"), "Deployment")
    version = run(REPOSITORY / "hack/binary-version.sh", BINARY).strip()
    assert deployment["spec"]["template"]["spec"]["containers"][0]["image"] == f"certkeeper:{version}"


def test_make_install_honours_prefix_and_destdir(site):
    staging = scratch_directory("destdir") / "with space"
    for _ in range(2):
        make("install", f"DESTDIR={staging}", "PREFIX=/opt/keeper")
    assert [each.name for each in staging.iterdir()] == ["opt"]
    check_installation(site, staging / "opt/keeper")


@needs_static
def test_each_package_runs_ensure(new_site):
    packages = scratch_directory("packages")
    make("package", f"PACKAGE_DIR={packages}")
    (deb,), (tarball,) = packages.glob("*.deb"), packages.glob("*.tar.gz")

    unpacked = scratch_directory("tarball")
    run("tar", "--extract", "--file", tarball, "--directory", unpacked, "--strip-components=1")
    root = scratch_directory("deb")
    run("dpkg", f"--root={root}", "--log=/dev/null", "--force-not-root,bad-path", "--install", deb)
    assert run("dpkg", f"--root={root}", "--verify", "certkeeper") == ""

    for prefix in (unpacked, root / "usr"):
        check_installation(new_site(), prefix)
        assert "OpenSSL" in (prefix / "share/certkeeper/licences/openssl").read_text()


@pytest.mark.parametrize("script", ["build-packages.sh", "build-image.sh"])
def test_a_binary_that_needs_libraries_is_not_packaged(script):
    command = [REPOSITORY / "hack" / script, shutil.which("sh"), scratch_directory("out")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "needs shared libraries" in done.stderr


@needs_static
@needs_mounts
def test_the_image_is_small_has_no_shell_and_runs_ensure_without_root(site):
    store = scratch_directory("images")
    (store / "storage.conf").write_text(f'[storage]\ndriver="vfs"\ngraphroot="{store}/root"\nrunroot="{store}/run"\n')
    env = {**os.environ, "CONTAINERS_STORAGE_CONF": str(store / "storage.conf"), "BUILDAH_ISOLATION": "chroot"}
    make("image", "IMAGE=certkeeper:test", "BUILDER=buildah", env=env)

    container = run("buildah", "from", "--pull-never", "certkeeper:test", env=env).strip()
    config = json.loads(run("buildah", "inspect", container, env=env))["OCIv1"]["config"]
    assert config["User"] == "65532:65532"
    root = Path(run("buildah", "mount", container, env=env).strip())
    files = [each for each in root.rglob("*") if each.is_file()]
    assert sum(each.stat().st_size for each in files) < 20_000_000
    assert [each.name for each in files if each.stat().st_mode & 0o111] == ["certkeeper"]

    account = scratch_directory("account")
    account.chmod(0o755)
    (account / "token").write_text(site.keeper.account_for(*site.keeper.flags).token)
    shutil.copyfile(site.cluster.ca_file, account / "ca.crt")
    as_in_a_pod = [
        f"--volume={account}:/var/run/secrets/kubernetes.io/serviceaccount:ro",
        "--env=KUBERNETES_SERVICE_HOST=127.0.0.1",
        f"--env=KUBERNETES_SERVICE_PORT={site.cluster.port}",
    ]
    run("buildah", "run", *as_in_a_pod, container, "--", *config["Entrypoint"], "ensure", *site.keeper.flags, env=env)
    assert site.is_sound()

"""Starts an empty control plane on loopback, and opens a shell on it. Leaving the shell removes everything."""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.control_plane import ControlPlane
from support.process import REPOSITORY, find_program, scratch_directory
from support.product import BINARY

# This replaces the user's own startup file, which might point KUBECONFIG at a real cluster.
STARTUP = """
PS1='(local cluster) \\$ '
trap 'kill $(jobs -p) 2>/dev/null' EXIT
"""


def make_workspace() -> Path:
    """Copies what the manual's commands read, so that they write no key and no chart archive into the checkout."""
    workspace = scratch_directory("workspace")
    for folder in ("charts", "deploy", "examples"):
        shutil.copytree(REPOSITORY / folder, workspace / folder)
    return workspace


def make_environment(cluster: ControlPlane) -> dict[str, str]:
    programs = scratch_directory("bin")
    (programs / "certkeeper").symlink_to(BINARY)
    for name in ("kubectl", "helm"):
        (programs / name).symlink_to(find_program(name))
    # These would act as flags, and could name another cluster.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("CERTKEEPER_", "HELM_KUBE"))}
    return {
        **inherited,
        "PATH": f"{programs}{os.pathsep}{os.getenv('PATH', os.defpath)}",
        "KUBECONFIG": str(cluster.admin_kubeconfig),
        "KUBECACHEDIR": str(scratch_directory("kubectl")),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs=argparse.REMAINDER, help="a command to run in place of the shell")
    command = parser.parse_args().command

    print("Starting etcd, kube-apiserver and kube-controller-manager", flush=True)
    with contextlib.closing(ControlPlane()) as cluster:
        cluster.start_controller_manager()
        workspace, environment = make_workspace(), make_environment(cluster)
        if command:
            return subprocess.run(command, cwd=workspace, env=environment).returncode
        startup = scratch_directory("shell") / "bashrc"
        startup.write_text(STARTUP)
        print("This shell has certkeeper, kubectl and helm. `exit` removes the cluster and the working directory.")
        print(f"For a second terminal: export KUBECONFIG={cluster.admin_kubeconfig}", flush=True)
        subprocess.run(["bash", "--rcfile", startup], cwd=workspace, env=environment)
    return 0


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        sys.exit(main())

"""A client's view of a running control plane. All that it needs is in one directory, so any process can have one."""

import json
import subprocess
from pathlib import Path

import yaml

from support.api import Api
from support.audit import AuditTrail
from support.process import find_program, scratch_directory
from support.wait import PATIENCE


class Cluster:
    def __init__(self, directory: Path) -> None:
        access = json.loads((directory / "access.json").read_text())
        self.directory = directory
        self.port: int = access["port"]
        self.admin_token: str = access["token"]
        self.ca_file = directory / "ca.crt"
        self.api = self.client(self.admin_token)
        self.admin_kubeconfig = self.kubeconfig(self.admin_token)

    def client(self, token: str) -> Api:
        return Api(self.port, self.ca_file, token)

    def kubeconfig(self, token: str, port: int | None = None) -> Path:
        """Writes a kubeconfig for the API server, or for a proxy or a second API server on another port."""
        server = {"server": f"https://127.0.0.1:{port or self.port}", "certificate-authority": str(self.ca_file)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": server}],
            "users": [{"name": "local", "user": {"token": token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
            "current-context": "local",
        }
        path = scratch_directory("kubeconfig") / "config"
        path.write_text(yaml.safe_dump(config))
        return path

    def audit_trail(self, namespace: str) -> AuditTrail:
        return AuditTrail(self.directory / "audit.log", namespace)

    def kubectl(self, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        """Costs a hundred times the CPU of a call through `api`."""
        options = [f"--kubeconfig={self.admin_kubeconfig}", f"--cache-dir={self.directory / 'kubectl'}"]
        command = [find_program("kubectl"), *options, *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=2 * PATIENCE)

"""A kubeconfig that a test shapes, and then hands to certkeeper and to the real kubectl."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

import yaml

from support.api import Json
from support.process import find_program, scratch_directory
from support.product import Certkeeper
from support.site import SERVICE, Site
from support.wait import PATIENCE


class Kubeconfig:
    """At first it works, by the token of an account with every right. Change `cluster`, `user` and `context`."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.account = site.keeper.admin()
        self.directory = scratch_directory("kubeconfig")
        self.ca = site.cluster.ca_file.read_bytes()
        self.write("ca.crt", self.ca)
        self.cluster: Json = {"server": f"https://127.0.0.1:{site.cluster.port}", "certificate-authority": "ca.crt"}
        self.user: Json = {"token": self.account.token}
        self.context: Json = {"cluster": "c", "user": "u", "namespace": site.namespace}
        self.env: dict[str, str] = {"KUBECONFIG": str(self.directory / "config")}
        # Replaces the text of `document`.
        self.saved: bytes | None = None

    def write(self, name: str, content: str | bytes) -> Path:
        """Replaces a file beside the kubeconfig, in one step."""
        path = self.directory / name
        path.parent.mkdir(exist_ok=True)
        path.with_suffix(".new").write_bytes(content.encode() if isinstance(content, str) else content)
        return path.with_suffix(".new").replace(path)

    def document(self) -> Json:
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "c", "cluster": self.cluster}],
            "users": [{"name": "u", "user": self.user}],
            "contexts": [{"name": "x", "context": self.context}],
            "current-context": "x",
        }

    def text(self) -> str:
        return str(yaml.safe_dump(self.document()))

    def start(self, command: str, *flags: str) -> Certkeeper:
        """Without `--namespace`, which is the kubeconfig's to give."""
        certificate = ["--service", SERVICE, "--inject", self.site.target]
        return self.site.keeper.spawn(command, *certificate, *flags, env=self._save())

    def assert_works(self, *flags: str) -> None:
        """Both programs reach the site's namespace."""
        kubectl = self.kubectl(*flags)
        assert kubectl.stdout == self.site.namespace, kubectl.stderr
        ensure = self.start("ensure", *flags)
        assert ensure.wait() == 0, ensure.log
        assert self.site.is_sound()

    def assert_refused(self, *words: str) -> None:
        """certkeeper logs a line that has these words, and has written nothing."""
        ensure = self.start("ensure")
        ensure.wait_log(*words)
        ensure.stop()
        assert not self.site.secret()

    def kubectl(self, *flags: str) -> subprocess.CompletedProcess[str]:
        query = ["get", "service", SERVICE, "--output=jsonpath={.metadata.namespace}"]
        command = [find_program("kubectl"), f"--cache-dir={self.site.cluster.directory / 'kubectl'}", *query, *flags]
        env = {"PATH": os.environ["PATH"], **self._save()}
        return subprocess.run(command, env=env, input="", capture_output=True, text=True, timeout=2 * PATIENCE)

    def _save(self) -> Mapping[str, str]:
        self.write("config", self.text() if self.saved is None else self.saved)
        return self.env

"""certkeeper's processes. Each is stopped when its test ends, and must have neither crashed nor logged a secret."""

import contextlib
import http.client
import os
import re
import signal
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from support import metrics
from support.accounts import Account
from support.api import UNREACHABLE
from support.cluster import Cluster
from support.net import reserve_port
from support.process import REPOSITORY, Process, scratch_directory
from support.wait import PATIENCE, eventually

BINARY = Path(os.getenv("CERTKEEPER") or REPOSITORY / "build/certkeeper").resolve()

# Lets a rotation finish in a second, which is still far longer than the API server needs to see a new bundle.
QUICK = ("--propagation-delay", "1s")

Word = str | Path

_SANITIZER_REPORT = re.compile(r"\w+Sanitizer|runtime error:")
_SECRET = re.compile(
    r"PRIVATE KEY-----(?:\s|\\n)*[\w+/]{20}"  # PEM
    r"|LS0tLS1CRUdJTi"  # PEM in base64, as in a Secret's data
    r"|MIG[H2]AgEA|MHcCAQEE|MIGkAgEB|MC4CAQAw|MII[\w+/]{3}IBA[AD]"  # the first bytes of each kind of key
    r"|eyJhbGciOi"  # a ServiceAccount's token
)
_AMBIENT = re.compile(r"CERTKEEPER_.*|KUBECONFIG|KUBERNETES_SERVICE_.*|POD_NAMESPACE|.*_PROXY", re.IGNORECASE)


class Certkeeper(Process):
    """One process, cut off from the developer's kubeconfig and proxies. `wrapper` is a command that execs it."""

    def __init__(
        self,
        *arguments: Word,
        env: Mapping[str, str] | None = None,
        listen: bool = False,
        wrapper: Sequence[Word] = (),
        binary: Path = BINARY,
    ) -> None:
        self.port = reserve_port() if listen else 0
        listening = ["--listen", f"127.0.0.1:{self.port}"] if listen else []
        inherited = {name: value for name, value in os.environ.items() if not _AMBIENT.fullmatch(name)}
        environment = {**inherited, "HOME": str(scratch_directory("home")), **(env or {})}
        super().__init__([*wrapper, binary, *arguments, *listening], environment)
        self._end_was_seen = False
        self._sent: set[int] = set()

    def send(self, number: signal.Signals) -> None:
        if self.exit_code is None:
            self._sent.add(number)
        super().send(number)

    def wait(self, timeout: float = PATIENCE) -> int:
        code = super().wait(timeout)
        self._end_was_seen = True
        assert not _SANITIZER_REPORT.search(self.log), f"a sanitizer found a fault:\n{self.log}"
        assert code in (0, 1, 2) or -code in self._sent, f"certkeeper crashed with {code}:\n{self.log}"
        assert not _SECRET.search(self.stdout + self.log), "certkeeper printed a key or a token"
        return code

    def close(self) -> None:
        """Ends it by SIGTERM, so that LeakSanitizer runs."""
        if self._end_was_seen:
            return
        assert self.exit_code in (None, 0) or self._sent, f"certkeeper ended with {self.wait()}:\n{self.log}"
        try:
            self.stop()
        finally:
            super().send(signal.SIGKILL)

    def lines(self, *words: str) -> list[str]:
        """The lines of the log that have all these words."""
        return [line for line in self.log.splitlines() if all(word in line for word in words)]

    def wait_log(self, *words: str) -> str:
        return eventually(f"a line of the log has {words}", lambda: self.lines(*words))[0]

    def get(self, path: str) -> tuple[int, str]:
        """Status and body from the port that `listen=True` opens; the status is 0 while nothing answers."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        with contextlib.closing(connection), contextlib.suppress(*UNREACHABLE):
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        return 0, ""

    def wait_ready(self) -> None:
        eventually("/readyz says 200", lambda: self.get("/readyz")[0] == 200)

    def metric(self, metric: str, /, **labels: str) -> float | None:
        return metrics.total(self.get("/metrics")[1], metric, **labels)


def certkeeper(*arguments: Word, **options: Any) -> Certkeeper:
    """Runs a command to its end, with nothing added: see its `exit_code`, `stdout` and `log`."""
    process = Certkeeper(*arguments, **options)
    with contextlib.closing(process):
        process.wait()
    return process


class Launcher:
    """Starts certkeeper for one site. `flags` describe the site's certificate, and a test may change them."""

    def __init__(self, cluster: Cluster, namespace: str, flags: list[str], new_account: Callable[[str], Account]):
        self.flags = flags
        self.processes: list[Certkeeper] = []
        self._cluster = cluster
        self._namespace = namespace
        self._new_account = new_account
        self._accounts: dict[str, Account] = {}

    def run(self, *flags: Word, **options: Any) -> Certkeeper:
        return self.start("run", *flags, **options)

    def ensure(self, *flags: Word, expect: int = 0, **options: Any) -> Certkeeper:
        return self.finish("ensure", *flags, expect=expect, **options)

    def finish(self, command: str, *flags: Word, expect: int = 0, **options: Any) -> Certkeeper:
        """As `start`, then waits for the expected exit code."""
        process = self.start(command, *flags, **options)
        assert process.wait(3 * PATIENCE) == expect, f"{command} exited with {process.exit_code}:\n{process.log}"
        return process

    def start(
        self, command: str, *flags: Word, account: Account | None = None, port: int | None = None, **options: Any
    ) -> Certkeeper:
        """Runs a command with the site's flags and these, against the API server or the proxy on `port`.

        Unless an account is given, `run` and `ensure` have exactly the rights that `certkeeper rbac` prints for their
        flags, and other commands have every right. The options are those of Certkeeper.
        """
        arguments = [*self.flags, *flags]
        if account is None:
            account = self.account_for(*arguments) if command in ("run", "ensure") else self.admin()
        kubeconfig = self._cluster.kubeconfig(account.token, port)
        return self.spawn(command, "--kubeconfig", kubeconfig, *arguments, **options)

    def spawn(self, *arguments: Word, **options: Any) -> Certkeeper:
        """Runs certkeeper with nothing added."""
        self.processes.append(Certkeeper(*arguments, **options))
        return self.processes[-1]

    def admin(self) -> Account:
        """An account with every right, whose requests are in the audit trail."""
        if "admin" not in self._accounts:
            self._accounts["admin"] = self._new_account("admin")
            self._accounts["admin"].grant([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}])
        return self._accounts["admin"]

    def account_for(self, *flags: Word) -> Account:
        """An account with the rules that `certkeeper rbac` prints for these flags, and no others."""
        without_timeout = [word for at, word in enumerate(flags) if "--timeout" not in flags[max(at - 1, 0) : at + 1]]
        printed = certkeeper("rbac", "--service-account", f"{self._namespace}/certkeeper", *without_timeout)
        assert printed.exit_code == 0, printed.log
        if printed.stdout not in self._accounts:
            account = self._new_account(f"certkeeper-{len(self._accounts)}")
            for manifest in yaml.safe_load_all(printed.stdout):
                if manifest and manifest["kind"] in ("Role", "ClusterRole"):
                    account.grant(manifest["rules"], manifest["metadata"].get("namespace", ""))
            self._accounts[printed.stdout] = account
        return self._accounts[printed.stdout]

    def close(self) -> None:
        with contextlib.ExitStack() as stack:
            for process in self.processes:
                stack.callback(process.close)

"""Child processes and scratch directories that do not outlive this process, even if it is killed."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from support.wait import PATIENCE

REPOSITORY = Path(__file__).resolve().parents[2]


class _Janitor:
    """A shell that waits for a pipe from us to close, then kills our children's group and removes our directories."""

    def __init__(self) -> None:
        self.on_disk = tempfile.mkdtemp(prefix="certkeeper-")
        roomy = os.access("/dev/shm", os.W_OK) and shutil.disk_usage("/dev/shm").free > 2**31
        self.in_memory = tempfile.mkdtemp(prefix="certkeeper-", dir="/dev/shm" if roomy else None)
        self.group_leader = self._after_us(":")
        self._sweeper = self._after_us(
            f'kill -KILL -{self.group_leader.pid}; sleep 0.2; rm -rf "$@"', self.on_disk, self.in_memory
        )

    @staticmethod
    def _after_us(script: str, *arguments: str) -> subprocess.Popen[bytes]:
        command = ["sh", "-c", f"read -r _; {script}", "janitor", *arguments]
        quiet = subprocess.DEVNULL
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0)


_janitor = _Janitor()


def scratch_directory(name: str, in_memory: bool = False) -> Path:
    return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=_janitor.in_memory if in_memory else _janitor.on_disk))


def find_program(name: str) -> str:
    """Looks in KUBEBUILDER_ASSETS, which `make test` sets, then where that installs to, then on PATH."""
    cache = Path(os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache")
    installed = cache / "certkeeper" / f"kubernetes-{os.getenv('KUBERNETES_VERSION') or '1.34'}" / "bin"
    places = [os.getenv("KUBEBUILDER_ASSETS"), str(installed), os.getenv("PATH"), "/usr/sbin"]
    found = shutil.which(name, path=os.pathsep.join(place for place in places if place))
    if found is None:
        raise FileNotFoundError(f"{name} is not installed: `make test` installs it")
    return found


class Process:
    """A running program whose output goes to files. `env`, if given, is its whole environment."""

    def __init__(self, command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> None:
        self.command = [str(word) for word in command]
        self._output = scratch_directory("output")
        self.log_file = self._output / "stderr"
        with (self._output / "stdout").open("wb") as stdout, self.log_file.open("wb") as stderr:
            self._child = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=env,
                process_group=_janitor.group_leader.pid,
            )
        self.pid = self._child.pid

    @property
    def stdout(self) -> str:
        return (self._output / "stdout").read_text(errors="replace")

    @property
    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    @property
    def exit_code(self) -> int | None:
        """None while it runs; negative if a signal ended it."""
        return self._child.poll()

    def send(self, number: signal.Signals) -> None:
        self._child.send_signal(number)

    def wait(self, timeout: float = PATIENCE) -> int:
        return self._child.wait(timeout)

    def stop(self, number: signal.Signals = signal.SIGTERM) -> int:
        self.send(number)
        self.send(signal.SIGCONT)
        return self.wait()

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def memory_mib(self, field: str = "VmRSS") -> float:
        fields = dict(line.split(":", 1) for line in Path(f"/proc/{self.pid}/status").read_text().splitlines())
        return int(fields[field].split()[0]) / 1024

    def cpu_seconds(self) -> float:
        """Of all its threads so far, in user and in kernel mode."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.pid}/fd"))

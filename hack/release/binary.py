"""What a release needs to know of a static binary."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from release.archive import Files, read_folder, tar

HACK = Path(__file__).resolve().parents[1]


class ReleaseError(Exception):
    pass


class Library(NamedTuple):
    """One line of linked-libraries.sh."""

    name: str
    licence: str
    copyright_file: str
    package: str
    version: str
    architecture: str
    source: str


@dataclass(frozen=True)
class Binary:
    path: Path
    content: bytes
    architecture: str
    version: str
    commit: str
    libraries: list[Library]
    licences: Files

    def with_licences(self, time: int) -> bytes:
        """A tar of the binary and its libraries' licences, which is all that the image and the plugin hold."""
        return tar({"certkeeper": self.content, **self.licences}, time, executable="certkeeper")


def script(name: str, *arguments: str | Path) -> str:
    done = subprocess.run([HACK / name, *arguments], capture_output=True, text=True)
    if done.returncode != 0:
        raise ReleaseError(done.stderr.strip() or f"hack/{name} failed with exit code {done.returncode}")
    return done.stdout


def check_versions(path: Path, reported: dict[str, str], libraries: list[Library]) -> None:
    """The SBOM describes this machine's packages, so it would be wrong for a binary that was built with others."""
    for library in libraries:
        version = reported.get(library.name)
        if version and not re.match(rf"(\d+:)?{re.escape(version)}(?!\d)", library.version):
            raise ReleaseError(
                f"{path} has {library.name} {version}, but {library.package} is at {library.version} on this machine: "
                "run `make release` without BINARIES, so that it builds the binary again"
            )


def inspect(path: Path) -> Binary:
    script("require-static.sh", path)
    printed = script("run-binary.sh", path, "version").lower().replace("/", "-")
    reported = dict(re.findall(r"^(\S+) (\S+)$", printed, re.MULTILINE))
    if not {"certkeeper", "commit"} <= reported.keys():
        raise ReleaseError(f"{path} is not certkeeper: `version` prints no version and commit")
    libraries = [Library(*line.split("\t")) for line in script("linked-libraries.sh", path).splitlines()]
    check_versions(path, reported, libraries)
    with tempfile.TemporaryDirectory() as folder:
        script("copy-licences.sh", path, folder)
        licences = read_folder(Path(folder), "licences")
    (architecture,) = {library.architecture for library in libraries} - {"all"}
    return Binary(
        path, path.read_bytes(), architecture, reported["certkeeper"], reported["commit"], libraries, licences
    )

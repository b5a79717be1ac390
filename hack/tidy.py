"""Runs clang-tidy on each unit of a CMake build, but for those that have passed before with the very same input.

Most of clang-tidy's time goes to the headers of libraries, so the product is one unit, and its unit tests another.
"""

import argparse
import hashlib
import itertools
import json
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
PASSED = Path(os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache") / "certkeeper/clang-tidy"
TIDY = ["clang-tidy-19", "--quiet", f"--config-file={REPOSITORY}/.clang-tidy"]


@dataclass
class Unit:
    """Source files that are checked together, with the flags of them all."""

    name: str
    files: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)

    def add(self, file: str, command: str) -> None:
        words = shlex.split(command.replace("-isystem ", "-isystem"))
        self.files.append(file)
        self.flags += [flag for flag in words[1 : words.index("-o")] if flag not in self.flags]

    def fingerprint(self, source: Path, settings: bytes) -> str:
        """Covers every included file whole, with its comments, and is the same in any checkout."""
        expand = ["clang++-19", *self.flags, "-w", "-E", "-frewrite-includes", str(source)]
        everything = settings + " ".join(self.flags).encode() + subprocess.run(expand, stdout=subprocess.PIPE).stdout
        return hashlib.sha256(everything.replace(bytes(REPOSITORY), b"")).hexdigest()

    def passes(self, build: Path, settings: bytes) -> bool:
        source = build / f"{self.name.replace('/', '-')}.cpp"
        source.write_text("".join(f'#include "{file}"\n' for file in self.files))
        mark = PASSED / self.fingerprint(source, settings)
        if mark.exists():
            return True
        began = time.monotonic()
        result = subprocess.run([*TIDY, str(source), "--", *self.flags], capture_output=True, text=True)
        print(f"clang-tidy {self.name}: {time.monotonic() - began:.0f} s", flush=True)
        if result.returncode != 0:
            print(result.stdout + result.stderr, flush=True)
            return False
        mark.touch()
        return True


def unit_name(object_file: str) -> str:
    folder, _, rest = object_file.partition("/CMakeFiles/")
    target = rest.partition(".dir/")[0]
    if folder.startswith(("pkg/", "cmd/")):
        return "product"
    if folder == "test/unit" and target.endswith("_test"):
        return "unit-tests"
    return f"{folder}/{target}"


def read_units(build: Path, only: str) -> list[Unit]:
    """The largest first."""
    units: dict[str, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if only in entry["file"]:
            name = unit_name(entry["command"].partition(" -o ")[2].split()[0])
            units.setdefault(name, Unit(name)).add(entry["file"], entry["command"])
    return sorted(units.values(), key=lambda unit: -len(unit.files))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="holds compile_commands.json")
    parser.add_argument("only", nargs="?", default="", help="check only the files with this in their path")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()

    build = options.build.resolve()
    units = read_units(build, options.only)
    if not units:
        sys.exit("no unit to check")
    settings = subprocess.check_output([*TIDY, "--version"]) + (REPOSITORY / ".clang-tidy").read_bytes()
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        failed = list(pool.map(Unit.passes, units, itertools.repeat(build), itertools.repeat(settings))).count(False)
    if failed:
        sys.exit(f"clang-tidy found faults in {failed} of {len(units)} units")


if __name__ == "__main__":
    main()

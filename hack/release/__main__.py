"""Writes the files of a release into a folder. The same binaries and commit give the same bytes."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from release.archive import Files, compress, read_folder, sha256, tar
from release.binary import HACK, Binary, ReleaseError, inspect, script
from release.image import oci_archive
from release.krew import plugin_files
from release.sbom import cyclonedx

CHART = HACK.parent / "charts/certkeeper"
CHECKSUMS = "SHA256SUMS"
PLACEHOLDER_URL = "https://example.invalid/certkeeper"


def release_time() -> int:
    git = ["git", "-C", str(HACK), "log", "-1", "--format=%ct"]
    time = os.getenv("SOURCE_DATE_EPOCH") or subprocess.run(git, capture_output=True, text=True).stdout.strip()
    if not time.isdecimal():
        raise ReleaseError("The release has no date: build in a Git checkout, or set SOURCE_DATE_EPOCH to a Unix time")
    return int(time)


def check_agreement(binaries: list[Binary]) -> None:
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    first = binaries[0]
    seen: dict[str, Path] = {}
    for binary in binaries:
        if {chart["version"], chart["appVersion"]} != {binary.version}:
            raise ReleaseError(
                f"{binary.path} is version {binary.version}, but the chart has version {chart['version']} and "
                f"appVersion {chart['appVersion']}: set the same version in CMakeLists.txt and Chart.yaml"
            )
        if binary.commit != first.commit:
            raise ReleaseError(f"{first.path} and {binary.path} are from different commits: build both again")
        if other := seen.get(binary.architecture):
            raise ReleaseError(f"{other} and {binary.path} are both for {binary.architecture}: leave one out")
        seen[binary.architecture] = binary.path


def packages(binary: Binary) -> Files:
    with tempfile.TemporaryDirectory() as folder:
        script("build-packages.sh", binary.path, folder)
        return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def assemble(binaries: list[Binary], url: str, time: int) -> Files:
    stem = f"certkeeper-{binaries[0].version}"
    files = {
        f"{stem}.tgz": compress(tar(read_folder(CHART, "certkeeper"), time)),
        f"{stem}.oci.tar": oci_archive(binaries, time),
        **plugin_files(binaries, url, time),
    }
    for binary in binaries:
        name = f"{stem}-linux-{binary.architecture}"
        files |= {name: binary.content, f"{name}.cdx.json": cyclonedx(binary, time), **packages(binary)}
    return {**files, CHECKSUMS: "".join(f"{sha256(files[name])}  {name}\n" for name in sorted(files)).encode()}


def write(folder: Path, files: Files) -> None:
    """Replaces the release that the folder had, and leaves its other files alone."""
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / CHECKSUMS).exists():
        for name in re.findall(r"  ((?:kubectl-)?certkeeper[^/\s]*)$", (folder / CHECKSUMS).read_text(), re.MULTILINE):
            (folder / name).unlink(missing_ok=True)
    for name in sorted(files):
        (folder / name).write_bytes(files[name])
        (folder / name).chmod(0o755 if files[name].startswith(b"\x7fELF") else 0o644)
        print(folder / name)


def main() -> None:
    parser = argparse.ArgumentParser(prog="release", description=__doc__)
    parser.add_argument("--url", default=PLACEHOLDER_URL, help="where the files will be published")
    parser.add_argument("folder", type=Path)
    parser.add_argument("binaries", type=Path, nargs="+")
    options = parser.parse_args()
    try:
        if not re.fullmatch(r"https?://\S+", options.url):
            raise ReleaseError(f"RELEASE_URL {options.url!r} is not a URL: give one that starts with https://")
        binaries = sorted(map(inspect, options.binaries), key=lambda binary: binary.architecture)
        check_agreement(binaries)
        write(options.folder, assemble(binaries, options.url, release_time()))
    except (ReleaseError, OSError) as error:
        sys.exit(str(error))
    if options.url == PLACEHOLDER_URL:
        print("The krew manifest has placeholder URLs. Set RELEASE_URL before you publish it.", file=sys.stderr)


if __name__ == "__main__":
    main()

"""Profiles the operator's CPU and heap while it issues certificates, and prints the top of each profile."""

import argparse
import contextlib
import itertools
import os
import signal
import subprocess
from pathlib import Path

from bench.apis import CertificateApi, Certificates, ServingCertificates
from bench.following import Progress
from support.control_plane import ControlPlane
from support.process import Process
from support.site import Site

LINES = 45
APIS = {"certificates": ServingCertificates(), "cert-manager": Certificates()}


def print_top(*command: str | Path, only: str = "") -> None:
    """With `only`: the lines that have it, each with the one after it."""
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    lines = [line[:160].rstrip() for line in output.splitlines() if line.strip() and not line.startswith("#")]
    if only:
        lines = [f"{line.split()[0]:>8} {after.strip()}" for line, after in itertools.pairwise(lines) if only in line]
    print("\n".join(lines[:LINES]), flush=True)


def profile_cpu(api: CertificateApi, site: Site, count: int, output: Path) -> None:
    operator = api.start(site)
    perf = Process(["perf", "record", "--event=cpu-clock", f"--pid={operator.pid}", f"--output={output}"])
    Progress(operator).wait_reported(count)
    perf.stop(signal.SIGINT)
    print_top("perf", "report", "--stdio", "--sort=symbol", f"--input={output}")


def profile_heap(api: CertificateApi, site: Site, count: int, binary: Path, output: Path) -> None:
    tracker = api.start(site, wrapper=["heaptrack", "--output", output], binary=binary)
    Progress(tracker).wait_reported(count)
    # heaptrack is a script, which passes no signal on.
    for child in Path(f"/proc/{tracker.pid}/task/{tracker.pid}/children").read_text().split():
        if Path(f"/proc/{child}/exe").resolve() == binary:
            os.kill(int(child), signal.SIGTERM)
    tracker.wait()
    recorded = next(output.parent.glob(f"{output.name}.*"))
    peaks = ["--print-allocators=0", "--print-temporary=0", "--peak-limit=15", "--sub-peak-limit=2"]
    print_top("heaptrack_print", *peaks, recorded, only=" consumed over ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dynamic_binary", type=Path, help="heaptrack cannot see into a static one")
    parser.add_argument("directory", type=Path, help="for the whole profiles")
    parser.add_argument("--certificates", type=int, default=500)
    parser.add_argument("--api", choices=APIS, default="certificates")
    arguments = parser.parse_args()
    api = APIS[arguments.api]
    arguments.directory.mkdir(parents=True, exist_ok=True)

    with contextlib.closing(ControlPlane()) as cluster:
        with Site(cluster) as site:
            api.prepare(site)
            api.declare_many(site, arguments.certificates)
            profile_cpu(api, site, arguments.certificates, arguments.directory / "cpu.data")
        with Site(cluster) as site:
            api.prepare(site)
            api.declare_many(site, arguments.certificates)
            profile_heap(
                api, site, arguments.certificates, arguments.dynamic_binary.resolve(), arguments.directory / "heap"
            )


if __name__ == "__main__":
    main()

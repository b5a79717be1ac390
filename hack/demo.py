"""Rotates and breaks the certificates of a webhook under steady traffic, on a real control plane on loopback."""

import argparse
import contextlib
import signal
import sys
import time
from collections.abc import Iterator
from typing import Protocol

from support import certs
from support.control_plane import ControlPlane
from support.process import find_program
from support.product import BINARY, Certkeeper
from support.site import CA_SECRET, SERVICE, TLS_SECRET, Site
from support.wait import eventually, in_background
from support.webhook import Traffic, Webhook

CALL_INTERVAL = 0.02


def heading(text: str) -> None:
    print(f"\n== {text}", flush=True)


@contextlib.contextmanager
def echoing(process: Certkeeper) -> Iterator[None]:
    shown = 0

    def echo() -> None:
        nonlocal shown
        for line in process.log.split("\n")[shown:-1]:
            print(f"   | {line}", flush=True)
            shown += 1

    with in_background(echo, 0.05):
        yield


class Served(Protocol):
    webhook: Webhook

    def bundle(self) -> bytes: ...


@contextlib.contextmanager
def step(site: Served, title: str) -> Iterator[Traffic]:
    heading(title)
    with site.webhook.counted_traffic(CALL_INTERVAL) as traffic:
        yield traffic
        time.sleep(1)
    trusted = len(certs.parse(site.bundle()))
    print(f"   {len(traffic.failures)} of {traffic.calls} calls failed; CAs in the caBundle: {trusted}", flush=True)


def show_rotation_and_loss(site: Site) -> list[Traffic]:
    with step(site, "Rotating the CA key: trust the new CA, switch the leaf, retire the old CA") as rotation:
        site.webhook.wait_serving(site.rotate("ca", retire_after="5s"))
        eventually("the old CA is retired", lambda: len(certs.parse(site.bundle())) == 1)

    with step(site, "Deleting both Secrets") as loss:
        old = site.leaf()
        site.delete_secret(CA_SECRET, TLS_SECRET)
        site.webhook.wait_serving(site.wait_new_signer(old))
    return [rotation, loss]


def show_repair(site: Site) -> Traffic:
    with step(site, "Wiping the caBundle: until it is back, the API server trusts no one") as wipe:
        site.set_bundle(b"")
        wiped = time.monotonic()
        eventually("the bundle is back", site.bundle, interval=0.002)
        print(f"   It was back after {(time.monotonic() - wiped) * 1000:.0f} ms.", flush=True)
    site.webhook.wait_working()
    return wipe


def keep_up(site: Site) -> None:
    heading("The cluster stays up until Ctrl-C. In another terminal, try:")
    kubectl, certificate = find_program("kubectl"), f"-n {site.namespace} --service {SERVICE}"
    print(f"   export KUBECONFIG={site.cluster.admin_kubeconfig}")
    print(f"   {BINARY} status {certificate}")
    print(f"   {BINARY} rotate --ca --wait {certificate}")
    print(f"   {kubectl} -n {site.namespace} delete secret {TLS_SECRET}", flush=True)
    with step(site, "Calling the webhook meanwhile"), contextlib.suppress(KeyboardInterrupt):
        signal.pause()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", action="store_true", help="leave the cluster up to play with, until Ctrl-C")
    keep = parser.parse_args().keep

    heading("Starting etcd and kube-apiserver")
    with contextlib.closing(ControlPlane()) as cluster, Site(cluster, "demo") as site:
        heading("Starting certkeeper, and a webhook that fails closed and sees its Secret a second late")
        with echoing(site.keeper.run("--propagation-delay", "2s")):
            site.webhook.mount_secret(lag=1)
            site.webhook.wait_working()
            promised = show_rotation_and_loss(site)
            wipe = show_repair(site)
            failures = [failure for traffic in promised for failure in traffic.failures]
            heading(
                f"{len(failures)} of {sum(traffic.calls for traffic in promised)} calls failed through the rotation"
                f" and the loss, and {len(wipe.failures)} while the caBundle was empty"
            )
            if keep:
                keep_up(site)
    if failures:
        sys.exit(failures[0])


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()

"""Benchmarks of `run`. Each time ends when a watch shows the result, for certkeeper and for the plain client alike."""

import contextlib
import os
import signal
import time
from collections.abc import Iterator
from pathlib import Path

from bench.figures import Figure, paired_medians
from bench.watching import Watch
from support import certs
from support.api import Api, Json, encode
from support.cluster import Cluster
from support.process import find_program, scratch_directory
from support.product import BINARY
from support.site import CA_SECRET, TLS_SECRET, Site
from support.wait import eventually

ROUNDS = 11
# Faster than this, certkeeper would take us for a rival, and slow down.
REPAIR_PAUSE = 1.05
REST_SECONDS = 60


def _bundle_of(configuration: Json) -> object:
    return configuration["webhooks"][0]["clientConfig"].get("caBundle")


def _tls_secret(namespace: str, name: str, data: dict[str, bytes]) -> Json:
    metadata = {"namespace": namespace, "name": name}
    encoded = {key: encode(value) for key, value in data.items()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": "kubernetes.io/tls", "data": encoded}


def start(cluster: Cluster) -> Iterator[Figure]:
    """The floor starts `true` in the same way, and then makes the three writes on a new TLS connection.

    It has the same roles. Those name each Secret, so it too must create them by server-side apply.
    """
    ca = certs.make_ca("plain")
    pairs = ca.secret_data, {**certs.make_leaf(ca, "plain").secret_data, "ca.crt": ca.pem}
    trivial = Path(find_program("true"))

    def timed(by_hand: bool) -> float:
        with Site(cluster) as site, contextlib.closing(Watch(cluster, site.path("Secret", TLS_SECRET))) as watch:
            token = site.keeper.account_for(*site.keeper.flags).token
            arguments = ["run", "--kubeconfig", str(cluster.kubeconfig(token)), *site.keeper.flags]
            # It connects at its first request.
            client = Api(cluster.port, cluster.ca_file, token)
            ca_secret, tls_secret = map(_tls_secret, [site.namespace] * 2, (CA_SECRET, TLS_SECRET), pairs)
            began = time.perf_counter()
            process = site.keeper.spawn(*arguments, binary=trivial if by_hand else BINARY)
            if by_hand:
                # Process.wait polls, which would add to the floor.
                os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
                client.apply(ca_secret)
                client.set(site.target_path, "/webhooks/0/clientConfig/caBundle", encode(ca.pem))
                client.apply(tls_secret)
            ended = watch.until("ADDED")
        return ended - began

    yield paired_medians("Start to trusted certificate", ROUNDS, lambda: timed(False), lambda: timed(True))


def repairs(cluster: Cluster) -> Iterator[Figure]:
    """From the start of the damaging write. So the floor is that write and the mending one."""
    with Site(cluster) as site, Site(cluster) as by_hand:
        site.keeper.run()
        site.wait_sound()
        bundle, data = site.bundle(), site.secret()
        by_hand.set_bundle(bundle)
        by_hand.create_secret(TLS_SECRET, data)

        def wipe(where: Site) -> float:
            time.sleep(REPAIR_PAUSE / 2)
            with contextlib.closing(Watch(cluster, where.target_path)) as watch:
                began = time.perf_counter()
                where.set_bundle(b"")
                if where is by_hand:
                    where.set_bundle(bundle)
                return watch.until("MODIFIED", _bundle_of) - began

        def delete(where: Site) -> float:
            time.sleep(REPAIR_PAUSE / 2)
            with contextlib.closing(Watch(cluster, where.path("Secret", TLS_SECRET))) as watch:
                began = time.perf_counter()
                where.delete_secret(TLS_SECRET)
                if where is by_hand:
                    where.create_secret(TLS_SECRET, data)
                return watch.until("ADDED") - began

        yield paired_medians("Repair of a wiped bundle", ROUNDS, lambda: wipe(site), lambda: wipe(by_hand))
        yield paired_medians("Repair of a deleted Secret", ROUNDS, lambda: delete(site), lambda: delete(by_hand))


def files(cluster: Cluster) -> Iterator[Figure]:
    """From the start of a write to the Secret. The floor is when a plain watch shows it."""
    ca, directory = certs.make_ca("theirs"), scratch_directory("certs")
    with Site(cluster) as site, Site(cluster) as by_hand:
        for each in (site, by_hand):
            each.create_secret(TLS_SECRET, {**certs.make_leaf(ca, each.dns_name).secret_data, "ca.crt": ca.pem})
        site.keeper.run("--cert-dir", directory)
        link = directory / "..data"
        eventually("the files are written", link.exists)

        def ours() -> float:
            leaf, before = certs.make_leaf(ca, site.dns_name), link.readlink()
            began = time.perf_counter()
            site.edit_secret(TLS_SECRET, leaf.secret_data)
            eventually("the files follow", lambda: link.readlink() != before, interval=0.0002)
            return time.perf_counter() - began

        def plain() -> float:
            leaf = certs.make_leaf(ca, by_hand.dns_name)
            with contextlib.closing(Watch(cluster, by_hand.path("Secret", TLS_SECRET))) as watch:
                began = time.perf_counter()
                by_hand.edit_secret(TLS_SECRET, leaf.secret_data)
                return watch.until("MODIFIED") - began

        yield paired_medians("Secret to file", ROUNDS, ours, plain)


def hand_over(cluster: Cluster) -> Iterator[Figure]:
    """From SIGTERM to a new holder. The floor is two writes to a Lease."""
    with Site(cluster) as site:
        lease, plain_lease = site.path("Lease", TLS_SECRET), site.path("Lease", "plain")
        site.create({"kind": "Lease", "metadata": {"name": "plain"}})
        replicas = [site.keeper.run("--leader-elect")]
        site.wait_sound()

        def ours() -> float:
            replicas.append(site.keeper.run("--leader-elect", listen=True))
            replicas[-1].wait_ready()
            old = site.api.get(lease)["spec"]["holderIdentity"]
            with contextlib.closing(Watch(cluster, lease)) as watch:
                began = time.perf_counter()
                replicas[-2].send(signal.SIGTERM)
                return (
                    watch.until("MODIFIED", lambda found: found["spec"].get("holderIdentity", "") not in ("", old))
                    - began
                )

        def plain() -> float:
            replicas[-2].wait()
            with contextlib.closing(Watch(cluster, plain_lease)) as watch:
                began = time.perf_counter()
                for holder in ("", "next"):
                    site.api.merge(plain_lease, {"spec": {"holderIdentity": holder}})
                return watch.until("MODIFIED", lambda found: found["spec"].get("holderIdentity")) - began

        yield paired_medians("Hand-over", ROUNDS, ours, plain)


def rest(cluster: Cluster) -> Iterator[Figure]:
    with Site(cluster) as site:
        for number in range(500):
            site.create_secret(f"unrelated-{number}", {"blob": bytes(20_000)}, "Opaque")
        process = site.keeper.run()
        site.wait_sound()
        site.wait_silent()

        def cpu_ms() -> float:
            return int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) / 1e6

        requests, cpu = len(site.audit.requests()), cpu_ms()
        time.sleep(REST_SECONDS)
        verbs = [request.verb for request in site.audit.requests()[requests:]]
        yield Figure("At rest for a minute: watches renewed", verbs.count("watch"), "")
        yield Figure("At rest for a minute: other requests", len(verbs) - verbs.count("watch"), "")
        yield Figure("At rest for a minute: CPU", cpu_ms() - cpu, "ms")
        yield Figure("Resident, beside 500 other Secrets of 20 kB", process.memory_mib(), "MiB")

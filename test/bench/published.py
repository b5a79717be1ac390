"""A CA that is published in many namespaces."""

import time
from collections.abc import Callable, Iterator

from bench.figures import Figure
from bench.following import LONG
from support import certs
from support.api import path_to
from support.cluster import Cluster
from support.declared import declare, edit, install_crd, operator_account, status_of
from support.site import Site
from support.wait import eventually

NAME = "mesh-ca"
DELAY = 2


def _seconds_until(what: str, probe: Callable[[], object]) -> float:
    began = time.perf_counter()
    eventually(what, probe, LONG, 0.1)
    return time.perf_counter() - began


def everywhere(cluster: Cluster, count: int = 1000) -> Iterator[Figure]:
    """The floor is a plain client that creates one ConfigMap in each namespace, one after the other."""
    install_crd(cluster.api)
    with Site(cluster) as site:
        namespaces = [f"tenant-{number}" for number in range(count)]
        for namespace in namespaces:
            site.api.create({"kind": "Namespace", "metadata": {"name": namespace, "labels": {"mesh": "true"}}})
        data = {"ca.crt": certs.make_ca("plain").pem.decode()}
        began = time.perf_counter()
        for namespace in namespaces:
            site.create({"kind": "ConfigMap", "metadata": {"name": "plain", "namespace": namespace}, "data": data})
        floor = time.perf_counter() - began

        flags = "--controllers", "certificates", "--publish-ca-from", site.namespace
        kubeconfig = cluster.kubeconfig(operator_account(site, *flags).token)
        operator = site.keeper.spawn("operator", "--kubeconfig", kubeconfig, *flags)
        config_map = {"name": NAME, "namespaceSelector": {"matchLabels": {"mesh": "true"}}}
        declare(site, propagationDelay=f"{DELAY}s", publishCa={"configMap": config_map})
        published = f"{path_to('ConfigMap')}?fieldSelector=metadata.name={NAME}"
        label = f"A CA in {count:,} namespaces"

        def is_everywhere() -> bool:
            return any(each["reason"] == "Published" for each in status_of(site).get("conditions", []))

        yield Figure(f"{label}: every ConfigMap", _seconds_until("it is published", is_everywhere), "s", floor)

        leaf = site.leaf()
        site.request_rotation("ca")
        switched = _seconds_until("the leaf is from a new CA", lambda: site.leaf() != leaf)
        bundles = {each["data"]["ca.crt"].encode() for each in site.api.items(published)}
        assert all(certs.verifies(site.leaf(), bundle, site.dns_name) for bundle in bundles)
        yield Figure(f"{label}: a switch, less its delay", switched - DELAY, "s", floor)

        edit(site, publishCa=None)
        removed = _seconds_until("all are gone", lambda: not site.api.items(f"{published}&limit=1"))
        yield Figure(f"{label}: removal", removed, "s", floor)
        yield Figure(f"{label}: peak resident", operator.memory_mib("VmHWM"), "MiB")

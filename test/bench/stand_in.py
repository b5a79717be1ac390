"""Benchmarks of `operator --controllers cert-manager`."""

from collections.abc import Iterator

from bench.figures import Figure
from support.cert_manager_crds import install_cert_manager_crds
from support.cluster import Cluster
from support.declared import operator_account
from support.site import Site
from support.stand_in import add_certificate, add_issuer, ask_for_injection, wait_ready


def clutter(cluster: Cluster) -> Iterator[Figure]:
    """The operator serves every namespace, and the Certificate has cert-manager's default RSA key."""
    install_cert_manager_crds(cluster.api)
    with Site(cluster) as site:
        for number in range(2000):
            site.create_secret(f"unrelated-{number}", {"blob": bytes(20_000)}, "Opaque")
        flags = ["--controllers", "cert-manager", "--cluster-resource-namespace", site.namespace]
        kubeconfig = cluster.kubeconfig(operator_account(site, *flags).token)
        operator = site.keeper.spawn("operator", "--kubeconfig", kubeconfig, *flags, listen=True)
        add_issuer(site, "self", selfSigned={})
        add_certificate(site, "hook", "self", dnsNames=[site.dns_name], privateKey={})
        ask_for_injection(site, "hook")
        wait_ready(site, "hook")
        site.wait_sound()
        site.wait_silent()
        name = "In cert-manager's place, one Certificate beside 2,000 other Secrets of 20 kB: peak resident"
        yield Figure(name, operator.memory_mib("VmHWM"), "MiB")

"""The operator's memory beside objects that are not its own."""

from collections.abc import Iterator

from bench.figures import Figure
from support import manifests
from support.cert_manager_crds import install_cert_manager_crds
from support.cluster import Cluster
from support.declared import declare, install_crd, operator_account, start_operator, wait_reason
from support.site import Site
from support.stand_in import add_certificate, add_issuer, ask_for_injection, wait_ready


def serving_certificate(cluster: Cluster) -> Iterator[Figure]:
    install_crd(cluster.api)
    with Site(cluster) as site:
        for number in range(50):
            crd = manifests.converted_crd(f"group-{number}.example.com", site.client_config)
            fields = {f"field{each}": {"type": "string", "description": "x" * 10_000} for each in range(100)}
            crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] = fields
            site.create(crd)
        for number in range(1000):
            site.create_secret(f"unrelated-{number}", {"blob": bytes(20_000)}, "Opaque")
            site.create({"kind": "ConfigMap", "metadata": {"name": f"unrelated-{number}"}, "data": {"a": "x" * 20_000}})
        operator = start_operator(site)
        declare(site)
        wait_reason(site)
        name = "One certificate beside 50 CRDs of 1 MB and 2,000 objects of 20 kB: peak resident"
        yield Figure(name, operator.memory_mib("VmHWM"), "MiB")


def certificate(cluster: Cluster) -> Iterator[Figure]:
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

"""Names as people write them."""

from support import certs
from support.api import path_of
from support.manifests import webhook, webhook_configuration


def test_case_a_trailing_dot_and_duplicates_give_one_plain_name_and_no_reissue(site):
    names = ["API.Example.COM", "api.example.com.", "api.example.com", "*.Apps.example.com", site.dns_name]
    flags = [*(f"--dns-name={name}" for name in names), "--ip=0:0:0:0:0:0:0:1", "--ip=::1", "--cluster-domain=Corp."]

    site.keeper.ensure(*flags)
    leaf = site.leaf()
    site.keeper.ensure(*flags)

    of_service = {"hook", f"hook.{site.namespace}", site.dns_name, f"{site.dns_name}.corp"}
    assert certs.names(leaf) == {*of_service, "api.example.com", "*.apps.example.com", "::1"}
    assert leaf == site.leaf()


def test_a_wildcard_covers_the_webhooks_that_it_matches(site):
    secrets = ["--ca-secret", "hook-ca", "--tls-secret", "hook-tls"]
    site.keeper.flags = [
        "-n",
        site.namespace,
        "--dns-name",
        f"*.{site.namespace}.svc",
        "--inject",
        site.target,
        *secrets,
    ]

    site.keeper.ensure()

    site.webhook.mount_secret()
    site.webhook.wait_working()


def test_a_service_name_too_long_for_a_common_name(site):
    service = "s" * 63
    client = {"service": {"name": service, "namespace": site.namespace}}
    target = site.create(webhook_configuration(f"{site.namespace}-long", webhook(client, "none")))
    inject = f"validatingwebhookconfiguration/{site.namespace}-long"
    site.keeper.flags = ["-n", site.namespace, "--service", service, "--inject", inject]

    site.keeper.ensure()

    leaf = site.secret(f"{service}-tls")["tls.crt"]
    assert certs.verifies(leaf, site.bundle(path_of(target)), f"{service}.{site.namespace}.svc", strict=True)

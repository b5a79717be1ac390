"""The objects that receive the bundle."""

from datetime import timedelta

from support import certs, manifests
from support.api import encode, path_of
from support.product import QUICK
from support.wait import consistently, eventually


def wait_injected(site, *paths):
    for path in paths:
        eventually(f"{path} has the bundle", lambda at=path: (ours := site.bundle()) and site.bundle(at) == ours)


def test_all_five_kinds_are_injected_follow_a_rotation_and_are_repaired(new_site, control_plane):
    site = new_site(control_plane)
    client = site.client_config
    mutating = path_of(site.create(site.configuration(kind=manifests.MUTATING)))
    crd = path_of(site.create(manifests.converted_crd("example.com", client)))
    api_service = path_of(site.create(manifests.api_service("api.example.com", client, insecureSkipTLSVerify=True)))
    config_map = path_of(site.create({"kind": "ConfigMap", "metadata": {"name": "trust"}, "data": {"a": "kept"}}))
    targets = [mutating, crd, api_service, config_map]
    names = f"mutatingwebhookconfiguration/{site.namespace} crd/widgets.example.com apiservice/v1.api.example.com"

    site.keeper.run(*QUICK, *(f"--inject={name}" for name in [*names.split(), "configmap/trust"]))

    wait_injected(site, *targets)
    assert not site.api.get(api_service)["spec"].get("insecureSkipTLSVerify")
    assert [write.status for write in site.audit.writes("v1.api.example.com")].count(200) == 1
    assert site.api.get(config_map)["data"]["a"] == "kept"

    site.wait_sound()
    leaf = site.rotate("ca")
    assert all(certs.verifies(leaf, site.bundle(path), site.dns_name) for path in targets)

    site.api.set(mutating, "/webhooks/0/clientConfig/caBundle", None)
    site.api.set(crd, "/spec/conversion/webhook/clientConfig/caBundle", None)
    site.api.set(api_service, "/spec/caBundle", None)
    site.api.set(config_map, "/data/ca.crt", "")
    wait_injected(site, *targets)


def test_kubectls_other_spellings_name_the_same_targets(site):
    config_map = path_of(site.create({"kind": "ConfigMap", "metadata": {"name": "trust"}}))
    long_name = f"ValidatingWebhookConfigurations.admissionregistration.k8s.io/{site.namespace}"
    site.keeper.flags = ["-n", site.namespace, "--service", "hook", "--inject", long_name, "--inject", "cm/trust"]

    site.keeper.ensure()

    assert site.is_sound()
    assert site.bundle(config_map) == site.bundle()


def test_a_config_map_in_another_namespace_is_injected(site, new_site):
    other = new_site()
    config_map = path_of(other.create({"kind": "ConfigMap", "metadata": {"name": "trust"}}))

    site.keeper.ensure("--inject", f"configmap/{other.namespace}/trust")

    assert site.bundle(config_map) == site.bundle() != b""


def test_an_unwritable_config_map_in_another_namespace_holds_nothing_up(site, new_site):
    other = new_site()
    other.create({"kind": "ConfigMap", "metadata": {"name": "frozen"}, "immutable": True})
    keeper = site.keeper.run(*QUICK, "--inject", f"configmap/{other.namespace}/frozen")
    site.wait_sound()

    site.rotate("ca")

    assert keeper.lines("frozen", "immutable")


def test_only_the_bundles_of_our_own_webhooks_change(site):
    theirs = {"service": {"name": "other", "namespace": site.namespace}, "caBundle": encode(b"theirs")}
    by_url = {"url": f"https://{site.dns_name}:8443/review"}
    webhooks = [
        manifests.webhook(client, site.namespace, f"{name}.example.com")
        for name, client in {"theirs": theirs, "service": site.client_config, "url": by_url}.items()
    ]
    expected = site.api.merge(site.target_path, {"webhooks": webhooks})["webhooks"]

    site.keeper.ensure()

    for webhook in expected[1:]:
        webhook["clientConfig"]["caBundle"] = encode(site.secret()["ca.crt"])
    assert site.api.get(site.target_path)["webhooks"] == expected


def test_a_configuration_without_a_webhook_of_ours_is_an_error_that_names_both_sides(site):
    site.api.set(site.target_path, "/webhooks/0/clientConfig/service/name", "elsewhere")

    failed = site.keeper.ensure("--timeout", "2s", expect=1)

    assert failed.lines(f"elsewhere.{site.namespace}", site.dns_name)
    assert not site.bundle()


def test_a_missing_target_holds_nothing_up_and_is_injected_when_it_appears(site):
    site.keeper.run(*QUICK, "--inject", "configmap/late")
    site.wait_sound()
    site.rotate("ca")

    wait_injected(site, path_of(site.create({"kind": "ConfigMap", "metadata": {"name": "late"}})))


def test_a_recreated_configuration_gets_its_bundle_back(site):
    site.keeper.run()
    site.wait_sound()
    leaf = site.leaf()

    site.api.delete(site.target_path)
    site.create(site.configuration())

    site.wait_sound()
    assert site.leaf() == leaf


def test_an_unknown_ca_stays_after_ours_and_is_not_copied_while_junk_and_expired_ones_go(site):
    unknown, expired = certs.make_ca("unknown"), certs.make_ca("expired", lifetime=-timedelta(minutes=5))
    site.set_bundle(b"junk\n" + expired.pem + unknown.pem)
    config_map = path_of(site.create({"kind": "ConfigMap", "metadata": {"name": "trust"}}))

    site.keeper.ensure(*QUICK, "--inject", "configmap/trust")

    ours = site.secret()["ca.crt"]
    assert len(certs.parse(ours)) == 1
    assert site.bundle() == ours + unknown.pem
    assert site.bundle(config_map) == ours


def test_of_many_unknown_cas_the_newest_sixteen_stay(site):
    oldest_first = [certs.make_ca(f"unknown {n}", age=timedelta(days=30 - n)) for n in range(20)]
    site.set_bundle(b"".join(ca.pem for ca in oldest_first))

    site.keeper.ensure(*QUICK)

    assert set(certs.parse(site.bundle())[1:]) == {ca.certificate for ca in oldest_first[4:]}


def test_two_certificates_share_a_target_and_a_retirement_spares_the_other(site):
    shared = path_of(site.create({"kind": "ConfigMap", "metadata": {"name": "shared"}}))
    site.keeper.run(*QUICK, "--inject", "configmap/shared")
    site.wait_sound()
    retired = site.bundle()
    site.keeper.flags = ["-n", site.namespace, "--service", "second", "--inject", "configmap/shared"]
    site.keeper.run(*QUICK)
    second = eventually("the second certificate is issued", lambda: site.secret("second-tls").get("ca.crt"))

    site.rotate("ca", retire_after="1s")

    eventually("the old CA has left the shared target", lambda: retired not in site.bundle(shared))
    site.wait_silent()
    assert set(certs.parse(site.bundle(shared))) == set(certs.parse(site.bundle() + second))


def test_a_bundle_in_another_order_is_not_rewritten(site):
    site.keeper.run(*QUICK)
    site.wait_sound()
    site.rotate("ca")
    site.wait_silent(1)
    reordered = b"".join(map(certs.to_pem, reversed(certs.parse(site.bundle()))))

    site.set_bundle(reordered)

    consistently("the order stays", lambda: site.bundle() == reordered)


def test_a_leaf_is_unsound_without_a_name_that_a_target_calls(site):
    site.keeper.ensure()
    site.api.set(
        site.target_path,
        "/webhooks/0/clientConfig",
        {"url": f"https://{site.address}:9443/", "caBundle": encode(site.bundle())},
    )
    site.keeper.finish("status", "--ip", site.address, expect=1)
    site.keeper.ensure("--ip", site.address)
    site.keeper.finish("status", "--ip", site.address)


def test_a_url_is_ours_whatever_its_path(site):
    site.api.set(
        site.target_path, "/webhooks/0/clientConfig", {"url": f"https://{site.address}:9443/pr\u00fcfen/a b|{{x}}"}
    )
    site.keeper.ensure("--ip", site.address)
    assert site.is_sound()


def test_unknown_cas_past_the_limit_go_with_a_warning(site):
    site.set_bundle(b"".join(certs.make_ca(f"stranger {number}").pem for number in range(19)))
    assert site.keeper.ensure().lines("WARN", "the 3 oldest", site.target)
    assert len(certs.parse(site.bundle())) == 17

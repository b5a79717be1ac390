"""Admission policies, server-side apply and etcd's size limit, as real clusters have them."""

import pytest

from support import certs, manifests
from support.api import path_of
from support.remedies import follow_remedy
from support.site import CA_SECRET, MANAGED_LABEL, TLS_SECRET
from support.wait import eventually

ADMISSION = "/apis/admissionregistration.k8s.io/v1"


@pytest.fixture
def team_policy(site):
    """Refuses the site's Secrets unless they have the label `team`."""
    if not site.api.find(f"{ADMISSION}/validatingadmissionpolicies"):
        pytest.skip("this API server has no ValidatingAdmissionPolicy v1")
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["secrets"]}
    selector = {"matchLabels": {"kubernetes.io/metadata.name": site.namespace}}
    validation = {
        "expression": "'team' in object.metadata.?labels.orValue({})",
        "message": "it cannot lack a team",
        "reason": "Forbidden",
    }
    specs = {
        "validatingadmissionpolicies": {
            "matchConstraints": {"namespaceSelector": selector, "resourceRules": [rule]},
            "validations": [validation],
        },
        "validatingadmissionpolicybindings": {"policyName": site.namespace, "validationActions": ["Deny"]},
    }
    for plural, spec in specs.items():
        site.api.call("POST", f"{ADMISSION}/{plural}", {"metadata": {"name": site.namespace}, "spec": spec})
        site.callback(site.api.delete, f"{ADMISSION}/{plural}/{site.namespace}")
    trial = site.path("Secret") + "?dryRun=All"
    eventually(
        "the policy is in force", lambda: site.api.request("POST", trial, {"metadata": {"name": "a"}}).status == 403
    )


def test_a_policy_that_requires_a_label_is_met_by_the_flag_that_the_error_names(site, team_policy):
    refused = site.keeper.run()
    error = refused.wait_log("it cannot lack a team")
    assert "--secret-label" in error and "rbac" not in error
    refused.stop()

    site.keeper.ensure("--secret-label", "team=shop,tier=web", "--secret-annotation", "example.com/sync=a=1,b=2")

    assert site.is_sound()
    for name in (CA_SECRET, TLS_SECRET):
        metadata = site.api.get(site.path("Secret", name))["metadata"]
        assert metadata["labels"] == {"team": "shop", "tier": "web", MANAGED_LABEL: "true"}
        assert metadata["annotations"]["example.com/sync"] == "a=1,b=2"


@pytest.mark.parametrize("secret", [CA_SECRET, TLS_SECRET])
def test_a_lost_label_is_named_with_a_command_that_restores_it(site, secret):
    site.keeper.run("--propagation-delay", "500ms")
    site.wait_sound()
    site.api.merge(site.path("Secret", secret), {"metadata": {"labels": None}})

    event = eventually(
        "an Event names it", lambda: [each for each in site.events() if each["reason"] == "LabelMissing"]
    )[0]
    follow_remedy(site, event["note"])

    site.rotate("ca")


def test_a_server_side_apply_can_take_the_conversion_webhook_off_a_crd(site):
    crd = manifests.converted_crd(f"{site.namespace}.example.com", site.client_config)
    site.api.apply(crd)
    site.callback(site.api.delete, path_of(crd))
    site.keeper.ensure("--inject", f"crd/{crd['metadata']['name']}")
    bundle = site.bundle(path_of(crd))
    assert certs.verifies(site.leaf(), bundle, site.dns_name)

    site.api.apply(crd)
    assert site.bundle(path_of(crd)) == bundle
    crd["spec"]["conversion"] = {"strategy": "None"}

    assert site.api.apply(crd)["spec"]["conversion"] == {"strategy": "None"}


def test_a_server_side_apply_can_remove_a_webhook_that_holds_our_bundle(site):
    webhooks = [manifests.webhook(site.client_config, site.namespace, f"{name}.example.com") for name in "ab"]
    name = f"{site.namespace}-applied"
    applied = site.api.apply(manifests.webhook_configuration(name, *webhooks))
    site.callback(site.api.delete, path_of(applied))
    site.keeper.ensure("--inject", f"validatingwebhookconfiguration/{name}")

    [kept] = site.api.apply(manifests.webhook_configuration(name, webhooks[0]))["webhooks"]

    assert kept["clientConfig"]["caBundle"]


def test_a_target_that_is_filling_up_is_reported_in_time_and_the_remedy_makes_room(new_site, control_plane):
    site = new_site(control_plane)
    webhooks = [manifests.webhook(site.client_config, site.namespace, f"w{n}.example.com") for n in range(600)]
    site.api.merge(site.target_path, {"webhooks": webhooks})
    keeper = site.keeper.run("--propagation-delay", "200ms")
    site.wait_sound()
    assert not keeper.lines("TargetTooLarge")

    site.rotate("ca")
    site.rotate("ca")
    assert "--retire-after" in keeper.wait_log("TargetTooLarge", "3 CAs in each of 600 webhooks")
    assert not keeper.lines(" ERROR ")
    site.request_rotation("ca")
    assert "--retire-after" in keeper.wait_log("cannot write", site.namespace)
    keeper.stop()

    stuck = site.leaf()
    site.keeper.run("--propagation-delay", "200ms", "--retire-after", "1s")
    site.wait_new_signer(stuck)
    site.wait_sound()


def test_status_knows_a_target_that_was_added_after_the_leaf(site):
    site.keeper.ensure()
    leaf = site.leaf()
    site.keeper.run("--inject", "crd/mistyped.example.com")
    site.keeper.flags = ["--namespace", site.namespace, "hook"]

    eventually(
        "status names it",
        lambda: (
            "crd/mistyped.example.com does not exist"
            in site.keeper.finish("status", account=site.keeper.admin()).stdout
        ),
    )
    assert site.leaf() == leaf

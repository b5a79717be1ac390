"""The roles that `certkeeper rbac` prints. Every other test runs `run` and `ensure` under their rules."""

import yaml

from support.product import QUICK, certkeeper
from support.site import CA_SECRET, SERVICE, TLS_SECRET
from support.wait import eventually

READ = {"get", "list", "watch"}


def printed(*flags):
    result = certkeeper("rbac", "--service-account", "keeper", "-n", "apps", "--service", "hook", *flags)
    assert result.exit_code == 0, result.log
    return list(yaml.safe_load_all(result.stdout))


def rights(*flags):
    """Verbs by namespace, resource and name."""
    found = {}
    for role in printed(*flags):
        for rule in role.get("rules", []):
            for resource in rule["resources"]:
                for name in rule.get("resourceNames", [None]):
                    found.setdefault((role["metadata"].get("namespace"), resource, name), set()).update(rule["verbs"])
    return found


def test_every_right_but_for_events_names_its_object():
    flags = ["--inject=crd/a.example.com", "--inject=configmap/far/b", "--leader-elect", "--restart=deployment/c"]

    assert rights(*flags) == {
        ("apps", "secrets", CA_SECRET): READ | {"create", "patch"},
        ("apps", "secrets", TLS_SECRET): READ | {"create", "patch"},
        ("apps", "leases", TLS_SECRET): READ | {"create", "patch"},
        ("apps", "deployments", "c"): {"get", "patch"},
        ("apps", "events", None): {"create", "patch"},
        ("far", "configmaps", "b"): READ | {"patch"},
        (None, "customresourcedefinitions", "a.example.com"): READ | {"patch"},
    }


def test_ensure_holds_no_election_and_gets_no_lease():
    assert rights("ensure", "--leader-elect") == rights()


def test_without_a_cluster_scoped_target_there_is_no_cluster_role():
    assert [manifest["kind"] for manifest in printed()] == ["Role", "RoleBinding"]


def test_an_external_ca_is_only_read():
    assert rights("--external-ca")["apps", "secrets", CA_SECRET] == READ


def test_the_service_account_is_required():
    refused = certkeeper("rbac", "-n", "apps", "--service", "hook")

    assert refused.exit_code == 2
    assert refused.lines("--service-account")


def test_the_manifests_as_printed_allow_a_rotation_and_nothing_else(site):
    account, flags = site.account("narrow"), [*QUICK, "--leader-elect"]
    text = certkeeper("rbac", "--service-account", "narrow", *site.keeper.flags, *flags).stdout
    for role in [site.create(manifest) for manifest in yaml.safe_load_all(text)]:
        account.wait_for(role)

    site.keeper.run(*flags, account=account)
    site.wait_sound()
    site.rotate("ca")
    eventually("an Event is recorded", site.events)

    assert not site.audit.forbidden()
    api = site.cluster.client(account.token)
    other = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "other"}}
    for request in [
        ("GET", site.path("Secret")),
        ("GET", site.path("Secret", "other")),
        ("POST", site.path("Secret"), other),
        ("PATCH", f"{site.path('Secret', 'other')}?fieldManager=test", other, "apply-patch+yaml"),
        ("DELETE", site.path("Secret", CA_SECRET)),
        ("GET", site.path("ValidatingWebhookConfiguration")),
    ]:
        assert api.request(*request).status == 403, request


def test_doctor_uses_every_right_of_its_role_and_needs_no_other(site):
    site.keeper.ensure()
    site.api.merge(site.path("Service", SERVICE), {"spec": {"selector": {"app": "hook"}}})
    spec = {
        "containers": [{"name": "a", "image": "a"}],
        "volumes": [{"name": "a", "secret": {"secretName": TLS_SECRET}}],
    }
    site.create({"kind": "Pod", "metadata": {"name": "hook", "labels": {"app": "hook"}}, "spec": spec})
    account = site.account("doctor")
    text = certkeeper("rbac", "doctor", "--service-account", f"{site.namespace}/doctor").stdout
    role, _ = [site.create(manifest) for manifest in yaml.safe_load_all(text)]
    account.wait_for(role)

    # To explain the broken webhooks of other tests, doctor would try further rights, which are optional.
    kubeconfig = site.cluster.kubeconfig(account.token)
    certkeeper("doctor", "--kubeconfig", kubeconfig, "--namespace", site.namespace, "--handshake-timeout=200ms")

    granted = {(verb, *rule["resources"]) for rule in role["rules"] for verb in rule["verbs"]}
    used = {(each.verb, each.resource) for each in site.audit.requests() if each.account == account.name}
    assert used == granted
    assert not site.audit.forbidden()

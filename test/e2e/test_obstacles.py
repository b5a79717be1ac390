"""Writes that the cluster refuses: each gives one message with the remedy, no hot loop, and is never given up."""

import re
import time

import yaml

from support import faults, manifests
from support.product import QUICK
from support.site import CA_SECRET, TLS_SECRET
from support.wait import eventually


def assert_said_once_and_calm(site, keeper, *words):
    keeper.wait_log(*words)
    time.sleep(2)  # The first retries come quickly.
    began, before = time.monotonic(), len(site.audit.writes())
    time.sleep(3)
    assert len(site.audit.writes()) - before <= time.monotonic() - began + 1
    assert len(keeper.lines(*words)) == 1


def test_an_immutable_secret(site):
    site.keeper.ensure()
    site.api.merge(site.path("Secret", TLS_SECRET), {"immutable": True})

    keeper = site.keeper.run("--dns-name", "more.example.com")

    assert_said_once_and_calm(site, keeper, TLS_SECRET, "immutable", "delete")
    site.delete_secret(TLS_SECRET)
    site.wait_sound()


def test_a_terminating_namespace(site):
    account = site.keeper.account_for(*site.keeper.flags)
    site.api.delete(site.path("Namespace", site.namespace))

    def refuses_new_objects():
        sample = {"metadata": {"name": "sample"}}
        return site.api.request("POST", f"{site.path('ConfigMap')}?dryRun=All", sample).status == 403

    eventually("the namespace refuses new objects", refuses_new_objects)

    assert_said_once_and_calm(site, site.keeper.run(account=account), site.namespace, "terminating")


def test_a_missing_right_to_write(site):
    account = site.account("reader")
    account.grant([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}])

    keeper = site.keeper.run(account=account)

    assert_said_once_and_calm(site, keeper, CA_SECRET, "certkeeper rbac")
    account.grant([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["create", "patch"]}])
    site.wait_sound()


def test_a_target_that_may_not_be_read_does_not_stop_the_others(site):
    site.create({"kind": "ConfigMap", "metadata": {"name": "hidden"}})
    account = site.keeper.account_for(*site.keeper.flags)

    keeper = site.keeper.run("--inject", "configmap/hidden", account=account)

    site.wait_sound()
    assert_said_once_and_calm(site, keeper, "hidden", "certkeeper rbac")


def test_a_write_that_hangs_keeps_no_other_object_from_its_repair(site):
    proxy = site.proxy()
    keeper = site.keeper.run("--inject", "configmap/slow", port=proxy.port)
    site.wait_sound()
    site.wait_silent(1)
    proxy.fault = faults.when(lambda each: each.is_write and "configmaps" in each.path, faults.never_answer)
    before = proxy.requests
    site.create({"kind": "ConfigMap", "metadata": {"name": "slow"}})
    eventually("the write is on its way", lambda: proxy.requests > before + 2)

    site.set_bundle(b"")

    site.wait_sound()
    keeper.wait_log("slow", "no answer yet")
    assert not keeper.lines("timed out")


def test_a_write_refused_by_our_own_webhook_prints_match_conditions_that_work(site):
    webhook = manifests.webhook(site.client_config, site.namespace)
    webhook["rules"][0].update(resources=["secrets"], operations=["CREATE", "UPDATE"])
    del webhook["objectSelector"]
    webhook["namespaceSelector"] = {"matchLabels": {"kubernetes.io/metadata.name": site.namespace}}
    site.api.merge(site.target_path, {"webhooks": [webhook]})
    sample = f"{site.path('Secret')}?dryRun=All", {"metadata": {"name": "sample"}}
    eventually("the webhook blocks Secrets", lambda: site.api.request("POST", *sample).status == 500)
    account = site.keeper.account_for(*site.keeper.flags)

    keeper = site.keeper.run(*QUICK, account=account)

    assert_said_once_and_calm(site, keeper, "matchConditions", account.user)
    remedy = re.search(r"matchConditions: (\[.*\])", keeper.wait_log("matchConditions"))
    site.api.set(site.target_path, "/webhooks/0/matchConditions", yaml.safe_load(remedy[1]))
    site.wait_sound()

"""What the chart renders. No cluster is needed."""

import itertools

import pytest
import yaml

from support import manifests
from support.helm import (
    CHART,
    HelmError,
    container_of,
    documents,
    example_chart,
    example_values,
    helm,
    only,
    pod_of,
    render,
    render_example,
    run_rbac,
)

HOOK = {"service": "hook"}
ARN = "arn:aws:acm:eu-west-1:123456789012:certificate/1234"
REGISTERED = [
    {
        "apiVersion": "admissionregistration.k8s.io/v1",
        **manifests.webhook_configuration(
            name,
            manifests.webhook({"service": {"name": "hook", "namespace": "{{ .Release.Namespace }}"}}, "team"),
            kind=kind,
        ),
    }
    for name, kind in [("checks", manifests.VALIDATING), ("defaults", manifests.MUTATING)]
]
EVERY_SETTING = {
    "certificate": {
        "service": "Hook",
        "clusterDomain": "corp.example",
        "dnsNames": ["*.example.com", "{{ .Release.Name }}.example.com"],
        "ips": ["10.0.0.1", "fd00::1"],
        "inject": [
            "validatingwebhookconfiguration/{{ .Release.Name }}",
            "MutatingWebhookConfigurations.v1.admissionregistration.k8s.io/123",
            "crds/widgets.example.com",
            "apiservice/v1.example.com",
            "cm/roots",
            "configmap/other/roots",
        ],
        "caValidity": "100d",
        "tlsValidity": "30d",
        "renewBefore": "10d",
        "caRenewBefore": "40d",
        "propagationDelay": "1m30s",
        "retireAfter": "0",
        "keyAlgorithm": "rsa-2048",
        "adopt": "tls",
        "usages": ["server", "client"],
        "pkcs12PasswordSecret": "{{ .Release.Name }}-java/pass",
        "secretKeys": {"cert": "cert", "key": "key", "ca": "ca"},
    },
    "restart": ["deploy/a", "statefulsets.apps/b", "DaemonSet/c"],
    "replicas": 3,
    "leaderElection": {
        "leaseName": "lease",
        "leaseNamespace": "leases",
        "leaseDuration": "30s",
        "renewDeadline": "20s",
        "retryPeriod": "4s",
    },
    "logLevel": "debug",
    "logFormat": "json",
    "resync": "1h",
    "kubeApi": {"qps": 5, "burst": 10},
    "metrics": {part: {"enabled": True} for part in ("serviceMonitor", "alerts", "dashboard")},
}


def probe_request(api_version, kind, **metadata):
    request = {"apiVersion": api_version, "kind": kind, "metadata": {"name": "sample", **metadata}}
    return {"certificate": HOOK, "probe": {"request": request}}


def operator(replicas=1, **settings):
    return {"mode": "operator", "replicas": replicas, "operator": settings}


CASES = {
    "plain": {"certificate": HOOK},
    "every setting": EVERY_SETTING,
    "replicas": {"certificate": {"tlsSecret": "web-tls", "ips": ["::1"]}, "replicas": 2},
    "replicas without election": {"certificate": HOOK, "replicas": 2, "leaderElection": {"enabled": False}},
    "external CA": {"certificate": {**HOOK, "externalCa": True, "caSecret": "corp", "tlsSecret": "served"}},
    "job": {"mode": "job", "certificate": EVERY_SETTING["certificate"], "restart": ["sts/a"], "job": {"timeout": "5m"}},
    "probe": {"certificate": HOOK, "probe": {"enabled": True, "interval": "30s"}},
    "sharing by labels": operator(readNamespaceLabels=True),
    "publishing": operator(publishCaFrom=["pki"], clusterTrustBundles=True, namespaces=["pki", "shop"]),
    "fresh mounts": {"certificate": HOOK, "refreshMounts": True},
    "probe request": probe_request("v1", "ConfigMap"),
    "probe request elsewhere": probe_request("networking.k8s.io/v1", "NetworkPolicy", namespace="other"),
    "probe request with an odd plural": probe_request("networking.k8s.io/v1", "Ingress"),
    "probe request, cluster-wide": probe_request("v1", "Namespace"),
    "register": {"certificate": HOOK, "register": {"manifests": REGISTERED, "webhookTimeout": "5s"}},
    "unregister": {"certificate": HOOK, "register": {"manifests": REGISTERED, "unregisterOnExit": True}},
    "register for a wildcard": {
        "certificate": {"tlsSecret": "web", "dnsNames": ["*.team.svc"]},
        "register": {"manifests": REGISTERED},
    },
    "register an address": {
        "certificate": HOOK,
        "probe": {"enabled": True},
        "register": {"manifests": REGISTERED, "serverAddress": "hook.example.com:8443"},
    },
    "operator": operator(),
    "operator with every setting": operator(
        2,
        namespaces=["a", "b"],
        selector="shard in (a, b)",
        workers=4,
        clusterDomain="corp.example",
        loadBalancerArn=ARN,
        settings={"logLevel": "debug"},
        **{"class": "edge"},
    ),
    "certificates": operator(controllers=["certificates"], settingsConfigMap="mine"),
    "operator that refreshes mounts": {**operator(namespaces=["a"]), "refreshMounts": True},
    "operator that probes": {**operator(namespaces=["a"]), "probe": {"enabled": True, "interval": "30s"}},
    "cert-manager": {"mode": "cert-manager", "replicas": 2},
    "cert-manager in some namespaces": {
        **operator(controllers=["cert-manager", "certificates"], namespaces=["a", "{{ .Release.Name }}"]),
        "certManager": {"clusterResourceNamespace": "issuers", "propagationDelay": "30s"},
    },
    "services": operator(controllers=["services"]),
    "load balancer": operator(controllers=["load-balancer"], loadBalancerArn=ARN),
}

EMBEDDED_CASES = {
    "sidecar": {
        "files": {"mode": "0600", "reloadSignal": "HUP", "reloadPidFile": "/run/server/pid"},
        "leaderElection": {"enabled": True},
        "probe": {"enabled": True},
    },
    "init": {"mode": "init", "certificate": {"externalCa": True}},
}


def rights(objects):
    """Every (account, namespace, group, resource, name, verb) that the bindings among the objects grant."""
    roles = {
        (role["kind"], role["metadata"].get("namespace"), role["metadata"]["name"]): role["rules"]
        for role in objects
        if role["kind"] in ("Role", "ClusterRole")
    }
    granted = set()
    for binding in (each for each in objects if each["kind"].endswith("RoleBinding")):
        namespace = binding["metadata"].get("namespace")
        accounts = [f"{subject['namespace']}/{subject['name']}" for subject in binding["subjects"]]
        for rule in roles[binding["roleRef"]["kind"], namespace, binding["roleRef"]["name"]]:
            names = rule.get("resourceNames", [None])
            granted |= set(
                itertools.product(accounts, [namespace], rule["apiGroups"], rule["resources"], names, rule["verbs"])
            )
    return granted


def printed_rights(objects, workload):
    """What `certkeeper rbac` grants to the workload's account for the workload's own arguments."""
    pod = pod_of(workload)
    printed = run_rbac(objects, container_of(pod), f"team/{pod['spec']['serviceAccountName']}")
    assert printed.exit_code == 0, printed.log
    return rights(documents(printed.stdout))


@pytest.mark.parametrize("case", [*CASES, *EMBEDDED_CASES])
def test_roles_are_those_that_rbac_prints(case):
    objects = render(CASES[case]) if case in CASES else render_example(EMBEDDED_CASES[case])
    workloads = [each for each in objects if each["kind"] in ("Deployment", "Job", "CronJob")]
    assert workloads and rights(objects)
    for workload in workloads:
        assert rights(objects) == printed_rights(objects, workload)


def test_every_value_of_the_certificate_becomes_its_flag():
    defaults = yaml.safe_load((CHART / "values.yaml").read_text())["certificate"]
    certificate = {**EVERY_SETTING["certificate"], "caSecret": "a", "tlsSecret": "b", "externalCa": True}
    certificate["secretLabels"] = {"example.com/team": "{{ .Release.Namespace }}", "backup": ""}
    certificate["secretAnnotations"] = {"note": "a=b, c"}
    certificate |= {"commonName": "a b", "organizations": ["c, d"], "uris": ["e:f"]}
    certificate |= {"combinedPem": True, "pkcs12Profile": "legacy"}
    constrained = {**certificate, "externalCa": False, "caPermittedNames": ["g"], "caExcludedNames": ["h"]}
    assert constrained.keys() == defaults.keys()
    pods = [pod_of(only(render({"certificate": each}), "Deployment")) for each in (certificate, constrained)]
    assert {word for pod in pods for word in container_of(pod)["args"] if not word.startswith("--inject")} == {
        *("run", "--listen=:9402", "--service=Hook", "--cluster-domain=corp.example", "--ip=10.0.0.1", "--ip=fd00::1"),
        *("--dns-name=*.example.com", "--dns-name=keeper.example.com", "--ca-secret=a", "--tls-secret=b"),
        *("--ca-validity=100d", "--tls-validity=30d", "--renew-before=10d", "--ca-renew-before=40d"),
        *("--propagation-delay=1m30s", "--retire-after=0", "--key-algorithm=rsa-2048", "--adopt=tls", "--external-ca"),
        *("--secret-label=example.com/team=team", "--secret-label=backup=", "--secret-annotation=note=a=b, c"),
        *("--usage=server", "--usage=client", "--common-name=a b", "--organization=c, d", "--uri=e:f"),
        *("--combined-pem", "--pkcs12-password-secret=keeper-java/pass", "--pkcs12-profile=legacy"),
        *("--ca-permitted-name=g", "--ca-excluded-name=h"),
        "--secret-keys=ca=ca,cert=cert,key=key",
    }


@pytest.mark.parametrize("case", ["every setting", "job", "unregister", "operator with every setting"])
def test_renders_are_the_same_every_time_and_hold_no_bundle_or_hook(case):
    first, second = (helm("template", "keeper", CHART, values=CASES[case]) for _ in range(2))
    assert first == second
    assert "caBundle" not in first and "helm.sh/hook" not in first and "kind: Secret" not in first


def test_only_an_operator_brings_the_crd_and_it_has_the_version_of_the_chart():
    def crds(values):
        rendered = documents(helm("template", "keeper", CHART, "--include-crds", values=values))
        return [each for each in rendered if each["kind"] == "CustomResourceDefinition"]

    (crd,) = crds(operator())
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
    assert crd["metadata"]["labels"]["app.kubernetes.io/version"] == version
    assert not crds(CASES["plain"]) + crds(CASES["load balancer"]) + crds({**operator(), "crd": {"install": False}})


def test_no_user_or_group_is_fixed_on_openshift():
    for chart, values in [(CHART, CASES["plain"]), (example_chart(), example_values({}))]:
        rendered = helm("template", "keeper", chart, "--api-versions=security.openshift.io/v1", values=values)
        assert "runAsNonRoot: true" in rendered
        assert not any(field in rendered for field in ("runAsUser", "runAsGroup", "fsGroup"))


def test_the_chart_passes_lint():
    assert "0 chart(s) failed" in helm("lint", "--strict", CHART, values=EVERY_SETTING)


def test_several_replicas_get_an_election_a_budget_and_a_spread():
    one, several = (render({"certificate": HOOK, "replicas": count}) for count in (1, 3))
    assert {each["kind"] for each in several} - {each["kind"] for each in one} == {"PodDisruptionBudget"}
    assert "--leader-elect" not in container_of(pod_of(only(one, "Deployment")))["args"]

    pod = pod_of(only(several, "Deployment"))
    assert "--leader-elect" in container_of(pod)["args"]
    assert pod["spec"]["enableServiceLinks"] is False
    spreads = [spread["labelSelector"] for spread in pod["spec"]["topologySpreadConstraints"]]
    for selector in [only(several, "PodDisruptionBudget")["spec"]["selector"], *spreads]:
        assert selector["matchLabels"].items() <= pod["metadata"]["labels"].items()


def test_a_changed_job_has_a_new_name_even_in_the_same_revision():
    values = [{"mode": "job", "certificate": {**HOOK, "tlsValidity": validity}} for validity in ("30d", "60d")]
    assert len({only(render(each), "Job")["metadata"]["name"] for each in values}) == 2


def test_long_releases_get_names_that_fit_and_differ():
    first, second = (render(CASES["job"], release="a" * 52 + last) for last in "bc")
    for kind, limit in [("Job", 63), ("CronJob", 52)]:
        names = {only(objects, kind)["metadata"]["name"] for objects in (first, second)}
        assert len(names) == 2 and all(len(name) <= limit for name in names)


def test_a_sidecar_holds_back_the_server_but_never_makes_it_unready():
    objects = render_example({"metrics": {"serviceMonitor": {"enabled": True}}})
    pod = pod_of(only(objects, "Deployment"))
    first, sidecar = pod["spec"]["initContainers"]
    assert first["args"][:2] == ["ensure", "--wait-for=leaf"] and "restartPolicy" not in first
    assert first["volumeMounts"] == sidecar["volumeMounts"]
    assert sidecar["restartPolicy"] == "Always"
    assert "readinessProbe" not in sidecar and "startupProbe" not in sidecar

    selector = only(objects, "ServiceMonitor")["spec"]["selector"]["matchLabels"].items()
    (service,) = [each for each in objects if each["kind"] == "Service" and each["spec"].get("clusterIP") == "None"]
    assert selector <= service["metadata"]["labels"].items()
    assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"certificate": {}}, "set certificate.service"),
        ({"certificate": {"dnsNames": ["a"]}}, "certificate.tlsSecret"),
        ({"certificate": {**HOOK, "caSecret": "hook-tls"}}, "must differ"),
        ({"certificate": {**HOOK, "dnsName": "a"}}, "dnsName"),
        ({"certificate": {**HOOK, "tlsValidity": "1 year"}}, "tlsValidity"),
        ({"certificate": {**HOOK, "inject": ["secret/a"]}}, '"secret/a" is not KIND/NAME'),
        ({"image": {"repository": "example.com:5000/certkeeper:0.1.0"}}, "repository"),
        ({"job": {"timeout": "1m"}}, "job.timeout has no effect in mode deployment"),
        ({"mode": "operator"}, "certificate has no effect in mode operator"),
        ({"mode": "cert-manager"}, "certificate has no effect in mode cert-manager"),
        ({"certManager": {"propagationDelay": "1m"}}, "certManager has no effect"),
        ({"mode": "cert-manager", "certificate": {}, "refreshMounts": True}, "refreshMounts has no effect without"),
        ({"mode": "job", "probe": {"enabled": True}}, "probe has no effect in mode job"),
        ({"mode": "sidecar"}, "serviceAccount.name"),
        ({"mode": "sidecar", "serviceAccount": {"name": "a"}, "files": {"mode": 0o640}}, "mode"),
        ({"metrics": {"alerts": {"enabled": True}}}, "needs metrics.serviceMonitor"),
        (
            {"register": {"manifests": [{**REGISTERED[0], "webhooks": [{"clientConfig": {"caBundle": "Cg=="}}]}]}},
            "remove the caBundle",
        ),
    ],
)
def test_wrong_values_are_refused_by_name(values, cause):
    with pytest.raises(HelmError, match=cause):
        render({"certificate": HOOK, **values})

"""The rendered alerts under promtool, and the names that they and the dashboard read."""

import json
import re
import subprocess

import yaml

from support.declared import declare, install_crd, start_operator
from support.helm import CHART, only, render
from support.process import REPOSITORY, find_program, scratch_directory
from support.wait import eventually

MONITORED = {
    "certificate": {"service": "hook"},
    "metrics": {part: {"enabled": True} for part in ("serviceMonitor", "alerts", "dashboard")},
}
JOB = "team/keeper-certkeeper"

RENEWAL = "certkeeper_certificate_renewal_timestamp_seconds"
EXPIRY = "certkeeper_certificate_expiration_timestamp_seconds"
EXTERNAL = "certkeeper_certificate_external"
HOUR = 3600


def samples(metric, values, job=JOB, instance="a", **labels):
    """A series with a sample each minute; a number stays so for two days."""
    pairs = ",".join(f'{name}="{value}"' for name, value in {"job": job, "instance": instance, **labels}.items())
    return {"series": f"{metric}{{{pairs}}}", "values": values if isinstance(values, str) else f"{values}+0x2880"}


def ours(metric, values, **labels):
    return samples(metric, values, namespace="team", name="hook-tls", **labels)


def leaf(renewal, expiry, external=0, **labels):
    values = {RENEWAL: renewal * HOUR, EXPIRY: expiry * HOUR, EXTERNAL: external}
    return [ours(metric, value, role="leaf", **labels) for metric, value in values.items()]


UP = samples("certkeeper_build_info", 1)
HEALTHY = [
    *leaf(100, 150),
    ours("certkeeper_certificate_sound", 1),
    ours("certkeeper_target_in_sync", 1, target="crd/a"),
    ours("certkeeper_rotation_held", 0),
    ours("certkeeper_probe_server_stale", 0, pod="a"),
    ours("certkeeper_probe_request_failing", 0),
    samples("leader_election_master_status", 1, name="lease"),
]

# The series, and all that fires at each minute.
SCENARIOS = [
    ([UP, *HEALTHY], {600: []}),
    ([UP, *leaf(2, 10)], {170: [], 190: ["RenewalOverdue"], 370: ["RenewalOverdue", "CertificateExpiring"]}),
    ([UP, *leaf(2, 10, 1)], {170: [], 190: ["OwnCertificateDue"], 370: ["OwnCertificateDue", "CertificateExpiring"]}),
    ([UP, ours("certkeeper_certificate_sound", 0)], {4: [], 6: ["CertificateUnsound"]}),
    ([UP, ours("certkeeper_servingcertificate_unkept", 1, reason="InvalidSpec")], {14: [], 16: ["CertificateUnkept"]}),
    ([UP, ours("certkeeper_servingcertificate_unkept", 1, reason="Excluded")], {16: []}),
    ([UP, samples("certkeeper_unserved_namespaces", 1, controller="services")], {14: [], 16: ["NamespaceUnserved"]}),
    ([UP, ours("certkeeper_target_in_sync", 0, target="crd/a")], {14: [], 16: ["TargetOutOfSync"]}),
    ([UP, ours("certkeeper_rotation_held", 1)], {29: [], 31: ["RotationHeld"]}),
    ([UP, ours("certkeeper_probe_server_stale", 1, pod="a")], {14: [], 16: ["ServerStale"]}),
    ([UP, ours("certkeeper_probe_request_failing", 1)], {1: [], 3: ["WebhookFailing"]}),
    ([UP, samples("leader_election_master_status", 0, name="lease")], {9: [], 11: ["NoLeader"]}),
    ([samples("certkeeper_build_info", "1+0x10 stale")], {20: [], 30: ["Down"]}),
    # A standby that is behind, and another release's trouble.
    (
        [
            *(UP, *HEALTHY, *leaf(1, 2, instance="b")),
            ours("certkeeper_certificate_sound", 0, instance="b"),
            samples("leader_election_master_status", 0, name="lease", instance="b"),
            ours("certkeeper_rotation_held", 1, job="other/release"),
        ],
        {600: []},
    ),
]


def promtool_test(rules, scenarios):
    def firing(minute, alerts):
        expected = [{"labels": f'{{alertname="Certkeeper{alert}"}}', "value": 1} for alert in alerts]
        query = 'count by (alertname) (ALERTS{alertstate="firing"})'
        return {"expr": query, "eval_time": f"{minute}m", "exp_samples": expected}

    tests = [
        {"interval": "1m", "input_series": series, "promql_expr_test": [firing(*each) for each in expected.items()]}
        for series, expected in scenarios
    ]
    directory = scratch_directory("alerts")
    (directory / "rules.yaml").write_text(yaml.safe_dump(rules))
    (directory / "tests.yaml").write_text(yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": tests}))
    done = subprocess.run([find_program("promtool"), "test", "rules", directory / "tests.yaml"], capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()


def test_each_alert_fires_for_its_own_cause_and_not_early():
    objects = render(MONITORED)
    (endpoint,) = only(objects, "ServiceMonitor")["spec"]["endpoints"]
    assert endpoint["honorLabels"] and endpoint["relabelings"][0]["replacement"] == JOB
    rules = only(objects, "PrometheusRule")["spec"]
    promtool_test(rules, SCENARIOS)

    alerts = {rule["alert"] for rule in rules["groups"][0]["rules"]}
    assert alerts == {f"Certkeeper{name}" for _, fired in SCENARIOS for names in fired.values() for name in names}
    manual = (REPOSITORY / "docs/metrics.md").read_text()
    assert not [alert for alert in alerts if f"`{alert}`" not in manual]


def test_a_cron_job_that_stops_succeeding_or_never_does_raises_an_alert():
    values = {"mode": "job", "certificate": {"service": "hook"}, "metrics": {"alerts": {"enabled": True}}}
    objects = render(values)
    cron_job = {"namespace": "team", "cronjob": only(objects, "CronJob")["metadata"]["name"]}
    created = samples("kube_cronjob_created", 0, **cron_job)
    succeeded = samples("kube_cronjob_status_last_successful_time", 5 * HOUR, **cron_job)
    scenarios = [
        ([created], {23 * 60: [], 25 * 60: ["JobFailing"]}),
        ([created, succeeded], {28 * 60: [], 30 * 60: ["JobFailing"]}),
    ]
    promtool_test(only(objects, "PrometheusRule")["spec"], scenarios)


def dashboard_queries():
    dashboard = json.loads(only(render(MONITORED), "ConfigMap")["data"]["certkeeper.json"])
    return [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]


def test_the_dashboards_queries_are_promql():
    rules = [
        {"record": f"panel_{number}", "expr": query.replace("$__rate_interval", "5m")}
        for number, query in enumerate(dashboard_queries())
    ]
    assert rules
    promtool_test({"groups": [{"name": "dashboard", "rules": rules}]}, [([UP], {1: []})])


def test_the_alerts_and_the_dashboard_read_only_what_certkeeper_exports(site):
    request = scratch_directory("probe") / "request.yaml"
    request.write_text("{apiVersion: v1, kind: ConfigMap, metadata: {name: sample}}")
    site.webhook.mount_secret()
    process = site.keeper.run("--leader-elect", "--probe-interval=1s", f"--probe-request={request}", listen=True)
    install_crd(site.api)
    operator = start_operator(site, listen=True)
    for name in ("one", "other"):
        declare(site, name, tlsSecret="contested")

    queries = " ".join([*dashboard_queries(), (CHART / "files/alerts.yaml").read_text()])
    wanted = set(re.findall(r"(\w+)\{job=", queries))
    assert len(wanted) > 10

    def missing():
        exported = process.get("/metrics")[1] + operator.get("/metrics")[1]
        return wanted - set(re.findall(r"^\w+", exported, re.MULTILINE))

    # That one has a series for each Pod, and no Pod runs here.
    eventually("each metric is exported", lambda: missing() <= {"certkeeper_probe_server_stale"})

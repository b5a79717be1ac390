"""Help, wrong usage, logs and signals."""

import json
import signal
import time

import pytest

from support import certs, faults
from support.product import QUICK, certkeeper
from support.site import CA_SECRET, TLS_SECRET
from support.wait import PATIENCE, eventually

WRONG_USAGE = [
    ("--no-such-flag", "--no-such-flag"),
    ("--ca-validity 1y", "--ca-validity"),
    ("--tls-validity -1h", "--tls-validity"),
    ("--tls-validity 1h --renew-before 1h", "--renew-before"),
    ("--ca-renew-before 400d", "--ca-renew-before"),
    ("--tls-validity 400d", "--tls-validity"),
    ("--propagation-delay 100d", "--propagation-delay"),
    ("--ca-secret same --tls-secret same", "--tls-secret"),
    ("--tls-secret Not/AName", "--tls-secret"),
    ("--key-algorithm rsa-1024", "--key-algorithm"),
    ("--inject deployment/x", "--inject"),
    ("--inject configmap", "--inject"),
    ("--dns-name a..b", "--dns-name"),
    ("--ip 1.2.3", "--ip"),
    ("--secret-keys crt=x", "--secret-keys"),
    ("--adopt=some", "--adopt"),
    ("--log-level loud", "--log-level"),
    ("--kube-api-qps 0", "--kube-api-qps"),
    ("--cert-dir certs --file-mode 999", "--file-mode"),
    ("--cert-dir certs --reload-signal HUP", "--reload-pid-file"),
    ("--restart pod/x", "--restart"),
    ("--listen nowhere", "--listen"),
    ("--leader-elect --lease-duration 5s", "--lease-duration"),
]


@pytest.mark.parametrize("command", ["run", "ensure", "rbac"])
def test_help_has_examples(command):
    helped = certkeeper(command, "--help")

    assert (helped.exit_code, helped.log) == (0, "")
    assert "--tls-secret" in helped.stdout
    assert f"certkeeper {command} -" in helped.stdout.partition("Example")[2]


@pytest.mark.parametrize("arguments", [[], ["dance"]], ids=str)
def test_a_missing_or_unknown_command_is_wrong_usage(arguments):
    refused = certkeeper(*arguments)

    assert (refused.exit_code, refused.stdout) == (2, "")
    assert refused.log


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["-n", "shop", "status"], '"-n shop" must come after the command status'),
        (["version", "-n", "shop"], 'version does not take "-n shop"'),
        (["run", "--adopt", "tls"], "--adopt=tls"),
        (["rbac", "--service", "hook"], "--service-account is required"),
    ],
)
def test_a_misplaced_word_gets_a_hint(arguments, hint):
    refused = certkeeper(*arguments)
    assert refused.exit_code == 2
    assert hint in refused.log


def test_wrong_usage_names_the_flag_before_any_request(site):
    account = site.keeper.admin()

    for arguments, flag in WRONG_USAGE:
        refused = site.keeper.finish("run", *arguments.split(), account=account, expect=2)
        assert flag in refused.log, arguments
    site.keeper.flags = ["--ca-secret", "a", "--tls-secret", "b"]
    assert site.keeper.ensure(account=account, expect=2).lines("--service", "--dns-name")

    assert not site.audit.requests()


def test_flags_have_environment_twins_which_they_override(site):
    site.keeper.flags = []
    env = {
        "CERTKEEPER_NAMESPACE": site.namespace,
        "CERTKEEPER_SERVICE": "hook",
        "CERTKEEPER_INJECT": site.target,
        "CERTKEEPER_DNS_NAME": "a.example.com,b.example.com",
        "CERTKEEPER_TLS_SECRET": "overridden",
        # What the kubelet sets beside a Service named certkeeper.
        "CERTKEEPER_PORT": "tcp://127.0.0.1:8080",
        "CERTKEEPER_SERVICE_HOST": "127.0.0.1",
    }

    site.keeper.ensure("--tls-secret", TLS_SECRET, env=env, account=site.keeper.admin())

    assert site.is_sound()
    assert {"a.example.com", "b.example.com"} <= certs.names(site.leaf())


def test_the_json_log_has_the_version_and_then_a_line_for_each_change(site):
    done = site.keeper.ensure("--log-format", "json")

    entries = [json.loads(line) for line in done.log.splitlines()]
    assert all({"time", "level", "msg"} <= entry.keys() for entry in entries)
    assert entries[0]["version"] in certkeeper("version").stdout
    changes = [json.dumps(entry) for entry in entries if "reason" in entry]
    assert len(changes) == 3
    assert all(name in line for name, line in zip([CA_SECRET, site.target, TLS_SECRET], changes, strict=True))
    assert done.stdout == ""


def test_the_level_filters_the_log_and_debug_shows_no_secret(site):
    assert site.keeper.ensure("--log-level", "warn").log == ""

    site.request_rotation("ca")
    log = site.keeper.ensure(*QUICK, "--log-level", "debug").log

    assert "INFO" in log
    for name in (CA_SECRET, TLS_SECRET):
        assert site.secret(name)["tls.key"].splitlines()[2].decode() not in log


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=lambda number: number.name)
def test_a_signal_lets_the_write_under_way_finish_and_exits_0(site, number):
    def signal_then_relay(exchange):
        site.keeper.processes[0].send(number)
        time.sleep(0.5)
        assert site.keeper.processes[0].exit_code is None
        exchange.relay()

    proxy = site.proxy()
    proxy.fault = last_write = faults.AtWrite(3, signal_then_relay)

    keeper = site.keeper.run(port=proxy.port)

    assert last_write.reached.wait(PATIENCE)
    assert keeper.wait() == 0
    assert site.is_sound()


def test_a_signal_ends_it_while_the_api_server_does_not_answer(site):
    proxy = site.proxy()
    proxy.fault = faults.never_answer
    keeper = site.keeper.run(port=proxy.port)
    eventually("it has asked", lambda: proxy.requests)

    assert keeper.stop() == 0

"""Kubeconfigs as people have them. What certkeeper accepts, the real kubectl is shown to accept as well."""

import json
import sys
import textwrap

import pytest
import yaml
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from support import certs
from support.api import encode
from support.kubeconfig import Kubeconfig
from support.tunnel import Tunnel

V1 = "client.authentication.k8s.io/v1"


@pytest.fixture
def config(site):
    return Kubeconfig(site)


def client_certificate(config):
    key = load_pem_private_key((config.site.cluster.directory / "ca.key").read_bytes(), None)
    return certs.make_client(certs.Identity(certs.first(config.ca), key), config.account.user)


def with_anchors(config):
    return textwrap.dedent(f"""\
        # Written by hand
        ---
        preferences: null
        clusters:
          - name: other
            cluster: &shared
              certificate-authority: ca.crt
              insecure-skip-tls-verify: no
              server: https://127.0.0.1:1
          - name: &name c
            cluster:
              <<: *shared
              server: "{config.cluster["server"]}/"  # the one in use
              proxy-url: ~
        users:
          - name: u
            user:
              exec: null
              token: >-
                {config.account.token}
        contexts: [{{name: x, context: {{cluster: *name, user: u, namespace: {config.site.namespace}}}}}]
        current-context: x""").encode()


SAVED_AS = {
    "crlf_and_bom": lambda config: config.text().replace("\n", "\r\n").encode("utf-8-sig"),
    "utf16": lambda config: config.text().replace("\n", "\r\n").encode("utf-16"),
    "json": lambda config: json.dumps(config.document(), indent="\t").encode(),
    "anchors_and_nulls": with_anchors,
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_each_way_to_save_it_works(config, form):
    config.saved = SAVED_AS[form](config)
    config.assert_works()


def test_in_a_list_the_first_file_wins_and_paths_start_at_their_own_file(config):
    config.write("first/token", config.account.token + "\n")
    first = config.write("first/config", yaml.safe_dump({"users": [{"name": "u", "user": {"tokenFile": "token"}}]}))
    config.user = {"token": "overridden"}
    config.env["KUBECONFIG"] = f"{config.directory}/missing::{first}:{config.directory}/config"
    config.assert_works()


def test_the_home_file_is_the_default_and_the_flag_picks_a_context(config):
    config.write(".kube/ca.crt", config.ca)
    config.write(".kube/config", yaml.safe_dump({**config.document(), "current-context": "gone"}))
    config.env = {"HOME": str(config.directory)}
    config.assert_refused('no context "gone"', 'it has "x"')
    config.assert_works("--context", "x")


def test_a_client_certificate_as_data(config):
    client = client_certificate(config)
    config.user = {"client-certificate-data": encode(client.pem), "client-key-data": encode(client.traditional_key)}
    del config.cluster["certificate-authority"]
    config.cluster["certificate-authority-data"] = "\n".join(textwrap.wrap(encode(config.ca), 76))
    config.assert_works()


def test_a_client_key_under_the_wrong_label(config):
    client = client_certificate(config)
    for key, label in [(client.traditional_key, b"PRIVATE KEY"), (client.key, b"RSA PRIVATE KEY")]:
        wrong = client.pem + certs.relabelled(key, label)
        config.user = {"client-certificate-data": encode(client.pem), "client-key-data": encode(wrong)}
        config.assert_works()


def test_pem_files_that_kubectl_would_not_read_work_too(config):
    def pasted(pem):
        return textwrap.indent(pem.decode(), "    ").replace("\n", "\r\n").rstrip().encode("utf-8-sig")

    client = client_certificate(config)
    damaged = b"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
    config.write("ca.crt", damaged + pasted(config.ca))
    config.write("me.crt", client.pem.decode().encode("utf-16"))
    config.write("me.key", pasted(client.key))
    config.user = {"client-certificate": "me.crt", "client-key": "me.key"}
    assert config.start("ensure").wait() == 0
    assert config.site.is_sound()


def test_a_key_of_another_certificate_is_refused(config):
    one, other = client_certificate(config), client_certificate(config)
    config.user = {"client-certificate-data": encode(one.pem), "client-key-data": encode(other.key)}
    config.assert_refused("client key is not the PEM key of the client certificate")


def test_a_server_under_another_ca_is_refused(config):
    config.write("ca.crt", certs.make_ca("test control plane").pem)
    assert "unknown authority" in config.kubectl().stderr
    config.assert_refused("not trusted", "certificate-authority")
    assert not config.site.audit.requests()


def test_without_a_ca_the_systems_roots_decide(config):
    del config.cluster["certificate-authority"]
    config.assert_refused("not trusted")
    config.env["SSL_CERT_FILE"] = str(config.directory / "ca.crt")
    config.assert_works()


def test_the_servers_name_is_verified_and_tls_server_name_replaces_it(config):
    with Tunnel(config.site.cluster, "tcp", "127.0.0.2") as unnamed:
        config.cluster["server"] = f"https://127.0.0.2:{unnamed.port}"
        config.assert_refused("not valid for the name", "127.0.0.2", "tls-server-name")
        config.cluster["tls-server-name"] = "default.svc"
        config.assert_refused("not valid for the name", "default.svc")
        config.cluster["tls-server-name"] = "kubernetes.default.svc"
        config.assert_works()


def test_a_path_in_the_server_prefixes_every_request(config):
    def strip_prefix(exchange):
        if exchange.path.startswith("/k8s/clusters/c-1/api"):
            exchange.path = exchange.path.removeprefix("/k8s/clusters/c-1")
            exchange.relay()
        else:
            exchange.reply(404, {})

    proxy = config.site.proxy()
    proxy.fault = strip_prefix
    config.cluster["server"] = f"https://localhost:{proxy.port}/k8s/clusters/c-1/"
    config.assert_works()


def test_impersonation(config):
    config.user["as"] = "nobody"
    config.assert_refused("nobody", "cannot")
    config.user.update({"as-uid": "7", "as-groups": ["a", "system:masters"], "as-user-extra": {"a.io/Why": ["test"]}})
    config.assert_works()


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_proxy_url_with_a_login(config, scheme):
    with Tunnel(config.site.cluster, scheme, login="me:p@ss") as proxy:
        config.cluster["server"] = "https://localhost:1"
        config.cluster["proxy-url"] = f"{scheme}://me:wrong@127.0.0.1:{proxy.port}"
        config.assert_refused(f"proxy {scheme}://127.0.0.1:{proxy.port}", "user and password")
        config.cluster["proxy-url"] = f"{scheme}://me:p%40ss@127.0.0.1:{proxy.port}"
        config.env["NO_PROXY"] = "*"
        config.assert_works()
        assert set(proxy.requested) == {"localhost:1"}


@pytest.mark.parametrize(("no_proxy", "proxied"), [("10.0.0.0/8,.svc", True), (".svc, 0.0.0.0/8", False)])
def test_https_proxy_and_no_proxy(config, no_proxy, proxied):
    # Loopback is never proxied. This address is not loopback by name, yet leads to this machine.
    server = f"0.0.0.0:{config.site.cluster.port}"
    config.cluster.update({"server": f"https://{server}", "tls-server-name": "localhost"})
    with Tunnel(config.site.cluster, "socks5") as proxy:
        config.env.update({"https_proxy": f"socks5://127.0.0.1:{proxy.port}", "NO_PROXY": no_proxy})
        config.assert_works()
        proxy.requested.clear()
        assert config.start("ensure").wait() == 0
        assert set(proxy.requested) == ({server} if proxied else set())


def use_plugin(config, status, version=V1):
    """The plugin prints the file `status`, and notes each call. Returns a function that gives those notes."""
    script = f"""\
        #!{sys.executable}
        import json, os, sys
        info = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
        os.chdir(os.environ["FOLDER"])
        print(json.dumps([sys.argv[1:], info]), file=open("calls", "a"), flush=True)
        print(json.dumps({{**info, "status": json.load(open("status"))}}))
        """
    config.write("bin/login", textwrap.dedent(script)).chmod(0o755)
    config.write("status", json.dumps(status))
    plugin = {
        "apiVersion": version,
        "command": "./bin/login",
        "args": ["two words", "$HOME; *"],
        "env": [{"name": "FOLDER", "value": str(config.directory)}],
        "interactiveMode": "IfAvailable",
        "provideClusterInfo": True,
    }
    config.user = {"exec": plugin}
    return lambda: [json.loads(line) for line in (config.directory / "calls").read_text().splitlines()]


@pytest.mark.parametrize("version", [V1, f"{V1}beta1"])
def test_a_plugin_is_called_once_and_as_kubectl_calls_it(config, version):
    config.cluster["extensions"] = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}]
    calls = use_plugin(config, {"token": config.account.token}, version)
    config.assert_works()
    by_kubectl, by_certkeeper = calls()
    assert by_certkeeper == by_kubectl


def test_a_plugins_expired_token_gives_way_to_its_client_certificate(config):
    use_plugin(config, {"token": config.account.token, "expirationTimestamp": "2001-01-01T00:00:00Z"})
    config.start("run")
    config.site.wait_sound()
    config.site.wait_silent()
    by_token = config.site.audit.writes()

    client = client_certificate(config)
    status = {"clientCertificateData": client.pem.decode(), "clientKeyData": client.key.decode()}
    config.write("status", json.dumps(status))
    config.site.rotate("leaf")
    config.site.wait_silent()
    # A certificate has the account's name but not its groups, by which the audit policy selects.
    assert by_token and config.site.audit.writes() == by_token


def test_a_missing_plugin_is_named_with_its_hint(config):
    config.user = {"exec": {"apiVersion": V1, "command": "no-such-login", "installHint": "See the\nhandbook."}}
    config.assert_refused("no-such-login", "See the handbook.")


def test_a_rejected_token_names_its_kubeconfig(config):
    config.user = {"token": "expired"}
    config.assert_refused("does not accept the credentials", str(config.directory))


BOMB = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
REFUSED = {
    "auth_provider": (lambda text: text.replace("    token:", "    auth-provider: {name: oidc}\n    x:"), '"oidc"'),
    "open_quote": (lambda text: text + 'x: "', "line"),
    "size": (lambda text: text + "#" * 2**23, "over the limit of 8192 KiB"),
    "nesting": (lambda text: text + "x: " + "[" * 10**6, "over the limit of 100 levels"),
    "aliases": (lambda text: text + BOMB, "over the limit of 500000 values"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_file_that_cannot_be_used_is_named_with_the_cause(config, fault):
    spoil, cause = REFUSED[fault]
    config.saved = spoil(config.text()).encode()
    ensure = config.start("ensure")
    assert ensure.wait() == 1
    assert ensure.lines(str(config.directory / "config"), cause)

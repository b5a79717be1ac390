"""certkeeper trusts the API servers that the real kubectl trusts, and no others."""

import contextlib
import os
import pty
import socketserver
import ssl
import subprocess
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID as Usage

from support import certs
from support.kubeconfig import Kubeconfig
from support.process import find_program
from support.product import BINARY, certkeeper
from support.site import SERVICE
from support.wait import PATIENCE, eventually

NAME = "api.example.test"
IS_CA = x509.BasicConstraints(ca=True, path_length=None)
NETSCAPE_CLIENT = x509.UnrecognizedExtension(x509.ObjectIdentifier("2.16.840.1.113730.1.1"), b"\3\2\7\x80")
ONLY_CRLS = x509.KeyUsage(*[False] * 6, True, False, False)
EXPIRED = {"age": timedelta(days=2), "lifetime": timedelta(days=-1)}


def chain(leaf=(), root=(IS_CA,), name=NAME, root_options=None, **options):
    """What the server presents, and what the kubeconfig trusts."""
    ca = certs.issue("root", None, root, **(root_options or {}))
    names = x509.SubjectAlternativeName([x509.DNSName(name)])
    return [certs.issue("api.elsewhere.test", ca, [names, *leaf], **options)], [ca]


def two_roots_of_one_name():
    presented, roots = chain(key_identifiers=False)
    return presented, [certs.make_ca("root"), *roots, certs.make_ca("root")]


def expired_intermediate_first():
    root, key = certs.make_ca("root"), ec.generate_private_key(ec.SECP256R1())
    old, new = certs.make_ca("middle", root, key=key, **EXPIRED), certs.make_ca("middle", root, key=key)
    return [certs.make_leaf(new, NAME), old, new], [root]


def self_signed():
    leaf = certs.make_leaf(None, NAME)
    return [leaf], [leaf]


def trusted_leaf_behind_another():
    presented, roots = chain()
    return [certs.make_leaf(None, NAME), *presented], roots


def only(*domains):
    return [IS_CA, x509.NameConstraints([x509.DNSName(each) for each in domains], None)]


def wrong_key_id():
    return [x509.AuthorityKeyIdentifier(b"other", None, None)]


TRUSTED = {
    "netscape_type": lambda: chain([NETSCAPE_CLIENT]),
    "any_usage": lambda: chain([x509.ExtendedKeyUsage([Usage.ANY_EXTENDED_KEY_USAGE])]),
    "odd_key_usage": lambda: chain([ONLY_CRLS]),
    "rsa_1024": lambda: chain(key=rsa.generate_private_key(65537, 1024)),
    "wrong_key_id": lambda: chain(wrong_key_id(), key_identifiers=False),
    "short_wildcard": lambda: chain(name="*.test"),
    "constrained_root": lambda: chain(root=only("example.test")),
    "two_roots_of_one_name": two_roots_of_one_name,
    "expired_intermediate_first": expired_intermediate_first,
    "self_signed": self_signed,
}
REFUSED = {
    "other_name": lambda: chain(name="other.example.test"),
    "expired": lambda: chain(**EXPIRED),
    "expired_root": lambda: chain(root_options=EXPIRED),
    "client_only": lambda: chain([x509.ExtendedKeyUsage([Usage.CLIENT_AUTH])]),
    "root_is_no_ca": lambda: chain(root=[x509.KeyUsage(*[False] * 5, True, False, False, False)]),
    "outside_constraints": lambda: chain(root=only("elsewhere.test")),
    "other_root": lambda: (chain()[0], chain()[1]),
    "trusted_leaf_behind_another": trusted_leaf_behind_another,
}


class Teapot(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.callers.add(self.headers["User-Agent"].split("/")[0])
        self.send_error(418)

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def tls_server(folder, presented):
    (folder / "server.pem").write_bytes(presented[0].key + b"".join(each.pem for each in presented))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    context.load_cert_chain(folder / "server.pem")
    with socketserver.TCPServer(("127.0.0.1", 0), Teapot) as server:
        server.socket, server.callers = context.wrap_socket(server.socket, server_side=True), set()
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield server
        finally:
            server.shutdown()


def callers(folder, presented, cluster, name=NAME, **env):
    """The programs that send a request to a server with this chain."""
    with tls_server(folder, presented) as server:
        url = f"https://127.0.0.1:{server.server_address[1]}"
        (folder / "config").write_text(
            f"clusters: [{{name: c, cluster: {{server: '{url}', tls-server-name: {name}, {cluster}}}}}]\n"
            "users: [{name: u, user: {token: t}}]\n"
            "contexts: [{name: x, context: {cluster: c, user: u}}]\ncurrent-context: x\n"
        )
        flag = f"--kubeconfig={folder / 'config'}"
        kubectl = [find_program("kubectl"), flag, "get", "--raw", "/version"]
        subprocess.run(kubectl, env={"HOME": str(folder), **env}, capture_output=True, timeout=PATIENCE)
        certkeeper("doctor", flag, env=env)
        return server.callers


@pytest.mark.parametrize("case", [*TRUSTED, *REFUSED])
def test_a_chain_is_judged_as_kubectl_judges_it(tmp_path, case):
    presented, roots = (TRUSTED | REFUSED)[case]()
    (tmp_path / "ca.crt").write_bytes(b"".join(each.pem for each in roots))
    name = "api.test" if case == "short_wildcard" else NAME
    expected = {"kubectl", "certkeeper"} if case in TRUSTED else set()
    assert callers(tmp_path, presented, "certificate-authority: ca.crt", name) == expected


def test_a_folder_of_roots_needs_no_hashed_names(tmp_path):
    presented, roots = chain()
    (tmp_path / "company.crt").write_bytes(roots[0].pem)
    assert callers(tmp_path, presented, "", SSL_CERT_DIR=str(tmp_path)) == {"kubectl", "certkeeper"}


def test_the_hosts_openssl_configuration_is_not_read(site):
    config = Kubeconfig(site)
    text = "openssl_conf = a\n[a]\nproviders = b\n[b]\nnull = c\n[c]\nactivate = 1\n"
    config.env["OPENSSL_CONF"] = str(config.write("openssl.cnf", text))
    config.assert_works()


def test_a_plugin_may_prompt_on_the_terminal_while_standard_input_is_a_pipe(site):
    config = Kubeconfig(site)
    version = "client.authentication.k8s.io/v1"
    script = f'read -r t </dev/tty; echo "{{kind: ExecCredential, apiVersion: {version}, status: {{token: $t}}}}"'
    plugin = {"apiVersion": version, "command": "sh", "args": ["-c", script], "interactiveMode": "IfAvailable"}
    config.user = {"exec": plugin}
    keyboard, terminal = pty.openpty()
    site.callback(os.close, keyboard)
    site.callback(os.close, terminal)
    os.write(keyboard, config.account.token.encode() + b"\n")

    # A session's leader gets the first terminal that it opens as its /dev/tty.
    command = ["sh", "-c", ': <"$0"; exec "$@"', os.ttyname(terminal), BINARY, "ensure", "--service", SERVICE]
    command += ["--inject", site.target, "--kubeconfig", config.write("config", config.text())]
    subprocess.run(command, stdin=subprocess.DEVNULL, start_new_session=True, check=True, timeout=PATIENCE)

    assert site.is_sound()


def test_an_https_reload_url_may_present_the_leaf_that_it_is_asked_to_replace(site, tmp_path):
    class Reloader(BaseHTTPRequestHandler):
        def do_POST(self):
            load()
            self.send_response(204)
            self.end_headers()

    def load():
        context.load_cert_chain(tmp_path / "tls.crt", tmp_path / "tls.key")
        loaded.append((tmp_path / "tls.crt").read_bytes())

    site.keeper.ensure("--cert-dir", tmp_path)
    context, loaded = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    load()
    server = site.enter_context(HTTPServer(("127.0.0.1", 0), Reloader))
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=(0.2,)).start()
    site.callback(server.shutdown)
    site.keeper.run("--cert-dir", tmp_path, "--reload-url", f"https://localhost:{server.server_port}/reload")

    leaf = site.rotate("leaf")

    eventually("the server has loaded the new leaf", lambda: loaded[-1] == leaf)

"""doctor reports an error exactly when the real API server's call fails."""

import contextlib
import json
import pty
import socket
import ssl
import subprocess
from datetime import timedelta

import pytest
import yaml
from cryptography import x509

from support import certs, manifests
from support.api import encode, path_to
from support.control_plane import ControlPlane
from support.doctor import (
    PATIENT,
    assert_agreement,
    diagnose,
    failure_of,
    run_doctor,
    serving_extension,
    trust_new_ca,
)
from support.endpoints import run_isolated
from support.process import Process, scratch_directory
from support.product import BINARY, certkeeper
from support.site import SERVICE, Site
from support.wait import eventually
from support.webhook import PORT

DAY = timedelta(days=1)
UNKNOWN = "signed by unknown authority"


@pytest.fixture(scope="module")
def cluster():
    """doctor calls on every webhook of its cluster, so it gets one of its own."""
    with contextlib.closing(ControlPlane()) as control_plane:
        yield control_plane


@pytest.fixture
def ca(site):
    """The CA of a webhook that works."""
    authority = trust_new_ca(site)
    serve(site, certs.make_leaf(authority, site.dns_name))
    site.webhook.wait_working()
    return authority


def serve(site: Site, leaf: certs.Identity, *chain: certs.Identity) -> None:
    site.webhook.server.load(leaf.pem + b"".join(each.pem for each in chain), leaf.key)


def set_client(site: Site, field: str, value: object) -> None:
    site.api.set(site.target_path, f"/webhooks/0/clientConfig{field}", value)


def test_each_fault_of_a_leaf(site, ca):
    name = site.dns_name
    issuer = certs.make_ca("Issuer", ca)
    narrow = certs.make_ca("Narrow", ca, permitted=["example.com"])
    for_clients = [x509.SubjectAlternativeName([x509.DNSName(name)]), x509.ExtendedKeyUsage([x509.OID_CLIENT_AUTH])]
    for chain, code, failure in [
        ([certs.make_leaf(certs.make_ca("Example CA"), name)], "UnknownAuthority", UNKNOWN),
        ([certs.make_leaf(ca, f"*.{site.namespace}.svc")], None, ""),
        ([certs.make_leaf(ca, f"{name}.cluster.local")], "NameMismatch", "is valid for"),
        ([certs.issue(name, ca, [])], "NameMismatch", "legacy Common Name"),
        ([certs.make_leaf(ca, name, age=2 * DAY, lifetime=-DAY)], "Expired", "is after"),
        ([certs.make_leaf(ca, name, age=-DAY)], "NotYetValid", "is before"),
        ([certs.make_leaf(issuer, name), issuer], None, ""),
        ([certs.make_leaf(issuer, name)], "UnknownAuthority", UNKNOWN),
        ([certs.make_leaf(narrow, name), narrow], "BadCertificate", "not authorized to sign"),
        ([certs.issue(name, ca, for_clients)], "BadCertificate", "incompatible key usage"),
    ]:
        serve(site, *chain)
        assert_agreement(site, site.webhook.call, code, failure)

    serve(site, certs.make_leaf(ca, name, lifetime=DAY))
    assert assert_agreement(site, site.webhook.call, None).codes("warning") == {"ExpiresSoon", "NoEndpoints"}


def test_each_fault_of_a_bundle(site, ca):
    expired = certs.make_ca("Example CA", key=ca.private_key, age=2 * DAY, lifetime=-DAY)
    unreadable = "unable to parse bytes as PEM block"
    # Good and bad take turns, so that no call is judged by the bundle before.
    for bundle, code, failure in [
        (b"", "BadBundle", UNKNOWN),
        (b"# ours\r\n" + ca.pem.replace(b"\n", b"\r\n"), None, ""),
        (b"\n", "BadBundle", unreadable),
        (expired.pem + ca.pem, None, ""),
        (encode(ca.pem).encode(), "BadBundle", unreadable),
        (ca.pem[:200] + b"\n" + ca.pem.rstrip(), None, ""),
        (b"\xef\xbb\xbf" + ca.pem, "BadBundle", unreadable),
        (site.webhook.server.served[-1], None, ""),
        (ca.pem.replace(b"\n", b"\n  "), "BadBundle", unreadable),
        (expired.pem, "Expired", "is after"),
    ]:
        site.set_bundle(bundle)
        assert_agreement(site, site.webhook.call, code, failure)


def test_each_fault_of_a_service(site, ca):
    site.api.merge(site.path("Service", SERVICE), {"spec": {"ports": [{"port": PORT + 1}]}})
    assert_agreement(site, site.webhook.call, "NoService", "no service port")
    set_client(site, "/service/port", PORT + 1)
    assert_agreement(site, site.webhook.call, "Unreachable", "connection refused")
    site.api.delete(site.path("Service", SERVICE))
    finding = assert_agreement(site, site.webhook.call, "NoService", "not found").about("NoService")
    assert (finding["kind"], finding["name"]) == (manifests.VALIDATING, site.namespace)
    assert (finding["webhook"], finding["blocking"]) == ("owner.example.com", True)

    site.api.set(site.target_path, "/webhooks/0/failurePolicy", "Ignore")
    assert not assert_agreement(site, site.webhook.call, "NoService", "bypassed").about("NoService")["blocking"]


def test_a_url_is_verified_by_its_host(site, ca):
    set_client(site, "", {"url": f"https://{site.address}:{PORT}/review", "caBundle": encode(ca.pem)})
    assert_agreement(site, site.webhook.call, "NameMismatch", "IP SANs")
    serve(site, certs.make_leaf(ca, site.address))
    assert not assert_agreement(site, site.webhook.call, None).findings

    site.set_bundle(b"")
    roots = scratch_directory("roots") / "roots.pem"
    roots.write_bytes(ca.pem)
    assert not diagnose(site, env={"SSL_CERT_FILE": str(roots)}).findings
    assert diagnose(site, env={"SSL_CERT_FILE": str(site.cluster.ca_file)}).codes("error") == {"UnknownAuthority"}


def test_a_server_that_takes_connections_and_never_answers(site):
    set_client(site, "", {"url": f"https://{site.address}:{PORT}", "caBundle": encode(certs.make_ca("CA").pem)})
    site.api.set(site.target_path, "/webhooks/0/timeoutSeconds", 1)
    with socket.create_server((site.address, PORT)):
        eventually("the call fails", lambda: "failed calling webhook" in site.webhook.call())
        exit_code, output = run_doctor(site, "--handshake-timeout", "1s")
        assert run_doctor(site, *PATIENT, "--timeout", "1s") == (1, "")
    assert exit_code == 1
    assert "error Unreachable" in output


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_versions_and_ciphers_that_go_does_not_offer(site, ca):
    set_client(site, "", {"url": f"https://{site.address}:{PORT}/review", "caBundle": encode(ca.pem)})
    for version, ciphers, code in [
        (ssl.TLSVersion.TLSv1_1, "ALL:@SECLEVEL=0", "Unreachable"),
        (ssl.TLSVersion.TLSv1_2, "ECDHE+AESGCM", None),
        (ssl.TLSVersion.TLSv1_2, "ECDHE+AES+SHA384", "Unreachable"),
    ]:
        serve(site, certs.make_leaf(ca, site.address))
        tls = site.webhook.server.tls
        tls.set_ciphers(ciphers)
        tls.minimum_version = tls.maximum_version = version
        assert_agreement(site, site.webhook.call, code, "tls:")


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_demand_for_a_client_certificate_is_not_called_healthy(site, ca, version):
    tls = site.webhook.server.tls
    tls.maximum_version = version
    tls.verify_mode = ssl.CERT_OPTIONAL
    assert "NotChecked" not in assert_agreement(site, site.webhook.call, None).codes("warning")

    tls.verify_mode = ssl.CERT_REQUIRED
    assert site.webhook.call()
    eventually("doctor hears the refusal", lambda: "demands a client" in json.dumps(diagnose(site).findings))


def test_rsa_pss_signatures(site, tmp_path):
    ca = certs.make_ca("Example CA", key=certs.rsa_key())
    site.set_bundle(ca.pem)
    (tmp_path / "ca.pem").write_bytes(ca.pem + ca.key)
    sign = "openssl req -x509 -config /dev/null -CA ca.pem -noenc -keyout leaf.key -subj /CN=leaf"
    sign += f" -addext subjectAltName=DNS:{site.dns_name} -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:"
    for salt, code in [("digest", None), ("max", "BadCertificate")]:
        chain = subprocess.check_output((sign + salt).split(), cwd=tmp_path)
        site.webhook.server.load(chain, (tmp_path / "leaf.key").read_bytes())
        assert_agreement(site, site.webhook.call, code, "x509")


@pytest.fixture
def extension(site, ca):
    """The clientConfig of an ExternalName Service with an Extension behind it."""
    with serving_extension(site, certs.make_leaf(ca, f"extension.{site.namespace}.svc")) as (service, _):
        yield {"service": service, "caBundle": encode(ca.pem)}


def test_a_conversion_webhook(site, extension):
    group = f"{site.namespace}.example.com"
    crd = manifests.converted_crd(group, extension)
    crd["spec"]["versions"].append({**crd["spec"]["versions"][0], "name": "v2", "storage": False})
    site.create(crd)
    widget = {"apiVersion": f"{group}/v2", "kind": "Widget", "metadata": {"name": "sample"}}

    def call():
        return failure_of(site, "POST", f"/apis/{group}/v2/namespaces/{site.namespace}/widgets?dryRun=All", widget)

    assert_agreement(site, call, None)
    pointer = "/spec/conversion/webhook/clientConfig/caBundle"
    site.api.set(path_to(crd["kind"], f"widgets.{group}"), pointer, encode(certs.make_ca("Other").pem))
    assert assert_agreement(site, call, "UnknownAuthority", UNKNOWN).about("UnknownAuthority")["kind"] == crd["kind"]


def test_an_aggregated_api(site, extension):
    group = f"{site.namespace}.example.com"
    site.create(manifests.api_service(group, extension, caBundle=extension["caBundle"]))
    path = path_to("APIService", f"v1.{group}")

    def call():
        return failure_of(site, "GET", f"/apis/{group}/v1")

    assert_agreement(site, call, None)
    site.api.merge(path, {"spec": {"caBundle": encode(certs.make_ca("Other").pem)}})
    assert_agreement(site, call, "UnknownAuthority", "503")
    site.api.merge(path, {"spec": {"caBundle": None, "insecureSkipTLSVerify": True}})
    assert "Unverified" in assert_agreement(site, call, None).codes("warning")

    # Unlike a webhook, an API is not called through a Service that has no endpoints.
    site.api.merge(path, {"spec": site.client_config})
    eventually("the API is unavailable", lambda: site.api.get(path)["status"]["conditions"][0]["status"] == "False")
    assert_agreement(site, call, "Unavailable", "503")


def test_a_crd_with_one_version_needs_no_webhook_but_a_readable_bundle(site, ca):
    def call(group):
        widget = {"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "sample"}}
        return lambda: failure_of(
            site, "POST", f"/apis/{group}/v1/namespaces/{site.namespace}/widgets?dryRun=All", widget
        )

    group = f"{site.namespace}.example.com"
    site.create(manifests.converted_crd(group, {"service": {"namespace": site.namespace, "name": "gone"}}))
    missing = assert_agreement(site, call(group), None).about("NoService")
    assert not missing["blocking"]
    assert missing["remedy"].startswith("kubectl edit")

    site.create(manifests.converted_crd(f"junk.{group}", {**site.client_config, "caBundle": encode(b"junk")}))
    assert_agreement(site, call(f"junk.{group}"), "BadBundle", "error resolving resource")


def test_the_api_server_calls_itself_without_a_bundle(site):
    set_client(site, "", {"service": {"namespace": "default", "name": "kubernetes", "path": "/apis/example.com/v1"}})
    # Only a completed handshake gives this answer.
    eventually("the call gets a 404", lambda: "could not find the requested resource" in site.webhook.call())
    assert not diagnose(site).findings


def test_a_server_that_insists_on_http2(site, ca, tmp_path):
    leaf = certs.make_leaf(ca, site.dns_name, site.address)
    (tmp_path / "pair.pem").write_bytes(leaf.pem + leaf.key)
    address = f"{site.address}:{PORT + 1}"
    server = Process(["openssl", "s_server", "-accept", address, "-cert", tmp_path / "pair.pem", "-alpn", "h2", "-www"])
    site.callback(server.stop)
    site.api.merge(site.path("Service", SERVICE), {"spec": {"ports": [{"port": PORT + 1}]}})
    set_client(site, "/service/port", PORT + 1)
    refused = assert_agreement(site, site.webhook.call, "Unreachable", "no application protocol").about("Unreachable")
    assert "must accept http/1.1" in refused["message"]

    # The API server does offer HTTP/2 to a loopback URL.
    set_client(site, "", {"url": f"https://{address}", "caBundle": encode(ca.pem)})
    assert not diagnose(site).findings


def test_an_external_name_counts_only_in_its_own_type_of_service(site, ca):
    site.api.merge(site.path("Service", SERVICE), {"spec": {"externalName": "localhost"}})
    assert assert_agreement(site, site.webhook.call, None).codes("warning") == {"NoEndpoints"}
    site.api.merge(site.path("Service", SERVICE), {"spec": {"type": "ExternalName", "externalName": site.address}})
    assert assert_agreement(site, site.webhook.call, None).codes("warning") == {"ExternalName"}


def test_what_may_not_be_read_is_reported_as_not_checked(site, ca):
    account = site.account("viewer")
    refused = certkeeper("doctor", "--kubeconfig", site.cluster.kubeconfig(account.token))
    assert (refused.exit_code, refused.stdout) == (1, "")
    assert "forbidden" in refused.log

    account.grant([{"apiGroups": ["admissionregistration.k8s.io"], "resources": ["*"], "verbs": ["list"]}])
    findings = diagnose(site, account.token).findings
    assert {(finding["kind"], finding["code"]) for finding in findings} == {
        (kind, "NotChecked") for kind in (manifests.VALIDATING, "CustomResourceDefinition", "APIService")
    }


def test_every_page_of_a_list_is_examined(site, ca):
    for number in range(101):
        configuration = site.configuration(f"{site.namespace}-{number}", manifests.MUTATING)
        configuration["webhooks"][0]["rules"] = []
        site.create(configuration)
    assert len({finding["name"] for finding in diagnose(site).findings if finding["code"] == "BadBundle"}) == 101


def test_no_escape_sequence_passes_through(site, ca):
    serve(site, certs.issue("\x1b]0;title\x07\x9b2J", ca, []))
    client = {"service": {"namespace": site.namespace, "name": "\x1b[31m/../x"}}
    site.create(manifests.webhook_configuration(f"{site.namespace}-2", manifests.webhook(client, "none")))
    outputs = {form: run_doctor(site, *PATIENT, "-o", form)[1] for form in ("table", "json", "yaml")}
    for output in outputs.values():
        assert output.replace("\n", "").isprintable()
        assert "x1b]0;title" in output
        assert "x1b[31m" in output
    assert yaml.safe_load(outputs["yaml"]) == json.loads(outputs["json"])


@pytest.mark.parametrize(("no_color", "colored"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_it_is_declined(site, no_color, colored):
    screen, terminal = pty.openpty()
    command = [str(BINARY), "doctor", "--kubeconfig", str(site.cluster.admin_kubeconfig)]
    with open(screen, "rb", buffering=0) as output, open(terminal, "wb") as stdout:
        assert subprocess.run(command, stdout=stdout, env={"TERM": "xterm", "NO_COLOR": no_color}).returncode == 1
        text = b""
        while b"healthy" not in text:
            text += output.read(4096)
    assert (b"\x1b[31m" in text) == colored


def test_filters_decide_what_is_examined_and_contacted(site, ca):
    listener = site.enter_context(socket.create_server(("127.0.0.1", 0)))
    listener.setblocking(False)
    by_url = {"url": f"https://127.0.0.1:{listener.getsockname()[1]}", "caBundle": encode(ca.pem)}
    site.create(manifests.webhook_configuration("by-url", manifests.webhook(by_url, "none"), kind=manifests.MUTATING))
    gone = {"service": {"namespace": "elsewhere", "name": "gone"}, "caBundle": encode(ca.pem)}
    webhooks = [manifests.webhook(gone, "none", f"w{number}.example.com") for number in range(40)]
    site.create(manifests.webhook_configuration("broken", *webhooks))
    broken = "ValidatingWebhookConfigurations.admissionregistration.k8s.io/broken"

    def examined(*flags, **options):
        exit_code, output = run_doctor(site, *flags, "-o", "json", **options)
        return exit_code, {each["name"] for each in json.loads(output)["examined"]}

    assert examined(*PATIENT, "-n", site.namespace) == (0, {site.namespace})
    assert examined(site.target, *PATIENT, broken) == (1, {site.namespace, "broken"})
    exit_code, output = run_doctor(site, *PATIENT, site.target, broken, "--severity", "error")
    assert (exit_code, output.count("  Cause:")) == (1, 1)
    assert output.endswith("0 of 41 healthy; 1 error, 1 warning (hidden by --severity)\n")
    for flags in (["-n", "default"], [site.target, "crd/missing.example.com"], ["apiservice/v1.apps"]):
        assert run_doctor(site, *flags) == (1, "")
    with pytest.raises(BlockingIOError):
        listener.accept()

    # Only the flag narrows the diagnosis, although `run` takes its namespace from the environment.
    listener.close()
    everything = {site.namespace, "broken", "by-url"}
    assert examined(*PATIENT, env={"CERTKEEPER_NAMESPACE": site.namespace}) == (1, everything)


def test_wrong_usage():
    for flags, hint in [
        (["-o", "wide"], "table, json or yaml"),
        (["--severity", "fatal"], "use error or warning"),
        (["-n", "Shop"], "not a valid namespace"),
        (["shop"], "write KIND/NAME"),
    ]:
        refused = certkeeper("doctor", *flags)
        assert refused.exit_code == 2
        assert hint in refused.log


def test_real_endpoints():
    run_isolated("isolated_doctor.py")

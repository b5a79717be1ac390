"""Name lookups and dialling. test_client.py runs this file in network and mount namespaces of its own."""

import select
import socket
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from support.dns import NXDOMAIN, SERVFAIL, NameServer
from support.process import find_program
from support.product import Certkeeper
from support.wait import eventually

LIVE, SILENT, CLOSED = "127.0.0.10", "127.0.0.11", "127.0.0.12"

Start = Callable[[str], Certkeeper]


@pytest.fixture
def etc(tmp_path: Path) -> Path:
    """The files that certkeeper sees in /etc. No NSS module of the host's is usable."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this must run in a network namespace of its own"
    subprocess.run([find_program("ip"), "link", "set", "lo", "up"], check=True)
    (tmp_path / "resolv.conf").write_text("nameserver 127.0.0.1\nsearch a.test b.test\noptions ndots:5\n")
    (tmp_path / "nsswitch.conf").write_text("hosts: foreign\n")
    (tmp_path / "hosts").write_text("")
    return tmp_path


@pytest.fixture
def server(etc: Path) -> Iterator[socket.socket]:
    with socket.create_server((LIVE, 0)) as listener:
        yield listener


@pytest.fixture
def start(etc: Path, server: socket.socket) -> Iterator[Start]:
    def run(host: str) -> Certkeeper:
        cluster = f"{{name: c, cluster: {{server: 'https://{host}:{server.getsockname()[1]}'}}}}"
        context = "{name: x, context: {cluster: c}}"
        (etc / "config").write_text(f"clusters: [{cluster}]\ncontexts: [{context}]\ncurrent-context: x\n")
        script = 'for f in resolv.conf nsswitch.conf hosts; do mount --bind "$0/$f" "/etc/$f" || exit; done; exec "$@"'
        wrapper: list[str | Path] = ["unshare", "--mount", "sh", "-c", script, etc]
        started.append(Certkeeper("run", "--kubeconfig", etc / "config", "--service", "hook", wrapper=wrapper))
        return started[-1]

    started: list[Certkeeper] = []
    yield run
    for each in started:
        each.close()


def wait_connection(server: socket.socket) -> None:
    eventually("certkeeper connects", lambda: select.select([server], [], [], 0)[0])


@pytest.mark.parametrize("name", ["api.b.test", "api"])
@pytest.mark.parametrize("first_domain", [NXDOMAIN, [], SERVFAIL])
def test_the_search_goes_past_a_domain_without_an_answer(
    start: Start, server: socket.socket, name: str, first_domain: list[str] | int
) -> None:
    with NameServer({name: [LIVE], "api.a.test": first_domain}):
        start("api")
        wait_connection(server)


def test_the_hosts_file_comes_before_dns(start: Start, server: socket.socket, etc: Path) -> None:
    (etc / "hosts").write_text(f"{CLOSED} api\n{LIVE} other API\n")
    with NameServer({"api.a.test": [CLOSED]}):
        start("api")
        wait_connection(server)


def test_an_unknown_name_is_named_and_looked_up_again(start: Start, server: socket.socket) -> None:
    zone: dict[str, list[str]] = {}
    with NameServer(zone):
        start("api").wait_log("cannot resolve api", "not found")
        zone["api.a.test"] = [LIVE]
        wait_connection(server)


def test_silent_addresses_do_not_hide_a_live_one(start: Start, server: socket.socket) -> None:
    port = server.getsockname()[1]
    # With its backlog full, a listener ignores new connections.
    with (
        socket.create_server((SILENT, port), backlog=0),
        socket.create_connection((SILENT, port)),
        NameServer({"api.a.test": [*[SILENT] * 6, CLOSED, LIVE]}),
    ):
        start("api")
        wait_connection(server)


def test_a_stuck_lookup_holds_up_no_other(start: Start, server: socket.socket) -> None:
    def is_first_lookup(port: int, _: int) -> bool:
        ports.append(port)
        return port == ports[0]

    ports: list[int] = []
    with NameServer({"api.a.test": [LIVE]}) as dns:
        dns.drops = is_first_lookup
        keeper = start("api")
        wait_connection(server)
        assert not keeper.lines("cannot resolve")


def test_a_dead_name_server_gives_way_to_the_next(start: Start, server: socket.socket, etc: Path) -> None:
    (etc / "resolv.conf").write_text("nameserver 127.0.0.2\nnameserver 127.0.0.1\n")
    with NameServer({}, "127.0.0.2") as dead, NameServer({"api.test": [LIVE]}):
        dead.drops = lambda port, kind: True
        start("api.test")
        wait_connection(server)

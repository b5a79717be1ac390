"""Files in --cert-dir, and the ways to tell a server of them."""

import http.server
import os
import ssl
import stat
import subprocess
import threading
from pathlib import Path

import pytest

from example_webhook import WebhookServer
from support import certs
from support.net import reserve_port
from support.process import Process, find_program
from support.product import QUICK
from support.wait import consistently, eventually, in_background
from support.webhook import PORT

NAMES = ("tls.crt", "tls.key", "ca.crt")

NGINX = """
daemon off;
pid {root}/nginx.pid;
events {{}}
http {{
  access_log off;
  client_body_temp_path {root}; proxy_temp_path {root}; fastcgi_temp_path {root};
  uwsgi_temp_path {root}; scgi_temp_path {root};
  keepalive_timeout 0;
  client_body_buffer_size 1m;
  server {{
    listen {address} ssl;
    ssl_certificate {root}/certs/tls.crt;
    ssl_certificate_key {root}/certs/tls.key;
    location / {{ proxy_pass https://127.0.0.1:{backend}; }}
  }}
}}
"""


def files(directory):
    """One generation, as a careful server reads it; empty if it has just been replaced, or there is none."""
    try:
        generation = directory / os.readlink(directory / "..data")
        return {name: (generation / name).read_bytes() for name in NAMES}
    except FileNotFoundError:
        return {}


def wait_delivered(site, directory):
    eventually("the files are the Secret's", lambda: files(directory) == site.secret() != {})


def test_ensure_writes_the_kubelets_layout(site, tmp_path):
    directory = tmp_path / "not/yet/there"

    site.keeper.ensure("--cert-dir", directory)

    assert files(directory) == site.secret()
    assert {path.name for path in directory.iterdir()} == {*NAMES, "..data", os.readlink(directory / "..data")}
    assert [os.readlink(directory / name) for name in NAMES] == [f"..data/{name}" for name in NAMES]
    assert stat.S_IMODE((directory / "tls.key").stat().st_mode) == 0o640

    site.keeper.ensure("--cert-dir", directory, "--file-mode", "0400")
    assert stat.S_IMODE((directory / "tls.key").stat().st_mode) == 0o400


def test_a_reader_never_sees_half_a_pair_and_old_generations_go(site, tmp_path):
    site.keeper.run("--cert-dir", tmp_path)
    wait_delivered(site, tmp_path)
    seen = set()

    def read():
        if found := files(tmp_path):
            seen.add((found["tls.crt"], found["tls.key"]))

    with in_background(read, 0.001):
        for _ in range(5):
            leaf = site.rotate("leaf")
            eventually("the reader has the leaf", lambda new=leaf: new in dict(seen.copy()))

    assert all(certs.is_pair(*pair) for pair in seen)
    eventually("one generation is left", lambda: len(list(tmp_path.iterdir())) == len(NAMES) + 2)


def test_every_replica_writes_its_files_leader_or_not(site, tmp_path):
    directories = [tmp_path / "a", tmp_path / "b"]
    for directory in directories:
        site.keeper.run(*QUICK, "--leader-elect", "--cert-dir", directory)
    site.webhook.mount_directory(directories[1])

    with site.webhook.traffic():
        site.webhook.wait_serving(site.rotate("ca"))

    for directory in directories:
        wait_delivered(site, directory)


def test_nginx_is_reloaded_through_a_rotation_that_retires_the_old_ca(site, tmp_path):
    def presented():
        return ssl.get_server_certificate((site.address, PORT)).encode()

    backend, inner = WebhookServer("127.0.0.1", reserve_port()), certs.make_leaf(None, "backend")
    site.callback(backend.close)
    backend.load(inner.pem, inner.key)
    config = NGINX.format(root=tmp_path, address=f"{site.address}:{PORT}", backend=backend.server_address[1])
    (tmp_path / "nginx.conf").write_text(config)
    reload = ["--reload-signal", "HUP", "--reload-pid-file", tmp_path / "nginx.pid"]
    site.keeper.run(*QUICK, "--cert-dir", tmp_path / "certs", *reload, listen=True).wait_ready()
    site.callback(Process([find_program("nginx"), "-e", "stderr", "-c", tmp_path / "nginx.conf"]).stop)

    with site.webhook.traffic():
        leaf = site.rotate("ca", retire_after="5s")
        eventually("nginx presents the new leaf", lambda: presented() == leaf)
        eventually("the old CA is gone", lambda: len(certs.parse(site.bundle())) == 1)


def test_the_reload_url_is_called_after_the_files_change_until_it_succeeds(site, tmp_path):
    class Reloader(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            leaf = files(tmp_path)["tls.crt"]
            self.send_response(204 if (self.path, leaf) in calls else 503)
            self.end_headers()
            calls.append((self.path, leaf))

    calls = []
    server = site.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Reloader))
    threading.Thread(target=server.serve_forever, args=(0.2,)).start()
    site.callback(server.shutdown)
    site.keeper.run("--cert-dir", tmp_path, "--reload-url", f"http://127.0.0.1:{server.server_port}/-/reload")
    wait_delivered(site, tmp_path)

    leaf = site.rotate("leaf")

    eventually("the refused call is repeated", lambda: calls.count(("/-/reload", leaf)) == 2)
    consistently("there is no third call", lambda: calls.count(("/-/reload", leaf)) == 2)


def test_an_init_container_does_not_wait_for_the_server_that_waits_for_it(site, tmp_path):
    (tmp_path / "pid").write_text(Path("/proc/sys/kernel/pid_max").read_text())  # No process has that one.
    reloads = ["--reload-url", f"http://127.0.0.1:{reserve_port()}", "--reload-signal", "HUP"]
    flags = ["--cert-dir", tmp_path / "certs", *reloads, "--reload-pid-file", tmp_path / "pid"]
    site.keeper.ensure(*flags)
    site.request_rotation("leaf")

    assert len(site.keeper.ensure(*flags).lines("no reload")) == 2

    assert files(tmp_path / "certs")["tls.crt"] == site.leaf()


@pytest.mark.parametrize(
    ("kind", "setting"), [("Deployment", {"paused": True}), ("StatefulSet", {"updateStrategy": {"type": "OnDelete"}})]
)
def test_a_workload_that_will_not_roll_is_warned_of(site, kind, setting):
    pod = {"metadata": {"labels": {"app": "server"}}, "spec": {"containers": [{"name": "server", "image": "server"}]}}
    spec = {"selector": {"matchLabels": {"app": "server"}}, "template": pod, **setting}
    site.create({"kind": kind, "metadata": {"name": "server"}, "spec": spec})
    assert site.keeper.ensure(f"--restart={kind.lower()}/server").lines("WARN", "does not replace its Pods")


def test_each_workload_rolls_once_for_each_leaf_however_many_replicas_run(site):
    def generations():
        return [site.api.get(site.path(kind, "server"))["metadata"]["generation"] for kind in kinds]

    kinds = ["Deployment", "StatefulSet", "DaemonSet"]
    pod = {"metadata": {"labels": {"app": "server"}}, "spec": {"containers": [{"name": "server", "image": "server"}]}}
    for kind in kinds:
        spec = {"selector": {"matchLabels": {"app": "server"}}, "template": pod}
        site.create({"kind": kind, "metadata": {"name": "server"}, "spec": spec})
    restart = [f"--restart={kind.lower()}/server" for kind in kinds]
    replicas = [site.keeper.run(*restart) for _ in range(3)]
    site.wait_sound()
    site.wait_silent(1)
    before = generations()

    site.rotate("leaf")
    eventually("each has rolled", lambda: all(now > then for now, then in zip(generations(), before, strict=True)))
    replicas[0].stop()
    site.keeper.ensure(*restart)

    assert generations() == [generation + 1 for generation in before]


def test_a_full_disk_keeps_the_old_files_until_there_is_room(site, tmp_path):
    own_mounts = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*own_mounts, "true"]).returncode != 0:
        pytest.skip("needs user namespaces, to mount a small file system")
    small_disk = [*own_mounts, "sh", "-c", 'mount -t tmpfs -o size=64k tmpfs "$0" && exec "$@"', tmp_path]
    keeper = site.keeper.run("--cert-dir", tmp_path / "certs", wrapper=small_disk, listen=True)
    keeper.wait_ready()
    disk = Path(f"/proc/{keeper.pid}/root{tmp_path}")
    old = files(disk / "certs")
    with pytest.raises(OSError, match="No space"):
        (disk / "ballast").write_bytes(bytes(65536))

    site.rotate("leaf")

    keeper.wait_log("certs", "No space")
    assert files(disk / "certs") == old != {}
    assert keeper.get("/readyz")[0] == 200
    (disk / "ballast").unlink()
    wait_delivered(site, disk / "certs")


def test_a_directory_that_cannot_be_made_fails_ensure_and_keeps_run_unready(site, tmp_path):
    (tmp_path / "file").touch()
    directory = tmp_path / "file/certs"

    assert site.keeper.ensure("--cert-dir", directory, "--timeout", "3s", expect=1).lines(str(directory))

    keeper = site.keeper.run("--cert-dir", directory, listen=True)
    keeper.wait_log(str(directory))
    assert keeper.get("/readyz")[0] == 503
    (tmp_path / "file").unlink()
    keeper.wait_ready()

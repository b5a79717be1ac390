"""The example webhook as a program."""

import contextlib
import signal
import ssl
import sys

from support import certs
from support.net import reserve_port
from support.process import REPOSITORY, Process
from support.wait import eventually


def test_it_serves_for_the_shutdown_delay_after_sigterm_and_then_exits_cleanly(tmp_path):
    leaf, port = certs.make_leaf(certs.make_ca("CA"), "localhost"), reserve_port()
    (tmp_path / "tls.crt").write_bytes(leaf.pem)
    (tmp_path / "tls.key").write_bytes(leaf.key)
    program = [sys.executable, REPOSITORY / "examples/example_webhook.py"]
    server = Process([*program, f"--cert-dir={tmp_path}", f"--port={port}", "--shutdown-delay=3"])

    def serves():
        with contextlib.suppress(OSError):
            return ssl.get_server_certificate(("127.0.0.1", port)).encode() == leaf.pem

    eventually("it serves", serves)
    server.send(signal.SIGTERM)

    assert serves()
    assert server.wait() == 0

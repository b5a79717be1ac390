#!/usr/bin/env python3
"""A validating admission webhook that refuses objects without an `owner` label.

It serves the certificate in a directory, as `certkeeper run --cert-dir` or a Secret volume provides it.
"""

import argparse
import contextlib
import json
import signal
import socket
import socketserver
import ssl
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

GREETING = "reviewed by the example webhook"


def review(request: dict[str, Any]) -> dict[str, Any]:
    """The AdmissionReview that answers a request. Its warning shows the caller that the webhook was reached."""
    allowed = "owner" in request["object"]["metadata"].get("labels", {})
    response = {"uid": request["uid"], "allowed": allowed, "warnings": [GREETING]}
    if not allowed:
        response["status"] = {"message": "the label 'owner' is required"}
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}


class ReviewHandler(BaseHTTPRequestHandler):
    """Answers one call and closes: the API server never verifies a kept-alive connection again."""

    timeout = 30

    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps(review(asked["request"])).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class WebhookServer(socketserver.ThreadingTCPServer):
    """Listens from construction until `close`, and drops callers until it has a certificate."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, host: str, port: int) -> None:
        super().__init__((host, port), ReviewHandler)
        self.served: list[bytes] = []
        self.tls: ssl.SSLContext | None = None
        threading.Thread(target=self.serve_forever, args=(0.2,), daemon=True).start()

    def load(self, chain: bytes, key: bytes) -> None:
        """Serves this pair from now on and adds it to `served`, unless it is unusable."""
        if self.served[-1:] == [chain]:
            return
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.NamedTemporaryFile() as pem, contextlib.suppress(ssl.SSLError):
            Path(pem.name).write_bytes(chain + b"\n" + key)
            tls.load_cert_chain(pem.name)
            self.tls = tls
            self.served.append(chain)

    def load_directory(self, directory: Path) -> None:
        with contextlib.suppress(FileNotFoundError):
            generation = (directory / "tls.crt").resolve().parent
            self.load((generation / "tls.crt").read_bytes(), (generation / "tls.key").read_bytes())

    def finish_request(self, request: Any, client_address: Any) -> None:
        if self.tls is None:
            return
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # A caller that does not trust us hangs up, and reports that itself.
        with contextlib.suppress(OSError), self.tls.wrap_socket(request, server_side=True) as secured:
            ReviewHandler(secured, client_address, self)

    def close(self) -> None:
        self.shutdown()
        self.server_close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cert-dir", type=Path, required=True, help="holds tls.crt and tls.key")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=9443)
    parser.add_argument("--shutdown-delay", type=float, default=0, help="seconds to go on serving after SIGTERM")
    options = parser.parse_args()
    # As process 1 of a container, a program without a handler ignores SIGTERM.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    server = WebhookServer(options.host, options.port)
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            server.load_directory(options.cert_dir)
            time.sleep(0.2)
    # Calls still arrive until the API server has seen the Pod leave its Service.
    time.sleep(options.shutdown_delay)
    server.close()


if __name__ == "__main__":
    main()

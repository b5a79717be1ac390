#!/usr/bin/env python3
"""An HTTPS server that requires a client certificate, and greets the client by the names in it."""

import argparse
import contextlib
import socketserver
import ssl
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any


class Greeter(BaseHTTPRequestHandler):
    timeout = 30

    def do_GET(self) -> None:
        names = [name for _, name in self.connection.getpeercert().get("subjectAltName", ())]
        body = f"hello, {' '.join(names)}\n".encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class MutualTlsServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, host: str, port: int, directory: Path) -> None:
        super().__init__((host, port), Greeter)
        self.directory = directory

    def finish_request(self, request: Any, client_address: Any) -> None:
        # Reading the files for each connection picks up both a new leaf and a new trust bundle.
        files = (self.directory / "tls.crt").resolve().parent
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.verify_mode = ssl.CERT_REQUIRED
        # A failed handshake is the client's to report.
        with contextlib.suppress(OSError):
            tls.load_cert_chain(files / "tls.crt", files / "tls.key")
            tls.load_verify_locations(files / "ca.crt")
            with tls.wrap_socket(request, server_side=True) as secured:
                Greeter(secured, client_address, self)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cert-dir", type=Path, required=True, help="holds tls.crt, tls.key and ca.crt")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8443)
    options = parser.parse_args()
    with contextlib.suppress(KeyboardInterrupt):
        MutualTlsServer(options.host, options.port, options.cert_dir).serve_forever()


if __name__ == "__main__":
    main()

"""A proxy before the API server. It ends TLS itself, so that a fault can depend on the request."""

import contextlib
import http.client
import json
import socket
import socketserver
import ssl
import struct
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from http.server import BaseHTTPRequestHandler
from typing import Any

from support.api import UNREACHABLE, Json
from support.cluster import Cluster

_FRAMING = {"connection", "content-length", "transfer-encoding"}


class Exchange(BaseHTTPRequestHandler):
    """One client connection, and its present request: `command`, `path`, `headers` and `body`."""

    protocol_version = "HTTP/1.1"
    server: "Proxy"

    def setup(self) -> None:
        super().setup()
        self.body = b""
        self.silenced = False
        self.ended = threading.Event()
        self._upstream = self.server.connect_upstream()

    @property
    def is_watch(self) -> bool:
        return "watch=" in self.path

    @property
    def is_write(self) -> bool:
        """Whether it changes anything but a Lease or an Event."""
        return self.command != "GET" and "/leases" not in self.path and "/events" not in self.path

    def forward(self) -> http.client.HTTPResponse:
        """Passes the request to the API server. The client sees nothing yet."""
        self._upstream.request(self.command, self.path, self.body or None, dict(self.headers))
        return self._upstream.getresponse()

    def relay(self, change: Callable[[Iterator[bytes]], Iterable[bytes]] = iter) -> None:
        """Passes the request on and its reply back. `change` sees the body piece by piece: a watch's, line by line."""
        response = self.forward()
        pieces = iter(response.readline if self.is_watch else response.read, b"")
        headers = {name: value for name, value in response.getheaders() if name.lower() not in _FRAMING}
        self.stream(response.status, headers, change(pieces))

    def reply(self, status: int, body: Json, headers: Mapping[str, str] | None = None) -> None:
        """Answers in the API server's place."""
        self.stream(
            status, {"Content-Type": "application/json", **(headers or {})}, [json.dumps(body).encode() + b"\n"]
        )

    def stream(self, status: int, headers: Mapping[str, str], chunks: Iterable[bytes]) -> None:
        lines = [f"HTTP/1.1 {status} -", *(f"{name}: {value}" for name, value in headers.items())]
        self._send("\r\n".join([*lines, "Transfer-Encoding: chunked", "", ""]).encode())
        for chunk in chunks:
            self._send(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self._send(b"0\r\n\r\n")

    def end(self) -> None:
        """Has the connection's thread reset it, whatever that thread is waiting for."""
        self.ended.set()
        for end in (self.connection, self._upstream.sock):
            with contextlib.suppress(OSError, TypeError):
                socket.socket.shutdown(end, socket.SHUT_RD)

    def handle(self) -> None:
        with self.server.tracking(self), contextlib.closing(self._upstream):
            try:
                super().handle()
            except UNREACHABLE:
                self.ended.set()
            if self.silenced:
                self.ended.wait()
        if self.ended.is_set():
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    def _send(self, data: bytes) -> None:
        self._stall_if_silenced()
        self.connection.sendall(data)

    def _stall_if_silenced(self) -> None:
        if self.silenced:
            self.ended.wait()
        if self.ended.is_set():
            raise ConnectionResetError

    def _serve(self) -> None:
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self._stall_if_silenced()
        self.server.requests += 1
        self.server.fault(self)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def log_message(self, format: str, *args: Any) -> None:
        pass


Fault = Callable[[Exchange], None]


class Proxy(socketserver.ThreadingTCPServer):
    """Hands each request to `fault`, which at first relays it to `upstream_port`. A test may change both."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(("127.0.0.1", 0), Exchange)
        self.port: int = self.server_address[1]
        self.upstream_port = cluster.port
        self.fault: Fault = Exchange.relay
        self.requests = 0
        self._as_client = ssl.create_default_context(cafile=cluster.ca_file)
        self._as_server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._as_server.load_cert_chain(cluster.directory / "serving.crt", cluster.directory / "serving.key")
        self._open: set[Exchange] = set()
        threading.Thread(target=self.serve_forever, args=(0.2,), daemon=True).start()

    @contextlib.contextmanager
    def causing(self, fault: Fault) -> Iterator[None]:
        self.fault = fault
        try:
            yield
        finally:
            self.fault = Exchange.relay

    def reset_connections(self) -> None:
        for exchange in self._open.copy():
            exchange.end()

    def silence_connections(self) -> None:
        """The open connections pass nothing more, and do not close. New ones work."""
        for exchange in self._open.copy():
            exchange.silenced = True

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        self.reset_connections()

    def connect_upstream(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("127.0.0.1", self.upstream_port, context=self._as_client)

    @contextlib.contextmanager
    def tracking(self, exchange: Exchange) -> Iterator[None]:
        self._open.add(exchange)
        try:
            yield
        finally:
            self._open.remove(exchange)

    def finish_request(self, request: Any, client_address: Any) -> None:
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError), self._as_server.wrap_socket(request, server_side=True) as secured:
            Exchange(secured, client_address, self)

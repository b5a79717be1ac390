"""Forward proxies that pass bytes unread. Whatever a client asks for, they connect it to the API server."""

import base64
import contextlib
import http.client
import ipaddress
import select
import socket
import socketserver
import ssl
import threading
from typing import Any, BinaryIO, Literal

from support.cluster import Cluster


class Tunnel(socketserver.ThreadingTCPServer):
    """`requested` lists the `host:port` of each client. `tcp` asks nothing, and `login` is `user:password`."""

    daemon_threads = True

    def __init__(
        self,
        cluster: Cluster,
        scheme: Literal["tcp", "http", "https", "socks5"],
        host: str = "127.0.0.1",
        login: str = "",
        upstream_port: int | None = None,
    ) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, 0), socketserver.BaseRequestHandler)
        self.port: int = self.server_address[1]
        self.requested: list[str] = []
        self._cluster = cluster
        self._upstream_port = upstream_port or cluster.port
        self._scheme = scheme
        self._login = login.encode()
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()

    def finish_request(self, request: Any, client_address: Any) -> None:
        with contextlib.suppress(OSError), self._secured(request) as client, client.makefile("rb") as reader:
            negotiate = self._socks if self._scheme == "socks5" else self._connect
            if self._scheme == "tcp" or negotiate(client, reader):
                with socket.create_connection(("127.0.0.1", self._upstream_port)) as server:
                    _pump(client, server)

    def _secured(self, client: socket.socket) -> socket.socket:
        if self._scheme != "https":
            return client
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self._cluster.directory / "serving.crt", self._cluster.directory / "serving.key")
        return context.wrap_socket(client, server_side=True)

    def _connect(self, client: socket.socket, reader: Any) -> bool:
        self.requested.append(reader.readline().split()[1].decode())
        offered = http.client.parse_headers(reader).get("Proxy-Authorization", "").removeprefix("Basic ")
        admitted = base64.b64decode(offered) == self._login
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n" if admitted else b"HTTP/1.1 407 -\r\nContent-Length: 0\r\n\r\n")
        return admitted

    def _socks(self, client: socket.socket, reader: BinaryIO) -> bool:
        def counted() -> bytes:
            return reader.read(reader.read(1)[0])

        reader.read(1)
        method = 2 if self._login else 0
        admitted = method in counted()
        client.sendall(bytes([5, method if admitted else 255]))
        if admitted and self._login:
            reader.read(1)
            admitted = counted() + b":" + counted() == self._login
            client.sendall(bytes([1, not admitted]))
        if admitted:
            kind = reader.read(4)[3]
            host = counted().decode() if kind == 3 else ipaddress.ip_address(reader.read(4 if kind == 1 else 16))
            self.requested.append(f"{host}:{int.from_bytes(reader.read(2))}")
            client.sendall(bytes([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]))
        return admitted


def _pump(one: socket.socket, other: socket.socket) -> None:
    while True:
        for source in select.select([one, other], [], [])[0]:
            if not (data := source.recv(65536)):
                return
            (other if source is one else one).sendall(data)

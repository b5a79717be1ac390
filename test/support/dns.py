"""A name server for a private network namespace, where it can have port 53."""

import ipaddress
import socketserver
import struct
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

A, AAAA = 1, 28
SERVFAIL, NXDOMAIN = 2, 3


class NameServer(socketserver.UDPServer):
    """`zone` gives each name its addresses or a response code. A query is ignored if `drops(port, type)` says so."""

    def __init__(self, zone: Mapping[str, Sequence[str] | int], host: str = "127.0.0.1") -> None:
        super().__init__((host, 53), socketserver.BaseRequestHandler)
        self.zone = zone
        self.drops: Callable[[int, int], bool] = lambda port, kind: False
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()

    def finish_request(self, request: Any, client_address: Any) -> None:
        query, labels, at = request[0], [], 12
        while query[at]:
            labels.append(query[at + 1 : at + 1 + query[at]].decode())
            at += 1 + query[at]
        kind = int.from_bytes(query[at + 1 : at + 3])
        if self.drops(client_address[1], kind):
            return
        found = self.zone.get(".".join(labels).lower(), NXDOMAIN)
        code, addresses = (found, ()) if isinstance(found, int) else (0, found)
        packed = [ipaddress.ip_address(each).packed for each in addresses if (":" in each) == (kind == AAAA)]
        records = [struct.pack("!HHHIH", 0xC00C, kind, 1, 5, len(each)) + each for each in packed]
        header = query[:2] + struct.pack("!5H", 0x8580 | code, 1, len(records), 0, 0)
        self.socket.sendto(header + query[12 : at + 5] + b"".join(records), client_address)

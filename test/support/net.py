"""Loopback ports and address ranges, reserved against every other test run on this machine."""

import contextlib
import random
import socket
from collections.abc import Iterator

_reservations: list[socket.socket] = []


def _reserve(kind: str, candidates: range) -> Iterator[int]:
    """Locks numbers by binding abstract sockets, which the kernel frees when this process ends."""
    for number in random.SystemRandom().sample(candidates, len(candidates)):
        lock = socket.socket(socket.AF_UNIX)
        try:
            lock.bind(f"\0certkeeper-test-{kind}-{number}")
        except OSError:
            lock.close()
            continue
        _reservations.append(lock)
        yield number
    raise RuntimeError(f"every {kind} is taken")


def _is_free(port: int) -> bool:
    with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


def reserve_port() -> int:
    """A port below the ephemeral range, so that no outgoing connection takes it before its server starts."""
    return next(filter(_is_free, _reserve("port", range(20000, 32000))))


def reserve_service_range() -> str:
    """A range of loopback addresses: a local server that binds a ClusterIP receives the Service's calls."""
    return f"127.{next(_reserve('range', range(16, 255)))}.0.0/16"

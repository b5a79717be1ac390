"""What a Proxy can do to a request, and ways to choose the requests."""

import itertools
import math
import random
import threading
from collections.abc import Callable, Iterator, Sequence

from support.proxy import Exchange, Fault


def reset(exchange: Exchange) -> None:
    """The request never reaches the API server."""
    raise ConnectionResetError


def lose_reply(exchange: Exchange) -> None:
    """The request takes effect, and the client never learns of it."""
    exchange.forward()
    raise ConnectionResetError


def never_answer(exchange: Exchange) -> None:
    exchange.ended.wait()
    raise ConnectionResetError


def refuse(status: int, retry_after: int | None = None) -> Fault:
    body = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": status, "message": "injected fault"}
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return lambda exchange: exchange.reply(status, body, headers)


def trickle(exchange: Exchange) -> None:
    """Each byte of the body comes in a chunk and a TLS record of its own."""
    exchange.relay(lambda pieces: (bytes([byte]) for piece in pieces for byte in piece))


def truncate(exchange: Exchange) -> None:
    """The body ends, as if complete, half-way through the object or the next watch event."""

    def first_half(pieces: Iterator[bytes]) -> Iterator[bytes]:
        for piece in itertools.islice(pieces, 1):
            yield piece[: len(piece) // 2]

    exchange.relay(first_half)
    exchange.close_connection = True


def when(applies: Callable[[Exchange], bool], fault: Fault) -> Fault:
    return lambda exchange: fault(exchange) if applies(exchange) else exchange.relay()


class AtWrite:
    """Causes a fault, which may be any function of a test's, at the nth write from now; the first is 1."""

    def __init__(self, nth: int, fault: Fault) -> None:
        self.reached = threading.Event()
        self._countdown = itertools.count(nth - 1, -1)
        self._fault = fault

    def __call__(self, exchange: Exchange) -> None:
        if exchange.is_write and next(self._countdown) == 0:
            try:
                self._fault(exchange)
            finally:
                self.reached.set()
        else:
            exchange.relay()


def sometimes(choices: Sequence[Fault], chance: float, seed: int, at_most: float = math.inf) -> Fault:
    """Causes one of these faults for a share of the requests."""
    dice, caused = random.Random(seed), itertools.count()
    return when(
        lambda _: dice.random() < chance and next(caused) < at_most, lambda exchange: dice.choice(choices)(exchange)
    )


TRANSIENT = (reset, lose_reply, refuse(429, retry_after=1), refuse(500), trickle, truncate)

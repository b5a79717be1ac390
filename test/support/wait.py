"""Waiting for conditions. The limits are generous, since they are reached only when a test fails."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

T = TypeVar("T")

PATIENCE = 60.0


def eventually(what: str, probe: Callable[[], T | None], timeout: float = PATIENCE, interval: float = 0.25) -> T:
    """The first true value that the probe gives. The pauses start short, and grow to the interval."""
    deadline, pause = time.monotonic() + timeout, interval / 5
    while True:
        if value := probe():
            return value
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s in vain until {what}")
        time.sleep(pause)
        pause = min(1.5 * pause, interval)


def consistently(what: str, probe: Callable[[], object], seconds: float = 2.0) -> None:
    """Asserts that the probe stays true for a while."""
    deadline = time.monotonic() + seconds
    while probe():
        if time.monotonic() > deadline:
            return
        time.sleep(0.2)
    raise AssertionError(f"it did not stay true that {what}")


@contextlib.contextmanager
def in_background(step: Callable[[], object], interval: float) -> Iterator[None]:
    """Repeats a step on another thread during the block. An exception in it is raised when the block ends."""
    stopping = threading.Event()
    raised: list[Exception] = []

    def repeat() -> None:
        try:
            step()
            while not stopping.wait(interval):
                step()
        except Exception as error:
            raised.append(error)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
    if raised:
        raise raised[0]

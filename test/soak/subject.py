"""What every subject of the soak goes through."""

import abc
import contextlib
import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from support import faults
from support.product import Certkeeper
from support.site import CA_SECRET, Site
from support.webhook import Traffic

FAULTY_REQUESTS = 0.03
# Both replicas may be at the longest backoff.
STALL_SECONDS = 300


@dataclass(frozen=True)
class Footprint:
    mib: float
    # The heap and the stacks. The rest of what is resident is the binary's pages.
    anonymous_mib: float
    descriptors: int


@dataclass(frozen=True)
class Outcome:
    subject: str
    rotations: int
    traffic: Traffic
    start: Footprint
    end: Footprint
    # One after each rotation.
    samples: list[Footprint]


class Subject(abc.ABC):
    """One CA, whose controllers have two replicas behind a faulty proxy.

    One replica runs from start to end, to show leaks; the other is killed now and then.
    """

    name: str
    faulty_rotations: float
    # A fault comes within so many seconds of the request for a rotation.
    fault_window: float

    def __init__(self, site: Site, seed: int) -> None:
        self._site = site
        self._dice = random.Random(seed)
        self._proxy = site.proxy()

    def soak(self, rotations: int) -> Outcome:
        with self._traffic() as traffic:
            self._rotate()
            start = self._footprint_at_rest()
            samples = [start]
            with self._proxy.causing(faults.sometimes(faults.TRANSIENT, FAULTY_REQUESTS, self._dice.getrandbits(32))):
                for _ in range(rotations - 1):
                    self._rotate()
                    samples.append(self._footprint())
            end = self._footprint_at_rest()
        return Outcome(self.name, rotations, traffic, start, end, samples)

    def _request_rotation(self, *mishaps: Callable[[], object]) -> None:
        self._site.request_rotation("ca", retire_after="10s", on=CA_SECRET)
        if self._dice.random() < self.faulty_rotations:
            time.sleep(self._dice.uniform(0, self.fault_window))
            self._dice.choice([*mishaps, self._proxy.reset_connections])()

    def _footprint_at_rest(self) -> Footprint:
        self._wait_retired()
        self._site.wait_sound()
        self._site.wait_silent()
        return self._footprint()

    def _footprint(self) -> Footprint:
        steady = self._steady()
        return Footprint(steady.memory_mib(), steady.memory_mib("RssAnon"), steady.descriptors())

    @abc.abstractmethod
    def _traffic(self) -> contextlib.AbstractContextManager[Traffic]: ...

    @abc.abstractmethod
    def _rotate(self) -> None: ...

    @abc.abstractmethod
    def _wait_retired(self) -> None: ...

    @abc.abstractmethod
    def _steady(self) -> Certkeeper: ...

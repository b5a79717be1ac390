"""A wall clock of its own for one process, through libfaketime."""

import os
from datetime import timedelta
from pathlib import Path

from support.process import scratch_directory
from support.product import BINARY


class FakeClock:
    """Give `env` to a dynamically linked program. Its monotonic clock stays true, as when a real clock is stepped."""

    def __init__(self, offset: timedelta = timedelta()) -> None:
        self._file = scratch_directory("clock") / "offset"
        self.set(offset)
        faketime = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
        self.env = {
            "LD_PRELOAD": f"{BINARY.with_name('libtrue_timers.so')} {faketime}",
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "ASAN_OPTIONS": f"{os.getenv('ASAN_OPTIONS', '')}:verify_asan_link_order=0",
        }

    def set(self, offset: timedelta) -> None:
        draft = self._file.with_suffix(".new")
        draft.write_text(f"{offset.total_seconds():+.0f}\n")
        draft.replace(self._file)

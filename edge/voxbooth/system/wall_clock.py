"""Whether the wall clock can be believed. A Pi has no clock battery."""

import ctypes
import os
import sys

_TIME_ERROR = 5
_TIMEX_BYTES = 512  # More than struct timex on any platform. All zeros asks and sets nothing.
_libc = ctypes.CDLL(None)


def clock_synced() -> bool:
    """Ask the kernel, which every time daemon informs."""
    timex = ctypes.create_string_buffer(_TIMEX_BYTES)
    state = _libc.adjtimex(timex) if sys.platform == "linux" else -1
    if state == -1:
        # A sandbox may forbid even asking. systemd-timesyncd leaves this mark.
        return os.access("/run/systemd/timesync/synchronized", os.F_OK)
    return bool(state != _TIME_ERROR)

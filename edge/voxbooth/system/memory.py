"""Keeping a process that runs for months as small as it need be."""

import ctypes

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # Only glibc has it.


def release_memory() -> None:
    """Give the system back what loading a model or judging a take has left free in the heap."""
    if _trim:
        _trim(0)

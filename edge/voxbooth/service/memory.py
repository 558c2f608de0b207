"""Keeping a process that runs for months as small as it need be."""

import ctypes
import gc


def release_memory() -> None:
    """Give the system back what loading a model has left free in the heap."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # Only glibc has it.
        trim(0)

"""Giving memory back to the system now and then.

Streamlit would run a full collection after every rerun, which is much of a busy host's work, so
`.streamlit/config.toml` turns that off and this module collects on a timer instead.
"""

import ctypes
import gc
import platform
import time

import pyarrow as pa

_INTERVAL_SECONDS = 15
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
# Options of glibc's `mallopt`, from malloc.h.
_M_ARENA_MAX = -8
_M_MMAP_THRESHOLD = -3

_last_release = time.monotonic()


def tune_for_server() -> None:
    """Prepare a long-running server, once its libraries have been imported."""
    gc.collect()
    gc.freeze()  # imported objects live for good, so no collection need look at them again
    if _GLIBC:
        # Every rerun is a new thread, and each would otherwise keep a heap of its own.
        _GLIBC.mallopt(_M_ARENA_MAX, 2)


def tune_for_streaming() -> None:
    """Keep the heap from fragmenting in a command that reads a file one chunk after another."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)
        # Blocks of this size and more are mapped separately, so freeing one returns it at once.
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 2**18)


def release_if_due() -> None:
    """Release memory, unless that was done within the last few seconds."""
    global _last_release
    if time.monotonic() < _last_release + _INTERVAL_SECONDS:
        return
    _last_release = time.monotonic()
    release()


def release() -> None:
    """Collect garbage, and return the unused memory of Arrow and of malloc to the system."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    if _GLIBC:
        _GLIBC.malloc_trim(0)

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
# A release stops every visitor, so a slow one is followed by a longer interval.
_INTERVAL_PER_SECOND_SPENT = 200
# Python would look for cycles after every 700 new objects, and a view has many thousands.
_NEW_OBJECTS_PER_COLLECTION = 10_000
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
# Options of glibc's `mallopt`, from malloc.h.
_M_ARENA_MAX = -8
_M_MMAP_THRESHOLD = -3

_next_release = time.monotonic() + _INTERVAL_SECONDS


def tune_for_server() -> None:
    """Prepare a long-running server, once its libraries have been imported."""
    gc.collect()
    gc.freeze()  # imported objects live for good, so no collection need look at them again
    gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)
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
    global _next_release
    if time.monotonic() < _next_release:
        return
    _next_release = time.monotonic() + _INTERVAL_SECONDS
    began = time.thread_time()
    release()
    spent = time.thread_time() - began
    _next_release += max(0, _INTERVAL_PER_SECOND_SPENT * spent - _INTERVAL_SECONDS)


def release() -> None:
    """Collect garbage, and return the unused memory of Arrow and of malloc to the system."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    if _GLIBC:
        _GLIBC.malloc_trim(0)

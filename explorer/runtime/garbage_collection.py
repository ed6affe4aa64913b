"""Giving memory back now and then, in place of Streamlit's collection after every rerun."""

import ctypes
import gc
import platform
import time

import pyarrow as pa

_EVERY_SECONDS = 15
_M_ARENA_MAX, _ARENAS = -8, 2
_M_MMAP_THRESHOLD, _MAPPED_BYTES = -3, 2**18
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None

_last = time.monotonic()


def begin() -> None:
    """What has been imported lives for good, so no collection need look at it again."""
    gc.collect()
    gc.freeze()
    if _GLIBC:  # every rerun is a new thread, and each would otherwise keep a heap of its own
        _GLIBC.mallopt(_M_ARENA_MAX, _ARENAS)


def stay_level() -> None:
    """For a command that reads piece after piece, whose leavings would fragment the heap."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, _MAPPED_BYTES)


def tidy() -> None:
    global _last
    if time.monotonic() < _last + _EVERY_SECONDS:
        return
    _last = time.monotonic()
    release()


def release() -> None:
    gc.collect()
    pa.default_memory_pool().release_unused()
    if _GLIBC:
        _GLIBC.malloc_trim(0)

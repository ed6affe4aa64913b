"""The threads that help a kernel with the blocks of a task.

The kernel's own thread posts a task on a board that all threads can read, and starts on its first
block. Any thread that is free takes each of the others. So nobody waits for a helper thread that is
asleep or has lost its core, and posting a task takes no call to the operating system.
"""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from engine.native.arrays import Ints
from engine.native.intrinsics import (
    atomic_add,
    atomic_load,
    atomic_store,
    external_function,
    process_wide,
)
from engine.native.jit import helper, inline, kernel
from engine.native.numba_internals import run_task

# Places on the board. Those that different threads write lie in different cache lines.
_UNTAKEN, _BLOCKS, _FUNCTION, _ARGUMENTS = range(16, 20)
_FINISHED, _IS_CLAIMED = 32, 48
_LOOKS_BEFORE_YIELDING = 2048
# After this many a helper thread goes to sleep. That outlasts the Python between two rounds.
_YIELDS_BEFORE_SLEEPING = 500

_board = np.zeros(64, np.int64)
_the_board = process_wide("tree_explorer_board", _board)
if sys.platform == "win32":
    _yield_core = external_function("tree_explorer_yield", ctypes.windll.kernel32.SwitchToThread)
else:
    _yield_core = external_function("tree_explorer_yield", ctypes.CDLL(None).sched_yield)

_claim_lock = threading.Lock()
_alarms: list[threading.Event] = []  # one for each helper thread, which wakes it


def _forget_threads() -> None:
    """Start afresh in a forked process, which has none of its parent's threads."""
    global _claim_lock
    _claim_lock = threading.Lock()
    _alarms.clear()
    _board[:] = 0


if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(after_in_child=_forget_threads)


@contextmanager
def claimed(count: int) -> Iterator[int]:
    """Reserve the board for `count` threads, and yield that number, or 1 if it is taken."""
    lock = _claim_lock
    if count <= 1 or not lock.acquire(blocking=False):
        yield 1
        return
    try:
        while len(_alarms) < count - 1:
            compile_helper()
            alarm = threading.Event()
            threading.Thread(target=_help_when_woken, args=(alarm,), daemon=True).start()
            _alarms.append(alarm)
        _board[_IS_CLAIMED] = 1
        for alarm in _alarms[: count - 1]:
            alarm.set()
        yield count
    finally:
        _board[_IS_CLAIMED] = 0
        lock.release()


def compile_helper() -> None:
    """Compile the helper threads' kernel on this thread, where that can be interrupted."""
    _help(_board, 0)


def _help_when_woken(alarm: threading.Event) -> None:
    while alarm.wait():
        alarm.clear()
        _help(_board, _YIELDS_BEFORE_SLEEPING)


@kernel
def _help(board: Ints, patience: int) -> None:
    """Run blocks until the board has been unclaimed for as long as `patience` yields take."""
    yields = 0
    while yields < patience:
        for _ in range(_LOOKS_BEFORE_YIELDING):
            _run_untaken_blocks(board)
        _yield_core()
        yields = 0 if atomic_load(board, _IS_CLAIMED) else yields + 1


@inline
def _run_untaken_blocks(board: Ints) -> None:
    while atomic_load(board, _UNTAKEN) > 0:
        # The task stays on the board until this block has finished, so it is safe to read now.
        block = atomic_add(board, _UNTAKEN, -1)
        if block > 0:
            run_task((board[_FUNCTION], board[_ARGUMENTS]), block, board[_BLOCKS])
            atomic_add(board, _FINISHED, 1)


@helper
def run_together(task: tuple[int, int], blocks: int) -> None:
    """Run every block of a task, with whatever help there is. The caller must hold the board."""
    board = _the_board()
    board[_FUNCTION], board[_ARGUMENTS] = task
    board[_BLOCKS], board[_FINISHED] = blocks, 1
    atomic_store(board, _UNTAKEN, blocks - 1)
    run_task(task, 0, blocks)
    _run_untaken_blocks(board)
    looks = 1
    while atomic_load(board, _FINISHED) < blocks:
        looks += 1
        if not looks % _LOOKS_BEFORE_YIELDING:
            _yield_core()

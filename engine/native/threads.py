"""Who may use numba's threads.

Without OpenMP, two threads inside parallel code abort the whole process. So one fit at a time
holds the threads, and any other runs the same block helpers alone, with the same result.
A forked process always does, since OpenMP's threads do not survive a fork and it cannot start more.
"""

import multiprocessing
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import numba

from engine.native.intrinsics import do_task, task_maker
from engine.native.jit import helper, inline, parallel

# Below this many rows a block does not repay waking a thread.
MIN_BLOCK_ROWS = 1024
# A smaller table fits in one core's cache, and sharing its rows out only slows a tree down.
MIN_SHARED_CELLS = 1_000_000

_holder = threading.Lock()

Item = TypeVar("Item")
Result = TypeVar("Result")


_available: int = numba.config.NUMBA_NUM_THREADS


def _note_fork() -> None:
    global _is_forked
    _is_forked = True


# The parent may have started OpenMP through another library, and never have imported this one.
_is_forked = bool(multiprocessing.parent_process()) and multiprocessing.get_start_method() == "fork"
if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(after_in_child=_note_fork)


def use_one_thread() -> None:
    """Keep every fit in this process to one thread, where several people are served at once."""
    global _available
    _available = 1


def thread_count(n_jobs: int | None) -> int:
    """None, 0 and -1 ask for all; -2 for all but one."""
    available, asked = _available, n_jobs or -1
    return min(asked, available) if asked > 0 else max(1, available + 1 + asked)


def map_in_order(
    task: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> Iterator[Result]:
    """`map` on a pool, for tasks that run serial kernels. It works only a little ahead."""
    if (count := thread_count(n_jobs)) <= 1:
        yield from map(task, items)
        return
    pool, pending = ThreadPoolExecutor(count), deque[Future[Result]]()
    try:
        for item in items:
            pending.append(pool.submit(task, item))
            if len(pending) > 2 * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def claim(n_jobs: int | None) -> Iterator[int]:
    """Yield how many threads the caller may use."""
    # Also starts the threading layer, which a kernel loaded from the cache expects to find.
    previous, count = numba.get_num_threads(), thread_count(n_jobs)
    if count <= 1 or _is_forked or not _holder.acquire(blocking=False):
        yield 1
        return
    try:
        numba.set_num_threads(count)
        yield count
    finally:
        numba.set_num_threads(previous)
        _holder.release()


@inline
def block_count(rows: int, threads: int) -> int:
    return max(1, min(threads, rows // MIN_BLOCK_ROWS))


@inline
def block_bounds(rows: int, block: int, blocks: int) -> tuple[int, int]:
    return rows * block // blocks, rows * (block + 1) // blocks


@parallel
def _do_on_threads(task: tuple[int, int], blocks: int) -> None:
    """The only parallel loop. Each that held its own work would take seconds to compile."""
    for block in numba.prange(blocks):
        do_task(task, block, blocks)


def in_blocks(work: Callable[..., None]) -> Callable[..., None]:
    """Compile `work(block, blocks, ...)` into a helper `(blocks, ...)` that does every block.

    Each has a thread of its own, so ask for several only under a `claim`.
    """
    make_task = task_maker(helper(work))

    @inline
    def do_all(blocks: int, *arguments: Any) -> None:
        task = make_task(arguments)
        if blocks > 1:
            _do_on_threads(task, blocks)
        else:
            do_task(task, 0, blocks)

    return do_all

"""Running work on several threads, and deciding which fit may use numba's threads.

Without OpenMP, two threads that enter parallel code together abort the whole process. So one fit at
a time claims numba's threads, and any other runs the same blocks one after another, with the same
result. A forked process always runs them that way, since OpenMP's threads do not survive a fork and
cannot be started again.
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

from engine.native.jit import helper, inline, parallel
from engine.native.numba_internals import run_task, task_maker

# A block of fewer rows takes less time than waking a thread for it.
MIN_BLOCK_ROWS = 1024
# A smaller table fits in one core's cache, and dividing its rows among threads slows a tree down.
MIN_SHARED_CELLS = 250_000

_claim_lock = threading.Lock()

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
    """Limit every fit in this process to one thread, as a server with many visitors needs."""
    global _available
    _available = 1


def thread_count(n_jobs: int | None) -> int:
    """Return the threads that `n_jobs` asks for: all for None, 0 or -1, and all but one for -2."""
    available, asked = _available, n_jobs or -1
    return min(asked, available) if asked > 0 else max(1, available + 1 + asked)


def map_in_order(
    task: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> Iterator[Result]:
    """Do as `map` does on a thread pool, for tasks whose kernels use one thread each.

    Only a few tasks are started ahead of the consumer, which limits the results held in memory.
    """
    if (count := thread_count(n_jobs)) <= 1:
        yield from map(task, items)
        return
    pool = ThreadPoolExecutor(count)
    pending = deque[Future[Result]]()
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
    """Reserve numba's threads, and yield how many the caller may use: 1 if they are taken."""
    # This call also starts numba's threading layer, which a kernel loaded from the cache needs.
    previous = numba.get_num_threads()
    count = thread_count(n_jobs)
    if count <= 1 or _is_forked or not _claim_lock.acquire(blocking=False):
        yield 1
        return
    try:
        numba.set_num_threads(count)
        yield count
    finally:
        numba.set_num_threads(previous)
        _claim_lock.release()


@inline
def block_count(rows: int, threads: int) -> int:
    """Return how many blocks these rows are worth dividing into."""
    return max(1, min(threads, rows // MIN_BLOCK_ROWS))


@inline
def block_bounds(rows: int, block: int, blocks: int) -> tuple[int, int]:
    """Return the first row of a block and the row after its last."""
    return rows * block // blocks, rows * (block + 1) // blocks


@parallel
def _run_on_threads(task: tuple[int, int], blocks: int) -> None:
    """Run each block of a task on a thread of its own.

    This is the only parallel loop in the engine, because each one takes seconds to compile.
    """
    for block in numba.prange(blocks):
        run_task(task, block, blocks)


def in_blocks(work: Callable[..., None]) -> Callable[..., None]:
    """Compile `work(block, blocks, ...)` into a helper `(blocks, ...)` that runs every block.

    Each block gets a thread of its own, so ask for more than one only inside a `claim`.
    """
    make_task = task_maker(helper(work))

    @inline
    def run_all(blocks: int, *arguments: Any) -> None:
        task = make_task(arguments)
        if blocks > 1:
            _run_on_threads(task, blocks)
        else:
            run_task(task, 0, blocks)

    return run_all

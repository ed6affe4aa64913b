"""Running work on several threads: whole tasks on a pool, or the blocks of a kernel on the `team`.

One fit at a time claims the team. Any other runs on one thread, with the same result.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import numba

from engine.native import team
from engine.native.jit import helper, inline
from engine.native.numba_internals import run_task, task_maker

# A block of fewer rows takes less time than waking a thread for it.
MIN_BLOCK_ROWS = 1024
# A smaller table fits in one core's cache, and dividing its rows among threads slows a tree down.
MIN_SHARED_CELLS = 150_000

Item = TypeVar("Item")
Result = TypeVar("Result")


_available: int = numba.config.NUMBA_NUM_THREADS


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


def claim(n_jobs: int | None) -> AbstractContextManager[int]:
    """Reserve the team, and give how many threads the caller may use: 1 if it is taken."""
    return team.claimed(thread_count(n_jobs))


@inline
def block_count(rows: int, threads: int) -> int:
    """Return how many blocks these rows are worth dividing into."""
    return max(1, min(threads, rows // MIN_BLOCK_ROWS))


@inline
def block_bounds(rows: int, block: int, blocks: int) -> tuple[int, int]:
    """Return the first row of a block and the row after its last."""
    return rows * block // blocks, rows * (block + 1) // blocks


def in_blocks(work: Callable[..., None]) -> Callable[..., None]:
    """Compile `work(block, blocks, ...)` into a helper `(blocks, ...)` that runs every block.

    The team shares the blocks, so ask for more than one only inside a `claim`.
    """
    make_task = task_maker(helper(work))

    @inline
    def run_all(blocks: int, *arguments: Any) -> None:
        task = make_task(arguments)
        if blocks > 1:
            team.run_together(task, blocks)
        else:
            run_task(task, 0, blocks)

    return run_all

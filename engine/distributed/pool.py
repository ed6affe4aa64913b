"""A worker pool, and the simplest one: a single worker in this process, with its rows on disk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

from engine import progress
from engine.distributed.array_store import temporary_disk_store
from engine.distributed.worker import EncodedBatch, Worker

# The share of a fit's progress that is given to reading the rows.
READING_SHARE = 0.3

Result = TypeVar("Result")


class WorkerPool(Protocol):
    """The workers that hold a table's rows between them."""

    def call(self, method: Callable[..., Result], *arguments: Any) -> list[Result]:
        """Call a method of `Worker` on every worker. Return all their results, or raise."""


class _LocalPool:
    """A pool of one worker, in this process."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def call(self, method: Callable[..., Result], *arguments: Any) -> list[Result]:
        return [method(self._worker, *arguments)]


@contextmanager
def local_pool(
    read: Callable[[Any], Iterable[EncodedBatch]], pieces: Sequence[Any], n_jobs: int | None
) -> Iterator[WorkerPool]:
    """Read the pieces of a table one after another, and yield a pool that has them on disk."""
    with temporary_disk_store() as store:
        worker = Worker(store, n_jobs)
        for number, piece in enumerate(pieces):
            worker.add_partition(number, read(piece))
            progress.report(READING_SHARE * (number + 1) / len(pieces))
        yield _LocalPool(worker)

"""A worker pool, and the simplest one: a single worker in this process, with its rows on disk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

from engine import progress
from engine.distributed.array_store import temporary_disk_store
from engine.distributed.worker import EncodedBatch, Worker
from engine.errors import InputError

# The share of a fit's progress that is given to reading the rows.
READING_SHARE = 0.3

# How often one step of a fit is tried. A step that keeps losing workers is probably what ends them.
_ATTEMPTS = 4

Result = TypeVar("Result")


class WorkerLostError(InputError):
    """A worker has gone, and its rows and scores with it."""

    def __init__(self, *_: object) -> None:
        super().__init__(
            "Workers were lost again and again, so no model was made. See whether they run out of "
            "memory, and whether Dask can compute their partitions again."
        )


class WorkerPool(Protocol):
    """The workers that hold a table's rows between them."""

    def call(self, method: Callable[..., Result], *arguments: Any) -> list[Result]:
        """Call a method of `Worker` on every worker. Return all their results, or raise."""

    def restart(self) -> None:
        """Replace the workers by new ones, which hold the batches as they were first read."""


def retrying(step: Callable[[], Result], recover: Callable[[], object]) -> Result:
    """Return the result of `step`. Whenever a worker is lost, call `recover` and try again."""
    attempt = 1
    while True:
        try:
            if attempt > 1:
                recover()
            return step()
        except WorkerLostError:
            if attempt == _ATTEMPTS:
                raise
        attempt += 1


class _LocalPool:
    """A pool of one worker, in this process."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def call(self, method: Callable[..., Result], *arguments: Any) -> list[Result]:
        return [method(self._worker, *arguments)]

    def restart(self) -> None:
        raise AssertionError("A worker in this process is never lost.")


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

"""Holders on the workers of a Dask cluster. This is the only module that imports Dask.

Dask places and reads the partitions. Each worker then gets one actor, which keeps its rows and
their scores. That state cannot be made again, so a fit that loses a worker fails.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine import progress
from engine.data.frames import is_dask
from engine.distributed.array_store import Cupboard
from engine.distributed.learner import Crew
from engine.distributed.sources import READING_SHARE, Preparer, prepared
from engine.distributed.worker import Holder, Taken
from engine.errors import InputError

try:
    import dask
    import dask.array
    import distributed
except ImportError as error:
    raise InputError('This needs Dask. In the project’s folder: pip install ".[dask]"') from error

_POLL_SECONDS = 0.5
_CONNECT_SECONDS = 10
_LOST = (
    "A worker was lost during the fit, so no model was made. Fit again on the workers that remain."
)


@contextmanager
def connected(address: str) -> Iterator[Any]:
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, direct_to_workers=True)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}.") from error
    with client:
        yield client


def _partitions(given: Any) -> list[Any]:
    if isinstance(given, dask.array.Array):
        return list(np.ravel(given.rechunk(dict.fromkeys(range(1, given.ndim), -1)).to_delayed()))
    # Tuning joins Parquet files, the more the fewer columns are read, so X and y would differ.
    with dask.config.set({"optimization.tune.active": False}):
        return list(given.to_delayed())


@dataclass(frozen=True, eq=False)
class InDask:
    X: Any
    y: Any
    weights: Any

    @contextmanager
    def held(self, prepare: Preparer, n_jobs: int | None) -> Iterator[Crew]:
        given = [self.X, self.y, *([] if self.weights is None else [self.weights])]
        if not all(map(is_dask, given)) or len({len(_partitions(one)) for one in given}) > 1:
            raise InputError(
                "y and sample_weight must be Dask collections with the partitions of X."
            )
        try:
            client = distributed.get_client()
        except ValueError as error:
            raise InputError(
                "Start a dask.distributed.Client before fitting to Dask data."
            ) from error
        parts = list(map(_partitions, given))
        weights = parts[2] if len(parts) > 2 else [None] * len(parts[0])
        own = dask.delayed(prepare, traverse=False)
        tasks = [
            dask.delayed(prepared)(own, *batch) for batch in zip(*parts[:2], weights, strict=True)
        ]
        with holding(client, client.compute(tasks), n_jobs) as crew:
            yield crew


def reading(
    client: Any, read: Callable[[Any], Iterator[Taken]], pieces: Sequence[Any]
) -> list[Any]:
    return client.map(lambda piece: list(read(piece)), pieces, key="read", pure=False)


class _Actor:
    """Dask may make a lost actor anew. Counting the calls keeps that one from answering."""

    def __init__(self, batches: dict[int, list[Taken]], n_jobs: int | None) -> None:
        self._holder, self._calls = Holder(Cupboard(), n_jobs), 0
        for piece, own in batches.items():
            self._holder.take(piece, own)

    def call(self, number: int, name: str, *arguments: Any) -> Any:
        if number != self._calls:
            raise InputError(_LOST)
        self._calls += 1
        return getattr(self._holder, name)(*arguments)


class _Crew:
    def __init__(self, client: Any) -> None:
        self._client, self.workers, self._calls = client, set[str](), 0
        self.actors: list[Any] = []

    def __call__(self, name: str, *arguments: Any) -> list[Any]:
        self._calls += 1
        try:
            calls = [actor.call(self._calls - 1, name, *arguments) for actor in self.actors]
        except RuntimeError as error:
            raise InputError(_LOST) from error
        return list(map(self.result, calls))

    def result(self, call: Any) -> Any:
        while True:
            try:
                with suppress(TimeoutError):
                    return call.result(_POLL_SECONDS)
            except Exception as error:
                is_cut_off = isinstance(
                    error, OSError | distributed.KilledWorker | distributed.CancelledError
                )
                if is_cut_off or self._has_lost_one():
                    raise InputError(_LOST) from error
                raise
            if self._has_lost_one():
                raise InputError(_LOST)

    def _has_lost_one(self) -> bool:
        return not self.workers <= self._client.nthreads().keys()


@contextmanager
def holding(client: Any, batches: list[Any], n_jobs: int | None) -> Iterator[Crew]:
    """`batches` are futures, which it lets go of. Until they are done, a lost one is redone."""
    actors, crew = list[Any](), _Crew(client)
    try:
        _await_all(client, batches)
        by_worker, homes = defaultdict[str, dict[int, Any]](dict), client.who_has(batches)
        for piece, batch in enumerate(batches):
            if not homes.get(batch.key):
                raise InputError(_LOST)
            by_worker[homes[batch.key][0]][piece] = batch
        crew.workers, threads = set(by_worker), client.nthreads()
        for worker, own in by_worker.items():
            jobs = n_jobs or threads.get(worker)
            actors.append(
                client.submit(_Actor, own, jobs, actor=True, workers=[worker], pure=False)
            )
        crew.actors += map(crew.result, actors)
        for batch in batches:
            batch.release()
        yield crew
    finally:
        for batch in batches:
            batch.release()
        with suppress(OSError):  # the scheduler itself may have gone
            client.cancel(actors, force=True)


def _await_all(client: Any, batches: list[Any]) -> None:
    while not all(batch.done() for batch in batches):
        if not client.nthreads():
            raise InputError("The cluster has no workers. Start some, and fit again.")
        with suppress(TimeoutError):
            distributed.wait(batches, _POLL_SECONDS)
        progress.report(READING_SHARE * sum(batch.done() for batch in batches) / len(batches))
        if any(batch.status == "error" for batch in batches):
            break
    for batch in batches:
        if batch.status == "cancelled":
            raise InputError(_LOST)
        if batch.status == "error":
            error = batch.exception()
            raise InputError(_LOST) if isinstance(error, distributed.KilledWorker) else error


def mapped(predict: Callable[[Any], Any], X: Any, example: Any) -> Any:
    """A lazy array of each partition's predictions, shaped as in `example`."""
    own = dask.delayed(predict, traverse=False)
    parts = _partitions(X)
    lengths = X.chunks[0] if isinstance(X, dask.array.Array) else [np.nan] * len(parts)
    blocks = [
        dask.array.from_delayed(
            dask.delayed(_predicted)(own, part, example[:0]),
            (length, *example.shape[1:]),
            example.dtype,
        )
        for part, length in zip(parts, lengths, strict=True)
    ]
    return dask.array.concatenate(blocks, allow_unknown_chunksizes=True)


def _predicted(predict: Callable[[Any], Any], part: Any, empty: Any) -> Any:
    return predict(part) if part.shape[0] else empty

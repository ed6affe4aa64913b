"""A worker pool on a Dask cluster, and predictions for Dask collections.

Dask places and reads the partitions. Each Dask worker then gets one actor, which keeps its rows and
their scores. That state cannot be made again, so a fit that loses a worker fails.

Dask is optional and slow to load, so this module imports it only on use. No other module does.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from engine import progress
from engine.data.frames import is_dask
from engine.distributed.array_store import ArrayStore
from engine.distributed.pool import READING_SHARE, Result, WorkerPool
from engine.distributed.worker import EncodedBatch, Preparer, Worker, encode_batch
from engine.errors import InputError

_POLL_SECONDS = 0.5
_CONNECT_SECONDS = 10
_WORKER_LOST = (
    "A worker was lost during the fit, so no model was made. Fit again on the workers that remain."
)


def _dask() -> Any:
    """Return the `dask` package, with `dask.array` and `dask.distributed` loaded."""
    try:
        import dask.array
        import dask.distributed
    except ImportError as error:
        message = 'This needs Dask. In the project’s folder: pip install ".[dask]"'
        raise InputError(message) from error
    return dask


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Yield a Dask client for the scheduler at this address."""
    make_client = _dask().distributed.Client
    try:
        client = make_client(address, timeout=_CONNECT_SECONDS, direct_to_workers=True)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}.") from error
    with client:
        yield client


def _partitions(collection: Any) -> list[Any]:
    """Return a delayed object for each partition of an array, a frame or a series."""
    dask = _dask()
    if isinstance(collection, dask.array.Array):
        whole_rows = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
        return list(np.ravel(whole_rows.to_delayed()))
    # Tuning joins Parquet files, the more the fewer columns are read, so X and y would differ.
    with dask.config.set({"optimization.tune.active": False}):
        return list(collection.to_delayed())


@contextmanager
def pool_for_collections(
    X: Any, y: Any, weights: Any, prepare: Preparer, n_jobs: int | None
) -> Iterator[WorkerPool]:
    """Have the current client's workers encode Dask collections, and yield the pool."""
    dask = _dask()
    given = [X, y] if weights is None else [X, y, weights]
    partitions = list(map(_partitions, given)) if all(map(is_dask, given)) else []
    if len(set(map(len, partitions))) != 1:
        raise InputError("y and sample_weight must be Dask collections with the partitions of X.")
    try:
        client = dask.distributed.get_client()
    except ValueError as error:
        raise InputError("Start a dask.distributed.Client before fitting to Dask data.") from error
    if weights is None:
        partitions.append([None] * len(partitions[0]))
    delayed_prepare = dask.delayed(prepare, traverse=False)
    tasks = [
        dask.delayed(encode_batch)(delayed_prepare, *batch)
        for batch in zip(*partitions, strict=True)
    ]
    with _pool_holding(client, client.compute(tasks), n_jobs) as pool:
        yield pool


@contextmanager
def pool_for_pieces(
    client: Any,
    read: Callable[[Any], Iterable[EncodedBatch]],
    pieces: Sequence[Any],
    n_jobs: int | None,
) -> Iterator[WorkerPool]:
    """Have a client's workers read the pieces of a table, and yield the pool."""
    futures = client.map(lambda piece: list(read(piece)), pieces, key="read", pure=False)
    with _pool_holding(client, futures, n_jobs) as pool:
        yield pool


class _Actor:
    """Runs a `Worker` on a Dask worker.

    Dask may make a lost actor anew, without its scores. Calls are numbered, so that such an actor
    notices that it has missed some, and fails.
    """

    def __init__(self, partitions: dict[int, list[EncodedBatch]], n_jobs: int | None) -> None:
        self._worker = Worker(ArrayStore(), n_jobs)
        self._calls = 0
        for number, batches in partitions.items():
            self._worker.add_partition(number, batches)

    def call(self, number: int, method: Callable[..., Result], *arguments: Any) -> Result:
        if number != self._calls:
            raise InputError(_WORKER_LOST)
        self._calls += 1
        return method(self._worker, *arguments)


class _DaskPool:
    """A pool of one actor on each Dask worker that has rows."""

    def __init__(self, client: Any, addresses: set[str], actor_futures: list[Any]) -> None:
        self._client = client
        self._addresses = addresses
        self._calls = 0
        self._actors = list(map(self._wait_for, actor_futures))

    def call(self, method: Callable[..., Result], *arguments: Any) -> list[Result]:
        number, self._calls = self._calls, self._calls + 1
        try:
            futures = [actor.call(number, method, *arguments) for actor in self._actors]
        except RuntimeError as error:
            raise InputError(_WORKER_LOST) from error
        return list(map(self._wait_for, futures))

    def _wait_for(self, future: Any) -> Any:
        """Return a future's result, checking meanwhile that no worker has gone."""
        distributed = _dask().distributed
        while True:
            try:
                with suppress(TimeoutError):
                    return future.result(_POLL_SECONDS)
            except Exception as error:
                is_cut_off = isinstance(
                    error, OSError | distributed.KilledWorker | distributed.CancelledError
                )
                if is_cut_off or self._has_lost_a_worker():
                    raise InputError(_WORKER_LOST) from error
                raise
            if self._has_lost_a_worker():
                raise InputError(_WORKER_LOST)

    def _has_lost_a_worker(self) -> bool:
        return not self._addresses <= self._client.nthreads().keys()


@contextmanager
def _pool_holding(client: Any, futures: list[Any], n_jobs: int | None) -> Iterator[WorkerPool]:
    """Give each partition's encoded batches to an actor on the Dask worker that has them.

    Until all the futures are done, Dask computes a lost one again. They are then released.
    """
    actor_futures: list[Any] = []
    try:
        _wait_for_partitions(client, futures)
        locations = client.who_has(futures)
        by_address = defaultdict[str, dict[int, Any]](dict)
        for number, future in enumerate(futures):
            if not locations.get(future.key):
                raise InputError(_WORKER_LOST)
            by_address[locations[future.key][0]][number] = future
        threads = client.nthreads()
        for address, partitions in by_address.items():
            jobs = n_jobs or threads.get(address)
            actor_futures.append(
                client.submit(_Actor, partitions, jobs, actor=True, workers=[address], pure=False)
            )
        pool = _DaskPool(client, set(by_address), actor_futures)
        for future in futures:
            future.release()
        yield pool
    finally:
        for future in futures:
            future.release()
        with suppress(OSError):  # the scheduler itself may have gone
            client.cancel(actor_futures, force=True)


def _wait_for_partitions(client: Any, futures: list[Any]) -> None:
    """Report progress until every partition is read, and raise the error of any that failed."""
    distributed = _dask().distributed
    while not all(future.done() for future in futures):
        if not client.nthreads():
            raise InputError("The cluster has no workers. Start some, and fit again.")
        with suppress(TimeoutError):
            distributed.wait(futures, _POLL_SECONDS)
        progress.report(READING_SHARE * sum(future.done() for future in futures) / len(futures))
        if any(future.status == "error" for future in futures):
            break
    for future in futures:
        if future.status == "cancelled":
            raise InputError(_WORKER_LOST)
        if future.status == "error":
            error = future.exception()
            raise InputError(_WORKER_LOST) if isinstance(error, distributed.KilledWorker) else error


def predict_partitions(predict: Callable[[Any], Any], X: Any, example: Any) -> Any:
    """Return a lazy array of each partition's predictions, with the type and width of `example`."""
    dask = _dask()
    delayed_predict = dask.delayed(predict, traverse=False)
    partitions = _partitions(X)
    lengths = X.chunks[0] if isinstance(X, dask.array.Array) else [np.nan] * len(partitions)
    blocks = [
        dask.array.from_delayed(
            dask.delayed(_predict_unless_empty)(delayed_predict, partition, example[:0]),
            (length, *example.shape[1:]),
            example.dtype,
        )
        for partition, length in zip(partitions, lengths, strict=True)
    ]
    return dask.array.concatenate(blocks, allow_unknown_chunksizes=True)


def _predict_unless_empty(predict: Callable[[Any], Any], partition: Any, empty: Any) -> Any:
    return predict(partition) if partition.shape[0] else empty

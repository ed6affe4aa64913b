"""Dask collections and clients: handing their rows to a worker pool, and predicting for them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from engine.data.frames import is_dask
from engine.distributed.dask_pool import import_dask, open_dask_pool
from engine.distributed.pool import WorkerPool
from engine.distributed.worker import EncodedBatch, Preparer, encode_batch
from engine.errors import InputError

_CONNECT_SECONDS = 10


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Yield a Dask client for the scheduler at this address."""
    make_client = import_dask().distributed.Client
    try:
        client = make_client(address, timeout=_CONNECT_SECONDS, direct_to_workers=True)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}.") from error
    with client:
        yield client


def _partitions(collection: Any) -> list[Any]:
    """Return a delayed object for each partition of an array, a frame or a series."""
    dask = import_dask()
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
    dask = import_dask()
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
    with open_dask_pool(client, partial(client.compute, tasks), n_jobs) as pool:
        yield pool


@contextmanager
def pool_for_pieces(
    client: Any,
    read: Callable[[Any], Iterable[EncodedBatch]],
    pieces: Sequence[Any],
    n_jobs: int | None,
) -> Iterator[WorkerPool]:
    """Have a client's workers read the pieces of a table, and yield the pool."""
    submit = partial(client.map, lambda piece: list(read(piece)), pieces, key="read", pure=False)
    with open_dask_pool(client, submit, n_jobs) as pool:
        yield pool


def predict_partitions(predict: Callable[[Any], Any], X: Any, example: Any) -> Any:
    """Return a lazy array of each partition's predictions, with the type and width of `example`."""
    dask = import_dask()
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

"""The kinds of table that are not in memory, and how each hands its rows to a worker pool."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import pandas as pd

from engine.data.frames import is_dask
from engine.data.reading.large import LargeTable, PieceReader
from engine.data.reading.pieces import Piece
from engine.distributed import cluster
from engine.distributed.pool import WorkerPool, local_pool
from engine.distributed.worker import EncodedBatch, Preparer, encode_batch
from engine.errors import InputError

# X, y and the weights.
Batch = tuple[Any, Any, Any]


class PartitionSource(Protocol):
    """A table whose rows come in partitions."""

    def open_pool(
        self, prepare: Preparer, n_jobs: int | None
    ) -> AbstractContextManager[WorkerPool]:
        """Return a context in which a pool of workers holds the encoded rows."""


@dataclass(frozen=True, eq=False)
class DaskSource:
    """Dask collections that have the same partitions."""

    X: Any
    y: Any
    weights: Any

    def open_pool(
        self, prepare: Preparer, n_jobs: int | None
    ) -> AbstractContextManager[WorkerPool]:
        return cluster.pool_for_collections(self.X, self.y, self.weights, prepare, n_jobs)


@dataclass(frozen=True)
class FileSource:
    """A scanned table. It is read here and kept on disk, or with a Dask client by its workers."""

    table: LargeTable
    names: list[str]  # the columns to read
    to_batch: Callable[[pd.DataFrame], Batch]  # makes X, y and the weights from those columns
    client: Any = None

    @classmethod
    def named(cls, table: LargeTable, target: Any, weights: Any) -> "FileSource":
        """Take the target and the weights from these columns, and all the others as inputs."""
        if not (isinstance(target, str) and isinstance(weights, str | None)):
            raise InputError("With a scanned table, y and sample_weight are names of its columns.")
        special = [target] if weights is None else [target, weights]
        table.check_has(*special)
        inputs = [name for name in table.columns if name not in special]
        names = list(dict.fromkeys(inputs + special))
        return cls(table, names, partial(_batch_by_names, inputs, target, weights))

    def open_pool(
        self, prepare: Preparer, n_jobs: int | None
    ) -> AbstractContextManager[WorkerPool]:
        read = partial(_read_piece, self.table.reader, self.names, self.to_batch, prepare)
        if self.client:
            return cluster.pool_for_pieces(self.client, read, self.table.pieces, n_jobs)
        return local_pool(read, self.table.pieces, n_jobs)


def _batch_by_names(
    inputs: list[str], target: str, weights: str | None, frame: pd.DataFrame
) -> Batch:
    frame = frame[frame[target].notna()]
    return frame[inputs], frame[target], None if weights is None else frame[weights]


def _read_piece(
    reader: PieceReader,
    names: list[str],
    to_batch: Callable[[pd.DataFrame], Batch],
    prepare: Preparer,
    piece: Piece,
) -> Iterator[EncodedBatch]:
    """Yield the encoded batches of one piece of a file, each with the warnings about its cells."""
    for table in reader.tables(piece, names):
        warnings = [
            note for note in table.remarks if note.is_warning and note.column and not note.sentinel
        ]
        yield from encode_batch(prepare, *to_batch(table.frame), warnings)


def source_of(X: Any, y: Any, weights: Any) -> PartitionSource | None:
    """Return the source for the arguments of `fit`, or None if the rows are in memory."""
    if isinstance(X, FileSource):
        return X
    if isinstance(X, LargeTable):
        return FileSource.named(X, y, weights)
    return DaskSource(X, y, weights) if is_dask(X) else None

"""Tables that lie in parts, and how their rows get to holders."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
import pandas as pd

from engine import progress
from engine.data.frames import is_dask
from engine.data.reading.large import LargeTable, PieceReader
from engine.data.reading.notes import Note
from engine.data.reading.pieces import Piece
from engine.data.training import Training
from engine.distributed.array_store import on_disk
from engine.distributed.learner import Crew
from engine.distributed.partition_statistics import Survey
from engine.distributed.worker import Holder, Taken
from engine.errors import InputError

# Of the progress of a fit.
READING_SHARE = 0.3

# X, y and weights.
Batch = tuple[Any, Any, Any]
Preparer = Callable[[Any, Any, Any], Training]


class PartitionSource(Protocol):
    def held(self, prepare: Preparer, n_jobs: int | None) -> AbstractContextManager[Crew]:
        """While the block lasts, holders have the rows."""


def prepared(
    prepare: Preparer, X: Any, y: Any, weights: Any, doubts: Sequence[Note] = ()
) -> list[Taken]:
    """Nothing, if no row of the batch counts."""
    is_idle = len(y) == X.shape[0] and (not len(y) or (weights is not None and not np.any(weights)))
    return [] if is_idle else [(rows := prepare(X, y, weights), Survey.of(rows, doubts))]


@dataclass(frozen=True)
class FileSource:
    """They are read here and kept on disk; or with a Dask client, read and kept by its workers."""

    table: LargeTable
    names: list[str]  # the columns that `take` needs
    take: Callable[[pd.DataFrame], Batch]
    client: Any = None

    @classmethod
    def named(cls, table: LargeTable, target: Any, weights: Any) -> "FileSource":
        if not (isinstance(target, str) and isinstance(weights, str | None)):
            raise InputError("With a scanned table, y and sample_weight are names of its columns.")
        roles = [target, *([] if weights is None else [weights])]
        table.check_has(*roles)
        inputs = [name for name in table.columns if name not in roles]
        return cls(
            table, list(dict.fromkeys(inputs + roles)), partial(_by_name, inputs, target, weights)
        )

    @contextmanager
    def held(self, prepare: Preparer, n_jobs: int | None) -> Iterator[Crew]:
        pieces = self.table.pieces
        read = partial(_batches, self.table.reader, self.names, self.take, prepare)
        if self.client:
            from engine.distributed import cluster  # Dask is optional

            with cluster.holding(
                self.client, cluster.reading(self.client, read, pieces), n_jobs
            ) as crew:
                yield crew
            return
        with on_disk() as cupboard:
            holder = Holder(cupboard, n_jobs)
            for number, piece in enumerate(pieces):
                holder.take(number, read(piece))
                progress.report(READING_SHARE * (number + 1) / len(pieces))
            yield lambda name, *arguments: [getattr(holder, name)(*arguments)]


def _by_name(inputs: list[str], target: str, weights: str | None, frame: pd.DataFrame) -> Batch:
    frame = frame[frame[target].notna()]
    return frame[inputs], frame[target], None if weights is None else frame[weights]


def _batches(
    reader: PieceReader,
    names: list[str],
    take: Callable[[pd.DataFrame], Batch],
    prepare: Preparer,
    piece: Piece,
) -> Iterator[Taken]:
    for table in reader.tables(piece, names):
        doubts = [n for n in table.remarks if n.is_warning and n.column and not n.sentinel]
        yield from prepared(prepare, *take(table.frame), doubts)


def source_of(X: Any, y: Any, weights: Any) -> PartitionSource | None:
    """None for rows that are in memory."""
    if isinstance(X, FileSource):
        return X
    if isinstance(X, LargeTable):
        return FileSource.named(X, y, weights)
    if not is_dask(X):
        return None
    from engine.distributed import cluster

    return cluster.InDask(X, y, weights)

"""A worker: the rows that one process holds, and the work that it does on them.

A fit calls a worker's methods in the order in which they stand here. Batches arrive, are recoded to
the whole table's schema, and are binned into chunks. Then each round calls `start_round`, each tree
`start_tree`, and each group of splits `execute`.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from engine import progress
from engine.boosting.divergence import total_loss
from engine.boosting.ensemble import predict_member
from engine.boosting.losses import Loss
from engine.boosting.objectives import Objective
from engine.boosting.sampling import GossSampler, RowSampler
from engine.data.binned_rows import BinnedRows, bin_rows
from engine.data.binning import Binning, edge_sample, sparse_columns_of
from engine.data.edges import ValueCounts
from engine.data.reading.notes import Note
from engine.data.training import Training
from engine.distributed.array_store import ArrayStore
from engine.distributed.partition_statistics import PartitionStatistics, recode_levels
from engine.grow.histogram.commands import SPAN_SHAPE, PartialSums, TreeCommand, execute_on_rows
from engine.grow.histogram.rows import GradientScale, new_row_store
from engine.native import threads
from engine.native.arrays import Floats, Ints, frozen
from engine.tree.structure import Tree

# Batches are joined into chunks of about this size, which are worked on one at a time.
CHUNK_BYTES = 48 * 2**20

# A batch's place in the table: the number of its partition, and its own number within that.
BatchKey = tuple[int, int]
EncodedBatch = tuple[Training, PartitionStatistics]
# An estimator's `prepare`, which checks and encodes X, y and the weights.
Preparer = Callable[[Any, Any, Any], Training]


def encode_batch(
    prepare: Preparer, X: Any, y: Any, weights: Any, warnings: Sequence[Note] = ()
) -> list[EncodedBatch]:
    """Return a list of the encoded batch, which is empty if it has no rows or no weight."""
    has_no_weight = weights is not None and not np.any(weights)
    # Lengths that differ go on to `prepare`, which reports them.
    if len(y) == X.shape[0] and (not len(y) or has_no_weight):
        return []
    rows = prepare(X, y, weights)
    return [(rows, PartitionStatistics.of(rows, warnings))]


class TableDescription(NamedTuple):
    """What every worker is told about the whole table."""

    statistics: PartitionStatistics
    first_rows: dict[BatchKey, int]  # the number of each batch's first row
    class_factors: Floats  # by which the weights of each class are multiplied
    seed: int


class BoostingPlan(NamedTuple):
    """What every worker is told about the fit, once the bins are known."""

    binning: Binning
    start: Floats  # the starting scores
    objective_for: Callable[[Training], Objective]
    sampler: RowSampler


@dataclass
class _Chunk:
    """Some binned rows. Their large arrays are in the store, under keys that hold `number`."""

    number: int
    ranges: list[range]  # where its rows lie in the whole table
    binned: BinnedRows  # with empty arrays in place of the bins themselves
    spans: Ints  # see `engine.grow.histogram.commands`
    sampled: int = 0  # rows in the current round's sample


class Worker:
    """Holds a share of the table's rows with their scores, and answers for them."""

    def __init__(self, store: ArrayStore, n_jobs: int | None) -> None:
        self._store = store
        self._n_jobs = n_jobs
        self._statistics: dict[BatchKey, PartitionStatistics] = {}
        self._chunks: list[_Chunk] = []
        self._output = 0  # which output the current tree is for

    def add_partition(self, partition: int, batches: Iterable[EncodedBatch]) -> None:
        """Store the batches of one partition."""
        for number, (rows, statistics) in enumerate(batches):
            self._statistics[partition, number] = statistics
            for name in ("features", "target", "weights"):
                self._store.put((name, partition, number), getattr(rows, name))

    def batch_statistics(self) -> dict[BatchKey, PartitionStatistics]:
        """Return the statistics of every batch here."""
        return self._statistics

    def align(self, table: TableDescription) -> None:
        """Recode the classes, count the levels, and put aside the rows that set numbers' bins."""
        self._table = table
        store, whole = self._store, table.statistics
        categories = np.flatnonzero(whole.schema.level_counts).tolist()
        self._level_counts = dict.fromkeys(categories, ValueCounts.of_levels(np.zeros(0)))
        for key, batch in self._statistics.items():
            target, weights = store.pop(("target", *key)), store.pop(("weights", *key))
            if whole.classes is not None:
                codes = pd.Index(whole.classes).get_indexer(batch.classes)[target.astype(np.int64)]
                target, weights = codes * 1.0, weights * table.class_factors[codes]
            store.put(("target", *key), target)
            store.put(("weights", *key), weights)
            sample = edge_sample(table.seed, self._row_range(key), whole.rows)
            features = recode_levels(store.get(("features", *key)), batch.schema, whole.schema)
            store.put(("edge sample", *key), np.vstack([features[sample].T, weights[sample]]))
            for column, earlier in self._level_counts.items():
                counts = ValueCounts.of_levels(features[:, column])
                self._level_counts[column] = ValueCounts.merged([earlier, counts])
            progress.report(0)

    def _row_range(self, key: BatchKey) -> range:
        first = self._table.first_rows[key]
        return range(first, first + self._statistics[key].rows)

    def value_counts(self, columns: range, is_weighted: bool) -> list[ValueCounts]:
        """Count each column's values: a category's in all rows, and a number's in the sample."""
        samples = (self._store.get(("edge sample", *key)) for key in self._statistics)
        *by_column, weights = np.hstack([sample[[*columns, -1]] for sample in samples])
        return [
            self._level_counts.get(column)
            or ValueCounts.of(values, weights if is_weighted else None)
            for column, values in zip(columns, by_column, strict=True)
        ]

    def bin(self, plan: BoostingPlan, finished: Sequence[Sequence[Tree]]) -> None:
        """Replace the batches by chunks of binned rows, with their scores after these rounds."""
        self._plan = plan
        for number, keys in enumerate(groups := self._batches_by_chunk()):
            self._chunks.append(self._make_chunk(number, keys, finished))
            progress.report(number / len(groups))

    def _batches_by_chunk(self) -> list[list[BatchKey]]:
        """Return the keys of the batches that each chunk is made of."""
        plan = self._plan
        chunk_rows = CHUNK_BYTES / (2 * len(plan.binning.columns) + 24 * len(plan.start) + 32)
        groups, rows_so_far = defaultdict[tuple[int, float], list[BatchKey]](list), Counter[int]()
        for key, batch in sorted(self._statistics.items()):
            # GOSS compares the rows of a chunk, and which partitions a worker holds is chance.
            part = key[0] if isinstance(plan.sampler, GossSampler) else 0
            rows_so_far[part] += batch.rows
            groups[part, rows_so_far[part] // chunk_rows].append(key)
        return list(groups.values())

    def _make_chunk(
        self, number: int, keys: list[BatchKey], finished: Sequence[Sequence[Tree]]
    ) -> _Chunk:
        """Bin these batches, and store them as one chunk with its scores."""
        store, schema = self._store, self._table.statistics.schema
        narrow, wide, scores = [], [], []
        for key in keys:
            store.pop(("edge sample", *key))
            features = store.pop(("features", *key))
            features = recode_levels(features, self._statistics[key].schema, schema)
            none_sparse = sparse_columns_of(features, bundles=False)
            with threads.claim(self._n_jobs) as count:
                binned = bin_rows(features, none_sparse, self._plan.binning, count)
            narrow.append(binned.by_row)
            wide.append(binned.wide)
            scores.append(np.repeat(self._plan.start[:, None], len(features), axis=1))
            for trees in finished:  # one by one, as in the fit, so that rounding is the same
                scores[-1] += [predict_member(tree, features) for tree in trees]
        by_row = np.vstack(narrow)
        store.put(("wide", number), np.hstack(wide))
        store.put(("by row", number), by_row)
        store.put(("by column", number), np.ascontiguousarray(by_row.T))
        for name in ("target", "weights"):
            store.put((name, number), np.hstack([store.pop((name, *key)) for key in keys]))
        for output, of_output in enumerate(np.hstack(scores)):
            store.put(("scores", number, output), of_output)
        no_bins = by_row[:0].copy()
        emptied = binned._replace(by_row=no_bins, by_column=no_bins, wide=binned.wide[:0].copy())
        spans = np.zeros((1, *SPAN_SHAPE), np.int64)
        return _Chunk(number, list(map(self._row_range, keys)), emptied, spans)

    def start_round(self, steps: TreeCommand, number: int) -> tuple[Floats, int]:
        """Add the last tree's steps, compute the gradients and hessians, and sample the rows.

        Return the largest gradient and hessian, and how many rows were sampled.
        """
        store, plan, whole = self._store, self._plan, self._table.statistics
        largest = np.zeros(2)
        for chunk in self._chunks:
            scores, target, weights = self._updated_scores(chunk, steps)
            rows = Training(whole.schema, None, frozen(target), weights, whole.classes, len(target))
            pairs = store.buffer(("pairs", chunk.number), (*scores.shape, 2), np.float64)
            with threads.claim(self._n_jobs) as count:
                largest_here = plan.objective_for(rows)(scores, pairs, count)
            if sample := plan.sampler.draw(self._table.seed, number, pairs, chunk.ranges):
                order, chunk.sampled = sample.apply(pairs)
                largest_here = largest_here * sample.factor
            else:
                order, chunk.sampled = np.arange(len(target), dtype=np.uint32), len(target)
            store.put(("starting order", chunk.number), order)
            for output, output_pairs in enumerate(pairs):
                store.put(("pairs", chunk.number, output), output_pairs)
            largest = np.maximum(largest, largest_here)
        return largest, sum(chunk.sampled for chunk in self._chunks)

    def start_tree(self, steps: TreeCommand, output: int, scale: GradientScale) -> PartialSums:
        """Add the last tree's steps, and return the sums of the next tree's root."""
        for chunk in self._chunks:
            self._add_steps(chunk, steps)
            starting = self._store.get(("starting order", chunk.number))
            order = self._store.buffer(("order", chunk.number), starting.shape, np.uint32)
            order[:] = starting
            self._store.put(("order", chunk.number), order)
            chunk.spans[0] = (0, chunk.sampled), (chunk.sampled, len(order))
        self._output = output
        return self.execute(TreeCommand(builds_root=True), scale)

    def execute(self, command: TreeCommand, scale: GradientScale) -> PartialSums:
        """Carry out a command on every chunk. The summed result is valid until the next call."""
        return add_up(self._execute_on_chunk(chunk, command, scale) for chunk in self._chunks)

    def loss_and_weight(self, steps: TreeCommand, loss: Loss) -> Floats:
        """Add the last tree's steps, and return the total loss and weight of the rows here."""
        totals = np.zeros(2)
        for chunk in self._chunks:
            scores, target, weights = self._updated_scores(chunk, steps)
            totals += total_loss(loss, scores, target, weights), weights.sum()
        return totals

    def _add_steps(self, chunk: _Chunk, steps: TreeCommand) -> None:
        if len(steps.leaves):
            self._execute_on_chunk(chunk, steps, GradientScale(1.0, 1.0))

    def _updated_scores(self, chunk: _Chunk, steps: TreeCommand) -> tuple[Floats, Floats, Floats]:
        """Add the last tree's steps, and return the chunk's scores, target and weights."""
        self._add_steps(chunk, steps)
        get, outputs = self._store.get, range(len(self._plan.start))
        by_output = [get(("scores", chunk.number, output)) for output in outputs]
        scores = self._store.buffer("scores", (len(outputs), len(by_output[0])), np.float64)
        return (
            np.stack(by_output, out=scores),
            get(("target", chunk.number)),
            get(("weights", chunk.number)),
        )

    def _execute_on_chunk(
        self, chunk: _Chunk, command: TreeCommand, scale: GradientScale
    ) -> PartialSums:
        """Load a chunk's arrays, run the kernel, and store those that the command changes."""
        spans_needed = 2 * command.splits["node"].max(initial=0) + 4
        if len(chunk.spans) < spans_needed:
            chunk.spans = np.resize(chunk.spans, (2 * spans_needed, *SPAN_SHAPE))
        counts, binning = np.zeros(len(command.splits) or 2, np.int64), self._plan.binning
        with ExitStack() as stack:

            def load(name: str, *more: int, is_changed: bool = False) -> Any:
                key = name, chunk.number, *more
                if is_changed:
                    return stack.enter_context(self._store.editing(key))
                return self._store.get(key)

            count = stack.enter_context(threads.claim(self._n_jobs))
            binned = chunk.binned._replace(
                by_row=load("by row"), by_column=load("by column"), wide=load("wide")
            )
            order = load("order", is_changed=len(command.splits) > 0)
            pairs = load("pairs", self._output, is_changed=command.builds_root)
            scores = load("scores", self._output, is_changed=len(command.leaves) > 0)

            def allocate(name: str, shape: tuple[int, ...], dtype: Any) -> Any:
                # The first chunk's histograms are still needed while the others' are added to them.
                return self._store.buffer((name, "work", chunk.number > 0), shape, dtype)

            rows = new_row_store(binned, order, command.histogram_count, binning, count, allocate)
            rows = rows.for_tree(pairs, scores, count)
            execute_on_rows(rows, scale, binning.columns, command, chunk.spans, counts)
        return PartialSums(counts, rows.histograms[: command.histogram_count])


def add_up(results: Iterable[PartialSums]) -> PartialSums:
    """Return the sum of one or more results, holding only one of them at a time."""
    return reduce(lambda total, result: PartialSums(*map(np.add, total, result)), results)

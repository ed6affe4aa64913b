"""The loop that grows a histogram tree. Level-wise and leaf-wise differ only in its queue's order.

`_grow` takes the next leaf from the queue, partitions its rows, builds the children's histograms,
and searches those for their own splits. Only one child is added up from its rows: the other is the
parent less that one. When workers hold the rows, `_grow` instead makes the splits that they have
replied about, and returns for more.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from engine.data.binned_rows import BinnedRows
from engine.data.binning import MAX_BINS, SORTED, Binning, histogram_size
from engine.data.training import Training
from engine.grow import tree_builder
from engine.grow.histogram import nodes, presorted
from engine.grow.histogram.best_split import evaluate_leaf
from engine.grow.histogram.rows import (
    GradientScale,
    RowStore,
    add_histogram,
    add_to_scores,
    build_histogram,
    new_row_store,
    partition_rows,
    prepare_partition,
    quantize_gradients,
    reset_row_order,
)
from engine.grow.histogram.state import HistogramSettings, HistogramState, new_buffers
from engine.grow.sorted_columns import cached_sorted_columns, select_entries
from engine.native.arrays import Floats, Ints, RowIds, frozen
from engine.native.jit import helper, inline, kernel
from engine.tree.structure import StopReason, Tree

# Open leaves keep their histograms up to this size in all; past it, children are both added up.
POOL_BYTES = 128 * 2**20

# Why `_grow` has returned.
_DONE, _NEEDS_ROOM, _NEEDS_REPLIES = range(3)


class TreeInput(NamedTuple):
    """What one tree is fitted to."""

    gradients: Floats  # (rows, 2), with the hessians; growing overwrites them
    scale: GradientScale
    # The sampled rows, and then those that only receive the tree's steps. None if all are sampled.
    order: RowIds | None
    sampled: int  # how many rows are sampled
    seed: int
    # If given, it sets each node's step from the node's rows, in place of the Newton step.
    step_of: Callable[[RowIds], float] | None = None


class SplitReplies(NamedTuple):
    """What the workers have reported about some splits, or about the root."""

    is_local: bool  # the rows are in memory, so there are no workers and no replies
    is_last: bool  # the tree is finished
    # By split.
    nodes: Ints
    left_rows: Ints
    first_histograms: Ints
    # For each split: the child with less hessian, and the other if the parent's was dropped.
    histograms: Ints


_NONE = frozen([], np.int64)
NO_REPLIES = SplitReplies(True, False, _NONE, _NONE, _NONE, _NONE.reshape(0, 0, 2))


class HistogramGrower:
    """Grows one tree after another on the same binned rows, reusing its buffers."""

    def __init__(
        self,
        training: Training,
        binning: Binning,
        binned: BinnedRows,
        settings: HistogramSettings,
        directions: Ints,
        threads: int,
    ) -> None:
        self._level_counts = binning.columns["levels"].copy()
        if (binning.columns["slot"] == SORTED).any():
            self._entries, features = cached_sorted_columns(training), training.features
        else:
            self._entries, features = np.zeros((0, 0), np.int64), frozen(np.zeros((0, 0)))
        max_open = min(settings.max_leaves, 2 ** min(settings.max_depth, 30), training.given_rows)
        slots = 2 + min(max_open, POOL_BYTES // (16 * histogram_size(binning)))
        order = np.empty(len(binned.by_row), np.uint32)
        self._store = new_row_store(binned, order, slots, binning, threads)
        builder = tree_builder.new_tree_builder(outputs=1)
        buffers = new_buffers(
            settings,
            binning,
            directions,
            binned.inferred,
            nodes=len(builder.records),
            slots=slots,
            bins=max(MAX_BINS, self._entries.shape[1]),
            threads=threads,
        )
        self.state = HistogramState(
            builder,
            buffers,
            self._store.histograms,
            presorted.new_presorted(features, self._entries),
            binning,
            settings,
            GradientScale(1.0, 1.0),
        )

    def grow(
        self,
        given: TreeInput,
        scores: Floats,
        threads: int,
        ask_workers: Callable[[], SplitReplies] | None = None,
    ) -> Tree:
        """Fit a tree to the sampled rows, and add its steps to every row's `scores`.

        If workers hold the rows, `ask_workers` is called for the root and then for open leaves.
        """
        # The kernel adds the Newton steps, which are not wanted if others replace them.
        newton_scores = np.zeros_like(scores) if given.step_of else scores
        store = self._store.for_tree(given.gradients, newton_scores, threads)
        if given.order is not None:
            store.order[:] = given.order
        exact = self.state.exact
        if len(self._entries):
            rows = np.arange(given.sampled) if given.order is None else given.order[: given.sampled]
            entries = select_entries(self._entries, rows.astype(np.int64))
            exact = exact._replace(entries=entries, pairs=store.pairs)
        self.state = state = self.state._replace(exact=exact, scale=given.scale)
        state.builder.used[0] = 0
        max_levels = int(self._level_counts.max())
        replies = ask_workers() if ask_workers else NO_REPLIES
        while (
            status := _grow(state, store, replies, given.sampled, given.seed, max_levels)
        ) != _DONE:
            if status == _NEEDS_ROOM:
                builder = tree_builder.with_room(state.builder, max_levels)
                buffers = state.buffers.with_room(len(builder.records))
                self.state = state = state._replace(builder=builder, buffers=buffers)
            elif ask_workers:
                replies = ask_workers()
        if given.step_of:
            self._replace_steps(given.step_of, scores)
        tree = tree_builder.to_tree(state.builder, self._level_counts)
        if state.settings.prune_below:
            return tree.keeping(tree.nodes["stop"] != nodes.REMOVED)
        return tree

    def _replace_steps(self, step_of: Callable[[RowIds], float], scores: Floats) -> None:
        """Give every node of the finished tree its step, and add the leaves' steps to `scores`."""
        builder, order = self.state.builder, self._store.order
        records = builder.records[: builder.used[0]]
        for node in np.flatnonzero(records["stop"] != nodes.REMOVED).tolist():
            record, outside = records[node], self.state.buffers.sums[node]
            rows = order[record["start"] : record["end"]]
            builder.values[node] = step = step_of(rows) * self.state.settings.learning_rate
            if not record["first_child"]:
                scores[rows] += step
                scores[order[outside["start"] : outside["end"]]] += step

    @property
    def offered_gains(self) -> Floats:
        """The gain of each node's best split in the last tree, whether or not it was made."""
        builder = self.state.builder
        return builder.records["gain"][: builder.used[0]].copy()


@kernel
def _grow(
    state: HistogramState,
    store: RowStore,
    replies: SplitReplies,
    sampled: int,
    seed: int,
    max_levels: int,
) -> int:
    """Grow the tree, or go on growing it. `max_levels` is the most levels that a column has."""
    builder, buffers, settings = state.builder, state.buffers, state.settings
    is_local, reply = replies.is_local, 0
    evaluated = builder.used[0]
    if not evaluated:
        _add_root(state, store, replies, sampled, seed)
    while True:
        for leaf in range(evaluated, builder.used[0]):
            if not builder.records[leaf].stop:
                evaluate_leaf(state, leaf, store.threads)
        evaluated = builder.used[0]
        if not tree_builder.has_room(builder, max_levels):
            return _NEEDS_ROOM
        if is_local:
            node = tree_builder.next_leaf(builder, settings.max_leaves)
            if node < 0:
                break
            record = builder.records[node]
            left_rows, first_histogram = (
                _split_rows(state, store, node, record.start, record.end),
                0,
            )
        else:
            while reply < len(replies.nodes) and builder.records[replies.nodes[reply]].first_child:
                reply += 1
            if replies.is_last:
                break
            if reply == len(replies.nodes):
                return _NEEDS_REPLIES
            node, record = replies.nodes[reply], builder.records[replies.nodes[reply]]
            left_rows, first_histogram = replies.left_rows[reply], replies.first_histograms[reply]
        left = nodes.make_split(state, node, left_rows)
        if record.depth + 1 >= settings.max_depth:
            builder.records[left].stop = builder.records[left + 1].stop = StopReason.MAX_DEPTH.value
            nodes.release_slot(buffers, node)
            continue
        presorted.follow_partition(state.exact, store, record, left_rows)

        # Workers must be told which child to add up before they count its rows, so for them the
        # smaller child is the one with less hessian.
        left_is_heavier = 2 * buffers.sums[left].hessian > buffers.sums[node].hessian
        small = left + (2 * left_rows > record.end - record.start if is_local else left_is_heavier)
        large = 2 * left + 1 - small
        parent_slot = buffers.sums[node].slot
        for which in range(1 + (parent_slot < 0)):
            _fill_histogram(
                state, store, replies, large if which else small, first_histogram + which
            )
        if parent_slot >= 0:
            buffers.sums[large].slot = parent_slot
            add_histogram(store, parent_slot, buffers.sums[small].slot, -1.0)

    nodes.prune(builder, settings.prune_below)
    if is_local:
        _update_scores(state, store, sampled)
    return _DONE


@inline
def _add_root(
    state: HistogramState, store: RowStore, replies: SplitReplies, sampled: int, seed: int
) -> None:
    """Start a tree: free every slot of the pool, and give the root its value and histogram."""
    tree_builder.add_root(state.builder, sampled, seed)
    root, free_slots = state.buffers.sums[0], state.buffers.free_slots
    zero = state.builder.used[0] - 1  # a literal 0 would compile each helper a second time
    for slot in range(len(free_slots)):
        free_slots[slot] = len(free_slots) - 1 - slot
    max_step = state.settings.split.max_step
    root.low, root.high = -max_step, max_step
    if replies.is_local:
        if sampled == len(store.order):
            reset_row_order(store)
        root.gradient, root.hessian = quantize_gradients(store, sampled, state.scale)
    nodes.set_value(state, zero, state.settings.split.l2)
    _fill_histogram(state, store, replies, zero, zero)


@helper
def _fill_histogram(
    state: HistogramState, store: RowStore, replies: SplitReplies, node: int, which: int
) -> None:
    """Give a node its histogram: from its rows, or else histogram `which` of the replies."""
    record, slot = state.builder.records[node], nodes.take_slot(state.buffers, node)
    histogram = state.pool[slot]
    if not replies.is_local:
        given = replies.histograms[which]
        for index in range(len(given)):
            histogram[index, 0], histogram[index, 1] = given[index, 0], given[index, 1]
    else:
        build_histogram(store, record.start, record.end, slot)
    sums = state.buffers.sums[node]
    nodes.infer_zeros(state.buffers.inferred, state.binning.columns, histogram, sums)


@helper
def _split_rows(state: HistogramState, store: RowStore, node: int, start: int, end: int) -> int:
    """Partition a slice of the row order by a node's split, and count the rows that go left."""
    record, rows = state.builder.records[node], store.order[start:end]
    column = state.binning.columns[record.column]
    if column.slot == SORTED:
        presorted.prepare_partition(state.exact, store, record, rows)
    else:
        prepare_partition(store, rows, column, record, state.buffers.left_bins[node])
    return partition_rows(store, start, end, column.slot)


@inline
def _update_scores(state: HistogramState, store: RowStore, sampled: int) -> None:
    """Add each leaf's value to the scores of its rows.

    Rows outside the sample repeat the tree's partitions, which is faster than walking each down.
    """
    builder, sums = state.builder, state.buffers.sums
    sums[0].start, sums[0].end = sampled, len(store.order)
    for node in range(builder.used[0]):
        record, start, end = builder.records[node], sums[node].start, sums[node].end
        if record.first_child:
            left, right = sums[record.first_child], sums[record.first_child + 1]
            left.start, right.end = start, end
            left_rows = _split_rows(state, store, node, start, end) if start < end else 0
            left.end = right.start = start + left_rows
        elif record.stop != nodes.REMOVED:
            add_to_scores(store, record.start, record.end, builder.values[node, 0])
            add_to_scores(store, start, end, builder.values[node, 0])

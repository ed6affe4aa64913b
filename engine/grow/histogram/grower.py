"""The histogram grower. Level-wise and leaf-wise differ only in the order of its queue.

`_grow` is where the two halves meet: rows (`histograms`) and decisions (`histogram_nodes`). Only
one child of a split is added up from its rows; the other is the parent less that one. Where the
rows lie elsewhere, `_grow` pauses at a split for which it has no reply, and is taken up again.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from engine.data.binned_rows import BinnedRows
from engine.data.binning import MAX_BINS, SORTED, Binning, histogram_size
from engine.data.training import Training
from engine.grow import tree_builder as growing
from engine.grow.histogram import nodes, presorted
from engine.grow.histogram.best_split import assess
from engine.grow.histogram.nodes import GONE, HistogramSettings, Site
from engine.grow.histogram.presorted import new_presorted
from engine.grow.histogram.rows import (
    GradientScale,
    RowStore,
    add_histogram,
    build_histogram,
    load_rows,
    new_row_store,
    number_rows,
    partition_rows,
    read_sides,
    take_step,
)
from engine.grow.sorted_columns import cached_sorted_columns, select_entries
from engine.native.arrays import Floats, Ints, RowIds, frozen
from engine.native.jit import helper, inline, kernel
from engine.tree.structure import StopReason, Tree

# Open leaves keep their histograms up to this size in all; past it, children are both added up.
POOL_BYTES = 128 * 2**20

_DONE, _FULL, _WAITING = range(3)


class Job(NamedTuple):
    """What one tree is fitted to."""

    gradients: Floats  # (rows, 2), with the hessians; they are used up
    units: GradientScale
    # First the rows that have a say in the tree, then those that only take its steps.
    order: RowIds | None  # None if all have a say
    drawn: int  # how many have
    seed: int


class Replies(NamedTuple):
    """What rows that lie elsewhere have said of some splits. Empty if the rows are here."""

    left_rows: Ints
    histograms: Ints  # (replies, 2, bins, 2): the lighter child's, and if need be the other's


_NO_REPLIES = Replies(np.zeros(0, np.int64), np.zeros((0, 2, 0, 2), np.int64))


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
        size, rows = histogram_size(binning), len(binned.by_row)
        self._level_counts = binning.columns["levels"].copy()
        self._entries, features = np.zeros((0, 0), np.int64), frozen(np.zeros((0, 0)))
        if (binning.columns["slot"] == SORTED).any():
            self._entries, features = cached_sorted_columns(training), training.features
        most_open = min(settings.max_leaves, 2 ** min(settings.max_depth, 30), training.given_rows)
        slots = 2 + min(most_open, POOL_BYTES // (16 * size))
        self._store = new_row_store(binned, np.empty(rows, np.uint32), slots, binning, threads)
        builder = growing.new_tree_builder(outputs=1)
        sizes = len(builder.records), slots, max(MAX_BINS, self._entries.shape[1]), threads
        shop = nodes.new_workshop(settings, binning, directions, binned.inferred, *sizes)
        exact, pool = new_presorted(features, self._entries), self._store.histograms
        self.site = Site(builder, shop, pool, exact, binning, settings, GradientScale(1.0, 1.0))

    def grow(
        self, job: Job, scores: Floats, threads: int, ask: Callable[[], Replies] | None = None
    ) -> Tree:
        """Fit a tree to the job's rows, and add its steps to every row's `scores`.

        For rows that lie elsewhere, `ask` is called first for the root and then for open leaves.
        """
        store, widest = (
            self._store.at_work(job.gradients, scores, threads),
            int(self._level_counts.max()),
        )
        if job.order is not None:
            store.order[:] = job.order
        exact = self.site.exact
        if len(self._entries):
            drawn = np.arange(job.drawn) if job.order is None else job.order[: job.drawn]
            entries = select_entries(self._entries, drawn.astype(np.int64))
            exact = exact._replace(entries=entries, pairs=store.pairs)
        self.site = site = self.site._replace(exact=exact, units=job.units)
        site.builder.used[0] = 0
        replies = ask() if ask else _NO_REPLIES
        while (pause := _grow(site, store, replies, job.drawn, job.seed, widest)) != _DONE:
            if pause == _FULL:
                builder = growing.with_room(site.builder, widest)
                shop = site.shop.with_room(len(builder.records))
                self.site = site = site._replace(builder=builder, shop=shop)
            elif ask:
                replies = ask()
        tree = growing.to_tree(site.builder, self._level_counts)
        return tree.keeping(tree.nodes["stop"] != GONE) if site.settings.prune_below else tree

    @property
    def offered_gains(self) -> Floats:
        """Of the last tree's nodes as they were grown: the best split's, made or not."""
        builder = self.site.builder
        return builder.records["gain"][: builder.used[0]].copy()


@kernel
def _grow(site: Site, store: RowStore, replies: Replies, rows: int, seed: int, widest: int) -> int:
    """`widest` is the most levels that a column has."""
    builder, shop, settings = site.builder, site.shop, site.settings
    is_here, assessed = not len(replies.left_rows), builder.used[0]
    if not assessed:
        _plant(site, store, replies, rows, seed)
    while True:
        for leaf in range(assessed, builder.used[0]):
            if not builder.records[leaf].stop:
                assess(site, leaf, store.threads)
        assessed = builder.used[0]
        if not growing.has_room(builder, widest):
            return _FULL
        node = growing.next_leaf(builder, settings.max_leaves)
        if node < 0:
            break
        record, reply = builder.records[node], shop.sums[node].reply
        if is_here:
            left_rows = _divide_rows(site, store, node, record.start, record.end)
        elif reply >= 0:
            left_rows = replies.left_rows[reply]
        else:
            growing.queue_leaf(builder, node, settings.best_first)
            return _WAITING
        left = nodes.make_split(site, node, left_rows)
        if record.depth + 1 >= settings.max_depth:
            builder.records[left].stop = builder.records[left + 1].stop = StopReason.MAX_DEPTH.value
            nodes.release(shop, node)
            continue
        presorted.follow_partition(site.exact, store, record, left_rows)
        # Elsewhere the child had to be named before its rows were counted.
        is_heavier = 2 * shop.sums[left].hessian > shop.sums[node].hessian
        small = left + (2 * left_rows > record.end - record.start if is_here else is_heavier)
        large, parents = 2 * left + 1 - small, shop.sums[node].slot
        for turn in range(1 + (parents < 0)):
            _add_up(site, store, replies, large if turn else small, reply, turn)
        if parents >= 0:
            shop.sums[large].slot = parents
            add_histogram(store, parents, shop.sums[small].slot, -1.0)

    nodes.prune(builder, settings.prune_below)
    if is_here:
        _take_steps(site, store, rows)
    return _DONE


@inline
def _plant(site: Site, store: RowStore, replies: Replies, rows: int, seed: int) -> None:
    growing.add_root(site.builder, rows, seed)
    root, free_slots, first = site.shop.sums[0], site.shop.free_slots, site.builder.used[0] - 1
    for slot in range(len(free_slots)):
        free_slots[slot] = len(free_slots) - 1 - slot
    root.low, root.high, root.reply = -np.inf, np.inf, -1
    if not len(replies.left_rows):
        if rows == len(store.order):
            number_rows(store)
        root.gradient, root.hessian = load_rows(store, rows, site.units)
    nodes.set_step(site, first, site.settings.split.l2)
    _add_up(site, store, replies, first, first, first)


@helper
def _add_up(
    site: Site, store: RowStore, replies: Replies, node: int, reply: int, turn: int
) -> None:
    record, slot = site.builder.records[node], nodes.take_slot(site.shop, node)
    histogram = site.pool[slot]
    if len(replies.left_rows):
        given = replies.histograms[reply, turn]
        for at in range(len(given)):
            histogram[at, 0], histogram[at, 1] = given[at, 0], given[at, 1]
    else:
        build_histogram(store, record.start, record.end, slot)
    nodes.infer_zeros(site.shop.inferred, site.binning.columns, histogram, site.shop.sums[node])


@helper
def _divide_rows(site: Site, store: RowStore, node: int, start: int, end: int) -> int:
    record, rows = site.builder.records[node], store.order[start:end]
    column = site.binning.columns[record.column]
    if column.slot == SORTED:
        presorted.mark_sides(site.exact, store, record, rows)
    else:
        read_sides(store, rows, column, record, site.shop.left_bins[node])
    return partition_rows(store, start, end, column.slot)


@inline
def _take_steps(site: Site, store: RowStore, rows: int) -> None:
    """Rows that were left out repeat the partitions, which is faster than walking each down."""
    builder, sums = site.builder, site.shop.sums
    sums[0].start, sums[0].end = rows, len(store.order)
    for node in range(builder.used[0]):
        record, start, end = builder.records[node], sums[node].start, sums[node].end
        if record.first_child:
            left, right = sums[record.first_child], sums[record.first_child + 1]
            left.start, right.end = start, end
            left_rows = _divide_rows(site, store, node, start, end) if start < end else 0
            left.end = right.start = start + left_rows
        elif record.stop != GONE:
            take_step(store, record.start, record.end, builder.values[node, 0])
            take_step(store, start, end, builder.values[node, 0])

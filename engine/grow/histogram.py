"""The histogram grower. Level-wise and leaf-wise differ only in the order of its queue.

`_grow` is the only function that meets both halves: rows (`histograms`) and decisions, which see
nothing but summed histograms. Only the smaller child of a split is added up from its rows; the
larger is the parent less the smaller.
"""

from typing import NamedTuple

import numpy as np

from engine.data.binning import MAX_BINS, BinnedRows, Binning, histogram_size
from engine.grow import sapling as growing
from engine.grow.histogram_search import (
    SplitRules,
    Totals,
    beats,
    best_bin_cut,
    best_bin_subset,
    node_score,
    nothing_found,
    shrunk,
)
from engine.grow.histograms import (
    RowStore,
    Units,
    add_histogram,
    build_histogram,
    load_rows,
    new_row_store,
    partition_rows,
)
from engine.grow.sapling import TIE, Sapling
from engine.native.arrays import Bytes, Floats, Ints, Records
from engine.native.heap import Heap, new_heap
from engine.native.jit import helper, inline, kernel
from engine.tree.structure import NO_ANSWER, Stop, Tree

# Open leaves keep their histograms up to this size in all; past it, children are both added up.
POOL_BYTES = 128 * 2**20

_SUMS = np.dtype(
    [
        ("gradient", np.int64),
        ("hessian", np.int64),
        ("left_gradient", np.int64),
        ("left_hessian", np.int64),
        ("child_l2", np.float64),
        ("slot", np.int64),  # in the pool, or -1
        ("sides", np.uint8, MAX_BINS + 1),  # each bin's child in the best split
    ],
    align=True,
)


class HistogramSettings(NamedTuple):
    best_first: bool
    max_depth: int
    max_leaves: int
    min_gain: float  # a split must gain more
    learning_rate: float
    split: SplitRules


class _Workshop(NamedTuple):
    sums: Records  # by node
    pool: Ints  # (slots, bins, 2)
    free_slots: Ints  # a stack; element 0 is its height
    sorter: Heap
    level_order: Ints
    level_sides: Bytes


class HistogramGrower:
    """Grows one tree after another on the same binned rows, reusing its buffers."""

    def __init__(
        self, binning: Binning, binned: BinnedRows, settings: HistogramSettings, threads: int
    ) -> None:
        self._binning, self._settings = binning, settings
        size = histogram_size(binning)
        self._store = new_row_store(binned, size, threads)
        self._level_counts = binning.columns["levels"].copy()
        self._sapling = growing.new_sapling(outputs=1)
        most_open = min(settings.max_leaves, 2 ** min(settings.max_depth, 30), len(binned.by_row))
        slots = 2 + min(most_open, POOL_BYTES // (16 * size))
        self._shop = _Workshop(
            np.zeros(len(self._sapling.buds), _SUMS),
            np.empty((slots, size, 2), np.int64),
            np.zeros(slots + 1, np.int64),
            new_heap(MAX_BINS),
            np.zeros(MAX_BINS, np.int64),
            np.zeros(MAX_BINS + 1, np.uint8),
        )

    def grow(self, gradients: Floats, units: Units, scores: Floats) -> Tree:
        """Fit a tree to each row's (gradient, hessian), and add its steps to `scores`."""
        widest = int(self._level_counts.max())
        given = self._store, self._binning, self._settings, gradients, units, scores, widest
        while not _grow(self._sapling, self._shop, *given):
            self._sapling = growing.with_room(self._sapling, widest)
            self._shop = self._shop._replace(sums=np.zeros(len(self._sapling.buds), _SUMS))
        return growing.to_tree(self._sapling, self._level_counts)


@kernel
def _grow(
    sapling: Sapling,
    shop: _Workshop,
    store: RowStore,
    binning: Binning,
    settings: HistogramSettings,
    gradients: Floats,
    units: Units,
    scores: Floats,
    widest_table: int,
) -> bool:
    """Returns False, with the scores untouched, if the sapling proved too small."""
    load_rows(store, gradients, units)
    growing.plant(sapling, len(store.order), 0)
    shop.free_slots[0] = len(shop.pool)
    for slot in range(len(shop.pool)):
        shop.free_slots[slot + 1] = len(shop.pool) - 1 - slot
    build_histogram(store, 0, len(store.order), shop.pool[_take_slot(shop, 0)])
    _start_root(sapling, shop, binning, settings, units)
    _assess(sapling, shop, binning, settings, units, 0)

    while sapling.queue.size[0]:
        node = growing.next_leaf(sapling, settings.max_leaves)
        if node < 0:
            break
        if not growing.has_room(sapling, widest_table):
            return False
        bud = sapling.buds[node]
        for at in range(len(store.bin_sides)):
            store.bin_sides[at] = shop.sums[node].sides[at]
        left_rows = partition_rows(store, bud.start, bud.end, bud.column)
        left = _make_split(sapling, shop, binning, settings, units, node, left_rows)
        if bud.depth + 1 >= settings.max_depth:
            sapling.buds[left].stop = sapling.buds[left + 1].stop = Stop.MAX_DEPTH.value
            _release(shop, node)
            continue
        small = left + (2 * left_rows > bud.end - bud.start)
        large = 2 * left + 1 - small
        histogram = shop.pool[_take_slot(shop, small)]
        build_histogram(store, sapling.buds[small].start, sapling.buds[small].end, histogram)
        if shop.sums[node].slot >= 0:
            shop.sums[large].slot = shop.sums[node].slot
            add_histogram(shop.pool[shop.sums[large].slot], histogram, -1)
        else:
            histogram = shop.pool[_take_slot(shop, large)]
            build_histogram(store, sapling.buds[large].start, sapling.buds[large].end, histogram)
        for child in range(left, left + 2):
            _assess(sapling, shop, binning, settings, units, child)

    for node in range(sapling.used[0]):
        bud = sapling.buds[node]
        if not bud.first_child:
            for row in store.order[bud.start : bud.end]:
                scores[row] += sapling.values[node, 0]
    return True


@inline
def _take_slot(shop: _Workshop, node: int) -> int:
    shop.sums[node].slot = shop.free_slots[shop.free_slots[0]]
    shop.free_slots[0] -= 1
    return shop.sums[node].slot


@inline
def _release(shop: _Workshop, node: int) -> None:
    if shop.sums[node].slot >= 0:
        shop.free_slots[0] += 1
        shop.free_slots[shop.free_slots[0]] = shop.sums[node].slot
        shop.sums[node].slot = -1


@helper
def _set_step(
    sapling: Sapling, sums: Records, settings: HistogramSettings, units: Units, node: int, l2: float
) -> None:
    """The Newton step −T(G) / (H + λ), times the learning rate."""
    hessian = sapling.buds[node].weight = sums[node].hessian * units.hessian
    gradient = shrunk(sums[node].gradient * units.gradient, settings.split.l1)
    sapling.values[node, 0] = -gradient / (hessian + l2) * settings.learning_rate


@helper
def _start_root(
    sapling: Sapling, shop: _Workshop, binning: Binning, settings: HistogramSettings, units: Units
) -> None:
    root = shop.sums[0]
    root.gradient = root.hessian = 0
    for at in range(binning.columns[0].value_bins + 1):
        root.gradient += shop.pool[root.slot, at, 0]
        root.hessian += shop.pool[root.slot, at, 1]
    _set_step(sapling, shop.sums, settings, units, 0, settings.split.l2)


@helper
def _assess(
    sapling: Sapling,
    shop: _Workshop,
    binning: Binning,
    settings: HistogramSettings,
    units: Units,
    node: int,
) -> None:
    """Queue a leaf with its best split, or record why it has none."""
    bud, sums, rules = sapling.buds[node], shop.sums[node], settings.split
    totals = Totals(sums.gradient, sums.hessian, bud.end - bud.start, units)
    best, filled_bins = nothing_found(), 0
    for at in range(len(binning.columns) if totals.rows >= 2 * rules.min_rows else 0):
        column = binning.columns[at]
        bins = shop.pool[sums.slot][column.first_bin : column.first_bin + column.value_bins + 1]
        if column.levels:
            found = best_bin_subset(
                bins, totals, rules, shop.sorter, shop.level_order, shop.level_sides
            )
        else:
            found = best_bin_cut(bins, totals, rules)
        if beats(found.score, best.score):
            best, bud.column = found, at
            for number in range(column.value_bins):
                by_subset = shop.level_sides[number]
                sums.sides[number] = by_subset if column.levels else number >= found.position
            sums.sides[column.value_bins] = found.gap_side
        elif best.score == -np.inf:
            for number in range(len(bins)):
                filled_bins += bins[number, 1] > 0

    gain = best.score - node_score(sums.gradient, sums.hessian, units, rules.l1, rules.l2)
    if gain > settings.min_gain + TIE * abs(best.score):
        bud.gain, bud.position, bud.gap_side = gain, best.position, best.gap_side
        sums.left_gradient, sums.left_hessian = best.left_gradient, best.left_hessian
        sums.child_l2 = best.l2
        growing.open_leaf(sapling, node, settings.best_first)
    elif best.score > -np.inf:
        bud.stop = Stop.SMALL_GAIN.value
    elif filled_bins == len(binning.columns):
        bud.stop = Stop.IDENTICAL_ROWS.value
    else:
        bud.stop = Stop.LEAF_SIZE.value if rules.min_rows > 1 else Stop.LEAF_WEIGHT.value
    # The next split may need two free slots.
    if bud.stop or shop.free_slots[0] < 2:
        _release(shop, node)


@helper
def _make_split(
    sapling: Sapling,
    shop: _Workshop,
    binning: Binning,
    settings: HistogramSettings,
    units: Units,
    node: int,
    left_rows: int,
) -> int:
    """Write the node's split in terms of raw values, and add its children."""
    bud, sums = sapling.buds[node], shop.sums[node]
    column = binning.columns[bud.column]
    if column.levels:
        table = growing.add_table(sapling, bud, column.levels)
        for level in range(column.levels):
            number = binning.level_bins[column.first_level + level]
            table[level] = sums.sides[number] if number < column.value_bins else NO_ANSWER
    else:
        bud.threshold = binning.edges[bud.column, bud.position - 1]
        if settings.split.unseen_gap_is_zero and not column.has_gaps:
            bud.gap_side = int(bud.threshold < 0)
    left = growing.add_children(sapling, node, left_rows)
    shop.sums[left].gradient, shop.sums[left].hessian = sums.left_gradient, sums.left_hessian
    shop.sums[left + 1].gradient = sums.gradient - sums.left_gradient
    shop.sums[left + 1].hessian = sums.hessian - sums.left_hessian
    for child in range(left, left + 2):
        shop.sums[child].slot = -1
        _set_step(sapling, shop.sums, settings, units, child, sums.child_l2)
    return left

"""The half of histogram growing that decides: what it knows of each node, and how it splits one."""

from typing import Any, NamedTuple

import numpy as np

from engine.data.binning import SORTED, Binning
from engine.grow import tree_builder as growing
from engine.grow.histogram.numeric_splits import SplitRules, Sweep, Totals, new_sweep, newton_step
from engine.grow.histogram.presorted import Presorted
from engine.grow.histogram.rows import GradientScale
from engine.grow.tree_builder import UNLIMITED, TreeBuilder
from engine.native.arrays import Bytes, Floats, Ints, Record, Records, RowIds, Sides, signed
from engine.native.heap import Heap, new_heap, pop, push
from engine.native.intrinsics import add_pair
from engine.native.jit import helper, inline
from engine.tree.structure import StopReason

_SUMS = np.dtype(
    [
        ("gradient", np.int64),
        ("hessian", np.int64),
        ("left_gradient", np.int64),
        ("left_hessian", np.int64),
        ("child_l2", np.float64),
        ("low", np.float64),
        ("high", np.float64),
        ("start", np.int64),  # its slice of the rows that were left out
        ("end", np.int64),
        ("slot", np.int64),  # in the pool, or -1
        ("reply", np.int64),  # about its split, from rows that lie elsewhere; or -1
    ],
    align=True,
)


# In place of a reason for stopping: the node's parent was pruned.
GONE = -1


class HistogramSettings(NamedTuple):
    best_first: bool
    max_depth: int
    max_leaves: int
    min_gain: float  # a split must gain more
    learning_rate: float
    split: SplitRules
    # Drawn for a tree, from those for each level, and from those for each node.
    columns: tuple[int, int, int] = (UNLIMITED, UNLIMITED, UNLIMITED)
    prune_below: float = 0.0  # once the tree is grown, from the bottom up


class Workshop(NamedTuple):
    sums: Records  # by node
    forgotten: Bytes  # (nodes, columns), if columns are forgotten
    left_bins: RowIds  # by node, those of its best split if that is of a category
    free_slots: Ints  # of the pool: a stack, whose element 0 is its height
    inferred: Ints  # the columns whose zeros are not stored
    sweeps: Sweep  # a row of each for every thread
    scores: Floats  # by column, of the leaf being assessed
    sorter: Heap
    level_order: Ints
    all_left: Sides  # zeros: the side of each level that a rule lists
    directions: Ints  # by column, under monotone constraints
    deck: Ints
    is_drawn: Bytes

    def with_room(self, nodes: int) -> "Workshop":
        by_node: tuple[Any, ...] = self[:3]
        sums, forgotten, left_bins = (np.resize(own, (nodes, *own.shape[1:])) for own in by_node)
        return self._replace(sums=sums, forgotten=forgotten, left_bins=left_bins)


def new_workshop(
    settings: HistogramSettings,
    binning: Binning,
    directions: Ints,
    inferred: Ints,
    nodes: int,
    slots: int,
    bins: int,
    threads: int,
) -> Workshop:
    columns = len(directions)
    level_bins = binning.columns["value_bins"][binning.columns["levels"] > 0].max(initial=0)
    return Workshop(
        np.zeros(nodes, _SUMS),
        np.zeros((nodes, columns * settings.split.forgets_columns), np.uint8),
        np.zeros((nodes, min(level_bins, settings.split.categories.max_levels)), np.uint32),
        np.zeros(slots + 1, np.int64),
        inferred,
        new_sweep(threads, bins),
        np.zeros(columns),
        new_heap(level_bins),
        np.zeros(level_bins, np.int64),
        np.zeros(level_bins, np.int8),
        directions,
        np.zeros(columns, np.int64),
        np.ones(columns, np.uint8),
    )


class Site(NamedTuple):
    """All that decisions are made from, and noted in."""

    builder: TreeBuilder
    shop: Workshop
    pool: Ints  # (slots, bins, 2): the open leaves' histograms
    exact: Presorted
    binning: Binning
    settings: HistogramSettings
    units: GradientScale


@inline
def take_slot(shop: Workshop, node: int) -> int:
    shop.sums[node].slot = slot = shop.free_slots[shop.free_slots[0]]
    shop.free_slots[0] -= 1
    return slot


@helper
def infer_zeros(inferred: Ints, columns: Records, histogram: Ints, node: Record) -> None:
    """Give the zero bin of each bundled or listed column what its others leave of the node."""
    for at in inferred:
        column, gradient, hessian = columns[at], node.gradient, node.hessian
        for place in range(column.first_bin, column.first_bin + column.value_bins + 1):
            gradient, hessian = gradient - histogram[place, 0], hessian - histogram[place, 1]
        add_pair(histogram, column.first_bin + column.zero_bin, gradient, hessian)


@inline
def release(shop: Workshop, node: int) -> None:
    if shop.sums[node].slot >= 0:
        shop.free_slots[0] += 1
        shop.free_slots[shop.free_slots[0]] = shop.sums[node].slot
        shop.sums[node].slot = -1


@inline
def totals_of(record: Record, sums: Record, units: GradientScale, direction: int) -> Totals:
    rows = record.end - record.start
    return Totals(sums.gradient, sums.hessian, rows, units, sums.low, sums.high, direction)


@inline
def set_step(site: Site, node: int, l2: float) -> float:
    """Returns it before the learning rate."""
    record, sums, l1 = site.builder.records[node], site.shop.sums[node], site.settings.split.l1
    step = newton_step(sums.gradient, sums.hessian, totals_of(record, sums, site.units, 0), l1, l2)
    record.weight = sums.hessian * site.units.hessian
    site.builder.values[node, 0] = step * site.settings.learning_rate
    return step


@inline
def _write_levels(site: Site, node: int, column: Record) -> None:
    """Write the node's rule as the levels that go left. All the others go right."""
    shop, record = site.shop, site.builder.records[node]
    levels = shop.level_order[: record.position]
    shop.sorter.size[0] = 0
    for number in shop.left_bins[node, : record.position]:
        push(shop.sorter, signed(number), site.binning.edges[column.first_edge + number])
    for place in range(len(levels)):
        levels[place] = site.binning.edges[column.first_edge + pop(shop.sorter)]
    growing.add_levels(site.builder, record, levels, shop.all_left, signed(1), column.levels)


@helper
def make_split(site: Site, node: int, left_rows: int) -> int:
    """Write the node's split in terms of raw values, and add its children."""
    builder, shop, binning = site.builder, site.shop, site.binning
    record, sums = builder.records[node], shop.sums[node]
    column = binning.columns[record.column]
    if column.levels:
        _write_levels(site, node, column)
    elif column.slot != SORTED:
        record.threshold = binning.edges[column.first_edge + record.position - 1]
        if site.settings.split.unseen_gap_is_zero and not column.has_missing:
            record.missing_side = int(record.threshold < 0)
    left = growing.add_children(builder, node, left_rows)
    low, high = shop.sums[left], shop.sums[left + 1]
    low.gradient, low.hessian = sums.left_gradient, sums.left_hessian
    high.gradient, high.hessian = sums.gradient - low.gradient, sums.hessian - low.hessian
    middle = 0.0
    for child in range(left, left + 2):
        own = shop.sums[child]
        own.slot, own.reply, own.low, own.high = -1, -1, sums.low, sums.high
        middle += set_step(site, child, sums.child_l2) / 2
    # No step further down may cross the middle of these two. Gaps alone may lie on either side.
    rise = builder.values[left + 1, 0] - builder.values[left, 0]
    if (
        shop.directions[record.column]
        and (rise if rise != 0 else shop.directions[record.column]) > 0
    ):
        low.high = high.low = middle
    elif shop.directions[record.column]:
        low.low = high.high = middle
    return left


@helper
def prune(builder: TreeBuilder, least_gain: float) -> None:
    for node in range(builder.used[0] - 1, -1, -1):
        record = builder.records[node]
        if record.first_child and record.gain < least_gain:
            left, right = (
                builder.records[record.first_child],
                builder.records[record.first_child + 1],
            )
            if not (left.first_child or right.first_child):
                record.first_child, record.stop = 0, StopReason.PRUNED.value
                left.stop = right.stop = GONE

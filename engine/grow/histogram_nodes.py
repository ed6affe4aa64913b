"""The half of histogram growing that decides: a leaf's best split, and its children's steps.

It sees only summed histograms. The exact method alone reaches past them, to gather a column.
"""

from typing import NamedTuple

import numpy as np

from engine.data.binning import LISTED, MAX_BINS, SORTED, Binning
from engine.grow import presorted
from engine.grow import sapling as growing
from engine.grow.histogram_search import (
    Found,
    SplitRules,
    Sweep,
    Totals,
    beats,
    best_bin_cut,
    best_bin_subset,
    glance,
    new_sweep,
    newton_step,
    node_score,
    nothing_found,
)
from engine.grow.histograms import Units
from engine.grow.presorted import Presorted
from engine.grow.sapling import TIE, UNLIMITED, Sapling
from engine.native.arrays import Bytes, Ints, Record, Records
from engine.native.heap import Heap, new_heap
from engine.native.intrinsics import add_pair
from engine.native.jit import helper, inline
from engine.native.keyed_random import derive, draw_next
from engine.tree.structure import NO_ANSWER, Stop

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
        ("sides", np.uint8, MAX_BINS + 1),  # each bin's child in the best split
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
    free_slots: Ints  # of the pool: a stack, whose element 0 is its height
    inferred: Ints  # the columns whose zeros are not stored
    sweep: Sweep
    sorter: Heap
    level_order: Ints
    level_sides: Bytes
    directions: Ints  # by column, under monotone constraints
    deck: Ints
    is_drawn: Bytes

    def with_room(self, nodes: int) -> "Workshop":
        sums, forgotten = (np.resize(own, (nodes, *own.shape[1:])) for own in self[:2])
        return self._replace(sums=sums, forgotten=forgotten)


def new_workshop(
    settings: HistogramSettings, directions: Ints, inferred: Ints, nodes: int, slots: int, bins: int
) -> Workshop:
    columns = len(directions)
    return Workshop(
        np.zeros(nodes, _SUMS),
        np.zeros((nodes, columns * settings.split.forgets_columns), np.uint8),
        np.zeros(slots + 1, np.int64),
        inferred,
        new_sweep(bins),
        new_heap(MAX_BINS),
        np.zeros(MAX_BINS, np.int64),
        np.zeros(MAX_BINS + 1, np.uint8),
        directions,
        np.zeros(columns, np.int64),
        np.ones(columns, np.uint8),
    )


class Site(NamedTuple):
    """All that decisions are made from, and noted in."""

    sapling: Sapling
    shop: Workshop
    pool: Ints  # (slots, bins, 2): the open leaves' histograms
    exact: Presorted
    binning: Binning
    settings: HistogramSettings
    units: Units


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
def _totals(bud: Record, sums: Record, units: Units, direction: int) -> Totals:
    rows = bud.end - bud.start
    return Totals(sums.gradient, sums.hessian, rows, units, sums.low, sums.high, direction)


@inline
def set_step(site: Site, node: int, l2: float) -> float:
    """Returns it before the learning rate."""
    bud, sums, l1 = site.sapling.buds[node], site.shop.sums[node], site.settings.split.l1
    step = newton_step(sums.gradient, sums.hessian, _totals(bud, sums, site.units, 0), l1, l2)
    bud.weight = sums.hessian * site.units.hessian
    site.sapling.values[node, 0] = step * site.settings.learning_rate
    return step


@inline
def _draw_columns(site: Site, bud: Record) -> None:
    """The tree's and the level's draws are made again at each node, from their keys."""
    deck, is_drawn, tree_key = site.shop.deck, site.shop.is_drawn, site.sapling.buds[0].key
    if site.settings.columns[2] >= len(deck):
        return
    for column in range(len(deck)):
        deck[column], is_drawn[column] = column, 0
    keys, left = (derive(tree_key, -2), derive(tree_key, -3 - bud.depth), bud.key), len(deck)
    for stage in range(3):
        for turn in range(site.settings.columns[stage]):
            draw_next(deck[:left], keys[stage], turn)
        left = site.settings.columns[stage]
    for column in deck[:left]:
        is_drawn[column] = 1


@inline
def _search(
    site: Site, bud: Record, totals: Totals, slot: int, at: int, to_beat: float
) -> tuple[Found, int]:
    """One column's best split; and if there is none, the number of its bins that have rows."""
    shop, column, rules = site.shop, site.binning.columns[at], site.settings.split
    bins = site.pool[slot][column.first_bin : column.first_bin + column.value_bins + 1]
    gaps_left_first = rules.gaps_left_first
    if column.slot == SORTED:
        bins = site.exact.bins[: presorted.gather(site.exact, bud, at) + 1]
        gaps_left_first = not column.has_gaps
    if column.levels:
        found = best_bin_subset(
            bins, totals, rules, shop.sorter, shop.level_order, shop.level_sides
        )
    else:
        found = best_bin_cut(bins, totals, rules, gaps_left_first, shop.sweep, to_beat)
    filled = 0
    for number in range(len(bins) if found.score == -np.inf else 0):
        filled += bins[number, 1] > 0
    return found, filled


@helper
def assess(site: Site, node: int) -> None:
    """Queue a leaf with its best split, or record why it has none."""
    shop, settings, columns = site.shop, site.settings, site.binning.columns
    bud, sums, rules = site.sapling.buds[node], shop.sums[node], settings.split
    whole, histogram = _totals(bud, sums, site.units, 0), site.pool[sums.slot]
    own = node_score(sums.gradient, sums.hessian, whole, rules.l1, rules.l2)
    best, most_filled, parent = nothing_found(), 0, bud.parent
    _draw_columns(site, bud)
    for at in range(len(columns) if bud.end - bud.start >= 2 * rules.min_rows else 0):
        is_forgotten = rules.forgets_columns and node > 0 and shop.forgotten[parent, at] > 0
        if shop.is_drawn[at] and not is_forgotten:
            column, score = columns[at], np.inf
            # Sparse columns are many and short, and few can beat a split that is already found.
            if column.slot == LISTED and best.score > -np.inf and not shop.directions[at]:
                score = glance(histogram[column.first_bin :], column.value_bins, whole, rules)
            if beats(score, best.score):
                totals = _totals(bud, sums, site.units, shop.directions[at])
                found, filled = _search(site, bud, totals, sums.slot, at, best.score)
                score, most_filled = found.score, max(most_filled, filled)
                if beats(score, best.score):
                    best = found
                    _note_split(site, node, at, found)
            is_forgotten = score - own <= settings.min_gain
        if rules.forgets_columns:
            shop.forgotten[node, at] = is_forgotten

    if best.score - own > settings.min_gain + TIE * abs(best.score):
        bud.gain = best.score - own
        growing.open_leaf(site.sapling, node, settings.best_first)
    elif best.score > -np.inf:
        bud.stop = Stop.SMALL_GAIN.value
    elif most_filled == 1:
        bud.stop = Stop.IDENTICAL_ROWS.value
    else:
        bud.stop = Stop.LEAF_SIZE.value if rules.min_rows > 1 else Stop.LEAF_WEIGHT.value
    # The next split may need two free slots.
    if bud.stop or shop.free_slots[0] < 2:
        release(shop, node)


@inline
def _note_split(site: Site, node: int, at: int, found: Found) -> None:
    bud, sums, column = site.sapling.buds[node], site.shop.sums[node], site.binning.columns[at]
    bud.column, bud.position, bud.gap_side = at, found.position, found.gap_side
    sums.left_gradient, sums.left_hessian = found.left_gradient, found.left_hessian
    sums.child_l2 = found.l2
    if column.slot == SORTED:
        bud.threshold = presorted.threshold(site.exact, bud)
    for number in range(column.value_bins):
        by_subset = site.shop.level_sides[number]
        sums.sides[number] = by_subset if column.levels else number >= found.position
    sums.sides[column.value_bins] = found.gap_side


@helper
def make_split(site: Site, node: int, left_rows: int) -> int:
    """Write the node's split in terms of raw values, and add its children."""
    sapling, shop, binning = site.sapling, site.shop, site.binning
    bud, sums = sapling.buds[node], shop.sums[node]
    column = binning.columns[bud.column]
    if column.levels:
        table = growing.add_table(sapling, bud, column.levels)
        for level in range(column.levels):
            number = binning.level_bins[column.first_level + level]
            table[level] = sums.sides[number] if number < column.value_bins else NO_ANSWER
    elif column.slot != SORTED:
        bud.threshold = binning.edges[column.first_edge + bud.position - 1]
        if site.settings.split.unseen_gap_is_zero and not column.has_gaps:
            bud.gap_side = int(bud.threshold < 0)
    left = growing.add_children(sapling, node, left_rows)
    low, high = shop.sums[left], shop.sums[left + 1]
    low.gradient, low.hessian = sums.left_gradient, sums.left_hessian
    high.gradient, high.hessian = sums.gradient - low.gradient, sums.hessian - low.hessian
    middle = 0.0
    for child in range(left, left + 2):
        own = shop.sums[child]
        own.slot, own.reply, own.low, own.high = -1, -1, sums.low, sums.high
        middle += set_step(site, child, sums.child_l2) / 2
    # No step further down may cross the middle of these two. Gaps alone may lie on either side.
    rise = sapling.values[left + 1, 0] - sapling.values[left, 0]
    if shop.directions[bud.column] and (rise if rise != 0 else shop.directions[bud.column]) > 0:
        low.high = high.low = middle
    elif shop.directions[bud.column]:
        low.low = high.high = middle
    return left


@helper
def prune(sapling: Sapling, least_gain: float) -> None:
    for node in range(sapling.used[0] - 1, -1, -1):
        bud = sapling.buds[node]
        if bud.first_child and bud.gain < least_gain:
            left, right = sapling.buds[bud.first_child], sapling.buds[bud.first_child + 1]
            if not (left.first_child or right.first_child):
                bud.first_child, bud.stop = 0, Stop.PRUNED.value
                left.stop = right.stop = GONE

"""The histogram grower. Level-wise and leaf-wise differ only in the order of its queue.

`_grow` is the only function that meets both halves: rows (`histograms`) and decisions, which see
nothing but summed histograms. Only the smaller child of a split is added up from its rows; the
larger is the parent less the smaller.
"""

from typing import NamedTuple

import numpy as np

from engine.data.binned_rows import BinnedRows
from engine.data.binning import MAX_BINS, SORTED, Binning, histogram_size
from engine.grow import presorted
from engine.grow import sapling as growing
from engine.grow.histogram_search import (
    Found,
    SplitRules,
    Totals,
    beats,
    best_bin_cut,
    best_bin_subset,
    newton_step,
    node_score,
    nothing_found,
)
from engine.grow.histograms import (
    RowStore,
    Units,
    add_histogram,
    build_histogram,
    infer_zeros,
    load_rows,
    new_row_store,
    partition_rows,
    read_sides,
)
from engine.grow.presorted import Presorted, new_presorted
from engine.grow.sapling import TIE, UNLIMITED, Sapling
from engine.grow.sorted_columns import entries_among, sort_columns
from engine.native.arrays import Bytes, Features, Floats, Ints, Record, Records, RowIds, frozen
from engine.native.heap import Heap, new_heap
from engine.native.jit import helper, inline, kernel
from engine.native.keyed_random import derive, draw_next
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
        ("low", np.float64),
        ("high", np.float64),
        ("start", np.int64),  # its slice of the rows that were left out
        ("end", np.int64),
        ("slot", np.int64),  # in the pool, or -1
        ("sides", np.uint8, MAX_BINS + 1),  # each bin's child in the best split
    ],
    align=True,
)


# In place of a reason for stopping: the node's parent was pruned.
_GONE = -1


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


class Job(NamedTuple):
    """What one tree is fitted to."""

    gradients: Floats  # (rows, 2), with the hessians
    units: Units
    rows: RowIds
    others: RowIds  # which have no say in the tree, but take its steps
    seed: int


class _Workshop(NamedTuple):
    sums: Records  # by node
    forgotten: Bytes  # (nodes, columns), if columns are forgotten
    pool: Ints  # (slots, bins, 2)
    free_slots: Ints  # a stack; element 0 is its height
    sorter: Heap
    level_order: Ints
    level_sides: Bytes
    directions: Ints  # by column, under monotone constraints
    deck: Ints
    is_drawn: Bytes
    no_trace: Floats


class _Site(NamedTuple):
    """All that the kernel works with."""

    sapling: Sapling
    shop: _Workshop
    store: RowStore
    exact: Presorted
    binning: Binning
    settings: HistogramSettings


class HistogramGrower:
    """Grows one tree after another on the same binned rows, reusing its buffers."""

    def __init__(
        self,
        features: Features,
        binning: Binning,
        binned: BinnedRows,
        settings: HistogramSettings,
        directions: Ints,
        threads: int,
    ) -> None:
        size, columns = histogram_size(binning), len(binning.columns)
        self._level_counts = binning.columns["levels"].copy()
        self._entries = np.zeros((0, 0), np.int64)
        if (binning.columns["slot"] == SORTED).any():
            self._entries = sort_columns(features, self._level_counts)
        else:
            features = frozen(np.zeros((0, 0)))
        sapling = growing.new_sapling(outputs=1)
        most_open = min(settings.max_leaves, 2 ** min(settings.max_depth, 30), len(binned.by_row))
        slots = 2 + min(most_open, POOL_BYTES // (16 * size))
        shop = _Workshop(
            *_by_node(sapling, columns * settings.split.forgets_columns),
            np.empty((slots, size, 2), np.int64),
            np.zeros(slots + 1, np.int64),
            new_heap(MAX_BINS),
            np.zeros(MAX_BINS, np.int64),
            np.zeros(MAX_BINS + 1, np.uint8),
            directions,
            np.zeros(columns, np.int64),
            np.ones(columns, np.uint8),
            np.zeros(0),
        )
        store, exact = new_row_store(binned, size, threads), new_presorted(features, self._entries)
        self._site = _Site(sapling, shop, store, exact, binning, settings)

    def grow(self, job: Job, scores: Floats, threads: int) -> Tree:
        """Fit a tree to the job's rows, and add its steps to every row's `scores`."""
        widest = int(self._level_counts.max())
        while not _grow(site := self._fresh_site(job, threads), job, scores, widest):
            sapling = growing.with_room(site.sapling, widest)
            sums, forgotten = _by_node(sapling, site.shop.forgotten.shape[1])
            shop = site.shop._replace(sums=sums, forgotten=forgotten)
            self._site = self._site._replace(sapling=sapling, shop=shop)
        tree = growing.to_tree(site.sapling, self._level_counts)
        return tree.keeping(tree.nodes["stop"] != _GONE) if site.settings.prune_below else tree

    def _fresh_site(self, job: Job, threads: int) -> _Site:
        site = self._site
        if threads != site.store.threads:
            site = site._replace(store=site.store._replace(threads=threads))
        if len(self._entries):
            entries = entries_among(self._entries, job.rows.astype(np.int64))
            site = site._replace(exact=site.exact._replace(entries=entries))
        return site

    @property
    def offered_gains(self) -> Floats:
        """Of the last tree's nodes as they were grown: the best split's, made or not."""
        sapling = self._site.sapling
        return sapling.buds["gain"][: sapling.used[0]].copy()


def _by_node(sapling: Sapling, columns: int) -> tuple[Records, Bytes]:
    return np.zeros(len(sapling.buds), _SUMS), np.zeros((len(sapling.buds), columns), np.uint8)


@kernel
def _grow(site: _Site, job: Job, scores: Floats, widest_table: int) -> bool:
    """Returns False, with the scores untouched, if the sapling proved too small."""
    sapling, shop, store, settings = site.sapling, site.shop, site.store, site.settings
    growing.plant(sapling, len(job.rows), job.seed)
    shop.free_slots[0] = len(shop.pool)
    for slot in range(len(shop.pool)):
        shop.free_slots[slot + 1] = len(shop.pool) - 1 - slot
    root = shop.sums[0]
    root.gradient, root.hessian = load_rows(store, job.rows, job.gradients, job.units)
    root.low, root.high, first = -np.inf, np.inf, sapling.used[0] - 1
    _set_step(site, job.units, first, settings.split.l2)
    _add_up(site, first)
    _assess(site, job.units, first)

    while sapling.queue.size[0]:
        node = growing.next_leaf(sapling, settings.max_leaves)
        if node < 0:
            break
        if not growing.has_room(sapling, widest_table):
            return False
        bud = sapling.buds[node]
        left_rows = _divide_rows(site, node, bud.start, bud.end)
        left = _make_split(site, job.units, node, left_rows)
        if bud.depth + 1 >= settings.max_depth:
            sapling.buds[left].stop = sapling.buds[left + 1].stop = Stop.MAX_DEPTH.value
            _release(shop, node)
            continue
        presorted.follow_partition(site.exact, store, bud, left_rows)
        small = left + (2 * left_rows > bud.end - bud.start)
        large = 2 * left + 1 - small
        _add_up(site, small)
        if shop.sums[node].slot >= 0:
            shop.sums[large].slot = shop.sums[node].slot
            add_histogram(shop.pool[shop.sums[large].slot], shop.pool[shop.sums[small].slot], -1)
        else:
            _add_up(site, large)
        for child in range(left, left + 2):
            _assess(site, job.units, child)

    _prune(sapling, settings.prune_below)
    for node in range(sapling.used[0]):
        bud = sapling.buds[node]
        if not bud.first_child and bud.stop != _GONE:
            for row in store.order[bud.start : bud.end]:
                scores[row] += sapling.values[node, 0]
    _score_others(site, job.others, scores)
    return True


@helper
def _score_others(site: _Site, others: RowIds, scores: Floats) -> None:
    """Making the same partitions of them is several times as fast as walking each down the tree."""
    sapling, sums, order = site.sapling, site.shop.sums, site.store.order
    for at in range(len(others)):
        order[at] = others[at]
    sums[0].start, sums[0].end = 0, len(others)
    for node in range(sapling.used[0] if len(others) else 0):
        bud, start, end = sapling.buds[node], sums[node].start, sums[node].end
        if bud.first_child:
            left, right = sums[bud.first_child], sums[bud.first_child + 1]
            left.start, right.end = start, end
            left.end = right.start = start + _divide_rows(site, node, start, end)
        elif bud.stop != _GONE:
            for row in order[start:end]:
                scores[row] += sapling.values[node, 0]


@helper
def _add_up(site: _Site, node: int) -> None:
    shop, bud, sums = site.shop, site.sapling.buds[node], site.shop.sums[node]
    sums.slot = shop.free_slots[shop.free_slots[0]]
    shop.free_slots[0] -= 1
    build_histogram(site.store, bud.start, bud.end, shop.pool[sums.slot])
    infer_zeros(site.store, site.binning.columns, shop.pool[sums.slot], sums)


@inline
def _release(shop: _Workshop, node: int) -> None:
    if shop.sums[node].slot >= 0:
        shop.free_slots[0] += 1
        shop.free_slots[shop.free_slots[0]] = shop.sums[node].slot
        shop.sums[node].slot = -1


@inline
def _totals(bud: Record, sums: Record, units: Units, direction: int) -> Totals:
    rows = bud.end - bud.start
    return Totals(sums.gradient, sums.hessian, rows, units, sums.low, sums.high, direction)


@helper
def _set_step(site: _Site, units: Units, node: int, l2: float) -> float:
    """Returns it before the learning rate."""
    bud, sums, l1 = site.sapling.buds[node], site.shop.sums[node], site.settings.split.l1
    step = newton_step(sums.gradient, sums.hessian, _totals(bud, sums, units, 0), l1, l2)
    bud.weight = sums.hessian * units.hessian
    site.sapling.values[node, 0] = step * site.settings.learning_rate
    return step


@helper
def _draw_columns(site: _Site, bud: Record) -> None:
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
def _search(site: _Site, bud: Record, totals: Totals, slot: int, at: int) -> tuple[Found, int]:
    """One column's best split; and if there is none, the number of its bins that have rows."""
    shop, column, rules = site.shop, site.binning.columns[at], site.settings.split
    bins = shop.pool[slot][column.first_bin : column.first_bin + column.value_bins + 1]
    gaps_left_first = rules.gaps_left_first
    if column.slot == SORTED:
        bins = site.exact.bins[: presorted.gather(site.exact, site.store.pairs, bud, at) + 1]
        gaps_left_first = not column.has_gaps
    if column.levels:
        found = best_bin_subset(
            bins, totals, rules, shop.sorter, shop.level_order, shop.level_sides
        )
    else:
        found = best_bin_cut(bins, totals, rules, gaps_left_first, shop.no_trace)
    filled = 0
    for number in range(len(bins) if found.score == -np.inf else 0):
        filled += bins[number, 1] > 0
    return found, filled


@helper
def _assess(site: _Site, units: Units, node: int) -> None:
    """Queue a leaf with its best split, or record why it has none."""
    shop, settings, columns = site.shop, site.settings, site.binning.columns
    bud, sums, rules = site.sapling.buds[node], shop.sums[node], settings.split
    own = node_score(sums.gradient, sums.hessian, _totals(bud, sums, units, 0), rules.l1, rules.l2)
    best, most_filled = nothing_found(), 0
    _draw_columns(site, bud)
    for at in range(len(columns) if bud.end - bud.start >= 2 * rules.min_rows else 0):
        is_forgotten = rules.forgets_columns and node > 0 and shop.forgotten[bud.parent, at] > 0
        if shop.is_drawn[at] and not is_forgotten:
            totals = _totals(bud, sums, units, shop.directions[at])
            found, filled = _search(site, bud, totals, sums.slot, at)
            is_forgotten = found.score - own <= settings.min_gain
            most_filled = max(most_filled, filled)
            if beats(found.score, best.score):
                best = found
                _note_split(site, node, at, found)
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
        _release(shop, node)


@inline
def _note_split(site: _Site, node: int, at: int, found: Found) -> None:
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
def _divide_rows(site: _Site, node: int, start: int, end: int) -> int:
    bud, store = site.sapling.buds[node], site.store
    column = site.binning.columns[bud.column]
    if column.slot == SORTED:
        presorted.mark_sides(site.exact, store, bud, store.order[start:end])
    else:
        read_sides(store, store.order[start:end], column, site.shop.sums[node].sides)
    return partition_rows(store, start, end, column.slot)


@helper
def _make_split(site: _Site, units: Units, node: int, left_rows: int) -> int:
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
        own.slot, own.low, own.high = -1, sums.low, sums.high
        middle += _set_step(site, units, child, sums.child_l2) / 2
    # No step further down may cross the middle of these two. Gaps alone may lie on either side.
    rise = sapling.values[left + 1, 0] - sapling.values[left, 0]
    if shop.directions[bud.column] and (rise if rise != 0 else shop.directions[bud.column]) > 0:
        low.high = high.low = middle
    elif shop.directions[bud.column]:
        low.low = high.high = middle
    return left


@helper
def _prune(sapling: Sapling, least_gain: float) -> None:
    for node in range(sapling.used[0] - 1, -1, -1):
        bud = sapling.buds[node]
        if bud.first_child and bud.gain < least_gain:
            left, right = sapling.buds[bud.first_child], sapling.buds[bud.first_child + 1]
            if not (left.first_child or right.first_child):
                bud.first_child, bud.stop = 0, Stop.PRUNED.value
                left.stop = right.stop = _GONE

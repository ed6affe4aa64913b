"""A leaf's best split: threads score its columns, and the winner is searched again in full.

It sees only summed histograms. The exact method alone reaches past them, to gather a column.
"""

import numpy as np

from engine.data.binning import SORTED
from engine.grow import presorted
from engine.grow import sapling as growing
from engine.grow.histogram_levels import best_bin_subset
from engine.grow.histogram_nodes import Site, release, totals_of
from engine.grow.histogram_search import (
    Found,
    Sweep,
    beats,
    best_bin_cut,
    glance,
    node_score,
)
from engine.grow.sapling import TIE
from engine.native.arrays import Ints, Record, signed
from engine.native.intrinsics import paired
from engine.native.jit import helper, inline, slicer
from engine.native.keyed_random import derive, draw_next
from engine.native.threads import block_bounds, block_count, in_blocks
from engine.tree.structure import Stop

_FEW_BINS = 12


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


@slicer
def _bins_of(site: Site, node: int, at: int) -> Ints:
    column = site.binning.columns[at]
    if column.slot == SORTED:
        return site.exact.bins[: presorted.gather(site.exact, site.sapling.buds[node], at) + 1]
    return site.pool[site.shop.sums[node].slot][column.first_bin :][: column.value_bins + 1]


@helper
def _search(site: Site, node: int, at: int, block: int) -> Found:
    """One column's best split. A thread's `block` asks only for its score, and -1 for all of it."""
    shop, column, rules = site.shop, site.binning.columns[at], site.settings.split
    bins = paired(_bins_of(site, node, at))
    totals = totals_of(site.sapling.buds[node], shop.sums[node], site.units, shop.directions[at])
    if column.levels:
        left_bins = shop.left_bins[node]
        return best_bin_subset(bins, totals, rules, shop.sorter, shop.level_order, left_bins)
    gaps_left_first = not column.has_gaps if column.slot == SORTED else rules.gaps_left_first
    sweep = Sweep(shop.sweeps[0][block], shop.sweeps[1][block], shop.sweeps[2][block])
    return best_bin_cut(bins, totals, rules, gaps_left_first, sweep, block < 0)


@inline
def _is_forgotten(site: Site, node: int, at: int) -> bool:
    parent = site.sapling.buds[node].parent
    return site.settings.split.forgets_columns and node > 0 and site.shop.forgotten[parent, at] > 0


@in_blocks
def _score_columns(block: int, blocks: int, site: Site, node: int, own: float) -> None:
    shop, columns, rules = site.shop, site.binning.columns, site.settings.split
    whole = totals_of(site.sapling.buds[node], shop.sums[node], site.units, 0)
    histogram = paired(site.pool[shop.sums[node].slot])
    first, end = block_bounds(len(columns), block, blocks)
    for at in range(np.uint64(first), np.uint64(end if block else len(columns))):
        # Categories and sorted columns have one set of buffers, so the first thread takes them all.
        column, score = columns[at], -np.inf
        is_cut = not column.levels and column.slot != SORTED
        if not (signed(at) < end if is_cut else block == 0):
            continue
        is_forgotten, gap_bin = _is_forgotten(site, node, at), column.first_bin + column.value_bins
        if shop.is_drawn[at] and not is_forgotten:
            is_short = is_cut and column.value_bins <= _FEW_BINS and not histogram[gap_bin, 1]
            if is_short and not shop.directions[at]:
                score = glance(histogram, column.first_bin, gap_bin, whole, rules)
            else:
                score = _search(site, node, signed(at), block).score
            is_forgotten = score - own <= site.settings.min_gain
        shop.scores[at] = score
        if rules.forgets_columns:
            shop.forgotten[node, at] = is_forgotten


@inline
def _looks_alike(site: Site, node: int) -> bool:
    """Whether columns were tried, and each has all the node's rows in one bin."""
    most = 0
    for at in range(len(site.shop.scores)):
        if most < 2 and site.shop.is_drawn[at] and not _is_forgotten(site, node, at):
            bins, filled = _bins_of(site, node, at), 0
            for number in range(len(bins)):
                filled += bins[number, 1] > 0
            most = max(most, filled)
    return most == 1


@helper
def assess(site: Site, node: int, threads: int) -> None:
    """Queue a leaf with its best split, or record why it has none."""
    shop, settings, rules = site.shop, site.settings, site.settings.split
    bud, sums = site.sapling.buds[node], shop.sums[node]
    whole = totals_of(bud, sums, site.units, 0)
    own = node_score(sums.gradient, sums.hessian, whole, rules.l1, rules.l2)
    best, winner, has_rows = -np.inf, 0, bud.end - bud.start >= 2 * rules.min_rows
    if has_rows:
        _draw_columns(site, bud)
        _score_columns(block_count(site.pool.shape[1], threads), site, node, own)
        for at in range(len(shop.scores)):
            if beats(shop.scores[at], best):
                best, winner = shop.scores[at], at

    if best - own > settings.min_gain + TIE * abs(best):
        bud.gain = best - own
        _note_split(site, node, winner)
        growing.open_leaf(site.sapling, node, settings.best_first)
    elif best > -np.inf:
        bud.stop = Stop.SMALL_GAIN.value
    elif has_rows and _looks_alike(site, node):
        bud.stop = Stop.IDENTICAL_ROWS.value
    else:
        bud.stop = Stop.LEAF_SIZE.value if rules.min_rows > 1 else Stop.LEAF_WEIGHT.value
    # The next split may need two free slots.
    if bud.stop or shop.free_slots[0] < 2:
        release(shop, node)


@inline
def _note_split(site: Site, node: int, at: int) -> None:
    # numba compiles a helper once for inlined callers and once for others. This one is inlined, as
    # `_score_columns` is, so the two share the search.
    found = _search(site, node, at, signed(-1))
    bud, sums, column = site.sapling.buds[node], site.shop.sums[node], site.binning.columns[at]
    bud.column, bud.position, bud.gap_side = at, found.position, found.gap_side
    sums.left_gradient, sums.left_hessian = found.left_gradient, found.left_hessian
    sums.child_l2 = found.l2
    if column.slot == SORTED:
        bud.threshold = presorted.threshold(site.exact, bud, column.in_float32)

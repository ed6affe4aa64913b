"""The best split of a category, read from its histogram: which of its levels go left."""

from engine.grow.histogram.numeric_splits import (
    Found,
    SplitRules,
    Totals,
    beats,
    children_score,
    estimated_rows,
    is_allowed,
    nothing_found,
    shrunk,
)
from engine.native.arrays import Ints, RowIds
from engine.native.heap import Heap, pop, push
from engine.native.jit import helper, inline


@inline
def _order_levels(bins: Ints, node: Totals, rules: SplitRules, sorter: Heap, order: Ints) -> int:
    """Put the levels that may go left in order, and count them.

    A run reaches only `max_levels` from either end, so the middle of a long order is left unset.
    """
    limits, last = rules.categories, len(bins) - 2
    for from_the_top in range(2):
        # In a deep node most keys are 0. Those need no sorting, and wait behind the heap.
        sorter.size[0] = zeros = taken = 0
        for item in range(last + 1):
            at = last - item if from_the_top else item
            gradient, hessian = bins[at, 0] * node.units.gradient, bins[at, 1] * node.units.hessian
            if limits.orders_by_step:
                is_light = hessian == 0 or hessian < rules.min_hessian
                key = 0.0 if is_light else -shrunk(gradient, rules.l1) / (hessian + rules.l2)
            elif hessian and estimated_rows(bins[at, 1], node) >= limits.min_level_rows:
                key = gradient / (hessian + limits.smoothing)
            else:
                continue
            if key:
                push(sorter, item, -key if from_the_top else key)
            else:
                sorter.items[last - zeros], zeros = item, zeros + 1
        count = sorter.size[0] + zeros
        is_short = count <= 2 * limits.max_levels
        for place in range(count if is_short else limits.max_levels):
            if taken < zeros and (not sorter.size[0] or sorter.keys[sorter.items[0]] > 0):
                item, taken = sorter.items[last - taken], taken + 1
            else:
                item = pop(sorter)
            if from_the_top:
                order[count - 1 - place] = last - item
            else:
                order[place] = item
        if is_short:
            break
    return count


@helper
def best_bin_subset(
    bins: Ints, node: Totals, rules: SplitRules, sorter: Heap, order: Ints, left_bins: RowIds
) -> Found:
    """Try runs of levels on the left, and leave the bins of the best in `left_bins`.

    A run is a single level when there are few; otherwise it grows from either end of the order.
    """
    limits, gap_bin = rules.categories, len(bins) - 1
    has_few = gap_bin <= limits.one_against_rest
    if has_few:
        for at in range(gap_bin):
            order[at] = at
        count, runs, longest, l2, group_rows = gap_bin, gap_bin, 1, rules.l2, 0
    else:
        count = _order_levels(bins, node, rules, sorter, order)
        longest = min(limits.max_levels, (count + 1) // 2 if limits.up_to_half else count - 1)
        runs, l2, group_rows = 2, rules.l2 + limits.extra_l2, limits.min_group_rows
    best, best_first, best_step = nothing_found(), 0, 0
    for left_gaps in range(1 + (has_few and limits.learns_gaps and bins[gap_bin, 1] > 0)):
        for run in range(runs):
            first, step = (count - 1, -1) if run == 1 and not has_few else (run, 1)
            gradient, hessian = left_gaps * bins[gap_bin, 0], left_gaps * bins[gap_bin, 1]
            rows, rows_when_tried = estimated_rows(hessian, node), 0
            for length in range(1, longest + 1):
                at = order[first + step * (length - 1)]
                gradient += bins[at, 0]
                hessian += bins[at, 1]
                rows += estimated_rows(bins[at, 1], node)
                too_few = group_rows and min(rows - rows_when_tried, node.rows - rows) < group_rows
                if too_few or not is_allowed(hessian, rows, node, rules):
                    continue
                rows_when_tried = rows
                score = children_score(gradient, hessian, node, rules.l1, l2)
                if beats(score, best.score):
                    best = Found(score, length, 1 - left_gaps, gradient, hessian, l2)
                    best_first, best_step = first, step
    for place in range(best.position):
        left_bins[place] = order[best_first + best_step * place]
    return best

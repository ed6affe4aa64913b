"""The best split of a category, read from its histogram: which of its levels go left.

With few levels, each is tried alone against the rest. Otherwise the levels are ordered by their
gradients, and the left side is a run of levels from either end of that order.
"""

from engine.grow.histogram.gain import (
    BinSplit,
    NodeTotals,
    SplitRules,
    beats,
    children_score,
    estimated_rows,
    is_allowed,
    no_split,
    soft_threshold,
)
from engine.native.arrays import Ints, RowIds
from engine.native.heap import Heap, pop, push
from engine.native.jit import helper, inline


@helper
def best_level_subset(
    bins: Ints, node: NodeTotals, rules: SplitRules, heap: Heap, order: Ints, left_bins: RowIds
) -> BinSplit:
    """Return the best split, and write the bins that it sends left to `left_bins`."""
    limits, missing_bin = rules.categories, len(bins) - 1
    has_few = missing_bin <= limits.one_against_rest
    if has_few:
        for index in range(missing_bin):
            order[index] = index
        count = missing_bin
        runs, longest = count, 1
        l2, group_rows = rules.l2, 0
    else:
        count = _order_levels(bins, node, rules, heap, order)
        runs = 2
        longest = min(limits.max_levels, (count + 1) // 2 if limits.up_to_half else count - 1)
        l2, group_rows = rules.l2 + limits.extra_l2, limits.min_group_rows
    best, best_first, best_step = no_split(), 0, 0
    for missing_left in range(1 + (has_few and limits.learns_missing and bins[missing_bin, 1] > 0)):
        for run in range(runs):
            first, step = (count - 1, -1) if run == 1 and not has_few else (run, 1)
            gradient = missing_left * bins[missing_bin, 0]
            hessian = missing_left * bins[missing_bin, 1]
            rows, rows_when_tried = estimated_rows(hessian, node), 0
            for length in range(1, longest + 1):
                index = order[first + step * (length - 1)]
                gradient += bins[index, 0]
                hessian += bins[index, 1]
                rows += estimated_rows(bins[index, 1], node)
                too_few = group_rows and min(rows - rows_when_tried, node.rows - rows) < group_rows
                if too_few or not is_allowed(hessian, rows, node, rules):
                    continue
                rows_when_tried = rows
                score = children_score(gradient, hessian, node, rules.l1, l2)
                if beats(score, best.score):
                    best = BinSplit(score, length, 1 - missing_left, gradient, hessian, l2)
                    best_first, best_step = first, step
    for position in range(best.position):
        left_bins[position] = order[best_first + best_step * position]
    return best


@inline
def _order_levels(bins: Ints, node: NodeTotals, rules: SplitRules, heap: Heap, order: Ints) -> int:
    """Write the bins of the levels that may go left to `order`, sorted, and count them.

    A run reaches only `max_levels` from either end, so the middle of a long order is left unset.
    """
    limits, last = rules.categories, len(bins) - 2
    for from_the_top in range(2):
        # In a deep node most keys are 0. Those need no sorting, and are kept behind the heap.
        heap.size[0] = zeros = taken = 0
        for item in range(last + 1):
            index = last - item if from_the_top else item
            gradient = bins[index, 0] * node.scale.gradient
            hessian = bins[index, 1] * node.scale.hessian
            if limits.orders_by_step:
                is_light = hessian == 0 or hessian < rules.min_hessian
                key = (
                    0.0 if is_light else -soft_threshold(gradient, rules.l1) / (hessian + rules.l2)
                )
            elif hessian and estimated_rows(bins[index, 1], node) >= limits.min_level_rows:
                key = gradient / (hessian + limits.smoothing)
            else:
                continue
            if key:
                push(heap, item, -key if from_the_top else key)
            else:
                heap.items[last - zeros] = item
                zeros += 1
        count = heap.size[0] + zeros
        is_short = count <= 2 * limits.max_levels
        for position in range(count if is_short else limits.max_levels):
            if taken < zeros and (not heap.size[0] or heap.keys[heap.items[0]] > 0):
                item = heap.items[last - taken]
                taken += 1
            else:
                item = pop(heap)
            if from_the_top:
                order[count - 1 - position] = last - item
            else:
                order[position] = item
        if is_short:
            break
    return count

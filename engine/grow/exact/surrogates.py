"""Surrogate splits, as in rpart: the splits on other columns that agree most with the primary one.

A row that lacks the primary split's value follows the first surrogate whose value it has. A
surrogate is kept only if it agrees with more weight than sending every row the majority's way does.
A row that lacks the surrogate's own value counts as a disagreement.
"""

from typing import NamedTuple

import numpy as np

from engine.data.sorting import rank_of, row_of
from engine.grow import tree_builder
from engine.grow.sorted_columns import SortedRows, count_present, entries_of, midpoint
from engine.grow.tree_builder import TIE, TreeBuilder
from engine.native.arrays import Floats, Ints, Record, Sides, signed
from engine.native.intrinsics import PREFETCH_DISTANCE, prefetch, vector_max
from engine.native.jit import helper, inline
from engine.tree.structure import NO_ANSWER

MAX_SURROGATES = 5
UNPLACED = 2  # the side of a row that is waiting for a surrogate


class PrimarySplit(NamedTuple):
    """Where the primary split sends the node's rows, and the weight on each side."""

    signed_weights: Floats  # by row: its weight if left, minus that if right, and 0 if missing
    left: float
    right: float


class SurrogateBuffers(NamedTuple):
    """The arrays that the search for surrogates writes to."""

    signed_weights: Floats
    agreed: Floats  # by column: the weight on which its best surrogate agrees
    levels: Ints  # of the last category tried, those that have a row that the primary split placed
    level_sides: Sides


def new_surrogate_buffers(rows: int, columns: int, max_levels: int) -> SurrogateBuffers:
    """Allocate the buffers for a table of this size."""
    by_level = np.zeros(max_levels, np.int64), np.zeros(max_levels, np.int8)
    return SurrogateBuffers(np.zeros(rows), np.zeros(columns), *by_level)


@helper
def _present_weights(entries: Ints, present: int, primary: PrimarySplit) -> tuple[float, float]:
    """Return the primary split's left and right weight among the rows with a value."""
    left, right = primary.left, primary.right
    for entry in entries[present:]:
        signed_weight = primary.signed_weights[row_of(entry)]
        left, right = left - max(signed_weight, 0.0), right + min(signed_weight, 0.0)
    return left, right


@inline
def threshold_surrogate(
    entries: Ints, primary: PrimarySplit, known: float
) -> tuple[float, int, int]:
    """Return the weight on which a number's best cut agrees, or 0 if that is too little.

    Call it twice. With `known` infinite it only finds that weight, in a loop that can be vectorised
    because it keeps no position. With `known` set to the weight, it also returns the number of
    entries below the cut and the side that they go to.
    """
    signed_weights = primary.signed_weights
    present = count_present(entries)
    if not present:
        return 0.0, 0, 0
    left, right = _present_weights(entries, present, primary)
    # As in rpart, at least two of the rows that the primary split placed must go each way.
    first, last = 0, present
    balance = 0.0
    placed = 0
    while first < present and placed < 2:
        placed += signed_weights[row_of(entries[first])] != 0
        balance += signed_weights[row_of(entries[first])]
        first += 1
    placed = 0
    while last > 0 and placed < 2:
        last -= 1
        placed += signed_weights[row_of(entries[last])] != 0
    tie = TIE * (primary.left + primary.right)
    half = (left + right) / 2
    # From here on, a cut agrees on `half + balance` with its low side left, or `half - balance`.
    balance += (right - left) / 2
    best_margin = 0.0
    wanted = known - half - tie
    end = np.uint64(last)
    for at in range(np.uint64(first), np.uint64(last + 1)):
        prefetch(signed_weights, (row_of(entries[min(at + np.uint64(PREFETCH_DISTANCE), end)]),))
        margin = abs(balance) * (rank_of(entries[at]) != rank_of(entries[at - np.uint64(1)]))
        if margin >= wanted:
            return known, signed(at), int(balance < 0)
        best_margin = vector_max(best_margin, margin)
        balance += signed_weights[row_of(entries[at])]
    agreed = half + best_margin
    return (agreed if agreed > max(primary.left, primary.right) + 2 * tie else 0.0), 0, 0


@helper
def level_surrogate(
    entries: Ints, primary: PrimarySplit, levels: Ints, sides: Sides
) -> tuple[float, int]:
    """Return the weight on which a category agrees, or 0, and its number of levels.

    Each level goes where most of its weight went. The levels that have any placed row are written
    to `levels`, and their sides to `sides`.
    """
    present = count_present(entries)
    tie = TIE * (primary.left + primary.right)
    left, right = _present_weights(entries, present, primary)
    agreed = balance = level_weight = 0.0
    listed = 0
    for at in range(present):
        signed_weight = primary.signed_weights[row_of(entries[at])]
        balance += signed_weight
        level_weight += abs(signed_weight)
        if at + 1 == present or rank_of(entries[at + 1]) != rank_of(entries[at]):
            agreed += (level_weight + abs(balance)) / 2
            levels[listed] = rank_of(entries[at])
            sides[listed] = balance < 0 if abs(balance) > tie else left <= right
            listed += level_weight != 0
            balance = level_weight = 0.0
    return (agreed if agreed > max(primary.left, primary.right) + tie else 0.0), listed


@inline
def agreements(agreed: float, left: float, right: float) -> tuple[float, float]:
    """Return a surrogate's agreement, and its agreement adjusted for the majority's."""
    return agreed / (left + right), (agreed - max(left, right)) / min(left, right)


@inline
def place_missing_rows(
    builder: TreeBuilder, node: int, rows: SortedRows, pairs: Floats, buffers: SurrogateBuffers
) -> None:
    """Give the node its surrogates and its fallback, and a side to each UNPLACED row."""
    record = builder.records[node]
    entries = entries_of(rows, record, record.column)
    left = right = 0.0
    for entry in entries:
        side, weight = rows.sides[row_of(entry)], pairs[row_of(entry), 1]
        left, right = left + weight * (side == 0), right + weight * (side == 1)
        buffers.signed_weights[row_of(entry)] = weight * (side == 0) - weight * (side == 1)
    first = builder.used[2]
    primary = PrimarySplit(buffers.signed_weights, left, right)
    _find_surrogates(builder, node, rows, primary, buffers)

    majority = int(left <= right)
    balance = left - right
    unanswered = 0
    for entry in entries[count_present(entries) :]:
        row, side = row_of(entry), NO_ANSWER
        for number in range(first, builder.used[2]):
            if side == NO_ANSWER:
                side = _side_of(builder, builder.surrogates[number], rows, row)
        unanswered += side == NO_ANSWER
        rows.sides[row] = majority if side == NO_ANSWER else side
        balance += pairs[row, 1] * (-1 if rows.sides[row] else 1)
    # New rows that no rule answers must go where such training rows went. If there were none, they
    # go to the child that has ended up heavier.
    record.missing_side = majority if unanswered else int(balance <= 0)


@inline
def _find_surrogates(
    builder: TreeBuilder,
    node: int,
    rows: SortedRows,
    primary: PrimarySplit,
    buffers: SurrogateBuffers,
) -> None:
    """Append the node's best surrogates to the builder, the best first."""
    record = builder.records[node]
    agreed, levels, sides = buffers.agreed, buffers.levels, buffers.level_sides
    for column in range(len(agreed)):
        entries = entries_of(rows, record, column)
        if column == record.column:
            agreed[column] = 0.0
        elif rows.level_counts[column]:
            agreed[column] = level_surrogate(entries, primary, levels, sides)[0]
        else:
            agreed[column] = threshold_surrogate(entries, primary, np.inf)[0]
    for _ in range(MAX_SURROGATES):
        best = best_surrogate_column(agreed, primary)
        most, agreed[best] = agreed[best], 0.0
        if not most:
            break
        entries = entries_of(rows, record, best)
        rule = builder.surrogates[builder.used[2]]
        builder.used[2] += 1
        rule.node, rule.column, rule.low_side = node, best, 0
        rule.agreement, rule.adjusted = agreements(most, primary.left, primary.right)
        if rows.level_counts[best]:
            listed = level_surrogate(entries, primary, levels, sides)[1]
            count = rows.level_counts[best]
            tree_builder.add_levels(builder, rule, levels[:listed], sides, signed(NO_ANSWER), count)
        else:
            _, position, rule.low_side = threshold_surrogate(entries, primary, most)
            low, high = row_of(entries[position - 1]), row_of(entries[position])
            rule.threshold = midpoint(rows.features[low, best], rows.features[high, best])


@inline
def best_surrogate_column(agreed: Floats, primary: PrimarySplit) -> int:
    """Return the column that agrees on the most weight. The leftmost wins a tie."""
    best = 0
    for column in range(1, len(agreed)):
        if agreed[column] > agreed[best] + TIE * (primary.left + primary.right):
            best = column
    return best


@inline
def _side_of(builder: TreeBuilder, rule: Record, rows: SortedRows, row: int) -> int:
    """Return the side to which a surrogate sends a row, or NO_ANSWER."""
    value = rows.features[row, rule.column]
    if np.isnan(value):
        return NO_ANSWER
    if rows.level_counts[rule.column]:
        return tree_builder.side_of_level(builder, rule, int(value), rows.level_counts[rule.column])
    return rule.low_side if value <= rule.threshold else 1 - rule.low_side

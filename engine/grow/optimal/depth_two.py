"""The kernels that find the best tree of depth 1 or 2 on some rows, over the candidate cuts.

Two cuts divide the rows into four parts, whose sums all follow from those of the rows that are left
of both. One pass along a column's cuts keeps those sums for the cuts of every later column, so each
pair is visited once. It is scored twice, with either cut on top.
"""

from typing import NamedTuple

import numpy as np

from engine.grow.optimal.cuts import CutArrays
from engine.grow.optimal.rows import RowAmounts
from engine.native.arrays import Floats, Ints, signed
from engine.native.intrinsics import vector_max
from engine.native.jit import helper, inline, kernel

# Each tree is sought in three variants. With leaves of any size, the loss never falls when rows are
# added, which gives bounds. The last variant must use the first column.
ANY_SIZE, ALLOWED, USING_FIRST = range(3)
# What lies below one side of the top cut is one of the last two variants of a split, or a leaf.
LEAF = 0


class Buffers(NamedTuple):
    """The arrays that the kernels write to."""

    histogram: Floats  # (bins, sums)
    totals: Floats  # by sum
    left: Floats  # (sums, cuts): of the rows that are left of each cut
    both: Floats  # likewise, of those that are also left of the current cut
    parts: Floats  # (2, 4, cuts): the four parts' scores, at any size and if allowed
    below: Floats  # (3, 2, cuts): by variant and side, the score of the best split under each cut
    by_bin: Ints  # the rows, in the order of one column's bins
    bin_ends: Ints
    # The results, by variant and by the number of leaves less 1.
    scores: Floats
    choices: Ints  # the top cut, and what lies on its left and on its right


def new_buffers(cuts: CutArrays, sums: int) -> Buffers:
    bins, count = cuts.first_bins[-1], len(cuts.signs)
    return Buffers(
        np.zeros((bins, sums)),
        np.zeros(sums),
        np.zeros((sums, count)),
        np.zeros((sums, count)),
        np.zeros((2, 4, count)),
        np.zeros((3, 2, count)),
        np.zeros(len(cuts.bins), np.int64),
        np.zeros(bins + 1, np.int64),
        np.zeros((3, 4)),
        np.zeros((3, 4, 3), np.int64),
    )


@helper
def _add_rows(
    cuts: CutArrays, own: RowAmounts, rows: Ints, first_column: int, sign: float, histogram: Floats
) -> None:
    """Add rows to the histogram of the columns from this one on. A sign of −1 takes them out."""
    for row in rows:
        slot, amount, weight = (
            np.uint64(own.slots[row]),
            sign * own.amounts[row],
            sign * own.weights[row],
        )
        for number in cuts.bins[row, first_column:]:
            histogram[number, 0] += sign
            histogram[number, slot] += amount
            if own.weight_slot:
                histogram[number, 1] += weight


@helper
def _accumulate(cuts: CutArrays, histogram: Floats, first_column: int, sums: Floats) -> None:
    """Walk along the cuts of the columns from this one on, and write each one's left sums."""
    for slot in range(len(sums)):
        of_slot = sums[slot]
        for column in range(first_column, len(cuts.first_cuts) - 1):
            total = 0.0
            for cut in range(
                np.uint64(cuts.first_cuts[column]), np.uint64(cuts.first_cuts[column + 1])
            ):
                total += cuts.signs[cut] * histogram[cuts.moved_bins[cut], slot]
                of_slot[cut] = total


@inline
def _fill(values: Floats, value: float) -> None:
    for at in range(len(values)):
        values[at] = value


@inline
def _clear(histogram: Floats) -> None:
    for number in range(len(histogram)):
        _fill(histogram[number], 0.0)


@helper
def _add_up(
    cuts: CutArrays, own: RowAmounts, rows: Ints, first_column: int, buffers: Buffers
) -> None:
    """Fill in `totals`, and `left` for the columns from this one on."""
    _clear(buffers.histogram)
    _add_rows(cuts, own, rows, first_column, 1.0, buffers.histogram)
    _accumulate(cuts, buffers.histogram, first_column, buffers.left)
    for slot in range(own.sum_count):
        total = 0.0
        for number in range(cuts.first_bins[first_column], cuts.first_bins[first_column + 1]):
            total += buffers.histogram[number, slot]
        buffers.totals[slot] = total


@inline
def _part_sum(part: int, both: float, second: float, first: float, total: float) -> float:
    """Return a sum of one part: left of both cuts, of the first only, of the second, or neither."""
    if part == 0:
        return both
    if part == 1:
        return first - both
    return second - both if part == 2 else (total - first) - (second - both)


@inline
def _score_part(
    part: int, top: int, start: int, own: RowAmounts, min_rows: int, buffers: Buffers
) -> None:
    """Score one part as a leaf, for the cut `top` with each cut from `start` on.

    A `top` of −1 stands for a cut that has no left rows.
    """
    scores, allowed = buffers.parts[0, part][start:], buffers.parts[1, part][start:]
    _fill(scores, 0.0)
    for slot in range(own.weight_slot + 1, own.sum_count):
        first, total = buffers.left[slot, top] * (top >= 0), buffers.totals[slot]
        both, second = buffers.both[slot][start:], buffers.left[slot][start:]
        if own.counts_errors:
            # A class that is absent is skipped. The last sum may be signed, and so 0 by chance.
            for cut in range(len(scores) if total or slot == own.sum_count - 1 else 0):
                size = abs(_part_sum(part, both[cut], second[cut], first, total))
                scores[cut] = vector_max(scores[cut], size)
        else:
            for cut in range(len(scores)):
                scores[cut] += _part_sum(part, both[cut], second[cut], first, total) ** 2
    first, total = buffers.left[own.weight_slot, top] * (top >= 0), buffers.totals[own.weight_slot]
    both, second = buffers.both[own.weight_slot][start:], buffers.left[own.weight_slot][start:]
    for cut in range(0 if own.counts_errors else len(scores)):
        # The floor keeps the rounding error of an empty part from becoming a score.
        weight = _part_sum(part, both[cut], second[cut], first, total)
        scores[cut] /= vector_max(weight, 1e-13 * total)
    first, total = buffers.left[0, top] * (top >= 0), buffers.totals[0]
    both, second = buffers.both[0][start:], buffers.left[0][start:]
    for cut in range(len(scores)):
        is_allowed = _part_sum(part, both[cut], second[cut], first, total) >= min_rows
        allowed[cut] = scores[cut] if is_allowed else -np.inf


@helper
def _score_parts(top: int, start: int, own: RowAmounts, min_rows: int, buffers: Buffers) -> None:
    # With the part as a constant, each loop loses its branches and is vectorised.
    _score_part(0, top, start, own, min_rows, buffers)
    _score_part(1, top, start, own, min_rows, buffers)
    _score_part(2, top, start, own, min_rows, buffers)
    _score_part(3, top, start, own, min_rows, buffers)


@inline
def _note_splits(top: int, start: int, buffers: Buffers) -> None:
    """Keep the best split below each side of `top`, and of each cut that it was paired with."""
    for variant in range(2):
        parts = buffers.parts[variant]
        for side in range(2):
            one, other = parts[2 * side][start:], parts[2 * side + 1][start:]
            best = buffers.below[variant, side, top]
            for cut in range(len(one)):
                best = vector_max(best, one[cut] + other[cut])
            one, other = parts[side][start:], parts[side + 2][start:]
            below = buffers.below[variant, side][start:]
            for cut in range(len(one)):
                below[cut] = vector_max(below[cut], one[cut] + other[cut])
            buffers.below[variant, side, top] = max(buffers.below[variant, side, top], best)


@inline
def _sort_by_bin(cuts: CutArrays, rows: Ints, column: int, buffers: Buffers) -> None:
    """Order the rows by one column. Those of bin n then lie from `bin_ends[n]` to the next."""
    ends, first, last = buffers.bin_ends, cuts.first_bins[column], cuts.first_bins[column + 1]
    for number in range(first, last + 1):
        ends[number] = 0
    for row in rows:
        ends[cuts.bins[row, column]] += 1
    for number in range(first, last):
        ends[number + 1] += ends[number]
    for row in rows:
        ends[cuts.bins[row, column]] -= 1
        buffers.by_bin[ends[cuts.bins[row, column]]] = row


@helper
def _score_single_cuts(own: RowAmounts, min_rows: int, buffers: Buffers) -> None:
    """Score the two leaves of every cut, as parts 2 and 3 below a cut that has no left rows."""
    for slot in range(own.sum_count):
        _fill(buffers.both[slot], 0.0)
    _score_parts(signed(-1), signed(0), own, min_rows, buffers)


@inline
def _choose(cuts: CutArrays, buffers: Buffers) -> None:
    """Find the best top cut for each variant and each number of leaves from 2 to 4."""
    for top in range(len(cuts.signs)):
        for kinds in range(9):
            left, right = kinds // 3, kinds % 3
            size = 1 + (left != LEAF) + (right != LEAF)
            uses_first = top < cuts.first_cuts[1] or left == USING_FIRST or right == USING_FIRST
            for variant in range(2 + uses_first):
                score, is_limited = 0.0, min(variant, 1)
                for side, kind in enumerate((left, right)):
                    if kind == LEAF:
                        score += buffers.parts[is_limited, 2 + side, top]
                    else:
                        score += buffers.below[kind * is_limited, side, top]
                if score > buffers.scores[variant, size]:
                    buffers.scores[variant, size] = score
                    choice = buffers.choices[variant, size]
                    choice[0], choice[1], choice[2] = top, left, right


@kernel
def solve_depth_two(
    cuts: CutArrays, own: RowAmounts, rows: Ints, min_rows: int, buffers: Buffers
) -> None:
    """Fill in `scores` and `choices` for trees of 2 to 4 leaves on these rows."""
    _add_up(cuts, own, rows, signed(0), buffers)
    for variant in range(3):
        _fill(buffers.scores[variant], -np.inf)
        _fill(buffers.below[variant, 0], -np.inf)
        _fill(buffers.below[variant, 1], -np.inf)
    for column in range(len(cuts.first_cuts) - 1):
        start = cuts.first_cuts[column]
        _sort_by_bin(cuts, rows, column, buffers)
        _clear(buffers.histogram)
        for top in range(start, cuts.first_cuts[column + 1]):
            number = cuts.moved_bins[top]
            moved = buffers.by_bin[buffers.bin_ends[number] : buffers.bin_ends[number + 1]]
            if len(moved):  # otherwise it divides these rows as the cut before it does
                _add_rows(cuts, own, moved, column, cuts.signs[top], buffers.histogram)
                _accumulate(cuts, buffers.histogram, column, buffers.both)
                _score_parts(top, start, own, min_rows, buffers)
                _note_splits(top, start, buffers)
        for cut in range(0 if column else len(cuts.signs)):  # only the first is below so far
            for side in range(2):
                is_first = cut < cuts.first_cuts[1]
                buffers.below[USING_FIRST, side, cut] = (
                    -np.inf if is_first else buffers.below[ALLOWED, side, cut]
                )
    _score_single_cuts(own, min_rows, buffers)
    _choose(cuts, buffers)


@kernel
def score_cuts(
    cuts: CutArrays, own: RowAmounts, rows: Ints, min_rows: int, buffers: Buffers
) -> None:
    """Fill in each cut's `left` sums, and its two leaves' scores as `parts` 2 and 3."""
    _add_up(cuts, own, rows, signed(0), buffers)
    _score_single_cuts(own, min_rows, buffers)

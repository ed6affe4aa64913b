"""Sorts a column into the entries that the exact split search works on.

An entry is a 64-bit integer that holds a value's rank in its upper half and the row number in its
lower half. One move thus carries both, and equal values are found without reading the table.
Missing values rank last.

The sort is a radix sort. Unlike NumPy's default it is stable, so rows are added up in the same
order on every machine, and its speed does not depend on the processor's vector instructions.
"""

from typing import Any

import numpy as np

from engine.native.arrays import Floats, Ints, RowIds, signed
from engine.native.jit import helper, inline, interpretable_kernel

MISSING_RANK = 2**31 - 1

_DIGIT_BITS = 11
_DIGITS = 1 << _DIGIT_BITS
_PASSES = 3  # enough to cover the upper 32 bits
_SHORT_RUN = 96  # up to this length, an insertion sort is faster


@inline
def row_of(entry: Any) -> Any:
    """Return the row number of an entry, or of each in an array."""
    return np.uint32(entry)


@inline
def rank_of(entry: int) -> int:
    """Return the rank of an entry."""
    return entry >> 32


def rank_column(values: Floats, is_category: bool, entries: Ints) -> None:
    """Fill `entries` with the column's rows in sorted order.

    A category's rank is its level code. The distinct values of a number are ranked from 0.
    """
    values = values + 0.0  # makes a contiguous copy, and turns −0 into 0
    counts = np.empty((_PASSES, _DIGITS), np.uint32)
    _rank(values, values.view(np.int64), is_category, entries, np.empty_like(entries), counts)


@inline
def _ordered(bits: int) -> int:
    """Change a float's bits so that they sort in its order as an unsigned integer."""
    return bits ^ ((bits >> 63) | (-1 << 63))


@inline
def _digit(entry: int, number: int) -> np.uint64:
    return (np.uint64(entry) >> np.uint64(32 + number * _DIGIT_BITS)) & np.uint64(_DIGITS - 1)


@helper
def _sort_by_upper_half(entries: Ints, spare: Ints, counts: RowIds) -> None:
    """Sort entries in place by their upper 32 bits, keeping the order of equals."""
    if len(entries) <= _SHORT_RUN:
        for at in range(1, len(entries)):
            entry, place = entries[at], at
            while place and np.uint64(entries[place - 1]) > np.uint64(entry):
                entries[place] = entries[place - 1]
                place -= 1
            entries[place] = entry
        return
    for number in range(_PASSES):
        for digit in range(_DIGITS):
            counts[number, digit] = 0
    for entry in entries:
        for number in range(_PASSES):
            counts[number, _digit(entry, number)] += 1
    source, target = entries, spare[: len(entries)]
    for number in range(_PASSES):
        places, filled = counts[number], 0
        for digit in range(_DIGITS):
            places[digit], filled = filled, filled + places[digit]
        for entry in source:
            target[places[_digit(entry, number)]] = entry
            places[_digit(entry, number)] += 1
        source, target = target, source
    for at in range(len(entries)):
        entries[at] = source[at]


@interpretable_kernel
def _rank(
    values: Floats, bits: Ints, is_category: bool, entries: Ints, spare: Ints, counts: RowIds
) -> None:
    """Do the work of `rank_column`. `bits` is `values`, viewed as integers."""
    present = missing = 0
    for row in range(len(values)):
        if np.isnan(values[row]):
            spare[missing] = MISSING_RANK << 32 | row
            missing += 1
        else:
            entries[present] = _ordered(bits[row]) >> 32 << 32 | row
            present += 1
    for at in range(missing):
        entries[present + at] = spare[at]
    _sort_by_upper_half(entries[:present], spare, counts)

    # Values that agree in their upper 32 bits form a run, which the lower 32 bits put in order.
    rank, start = -1, 0
    while start < present:
        end = start + 1
        while end < present and rank_of(entries[end]) == rank_of(entries[start]):
            end += 1
        run = entries[start:end]
        if len(run) > 1:
            differ = False
            for at in range(len(run)):
                run[at] = _ordered(bits[row_of(run[at])]) << 32 | row_of(run[at])
                differ |= rank_of(run[at]) != rank_of(run[0])
            if differ:
                _sort_by_upper_half(run, spare, counts)
        previous = ~rank_of(run[0])
        for at in range(len(run)):
            rank += rank_of(run[at]) != previous
            previous, row = rank_of(run[at]), row_of(run[at])
            run[at] = (int(values[row]) if is_category else rank) << 32 | signed(row)
        start = end

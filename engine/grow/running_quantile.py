"""The weighted quantile of a growing set of rows, and the pinball loss that it leaves them.

The rows at or below the quantile are in one heap with their highest first, and the others in a
second heap with their lowest first. Adding a row then takes logarithmic time.
"""

from typing import NamedTuple

import numpy as np

from engine.data.sorting import row_of
from engine.native.arrays import Floats, Ints, signed
from engine.native.heap import Heap, new_heap, pop, push
from engine.native.jit import helper, inline
from engine.statistics.quantiles import WEIGHT_TOLERANCE


class RunningQuantile(NamedTuple):
    """The set of rows, and the arrays in which a split search lays them out."""

    share: float
    scale: float  # of the pinball loss; with 2, the median's is the absolute error
    low: Heap  # keyed by minus the target
    high: Heap
    sums: Floats  # (2, 2): for each heap, its weight and its sum of weight × (target − a centre)
    # For the search.
    order: Ints  # entries
    gains: Floats  # of the cut after each number of those
    group_starts: Ints


def new_running_quantile(share: float, scale: float, rows: int) -> RunningQuantile:
    """Return an empty set, with room for the rows that are numbered below `rows`."""
    return RunningQuantile(
        share,
        scale,
        new_heap(rows),
        new_heap(rows),
        np.zeros((2, 2)),
        np.zeros(rows, np.int64),
        np.zeros(rows + 1),
        np.zeros(rows + 1, np.int64),
    )


@inline
def restart(running: RunningQuantile) -> None:
    """Empty the set."""
    running.low.size[0] = running.high.size[0] = 0
    running.sums[0, 0] = running.sums[0, 1] = running.sums[1, 0] = running.sums[1, 1] = 0.0


@inline
def _count(sums: Floats, pairs: Floats, row: int, centre: float, sign: float) -> None:
    sums[0] += sign * pairs[row, 1]
    sums[1] += sign * pairs[row, 1] * (pairs[row, 0] - centre)


@helper
def add_entry(running: RunningQuantile, pairs: Floats, entry: int, centre: float) -> None:
    """Add a row, and move rows between the heaps until the low one just holds its share."""
    low, high, sums, row = running.low, running.high, running.sums, signed(row_of(entry))
    is_high = low.size[0] > 0 and pairs[row, 0] > pairs[low.items[0], 0]
    weight = sums[0, 0] + sums[1, 0] + pairs[row, 1]
    wanted = (running.share - WEIGHT_TOLERANCE) * weight
    while True:
        if is_high:
            push(high, row, pairs[row, 0])
        else:
            push(low, row, -pairs[row, 0])
        _count(sums[int(is_high)], pairs, row, centre, 1.0)
        if sums[0, 0] < wanted and high.size[0]:
            row, is_high = pop(high), False
        elif low.size[0] > 1 and sums[0, 0] - pairs[low.items[0], 1] > wanted + 1e-12 * weight:
            row, is_high = pop(low), True
        else:
            return
        _count(sums[int(not is_high)], pairs, row, centre, -1.0)


@inline
def running_cost(running: RunningQuantile, pairs: Floats, centre: float) -> float:
    """Return the summed loss of the rows in the set, if their quantile is predicted."""
    sums, quantile = running.sums, pairs[running.low.items[0], 0] - centre
    above, below = sums[1, 1] - quantile * sums[1, 0], quantile * sums[0, 0] - sums[0, 1]
    return running.scale * (running.share * above + (1 - running.share) * below)


@helper
def quantile_of(running: RunningQuantile, pairs: Floats, entries: Ints) -> float:
    """Return these rows' quantile. Where two values are equally good, it is midway between."""
    restart(running)
    centre = pairs[row_of(entries[0]), 0]
    for entry in entries:
        add_entry(running, pairs, entry, centre)
    sums, below = running.sums, pairs[running.low.items[0], 0]
    is_exact = sums[0, 0] < (running.share + WEIGHT_TOLERANCE) * (sums[0, 0] + sums[1, 0])
    if is_exact and running.high.size[0]:
        return (below + pairs[running.high.items[0], 0]) / 2
    return below


@inline
def row_cost(running: RunningQuantile, residual: float) -> float:
    """Return the loss of a row whose target is this far above the prediction."""
    return running.scale * residual * (running.share - (residual < 0))

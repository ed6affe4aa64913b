"""Where a column of numbers is cut into bins. A bin holds the values up to and at its edge."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from engine.data.float32 import highest_below
from engine.native.arrays import Floats, Ints
from engine.native.jit import kernel

# LightGBM's bin for zero reaches this far on each side.
NEAR_ZERO = 1e-35
# Values this close for their size differ only by rounding errors, as 0.1 + 0.2 and 0.3 do.
_ROUNDING_ERROR = 1e-14


class ValueCounts(NamedTuple):
    """A column's distinct values in order, and the rows or weight that each has."""

    values: Floats
    counts: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats | None = None) -> "ValueCounts":
        """Count the values of a column of numbers, leaving out the missing ones."""
        values = np.add(values, 0.0, dtype=np.float64)  # adding 0 turns −0 into 0
        if weights is None:
            distinct, counts = np.unique(values, return_counts=True)
        else:
            distinct, codes = np.unique(values, return_inverse=True)
            counts = np.bincount(codes, weights)
        present = distinct.searchsorted(np.nan)
        return cls(distinct[:present], counts[:present].astype(np.float64))

    @classmethod
    def of_levels(cls, codes: Floats) -> "ValueCounts":
        """Count the rows of each level of a category, which needs no sorting."""
        counts = np.bincount(codes[~np.isnan(codes)].astype(np.int64))
        present = np.flatnonzero(counts)
        return cls(present.astype(np.float64), counts[present].astype(np.float64))

    @classmethod
    def merged(cls, parts: "Iterable[ValueCounts]") -> "ValueCounts":
        """Add up the counts of several parts of one column."""
        return cls.of(*map(np.concatenate, zip(*parts, strict=True)))

    def with_zeros(self, count: float) -> "ValueCounts":
        """Return the counts with the value 0 added. They must not have it already."""
        index = int(np.searchsorted(self.values, 0))
        return ValueCounts(
            np.concatenate([self.values[:index], [0], self.values[index:]]),
            np.concatenate([self.counts[:index], [count], self.counts[index:]]),
        )

    def midpoints(self, after: Ints) -> Floats:
        """Return an edge halfway between each of the values at these positions and the next."""
        low, high = self.values[after], self.values[after + 1]
        middle = low / 2 + high / 2
        return np.where(middle < high, middle, low)  # neighbouring floats have nothing between


def midpoint_edges(values: Floats, max_bins: int, weights: Floats | None = None) -> Floats:
    """Return midpoints that give each distinct value a bin, or else make bins of like size."""
    counted = ValueCounts.of(values, weights)
    return counted.midpoints(_quantile_ends(counted.counts, max_bins))


def quantile_edges(counted: ValueCounts, max_bins: int, in_float32: bool) -> Floats:
    """Return XGBoost's edges, by which each bin begins at one of the values.

    With `in_float32` it begins at the lowest number that rounds to the same float32, unless that
    would swallow the bin before it. So a column that needs 64 bits loses none of its bins.
    """
    firsts = counted.values[_quantile_ends(counted.counts, max_bins) + 1]
    edges = np.nextafter(firsts, -np.inf)
    if not in_float32:
        return edges
    earlier = np.append(counted.values[:1], firsts)[:-1]
    rounded = highest_below(firsts.astype(np.float32))
    is_apart = rounded >= earlier
    is_distinct = firsts - earlier > _ROUNDING_ERROR * np.abs(firsts)
    return np.where(is_apart, rounded, edges)[is_apart | is_distinct]


def common_levels(counted: ValueCounts, max_bins: int, min_rows: int) -> Ints:
    """Return the levels to which LightGBM gives a bin, the commonest first.

    It goes past `max_bins` until they hold 99% of the rows, but stops at a level with fewer than
    `min_rows`. The caller leaves one more bin for missing values.
    """
    order = np.argsort(-counted.counts, kind="stable")
    counts = counted.counts[order]
    wanted_rows = int(np.float32(counts.sum()) * np.float32(0.99) + 0.5)
    needed = np.count_nonzero(np.cumsum(counts) - counts < wanted_rows)
    large_enough = max(2, np.count_nonzero(counts >= min_rows))
    return counted.values[order[: min(max(needed, max_bins), large_enough)]].astype(np.int64)


def _quantile_ends(counts: Floats, max_bins: int) -> Ints:
    """Return the position of the last value of every bin but the highest, for bins of like size."""
    if len(counts) <= max_bins:
        return np.arange(len(counts) - 1)
    cumulative = np.cumsum(np.minimum(counts, _rows_per_bin(counts, max_bins)))
    quantiles = cumulative[-1] * np.arange(1, max_bins) / max_bins
    return np.unique(np.minimum(np.searchsorted(cumulative, quantiles), len(counts) - 2))


def _rows_per_bin(counts: Floats, bins: int) -> float:
    """Return the size of a bin once every very common value has been given a bin to itself."""
    size = counts.sum() / bins
    while True:
        is_common = counts > size
        smaller = (counts.sum() - counts[is_common].sum()) / (bins - np.count_nonzero(is_common))
        if smaller >= size:
            return float(size)
        size = smaller


def greedy_edges(counted: ValueCounts, max_bins: int, min_rows: int) -> Floats:
    """Return LightGBM's edges: zero has a bin, and on each side the others fill from the left."""
    values, counts = counted
    low, high = values.searchsorted(-NEAR_ZERO), values.searchsorted(NEAR_ZERO, "right")
    negative = ValueCounts(values[:low], counts[:low])
    positive = ValueCounts(values[high:], counts[high:])
    edges = np.zeros(0)
    if len(negative.values) and max_bins > 1:
        share = negative.counts.sum() / (negative.counts.sum() + positive.counts.sum())
        below = _edges_of_one_side(negative, max(1, int(share * (max_bins - 1))), min_rows)
        edges = np.append(below, -NEAR_ZERO)
    if len(positive.values) and (bins_left := max_bins - 1 - len(edges)) > 0:
        above = _edges_of_one_side(positive, bins_left, min_rows)
        edges = np.concatenate([edges, [NEAR_ZERO], above])
    return edges


def _edges_of_one_side(counted: ValueCounts, bins: int, min_rows: int) -> Floats:
    ends = np.empty(bins, np.int64)
    return counted.midpoints(ends[: _fill_bins(counted.counts, min_rows, ends)])


@kernel
def _fill_bins(counts: Floats, min_rows: int, ends: Ints) -> int:
    """Write the position of the last value of every bin but the highest, and count those bins."""
    bins, made = len(ends), 0
    filled = 0.0  # rows in the current bin
    if len(counts) <= bins:
        for index in range(len(counts) - 1):
            filled += counts[index]
            if filled >= min_rows:
                ends[made] = index
                made, filled = made + 1, 0.0
        return made
    total = 0.0
    for count in counts:
        total += count
    bins = max(1, min(bins, int(total) // min_rows))
    # A value that would fill a bin alone gets one, and the rest share the other bins.
    common = total / bins
    rows_left, bins_left = total, bins
    for count in counts:
        if count >= common:
            rows_left, bins_left = rows_left - count, bins_left - 1
    size = rows_left / bins_left
    for index in range(len(counts) - 1):
        if made >= bins - 1:
            break
        is_common = counts[index] >= common
        filled += counts[index]
        rows_left -= 0.0 if is_common else counts[index]
        next_is_common = counts[index + 1] >= common
        if is_common or filled >= size or (next_is_common and filled >= max(1, size / 2)):
            ends[made] = index
            made, filled = made + 1, 0.0
            if not is_common:
                bins_left -= 1
                size = rows_left / bins_left
    return made

"""Where a column of numbers is cut into bins. A bin holds the values up to its edge."""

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
        values = np.add(values, 0.0, dtype=np.float64)  # with no negative zero
        if weights is None:
            distinct, counts = np.unique(values, return_counts=True)
        else:
            distinct, places = np.unique(values, return_inverse=True)
            counts = np.bincount(places, weights)
        present = distinct.searchsorted(np.nan)
        return cls(distinct[:present], counts[:present].astype(np.float64))

    @classmethod
    def of_levels(cls, codes: Floats) -> "ValueCounts":
        """Count the rows of each level of a category, which needs no sorting."""
        counts = np.bincount(codes[~np.isnan(codes)].astype(np.int64))
        present = np.flatnonzero(counts)
        return cls(present.astype(np.float64), counts[present].astype(np.float64))

    @classmethod
    def joined(cls, tallies: "Iterable[ValueCounts]") -> "ValueCounts":
        return cls.of(*map(np.concatenate, zip(*tallies, strict=True)))

    def with_zeros(self, count: float) -> "ValueCounts":
        """For a tally that has none."""
        at = int(np.searchsorted(self.values, 0))
        values, counts = (
            np.concatenate([a[:at], [n], a[at:]]) for a, n in zip(self, (0, count), strict=True)
        )
        return ValueCounts(values, counts)

    def midpoints(self, after: Ints) -> Floats:
        low, high = self.values[after], self.values[after + 1]
        middle = low / 2 + high / 2
        return np.where(middle < high, middle, low)


def midpoint_edges(values: Floats, max_bins: int, weights: Floats | None = None) -> Floats:
    """Midpoints that give each distinct value a bin or, failing that, each a like share of rows."""
    tally = ValueCounts.of(values, weights)
    return tally.midpoints(_even_steps(tally.counts, max_bins))


def quantile_edges(tally: ValueCounts, max_bins: int, in_float32: bool) -> Floats:
    """As in XGBoost, each bin begins at one of the values.

    With `in_float32` it begins at the lowest number that rounds to the same float32, unless that
    would swallow the bin before it. So a column that needs 64 bits loses none of its bins.
    """
    firsts = tally.values[_even_steps(tally.counts, max_bins) + 1]
    edges = np.nextafter(firsts, -np.inf)
    if not in_float32:
        return edges
    earlier = np.append(tally.values[:1], firsts)[:-1]
    rounded = highest_below(firsts.astype(np.float32))
    is_apart = rounded >= earlier
    is_distinct = firsts - earlier > _ROUNDING_ERROR * np.abs(firsts)
    return np.where(is_apart, rounded, edges)[is_apart | is_distinct]


def common_levels(tally: ValueCounts, max_bins: int, min_rows: int) -> Ints:
    """Return the levels to which LightGBM gives a bin, the commonest first.

    It goes past `max_bins` until they hold 99% of the rows, but stops at a level with fewer than
    `min_rows`. `tally` has no missing values, for which the caller leaves one more bin.
    """
    order = np.argsort(-tally.counts, kind="stable")
    counts = tally.counts[order]
    wanted = int(np.float32(counts.sum()) * np.float32(0.99) + 0.5)
    needed = np.count_nonzero(np.cumsum(counts) - counts < wanted)
    large_enough = max(2, np.count_nonzero(counts >= min_rows))
    return tally.values[order[: min(max(needed, max_bins), large_enough)]].astype(np.int64)


def _even_steps(counts: Floats, max_bins: int) -> Ints:
    """The values after which a bin ends."""
    if len(counts) <= max_bins:
        return np.arange(len(counts) - 1)
    filled = np.cumsum(np.minimum(counts, _fair_share(counts, max_bins)))
    marks = filled[-1] * np.arange(1, max_bins) / max_bins
    return np.unique(np.minimum(np.searchsorted(filled, marks), len(counts) - 2))


def _fair_share(counts: Floats, bins: int) -> float:
    """Rows per bin once each very common value, which can fill only one bin, has its own."""
    share = counts.sum() / bins
    while True:
        common = counts > share
        smaller = (counts.sum() - counts[common].sum()) / (bins - np.count_nonzero(common))
        if smaller >= share:
            return float(share)
        share = smaller


def greedy_edges(tally: ValueCounts, max_bins: int, min_rows: int) -> Floats:
    """As in LightGBM, zero has a bin, and on each side the others fill from the left."""
    low, high = tally.values.searchsorted(-NEAR_ZERO), tally.values.searchsorted(NEAR_ZERO, "right")
    below, above = (
        ValueCounts(tally.values[side], tally.counts[side])
        for side in (slice(low), slice(high, None))
    )
    edges = np.zeros(0)
    if len(below.values) and max_bins > 1:
        share = below.counts.sum() / (below.counts.sum() + above.counts.sum())
        found = _filled_edges(below, max(1, int(share * (max_bins - 1))), min_rows)
        edges = np.append(found, -NEAR_ZERO)
    if len(above.values) and (left := max_bins - 1 - len(edges)) > 0:
        edges = np.concatenate([edges, [NEAR_ZERO], _filled_edges(above, left, min_rows)])
    return edges


def _filled_edges(tally: ValueCounts, bins: int, min_rows: int) -> Floats:
    after = np.empty(bins, np.int64)
    return tally.midpoints(after[: _fill_bins(tally.counts, min_rows, after)])


@kernel
def _fill_bins(counts: Floats, min_rows: int, after: Ints) -> int:
    """Note the values after which a bin ends, and count them."""
    bins, made, filled, total = len(after), 0, 0.0, 0.0
    if len(counts) <= bins:
        for at in range(len(counts) - 1):
            filled += counts[at]
            if filled >= min_rows:
                after[made], made, filled = at, made + 1, 0.0
        return made
    for count in counts:
        total += count
    bins = max(1, min(bins, int(total) // min_rows))
    # A value that would fill a bin alone gets one, and the rest share the other bins.
    common, rows_left, bins_left = total / bins, total, bins
    for count in counts:
        if count >= common:
            rows_left, bins_left = rows_left - count, bins_left - 1
    size = rows_left / bins_left
    for at in range(len(counts) - 1):
        if made >= bins - 1:
            break
        is_common, filled = counts[at] >= common, filled + counts[at]
        rows_left -= 0.0 if is_common else counts[at]
        if is_common or filled >= size or (counts[at + 1] >= common and filled >= max(1, size / 2)):
            after[made], made, filled = at, made + 1, 0.0
            if not is_common:
                bins_left -= 1
                size = rows_left / bins_left
    return made

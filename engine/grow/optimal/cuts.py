"""The candidate cuts of each column, as one list that kernels walk along.

A column's values are grouped into bins. Each cut differs from the one before it by one bin, which
joins or leaves its left side, so the sums of all the cuts take one addition each:

- A number's bins join from the lowest up. If it has missing values, the bins then leave in the same
  order, which gives every threshold again with the missing values on the other side.
- A category with few levels goes through all its subsets, in Gray-code order.
- The levels of any other category are put in one order, and are then cut as a number is.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.grow.optimal.rows import Node, SearchRows
from engine.native.arrays import Floats, Ints, RowIds

# A category with more subsets than this is put in order, even if all cuts are asked for.
MAX_SUBSETS = 2**11


class CutArrays(NamedTuple):
    """The cuts as kernels take them. Bins and cuts are numbered through all the columns."""

    bins: RowIds  # (rows, columns)
    first_bins: Ints  # by column, and then the total
    first_cuts: Ints  # likewise
    moved_bins: RowIds  # by cut
    signs: Floats  # by cut: 1 if its bin joins the left side, and −1 if it leaves


class _ColumnCuts(NamedTuple):
    column: int
    bin_of_rank: Ints
    moved_bins: Ints
    signs: Floats
    is_complete: bool  # whether these are all the ways to divide the rows by this column


@dataclass(frozen=True, eq=False)
class CandidateCuts:
    """The cuts of some columns, chosen for some of a table's rows."""

    by_column: Sequence[_ColumnCuts]
    arrays: CutArrays

    @classmethod
    def of(
        cls,
        table: SearchRows,
        rows: Ints,
        columns: Sequence[int],
        most: int | None,
        most_subsets: int | None,
    ) -> "CandidateCuts":
        """List up to `most` thresholds of each column, at its quantiles. None is no limit."""
        found = [_column_cuts(table, rows, at, most, most_subsets or MAX_SUBSETS) for at in columns]
        first_bins = np.cumsum([0, *(one.bin_of_rank.max() + 1 for one in found)])
        bins = np.empty((len(table.target), len(found)), np.uint32)
        for at, one in enumerate(found):
            bins[:, at] = (first_bins[at] + one.bin_of_rank)[table.ranks[one.column]]
        moved = [first + one.moved_bins for first, one in zip(first_bins, found, strict=False)]
        arrays = CutArrays(
            bins,
            first_bins,
            np.cumsum([0, *map(len, moved)]),
            np.concatenate(moved).astype(np.uint32),
            np.concatenate([one.signs for one in found]),
        )
        return cls(found, arrays)

    def __len__(self) -> int:
        return len(self.arrays.signs)

    @property
    def is_complete(self) -> bool:
        return all(one.is_complete for one in self.by_column)

    def node(self, cut: int) -> Node:
        """Return the split that a cut stands for, with two leaves."""
        at = int(self.arrays.first_cuts.searchsorted(cut, "right")) - 1
        own, steps = self.by_column[at], cut + 1 - self.arrays.first_cuts[at]
        is_left = np.bincount(own.moved_bins[:steps], own.signs[:steps], own.bin_of_rank.max() + 1)
        return Node(own.column, (is_left == 0)[own.bin_of_rank])


def _column_cuts(
    table: SearchRows, rows: Ints, column: int, most: int | None, most_subsets: int
) -> _ColumnCuts:
    missing_rank = table.missing_ranks[column]
    counts = np.bincount(table.ranks[column, rows], minlength=missing_rank + 1)
    if table.level_counts[column]:
        return _category_cuts(table, rows, column, counts, most, most_subsets)
    bins, is_complete = _quantile_bins(counts[:-1], most)
    count = int(bins.max(initial=0)) + 1
    joining = np.arange(count - (not counts[-1]))
    leaving = np.arange(count - 1 if counts[-1] else 0)
    signs = np.repeat([1.0, -1.0], [len(joining), len(leaving)])
    return _ColumnCuts(
        column, np.append(bins, count), np.append(joining, leaving), signs, is_complete
    )


def _category_cuts(
    table: SearchRows, rows: Ints, column: int, counts: Ints, most: int | None, most_subsets: int
) -> _ColumnCuts:
    """List the cuts of a category, whose missing values count as one more level."""
    present = np.flatnonzero(counts)
    bin_of_rank = np.zeros(len(counts), np.int64)
    if (subsets := 2 ** (len(present) - 1) - 1) <= most_subsets:
        # The rarest level moves most often, and the commonest never does.
        bin_of_rank[present[np.argsort(counts[present], kind="stable")]] = range(len(present))
        steps = np.arange(1, subsets + 1)
        moved = np.log2(steps & -steps).astype(np.int64)
        signs = np.where((steps ^ steps >> 1) >> moved & 1, 1.0, -1.0)
        return _ColumnCuts(column, bin_of_rank, moved, signs, True)
    ordered = present[_level_order(table, rows, column, present)]
    bin_of_rank[ordered] = bins = _quantile_bins(counts[ordered], most)[0]
    return _ColumnCuts(column, bin_of_rank, np.arange(bins[-1]), np.ones(bins[-1]), False)


def _level_order(table: SearchRows, rows: Ints, column: int, levels: Ints) -> Ints:
    """Sort levels by their mean, or with three or more classes by the commonest and its share."""
    own, places = table.amounts, levels.searchsorted(table.ranks[column, rows])
    cells = places * own.sum_count + own.slots[rows]
    sums = np.bincount(cells, own.amounts[rows], len(levels) * own.sum_count)
    by_level = sums.reshape(len(levels), -1)[:, own.weight_slot + 1 :]
    means = by_level / np.bincount(places, own.weights[rows])[:, None]
    return np.lexsort((means.max(axis=1), means.argmax(axis=1)))


def _quantile_bins(counts: Ints, most: int | None) -> tuple[Ints, bool]:
    """Group ordered values into at most `most` + 1 bins. Also tell whether each has its own."""
    is_last = counts > 0
    is_complete = most is None or int(is_last.sum()) <= most + 1
    if most is not None and not is_complete:
        cumulative = np.cumsum(counts)
        is_last = np.zeros(len(counts), bool)
        is_last[cumulative.searchsorted(np.arange(1, most + 2) * cumulative[-1] / (most + 1))] = (
            True
        )
    return np.minimum(np.cumsum(is_last) - is_last, max(int(is_last.sum()) - 1, 0)), is_complete

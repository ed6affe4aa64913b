"""How each column's values map to bins, and where its rows' bins are stored.

A column's bins are its value bins, and then one for missing values. A histogram holds the bins of
all the columns end to end. A split on bins is also a plain threshold on the raw column.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from engine.data import bundling
from engine.data.edges import ValueCounts, common_levels, greedy_edges, quantile_edges
from engine.data.float32 import may_be_rounded
from engine.data.schema import Column, Schema
from engine.data.training import Training
from engine.native import threads
from engine.native.arrays import Features, Floats, Ints, Records, run_starts
from engine.native.keyed_random import row_uniforms

MAX_BINS = 256  # in a byte, and so of a column of numbers
EDGE_SAMPLE_ROWS = 100_000
# A column or bundle of sparse input gets a byte in each row if this share of its rows is non-zero.
_MIN_SHARE_FOR_A_BYTE = 0.25

# What a column has in place of a slot, if it has no byte in each row.
SPARSE = -1  # its bins are in each row's list of non-zeros
SORTED = -2  # it is not binned, but sorted for the exact method
WIDE = -3  # it is a category with too many bins for a byte

BINNED_COLUMN = np.dtype(
    [
        ("first_bin", np.int64),  # where the column starts in a histogram
        ("value_bins", np.int64),  # also the number of its bin for missing values
        ("first_edge", np.int64),  # where it starts in `edges`
        ("first_level", np.int64),  # where it starts in `level_bins`
        ("levels", np.int64),  # 0 for a column cut by thresholds
        ("has_missing", np.int64),
        ("zero_bin", np.int64),  # the bin that holds 0
        ("slot", np.int64),  # its byte in each row, which a bundle's columns share
        ("wide_slot", np.int64),  # its number among the WIDE columns
        ("in_float32", np.int64),  # whether its thresholds must allow for rounding to float32
    ]
)


class BinningRules(NamedTuple):
    """How columns are cut into bins."""

    # For numbers: XGBoost's way, LightGBM's, or none for the exact method. Categories have bins.
    method: Literal["quantiles", "greedy", "none"]
    max_bin: int
    min_rows: int = 1  # in a greedy bin
    bundles: bool = False  # whether exclusive columns share a byte

    @property
    def is_weighted(self) -> bool:
        """Whether the edges depend on the rows' weights."""
        return self.method == "quantiles"


class Binning(NamedTuple):
    """The bins that were learnt for every column. It holds no rows."""

    columns: Records  # of the type BINNED_COLUMN
    # One for each value bin. A number's last is infinity, and a category's are its bins' levels.
    edges: Floats
    level_bins: Ints  # the bin of each level of each category

    def edges_of(self, index: int) -> Floats:
        """Return one column's edges."""
        first = self.columns["first_edge"][index]
        return self.edges[first : first + self.columns["value_bins"][index]]

    def bins_of(self, index: int, values: Floats) -> Ints:
        """Return the bin of each of these values of one column, counted from its first."""
        column, is_missing = self.columns[index], np.isnan(values)
        if column["levels"]:
            levels = np.where(is_missing, 0, values).astype(int)
            bins = self.level_bins[column["first_level"] + levels]
        else:
            bins = np.searchsorted(self.edges_of(index), values)
        return np.where(is_missing, column["value_bins"], bins)


class SparseColumns(NamedTuple):
    """The columns that are handled by their non-zeros alone."""

    columns: Ints
    entries: Any  # their non-zeros, as a CSC matrix
    is_sparse: bool = False  # whether the rows were given as a sparse matrix

    def rows_and_values(self, index: int) -> tuple[Ints, Floats]:
        """Return the non-zeros of the column at this position in `columns`."""
        span = slice(*self.entries.indptr[index : index + 2])
        return self.entries.indices[span], self.entries.data[span]


def histogram_size(binning: Binning) -> int:
    """Return the number of bins of all the columns together."""
    return int((binning.columns["value_bins"] + 1).sum())


def sparse_columns_of(
    features: Features, bundles: bool, level_counts: Ints | int = 0
) -> SparseColumns:
    """Return every column of a sparse matrix, or those of a dense one that might be bundled."""
    columns, is_sparse = np.arange(0), sparse.issparse(features)
    if is_sparse:
        columns = np.arange(features.shape[1])
    elif bundles:
        too_wide = np.flatnonzero(level_counts >= MAX_BINS)
        columns = np.setdiff1d(bundling.candidate_columns(features), too_wide)
    return SparseColumns(columns, bundling.non_zeros(features, columns), is_sparse)


def edge_sample(seed: int, rows: range, table_rows: int) -> slice | Ints:
    """Return which of these rows of a table are in the sample from which edges are found."""
    if table_rows <= EDGE_SAMPLE_ROWS:
        return slice(None)
    return np.flatnonzero(row_uniforms([seed], [rows]) < EDGE_SAMPLE_ROWS / table_rows)


def value_counter(
    training: Training, sparse_columns: SparseColumns, rules: BinningRules, seed: int
) -> Callable[[int], ValueCounts]:
    """Return a function that counts a number's values in the sample, or a category's in all."""
    sample = edge_sample(seed, range(len(training.target)), len(training.target))
    entries = (
        sparse_columns.entries if isinstance(sample, slice) else sparse_columns.entries[sample]
    )
    sampled = SparseColumns(sparse_columns.columns, entries)
    weights = training.weights[sample] if rules.is_weighted and np.ptp(training.weights) else None
    positions = {column: index for index, column in enumerate(sparse_columns.columns.tolist())}
    total = entries.shape[0] if weights is None else weights.sum()

    def counts_of(column: int) -> ValueCounts:
        if training.schema.columns[column].scale == "category":
            return ValueCounts.of_levels(training.features[:, column])
        if column not in positions:
            return ValueCounts.of(training.features[:, column][sample], weights)
        rows, values = sampled.rows_and_values(positions[column])
        counts = ValueCounts.of(values, None if weights is None else weights[rows])
        zeros = total - (len(rows) if weights is None else weights[rows].sum())
        return counts.with_zeros(zeros) if len(rows) < entries.shape[0] else counts

    return counts_of


def learn_binning(
    schema: Schema,
    counts_of: Callable[[int], ValueCounts],
    sparse_columns: SparseColumns,
    rules: BinningRules,
    n_jobs: int | None,
) -> Binning:
    """Find each column's bins from its value counts, and decide where they are stored."""
    columns = np.zeros(len(schema.columns), BINNED_COLUMN)
    columns["levels"] = level_counts = schema.level_counts
    columns["has_missing"] = [column.has_missing for column in schema.columns]
    columns["in_float32"] = list(map(may_be_rounded, schema.columns))

    def bin_column(index: int) -> tuple[Floats, Ints, int]:
        """Return a column's edges, its levels' bins, and the bin of 0."""
        column = schema.columns[index]
        if levels := level_counts[index]:
            kept = _binned_levels(counts_of(index), column, rules)
            bins = np.full(levels, len(kept))  # the others share the bin of missing values
            bins[kept] = np.arange(len(kept))
            return kept.astype(np.float64), bins, bins[0]
        cuts = np.zeros(0) if rules.method == "none" else edges_for(counts_of(index), rules, column)
        return np.append(cuts, np.inf), np.zeros(0, np.int64), int(cuts.searchsorted(0))

    n_jobs = 1 if sparse_columns.is_sparse else n_jobs  # short columns only contend for the GIL
    by_column = threads.map_in_order(bin_column, range(len(columns)), n_jobs)
    edges, level_bins, zero_bins = zip(*by_column, strict=True)
    columns["zero_bin"] = zero_bins
    columns["value_bins"] = list(map(len, edges))
    columns["first_edge"] = run_starts(columns["value_bins"])
    columns["first_level"] = run_starts(columns["levels"])
    _lay_out(columns, sparse_columns, rules)
    return Binning(columns, np.concatenate(edges), np.concatenate(level_bins))


def edges_for(counts: ValueCounts, rules: BinningRules, column: Column) -> Floats:
    """Return the edges between the bins of a column of numbers."""
    if rules.method == "greedy":
        return greedy_edges(counts, rules.max_bin - column.has_missing, rules.min_rows)
    bins = min(rules.max_bin, MAX_BINS - column.has_missing)
    return quantile_edges(counts, bins, may_be_rounded(column))


def _binned_levels(counts: ValueCounts, column: Column, rules: BinningRules) -> Ints:
    """Return the levels that get a bin, in the order of their bins. In XGBoost, all do."""
    if rules.method != "greedy":
        return np.arange(len(column.levels))
    # LightGBM counts the bin of missing values against the limit even when it is empty.
    bins = min(len(counts.values) + column.has_missing, rules.max_bin) - 1
    return common_levels(counts, bins, rules.min_rows)


def _lay_out(columns: Records, sparse_columns: SparseColumns, rules: BinningRules) -> None:
    """Set slots and first bins. The bins of a slot's columns lie together, so a byte picks one."""
    sizes, slots = columns["value_bins"] + 1, columns["slot"]
    is_wide = (columns["levels"] > 0) & (sizes > MAX_BINS)
    is_dense = ((columns["levels"] > 0) | (rules.method != "none")) & ~is_wide
    is_dense[sparse_columns.columns] = False
    slots[:] = np.where(is_dense, np.cumsum(is_dense) - 1, SORTED)
    slots[is_wide] = WIDE
    columns["wide_slot"][is_wide] = np.arange(is_wide.sum())

    entries = sparse_columns.entries
    if rules.bundles:
        bundles = bundling.find_bundles(entries, sizes[sparse_columns.columns], MAX_BINS)
    else:
        bundles = [[index] for index in range(len(sparse_columns.columns))]
    next_slot, non_zeros = int(is_dense.sum()), np.diff(entries.indptr)
    for bundle in bundles:
        is_mostly_zero = non_zeros[bundle].sum() < _MIN_SHARE_FOR_A_BYTE * entries.shape[0]
        if sparse_columns.is_sparse and is_mostly_zero:
            slots[sparse_columns.columns[bundle]] = SPARSE
        else:
            slots[sparse_columns.columns[bundle]] = next_slot
            next_slot += 1
    order = np.argsort(slots, kind="stable")
    columns["first_bin"][order] = run_starts(sizes[order])

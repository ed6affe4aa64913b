"""How each column's values map to bins, and where its rows' bins are stored.

A column's bins are its value bins, then one for gaps. A split on bins is also a plain threshold on
the raw column.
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
# Sparse input stays in lists unless a column or bundle has something in this share of the rows.
_WORTH_A_BYTE = 0.25

# In place of a slot: kept in each row's list of non-zeros; not binned, but sorted; or a category
# with too many bins for a byte.
LISTED, SORTED, WIDE = -1, -2, -3

BINNED_COLUMN = np.dtype(
    [
        ("first_bin", np.int64),  # where the column starts in a histogram
        ("value_bins", np.int64),  # also the number of its gap bin
        ("first_edge", np.int64),
        ("first_level", np.int64),  # where it starts in `level_bins`
        ("levels", np.int64),  # 0 for a column cut by thresholds
        ("has_missing", np.int64),
        ("zero_bin", np.int64),
        ("slot", np.int64),  # its byte in each row, which a bundle's columns share
        ("wide_slot", np.int64),  # its number among the WIDE columns
        ("in_float32", np.int64),  # whether its thresholds must allow for rounding to float32
    ]
)


class BinningRules(NamedTuple):
    manner: Literal["quantiles", "greedy", "none"]  # for numbers; categories always have bins
    max_bin: int
    min_rows: int = 1  # in a greedy bin
    bundles: bool = False

    @property
    def is_weighted(self) -> bool:
        return self.manner == "quantiles"


class Binning(NamedTuple):
    """It holds no rows."""

    columns: Records
    # One for each value bin. A number's last is infinity, and a category's are its bins' levels.
    edges: Floats
    level_bins: Ints

    def edges_of(self, at: int) -> Floats:
        first = self.columns["first_edge"][at]
        return self.edges[first : first + self.columns["value_bins"][at]]

    def bins_of(self, at: int, values: Floats) -> Ints:
        column, gaps = self.columns[at], np.isnan(values)
        if column["levels"]:
            found = self.level_bins[column["first_level"] + np.where(gaps, 0, values).astype(int)]
        else:
            found = np.searchsorted(self.edges_of(at), values)
        return np.where(gaps, column["value_bins"], found)


class SparseColumns(NamedTuple):
    """The columns that are handled by their non-zeros alone."""

    columns: Ints
    entries: Any
    is_sparse: bool = False  # as the rows were given

    def rows_and_values(self, at: int) -> tuple[Ints, Floats]:
        span = slice(*self.entries.indptr[at : at + 2])
        return self.entries.indices[span], self.entries.data[span]


def histogram_size(binning: Binning) -> int:
    return int((binning.columns["value_bins"] + 1).sum())


def thin_part(features: Features, bundles: bool, level_counts: Ints | int = 0) -> SparseColumns:
    columns, is_sparse = np.arange(0), sparse.issparse(features)
    if is_sparse:
        columns = np.arange(features.shape[1])
    elif bundles:
        too_wide = np.flatnonzero(level_counts >= MAX_BINS)
        columns = np.setdiff1d(bundling.thin_columns(features), too_wide)
    return SparseColumns(columns, bundling.non_zeros(features, columns), is_sparse)


def edge_sample(seed: int, run: range, rows: int) -> slice | Ints:
    """Of this run among so many rows, those that have a say in the edges."""
    if rows <= EDGE_SAMPLE_ROWS:
        return slice(None)
    return np.flatnonzero(row_uniforms([seed], [run]) < EDGE_SAMPLE_ROWS / rows)


def tallier(
    training: Training, thin: SparseColumns, rules: BinningRules, seed: int
) -> Callable[[int], ValueCounts]:
    """Gives a number's tally in the sample, and a category's in all the rows."""
    sample = edge_sample(seed, range(len(training.target)), len(training.target))
    entries = thin.entries if isinstance(sample, slice) else thin.entries[sample]
    sampled, weights = SparseColumns(thin.columns, entries), None
    if rules.is_weighted and np.ptp(training.weights):
        weights = training.weights[sample]
    places = {column: at for at, column in enumerate(thin.columns.tolist())}
    total = entries.shape[0] if weights is None else weights.sum()

    def tally(at: int) -> ValueCounts:
        if training.schema.columns[at].scale == "category":
            return ValueCounts.of_levels(training.features[:, at])
        if at not in places:
            return ValueCounts.of(training.features[:, at][sample], weights)
        own, values = sampled.rows_and_values(places[at])
        found = ValueCounts.of(values, None if weights is None else weights[own])
        zeros = total - (len(own) if weights is None else weights[own].sum())
        return found.with_zeros(zeros) if len(own) < entries.shape[0] else found

    return tally


def learn_binning(
    schema: Schema,
    tally: Callable[[int], ValueCounts],
    thin: SparseColumns,
    rules: BinningRules,
    n_jobs: int | None,
) -> Binning:
    columns = np.zeros(len(schema.columns), BINNED_COLUMN)
    columns["levels"] = counts = schema.level_counts
    columns["has_missing"] = [column.has_missing for column in schema.columns]
    columns["in_float32"] = list(map(may_be_rounded, schema.columns))

    def cut(at: int) -> tuple[Floats, Ints, int]:
        """Its edges, its levels' bins, and the bin of 0."""
        column = schema.columns[at]
        if levels := counts[at]:
            kept = _binned_levels(tally(at), column, rules)
            bins = np.full(levels, len(kept))  # the others share the bin of missing values
            bins[kept] = np.arange(len(kept))
            return kept.astype(np.float64), bins, bins[0]
        found = np.zeros(0) if rules.manner == "none" else edges_for(tally(at), rules, column)
        return np.append(found, np.inf), np.zeros(0, np.int64), int(found.searchsorted(0))

    n_jobs = 1 if thin.is_sparse else n_jobs  # short columns would only contend for the GIL
    edges, level_bins, zeros = zip(
        *threads.map_in_order(cut, range(len(columns)), n_jobs), strict=True
    )
    columns["zero_bin"], columns["value_bins"] = zeros, list(map(len, edges))
    columns["first_edge"] = run_starts(columns["value_bins"])
    columns["first_level"] = run_starts(columns["levels"])
    _lay_out(columns, thin, rules)
    return Binning(columns, np.concatenate(edges), np.concatenate(level_bins))


def edges_for(tally: ValueCounts, rules: BinningRules, column: Column) -> Floats:
    if rules.manner == "greedy":
        return greedy_edges(tally, rules.max_bin - column.has_missing, rules.min_rows)
    bins = min(rules.max_bin, MAX_BINS - column.has_missing)
    return quantile_edges(tally, bins, may_be_rounded(column))


def _binned_levels(tally: ValueCounts, column: Column, rules: BinningRules) -> Ints:
    """Return the levels that get a bin, in the order of their bins. XGBoost gives all one."""
    if rules.manner != "greedy":
        return np.arange(len(column.levels))
    # LightGBM counts the bin of missing values against the limit even when it is empty.
    bins = min(len(tally.values) + column.has_missing, rules.max_bin) - 1
    return common_levels(tally, bins, rules.min_rows)


def _lay_out(columns: Records, thin: SparseColumns, rules: BinningRules) -> None:
    """Set slots and first bins. The bins of a slot's columns lie together, so a byte picks one."""
    sizes, slots = columns["value_bins"] + 1, columns["slot"]
    is_wide = (columns["levels"] > 0) & (sizes > MAX_BINS)
    is_plain = ((columns["levels"] > 0) | (rules.manner != "none")) & ~is_wide
    is_plain[thin.columns] = False
    slots[:] = np.where(is_plain, np.cumsum(is_plain) - 1, SORTED)
    slots[is_wide], columns["wide_slot"][is_wide] = WIDE, np.arange(is_wide.sum())
    bundles = [[at] for at in range(len(thin.columns))]
    if rules.bundles:
        bundles = bundling.bundles_of(thin.entries, sizes[thin.columns], MAX_BINS)
    used, filled = int(is_plain.sum()), np.diff(thin.entries.indptr)
    for bundle in bundles:
        is_listed = thin.is_sparse and filled[bundle].sum() < _WORTH_A_BYTE * thin.entries.shape[0]
        slots[thin.columns[bundle]], used = LISTED if is_listed else used, used + (not is_listed)
    order = np.argsort(slots, kind="stable")
    columns["first_bin"][order] = run_starts(sizes[order])

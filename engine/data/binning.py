"""How each column's values map to bins, and where its rows' bins are stored.

A column's bins are its value bins, then one for gaps. A split on bins is also a plain threshold on
the raw column.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from engine.data import bundling
from engine.data.edges import Tally, greedy_edges, quantile_edges
from engine.data.training import Training
from engine.native.arrays import Bytes, Floats, Ints, Records, run_starts

MAX_BINS = 256
EDGE_SAMPLE_ROWS = 200_000
# Sparse input stays in lists unless a column or bundle has something in this share of the rows.
_WORTH_A_BYTE = 0.25

# In place of a slot: kept in each row's list of non-zeros; or not binned, but sorted.
LISTED, SORTED = -1, -2

BINNED_COLUMN = np.dtype(
    [
        ("first_bin", np.int64),  # where the column starts in a histogram
        ("value_bins", np.int64),  # also the number of its gap bin
        ("first_edge", np.int64),
        ("first_level", np.int64),  # where it starts in `level_bins`
        ("levels", np.int64),  # 0 for a column cut by thresholds
        ("has_gaps", np.int64),
        ("zero_bin", np.int64),
        ("slot", np.int64),  # its byte in each row, which a bundle's columns share
    ]
)


class BinningRules(NamedTuple):
    manner: Literal["quantiles", "greedy", "none"]  # for numbers; categories always have bins
    max_bin: int
    min_rows: int = 1  # in a greedy bin
    bundles: bool = False


class Binning(NamedTuple):
    """It holds no rows."""

    columns: Records
    edges: Floats  # one for each value bin; a column's last is infinity
    level_bins: Bytes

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


class Thin(NamedTuple):
    """The columns that are handled by their non-zeros alone."""

    columns: Ints
    entries: Any

    def rows_and_values(self, at: int) -> tuple[Ints, Floats]:
        span = slice(*self.entries.indptr[at : at + 2])
        return self.entries.indices[span], self.entries.data[span]


def histogram_size(binning: Binning) -> int:
    return int((binning.columns["value_bins"] + 1).sum())


def thin_part(training: Training, rules: BinningRules) -> Thin:
    features, columns = training.features, np.arange(0)
    if sparse.issparse(features):
        columns = np.arange(features.shape[1])
    elif rules.bundles:
        columns = bundling.thin_columns(features)
    return Thin(columns, bundling.non_zeros(features, columns))


def learn_binning(training: Training, thin: Thin, rules: BinningRules, seed: int) -> Binning:
    described, rows = training.schema.columns, len(training.target)
    columns = np.zeros(len(described), BINNED_COLUMN)
    columns["levels"] = training.schema.level_counts
    columns["has_gaps"] = [column.has_gaps for column in described]
    sample: slice | Ints = slice(None)
    sampled, weights = thin, None
    if rows > EDGE_SAMPLE_ROWS:
        sample = np.sort(np.random.default_rng(seed).choice(rows, EDGE_SAMPLE_ROWS, replace=False))
        sampled = Thin(thin.columns, thin.entries[sample])
    if rules.manner == "quantiles" and np.ptp(training.weights):
        weights = training.weights[sample]
    places = {column: at for at, column in enumerate(thin.columns.tolist())}
    total = min(rows, EDGE_SAMPLE_ROWS) if weights is None else weights.sum()

    def tally(at: int) -> Tally:
        if at not in places:
            return Tally.of(training.features[sample, at], weights)
        own, values = sampled.rows_and_values(places[at])
        found = Tally.of(values, None if weights is None else weights[own])
        zeros = total - (len(own) if weights is None else weights[own].sum())
        return found.with_zeros(zeros) if len(own) < sampled.entries.shape[0] else found

    edges, level_bins = [], [np.zeros(0, np.uint8)]
    for at, (levels, has_gaps) in enumerate(columns[["levels", "has_gaps"]].tolist()):
        if levels:
            kept = min(levels, rules.max_bin, MAX_BINS - 1)
            level_bins.append(_bins_of_levels(training.features[:, at], levels, kept))
            edges.append(np.full(kept, np.inf))
            columns["zero_bin"][at] = level_bins[-1][0]
        else:
            found = np.zeros(0) if rules.manner == "none" else edges_for(tally(at), rules, has_gaps)
            edges.append(np.append(found, np.inf))
            columns["zero_bin"][at] = np.searchsorted(found, 0)
    columns["value_bins"] = list(map(len, edges))
    columns["first_edge"] = run_starts(columns["value_bins"])
    columns["first_level"] = run_starts(columns["levels"])
    _lay_out(columns, thin, rules, sparse.issparse(training.features))
    return Binning(columns, np.concatenate(edges), np.concatenate(level_bins))


def edges_for(tally: Tally, rules: BinningRules, has_gaps: int) -> Floats:
    if rules.manner == "greedy":
        return greedy_edges(tally, rules.max_bin - has_gaps, rules.min_rows)
    return quantile_edges(tally, min(rules.max_bin, MAX_BINS - has_gaps))


def _bins_of_levels(codes: Floats, levels: int, kept: int) -> Bytes:
    """The `kept` commonest levels get a bin each, and the rest share the gap bin."""
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.int64), minlength=levels)
    bins = np.full(levels, kept, np.uint8)
    bins[np.sort(np.argsort(-counts, kind="stable")[:kept])] = np.arange(kept)
    return bins


def _lay_out(columns: Records, thin: Thin, rules: BinningRules, may_list: bool) -> None:
    """Set slots and first bins. The bins of a slot's columns lie together, so a byte picks one."""
    sizes, slots = columns["value_bins"] + 1, columns["slot"]
    is_plain = (columns["levels"] > 0) | (rules.manner != "none")
    is_plain[thin.columns] = False
    slots[:] = np.where(is_plain, np.cumsum(is_plain) - 1, SORTED)
    bundles = [[at] for at in range(len(thin.columns))]
    if rules.bundles:
        bundles = bundling.bundles_of(thin.entries, sizes[thin.columns], MAX_BINS)
    used, filled = int(is_plain.sum()), np.diff(thin.entries.indptr)
    for bundle in bundles:
        is_listed = may_list and filled[bundle].sum() < _WORTH_A_BYTE * thin.entries.shape[0]
        slots[thin.columns[bundle]], used = LISTED if is_listed else used, used + (not is_listed)
    order = np.argsort(slots, kind="stable")
    columns["first_bin"][order] = run_starts(sizes[order])

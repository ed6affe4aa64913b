"""The training rows as bins: a byte for each column or bundle, and lists for what is sparse.

A category with too many levels for a byte is stored apart, so that it costs other columns nothing.
"""

from hashlib import sha256
from typing import NamedTuple

import numpy as np
from scipy import sparse

from engine.data.binning import (
    LISTED,
    MAX_BINS,
    WIDE,
    Binning,
    BinningRules,
    SparseColumns,
    histogram_size,
    learn_binning,
    tallier,
    thin_part,
)
from engine.data.training import Training
from engine.native.arrays import Bytes, Features, Floats, Ints, RowIds
from engine.native.jit import kernel
from engine.native.threads import block_bounds, block_count, claim, in_blocks

_TILE_ROWS = 256
# With more rows, finding edges in a sample is 1% of a fit, and not worth a heap for each thread.
_ROWS_FOR_A_POOL = range(20_000, 500_000)
_STEPS = 8  # of a binary search among MAX_BINS
# The edge at each node of that search. The root is 1, and the children of n are 2n and 2n + 1.
_SEARCH_ORDER = [0] + [
    edge for step in reversed(range(_STEPS)) for edge in range(2**step - 1, MAX_BINS, 2 * 2**step)
]


class BinnedRows(NamedTuple):
    by_row: Bytes  # (rows, slots): a leaf's histograms read its rows
    by_column: Bytes  # (slots, rows): a partition reads one column, and the root all of them
    first_bins: RowIds  # by slot
    wide: RowIds  # (WIDE columns, rows): places in a histogram
    list_starts: Ints  # by row; empty if no column is listed
    list_bins: RowIds  # places in a histogram, rising within each row
    bin_starts: Ints  # the same entries by place, from which a partition finds a column's rows
    bin_rows: RowIds
    inferred: Ints  # the columns whose zeros are not stored, but are what the other bins leave

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)


class _Plain(NamedTuple):
    """The columns that are binned cell by cell. They have the first slots."""

    features: Floats
    columns: Ints
    edges: Floats  # (columns, MAX_BINS): padded with infinity, and in `_SEARCH_ORDER`


def binned_once(
    training: Training, rules: BinningRules, seed: int, n_jobs: int | None
) -> tuple[Binning, BinnedRows]:
    def make() -> tuple[Binning, BinnedRows]:
        thin = thin_part(training.features, rules.bundles, training.schema.level_counts)
        tally = tallier(training, thin, rules, seed)
        jobs = n_jobs if len(training.target) in _ROWS_FOR_A_POOL else 1
        binning = learn_binning(training.schema, tally, thin, rules, jobs)
        with claim(n_jobs) as count:
            return binning, bin_rows(training.features, thin, binning, count)

    weights = (
        training.has_cache and rules.is_weighted and sha256(training.weights.tobytes()).digest()
    )
    return training.cached(f"binned by {rules.manner}", (rules, seed, weights), make)


def bin_rows(features: Features, thin: SparseColumns, binning: Binning, threads: int) -> BinnedRows:
    slots, rows = binning.columns["slot"], features.shape[0]
    members = np.bincount(slots[slots >= 0])
    first_bins = np.full(len(members), np.iinfo(np.int64).max)
    np.minimum.at(first_bins, slots[slots >= 0], binning.columns["first_bin"][slots >= 0])
    is_inferred = (slots == LISTED) | np.isin(slots, np.flatnonzero(members > 1))
    binned = BinnedRows(
        np.empty((rows, len(members)), np.uint8),
        np.empty((len(members), rows), np.uint8),
        first_bins.astype(np.uint32),
        _wide_places(features, binning),
        *_lists(thin, binning),
        np.flatnonzero(is_inferred),
    )
    if len(plain := np.setdiff1d(np.flatnonzero(slots >= 0), thin.columns)):
        edges = np.full((len(plain), MAX_BINS), np.inf)
        for padded, own in zip(edges, map(binning.edges_of, plain), strict=True):
            padded[: len(own)] = own
        _bin_all(
            _Plain(features, plain, edges.take(_SEARCH_ORDER, axis=1)), binning, binned, threads
        )
    for at, column in enumerate(thin.columns.tolist()):
        if (slot := slots[column]) >= 0:
            offset = binning.columns["first_bin"][column] - first_bins[slot]
            if not offset:
                binned.by_column[slot] = binning.columns["zero_bin"][column]
            places, values = thin.rows_and_values(at)
            binned.by_column[slot, places] = offset + binning.bins_of(column, values)
    binned.by_row[:, len(plain) :] = binned.by_column[len(plain) :].T
    return binned


def _wide_places(features: Features, binning: Binning) -> RowIds:
    columns = np.flatnonzero(binning.columns["slot"] == WIDE)
    places = np.empty((len(columns), features.shape[0]), np.uint32)
    for own, at in zip(places, columns.tolist(), strict=True):
        own[:] = binning.columns["first_bin"][at] + binning.bins_of(at, features[:, at])
    return places


def _lists(thin: SparseColumns, binning: Binning) -> tuple[Ints, RowIds, Ints, RowIds]:
    listed = np.flatnonzero(binning.columns["slot"][thin.columns] == LISTED)
    if not len(listed):
        return (np.zeros(0, np.int64), np.zeros(0, np.uint32)) * 2
    entries = thin.entries[:, listed]
    places = np.empty(entries.nnz, np.uint32)
    for at, column in enumerate(thin.columns[listed].tolist()):
        span = slice(*entries.indptr[at : at + 2])
        bins = binning.bins_of(column, entries.data[span])
        places[span] = binning.columns["first_bin"][column] + bins
    by_row = sparse.csc_array((places, entries.indices, entries.indptr), entries.shape).tocsr()
    shape = by_row.shape[0], histogram_size(binning)
    by_bin = sparse.csr_array(
        (np.ones(len(places), bool), by_row.data, by_row.indptr), shape
    ).tocsc()
    starts = by_row.indptr.astype(np.int64), by_bin.indptr.astype(np.int64)
    return starts[0], by_row.data, starts[1], by_bin.indices.astype(np.uint32)


@in_blocks
def _bin_blocks(block: int, blocks: int, plain: _Plain, binning: Binning, out: BinnedRows) -> None:
    start, end = block_bounds(len(plain.features), block, blocks)
    # Tiles keep both the rows and one column's edges in the nearest cache.
    for tile in range(start, end, _TILE_ROWS):
        for at in range(len(plain.columns)):
            source, edges = np.uint64(plain.columns[at]), plain.edges[at]
            column, bins = binning.columns[source], out.by_column[at]
            for row in range(np.uint64(tile), np.uint64(min(tile + _TILE_ROWS, end))):
                value, node = plain.features[row, source], np.uint64(1)
                if np.isnan(value):
                    found = column.value_bins
                elif column.levels:
                    found = binning.level_bins[column.first_level + int(value)]
                else:
                    for _ in range(_STEPS):
                        node += node + np.uint64(edges[node] < value)
                    found = np.int64(node) - MAX_BINS
                bins[row] = out.by_row[row, at] = found


@kernel
def _bin_all(plain: _Plain, binning: Binning, out: BinnedRows, threads: int) -> None:
    _bin_blocks(block_count(len(plain.features), threads), plain, binning, out)

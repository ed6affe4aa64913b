"""The training rows as bins: a byte for each column or bundle, and lists for what is sparse.

A category with too many levels for a byte is stored apart, so that it costs other columns nothing.
"""

from hashlib import sha256
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from engine.data.binning import (
    MAX_BINS,
    SPARSE,
    WIDE,
    Binning,
    BinningRules,
    SparseColumns,
    histogram_size,
    learn_binning,
    sparse_columns_of,
    value_counter,
)
from engine.data.training import Training
from engine.native.arrays import Bytes, Features, Floats, Ints, RowIds
from engine.native.jit import kernel
from engine.native.threads import block_bounds, block_count, claim, in_blocks

_TILE_ROWS = 256
# With more cells than this, the memory of the copy by column matters more than its speed.
MAX_CELLS_BY_COLUMN = 2**26
# Edges are found on several threads only for tables of this size. With more rows, finding them in
# a sample is 1% of a fit, and not worth the memory that each thread would take.
_ROWS_FOR_THREADED_EDGES = range(20_000, 500_000)
_SEARCH_STEPS = 8  # of a binary search among MAX_BINS
# The edge at each node of that search. The root is 1, and the children of n are 2n and 2n + 1.
_SEARCH_ORDER = [0] + [
    edge
    for step in reversed(range(_SEARCH_STEPS))
    for edge in range(2**step - 1, MAX_BINS, 2 * 2**step)
]


class BinnedRows(NamedTuple):
    """Every row's bins. A slot is one byte of a row, and a bin index is a place in a histogram."""

    by_row: Bytes  # (rows, slots): a leaf's histograms read its rows
    # (slots, rows): a partition reads one column, and the root all of them. A very large table has
    # no such copy, and then `by_row` is read instead.
    by_column: Bytes
    first_bins: RowIds  # by slot: the bin index that a byte of 0 stands for
    wide: RowIds  # (WIDE columns, rows): bin indexes
    # The non-zeros of the SPARSE columns, by row. Both are empty if there is no such column.
    sparse_starts: Ints
    sparse_bins: RowIds  # bin indexes, rising within each row
    # The same entries by bin index, from which a partition finds a column's rows.
    bin_starts: Ints
    bin_rows: RowIds
    inferred: Ints  # the columns whose zeros are not stored, but are what the other bins leave

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)


class _DenseColumns(NamedTuple):
    """The columns that are binned cell by cell. They have the first slots."""

    features: Floats
    columns: Ints
    edges: Floats  # (columns, MAX_BINS): padded with infinity, and in `_SEARCH_ORDER`
    # (threads, _TILE_ROWS): a tile of one column, and how far the search for each value has come.
    values: Floats
    nodes: NDArray[np.uint64]


def cached_binned_rows(
    training: Training, rules: BinningRules, seed: int, n_jobs: int | None
) -> tuple[Binning, BinnedRows]:
    """Learn the bins and bin the rows, or reuse the result of an earlier fit to this table."""

    def make() -> tuple[Binning, BinnedRows]:
        features, schema = training.features, training.schema
        sparse_columns = sparse_columns_of(features, rules.bundles, schema.level_counts)
        counts_of = value_counter(training, sparse_columns, rules, seed)
        jobs = n_jobs if len(training.target) in _ROWS_FOR_THREADED_EDGES else 1
        binning = learn_binning(schema, counts_of, sparse_columns, rules, jobs)
        with claim(n_jobs) as count:
            return binning, bin_rows(features, sparse_columns, binning, count)

    weights_matter = training.has_cache and rules.is_weighted
    weights_digest = sha256(training.weights.tobytes()).digest() if weights_matter else None
    return training.cached(f"binned by {rules.method}", (rules, seed, weights_digest), make)


def bin_rows(
    features: Features, sparse_columns: SparseColumns, binning: Binning, threads: int
) -> BinnedRows:
    """Find every cell's bin, and store it where `binning` has laid its column out."""
    slots, rows = binning.columns["slot"], features.shape[0]
    has_slot = slots >= 0
    columns_in_slot = np.bincount(slots[has_slot])
    first_bins = np.full(len(columns_in_slot), np.iinfo(np.int64).max)
    np.minimum.at(first_bins, slots[has_slot], binning.columns["first_bin"][has_slot])
    is_inferred = (slots == SPARSE) | np.isin(slots, np.flatnonzero(columns_in_slot > 1))
    has_copy = rows * len(columns_in_slot) <= MAX_CELLS_BY_COLUMN or len(sparse_columns.columns) > 0
    binned = BinnedRows(
        np.empty((rows, len(columns_in_slot)), np.uint8),
        np.empty((len(columns_in_slot) * has_copy, rows), np.uint8),
        first_bins.astype(np.uint32),
        _wide_bins(features, binning),
        *_sparse_bins(sparse_columns, binning),
        np.flatnonzero(is_inferred),
    )
    if len(dense := np.setdiff1d(np.flatnonzero(has_slot), sparse_columns.columns)):
        padded = np.full((len(dense), MAX_BINS), np.inf)
        for row, edges in zip(padded, map(binning.edges_of, dense), strict=True):
            row[: len(edges)] = edges
        tiles = np.empty((threads, _TILE_ROWS)), np.empty((threads, _TILE_ROWS), np.uint64)
        given = _DenseColumns(features, dense, padded.take(_SEARCH_ORDER, axis=1), *tiles)
        _bin_dense(given, binning, binned, threads)
    # The other slots hold bundles. A bundle's first column fills the byte with its zero bin, and
    # then each column writes its non-zeros.
    for index, column in enumerate(sparse_columns.columns.tolist()):
        if (slot := slots[column]) >= 0:
            offset = binning.columns["first_bin"][column] - first_bins[slot]
            if not offset:
                binned.by_column[slot] = binning.columns["zero_bin"][column]
            filled_rows, values = sparse_columns.rows_and_values(index)
            binned.by_column[slot, filled_rows] = offset + binning.bins_of(column, values)
    if len(binned.by_column) > len(dense):
        binned.by_row[:, len(dense) :] = binned.by_column[len(dense) :].T
    return binned


def _wide_bins(features: Features, binning: Binning) -> RowIds:
    """Return `BinnedRows.wide`."""
    columns = np.flatnonzero(binning.columns["slot"] == WIDE)
    wide = np.empty((len(columns), features.shape[0]), np.uint32)
    for bins, column in zip(wide, columns.tolist(), strict=True):
        bins[:] = binning.columns["first_bin"][column] + binning.bins_of(
            column, features[:, column]
        )
    return wide


def _sparse_bins(
    sparse_columns: SparseColumns, binning: Binning
) -> tuple[Ints, RowIds, Ints, RowIds]:
    """Return the four arrays of `BinnedRows` that hold the SPARSE columns."""
    chosen = np.flatnonzero(binning.columns["slot"][sparse_columns.columns] == SPARSE)
    if not len(chosen):
        no_starts, no_entries = np.zeros(0, np.int64), np.zeros(0, np.uint32)
        return no_starts, no_entries, no_starts, no_entries
    entries = sparse_columns.entries[:, chosen]
    bins = np.empty(entries.nnz, np.uint32)
    for index, column in enumerate(sparse_columns.columns[chosen].tolist()):
        span = slice(*entries.indptr[index : index + 2])
        first_bin = binning.columns["first_bin"][column]
        bins[span] = first_bin + binning.bins_of(column, entries.data[span])
    by_row = sparse.csc_array((bins, entries.indices, entries.indptr), entries.shape).tocsr()
    shape = by_row.shape[0], histogram_size(binning)
    by_bin = sparse.csr_array((np.ones(len(bins), bool), by_row.data, by_row.indptr), shape).tocsc()
    return (
        by_row.indptr.astype(np.int64),
        by_row.data,
        by_bin.indptr.astype(np.int64),
        by_bin.indices.astype(np.uint32),
    )


@in_blocks
def _bin_blocks(
    block: int, blocks: int, dense: _DenseColumns, binning: Binning, out: BinnedRows
) -> None:
    """Bin one thread's rows. A number's bin is found by a binary search without branches."""
    start, end = block_bounds(len(dense.features), block, blocks)
    values, nodes = dense.values[block], dense.nodes[block]
    # Tiles keep both the rows and one column's edges in the nearest cache.
    for tile in range(start, end, _TILE_ROWS):
        for slot in range(len(dense.columns)):
            source, edges = np.uint64(dense.columns[slot]), dense.edges[slot]
            column, count = binning.columns[source], min(_TILE_ROWS, end - tile)
            for at in range(count):
                values[at], nodes[at] = dense.features[np.uint64(tile + at), source], 1
            # Each step is taken for all the rows, so that no load waits for the one before it.
            for _ in range(0 if column.levels else _SEARCH_STEPS):
                for at in range(count):
                    nodes[at] += nodes[at] + np.uint64(edges[nodes[at]] < values[at])
            for at in range(count):
                row, number = np.uint64(tile + at), np.int64(nodes[at]) - MAX_BINS
                if np.isnan(values[at]):
                    number = column.value_bins
                elif column.levels:
                    number = binning.level_bins[column.first_level + int(values[at])]
                out.by_row[row, slot] = number
                if len(out.by_column):
                    out.by_column[slot, row] = number


@kernel
def _bin_dense(dense: _DenseColumns, binning: Binning, out: BinnedRows, threads: int) -> None:
    _bin_blocks(block_count(len(dense.features), threads), dense, binning, out)

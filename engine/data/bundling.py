"""Exclusive feature bundling: columns that are never non-zero in the same row share one byte."""

from typing import Any

import numpy as np
from scipy import sparse

from engine.native.arrays import Features, Floats, Ints

# The bundles that can still take a column. Each has one bit in a 64-bit mask for every row.
_OPEN_BUNDLES = 64
_SAMPLE_ROWS = 4000
_CELLS_AT_ONCE = 1_000_000
_MAX_SPARSE_SHARE = 0.1  # of non-zeros, in a column that is always worth trying


def candidate_columns(features: Floats) -> Ints:
    """Return the columns of a dense matrix that are worth trying to bundle.

    In a sample of the rows, they are nearly all zero or never overlap with some other column.
    """
    is_set = features[:: 1 + len(features) // _SAMPLE_ROWS] != 0
    shares = is_set.mean(axis=0)
    columns = np.flatnonzero(shares < 1)
    # A matrix product would do, but its threads keep spinning afterwards and slow the fit down.
    bits = np.packbits(np.ascontiguousarray(is_set[:, columns].T), axis=1)
    is_dense = shares[columns] > _MAX_SPARSE_SHARE
    overlaps_all = np.array([(bits & own).any(axis=1).all() for own in bits[is_dense]], bool)
    columns = np.setdiff1d(columns, columns[is_dense][overlaps_all])
    return columns if len(columns) > 1 else columns[:0]


def non_zeros(features: Features, columns: Ints) -> Any:
    """Return these columns as a CSC matrix. Missing values count as non-zero."""
    if sparse.issparse(features):
        matrix = features.tocsc()
        matrix.eliminate_zeros()
        return matrix
    if not (len(columns) and len(features)):
        return sparse.csc_array((len(features), 0))
    height = max(1, _CELLS_AT_ONCE // features.shape[1])
    blocks = [
        sparse.csr_array(features[start : start + height].take(columns, axis=1))
        for start in range(0, len(features), height)
    ]
    return sparse.vstack(blocks).tocsc()


def find_bundles(entries: Any, bins: Ints, max_bins: int) -> list[list[int]]:
    """Group the columns of a CSC matrix, which have so many `bins` each, into bundles.

    Each column joins the latest bundle that has room for its bins and shares no row with it.
    """
    bundles: list[list[int]] = []
    free_bins: list[int] = []  # by open bundle; those are the last of `bundles`
    row_masks = np.zeros(entries.shape[0], np.uint64)  # the open bundles that each row is set in
    for column, size in enumerate(bins.tolist()):
        rows = entries.indices[entries.indptr[column] : entries.indptr[column + 1]]
        clashes = int(np.bitwise_or.reduce(row_masks[rows]))
        exclusive = (bit for bit in reversed(range(len(free_bins))) if not clashes >> bit & 1)
        chosen = next((bit for bit in exclusive if free_bins[bit] >= size), None)
        if chosen is None:
            if len(free_bins) == _OPEN_BUNDLES:
                row_masks[:] = 0
                free_bins = []
            chosen = len(free_bins)
            free_bins.append(max_bins)
            bundles.append([])
        bundles[chosen - len(free_bins)].append(column)
        free_bins[chosen] -= size
        row_masks[rows] |= np.uint64(1 << chosen)
    return bundles

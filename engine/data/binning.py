"""Columns as one byte per cell, for the histogram grower.

A column's bins are its value bins, then one for gaps. Bin edges are midpoints between training
values, so a split on bins is also a plain threshold on the raw column.
"""

from typing import NamedTuple

import numpy as np
from numba import prange

from engine.data.encoding import Schema
from engine.data.ranking import GAP_RANK, rank_column, row_of
from engine.native.arrays import Bytes, Floats, Ints, Records, RowIds, run_starts
from engine.native.jit import helper, kernel, parallel
from engine.native.threads import block_bounds, block_count, signed

MAX_BINS = 256
EDGE_SAMPLE_ROWS = 200_000
_TILE_ROWS = 256

BINNED_COLUMN = np.dtype(
    [
        ("first_bin", np.int64),  # where the column starts in a histogram
        ("value_bins", np.int64),  # also the number of its gap bin
        ("first_level", np.int64),  # where it starts in `level_bins`
        ("levels", np.int64),  # 0 for a column cut by thresholds
        ("has_gaps", np.int64),
    ]
)


class Binning(NamedTuple):
    """How values map to bins. It holds no rows."""

    columns: Records
    edges: Floats  # (columns, MAX_BINS), padded with infinity; bin b holds values <= edge b
    level_bins: Bytes


class BinnedRows(NamedTuple):
    by_row: Bytes  # (rows, columns): histograms read whole rows
    by_column: Bytes  # (columns, rows): a partition reads one column
    first_bins: RowIds


def histogram_size(binning: Binning) -> int:
    return int((binning.columns["value_bins"] + 1).sum())


def learn_binning(features: Floats, schema: Schema, max_bin: int, seed: int) -> Binning:
    sample: slice | Ints = slice(None)
    if len(features) > EDGE_SAMPLE_ROWS:
        drawn = np.random.default_rng(seed).choice(len(features), EDGE_SAMPLE_ROWS, replace=False)
        sample = np.sort(drawn)
    columns = np.zeros(len(schema.columns), BINNED_COLUMN)
    columns["levels"] = schema.level_counts
    columns["has_gaps"] = [column.has_gaps for column in schema.columns]
    edges = np.full((len(columns), MAX_BINS), np.inf)
    level_bins = [np.zeros(0, np.uint8)]
    for at, column in enumerate(schema.columns):
        if levels := columns["levels"][at]:
            columns["value_bins"][at] = kept = min(levels, max_bin, MAX_BINS - 1)
            level_bins.append(_bins_of_levels(features[:, at], levels, kept))
        else:
            found = bin_edges(features[sample, at], min(max_bin, MAX_BINS - column.has_gaps))
            edges[at, : len(found)] = found
            columns["value_bins"][at] = len(found) + 1
    columns["first_bin"] = run_starts(columns["value_bins"] + 1)
    columns["first_level"] = run_starts(columns["levels"])
    return Binning(columns, edges, np.concatenate(level_bins))


def bin_edges(values: Floats, max_bins: int, weights: Floats | None = None) -> Floats:
    """Edges that give each distinct value a bin or, failing that, each bin a like share of rows."""
    entries = np.empty(len(values), np.int64)
    rank_column(values, False, entries)
    ranks = entries[: np.searchsorted(entries, GAP_RANK << 32)] >> 32
    steps = np.flatnonzero(ranks[1:] != ranks[:-1])
    if len(steps) >= max_bins:
        counts = np.diff(steps, prepend=-1, append=len(ranks) - 1)
        if weights is not None:
            counts = np.bincount(ranks, weights[row_of(entries[: len(ranks)])])
        filled = np.cumsum(np.minimum(counts, _fair_share(counts, max_bins)), dtype=np.float64)
        marks = filled[-1] * np.arange(1, max_bins) / max_bins
        steps = steps[np.unique(np.minimum(np.searchsorted(filled, marks), len(steps) - 1))]
    low, high = values[row_of(entries[steps])], values[row_of(entries[steps + 1])]
    middle = low / 2 + high / 2
    return np.where(middle < high, middle, low)


def _fair_share(counts: Floats | Ints, bins: int) -> float:
    """Rows per bin once each very common value, which can fill only one bin, has its own."""
    share = counts.sum() / bins
    while True:
        common = counts > share
        smaller = (counts.sum() - counts[common].sum()) / (bins - np.count_nonzero(common))
        if smaller >= share:
            return float(share)
        share = smaller


def _bins_of_levels(codes: Floats, levels: int, kept: int) -> Bytes:
    """The `kept` commonest levels get a bin each, and the rest share the gap bin."""
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.int64), minlength=levels)
    bins = np.full(levels, kept, np.uint8)
    bins[np.sort(np.argsort(-counts, kind="stable")[:kept])] = np.arange(kept)
    return bins


def bin_rows(features: Floats, binning: Binning, threads: int) -> BinnedRows:
    binned = BinnedRows(
        np.empty(features.shape, np.uint8),
        np.empty(features.shape[::-1], np.uint8),
        binning.columns["first_bin"].astype(np.uint32),
    )
    _bin_all(features, binning, binned, threads)
    return binned


@helper
def _bin_block(features: Floats, binning: Binning, out: BinnedRows, start: int, end: int) -> None:
    # Tiles keep both the rows and one column's edges in the nearest cache.
    for tile in range(start, end, _TILE_ROWS):
        for at in range(features.shape[1]):
            column, edges = binning.columns[at], binning.edges[at]
            for row in range(np.uint64(tile), np.uint64(min(tile + _TILE_ROWS, end))):
                value = features[row, at]
                found = np.uint64(0)
                if np.isnan(value):
                    found = np.uint64(column.value_bins)
                elif column.levels:
                    found = np.uint64(binning.level_bins[column.first_level + int(value)])
                else:
                    for power in range(7, -1, -1):  # binary search without branches
                        step = np.uint64(1 << power)
                        found += step * np.uint64(edges[found + step - np.uint64(1)] < value)
                out.by_row[row, at] = out.by_column[at, row] = found


@parallel
def _bin_blocks(features: Floats, binning: Binning, out: BinnedRows, blocks: int) -> None:
    for block in prange(blocks):
        start, end = block_bounds(len(features), signed(block), blocks)
        _bin_block(features, binning, out, start, end)


@kernel
def _bin_all(features: Floats, binning: Binning, out: BinnedRows, threads: int) -> None:
    blocks = block_count(len(features), threads)
    if blocks > 1:
        _bin_blocks(features, binning, out, blocks)
    else:
        _bin_block(features, binning, out, 0, len(features))

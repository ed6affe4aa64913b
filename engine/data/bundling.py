"""Exclusive feature bundling: columns that are never non-zero in the same row share one byte."""

from typing import Any

import numpy as np
from scipy import sparse

from engine.native.arrays import Features, Floats, Ints

# One bit of a row's mask for each.
_OPEN_BUNDLES = 64
_PROBED_ROWS = 4000
_CELLS_AT_ONCE = 1_000_000
_THIN = 0.1


def thin_columns(features: Floats) -> Ints:
    """Those worth trying: in a sample they are nearly all zero, or clear of some other column."""
    is_set = features[:: 1 + len(features) // _PROBED_ROWS] != 0
    shares = is_set.mean(axis=0)
    found = np.flatnonzero(shares < 1)
    probe, is_full = is_set[:, found].astype(np.float32), shares[found] > _THIN
    is_lonely = (probe[:, is_full].T @ probe).all(axis=1)
    found = np.setdiff1d(found, found[is_full][is_lonely])
    return found if len(found) > 1 else found[:0]


def non_zeros(features: Features, columns: Ints) -> Any:
    """Of these columns, as a CSC matrix. Gaps are among them."""
    if sparse.issparse(features):
        found = features.tocsc()
        found.eliminate_zeros()
        return found
    height = max(1, _CELLS_AT_ONCE // features.shape[1])
    starts = range(0, len(features) if len(columns) else 0, height)
    blocks = [sparse.csr_array(features[at : at + height].take(columns, axis=1)) for at in starts]
    return sparse.vstack(blocks).tocsc() if blocks else sparse.csc_array((len(features), 0))


def bundles_of(entries: Any, bins: Ints, most_bins: int) -> list[list[int]]:
    """Each column joins the latest bundle that has room, and none of its rows."""
    bundles: list[list[int]] = []
    taken, rooms = np.zeros(entries.shape[0], np.uint64), list[int]()
    for column, size in enumerate(bins.tolist()):
        rows = entries.indices[entries.indptr[column] : entries.indptr[column + 1]]
        clashes = int(np.bitwise_or.reduce(taken[rows]))
        free = (at for at in reversed(range(len(rooms))) if not clashes >> at & 1)
        place = next((at for at in free if rooms[at] >= size), None)
        if place is None:
            if len(rooms) == _OPEN_BUNDLES:
                taken[:], rooms = 0, []
            place = len(rooms)
            rooms.append(most_bins)
            bundles.append([])
        bundles[place - len(rooms)].append(column)
        rooms[place] -= size
        taken[rows] |= np.uint64(1 << place)
    return bundles

"""The array types that kernels take, and small functions on arrays.

Each new dtype, layout or write flag would compile a kernel again, so the types are fixed here.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Sides = NDArray[np.int8]
# Row numbers are unsigned, which spares kernels the check for a negative index.
RowIds = NDArray[np.uint32]
# Encoded rows: `Floats`, or a SciPy CSR matrix for the models that take one. A cell that the matrix
# does not store is 0.
Features = Any
# A structured array, and one element of it. Kernels reach the fields as attributes.
Records = NDArray[Any]
Record = Any
# numba compiles a callee again for a literal or an unsigned argument. Wrapping the argument in
# `signed` prevents that.
signed: Any = np.int64


def frozen(values: Any, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """Return a read-only, row-major view, copied only if the layout or dtype has to change."""
    view = np.ascontiguousarray(values, dtype=dtype).view()
    view.setflags(write=False)
    return view


def as_bytes(values: NDArray[Any]) -> NDArray[np.void]:
    """View each element as plain bytes, which NumPy copies several times faster than a record."""
    return values.view((np.void, values.itemsize))


def rows_of(features: Features, rows: Any) -> Features:
    """Select rows of a dense or a sparse matrix."""
    return features[rows] if sparse.issparse(features) else frozen(features[rows])


def run_starts(lengths: NDArray[Any]) -> Ints:
    """Return where each run begins when runs of these lengths are laid end to end."""
    return np.add.accumulate(lengths, dtype=np.int64) - lengths


def run_members(starts: NDArray[Any], lengths: NDArray[Any]) -> Ints:
    """Return every index in the runs `start .. start + length`, in order."""
    return np.repeat(starts - run_starts(lengths), lengths) + np.arange(lengths.sum())


def as_shares(amounts: Floats) -> Floats:
    """Scale the amounts so that they add up to 1. If all are 0, they stay so."""
    return amounts / amounts.sum() if amounts.any() else amounts


def all_whole(values: Floats) -> bool:
    """Return whether every value that is not missing is a whole number.

    The first rows are checked alone first, since they decide it for nearly every measured column.
    """
    return not any((part > np.floor(part)).any() for part in (values[:64], values))

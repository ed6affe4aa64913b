"""Array types, fixed here because each new dtype, layout or write flag compiles a kernel again."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Sides = NDArray[np.int8]
# Unsigned, which spares kernels the check for a negative index.
RowIds = NDArray[np.uint32]
# Encoded rows: `Floats`, or for the models that take one a SciPy CSR matrix, whose blanks are 0.
Features = Any
# A structured array, and one element of it. Kernels reach the fields as attributes.
Records = NDArray[Any]
Record = Any
# In a kernel, a constant or an unsigned count such as `prange`'s would compile its callee again.
signed: Any = np.int64


def frozen(values: Any, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """A read-only, row-major view, copied only if the layout or dtype has to change."""
    view = np.ascontiguousarray(values, dtype=dtype).view()
    view.flags.writeable = False
    return view


def rows_of(features: Features, rows: Any) -> Features:
    return features[rows] if sparse.issparse(features) else frozen(features[rows])


def run_starts(lengths: NDArray[Any]) -> Ints:
    """Where each run begins when runs of these lengths are laid end to end."""
    return np.add.accumulate(lengths, dtype=np.int64) - lengths


def run_members(starts: NDArray[Any], lengths: NDArray[Any]) -> Ints:
    """Every index in the runs `start .. start + length`, in order."""
    return np.repeat(starts - run_starts(lengths), lengths) + np.arange(lengths.sum())


def all_whole(values: Floats) -> bool:
    """Gaps aside. The first rows settle it for nearly every column of measurements."""
    return not any((part > np.floor(part)).any() for part in (values[:64], values))

"""Converting whatever a user passes as `X` to a DataFrame, a numeric array or a sparse matrix."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse
from sklearn.utils import check_array

from engine.data.reading.large import LargeTable
from engine.errors import InputError


def is_dask(X: Any) -> bool:
    """Tell whether `X` is a Dask collection, without importing Dask."""
    return hasattr(X, "__dask_graph__")


def as_frame(X: Any) -> Any:
    """Convert a table with named columns to a DataFrame, and return anything else as it is.

    That covers pyarrow, Polars and whatever else offers Arrow's stream interface, and NumPy's
    structured arrays.
    """
    if isinstance(X, np.ndarray) and X.dtype.names:
        return pd.DataFrame(X)
    is_foreign = not (isinstance(X, pd.DataFrame) or is_dask(X))
    if is_foreign and hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns"):
        return pa.table(X).to_pandas()
    return X


def as_table(X: Any, keep_sparse: bool) -> Any:
    """Check `X`, and return it as a DataFrame, a two-dimensional numeric array or a CSR matrix."""
    if isinstance(X, pd.DataFrame):
        if 0 in X.shape:
            raise InputError("The table needs at least one row and one column.")
        return X
    if is_dask(X) or isinstance(X, LargeTable):
        raise InputError(
            "This needs rows that are in memory. A scanned table or a Dask collection can be "
            "fitted by the XGBStyle and LGBMStyle classifiers and regressors, and predicted "
            "by any model."
        )
    if isinstance(X, list | tuple):
        # Left to itself, NumPy would turn the numbers in a row with text into text.
        X = np.array(X, dtype=object)
    try:
        array = check_array(X, dtype=None, accept_sparse="csr", ensure_all_finite=False)
    except ValueError as error:
        raise InputError(str(error)) from error
    if sparse.issparse(array) and keep_sparse:
        return _canonical_csr(array)
    if sparse.issparse(array):
        array = array.toarray()
    return array if array.dtype.kind in "fiub" else pd.DataFrame(array)


def _canonical_csr(given: Any) -> Any:
    """Return a CSR matrix with sorted, distinct indices. The given one is left unchanged."""
    matrix = sparse.csr_array(given, dtype=np.float64, copy=not given.has_canonical_format)
    matrix.sum_duplicates()
    if (is_infinite := np.isinf(matrix.data)).any():
        raise infinity_error(f"x{matrix.indices[is_infinite][0]}")
    return matrix


def infinity_error(name: str) -> InputError:
    return InputError(
        f"Column “{name}” holds infinity. Replace it with a number or a missing value."
    )


def column_names(frame: pd.DataFrame) -> list[str]:
    """Return the column names as strings, and refuse a name that occurs twice."""
    names = [str(name) for name in frame.columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Two columns are named “{repeated[0]}”. Give each its own name.")
    return names


def columns_of(frame: pd.DataFrame) -> list[pd.Series]:
    """Return the columns in pandas' own types, with periods as the dates on which they start."""
    return [_in_pandas_types(values) for _, values in frame.items()]


def column_at(frame: pd.DataFrame, position: int) -> pd.Series:
    """Return one of `columns_of`."""
    return _in_pandas_types(frame.iloc[:, position])


def _in_pandas_types(values: pd.Series) -> pd.Series:
    if isinstance(values.dtype, pd.ArrowDtype):
        return pa.array(values).to_pandas(integer_object_nulls=True)
    return values.dt.to_timestamp() if isinstance(values.dtype, pd.PeriodDtype) else values

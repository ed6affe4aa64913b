"""A decorator that lets a prediction method take a scanned table or a Dask collection."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from engine.data.frames import is_dask
from engine.data.reading.large import LargeTable
from engine.distributed.cluster import predict_partitions

Method = TypeVar("Method", bound=Callable[..., Any])


def by_partition(method: Method) -> Method:
    """Make `method(self, X)` predict one partition at a time when X is not in memory.

    A scanned table gives a NumPy array, and a Dask collection gives a lazy Dask array.
    """

    @wraps(method)
    def predict(self: BaseEstimator, X: Any) -> Any:
        if isinstance(X, LargeTable):
            return np.concatenate([method(self, table.frame) for table in X])
        if not is_dask(X):
            return method(self, X)
        check_is_fitted(self, "schema_")
        # Dask must know the result's type and width beforehand, so one empty row is predicted.
        blank = pd.DataFrame(np.nan, [0], [column.name for column in self.schema_.columns])
        return predict_partitions(getattr(self, method.__name__), X, method(self, blank))

    return cast(Method, predict)

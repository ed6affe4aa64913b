"""Lets a model's way of predicting take a scanned table or a Dask collection, part by part."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from engine.data.frames import is_dask
from engine.data.reading.large import LargeTable


def by_partition(method: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    @wraps(method)
    def predict(self: Any, X: Any) -> Any:
        if isinstance(X, LargeTable):
            return np.concatenate([method(self, table.frame) for table in X])
        if not is_dask(X):
            return method(self, X)
        from engine.distributed import cluster  # Dask is optional

        check_is_fitted(self, "schema_")
        blank = pd.DataFrame(np.nan, [0], [column.name for column in self.schema_.columns])
        return cluster.mapped(getattr(self, method.__name__), X, method(self, blank))

    return predict

"""Reads and validates the target and the weights that are given to `fit`."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from engine.errors import InputError
from engine.native.arrays import Floats, Ints

# Without a hint, pandas allocates as if every row had a class of its own.
_CLASS_COUNT_HINT = 16
# Sums of squares of larger targets or weights would overflow.
_MAX_MAGNITUDE = 1e100


def read_labels(y: Any, rows: int) -> NDArray[Any]:
    """Return the target as an array, after checking that it has a value for each row."""
    if y is None:
        raise InputError("Fitting requires y to be passed, but the target y is None.")
    labels = column_or_1d(y, warn=True)
    if len(labels) != rows:
        raise InputError(f"There are {rows:,} rows but {len(labels):,} target values.")
    if missing := int(pd.isna(labels).sum()):
        raise InputError(
            f"The target is missing (NaN) in {missing:,} of {rows:,} rows. Leave those out."
        )
    return labels


def read_classes(labels: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
    """Return the index of each row's class, and the sorted classes."""
    try:
        codes, classes = pd.factorize(labels, sort=True, size_hint=_CLASS_COUNT_HINT)
        # Two classes are enough to check the labels' type, and avoid scikit-learn's warning
        # about a target with many small classes.
        check_classification_targets(labels if labels.dtype.kind == "f" else classes[:2])
    except TypeError as error:
        raise InputError("The target mixes numbers and text. Use one or the other.") from error
    return codes, classes.astype(labels.dtype)


def read_numeric_target(labels: NDArray[Any]) -> Floats:
    """Convert a target to floats. Raise `InputError` if it holds text or enormous values."""
    try:
        target = labels.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError("The target is not numeric. Use a classifier for labels.") from error
    if np.abs(target).max() >= _MAX_MAGNITUDE:
        raise InputError(f"The target holds infinity or a value beyond {_MAX_MAGNITUDE:g}.")
    return target


def weights_by_class(class_weight: Any, classes: NDArray[Any], counts: NDArray[Any]) -> Floats:
    """Return the weight that a `class_weight` setting gives each class of so many rows."""
    if class_weight == "balanced":
        return counts.sum() / (len(counts) * counts)
    if not isinstance(class_weight, dict):
        return np.ones(len(classes))
    names = classes.tolist()
    unnamed = [name for name in names if name not in class_weight]
    if unnamed and not set(class_weight) <= set(names):
        raise InputError(f"The classes {unnamed} are not in class_weight.")
    return np.array([class_weight.get(name, 1.0) for name in names], np.float64)


def read_weights(sample_weight: Any, class_weights: Floats) -> Floats:
    """Return each row's weight: its sample weight times the weight of its class."""
    sample_weights = _read_sample_weights(sample_weight, len(class_weights))
    if not all((np.isfinite(part) & (part >= 0)).all() for part in (sample_weights, class_weights)):
        raise InputError("Weights must be finite and not negative.")
    weights = class_weights * sample_weights
    if (weights >= _MAX_MAGNITUDE).any():
        raise InputError(
            f"A weight is {_MAX_MAGNITUDE:g} or more, which is too large to compute gains with. "
            "Divide the weights by a constant."
        )
    if not weights.any():
        raise InputError("All weights are zero. At least one row needs a weight.")
    return weights


def _read_sample_weights(sample_weight: Any, rows: int) -> Floats:
    """Return a weight for each row, from None, one number, or an array."""
    if sample_weight is None or np.isscalar(sample_weight):
        return np.full(rows, 1.0 if sample_weight is None else sample_weight, np.float64)
    weights = check_array(sample_weight, dtype=np.float64, ensure_2d=False, input_name="weights")
    if weights.shape != (rows,):
        raise InputError(f"Give one weight for each of the {rows:,} rows, not {weights.shape}.")
    return weights

"""An estimator's settings as JSON. Only the classes listed here are ever built from a file."""

import warnings
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import (
    ElasticNet,
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeCV,
)

from engine.export.saving.envelope import require
from engine.models.base import Estimator
from engine.models.imported import ImportedClassifier, ImportedModel, ImportedRegressor
from engine.models.lgbm_style import LGBMStyleRanker
from engine.models.registry import FAMILIES
from engine.models.xgb_style import XGBStyleRanker

_IN_FAMILIES = [kind for f in FAMILIES.values() for kind in (f.classifier, f.regressor) if kind]
_OTHERS = [XGBStyleRanker, LGBMStyleRanker, ImportedClassifier, ImportedRegressor]
OURS: dict[str, Any] = {kind.__name__: kind for kind in (*_IN_FAMILIES, *_OTHERS)}
# scikit-learn's, as members of a stack or behind our linear models.
LINEAR: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        LogisticRegression,
        LinearRegression,
        Ridge,
        RidgeCV,
        Lasso,
        ElasticNet,
        DummyClassifier,
    )
}


class _NotData(Exception):
    """A function, a generator or a splitter."""


def is_listed(model: Any, kinds: Mapping[str, Any]) -> bool:
    return kinds.get(type(model).__name__) is type(model)


def saved_settings(model: Any) -> dict[str, Any]:
    """Those that are not data matter only to another fit, and are left out with a warning."""
    if isinstance(model, ImportedModel):
        return {}
    found = {}
    for name, value in model.get_params(deep=False).items():
        try:
            found[name] = _plain(value)
        except _NotData:
            message = (
                f"{name} is not data, so it is not saved. The loaded model predicts the same, "
                f"and has the default {name} if it is fitted again."
            )
            warnings.warn(message, stacklevel=2)
    return found


def built(name: str, settings: Mapping[str, Any]) -> Any:
    require(name in OURS or name in LINEAR, f"there is no estimator {name!r}")
    given = {key: _revived(value) for key, value in settings.items()}
    if name in LINEAR:  # whose parameters come and go with scikit-learn's releases
        known = LINEAR[name]().get_params()
        return LINEAR[name](**{key: value for key, value in given.items() if key in known})
    unknown = given.keys() - {field.name for field in fields(OURS[name])}
    require(not unknown, f"{name} has no setting {min(unknown, default='')!r}")
    return OURS[name](**given)


def _plain(value: Any) -> Any:
    """An object with one key stands for each type that JSON lacks."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool | int | float | str | None):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "iuf":
        return {"array": value.tolist()}
    if isinstance(value, list | tuple):
        items = list(map(_plain, value))
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, Mapping):
        return {"dict": [[_plain(key), _plain(item)] for key, item in value.items()]}
    if is_listed(value, OURS if isinstance(value, Estimator) else LINEAR):
        return {"estimator": [type(value).__name__, saved_settings(value)]}
    raise _NotData


def _revived(value: Any) -> Any:
    match value:
        case list():
            return list(map(_revived, value))
        case {"array": list(items)} if all(isinstance(item, int | float) for item in items):
            return np.array(items)
        case {"tuple": list(items)}:
            return tuple(map(_revived, items))
        case {"dict": list(pairs)}:
            return {_revived(key): _revived(item) for key, item in pairs}
        case {"estimator": [str(name), dict(settings)]}:
            return built(name, settings)
    require(not isinstance(value, dict), "a setting has a value of an unknown kind")
    return value

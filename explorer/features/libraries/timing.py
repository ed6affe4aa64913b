"""Timing the boosting methods on generated tables of growing size.

The real XGBoost and LightGBM are timed too, if they are installed.
"""

import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import NamedTuple

from sklearn.base import BaseEstimator

from engine.models.lgbm_style import LGBMStyleClassifier
from engine.models.xgb_style import XGBStyleClassifier
from explorer.features.libraries.boosting_fits import XGBSettings, for_lightgbm

SIZES = range(1000, 20_001, 1000)
COLUMNS = 20
HELD_OUT_SHARE = 0.2
METHODS = ("exact", "histogram", "leaf-wise")
OURS = "Our engine"

_WARM_UP_ROWS = 200


class TimedMethod(NamedTuple):
    """Names one implementation of one method, and builds its model."""

    implementation: str
    method: str
    build: Callable[..., BaseEstimator]


class Timing(NamedTuple):
    """Holds the time and the held-out accuracy of one fit."""

    implementation: str
    method: str
    rows: int
    seconds: float
    accuracy: float


def methods_to_time(settings: XGBSettings) -> list[TimedMethod]:
    """List our three methods, and those of the real libraries that are installed.

    XGBoost's exact method takes no limit on leaves, so all of them are limited by depth alone.
    """
    settings = {**settings, "max_leaves": 0}
    settings_by_method = {
        "exact": {**settings, "tree_method": "exact"},
        "histogram": settings,
        "leaf-wise": for_lightgbm(settings),
    }
    kinds = XGBStyleClassifier, XGBStyleClassifier, LGBMStyleClassifier
    found = [
        TimedMethod(OURS, m, partial(kind, **settings_by_method[m]))
        for m, kind in zip(METHODS, kinds, strict=True)
    ]
    if library := _installed("xgboost"):
        name = f"XGBoost {library.__version__}"
        found += [
            TimedMethod(name, m, partial(library.XGBClassifier, **settings_by_method[m]))
            for m in METHODS[:2]
        ]
    if library := _installed("lightgbm"):
        build = partial(library.LGBMClassifier, **settings_by_method["leaf-wise"], verbose=-1)
        found.append(TimedMethod(f"LightGBM {library.__version__}", "leaf-wise", build))
    return found


def _installed(name: str) -> ModuleType | None:
    """Import a library, or return None if it is absent or cannot be loaded."""
    try:
        return import_module(name) if find_spec(name) else None
    except (ImportError, OSError, ValueError):  # as when it lacks OpenMP
        return None


def time_fit(timed_method: TimedMethod, rows: int, seed: int) -> Timing:
    """Time one fit to a generated table of this many rows.

    A small fit comes first, so that no compiling or loading is counted.
    """
    from sklearn.datasets import make_classification  # slow to import

    X, y = make_classification(SIZES[-1], COLUMNS, n_informative=10, flip_y=0.02, random_state=seed)
    fitted = round(rows * (1 - HELD_OUT_SHARE))
    with warnings.catch_warnings(action="ignore"):
        timed_method.build(n_estimators=1).fit(X[:_WARM_UP_ROWS], y[:_WARM_UP_ROWS])
        model = timed_method.build()
        began = time.perf_counter()
        model.fit(X[:fitted], y[:fitted])
        seconds = time.perf_counter() - began
        accuracy = model.score(X[fitted:rows], y[fitted:rows])
    return Timing(timed_method.implementation, timed_method.method, rows, seconds, accuracy)

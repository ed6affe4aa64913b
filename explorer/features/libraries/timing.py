"""Time and accuracy as generated tables grow. The real libraries take part if installed."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from engine.models.lgbm_style import LGBMStyleClassifier
from engine.models.xgb_style import XGBStyleClassifier
from explorer.features.libraries.boosting_fits import XGBSettings, for_lightgbm

SIZES = range(1000, 20_001, 1000)
COLUMNS, HELD_OUT_SHARE = 20, 0.2
METHODS = ("exact", "histogram", "leaf-wise")
OURS = "Our engine"

_WARMING_ROWS = 200


class TimedMethod(NamedTuple):
    implementation: str
    method: str
    build: Callable[..., Any]


class Timing(NamedTuple):
    implementation: str
    method: str
    rows: int
    seconds: float
    accuracy: float


def methods_to_time(settings: XGBSettings) -> list[TimedMethod]:
    """The real exact method takes no limit on leaves, so all are limited by depth alone."""
    settings = {**settings, "max_leaves": 0}
    each = {
        "exact": {**settings, "tree_method": "exact"},
        "histogram": settings,
        "leaf-wise": for_lightgbm(settings),
    }
    kinds = XGBStyleClassifier, XGBStyleClassifier, LGBMStyleClassifier
    found = [
        TimedMethod(OURS, m, partial(kind, **each[m]))
        for m, kind in zip(METHODS, kinds, strict=True)
    ]
    if library := _installed("xgboost"):
        name = f"XGBoost {library.__version__}"
        found += [
            TimedMethod(name, m, partial(library.XGBClassifier, **each[m])) for m in METHODS[:2]
        ]
    if library := _installed("lightgbm"):
        build = partial(library.LGBMClassifier, **each["leaf-wise"], verbose=-1)
        found.append(TimedMethod(f"LightGBM {library.__version__}", "leaf-wise", build))
    return found


def _installed(name: str) -> Any:
    try:
        return import_module(name) if find_spec(name) else None
    except (ImportError, OSError, ValueError):  # as when it lacks OpenMP
        return None


def time_fit(entrant: TimedMethod, rows: int, seed: int) -> Timing:
    """A small fit comes first, so that no compiling or loading is counted."""
    from sklearn.datasets import make_classification  # slow to import

    X, y = make_classification(SIZES[-1], COLUMNS, n_informative=10, flip_y=0.02, random_state=seed)
    fitted = round(rows * (1 - HELD_OUT_SHARE))
    with warnings.catch_warnings(action="ignore"):
        entrant.build(n_estimators=1).fit(X[:_WARMING_ROWS], y[:_WARMING_ROWS])
        model, began = entrant.build(), time.perf_counter()
        model.fit(X[:fitted], y[:fitted])
        seconds = time.perf_counter() - began
        accuracy = model.score(X[fitted:rows], y[fitted:rows])
    return Timing(entrant.implementation, entrant.method, rows, seconds, accuracy)

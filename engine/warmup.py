"""Compiles the kernels ahead of their first use: `python -m engine.warmup [STAGE ...]`.

A stage fits tiny models that call a group of kernels. When it has finished, it leaves a marker file
beside the compiled code, which other processes can watch for.
"""

import gc
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from engine.data.encoding import learn_encoding
from engine.data.reading.large import scan_table
from engine.grow.sorted_columns import sort_columns
from engine.inspection.shap import shap_values
from engine.models.adaboost import AdaBoostRegressor
from engine.models.cart import CARTRegressor
from engine.models.extra_trees import ExtraTreesRegressor
from engine.models.forest import RandomForestRegressor
from engine.models.lgbm_style import LGBMStyleRanker
from engine.models.mars import MARSRegressor
from engine.models.multiway import C45Classifier, CHAIDClassifier, ID3Classifier
from engine.models.optimal import OptimalTreeRegressor
from engine.models.xgb_style import XGBStyleRegressor
from engine.native import team
from engine.native.cache import cache_folder
from engine.tree.routing import all_rows

_X, _Y = np.arange(16.0).reshape(8, 2), np.arange(8.0)


def _sorting() -> None:
    schema, features = learn_encoding(_X)
    sort_columns(features, schema.level_counts)


def _explaining(criterion: str = "squared_error") -> None:
    model = CARTRegressor(criterion=criterion, missing="next_best").fit(_X, _Y)
    splitter = model.splitter(model.prepare(_X, _Y))
    samples = splitter.samples(all_rows(len(_Y)))
    splitter.curve(samples, 0)
    splitter.score_split(samples, splitter.candidates(samples)[0])


def _other_algorithms() -> None:
    for estimator in (ID3Classifier, C45Classifier, CHAIDClassifier):
        estimator().fit(_X, _Y > 3)


def _boosting() -> None:
    team.compile_helper()
    LGBMStyleRanker(n_estimators=1).fit(_X, _Y, group=[len(_Y)])
    for booster in ("gbtree", "gblinear"):
        XGBStyleRegressor(n_estimators=1, booster=booster).fit(_X, _Y).predict(_X)


def _distributed_boosting() -> None:
    with TemporaryDirectory() as folder:
        np.savetxt(Path(folder) / "rows.csv", _X / 4, delimiter=",", header="x,y", comments="")
        XGBStyleRegressor(n_estimators=1).fit(scan_table(folder), "y")


def _ensembles() -> None:
    forest = RandomForestRegressor(1, max_features=1, random_state=0).fit(_X, _Y)
    forest.columns_seen(0, forest.tree(0), 0)
    AdaBoostRegressor(n_estimators=2, random_state=0).fit(_X, _Y).predict(_X)


def _quantile_trees() -> None:
    CARTRegressor(criterion="absolute_error").fit(_X, _Y)
    _explaining("absolute_error")


STAGES: dict[str, Callable[[], object]] = {
    "sorting": _sorting,
    "split search": lambda: CARTRegressor().fit(_X, _Y),
    "routing and pruning": lambda: (
        CARTRegressor(ccp_alpha=0.1, missing="next_best").fit(_X, _Y).predict(_X)
    ),
    "split explanations": _explaining,
    "other algorithms": _other_algorithms,
    "ensembles": _ensembles,  # late, since it needs the split search that a server is compiling
    "boosting": _boosting,
    "optimal trees": lambda: OptimalTreeRegressor(max_cuts=2).fit(_X, _Y),
    "splines": lambda: MARSRegressor().fit(_X, _Y),
    "contributions": lambda: shap_values(CARTRegressor().fit(_X, _Y), _X),
    "extra trees": lambda: ExtraTreesRegressor(1, random_state=0).fit(_X, _Y),
    "medians and quantiles": _quantile_trees,
    "boosting in parts": _distributed_boosting,
}


def _marker(stage: str) -> Path:
    return cache_folder() / f"{stage}.compiled"


def is_compiled(stage: str) -> bool:
    """Return whether any process has finished this stage for the present code."""
    return _marker(stage).exists()


def compile_all(stages: Iterable[str] = STAGES) -> None:
    """Run these stages in order, and mark each as compiled."""
    for stage in stages:
        STAGES[stage]()
        _marker(stage).touch()


if __name__ == "__main__":
    gc.freeze()
    compile_all(sys.argv[1:] or STAGES)

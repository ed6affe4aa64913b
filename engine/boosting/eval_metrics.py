"""The measures that are watched round by round, under either library's names."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.metrics import roc_auc_score

from engine.boosting.lambdarank import RankingQueries
from engine.data.training import Training
from engine.errors import InputError
from engine.native.arrays import Floats
from engine.tree.stepwise import log_losses, row_errors

NDCG_DEPTH = 10


@dataclass(frozen=True)
class MetricValue:
    name: str
    value: float
    higher_is_better: bool = False

    @property
    def badness(self) -> float:
        return -self.value if self.higher_is_better else self.value


EvalMetric = Callable[[Training, Floats], MetricValue]


def _mean(rows: Training, values: Floats) -> float:
    return float(np.average(values, weights=rows.weights))


def _squared(rows: Training, outputs: Floats) -> float:
    return _mean(rows, (outputs[:, 0] - rows.target) ** 2)


def _log_loss(rows: Training, outputs: Floats) -> float:
    return _mean(rows, log_losses(outputs, rows.target))


def auc(
    target: Floats, probabilities: Floats, weights: Floats, average: Literal["macro", "weighted"]
) -> float:
    """Return the area under the ROC curve, or NaN if the rows hold only one class.

    With three or more classes it is the mean of each class's area against the rest. In the
    "macro" mean all count alike, and in the "weighted" one each counts by the weight of its rows.
    """
    if len(present := np.unique(target).astype(np.int64)) < 2:
        return np.nan
    labels = present[1:] if probabilities.shape[1] == 2 else present
    areas = [roc_auc_score(target == k, probabilities[:, k], sample_weight=weights) for k in labels]
    sizes = np.bincount(target.astype(np.int64), weights)[labels]
    return float(np.average(areas, weights=sizes if average == "weighted" else None))


def _weighted_auc(rows: Training, outputs: Floats) -> float:
    """This is the mean that XGBoost takes."""
    if np.isnan(area := auc(rows.target, outputs, rows.weights, "weighted")):
        raise InputError("auc needs two classes among the rows that it scores.")
    return area


def ndcg(rows: Training, outputs: Floats, depth: int = NDCG_DEPTH) -> float:
    """A query counts by the mean weight of its rows."""
    assert rows.queries is not None
    lists = RankingQueries.of(rows.queries, rows.target)
    weights = np.bincount(lists.queries, rows.weights) / np.diff(lists.starts)
    return float(np.average(lists.ndcg(outputs[:, 0], depth), weights=weights))


_FOR_NUMBERS: dict[tuple[str, ...], Callable[[Training, Floats], float]] = {
    ("rmse",): lambda rows, outputs: _squared(rows, outputs) ** 0.5,
    ("l2", "mse"): _squared,
    ("mae", "l1"): lambda rows, outputs: _mean(rows, np.abs(outputs[:, 0] - rows.target)),
}
_FOR_CLASSES: dict[tuple[str, ...], Callable[[Training, Floats], float]] = {
    ("logloss", "mlogloss", "binary_logloss", "multi_logloss"): _log_loss,
    ("error", "merror", "binary_error", "multi_error"): lambda rows, outputs: _mean(
        rows, row_errors(outputs, rows.target, True)
    ),
    ("auc",): _weighted_auc,
}


def metric_for(given: Any, training: Training) -> EvalMetric:
    if callable(given):
        return lambda rows, outputs: _custom(given, rows, outputs)
    if training.queries is not None:
        if not (found := re.fullmatch(r"ndcg(?:@([1-9]\d{0,8}))?", given)):
            raise InputError(f"eval_metric must be 'ndcg' or like 'ndcg@10' here, not {given!r}.")
        depth = int(found[1] or 2**31)
        return lambda rows, outputs: MetricValue(given, ndcg(rows, outputs, depth), True)
    known = _FOR_NUMBERS if training.classes is None else _FOR_CLASSES
    if not (measure := next((known[names] for names in known if given in names), None)):
        listed = ", ".join(repr(name) for names in known for name in names)
        raise InputError(f"eval_metric must be a function or one of {listed}, not {given!r}.")
    return lambda rows, outputs: MetricValue(given, measure(rows, outputs), given == "auc")


def _custom(function: Callable[..., Any], rows: Training, outputs: Floats) -> MetricValue:
    """It returns a cost, as for XGBoost, or (name, value, higher is better), as for LightGBM."""
    found = function(rows.target.copy(), outputs[:, -1] if outputs.shape[1] <= 2 else outputs)
    named = found if isinstance(found, tuple) else (getattr(function, "__name__", "metric"), found)
    try:
        return MetricValue(str(named[0]), float(named[1]), *map(bool, named[2:]))
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(
            "eval_metric must return a number, or (name, value, higher_is_better)."
        ) from error

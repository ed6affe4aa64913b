"""Cross-validating Newton boosting round by round, as `xgboost.cv` and `lightgbm.cv` do."""

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from engine import progress
from engine.boosting.early_stopping import EarlyStopping
from engine.boosting.eval_metrics import EvalMetric
from engine.boosting.loop import Booster
from engine.data.holdout import group_folds
from engine.data.training import Training
from engine.errors import InputError
from engine.models.cross_validation import fold_numbers
from engine.models.monitoring import EvalResult, RoundResults, StoppingRule
from engine.models.settings import checked_settings

if TYPE_CHECKING:
    from engine.models.newton_boosting import NewtonBoosting


def cross_validate_rounds(model: "NewtonBoosting", training: Training, cv: Any) -> pd.DataFrame:
    """Boost on every fold in step, and return each metric's mean and spread after each round."""
    model._check_target(training)
    monitoring, rounds = model._monitoring(), checked_settings(model)["n_estimators"]
    rule = monitoring.stopping
    stopping = EarlyStopping(rule.patience, rounds)
    folds = fold_numbers(training, cv, model.random_state)
    if training.queries is not None and isinstance(cv, int):
        folds = group_folds(pd.Series(training.queries), cv, model.seed)
    if not np.ptp(folds):
        raise InputError("Cross-validation needs two queries or more.")
    metrics = model._eval_metrics(training, monitoring)
    boosters = []
    for fold in np.unique(folds):
        fitted = training.only(np.flatnonzero(folds != fold))
        tested = training.only(np.flatnonzero(folds == fold))
        boosters.append(model.begin(replace(fitted, eval_sets=(tested,))))
    lines = []
    for number in range(rounds):
        line, deciding = _advance_folds(model, boosters, metrics, rule)
        lines.append(line)
        progress.report((number + 1) / rounds)
        costs = np.mean([[one.metric.cost for one in fold] for fold in deciding], axis=0)
        if stopping.should_stop(costs.tolist(), rule.min_deltas_of(deciding[0])):
            break
    table = pd.DataFrame(lines, pd.RangeIndex(1, len(lines) + 1, name="round"))
    return table if stopping.best is None else table[: stopping.best + 1]


def _advance_folds(
    model: "NewtonBoosting", boosters: list[Booster], metrics: list[EvalMetric], rule: StoppingRule
) -> tuple[dict[str, float], list[RoundResults]]:
    """Add a round in every fold. Return its line of the table, and the results that decide."""
    by_name, deciding = defaultdict[str, list[float]](list), []
    for booster in boosters:
        booster.advance()
        outputs = model._loss(booster.training).predict(booster.scores)
        ((tested, test_outputs),) = booster.eval_outputs()
        on_training = [metric(booster.training, outputs) for metric in metrics]
        on_test = [metric(tested, test_outputs) for metric in metrics]
        for part, values in (("train", on_training), ("test", on_test)):
            for item in values:
                by_name[f"{part}-{item.name}"].append(item.value)
        results = [EvalResult("test", item) for item in on_test]
        deciding.append(model._stopping_results(results, rule))
    line = {}
    for name, by_fold in by_name.items():
        line[f"{name}-mean"] = float(np.mean(by_fold))
        line[f"{name}-std"] = float(np.std(by_fold))
    return line, deciding

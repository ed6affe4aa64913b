"""One set of settings in both boosting styles, and a round of boosting opened up."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone

from engine import progress
from engine.boosting.ensemble import Ensemble
from engine.boosting.losses import predictions
from engine.data.edges import ValueCounts
from engine.evaluation.scoring import ScoreCurves, staged_scores
from engine.grow.histogram.numeric_splits import cut_gains
from engine.grow.histogram.rows import gradient_scale_for
from engine.models.additive import divergence_note
from engine.models.lgbm_style import LGBMStyleClassifier, LGBMStyleRegressor
from engine.models.xgb_style import XGBStyleClassifier, XGBStyleRegressor
from engine.native.arrays import Floats
from engine.problem.problem import Fit, Problem, fit_model

XGBSettings = Mapping[str, Any]  # under XGBoost's names

_MOST_LEAVES = 131_072  # LightGBM's own limit
_RENAMED = {"max_leaves": "num_leaves", "gamma": "min_split_gain"}


def for_lightgbm(settings: XGBSettings) -> dict[str, Any]:
    """With those of its defaults overruled that XGBoost does not share."""
    found = {_RENAMED.get(name, name): value for name, value in settings.items()}
    depth = settings.get("max_depth", 6)
    found["max_depth"] = depth or -1
    found["num_leaves"] = settings.get("max_leaves") or min(2 ** (depth or 99), _MOST_LEAVES)
    found["max_bin"] = min(settings.get("max_bin", 255), 255)
    if settings.get("subsample", 1) < 1:
        found["subsample_freq"] = 1
    shared = {"min_child_samples": 0, "min_child_weight": 1.0, "reg_lambda": 1.0}
    return found | {name: value for name, value in shared.items() if found.get(name) is None}


def xgb_model(problem: Problem, settings: XGBSettings, **more: Any) -> Any:
    kind = XGBStyleClassifier if problem.classes else XGBStyleRegressor
    return kind(**{**settings, "random_state": problem.task_spec.seed, **more})


def lgbm_model(problem: Problem, settings: XGBSettings, **more: Any) -> Any:
    kind = LGBMStyleClassifier if problem.classes else LGBMStyleRegressor
    return kind(**{**for_lightgbm(settings), "random_state": problem.task_spec.seed, **more})


@dataclass(frozen=True, eq=False)
class TimedFit:
    fit: Fit
    seconds: float

    @cached_property
    def scores(self) -> ScoreCurves:
        """From round 0 on."""
        ensemble = self.fit.model.ensemble_
        stages = (predictions(ensemble.loss, s) for s in ensemble.staged_scores(self.fit.features))
        with progress.listening(lambda _: None):
            return staged_scores(self.fit.problem, stages)

    @property
    def loss(self) -> float:
        return float(self.scores.loss.held_out[-1])


def fit_and_time(*entrants: tuple[Problem, Any]) -> list[TimedFit]:
    """The time is that of binning and boosting, with the compiled code already loaded."""
    runs = []
    for at, (problem, model) in enumerate(entrants):
        training = model.prepare(*problem.training_data)
        with progress.portion(at / len(entrants), at / len(entrants)):
            clone(model).set_params(n_estimators=1).fit_prepared(training)
        with progress.part(at, len(entrants)):
            began = time.perf_counter()
            model.fit_prepared(training)
            seconds = time.perf_counter() - began
        runs.append(TimedFit(Fit(problem, model, model.encode(problem.inputs)), seconds))
    return runs


def divergence_in(runs: Iterable[TimedFit]) -> str | None:
    """Return the warning of the first run that diverged, if any did."""
    return next(filter(None, (divergence_note(run.fit.model) for run in runs)), None)


class InspectedRound:
    """What one round of a fitted model was given, for a number or two classes."""

    def __init__(self, fitted: Fit, number: int) -> None:
        self.fit, self.number = fitted, number
        self.earlier: Ensemble = fitted.model.ensemble_.first(number - 1)
        booster = fitted.model.begin(fitted.training, self.earlier)
        self.pairs = booster.next_round().pairs.copy()  # of the training rows

    @classmethod
    def of(cls, problem: Problem, settings: XGBSettings, number: int) -> "InspectedRound":
        return cls(fit_model(problem, xgb_model(problem, settings, n_estimators=number)), number)

    @cached_property
    def scores_before(self) -> Floats:
        """Of every row."""
        return self.earlier.scores(self.fit.features)[0]

    def histogram(self, column: int, edges: Floats, is_in: Any = slice(None)) -> Floats:
        """Shape (bins, 2) of G and H, with the gaps last."""
        values, pairs = self.fit.training.features[is_in, column], self.pairs[0, is_in]
        bins = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
        return np.column_stack([np.bincount(bins, part, len(edges) + 2) for part in pairs.T])

    def gains(self, column: int, edges: Floats) -> Floats:
        """Of a cut of the root at each edge, by the grower's own search. NaN if not allowed."""
        model, sums = self.fit.model, self.histogram(column, edges)
        rules = model.tree_rules(self.fit.training, model.get_params()).growth.split
        units = gradient_scale_for(np.abs(sums[:, 0]).max(), sums[:, 1].max(), len(sums))
        bins, rows = (sums / units).astype(np.int64), len(self.fit.training.target)
        gains = cut_gains(bins, rows, units, rules)[1 : len(edges) + 1]
        return np.where(np.isfinite(gains), gains, np.nan)

    def tally(self, column: int) -> ValueCounts:
        training = self.fit.training
        return ValueCounts.of(training.features[:, column], training.weights)

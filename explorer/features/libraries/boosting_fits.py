"""Fitting both boosting styles with one set of settings, and inspecting one round of boosting."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from engine import progress
from engine.boosting.ensemble import Ensemble
from engine.caching import cached_property
from engine.data.edges import ValueCounts
from engine.evaluation.scoring import ScoreCurves, staged_scores
from engine.grow.histogram.numeric_splits import cut_gains
from engine.grow.histogram.rows import gradient_scale_for
from engine.models.additive import divergence_note
from engine.models.base import Estimator
from engine.models.lgbm_style import LGBMStyleClassifier, LGBMStyleRegressor
from engine.models.newton_boosting import NewtonBoosting
from engine.models.settings import checked_settings
from engine.models.xgb_style import XGBStyleClassifier, XGBStyleRegressor
from engine.native.arrays import Flags, Floats, Ints
from engine.problem.problem import Fit, Problem, fit_model
from explorer.state.model_settings import loss_settings

XGBSettings = Mapping[str, Any]  # under XGBoost's names

_MOST_LEAVES = 131_072  # LightGBM's own limit
_RENAMED = {"max_leaves": "num_leaves", "gamma": "min_split_gain"}


def for_lightgbm(settings: XGBSettings) -> dict[str, Any]:
    """Translate XGBoost's settings to LightGBM's, overriding its defaults where the two differ."""
    found = {_RENAMED.get(name, name): value for name, value in settings.items()}
    depth = settings.get("max_depth", 6)
    found["max_depth"] = depth or -1
    found["num_leaves"] = settings.get("max_leaves") or min(2 ** (depth or 99), _MOST_LEAVES)
    found["max_bin"] = min(settings.get("max_bin", 255), 255)
    if settings.get("subsample", 1) < 1:
        found["subsample_freq"] = 1
    shared = {"min_child_samples": 0, "min_child_weight": 1.0, "reg_lambda": 1.0}
    return found | {name: value for name, value in shared.items() if found.get(name) is None}


def xgb_model(problem: Problem, settings: XGBSettings, **more: Any) -> NewtonBoosting:
    """Build an XGBoost-style model for the problem. `more` overrides the settings."""
    model_class = XGBStyleClassifier if problem.classes else XGBStyleRegressor
    settings = {**settings, **loss_settings("xgb", problem)}
    return model_class(**{**settings, "random_state": problem.task_spec.seed, **more})


def lgbm_model(problem: Problem, settings: XGBSettings, **more: Any) -> NewtonBoosting:
    """Build a LightGBM-style model for the problem. `more` is under LightGBM's own names."""
    model_class = LGBMStyleClassifier if problem.classes else LGBMStyleRegressor
    settings = for_lightgbm(settings) | loss_settings("lgbm", problem)
    return model_class(**{**settings, "random_state": problem.task_spec.seed, **more})


@dataclass(frozen=True, eq=False)
class TimedFit:
    """Holds a boosted model and the seconds that it took to fit."""

    fit: Fit
    seconds: float

    @cached_property
    def scores(self) -> ScoreCurves:
        """The errors after each round, starting with round 0."""
        self.fit.problem.require_hold_out()
        ensemble = self.fit.model.ensemble_
        stages = (ensemble.loss.predict(s) for s in ensemble.staged_scores(self.fit.features))
        with progress.listening(lambda _: None):
            return staged_scores(self.fit.problem, stages)

    @property
    def loss(self) -> float:
        """The held-out loss after the last round."""
        return float(self.scores.loss.held_out[-1])


def fit_and_time(*pairs: tuple[Problem, Estimator]) -> list[TimedFit]:
    """Fit each model to its problem, and time the binning and boosting.

    A fit of one round comes first, so that loading the compiled code is not counted.
    """
    runs = []
    for at, (problem, model) in enumerate(pairs):
        training = model.prepare(*problem.training_data)
        with progress.portion(at / len(pairs), at / len(pairs)):
            clone(model).set_params(n_estimators=1).fit_prepared(training)
        with progress.part(at, len(pairs)):
            began = time.perf_counter()
            model.fit_prepared(training)
            seconds = time.perf_counter() - began
        runs.append(TimedFit(Fit(problem, model, model.encode(problem.inputs)), seconds))
    return runs


def divergence_in(runs: Iterable[TimedFit]) -> str | None:
    """Return the warning of the first run that diverged, if any did."""
    return next(filter(None, (divergence_note(run.fit.model) for run in runs)), None)


class InspectedRound:
    """Holds the gradients and hessians that one round of a fitted model was given.

    The target must be a number or two classes, so that the round has one tree.
    """

    def __init__(self, fitted: Fit, number: int) -> None:
        self.fit = fitted
        self.number = number
        self.earlier: Ensemble = fitted.model.ensemble_.first(number - 1)
        booster = fitted.model.begin(fitted.training, self.earlier)
        self.pairs = booster.next_round().pairs.copy()  # each training row's gradient and hessian

    @classmethod
    def of(cls, problem: Problem, settings: XGBSettings, number: int) -> "InspectedRound":
        """Fit an XGBoost-style model for `number` rounds, and inspect the last one."""
        return cls(fit_model(problem, xgb_model(problem, settings, n_estimators=number)), number)

    @cached_property
    def scores_before(self) -> Floats:
        """Every row's raw score before this round."""
        return self.earlier.scores(self.fit.features)[0]

    def histogram(
        self, column: int, edges: Floats, is_in: Flags | Ints | slice = slice(None)
    ) -> Floats:
        """Sum the gradients and hessians by bin, over the training rows that `is_in` selects.

        The result has shape (bins, 2), and its last bin is for missing values.
        """
        values = self.fit.training.features[is_in, column]
        pairs = self.pairs[0, is_in]
        bins = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
        return np.column_stack([np.bincount(bins, part, len(edges) + 2) for part in pairs.T])

    def gains(self, column: int, edges: Floats) -> Floats:
        """Return the gain of splitting the root at each edge, or NaN where that is not allowed.

        The gains come from the grower's own search.
        """
        model = self.fit.model
        sums = self.histogram(column, edges)
        rules = model.tree_rules(self.fit.training, checked_settings(model)).growth.split
        scale = gradient_scale_for(np.abs(sums[:, 0]).max(), sums[:, 1].max(), len(sums))
        bins = (sums / scale).astype(np.int64)
        rows = len(self.fit.training.target)
        gains = cut_gains(bins, rows, scale, rules)[1 : len(edges) + 1]
        return np.where(np.isfinite(gains), gains, np.nan)

    def tally(self, column: int) -> ValueCounts:
        """Count the training weight of each distinct value of a column."""
        training = self.fit.training
        return ValueCounts.of(training.features[:, column], training.weights)

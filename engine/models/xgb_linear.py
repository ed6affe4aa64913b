"""The XGBoost style with `booster="gblinear"`: its checks, coefficients, importances and formula.

The model has a term for each number, and one for each level of a category. The coordinate descent
itself is in `boosting/linear_booster.py`.
"""

from typing import Any

import numpy as np

from engine.boosting.ensemble import Ensemble
from engine.boosting.linear_booster import LinearLearner
from engine.data.schema import Schema
from engine.data.training import Training
from engine.errors import InputError
from engine.models.formula import Formula, HingeTerms
from engine.models.newton_losses import (
    Settings,
)
from engine.models.xgb_settings import XGBSettings, tree_setting_names
from engine.native.arrays import Floats, as_shares
from engine.splines.terms import Factor, Term


def learner(
    model: XGBSettings, training: Training, settings: Settings, earlier: Ensemble
) -> LinearLearner:
    """Return the learner that continues `earlier`, and refuse any setting that needs trees."""
    if earlier.loss.has_quantile_leaves:
        raise InputError(f"objective={model.objective!r} needs trees, and booster is 'gblinear'.")
    for name in tree_setting_names():
        if settings[name] != getattr(type(model), name):
            raise InputError(f"{name} is a setting of trees, and booster is 'gblinear'.")
    rate, l1 = float(settings["learning_rate"]), float(settings["reg_alpha"])
    return LinearLearner(training, rate, l1, model.l2_penalty, slopes(earlier))


def slopes(ensemble: Ensemble) -> Any:
    """Return the slopes by output and term, or 0 if there are no rounds yet."""
    return sum(
        np.array([update.slopes for update in updates]) for updates in ensemble.linear_updates
    )


def intercepts(ensemble: Ensemble) -> Floats:
    """Return the constant of each output."""
    constants = [[update.constant for update in updates] for updates in ensemble.linear_updates]
    return ensemble.start + np.sum(constants, axis=0)


def importances(ensemble: Ensemble, schema: Schema) -> Floats:
    """Return each column's share of the absolute slopes."""
    counts = np.maximum(schema.level_counts, 1)
    sizes = np.abs(slopes(ensemble)).sum(axis=0)
    return as_shares(np.add.reduceat(sizes, np.cumsum(counts) - counts))


def formula(ensemble: Ensemble, schema: Schema) -> Formula:
    """Return the model as a formula, in which a missing value adds nothing."""
    counts, terms = schema.level_counts, list[Term]()
    for column, count in enumerate(counts.tolist()):
        levels = [(Factor(column, "level", float(level)),) for level in range(count)]
        terms += levels or [(Factor(column, "linear"),)]
    hinges = HingeTerms(terms, slopes(ensemble).T, np.where(counts, -1.0, 0.0))
    return Formula(intercepts(ensemble), link=ensemble.loss.link.name, hinges=hinges)

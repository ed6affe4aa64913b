"""Fitting the visitor's ensemble, and scoring the simpler models that it should beat."""

from collections.abc import Callable

import numpy as np

from engine.evaluation.fitting import fit_with_steps
from engine.evaluation.scoring import model_error
from engine.models.design import MAX_INDICATOR_LEVELS
from engine.models.staged import MEMBER_COUNTS
from engine.problem.problem import Fit, Problem, fit_model, resize_ensemble
from engine.render import views
from engine.render.view_types import Score
from explorer.runtime import work
from explorer.state.choice import ChosenProblem
from explorer.state.model_settings import ModelSpec, families_for, spec_for
from explorer.state.session import choice_or_default
from explorer.state.tree_session import tree_session_for

# A linear model reports no progress, so it is a reference only for a matrix up to this size.
_MAX_LINEAR_CELLS = 4_000_000


def ordered_inputs(chosen: ChosenProblem) -> list[str]:
    """Return the inputs whose values have an order: numbers, dates and ordered categories."""
    return [
        name
        for name, values in chosen.problem.inputs.items()
        if values.dtype.kind in "fiuM" or getattr(values.dtype, "ordered", False)
    ]


def monotone_constraints(chosen: ChosenProblem, spec: ModelSpec) -> dict[str, int] | None:
    """Return the monotone constraints that the visitor has set, or None if the model takes none."""
    if not (spec.family.monotone and spec.settings["booster"] == "gbtree"):
        return None
    picked = chosen.opened.choices
    ordered = ordered_inputs(chosen)
    falling = choice_or_default(picked, "falling", [], ordered)
    rising = choice_or_default(picked, "rising", [], ordered)
    return dict.fromkeys(falling, -1) | dict.fromkeys(rising, 1)


def fit_ensemble(
    chosen: ChosenProblem, spec: ModelSpec, add_noise: Callable[[Problem], Problem] | None = None
) -> tuple[Fit, work.Key]:
    """Return the fitted model, and the key for results that are made from it.

    If the same ensemble is cached with another number of members, that one is resized. With
    `add_noise`, the model is fitted to what that function makes of the problem.
    """
    spec = spec.with_leaf_cap()

    def key_for(spec: ModelSpec) -> work.Key:
        return chosen.key.plus(spec.identity, add_noise)

    def fit() -> Fit:
        if spec.family.resizable and not spec.settings.get("early_stopping_rounds"):
            for count in reversed(MEMBER_COUNTS):
                other = work.cached(key_for(spec.with_settings(n_estimators=count)))
                if isinstance(other, Fit):
                    return resize_ensemble(other, spec.settings["n_estimators"])
        problem = add_noise(chosen.problem) if add_noise else chosen.problem
        return fit_with_steps(problem, spec.build())

    key = key_for(spec)
    return work.compute(key, fit, "Fitting the model"), chosen.scoring_key(key, is_staged=True)


def is_capped(spec: ModelSpec, fit: Fit) -> bool:
    """Return whether the app's limit on leaves, and no setting, stopped a forest's first tree."""
    cap = spec.family.leaf_cap
    if not (spec.family.bagged and cap) or spec.settings["max_leaf_nodes"]:
        return False
    return fit.model.tree(0).leaf_count >= cap


def reference_scores(chosen: ChosenProblem) -> list[Score]:
    """Return the held-out scores of the Grow page's tree and of a linear model."""
    if chosen.problem.hold_out_hidden:
        return []
    session = tree_session_for(chosen)
    scores = []
    if session.has_tree:
        tree_scores = session.scores(session.history.steps, session.history.pruning)
        scores.append(tree_scores.score("your tree"))
    if not families_for(chosen, "baseline"):
        return scores
    key = chosen.key.plus("linear")
    return scores + work.compute(key, lambda: _linear_scores(chosen), may_ask=False)


def _linear_scores(chosen: ChosenProblem) -> list[Score]:
    """Return a linear model's held-out score, or no score if its matrix would be too large."""
    problem = chosen.problem
    levels = problem.inputs.select_dtypes(exclude=["number", "datetime"]).nunique()
    width = problem.inputs.shape[1] + np.minimum(levels, MAX_INDICATOR_LEVELS).sum()
    if width * len(problem.target) * max(len(problem.classes) - 1, 1) > _MAX_LINEAR_CELLS:
        return []
    error = model_error(fit_model(problem, spec_for("baseline", chosen).build())).held_out
    help = f"The held-out score of {'logistic' if problem.classes else 'linear'} regression."
    return [{"label": "linear", "values": views.score_texts(problem, error), "help": help}]

"""Fitting the visitor's ensemble, from the nearest one at hand, and the models it must beat."""

import numpy as np

from engine.evaluation.experiment import fit_with_steps
from engine.evaluation.scoring import model_error
from engine.models.design import MAX_INDICATOR_LEVELS
from engine.models.forest import Forest
from engine.models.mars import MARS
from engine.models.newton_boosting import NewtonBoosting
from engine.models.staged import MEMBER_COUNTS
from engine.models.xgb_style import XGBStyle
from engine.problem.problem import Fit, fit_model, resize_ensemble
from engine.render import views
from engine.render.scene import Json
from explorer.features.ensemble.label_noise import with_label_noise
from explorer.runtime import work
from explorer.state.choice import ChosenProblem
from explorer.state.tree_session import bench_for
from explorer.ui.settings_form import ModelSpec, recipe_for
from explorer.ui.widgets import current, record

# In each tree of a forest. This keeps 500 of them within a visitor's share of memory.
MOST_LEAVES = 1000
# A linear model reports no progress, so it is fitted unasked only to a matrix up to this size.
_MOST_LINEAR_CELLS = 4_000_000


def last_stage(recipe: ModelSpec) -> str:
    """Of those that have to be compiled for this model."""
    if issubclass(recipe.estimator, MARS) or "mars" in recipe.settings.get("estimators", ()):
        return "splines"
    return "boosting" if issubclass(recipe.estimator, NewtonBoosting) else "ensembles"


def ordered_inputs(chosen: ChosenProblem) -> list[str]:
    inputs = chosen.problem.inputs.items()
    return [n for n, v in inputs if v.dtype.kind in "fiuM" or getattr(v.dtype, "ordered", False)]


def directions(chosen: ChosenProblem, recipe: ModelSpec) -> dict[str, int] | None:
    """The monotone constraints that the visitor has set. None if the model takes none."""
    if not (issubclass(recipe.estimator, XGBStyle) and recipe.settings["booster"] == "gbtree"):
        return None
    picked, ordered = record("directions", chosen.opened.source.name), ordered_inputs(chosen)
    falling, rising = (current(picked, verb, [], ordered) for verb in ("fall", "rise"))
    return dict.fromkeys(falling, -1) | dict.fromkeys(rising, 1)


def fitted(
    chosen: ChosenProblem, recipe: ModelSpec, is_spoilt: bool = False
) -> tuple[Fit, work.Key]:
    if issubclass(recipe.estimator, Forest):
        recipe = recipe.with_leaf_limit(MOST_LEAVES)

    def key_for(recipe: ModelSpec) -> work.Key:
        return chosen.key.plus(recipe.identity, is_spoilt)

    def grow() -> Fit:
        can_resize = "n_estimators" in recipe.settings and not recipe.settings.get(
            "early_stopping_rounds"
        )
        for other in reversed(MEMBER_COUNTS) if can_resize else ():
            if isinstance(near := work.known(key_for(recipe.but(n_estimators=other))), Fit):
                return resize_ensemble(near, recipe.settings["n_estimators"])
        return fit_with_steps(
            with_label_noise(chosen.problem) if is_spoilt else chosen.problem, recipe.build()
        )

    key = key_for(recipe)
    return work.compute(key, grow, "Fitting the model"), chosen.scoring(key, is_staged=True)


def is_capped(recipe: ModelSpec, fit: Fit) -> bool:
    is_unlimited = isinstance(fit.model, Forest) and not recipe.settings["max_leaf_nodes"]
    return is_unlimited and fit.model.tree(0).leaf_count >= MOST_LEAVES


def rivals(chosen: ChosenProblem) -> list[Json]:
    """The held-out scores of the Grow page's tree, and of a linear model."""
    bench, problem, found = bench_for(chosen), chosen.problem, []
    if bench.has_tree:
        standing = bench.standing(bench.history.steps, bench.history.pruning)
        found.append(standing.score("your tree"))

    def linear() -> list[Json]:
        levels = problem.inputs.select_dtypes(exclude=["number", "datetime"]).nunique()
        width = problem.inputs.shape[1] + np.minimum(levels, MAX_INDICATOR_LEVELS).sum()
        if width * len(problem.target) * max(len(problem.classes) - 1, 1) > _MOST_LINEAR_CELLS:
            return []
        error = model_error(fit_model(problem, recipe_for("baseline", chosen).build())).held_out
        help = f"The held-out score of {'logistic' if problem.classes else 'linear'} regression."
        return [{"label": "linear", "values": views.score_texts(problem, error), "help": help}]

    return found + work.compute(chosen.key.plus("linear"), linear, may_ask=False)

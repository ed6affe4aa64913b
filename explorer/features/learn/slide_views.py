"""The explorer's own views, put together as the lessons need them."""

from dataclasses import replace
from typing import Any

import numpy as np

from engine import CARTClassifier, CARTRegressor
from engine.data.cells.text import label_of
from engine.problem.problem import Fit, Problem, fit_model
from engine.render import views
from engine.render.scene import Json
from engine.render.tree_context import TreeContext
from engine.render.views import AnimatedView
from engine.tree import timeline
from explorer.ui.presenters.ensemble_presenter import EnsemblePresenter, Look
from explorer.ui.presenters.pictures import columns_by_importance, feature_plane, staged_picture
from explorer.ui.presenters.static_view import single_frame
from explorer.ui.presenters.tree_presenter import TreePresenter

NO_SCORES = views.headline("", "", [])
_MOST_LEAVES = 300


def cart(problem: Problem, **settings: Any) -> Fit:
    kind: Any = CARTClassifier if problem.classes else CARTRegressor
    return fit_model(
        problem, kind(**{"max_leaf_nodes": _MOST_LEAVES, "random_state": 0} | settings)
    )


def tree_pane(fitted: Fit, **more: Any) -> Json:
    tree = fitted.model.tree_
    return {"scene": TreeContext(fitted, tree).scene(timeline.whole(tree)), **more}


def still(
    panes: list[Json], lead: str = "", caption: str = "", scores: list[Json] | None = None
) -> AnimatedView:
    return single_frame(
        views.headline("", "", scores or []), views.still_stage(panes, lead, caption)
    )


def drawn_columns(fitted: Fit) -> tuple[int, ...]:
    """A toy's in their own order."""
    count = fitted.features.shape[1]
    return tuple(columns_by_importance(fitted)[:2]) if count > 2 else tuple(range(count))


def playing(presenter: TreePresenter, *panes: Json) -> AnimatedView:
    """The story's playback and captions, over these panes."""
    return AnimatedView(
        presenter.playback,
        presenter.headline,
        presenter.stage | {"panes": panes or presenter.stage["panes"], "offer": None},
    )


def regions(presenter: TreePresenter) -> Json:
    """For a stage with no tree, on which a point has no path to light."""
    return presenter.picture(drawn_columns(presenter.context.fit)) | {"leaves": None}


def finished_picture(fitted: Fit, title: str) -> Json:
    """Of any model, with nothing to play."""
    plane = feature_plane(fitted, drawn_columns(fitted), fitted.problem.positive)
    return staged_picture(plane, lambda rows: [fitted.model.outputs(rows)], 1, 50) | {
        "title": title
    }


def through(presenter: EnsemblePresenter, lens: str, row: int | None = None) -> AnimatedView:
    panes, look = (
        presenter.lenses[lens],
        Look(drawn_columns(presenter.fit), presenter.first_row if row is None else row),
    )
    assert panes
    return AnimatedView(presenter.playback, presenter.headline, presenter.stage(panes(look)))


def paused(study: AnimatedView, step: int) -> AnimatedView:
    playback = replace(study.playback, start=step, id=f"{study.playback.id}-{step}")
    return replace(study, playback=playback)


def held_out(fitted: Fit) -> str:
    """Its held-out score in words."""
    first = views.final_scores(fitted)[0]
    return str(first["values"][0])


def measure(problem: Problem) -> str:
    return "accuracy" if problem.classes else "RMSE"


def rows_sheet(problem: Problem, title: str) -> Json:
    """A small example's training rows."""
    rows = problem.training_rows
    cells = np.column_stack(
        [problem.inputs.iloc[rows].map(label_of), list(map(label_of, problem.labels[rows]))]
    )
    return views.sheet(
        title, [[views.number_table((*problem.inputs, problem.target_name), cells.tolist())]]
    )

"""Puts the views of the other pages together in the ways that the lessons need."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from engine import CARTClassifier, CARTRegressor
from engine.data.cells.text import label_of
from engine.problem.problem import Fit, Problem, fit_model
from engine.render import views
from engine.render.tree_context import TreeContext
from engine.render.view_types import CanvasPane, Pane, Score, SheetView
from engine.render.views import AnimatedView, single_frame
from engine.tree import timeline
from explorer.ui.presenters.chart_types import PictureView
from explorer.ui.presenters.ensemble_presenter import EnsemblePresenter, ViewSelection
from explorer.ui.presenters.pictures import columns_by_importance, feature_plane, staged_picture
from explorer.ui.presenters.tree_presenter import TreePresenter

NO_SCORES = views.headline("", "", [])
_MAX_LEAVES = 300


def fit_cart(problem: Problem, **settings: Any) -> Fit:
    """Fit a CART tree with these settings, a fixed seed, and a size that can still be drawn."""
    kind = CARTClassifier if problem.classes else CARTRegressor
    model = kind(max_leaf_nodes=_MAX_LEAVES, random_state=0).set_params(**settings)
    return fit_model(problem, model)


def tree_pane(fitted: Fit, **options: Unpack[CanvasPane]) -> CanvasPane:
    """Return the canvas of a finished tree."""
    tree = fitted.model.tree_
    return {"scene": TreeContext(fitted, tree).scene(timeline.whole(tree)), **options}


def hand_made_tree_pane(fitted: Fit) -> CanvasPane:
    """Return the canvas of a tree whose root split the lesson chose, without the pencil icon."""
    pane = tree_pane(fitted)
    del pane["scene"]["nodes"][0]["mark"]
    return pane


def still_slide(
    panes: Sequence[Pane], lead: str = "", caption: str = "", scores: list[Score] | None = None
) -> AnimatedView:
    """Return these panes with nothing to play. The caption opens with `lead` in bold."""
    return single_frame(
        views.headline("", "", scores or []), views.still_stage(panes, lead, caption)
    )


def drawn_columns(fitted: Fit) -> tuple[int, ...]:
    """Return the two most important columns, or all of a toy's in their own order."""
    count = fitted.features.shape[1]
    return tuple(columns_by_importance(fitted)[:2]) if count > 2 else tuple(range(count))


def with_panes(presenter: TreePresenter, *panes: Pane) -> AnimatedView:
    """Return a presenter's playback and captions over these panes, or else over its own."""
    return AnimatedView(
        presenter.playback,
        presenter.headline,
        presenter.stage | {"panes": panes or presenter.stage["panes"], "action": None},
    )


def regions_picture(presenter: TreePresenter) -> PictureView:
    """Return the tree's picture for a stage with no canvas, where a row has no path to show."""
    return presenter.picture(drawn_columns(presenter.context.fit)) | {"leaves": None}


def finished_picture(fitted: Fit, title: str) -> PictureView:
    """Return the picture of any fitted model, with nothing to play."""
    plane = feature_plane(fitted, drawn_columns(fitted), fitted.problem.positive)
    picture = staged_picture(plane, lambda rows: [fitted.model.outputs(rows)], steps=1, trees=50)
    return picture | {"title": title}


def ensemble_tab(presenter: EnsemblePresenter, tab: str, row: int | None = None) -> AnimatedView:
    """Return what one tab of the Ensemble page shows."""
    panes, selection = (
        presenter.tabs[tab],
        ViewSelection(drawn_columns(presenter.fit), presenter.first_row if row is None else row),
    )
    assert panes
    return AnimatedView(presenter.playback, presenter.headline, presenter.stage(panes(selection)))


def paused(view: AnimatedView, step: int) -> AnimatedView:
    """Return the view with a playback that starts at this step."""
    playback = replace(view.playback, start=step, id=f"{view.playback.id}-{step}")
    return replace(view, playback=playback)


def held_out_score(fitted: Fit) -> str:
    """Return a model's held-out accuracy or RMSE as text."""
    return views.final_scores(fitted)[0]["values"][0]


def score_name(problem: Problem) -> str:
    return "accuracy" if problem.classes else "RMSE"


def rows_sheet(problem: Problem, title: str) -> SheetView:
    """Return the training rows of a small example as a table."""
    rows = problem.training_rows
    cells = np.column_stack(
        [problem.inputs.iloc[rows].map(label_of), list(map(label_of, problem.labels[rows]))]
    )
    return views.sheet(
        title, [[views.number_table((*problem.inputs, problem.target_name), cells.tolist())]]
    )

"""The base class of the presenters that show an ensemble member by member.

In their playback, step 0 is a constant prediction and step k is the ensemble of the first k
members.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from engine import progress
from engine.caching import cached_property
from engine.data.reading.notes import quote
from engine.evaluation.scoring import staged_scores
from engine.models.base import Estimator
from engine.models.checks import measure_of
from engine.native.arrays import Floats, frozen
from engine.problem.problem import Fit
from engine.render import views
from engine.render.cards import Cards, ColorScale
from engine.render.phrasing import Phrasing
from engine.render.scene import tree_scene
from engine.render.tree_context import overall_scale, prediction_cards
from engine.render.view_types import (
    CanvasPane,
    Caption,
    HeadlineView,
    NumberTable,
    Pane,
    Scene,
    Score,
    StageView,
    View,
)
from engine.render.wording import cell_text, counted, digits_for, number, percent
from engine.tree import timeline
from engine.tree.structure import StopReason, Tree
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.chart_types import CurveSeries, CurvesView, PictureView
from explorer.ui.presenters.pictures import columns_by_importance, feature_plane, staged_picture

TREES = "Trees"
# The browser is sent consecutive members up to about this many nodes, and asks for the others.
WINDOW_NODES = 1600
# A large tree is sent as only this many splits, until playback rests on it.
TOP_SPLITS = 15
_MOST_COLUMNS_LISTED = 12


@dataclass(frozen=True)
class ViewSelection:
    """The columns that the visitor has picked for the picture, and the row to follow."""

    columns: tuple[int, ...]
    row: int


# A function that builds the panes of one tab.
PaneBuilder = Callable[[ViewSelection], Sequence[Pane]]


class EnsemblePresenter:
    """Builds the headline, the tabs and the charts of a fitted ensemble, all on one playback.

    A subclass provides `tabs`, `finding` and `caption`.
    """

    UNIT: ClassVar[str] = "tree"  # what one step of the playback is called
    ROW_TAB: ClassVar[str] = ""  # the tab that follows one row, if there is one

    def __init__(self, fit: Fit, label: int, clean: Fit | None = None) -> None:
        """Score the ensemble at every step.

        With three or more classes, `label` is the class whose outputs are shown. If label noise was
        added to the rows of `fit`, `clean` is the same model fitted without it.
        """
        self.fit = fit
        self.clean = clean
        self.problem = fit.problem
        self.model: Estimator = fit.model
        self.label = label if len(self.problem.classes) > 2 else self.problem.positive
        self.last: int = self.model.member_count
        self.steps = np.arange(self.last + 1)
        self.scores = staged_scores(self.problem, self.stages(fit.features), self.last + 1)
        self.playback = views.playback(self.steps + 1, self.last, even=self.UNIT != "tree")

    @property
    def tabs(self) -> dict[str, PaneBuilder | None]:
        """The builder of each tab's panes, by name. The Trees tab has None: it shows `canvas`."""
        raise NotImplementedError

    def finding(self) -> Caption:
        """Return the headline's title and sentence."""
        raise NotImplementedError

    def caption(self, step: int) -> Caption:
        """Return the caption of a step from 1 on."""
        raise NotImplementedError

    def curves(self) -> CurvesView:
        """Return the chart of the errors by step."""
        lines = chart_views.held_out_and_training(self.scores.error)
        return chart_views.error_curves(self.problem, f"{self.UNIT}s", self.steps, lines)

    def member_tree(self, step: int) -> Tree | None:
        """Return the tree that this step adds, or None if that member is not a tree."""
        return self.model.tree(step - 1)

    def cards(self, tree: Tree, step: int) -> Cards:
        """Return the node cards of the tree that this step adds."""
        return prediction_cards(self.fit, tree, scale=self._scale)

    @cached_property
    def _scale(self) -> ColorScale:
        return overall_scale(self.fit)

    @cached_property
    def start(self) -> Floats:
        """The model's outputs before any member is added."""
        return np.average(self.fit.training.truth, axis=0, weights=self.fit.training.weights)

    def stages(self, features: Floats) -> Iterator[Floats]:
        """Yield the outputs for these rows at every step, from step 0."""
        yield np.tile(self.start, (len(features), 1))
        yield from self.model.staged_outputs(features)

    def shown_scores(self) -> list[Score]:
        """Return the headline's scores: held out, training, and the baseline."""
        return views.scores(self.problem, self.scores.error, "", [])[:-1]

    @cached_property
    def headline(self) -> HeadlineView:
        is_hidden = self.problem.hold_out_hidden
        title, sentence = self._training_finding() if is_hidden else self.finding()
        return views.headline(
            title, sentence + views.few_rows_caveat(self.problem), self.shown_scores()
        )

    def _training_finding(self) -> Caption:
        """Return the headline for a problem whose held-out rows are hidden."""
        (score,) = views.score_texts(self.problem, self.scores.error.training[-1:])
        title = f"After {counted(self.last, self.UNIT)}, the training score is {score}"
        return title, "That flatters the model. Judge it by its cross-validated score."

    def _training_caption(self, step: int) -> Caption:
        before, after = map(self.error_text, self.scores.error.training[step - 1 : step + 1])
        text = f"Training {self.error_name} goes from {before} to {after}."
        return f"{self.UNIT.capitalize()} {step}.", text

    def picture(self, selection: ViewSelection) -> PictureView:
        """Return the picture of the ensemble's predictions on the selected columns, by step."""
        plane = feature_plane(self.fit, selection.columns, self.label)
        view = staged_picture(plane, self.stages, self.last + 1, self.tree_count)
        return view | {"title": "Fit so far"}

    @property
    def tree_count(self) -> int:
        """The number of trees in all, from which a picture's cost is estimated."""
        return self.last

    def has_picture(self, tab: str) -> bool:
        """Return whether this tab's stage shows the picture, so that the charts need not."""
        return False

    def charts(self, selection: ViewSelection, tab: str) -> View:
        """Return the charts that stand beside the stage."""
        return chart_views.stack(self.curves(), self.picture(selection))

    def stage(self, panes: Sequence[Pane]) -> StageView:
        """Return these panes above the ensemble's playback controls and captions."""
        marks = [f"{self.UNIT} {step} of {self.last}" for step in range(self.last + 1)]
        return views.stage(panes, self._captions, marks, verb="Play")

    @cached_property
    def _captions(self) -> list[Caption]:
        start = "The start.", f"With no {self.UNIT} yet, every row is given {self.start_text()}."
        caption = self._training_caption if self.problem.hold_out_hidden else self.caption
        captions = [start]
        for step in range(1, self.last + 1):
            captions.append(caption(step))
            progress.checkpoint()
        return captions

    def start_text(self) -> str:
        """Describe the constant prediction of step 0, such as "the mean, 23.5"."""
        output = self.output_text(self.start[self.label])
        if not self.problem.classes:
            return f"the {measure_of(self.model).statistic}, {output}"
        article = "a weighted" if self.problem.is_weighted else "a"
        return f"{article} {output} {self.subject}"

    @property
    def subject(self) -> str:
        """The name of the output that is shown: a class's probability, or the prediction."""
        classes = self.problem.classes
        return f"probability of {quote(classes[self.label], 20)}" if classes else "prediction"

    @cached_property
    def _digits(self) -> int:
        return digits_for(self.problem.target)

    def output_text(self, output: float) -> str:
        """Write an output as a percentage for classes, or as a number for a numeric target."""
        return percent(output) if self.problem.classes else number(output, self._digits)

    def error_change_text(self, step: int) -> str:
        """Return a sentence on how this step changes the held-out error."""
        before, after = map(self.error_text, self.scores.error.held_out[step - 1 : step + 1])
        move = f"stays at {after}" if before == after else f"goes from {before} to {after}"
        return f"Held-out {self.error_name} {move}."

    def error_text(self, error: float) -> str:
        return views.error_text(self.problem, error)

    @property
    def error_name(self) -> str:
        return views.error_name(self.problem)

    def describe_tree(self, tree: Tree) -> str:
        """Describe a tree by its root split and its size, as a phrase that begins with a verb."""
        if len(tree) == 1:
            return "finds no split"
        if tree.leaf_count == 2:
            return f"asks only whether {self.phrasing.sides(tree.split_rule(0), 2)[0].values_text}"
        name = self.model.schema_.columns[tree.split_column(0)].name
        size = counted(tree.leaf_count, "leaf", "leaves")
        return f"splits first on {quote(name, 24)} and has {size}"

    @cached_property
    def phrasing(self) -> Phrasing:
        return Phrasing(self.model.schema_, self.fit.features)

    def canvas(self, requested: int) -> CanvasPane:
        """Return the tree canvas, holding the members near the requested step."""

        def scene(tree: Tree, step: int) -> Scene:
            return tree_scene(tree, self.cards(tree, step), self.phrasing, timeline.whole(tree))

        return members_pane(self.last, requested, self.member_tree, scene)

    @property
    def first_row(self) -> int:
        """The row that is followed until the visitor picks another."""
        return int(self.problem.held_out.argmax())

    def row_features(self, row: int) -> Floats:
        return frozen(self.fit.features[[row]])

    def row_name(self, row: int) -> str:
        return f"Row {self.problem.inputs.index[row] + 1:,}"

    def actual(self, row: int) -> str:
        """Write a row's true class or target value."""
        target = self.problem.target[row]
        return (
            self.problem.classes[int(target)] if self.problem.classes else self.output_text(target)
        )

    def row_values(self, row: int) -> NumberTable:
        """Return a table of a row's target and its values in the most important columns."""
        columns = self.model.schema_.columns
        values = self.fit.features[row]
        cells = [(self.problem.predicted_name, self.actual(row))]
        for at in self.important_columns[:_MOST_COLUMNS_LISTED]:
            is_new = np.isnan(values[at]) and self.problem.inputs.iloc[[row], at].notna().all()
            cells.append(
                (columns[at].name, "a new level" if is_new else cell_text(columns[at], values[at]))
            )
        part = "held out" if self.problem.held_out[row] else "in training"
        return views.number_table((self.row_name(row), part), cells, highlighted=[0])

    @cached_property
    def important_columns(self) -> list[int]:
        """The indices of the columns, the most important first."""
        return columns_by_importance(self.fit)

    def row_curves(self, row: int, lines: list[CurveSeries]) -> CurvesView:
        """Return a chart of one row's prediction by step, with its true value as a dotted line."""
        level = self.problem.truth(self.label)[row]
        title = f"{self.row_name(row)}: {self.subject}"
        return chart_views.curves(
            title,
            f"{self.UNIT}s",
            self.steps,
            lines,
            level=("actual", level),
            percent=bool(self.problem.classes),
        )


def members_pane(
    last: int,
    requested: int,
    tree_at: Callable[[int], Tree | None],
    scene_of: Callable[[Tree, int], Scene],
) -> CanvasPane:
    """Return a canvas that holds the members near the requested step, most of them after it."""
    requested = min(max(requested, 1), last)
    size = WINDOW_NODES // min(len(tree_at(requested) or [0]), 2 * TOP_SPLITS + 1)
    first = max(1, min(requested - size // 4, last + 1 - size))
    scenes: dict[int, Scene | str] = {0: "No tree yet: every row gets the same prediction."}
    for step in range(first, min(first + size, last + 1)):
        if (tree := tree_at(step)) is None:
            scenes[step] = "This member has no tree to show."
        elif step == requested or len(tree.split_order) <= 2 * TOP_SPLITS:
            scenes[step] = scene_of(tree, step) | {"top": False}
        else:
            top = scene_of(tree.first_splits(TOP_SPLITS), step) | {"top": True}
            top["reasons"][StopReason.PRUNED] = "Pause to see the rest of this tree."
            scenes[step] = top
    return {"scenes": scenes}


def no_split_finding() -> Caption:
    """Return the finding for an ensemble in which no tree has a split."""
    return (
        "These settings allow no tree a split",
        "Lower the least size or gain under More settings.",
    )

"""What the telling of every ensemble shares. Step 0 is a constant, and step k has k members."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from engine.evaluation.scoring import staged_scores
from engine.native.arrays import Floats, frozen
from engine.problem.problem import Fit
from engine.render import views
from engine.render.phrasing import Phrasing
from engine.render.scene import Cards, Json, tree_scene
from engine.render.tree_context import prediction_cards
from engine.render.wording import cell_text, counted, digits_for, number, percent, quoted
from engine.tree import timeline
from engine.tree.structure import StopReason, Tree
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.pictures import columns_by_importance, feature_plane, staged_picture

TREES = "Trees"
# The browser gets the members of a window of about this size, and asks for others.
WINDOW_NODES = 1600
# Of a large tree it gets the top alone, until playback rests on that tree.
TOP_SPLITS = 15
_MOST_COLUMNS_LISTED = 12

Caption = tuple[str, str]


@dataclass(frozen=True)
class ViewSelection:
    """What the visitor has picked to look at."""

    columns: tuple[int, ...]
    row: int


class EnsemblePresenter:
    """A lens is one way of looking at the ensemble. They all follow the same playback."""

    UNIT: ClassVar[str] = "tree"
    ROW_TAB: ClassVar[str] = ""  # the lens that follows one row

    def __init__(self, fit: Fit, label: int) -> None:
        """With three or more classes, what is said of one class is said of `label`."""
        self.fit, self.problem, self.model = fit, fit.problem, fit.model
        self.label = label if len(self.problem.classes) > 2 else self.problem.positive
        self.last: int = self.model.member_count
        self.steps = np.arange(self.last + 1)
        self.scores = staged_scores(self.problem, self.stages(fit.features), self.last + 1)
        self.playback = views.playback(self.steps + 1, self.last, even=self.UNIT != "tree")

    @property
    def tabs(self) -> dict[str, Callable[[ViewSelection], list[Json]] | None]:
        """Each makes its panes, but for the canvas."""
        raise NotImplementedError

    def finding(self) -> Caption:
        raise NotImplementedError

    def caption(self, step: int) -> Caption:
        """For a step after the start."""
        raise NotImplementedError

    def curves(self) -> Json:
        lines = chart_views.held_out_and_training(self.scores.error)
        return chart_views.error_curves(self.problem, f"{self.UNIT}s", self.steps, lines)

    def member_tree(self, step: int) -> Tree | None:
        return self.model.tree(step - 1)

    def cards(self, tree: Tree, step: int) -> Cards:
        return prediction_cards(self.fit, tree)

    @cached_property
    def start(self) -> Floats:
        """The outputs before any member."""
        return np.average(self.fit.training.truth, axis=0, weights=self.fit.training.weights)

    def stages(self, features: Floats) -> Iterator[Floats]:
        yield np.tile(self.start, (len(features), 1))
        yield from self.model.staged_outputs(features)

    def shown_scores(self) -> list[Json]:
        return views.scores(self.problem, self.scores.error, "", [])[:-1]

    @cached_property
    def headline(self) -> Json:
        title, sentence = self.finding()
        return views.headline(
            title, sentence + views.few_rows_caveat(self.problem), self.shown_scores()
        )

    def picture(self, look: ViewSelection) -> Json:
        plane = feature_plane(self.fit, look.columns, self.label)
        view = staged_picture(plane, self.stages, self.last + 1, self.tree_count)
        return view | {"title": "Fit so far"}

    @property
    def tree_count(self) -> int:
        return self.last

    def has_picture(self, lens: str) -> bool:
        """Whether the stage shows the picture, so that the charts need not."""
        return False

    def charts(self, look: ViewSelection, lens: str) -> Json:
        """Beside the stage."""
        return chart_views.stack(self.curves(), self.picture(look))

    def stage(self, panes: list[Json]) -> Json:
        marks = [f"{self.UNIT} {step} of {self.last}" for step in range(self.last + 1)]
        return views.stage(panes, self._captions, marks, verb="Play")

    @cached_property
    def _captions(self) -> list[Caption]:
        start = "The start.", f"With no {self.UNIT} yet, every row is given {self.start_words()}."
        return [start, *map(self.caption, range(1, self.last + 1))]

    def start_words(self) -> str:
        figure = self.figure(self.start[self.label])
        if not self.problem.classes:
            return f"the mean, {figure}"
        return f"a {'weighted ' * self.problem.is_weighted}{figure} {self.subject}"

    @property
    def subject(self) -> str:
        """What a figure is of."""
        classes = self.problem.classes
        return f"chance of {quoted(classes[self.label], 20)}" if classes else "prediction"

    @cached_property
    def _digits(self) -> int:
        return digits_for(self.problem.target)

    def figure(self, output: float) -> str:
        return percent(output) if self.problem.classes else number(output, self._digits)

    def error_move(self, step: int) -> str:
        before, after = map(self.error_text, self.scores.error.held_out[step - 1 : step + 1])
        move = f"stays at {after}" if before == after else f"goes from {before} to {after}"
        return f"Held-out {self.error_name} {move}."

    def error_text(self, error: float) -> str:
        return views.error_text(self.problem, error)

    @property
    def error_name(self) -> str:
        return "error" if self.problem.classes else "RMSE"

    def first_question(self, tree: Tree) -> str:
        if len(tree) == 1:
            return "finds no split"
        if tree.leaf_count == 2:
            return f"asks only whether {self.phrasing.sides(tree.split_rule(0), 2)[0].values_text}"
        name = self.model.schema_.columns[tree.split_column(0)].name
        size = counted(tree.leaf_count, "leaf", "leaves")
        return f"asks first about {quoted(name, 24)} and has {size}"

    @cached_property
    def phrasing(self) -> Phrasing:
        return Phrasing(self.model.schema_, self.fit.features)

    def canvas(self, wanted: int) -> Json:
        def scene(tree: Tree, step: int) -> Json:
            return tree_scene(tree, self.cards(tree, step), self.phrasing, timeline.whole(tree))

        return members_pane(self.last, wanted, self.member_tree, scene)

    @property
    def first_row(self) -> int:
        """The one that is followed until the visitor picks another."""
        return int(self.problem.held_out_rows[0])

    def row_features(self, row: int) -> Floats:
        return frozen(self.fit.features[[row]])

    def row_name(self, row: int) -> str:
        return f"Row {self.problem.inputs.index[row] + 1:,}"

    def actual(self, row: int) -> str:
        target = self.problem.target[row]
        return self.problem.classes[int(target)] if self.problem.classes else self.figure(target)

    def row_values(self, row: int) -> Json:
        """The columns that the model leans on most."""
        columns, values = self.model.schema_.columns, self.fit.features[row]
        cells = [(self.problem.target_name, self.actual(row))]
        for at in self.leading[:_MOST_COLUMNS_LISTED]:
            is_new = np.isnan(values[at]) and self.problem.inputs.iloc[[row], at].notna().all()
            cells.append(
                (columns[at].name, "a new level" if is_new else cell_text(columns[at], values[at]))
            )
        part = "held out" if self.problem.held_out[row] else "in training"
        return views.number_table((self.row_name(row), part), cells, highlighted=[0])

    @cached_property
    def leading(self) -> list[int]:
        return columns_by_importance(self.fit)

    def row_curves(self, row: int, lines: list[Json]) -> Json:
        """The dotted level is the right answer."""
        more = {"level": self.problem.truth(self.label)[row], "percent": bool(self.problem.classes)}
        title = f"{self.row_name(row)}: {self.subject}"
        return chart_views.curves(title, f"{self.UNIT}s", self.steps, lines, **more)


def members_pane(
    last: int,
    wanted: int,
    tree_at: Callable[[int], Tree | None],
    scene_of: Callable[[Tree, int], Json],
) -> Json:
    """A canvas for the members near the wanted step, most of them after it."""
    wanted = min(max(wanted, 1), last)
    size = WINDOW_NODES // min(len(tree_at(wanted) or [0]), 2 * TOP_SPLITS + 1)
    first = max(1, min(wanted - size // 4, last + 1 - size))
    scenes: dict[int, Any] = {0: "No tree yet: every row gets the same prediction."}
    for step in range(first, min(first + size, last + 1)):
        if (tree := tree_at(step)) is None:
            scenes[step] = "This member has no tree to show."
        elif step == wanted or len(tree.split_order) <= 2 * TOP_SPLITS:
            scenes[step] = scene_of(tree, step) | {"top": False}
        else:
            scenes[step] = scene_of(tree.first_splits(TOP_SPLITS), step) | {"top": True}
            scenes[step]["reasons"][StopReason.PRUNED] = "Pause to see the rest of this tree."
    return {"scenes": scenes}


def no_split_finding() -> Caption:
    return (
        "These settings allow no tree a split",
        "Lower the least size or gain under More settings.",
    )

"""Shows a forest: what makes its trees differ, and what averaging them gains."""

from typing import ClassVar, TypedDict

import numpy as np

from engine import progress
from engine.caching import cached_property
from engine.data.reading.notes import quote
from engine.evaluation.scoring import error_on
from engine.models.forest import Forest
from engine.native.arrays import Floats, frozen
from engine.render import palette, views
from engine.render.cards import Cards
from engine.render.view_types import Caption, Legend, Pane, Score, SheetBlock, View
from engine.render.wording import counted, percent
from engine.statistics.metrics import most_probable_class
from engine.tree.structure import Tree
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.chart_types import CurvesView
from explorer.ui.presenters.ensemble_presenter import (
    TREES,
    EnsemblePresenter,
    PaneBuilder,
    ViewSelection,
    no_split_finding,
)
from explorer.ui.presenters.pictures import curve_picture, feature_plane, picture_line

_ROWS_DRAWN = 100
_SPLITS_DRAWN = 20
_COLUMNS_DRAWN = 20
_GALLERY_SPLITS = 7
_FAINT = f"{palette.NEUTRAL}1a"


class Thumbnail(TypedDict):
    """The top of one tree in the gallery. The lists have an item for each node."""

    parents: list[int]
    shares: list[float]  # of the root's weight
    colors: list[int]  # indices into `GalleryView.colors`
    name: str  # of the column that the root splits on
    size: str


class GalleryView(View):
    """A thumbnail of every tree in a forest."""

    title: str
    trees: list[Thumbnail]
    colors: list[str]
    legend: Legend


def _from_step_one(values: Floats) -> Floats:
    """Put NaN at step 0, whose constant prediction would stretch a chart's scale."""
    return np.append(np.nan, values)


class ForestPresenter(EnsemblePresenter):
    """Presents any ensemble that averages independently grown trees, tree by tree."""

    model: Forest
    ROW_TAB: ClassVar[str] = "Vote"

    @property
    def tabs(self) -> dict[str, PaneBuilder | None]:
        return {
            "Gallery": self._gallery_panes,
            TREES: None,
            self.ROW_TAB: self._vote_panes,
            "Averaging": self._averaging_panes,
            "Rows": self._rows_panes,
            "Columns": self._columns_panes,
        }

    @cached_property
    def out_of_bag(self) -> Floats:
        """The out-of-bag error at each step, or NaN while no row has been left out."""
        rows = self.problem.training_rows
        errors = [np.nan]
        for outputs in self.model.staged_out_of_bag(self.fit.training.features):
            errors.append(error_on(self.problem, rows, outputs))
            progress.report(len(errors) / len(self.steps))
        return np.array(errors)

    @cached_property
    def member_errors(self) -> Floats:
        """The held-out error of each tree on its own."""
        rows = self.problem.held_out_rows
        outputs = self.model.member_outputs(frozen(self.fit.features[rows]))
        errors = []
        for tree_outputs in outputs:
            errors.append(error_on(self.problem, rows, tree_outputs))
            progress.checkpoint()
        return np.array(errors)

    @cached_property
    def left_out_shares(self) -> Floats:
        """The share of the training rows that each tree did not draw."""
        return np.array([np.mean(self.model.sampling(n).counts(n) == 0) for n in range(self.last)])

    @property
    def _has_out_of_bag(self) -> bool:
        return not np.isnan(self.out_of_bag[-1])

    def shown_scores(self) -> list[Score]:
        """Return the usual scores, with any out-of-bag score in place of the training score."""
        held_out, training, baseline = super().shown_scores()
        help = "Each training row is judged by the trees that left it out."
        values = views.score_texts(self.problem, self.out_of_bag)
        out_of_bag: Score = {"label": "out-of-bag", "values": values, "help": help}
        return [held_out, out_of_bag if self._has_out_of_bag else training, baseline]

    def finding(self) -> Caption:
        forest_error = self.scores.error.held_out[-1]
        tree_error = float(self.member_errors.mean())
        if all(len(self.model.tree(number)) == 1 for number in range(self.last)):
            return no_split_finding()
        if self.last == 1:
            return "One tree is not yet a forest", "Raise Trees to see what averaging adds."
        sentence = (
            f"Held-out {self.error_name}: {self.error_text(forest_error)} together, "
            f"{self.error_text(tree_error)} for the average tree alone."
        )
        if forest_error >= 0.995 * tree_error:
            return f"{self.last} trees do no better than one", sentence
        if self.problem.is_scored_by_auc:
            return f"{self.last} trees rank the rows better than one", sentence
        fall = percent(1 - forest_error / tree_error)
        return f"{self.last} trees have {fall} less error than one", sentence

    def caption(self, step: int) -> Caption:
        share = self.left_out_shares[step - 1]
        rows = f"It leaves out {percent(share, 1)} of the rows" if share else "It gets every row"
        text = (
            f"{rows}, {self.describe_tree(self.model.tree(step - 1))}. Alone its held-out "
            f"{self.error_name} is {self.error_text(self.member_errors[step - 1])}; the "
            f"forest’s is {self.error_text(self.scores.error.held_out[step])}."
        )
        return f"Tree {step}.", text

    def cards(self, tree: Tree, step: int) -> Cards:
        cards = super().cards(tree, step)
        if self.model.sampling(0).draws:
            cards.legend["remark"] = "a row that was drawn twice counts twice in the rates"
        return cards

    def curves(self) -> CurvesView:
        error = self.scores.error
        lines = [chart_views.series("held-out", _from_step_one(error.held_out[1:]), palette.ACCENT)]
        if self._has_out_of_bag:
            lines.append(chart_views.series("out-of-bag", self.out_of_bag, palette.SECOND_ACCENT))
        lines.append(
            chart_views.series(
                "training", _from_step_one(error.training[1:]), palette.NEUTRAL, dashed=True
            )
        )
        return chart_views.error_curves(self.problem, "trees", self.steps, lines)

    def _gallery_panes(self, _: ViewSelection) -> list[Pane]:
        """Return a thumbnail of every tree's first splits."""
        trees: list[Thumbnail] = []
        columns = self.model.schema_.columns
        for number in range(self.last):
            tree = self.model.tree(number)
            top = tree.first_splits(_GALLERY_SPLITS)
            cards = super().cards(top, number + 1)
            trees.append(
                {
                    "parents": top.nodes["parent"].tolist(),
                    "shares": (top.nodes["weight"] / top.nodes["weight"][0]).round(2).tolist(),
                    "colors": [face["color"] for face in cards.faces],
                    "name": columns[top.split_column(0)].name if len(top) > 1 else "no split",
                    "size": counted(tree.leaf_count, "leaf", "leaves"),
                }
            )
            progress.report(number / self.last)
        title = f"Each tree’s first {_GALLERY_SPLITS} splits, with the column of the first"
        return [
            GalleryView(
                type="gallery", title=title, trees=trees, colors=cards.colors, legend=cards.legend
            )
        ]

    def _rows_panes(self, _: ViewSelection) -> list[Pane]:
        """Return a matrix of how often each tree drew each row, above the shares left out."""
        counts = [self.model.sampling(n).counts(n)[:_ROWS_DRAWN] for n in range(self.last)]
        colors = [palette.SECOND_ACCENT, *(palette.ACCENT + alpha for alpha in ("38", "88", ""))]
        names = ("left out", "drawn once", "twice", "more often")
        width = len(counts[0])
        cells = np.minimum(counts, 3)
        is_all = width == len(self.problem.training_rows)
        rows = chart_views.matrix(
            "The rows that each tree drew",
            cells.reshape(1, -1),
            colors,
            {
                "name": "training rows" if is_all else f"the first {width} training rows",
                "count": width,
            },
            {"name": "trees", "count": self.last},
            perStep=width,
            legend={"keys": list(zip(names, colors, strict=True))[: cells.max() + 1]},
        )
        expected = self.model.sampling(0).expected_left_out
        lines = [
            chart_views.series(
                "this tree", _from_step_one(self.left_out_shares), palette.SECOND_ACCENT
            ),
            chart_views.series("expected", np.full(self.last + 1, expected), palette.NEUTRAL, True),
        ]
        shares = chart_views.curves(
            "Rows left out", "trees", self.steps, lines, percent=True, wide=True
        )
        return [chart_views.stack(rows, shares)]

    def _columns_panes(self, _: ViewSelection) -> list[Pane]:
        """Return a matrix for each tree, of the columns that its first splits could choose."""
        columns = self.model.schema_.columns
        shown = self.important_columns[:_COLUMNS_DRAWN]
        # A cell is -1 if there is no such split, and otherwise an index into the legend.
        pages = np.full((self.last + 1, len(shown), _SPLITS_DRAWN), -1)
        for number in range(self.last):
            tree = self.model.tree(number)
            for at, node in enumerate(tree.split_order[:_SPLITS_DRAWN].tolist()):
                states = np.zeros(len(columns))
                states[self.model.columns_seen(number, tree, node)] = 1
                states[tree.split_column(node)] = 2
                pages[number + 1, :, at] = states[shown]
            progress.report(number / self.last)
        pages = pages[..., : max(1, int((pages >= 0).any(axis=(0, 1)).sum()))]
        colors = [_FAINT, f"{palette.ACCENT}70", palette.ACCENT]
        drawn = self.model.columns_per_split
        note = f"Each split draws {drawn:,} of {counted(len(columns), 'column')}"
        if drawn < len(columns):
            note += ", and more only if none of them can split its rows"
        if len(shown) < len(columns):
            note += f". The {len(shown)} leading ones are shown"
        view = chart_views.matrix(
            "The columns that each split could see",
            pages.reshape(self.last + 1, -1),
            colors,
            {"name": "this tree’s first splits", "count": pages.shape[2]},
            {"name": "", "count": len(shown), "labels": [columns[at].name for at in shown]},
            paged=True,
            note=f"{note}.",
            legend={"keys": list(zip(("hidden", "seen", "chosen"), colors, strict=True))},
        )
        return [view]

    def _averaging_panes(self, selection: ViewSelection) -> list[Pane]:
        """Return the single trees' predictions along one column, with their running average."""
        plane = feature_plane(self.fit, selection.columns[:1], self.label)
        grid = plane.slice()
        forest_outputs = np.array(
            [outputs[:, self.label] for outputs in self.stages(grid.features)]
        )
        member_outputs = [
            outputs[:, self.label] for outputs in self.model.member_outputs(grid.features)
        ]
        single = np.vstack([forest_outputs[0], *member_outputs])
        lines = [
            picture_line(
                plane, single, palette.SECOND_ACCENT, "single trees", thin=True, trail=True, since=1
            ),
            picture_line(plane, forest_outputs, palette.ACCENT, "their average"),
        ]
        return [curve_picture(plane, grid, lines) | {"title": "Jagged trees, and their average"}]

    def _vote_panes(self, selection: ViewSelection) -> list[Pane]:
        """Return each tree's prediction for one row, and the forest's as the trees are added."""
        problem = self.problem
        features = self.row_features(selection.row)
        outputs = np.vstack(list(self.model.member_outputs(features)))
        forest_outputs = np.array([stage[0] for stage in self.stages(features)])
        lines = [
            chart_views.series(
                "forest", _from_step_one(forest_outputs[1:, self.label]), palette.ACCENT
            )
        ]
        if problem.classes:
            cells = most_probable_class(outputs)
            colors = palette.class_colors(len(problem.classes), problem.positive)
            legend: Legend = {"keys": [(problem.classes[k], colors[k]) for k in np.unique(cells)]}
            shares = _from_step_one(np.cumsum(cells == self.label) / self.steps[1:])
            lines.append(chart_views.series("share of votes", shares, palette.SECOND_ACCENT, True))
        else:
            low = outputs.min()
            high = outputs.max()
            colors = palette.ramp()
            cells = np.clip((outputs[:, 0] - low) / (high - low or 1), 0, 1) * (len(colors) - 1)
            legend = {"ramp": colors[::5], "ends": (self.output_text(low), self.output_text(high))}
        width = min(self.last, 10 if self.last <= 50 else 25)
        tiles = chart_views.matrix(
            "Each tree’s answer",
            cells.reshape(1, -1),
            colors,
            {"name": "trees, in the order in which they were grown", "count": width, "labels": []},
            {"name": "", "count": -(-self.last // width), "labels": []},
            perStep=1,
            legend=legend,
        )
        values = self.row_values(selection.row)
        pages: list[list[SheetBlock]] = [
            [self._vote_summary(outputs[:step], forest_outputs[step]), values]
            for step in self.steps
        ]
        return [
            chart_views.stack(tiles, self.row_curves(selection.row, lines)),
            views.sheet("The vote", pages),
        ]

    def _vote_summary(self, outputs: Floats, forest_outputs: Floats) -> str:
        """Sum up the predictions of the trees so far (`outputs`) and the forest's for one row."""
        if not len(outputs):
            return "No tree has been asked yet."
        trees = counted(len(outputs), "tree")
        figure = self.output_text(forest_outputs[self.label])
        if not self.problem.classes:
            low, high = self.output_text(outputs.min()), self.output_text(outputs.max())
            if low == high:
                return f"With {trees} asked, the only answer is {low}."
            return f"The answers of {trees} run from {low} to {high}. Their mean is {figure}."
        votes = np.bincount(most_probable_class(outputs))
        winner = quote(self.problem.classes[votes.argmax()], 20)
        votes_text = f"{winner} has the votes of {votes.max()} of {trees}."
        return f"{votes_text} The forest gives a {figure} {self.subject}."

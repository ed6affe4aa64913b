"""A forest: what makes its trees differ, and what averaging them gains."""

from collections.abc import Callable
from functools import cached_property
from typing import ClassVar

import numpy as np

from engine import progress
from engine.evaluation.scoring import error_on
from engine.native.arrays import Floats, frozen
from engine.render import palette, views
from engine.render.scene import Cards, Json
from engine.render.wording import counted, percent, quoted
from engine.statistics.metrics import most_probable_class
from engine.tree.structure import Tree
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.ensemble_presenter import (
    TREES,
    Caption,
    EnsemblePresenter,
    ViewSelection,
    no_split_finding,
)
from explorer.ui.presenters.pictures import curve_picture, feature_plane, picture_line

_ROWS_DRAWN = 100
_SPLITS_DRAWN, _COLUMNS_DRAWN = 20, 20
_GALLERY_SPLITS = 7
_FAINT = f"{palette.NEUTRAL}1a"


def _from_first(values: Floats) -> Floats:
    """The constant is no forest, and would squeeze a chart's scale."""
    return np.append(np.nan, values)


class ForestPresenter(EnsemblePresenter):
    ROW_TAB: ClassVar[str] = "Vote"

    @property
    def tabs(self) -> dict[str, Callable[[ViewSelection], list[Json]] | None]:
        return {
            "Gallery": self._gallery,
            TREES: None,
            "Rows": self._rows_drawn,
            "Columns": self._columns_seen,
            "Averaging": self._averaging,
            self.ROW_TAB: self._vote,
        }

    @cached_property
    def out_of_bag(self) -> Floats:
        rows, errors = self.problem.training_rows, [np.nan]
        for outputs in self.model.staged_out_of_bag(self.fit.training.features):
            errors.append(error_on(self.problem, rows, outputs))
            progress.report(len(errors) / len(self.steps))
        return np.array(errors)

    @cached_property
    def member_errors(self) -> Floats:
        """Each tree's own held-out error."""
        rows = self.problem.held_out_rows
        outputs = self.model.member_outputs(frozen(self.fit.features[rows]))
        return np.array([error_on(self.problem, rows, own) for own in outputs])

    @cached_property
    def left_out_shares(self) -> Floats:
        return np.array([np.mean(self.model.sampling(n).counts(n) == 0) for n in range(self.last)])

    @property
    def _has_bag(self) -> bool:
        return not np.isnan(self.out_of_bag[-1])

    def shown_scores(self) -> list[Json]:
        held_out, training, always = super().shown_scores()
        help = "Each training row is judged by the trees that left it out."
        values = views.score_texts(self.problem, self.out_of_bag)
        bagged = {"label": "out-of-bag", "values": values, "help": help}
        return [held_out, bagged if self._has_bag else training, always]

    def finding(self) -> Caption:
        together, alone = self.scores.error.held_out[-1], float(self.member_errors.mean())
        if all(len(self.model.tree(number)) == 1 for number in range(self.last)):
            return no_split_finding()
        if self.last == 1:
            return "One tree is not yet a forest", "Raise Trees to see what averaging adds."
        sentence = (
            f"Held-out {self.error_name}: {self.error_text(together)} together, "
            f"{self.error_text(alone)} for the average tree alone."
        )
        if together >= 0.995 * alone:
            return f"{self.last} trees do no better than one", sentence
        return f"{self.last} trees err {percent(1 - together / alone)} less than one", sentence

    def caption(self, step: int) -> Caption:
        share = self.left_out_shares[step - 1]
        rows = f"It leaves out {percent(share, 1)} of the rows" if share else "It gets every row"
        text = (
            f"{rows}, {self.first_question(self.model.tree(step - 1))}. Alone its held-out "
            f"{self.error_name} is {self.error_text(self.member_errors[step - 1])}; the "
            f"forest’s is {self.error_text(self.scores.error.held_out[step])}."
        )
        return f"Tree {step}.", text

    def cards(self, tree: Tree, step: int) -> Cards:
        cards = super().cards(tree, step)
        if self.model.sampling(0).draws:
            cards.legend["remark"] = "rows count once; figures count each draw"
        return cards

    def curves(self) -> Json:
        error = self.scores.error
        lines = [chart_views.series("held-out", _from_first(error.held_out[1:]), palette.ACCENT)]
        if self._has_bag:
            lines.append(chart_views.series("out-of-bag", self.out_of_bag, palette.SECOND_ACCENT))
        lines.append(
            chart_views.series(
                "training", _from_first(error.training[1:]), palette.NEUTRAL, dashed=True
            )
        )
        return chart_views.error_curves(self.problem, "trees", self.steps, lines)

    def _gallery(self, _: ViewSelection) -> list[Json]:
        trees, columns = [], self.model.schema_.columns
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
        title = f"Each tree’s first {_GALLERY_SPLITS} splits, under its first column"
        view = {"type": "gallery", "title": title, "trees": trees}
        return [view | {"colors": cards.colors, "legend": cards.legend}]

    def _rows_drawn(self, _: ViewSelection) -> list[Json]:
        counts = [self.model.sampling(n).counts(n)[:_ROWS_DRAWN] for n in range(self.last)]
        colors = [palette.SECOND_ACCENT, *(palette.ACCENT + alpha for alpha in ("38", "88", ""))]
        names, width = ("left out", "drawn once", "twice", "more often"), len(counts[0])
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
                "this tree", _from_first(self.left_out_shares), palette.SECOND_ACCENT
            ),
            chart_views.series("expected", np.full(self.last + 1, expected), palette.NEUTRAL, True),
        ]
        shares = chart_views.curves(
            "Rows left out", "trees", self.steps, lines, percent=True, wide=True
        )
        return [chart_views.stack(rows, shares)]

    def _columns_seen(self, _: ViewSelection) -> list[Json]:
        columns, shown = self.model.schema_.columns, self.leading[:_COLUMNS_DRAWN]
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
        note += f". The {len(shown)} leading ones are shown" * (len(shown) < len(columns))
        view = chart_views.matrix(
            "The columns that each split could see",
            pages.reshape(self.last + 1, -1),
            colors,
            {"name": "this tree’s first splits", "count": pages.shape[2]},
            {"count": len(shown), "labels": [columns[at].name for at in shown]},
            paged=True,
            note=f"{note}.",
            legend={"keys": list(zip(("hidden", "seen", "chosen"), colors, strict=True))},
        )
        return [view]

    def _averaging(self, look: ViewSelection) -> list[Json]:
        plane = feature_plane(self.fit, look.columns[:1], self.label)
        grid = plane.slice()
        together = np.array([outputs[:, self.label] for outputs in self.stages(grid.features)])
        alone = [outputs[:, self.label] for outputs in self.model.member_outputs(grid.features)]
        single = np.vstack([together[0], *alone])
        lines = [
            picture_line(
                plane, single, palette.SECOND_ACCENT, "single trees", thin=True, trail=True, since=1
            ),
            picture_line(plane, together, palette.ACCENT, "their average"),
        ]
        return [curve_picture(plane, grid, lines) | {"title": "Jagged trees, and their average"}]

    def _vote(self, look: ViewSelection) -> list[Json]:
        problem, features = self.problem, self.row_features(look.row)
        outputs = np.vstack(list(self.model.member_outputs(features)))
        together = np.array([stage[0] for stage in self.stages(features)])
        lines = [
            chart_views.series("forest", _from_first(together[1:, self.label]), palette.ACCENT)
        ]
        if problem.classes:
            cells, colors = most_probable_class(outputs), palette.class_colors(len(problem.classes))
            legend: Json = {"keys": [(problem.classes[k], colors[k]) for k in np.unique(cells)]}
            shares = _from_first(np.cumsum(cells == self.label) / self.steps[1:])
            lines.append(chart_views.series("share of votes", shares, palette.SECOND_ACCENT, True))
        else:
            low, high, colors = outputs.min(), outputs.max(), palette.ramp()
            cells = np.clip((outputs[:, 0] - low) / (high - low or 1), 0, 1) * (len(colors) - 1)
            legend = {"ramp": colors[::5], "ends": [self.figure(low), self.figure(high)]}
        width = min(self.last, 10 if self.last <= 50 else 25)
        tiles = chart_views.matrix(
            "Each tree’s answer",
            cells.reshape(1, -1),
            colors,
            {"name": "trees, in the order in which they were grown", "count": width, "labels": []},
            {"count": -(-self.last // width), "labels": []},
            perStep=1,
            legend=legend,
        )
        values = self.row_values(look.row)
        pages = [[self._verdict(outputs[:step], together[step]), values] for step in self.steps]
        return [
            chart_views.stack(tiles, self.row_curves(look.row, lines)),
            views.sheet("The vote", pages),
        ]

    def _verdict(self, outputs: Floats, together: Floats) -> str:
        if not len(outputs):
            return "No tree has been asked yet."
        trees, figure = counted(len(outputs), "tree"), self.figure(together[self.label])
        if not self.problem.classes:
            low, high = self.figure(outputs.min()), self.figure(outputs.max())
            if low == high:
                return f"With {trees} asked, the only answer is {low}."
            return f"The answers of {trees} run from {low} to {high}. Their mean is {figure}."
        votes = np.bincount(most_probable_class(outputs))
        winner = quoted(self.problem.classes[votes.argmax()], 20)
        tally = f"{winner} has the votes of {votes.max()} of {trees}."
        return f"{tally} The forest gives a {figure} {self.subject}."

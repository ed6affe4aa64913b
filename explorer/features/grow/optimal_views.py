"""The views of an optimal tree: beside the greedy tree, by size, and among other good trees."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.caching import cached_property
from engine.data.reading.notes import list_in_words, quote
from engine.evaluation.greedy_gap import greedy_fit, held_out_lead, loss_by_size, measure_loss
from engine.evaluation.scoring import ErrorCurve, model_error
from engine.export.users_text import free_name
from engine.grow.optimal.rows import SearchLoss
from engine.models.checks import narrow
from engine.models.optimal import OptimalTree, search_loss_of
from engine.native.arrays import Flags, Floats
from engine.problem.problem import Fit
from engine.render import palette, views
from engine.render.tree_context import TreeContext
from engine.render.tree_growth import TreeScores
from engine.render.view_types import CanvasPane, HeadlineView, Scene, Score
from engine.render.views import AnimatedView
from engine.render.wording import counted, number, percent
from engine.statistics.metrics import predictions
from engine.tree import timeline
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.chart_types import CurvesView, TableRow, TableView

_LOSS_NAMES = {"errors": "error", "brier": "Brier score", "squared_error": "RMSE"}
_VERDICTS = {
    1: "On held-out rows the optimal tree beats the greedy tree by more than noise.",
    0: "On held-out rows the difference between the optimal and the greedy tree is within noise.",
    -1: "On held-out rows the greedy tree beats the optimal tree by more than noise.",
}
# Numeric predictions disagree if they differ by this share of the target's standard deviation.
_DISAGREEING_SHARE = 0.5


def _scene(fit: Fit) -> Scene:
    return TreeContext(fit, fit.model.tree_).scene(timeline.whole(fit.model.tree_))


def _search_loss(fit: Fit) -> SearchLoss:
    return search_loss_of(narrow(fit.model, OptimalTree))


def _loss_text(loss: SearchLoss, value: float) -> str:
    return percent(value, 1) if loss == "errors" else number(value, 4)


@dataclass(frozen=True, eq=False)
class GreedyComparison:
    """An optimal tree, and the greedy tree of its size."""

    optimal: Fit
    greedy: Fit
    lead: int | None  # as `held_out_lead` gives it, or None while the held-out rows are hidden

    @classmethod
    def of(cls, fit: Fit) -> "GreedyComparison":
        greedy = greedy_fit(fit)
        return cls(fit, greedy, None if fit.problem.hold_out_hidden else held_out_lead(fit, greedy))

    def added_to(self, headline: HeadlineView) -> HeadlineView:
        """Return a tree's headline with the greedy tree's score, and with the verdict."""
        if self.lead is None:
            return headline
        first, *others = headline["scores"]
        scores = [first, TreeScores.of(self.greedy).score("greedy tree"), *others]
        return headline | {"sentence": _VERDICTS[self.lead], "scores": scores}

    def view(self) -> AnimatedView:
        """Show the two trees side by side."""
        fits = {"Optimal": self.optimal, "Greedy": self.greedy}
        panes: list[CanvasPane] = []
        for (title, fit), color in zip(
            fits.items(), (palette.ACCENT, palette.SECOND_ACCENT), strict=True
        ):
            size = counted(fit.model.get_n_leaves(), "leaf", "leaves")
            pane: CanvasPane = {"title": title, "subtitle": size, "color": color}
            # The comparison is about the trees' splits, which folding would hide.
            panes.append(pane | {"scene": _scene(fit), "unfolded": True})
        loss = _search_loss(self.optimal)
        own, other = (measure_loss(fit, loss)[0] for fit in fits.values())
        before, after = _loss_text(loss, other), _loss_text(loss, own)
        title = f"The search lowers the training {_LOSS_NAMES[loss]} from {before} to {after}"
        if own >= other * (1 - 1e-9):
            title = "The greedy tree does as well in training"
        headline = self.added_to(views.headline(title, "", views.final_scores(self.optimal)))
        caption = (
            "CART takes the best next split each time. The search chooses all of them together."
        )
        return views.single_frame(
            headline, views.still_stage(panes, "Same rows, same limits.", caption)
        )


def size_view(fit: Fit) -> AnimatedView:
    """Show the loss of both kinds of tree by their number of leaves."""
    fit.problem.require_hold_out()
    loss = _search_loss(fit)
    found, name = loss_by_size(fit), _LOSS_NAMES[loss]
    leaves = found.leaves
    charts: list[CurvesView] = []
    for title, own, other in (
        (f"Training {name}", found.optimal.training, found.greedy.training),
        (f"Held-out {name}", found.optimal.held_out, found.greedy.held_out),
    ):
        lines = [
            chart_views.series("optimal", own, palette.ACCENT),
            chart_views.series("greedy", other, palette.SECOND_ACCENT),
        ]
        if charts:
            lines.append(
                chart_views.series(
                    "100 boosted trees",
                    np.full(len(leaves), found.boosted),
                    palette.NEUTRAL,
                    dashed=True,
                )
            )
        charts.append(
            chart_views.curves(title, "most leaves", leaves, lines, unfaded=True)
            | {"percent": loss == "errors"}
        )
    enough = leaves[np.argmax(found.optimal.training <= found.greedy.training[-1] * (1 + 1e-9))]
    title = f"The search needs {enough} leaves to match the greedy tree’s {leaves[-1]} in training"
    boosted = _loss_text(loss, found.boosted)
    sentence = f"A boosted model shows about what is possible: a held-out {name} of {boosted}."
    captions = [
        (
            f"{size} leaves.",
            f"The held-out {name} is {_loss_text(loss, own)} for the optimal tree, and "
            f"{_loss_text(loss, other)} for the greedy one.",
        )
        for size, own, other in zip(
            leaves, found.optimal.held_out, found.greedy.held_out, strict=True
        )
    ]
    return AnimatedView(
        views.playback(leaves, len(leaves) - 1, even=True),
        views.headline(title, sentence, views.final_scores(fit)),
        views.stage(
            [chart_views.side_by_side(*charts)],
            captions,
            [f"{size} leaves" for size in leaves],
            verb="Play",
        ),
    )


@dataclass(frozen=True, eq=False)
class GoodTrees:
    """Some trees that are about as good as each other in training, the best first."""

    fits: list[Fit]

    @cached_property
    def _columns(self) -> list[list[str]]:
        """The columns that each tree uses, in the order of its splits."""
        names = [column.name for column in self.fits[0].model.schema_.columns]
        trees = (fit.model.tree_ for fit in self.fits)
        return [
            [names[at] for at in dict.fromkeys(tree.split_column(tree.split_order))]
            for tree in trees
        ]

    @cached_property
    def _predictions(self) -> Floats:
        """What each tree predicts for each row."""
        has_classes = bool(self.fits[0].problem.classes)
        return np.array(
            [predictions(fit.model.outputs(fit.features), has_classes) for fit in self.fits]
        )

    @cached_property
    def _differs(self) -> Flags:
        """Marks, by tree and row, the predictions that disagree with the first tree's."""
        problem = self.fits[0].problem
        allowed = 0 if problem.classes else _DISAGREEING_SHARE * problem.target.std()
        return np.abs(self._predictions - self._predictions[0]) > allowed

    @property
    def disagreement(self) -> str:
        """A sentence on how many rows the trees disagree on."""
        problem, is_disputed = self.fits[0].problem, self._differs.any(axis=0)
        how = "another class than the best tree"
        if not problem.classes:
            distance = number(_DISAGREEING_SHARE * problem.target.std())
            how = f"a value over {distance} from the best tree’s"
        rows = f"{is_disputed.sum():,} of the {len(problem.target):,} rows"
        return f"For {rows}, some tree predicts {how}."

    def disputed_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the table's rows on which the trees disagree, after each tree's prediction."""
        problem = self.fits[0].problem
        rows = np.flatnonzero(self._differs.any(axis=0))
        predicted = self._predictions[:, rows].T
        if problem.classes:
            predicted = np.array(problem.classes, object)[predicted.astype(np.int64)]
        places = problem.inputs.index[rows]
        added = pd.DataFrame(
            predicted, columns=[f"tree {at}" for at in range(1, len(self.fits) + 1)]
        )
        added.insert(0, "row", places + 1)
        added.columns = [free_name(name, list(table)) for name in added]
        return pd.concat([added, table.iloc[places].reset_index(drop=True)], axis=1)

    def _difference(self, at: int) -> str:
        """Say how a tree's columns differ from the first tree's."""
        own, best = self._columns[at], self._columns[0]
        dropped, added = (
            [name for name in one if name not in other] for one, other in ((best, own), (own, best))
        )
        parts = [
            f"{word} {', '.join(names)}"
            for word, names in (("without", dropped), ("with", added))
            if names
        ]
        return "; ".join(parts) if at else ", ".join(own)

    @cached_property
    def table(self) -> TableView:
        """The list of the trees, in which a click shows one."""
        loss = _search_loss(self.fits[0])
        texts = [_loss_text(loss, measure_loss(fit, loss)[0]) for fit in self.fits]
        rows: list[TableRow] = [
            {"cells": [f"{at + 1}. {self._difference(at)}", text], "step": at}
            for at, text in enumerate(texts)
        ]
        note = f"By training {_LOSS_NAMES[loss]}. Held-out rows have no part in the order."
        return chart_views.table(("Columns", "loss"), rows, note=note)

    def _scores(self) -> list[Score]:
        """Return a headline's scores, with a step for each tree."""
        errors = [model_error(fit) for fit in self.fits]
        error = ErrorCurve(
            training=np.hstack([one.training for one in errors]),
            held_out=np.hstack([one.held_out for one in errors]),
        )
        leaves = [fit.model.get_n_leaves() for fit in self.fits]
        return views.scores(self.fits[0].problem, error, "leaves", leaves)

    def view(self) -> AnimatedView:
        """Show one tree at a time."""
        captions = [
            (
                f"Tree {at + 1}",
                f"uses {', '.join(map(quote, columns))}."
                + (
                    f" It disagrees with the best on {counted(differs.sum(), 'row')}." if at else ""
                ),
            )
            for at, (columns, differs) in enumerate(zip(self._columns, self._differs, strict=True))
        ]
        needed = [
            quote(name) for name in self._columns[0] if all(name in one for one in self._columns)
        ]
        title = f"{len(self.fits)} different trees are about as good in training"
        sentence = (
            f"All of them need {list_in_words(needed)}."
            if needed
            else "No one column is in all of them."
        )
        if len(self.fits) == 1:
            title, sentence = (
                "No tree on other columns comes close",
                "Raise the tolerance to see some.",
            )
        steps = np.arange(len(self.fits))
        return AnimatedView(
            views.playback(steps + 1, 0, even=True),
            views.headline(title, sentence, self._scores()),
            views.stage(
                [{"scenes": list(map(_scene, self.fits))}],
                captions,
                [f"tree {at + 1} of {len(steps)}" for at in steps],
                verb="Play",
                action="Use this tree",
            ),
        )

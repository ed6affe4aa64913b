"""Shows AdaBoost: which rows get the weight, and what that costs when some labels are wrong."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from engine import progress
from engine.boosting.adaboost import RoundEvaluation
from engine.evaluation.scoring import staged_scores
from engine.models.adaboost import AdaBoost
from engine.native.arrays import Floats, Ints
from engine.problem.problem import Fit
from engine.render import palette, views
from engine.render.cards import Cards
from engine.render.view_types import Caption, NumberTable, Pane, SheetBlock, View
from engine.render.wording import counted, number, percent, shortened
from engine.tree.conditions import edge_conditions
from engine.tree.structure import Tree
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.chart_types import CurvesView, PictureView
from explorer.ui.presenters.ensemble_presenter import (
    TREES,
    EnsemblePresenter,
    PaneBuilder,
    ViewSelection,
    no_split_finding,
)
from explorer.ui.presenters.pictures import feature_plane

WEIGHTS = "Weights"
_HEAVIEST_ROWS_LISTED = 6
_WEIGHT_UNIT_NOTE = "1× is the weight of a row when all are even."
# The losses of AdaBoost.R2, in terms of a row's scaled error m.
_R2_LOSSES = {"linear": "m", "square": "m²", "exponential": "1 − exp(−m)"}


@dataclass(frozen=True)
class _RoundSummary:
    """A summary of one boosting round, which is kept in place of every row's weight."""

    error: float  # the tree's weighted error
    wrong: int  # the number of rows that it gets wrong
    heaviest: Ints  # the rows with the most weight after the round
    weights: Floats  # their weights, as multiples of a uniform weight
    noisy_share: float  # the share of all the weight that is on noisy rows


class AdaBoostPresenter(EnsemblePresenter):
    """Presents AdaBoost round by round, with the rows' weights."""

    model: AdaBoost
    UNIT: ClassVar[str] = "round"

    def __init__(self, fit: Fit, label: int, clean: Fit | None = None) -> None:
        """Replay the rounds to recover the rows' weights, which the fitted model does not keep."""
        super().__init__(fit, label, clean)
        rows = self.problem.training_rows
        self._clean_errors = None
        self._is_noisy = self.problem.target != (clean or fit).problem.target
        if clean:
            stages = clean.model.staged_outputs(clean.features)
            errors = staged_scores(clean.problem, stages, self.last).error.held_out
            # If the clean fit stopped early, its last error is repeated.
            self._clean_errors = np.append(
                np.nan, errors[np.minimum(self.steps[:-1], len(errors) - 1)]
            )
        self._rounds: list[_RoundSummary] = []
        for _, evaluation in self.model.replayed(fit.training):
            self._rounds.append(self._summarise(evaluation, rows))
            progress.report(len(self._rounds) / self.last)

    def _summarise(self, evaluation: RoundEvaluation, rows: Ints) -> _RoundSummary:
        """Summarise a round. `rows` are the problem's training rows."""
        weights = evaluation.weights
        wrong = int(np.count_nonzero(evaluation.losses))
        count = min(_HEAVIEST_ROWS_LISTED, len(rows))
        order = np.argpartition(-weights, count - 1)[:count]
        order = order[np.lexsort((order, -weights[order]))]
        noisy_share = float(weights @ self._is_noisy[rows])
        return _RoundSummary(
            evaluation.error, wrong, rows[order], weights[order] * len(rows), noisy_share
        )

    @property
    def tabs(self) -> dict[str, PaneBuilder | None]:
        return {WEIGHTS: self._weights_panes, TREES: None}

    def finding(self) -> Caption:
        errors = self.scores.error.held_out
        rows = len(self.problem.training_rows)
        if len(self.model.tree(0)) == 1:
            return no_split_finding()[0], "No column tells these rows apart."
        if self._clean_errors is not None:
            kind = "wrong labels" if self.problem.classes else "outliers"
            share = self._is_noisy.sum() / rows
            weight = self._rounds[-1].noisy_share
            sentence = (
                f"Held-out {self.error_name}: {self.error_text(errors[-1])} with them, "
                f"{self.error_text(self._clean_errors[-1])} without."
            )
            return f"{percent(share)} {kind} take {percent(weight)} of the weight", sentence
        first = self.error_text(errors[1])
        last = self.error_text(errors[-1])
        sentence = f"Held-out {self.error_name}: {first} for the first tree, {last} for all."
        if self.last < self.model.n_estimators:
            why = "That tree made no error."
            if self._rounds[-1].error:
                why = "No further tree did better than chance on the weighted rows."
            return f"AdaBoost stops after {counted(self.last, 'round')}", why
        verb = "beat" if errors[-1] < errors[1] and first != last else "do no better than"
        if self.last == 1:
            return "One round is only one tree", "Raise Rounds to see the weight move."
        return f"{self.last} reweighted trees {verb} the first", sentence

    def caption(self, step: int) -> Caption:
        error = self._rounds[step - 1].error
        estimator_weight = self.model.estimator_weights_[step - 1]
        text = (
            f"The tree {self.describe_tree(self.model.tree(step - 1))}. A weighted error of "
            f"{number(error)} earns it a weight of {number(estimator_weight)}. "
            f"{self.error_change_text(step)}"
        )
        return f"Round {step}.", text

    def cards(self, tree: Tree, step: int) -> Cards:
        cards = super().cards(tree, step)
        # Each tree votes for a class, whatever the rates in its leaves.
        cards = cards.class_view or cards
        how = "figures go" if self.problem.classes else "its rows were drawn, with repeats,"
        cards.legend["remark"] = f"{how} by this round’s weights"
        return cards

    def curves(self) -> CurvesView:
        view = super().curves()
        if self._clean_errors is not None:
            view["series"].append(
                chart_views.series("without noise", self._clean_errors, palette.SECOND_ACCENT)
            )
        return view

    def has_picture(self, tab: str) -> bool:
        return tab == WEIGHTS

    def charts(self, selection: ViewSelection, tab: str) -> View:
        if not self.has_picture(tab):
            return super().charts(selection, tab)
        estimator_weights = np.append(np.nan, self.model.estimator_weights_)
        errors = np.append(np.nan, self.model.estimator_errors_)
        lines = [
            chart_views.series("weight α", estimator_weights, palette.ACCENT),
            chart_views.series("error ε", errors, palette.SECOND_ACCENT),
        ]
        return chart_views.stack(
            self.curves(), chart_views.curves("Each tree", "rounds", self.steps, lines)
        )

    def picture(self, selection: ViewSelection) -> PictureView:
        """Return the usual picture, with points sized by their weight and noisy rows ringed."""
        training = self.fit.training
        rows = feature_plane(self.fit, selection.columns).rows
        drawn = np.searchsorted(self.problem.training_rows, rows)
        weights = [training.weights[drawn] / training.weights.sum()]
        weights += [evaluation.weights[drawn] for _, evaluation in self.model.replayed(training)]
        # A point's area follows its weight.
        sizes = chart_views.pack_steps(np.sqrt(np.array(weights) * len(training.target)) * 20)
        return super().picture(selection) | {
            "title": "Larger points have more weight",
            "sizes": sizes,
            "evenSize": 20,
            "ringed": self._is_noisy[rows].tolist(),
        }

    def _weights_panes(self, selection: ViewSelection) -> list[Pane]:
        """Return the picture of the weights, beside a sheet that works through each round."""
        rows = len(self.problem.training_rows)
        opening = f"Each of the {rows:,} rows starts with a weight of 1 / {rows:,}."
        if self.problem.is_weighted:
            opening = "The rows start with their own weights."
        pages: list[list[SheetBlock]] = [[opening]]
        pages += [
            [
                *self._stump_table(step),
                self._arithmetic(step),
                self._heaviest_rows_table(step),
                _WEIGHT_UNIT_NOTE,
            ]
            for step in range(1, self.last + 1)
        ]
        return [self.picture(selection), views.sheet("This round", pages)]

    def _stump_table(self, step: int) -> list[NumberTable]:
        """Return a table of this round's tree if it is a stump. Larger trees are left to the
        canvas.
        """
        tree = self.model.tree(step - 1)
        if tree.leaf_count != 2:
            return []
        faces = self.cards(tree, step).faces
        cells = []
        for child, condition in edge_conditions(tree).items():
            answer = faces[child]["title"] if self.problem.classes else faces[child]["figure"]
            cells.append((str(self.phrasing.phrase(condition)), shortened(answer, 12)))
        return [views.number_table(("The stump", "predicts"), cells)]

    def _arithmetic(self, step: int) -> SheetBlock:
        """Work out this round's weighted error, its estimator weight, and the rows' update."""
        summary = self._rounds[step - 1]
        estimator_weight = self.model.estimator_weights_[step - 1]
        error = number(summary.error)
        classes = len(self.problem.classes)
        rate = self.model.learning_rate
        if not summary.error:
            return "This tree makes no error, so there is no weight to move."
        if summary.error >= max(1 - 1 / (classes or 2), 0.5) - 1e-12:
            return f"With an error of {error} this tree is no better than chance. It stands alone."
        odds = f"ln((1 − {error}) / {error})"
        if classes > 2:
            odds += f" + ln({classes} − 1)"
        if rate != 1:
            odds = f"{number(rate)} × [{odds}]"
        formula = f"α = {odds} = {number(estimator_weight)}"
        if classes:
            growth = number(np.exp(estimator_weight))
            return views.equations(
                f"ε = the weight on the {counted(summary.wrong, 'row')} that it gets wrong "
                f"= {error}",
                formula,
                f"Their weights grow by exp(α) = {growth}, and all are rescaled.",
            )
        loss = _R2_LOSSES[self.model.loss]
        return views.equations(
            "m = a row’s miss / the largest miss",
            f"ε = the weighted mean of {loss} = {error}",
            formula,
            f"Each weight grows by exp(α × ({loss})), and all are rescaled.".replace("(m)", "m"),
        )

    def _heaviest_rows_table(self, step: int) -> NumberTable:
        """Return a table of the rows that have the most weight after this round."""
        summary = self._rounds[step - 1]
        cells = []
        for row, weight in zip(summary.heaviest.tolist(), summary.weights.tolist(), strict=True):
            name = f"{self.row_name(row)}, noisy" if self._is_noisy[row] else self.row_name(row)
            cells.append((name, shortened(self.actual(row), 12), f"{number(weight, 2)}×"))
        headings = "Heaviest rows", "actual", "weight"
        return views.number_table(
            headings, cells, bars=views.compact_floats(summary.weights / summary.weights[0])
        )

"""AdaBoost: where the weight goes, and what that costs when some rows are wrong."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from engine import progress
from engine.boosting.adaboost import RoundEvaluation
from engine.evaluation.scoring import staged_scores
from engine.native.arrays import Floats, Ints
from engine.problem.problem import Fit
from engine.render import palette, views
from engine.render.scene import Cards, Json
from engine.render.wording import counted, number, percent, shortened
from engine.tree.conditions import edge_conditions
from engine.tree.structure import Tree
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.ensemble_presenter import (
    TREES,
    Caption,
    EnsemblePresenter,
    ViewSelection,
    no_split_finding,
)
from explorer.ui.presenters.pictures import feature_plane

WEIGHTS = "Weights"
_HEAVIEST = 6
_UNIT = "1× is the weight of a row when all are even."
_R2_LOSSES = {"linear": "m", "square": "m²", "exponential": "1 − exp(−m)"}


@dataclass(frozen=True)
class _Round:
    """What is told of a round. The weights are those that it leaves, in evens."""

    error: float
    wrong: int
    heaviest: Ints
    weights: Floats
    on_spoilt: float


class AdaBoostPresenter(EnsemblePresenter):
    UNIT: ClassVar[str] = "round"

    def __init__(self, fit: Fit, label: int, clean: Fit | None = None) -> None:
        """`clean` is the same model on the true rows, if those of `fit` were spoilt."""
        super().__init__(fit, label)
        rows, self._clean = self.problem.training_rows, None
        self._is_spoilt = self.problem.target != (clean or fit).problem.target
        if clean:
            stages = clean.model.staged_outputs(clean.features)
            errors = staged_scores(clean.problem, stages, self.last).error.held_out
            # A fit that stopped early stays as it is.
            self._clean = np.append(np.nan, errors[np.minimum(self.steps[:-1], len(errors) - 1)])
        self._rounds: list[_Round] = []
        for _, judgement in self.model.replayed(fit.training):
            self._rounds.append(self._told(judgement, rows))
            progress.report(len(self._rounds) / self.last)

    def _told(self, judgement: RoundEvaluation, rows: Ints) -> _Round:
        weights, wrong = judgement.weights, int(np.count_nonzero(judgement.losses))
        count = min(_HEAVIEST, len(rows))
        order = np.argpartition(-weights, count - 1)[:count]
        order = order[np.lexsort((order, -weights[order]))]
        on_spoilt = float(weights @ self._is_spoilt[rows])
        return _Round(judgement.error, wrong, rows[order], weights[order] * len(rows), on_spoilt)

    @property
    def tabs(self) -> dict[str, Callable[[ViewSelection], list[Json]] | None]:
        return {WEIGHTS: self._weights, TREES: None}

    def finding(self) -> Caption:
        errors, rows = self.scores.error.held_out, len(self.problem.training_rows)
        if len(self.model.tree(0)) == 1:
            return no_split_finding()[0], "No column tells these rows apart."
        if self._clean is not None:
            kind = "wrong labels" if self.problem.classes else "outliers"
            share, weight = self._is_spoilt.sum() / rows, self._rounds[-1].on_spoilt
            sentence = (
                f"Held-out {self.error_name}: {self.error_text(errors[-1])} with them, "
                f"{self.error_text(self._clean[-1])} without."
            )
            return f"{percent(share)} {kind} take {percent(weight)} of the weight", sentence
        first, last = self.error_text(errors[1]), self.error_text(errors[-1])
        sentence = f"Held-out {self.error_name}: {first} for the first tree, {last} for all."
        if self.last < self.model.n_estimators:
            why = "That tree made no error." if not self._rounds[-1].error else ""
            why = why or "No further tree did better than chance on the weighted rows."
            return f"AdaBoost stops after {counted(self.last, 'round')}", why
        verb = "beat" if errors[-1] < errors[1] and first != last else "do no better than"
        if self.last == 1:
            return "One round is only one tree", "Raise Rounds to see the weight move."
        return f"{self.last} reweighted trees {verb} the first", sentence

    def caption(self, step: int) -> Caption:
        error, estimator_weight = (
            self._rounds[step - 1].error,
            self.model.estimator_weights_[step - 1],
        )
        text = (
            f"The tree {self.first_question(self.model.tree(step - 1))}. A weighted error of "
            f"{number(error)} earns it a say of {number(estimator_weight)}. {self.error_move(step)}"
        )
        return f"Round {step}.", text

    def cards(self, tree: Tree, step: int) -> Cards:
        cards = super().cards(tree, step)
        how = "figures go" if self.problem.classes else "its rows were drawn, with repeats,"
        cards.legend["remark"] = f"{how} by this round’s weights"
        return cards

    def curves(self) -> Json:
        view = super().curves()
        if self._clean is not None:
            view["series"].append(
                chart_views.series("unspoilt", self._clean, palette.SECOND_ACCENT)
            )
        return view

    def has_picture(self, lens: str) -> bool:
        return lens == WEIGHTS

    def charts(self, look: ViewSelection, lens: str) -> Json:
        if not self.has_picture(lens):
            return super().charts(look, lens)
        says = np.append(np.nan, self.model.estimator_weights_)
        errors = np.append(np.nan, self.model.estimator_errors_)
        lines = [
            chart_views.series("say α", says, palette.ACCENT),
            chart_views.series("error ε", errors, palette.SECOND_ACCENT),
        ]
        return chart_views.stack(
            self.curves(), chart_views.curves("Each tree", "rounds", self.steps, lines)
        )

    def picture(self, look: ViewSelection) -> Json:
        training, rows = self.fit.training, feature_plane(self.fit, look.columns).rows
        drawn = np.searchsorted(self.problem.training_rows, rows)
        weights = [training.weights[drawn] / training.weights.sum()]
        weights += [judgement.weights[drawn] for _, judgement in self.model.replayed(training)]
        # A point's area follows its weight.
        sizes = chart_views.pack_steps(np.sqrt(np.array(weights) * len(training.target)) * 20)
        view = {"title": "Points swell with their weight", "sizes": sizes, "evenSize": 20}
        return super().picture(look) | view | {"ringed": self._is_spoilt[rows].tolist()}

    def _weights(self, look: ViewSelection) -> list[Json]:
        opening = "The rows start with their own weights." if self.problem.is_weighted else ""
        rows = len(self.problem.training_rows)
        pages: list[list[Any]] = [
            [opening or f"Each of the {rows:,} rows starts with a weight of 1 / {rows:,}."]
        ]
        pages += [
            [*self._stump(step), self._arithmetic(step), self._heaviest(step), _UNIT]
            for step in range(1, self.last + 1)
        ]
        return [self.picture(look), views.sheet("This round", pages)]

    def _stump(self, step: int) -> list[Json]:
        """Larger trees are left to the canvas."""
        tree = self.model.tree(step - 1)
        if tree.leaf_count != 2:
            return []
        faces, cells = self.cards(tree, step).faces, []
        for child, condition in edge_conditions(tree).items():
            answer = faces[child]["title" if self.problem.classes else "figure"]
            cells.append((str(self.phrasing.phrase(condition)), shortened(answer, 12)))
        return [views.number_table(("The stump", "says"), cells)]

    def _arithmetic(self, step: int) -> Any:
        context, estimator_weight = self._rounds[step - 1], self.model.estimator_weights_[step - 1]
        error, classes, rate = (
            number(context.error),
            len(self.problem.classes),
            self.model.learning_rate,
        )
        if not context.error:
            return "This tree makes no error, so there is no weight to move."
        if context.error >= max(1 - 1 / (classes or 2), 0.5) - 1e-12:
            return f"With an error of {error} this tree is no better than chance. It stands alone."
        odds = f"ln((1 − {error}) / {error})" + f" + ln({classes} − 1)" * (classes > 2)
        formula = f"α = {odds if rate == 1 else f'{number(rate)} × [{odds}]'} = {number(estimator_weight)}"  # noqa: E501
        if classes:
            return views.equations(
                f"ε = the weight on the {counted(context.wrong, 'row')} that it gets wrong = {error}",  # noqa: E501
                formula,
                f"Their weights grow by exp(α) = {number(np.exp(estimator_weight))}, and all are rescaled.",  # noqa: E501
            )
        loss = _R2_LOSSES[self.model.loss]
        return views.equations(
            "m = a row’s miss / the largest miss",
            f"ε = the weighted mean of {loss} = {error}",
            formula,
            f"Each weight grows by exp(α × ({loss})), and all are rescaled.".replace("(m)", "m"),
        )

    def _heaviest(self, step: int) -> Json:
        context, cells = self._rounds[step - 1], []
        for row, weight in zip(context.heaviest.tolist(), context.weights.tolist(), strict=True):
            name = self.row_name(row) + ", spoilt" * bool(self._is_spoilt[row])
            cells.append((name, shortened(self.actual(row), 12), f"{number(weight, 2)}×"))
        headings = "Heaviest now", "actual", "weight"
        return views.number_table(
            headings, cells, bars=views.compact_floats(context.weights / context.weights[0])
        )

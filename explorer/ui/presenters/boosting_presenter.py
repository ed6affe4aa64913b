"""Shows gradient boosting of any kind: the residuals, and each tree's step towards them."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from sklearn.base import clone

from engine import progress
from engine.boosting.divergence import describe_divergence
from engine.boosting.losses import HuberLoss, SquaredError
from engine.caching import cached_property
from engine.data.reading.notes import quote
from engine.errors import InputError
from engine.evaluation.scoring import staged_scores
from engine.models.additive import AdditiveModel
from engine.models.registry import family_of
from engine.native.arrays import Floats, Ints, frozen
from engine.problem.problem import Fit
from engine.problem.splits import inner_splits
from engine.render import palette, views
from engine.render.cards import Cards, step_cards
from engine.render.view_types import Caption, Pane, SheetBlock
from engine.render.wording import as_operand, counted, number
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
from explorer.ui.presenters.pictures import dot_plot, feature_plane

RATES = (0.02, 0.1, 0.3, 1.0)
_FOLDS = 5


def member_cards(fit: Fit, model: AdditiveModel, tree: Tree, label: int) -> Cards:
    """Return the cards of one of a boosted model's trees, showing what it adds for this class."""
    problem = fit.problem
    adds_to = f"predicted {problem.predicted_name}"
    if model.link == "exponential":
        adds_to = f"the logarithm of {adds_to}"
    colors = palette.ramp(2)
    if problem.classes:
        scale = "log-odds" if len(problem.classes) == 2 else "score"
        adds_to = f"the {scale} of {quote(problem.classes[label])}"
        colors = palette.class_colors(len(problem.classes), problem.positive)
        colors = [colors[1 - label] if len(colors) == 2 else palette.NEUTRAL, colors[label]]
    output, sign = output_for(fit, label)
    first = model.ensemble_.trees[0][output]
    largest = float(max(np.abs(first.value).max(), np.abs(tree.value).max())) or 1.0
    cards = step_cards(sign * tree.value[:, 0], largest, adds_to, colors)
    return replace(cards, subject=problem.predicted_name)


def output_for(fit: Fit, label: int) -> tuple[int, int]:
    """Return the index of the raw score for this class, and the sign to give it.

    With two classes there is one score, the log-odds of the second class.
    """
    return (0, 1 if label else -1) if len(fit.problem.classes) == 2 else (label, 1)


class BoostingPresenter(EnsemblePresenter):
    """Presents gradient boosting, including the XGBoost and LightGBM styles, round by round."""

    model: AdditiveModel
    UNIT: ClassVar[str] = "round"
    ROW_TAB: ClassVar[str] = "One row"

    @property
    def tabs(self) -> dict[str, PaneBuilder | None]:
        tabs: dict[str, PaneBuilder | None] = {
            "Steps": self._steps_panes,
            TREES: None,
            self.ROW_TAB: self._one_row_panes,
            "Learning rates": self._learning_rate_panes,
        }
        if family_of(self.model).newton:
            tabs["Cross-validation"] = self._cross_validation_panes
        return tabs

    @cached_property
    def start(self) -> Floats:
        return self.model.ensemble_.loss.predict(self.model.ensemble_.start[:, None])[0]

    def start_text(self) -> str:
        loss, start = self.model.ensemble_.loss, self.output_text(self.start[self.label])
        return f"{loss.start_label}, {start}" if loss.start_label else super().start_text()

    @property
    def tree_count(self) -> int:
        return self.last * self.model.ensemble_.loss.outputs

    @property
    def first_row(self) -> int:
        return int(self.problem.training_rows[0])

    def member_tree(self, step: int) -> Tree | None:
        """Return this round's tree for the followed class, or None with the linear booster."""
        member = self.model.ensemble_.rounds[step - 1][output_for(self.fit, self.label)[0]]
        return member if isinstance(member, Tree) else None

    @property
    def _member_name(self) -> str:
        return "tree" if self.member_tree(1) else "linear model"

    def cards(self, tree: Tree, step: int) -> Cards:
        return member_cards(self.fit, self.model, tree, self.label)

    def curves(self) -> CurvesView:
        lowest = int(self.scores.loss.held_out.argmin()), 0, "Lowest on held-out rows"
        rings = [] if self.problem.hold_out_hidden else [lowest]
        lines = chart_views.held_out_and_training(self.scores.loss)
        return chart_views.loss_curves(self.problem, "rounds", self.steps, lines, rings=rings)

    @property
    def _gradient_label(self) -> str:
        return self.model.ensemble_.loss.gradient_label

    def caption(self, step: int) -> Caption:
        tree = self.member_tree(step)
        loss = self.scores.loss
        size = f" of {counted(tree.leaf_count, 'leaf', 'leaves')}" if tree else ""
        training, held_out = (
            f"{number(curve[step - 1], 4)} to {number(curve[step], 4)}"
            for curve in (loss.training, loss.held_out)
        )
        text = (
            f"A {self._member_name}{size} is fitted to {self._gradient_label}. Training "
            f"{views.loss_name(self.problem)} goes from {training}; held-out, {held_out}."
        )
        return f"Round {step}.", text

    def finding(self) -> Caption:
        held_out = self.scores.loss.held_out
        last = self.last
        if all(len(self.member_tree(step) or ()) == 1 for step in self.steps[1:]):
            return no_split_finding()
        best = int(held_out.argmin())
        name = views.loss_name(self.problem)
        start, lowest, end = (number(held_out[at]) for at in (0, best, last))
        if describe_divergence(self.model.ensemble_):
            sentence = f"Held-out {name} is lowest at {lowest}, in round {best}, and ends at {end}."
            return "The fit diverges, on the training rows too", sentence
        if best == 0:
            sentence = f"Held-out {name} starts at {start} and ends at {end}."
            return "No round beats a constant on held-out rows", sentence
        sentence = f"Held-out {name} falls from {start} to {lowest}"
        if last < self.model.n_estimators:
            return f"The validation part stops it at round {last}", f"{sentence}."
        # Differences under a fiftieth of the whole fall are not worth a headline.
        is_as_good = held_out <= held_out[best] + (held_out[0] - held_out[best]) / 50
        if not is_as_good[last]:
            return f"Overfitting sets in after round {best}", f"{sentence}, then rises to {end}."
        if (enough := int(is_as_good.argmax())) < 0.75 * last:
            sentence = f"Held-out {name} falls from {start} to {number(held_out[enough])} by then"
            return f"Little is gained after round {enough}", f"{sentence}, and ends at {end}."
        return f"Still improving after {counted(last, 'round')}", f"{sentence}."

    def trace_rows(self, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """Return these rows' raw scores, predictions and negative gradients for the followed class.

        Each array has shape (steps, rows).
        """
        ensemble = self.model.ensemble_
        output, sign = output_for(self.fit, self.label)
        target = self.problem.target[rows]
        weights = np.ones(len(rows))
        traces = []
        stages = ensemble.staged_scores(frozen(self.fit.features[rows]))
        for scores, delta in zip(stages, self._huber_deltas, strict=True):
            residuals = ensemble.loss.residuals(scores, target, weights)._replace(huber_delta=delta)
            gradient = ensemble.loss.negative_gradients(residuals)[output]
            prediction = ensemble.loss.predict(scores)[:, self.label].copy()
            traces.append((sign * scores[output], prediction, sign * gradient))
        scores, predictions, gradients = np.transpose(traces, (1, 0, 2))
        return scores, predictions, gradients

    @cached_property
    def _huber_deltas(self) -> list[float]:
        """The Huber delta at each step, which depends on all the rows that the trees were fitted
        to.
        """
        ensemble = self.model.ensemble_
        if not isinstance(ensemble.loss, HuberLoss):
            return [np.inf] * len(self.steps)
        rows = self.fit.training.only(self.model.growing_rows(self.fit.training)[0])
        stages = ensemble.staged_scores(rows.features)
        return [ensemble.loss.residuals(s, rows.target, rows.weights).huber_delta for s in stages]

    def _steps_panes(self, selection: ViewSelection) -> list[Pane]:
        """Return four charts of a round: the gradients, the tree, its step, and the prediction."""
        plane = feature_plane(self.fit, selection.columns[:1], self.label)
        rate = self.model.learning_rate
        scores, predictions, gradients = self.trace_rows(plane.rows)
        # Each round is fitted to the gradients of the step before it.
        gradients = np.vstack([gradients[:1], gradients[:-1]])
        increments = np.diff(scores, axis=0, prepend=scores[:1])
        gradient_limit = float(np.abs(gradients).max(initial=0)) or 1.0
        step_limit = (
            float(np.quantile(np.abs(increments[1:]), 0.995)) / rate if increments.size else 1.0
        )
        # Gradients in the target's units share a scale with the tree, and are drawn behind it.
        shares_scale = self.model.ensemble_.loss.gradient_in_target_units
        step_limit, behind = (gradient_limit, [gradients]) if shares_scale else (step_limit, [])
        truth = self.problem.truth(self.label)[plane.rows][None]
        ends = (
            (0.0, 1.0) if self.problem.classes else (plane.output_axis.low, plane.output_axis.high)
        )
        unit = ", in log-odds" if len(self.problem.classes) == 2 else ""
        unit = ", in logarithms" if self.model.link == "exponential" else unit
        charts = [
            dot_plot(
                plane,
                "1. Negative gradients",
                [gradients],
                -gradient_limit,
                gradient_limit,
                plane.rows_text,
            ),
            dot_plot(
                plane,
                f"2. The {self._member_name} fitted to them{unit}",
                [*behind, increments / rate],
                -step_limit,
                step_limit,
                "grey: gradients" if shares_scale else "",
            ),
            dot_plot(
                plane,
                f"3. Its step, shrunk by {number(rate)}",
                [increments],
                -step_limit,
                step_limit,
            ),
            dot_plot(
                plane, f"4. The new {self.subject}", [truth, predictions], *ends, "grey: actual"
            ),
        ]
        return [
            chart_views.stack(
                chart_views.side_by_side(*charts[:2]), chart_views.side_by_side(*charts[2:])
            )
        ]

    def _one_row_panes(self, selection: ViewSelection) -> list[Pane]:
        """Return one row's prediction by round, beside the arithmetic of each round."""
        scores, predictions, gradients = (
            values[:, 0] for values in self.trace_rows(np.array([selection.row]))
        )
        rate = self.model.learning_rate
        values = self.row_values(selection.row)
        actual = self.problem.truth(self.label)[selection.row]
        classes = len(self.problem.classes)
        name = "Log-odds" if classes == 2 else "Score" if classes else "Prediction"
        is_logarithm = self.model.link == "exponential"
        name = "Logarithm" if is_logarithm else name
        spread = 1.0 if classes or is_logarithm else float(np.ptp(self.problem.target)) or 1.0

        def text(value: float) -> str:
            """Round every value to the same decimal place, so that the sums add up."""
            return number(round(value, 4 - int(np.floor(np.log10(spread)))), 15)

        held_out_note = []
        if self.problem.held_out[selection.row]:
            held_out_note.append(
                "The trees never saw this row, so a step may go against its residual."
            )
        pages: list[list[SheetBlock]] = [[f"It starts from {self.start_text()}.", values]]
        for step in self.steps[1:]:
            increment = scores[step] - scores[step - 1]
            before = predictions[step - 1]
            lines = [
                f"Residual: {text(actual)} − {as_operand(text(before))} = {text(actual - before)}"
            ]
            if self._gradient_label != SquaredError.gradient_label:
                lines.append(f"Negative gradient: {text(gradients[step - 1])}")
            lines += [
                f"The {self._member_name} predicts {text(increment / rate)}",
                f"Step: {number(rate)} × {as_operand(text(increment / rate))} = {text(increment)}",
                f"{name}: {text(scores[step - 1])} + {as_operand(text(increment))} "
                f"= {text(scores[step])}",
            ]
            if is_logarithm:
                lines.append(
                    f"Prediction: exp({text(scores[step])}) = {self.output_text(predictions[step])}"
                )
            elif classes:
                lines.append(f"The {self.subject} is now {self.output_text(predictions[step])}")
            pages.append([views.equations(*lines), *held_out_note, values])
        chart = self.row_curves(
            selection.row, [chart_views.series("so far", predictions, palette.ACCENT)]
        )
        return [chart, views.sheet("This round", pages)]

    def _learning_rate_panes(self, _: ViewSelection) -> list[Pane]:
        """Return the held-out loss by round at several learning rates, with the best rounds."""
        self.problem.require_hold_out()
        rates = sorted({*RATES, self.model.learning_rate})
        lines = []
        rings = []
        cells = []
        for at, (rate, color) in enumerate(zip(rates, palette.class_colors(5), strict=False)):
            with progress.part(at, len(rates)):
                losses = self._held_out_losses(rate)
            best = int(np.nanargmin(losses))
            lines.append(chart_views.series(f"rate {number(rate)}:", losses, color))
            rings.append((best, at, f"The best round at a rate of {number(rate)}"))
            cells.append((number(rate), str(best), number(losses[best], 4)))
        ceiling = 1.1 * self.scores.loss.held_out[0]
        chart = chart_views.loss_curves(
            self.problem, "rounds", self.steps, lines, rings=rings, ceiling=ceiling
        )
        chart["title"] = f"Held-out {views.loss_name(self.problem)} by learning rate"
        current = [rates.index(self.model.learning_rate)]
        page: list[SheetBlock] = [
            views.number_table(("Rate", "best round", "loss"), cells, highlighted=current),
            "Large steps need fewer rounds, but can overshoot. Small ones need many more.",
            "These rounds are picked on the held-out rows, so their losses flatter a little.",
        ]
        return [chart, views.sheet("Best rounds", [page])]

    def _cross_validation_panes(self, _: ViewSelection) -> list[Pane]:
        """Return the cross-validated loss by round, and the number of rounds that it picks."""
        problem = self.problem
        name = "logloss" if problem.classes else problem.measure.name
        metric = name if problem.classes else problem.measure
        model = clone(self.model).set_params(n_estimators=self.last, eval_metric=metric)
        splits = inner_splits(problem, _FOLDS)
        table = model.set_params(early_stopping_rounds=None).cv_prepared(self.fit.training, splits)
        mean, spread = (np.append(np.nan, table[f"test-{name}-{part}"]) for part in ("mean", "std"))
        best = int(np.nanargmin(mean))
        bars = {"low": mean - spread, "high": mean + spread}
        lines = [
            chart_views.series("folds", mean, palette.SECOND_ACCENT, False, **bars),
            chart_views.series("held-out", self.scores.loss.held_out, palette.ACCENT),
        ]
        rings = [(best, 0, "The best round over the folds")]
        page: list[SheetBlock] = [
            f"Round {best} is the best over {len(splits)} folds of the training rows, with a mean "
            f"{views.loss_name(problem)} of {number(mean[best], 4)}.",
            "The band is one standard deviation among the folds.",
        ]
        if not problem.hold_out_hidden:
            loss = number(self.scores.loss.held_out[best], 4)
            page.append(f"The held-out rows had no part in that choice, and give it {loss}.")
        chart = chart_views.loss_curves(problem, "rounds", self.steps, lines, rings=rings)
        return [chart, views.sheet("How many rounds?", [page])]

    def _held_out_losses(self, rate: float) -> Floats:
        """Return the held-out loss by round at this rate, with NaN for rounds not reached."""
        if rate == self.model.learning_rate:
            return self.scores.loss.held_out
        losses = np.append(self.scores.loss.held_out[0], np.full(self.last, np.nan))
        model = clone(self.model).set_params(learning_rate=rate, n_estimators=self.last)
        if family_of(model).newton:
            model.early_stopping_rounds = None
        try:
            with progress.portion(0, 0.8):
                model.fit_prepared(self.fit.training)
        except InputError:  # the fit diverged
            return losses
        with progress.portion(0.8, 1):
            scores = staged_scores(self.problem, model.staged_outputs(self.fit.features), self.last)
        losses[1 : 1 + model.member_count] = scores.loss.held_out
        return losses

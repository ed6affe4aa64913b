"""Works out a boosted tree's numbers: a node's gain and value, its Newton step, and a row's sum."""

import numpy as np
import plotly.graph_objects as go
from scipy import special

from engine.boosting.ensemble import predict_member
from engine.caching import cached_property
from engine.data.reading.notes import quote
from engine.models.additive import divergence_note
from engine.models.xgb_settings import max_leaf_step
from engine.native.arrays import Floats, Ints, frozen
from engine.problem.problem import Fit
from engine.render import palette, views
from engine.render.phrasing import Phrasing
from engine.render.scene import tree_scene
from engine.render.views import AnimatedView, fixed_score
from engine.render.wording import STOP_REASONS, as_operand, counted, number, percent
from engine.statistics.measures import RMSE
from engine.tree import timeline
from engine.tree.routing import assign_leaves, rows_at_node
from engine.tree.structure import StopReason
from explorer.features.libraries.boosting_fits import InspectedRound
from explorer.ui.presenters.boosting_presenter import member_cards, output_for
from explorer.ui.presenters.figures import apply_layout
from explorer.ui.presenters.static_view import Equation, Heading, TextBlock, TextTable

_FIGURE_HEIGHT = 230
_FARTHEST = 1.5  # the largest step in a logarithm that is drawn


def _text(value: float) -> str:
    """Write a number with four digits, showing rounding noise as zero."""
    return number(round(value, 7), 4)


class GainPresenter:
    """Presents one round's tree, and the arithmetic behind each of its nodes.

    With two classes, gradients and steps are those of the positive class's log-odds.
    """

    def __init__(self, fit: Fit, round_number: int) -> None:
        self.inspected = InspectedRound(fit, round_number)
        self.problem = fit.problem
        self.model = fit.model
        (self.tree,) = self.model.ensemble_.rounds[round_number - 1]
        self._sign = output_for(fit, self.problem.positive)[1]
        self._assignments = assign_leaves(self.tree, fit.training.features)
        self._l1 = self.model.reg_alpha
        self._l2 = self.model.l2_penalty
        self._loss = self.model.ensemble_.loss
        self._max_step = max_leaf_step(self.model) or np.inf

    def rows(self, node: int) -> Ints:
        """Return the rows that reach a node, as indices among the training rows."""
        return rows_at_node(self.tree, self._assignments, node).rows

    def sums(self, node: int) -> tuple[float, float]:
        """Return the sums of the gradients and of the hessians at a node: G and H."""
        pairs = self.inspected.pairs[0, self.rows(node)]
        gradient, hessian = pairs.sum(axis=0).tolist()
        is_rounding = abs(gradient) < 1e-12 * np.abs(pairs[:, 0]).sum()
        return 0.0 if is_rounding else self._sign * gradient, hessian

    def _soft_threshold(self, gradient: float) -> float:
        """Move a gradient sum towards zero by the L1 penalty."""
        return gradient - float(np.clip(gradient, -self._l1, self._l1))

    def _newton_step(self, gradient: float, hessian: float) -> float:
        """Return −T(G) / (H + λ), kept within the largest step."""
        step = -self._soft_threshold(gradient) / (hessian + self._l2)
        return float(np.clip(step, -self._max_step, self._max_step))

    def _score(self, gradient: float, hessian: float) -> float:
        """Return a node's part in a gain. It is T(G)² / (H + λ), unless its step is cut."""
        step = self._newton_step(gradient, hessian)
        return -step * (2 * self._soft_threshold(gradient) + (hessian + self._l2) * step)

    @cached_property
    def tree_view(self) -> AnimatedView:
        """The tree growing split by split, under a headline on what the penalties do to it."""
        tree = self.tree
        fit = self.inspected.fit
        steps = timeline.growth(self.tree)
        cards = member_cards(fit, self.model, tree, self.problem.positive)
        scene = tree_scene(tree, cards, Phrasing(self.model.schema_, fit.features), steps)
        captions = [("The root.", "Click any card to see where its number comes from.")]
        for step, node in enumerate(tree.split_order.tolist(), 1):
            name = quote(self.model.schema_.columns[tree.split_column(node)].name)
            text = (
                f"On {name}, it gains {_text(tree.nodes['gain'][node])}. Click a card for the sums."
            )
            captions.append((f"Split {step}.", text))
        shrinkage = []
        for gradient, hessian in map(self.sums, np.flatnonzero(tree.is_leaf).tolist()):
            if abs(gradient) > 1e-9 * hessian:
                shrinkage.append(
                    1 - self._soft_threshold(gradient) / gradient * hessian / (hessian + self._l2)
                )
        title = f"The penalties shrink a leaf by up to {percent(max(shrinkage, default=0), 1)}"
        if self._loss.has_quantile_leaves:
            title = f"Each leaf takes the {self._loss.measure.statistic} of its residuals"
        stopped = int((tree.nodes["stop"] == StopReason.SMALL_GAIN).sum())
        sentence = (
            f"In round {self.inspected.number}, {stopped} of "
            f"{counted(tree.leaf_count, 'leaf', 'leaves')} had no split that gained more than γ."
        )
        figures = {
            "L2 penalty λ": self._l2,
            "L1 penalty α": self._l1,
            "least gain γ": self.model.gamma,
            "learning rate": self.model.learning_rate,
        }
        marks = [f"split {step} of {steps.last}" for step in range(steps.last + 1)]
        return AnimatedView(
            views.playback(steps.leaf_counts, steps.last, even=True),
            views.headline(
                title, sentence, [fixed_score(k, number(v)) for k, v in figures.items()]
            ),
            views.stage([{"scene": scene}], captions, marks, verb="Play"),
            divergence_note(self.model),
        )

    def arithmetic(self, node: int) -> list[TextBlock]:
        """Work out a node's value and, if it is split, the gain of its split."""
        gradient, hessian = self.sums(node)
        rate = self.model.learning_rate
        l2 = _text(self._l2)
        shrunk_gradient = self._soft_threshold(gradient)
        name = "T(G)" if self._l1 else "G"
        step = -shrunk_gradient / (hessian + self._l2)
        by_weight = ", by weight" if self.problem.is_weighted else ""
        terms = self._loss.derivative_texts
        blocks: list[TextBlock] = [
            Heading(f"Its {counted(len(self.rows(node)), 'row')}{by_weight}"),
            Equation(f"G = Σ ({terms[0]}) = {_text(gradient)}"),
            Equation(f"H = Σ {terms[1]} = {_text(hessian)}"),
        ]
        if self._l1:
            blocks.append(
                Equation(
                    f"T(G) = G moved α = {_text(self._l1)} towards 0 = {_text(shrunk_gradient)}"
                )
            )
        lines = [
            f"−{name} / (H + λ) = {_text(-shrunk_gradient)} / ({_text(hessian)} + {l2}) "
            f"= {_text(step)}"
        ]
        if self._loss.has_quantile_leaves:
            step = self.tree.value[node, 0] / rate
            lines = [f"The {self._loss.measure.statistic} of its residuals = {_text(step)}"]
        elif abs(step) > self._max_step:
            step = self._newton_step(gradient, hessian)
            lines.append(f"Cut to the largest step: {_text(step)}")
        lines.append(f"× the rate, {_text(rate)}, = {_text(step * rate)}")
        blocks += [Heading("Its value"), *map(Equation, lines)]
        if self.tree.is_leaf[node]:
            return [
                *blocks,
                Heading("Why it is a leaf"),
                STOP_REASONS[self.tree.nodes["stop"][node]],
            ]
        parts = {
            "Left": self.sums(self.tree.children(node)[0]),
            "Right": self.sums(self.tree.children(node)[1]),
        }
        parts["This node"] = gradient, hessian
        scores = [self._score(*pair) for pair in parts.values()]
        is_cut = any(abs(self._newton_step(*pair)) == self._max_step for pair in parts.values())
        cells = [
            (part, *map(_text, (*pair, score)))
            for (part, pair), score in zip(parts.items(), scores, strict=True)
        ]
        left, right, score = scores
        return [
            *blocks,
            Heading("Its split"),
            TextTable([("", "G", "H", "Score" if is_cut else f"{name}² / (H + λ)"), *cells]),
            *([f"A step w that was cut scores −w(2{name} + (H + λ)w)."] if is_cut else []),
            Equation(
                f"Gain = {_text(left)} + {_text(right)} − {_text(score)} "
                f"= {_text(left + right - score)}"
            ),
            f"That is more than γ = {_text(self.model.gamma)}, so the split is made.",
        ]

    def _loss_change(self, node: int, steps: Floats) -> Floats:
        """Return the change in a node's loss if each of these steps were added to its scores."""
        rows = self.problem.training_rows[self.rows(node)]
        scores = self._sign * self.inspected.scores_before[rows]
        truth = self.problem.truth(self.problem.positive)[rows]

        def loss(moved: Floats) -> float:
            if self.problem.classes:
                row_losses = np.logaddexp(0, moved) - truth * moved
            else:  # a squared error or a deviance is twice the loss that is differentiated
                halved = 1 if self._loss.has_quantile_leaves else 0.5
                row_losses = halved * self._loss.metric_by_row(moved[None], truth)
            return float(self.problem.fitting_weights[rows] @ row_losses)

        return np.array([loss(scores + step) for step in steps]) - loss(scores)

    def steps(self, node: int) -> tuple[go.Figure, list[TextBlock]]:
        """Compare a node's Newton step with a plain gradient step, on a plot of its loss."""
        gradient, hessian = self.sums(node)
        weight = self.inspected.fit.training.weights[self.rows(node)].sum()
        step_by_method = {
            "Newton": self._newton_step(gradient, hessian),
            "Gradient": -gradient / weight,
        }
        if self._loss.has_quantile_leaves:
            step_by_method["Quantile"] = self.tree.value[node, 0] / self.model.learning_rate
        elif self.model.link == "exponential":  # a mean gradient can be far too large a logarithm
            step_by_method["Gradient"] = np.clip(step_by_method["Gradient"], -_FARTHEST, _FARTHEST)
        step_range = np.linspace(-0.4, 2.2, 53) * (max(step_by_method.values(), key=abs) or 1.0)
        changes = self._loss_change(node, np.array(list(step_by_method.values())))
        parabola = gradient * step_range + hessian * step_range**2 / 2
        figure = go.Figure()
        figure.add_scatter(
            x=step_range,
            y=self._loss_change(node, step_range),
            name="loss",
            line={"color": palette.NEUTRAL},
        )
        figure.add_scatter(
            x=step_range, y=parabola, name="parabola", line={"color": palette.ACCENT, "dash": "dot"}
        )
        colors = palette.ACCENT, palette.SECOND_ACCENT, palette.NEUTRAL
        for (name, step), change, color in zip(
            step_by_method.items(), changes, colors, strict=False
        ):
            marker = {"size": 11, "color": color}
            place = "top right" if name == "Gradient" else "bottom center"
            label = {
                "text": [name],
                "textposition": place,
                "showlegend": False,
                "cliponaxis": False,
            }
            figure.add_scatter(
                x=[step], y=[change], mode="markers+text", marker=marker, name=name, **label
            )
        cells = [
            (name, _text(step), _text(change))
            for (name, step), change in zip(step_by_method.items(), changes, strict=True)
        ]
        explanation = (
            "A gradient step goes by the mean slope alone. Newton’s also uses the curvature, and "
            "jumps to the bottom of the parabola, less what the penalties take."
        )
        if self._loss.has_quantile_leaves:
            explanation += " This loss has no curvature, so a leaf takes a quantile instead."
        elif abs(gradient / weight) > _FARTHEST and self.model.link == "exponential":
            explanation += (
                f" The gradient step is really {_text(-gradient / weight)}, off the chart."
            )
        elif self.problem.measure == RMSE:
            explanation += (
                " Squared error is that parabola, so here only the penalties set them apart."
            )
        blocks: list[TextBlock] = [TextTable([("", "step", "change in loss"), *cells]), explanation]
        return apply_layout(
            figure, _FIGURE_HEIGHT, "step, before the rate", "change in loss"
        ), blocks

    def score_sum(self, node: int) -> tuple[go.Figure, list[TextBlock]]:
        """Show how the leaves of all the rounds add up to the score of the node's first row."""
        row = self.problem.training_rows[self.rows(node)[0]]
        at = self.inspected.number - 1
        features = frozen(self.inspected.fit.features[[row]])
        ensemble = self.model.ensemble_
        increments = self._sign * np.array(
            [predict_member(tree, features)[0] for (tree,) in ensemble.rounds]
        )
        start = self._sign * ensemble.start[0]
        running = start + np.cumsum(increments)
        colors = np.where(np.arange(len(increments)) == at, palette.SECOND_ACCENT, palette.ACCENT)
        bars = {"base": running - increments, "marker": {"color": colors, "line": {"width": 0}}}
        figure = go.Figure(
            go.Bar(x=np.arange(len(increments)) + 1, y=increments, **bars, hoverinfo="skip")
        )
        name = {"logistic": "log-odds", "exponential": "logarithm"}.get(
            self.model.link, "prediction"
        )
        later = increments[at + 1 :]
        parts = {
            "The start": start,
            f"+ {counted(at, 'earlier leaf', 'earlier leaves')}": increments[:at].sum(),
            "+ its leaf in this tree": increments[at],
            f"+ {counted(len(later), 'later leaf', 'later leaves')}": later.sum(),
            f"= {name}": running[-1],
        }
        heading = f"Row {self.problem.inputs.index[row] + 1:,}, from this node", ""
        blocks: list[TextBlock] = [TextTable([heading, *((k, _text(v)) for k, v in parts.items())])]
        if self.problem.classes:
            label = quote(self.problem.classes[self.problem.positive])
            probability = special.expit(running[-1])
            formula = f"1 / (1 + exp(−{as_operand(_text(running[-1]))}))"
            blocks.append(
                Equation(f"Probability of {label} = {formula} = {percent(probability, 1)}")
            )
            blocks.append(
                "The trees do not vote. Their leaves add up, and only the sum becomes a "
                "probability."
            )
        elif self.model.link == "exponential":
            blocks.append(
                Equation(f"Prediction = exp({_text(running[-1])}) = {_text(np.exp(running[-1]))}")
            )
        return apply_layout(figure, _FIGURE_HEIGHT, "rounds", name), blocks

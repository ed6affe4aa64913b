"""A boosted tree's numbers, worked out: a node's gain and value, its step, and a row's sum."""

from functools import cached_property

import numpy as np
import plotly.graph_objects as go
from scipy import special

from engine.boosting.ensemble import predict_member
from engine.models.additive import divergence_note
from engine.native.arrays import Floats, Ints, frozen
from engine.problem.problem import Fit
from engine.render import palette, views
from engine.render.phrasing import Phrasing
from engine.render.scene import tree_scene
from engine.render.views import AnimatedView, fixed_score
from engine.render.wording import STOP_REASONS, as_operand, counted, number, percent, quoted
from engine.tree import timeline
from engine.tree.routing import assign_leaves, rows_at_node
from engine.tree.structure import StopReason
from explorer.features.libraries.boosting_fits import InspectedRound
from explorer.ui.presenters.boosting_presenter import member_cards, output_for
from explorer.ui.presenters.figures import apply_layout
from explorer.ui.presenters.static_view import Equation, Heading, TextBlock, TextTable

_FIGURE_HEIGHT = 230


def _n(value: float) -> str:
    return number(round(value, 10), 4)


class GainPresenter:
    """With two classes, gradients and steps are those of the positive class's log-odds."""

    def __init__(self, fit: Fit, round_number: int) -> None:
        self.probe, self.problem, self.model = (
            InspectedRound(fit, round_number),
            fit.problem,
            fit.model,
        )
        (self.tree,) = self.model.ensemble_.rounds[round_number - 1]
        self._sign = output_for(fit, self.problem.positive)[1]
        self._landings = assign_leaves(self.tree, fit.training.features)
        self._l1, self._l2 = (
            self.model.reg_alpha,
            self.model.l2_penalty,
        )

    def rows(self, node: int) -> Ints:
        """Counted among the training rows."""
        return rows_at_node(self.tree, self._landings, node).rows

    def sums(self, node: int) -> tuple[float, float]:
        gradient, hessian = self.probe.pairs[0, self.rows(node)].sum(axis=0).tolist()
        return self._sign * gradient, hessian

    def _pull(self, gradient: float) -> float:
        return gradient - float(np.clip(gradient, -self._l1, self._l1))

    @cached_property
    def study(self) -> AnimatedView:
        tree, fit, steps = self.tree, self.probe.fit, timeline.growth(self.tree)
        cards = member_cards(fit, self.model, tree, self.problem.positive)
        scene = tree_scene(tree, cards, Phrasing(self.model.schema_, fit.features), steps)
        captions = [("The root.", "Click any card to see where its number comes from.")]
        for step, node in enumerate(tree.split_order.tolist(), 1):
            name = quoted(self.model.schema_.columns[tree.split_column(node)].name)
            text = f"On {name}, it gains {_n(tree.nodes['gain'][node])}. Click a card for the sums."
            captions.append((f"Split {step}.", text))
        shrinkage = []
        for gradient, hessian in map(self.sums, np.flatnonzero(tree.is_leaf).tolist()):
            if abs(gradient) > 1e-9 * hessian:
                shrinkage.append(
                    1 - self._pull(gradient) / gradient * hessian / (hessian + self._l2)
                )
        title = f"The penalties shrink a leaf by up to {percent(max(shrinkage, default=0), 1)}"
        stopped = int((tree.nodes["stop"] == StopReason.SMALL_GAIN).sum())
        sentence = (
            f"In round {self.probe.number}, {stopped} of the {tree.leaf_count} leaves had no split "
            "that gained more than γ."
        )
        figures = {
            "λ": self._l2,
            "α": self._l1,
            "γ": self.model.gamma,
            "rate": self.model.learning_rate,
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
        (gradient, hessian), rate, l2 = self.sums(node), self.model.learning_rate, _n(self._l2)
        pull, name = self._pull(gradient), "T(G)" if self._l1 else "G"
        step = -pull / (hessian + self._l2)
        each, by_weight = ("prediction − actual", "1"), ", by weight" * self.problem.is_weighted
        if self.problem.classes:
            each = "p − y", "p(1 − p)"
        blocks: list[TextBlock] = [
            Heading(f"Its {counted(len(self.rows(node)), 'row')}{by_weight}"),
            Equation(f"G = Σ ({each[0]}) = {_n(gradient)}"),
            Equation(f"H = Σ {each[1]} = {_n(hessian)}"),
        ]
        if self._l1:
            blocks.append(Equation(f"T(G) = G moved α = {_n(self._l1)} towards 0 = {_n(pull)}"))
        blocks += [
            Heading("Its value"),
            Equation(f"−{name} / (H + λ) = {_n(-pull)} / ({_n(hessian)} + {l2}) = {_n(step)}"),
            Equation(f"× the rate, {_n(rate)}, = {_n(step * rate)}"),
        ]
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
        scores = [self._pull(g) ** 2 / (h + self._l2) for g, h in parts.values()]
        cells = [
            (who, *map(_n, (*pair, own)))
            for (who, pair), own in zip(parts.items(), scores, strict=True)
        ]
        left, right, own = scores
        return [
            *blocks,
            Heading("Its split"),
            TextTable([("", "G", "H", f"{name}² / (H + λ)"), *cells]),
            Equation(f"Gain = {_n(left)} + {_n(right)} − {_n(own)} = {_n(left + right - own)}"),
            f"That is more than γ = {_n(self.model.gamma)}, so the split is made.",
        ]

    def _loss_change(self, node: int, steps: Floats) -> Floats:
        """Over the node's rows, were each of these steps added to their scores."""
        rows = self.problem.training_rows[self.rows(node)]
        scores, truth = (
            self._sign * self.probe.scores_before[rows],
            self.problem.truth(self.problem.positive)[rows],
        )

        def loss(moved: Floats) -> float:
            each = (
                np.logaddexp(0, moved) - truth * moved
                if self.problem.classes
                else (moved - truth) ** 2 / 2
            )
            return float(self.problem.fitting_weights[rows] @ each)

        return np.array([loss(scores + step) for step in steps]) - loss(scores)

    def steps(self, node: int) -> tuple[go.Figure, list[TextBlock]]:
        gradient, hessian = self.sums(node)
        weight = self.probe.fit.training.weights[self.rows(node)].sum()
        tried = {
            "Newton": -self._pull(gradient) / (hessian + self._l2),
            "Gradient": -gradient / weight,
        }
        reach = np.linspace(-0.4, 2.2, 53) * (max(tried.values(), key=abs) or 1.0)
        changes = self._loss_change(node, np.array(list(tried.values())))
        parabola = gradient * reach + hessian * reach**2 / 2
        figure = go.Figure()
        figure.add_scatter(
            x=reach, y=self._loss_change(node, reach), name="loss", line={"color": palette.NEUTRAL}
        )
        figure.add_scatter(
            x=reach, y=parabola, name="parabola", line={"color": palette.ACCENT, "dash": "dot"}
        )
        colors = palette.ACCENT, palette.SECOND_ACCENT
        for (name, step), change, color in zip(tried.items(), changes, colors, strict=True):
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
            (name, _n(step), _n(change))
            for (name, step), change in zip(tried.items(), changes, strict=True)
        ]
        words = (
            "A gradient step goes by the mean slope alone. Newton’s also uses the curvature, and "
            "jumps to the bottom of the parabola, less what the penalties take."
        )
        if not self.problem.classes:
            words += " Squared error is that parabola, so here only the penalties set them apart."
        blocks: list[TextBlock] = [TextTable([("", "step", "change in loss"), *cells]), words]
        return apply_layout(
            figure, _FIGURE_HEIGHT, "step, before the rate", "change in loss"
        ), blocks

    def total(self, node: int) -> tuple[go.Figure, list[TextBlock]]:
        """For the node's first row."""
        row, at = self.problem.training_rows[self.rows(node)[0]], self.probe.number - 1
        features, ensemble = frozen(self.probe.fit.features[[row]]), self.model.ensemble_
        moves = self._sign * np.array(
            [predict_member(tree, features)[0] for (tree,) in ensemble.rounds]
        )
        start = self._sign * ensemble.start[0]
        running = start + np.cumsum(moves)
        colors = np.where(np.arange(len(moves)) == at, palette.SECOND_ACCENT, palette.ACCENT)
        bars = {"base": running - moves, "marker": {"color": colors, "line": {"width": 0}}}
        figure = go.Figure(go.Bar(x=np.arange(len(moves)) + 1, y=moves, **bars, hoverinfo="skip"))
        name = "log-odds" if self.problem.classes else "prediction"
        parts = {
            "The start": start,
            f"+ {counted(at, 'earlier leaf', 'earlier leaves')}": moves[:at].sum(),
            "+ its leaf in this tree": moves[at],
            f"+ {counted(len(moves) - at - 1, 'later leaf', 'later leaves')}": moves[
                at + 1 :
            ].sum(),
            f"= {name}": running[-1],
        }
        heading = f"Row {self.problem.inputs.index[row] + 1:,}, from this node", ""
        blocks: list[TextBlock] = [TextTable([heading, *((k, _n(v)) for k, v in parts.items())])]
        if self.problem.classes:
            label, chance = (
                quoted(self.problem.classes[self.problem.positive]),
                special.expit(running[-1]),
            )
            formula = f"1 / (1 + exp(−{as_operand(_n(running[-1]))}))"
            blocks.append(Equation(f"Chance of {label} = {formula} = {percent(chance, 1)}"))
            blocks.append(
                "The trees do not vote. Their leaves add up, and only the sum becomes a chance."
            )
        return apply_layout(figure, _FIGURE_HEIGHT, "rounds", name), blocks

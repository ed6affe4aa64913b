"""A boosted model, told round by round."""

import numpy as np

from engine.analysis.problem import Fit
from engine.analysis.scoring import boosting_scores
from engine.analysis.surface import Layer
from engine.boosting.losses import predictions
from engine.render import palette, views
from engine.render.phrasing import Phrasing
from engine.render.picture import picture, plane_for, residual_view
from engine.render.scene import Json, step_cards, tree_scene
from engine.render.wording import counted, digits_for, number, percent, quoted
from engine.tree import timeline

# The browser gets the trees of a window of rounds of about this size, and asks for others.
WINDOW_NODES = 1600


class BoostingStory:
    """With three or more classes, the trees and residuals shown are those of class `label`."""

    def __init__(self, fit: Fit, columns: tuple[int, ...], label: int) -> None:
        problem, ensemble = fit.problem, fit.model.ensemble_
        self._fit, self._phrasing = fit, Phrasing(fit.model.schema_, fit.features)
        self._label = label if len(problem.classes) > 2 else problem.positive
        self._trees = [trees[label if len(trees) > 1 else 0] for trees in ensemble.rounds]
        plane, rounds = plane_for(fit, columns), np.arange(len(self._trees) + 1)
        scores, residuals = boosting_scores(fit, plane.rows, self._label)
        self._loss = scores.loss

        self.playback = views.playback(rounds, len(self._trees), even=True)
        shown_scores = views.scores(problem, scores.error, "rounds", rounds)
        self.headline = views.headline(*self._finding(), shown_scores)
        outputs = np.eye(ensemble.loss.outputs)
        layers = [
            Layer(tree, timeline.one_round(tree, number), tree.value * outputs[output])
            for number, trees in enumerate(ensemble.rounds, 1)
            for output, tree in enumerate(trees)
        ]
        link = ("none", "logistic", "softmax")[ensemble.loss.kind]
        lines = views.both_series(scores.loss)
        lowest = int(scores.loss.held_out.argmin()), 0, "Lowest on held-out rows"
        left_over = "Residuals: actual − predicted"
        if problem.classes:
            left_over = f"Residuals: 1 or 0 − chance of {quoted(problem.classes[self._label], 14)}"
        self.charts = views.stack(
            picture(plane, layers, ensemble.start, link, title="Fit so far"),
            residual_view(plane, residuals, left_over),
            views.loss_curves(problem, "rounds", rounds, lines, rings=[lowest]),
        )

    def window(self, around: int) -> range:
        """The rounds near `around`, most of them after it."""
        last, size = len(self._trees), max(2, WINDOW_NODES // max(map(len, self._trees)))
        first = max(1, min(around - size // 4, last + 1 - size))
        return range(first, min(first + size, last + 1))

    def stage(self, window: range) -> Json:
        problem, last = self._fit.problem, len(self._trees)
        adds_to, colors = f"predicted {problem.target_name}", palette.ramp(2)
        if problem.classes:
            scale = "log-odds" if len(problem.classes) == 2 else "score"
            adds_to = f"the {scale} of {quoted(problem.classes[self._label])}"
            colors = palette.class_colors(len(problem.classes))
            against = colors[1 - self._label] if len(colors) == 2 else palette.NEUTRAL
            colors = [against, colors[self._label]]
        # With two classes the model's score is the log-odds of the second.
        sign = -1 if len(problem.classes) == 2 and self._label == 0 else 1
        largest = max(float(np.abs(tree.value).max()) for tree in self._trees) or 1.0
        scenes = {}
        for round_number in window:
            tree = self._trees[round_number - 1]
            cards = step_cards(sign * tree.value[:, 0], largest, adds_to, colors)
            steps = timeline.one_round(tree, round_number)
            scenes[round_number] = tree_scene(tree, cards, self._phrasing, steps)
        pane = {"scenes": scenes, "empty": "No tree yet: every row gets the same prediction."}
        marks = [f"round {round_number} of {last}" for round_number in range(last + 1)]
        return views.stage([pane], self._captions(), marks, verb="Play")

    def _captions(self) -> list[tuple[str, str]]:
        problem, loss = self._fit.problem, self._loss
        ensemble = self._fit.model.ensemble_
        start = predictions(ensemble.loss, ensemble.start[:, None])[0, self._label]
        if problem.classes:
            guess = (
                f"a {'weighted ' * problem.is_weighted}{percent(start)} chance of "
                f"{quoted(problem.classes[self._label])}"
            )
        else:
            guess = f"the mean, {number(start, digits_for(problem.target))}"
        captions = [("The start.", f"Every row is given {guess}.")]
        for at, tree in enumerate(self._trees, 1):
            size = counted(tree.leaf_count, "leaf", "leaves")
            training_move, held_out_move = (
                f"{number(curve[at - 1], 4)} to {number(curve[at], 4)}"
                for curve in (loss.training, loss.held_out)
            )
            text = (
                f"A tree of {size} is fitted to the residuals. Training "
                f"{views.loss_name(problem)} goes from {training_move}; held-out, {held_out_move}."
            )
            captions.append((f"Round {at}.", text))
        return captions

    def _finding(self) -> tuple[str, str]:
        held_out, last = self._loss.held_out, len(self._trees)
        if all(len(tree) == 1 for tree in self._trees):
            advice = "Lower Leaf size, Leaf weight or Least gain under More settings."
            return "These settings allow no tree a split", advice
        best = int(held_out.argmin())
        name = views.loss_name(self._fit.problem)
        start, lowest, end = (number(held_out[at]) for at in (0, best, last))
        if best == 0:
            sentence = f"Held-out {name} starts at {start} and ends at {end}."
            return "No round beats a constant on held-out rows", sentence
        sentence = f"Held-out {name} falls from {start} to {lowest}"
        # Differences under a fiftieth of the whole fall are not worth a headline.
        is_as_good = held_out <= held_out[best] + (held_out[0] - held_out[best]) / 50
        if not is_as_good[last]:
            return f"Overfitting sets in after round {best}", f"{sentence}, then rises to {end}."
        if (enough := int(is_as_good.argmax())) < 0.75 * last:
            training = f"training {name} goes on to {number(self._loss.training[last])}"
            return (
                f"Little is gained after round {enough}",
                f"{sentence} and levels off; {training}.",
            )
        return f"Still improving after {counted(last, 'round')}", f"{sentence}."

"""One column's threshold under the visitor's hand, with the impurity that each cut leaves."""

from functools import cached_property

import numpy as np

from engine.inspection.surface import Axis
from engine.models.cart import CARTClassifier
from engine.native.arrays import Floats
from engine.problem.problem import Fit, sample_rows
from engine.render import palette, views
from engine.render.phrasing import Phrasing
from engine.render.scene import Json
from engine.render.wording import counted_out_of, number
from engine.tree.routing import NodeRows
from explorer.ui.presenters.pictures import MOST_POINTS, picture_axis

CRITERIA = {"gini": "Gini", "entropy": "entropy"}
_MOST_CUTS = 150


class ThresholdDemo:
    """On the training rows that have a value. The figures are the split search's own."""

    def __init__(self, fit: Fit, column: int) -> None:
        self._fit, self._column, training = fit, column, fit.training
        self._rows = np.flatnonzero(~np.isnan(training.features[:, column]))
        self.before, after = dict[str, float](), {}
        for name in CRITERIA:
            splitter = CARTClassifier(criterion=name, random_state=0).splitter(training)
            samples = splitter.samples(NodeRows(self._rows, np.ones(len(self._rows))))
            curve, weight = splitter.curve(samples, column), samples.summary.weight
            self.before[name] = samples.summary.cost / weight
            after[name] = np.maximum(self.before[name] - curve.gains / weight, 0).round(12)
        bests = [int(own.argmin()) for own in after.values()]
        kept = np.union1d(
            np.linspace(0, len(curve.cuts) - 1, _MOST_CUTS).round().astype(int), bests
        )
        self.cuts: Floats = curve.cuts[kept]
        self.after = {name: own[kept] for name, own in after.items()}
        self.name = training.schema.columns[column].name

    def best(self, criterion: str = "gini") -> int:
        return int(self.after[criterion].argmin())

    @cached_property
    def thresholds(self) -> list[str]:
        phrasing = Phrasing(self._fit.training.schema, self._fit.features)
        return [phrasing.threshold(self._column, cut) for cut in self.cuts.tolist()]

    def strips(self) -> Json:
        training, classes = self._fit.training, self._fit.problem.classes
        rows = sample_rows(self._rows, MOST_POINTS)
        values, labels = training.features[rows, self._column], training.target[rows].astype(int)
        low, high = min(values.min(), self.cuts[0]), max(values.max(), self.cuts[-1])
        axis = Axis(
            self._column, low - 0.05 * (high - low), high + 0.05 * (high - low), np.zeros(0), 0
        )
        jitter = np.random.default_rng(0).uniform(0.2, 0.8, len(rows)) if len(rows) > 20 else 0.5
        heights = (labels + jitter) / len(classes)
        points = {
            "x": views.compact_floats(axis.place(values)),
            "y": views.compact_floats(heights),
            "label": labels.tolist(),
        }
        return {
            "type": "cutter",
            "title": "Drag the threshold",
            "note": f"Dots: {counted_out_of(len(rows), len(self._rows), 'row')}"
            * (len(rows) < len(self._rows)),
            "x": picture_axis(axis, training.schema.columns[self._column]),
            "classes": classes,
            "colors": palette.class_colors(len(classes)),
            "points": points,
            "cuts": views.compact_floats(axis.place(self.cuts)),
        }

    def curves(self) -> Json:
        colors = palette.ACCENT, palette.SECOND_ACCENT
        lines = [
            views.series(words, self.after[name], color)
            for (name, words), color in zip(CRITERIA.items(), colors, strict=True)
        ]
        rings = [(self.best(name), at, "The best cut") for at, name in enumerate(CRITERIA)]
        return views.curves(
            "Impurity after each cut", self.name, self.cuts, lines, rings=rings, whole=True
        )

    def study(self, start: int, with_curves: bool = False) -> views.AnimatedView:
        training, captions = self._fit.training, []
        values = training.features[self._rows, self._column]
        for cut, threshold, gini in zip(
            self.cuts, self.thresholds, self.after["gini"], strict=True
        ):
            low = int((values <= cut).sum())
            sides = f"{low:,} to the left and {len(values) - low:,} to the right."
            captions.append(
                (
                    f"{self.name} ≤ {threshold}:",
                    f"{sides} Gini falls from {number(self.before['gini'])} to {number(gini)}.",
                )
            )
        scores: list[Json] = [
            {
                "label": f"{words} after the cut",
                "values": [f"{v:.3f}" for v in self.after[name]],
                "leads": True,
            }
            for name, words in CRITERIA.items()
        ]
        pane = views.stack(self.strips(), self.curves()) if with_curves else self.strips()
        marks = [f"cut {at:,} of {len(self.cuts):,}" for at in range(1, len(self.cuts) + 1)]
        return views.AnimatedView(
            views.playback(np.arange(len(self.cuts)), start, even=True),
            views.headline("", "", scores),
            views.stage([pane], captions, marks, verb="Play"),
        )

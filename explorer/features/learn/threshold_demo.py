"""A threshold to drag along one column, showing the impurity that each cut leaves."""

import numpy as np

from engine.caching import cached_property
from engine.inspection.surface import Axis
from engine.models.cart import CARTClassifier
from engine.native.arrays import Floats
from engine.problem.problem import Fit, sample_rows
from engine.render import palette, views
from engine.render.phrasing import Phrasing
from engine.render.view_types import Score, View
from engine.render.wording import counted_out_of, number
from engine.tree.routing import NodeRows
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.chart_types import CurvesView, PictureAxis, PicturePoints
from explorer.ui.presenters.pictures import MAX_POINTS, picture_axis

_CRITERION_NAMES = {"gini": "Gini", "entropy": "entropy"}
_MAX_CUTS = 150


class ThresholdView(View):
    """The rows along one column in a strip for each class, with a threshold at each step's cut."""

    title: str
    note: str
    x: PictureAxis
    classes: tuple[str, ...]
    colors: list[str]
    points: PicturePoints
    cuts: list[float | None]  # positions along the axis, from 0 to 1


class ThresholdDemo:
    """The cuts of one numeric column, on the training rows that have a value in it.

    The impurities come from the split search itself. For each criterion, `before` holds the
    impurity of all the rows and `after` what is left after each of the `cuts`.
    """

    def __init__(self, fit: Fit, column: int) -> None:
        training = fit.training
        self._fit = fit
        self._column = column
        self._rows = np.flatnonzero(~np.isnan(training.features[:, column]))
        self.name = training.schema.columns[column].name
        self.before: dict[str, float] = {}
        after = {}
        for criterion in _CRITERION_NAMES:
            splitter = CARTClassifier(criterion=criterion, random_state=0).splitter(training)
            samples = splitter.samples(NodeRows(self._rows, np.ones(len(self._rows))))
            curve = splitter.curve(samples, column)
            weight = samples.summary.weight
            before = self.before[criterion] = samples.summary.cost / weight
            after[criterion] = np.maximum(before - curve.gains / weight, 0).round(12)
        # Many cuts are thinned out, but the best one by each criterion always stays.
        spaced = np.linspace(0, len(curve.cuts) - 1, _MAX_CUTS).round().astype(int)
        shown = np.union1d(spaced, [int(impurities.argmin()) for impurities in after.values()])
        self.cuts: Floats = curve.cuts[shown]
        self.after = {criterion: impurities[shown] for criterion, impurities in after.items()}

    def best(self, criterion: str = "gini") -> int:
        """Return the index of the cut that leaves the least impurity."""
        return int(self.after[criterion].argmin())

    @cached_property
    def thresholds(self) -> list[str]:
        """The cuts as they are printed."""
        phrasing = Phrasing(self._fit.training.schema, self._fit.features)
        return [phrasing.threshold(self._column, cut) for cut in self.cuts.tolist()]

    def strips(self) -> ThresholdView:
        """Return the chart of the rows, with the threshold to drag."""
        training, classes = self._fit.training, self._fit.problem.classes
        rows = sample_rows(self._rows, MAX_POINTS)
        values = training.features[rows, self._column]
        labels = training.target[rows].astype(int)
        low, high = min(values.min(), self.cuts[0]), max(values.max(), self.cuts[-1])
        margin = 0.05 * (high - low)
        axis = Axis(self._column, low - margin, high + margin, np.zeros(0), 0)
        jitter = np.random.default_rng(0).uniform(0.2, 0.8, len(rows)) if len(rows) > 20 else 0.5
        shown = counted_out_of(len(rows), len(self._rows), "row")
        return {
            "type": "threshold",
            "title": "Drag the threshold",
            "note": f"Dots: {shown}" if len(rows) < len(self._rows) else "",
            "x": picture_axis(axis, training.schema.columns[self._column]),
            "classes": classes,
            "colors": palette.class_colors(len(classes)),
            "points": {
                "x": views.compact_floats(axis.place(values)),
                "y": views.compact_floats((labels + jitter) / len(classes)),
                "label": labels.tolist(),
            },
            "cuts": views.compact_floats(axis.place(self.cuts)),
        }

    def curves(self) -> CurvesView:
        """Return the chart of the impurity after each cut, with a ring at each best cut."""
        colors = palette.ACCENT, palette.SECOND_ACCENT
        lines = [
            chart_views.series(name, self.after[criterion], color)
            for (criterion, name), color in zip(_CRITERION_NAMES.items(), colors, strict=True)
        ]
        rings = [(self.best(one), line, "The best cut") for line, one in enumerate(self.after)]
        return chart_views.curves(
            "Impurity after each cut", self.name, self.cuts, lines, rings=rings, unfaded=True
        )

    def animation(self, start: int, with_curves: bool = False) -> views.AnimatedView:
        """Return the demonstration with a step for each cut, paused at the cut `start`."""
        values = self._fit.training.features[self._rows, self._column]
        captions = []
        for cut, threshold, gini in zip(
            self.cuts, self.thresholds, self.after["gini"], strict=True
        ):
            left = int((values <= cut).sum())
            sides = f"{left:,} to the left and {len(values) - left:,} to the right."
            change = f"Gini falls from {number(self.before['gini'])} to {number(gini)}."
            captions.append((f"{self.name} ≤ {threshold}:", f"{sides} {change}"))
        scores: list[Score] = [
            {
                "label": f"{name} after the cut",
                "values": [f"{impurity:.3f}" for impurity in self.after[criterion]],
                "primary": True,
            }
            for criterion, name in _CRITERION_NAMES.items()
        ]
        pane = chart_views.stack(self.strips(), self.curves()) if with_curves else self.strips()
        marks = [f"cut {at:,} of {len(self.cuts):,}" for at in range(1, len(self.cuts) + 1)]
        return views.AnimatedView(
            views.playback(np.arange(len(self.cuts)), start, even=True),
            views.headline("", "", scores),
            views.stage([pane], captions, marks, verb="Play"),
        )

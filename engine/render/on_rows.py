"""Scenes of a fitted model's trees that count given rows, with a histogram for each split."""

import math
from dataclasses import dataclass, replace

import numpy as np

from engine.caching import cached_property
from engine.data.reading.notes import quote
from engine.inspection.split_histograms import SplitHistogram, split_histograms
from engine.models.base import Estimator
from engine.models.checks import class_names
from engine.models.registry import family_of
from engine.native.arrays import Floats
from engine.problem.problem import Problem
from engine.render import palette
from engine.render.cards import Cards
from engine.render.model_summary import member_cards
from engine.render.names import short_names
from engine.render.phrasing import Phrasing
from engine.render.scene import tree_scene
from engine.render.view_types import Scene, SplitChart
from engine.render.wording import cell_text, counted, number, percent
from engine.tree.estimating import with_values_from
from engine.tree.routing import leaves_of
from engine.tree.structure import Tree
from engine.tree.timeline import Timeline

# Later splits of a very large tree get no histogram, which keeps a notebook small.
_MOST_HISTOGRAMS = 1500


@dataclass(frozen=True, eq=False)
class SceneMaker:
    """Draws a model's trees with the counts of some rows, and with their rates if it can."""

    model: Estimator
    features: Floats
    problem: Problem | None = None  # has the rows' target
    row: int | None = None  # the one row whose path and values are shown

    @cached_property
    def _phrasing(self) -> Phrasing:
        return Phrasing(self.model.schema_, self.features)

    def counted(self, tree: Tree, steps: Timeline, output: int) -> Scene:
        """Return the scene of one of the trees. A boosted tree adds to the score `output`."""
        ones = np.ones(len(self.features))
        truth = self.problem.perfect_outputs if self.problem else ones[:, None]
        observed = with_values_from(tree, self.features, truth, ones)
        cards = self._cards(replace(observed, value=tree.value), observed, output)
        scene = tree_scene(observed, cards, self._phrasing, steps)
        if self.row is not None:
            scene["pathsTo"] = leaves_of(tree, self.features[[self.row]]).tolist()
        return scene

    def with_histograms(self, tree: Tree, steps: Timeline, output: int) -> Scene:
        """Return that scene, in which each split has the histogram of its column."""
        scene, problem = self.counted(tree, steps, output), self.problem
        names = problem.classes if problem else ()
        classes = np.zeros(len(self.features), np.int64)
        if problem and names:
            classes = problem.target.astype(np.int64)
            colors = palette.class_colors(len(names), problem.positive)
            scene["histogramKeys"] = list(zip(names, colors, strict=True))
        else:
            scene["histogramKeys"] = [("rows", palette.NEUTRAL)]
        columns = self.model.schema_.columns
        found = split_histograms(tree, columns, self.features, classes, len(names) or 1)
        path = tree.path_to(scene["pathsTo"][0]) if "pathsTo" in scene else []
        for _, histogram in zip(range(_MOST_HISTOGRAMS), found, strict=False):
            chart = self._chart(tree, histogram, is_on_path=histogram.node in path)
            scene["nodes"][histogram.node]["chart"] = chart
        return scene

    def _cards(self, own: Tree, observed: Tree, output: int) -> Cards:
        """Return cards with the rows' rates, or with a boosted tree's steps. Tooltips have both."""
        if not (problem := self.problem):
            return member_cards(self.model, own, output)
        label = problem.positive if len(problem.classes) == 2 else None
        predicted = member_cards(self.model, own, output, problem.predicted_name, label)
        if family_of(self.model).additive:
            label = output if label is None else label
            for card, value in zip(predicted.faces, observed.value[:, label].tolist(), strict=True):
                card["detail"] += f". {self._observation(value, label)}"
            return predicted
        cards = member_cards(self.model, observed, output, problem.predicted_name, label)
        if title := cards.legend.get("title"):
            cards.legend["title"] = title.replace("training rows", "these rows")
        sizes = observed.nodes["rows"].tolist()
        for card, prediction, rows in zip(cards.faces, predicted.faces, sizes, strict=True):
            parts = prediction["title"], prediction["figure"]
            said = f"The tree predicts {' '.join(parts if predicted.title_first else parts[::-1])}."
            card["detail"] = f"{card['detail'].rstrip('.')}. {said}" if rows else said
            if not rows:
                card["figure"], card["bar"] = "–", [] if cards.class_view else [(0, 0, 0)]
        # The commonest class of these rows need not be the one that the tree predicts.
        return replace(cards, class_view=predicted.class_view)

    def _observation(self, value: float, label: int) -> str:
        if names := class_names(self.model):
            return f"Of these rows, {percent(value)} are {quote(names[label])}"
        return f"These rows have a mean of {number(value)}"

    def _chart(self, tree: Tree, histogram: SplitHistogram, is_on_path: bool) -> SplitChart:
        rule = tree.split_rule(histogram.node)
        column, edges = self.model.schema_.columns[rule.column], histogram.edges
        sides = self._phrasing.sides(rule, len(tree.children(histogram.node)))
        notes = [f"{counted(histogram.missing, 'row has', 'rows have')} no value."]
        notes = notes if histogram.missing else []
        if histogram.left_out:
            notes.append(
                f"{counted(histogram.left_out, 'rarer level is', 'rarer levels are')} left out."
            )
        chart: SplitChart = {
            "title": sides[0].values_text if len(sides) == 2 else sides[0].name,
            "counts": np.round(histogram.counts, 1).tolist(),
            "note": " ".join(notes),
        }
        if histogram.levels is not None:
            chart["levels"] = short_names([column.levels[at] for at in histogram.levels], 18)
            answers = rule.answers(histogram.levels.astype(np.float64))
            chart["cuts"] = (np.flatnonzero(np.diff(answers)) + 1).tolist()
        elif edges is not None:
            start, width = float(edges[0]), float(edges[1] - edges[0])
            cuts = filter(math.isfinite, rule.cuts or ())
            chart["cuts"] = [round((cut - start) / width, 3) for cut in cuts]
            # Whole numbers lie half a unit inside the edges.
            values = np.ceil(edges) if start % 1 == 0.5 and width >= 1 else edges
            every = max(1, math.ceil((len(edges) - 1) / 4))
            chart["ticks"] = [
                (round((value - start) / width, 3), cell_text(column, float(f"{value:.12g}")))
                for value in values[:-1:every].tolist()
            ]
        if self.row is not None and is_on_path:
            value = cell_text(column, self.features[self.row, rule.column])
            chart["note"] = f"In row {self.row:,}, {sides[0].name} is {value}. {chart['note']}"
        return chart

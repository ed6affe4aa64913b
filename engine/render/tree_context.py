"""A fitted tree, with what every telling of it needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.evaluation.scoring import ErrorCurve, tree_scores
from engine.problem.problem import Fit
from engine.render.phrasing import Phrasing
from engine.render.scene import Cards, Json, class_cards, mean_cards, tree_scene
from engine.render.wording import counted, number, percent, quoted
from engine.tree.conditions import branch_conditions
from engine.tree.routing import LeafAssignments, assign_leaves
from engine.tree.structure import Tree
from engine.tree.timeline import Timeline
from explorer.ui.presenters.pictures import value_range


def prediction_cards(fit: Fit, tree: Tree) -> Cards:
    if fit.problem.classes:
        return class_cards(
            tree.value, fit.problem.classes, threshold=getattr(fit.model, "threshold_", None)
        )
    return mean_cards(tree.value[:, 0], fit.problem.target_name, *value_range(fit))


@dataclass(frozen=True, eq=False)
class TreeContext:
    fit: Fit
    tree: Tree  # the model's, with or without its pruned branches

    @cached_property
    def assignments(self) -> LeafAssignments:
        return assign_leaves(self.tree, self.fit.features)

    @cached_property
    def phrasing(self) -> Phrasing:
        return Phrasing(self.fit.model.schema_, self.fit.features)

    @cached_property
    def cards(self) -> Cards:
        problem, cards = self.fit.problem, prediction_cards(self.fit, self.tree)
        if problem.is_weighted:
            note = "shares are weighted" if problem.classes else f"weighted {problem.target_name}"
            cards.legend["note"] = note
            for face, weight in zip(cards.faces, self.tree.nodes["weight"].tolist(), strict=True):
                face["detail"] = f"Weight {number(weight)}. {face['detail']}"
        return cards

    def scene(self, steps: Timeline) -> Json:
        return tree_scene(self.tree, self.cards, self.phrasing, steps)

    def errors(self, steps: Timeline) -> ErrorCurve:
        return tree_scores(
            self.fit.problem, self.tree, self.assignments, self.tree.value, steps
        ).error

    def column_name(self, node: int) -> str:
        return self.fit.model.schema_.columns[self.tree.split_column(node)].name

    def rows(self, node: int) -> str:
        return counted(self.tree.nodes["rows"][node], "row")

    def describe_split(self, node: int, longest: int = 200) -> str:
        """How the children of a split differ."""
        tree, problem, children = self.tree, self.fit.problem, self.tree.children(node)
        values, label = tree.value[children.start : children.stop], problem.positive
        if len(problem.classes) > 2:
            label = int(np.ptp(values, axis=0).argmax())
        subject = quoted(problem.classes[label]) if problem.classes else "the mean"
        subject = "by weight, " * problem.is_weighted + subject
        shown = [at for at, child in enumerate(children) if tree.nodes["rows"][child]]
        if is_wide := len(shown) > 2:
            shown = [extreme(shown, key=lambda at: values[at, label]) for extreme in (min, max)]
        figures = [
            percent(values[at, label])
            if problem.classes
            else self.cards.faces[children[at]]["figure"]
            for at in shown
        ]
        conditions = branch_conditions(tree, node)
        phrases = [self.phrasing.phrase(conditions[at]) for at in shown]
        edges = [str(p) if p.gaps == "or missing" else p.values_text for p in phrases]
        sides = [f"{figure} where {edge}" for figure, edge in zip(figures, edges, strict=True)]
        if is_wide:
            opening = f"over {len(children):,} branches, {subject} runs from "
            sentence, short = opening + " to ".join(sides), opening + " to ".join(figures)
        else:
            sentence = f"{subject} is {', and '.join(sides)}"
            short = f"{subject} is {' on one side, and '.join(figures)}"
            short += " on the other" * (len(figures) > 1)
        return f"{sentence if len(sentence) < longest else short}."

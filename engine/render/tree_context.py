"""A fitted tree together with what its views share: cards, wording, and each row's leaf."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.evaluation.scoring import ErrorCurve, tree_scores
from engine.models.threshold import threshold_of
from engine.problem.problem import Fit
from engine.render.phrasing import Phrasing
from engine.render.scene import Cards, class_cards, mean_cards, tree_scene
from engine.render.view_types import Scene
from engine.render.wording import counted, number, percent, quoted
from engine.tree.conditions import branch_conditions
from engine.tree.routing import LeafAssignments, assign_leaves
from engine.tree.structure import Tree
from engine.tree.timeline import Timeline


def value_range(fit: Fit) -> tuple[float, float]:
    """Return the ends of a numeric target's colour scale, which leaves out the extreme 2%."""
    target = fit.problem.target[fit.problem.training_rows]
    low, high = np.quantile(target, [0.01, 0.99], method="nearest")
    return (float(low), float(high)) if low < high else (float(target.min()), float(target.max()))


def prediction_cards(fit: Fit, tree: Tree) -> Cards:
    """Return the cards of a tree whose nodes predict the target: class shares, or means."""
    if fit.problem.classes:
        threshold = threshold_of(fit.model)
        return class_cards(tree.value, fit.problem.classes, threshold=threshold)
    return mean_cards(tree.value[:, 0], fit.problem.target_name, *value_range(fit))


@dataclass(frozen=True, eq=False)
class TreeContext:
    """A fitted tree, which computes once what several of its views need."""

    fit: Fit
    tree: Tree  # the model's, with or without its pruned branches

    @cached_property
    def assignments(self) -> LeafAssignments:
        """The leaves that the problem's rows reach."""
        return assign_leaves(self.tree, self.fit.features)

    @cached_property
    def phrasing(self) -> Phrasing:
        return Phrasing(self.fit.model.schema_, self.fit.features)

    @cached_property
    def cards(self) -> Cards:
        """The nodes' cards, which also give each node's weight if the rows are weighted."""
        problem = self.fit.problem
        cards = prediction_cards(self.fit, self.tree)
        if problem.is_weighted:
            note = "shares are weighted" if problem.classes else f"weighted {problem.target_name}"
            cards.legend["note"] = note
            for card, weight in zip(cards.faces, self.tree.nodes["weight"].tolist(), strict=True):
                card["detail"] = f"Weight {number(weight)}. {card['detail']}"
        return cards

    def scene(self, steps: Timeline) -> Scene:
        return tree_scene(self.tree, self.cards, self.phrasing, steps)

    def errors(self, steps: Timeline) -> ErrorCurve:
        """Return the training and held-out error of the tree as it stands at each step."""
        problem = self.fit.problem
        return tree_scores(problem, self.tree, self.assignments, self.tree.value, steps).error

    def column_name(self, node: int) -> str:
        """Return the name of the column that a node splits on."""
        return self.fit.model.schema_.columns[self.tree.split_column(node)].name

    def rows_text(self, node: int) -> str:
        """Return a node's size, such as "12 rows"."""
        return counted(self.tree.nodes["rows"][node], "row")

    def describe_split(self, node: int, longest: int = 200) -> str:
        """Return a sentence, starting in lower case, on how a split's children differ.

        Of more than two children it compares the extremes. It leaves out the conditions if they
        would make it `longest` characters or more.
        """
        tree, problem = self.tree, self.fit.problem
        children = tree.children(node)
        values = tree.value[children.start : children.stop]
        label = problem.positive
        if len(problem.classes) > 2:
            label = int(np.ptp(values, axis=0).argmax())
        subject = quoted(problem.classes[label]) if problem.classes else "the mean"
        if problem.is_weighted:
            subject = f"by weight, {subject}"
        shown = [at for at, child in enumerate(children) if tree.nodes["rows"][child]]
        if is_multiway := len(shown) > 2:
            shown = [extreme(shown, key=lambda at: values[at, label]) for extreme in (min, max)]
        if problem.classes:
            figures = [percent(values[at, label]) for at in shown]
        else:
            figures = [self.cards.faces[children[at]]["figure"] for at in shown]
        conditions = branch_conditions(tree, node)
        phrases = [self.phrasing.phrase(conditions[at]) for at in shown]
        edges = [str(p) if p.missing_text == "or missing" else p.values_text for p in phrases]
        sides = [f"{figure} where {edge}" for figure, edge in zip(figures, edges, strict=True)]
        if is_multiway:
            opening = f"over {len(children):,} branches, {subject} runs from "
            sentence = opening + " to ".join(sides)
            short = opening + " to ".join(figures)
        else:
            sentence = f"{subject} is {', and '.join(sides)}"
            short = f"{subject} is {' on one side, and '.join(figures)}"
            if len(figures) > 1:
                short += " on the other"
        return f"{sentence if len(sentence) < longest else short}."

"""One fitted tree, told as its growth or as its pruning."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from engine.analysis import timeline
from engine.analysis.problem import Fit
from engine.analysis.scoring import Curve, tree_scores
from engine.analysis.surface import Layer
from engine.analysis.timeline import Timeline
from engine.native.arrays import Ints
from engine.render import views
from engine.render.picture import picture, plane_for, value_range
from engine.render.scene import Cards, Json, class_cards, mean_cards, tree_scene
from engine.render.wording import STOP_REASONS, Phrasing, counted, number, percent, quoted
from engine.tree.conditions import edge_conditions
from engine.tree.pruning import pruning_path
from engine.tree.routing import leaves_of
from engine.tree.structure import Stop, Tree


@dataclass(frozen=True, eq=False)
class Told:
    """A fitted tree with what every telling of it needs."""

    fit: Fit

    @property
    def tree(self) -> Tree:
        return self.fit.model.grown_tree_

    @cached_property
    def leaves(self) -> Ints:
        return leaves_of(self.tree, self.fit.features)

    @cached_property
    def phrasing(self) -> Phrasing:
        return Phrasing(self.fit.model.schema_, self.fit.features)

    @cached_property
    def cards(self) -> Cards:
        problem = self.fit.problem
        if problem.classes:
            cards = class_cards(self.tree.value, problem.classes)
        else:
            cards = mean_cards(self.tree.value[:, 0], problem.target_name, *value_range(self.fit))
        if problem.is_weighted:
            note = "shares are weighted" if problem.classes else f"weighted {problem.target_name}"
            cards.legend["note"] = note
        return cards

    @cached_property
    def edges(self) -> dict[int, str]:
        conditions = edge_conditions(self.tree).items()
        return {child: str(self.phrasing.phrase(condition)) for child, condition in conditions}

    def errors(self, steps: Timeline) -> Curve:
        return tree_scores(self.fit.problem, self.tree, self.leaves, self.tree.value, steps).error

    def column_name(self, node: int) -> str:
        return self.fit.model.schema_.columns[self.tree.split_column(node)].name

    def rows(self, node: int) -> str:
        return counted(self.tree.nodes["rows"][node], "row")

    def contrast(self, node: int, longest: int = 200) -> str:
        """How the children of a split differ."""
        children, classes = self.tree.children(node), self.fit.problem.classes
        if classes:
            shares = self.tree.value[children.start : children.stop]
            label = self.fit.problem.positive
            if len(classes) > 2:
                label = int(np.ptp(shares, axis=0).argmax())
            subject, figures = quoted(classes[label]), [percent(s) for s in shares[:, label]]
        else:
            subject, figures = "the mean", [self.cards.faces[c]["figure"] for c in children]
        if self.fit.problem.is_weighted:
            subject = f"by weight, {subject}"
        sides = [f"{f} where {self.edges[c]}" for f, c in zip(figures, children, strict=True)]
        sentence = f"{subject} is {', and '.join(sides)}."
        if len(sentence) > longest:
            return f"{subject} is {' on one side, and '.join(figures)} on the other."
        return sentence


@dataclass(frozen=True, eq=False)
class TreeStory:
    told: Told
    timeline: Timeline
    playback: views.Playback
    headline: Json
    stage: Json
    errors: Json

    def picture(self, columns: tuple[int, ...]) -> Json:
        tree, plane = self.told.tree, plane_for(self.told.fit, columns)
        layer = Layer(tree, self.timeline, tree.value - tree.value[0])
        leaves = self.told.leaves[plane.rows].tolist()
        return picture(plane, [layer], tree.value[0], "none", leaves=leaves, outlined=True)


def growth_story(fit: Fit) -> TreeStory:
    told, problem = Told(fit), fit.problem
    steps = timeline.growth(told.tree, fit.model.pruned_)
    error = told.errors(steps)
    order = np.argsort(steps.split_from, kind="stable")[: steps.last].tolist()
    root = told.cards.faces[0]
    guess = (
        f"{quoted(root['title'])} for all" if problem.classes else f"their mean, {root['figure']}"
    )
    captions = [
        ("The root.", f"With no question asked of the {told.rows(0)}, it predicts {guess}.")
    ]
    captions += [
        (f"Split {step}.", f"{told.rows(node)} divide: {told.contrast(node)}")
        for step, node in enumerate(order, 1)
    ]
    marks = [f"split {step:,} of {steps.last:,}" for step in range(steps.last + 1)]
    if steps.last:
        among = (
            ""
            if fit.model.growth_.columns_per_split >= fit.model.n_features_in_
            else " of those drawn"
        )
        title = (
            f"{quoted(told.column_name(0))} tells most{among} about {quoted(problem.target_name)}"
        )
        sentence = told.contrast(0, longest=100)
        sentence = sentence[0].upper() + sentence[1:]
    else:
        title, sentence = _no_split(told)
    return _story(told, steps, steps.last, error, (title, sentence), captions, marks, "Play")


def pruning_story(fit: Fit, alpha: float = 0.0) -> TreeStory:
    """Opens at `alpha`."""
    told = Told(fit)
    steps, alphas = timeline.pruning(told.tree, pruning_path(told.tree))
    leaves = steps.leaf_counts
    marks = ["α = 0", *(f"α = {number(value)}" if value else "α above 0" for value in alphas[1:])]
    captions = [
        ("α = 0.", "The tree as grown. Raise α, the price of a leaf, to cut weak branches.")
    ]
    # A step's own cuts are the nodes that it turns into leaves.
    cut = np.flatnonzero((steps.leaf_from > 0) & (steps.leaf_from < steps.leaf_until))
    cut = cut[np.argsort(steps.leaf_from[cut], kind="stable")]
    by_step = np.split(cut, np.searchsorted(steps.leaf_from[cut], np.arange(2, steps.last + 1)))
    for step, nodes in zip(range(1, steps.last + 1), by_step, strict=False):
        node = int(nodes[0])
        what = f"The split of {told.rows(node)} on {told.column_name(node)} no longer pays"
        if len(nodes) > 1:
            what = f"{len(nodes)} equally weak branches no longer pay"
        sizes = f"{leaves[step - 1]:,} leaves become {leaves[step]:,}"
        captions.append((f"{marks[step]}.", f"{what}: {sizes}."))
    start = int(np.searchsorted(alphas, alpha, side="right")) - 1 if alpha else 0
    error = told.errors(steps)
    best = steps.last - int(error.held_out[::-1].argmin())
    words = _pruning_finding(told, leaves, error, best) if steps.last else _no_split(told)
    return _story(told, steps, start, error, words, captions, marks, "Prune", best=best, whole=True)


def _story(
    told: Told,
    steps: Timeline,
    start: int,
    error: Curve,
    words: tuple[str, str],
    captions: list[tuple[str, str]],
    marks: list[str],
    verb: str,
    **chart: Any,
) -> TreeStory:
    problem, leaves = told.fit.problem, steps.leaf_counts
    pane = {"scene": tree_scene(told.tree, told.cards, told.phrasing, steps)}
    return TreeStory(
        told,
        steps,
        views.playback(leaves, start),
        views.headline(*words, views.scores(problem, error, "leaves", leaves)),
        views.stage([pane], captions, marks, verb=verb),
        views.error_curves(problem, error, leaves, **chart),
    )


def _pruning_finding(told: Told, leaves: Ints, curve: Curve, best: int) -> tuple[str, str]:
    problem, error = told.fit.problem, curve.held_out
    whole, pruned = views.score_texts(problem, error[[0, best]])
    measure = "accuracy" if problem.classes else "RMSE"
    if best == 0:
        sentence = f"Held-out {measure} is {whole} for the whole tree, and any pruning worsens it."
        return f"All {leaves[0]:,} leaves earn their place", sentence
    verb = "do" if leaves[best] > 1 else "does"
    compared = "better than" if error[best] < error[0] else "as well as"
    size = counted(leaves[best], "leaf", "leaves")
    title = f"{size} {verb} {compared} {leaves[0]:,} on held-out rows"
    return (
        title,
        f"Held-out {measure} is {pruned} at that size (ringed), and {whole} for the whole tree.",
    )


def _no_split(told: Told) -> tuple[str, str]:
    stop = Stop(told.tree.nodes["stop"][0]) or Stop.PRUNED
    remedies = {
        Stop.SPLIT_SIZE: "Lower Split size.",
        Stop.LEAF_SIZE: "Lower Leaf size.",
        Stop.LEAF_WEIGHT: "Lower Leaf share.",
        Stop.SMALL_GAIN: "Lower Least gain.",
        Stop.PRUNED: "Lower Pruning α.",
    }
    remedy = remedies.get(stop, "Pick another target or table.")
    return f"The {told.rows(0)} cannot be split", f"{STOP_REASONS[stop]} {remedy}"

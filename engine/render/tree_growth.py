"""The animation of a fitted tree's growth: a step for each split, with its caption and scores."""

from dataclasses import dataclass

import numpy as np

from engine.evaluation.scoring import ErrorCurve, model_error
from engine.problem.problem import Fit
from engine.render import views
from engine.render.tree_context import TreeContext
from engine.render.view_types import Caption, HeadlineView, Score, StageView
from engine.render.wording import STOP_REASONS, counted
from engine.tree import timeline
from engine.tree.structure import Mark, StopReason
from engine.tree.timeline import Timeline

# Pruned nodes are drawn faintly, unless there are so many that they would slow the canvas down.
_MAX_PRUNED_NODES_SHOWN = 120
# What to try when the root is not split, for each reason.
_REMEDIES = {
    StopReason.SPLIT_SIZE: "Lower Split size.",
    StopReason.LEAF_SIZE: "Lower Leaf size.",
    StopReason.LEAF_WEIGHT: "Lower the least size or share of a branch.",
    StopReason.SPLIT_WEIGHT: "Lower Branch size.",
    StopReason.SMALL_GAIN: "Lower the least gain, or split it by hand.",
    StopReason.NOT_SIGNIFICANT: "Raise the two p-values.",
    StopReason.NO_FEWER_ERRORS: "Raise Depth.",
    StopReason.MAX_LEAVES: "Raise Most leaves.",
    StopReason.PRUNED: "Prune less to keep a split.",
}


@dataclass(frozen=True, eq=False)
class GrowthAnimation:
    """The views of a tree's growth, and the timeline and errors that they were made from."""

    context: TreeContext
    timeline: Timeline
    error: ErrorCurve
    playback: views.Playback
    headline: HeadlineView
    stage: StageView


@dataclass(frozen=True)
class TreeScores:
    """A finished tree's scores as text, to be shown beside those of another model."""

    held_out: str
    training: str
    leaves: int

    @classmethod
    def of(cls, fit: Fit) -> "TreeScores":
        error = model_error(fit)
        errors = np.append(error.held_out, error.training)
        held_out, training = views.score_texts(fit.problem, errors)
        return cls(held_out, training, fit.model.get_n_leaves())

    def score(self, label: str) -> Score:
        """Return the held-out score for a headline, with the other figures in its tooltip."""
        size = counted(self.leaves, "leaf", "leaves")
        help = f"The held-out score of this tree of {size}. In training: {self.training}."
        return {"label": label, "values": [self.held_out], "help": help}


def growth_animation(
    fit: Fit, automatic: TreeScores | None = None, *, shows_pruned: bool = True
) -> GrowthAnimation:
    """Return the growth of a fitted single tree, paused at its last split.

    If the tree was edited or pruned, `automatic` gives the scores of the tree that the settings
    alone would grow, for comparison. With `shows_pruned`, the branches that were cut are drawn
    faintly, and the nodes are then numbered as in the grown tree.
    """
    model = fit.model
    shows_pruned &= len(model.grown_tree_) - len(model.tree_) <= _MAX_PRUNED_NODES_SHOWN
    context = TreeContext(fit, model.grown_tree_ if shows_pruned else model.tree_)
    steps = timeline.growth(context.tree, model.pruned_ if shows_pruned else None)
    error = context.errors(steps)
    scores = views.scores(fit.problem, error, "leaves", steps.leaf_counts)
    if automatic:
        scores.insert(1, automatic.score("automatic"))
    title, sentence = _first_split_headline(context) if steps.last else no_split_headline(context)
    marks = [f"split {step:,} of {steps.last:,}" for step in range(steps.last + 1)]
    return GrowthAnimation(
        context,
        steps,
        error,
        views.playback(steps.leaf_counts, steps.last),
        views.headline(title, sentence, scores),
        views.stage(
            [{"scene": context.scene(steps)}], _captions(context, steps), marks, verb="Play"
        ),
    )


def _captions(context: TreeContext, steps: Timeline) -> list[Caption]:
    """Return the caption of the bare root, and then that of each split."""
    root, rows = context.cards.faces[0], context.rows_text(0)
    problem = context.fit.problem
    if problem.classes:
        predicted = (context.cards.class_view or context.cards).faces[0]["title"]
        share = f"{root['figure']}{' by weight' if problem.is_weighted else ''}"
        opening = (
            f"Of all {rows}, {share} are {context.class_text(root['title'])}. With no split, the "
            f"tree predicts {context.class_text(predicted)} for every row."
        )
    else:
        prediction = f"the {context.statistic} of all {rows}, {root['figure']}"
        opening = f"With no split, the tree predicts {prediction}."
    order = np.argsort(steps.split_from, kind="stable")[: steps.last].tolist()
    splits = [
        (
            f"Split {step}",
            f"divides {context.rows_text(node)} by {context.column_text(node)}. "
            + context.describe_split(node, longest=150),
        )
        for step, node in enumerate(order, 1)
    ]
    return [("The root.", opening), *splits]


def _first_split_headline(context: TreeContext) -> tuple[str, str]:
    """Return a title and a sentence about the root's split."""
    is_edited = context.tree.nodes["mark"][0] == Mark.BY_HAND
    subject = "The first split, which you chose," if is_edited else "The first split"
    return f"{subject} is on {context.column_text(0)}", context.describe_split(0, longest=110)


def no_split_headline(context: TreeContext) -> tuple[str, str]:
    """Return a title and a sentence that say why the tree is a single leaf, and what to try."""
    rows = context.rows_text(0)
    stop = StopReason(context.tree.nodes["stop"][0]) or StopReason.PRUNED
    if stop == StopReason.BY_HAND or context.tree.nodes["mark"][0] == Mark.BY_HAND:
        return f"The tree is one leaf of {rows}", "Split it under Edit, on the Grow page."
    remedy = _REMEDIES.get(stop, "Pick another target or table.")
    verb = "are left unsplit" if stop == StopReason.PRUNED else "cannot be split"
    return f"The {rows} {verb}", f"{STOP_REASONS[stop]} {remedy}"

"""One fitted tree as views on one playback, and the telling of its growth."""

from dataclasses import dataclass

import numpy as np

from engine.evaluation.scoring import ErrorCurve, model_error
from engine.problem.problem import Fit
from engine.render import views
from engine.render.scene import Json
from engine.render.tree_context import TreeContext
from engine.render.wording import STOP_REASONS, counted, quoted
from engine.tree import timeline
from engine.tree.structure import Mark, StopReason
from engine.tree.timeline import Timeline
from explorer.ui.presenters.pictures import feature_plane, tree_picture

# More ghosts than this would only slow down the showing of the tree that is left.
_MOST_GHOSTS = 120


@dataclass(frozen=True, eq=False)
class TreePresenter:
    context: TreeContext
    timeline: Timeline
    playback: views.Playback
    headline: Json
    stage: Json
    errors: Json

    def picture(self, columns: tuple[int, ...]) -> Json:
        tree, plane = self.context.tree, feature_plane(self.context.fit, columns)
        leaves = self.context.assignments.heaviest[plane.rows].tolist()
        return tree_picture(plane, tree, self.timeline) | {"leaves": leaves}


@dataclass(frozen=True)
class TreeScores:
    """A finished tree's scores, as text."""

    held_out: str
    training: str
    leaves: int

    @classmethod
    def of(cls, fit: Fit) -> "TreeScores":
        error = model_error(fit)
        held_out, training = views.score_texts(
            fit.problem, np.append(error.held_out, error.training)
        )
        return cls(held_out, training, fit.model.get_n_leaves())

    def score(self, label: str) -> Json:
        """To stand beside another model's scores."""
        size = counted(self.leaves, "leaf", "leaves")
        help = f"The held-out score of this tree of {size}. In training: {self.training}."
        return {"label": label, "values": [self.held_out], "help": help}


def growth_presenter(fit: Fit, automatic: TreeScores | None = None) -> TreePresenter:
    """`automatic` is the tree of the settings alone, if this one was edited or pruned."""
    model, problem = fit.model, fit.problem
    has_ghosts = len(model.grown_tree_) - len(model.tree_) <= _MOST_GHOSTS
    context = TreeContext(fit, model.grown_tree_ if has_ghosts else model.tree_)
    steps = timeline.growth(context.tree, model.pruned_ if has_ghosts else None)
    error, leaves = context.errors(steps), steps.leaf_counts
    order = np.argsort(steps.split_from, kind="stable")[: steps.last].tolist()
    root = context.cards.faces[0]
    guess = (
        f"{quoted(root['title'])} for all" if problem.classes else f"their mean, {root['figure']}"
    )
    captions = [
        ("The root.", f"With no question asked of the {context.rows(0)}, it predicts {guess}.")
    ]
    captions += [
        (f"Split {step}.", f"{context.rows(node)} divide: {context.describe_split(node)}")
        for step, node in enumerate(order, 1)
    ]
    marks = [f"split {step:,} of {steps.last:,}" for step in range(steps.last + 1)]
    scores = views.scores(problem, error, "leaves", leaves)
    if automatic:
        scores.insert(1, automatic.score("automatic"))
    return TreePresenter(
        context,
        steps,
        views.playback(leaves, steps.last),
        views.headline(
            *(_first_split(context) if steps.last else no_split_headline(context)), scores
        ),
        views.stage([{"scene": context.scene(steps)}], captions, marks, verb="Play"),
        error_curves(context, error, steps),
    )


def error_curves(context: TreeContext, error: ErrorCurve, steps: Timeline) -> Json:
    problem, leaves = context.fit.problem, steps.leaf_counts
    lines = views.held_out_and_training(error)
    return views.error_curves(problem, "leaves", leaves, lines, log=views.has_many_steps(leaves))


def _first_split(context: TreeContext) -> tuple[str, str]:
    column, target = quoted(context.column_name(0), 26), quoted(context.fit.problem.target_name, 20)
    among = " of those drawn" * bool(getattr(context.fit.model, "max_features", None))
    title = f"{column} tells most{among} about {target}"
    if context.tree.nodes["mark"][0]:
        title = f"The first question about {target} is on {column}"
    sentence = context.describe_split(0, longest=100)
    return title, sentence[0].upper() + sentence[1:]


def no_split_headline(context: TreeContext) -> tuple[str, str]:
    stop = StopReason(context.tree.nodes["stop"][0]) or StopReason.PRUNED
    if stop == StopReason.BY_HAND or context.tree.nodes["mark"][0] == Mark.BY_HAND:
        return f"A bare root of {context.rows(0)}", "Split it under Edit, on the Grow page."
    remedies = {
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
    remedy = remedies.get(stop, "Pick another target or table.")
    verb = "are left unsplit" if stop == StopReason.PRUNED else "cannot be split"
    return f"The {context.rows(0)} {verb}", f"{STOP_REASONS[stop]} {remedy}"

"""One fitted tree as views on one playback, and the telling of its growth."""

from dataclasses import dataclass

import numpy as np

from engine.analysis.problem import Fit
from engine.analysis.scoring import Curve, model_error
from engine.render import views
from engine.render.picture import plane_for, tree_picture
from engine.render.scene import Json
from engine.render.told import Told
from engine.render.wording import STOP_REASONS, counted, quoted
from engine.tree import timeline
from engine.tree.structure import Mark, Stop
from engine.tree.timeline import Timeline

# More ghosts than this would only slow down the showing of the tree that is left.
_MOST_GHOSTS = 120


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
        leaves = self.told.landings.heaviest[plane.rows].tolist()
        return tree_picture(plane, tree, self.timeline) | {"leaves": leaves}


@dataclass(frozen=True)
class Standing:
    """A finished tree's scores, as text."""

    held_out: str
    training: str
    leaves: int

    @classmethod
    def of(cls, fit: Fit) -> "Standing":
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


def growth_story(fit: Fit, automatic: Standing | None = None) -> TreeStory:
    """`automatic` is the tree of the settings alone, if this one was edited or pruned."""
    model, problem = fit.model, fit.problem
    has_ghosts = len(model.grown_tree_) - len(model.tree_) <= _MOST_GHOSTS
    told = Told(fit, model.grown_tree_ if has_ghosts else model.tree_)
    steps = timeline.growth(told.tree, model.pruned_ if has_ghosts else None)
    error, leaves = told.errors(steps), steps.leaf_counts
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
    scores = views.scores(problem, error, "leaves", leaves)
    if automatic:
        scores.insert(1, automatic.score("automatic"))
    return TreeStory(
        told,
        steps,
        views.playback(leaves, steps.last),
        views.headline(*(_first_split(told) if steps.last else no_split(told)), scores),
        views.stage([{"scene": told.scene(steps)}], captions, marks, verb="Play"),
        error_curves(told, error, steps),
    )


def error_curves(told: Told, error: Curve, steps: Timeline) -> Json:
    problem, leaves = told.fit.problem, steps.leaf_counts
    lines = views.both_series(error)
    return views.error_curves(problem, "leaves", leaves, lines, log=views.is_long(leaves))


def _first_split(told: Told) -> tuple[str, str]:
    column, target = quoted(told.column_name(0), 26), quoted(told.fit.problem.target_name, 20)
    among = " of those drawn" * bool(getattr(told.fit.model, "max_features", None))
    title = f"{column} tells most{among} about {target}"
    if told.tree.nodes["mark"][0]:
        title = f"The first question about {target} is on {column}"
    sentence = told.contrast(0, longest=100)
    return title, sentence[0].upper() + sentence[1:]


def no_split(told: Told) -> tuple[str, str]:
    stop = Stop(told.tree.nodes["stop"][0]) or Stop.PRUNED
    if stop == Stop.BY_HAND or told.tree.nodes["mark"][0] == Mark.BY_HAND:
        return f"A bare root of {told.rows(0)}", "Split it under Edit, on the Grow page."
    remedies = {
        Stop.SPLIT_SIZE: "Lower Split size.",
        Stop.LEAF_SIZE: "Lower Leaf size.",
        Stop.LEAF_WEIGHT: "Lower the least size or share of a branch.",
        Stop.SPLIT_WEIGHT: "Lower Branch size.",
        Stop.SMALL_GAIN: "Lower the least gain, or split it by hand.",
        Stop.NOT_SIGNIFICANT: "Raise the two p-values.",
        Stop.NO_FEWER_ERRORS: "Raise Depth.",
        Stop.MAX_LEAVES: "Raise Most leaves.",
        Stop.PRUNED: "Prune less to keep a split.",
    }
    remedy = remedies.get(stop, "Pick another target or table.")
    verb = "are left unsplit" if stop == Stop.PRUNED else "cannot be split"
    return f"The {told.rows(0)} {verb}", f"{STOP_REASONS[stop]} {remedy}"

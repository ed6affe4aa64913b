"""Views of a fitted model that need none of its rows: its trees or formula, leaves and importances.

They make up `engine.to_html` and a model's display in a notebook.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from engine.data.reading.notes import quote
from engine.inspection.importance import gain_shares
from engine.inspection.segments import leaf_rules
from engine.models.base import Estimator
from engine.models.checks import class_names, measure_of, narrow
from engine.models.formula import Formula
from engine.models.registry import family_of
from engine.models.single_tree import SingleTree
from engine.models.threshold import threshold_of
from engine.problem.task_spec import guess_positive
from engine.render import palette, views
from engine.render.cards import (
    Cards,
    ColorScale,
    class_cards,
    mean_cards,
    rate_cards,
    rate_title,
    step_cards,
)
from engine.render.intervals import interval_table
from engine.render.mars_text import weighted_term_text
from engine.render.phrasing import Phrasing
from engine.render.scene import tree_scene
from engine.render.segments import MAX_SEGMENTS_LISTED, lift_text, rule_chips, surrogate_footnote
from engine.render.view_types import (
    HeadlineView,
    IntervalRow,
    IntervalView,
    Scene,
    SheetView,
)
from engine.render.wording import count_text, counted, isolated, number, percent
from engine.tree import timeline
from engine.tree.structure import Tree

# These limits keep the page small.
_MAX_ENSEMBLE_NODES = 12_000
_MAX_MEMBER_SPLITS = 150
_MAX_COLUMNS = 20

# Makes the scene of a tree, given its timeline and the score that it adds to.
SceneOf = Callable[[Tree, timeline.Timeline, int], Scene]


def model_overview(
    model: Estimator, scene_of: SceneOf | None = None, first_tree: int = 0
) -> views.AnimatedView:
    """Return a model's main view: its growth, its member trees, its formula or its members."""
    scene_of = scene_of or partial(model_scene, model)
    if family_of(model).single_tree:
        return _growth(narrow(model, SingleTree), scene_of)
    classes = class_names(model)
    task = f"Predicts one of {len(classes)} classes" if classes else "Predicts a number"
    formula = model.formula()
    parts = "leaves or terms" if formula is None else "terms" if formula.hinges else "leaves"
    headline = views.headline(
        type(model).__name__,
        f"{task} from {counted(model.n_features_in_, 'column')}.",
        [views.fixed_score(parts, f"{model.size():,}")],
    )
    if formula is None:
        members = views.sheet("Members", [[views.equations(*model.members_)]])
        return views.single_frame(headline, members)
    if formula.hinges:
        return views.single_frame(headline, _formula_sheet(model, formula))
    return _member_trees(model, formula, headline, scene_of, first_tree)


def leaves_view(model: Estimator) -> IntervalView:
    """Return a single tree's leaves as segments, with the figures of their training rows."""
    tree = model.tree_
    classes = class_names(model)
    phrasing = Phrasing.without_rows(model.schema_, tree)
    cards = member_cards(model, tree).faces
    predicted = model.decide(tree.value) if classes else None
    rows: list[IntervalRow] = []
    for segment, (node, rule) in enumerate(leaf_rules(tree).items(), 1):
        if segment > MAX_SEGMENTS_LISTED:
            break
        if predicted is None:
            label, prediction = 0, cards[node]["figure"]
        else:
            label = predicted[node]
            prediction = f"{classes[label]} {percent(tree.value[node, label])}"
        lift = lift_text(tree.value[node, label], tree.value[0, label])
        cells = [count_text(tree.nodes["rows"][node]), prediction, lift]
        rows.append({"name": str(segment), "chips": rule_chips(rule, phrasing), "cells": cells})
    note = "These are the training rows, which flatter a tree." + surrogate_footnote(rows)
    if tree.leaf_count > MAX_SEGMENTS_LISTED:
        note += f" The first {MAX_SEGMENTS_LISTED} of {tree.leaf_count:,} are listed."
    return interval_table(("Segment", "Rows", "Predicts", "Lift", ""), rows, None, note, wordy=True)


def importance_view(model: Estimator) -> SheetView:
    """Return the columns that account for most of the model's gain, with their shares of it."""
    shares = gain_shares(model)
    order = np.argsort(-shares, kind="stable")[: min(_MAX_COLUMNS, np.count_nonzero(shares))]
    cells = [(model.schema_.columns[at].name, percent(shares[at], 1)) for at in order]
    bars = views.compact_floats(shares[order] / (shares.max() or 1))
    return views.sheet("", [[views.number_table(("Column", "share"), cells, bars=bars)]])


def member_cards(
    model: Estimator,
    tree: Tree,
    output: int = 0,
    target: str = "",
    label: int | None = None,
) -> Cards:
    """Return the cards of one of the model's trees. A boosted tree adds to the score `output`.

    `target` is the target's name if that is known, and `label` the class whose rate is shown.
    """
    classes = class_names(model)
    values = tree.value[:, 0]
    if family_of(model).additive:
        adds_to = "the prediction" if model.link == "identity" else model.ensemble_.loss.score_label
        if classes:
            kind = "score" if model.link == "softmax" else "log-odds"
            scored = 1 if model.link == "logistic" else output
            adds_to = f"the {kind} of “{isolated(classes[scored])}”"
        cards = step_cards(values, float(np.abs(values).max()) or 1.0, adds_to, palette.ramp(2))
        return replace(cards, subject=target)
    rows = tree.nodes["rows"]
    if not classes:
        scale = ColorScale.of_nodes(values, rows, (float(values.min()), float(values.max())))
        statistic = measure_of(model).statistic
        title = f"{statistic.capitalize()} of {isolated(target) or 'the target'}"
        return mean_cards(values, target, scale, title, statistic)
    # An ensemble's threshold applies to its combined probability, not to any one tree's.
    threshold = threshold_of(model) if family_of(model).single_tree else None
    if label is None and len(classes) == 2:
        label = _likely_positive(model)
    by_class = class_cards(tree.value, classes, target, 1 if label is None else label, threshold)
    if label is None:
        return by_class
    rates, name = tree.value[:, label], classes[label]
    is_weighted = not np.allclose(tree.nodes["weight"], rows)
    scale = ColorScale.of_nodes(rates, rows, (0, 1))
    return rate_cards(by_class, rates, name, scale, rate_title(name, is_weighted))


def _likely_positive(model: Estimator) -> int:
    """Return the class that a model's threshold is for, or else guess it as the app does."""
    if threshold := threshold_of(model):
        return threshold.label
    first = model.tree_ if family_of(model).single_tree else model.tree(0)
    return guess_positive(
        class_names(model), (first.value[0] * first.nodes["rows"][0]).round().astype(np.int64)
    )


def model_scene(
    model: Estimator,
    tree: Tree,
    steps: timeline.Timeline,
    output: int = 0,
    target: str = "",
    label: int | None = None,
) -> Scene:
    """Return the scene of one of the model's trees. The last three are as in `member_cards`."""
    phrasing = Phrasing.without_rows(model.schema_, tree)
    scene = tree_scene(tree, member_cards(model, tree, output, target, label), phrasing, steps)
    scene["hasSegments"] = family_of(model).single_tree
    return scene


def _growth(model: SingleTree, scene_of: SceneOf) -> views.AnimatedView:
    """Return a single tree's growth, with a step for each split."""
    tree = model.tree_
    steps = timeline.growth(tree)
    scene = scene_of(tree, steps, 0)
    sizes = [node["rows"] for node in scene["nodes"]]
    captions = [("The root.", f"It holds {counted(sizes[0], 'row')}.")]
    for step, node in enumerate(tree.split_order.tolist(), 1):
        name = quote(model.schema_.columns[tree.split_column(node)].name)
        captions.append((f"Split {step}", f"divides {counted(sizes[node], 'row')} by {name}."))
    marks = [f"split {step:,} of {steps.last:,}" for step in range(steps.last + 1)]
    leaves = views.count_score("leaves", steps.leaf_counts.tolist())
    return views.AnimatedView(
        views.playback(steps.leaf_counts, steps.last),
        views.headline(type(model).__name__, f"Fitted to {counted(sizes[0], 'row')}.", [leaves]),
        views.stage([{"scene": scene}], captions, marks, verb="Play"),
    )


def member_tree(model: Estimator, formula: Formula, at: int) -> Tree:
    """Return an ensemble's tree as it is shown: with its steps, or with its own predictions."""
    return formula.members[at].tree if family_of(model).additive else model.tree(at)


def _member_trees(
    model: Estimator, formula: Formula, headline: HeadlineView, scene_of: SceneOf, first: int
) -> views.AnimatedView:
    """Return an ensemble's trees from `first` on, one for each step, while the page stays small."""
    scenes: list[Scene] = []
    captions = []
    nodes = 0
    for at, member in enumerate(formula.members[first:], first):
        whole = member_tree(model, formula, at)
        tree = whole.first_splits(_MAX_MEMBER_SPLITS)
        nodes += len(tree)
        if nodes > _MAX_ENSEMBLE_NODES and scenes:
            break
        scenes.append(scene_of(tree, timeline.whole(tree), member.output))
        caption = f"{counted(whole.leaf_count, 'leaf', 'leaves')}."
        if len(tree) < len(whole):
            caption += f" Its first {_MAX_MEMBER_SPLITS} splits are shown."
        captions.append((f"Tree {at + 1}.", caption))
    marks = [f"tree {first + at + 1} of {len(formula.members):,}" for at in range(len(scenes))]
    stage = views.stage([{"scenes": scenes}], captions, marks, verb="Play")
    return views.AnimatedView(views.playback(np.arange(len(scenes)), 0, even=True), headline, stage)


def _formula_sheet(model: Estimator, formula: Formula) -> SheetView:
    blocks = [views.equations(*lines) for lines in formula_lines(model, formula)]
    return views.sheet("Formula", [blocks]) | {"downloadable": True}


def formula_lines(model: Estimator, formula: Formula, target: str = "") -> list[list[str]]:
    """Return the sum of terms of a MARS or linear model, for each of its outputs."""
    hinges = formula.hinges
    assert hinges
    classes = class_names(model)
    subjects = [f"score of “{isolated(name)}”" for name in classes] or [
        isolated(target) or "prediction"
    ]
    if formula.link == "logistic":
        subjects = [f"log-odds of “{isolated(classes[1])}”"]
    sums = []
    for subject, start, slopes in zip(subjects, formula.start, hinges.coefficients.T, strict=True):
        lines = [
            weighted_term_text(slope, term, model.schema_)
            for slope, term in zip(slopes, hinges.terms, strict=True)
        ]
        sums.append([f"{subject} = {number(start, 4)}", *lines])
    return sums

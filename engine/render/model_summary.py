"""A fitted model shown from what it holds itself, with none of its rows at hand."""

from typing import Any

import numpy as np

from engine.data.cells.text import label_of
from engine.inspection.importance import gain_shares
from engine.inspection.segments import leaf_rules
from engine.models.additive import AdditiveModel
from engine.models.single_tree import SingleTree
from engine.render import palette, views
from engine.render.intervals import interval_table
from engine.render.phrasing import Phrasing
from engine.render.scene import Cards, Json, class_cards, mean_cards, step_cards, tree_scene
from engine.render.wording import count_text, counted, number, percent, quoted
from engine.tree import timeline
from engine.tree.structure import Tree
from explorer.features.apply.segment_views import MOST_LISTED, chips, lift_text, star_words
from explorer.ui.presenters.mars import term_text
from explorer.ui.presenters.static_view import fixed_score, single_frame

_MOST_NODES = 12_000  # over all the trees of an ensemble
_MOST_MEMBER_SPLITS = 150
_MOST_COLUMNS = 20


def _classes(model: Any) -> tuple[str, ...]:
    return tuple(map(label_of, getattr(model, "classes_", ())))


def _cards(model: Any, tree: Tree, output: int = 0) -> Cards:
    classes, values = _classes(model), tree.value[:, 0]
    if isinstance(model, AdditiveModel):
        adds_to = "the prediction"
        if classes:
            kind, label = ("log-odds", 1) if model.link == "logistic" else ("score", output)
            adds_to = f"the {kind} of {quoted(classes[label], 20)}"
        return step_cards(values, float(np.abs(values).max()) or 1.0, adds_to, palette.ramp(2))
    if classes:
        own_threshold = (
            getattr(model, "threshold_", None) if isinstance(model, SingleTree) else None
        )
        return class_cards(tree.value, classes, threshold=own_threshold)
    return mean_cards(values, "the target", float(values.min()), float(values.max()))


def _scene(model: Any, tree: Tree, steps: timeline.Timeline, output: int = 0) -> Json:
    phrasing = Phrasing.without_rows(model.schema_, tree)
    return tree_scene(tree, _cards(model, tree, output), phrasing, steps)


def _growth(model: Any) -> views.AnimatedView:
    tree, columns = model.tree_, model.schema_.columns
    steps, sizes = timeline.growth(tree), tree.nodes["rows"]
    captions = [("The root.", f"It holds {counted(sizes[0], 'row')}.")] + [
        (
            f"Split {step}.",
            f"{counted(sizes[node], 'row')} divide on "
            f"{quoted(columns[tree.split_column(node)].name)}.",
        )
        for step, node in enumerate(tree.split_order.tolist(), 1)
    ]
    marks = [f"split {step:,} of {steps.last:,}" for step in range(steps.last + 1)]
    leaves = {"label": "leaves", "values": [f"{count:,}" for count in steps.leaf_counts.tolist()]}
    return views.AnimatedView(
        views.playback(steps.leaf_counts, steps.last),
        views.headline(type(model).__name__, f"Fitted to {counted(sizes[0], 'row')}.", [leaves]),
        views.stage([{"scene": _scene(model, tree, steps)}], captions, marks, verb="Play"),
    )


def _members(model: Any, headline: Json) -> views.AnimatedView:
    """The first trees, as many as keep the page small."""
    members, scenes, captions, nodes = model.formula().members, list[Json](), [], 0
    for at, member in enumerate(members):
        whole = member.tree if isinstance(model, AdditiveModel) else model.tree(at)
        tree = whole.first_splits(_MOST_MEMBER_SPLITS)
        if (nodes := nodes + len(tree)) > _MOST_NODES and scenes:
            break
        scenes.append(_scene(model, tree, timeline.whole(tree), member.output))
        top = f" Its first {_MOST_MEMBER_SPLITS} splits are shown." * (len(tree) < len(whole))
        captions.append((f"Tree {at + 1}.", f"{counted(whole.leaf_count, 'leaf', 'leaves')}.{top}"))
    marks = [f"tree {at + 1} of {len(members):,}" for at in range(len(scenes))]
    stage = views.stage([{"scenes": scenes}], captions, marks, verb="Play")
    return views.AnimatedView(views.playback(np.arange(len(scenes)), 0, even=True), headline, stage)


def model_overview(model: Any) -> views.AnimatedView:
    """Its trees to play, or its formula."""
    if isinstance(model, SingleTree):
        return _growth(model)
    formula, classes = model.formula(), _classes(model)
    task = f"Predicts one of {len(classes)} classes" if classes else "Predicts a number"
    sentence = f"{task} from {counted(model.n_features_in_, 'column')}."
    headline = views.headline(
        type(model).__name__, sentence, [fixed_score("leaves or terms", f"{model.size():,}")]
    )
    if formula is None:
        return single_frame(headline, views.sheet("Members", [[views.equations(*model.members_)]]))
    if not (hinges := formula.hinges):
        return _members(model, headline)
    subjects = [f"score of {quoted(name)}" for name in classes] or ["prediction"]
    if formula.link == "logistic":
        subjects = [f"log-odds of {quoted(classes[1])}"]
    names, sums = [term_text(term, model.schema_) for term in hinges.terms], []
    for subject, start, slopes in zip(subjects, formula.start, hinges.coefficients.T, strict=True):
        terms = (
            f"{'+−'[int(s < 0)]} {number(abs(s), 4)} × {n}"
            for s, n in zip(slopes, names, strict=True)
        )
        sums.append(views.equations(f"{subject} = {number(start, 4)}", *terms))
    return single_frame(headline, views.sheet("Formula", [sums]))


def leaves_view(model: Any) -> Json:
    """A single tree's segments, as its training rows filled them."""
    tree, classes = model.tree_, _classes(model)
    phrasing, rows = Phrasing.without_rows(model.schema_, tree), []
    faces, decided = _cards(model, tree).faces, model.decide(tree.value) if classes else None
    for at, (node, rule) in enumerate(leaf_rules(tree).items(), 1):
        if at > MOST_LISTED:
            break
        label = 0 if decided is None else decided[node]
        said = (
            f"{classes[label]} {percent(tree.value[node, label])}"
            if classes
            else faces[node]["figure"]
        )
        cells = [
            count_text(tree.nodes["rows"][node]),
            said,
            lift_text(*tree.value[[node, 0], label]),
        ]
        rows.append({"name": str(at), "chips": chips(rule, phrasing), "cells": cells})
    note = "These are the training rows, which flatter a tree." + star_words(rows)
    note += f" The first {MOST_LISTED} of {tree.leaf_count:,} are listed." * (
        tree.leaf_count > MOST_LISTED
    )
    return interval_table(("Segment", "Rows", "Predicts", "Lift", ""), rows, None, note, wordy=True)


def importance_view(model: Any) -> Json:
    shares, columns = gain_shares(model), model.schema_.columns
    order = np.argsort(-shares, kind="stable")[: min(_MOST_COLUMNS, np.count_nonzero(shares))]
    cells = [(columns[at].name, percent(shares[at], 1)) for at in order]
    bars = views.compact_floats(shares[order] / (shares.max() or 1))
    return views.sheet("", [[views.number_table(("Column", "share"), cells, bars=bars)]])

"""Turns a tree into a scene: the plain data that the canvas and the static layout both draw."""

from collections import defaultdict

import numpy as np

from engine import progress
from engine.native.arrays import Floats
from engine.render.cards import Cards
from engine.render.names import short_names
from engine.render.phrasing import LONGEST_TOOLTIP, Phrasing
from engine.render.view_types import CardFace, CardView, MissingValues, Scene, SceneNode
from engine.render.wording import STOP_REASONS, count_text, counted
from engine.tree.conditions import Condition, edge_conditions
from engine.tree.level_sets import bits_of
from engine.tree.structure import Mark, StopReason, Tree
from engine.tree.timeline import Timeline

# For each way of marking a node, the name of its icon and what the icon means.
_MARKS = {Mark.BY_HAND: ("pencil", "Set by an edit"), Mark.RAISED: ("raised", "Raised from below")}
_LONGEST_TITLE = 24
# An edge mentions its missing values in words if they are this share of its parent's rows.
_SIZEABLE_SHARE = 0.1


def tree_scene(
    tree: Tree,
    cards: Cards,
    phrasing: Phrasing,
    timeline: Timeline,
    missing_rows: Floats | None = None,
) -> Scene:
    """Return the scene of a tree: each node's card, edge label, and steps in the timeline.

    `missing_rows` counts, for each node, its training rows with no value for its parent's split.
    """
    split_numbers = np.zeros(len(tree), np.int64)
    split_numbers[tree.split_order] = np.arange(1, len(tree.split_order) + 1)
    by_node = zip(
        tree.nodes["parent"].tolist(),
        tree.nodes["rows"].round(1).tolist(),
        tree.nodes["stop"].tolist(),
        split_numbers.tolist(),
        timeline.split_from.tolist(),
        timeline.split_until.tolist(),
        strict=True,
    )
    nodes: list[SceneNode] = [
        {
            **card,
            "parent": parent,
            "rows": rows,
            "stop": stop,
            "number": split_number,
            "splitFrom": split_from,
            "splitUntil": split_until,
        }
        for card, (parent, rows, stop, split_number, split_from, split_until) in zip(
            cards.faces, by_node, strict=True
        )
    ]
    _label_edges(nodes, tree, phrasing, missing_rows)
    for node in np.flatnonzero(tree.nodes["mark"]).tolist():
        nodes[node]["mark"] = _MARKS[tree.nodes["mark"][node]]
    reasons = [STOP_REASONS.get(stop, "") for stop in StopReason]
    scene: Scene = {
        **_card_view(cards),
        "nodes": nodes,
        "reasons": reasons,
        "subject": cards.subject,
    }
    if other := cards.class_view:
        faces: list[CardFace] = [
            {
                "title": one["title"],
                "figure": one["figure"],
                "color": one["color"],
                "bar": one["bar"],
            }
            for one in other.faces
        ]
        scene["classView"] = {**_card_view(other), "faces": faces}
        if remark := cards.legend.get("remark"):
            scene["classView"]["legend"] = other.legend | {"remark": remark}
    return scene


def _card_view(cards: Cards) -> CardView:
    """Return what the cards share. A class's short name differs from those of all the classes."""
    keys = [name for name, _ in cards.legend.get("keys", ())]
    titles = list(dict.fromkeys([*keys, *(card["title"] for card in cards.faces)]))
    pairs = zip(titles, short_names(titles, _LONGEST_TITLE), strict=True)
    return {
        "colors": cards.colors,
        "legend": cards.legend,
        "titleFirst": cards.title_first,
        "shortTitles": {title: short for title, short in pairs if short != title},
    }


def _label_edges(
    nodes: list[SceneNode], tree: Tree, phrasing: Phrasing, missing_rows: Floats | None
) -> None:
    """Give each node but the root the label and the tooltip of the edge that leads to it."""
    conditions = edge_conditions(tree)
    arriving: dict[int, int] = defaultdict(int)  # a bit for each level that can reach a parent
    for child, condition in conditions.items():
        levels = bits_of(condition.levels or ()) | bits_of(condition.unrouted)
        arriving[nodes[child]["parent"]] |= levels
    for child, condition in progress.with_checkpoints(conditions.items()):
        node = nodes[child]
        phrase = phrasing.edge_phrase(condition, arriving[node["parent"]])
        node["edge"] = phrase.label
        whole = phrasing.edge_phrase(condition, arriving[node["parent"]], whole_names=True)
        if whole != phrase:
            node["wholeEdge"] = whole.label
        node["rule"] = phrasing.phrase(condition, True, LONGEST_TOOLTIP).values_text
        if note := phrasing.missing_note(condition):
            is_marked = phrasing.has_missing(condition.column)
            missing: MissingValues = {"note": note, "marked": is_marked, "words": ""}
            if missing_rows is not None and (rows := float(missing_rows[child])):
                missing["note"] += f" It is missing in {counted(rows, 'training row')} here."
                if rows >= _SIZEABLE_SHARE * nodes[node["parent"]]["rows"]:
                    missing["words"] = _missing_words(condition, phrase.is_negated, rows)
            node["missing"] = missing


def _missing_words(condition: Condition, is_negated: bool, rows: float) -> str:
    """Write that an edge takes all the missing values, or how many of them it took."""
    if condition.surrogate or condition.missing_share < 1:
        return f"with {count_text(rows)} missing"
    return "or is missing" if is_negated else "or missing"

"""Turns a tree into a scene: the plain data that the canvas in the browser lays out and draws."""

from dataclasses import dataclass

import numpy as np

from engine.data.reading.labels import natural_key
from engine.models.threshold import Threshold
from engine.native.arrays import Floats
from engine.render import palette
from engine.render.phrasing import LONGEST_TOOLTIP, Phrasing
from engine.render.view_types import Card, Legend, Scene, SceneNode
from engine.render.wording import STOP_REASONS, digits_for, isolated, number, percent
from engine.tree.conditions import edge_conditions
from engine.tree.structure import Mark, StopReason, Tree
from engine.tree.timeline import Timeline

# For each way of marking a node, the name of its icon and what the icon means.
_MARKS = {Mark.BY_HAND: ("pencil", "Edited by hand"), Mark.RAISED: ("raised", "Raised from below")}


@dataclass(frozen=True)
class Cards:
    """The card of each node of a tree, with the colours that the cards index and their legend."""

    faces: list[Card]
    colors: list[str]
    legend: Legend


def class_cards(
    shares: Floats,
    classes: tuple[str, ...],
    rate_of: int | None = None,
    colors: list[str] | None = None,
    threshold: Threshold | None = None,
) -> Cards:
    """Return cards for a classification tree, from each node's shares of the classes.

    A card shows the share of its predicted class, or always that of the class `rate_of`.
    """
    cards: list[Card] = []
    ends = np.cumsum(shares, axis=1).round(3).tolist()
    for row, row_ends in zip(shares.tolist(), ends, strict=True):
        ranked = sorted(range(len(row)), key=row.__getitem__, reverse=True)
        # A threshold can make the less probable of two classes the predicted one.
        if threshold and (row[threshold.label] >= threshold.cutoff) != (
            ranked[0] == threshold.label
        ):
            ranked.reverse()
        shown = ranked[0] if rate_of is None else rate_of
        pieces = zip([0, *row_ends], row_ends, range(len(row)), strict=False)
        cards.append(
            {
                "title": classes[shown],
                "figure": percent(row[shown]),
                "color": ranked[0],
                "bar": [piece for piece in pieces if piece[1] > piece[0]],
                "detail": ", ".join(
                    f"{isolated(classes[k])} {percent(row[k])}" for k in ranked[:5] if row[k]
                ),
            }
        )
    colors = colors or palette.class_colors(len(classes))
    keys = sorted(zip(classes, colors, strict=True), key=lambda key: natural_key(key[0]))
    return Cards(cards, colors, {"keys": keys})


def mean_cards(means: Floats, name: str, low: float, high: float, title: str = "mean") -> Cards:
    """Return cards for a regression tree. Bar and colour place each mean from `low` to `high`."""
    colors = palette.ramp()
    digits = digits_for(np.array([low, high]))
    levels = np.clip((means - low) / ((high - low) or 1), 0, 1).round(3).tolist()
    cards: list[Card] = []
    for mean, level in zip(means.tolist(), levels, strict=True):
        shade = round(level * (len(colors) - 1))
        cards.append(
            {
                "title": title,
                "figure": number(mean, digits),
                "color": shade,
                "bar": [(0, max(level, 0.03), shade)],
                "detail": f"Predicts {name} = {number(mean, digits + 2)}",
            }
        )
    ends = number(low, digits), number(high, digits)
    return Cards(cards, colors, {"ramp": colors[::5], "ends": ends, "note": name})


def step_cards(steps: Floats, largest: float, adds_to: str, colors: list[str]) -> Cards:
    """Return cards for a boosted tree, each of whose leaves adds a step to a score.

    The bar runs from its middle to the left or right, and reaches its end for a step of size
    `largest`. The two `colors` are for negative and positive steps.
    """
    cards: list[Card] = []
    for step in steps.tolist():
        if abs(step) < 1e-9 * largest:
            figure, color = "0", 2
        elif step > 0:
            figure, color = f"+{number(step, 2)}", 1
        else:
            figure, color = number(step, 2), 0
        tip = round(0.5 + 0.5 * min(max(step / largest, -1), 1), 3)
        cards.append(
            {
                "title": "adds",
                "figure": figure,
                "color": color,
                "bar": [(min(tip, 0.495), max(tip, 0.505), color)],
                "detail": f"As a leaf it adds {figure} to {adds_to}",
            }
        )
    keys = [("lowers", colors[0]), ("raises", colors[1])]
    return Cards(cards, [*colors, palette.NEUTRAL], {"keys": keys, "note": adds_to})


def tree_scene(tree: Tree, cards: Cards, phrasing: Phrasing, timeline: Timeline) -> Scene:
    """Return the scene of a tree: each node's card, edge label, and steps in the timeline."""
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
    _label_edges(nodes, tree, phrasing)
    for node in np.flatnonzero(tree.nodes["mark"]).tolist():
        nodes[node]["mark"] = _MARKS[tree.nodes["mark"][node]]
    reasons = [STOP_REASONS.get(stop, "") for stop in StopReason]
    return {"nodes": nodes, "colors": cards.colors, "legend": cards.legend, "reasons": reasons}


def _label_edges(nodes: list[SceneNode], tree: Tree, phrasing: Phrasing) -> None:
    """Give each node but the root the label and the tooltip of the edge that leads to it."""
    conditions = edge_conditions(tree)
    phrases = {child: phrasing.phrase(condition) for child, condition in conditions.items()}
    # Siblings show the full text about missing values only if there is room for the longest.
    longest: dict[int, str] = {}
    for child, phrase in phrases.items():
        parent = nodes[child]["parent"]
        longest[parent] = max(longest.get(parent, ""), phrase.missing_text, key=len)
    for child, phrase in phrases.items():
        node = nodes[child]
        missing = [phrase.missing_text, phrase.short_missing_text, longest[node["parent"]]]
        node["edge"] = isolated(phrase.name), phrase.test, missing, phrase.short_test
        node["rule"] = str(phrasing.phrase(conditions[child], True, LONGEST_TOOLTIP))

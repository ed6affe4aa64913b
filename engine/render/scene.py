"""A tree as the plain data that the canvas draws. The browser only lays it out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.data.reading.labels import natural_key
from engine.models.base import Threshold
from engine.native.arrays import Floats
from engine.render import palette
from engine.render.phrasing import LONGEST_TOOLTIP, Phrasing
from engine.render.wording import (
    STOP_REASONS,
    digits_for,
    isolated,
    number,
    percent,
)
from engine.tree.conditions import edge_conditions
from engine.tree.structure import Mark, Stop, Tree
from engine.tree.timeline import Timeline

Json = dict[str, Any]

# An icon, and its words.
_MARKS = {Mark.BY_HAND: ("pencil", "Edited by hand"), Mark.RAISED: ("raised", "Raised from below")}


@dataclass(frozen=True)
class Cards:
    """What each node's card shows. A bar is a list of (from, to, colour index) pieces."""

    faces: list[Json]  # title, figure, color, bar, detail
    colors: list[str]
    legend: Json


def class_cards(
    shares: Floats,
    classes: tuple[str, ...],
    rate_of: int | None = None,
    colors: list[str] | None = None,
    threshold: Threshold | None = None,
) -> Cards:
    """The figure is the predicted class's share, or always that of the class `rate_of`."""
    faces = []
    ends = np.cumsum(shares, axis=1).round(3).tolist()
    for row, row_ends in zip(shares.tolist(), ends, strict=True):
        ranked = sorted(range(len(row)), key=row.__getitem__, reverse=True)
        if threshold and (row[threshold.label] >= threshold.bar) != (ranked[0] == threshold.label):
            ranked.reverse()
        shown = ranked[0] if rate_of is None else rate_of
        pieces = zip([0, *row_ends], row_ends, range(len(row)), strict=False)
        faces.append(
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
    return Cards(faces, colors, {"keys": keys})


def mean_cards(means: Floats, name: str, low: float, high: float, title: str = "mean") -> Cards:
    """The bar and the colour place each value between `low` and `high`."""
    colors, digits = palette.ramp(), digits_for(np.array([low, high]))
    levels = np.clip((means - low) / ((high - low) or 1), 0, 1).round(3).tolist()
    faces = []
    for mean, level in zip(means.tolist(), levels, strict=True):
        shade = round(level * (len(colors) - 1))
        faces.append(
            {
                "title": title,
                "figure": number(mean, digits),
                "color": shade,
                "bar": [(0, max(level, 0.03), shade)],
                "detail": f"Predicts {name} = {number(mean, digits + 2)}",
            }
        )
    ends = number(low, digits), number(high, digits)
    return Cards(faces, colors, {"ramp": colors[::5], "ends": ends, "note": name})


def step_cards(steps: Floats, largest: float, adds_to: str, colors: list[str]) -> Cards:
    """A boosted tree's steps, down or up from the middle of the bar, in these two colours."""
    faces = []
    for step in steps.tolist():
        is_up, tip = step > 0, round(0.5 + 0.5 * min(max(step / largest, -1), 1), 3)
        is_nothing = abs(step) < 1e-9 * largest
        figure = "0" if is_nothing else "+" * is_up + number(step, 2)
        faces.append(
            {
                "title": "adds",
                "figure": figure,
                "color": 2 if is_nothing else int(is_up),
                "bar": [(min(tip, 0.495), max(tip, 0.505), 2 if is_nothing else int(is_up))],
                "detail": f"As a leaf it adds {figure} to {adds_to}",
            }
        )
    keys = [("lowers", colors[0]), ("raises", colors[1])]
    return Cards(faces, [*colors, palette.NEUTRAL], {"keys": keys, "note": adds_to})


def tree_scene(tree: Tree, cards: Cards, phrasing: Phrasing, timeline: Timeline) -> Json:
    numbers = np.zeros(len(tree), np.int64)
    numbers[tree.split_order] = np.arange(1, len(tree.split_order) + 1)
    columns = {
        "parent": tree.nodes["parent"],
        "rows": tree.nodes["rows"].round(1),
        "stop": tree.nodes["stop"],
        "number": numbers,
        "opens": timeline.split_from,
        "closes": timeline.split_until,
    }
    by_node = zip(*(values.tolist() for values in columns.values()), strict=True)
    nodes = [
        face | dict(zip(columns, values, strict=True))
        for face, values in zip(cards.faces, by_node, strict=True)
    ]
    conditions, longest = edge_conditions(tree), dict[int, str]()
    phrases = {child: phrasing.phrase(condition) for child, condition in conditions.items()}
    for child, phrase in phrases.items():
        parent = nodes[child]["parent"]
        longest[parent] = max(longest.get(parent, ""), phrase.gaps, key=len)
    for child, condition in conditions.items():
        phrase = phrases[child]
        # Siblings speak of gaps in full only if all of them have the room.
        gaps = [phrase.gaps, phrase.gaps_briefly, longest[nodes[child]["parent"]]]
        nodes[child]["edge"] = isolated(phrase.name), phrase.test, gaps, phrase.briefly
        nodes[child]["rule"] = str(phrasing.phrase(condition, True, LONGEST_TOOLTIP))
    for node in np.flatnonzero(tree.nodes["mark"]).tolist():
        nodes[node]["mark"] = _MARKS[tree.nodes["mark"][node]]
    reasons = [STOP_REASONS.get(stop, "") for stop in Stop]
    return {"nodes": nodes, "colors": cards.colors, "legend": cards.legend, "reasons": reasons}

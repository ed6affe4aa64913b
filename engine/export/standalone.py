"""A model from Tree Explorer. It needs nothing but Python 3.9 or later.

    predict({"column": value, ...})        # a class or a number
    predict_proba({"column": value, ...})  # for classes: the probability of each

A value may be typed, or text as `csv.DictReader` gives it. Text is read as the training file was:
with the same trimming, missing values, spellings, and number and date formats. A cell that cannot
be read raises ValueError. None, NaN and a level that training never saw are missing values.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

from engine.data.cells.levels import tidy_label
from engine.data.cells.reader import CellReader
from engine.data.cells.text import PADDING

MODEL: dict[str, Any] = {}


@cache
def _readers() -> list[CellReader]:
    return [CellReader(**settings) for settings in MODEL["columns"]]


def _name_key(name: Any) -> str:
    """Return a column's name without what a file's header may add to it or change in it."""
    return tidy_label(str(name).strip(PADDING + '"').replace("_", " ")).casefold()


@lru_cache
def _keys_of_columns(keys: tuple[Any, ...]) -> list[Any]:
    """Find each of the model's columns among a row's keys, by its name or a similar one."""
    names = [reader.name for reader in _readers()]
    alike: dict[str, list[Any]] = {}
    for key in set(keys) - set(names):
        alike.setdefault(_name_key(key), []).append(key)
    found = [[name] if name in keys else alike.pop(_name_key(name), []) for name in names]
    if absent := [names[at] for at, matches in enumerate(found) if len(matches) != 1]:
        raise KeyError(f"The row lacks the columns {absent}")
    return [key for (key,) in found]


def _cells(row: Mapping[str, Any]) -> dict[str, Any]:
    """Read the row's value of each of the model's columns."""
    keys = _keys_of_columns(tuple(row.keys()))
    return {reader.name: reader.read(row[keys[at]]) for at, reader in enumerate(_readers())}


def _branch_for(rules: Any, cells: dict[str, Any]) -> Any:
    """Return the branch of the first rule that can decide. Later rules are surrogates."""
    for column, cuts, branches in rules:
        if (value := cells[column]) is not None:
            if cuts is None:  # a branch for each listed level, and under None one for the others
                branch = branches.get(value, branches.get(None))
            else:
                branch = branches[sum(cut < value for cut in cuts)]
            if branch is not None:
                return branch
    return None


def _leaf_values(nodes: Any, cells: dict[str, Any]) -> list[float]:
    """Return the values of the row's leaf, or their weighted mean if the row reaches several.

    A leaf is a list of values. A split is a tuple of its rules, its first child, and the share of a
    row that each child gets when no rule can decide.
    """
    waiting = [(0, 1.0)]
    reached = []
    while waiting:
        at, share = waiting.pop()
        if isinstance(nodes[at], list):
            reached.append([share * value for value in nodes[at]])
            continue
        rules, first_child, missing_shares = nodes[at]
        branch = _branch_for(rules, cells)
        parts = enumerate(missing_shares) if branch is None else [(branch, 1.0)]
        waiting += [(first_child + child, share * part) for child, part in parts if part]
    return [sum(parts) for parts in zip(*reached)]  # noqa: B905


def _factor(cells: dict[str, Any], column: str, form: Any, knot: float, fill: float) -> float:
    """Evaluate one factor of a term: a level's indicator, a hinge, or the value itself."""
    value = cells[column]
    if isinstance(form, dict):  # a number for each level; any other has `fill`
        return form.get(value, fill)
    if form == "missing":
        return float(value is None)
    beyond = (fill if value is None else value) - knot
    return {"linear": beyond, "above": max(beyond, 0.0), "below": max(-beyond, 0.0)}[form]


def _most_probable(probabilities: list[float]) -> int:
    least = max(probabilities) - 1e-10  # so that rounding never decides a tie
    return next(at for at, probability in enumerate(probabilities) if probability >= least)


def _scores(row: Mapping[str, Any]) -> list[float]:
    """Return the row's raw scores, before the link turns them into probabilities."""
    cells = _cells(row)
    if weights := MODEL["estimator_weights"]:  # a weighted median
        predictions = [_leaf_values(nodes, cells)[0] for _, _, nodes in MODEL["trees"]]
        wanted = sum(weights) * (0.5 - 1e-12)
        for at in sorted(range(len(weights)), key=predictions.__getitem__):
            if (wanted := wanted - weights[at]) <= 0:
                return [predictions[at]]
    scores = list(MODEL["start"])
    for first_output, votes, nodes in MODEL["trees"]:
        values = _leaf_values(nodes, cells)
        for output, value in enumerate(
            votes[_most_probable(values)] if votes else values, first_output
        ):
            scores[output] += value
    for factors, coefficients in MODEL["terms"]:
        product = math.prod(_factor(cells, *factor) for factor in factors)
        for output, coefficient in enumerate(coefficients):
            scores[output] += coefficient * product
    return scores


def predict_proba(row: Mapping[str, Any]) -> dict[Any, float]:
    """Return the probability of each class for one row."""
    if not MODEL["classes"]:
        raise TypeError("This model predicts a number, not a class")
    scores = [0.0, *_scores(row)] if MODEL["link"] == "logistic" else _scores(row)
    if MODEL["link"] != "identity":
        odds = [math.exp((score - max(scores)) * MODEL["sharpness"]) for score in scores]
        scores = [term / sum(odds) for term in odds]
    return {label: scores[at] for at, label in enumerate(MODEL["classes"])}


def predict(row: Mapping[str, Any]) -> Any:
    """Return the class or the number that the model predicts for one row."""
    if not MODEL["classes"]:
        return _scores(row)[0]
    probabilities = list(predict_proba(row).values())
    if MODEL["threshold"]:
        label, least = MODEL["threshold"]
        return MODEL["classes"][label if probabilities[label] >= least else 1 - label]
    return MODEL["classes"][_most_probable(probabilities)]

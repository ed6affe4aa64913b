"""LightGBM's text models."""

import io
import json
import re
from dataclasses import replace
from itertools import product, starmap

import numpy as np

from engine.boosting.losses import LOGISTIC, RANKING, SOFTMAX, SQUARED_ERROR, Loss
from engine.data.cells.text import label_of
from engine.data.schema import Column
from engine.importing import parsed_model
from engine.importing.lightgbm_levels import Levels, possible_lists
from engine.importing.parsed_model import (
    ParsedModel,
    ParsedNode,
    at_most,
    subset_rule,
    unsupported,
    within,
)
from engine.tree.structure import Rule, Tree

_KINDS = {
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair"), SQUARED_ERROR),
    **dict.fromkeys(("quantile", "mape"), SQUARED_ERROR),
    "binary": LOGISTIC,
    "multiclass": SOFTMAX,
    **dict.fromkeys(("lambdarank", "rank_xendcg"), RANKING),
}
_VERSIONS = ("v2", "v3", "v4")
_TREE_FIELDS = {
    *("", "num_leaves", "num_cat", "split_feature", "split_gain", "threshold", "decision_type"),
    *("left_child", "right_child", "leaf_value", "leaf_weight", "leaf_count", "internal_value"),
    *("internal_weight", "internal_count", "cat_boundaries", "cat_threshold", "shrinkage"),
    *("is_linear", "leaf_const", "num_features", "leaf_features", "leaf_coeff"),
}
# Of a split's `decision_type`.
_ON_CATEGORY, _GAPS_LEFT, _ZERO_IS_GAP, _LEARNT_GAPS = 1, 2, 4, 8

Fields = dict[str, list[str]]


def _fields(block: str) -> Fields:
    pairs = (line.partition("=") for line in block.split("\n"))
    return {name: [item for item in items.split(" ") if item] for name, _, items in pairs}


def read(text: str) -> ParsedModel:
    lines = "\n".join(map(str.rstrip, io.StringIO(text, newline=None)))
    body, end, footer = lines.partition("\nend of trees")
    if not end:
        raise ValueError("it ends before its last tree does")
    header, *blocks = map(_fields, re.split(r"\nTree=\d+\n", body))
    if (version := " ".join(header["version"])) not in _VERSIONS:
        raise unsupported(f"the file version “{version}”", f"These can: {', '.join(_VERSIONS)}.")
    if unknown := sorted({name for block in blocks for name in block} - _TREE_FIELDS):
        raise parsed_model.unknown_layout(unknown[0])
    objective, *options = header.get("objective") or ["custom"]
    if objective not in _KINDS or "sqrt" in options:
        name = " ".join([objective, *["sqrt"] * ("sqrt" in options)])
        raise unsupported(f"the objective “{name}”", f"These can: {', '.join(_KINDS)}.")
    if any(block.get("is_linear") == ["1"] for block in blocks):
        raise unsupported("linear_tree", "Only constant leaves can.")
    outputs = at_most(
        int(header["num_tree_per_iteration"][0]), parsed_model.MOST_OUTPUTS, "classes"
    )
    if (outputs > 1) != (_KINDS[objective] == SOFTMAX) or len(blocks) != len(header["tree_sizes"]):
        raise ValueError("its header does not fit its trees")
    steepness = [float(option[8:]) for option in options if option.startswith("sigmoid:")]
    scale = (*steepness, 1.0)[0] / (len(blocks) / outputs if "average_output" in header else 1)
    lists = _level_lists(footer)
    columns, coded, undecided = _columns(header, blocks, footer, lists)
    trees = [_tree(block, scale, columns) for block in blocks]
    order = [number % outputs for number in range(len(trees))]
    ensemble = parsed_model.in_rounds(
        Loss(_KINDS[objective], outputs), np.zeros(outputs), trees, order
    )
    named = any(column.name != f"Column_{at}" for at, column in enumerate(columns))
    saved = ParsedModel("LightGBM", objective, ensemble, columns, named, coded, counts_rows=True)
    is_one_each = not undecided and len(lists) == sum(c.scale == "category" for c in columns)
    return saved if is_one_each else replace(saved, level_lists=lists, undecided=undecided)


def _level_lists(footer: str) -> tuple[Levels, ...]:
    saved = re.search(r"^pandas_categorical:(.*)", footer, re.MULTILINE)
    return tuple(tuple(map(label_of, own)) for own in (saved and json.loads(saved[1])) or ())


def _columns(
    header: Fields, blocks: list[Fields], footer: str, lists: tuple[Levels, ...]
) -> tuple[tuple[Column, ...], frozenset[int], frozenset[int]]:
    """Return the columns, those with only codes, and those that may or may not have a list."""
    names, ranges = header["feature_names"], header["feature_infos"]
    at_most(len(names), parsed_model.MOST_COLUMNS, "columns")
    # A category lists its codes, a number its range, and a column that was of no use "none".
    sizes = {
        at: at_most(
            max(map(int, own.split(":"))) + 1, parsed_model.MOST_LEVELS, "levels in a column"
        )
        for at, own in enumerate(ranges)
        if own != "none" and not own.startswith("[")
    }
    at_most(sum(sizes.values()), parsed_model.MOST_LEVELS_IN_ALL, "levels")
    listed = re.search(r"^\[categorical_feature: ([\d,]+)\]", footer, re.MULTILINE)
    categories = {*sizes, *map(int, listed[1].split(",") if listed else ())}
    least = sizes | _least_levels_of_numbers(ranges, blocks)

    def assigned(each_category_has_one: bool, most_unused: float) -> list[set[Levels | None]]:
        def fits(at: int, levels: Levels | None) -> bool:
            if levels is None:
                return not (each_category_has_one and at in categories)
            return at not in least or least[at] <= len(levels) <= least[at] + most_unused

        return possible_lists(lists, len(names), fits)

    # The usual cases come first. It is rare that a column of plain codes is declared a category,
    # and that more than one of a category's last levels has no rows.
    trials = starmap(assigned, product((True, False), (1, np.inf)))
    options = next((found for found in trials if all(found)), None)
    if not options:
        raise ValueError("its lists of levels do not fit its columns")
    columns, coded, undecided = [], set(), set()
    for at, (name, _, own) in enumerate(zip(names, ranges, options, strict=True)):
        levels = next(iter(own)) if len(own) == 1 else None
        undecided |= {at} if len(own) > 1 else set()
        if at in categories:
            coded |= set() if levels else {at}
            levels = levels or tuple(map(str, range(sizes.get(at, 1))))
            columns.append(Column(name, "category", levels))
        else:
            columns.append(Column(name, "ordinal", levels) if levels else Column(name))
    used = {int(at) for block in blocks for at in block.get("split_feature", ())}
    return tuple(columns), frozenset(coded), frozenset(undecided if undecided & used else ())


def _least_levels_of_numbers(ranges: list[str], blocks: list[Fields]) -> dict[int, float]:
    """Return how many levels each number column needs to be codes: infinity if it cannot be."""
    least = {}
    for at, own in enumerate(ranges):
        if own.startswith("["):
            low, high = map(float, own.strip("[]").split(":"))
            least[at] = high + 1 if low >= 0 and low % 1 == high % 1 == 0 else np.inf
    for block in blocks:
        # Thresholds between codes are multiples of a half.
        places, cuts = block.get("split_feature", ()), block.get("threshold", ())
        for at, cut in zip(map(int, places), map(float, cuts), strict=True):
            if at in least and cut < 1e300 and round(2 * cut, 6) % 1:
                least[at] = np.inf
    return least


def _tree(block: Fields, scale: float, columns: tuple[Column, ...]) -> Tree:
    leaves = int(block["num_leaves"][0])

    def figure(name: str, at: int) -> float:
        return float(block[name][at]) if block.get(name) else 0.0

    def describe(node: int) -> ParsedNode:
        if node < 0:
            at = within(~node, leaves)
            value = float(block["leaf_value"][at])
            return ParsedNode(figure("leaf_count", at), figure("leaf_weight", at), value)
        at = within(int(block["split_feature"][within(node, leaves - 1)]), len(columns))
        kind, cut = int(block["decision_type"][node]), float(block["threshold"][node])
        if bool(kind & _ON_CATEGORY) != (columns[at].scale == "category"):
            raise ValueError("a column is both a number and a category")
        if kind & _ON_CATEGORY:
            start, end = map(int, block["cat_boundaries"][int(cut) : int(cut) + 2])
            words = np.array(block["cat_threshold"][start:end], "<u4").view(np.uint8)
            lefts = np.flatnonzero(np.unpackbits(words, bitorder="little")).tolist()
            rule, missing_side = subset_rule(at, lefts, 0, len(columns[at].levels)), 1
        elif kind & _ZERO_IS_GAP:
            raise unsupported("zero_as_missing", "Turn those zeros into gaps, and fit again.")
        else:
            rule = Rule(at, (cut,), (0, 1)) if cut < 1e300 else Rule(at, (), (0,))
            missing_side = int(not kind & _GAPS_LEFT if kind & _LEARNT_GAPS else cut < 0)
        children = int(block["left_child"][node]), int(block["right_child"][node])
        rows, cover = figure("internal_count", node), figure("internal_weight", node)
        return ParsedNode(
            rows, cover, 0.0, rule, children, missing_side, figure("split_gain", node), node
        )

    return parsed_model.tree_from(describe, 0 if leaves > 1 else -1, scale)

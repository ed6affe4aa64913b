"""LightGBM's text models."""

import io
import json
import re

import numpy as np

from engine.boosting.losses import LOGISTIC, RANKING, SOFTMAX, SQUARED_ERROR, Loss
from engine.data.encoding import Column, label_of
from engine.importing import common
from engine.importing.common import Node, Saved, at_most, unsupported, within
from engine.tree.structure import Rule, Tree

_KINDS = {
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair"), SQUARED_ERROR),
    **dict.fromkeys(("quantile", "mape"), SQUARED_ERROR),
    "binary": LOGISTIC,
    "multiclass": SOFTMAX,
    **dict.fromkeys(("lambdarank", "rank_xendcg"), RANKING),
}
# Of a split's `decision_type`.
_ON_CATEGORY, _GAPS_LEFT, _ZERO_IS_GAP, _LEARNT_GAPS = 1, 2, 4, 8

Fields = dict[str, list[str]]


def _fields(block: str) -> Fields:
    pairs = (line.partition("=") for line in block.split("\n"))
    return {name: [item for item in items.split(" ") if item] for name, _, items in pairs}


def read(text: str) -> Saved:
    lines = "\n".join(map(str.rstrip, io.StringIO(text, newline=None)))
    body, end, footer = lines.partition("\nend of trees")
    if not end:
        raise ValueError("it ends before its last tree does")
    header, *blocks = map(_fields, re.split(r"\nTree=\d+\n", body))
    objective, *options = header.get("objective") or ["custom"]
    if objective not in _KINDS or "sqrt" in options:
        name = " ".join([objective, *["sqrt"] * ("sqrt" in options)])
        raise unsupported(f"the objective “{name}”", f"These can: {', '.join(_KINDS)}.")
    if any(block.get("is_linear") == ["1"] for block in blocks):
        raise unsupported("linear_tree", "Only constant leaves can.")
    outputs = at_most(int(header["num_tree_per_iteration"][0]), common.MOST_OUTPUTS, "classes")
    if (outputs > 1) != (_KINDS[objective] == SOFTMAX) or len(blocks) != len(header["tree_sizes"]):
        raise ValueError("its header does not fit its trees")
    steepness = [float(option[8:]) for option in options if option.startswith("sigmoid:")]
    scale = (*steepness, 1.0)[0] / (len(blocks) / outputs if "average_output" in header else 1)
    columns, coded = _columns(header, blocks, footer)
    trees = [_tree(block, scale, columns) for block in blocks]
    order = [number % outputs for number in range(len(trees))]
    ensemble = common.in_rounds(Loss(_KINDS[objective], outputs), np.zeros(outputs), trees, order)
    named = any(column.name != f"Column_{at}" for at, column in enumerate(columns))
    return Saved("LightGBM", objective, ensemble, columns, named, coded, counts_rows=True)


def _columns(
    header: Fields, blocks: list[Fields], footer: str
) -> tuple[tuple[Column, ...], frozenset[int]]:
    names, ranges = header["feature_names"], header["feature_infos"]
    at_most(len(names), common.MOST_COLUMNS, "columns")
    # A category lists its codes, a number its range, and a column that was of no use "none".
    sizes = {
        at: at_most(max(map(int, own.split(":"))) + 1, common.MOST_LEVELS, "levels in a column")
        for at, own in enumerate(ranges)
        if own != "none" and not own.startswith("[")
    }
    listed = re.search(r"^\[categorical_feature: ([\d,]+)\]", footer, re.MULTILINE)
    places = sorted({*sizes, *map(int, listed[1].split(",") if listed else ())})
    saved = re.search(r"^pandas_categorical:(.*)", footer, re.MULTILINE)
    lists = [tuple(map(label_of, own)) for own in (saved and json.loads(saved[1])) or ()]
    known = dict(zip(places, lists, strict=True)) if len(lists) == len(places) else {}
    columns = []
    for at, (name, _) in enumerate(zip(names, ranges, strict=True)):
        levels = known.get(at) or tuple(map(str, range(sizes.get(at, 1) * (at in places))))
        columns.append(Column(name, "category" if levels else "number", levels))
    tables = sum(int(block["num_cat"][0]) for block in blocks)
    widest = max(len(column.levels) for column in columns)
    at_most(tables * widest, common.MOST_BRANCHES, "levels in all its splits")
    return tuple(columns), frozenset(places) - known.keys()


def _tree(block: Fields, scale: float, columns: tuple[Column, ...]) -> Tree:
    leaves = int(block["num_leaves"][0])

    def figure(name: str, at: int) -> float:
        return float(block[name][at]) if block.get(name) else 0.0

    def describe(node: int) -> Node:
        if node < 0:
            at = within(~node, leaves)
            value = float(block["leaf_value"][at])
            return Node(figure("leaf_count", at), figure("leaf_weight", at), value)
        at = within(int(block["split_feature"][within(node, leaves - 1)]), len(columns))
        kind, cut = int(block["decision_type"][node]), float(block["threshold"][node])
        if bool(kind & _ON_CATEGORY) != bool(levels := len(columns[at].levels)):
            raise ValueError("a column is both a number and a category")
        if levels:
            start, end = map(int, block["cat_boundaries"][int(cut) : int(cut) + 2])
            words = np.array(block["cat_threshold"][start:end], "<u4").view(np.uint8)
            lefts = np.unpackbits(np.append(words, np.uint8(0)), count=levels, bitorder="little")
            rule, gap_side = Rule(at, None, tuple((1 - lefts).tolist())), 1
        elif kind & _ZERO_IS_GAP:
            raise unsupported("zero_as_missing", "Turn those zeros into gaps, and fit again.")
        else:
            rule = Rule(at, (cut,), (0, 1)) if cut < 1e300 else Rule(at, (), (0,))
            gap_side = int(not kind & _GAPS_LEFT if kind & _LEARNT_GAPS else cut < 0)
        children = int(block["left_child"][node]), int(block["right_child"][node])
        rows, cover = figure("internal_count", node), figure("internal_weight", node)
        return Node(rows, cover, 0.0, rule, children, gap_side, figure("split_gain", node), node)

    return common.tree_from(describe, 0 if leaves > 1 else -1, scale)

"""XGBoost's JSON models."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy import special

from engine.boosting.losses import LOGISTIC, RANKING, SOFTMAX, SQUARED_ERROR, Loss
from engine.data.encoding import Column, label_of
from engine.importing import common
from engine.importing.common import Node, Saved, at_most, unsupported, within
from engine.tree.structure import Rule, Tree

_KINDS = {
    **dict.fromkeys(("reg:squarederror", "reg:linear", "reg:absoluteerror"), SQUARED_ERROR),
    **dict.fromkeys(("reg:pseudohubererror", "reg:quantileerror"), SQUARED_ERROR),
    "binary:logistic": LOGISTIC,
    **dict.fromkeys(("multi:softprob", "multi:softmax"), SOFTMAX),
    **dict.fromkeys(("rank:ndcg", "rank:pairwise", "rank:map"), RANKING),
}


def read(document: Any) -> Saved:
    learner = document["learner"]
    objective, booster = learner["objective"]["name"], learner["gradient_booster"]
    if objective not in _KINDS:
        raise unsupported(f"the objective “{objective}”", f"These can: {', '.join(_KINDS)}.")
    if booster["name"] not in ("gbtree", "dart"):
        raise unsupported(f"the booster “{booster['name']}”", "Only trees can.")
    model, sizes = booster.get("gbtree", booster)["model"], learner["learner_model_param"]
    vectors = (int(tree["tree_param"].get("size_leaf_vector", 1)) > 1 for tree in model["trees"])
    if int(sizes.get("num_target", 1)) > 1 or any(vectors):
        raise unsupported("several targets or multi-output trees", "Save one for each target.")
    outputs = at_most(max(1, int(sizes["num_class"])), common.MOST_OUTPUTS, "classes")
    if (outputs > 1) != (_KINDS[objective] == SOFTMAX):
        raise ValueError("the classes do not fit the objective")
    start = np.array(sizes["base_score"].strip("[]").split(","), np.float32) * np.ones(outputs)
    start = special.logit(start) if _KINDS[objective] == LOGISTIC else start

    count = len(model["trees"])
    # As XGBoost's estimators do, a model that stopped early predicts with its best round.
    if (best := learner.get("attributes", {}).get("best_iteration")) is not None:
        count = (int(best) + 1) * outputs * int(model["gbtree_model_param"]["num_parallel_tree"])
    columns, coded = _columns(learner, model)
    scales = booster.get("weight_drop", [1.0] * len(model["trees"]))
    trees = [
        _tree(*pair, columns) for pair in zip(model["trees"][:count], scales[:count], strict=True)
    ]
    loss = Loss(_KINDS[objective], outputs)
    ensemble = common.in_rounds(loss, start.reshape(outputs), trees, model["tree_info"][:count])
    named = bool(learner.get("feature_names"))
    return Saved("XGBoost", objective, ensemble, columns, named, coded, counts_rows=False)


def _columns(learner: Any, model: Any) -> tuple[tuple[Column, ...], frozenset[int]]:
    count = at_most(
        int(learner["learner_model_param"]["num_feature"]), common.MOST_COLUMNS, "columns"
    )
    names = learner.get("feature_names") or [f"x{at}" for at in range(count)]
    highest, tables = dict[int, int](), 0
    for tree in model["trees"]:
        for node, members in _subsets(tree).items():
            at = tree["split_indices"][node]
            highest[at], tables = max(highest.get(at, 0), *members), tables + 1
    encodings = model.get("cats", {}).get("enc") or [{}] * count
    kinds = learner.get("feature_types") or [""] * count
    columns, coded = [], set()
    for at, name, encoding, kind in zip(range(count), names, encodings, kinds, strict=True):
        levels = _level_names(encoding)
        if not levels and (at in highest or kind == "c"):
            # The last stands for every higher code.
            size = at_most(highest.get(at, 0) + 2, common.MOST_LEVELS, "levels in a column")
            levels = tuple(map(str, range(size)))
            coded.add(at)
        columns.append(Column(str(name), "category" if levels else "number", levels))
    widest = max(len(column.levels) for column in columns)
    at_most(tables * widest, common.MOST_BRANCHES, "levels in all its splits")
    return tuple(columns), frozenset(coded)


def _level_names(encoding: Any) -> tuple[str, ...]:
    if "offsets" not in encoding:
        return tuple(map(label_of, encoding.get("values", ())))
    text = bytes(value % 256 for value in encoding["values"])
    try:
        return tuple(text[start:end].decode() for start, end in pairwise(encoding["offsets"]))
    except UnicodeDecodeError:  # XGBoost 3.2 cuts short the names that are not ASCII
        return ()


def _subsets(tree: Any) -> dict[int, list[int]]:
    """For each split of a category, the levels that go right."""
    parts = (tree.get(f"categories_{part}", ()) for part in ("nodes", "segments", "sizes"))
    return {node: tree["categories"][at : at + size] for node, at, size in zip(*parts, strict=True)}


def _tree(tree: Any, scale: float, columns: tuple[Column, ...]) -> Tree:
    subsets, values = _subsets(tree), np.array(tree["split_conditions"], np.float32)
    cuts = _highest_below(values).tolist()

    def describe(node: int) -> Node:
        cover = float(tree["sum_hessian"][within(node, len(values))])
        if tree["left_children"][node] == -1:
            return Node(cover, cover, float(values[node]))
        at = within(tree["split_indices"][node], len(columns))
        if (node in subsets) != bool(levels := len(columns[at].levels)):
            raise ValueError("a column is both a number and a category")
        rule = Rule(at, (cuts[node],), (0, 1))
        if levels:
            rights = set(subsets[node])
            rule = Rule(at, None, tuple(int(level in rights) for level in range(levels)))
        children = tree["left_children"][node], tree["right_children"][node]
        gap_side, gain = int(not tree["default_left"][node]), float(tree["loss_changes"][node])
        return Node(cover, cover, 0.0, rule, children, gap_side, gain, children[0])

    return common.tree_from(describe, 0, scale)


def _highest_below(thresholds: Any) -> Any:
    """XGBoost asks whether a value, rounded to 32 bits, is less. This is the last that is."""
    with np.errstate(over="ignore"):
        middles = (np.nextafter(thresholds, np.float32(-np.inf)).astype(float) + thresholds) / 2
    return np.where(
        middles.astype(np.float32) < thresholds, middles, np.nextafter(middles, -np.inf)
    )

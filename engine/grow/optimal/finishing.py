"""Turning the search's tree into an ordinary `Tree`, with thresholds between its nodes' rows."""

import heapq

import numpy as np

from engine.grow.criteria import GINI
from engine.grow.optimal.rows import Node, SearchRows
from engine.grow.sorted_columns import midpoint
from engine.native.arrays import Ints
from engine.tree.building import NodeSpec, assemble_tree
from engine.tree.level_table import LevelTable
from engine.tree.structure import Rule, Split, StopReason, Tree


def finished_tree(table: SearchRows, root: Node | None, max_depth: int) -> Tree:
    """Build the tree. As in CART, its splits are listed by their gain in Gini or squared error."""
    specs = [_leaf(table, table.all, -1, 0, max_depth)]
    waiting: list[tuple[float, int, Split, list[tuple[Node | None, Ints, NodeSpec]]]] = []

    def queue(at: int, node: Node | None, rows: Ints) -> None:
        if not node:
            return
        parent, parts = specs[at], table.divide(node, rows)
        rule, fallback, is_turned = _rule(table, node, *parts)
        children = [
            (below, part, _leaf(table, part, at, parent.depth + 1, max_depth))
            for below, part in zip((node.left, node.right), parts, strict=True)
        ][:: -1 if is_turned else 1]
        costs = [spec.weight * spec.impurity for *_, spec in children]
        gain = max(parent.weight * parent.impurity - sum(costs), 0.0)
        heapq.heappush(waiting, (-gain, at, Split((rule,), 2, fallback, gain), children))

    queue(0, root, table.all)
    while waiting:
        _, at, split, children = heapq.heappop(waiting)
        specs[at].split, specs[at].first_child, specs[at].stop = split, len(specs), StopReason.NONE
        specs += [spec for *_, spec in children]
        for side, (node, rows, _) in enumerate(children):
            queue(specs[at].first_child + side, node, rows)
    return assemble_tree(specs)


def _leaf(table: SearchRows, rows: Ints, parent: int, depth: int, max_depth: int) -> NodeSpec:
    target, weights = table.target[rows], table.weights[rows]
    weight = float(weights.sum())
    if table.loss == "squared_error":
        value = np.array([np.average(target, weights=weights)])
        impurity = np.average((target - value) ** 2, weights=weights)
    else:
        value = np.bincount(target.astype(np.int64), weights, table.outputs) / weight
        impurity = GINI.impurity(value)
    stop = StopReason.MAX_DEPTH if depth >= max_depth else StopReason.NO_BETTER_TREE
    if not np.ptp(target):
        stop, impurity = StopReason.PURE, 0.0
    return NodeSpec(parent, depth, len(rows), weight, float(impurity), value, stop)


def _rule(table: SearchRows, node: Node, left: Ints, right: Ints) -> tuple[Rule, int, bool]:
    """Return a split's rule, its side for missing values, and whether its sides change places.

    As in CART, the left side has a number's lower values, or the levels of lower mean.
    """
    column = node.column
    cells = [table.features[rows, column] for rows in (left, right)]
    lowest = [np.fmin.reduce(part, initial=np.inf) for part in cells]
    if table.level_counts[column]:
        lowest = [
            np.average(table.target[rows], weights=table.weights[rows]) for rows in (left, right)
        ]
    if is_turned := bool(lowest[1] < lowest[0]):
        cells.reverse()
    low, high = (part[~np.isnan(part)] for part in cells)
    has_missing = len(low) < len(cells[0]), len(high) < len(cells[1])
    fallback = int(has_missing[1] if any(has_missing) else len(high) >= len(low))
    if count := int(table.level_counts[column]):
        levels = [np.unique(part).astype(np.int64) for part in (low, high)]
        sides = np.repeat([0, 1], list(map(len, levels)))
        return (
            Rule(column, None, LevelTable.listing(np.concatenate(levels), sides, count)),
            fallback,
            is_turned,
        )
    if not len(high):
        return Rule(column, (), (0,)), fallback, is_turned
    return Rule(column, (float(midpoint(low.max(), high.min())),), (0, 1)), fallback, is_turned

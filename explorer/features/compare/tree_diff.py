"""Finding which splits two trees share.

Nodes are paired from the roots down for as long as they split on the same column. A split is "same"
if its pair is identical. It is "moved" if the cut or the grouping differs, or if the same split
stands somewhere else in the other tree. The rest are "gone" from the first tree or "added" to the
second.
"""

from collections import defaultdict
from typing import Any, Literal

import numpy as np
from scipy.optimize import linear_sum_assignment

from engine.native.arrays import Ints
from engine.problem.problem import Fit
from engine.tree.conditions import levels_by_child
from engine.tree.level_table import LevelTable
from engine.tree.structure import NO_ANSWER

Change = Literal["same", "moved", "added", "gone"]


class _ComparedTree:
    """One of the two trees, with what has been found out about its splits so far."""

    def __init__(self, fit: Fit) -> None:
        self.tree = fit.model.tree_
        self._fit = fit
        self.changes: dict[int, Change] = {}

    def split_key(self, node: int) -> tuple[str, Any]:
        """Return what identifies a split: its column's name, and its cuts or groups."""
        rule = self.tree.split_rule(node)
        column = self._fit.model.schema_.columns[rule.column]
        if not column.has_levels:
            return column.name, rule.cuts
        table = rule.table
        if rule.cuts is not None:  # ordered levels
            table = LevelTable.of(rule.answers_by_level(len(column.levels)).tolist())
        groups = (levels for child, levels in levels_by_child(table).items() if child != NO_ANSWER)
        named = (frozenset(column.levels[level] for level in levels) for levels in groups)
        return column.name, frozenset(named)

    def unpaired(self) -> list[int]:
        """Return the split nodes that have no counterpart yet."""
        return [node for node in self.tree.split_order.tolist() if node not in self.changes]


def diff_trees(first: Fit, second: Fit) -> tuple[dict[int, Change], dict[int, Change]]:
    """Compare two single trees on the same rows, and return what became of each one's splits."""
    old, new = _ComparedTree(first), _ComparedTree(second)
    pairs = [(0, 0, np.arange(len(first.features)))]
    for before, after, rows in pairs:
        if old.tree.is_leaf[before] or new.tree.is_leaf[after]:
            continue
        keys = old.split_key(before), new.split_key(after)
        if keys[0][0] != keys[1][0]:
            continue
        old.changes[before] = new.changes[after] = "same" if keys[0] == keys[1] else "moved"
        sent = [
            side.tree.split(node).answers(fit.features, rows)
            for side, node, fit in ((old, before, first), (new, after, second))
        ]
        children = old.tree.children(before), new.tree.children(after)
        for one, other in _match_children(sent[0], sent[1], *map(len, children)):
            shared = rows[(sent[0] == one) & (sent[1] == other)]
            pairs.append((children[0][one], children[1][other], shared))
    elsewhere = defaultdict(list)
    for node in old.unpaired():
        elsewhere[old.split_key(node)].append(node)
    for node in new.unpaired():
        if same := elsewhere[new.split_key(node)]:
            old.changes[same.pop(0)] = new.changes[node] = "moved"
    old.changes |= dict.fromkeys(old.unpaired(), "gone")
    new.changes |= dict.fromkeys(new.unpaired(), "added")
    return old.changes, new.changes


def _match_children(sent: Ints, other: Ints, count: int, other_count: int) -> list[tuple[int, int]]:
    """Pair two nodes' children by the rows that they share, since groups of levels may swap sides.

    `sent` and `other` give each row's child in the two nodes.
    """
    both = (sent >= 0) & (other >= 0)
    shared = np.eye(count, other_count) * 0.1
    np.add.at(shared, (sent[both], other[both]), 1)
    ones, others = linear_sum_assignment(shared, maximize=True)
    return list(zip(ones.tolist(), others.tolist(), strict=True))

"""Which splits two trees share.

Nodes are paired from the roots down for as long as they ask about the same column. A split is the
same if its pair asks the same question, and moved if the cut or grouping differs, or if the same
question stands somewhere else. The rest are gone from the first tree or added to the second.
"""

from collections import defaultdict
from typing import Any, Literal

import numpy as np
from scipy.optimize import linear_sum_assignment

from engine.problem.problem import Fit
from engine.tree.conditions import levels_by_child
from engine.tree.level_table import LevelTable
from engine.tree.structure import NO_ANSWER

Change = Literal["same", "moved", "added", "gone"]


class _Side:
    def __init__(self, fit: Fit) -> None:
        self.tree, self._fit = fit.model.tree_, fit
        self.changes: dict[int, Change] = {}

    def question(self, node: int) -> tuple[str, Any]:
        """The column's name, and its cuts or its groups of levels in no order."""
        rule = self.tree.split_rule(node)
        column = self._fit.model.schema_.columns[rule.column]
        if not column.has_levels:
            return column.name, rule.cuts
        table = rule.table
        if rule.cuts is not None:  # ordered levels
            codes = np.arange(len(column.levels), dtype=np.float64)
            table = LevelTable.of(rule.answers(codes).tolist())
        groups = (levels for child, levels in levels_by_child(table).items() if child != NO_ANSWER)
        named = (frozenset(column.levels[level] for level in levels) for levels in groups)
        return column.name, frozenset(named)

    def unpaired(self) -> list[int]:
        return [node for node in self.tree.split_order.tolist() if node not in self.changes]


def diff_trees(first: Fit, second: Fit) -> tuple[dict[int, Change], dict[int, Change]]:
    """For each of two single trees on the same rows, what became of each of its splits."""
    old, new = _Side(first), _Side(second)
    pairs = [(0, 0, np.arange(len(first.features)))]
    for before, after, rows in pairs:
        if old.tree.is_leaf[before] or new.tree.is_leaf[after]:
            continue
        asked = old.question(before), new.question(after)
        if asked[0][0] != asked[1][0]:
            continue
        old.changes[before] = new.changes[after] = "same" if asked[0] == asked[1] else "moved"
        sent = [
            side.tree.split(node).answers(fit.features, rows)
            for side, node, fit in ((old, before, first), (new, after, second))
        ]
        children = old.tree.children(before), new.tree.children(after)
        for one, other in _matched(sent[0], sent[1], *map(len, children)):
            shared = rows[(sent[0] == one) & (sent[1] == other)]
            pairs.append((children[0][one], children[1][other], shared))
    elsewhere = defaultdict(list)
    for node in old.unpaired():
        elsewhere[old.question(node)].append(node)
    for node in new.unpaired():
        if same := elsewhere[new.question(node)]:
            old.changes[same.pop(0)] = new.changes[node] = "moved"
    old.changes |= dict.fromkeys(old.unpaired(), "gone")
    new.changes |= dict.fromkeys(new.unpaired(), "added")
    return old.changes, new.changes


def _matched(sent: Any, other: Any, count: int, other_count: int) -> list[tuple[int, int]]:
    """Children are paired by the rows that they share, since groups of levels may swap sides."""
    both = (sent >= 0) & (other >= 0)
    shared = np.eye(count, other_count) * 0.1
    np.add.at(shared, (sent[both], other[both]), 1)
    ones, others = linear_sum_assignment(shared, maximize=True)
    return list(zip(ones.tolist(), others.tolist(), strict=True))

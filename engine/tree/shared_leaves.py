"""Splits with a branch for every level, in which the levels that have no row share one leaf.

ID3 and C4.5 would give each such level an empty leaf, which predicts as its parent does. Up to a
few are kept apart, as in the textbooks. More would make the tree's size nodes times levels.
"""

from dataclasses import replace

import numpy as np

from engine.native.arrays import Floats, Ints, run_starts
from engine.tree.conditions import levels_by_child
from engine.tree.level_table import NO_ANSWER, LevelTable
from engine.tree.routing import assign_leaves
from engine.tree.structure import Rule, StopReason, Tree

MAX_EMPTY_BRANCHES = 10


def branch_per_level(column: int, present: Ints, level_count: int) -> tuple[Rule, int]:
    """Return the rule for a node with the `present` levels, and its number of branches.

    The levels must be in rising order.
    """
    count = len(present)
    if level_count - count <= MAX_EMPTY_BRANCHES:
        return Rule(column, None, tuple(range(level_count))), level_count
    table = LevelTable(present.copy(), np.arange(count), count, level_count)
    return Rule(column, None, table), count + 1


def branch_per_bin(column: int, present: Ints, edges: Floats) -> tuple[Rule, int]:
    """Do as `branch_per_level` for the bins between `edges`, joining runs of empty bins."""
    if len(edges) + 1 - len(present) > MAX_EMPTY_BRANCHES:
        edges = edges[np.union1d(present[present > 0] - 1, present[present < len(edges)])]
    return Rule(column, tuple(edges.tolist()), tuple(range(len(edges) + 1))), len(edges) + 1


def shared_columns(tree: Tree) -> Ints:
    """Return, for each node, the column whose absent levels share it as a leaf, or -1."""
    columns, is_empty = np.full(len(tree), -1), tree.nodes["stop"] == StopReason.NO_ROWS
    for parent in np.unique(tree.nodes["parent"][is_empty]).tolist():
        rule, children = tree.split_rule(parent), tree.children(parent)
        if rule.cuts is None and len(children) < len(rule.branches):
            levels = levels_by_child(rule.table)
            last = max(levels)
            is_per_level = all(len(levels[child]) == 1 for child in levels if child != last)
            if is_per_level and NO_ANSWER not in levels and is_empty[children[last]]:
                columns[children[last]] = rule.column
    return columns


def with_own_leaves(tree: Tree, columns: Ints, features: Floats) -> tuple[Tree, Ints]:
    """Return the tree with a copy of a shared leaf for each level that these rows bring.

    `columns` comes from `shared_columns`. Also returns the old node that each new one copies.
    """
    rows, leaves, _ = assign_leaves(tree, features)
    rows, leaves = rows[columns[leaves] >= 0], leaves[columns[leaves] >= 0]
    arrivals = np.column_stack([leaves, features[rows, columns[leaves]]])
    arrivals = np.unique(arrivals[~np.isnan(arrivals[:, 1])].astype(np.int64), axis=0)
    reached, starts = np.unique(arrivals[:, 0], return_index=True)
    nodes, rules, runs = tree.nodes.copy(), tree.rules.copy(), [tree.branches.astype(np.int64)]
    copies = np.ones(len(tree), np.int64)
    end = len(tree.branches)
    for leaf, levels in zip(reached.tolist(), np.split(arrivals[:, 1], starts)[1:], strict=True):
        parent = int(nodes["parent"][leaf])
        table, shared = tree.split_rule(parent).table, tree.children(parent).index(leaf)
        listed = np.union1d(table.levels[table.children != shared], levels)
        copies[leaf] = len(levels) + (len(listed) < len(table))
        form, run = LevelTable(
            listed, _renumbered(table, listed, shared), shared + len(levels), len(table)
        ).to_run()
        rule = rules[nodes["first_rule"][parent]]
        rule["on_category"], rule["first_branch"], rule["branch_count"] = form, end, len(run)
        runs.append(run)
        end += len(run)
        nodes["child_count"][parent] += copies[leaf] - 1
        if nodes["fallback"][parent] > shared:
            nodes["fallback"][parent] += copies[leaf] - 1
    new_ids, originals = run_starts(copies), np.arange(len(tree)).repeat(copies)
    nodes["parent"][1:] = new_ids[nodes["parent"][1:]]
    nodes["first_child"] = new_ids[nodes["first_child"]]
    changes = {"nodes": nodes[originals], "value": tree.value[originals], "rules": rules}
    return replace(tree, **changes, branches=np.concatenate(runs)), originals


def _renumbered(table: LevelTable, levels: Ints, shared: int) -> Ints:
    """Return the levels' children, after giving each level of the `shared` child its own."""
    children = table.children_of(levels)
    children[children == shared] += np.arange(np.count_nonzero(children == shared))
    return children

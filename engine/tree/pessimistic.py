"""C4.5's pessimistic pruning, which takes each leaf's errors at their upper confidence bound.

It needs no rows but the training rows. From the bottom up, three estimates are compared: the node
as a leaf, its branch as it is, and its heaviest child's branch given all the node's rows. If the
last is best, that branch is raised into the node's place and pruned again.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from engine import memory, progress
from engine.data.training import Training
from engine.native.arrays import Flags, Floats, Ints
from engine.tree.error_estimates import (
    EQUAL,
    PruningData,
    confidence_factor,
    estimate_branch,
    estimated_errors,
    new_pruning_buffers,
)
from engine.tree.reduced_error import PruningDecisions, SubtreeRaising
from engine.tree.routing import NodeRows, distribute_rows
from engine.tree.shared_leaves import shared_columns, with_own_leaves
from engine.tree.structure import Mark, StopReason, Tree
from engine.tree.traversal import TreeArrays

# The simpler choice wins unless it is worse by more than this many errors.
MARGIN = 0.1
_STACK_ROW_BYTES = 24  # of a row, or a share of one, on the stack of rows
_SPLIT_FIELDS = ["first_child", "child_count", "first_rule", "rule_count", "fallback", "gain"]


def with_rounding(tolerance: float, weight: Any) -> Any:
    """Return one of Weka's fixed tolerances, widened for rounding in sums of this weight."""
    return np.maximum(tolerance, 1e-12 * weight)


def _last_heaviest(weights: Floats) -> int:
    most = weights.max()
    return int(np.flatnonzero(weights > most - with_rounding(EQUAL, most))[-1])


class _Pruner:
    """Decides which nodes to cut and which subtrees to raise, on a copy of the tree's nodes."""

    def __init__(self, tree: Tree, training: Training, confidence: float) -> None:
        self.tree = tree
        self.nodes = tree.nodes.copy()
        self.factor = confidence_factor(confidence)
        self.arrays = TreeArrays(self.nodes, tree.rules, tree.cuts, tree.branches)
        self.shared = shared_columns(tree)
        self.data = PruningData(training.features, training.target, training.weights, self.shared)
        self.levels = int(
            training.schema.level_counts[self.shared[self.shared >= 0]].max(initial=0)
        )
        self.buffers = new_pruning_buffers(tree, 4 * len(training.target), self.levels)
        self.cut = np.zeros(len(tree), bool)
        # The nodes that were cut before a raising sent them more rows. Their branches were never
        # judged on those rows, so they cannot be shown.
        self.cut_earlier = self.cut.copy()
        self.as_leaf, self.as_branch = np.zeros((2, len(tree)))
        self.raised: dict[int, SubtreeRaising] = {}

    def estimate_branch(self, node: int, portion: NodeRows, cut: Flags) -> float:
        """Return the estimated errors of a node's branch on these rows."""
        while True:
            progress.checkpoint()
            buffers, size = self.buffers, len(portion.rows)
            buffers.start[node], buffers.end[node] = 0, size
            buffers.stack_rows[:size], buffers.stack_shares[:size] = portion
            estimate = estimate_branch(self.arrays, cut, node, self.data, buffers, self.factor)
            if not math.isnan(estimate):
                return estimate
            room = 4 * len(buffers.stack_rows)
            cause = "the rows with a missing value that pruning sends down every branch"
            memory.require(memory.Need(room * _STACK_ROW_BYTES, cause, "levels, or such rows"))
            self.buffers = new_pruning_buffers(self.tree, room, self.levels)

    def children(self, node: int) -> range:
        first = self.nodes["first_child"][node]
        return range(first, first + self.nodes["child_count"][node])

    def heaviest(self, node: int, source: int, portion: NodeRows) -> int:
        """Return the child with the most weight. A shared leaf counts as a leaf per level."""
        children = self.children(node)
        weights = self.nodes["weight"][children]
        if not weights[self.shared[children] >= 0].any():
            return children[_last_heaviest(weights)]
        rule = self.tree.split_rule(source)
        rows, shares = portion
        values = self.data.features[rows, rule.column]
        is_known = ~np.isnan(values)
        levels, codes = np.unique(values[is_known], return_inverse=True)
        by_level = np.bincount(codes, (self.data.weights[rows] * shares)[is_known])
        return children[rule.answers(levels)[_last_heaviest(by_level.astype(np.float64))]]

    def prune(self, root: NodeRows, may_raise: bool) -> None:
        """Visit each node twice: first to send its rows to its children, and then to decide."""
        only_leaves = np.ones(len(self.tree), bool)
        source = np.arange(len(self.tree))  # the node of the given tree whose split each one has
        stack = [(0, root, False)]
        while stack:
            node, portion, children_are_done = stack.pop()
            children = self.children(node)
            if not children_are_done:
                self.as_leaf[node] = self.estimate_branch(node, portion, only_leaves)
                self.as_branch[node] = self.as_leaf[node]
                self.cut_earlier[node] = self.cut[node]
                if children and not self.cut[node]:
                    stack.append((node, portion, True))
                    split = self.tree.split(source[node])
                    answers = split.answers(self.data.features, portion.rows)
                    weights = self.data.weights[portion.rows] * portion.shares
                    parts = distribute_rows(answers, len(children), weights)
                    for child, (places, shares) in zip(children, parts, strict=True):
                        part = NodeRows(portion.rows[places], portion.shares[places] * shares)
                        self.nodes["weight"][child] = weights[places] @ shares
                        stack.append((child, part, False))
                continue
            kept = np.where(self.cut[children], self.as_leaf[children], self.as_branch[children])
            self.as_branch[node] = as_branch = kept.sum()
            heaviest = self.heaviest(node, source[node], portion)
            as_raised = math.inf
            if may_raise and self.children(heaviest):
                as_raised = self.estimate_branch(heaviest, portion, self.cut)
            margin = MARGIN + with_rounding(EQUAL, self.nodes["weight"][node])
            if self.as_leaf[node] < min(as_branch, as_raised) + margin:
                self.cut[node] = True
            elif as_raised < as_branch + margin:
                column = int(self.tree.split_column(source[node]))
                self.raised[node] = SubtreeRaising(column, float(as_branch), as_raised)
                self.nodes[_SPLIT_FIELDS][node] = self.nodes[_SPLIT_FIELDS][heaviest]
                self.nodes["mark"][node] = Mark.RAISED
                source[node] = source[heaviest]
                stack.append((node, portion, False))

    def rebuilt(
        self, root: NodeRows, impurity_of: Callable[[Floats], Floats]
    ) -> tuple[Tree, Flags]:
        """Return the tree with its subtrees raised and its sums renewed, and the nodes kept."""
        self.estimate_branch(0, root, self.cut_earlier)
        for field in ("child_count", "rule_count", "fallback", "gain", "mark"):
            self.nodes[field][self.cut_earlier] = 0
        self.nodes["stop"][self.cut_earlier] = StopReason.PRUNED
        self.cut &= ~self.cut_earlier
        nodes = self.nodes
        kept = np.arange(len(self.tree)) == 0
        nodes["rows"], nodes["weight"] = self.buffers.rows, self.buffers.class_weights.sum(axis=1)
        value = self.buffers.class_weights / np.maximum(nodes["weight"], 1e-300)[:, None]
        for node in range(len(nodes)):
            if kept[node]:
                children = self.children(node)
                kept[children] = True
                nodes["parent"][children] = node
                nodes["depth"][children] = nodes["depth"][node] + 1
                if not nodes["weight"][node]:
                    value[node] = value[nodes["parent"][node]]
        nodes["impurity"] = impurity_of(value)
        return replace(self.tree, nodes=nodes, value=value).keeping(kept), kept


def pessimistic(
    tree: Tree,
    training: Training,
    root: NodeRows,
    confidence: float,
    may_raise: bool,
    impurity_of: Callable[[Floats], Floats],
) -> PruningDecisions:
    """Decide how C4.5 prunes a tree that was grown on the rows in `root`.

    If any subtree is raised, the decisions refer to a new tree, which they hold.
    """
    pruner = _Pruner(tree, training, confidence)
    pruner.prune(root, may_raise)
    if not pruner.raised:
        return PruningDecisions(tree, pruner.as_leaf, pruner.as_branch, pruner.cut)
    tree, kept = pruner.rebuilt(root, impurity_of)
    originals: Ints = np.flatnonzero(kept)
    if tree.nodes["weight"][pruner.shared[kept] >= 0].any():
        tree, copied = with_own_leaves(tree, pruner.shared[kept], training.features[root.rows])
        tree, _ = _Pruner(tree, training, confidence).rebuilt(root, impurity_of)
        originals = originals[copied]
    as_leaf, as_branch = pruner.as_leaf[originals], pruner.as_branch[originals]
    nodes = tree.nodes
    for leaf in np.flatnonzero(pruner.shared[originals] >= 0).tolist():
        weight, share_right = nodes["weight"][leaf], tree.value[leaf].max()
        estimate = estimated_errors(weight, weight * (1 - share_right), pruner.factor)
        as_leaf[leaf] = as_branch[leaf] = estimate
    # A raising may have sent rows to a leaf that had none.
    is_filled = (nodes["stop"] == StopReason.NO_ROWS) & (nodes["weight"] > 0)
    reasons = np.where(nodes["impurity"] > 0, StopReason.PRUNED, StopReason.PURE)
    tree = tree.with_nodes(stop=np.where(is_filled, reasons, nodes["stop"]))
    raised = {
        at: pruner.raised[old] for at, old in enumerate(originals.tolist()) if old in pruner.raised
    }
    return PruningDecisions(tree, as_leaf, as_branch, pruner.cut[originals], raised)

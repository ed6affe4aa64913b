"""Reduced-error pruning, and the record of decisions that it shares with C4.5's pruning.

Both work from the bottom up, and compare each branch with the leaf that could replace it.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from engine import progress
from engine.native.arrays import Flags, Floats, Ints
from engine.statistics.measures import ErrorMeasure
from engine.tree.routing import LeafAssignments
from engine.tree.structure import Tree


class SubtreeRaising(NamedTuple):
    """A split that was replaced by its heaviest child's."""

    column: int
    errors_before: float
    errors_after: float


@dataclass(frozen=True)
class PruningDecisions:
    """Each node's errors as a leaf and as a branch, and whether it is cut.

    A branch's errors are those that are left after the cuts below it.
    """

    tree: Tree
    as_leaf: Floats
    as_branch: Floats
    cut: Flags
    raised: dict[int, SubtreeRaising] = field(default_factory=dict)

    @property
    def order(self) -> Ints:
        """The inner nodes, in the order in which they are decided."""
        return deepest_first(self.tree)


def deepest_first(tree: Tree) -> Ints:
    inner = np.flatnonzero(~tree.is_leaf)
    return inner[np.argsort(-tree.nodes["depth"][inner], kind="stable")]


def errors_as_leaves(
    tree: Tree,
    outputs: Floats,
    assignments: LeafAssignments,
    target: Floats,
    weights: Floats,
    measure: ErrorMeasure,
) -> Floats:
    """Return the summed error of each node's rows, if the node predicted its row of `outputs`."""
    sums = np.zeros(len(tree))
    for rows, nodes, shares in assignments.upwards(tree):
        errors = measure.row_errors(outputs[nodes], target[rows]) * weights[rows] * shares
        sums += np.bincount(nodes, errors, len(tree))
    return sums


def reduced_error(
    tree: Tree, assignments: LeafAssignments, target: Floats, weights: Floats, measure: ErrorMeasure
) -> PruningDecisions:
    """Cut each branch that does no better than a leaf on the rows in `assignments`.

    A spread row counts at each node by the share of it that is there.
    """
    as_leaf = errors_as_leaves(tree, tree.value, assignments, target, weights, measure)
    as_branch, remaining = as_leaf.copy(), as_leaf.copy()
    cut = np.zeros(len(tree), bool)
    for node in deepest_first(tree).tolist():
        progress.checkpoint()
        as_branch[node] = remaining[tree.children(node)].sum()
        cut[node] = as_leaf[node] <= as_branch[node] * (1 + 1e-9)
        remaining[node] = min(as_leaf[node], as_branch[node])
    return PruningDecisions(tree, as_leaf, as_branch, cut)

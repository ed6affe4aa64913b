"""Pruning from the bottom up: each branch is compared with the leaf that could replace it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from engine import progress
from engine.native.arrays import Flags, Floats, Ints
from engine.tree.routing import Landings
from engine.tree.stepwise import misses
from engine.tree.structure import Tree


class Raising(NamedTuple):
    """A split that gave way to its heaviest child's."""

    column: int
    errors_before: float
    errors_after: float


@dataclass(frozen=True)
class Verdicts:
    """By node. A branch's errors are those left after the cuts below it."""

    tree: Tree
    as_leaf: Floats
    as_branch: Floats
    cut: Flags
    raised: dict[int, Raising] = field(default_factory=dict)

    @property
    def order(self) -> Ints:
        return deepest_first(self.tree)


def deepest_first(tree: Tree) -> Ints:
    inner = np.flatnonzero(~tree.is_leaf)
    return inner[np.argsort(-tree.nodes["depth"][inner], kind="stable")]


def reduced_error(
    tree: Tree, landings: Landings, target: Floats, weights: Floats, has_classes: bool
) -> Verdicts:
    """Cut each branch that does no better than a leaf on the rows that have landed.

    A spread row counts at each node by the share of it that is there.
    """
    as_leaf = np.zeros(len(tree))
    for rows, nodes, shares in landings.upwards(tree):
        errors = misses(tree.value[nodes], target[rows], has_classes) * weights[rows] * shares
        as_leaf += np.bincount(nodes, errors, len(tree))
    as_branch, left, cut = as_leaf.copy(), as_leaf.copy(), np.zeros(len(tree), bool)
    for node in deepest_first(tree).tolist():
        progress.checkpoint()
        as_branch[node] = left[tree.children(node)].sum()
        cut[node] = as_leaf[node] <= as_branch[node] * (1 + 1e-9)
        left[node] = min(as_leaf[node], as_branch[node])
    return Verdicts(tree, as_leaf, as_branch, cut)

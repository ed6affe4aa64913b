"""Growth and pruning as masks over one finished tree, so that nothing is refitted to animate."""

from dataclasses import dataclass

import numpy as np

from engine.native.arrays import Flags, Floats, Ints
from engine.tree.structure import Tree

NEVER = 2**30


@dataclass(frozen=True)
class Timeline:
    """The steps at which each node is split, and those at which it is a leaf.

    Steps run from 0 to `last`. Each pair of arrays gives every node a half-open span of steps.
    """

    last: int
    split_from: Ints
    split_until: Ints
    leaf_from: Ints
    leaf_until: Ints

    def over_leaves(self, amounts: Floats) -> Floats:
        """Return, for each step, the sum of the nodes' amounts over that step's leaves."""
        return self.over_spans(self.leaf_from, self.leaf_until, amounts)

    def over_spans(self, starts: Ints, ends: Ints, amounts: Floats) -> Floats:
        """Return, for each step, the sum of the amounts whose half-open span holds it."""
        size = self.last + 2
        starts, ends = np.minimum(starts, size - 1), np.minimum(ends, size - 1)
        changes = np.bincount(starts, amounts, size) - np.bincount(ends, amounts, size)
        return np.cumsum(changes)[:-1]

    @property
    def leaf_counts(self) -> Ints:
        """The number of leaves at each step."""
        return self.over_leaves(np.ones(len(self.leaf_from))).astype(np.int64)


def growth(tree: Tree, pruned: Flags | None = None) -> Timeline:
    """Return the timeline whose step k is the tree after k splits.

    Splits at or below a `pruned` node never happen.
    """
    order = tree.split_order
    if pruned is not None:
        order = order[~(pruned | tree.below(pruned))[order]]
    split_from = np.full(len(tree), NEVER)
    split_from[order] = np.arange(1, len(order) + 1)
    added_at = np.append(0, split_from[tree.nodes["parent"][1:]])
    return Timeline(len(order), split_from, np.full(len(tree), NEVER), added_at, split_from)


def cutting(tree: Tree, cut_at: Ints, last: int) -> Timeline:
    """Return the timeline that starts with the whole tree and cuts each node at its step."""
    split_until = np.where(tree.is_leaf, 0, cut_at)
    parents = tree.nodes["parent"]
    for generation in tree.generations():
        above = split_until[parents[generation]]
        split_until[generation] = np.minimum(split_until[generation], above)
    removed_at = np.append(NEVER, split_until[parents[1:]])
    return Timeline(last, np.zeros(len(tree), np.int64), split_until, split_until, removed_at)


def pruning(tree: Tree, node_alphas: Floats, alphas: Floats) -> Timeline:
    """Return the timeline whose step k, after step 0, is the tree pruned at `alphas[k]`."""
    return cutting(tree, 1 + np.searchsorted(alphas[1:], node_alphas), len(alphas) - 1)


def whole(tree: Tree) -> Timeline:
    """Return the timeline of a tree that never changes, such as a member of an ensemble."""
    never, from_start = np.full(len(tree), NEVER), np.zeros(len(tree), np.int64)
    split_until = np.where(tree.is_leaf, 0, NEVER)
    return Timeline(0, from_start, split_until, split_until, never)

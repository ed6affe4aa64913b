"""Growth and pruning as masks over one finished tree: when each node is split, and when a leaf."""

from dataclasses import dataclass

import numpy as np

from engine.native.arrays import Flags, Floats, Ints
from engine.tree.structure import Tree

NEVER = 2**30


@dataclass(frozen=True)
class Timeline:
    """Steps run from 0 to `last`. Each pair of arrays is a half-open span of steps, by node."""

    last: int
    split_from: Ints
    split_until: Ints
    leaf_from: Ints
    leaf_until: Ints

    def over_leaves(self, amounts: Floats) -> Floats:
        """At each step, the sum of the nodes' amounts over the leaves of that step."""
        return self.over_spans(self.leaf_from, self.leaf_until, amounts)

    def over_spans(self, starts: Ints, ends: Ints, amounts: Floats) -> Floats:
        """At each step, the sum of the amounts whose half-open span holds it."""
        size = self.last + 2
        starts, ends = np.minimum(starts, size - 1), np.minimum(ends, size - 1)
        changes = np.bincount(starts, amounts, size) - np.bincount(ends, amounts, size)
        return np.cumsum(changes)[:-1]

    @property
    def leaf_counts(self) -> Ints:
        return self.over_leaves(np.ones(len(self.leaf_from))).astype(np.int64)


def growth(tree: Tree, pruned: Flags | None = None) -> Timeline:
    """Step k is the tree after k splits. Splits in or below a `pruned` node never happen."""
    order = tree.split_order
    if pruned is not None:
        order = order[~(pruned | tree.below(pruned))[order]]
    split_from = np.full(len(tree), NEVER)
    split_from[order] = np.arange(1, len(order) + 1)
    born = np.append(0, split_from[tree.nodes["parent"][1:]])
    return Timeline(len(order), split_from, np.full(len(tree), NEVER), born, split_from)


def cutting(tree: Tree, cut_at: Ints, last: int) -> Timeline:
    """Step 0 is the whole tree. A node becomes a leaf at its step, unless it has gone by then."""
    split_until, parents = np.where(tree.is_leaf, 0, cut_at), tree.nodes["parent"]
    for generation in tree.generations():
        above = split_until[parents[generation]]
        split_until[generation] = np.minimum(split_until[generation], above)
    gone = np.append(NEVER, split_until[parents[1:]])
    return Timeline(last, np.zeros(len(tree), np.int64), split_until, split_until, gone)


def pruning(tree: Tree, prices: Floats, alphas: Floats) -> Timeline:
    """After step 0, step k is the tree at the price `alphas[k]`."""
    return cutting(tree, 1 + np.searchsorted(alphas[1:], prices), len(alphas) - 1)


def whole(tree: Tree) -> Timeline:
    """The same at every step, as a member of an ensemble is."""
    never, from_start = np.full(len(tree), NEVER), np.zeros(len(tree), np.int64)
    split_until = np.where(tree.is_leaf, 0, NEVER)
    return Timeline(0, from_start, split_until, split_until, never)

"""Growth and pruning as masks over one finished tree: when each node is split, and when a leaf."""

from dataclasses import dataclass

import numpy as np

from engine.native.arrays import Flags, Floats, Ints
from engine.tree.pruning import PruningPath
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
        size = self.last + 2
        starts, ends = (np.minimum(steps, size - 1) for steps in (self.leaf_from, self.leaf_until))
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


def pruning(tree: Tree, path: PruningPath) -> tuple[Timeline, Floats]:
    """Step 0 is the whole tree, and each later step raises α. Also returns each step's α."""
    # Branches that are equally weak go in one step, since no α lies between them.
    cut_at = np.where(path.alphas[1:] > 1e-13 * path.costs[-1], path.alphas[1:], 0.0)
    is_new = np.diff(cut_at, prepend=-1.0) > 1e-9 * cut_at
    steps = np.cumsum(is_new)
    alphas = np.zeros(is_new.sum() + 1)
    np.maximum.at(alphas, steps, cut_at)
    split_until = np.where(tree.is_leaf, 0, NEVER)
    split_until[path.nodes[1:]] = steps
    parents = tree.nodes["parent"]
    for generation in tree.generations():
        split_until[generation] = np.minimum(
            split_until[generation], split_until[parents[generation]]
        )
    gone = np.append(NEVER, split_until[parents[1:]])
    always = np.zeros(len(tree), np.int64)
    return Timeline(len(alphas) - 1, always, split_until, split_until, gone), alphas


def one_round(tree: Tree, number: int) -> Timeline:
    """A boosted tree: whole from the start, and counted from its round on."""
    inner_forever = np.where(tree.is_leaf, 0, NEVER)
    leaf_from = np.where(tree.is_leaf, number, NEVER)
    return Timeline(
        number, np.zeros(len(tree), np.int64), inner_forever, leaf_from, np.full(len(tree), NEVER)
    )

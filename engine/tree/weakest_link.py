"""Minimal cost-complexity pruning by the weakest link, as in scikit-learn.

A branch's effective α is the impurity that it saves for each leaf that it adds. The branch with the
lowest is cut, its ancestors are brought up to date, and so on until only the root is left.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.native.arrays import Flags, Floats, Ints, Records
from engine.native.heap import Heap, new_heap, pop, push
from engine.native.jit import inline, interpretable_kernel
from engine.tree.structure import Tree


@dataclass(frozen=True)
class PruningPath:
    """The sequence of pruned trees. Entry 0 is the whole tree, and each next cuts a branch."""

    alphas: Floats
    costs: Floats  # summed over the leaves that remain
    nodes: Ints  # the node made a leaf; -1 in entry 0


class _Branches(NamedTuple):
    """The present state of the branch below each node."""

    leaf_cost: Floats  # if the node were a leaf
    cost: Floats  # of the leaves now below it
    leaves: Floats
    is_cut: Flags


def pruning_path(tree: Tree) -> PruningPath:
    """Return the whole sequence of cuts, with costs per unit of the root's weight."""
    leaf_cost = tree.nodes["weight"] * tree.nodes["impurity"] / tree.nodes["weight"][0]
    branches = _Branches(
        leaf_cost,
        tree.summed_upwards(leaf_cost * tree.is_leaf),
        tree.summed_upwards(tree.is_leaf.astype(np.float64)),
        np.zeros(len(tree), bool),
    )
    room = len(tree) - tree.leaf_count + 1
    alphas, costs, nodes = np.zeros(room), np.full(room, branches.cost[0]), np.full(room, -1)
    used = _cut_weakest_links(tree.nodes, branches, new_heap(len(tree)), alphas, costs, nodes)
    # Rounding must not let α step back, or below zero.
    return PruningPath(np.maximum.accumulate(alphas[:used]), costs[:used], nodes[:used])


@inline
def _effective_alpha(branches: _Branches, node: int) -> float:
    return (branches.leaf_cost[node] - branches.cost[node]) / (branches.leaves[node] - 1)


@inline
def _is_removed(nodes: Records, branches: _Branches, node: int) -> bool:
    while node >= 0 and not branches.is_cut[node]:
        node = nodes[node].parent
    return node >= 0


@interpretable_kernel
def _cut_weakest_links(
    nodes: Records, branches: _Branches, queue: Heap, alphas: Floats, costs: Floats, order: Ints
) -> int:
    """Fill in `alphas`, `costs` and `order` from entry 1 on, and return their length."""
    for node in range(len(nodes)):
        if nodes[node].child_count:
            push(queue, node, _effective_alpha(branches, node))
    used = 1
    while queue.size[0]:
        node = pop(queue)
        if _is_removed(nodes, branches, node):
            continue
        alpha = _effective_alpha(branches, node)
        # A cut below a branch can only raise its α, so a stale entry can wait until it is popped.
        if alpha > queue.keys[node]:
            push(queue, node, alpha)
            continue
        branches.is_cut[node] = True
        added_cost = branches.leaf_cost[node] - branches.cost[node]
        lost_leaves = branches.leaves[node] - 1
        ancestor = node
        while ancestor >= 0:
            branches.cost[ancestor] += added_cost
            branches.leaves[ancestor] -= lost_leaves
            ancestor = nodes[ancestor].parent
        alphas[used], costs[used], order[used] = alpha, branches.cost[0], node
        used += 1
    return used

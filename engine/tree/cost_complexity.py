"""Cost-complexity pruning: the complexity penalty α at which each split is cut.

Each `alphas_by_` function returns that α for every node, by a different method. It is in units of
cost summed over the rows, and never rises on the way down the tree. The tree pruned at some penalty
keeps the splits whose α is above it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine import progress
from engine.native.arrays import Floats
from engine.tree.structure import Tree
from engine.tree.weakest_link import pruning_path

AlphaFunction = Callable[[Tree], Floats]

# Two values of α that differ by less than this share are the same but for rounding.
ALPHA_TOLERANCE = 1e-9
_NODES_PER_CHECKPOINT = 251  # odd, so that both left and right children count


def impurity_costs(tree: Tree) -> Floats:
    """Return each node's weight times its impurity."""
    return tree.nodes["weight"] * tree.nodes["impurity"]


def error_costs(tree: Tree) -> Floats:
    """Return each node's error as a leaf: the weight misclassified, or its impurity cost."""
    if tree.value.shape[1] == 1:
        return impurity_costs(tree)
    errors = tree.nodes["weight"] * (1 - tree.value.max(axis=1))
    # Counts of rows must tie exactly.
    return np.where(np.isclose(errors, errors.round(), rtol=1e-9, atol=0), errors.round(), errors)


def alphas_by_impurity(tree: Tree) -> Floats:
    """Return each split's α by weakest-link pruning on impurity, as in scikit-learn."""
    path = pruning_path(tree)
    alphas = np.full(len(tree), np.inf)
    alphas[path.nodes[1:]] = path.alphas[1:] * tree.nodes["weight"][0]
    return _made_monotone(tree, alphas, impurity_costs(tree)[0])


def alphas_by_early_stopping(tree: Tree) -> Floats:
    """Return each split's own gain per added leaf, whatever grows below it."""
    costs = impurity_costs(tree)
    saved = costs - np.bincount(tree.nodes["parent"][1:], costs[1:], len(tree))
    return _made_monotone(tree, saved / np.maximum(tree.nodes["child_count"] - 1, 1), costs[0])


@dataclass(slots=True)
class _RpartBranch:
    """A node that `alphas_by_errors` is visiting."""

    node: int
    ceiling: float  # an upper bound on its α, handed down by its parent
    waiting: list[int]  # the children not yet visited
    cost: float = 0.0  # of the leaves that it keeps
    leaves: int = 0


def alphas_by_errors(tree: Tree, floor: float = 0.0) -> Floats:
    """Return rpart's complexities, for a `cp` of `floor` over the root's cost.

    rpart computes a node's α once, from those of its children, and stops early where a bound
    allows. The result is nearly always the weakest link's. Its steps are followed exactly here, the
    child with the lower mean first, so that the exceptions agree too.
    """
    costs = error_costs(tree).tolist()
    alphas = [floor] * len(tree)
    means = tree.value @ np.arange(tree.value.shape[1]) if tree.value.shape[1] > 1 else tree.value
    order = means.ravel().tolist()
    min_alpha = floor + ALPHA_TOLERANCE * 1e-4 * costs[0]
    firsts = tree.nodes["first_child"]
    children = list(map(range, firsts.tolist(), (firsts + tree.nodes["child_count"]).tolist()))
    done: dict[int, _RpartBranch] = {}

    def enter(node: int, ceiling: float) -> _RpartBranch:
        if not children[node] or min(costs[node], ceiling) <= min_alpha:
            return _RpartBranch(node, ceiling, [])
        if not node % _NODES_PER_CHECKPOINT:
            progress.checkpoint()
        waiting = sorted(children[node], key=order.__getitem__, reverse=True)
        return _RpartBranch(node, ceiling, waiting)

    path = [enter(0, costs[0])]
    while path:
        branch = path[-1]
        leaf_cost = costs[branch.node]
        if branch.waiting:
            best_case = (leaf_cost - branch.cost) / branch.leaves if branch.leaves else leaf_cost
            visited_cost = 0.0
            for child in children[branch.node][:2]:
                visited_cost += costs[child] if child in done else 0.0
            ceiling = min(max(best_case, leaf_cost - visited_cost), branch.ceiling)
            path.append(enter(branch.waiting.pop(), ceiling - floor))
            continue
        if branch.leaves:
            for child in sorted(children[branch.node], key=alphas.__getitem__):
                is_cut_first = (leaf_cost - branch.cost) / (branch.leaves - 1) > alphas[child]
                if is_cut_first:
                    branch.cost += costs[child] - done[child].cost
                    branch.leaves -= done[child].leaves - 1
            alphas[branch.node] = (leaf_cost - branch.cost) / (branch.leaves - 1)
        if alphas[branch.node] <= min_alpha:
            alphas[branch.node] = floor
            branch.cost, branch.leaves = leaf_cost, 1
        done[branch.node] = path.pop()
        if path:
            path[-1].cost += branch.cost
            path[-1].leaves += branch.leaves
    return _made_monotone(tree, np.array(alphas), costs[0])


def _made_monotone(tree: Tree, alphas: Floats, root_cost: float) -> Floats:
    """Lower each α to its parent's, since a split goes when the one above it does."""
    alphas = np.where(tree.is_leaf | (alphas <= 1e-13 * root_cost), 0.0, alphas)
    for generation in tree.generations():
        above = alphas[tree.nodes["parent"][generation]]
        alphas[generation] = np.minimum(alphas[generation], above)
    return alphas


def alpha_steps(alphas: Floats) -> Floats:
    """Return 0 for the whole tree, and then each distinct α in rising order."""
    distinct = np.unique(alphas)
    # Branches that are equally weak are cut in one step, since no penalty lies between them.
    return np.append(0.0, distinct[np.diff(distinct, append=np.inf) > ALPHA_TOLERANCE * distinct])

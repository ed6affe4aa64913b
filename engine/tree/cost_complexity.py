"""Pruning by a price per leaf. Each function gives every split the price at which it goes.

Prices are in units of cost summed over the rows, and never rise on the way down the tree. The tree
at price α has the splits whose price is above α.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine import progress
from engine.native.arrays import Floats
from engine.tree.structure import Tree
from engine.tree.weakest_link import pruning_path

AlphaFunction = Callable[[Tree], Floats]

# Prices that differ by less than this share are the same but for rounding.
ALPHA_TOLERANCE = 1e-9


def impurity_costs(tree: Tree) -> Floats:
    return tree.nodes["weight"] * tree.nodes["impurity"]


def error_costs(tree: Tree) -> Floats:
    """What each node would get wrong as a leaf: the weight misclassified, or the squared error."""
    if tree.value.shape[1] == 1:
        return impurity_costs(tree)
    errors = tree.nodes["weight"] * (1 - tree.value.max(axis=1))
    # Counts of rows must tie exactly.
    return np.where(np.isclose(errors, errors.round(), rtol=1e-9, atol=0), errors.round(), errors)


def alphas_by_impurity(tree: Tree) -> Floats:
    path, prices = pruning_path(tree), np.full(len(tree), np.inf)
    prices[path.nodes[1:]] = path.alphas[1:] * tree.nodes["weight"][0]
    return _settled(tree, prices, impurity_costs(tree)[0])


def alphas_by_early_stopping(tree: Tree) -> Floats:
    """Each split has to pay for its leaves at once, whatever might have grown below it."""
    costs = impurity_costs(tree)
    saved = costs - np.bincount(tree.nodes["parent"][1:], costs[1:], len(tree))
    return _settled(tree, saved / np.maximum(tree.nodes["child_count"] - 1, 1), costs[0])


@dataclass(slots=True)
class _Branch:
    node: int
    ceiling: float  # a bound on its price, handed down by its parent
    waiting: list[int]
    cost: float = 0.0  # of the leaves that it keeps
    leaves: int = 0


def alphas_by_errors(tree: Tree, floor: float = 0.0) -> Floats:
    """rpart's complexities, when it is run with cp × the root's cost equal to `floor`.

    rpart prices a node once, from its children's prices, and gives up early where a bound says
    that it may. That is nearly always the weakest link's price. It is followed step by step
    here, the child with the lower mean first, so that the exceptions agree too.
    """
    costs, prices = error_costs(tree).tolist(), [floor] * len(tree)
    means = tree.value @ np.arange(tree.value.shape[1]) if tree.value.shape[1] > 1 else tree.value
    order, bar = means.ravel().tolist(), floor + ALPHA_TOLERANCE * 1e-4 * costs[0]
    done: dict[int, _Branch] = {}

    def enter(node: int, ceiling: float) -> _Branch:
        children = tree.children(node) if min(costs[node], ceiling) > bar else range(0)
        return _Branch(node, ceiling, sorted(children, key=order.__getitem__, reverse=True))

    path = [enter(0, costs[0])]
    while path:
        progress.checkpoint()
        branch = path[-1]
        own = costs[branch.node]
        if branch.waiting:
            hope = (own - branch.cost) / branch.leaves if branch.leaves else own
            met = [costs[child] for child in tree.children(branch.node)[:2] if child in done]
            ceiling = min(max(hope, own - sum(met)), branch.ceiling)
            path.append(enter(branch.waiting.pop(), ceiling - floor))
            continue
        if branch.leaves:
            for child in sorted(tree.children(branch.node), key=prices.__getitem__):
                if (own - branch.cost) / (branch.leaves - 1) > prices[child]:  # it would go first
                    branch.cost += costs[child] - done[child].cost
                    branch.leaves -= done[child].leaves - 1
            prices[branch.node] = (own - branch.cost) / (branch.leaves - 1)
        if prices[branch.node] <= bar:
            prices[branch.node], branch.cost, branch.leaves = floor, own, 1
        done[branch.node] = path.pop()
        if path:
            path[-1].cost += branch.cost
            path[-1].leaves += branch.leaves
    return _settled(tree, np.array(prices), costs[0])


def _settled(tree: Tree, prices: Floats, root_cost: float) -> Floats:
    prices = np.where(tree.is_leaf | (prices <= 1e-13 * root_cost), 0.0, prices)
    for generation in tree.generations():
        above = prices[tree.nodes["parent"][generation]]
        prices[generation] = np.minimum(prices[generation], above)
    return prices


def alpha_steps(prices: Floats) -> Floats:
    """0 for the whole tree, then each of the splits' prices."""
    distinct = np.unique(prices)
    # Branches that are equally weak go in one step, since no price lies between them.
    return np.append(0.0, distinct[np.diff(distinct, append=np.inf) > ALPHA_TOLERANCE * distinct])

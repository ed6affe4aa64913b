"""The residuals that Friedman's gradient boosting (2001) works with, by row and by node.

A regression tree is fitted to the loss's negative gradient, which settles only its shape. Each node
then takes the value that suits the loss: a mean, a median, Huber's estimate or one Newton step.
`Loss.leaf_values` computes that from the `NodeResiduals` here.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine.native.arrays import Floats, Ints
from engine.tree.routing import assign_leaves
from engine.tree.structure import Tree


class Residuals(NamedTuple):
    """How far the rows' current predictions are from their target."""

    target: Floats
    # (outputs, rows): the target less the prediction, or 1 or 0 less a class's probability.
    values: Floats
    huber_delta: float = np.inf  # the size at which Huber's loss turns linear


@dataclass(frozen=True)
class NodeResiduals:
    """One output's residuals in every node of a tree that has just been fitted.

    Arrays have an entry for each pair of a row and a node on its path, so that inner nodes get
    values too. The rows are sent down the tree only if a loss asks for them.
    """

    tree: Tree
    features: Floats
    weights: Floats  # 0 for the rows that were left out of the sample
    residuals: Residuals
    output: int

    @cached_property
    def _entries(self) -> tuple[Ints, Ints, Floats]:
        """The row, the node and the weight of each entry."""
        levels = assign_leaves(self.tree, self.features).of(self.weights > 0).upwards(self.tree)
        rows, nodes, shares = map(np.concatenate, zip(*levels, strict=True))
        return rows, nodes, self.weights[rows] * shares

    @property
    def nodes(self) -> Ints:
        """The node of each entry."""
        return self._entries[1]

    @cached_property
    def values(self) -> Floats:
        """The residual of each entry."""
        return self.residuals.values[self.output, self._entries[0]]

    def mean(self, values: Floats) -> Floats:
        """Return each node's weighted mean of a value given for every entry."""
        _, nodes, weights = self._entries
        return np.bincount(nodes, weights * values, len(self.tree)) / self.tree.nodes["weight"]

    def quantile(self, share: float) -> Floats:
        """Return a weighted quantile of each node's residuals."""
        _, nodes, weights = self._entries
        return weighted_quantiles(self.values, weights, share, nodes)


def weighted_quantiles(
    values: Floats, weights: Floats, share: float, groups: Ints | None = None
) -> Floats:
    """Return each group's lowest value that has this share of its weight at or below it."""
    groups = np.zeros(len(values), np.int64) if groups is None else groups
    order = np.lexsort((values, groups))
    totals = np.bincount(groups, weights)
    # Each group's weights are scaled to add up to 1, so that a light group loses no precision.
    cumulative = np.cumsum((weights / totals[groups])[order])
    positions = np.searchsorted(cumulative, np.cumsum(totals > 0) - 1 + max(share - 1e-9, 1e-9))
    return values[order[np.minimum(positions, len(order) - 1)]]

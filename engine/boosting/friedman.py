"""The residuals that Friedman's gradient boosting (2001) works with, by row and by node.

A regression tree is fitted to the loss's negative gradient, which settles only its shape. Each node
then takes the value that suits the loss: a mean, a median, Huber's estimate or one Newton step.
`Loss.leaf_values` computes that from the `NodeResiduals` here.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.caching import cached_property
from engine.native.arrays import Floats, Ints
from engine.statistics.quantiles import weighted_quantiles
from engine.tree.routing import assign_leaves
from engine.tree.structure import Tree


class Residuals(NamedTuple):
    """How far the rows' current predictions are from their target."""

    target: Floats
    scores: Floats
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

"""Estimating the values of a tree's nodes from other rows, without changing its splits."""

from dataclasses import replace

import numpy as np

from engine.native.arrays import Floats
from engine.statistics.measures import RMSE, ErrorMeasure, PinballLoss
from engine.tree.routing import assign_leaves, rows_at_node
from engine.tree.structure import Tree


def with_values_from(
    tree: Tree, features: Floats, outputs: Floats, weights: Floats, measure: ErrorMeasure = RMSE
) -> Tree:
    """Return the tree with each node's size and weighted mean of `outputs` among these rows.

    With a pinball loss as the `measure`, a node's value is that quantile in place of the mean.
    A node that no row reaches takes its parent's value. Gains and impurities stay as they were.
    """
    rows, leaves, shares = assignments = assign_leaves(tree, features)
    parts = weights[rows] * shares
    count, weight, *sums = (
        tree.summed_upwards(np.bincount(leaves, amounts, len(tree)))
        for amounts in (shares, parts, *(column[rows] * parts for column in outputs.T))
    )
    value = np.column_stack(sums) / np.where(weight > 0, weight, 1)[:, None]
    if isinstance(measure, PinballLoss):
        for node in np.flatnonzero(weight).tolist():
            here = rows_at_node(tree, assignments, node)
            value[node] = measure.best_constant(
                outputs[here.rows, 0], weights[here.rows] * here.shares
            )
    for generation in tree.generations():
        empty = generation[weight[generation] == 0]
        value[empty] = value[tree.nodes["parent"][empty]]
    return replace(tree.with_nodes(rows=count, weight=weight), value=value)

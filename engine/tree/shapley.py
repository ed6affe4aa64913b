"""Exact Shapley values of one tree (path-dependent TreeSHAP).

With only some columns known, a split on a known column follows the row, and any other sends it to
each child by that child's share of the cover. A leaf's part in such a game is a product with one
factor for each column on its path. A column's Shapley value is then an integral over t, the
probability that each other column is known:

    (r − c) × ∫ Π over the other columns of (c + t × (r − c)) dt

Here r is the share of the row that passes a column's splits, and c is the share of the cover that
does. The integrand is a polynomial, so a few Gauss points give it exactly. Products are carried
down the tree and summed on the way up, which costs nodes × depth / 2 for a row.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from engine.native.arrays import Floats, Ints, frozen
from engine.native.jit import inline, kernel
from engine.tree.structure import SPREAD, Tree
from engine.tree.traversal import TreeArrays, child_for


class ShapleyEdges(NamedTuple):
    """What is the same for every row about each edge, indexed by the node that it leads to."""

    column: Ints
    earlier: Ints  # the nearest edge above on the same column; the root if there is none
    cover_share: Floats  # the share of the cover that passes this edge and those earlier ones
    value: Floats


class ShapleyBuffers(NamedTuple):
    """The arrays that are filled for one row at a time."""

    row_share: Floats  # (nodes,) like `cover_share`, but of the row
    inverse: Floats  # (nodes, points) of the edge's factor
    product: Floats  # (nodes, points) of the factors down to the node
    below: Floats  # (nodes, outputs, points) the leaves' products times their values


def cover_shares(tree: Tree, cover: str) -> Floats:
    """Return each node's share of its parent, measured by the nodes' field `cover`."""
    parents, sizes = tree.nodes["parent"][1:], tree.nodes[cover][1:]
    totals = np.bincount(parents, sizes, len(tree))[parents]
    evenly = 1 / tree.nodes["child_count"][parents]
    return np.append(1.0, np.divide(sizes, totals, out=evenly, where=totals > 0))


def expected_value(tree: Tree, cover: str) -> Floats:
    """Return what the tree predicts when no column is known."""
    reach = cover_shares(tree, cover)
    for generation in tree.generations():
        reach[generation] *= reach[tree.nodes["parent"][generation]]
    return reach[tree.is_leaf] @ tree.value[tree.is_leaf]


@kernel
def _link_edges(tree: TreeArrays, edges: ShapleyEdges, distinct: Ints) -> None:
    """Fill in `edges`, and count the columns on each path into `distinct`.

    `edges.cover_share` must hold each node's share of its parent.
    """
    for node in range(1, len(tree.nodes)):
        parent = above = tree.nodes[node].parent
        edges.column[node] = tree.rules[tree.nodes[parent].first_rule].column
        while above and edges.column[above] != edges.column[node]:
            above = tree.nodes[above].parent
        edges.earlier[node] = above
        edges.cover_share[node] *= edges.cover_share[above]
        distinct[node] = distinct[parent] + (above == 0)


@inline
def _carry_down(
    tree: TreeArrays, edges: ShapleyEdges, points: Floats, cells: Floats, buffers: ShapleyBuffers
) -> None:
    """Fill in the row's share and the product of the factors at every node."""
    inverse, product = buffers.inverse, buffers.product
    for parent in range(len(tree.nodes)):
        record = tree.nodes[parent]
        if not record.child_count:
            continue
        answer = child_for(tree, record, cells)
        for child in range(record.child_count):
            node = np.uint32(record.first_child + child)
            earlier = np.uint32(edges.earlier[node])
            cover_share = edges.cover_share[node]
            share = tree.nodes[node].weight / record.weight if answer == SPREAD else child == answer
            buffers.row_share[node] = row_share = buffers.row_share[earlier] * share
            for at in range(len(points)):
                factor = cover_share + points[at] * (row_share - cover_share)
                inverse[node, at] = 1 / factor if factor > 1e-300 else 0.0
                product[node, at] = product[parent, at] * factor * inverse[earlier, at]


@inline
def _sum_up(
    tree: TreeArrays, edges: ShapleyEdges, weights: Floats, buffers: ShapleyBuffers, found: Floats
) -> None:
    """Sum the leaves' products towards the root, and add each edge's credit to `found`."""
    inverse, product = buffers.inverse, buffers.product
    for node in range(len(tree.nodes) - 1, 0, -1):
        record = tree.nodes[node]
        earlier = np.uint32(edges.earlier[node])
        # Below this edge the column's factor is no longer the one that the earlier edge credited.
        change = buffers.row_share[node] - edges.cover_share[node]
        earlier_change = buffers.row_share[earlier] - edges.cover_share[earlier]
        for output in range(edges.value.shape[1]):
            credit = 0.0
            for at in range(len(weights)):
                total = 0.0 if record.child_count else product[node, at] * edges.value[node, output]
                for child in range(record.first_child, record.first_child + record.child_count):
                    total += buffers.below[np.uint32(child), output, at]
                buffers.below[node, output, at] = total
                slope = change * inverse[node, at] - earlier_change * inverse[earlier, at]
                credit += weights[at] * total * slope
            found[np.uint32(edges.column[node]), output] += credit


@kernel
def _add_rows(
    tree: TreeArrays,
    edges: ShapleyEdges,
    gauss: Floats,
    features: Floats,
    buffers: ShapleyBuffers,
    found: Floats,
) -> None:
    for row in range(len(features)):
        _carry_down(tree, edges, gauss[0], features[row], buffers)
        _sum_up(tree, edges, gauss[1], buffers, found[row])


@cache
def _gauss_rule(count: int) -> Floats:
    """Return points and weights that integrate from 0 to 1, exactly to degree 2 × count − 1."""
    points, weights = np.polynomial.legendre.leggauss(count)
    return frozen([(points + 1) / 2, weights / 2])


def add_shapley_values(tree: Tree, cover: str, features: Floats, found: Floats) -> None:
    """Add each row's Shapley values to `found`, of shape (rows, columns, outputs)."""
    arrays = TreeArrays.of(tree)
    count = len(tree)
    columns, earlier, distinct = np.zeros((3, count), np.int64)
    edges = ShapleyEdges(columns, earlier, cover_shares(tree, cover), tree.value)
    _link_edges(arrays, edges, distinct)
    points = max(1, (int(distinct.max()) + 1) // 2)
    inverse, product = np.ones((2, count, points))
    below = np.empty((count, tree.value.shape[1], points))
    buffers = ShapleyBuffers(np.ones(count), inverse, product, below)
    _add_rows(arrays, edges, _gauss_rule(points), features, buffers, found)

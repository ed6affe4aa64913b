"""Exact Shapley values of one tree, by the paths that its training rows took.

With only some columns known, a split on a known column follows the row, and any other sends it to
each child by that child's share of the cover. A leaf's part in such a game is a product with one
factor for each column on its path, and a column's Shapley value is then an integral over t, the
chance that each other column is known:

    (taken − usual) × ∫ Π over the others of (usual + t × (taken − usual)) dt

The integrand is a polynomial, so a few Gauss points give it exactly. Products are carried down the
tree and summed on the way up, which costs nodes × depth / 2 for a row.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from engine.native.arrays import Floats, Ints, frozen
from engine.native.jit import inline, kernel
from engine.tree.structure import SPREAD, Tree
from engine.tree.traversal import TreeArrays, child_for


class ShapleyEdges(NamedTuple):
    """By the node that each leads to."""

    column: Ints
    earlier: Ints  # the nearest edge above on the same column; the root if there is none
    usual: Floats  # the share of the cover that passes this edge and those earlier ones
    value: Floats


class ShapleyBuffers(NamedTuple):
    taken: Floats  # (nodes,) as `usual`, for the row
    inverse: Floats  # (nodes, points) of the edge's factor
    product: Floats  # (nodes, points) of the factors down to the node
    below: Floats  # (nodes, outputs, points) the leaves' products times their values


def cover_shares(tree: Tree, cover: str) -> Floats:
    """Each node's share of its parent, by this field of the nodes."""
    parents, sizes = tree.nodes["parent"][1:], tree.nodes[cover][1:]
    totals = np.bincount(parents, sizes, len(tree))[parents]
    evenly = 1 / tree.nodes["child_count"][parents]
    return np.append(1.0, np.divide(sizes, totals, out=evenly, where=totals > 0))


def expected_value(tree: Tree, cover: str) -> Floats:
    """What the tree gives with no column known."""
    reach = cover_shares(tree, cover)
    for generation in tree.generations():
        reach[generation] *= reach[tree.nodes["parent"][generation]]
    return reach[tree.is_leaf] @ tree.value[tree.is_leaf]


@kernel
def _link_edges(routes: TreeArrays, edges: ShapleyEdges, distinct: Ints) -> None:
    """`usual` comes in as shares of the parent. `distinct` counts the columns on each path."""
    for node in range(1, len(routes.nodes)):
        parent = above = routes.nodes[node].parent
        edges.column[node] = routes.rules[routes.nodes[parent].first_rule].column
        while above and edges.column[above] != edges.column[node]:
            above = routes.nodes[above].parent
        edges.earlier[node] = above
        edges.usual[node] *= edges.usual[above]
        distinct[node] = distinct[parent] + (above == 0)


@inline
def _carry_down(
    routes: TreeArrays, edges: ShapleyEdges, points: Floats, cells: Floats, own: ShapleyBuffers
) -> None:
    for parent in range(len(routes.nodes)):
        about = routes.nodes[parent]
        if not about.child_count:
            continue
        answer = child_for(routes, about, cells)
        for child in range(about.child_count):
            node = np.uint32(about.first_child + child)
            earlier, usual = np.uint32(edges.earlier[node]), edges.usual[node]
            share = (
                routes.nodes[node].weight / about.weight if answer == SPREAD else child == answer
            )
            own.taken[node] = taken = own.taken[earlier] * share
            for at in range(len(points)):
                factor = usual + points[at] * (taken - usual)
                own.inverse[node, at] = 1 / factor if factor > 1e-300 else 0.0
                own.product[node, at] = own.product[parent, at] * factor * own.inverse[earlier, at]


@inline
def _sum_up(
    routes: TreeArrays, edges: ShapleyEdges, weights: Floats, own: ShapleyBuffers, found: Floats
) -> None:
    for node in range(len(routes.nodes) - 1, 0, -1):
        about, earlier = routes.nodes[node], np.uint32(edges.earlier[node])
        # Below this edge the column's factor is no longer the one that the earlier edge credited.
        gap, earlier_gap = (
            own.taken[node] - edges.usual[node],
            own.taken[earlier] - edges.usual[earlier],
        )
        for output in range(edges.value.shape[1]):
            credit = 0.0
            for at in range(len(weights)):
                total = (
                    0.0 if about.child_count else own.product[node, at] * edges.value[node, output]
                )
                for child in range(about.first_child, about.first_child + about.child_count):
                    total += own.below[np.uint32(child), output, at]
                own.below[node, output, at] = total
                slope = gap * own.inverse[node, at] - earlier_gap * own.inverse[earlier, at]
                credit += weights[at] * total * slope
            found[np.uint32(edges.column[node]), output] += credit


@kernel
def _add_rows(
    routes: TreeArrays,
    edges: ShapleyEdges,
    gauss: Floats,
    features: Floats,
    own: ShapleyBuffers,
    found: Floats,
) -> None:
    for row in range(len(features)):
        _carry_down(routes, edges, gauss[0], features[row], own)
        _sum_up(routes, edges, gauss[1], own, found[row])


@cache
def _gauss(count: int) -> Floats:
    """Points and weights that integrate from 0 to 1, exactly up to degree 2 × count − 1."""
    points, weights = np.polynomial.legendre.leggauss(count)
    return frozen([(points + 1) / 2, weights / 2])


def add_shapley_values(tree: Tree, cover: str, features: Floats, found: Floats) -> None:
    """`found` has shape (rows, columns, the tree's outputs)."""
    routes, nodes = TreeArrays.of(tree), len(tree)
    columns, earlier, distinct = np.zeros((3, nodes), np.int64)
    edges = ShapleyEdges(columns, earlier, cover_shares(tree, cover), tree.value)
    _link_edges(routes, edges, distinct)
    points = max(1, (int(distinct.max()) + 1) // 2)
    inverse, product = np.ones((2, nodes, points))
    own = ShapleyBuffers(
        np.ones(nodes), inverse, product, np.empty((nodes, tree.value.shape[1], points))
    )
    _add_rows(routes, edges, _gauss(points), features, own, found)

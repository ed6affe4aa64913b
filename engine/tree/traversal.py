"""The kernels that take rows down one tree, or down many."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from engine.native import threads
from engine.native.arrays import (
    Features,
    Floats,
    Ints,
    Record,
    Records,
    RowIds,
    frozen,
    signed,
)
from engine.native.jit import inline, kernel
from engine.tree.level_table import LISTED, listed_child
from engine.tree.structure import NO_ANSWER, SPREAD, Tree


class TreeArrays(NamedTuple):
    """A tree as kernels take it."""

    nodes: Records
    rules: Records
    cuts: Floats
    branches: NDArray[np.int32]

    @classmethod
    def of(cls, tree: Tree) -> "TreeArrays":
        return cls(tree.nodes, tree.rules, tree.cuts, tree.branches)


@inline
def _answer(routes: TreeArrays, rule: Record, value: float) -> int:
    if np.isnan(value):
        return NO_ANSWER
    slot = 0
    if rule.on_category:
        slot = int(value)
        if rule.on_category == LISTED:
            return listed_child(routes.branches, rule.first_branch, rule.branch_count, slot)
    else:
        for cut in range(rule.first_cut, rule.first_cut + rule.cut_count):
            slot += routes.cuts[np.uint32(cut)] < value
    return routes.branches[np.uint32(rule.first_branch + slot)]


@inline
def child_for(routes: TreeArrays, node: Record, cells: Floats) -> int:
    """The child that the row takes, counted from the first; or SPREAD."""
    for number in range(node.first_rule, node.first_rule + node.rule_count):
        rule = routes.rules[np.uint32(number)]
        child = _answer(routes, rule, cells[np.uint32(rule.column)])
        if child != NO_ANSWER:
            return child
    return node.fallback


# A plain threshold, as nearly every node has. Any other node's cut is NaN, and a leaf's child 0.
_SHORTCUT = np.dtype([("cut", np.float64), ("column", np.uint32), ("first_child", np.uint32)])
# Rows that go down a tree in step, so that the processor need not wait for any one of them.
_TILE_ROWS = 64
_DENSE_CELLS = 2**18


class _Walk(NamedTuple):
    routes: TreeArrays
    roots: Ints
    shortcuts: Records
    strides: Ints  # by tree: the steps that every row takes before any is asked if it has arrived
    moving: RowIds


def _walk(routes: TreeArrays, roots: Ints) -> _Walk:
    shortcuts = np.empty(len(routes.nodes), _SHORTCUT)
    return _Walk(routes, roots, shortcuts, np.empty_like(roots), np.empty(_TILE_ROWS, np.uint32))


@inline
def _find_shortcuts(walk: _Walk) -> None:
    routes, end = walk.routes, len(walk.shortcuts)
    for number in range(len(walk.roots) - 1, -1, -1):
        root, passages, is_plain = walk.roots[number], 0.0, True
        for at in range(root, end):
            node, own = routes.nodes[at], walk.shortcuts[at]
            own.cut, own.column, own.first_child = np.nan, 0, 0
            if node.child_count:
                rule = routes.rules[node.first_rule]
                sides, own.first_child = routes.branches[rule.first_branch :], node.first_child
                if rule.cut_count == 1 and sides[0] == 0 and sides[1] == 1:
                    own.cut, own.column = routes.cuts[rule.first_cut], rule.column
                passages, is_plain = passages + node.weight, is_plain and not np.isnan(own.cut)
        mean_depth = passages / routes.nodes[root].weight
        walk.strides[number] = int(mean_depth + 0.5) if is_plain and mean_depth < end - root else 0
        end = root


@inline
def _stride(shortcuts: Records, features: Floats, places: Ints) -> None:
    """One step without branches. A row at a leaf or with a gap stays where it is."""
    for row in range(len(places)):
        own = shortcuts[np.uint64(places[row])]
        value = features[row, own.column]
        is_stuck, child = np.isnan(value) | np.isnan(own.cut), own.first_child + (value > own.cut)
        places[row] = places[row] if is_stuck else child


@inline
def _lower(walk: _Walk, number: int, features: Floats, places: Ints) -> None:
    shortcuts, moving, count = walk.shortcuts, walk.moving, np.uint64(0)
    for _ in range(walk.strides[number]):
        _stride(shortcuts, features, places)
    for row in range(len(places)):
        moving[count] = row
        count += np.uint64(shortcuts[np.uint32(places[row])].first_child > 0)
    while count:
        before, count = count, np.uint64(0)
        for row in moving[:before]:
            own = shortcuts[np.uint32(places[row])]
            value = features[row, own.column]
            child = int(value > own.cut)
            if np.isnan(value - own.cut):
                child = child_for(walk.routes, walk.routes.nodes[places[row]], features[row])
                if child == SPREAD:
                    continue
            places[row] = place = np.uint32(own.first_child + child)
            moving[count] = row
            count += np.uint64(shortcuts[place].first_child > 0)


@kernel
def _descend(walk: _Walk, features: Floats, places: Ints) -> None:
    _find_shortcuts(walk)
    for tile in range(0, len(places), _TILE_ROWS):
        _lower(walk, signed(0), features[tile:], places[tile : tile + _TILE_ROWS])


@kernel
def _add_leaves(
    walk: _Walk, values: Floats, features: Floats, places: Ints, totals: Floats
) -> None:
    _find_shortcuts(walk)
    for tile in range(0, len(features), _TILE_ROWS):
        own = places[: len(features) - tile]
        for number in range(len(walk.roots)):
            for row in range(len(own)):
                own[row] = walk.roots[number]
            _lower(walk, number, features[tile:], own)
            sums = totals[number % len(totals)][tile:]
            for row in range(len(own)):
                sums[row] += values[np.uint32(own[row])]


def _in_blocks(
    routes: TreeArrays, features: Features, height: int
) -> tuple[TreeArrays, list[slice], Callable[[slice], Floats]]:
    """Dense blocks of rows, and routes for them. Sparse rows keep only the columns in use."""
    if is_sparse := sparse.issparse(features):
        rules = routes.rules.copy()
        used, rules["column"] = np.unique(rules["column"], return_inverse=True)
        routes, features = routes._replace(rules=frozen(rules)), features[:, used]
        height = max(_TILE_ROWS, _DENSE_CELLS // (len(used) + 1))
    blocks = [slice(at, at + height) for at in range(0, features.shape[0], height)]
    return (
        routes,
        blocks,
        lambda rows: frozen(features[rows].toarray() if is_sparse else features[rows]),
    )


def move_down(tree: Tree, features: Features, places: Ints) -> Ints:
    """Each row from its place down to a leaf, or to a node that spreads it."""
    routes, blocks, dense = _in_blocks(TreeArrays.of(tree), features, max(len(places), 1))
    for rows in blocks:
        _descend(_walk(routes, np.zeros(1, np.int64)), dense(rows), places[rows])
    return places


class PackedForest(NamedTuple):
    """Trees of one value each that spread no row, laid end to end for one pass over the rows."""

    routes: TreeArrays
    roots: Ints
    values: Floats

    @classmethod
    def of(cls, trees: Sequence[Tree]) -> "PackedForest":
        parts = list(zip(*map(TreeArrays.of, trees), strict=True))
        nodes, rules, cuts, branches = (
            np.frombuffer(bytearray().join(own), own[0].dtype) for own in parts
        )
        sizes = np.array([list(map(len, own)) for own in parts])
        starts = np.cumsum(sizes, axis=1) - sizes
        nodes["first_child"] += starts[0].repeat(sizes[0])
        nodes["first_rule"] += starts[1].repeat(sizes[0])
        rules["first_cut"] += starts[2].repeat(sizes[1])
        rules["first_branch"] += starts[3].repeat(sizes[1])
        values = np.concatenate([tree.value[:, 0] for tree in trees])
        return cls(TreeArrays(nodes, rules, cuts, branches), starts[0].copy(), values)

    def sum_leaf_values(self, start: Floats, features: Features, n_jobs: int | None) -> Floats:
        """Shape (outputs, rows). The trees take the outputs in turn."""
        whole = TreeArrays(*map(frozen, self.routes))
        routes, blocks, dense = _in_blocks(whole, features, 128 * _TILE_ROWS)

        def add(rows: slice) -> Floats:
            block, places = dense(rows), np.empty(_TILE_ROWS, np.int64)
            totals = start[:, None].repeat(len(block), axis=1)
            _add_leaves(_walk(routes, self.roots), self.values, block, places, totals)
            return totals

        found = threads.map_in_order(add, blocks, n_jobs if len(blocks) > 1 else 1)
        return np.hstack([np.empty((len(start), 0)), *found])

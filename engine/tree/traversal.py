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
from engine.native.jit import inline, interpretable_kernel, kernel
from engine.tree.level_table import LISTED, listed_child
from engine.tree.structure import NO_ANSWER, SPREAD, Tree


class TreeArrays(NamedTuple):
    """A tree's structure, as kernels take it."""

    nodes: Records
    rules: Records
    cuts: Floats
    branches: NDArray[np.int32]

    @classmethod
    def of(cls, tree: Tree) -> "TreeArrays":
        return cls(tree.nodes, tree.rules, tree.cuts, tree.branches)


@inline
def _answer(arrays: TreeArrays, rule: Record, value: float) -> int:
    """Return the child to which one rule sends a value, or NO_ANSWER."""
    if np.isnan(value):
        return NO_ANSWER
    slot = 0
    if rule.on_category:
        slot = int(value)
        if rule.on_category == LISTED:
            return listed_child(arrays.branches, rule.first_branch, rule.branch_count, slot)
    else:
        for cut in range(rule.first_cut, rule.first_cut + rule.cut_count):
            slot += arrays.cuts[np.uint32(cut)] < value
    return arrays.branches[np.uint32(rule.first_branch + slot)]


@inline
def child_for(arrays: TreeArrays, node: Record, cells: Floats) -> int:
    """Return the child that a row takes, counted from the node's first, or SPREAD."""
    for number in range(node.first_rule, node.first_rule + node.rule_count):
        rule = arrays.rules[np.uint32(number)]
        child = _answer(arrays, rule, cells[np.uint32(rule.column)])
        if child != NO_ANSWER:
            return child
    return node.fallback


# A small copy of a node, which is enough for a plain threshold, as nearly every split is. Any other
# node's cut is NaN, and a leaf's first child is 0.
_FAST_NODE = np.dtype([("cut", np.float64), ("column", np.uint32), ("first_child", np.uint32)])
# This many rows go down a tree together, so that the processor need not wait for the memory that
# any one of them reads.
_TILE_ROWS = 64
_DENSE_CELLS = 2**18  # sparse rows are made dense this many cells at a time


class _Traversal(NamedTuple):
    """One or more trees, and the buffers for taking rows down them."""

    arrays: TreeArrays
    roots: Ints
    fast_nodes: Records
    unchecked_steps: Ints  # by tree: steps that all rows take before any is tested for a leaf
    moving: RowIds  # the rows of a tile that have not reached a leaf


def _traversal(arrays: TreeArrays, roots: Ints) -> _Traversal:
    fast_nodes = np.empty(len(arrays.nodes), _FAST_NODE)
    moving = np.empty(_TILE_ROWS, np.uint32)
    return _Traversal(arrays, roots, fast_nodes, np.empty_like(roots), moving)


@inline
def _fill_fast_nodes(traversal: _Traversal) -> None:
    """Copy the nodes. A tree of plain thresholds gets its mean depth as `unchecked_steps`."""
    arrays = traversal.arrays
    end = len(traversal.fast_nodes)
    for number in range(len(traversal.roots) - 1, -1, -1):
        root = traversal.roots[number]
        inner_weight = 0.0
        is_plain = True
        for at in range(root, end):
            node, fast = arrays.nodes[at], traversal.fast_nodes[at]
            fast.cut, fast.column, fast.first_child = np.nan, 0, 0
            if node.child_count:
                rule = arrays.rules[node.first_rule]
                sides = arrays.branches[rule.first_branch :]
                fast.first_child = node.first_child
                if rule.cut_count == 1 and sides[0] == 0 and sides[1] == 1:
                    fast.cut, fast.column = arrays.cuts[rule.first_cut], rule.column
                inner_weight += node.weight
                is_plain = is_plain and not np.isnan(fast.cut)
        mean_depth = inner_weight / arrays.nodes[root].weight
        is_usable = is_plain and mean_depth < end - root  # a weight of 0 makes it NaN
        traversal.unchecked_steps[number] = int(mean_depth + 0.5) if is_usable else 0
        end = root


@inline
def _step_all(fast_nodes: Records, features: Floats, places: Ints) -> None:
    """Move every row down one node, without branches. At a leaf or a missing value it stays."""
    for row in range(len(places)):
        fast = fast_nodes[np.uint64(places[row])]
        value = features[row, fast.column]
        is_stuck = np.isnan(value) | np.isnan(fast.cut)
        child = fast.first_child + (value > fast.cut)
        places[row] = places[row] if is_stuck else child


@inline
def _descend_tile(traversal: _Traversal, number: int, features: Floats, places: Ints) -> None:
    """Move a tile of rows down tree `number`, to a leaf or to a node that spreads them."""
    arrays, fast_nodes, moving = traversal.arrays, traversal.fast_nodes, traversal.moving
    count = np.uint64(0)
    for _ in range(traversal.unchecked_steps[number]):
        _step_all(fast_nodes, features, places)
    for row in range(len(places)):
        moving[count] = row
        count += np.uint64(fast_nodes[np.uint32(places[row])].first_child > 0)
    while count:
        before, count = count, np.uint64(0)
        for row in moving[:before]:
            fast = fast_nodes[np.uint32(places[row])]
            value = features[row, fast.column]
            child = int(value > fast.cut)
            if np.isnan(value - fast.cut):  # a missing value, or no plain threshold
                child = child_for(arrays, arrays.nodes[places[row]], features[row])
                if child == SPREAD:
                    continue
            places[row] = place = np.uint32(fast.first_child + child)
            moving[count] = row
            count += np.uint64(fast_nodes[place].first_child > 0)


@interpretable_kernel
def _descend(traversal: _Traversal, features: Floats, places: Ints) -> None:
    _fill_fast_nodes(traversal)
    for tile in range(0, len(places), _TILE_ROWS):
        _descend_tile(traversal, signed(0), features[tile:], places[tile : tile + _TILE_ROWS])


@kernel
def _add_leaves(
    traversal: _Traversal, values: Floats, features: Floats, places: Ints, totals: Floats
) -> None:
    """Add each row's leaf value in every tree to `totals`, whose outputs take turns."""
    _fill_fast_nodes(traversal)
    for tile in range(0, len(features), _TILE_ROWS):
        tile_places = places[: len(features) - tile]
        for number in range(len(traversal.roots)):
            for row in range(len(tile_places)):
                tile_places[row] = traversal.roots[number]
            _descend_tile(traversal, number, features[tile:], tile_places)
            sums = totals[number % len(totals)][tile:]
            for row in range(len(tile_places)):
                sums[row] += values[np.uint32(tile_places[row])]


def _dense_blocks(
    arrays: TreeArrays, features: Features, height: int
) -> tuple[TreeArrays, list[slice], Callable[[slice], Floats]]:
    """Divide the rows into blocks. Return the tree, the blocks, and a reader of dense rows.

    Sparse rows keep only the columns that the rules use, and the rules are renumbered to match.
    """
    if is_sparse := sparse.issparse(features):
        rules = arrays.rules.copy()
        used, rules["column"] = np.unique(rules["column"], return_inverse=True)
        arrays = arrays._replace(rules=frozen(rules))
        features = features[:, used]
        height = max(_TILE_ROWS, _DENSE_CELLS // (len(used) + 1))
    blocks = [slice(at, at + height) for at in range(0, features.shape[0], height)]

    def dense(rows: slice) -> Floats:
        return frozen(features[rows].toarray() if is_sparse else features[rows])

    return arrays, blocks, dense


def move_down(tree: Tree, features: Features, places: Ints) -> Ints:
    """Move each row from its node in `places` to a leaf, or to a node that spreads it."""
    arrays, blocks, dense = _dense_blocks(TreeArrays.of(tree), features, max(len(places), 1))
    for rows in blocks:
        _descend(_traversal(arrays, np.zeros(1, np.int64)), dense(rows), places[rows])
    return places


class PackedForest(NamedTuple):
    """Many trees laid end to end, to predict with all of them in one pass over the rows.

    Each tree must have one output and spread no row, as boosted trees do.
    """

    arrays: TreeArrays
    roots: Ints
    values: Floats

    @classmethod
    def of(cls, trees: Sequence[Tree]) -> "PackedForest":
        """Join the trees' arrays, and shift their indices to match."""
        parts = list(zip(*map(TreeArrays.of, trees), strict=True))
        nodes, rules, cuts, branches = (
            np.frombuffer(bytearray().join(part), part[0].dtype) for part in parts
        )
        sizes = np.array([list(map(len, part)) for part in parts])
        starts = np.cumsum(sizes, axis=1) - sizes
        nodes["first_child"] += starts[0].repeat(sizes[0])
        nodes["first_rule"] += starts[1].repeat(sizes[0])
        rules["first_cut"] += starts[2].repeat(sizes[1])
        rules["first_branch"] += starts[3].repeat(sizes[1])
        values = np.concatenate([tree.value[:, 0] for tree in trees])
        return cls(TreeArrays(nodes, rules, cuts, branches), starts[0].copy(), values)

    def sum_leaf_values(self, start: Floats, features: Features, n_jobs: int | None) -> Floats:
        """Return `start` plus the leaf values, in the shape (outputs, rows).

        The trees add to the outputs in turn.
        """
        whole = TreeArrays(*map(frozen, self.arrays))
        arrays, blocks, dense = _dense_blocks(whole, features, 128 * _TILE_ROWS)

        def add(rows: slice) -> Floats:
            block = dense(rows)
            places = np.empty(_TILE_ROWS, np.int64)
            totals = start[:, None].repeat(len(block), axis=1)
            _add_leaves(_traversal(arrays, self.roots), self.values, block, places, totals)
            return totals

        found = threads.map_in_order(add, blocks, n_jobs if len(blocks) > 1 else 1)
        return np.hstack([np.empty((len(start), 0)), *found])

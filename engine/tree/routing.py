"""Sending rows down a tree."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.native.arrays import Floats, Ints, Record, Records, run_members
from engine.native.jit import inline, kernel
from engine.tree.structure import NO_ANSWER, SPREAD, Tree


class _Routes(NamedTuple):
    nodes: Records
    rules: Records
    cuts: Floats
    branches: NDArray[np.int32]


class Landings(NamedTuple):
    """Where rows end. A row appears once, in order, unless the tree spread it."""

    rows: Ints
    leaves: Ints
    shares: Floats


@inline
def _answer(routes: _Routes, rule: Record, value: float) -> int:
    if np.isnan(value):
        return NO_ANSWER
    slot = 0
    if rule.on_category:
        slot = int(value)
    else:
        for cut in range(rule.first_cut, rule.first_cut + rule.cut_count):
            slot += routes.cuts[np.uint32(cut)] < value
    return routes.branches[np.uint32(rule.first_branch + slot)]


@kernel
def _descend(routes: _Routes, features: Floats, rows: Ints, places: Ints) -> None:
    """Move each row from its place down to a leaf, or to a node that spreads it."""
    for at in range(len(rows)):
        cells, place = features[rows[at]], places[at]
        while routes.nodes[np.uint32(place)].child_count:
            node = routes.nodes[np.uint32(place)]
            child = NO_ANSWER
            for number in range(node.first_rule, node.first_rule + node.rule_count):
                rule = routes.rules[np.uint32(number)]
                child = _answer(routes, rule, cells[np.uint32(rule.column)])
                if child != NO_ANSWER:
                    break
            if child == NO_ANSWER:
                if node.fallback == SPREAD:
                    break
                child = node.fallback
            place = node.first_child + child
        places[at] = place


def land(tree: Tree, features: Floats) -> Landings:
    routes, nodes = _Routes(tree.nodes, tree.rules, tree.cuts, tree.branches), tree.nodes
    rows, places = np.arange(len(features)), np.zeros(len(features), np.int64)
    shares = np.ones(len(features))
    _descend(routes, features, rows, places)
    while (nodes["fallback"] == SPREAD).any() and not tree.is_leaf[places].all():
        stuck = ~tree.is_leaf[places]
        copies = np.where(stuck, nodes["child_count"][places], 1)
        targets = run_members(np.where(stuck, nodes["first_child"][places], places), copies)
        parent_weights = np.repeat(nodes["weight"][places], copies)
        moved = np.repeat(stuck, copies)
        rows, shares, places = np.repeat(rows, copies), np.repeat(shares, copies), targets
        shares[moved] *= nodes["weight"][places[moved]] / parent_weights[moved]
        _descend(routes, features, rows, places)
    return Landings(rows, places, shares)


def leaves_of(tree: Tree, features: Floats) -> Ints:
    """Each row's leaf; for a spread row, the one that got most of it."""
    rows, leaves, shares = land(tree, features)
    if len(rows) == len(features):
        return leaves
    heaviest_first = np.lexsort((-shares, rows))
    return leaves[heaviest_first[np.searchsorted(rows, np.arange(len(features)))]]


def values_of(tree: Tree, features: Floats) -> Floats:
    """Each row's leaf value; for a spread row, the blend of its leaves."""
    rows, leaves, shares = land(tree, features)
    values = tree.value.take(leaves, axis=0)
    if len(rows) == len(features):
        return values
    firsts = np.searchsorted(rows, np.arange(len(features)))
    return np.add.reduceat(values * shares[:, None], firsts)


def rows_through(tree: Tree, leaves: Ints, node: int) -> Ints:
    """Which of the rows that ended in `leaves` passed through `node`."""
    here = np.arange(len(tree)) == node
    return np.flatnonzero((here | tree.below(here))[leaves])

"""Sending rows down a tree."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from engine.native.arrays import Features, Flags, Floats, Ints, Record, Records, frozen, run_members
from engine.native.jit import inline, kernel
from engine.tree.structure import NO_ANSWER, SPREAD, Tree


class Routes(NamedTuple):
    """A tree as kernels take it."""

    nodes: Records
    rules: Records
    cuts: Floats
    branches: NDArray[np.int32]


class Landings(NamedTuple):
    """Where rows end. A row appears once, in order, unless the tree spread it."""

    rows: Ints
    leaves: Ints
    shares: Floats

    def of(self, is_wanted: Flags) -> "Landings":
        """Those of the rows marked in `is_wanted`, which keep their numbers."""
        return self.at(is_wanted[self.rows])

    def at(self, places: Flags | slice) -> "Landings":
        return Landings(self.rows[places], self.leaves[places], self.shares[places])

    def upwards(self, tree: Tree) -> Iterator["Landings"]:
        """These, then the same rows one node higher each time, until all have left the root."""
        visits = self
        while len(visits.rows):
            yield visits
            below_root = visits.at(visits.leaves > 0)
            visits = below_root._replace(leaves=tree.nodes["parent"][below_root.leaves])

    @property
    def heaviest(self) -> Ints:
        """Each row's leaf; for a spread row, the one that got most of it."""
        firsts = np.flatnonzero(np.diff(self.rows, prepend=-1))
        if len(firsts) == len(self.rows):
            return self.leaves
        return self.leaves[np.lexsort((-self.shares, self.rows))[firsts]]


class Portion(NamedTuple):
    """The rows at a node, and how much of each is there: all of it, unless it was spread."""

    rows: Ints
    shares: Floats


def all_rows(count: int) -> Portion:
    return Portion(np.arange(count), np.ones(count))


@inline
def _answer(routes: Routes, rule: Record, value: float) -> int:
    if np.isnan(value):
        return NO_ANSWER
    slot = 0
    if rule.on_category:
        slot = int(value)
    else:
        for cut in range(rule.first_cut, rule.first_cut + rule.cut_count):
            slot += routes.cuts[np.uint32(cut)] < value
    return routes.branches[np.uint32(rule.first_branch + slot)]


@inline
def child_for(routes: Routes, node: Record, cells: Floats) -> int:
    """The child that the row takes, counted from the first; or SPREAD."""
    for number in range(node.first_rule, node.first_rule + node.rule_count):
        rule = routes.rules[np.uint32(number)]
        child = _answer(routes, rule, cells[np.uint32(rule.column)])
        if child != NO_ANSWER:
            return child
    return node.fallback


@inline
def _lowest(routes: Routes, cells: Floats, place: int) -> int:
    while routes.nodes[np.uint32(place)].child_count:
        node = routes.nodes[np.uint32(place)]
        child = child_for(routes, node, cells)
        if child == SPREAD:
            break
        place = node.first_child + child
    return place


@kernel
def _descend(routes: Routes, features: Floats, rows: Ints, places: Ints) -> None:
    for at in range(len(rows)):
        places[at] = _lowest(routes, features[rows[at]], places[at])


@kernel
def _descend_sparse(
    routes: Routes, matrix: tuple[Any, Any, Floats], cells: Floats, rows: Ints, places: Ints
) -> None:
    """Each row in turn is laid out in `cells`, which are otherwise zero."""
    starts, columns, values = matrix
    for at in range(len(rows)):
        entries = range(starts[rows[at]], starts[rows[at] + 1])
        for entry in entries:
            cells[columns[entry]] = values[entry]
        places[at] = _lowest(routes, cells, places[at])
        for entry in entries:
            cells[columns[entry]] = 0.0


def _move_down(tree: Tree, features: Features, rows: Ints, places: Ints) -> Ints:
    """Move each row from its place down to a leaf, or to a node that spreads it."""
    routes = Routes(tree.nodes, tree.rules, tree.cuts, tree.branches)
    if sparse.issparse(features):
        matrix = frozen(features.indptr), frozen(features.indices), frozen(features.data)
        _descend_sparse(routes, matrix, np.zeros(features.shape[1]), rows, places)
    else:
        _descend(routes, features, rows, places)
    return places


def land(tree: Tree, features: Features) -> Landings:
    nodes, (rows, shares) = tree.nodes, all_rows(features.shape[0])
    places = _move_down(tree, features, rows, np.zeros(len(rows), np.int64))
    while (nodes["fallback"] == SPREAD).any() and not tree.is_leaf[places].all():
        stuck = ~tree.is_leaf[places]
        copies = np.where(stuck, nodes["child_count"][places], 1)
        targets = run_members(np.where(stuck, nodes["first_child"][places], places), copies)
        parent_weights = np.repeat(nodes["weight"][places], copies)
        moved = np.repeat(stuck, copies)
        rows, shares, places = np.repeat(rows, copies), np.repeat(shares, copies), targets
        shares[moved] *= nodes["weight"][places[moved]] / parent_weights[moved]
        rows, places, shares = Landings(rows, places, shares).at(shares > 0)
        _move_down(tree, features, rows, places)
    return Landings(rows, places, shares)


def leaves_of(tree: Tree, features: Features) -> Ints:
    return land(tree, features).heaviest


def values_of(tree: Tree, features: Features) -> Floats:
    """Each row's leaf value; for a spread row, the blend of its leaves."""
    rows, leaves, shares = land(tree, features)
    values = tree.value.take(leaves, axis=0)
    if len(rows) == features.shape[0]:
        return values
    firsts = np.searchsorted(rows, np.arange(len(features)))
    return np.add.reduceat(values * shares[:, None], firsts)


def portion_at(tree: Tree, landings: Landings, node: int) -> Portion:
    """Of the rows that have landed, those that passed through `node`."""
    here = np.arange(len(tree)) == node
    passed = (here | tree.below(here))[landings.leaves]
    shares = np.bincount(landings.rows[passed], landings.shares[passed])
    rows = np.flatnonzero(shares)
    # The pieces of a row that is spread only further down add up to one again.
    return Portion(rows, np.where(shares[rows] > 1 - 1e-12, 1.0, shares[rows]))


def share_out(answers: Ints, children: int, weights: Floats) -> list[Portion]:
    """Each child's places in `answers`, then the SPREAD ones in proportion to its weight."""
    order = np.argsort(answers, kind="stable")
    ends = np.bincount(answers + 1, minlength=children + 1).cumsum().tolist()
    spread, portions = order[: ends[0]], []
    known = np.bincount(answers + 1, weights, children + 1)[1:]
    parts = known / known.sum() if known.any() else np.full(children, 1 / children)
    for (start, end), part in zip(pairwise(ends), parts.tolist(), strict=True):
        places, shares = order[start:end], np.ones(end - start)
        if len(spread) and part:
            places = np.concatenate([places, spread])
            shares = np.concatenate([shares, np.full(len(spread), part)])
        portions.append(Portion(places, shares))
    return portions

"""Sends rows down a tree: the leaves that they reach, and how much of each passes a node."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from engine import memory
from engine.native.arrays import (
    Features,
    Flags,
    Floats,
    Ints,
    run_members,
)
from engine.tree.structure import SPREAD, Tree
from engine.tree.traversal import move_down

_ASSIGNMENT_BYTES = 80  # per assignment, in all the arrays that `assign_leaves` holds


class LeafAssignments(NamedTuple):
    """The leaf that each row reaches, in the order of the rows.

    A row that the tree spread appears once for each of its leaves, with its share there.
    """

    rows: Ints
    leaves: Ints
    shares: Floats

    def of(self, is_wanted: Flags) -> "LeafAssignments":
        """Select the rows marked in `is_wanted`, which keep their numbers."""
        return self.at(is_wanted[self.rows])

    def at(self, places: Flags | slice) -> "LeafAssignments":
        """Select assignments by their places in these arrays."""
        return LeafAssignments(self.rows[places], self.leaves[places], self.shares[places])

    def upwards(self, tree: Tree) -> Iterator["LeafAssignments"]:
        """Yield these, then the same rows one node higher each time, up to the root."""
        visits = self
        while len(visits.rows):
            yield visits
            below_root = visits.at(visits.leaves > 0)
            visits = below_root._replace(leaves=tree.nodes["parent"][below_root.leaves])

    @property
    def heaviest(self) -> Ints:
        """Each row's leaf. For a spread row, it is the leaf that got most of it."""
        firsts = np.flatnonzero(np.diff(self.rows, prepend=-1))
        if len(firsts) == len(self.rows):
            return self.leaves
        return self.leaves[np.lexsort((-self.shares, self.rows))[firsts]]


class NodeRows(NamedTuple):
    """The rows at a node, and how much of each is there: all of it, unless it was spread."""

    rows: Ints
    shares: Floats


def all_rows(count: int) -> NodeRows:
    """Return every row of a table, each in full, as the root holds them."""
    return NodeRows(np.arange(count), np.ones(count))


def _require_for_spread(assignments: int, size: int) -> None:
    """Ask for memory first, since a spread row can have an assignment in every leaf."""
    cause = f"the {assignments:,} parts of rows with a missing value or a new level"
    memory.require(memory.Need(assignments * size, cause, "leaves, or such rows"))


def assign_leaves(tree: Tree, features: Features) -> LeafAssignments:
    """Send the rows down the tree, dividing a row wherever a node spreads it."""
    nodes = tree.nodes
    rows, shares = all_rows(features.shape[0])
    places = move_down(tree, features, np.zeros(len(rows), np.int64))
    while (nodes["fallback"] == SPREAD).any() and not tree.is_leaf[places].all():
        is_spread = ~tree.is_leaf[places]
        copies = np.where(is_spread, nodes["child_count"][places], 1)
        _require_for_spread(
            int(copies.sum()), _ASSIGNMENT_BYTES + memory.FLOAT_BYTES * features.shape[1]
        )
        targets = run_members(np.where(is_spread, nodes["first_child"][places], places), copies)
        parent_weights = np.repeat(nodes["weight"][places], copies)
        moved = np.repeat(is_spread, copies)
        rows, shares, places = np.repeat(rows, copies), np.repeat(shares, copies), targets
        shares[moved] *= nodes["weight"][places[moved]] / parent_weights[moved]
        rows, places, shares = LeafAssignments(rows, places, shares).at(shares > 0)
        inner = np.flatnonzero(~tree.is_leaf[places])
        places[inner] = move_down(tree, features[rows[inner]], places[inner])
    return LeafAssignments(rows, places, shares)


def leaves_of(tree: Tree, features: Features) -> Ints:
    """Return each row's leaf, or for a spread row the leaf that got most of it."""
    return assign_leaves(tree, features).heaviest


def values_of(tree: Tree, features: Features) -> Floats:
    """Return each row's leaf value, or for a spread row the weighted mean of its leaves."""
    rows, leaves, shares = assign_leaves(tree, features)
    if len(rows) > features.shape[0]:
        _require_for_spread(len(rows), 2 * tree.value[0].nbytes)
    values = tree.value.take(leaves, axis=0)
    if len(rows) == features.shape[0]:
        return values
    firsts = np.searchsorted(rows, np.arange(len(features)))
    return np.add.reduceat(values * shares[:, None], firsts)


def rows_at_node(tree: Tree, assignments: LeafAssignments, node: int) -> NodeRows:
    """Return those of the assigned rows that passed through `node`."""
    here = np.arange(len(tree)) == node
    passed = (here | tree.below(here))[assignments.leaves]
    shares = np.bincount(assignments.rows[passed], assignments.shares[passed])
    rows = np.flatnonzero(shares)
    # The pieces of a row that is spread only further down add up to one again.
    return NodeRows(rows, np.where(shares[rows] > 1 - 1e-12, 1.0, shares[rows]))


def distribute_rows(answers: Ints, children: int, weights: Floats) -> list[NodeRows]:
    """Return each child's rows, as places in `answers`.

    The rows marked SPREAD come last in every child, with shares in proportion to its weight.
    """
    order = np.argsort(answers, kind="stable")
    ends = np.bincount(answers + 1, minlength=children + 1).cumsum().tolist()
    spread = order[: ends[0]]
    portions = []
    known = np.bincount(answers + 1, weights, children + 1)[1:]
    parts = known / known.sum() if known.any() else np.full(children, 1 / children)
    for (start, end), part in zip(pairwise(ends), parts.tolist(), strict=True):
        places, shares = order[start:end], np.ones(end - start)
        if len(spread) and part:
            places = np.concatenate([places, spread])
            shares = np.concatenate([shares, np.full(len(spread), part)])
        portions.append(NodeRows(places, shares))
    return portions

"""The rows as the search sees them, and the trees that it passes around.

Every loss here is a constant less the sum of the leaves' scores, and a leaf's score follows from a
few sums over its rows. It is the largest size among the sums when the loss counts errors, and
otherwise the sum of their squares over the leaf's weight.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from engine.caching import cached_property
from engine.data.sorting import MISSING_RANK, row_of
from engine.grow.sorted_columns import sort_columns
from engine.native.arrays import Flags, Floats, Ints
from engine.tree.structure import Tree

SearchLoss = Literal["errors", "brier", "squared_error"]


class RowAmounts(NamedTuple):
    """What each row adds to its leaf's sums. Sum 0 counts the rows."""

    weights: Floats
    slots: Ints  # the one sum, after the weight's, that the row adds to
    amounts: Floats
    weight_slot: int  # 0 if every weight is 1, so that the count serves as the weight; or else 1
    sum_count: int
    counts_errors: bool


class Node(NamedTuple):
    """A split with the two trees below it. A leaf is None."""

    column: int
    goes_right: Flags  # by rank, with the missing value last
    left: "Node | None" = None
    right: "Node | None" = None


def nodes_of(tree: Node | None) -> Iterator[Node]:
    """Yield a tree's splits, each before those below it."""
    if tree:
        yield tree
        yield from nodes_of(tree.left)
        yield from nodes_of(tree.right)


def leaf_count(tree: Node | None) -> int:
    return 1 + sum(1 for _ in nodes_of(tree))


def columns_of(tree: Node | None) -> frozenset[int]:
    return frozenset(node.column for node in nodes_of(tree))


@dataclass(frozen=True, eq=False)
class SearchRows:
    """A table's rows, with each cell as its rank among the column's distinct values."""

    features: Floats
    level_counts: Ints
    target: Floats
    weights: Floats
    outputs: int
    loss: SearchLoss
    min_rows: int  # in a leaf

    @cached_property
    def _ranked(self) -> tuple[Ints, Ints]:
        entries = sort_columns(self.features, self.level_counts)
        found = entries >> 32
        is_missing = found == MISSING_RANK
        distinct = np.maximum(np.where(is_missing, -1, found).max(axis=1) + 1, self.level_counts)
        ranks = np.empty_like(entries)
        np.put_along_axis(ranks, row_of(entries), np.where(is_missing, distinct[:, None], found), 1)
        return ranks, distinct

    @property
    def ranks(self) -> Ints:
        """The ranks, by column and row. A level's rank is its code."""
        return self._ranked[0]

    @property
    def missing_ranks(self) -> Ints:
        """Each column's rank for a missing value, which is its last."""
        return self._ranked[1]

    @cached_property
    def all(self) -> Ints:
        return np.arange(len(self.target))

    @cached_property
    def amounts(self) -> RowAmounts:
        """The rows' parts in the sums. Two classes need one sum, as a numeric target does."""
        weight_slot = int(np.ptp(self.weights) > 0)
        weights = self.weights / self.weights.mean() if weight_slot else np.ones(len(self.target))
        slots, values = np.zeros(len(weights), np.int64), self.target - self.target.mean()
        if self.outputs == 2:
            values = self.target - 0.5
        elif self.loss != "squared_error":
            slots, values = self.target.astype(np.int64), np.ones(len(weights))
        slots = slots + weight_slot + 1
        counts_errors = self.loss == "errors"
        return RowAmounts(
            weights, slots, weights * values, weight_slot, int(slots.max()) + 1, counts_errors
        )

    @cached_property
    def constants(self) -> Floats:
        """Each row's part of the constant from which the leaves' scores are taken."""
        own = self.amounts
        return np.abs(own.amounts) if own.counts_errors else own.amounts**2 / own.weights

    @cached_property
    def worst_losses(self) -> Floats:
        """The most that each row can lose, whatever its leaf predicts."""
        weights = self.amounts.weights
        if self.loss == "squared_error":
            target = self.target
            return weights * np.maximum(target - target.min(), target.max() - target) ** 2
        return weights * (2 if self.loss == "brier" and self.outputs != 2 else 1)

    @cached_property
    def tie(self) -> float:
        """Two losses that differ by no more than this are equal."""
        return 1e-10 * float(self.constants.sum())

    def sums(self, rows: Ints) -> Floats:
        """Return these rows' sums, other than their count and weight."""
        own = self.amounts
        return np.bincount(own.slots.take(rows), own.amounts.take(rows), own.sum_count).astype(
            np.float64
        )

    def leaf_loss(self, rows: Ints) -> float:
        """Return the loss of these rows as one leaf, which is infinite if they are too few."""
        if len(rows) < self.min_rows and len(rows) < len(self.target):
            return np.inf
        sums, own = self.sums(rows), self.amounts
        score = (
            np.abs(sums).max() if own.counts_errors else (sums**2).sum() / own.weights[rows].sum()
        )
        return max(float(self.constants.take(rows).sum() - score), 0.0)

    def goes_right(self, node: Node, rows: Ints) -> Flags:
        """Mark those of the rows that a split sends right."""
        return node.goes_right.take(self.ranks[node.column].take(rows))

    def divide(self, node: Node, rows: Ints) -> tuple[Ints, Ints]:
        """Return those of the rows that a split sends left, and those that it sends right."""
        is_right = self.goes_right(node, rows)
        return rows.compress(~is_right), rows.compress(is_right)  # faster than indexing by flags

    def loss_of(self, tree: Node | None, rows: Ints) -> float:
        """Return a tree's loss on these rows, with each leaf fitted to them."""
        if not tree:
            return self.leaf_loss(rows)
        left, right = self.divide(tree, rows)
        return self.loss_of(tree.left, left) + self.loss_of(tree.right, right)

    def as_node(self, tree: Tree, node: int = 0) -> Node | None:
        """Return a binary tree without surrogates, in the search's own form."""
        if tree.is_leaf[node]:
            return None
        split = tree.split(node)
        column = split.rules[0].column
        goes_right = np.full(self.missing_ranks[column] + 1, bool(split.fallback))
        goes_right[self.ranks[column]] = split.answers(self.features, self.all)
        return Node(column, goes_right, *(self.as_node(tree, at) for at in tree.children(node)))

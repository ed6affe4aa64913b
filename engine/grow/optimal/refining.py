"""Improving a tree one split at a time, over every threshold of the rows, and trimming it.

A split above two leaves is replaced by the best of all. For a higher split, the trees below it stay
as they are, which gives each row a loss on either side. The new split is the one that sends most
loss the cheaper way, as in tree alternating optimisation (Carreira-Perpiñán and Tavallali, 2018).
"""

import numpy as np

from engine import progress
from engine.grow.optimal.root_search import CutScorer
from engine.grow.optimal.rows import Node, SearchRows, columns_of
from engine.native.arrays import Floats, Ints

_MAX_PASSES = 6


def refined(scorer: CutScorer, tree: Node | None, rows: Ints, required: int | None) -> Node | None:
    """Return a tree of the same shape that loses no more, and that keeps the `required` column."""
    table = scorer.table
    loss = table.loss_of(tree, rows)
    for _ in range(_MAX_PASSES):
        tree = _one_pass(scorer, tree, rows, required)
        before, loss = loss, table.loss_of(tree, rows)
        if loss >= before - table.tie:
            break
    return tree


def _one_pass(
    scorer: CutScorer, tree: Node | None, rows: Ints, required: int | None
) -> Node | None:
    """Try to improve each split, from the bottom up."""
    if not tree:
        return None
    progress.checkpoint()
    table = scorer.table
    left_rows, right_rows = table.divide(tree, rows)
    left, right = (
        _one_pass(scorer, tree.left, left_rows, required),
        _one_pass(scorer, tree.right, right_rows, required),
    )
    tree = tree._replace(left=left, right=right)
    if not (left or right):
        other = scorer.best_split(rows)
    else:
        savings = _row_scores(table, left, left_rows, rows) - _row_scores(
            table, right, right_rows, rows
        )
        other = _cheapest_way(scorer, tree, rows, savings)
    if not other or required in columns_of(tree) - columns_of(other):
        return tree
    if np.array_equal(table.goes_right(other, rows), table.goes_right(tree, rows)):
        return tree
    return other if table.loss_of(other, rows) < table.loss_of(tree, rows) - table.tie else tree


def _row_scores(table: SearchRows, tree: Node | None, fitted: Ints, rows: Ints) -> Floats:
    """Return a constant less each row's loss, if the tree's leaves are fitted to `fitted`."""
    if tree:
        is_right = table.goes_right(tree, rows)
        left, right = table.divide(tree, fitted)
        scores = np.empty(len(rows))
        scores[~is_right] = _row_scores(table, tree.left, left, rows[~is_right])
        scores[is_right] = _row_scores(table, tree.right, right, rows[is_right])
        return scores
    own, sums = table.amounts, table.sums(fitted)
    if own.counts_errors:
        best = np.abs(sums).argmax()
        return own.amounts[rows] * (own.slots[rows] == best) * (1 if sums[best] >= 0 else -1)
    means = sums / own.weights[fitted].sum()
    return 2 * own.amounts[rows] * means[own.slots[rows]] - own.weights[rows] * (means**2).sum()


def _cheapest_way(scorer: CutScorer, tree: Node, rows: Ints, savings: Floats) -> Node | None:
    """Return the tree under the cut that saves most, given what each row saves by going left."""
    own = scorer.table.amounts
    amounts = np.zeros(len(own.amounts))
    amounts[rows] = savings
    own = own._replace(
        slots=np.ones(len(amounts), np.int64),
        amounts=amounts,
        weight_slot=0,
        sum_count=2,
        counts_errors=True,
    )
    if (scores := scorer.scores(rows, own)).max() == -np.inf:
        return None
    cut = int(scores.argmax())
    node, is_turned = scorer.cuts.node(cut), 2 * scorer.buffers.left[1, cut] < savings.sum()
    left, right = (tree.right, tree.left) if is_turned else (tree.left, tree.right)
    return node._replace(left=left, right=right)


def trimmed(table: SearchRows, tree: Node | None, rows: Ints, leaves: int) -> Node | None:
    """Return the smallest of the best prunings that have at most this many leaves."""
    return _prunings(table, tree, rows, leaves)[-1][1]


def _prunings(
    table: SearchRows, tree: Node | None, rows: Ints, leaves: int
) -> list[tuple[float, Node | None]]:
    """Return the loss and the tree of the best pruning with at most 1, 2, 3 and more leaves."""
    found: list[tuple[float, Node | None]] = [(table.leaf_loss(rows), None)]
    if not tree or leaves < 2:
        return found
    left_rows, right_rows = table.divide(tree, rows)
    left, right = (
        _prunings(table, tree.left, left_rows, leaves - 1),
        _prunings(table, tree.right, right_rows, leaves - 1),
    )
    for size in range(min(leaves, len(left) + len(right)) - 1):
        shares = range(max(0, size - len(right) + 1), min(size, len(left) - 1) + 1)
        loss, at = min((left[at][0] + right[size - at][0], at) for at in shares)
        is_better = loss < found[-1][0] - table.tie
        found.append(
            (loss, tree._replace(left=left[at][1], right=right[size - at][1]))
            if is_better
            else found[-1]
        )
    return found

"""The best tree of depth 3 or less over some candidate cuts, by branch and bound on its root.

Each side of a root cut is a problem of depth 2. Solving one also bounds every other: the best loss
on other rows is at least this one, less the most that the rows which they lack could have lost. A
root whose two bounds add up to the best loss so far is never solved.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine import progress
from engine.grow.optimal.cuts import CandidateCuts
from engine.grow.optimal.depth_two import (
    ALLOWED,
    ANY_SIZE,
    LEAF,
    USING_FIRST,
    new_buffers,
    score_cuts,
    solve_depth_two,
)
from engine.grow.optimal.rows import Node, RowAmounts, SearchRows
from engine.native.arrays import Floats, Ints

_MOST_LEAVES_OF_A_SIDE = 4
_STEPS_PER_CALL = 30_000  # stands for the work outside the kernel


@dataclass
class Budget:
    """The steps that a search may still take. A step is about one addition to one sum."""

    total: float
    spent: float = 0.0
    has_run_out: bool = False

    def spend(self, steps: float) -> bool:
        """Take these steps if there are enough left, and tell whether there were."""
        progress.report(self.spent / self.total)
        if self.spent + steps > self.total:
            self.has_run_out = True
            return False
        self.spent += steps
        return True


def steps_to_solve(rows: int, columns: int, cuts: int, sums: int) -> float:
    """Estimate the steps of one problem of depth 2."""
    return _STEPS_PER_CALL + rows * columns * (columns + 6) + cuts**2 * (sums + 2)


class CutScorer:
    """Runs the kernels on some cuts."""

    def __init__(self, table: SearchRows, cuts: CandidateCuts) -> None:
        self.table, self.cuts = table, cuts
        self.buffers = new_buffers(cuts.arrays, table.amounts.sum_count)

    def scores(self, rows: Ints, own: RowAmounts | None = None) -> Floats:
        """Return the score of each cut's two leaves, or minus infinity if one is too small."""
        score_cuts(
            self.cuts.arrays, own or self.table.amounts, rows, self.table.min_rows, self.buffers
        )
        return self.buffers.parts[ALLOWED, 2] + self.buffers.parts[ALLOWED, 3]

    def best_split(self, rows: Ints, kind: int = ALLOWED) -> Node | None:
        """Return the best tree of two leaves, or None if there is none or `kind` is a leaf."""
        if kind == LEAF or not len(self.cuts):
            return None
        scores = self.scores(rows)[
            : self.cuts.arrays.first_cuts[1] if kind == USING_FIRST else None
        ]
        return (
            self.cuts.node(int(scores.argmax())) if scores.max(initial=-np.inf) > -np.inf else None
        )


class Solution(NamedTuple):
    """The best trees of depth 2 on some rows, by variant and by the most leaves less 1."""

    losses: Floats
    choices: Ints  # as in `Buffers`, with a top cut of −1 for a leaf


class RootSearch:
    """Searches the trees on some rows. With `needs_first`, they must use the cuts' first column."""

    def __init__(
        self, scorer: CutScorer, rows: Ints, budget: Budget, needs_first: bool = False
    ) -> None:
        self._scorer, self._table, self._cuts = scorer, scorer.table, scorer.cuts
        self._rows, self._budget = rows, budget
        self._variant = USING_FIRST if needs_first else ALLOWED
        # By the most leaves less 1, by side and by root cut: the least loss that is still possible.
        self.bounds = np.zeros((_MOST_LEAVES_OF_A_SIDE, 2, len(self._cuts)))

    def best_trees(self, depth: int, leaves: int, ceiling: float, count: int) -> list[Node | None]:
        """Return up to `count` good trees, each with another column at its root.

        Unless the budget runs out, the first is the best of all if any loses less than `ceiling`.
        """
        if not len(self._cuts):
            return []
        if min(depth, leaves - 1) == 1:
            return [self._scorer.best_split(self._rows, self._variant)]
        if min(depth, leaves - 1) > 2:
            return self._search_roots(leaves, ceiling, count)
        if not (solution := self._solve(self._rows)):
            return []
        size = min(leaves, _MOST_LEAVES_OF_A_SIDE) - 1
        return [self._tree(self._rows, solution.choices[self._variant, size])]

    def _solve(self, rows: Ints) -> Solution | None:
        """Solve one problem of depth 2, or return None if the budget is spent."""
        table, cuts, buffers = self._table, self._cuts, self._scorer.buffers
        if not self._budget.spend(
            steps_to_solve(len(rows), len(cuts.by_column), len(cuts), table.amounts.sum_count)
        ):
            return None
        solve_depth_two(cuts.arrays, table.amounts, rows, table.min_rows, buffers)
        losses, choices = table.constants[rows].sum() - buffers.scores, buffers.choices.copy()
        losses[:USING_FIRST, 0], choices[:, 0, 0] = table.leaf_loss(rows), -1
        for size in range(1, _MOST_LEAVES_OF_A_SIDE):
            is_no_better = losses[:, size] >= losses[:, size - 1] - table.tie
            losses[is_no_better, size] = losses[is_no_better, size - 1]
            choices[is_no_better, size] = choices[is_no_better, size - 1]
        return Solution(losses, choices)

    def _tree(self, rows: Ints, choice: Ints) -> Node | None:
        """Return the tree that a choice describes. Its lower splits are found again."""
        top, *kinds = choice.tolist()
        if top < 0:
            return None
        node = self._cuts.node(top)
        left, right = map(self._scorer.best_split, self._table.divide(node, rows), kinds)
        return node._replace(left=left, right=right)

    def _search_roots(self, leaves: int, ceiling: float, count: int) -> list[Node | None]:
        table, cuts = self._table, self._cuts
        total = min(leaves, 2 * _MOST_LEAVES_OF_A_SIDE) - 2
        sizes = np.array([(left, total - left) for left in range(4) if 0 <= total - left < 4])
        gains = self._scorer.scores(self._rows)
        is_open = gains > -np.inf
        column_of = cuts.arrays.first_cuts.searchsorted(np.arange(len(cuts)), "right") - 1
        # Each column's greedy cut comes first, since a good tree early on rules more roots out.
        by_gain = np.argsort(-gains, kind="stable")
        waiting = by_gain[np.sort(np.unique(column_of[by_gain], return_index=True)[1])].tolist()
        worst = table.amounts._replace(
            slots=np.ones(len(table.target), np.int64), amounts=table.worst_losses, weight_slot=0
        )
        found: dict[int, tuple[float, int, list[Ints]]] = {}

        def least_losses() -> Floats:
            return (self.bounds[sizes[:, 0], 0] + self.bounds[sizes[:, 1], 1]).min(axis=0)

        while True:
            least = np.where(is_open, least_losses(), np.inf)
            root = waiting.pop(0) if waiting else int(least.argmin())
            if least.min() >= ceiling - table.tie or self._budget.has_run_out:
                break
            is_open[root], solutions = False, []
            for rows in table.divide(cuts.node(root), self._rows) if least[root] < np.inf else ():
                if least_losses()[root] >= ceiling - table.tie or not (
                    solution := self._solve(rows)
                ):
                    break
                solutions.append(solution)
                self._raise_bounds(rows, solution.losses[ANY_SIZE], worst)
                self.bounds[:, len(solutions) - 1, root] = solution.losses[ALLOWED]
            if len(solutions) == 2:
                loss, choices = self._best_pair(solutions, sizes, column_of[root] == 0)
                if loss < found.get(column_of[root], (np.inf,))[0]:
                    found[column_of[root]] = loss, root, choices
                ceiling = min(ceiling, loss)
        trees: list[Node | None] = []
        for _, root, choices in sorted(found.values(), key=lambda one: one[:2])[:count]:
            node = cuts.node(root)
            left, right = map(self._tree, table.divide(node, self._rows), choices)
            trees.append(node._replace(left=left, right=right))
        return trees

    def _raise_bounds(self, rows: Ints, losses: Floats, worst: RowAmounts) -> None:
        """Bound both sides of every cut by the best losses on these rows."""
        self._scorer.scores(rows, worst)
        on_left, total = self._scorer.buffers.left[1], self._scorer.buffers.totals[1]
        lacking = np.array([total - on_left, on_left])
        np.maximum(self.bounds, losses[:, None, None] - lacking, out=self.bounds)

    def _best_pair(
        self, sides: list[Solution], sizes: Ints, root_is_first: bool
    ) -> tuple[float, list[Ints]]:
        """Share the leaves between a root's sides. Return the least loss and each side's choice."""
        variants = [(ALLOWED, ALLOWED)]
        if self._variant == USING_FIRST and not root_is_first:
            variants = [(USING_FIRST, ALLOWED), (ALLOWED, USING_FIRST)]
        left, right = sides
        loss, one, other = min(
            (left.losses[one] + right.losses[other], one, other)
            for pair in variants
            for size in sizes.tolist()
            for one, other in [zip(pair, size, strict=True)]
        )
        return float(loss), [left.choices[one], right.choices[other]]

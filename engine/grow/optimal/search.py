"""The whole search: exact to depth 3 over the candidate cuts, refined, and deeper by lookahead."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from engine import memory
from engine.caching import cached_property
from engine.grow.optimal.cuts import CandidateCuts
from engine.grow.optimal.refining import refined, trimmed
from engine.grow.optimal.root_search import Budget, CutScorer, RootSearch, steps_to_solve
from engine.grow.optimal.rows import Node, SearchRows, columns_of, leaf_count
from engine.native.arrays import Ints

EXACT_DEPTH = 3
_TREES_REFINED = 2
# A table is narrowed until the budget allows this many problems of depth 2.
_FEWEST_PROBLEMS = 100
_BYTES_PER_CELL = 40

# Takes some rows, a depth and a number of leaves, and returns the tree to start from.
GreedyGrower = Callable[[Ints, int, int], Node | None]


class SearchLimits(NamedTuple):
    """How large a tree may be, and how hard it is sought."""

    depth: int
    leaves: int
    cuts: int | None  # for each column, or None for all
    steps: float


class SearchReport(NamedTuple):
    """What a search did, and so what it has proved."""

    is_finished: bool  # within its budget
    has_all_cuts: bool
    columns: tuple[int, ...]  # those that it searched
    steps: int


def search_columns(
    table: SearchRows,
    limits: SearchLimits,
    greedy: Node | None,
    banned: Sequence[int] = (),
    required: int | None = None,
) -> list[int]:
    """Return the columns that the budget allows: a known tree's, and then those that gain most."""
    rows, count = table.features.shape
    memory.require(memory.for_cells(rows, count, _BYTES_PER_CELL))
    columns = [at for at in range(count) if at not in banned]
    cuts = np.minimum(table.missing_ranks, limits.cuts or rows)
    sums = table.amounts.sum_count
    problems = _FEWEST_PROBLEMS if min(limits.depth, limits.leaves - 1) >= EXACT_DEPTH else 2

    def is_affordable(some: list[int]) -> bool:
        return (
            problems * steps_to_solve(rows // 2, len(some), cuts[some].sum(), sums) <= limits.steps
        )

    if min(limits.depth, limits.leaves - 1) > 1 and not is_affordable(columns):
        # Errors tie too often to rank columns by, so a single cut's squared error ranks them.
        scorer = CutScorer(table, CandidateCuts.of(table, table.all, columns, 16, 16))
        scores = scorer.scores(table.all, table.amounts._replace(counts_errors=False))
        parts = np.split(scores, scorer.cuts.arrays.first_cuts[1:-1])
        gains = {at: part.max(initial=-np.inf) for at, part in zip(columns, parts, strict=True)}
        used = {*columns_of(greedy), required} & {*columns}
        ranked = sorted(columns, key=lambda at: (at not in used, -gains[at]))
        kept = max(len(used), 1)
        while kept < len(ranked) and is_affordable(ranked[: kept + 1]):
            kept += 1
        columns = ranked[:kept]
    # A category's bins move many times, which costs least if few columns come after it.
    return sorted(columns, key=lambda at: (table.level_counts[at] > 0, at))


class TreeSearch:
    """Seeks the best tree on some columns. If `required` is one of them, the tree must use it."""

    def __init__(
        self,
        table: SearchRows,
        limits: SearchLimits,
        columns: Sequence[int],
        required: int | None = None,
    ) -> None:
        self._table, self._limits, self._required = table, limits, required
        self._columns = sorted(columns, key=lambda at: at != required)
        self._budget = Budget(limits.steps)
        self._has_all_cuts = False

    @property
    def report(self) -> SearchReport:
        budget = self._budget
        return SearchReport(
            not budget.has_run_out,
            self._has_all_cuts,
            tuple(sorted(self._columns)),
            int(budget.spent),
        )

    def best_tree(self, greedy: GreedyGrower | None, ceiling: float = np.inf) -> Node | None:
        """Return the best tree that is found. Those that lose `ceiling` or more may be missed."""
        table, (depth, leaves, *_) = self._table, self._limits
        rows, needed = table.all, self._required
        trees = [self._exact(rows, min(depth, EXACT_DEPTH), leaves, greedy, needed, ceiling)]
        if min(depth, leaves - 1) > EXACT_DEPTH:
            deeper = [self._below(trees[0], rows, depth, greedy)]
            deeper += [greedy(rows, depth, leaves)] if greedy else []
            trees += [self._trimmed(tree, rows, leaves, needed) for tree in deeper]
        return self._best_of(trees, rows, needed)

    def _below(
        self, top: Node | None, rows: Ints, depth: int, greedy: GreedyGrower | None
    ) -> Node | None:
        """Keep the root of a best tree of depth 3, and look ahead again from each of its sides."""
        if not top or depth <= EXACT_DEPTH:
            return top
        sides = []
        for part in self._table.divide(top, rows):
            is_settled = self._table.leaf_loss(part) <= self._table.tie
            best = (
                None if is_settled else self._exact(part, EXACT_DEPTH, 2**EXACT_DEPTH, greedy, None)
            )
            sides.append(self._below(best, part, depth - 1, greedy))
        return top._replace(left=sides[0], right=sides[1])

    def _exact(
        self,
        rows: Ints,
        depth: int,
        leaves: int,
        greedy: GreedyGrower | None,
        needed: int | None,
        ceiling: float = np.inf,
    ) -> Node | None:
        """Search the trees of depth 3 or less over the cuts, and refine the best few."""
        table = self._table
        trees = [greedy(rows, depth, leaves)] if greedy else []
        scorer = self._scorer(rows, self._limits.cuts)
        if len(rows) == len(table.target):
            self._has_all_cuts = scorer.cuts.is_complete
        ceiling = min([ceiling, *(table.loss_of(tree, rows) for tree in trees)])
        search = RootSearch(scorer, rows, self._budget, needed is not None)
        trees += search.best_trees(depth, leaves, ceiling, _TREES_REFINED)
        if not scorer.cuts.is_complete or self._budget.has_run_out:
            trees = [refined(self._every_cut, tree, rows, needed) for tree in trees]
            if depth == EXACT_DEPTH and (best := self._best_of(trees, rows, needed)):
                trees.append(
                    refined(self._every_cut, self._with_new_sides(best, rows, leaves), rows, needed)
                )
        return self._best_of(
            [self._trimmed(tree, rows, leaves, needed) for tree in trees], rows, needed
        )

    def _with_new_sides(self, tree: Node, rows: Ints, leaves: int) -> Node:
        """Search each side of the root again, over cuts at the quantiles of its own rows."""
        sides, table = [tree.left, tree.right], self._table
        for side, part in enumerate(table.divide(tree, rows)):
            search = RootSearch(self._scorer(part, self._limits.cuts), part, self._budget)
            found = (
                search.best_trees(2, leaves - leaf_count(sides[1 - side]), np.inf, 1)
                if leaves - leaf_count(sides[1 - side]) > 1
                else []
            )
            sides[side] = self._best_of(
                [sides[side], *(refined(self._every_cut, one, part, None) for one in found)],
                part,
                None,
            )
        return tree._replace(left=sides[0], right=sides[1])

    def _scorer(self, rows: Ints, most: int | None) -> CutScorer:
        cuts = CandidateCuts.of(self._table, rows, self._columns, most, self._limits.cuts)
        return CutScorer(self._table, cuts)

    @cached_property
    def _every_cut(self) -> CutScorer:
        return self._scorer(self._table.all, None)

    def _trimmed(
        self, tree: Node | None, rows: Ints, leaves: int, needed: int | None
    ) -> Node | None:
        smaller = trimmed(self._table, tree, rows, leaves)
        keeps_column = needed is None or needed in columns_of(smaller)
        return smaller if keeps_column or leaf_count(tree) > leaves else tree

    def _best_of(self, trees: list[Node | None], rows: Ints, needed: int | None) -> Node | None:
        """Return the tree of least loss, and among equals the one with fewest leaves."""
        trees = [tree for tree in trees if needed is None or needed in columns_of(tree)] or [None]
        losses = [self._table.loss_of(tree, rows) for tree in trees]
        limit = min(losses) + self._table.tie
        return min(
            (tree for tree, loss in zip(trees, losses, strict=True) if loss <= limit),
            key=leaf_count,
        )

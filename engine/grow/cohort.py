"""The rows at one node, sorted by every column, and the jitted counting done on them.

A cohort numbers its rows from 0 and owns its arrays, so a row can be in several cohorts at once
with a share of its weight in each.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from engine import memory, progress
from engine.data.ranking import GAP_RANK, rank_of, row_of
from engine.grow.exact_search import best_cut
from engine.grow.impurity import SQUARED_ERROR, Outcomes, Summary, summarise, term
from engine.grow.search_state import Scratch, Search
from engine.grow.subset_search import gather_groups
from engine.native.arrays import Floats, Ints, run_starts
from engine.native.jit import kernel
from engine.tree.routing import Portion, share_out
from engine.tree.structure import SPREAD

_PIECE_BYTES = 48  # of a spread row in one child, besides its entry in each sorted column


@dataclass(frozen=True, slots=True)
class Cohort:
    rows: Ints  # of the training table
    shares: Floats
    entries: Ints  # (columns, rows)
    outcomes: Outcomes
    summary: Summary
    value: Floats  # class shares, or the mean

    @property
    def weights(self) -> Floats:
        return self.outcomes.pairs[:, 1]

    @property
    def size(self) -> float:
        return float(self.shares.sum())


class Groups(NamedTuple):
    """Sums over each level present, or each branch. Gaps come last, with the rank GAP_RANK."""

    ranks: Ints
    rows: Ints
    weights: Floats
    sums: Floats
    squares: Floats

    def without_gaps(self) -> "Groups":
        return Groups(*(part[self.ranks != GAP_RANK] for part in self))


def groups_in(scratch: Scratch, count: int) -> Groups:
    """Views, which the next search overwrites."""
    return Groups(
        scratch.group_rank[:count],
        scratch.group_rows[:count],
        scratch.group_weight[:count],
        scratch.group_sums[:count],
        scratch.group_squares[:count],
    )


def new_cohort(portion: Portion, entries: Ints, outcomes: Outcomes) -> Cohort:
    sums = np.zeros(outcomes.outputs)
    summary = Summary(*_summarise(entries[0], outcomes, sums))
    value = sums + summary.mean if outcomes.criterion == SQUARED_ERROR else sums / summary.weight
    return Cohort(*portion, entries, outcomes, summary, value)


def divide(cohort: Cohort, answers: Ints, children: int) -> list[Cohort | None]:
    """The children's cohorts, given each row's child or SPREAD. None where no row goes."""
    spread, columns = np.flatnonzero(answers == SPREAD), len(cohort.entries)
    if len(spread):
        branches = int(np.count_nonzero(np.bincount(answers + 1)[1:])) or children
        size = len(spread) * branches * (_PIECE_BYTES + 8 * columns)
        cause = f"{len(spread):,} rows with a missing value, each sent down {branches:,} branches"
        memory.require(memory.Need(size, cause, "levels, or such rows"))
    parts = share_out(answers, children, cohort.weights)
    sizes = np.array([len(part.rows) for part in parts])
    # A row's new number; a spread row's is counted back from the end of each child.
    numbers = np.empty(len(answers), np.int64)
    for part in parts:
        numbers[part.rows] = np.arange(len(part.rows))
    numbers[spread] = np.arange(-len(spread), 0)
    starts, dealt = run_starts(sizes * columns), np.empty(sizes.sum() * columns, np.int64)
    _deal(cohort.entries, answers, numbers, sizes, starts.copy(), dealt)
    cohorts: list[Cohort | None] = []
    for (places, shares), start in zip(parts, starts.tolist(), strict=True):
        progress.checkpoint()
        if not len(places):
            cohorts.append(None)
            continue
        pairs = cohort.outcomes.pairs[places]
        pairs[:, 1] *= shares
        table = cohort.outcomes.count_entropy[: 0 if len(spread) else None]
        outcomes = cohort.outcomes._replace(pairs=pairs, count_entropy=table)
        entries = dealt[start : start + len(places) * columns].reshape(columns, -1)
        portion = Portion(cohort.rows[places], cohort.shares[places] * shares)
        cohorts.append(new_cohort(portion, entries, outcomes))
    return cohorts


@kernel
def _summarise(entries: Ints, outcomes: Outcomes, class_weights: Floats) -> tuple[Any, ...]:
    return summarise(entries, outcomes, class_weights)[:]


@kernel
def _deal(
    entries: Ints, answers: Ints, numbers: Ints, sizes: Ints, cursors: Ints, out: Ints
) -> None:
    for column in range(len(entries)):
        for entry in entries[column]:
            row, rank = row_of(entry), rank_of(entry) << 32
            if answers[row] != SPREAD:
                out[cursors[answers[row]]] = rank | numbers[row]
                cursors[answers[row]] += 1
                continue
            for child in range(len(sizes)):
                if sizes[child]:
                    out[cursors[child]] = rank | (sizes[child] + numbers[row])
                    cursors[child] += 1


@kernel
def scan_column(
    entries: Ints,
    is_category: bool,
    outcomes: Outcomes,
    search: Search,
    scratch: Scratch,
    trace: Floats,
) -> tuple[float, int, int]:
    """The exact grower's search of one column, as the fields of a `Cut`."""
    node = summarise(entries, outcomes, scratch.class_weights)
    return best_cut(entries, is_category, outcomes, node, search, scratch, trace)[:]


@kernel
def count_groups(
    entries: Ints, outcomes: Outcomes, node: Summary, scratch: Scratch, skips_gaps: bool
) -> tuple[int, float]:
    """Fills the scratch's groups. Returns their number, and the gain of a branch for each.

    The gain is in entropy or in squared error, whichever the outcomes are gathered for.
    """
    groups = gather_groups(entries, outcomes, node, scratch)
    judged = groups - (skips_gaps and scratch.group_rank[groups - 1] == GAP_RANK)
    gain = weight = 0.0
    for group in range(judged):
        weight += scratch.group_weight[group]
    for output in range(outcomes.outputs if judged else 0):
        total = 0.0
        for group in range(judged):
            amount, size = scratch.group_sums[group, output], scratch.group_weight[group]
            total += amount
            gain += amount * amount / size if outcomes.by_mean else term(outcomes, amount)
        gain -= total * total / weight if outcomes.by_mean else term(outcomes, total)
    if not outcomes.by_mean:
        gain += term(outcomes, weight)
        for group in range(judged):
            gain -= term(outcomes, scratch.group_weight[group])
    return groups, max(gain, 0.0)

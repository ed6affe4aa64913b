"""The rows at one node, sorted by every column, and the jitted counting done on them.

A cohort numbers its rows from 0 and owns its arrays, so a row can be in several cohorts at once
with a share of its weight in each.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from engine import memory, progress
from engine.data.sorting import MISSING_RANK, rank_of, row_of
from engine.grow.criteria import SQUARED_ERROR, NodeStats, Targets, summarise, term
from engine.grow.exact.column_search import best_cut
from engine.grow.exact.search_state import SearchBuffers, SearchOptions
from engine.grow.exact.subset_search import gather_groups
from engine.native.arrays import Floats, Ints, run_starts
from engine.native.jit import kernel
from engine.tree.routing import NodeRows, distribute_rows
from engine.tree.structure import SPREAD

_PIECE_BYTES = 48  # of a spread row in one child, besides its entry in each sorted column


@dataclass(frozen=True, slots=True)
class NodeSamples:
    rows: Ints  # of the training table
    shares: Floats
    entries: Ints  # (columns, rows)
    outcomes: Targets
    summary: NodeStats
    value: Floats  # class shares, or the mean

    @property
    def weights(self) -> Floats:
        return self.outcomes.pairs[:, 1]

    @property
    def size(self) -> float:
        return float(self.shares.sum())


class GroupSums(NamedTuple):
    """Sums over each level present, or each branch. Gaps come last, with the rank GAP_RANK."""

    ranks: Ints
    rows: Ints
    weights: Floats
    sums: Floats
    squares: Floats

    def without_missing(self) -> "GroupSums":
        return GroupSums(*(part[self.ranks != MISSING_RANK] for part in self))


def groups_in(scratch: SearchBuffers, count: int) -> GroupSums:
    """Views, which the next search overwrites."""
    return GroupSums(
        scratch.group_rank[:count],
        scratch.group_rows[:count],
        scratch.group_weight[:count],
        scratch.group_sums[:count],
        scratch.group_squares[:count],
    )


def new_node_samples(portion: NodeRows, entries: Ints, outcomes: Targets) -> NodeSamples:
    sums = np.zeros(outcomes.outputs)
    summary = NodeStats(*_summarise(entries[0], outcomes, sums))
    value = sums + summary.mean if outcomes.criterion == SQUARED_ERROR else sums / summary.weight
    return NodeSamples(*portion, entries, outcomes, summary, value)


def divide(samples: NodeSamples, answers: Ints, children: int) -> list[NodeSamples | None]:
    """The children's cohorts, given each row's child or SPREAD. None where no row goes."""
    spread, columns = np.flatnonzero(answers == SPREAD), len(samples.entries)
    if len(spread):
        branches = np.count_nonzero(np.bincount(answers + 1)[1:]) or children
        size = len(spread) * branches * (_PIECE_BYTES + 8 * columns)
        cause = f"{len(spread):,} rows with a missing value, each sent down {branches:,} branches"
        memory.require(memory.Need(size, cause, "levels, or such rows"))
    parts = distribute_rows(answers, children, samples.weights)
    sizes = np.array([len(part.rows) for part in parts])
    # A row's new number; a spread row's is counted back from the end of each child.
    numbers = np.empty(len(answers), np.int64)
    for part in parts:
        numbers[part.rows] = np.arange(len(part.rows))
    numbers[spread] = np.arange(-len(spread), 0)
    starts, dealt = run_starts(sizes * columns), np.empty(sizes.sum() * columns, np.int64)
    _deal(samples.entries, answers, numbers, sizes, starts.copy(), dealt)
    cohorts: list[NodeSamples | None] = []
    for (places, shares), start in zip(parts, starts.tolist(), strict=True):
        progress.checkpoint()
        if not len(places):
            cohorts.append(None)
            continue
        pairs = samples.outcomes.pairs[places]
        pairs[:, 1] *= shares
        table = samples.outcomes.count_entropy[: 0 if len(spread) else None]
        outcomes = samples.outcomes._replace(pairs=pairs, count_entropy=table)
        entries = dealt[start : start + len(places) * columns].reshape(columns, -1)
        portion = NodeRows(samples.rows[places], samples.shares[places] * shares)
        cohorts.append(new_node_samples(portion, entries, outcomes))
    return cohorts


@kernel
def _summarise(entries: Ints, outcomes: Targets, class_weights: Floats) -> tuple[Any, ...]:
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
    outcomes: Targets,
    search: SearchOptions,
    scratch: SearchBuffers,
    trace: Floats,
) -> tuple[float, int, int]:
    """The exact grower's search of one column, as the fields of a `BestCut`."""
    node = summarise(entries, outcomes, scratch.class_weights)
    return best_cut(entries, is_category, outcomes, node, search, scratch, trace)[:]


@kernel
def count_groups(
    entries: Ints, outcomes: Targets, node: NodeStats, scratch: SearchBuffers, skips_missing: bool
) -> tuple[int, float]:
    """Fills the scratch's groups. Returns their number, and the gain of a branch for each.

    The gain is in entropy or in squared error, whichever the outcomes are gathered for.
    """
    groups = gather_groups(entries, outcomes, node, scratch)
    judged = groups - (skips_missing and scratch.group_rank[groups - 1] == MISSING_RANK)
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

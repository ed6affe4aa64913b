"""The rows at one node, sorted by every column, and the kernels that count them.

A node numbers its rows from 0 and owns its arrays. A row that was spread can therefore be in
several nodes at once, with a share of its weight in each.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from engine import memory, progress
from engine.data.sorting import MISSING_RANK, rank_of, row_of
from engine.grow.criteria import Targets
from engine.grow.exact.column_search import best_cut
from engine.grow.exact.search_state import SearchBuffers, SearchOptions
from engine.grow.exact.subset_search import gather_groups
from engine.grow.node_stats import NodeStats, summarise, term, write_leaf_value
from engine.native.arrays import Floats, Ints, run_starts
from engine.native.jit import interpretable_kernel
from engine.tree.routing import NodeRows, distribute_rows
from engine.tree.structure import SPREAD

_SPREAD_ROW_BYTES = 48  # of a spread row in one child, besides its entry in each sorted column


@dataclass(frozen=True, slots=True)
class NodeSamples:
    """A node's rows, with all that a split search needs to know of them."""

    rows: Ints  # their numbers in the training table
    shares: Floats  # how much of each row is here
    entries: Ints  # (columns, rows)
    targets: Targets
    summary: NodeStats
    value: Floats  # class shares, or the mean
    # The children that lead here from the root, which key the node's draw of columns. It is None
    # unless the node belongs to a tree that is being grown.
    path: tuple[int, ...] | None = None

    @property
    def weights(self) -> Floats:
        """Each row's weight, times its share."""
        return self.targets.pairs[:, 1]

    @property
    def size(self) -> float:
        """The number of rows, with a spread row counted by its share."""
        return float(self.shares.sum())

    @property
    def has_missing(self) -> bool:
        """Whether any cell of these rows is missing."""
        return bool((self.entries[:, -1] >> 32 == MISSING_RANK).any())

    @property
    def is_constant(self) -> bool:
        """Whether the rows are the same in every column."""
        return bool((self.entries[:, 0] >> 32 == self.entries[:, -1] >> 32).all())


class GroupSums(NamedTuple):
    """The sums over each level that is present, or over each branch of a split.

    The missing rows come last, with the rank MISSING_RANK. See `SearchBuffers` for the fields.
    """

    ranks: Ints
    rows: Ints
    weights: Floats
    sums: Floats
    deviances: Floats

    def without_missing(self) -> "GroupSums":
        return GroupSums(*(part[self.ranks != MISSING_RANK] for part in self))


def groups_in(buffers: SearchBuffers, count: int) -> GroupSums:
    """Return the first `count` groups in the buffers, as views that the next search overwrites."""
    return GroupSums(
        buffers.group_rank[:count],
        buffers.group_rows[:count],
        buffers.group_weight[:count],
        buffers.group_sums[:count],
        buffers.group_deviance[:count],
    )


def new_node_samples(
    portion: NodeRows, entries: Ints, targets: Targets, path: tuple[int, ...] | None = None
) -> NodeSamples:
    """Add up a node's rows, whose `entries` are already sorted."""
    class_weights, value = np.empty(targets.outputs), np.empty(targets.outputs)
    summary = NodeStats(*_summarise(entries[0], targets, class_weights, value))
    return NodeSamples(*portion, entries, targets, summary, value, path)


def split_samples(samples: NodeSamples, answers: Ints, children: int) -> list[NodeSamples | None]:
    """Return each child's samples, or None if it gets no row.

    `answers` holds each row's child, or SPREAD.
    """
    columns = len(samples.entries)
    spread = np.flatnonzero(answers == SPREAD)
    if len(spread):
        branches = int(np.count_nonzero(np.bincount(answers + 1)[1:])) or children
        size = len(spread) * branches * (_SPREAD_ROW_BYTES + 8 * columns)
        cause = f"{len(spread):,} rows with a missing value, each sent down {branches:,} branches"
        memory.require(memory.Need(size, cause, "levels, or such rows"))
    parts = distribute_rows(answers, children, samples.weights)
    sizes = np.array([len(part.rows) for part in parts])
    # Each row's number in its child. A spread row's is negative, and counts back from the end of
    # every child.
    numbers = np.empty(len(answers), np.int64)
    for part in parts:
        numbers[part.rows] = np.arange(len(part.rows))
    numbers[spread] = np.arange(-len(spread), 0)
    starts = run_starts(sizes * columns)
    child_entries = np.empty(sizes.sum() * columns, np.int64)
    _distribute_entries(samples.entries, answers, numbers, sizes, starts.copy(), child_entries)
    found: list[NodeSamples | None] = []
    for (places, shares), start in zip(parts, starts.tolist(), strict=True):
        progress.checkpoint()
        if not len(places):
            found.append(None)
            continue
        pairs = samples.targets.pairs[places]
        pairs[:, 1] *= shares
        table = samples.targets.count_entropy[: 0 if len(spread) else None]
        targets = samples.targets._replace(pairs=pairs, count_entropy=table)
        entries = child_entries[start : start + len(places) * columns].reshape(columns, -1)
        portion = NodeRows(samples.rows[places], samples.shares[places] * shares)
        path = None if samples.path is None else (*samples.path, len(found))
        found.append(new_node_samples(portion, entries, targets, path))
    return found


@interpretable_kernel
def _summarise(
    entries: Ints, targets: Targets, class_weights: Floats, value: Floats
) -> tuple[Any, ...]:
    """Fill in `value`, and return the node's sums as a plain tuple, which is quicker to pass."""
    node = summarise(entries, targets, class_weights)
    write_leaf_value(targets, node, class_weights, value)
    return node[:]


@interpretable_kernel
def _distribute_entries(
    entries: Ints, answers: Ints, numbers: Ints, sizes: Ints, cursors: Ints, out: Ints
) -> None:
    """Copy each column's entries to the children in order, with the rows renumbered."""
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


@interpretable_kernel
def scan_column(
    entries: Ints,
    is_category: bool,
    targets: Targets,
    options: SearchOptions,
    buffers: SearchBuffers,
    trace: Floats,
) -> tuple[float, int, int]:
    """Run the exact grower's search of one column, and return the fields of its `BestCut`."""
    node = summarise(entries, targets, buffers.class_weights)
    return best_cut(entries, is_category, targets, node, options, buffers, trace)[:]


@interpretable_kernel
def count_groups(
    entries: Ints, targets: Targets, node: NodeStats, buffers: SearchBuffers, skips_missing: bool
) -> tuple[int, float]:
    """Add up each level into the buffers. Return their number, and the gain of a branch each.

    The gain is for ID3, C4.5 and CHAID: it is right only under entropy or squared error.
    """
    groups = gather_groups(entries, targets, node, buffers)
    judged = groups - (skips_missing and buffers.group_rank[groups - 1] == MISSING_RANK)
    gain = weight = 0.0
    for group in range(judged):
        weight += buffers.group_weight[group]
    for output in range(targets.outputs if judged else 0):
        total = 0.0
        for group in range(judged):
            amount, size = buffers.group_sums[group, output], buffers.group_weight[group]
            total += amount
            gain += amount * amount / size if targets.by_mean else term(targets, amount)
        gain -= total * total / weight if targets.by_mean else term(targets, total)
    if not targets.by_mean:
        gain += term(targets, weight)
        for group in range(judged):
            gain -= term(targets, buffers.group_weight[group])
    return groups, max(gain, 0.0)

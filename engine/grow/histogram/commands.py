"""The commands that are sent to a worker while a tree grows, and the kernel that executes them.

A worker knows no tree. It keeps a table of spans, which are slices of its row order: span 0 is the
root's, and those of a node's children are 2 × node + 2 and 2 × node + 3. So the children of a leaf
can be added up before the grower has decided to split it.
"""

from typing import NamedTuple

import numpy as np

from engine.grow.histogram.rows import (
    GradientScale,
    RowStore,
    add_to_scores,
    build_histogram,
    partition_rows,
    prepare_partition,
    quantize_gradients,
)
from engine.native.arrays import Floats, Ints, Records, RowIds
from engine.native.jit import kernel

SPLIT_COMMAND = np.dtype(
    [
        ("span", np.int64),
        ("node", np.int64),
        ("column", np.int64),
        ("slots", np.int64, 2),  # for each child's histogram in the result; -1 if it is not wanted
        ("position", np.int64),
        ("missing_side", np.int64),
    ],
    align=True,
)
# A span has a start and an end for the sampled rows, and another pair for the rest.
SPAN_SHAPE = (2, 2)


class TreeCommand(NamedTuple):
    """One request to the workers: add the leaves' steps, add up a root, or make some splits."""

    leaves: Ints = np.zeros(0, np.int64)  # their spans
    steps: Floats = np.zeros(0)  # to be added to the scores of each leaf's rows
    builds_root: bool = False
    splits: Records = np.zeros(0, SPLIT_COMMAND)
    left_bins: RowIds = np.zeros((0, 0), np.uint32)  # by split, if it is of a category

    @property
    def histogram_count(self) -> int:
        """How many histograms it asks for."""
        return int(self.builds_root) + int((self.splits["slots"] >= 0).sum())


class PartialSums(NamedTuple):
    """The result of a command on some of the rows. Adding them all gives that of the table."""

    counts: Ints  # each split's sampled rows on the left; or the root's gradient and hessian
    histograms: Ints


@kernel
def execute_on_rows(
    store: RowStore,
    scale: GradientScale,
    columns: Records,
    command: TreeCommand,
    spans: Ints,
    counts: Ints,
) -> None:
    """Carry out a command. The results are left in `counts` and `store.histograms`."""
    for leaf in range(len(command.leaves)):
        for group in range(2):
            span = spans[command.leaves[leaf], group]
            add_to_scores(store, span[0], span[1], command.steps[leaf])
    if command.builds_root:
        # The root starts at 0, which is also its slot. A literal would compile the helpers again.
        start, end = spans[0, 0, 0], spans[0, 0, 1]
        counts[0], counts[1] = quantize_gradients(store, end, scale)
        build_histogram(store, start, end, start)
    for index in range(len(command.splits)):
        split = command.splits[index]
        column, children = columns[split.column], spans[2 * split.node + 2 :]
        for group in range(2):
            start, end = spans[split.span, group, 0], spans[split.span, group, 1]
            prepare_partition(
                store, store.order[start:end], column, split, command.left_bins[index]
            )
            middle = start + partition_rows(store, start, end, column.slot)
            children[0, group, 0], children[0, group, 1] = start, middle
            children[1, group, 0], children[1, group, 1] = middle, end
        counts[index] = children[0, 0, 1] - children[0, 0, 0]
        for side in range(2):
            if split.slots[side] >= 0:
                start, end = children[side, 0, 0], children[side, 0, 1]
                build_histogram(store, start, end, split.slots[side])

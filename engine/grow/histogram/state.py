"""The histogram grower's settings, and the buffers that its kernels work in."""

from typing import Any, NamedTuple

import numpy as np

from engine.data.binning import Binning
from engine.grow.histogram.gain import SplitRules
from engine.grow.histogram.numeric_splits import ScanBuffers, new_scan_buffers
from engine.grow.histogram.presorted import PresortedColumns
from engine.grow.histogram.rows import GradientScale
from engine.grow.tree_builder import UNLIMITED, TreeBuilder
from engine.native.arrays import Bytes, Floats, Ints, Records, RowIds, Sides
from engine.native.heap import Heap, new_heap

# What this grower keeps for each node, beside the builder's record. Sums are in fixed point.
_NODE_SUMS = np.dtype(
    [
        ("gradient", np.int64),
        ("hessian", np.int64),
        ("left_gradient", np.int64),  # under the node's best split
        ("left_hessian", np.int64),
        ("child_l2", np.float64),  # the λ of the children's values
        ("low", np.float64),  # the range of its value, under `max_step` and monotone constraints
        ("high", np.float64),
        ("start", np.int64),  # its slice of the rows that are outside the sample
        ("end", np.int64),
        ("slot", np.int64),  # where its histogram is in the pool, or -1
    ],
    align=True,
)


class HistogramSettings(NamedTuple):
    """How far a tree grows, and in what order."""

    best_first: bool  # leaf-wise; otherwise level-wise
    max_depth: int
    max_leaves: int
    min_gain: float  # a split must gain more than this
    learning_rate: float
    split: SplitRules
    # How many columns are drawn for a tree, from those for each level, and from those for a node.
    columns: tuple[int, int, int] = (UNLIMITED, UNLIMITED, UNLIMITED)
    prune_below: float = 0.0  # splits that gain less are removed from the finished tree


class HistogramBuffers(NamedTuple):
    """The arrays that the kernels need, which are allocated once and used for every tree."""

    # By node.
    sums: Records
    dropped: Bytes  # (nodes, columns): those not to be tried below the node, if any are dropped
    left_bins: RowIds  # the bins that its best split sends left, if that is of a category
    # For the histograms.
    free_slots: Ints  # a stack of the pool's free slots, whose element 0 is its height
    inferred: Ints  # the columns whose zeros are not stored
    # For the search in one leaf.
    scans: ScanBuffers  # each array has a row for every thread
    scores: Floats  # by column
    heap: Heap  # sorts levels
    level_order: Ints
    all_left: Sides  # zeros: the side of each level that a rule lists
    directions: Ints  # by column: its monotone constraint, or 0
    column_order: Ints  # shuffled to draw columns
    is_drawn: Bytes  # by column

    def with_room(self, nodes: int) -> "HistogramBuffers":
        """Return the buffers with room for so many nodes."""

        def enlarged(by_node: np.ndarray) -> Any:
            return np.resize(by_node, (nodes, *by_node.shape[1:]))

        return self._replace(
            sums=enlarged(self.sums),
            dropped=enlarged(self.dropped),
            left_bins=enlarged(self.left_bins),
        )


def new_buffers(
    settings: HistogramSettings,
    binning: Binning,
    directions: Ints,
    inferred: Ints,
    *,
    nodes: int,
    slots: int,
    bins: int,
    threads: int,
) -> HistogramBuffers:
    """Allocate buffers for so many nodes, slots in the pool, bins of one number, and threads."""
    columns, rules = len(directions), settings.split
    level_bins = binning.columns["value_bins"][binning.columns["levels"] > 0].max(initial=0)
    return HistogramBuffers(
        sums=np.zeros(nodes, _NODE_SUMS),
        dropped=np.zeros((nodes, columns if rules.drops_columns else 0), np.uint8),
        left_bins=np.zeros((nodes, min(level_bins, rules.categories.max_levels)), np.uint32),
        free_slots=np.zeros(slots + 1, np.int64),
        inferred=inferred,
        scans=new_scan_buffers(threads, bins),
        scores=np.zeros(columns),
        heap=new_heap(level_bins),
        level_order=np.zeros(level_bins, np.int64),
        all_left=np.zeros(level_bins, np.int8),
        directions=directions,
        column_order=np.zeros(columns, np.int64),
        is_drawn=np.ones(columns, np.uint8),
    )


class HistogramState(NamedTuple):
    """Everything that the split search reads and writes while one tree grows."""

    builder: TreeBuilder
    buffers: HistogramBuffers
    pool: Ints  # (slots, bins, 2): the histograms of the open leaves
    exact: PresortedColumns
    binning: Binning
    settings: HistogramSettings
    scale: GradientScale

"""What the searches of thresholds and of subsets share: their options, result and buffers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.grow.node_stats import NodeStats
from engine.native.arrays import Floats, Ints, Sides
from engine.native.heap import Heap, new_heap
from engine.native.jit import inline


class LeafLimits(NamedTuple):
    """The fewest rows and the least weight that each child of a split must have."""

    rows: int
    weight: float


class SearchOptions(NamedTuple):
    """How the cuts of one column are judged."""

    limits: LeafLimits
    # If True, a column is judged on its present values alone. Otherwise its missing rows are tried
    # on each side.
    skips_missing: bool
    floor: float = -np.inf  # a cut that gains less may be passed over


class BestCut(NamedTuple):
    """The candidate cut of one column."""

    gain: float  # minus infinity when no cut is allowed
    position: int  # of a number, the entries on the left; of a category, its number of groups
    missing_side: int  # where the node's missing rows go; if it has none, the side with more rows


class SearchBuffers(NamedTuple):
    """The arrays that a search writes to.

    A group is the rows of one level of a category that occurs in the node, or its missing rows.
    """

    class_weights: Floats
    saved_class_weights: Floats  # the node's, while the missing rows are left out
    left_sums: Floats
    group_rank: Ints
    group_rows: Ints
    group_weight: Floats
    group_sums: Floats  # the class weights, or the sum of weight × (target − the node's mean)
    group_deviance: Floats  # of a numeric target, from the node's mean
    group_classes: NDArray[np.int32]  # for each group, the classes that occur in it
    group_class_count: Ints
    group_order: Ints
    group_side: Sides  # each group's side, after a search of a category
    sorter: Heap
    steps: Ints  # one element: a count of the work that subset searches have done


def new_search_buffers(outputs: int, max_levels: int) -> SearchBuffers:
    """Allocate the buffers for a table whose largest category has this many levels."""
    groups = max_levels + 1
    return SearchBuffers(
        np.zeros(outputs),
        np.zeros(outputs),
        np.zeros(outputs),
        np.zeros(groups, np.int64),
        np.zeros(groups, np.int64),
        np.zeros(groups),
        np.zeros((groups, outputs)),
        np.zeros(groups),
        np.zeros((groups, outputs), np.int32),
        np.zeros(groups, np.int64),
        np.zeros(groups, np.int64),
        np.zeros(groups, np.int8),
        new_heap(groups),
        np.zeros(1, np.int64),
    )


@inline
def is_allowed(node: NodeStats, limits: LeafLimits, left_rows: int, left_weight: float) -> bool:
    """Return whether a cut leaves enough rows and weight on both sides."""
    lighter = min(left_weight, node.weight - left_weight)
    fewer = min(left_rows, node.rows - left_rows)
    return fewer >= limits.rows and lighter >= limits.weight and lighter > 0


@inline
def clear(sums: Floats) -> None:
    for at in range(len(sums)):
        sums[at] = 0.0

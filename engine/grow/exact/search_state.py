"""What the exact searches of thresholds and of subsets share: their limits, result and buffers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.grow.criteria import NodeStats
from engine.native.arrays import Floats, Ints, Sides
from engine.native.heap import Heap, new_heap
from engine.native.jit import inline


class LeafLimits(NamedTuple):
    rows: int
    weight: float


class SearchOptions(NamedTuple):
    limits: LeafLimits
    skips_missing: bool  # judge a column on its present values, or else try its gaps on each side
    floor: float = -np.inf  # a cut that gains less may be passed over


class BestCut(NamedTuple):
    gain: float  # minus infinity when no cut is allowed
    position: int  # entries, or groups, on the left
    missing_side: int  # where the node's gaps go; with none, the side with more rows


class SearchBuffers(NamedTuple):
    """Buffers for a search. A group is a level present in the node, or its gaps."""

    class_weights: Floats
    node_weights: Floats  # the same, put aside while the gaps are left out
    left_sums: Floats
    group_rank: Ints
    group_rows: Ints
    group_weight: Floats
    group_sums: Floats  # by class, or of the target less the node's mean
    group_squares: Floats
    group_classes: NDArray[np.int32]  # by group: those that it has any weight of
    group_class_count: Ints
    group_order: Ints
    group_side: Sides  # the best subset, after a search of a category
    sorter: Heap
    steps: Ints  # one element: the sums that searches of subsets have gone through


def new_search_buffers(outputs: int, most_levels: int) -> SearchBuffers:
    groups = most_levels + 1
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
    lighter = min(left_weight, node.weight - left_weight)
    fewer = min(left_rows, node.rows - left_rows)
    return fewer >= limits.rows and lighter >= limits.weight and lighter > 0


@inline
def clear(sums: Floats) -> None:
    for at in range(len(sums)):
        sums[at] = 0.0

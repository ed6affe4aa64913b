"""CART's growth policy: when a node stops, which columns it tries, and who wins a tie.

The exact grower compiles these rules into its kernel, and `CARTSplitter` calls the same functions
from Python. A rule that stops a node returns a `StopReason` as a plain integer, or 0 to go on.
"""

from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from engine.grow.criteria import Targets
from engine.grow.exact.search_state import LeafLimits
from engine.grow.node_stats import NodeStats
from engine.grow.tree_builder import UNLIMITED
from engine.native.arrays import Ints
from engine.native.jit import inline, interpretable_kernel
from engine.native.keyed_random import derive_key, shuffle_step
from engine.tree.structure import StopReason, Tree

# Fractional rows may add up to a little less than a whole number.
_ROUNDING = 1e-9


class ExactSettings(NamedTuple):
    """CART's settings, with shares of the table turned into rows and weights."""

    max_depth: int = UNLIMITED
    max_leaves: int = UNLIMITED
    split_rows: int = 2
    leaf: LeafLimits = LeafLimits(1, 0.0)
    min_gain: float = 0.0
    columns_per_split: int = UNLIMITED
    seed: int = 0
    surrogates: bool = False  # otherwise each split learns a side for its missing values
    must_gain: bool = False  # as in rpart; scikit-learn also makes a split that gains nothing
    random_ties: bool = False  # a tie between columns goes to the first drawn, not the leftmost
    # True if each column offers one random cut, not its best (extra trees). It is otherwise None
    # rather than False, so that numba compiles a grower without them: see `grower._cut_column`.
    random_cuts: Literal[True] | None = None


@inline
def stop_before_search(settings: ExactSettings, node: NodeStats, rows: float, depth: int) -> int:
    """Return why the node's splits need not be searched. `rows` may be fractional."""
    if node.cost == 0:
        return StopReason.PURE.value
    if depth >= settings.max_depth:
        return StopReason.MAX_DEPTH.value
    if rows < settings.split_rows - _ROUNDING:
        return StopReason.SPLIT_SIZE.value
    if rows < 2 * settings.leaf.rows * (1 - _ROUNDING):
        return StopReason.LEAF_SIZE.value
    return 0


@inline
def stop_after_search(settings: ExactSettings, node: NodeStats, gain: float) -> int:
    """Return why the node's best split, which has this gain, is not made."""
    if (settings.must_gain and gain <= node.tie) or gain + node.tie < settings.min_gain:
        return StopReason.SMALL_GAIN.value
    return 0


@inline
def stop_without_split(targets: Targets) -> int:
    """Return why no cut is allowed in a node whose rows differ, if their weight is not to blame."""
    return (
        StopReason.ONLY_ZEROS.value if targets.needs_positive_mean else StopReason.LEAF_SIZE.value
    )


@inline
def retries_with_missing(settings: ExactSettings, node: NodeStats, gain: float) -> bool:
    """Return whether a search that left out the missing values is repeated with them.

    The present values may say nothing about the target, while being missing does.
    """
    return gain <= node.tie and not settings.must_gain


@inline
def shuffles_columns(settings: ExactSettings, columns: int) -> bool:
    """Return whether a node tries the columns in random order, rather than from the left."""
    return settings.columns_per_split < columns or settings.random_ties


@inline
def has_tried_enough(settings: ExactSettings, tried: int, has_split: bool) -> bool:
    """Return whether to stop drawing columns. More are drawn until one of them has a split."""
    return tried >= settings.columns_per_split and has_split


@inline
def beats_best(
    settings: ExactSettings,
    node: NodeStats,
    gain: float,
    column: int,
    best_gain: float,
    best_column: int,
) -> bool:
    """Return whether a column's split replaces the best one among the columns tried before it."""
    wins_ties = column < best_column and not settings.random_ties
    return gain > best_gain + (-node.tie if wins_ties else node.tie)


def column_order(seed: int, path: tuple[int, ...], columns: int) -> Ints:
    """Return the shuffled columns of the node that these sides lead to from the root."""
    order = np.arange(columns)
    _shuffle_at(order, seed, np.array(path, np.int64))
    return order


@interpretable_kernel
def _shuffle_at(order: Ints, seed: int, path: Ints) -> None:
    key = np.uint64(seed)
    for side in path:
        key = derive_key(key, side)
    for turn in range(len(order)):
        shuffle_step(order, key, turn)


def columns_seen(tree: Tree, node: int, seed: int, drawn: int, columns: int) -> Ints:
    """Return the columns among which a node chose its split, by repeating its draw."""
    path = tuple(child - tree.children(parent)[0] for parent, child in pairwise(tree.path_to(node)))
    order = column_order(seed, path, columns)
    return order[: max(drawn, order.tolist().index(tree.split_column(node)) + 1)]

"""A binary tree while it grows, with its queue of leaves that wait to be split.

The exact grower and the histogram grower both fill a `TreeBuilder` from their kernels, and turn it
into a `Tree` with `to_tree`.
"""

from typing import NamedTuple

import numpy as np

from engine.native.arrays import (
    Floats,
    Ints,
    Record,
    Records,
    Sides,
    as_bytes,
)
from engine.native.heap import Heap, new_heap, pop, push
from engine.native.jit import helper, inline, interpretable_kernel
from engine.native.keyed_random import derive_key
from engine.tree.level_table import FULL, LISTED, Branches, is_worth_listing, listed_child
from engine.tree.structure import NODE, RULE, StopReason, Tree

UNLIMITED = 2**31 - 1
# Two gains are a tie if they differ by less than this share of what the node could gain.
TIE = 1e-12

NODE_RECORD = np.dtype(
    [
        ("parent", np.int64),
        ("first_child", np.int64),  # 0 while it is a leaf
        ("depth", np.int64),
        ("stop", np.int64),
        ("key", np.uint64),  # seeds the node's random draws; depends only on its path
        ("start", np.int64),  # the node's rows are the slice `start:end` of the grower's row order
        ("end", np.int64),
        ("weight", np.float64),
        ("impurity", np.float64),
        # The best split found, whether or not it is made.
        ("gain", np.float64),
        ("column", np.int64),
        ("position", np.int64),  # the number of sorted rows, or of bins, on the low side
        ("threshold", np.float64),  # infinite for a split of present from missing
        ("missing_side", np.int64),
        ("first_side", np.int64),  # where a category split's table starts in `sides`
        ("side_count", np.int64),  # the table's length; less than the levels' count if LISTED
    ]
)

SURROGATE = np.dtype(
    [
        ("node", np.int64),
        ("column", np.int64),
        ("threshold", np.float64),
        ("low_side", np.int64),
        ("first_side", np.int64),
        ("side_count", np.int64),
        ("agreement", np.float64),
        ("adjusted", np.float64),
    ]
)


class TreeBuilder(NamedTuple):
    """The arrays of a growing tree. Kernels cannot enlarge them: see `with_room`."""

    records: Records  # a NODE_RECORD for each node
    values: Floats  # (nodes, outputs): what each node predicts as a leaf
    sides: Branches  # each category split's table, in either of the forms that a tree stores
    surrogates: Records
    queue: Heap
    used: Ints  # how many of the records, the sides and the surrogates are filled


def new_tree_builder(
    outputs: int, surrogates: int = 0, capacity: int = 256, sides: int = 1024
) -> TreeBuilder:
    """Return an empty builder for `capacity` nodes, with this many surrogates per split."""
    return TreeBuilder(
        np.zeros(capacity, NODE_RECORD),
        np.zeros((capacity, outputs)),
        np.zeros(sides, np.int32),
        np.zeros(surrogates * capacity // 2, SURROGATE),
        new_heap(capacity),
        np.zeros(3, np.int64),
    )


def with_room(builder: TreeBuilder, widest_table: int) -> TreeBuilder:
    """Return the builder, or a larger copy if it could not take another split."""
    if has_room(builder, widest_table):
        return builder
    capacity = max(len(builder.records), 4 * builder.used[0])
    surrogates = round(2 * len(builder.surrogates) / len(builder.records))
    sides = 4 * (builder.used[1] + widest_table)
    larger = new_tree_builder(builder.values.shape[1], surrogates, capacity, sides)
    larger.used[:] = builder.used
    larger.sides[: builder.used[1]] = builder.sides[: builder.used[1]]
    olds, news = ((s.records, s.values, s.surrogates, *s.queue) for s in (builder, larger))
    for old, new in zip(olds, news, strict=True):
        as_bytes(new)[: len(old)] = as_bytes(old)
    return larger


@inline
def has_room(builder: TreeBuilder, widest_table: int) -> bool:
    """Return whether one more split fits, whose tables of levels take up to `widest_table`."""
    room_for_table = builder.used[1] + widest_table <= len(builder.sides)
    return builder.used[0] + 2 <= len(builder.records) and room_for_table


@helper
def _add_node(builder: TreeBuilder, parent: int, start: int, end: int) -> Record:
    record = builder.records[builder.used[0]]
    builder.used[0] += 1
    record.parent, record.first_child, record.depth = parent, 0, 0
    record.start, record.end = start, end
    record.stop, record.gain, record.impurity = StopReason.NONE.value, 0.0, np.nan
    return record


@helper
def add_root(builder: TreeBuilder, rows: int, seed: int) -> None:
    """Empty the builder, and add a root that holds this many rows."""
    builder.used[0] = builder.used[1] = builder.used[2] = builder.queue.size[0] = 0
    _add_node(builder, -1, 0, rows).key = np.uint64(seed)


@helper
def add_children(builder: TreeBuilder, node: int, left_rows: int) -> int:
    """Split the node's slice after `left_rows`. Return the left child; the right is next."""
    record = builder.records[node]
    record.first_child = builder.used[0]
    bounds = (record.start, record.start + left_rows, record.end)
    for side in range(2):
        child = _add_node(builder, node, bounds[side], bounds[side + 1])
        child.depth, child.key = record.depth + 1, derive_key(record.key, side)
    return record.first_child


@inline
def add_levels(
    builder: TreeBuilder, owner: Record, levels: Ints, sides: Sides, others: int, level_count: int
) -> None:
    """Write the owner's table from some levels in rising order, and one side for all others.

    The owner is a node or a surrogate. This function is compiled for each, and so is kept short.
    """
    first = owner.first_side = builder.used[1]
    owner.side_count = _write_table(builder.sides[first:], levels, sides, others, level_count)
    builder.used[1] += owner.side_count


@helper
def _write_table(table: Branches, levels: Ints, sides: Sides, others: int, level_count: int) -> int:
    """Write a table in one of the forms that `level_table` describes, and return its length."""
    half, is_list = len(levels) + 1, is_worth_listing(len(levels), level_count)
    length = 2 * half if is_list else level_count
    for at in range(length):
        table[at] = others
    for at in range(len(levels)):
        if is_list:
            table[at], table[half + at] = levels[at], sides[at]
        else:
            table[levels[at]] = sides[at]
    if is_list:
        table[half - 1] = level_count
    return length


@inline
def side_of_level(builder: TreeBuilder, owner: Record, level: int, level_count: int) -> int:
    """Look a level up in the table of a node's or a surrogate's split."""
    if owner.side_count < level_count:
        return listed_child(builder.sides, owner.first_side, owner.side_count, level)
    return builder.sides[owner.first_side + level]


@helper
def queue_leaf(builder: TreeBuilder, node: int, best_first: bool) -> None:
    """Queue a leaf that has a split to make: by its gain if `best_first`, or else by age."""
    push(builder.queue, node, -builder.records[node].gain if best_first else 0.0)


@helper
def next_leaf(builder: TreeBuilder, max_leaves: int) -> int:
    """Return the leaf to split now, or -1 when the tree is finished."""
    while builder.queue.size[0]:
        node = pop(builder.queue)
        if (builder.used[0] + 1) // 2 < max_leaves:
            return node
        builder.records[node].stop = StopReason.MAX_LEAVES.value
    return -1


def to_tree(builder: TreeBuilder, level_counts: Ints) -> Tree:
    """Copy the builder's nodes and splits into an immutable `Tree`."""
    count, sides, surrogates = builder.used.tolist()
    most_rules = count // 2 + surrogates
    nodes, rules = np.zeros(count, NODE), np.zeros(most_rules, RULE)
    cuts, branches = np.empty(most_rules), np.empty(2 * most_rules + sides, np.int32)
    sizes = _write_tree(builder, level_counts, nodes, rules, cuts, branches)
    filled = (part[:size] for part, size in zip((rules, cuts, branches), sizes, strict=True))
    return Tree(nodes, builder.values[:count].copy(), *filled)


@interpretable_kernel
def _write_tree(
    builder: TreeBuilder,
    level_counts: Ints,
    nodes: Records,
    rules: Records,
    cuts: Floats,
    branches: Branches,
) -> tuple[int, int, int]:
    """Fill a tree's arrays. Return how many of its rules, cuts and branches there are."""
    for at in range(builder.used[2]):
        # A node's surrogates were added together. For now `first_rule` marks where they end.
        node = nodes[builder.surrogates[at].node]
        node.rule_count, node.first_rule = node.rule_count + 1, at + 1
    rule_count = cut_count = branch_count = 0
    for index in range(len(nodes)):
        node, record = nodes[index], builder.records[index]
        node.parent, node.first_child, node.depth = record.parent, record.first_child, record.depth
        node.stop, node.weight, node.impurity = record.stop, record.weight, record.impurity
        first_surrogate = node.first_rule - node.rule_count
        node.rows, node.first_rule = record.end - record.start, rule_count
        if record.first_child:
            node.child_count, node.fallback, node.gain = 2, record.missing_side, record.gain
            node.rule_count += 1
        for number in range(node.rule_count):
            rule, low_side = rules[rule_count], 0
            rule.column, threshold = record.column, record.threshold
            first_side, side_count = record.first_side, record.side_count
            if number:
                other = builder.surrogates[first_surrogate + number - 1]
                rule.column, threshold, low_side = other.column, other.threshold, other.low_side
                first_side, side_count = other.first_side, other.side_count
                rule.agreement, rule.adjusted = other.agreement, other.adjusted
            rule.first_cut, rule.first_branch = cut_count, branch_count
            if level_counts[rule.column]:
                rule.on_category = LISTED if side_count < level_counts[rule.column] else FULL
                rule.branch_count = side_count
                for at in range(side_count):
                    branches[branch_count + at] = builder.sides[first_side + at]
            elif np.isfinite(threshold):
                rule.cut_count, rule.branch_count, cuts[cut_count] = 1, 2, threshold
                branches[branch_count], branches[branch_count + 1] = low_side, 1 - low_side
            else:
                rule.branch_count, branches[branch_count] = 1, 0
            rule_count += 1
            cut_count, branch_count = cut_count + rule.cut_count, branch_count + rule.branch_count
    return rule_count, cut_count, branch_count

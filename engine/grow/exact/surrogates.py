"""Surrogate splits, as in rpart: the cuts on other columns that best mimic the chosen one.

Each row that the chosen split placed casts a vote, its weight: plus for left and minus for right.
A surrogate is kept only if it agrees with more of that weight than following the majority does.
Its own gaps count against it.
"""

from typing import NamedTuple

import numpy as np

from engine.data.sorting import rank_of, row_of
from engine.grow import tree_builder as growing
from engine.grow.sorted_columns import SortedRows, count_present, entries_of, midpoint
from engine.grow.tree_builder import TIE, TreeBuilder
from engine.native.arrays import Floats, Ints, Record, Sides, signed
from engine.native.intrinsics import PREFETCH_DISTANCE, prefetch, vector_max
from engine.native.jit import helper, inline
from engine.tree.structure import NO_ANSWER

MOST_SURROGATES = 5
UNPLACED = 2  # the side of a row that is waiting for a surrogate


class PrimarySplit(NamedTuple):
    votes: Floats  # by row
    left: float
    right: float


class SurrogateBuffers(NamedTuple):
    """Buffers for the search."""

    votes: Floats
    agreed: Floats  # by column
    levels: Ints  # those that voted, of the category that was last tried
    level_sides: Sides


def new_surrogate_buffers(rows: int, columns: int, most_levels: int) -> SurrogateBuffers:
    by_level = np.zeros(most_levels, np.int64), np.zeros(most_levels, np.int8)
    return SurrogateBuffers(np.zeros(rows), np.zeros(columns), *by_level)


@helper
def _present_poll(entries: Ints, present: int, poll: PrimarySplit) -> tuple[float, float]:
    left, right = poll.left, poll.right
    for entry in entries[present:]:
        vote = poll.votes[row_of(entry)]
        left, right = left - max(vote, 0.0), right + min(vote, 0.0)
    return left, right


@helper
def mimic_by_threshold(entries: Ints, poll: PrimarySplit, known: float) -> tuple[float, int, int]:
    """The weight that agrees with the best cut; 0 if none will do.

    Once that is `known`, also the entries below the cut, and their side. Until then it is
    infinite, and the loop is spared keeping track of a place.
    """
    votes, present = poll.votes, count_present(entries)
    left, right = _present_poll(entries, present, poll)
    # At least two voters must go each way.
    first, last, lead, voters = 0, present, 0.0, 0
    while first < present and voters < 2:
        voters += votes[row_of(entries[first])] != 0
        lead += votes[row_of(entries[first])]
        first += 1
    voters = 0
    while last > 0 and voters < 2:
        last -= 1
        voters += votes[row_of(entries[last])] != 0
    tie, half = TIE * (poll.left + poll.right), (left + right) / 2
    lead, top, wanted = lead + (right - left) / 2, 0.0, known - half - tie
    end = np.uint64(last)
    for at in range(np.uint64(first), np.uint64(last + 1)):
        prefetch(votes, (row_of(entries[min(at + np.uint64(PREFETCH_DISTANCE), end)]),))
        own = abs(lead) * (rank_of(entries[at]) != rank_of(entries[at - np.uint64(1)]))
        if own >= wanted:
            return known, signed(at), int(lead < 0)
        top = vector_max(top, own)
        lead += votes[row_of(entries[at])]
    return (half + top if half + top > max(poll.left, poll.right) + 2 * tie else 0.0), 0, 0


@helper
def mimic_by_levels(
    entries: Ints, poll: PrimarySplit, levels: Ints, sides: Sides
) -> tuple[float, int]:
    """The weight that agrees when each level follows its own majority, and how many levels voted.

    Those are written to `levels`, with their `sides`.
    """
    present, tie = count_present(entries), TIE * (poll.left + poll.right)
    left, right = _present_poll(entries, present, poll)
    agreed = lead = cast = 0.0
    listed = 0
    for at in range(present):
        vote = poll.votes[row_of(entries[at])]
        lead, cast = lead + vote, cast + abs(vote)
        if at + 1 == present or rank_of(entries[at + 1]) != rank_of(entries[at]):
            agreed += (cast + abs(lead)) / 2
            levels[listed] = rank_of(entries[at])
            sides[listed] = lead < 0 if abs(lead) > tie else left <= right
            listed += cast != 0
            lead = cast = 0.0
    return (agreed if agreed > max(poll.left, poll.right) + tie else 0.0), listed


@inline
def merits(agreed: float, left: float, right: float) -> tuple[float, float]:
    """A surrogate's agreement, plain and adjusted."""
    return agreed / (left + right), (agreed - max(left, right)) / min(left, right)


@helper
def place_gaps(
    builder: TreeBuilder, node: int, rows: SortedRows, pairs: Floats, ballot: SurrogateBuffers
) -> None:
    """Give the node its surrogates and its fallback, and a side to each UNPLACED row."""
    record = builder.records[node]
    own = entries_of(rows, record, record.column)
    left = right = 0.0
    for entry in own:
        side, weight = rows.sides[row_of(entry)], pairs[row_of(entry), 1]
        left, right = left + weight * (side == 0), right + weight * (side == 1)
        ballot.votes[row_of(entry)] = weight * (side == 0) - weight * (side == 1)
    first = builder.used[2]
    _find_surrogates(builder, node, rows, PrimarySplit(ballot.votes, left, right), ballot)

    majority, lead, stranded = int(left <= right), left - right, 0
    for entry in own[count_present(own) :]:
        row, side = row_of(entry), NO_ANSWER
        for number in range(first, builder.used[2]):
            if side == NO_ANSWER:
                side = _side_of(builder, builder.surrogates[number], rows, row)
        stranded += side == NO_ANSWER
        rows.sides[row] = majority if side == NO_ANSWER else side
        lead += pairs[row, 1] * (-1 if rows.sides[row] else 1)
    # New rows must go where training rows went. If none had to, the larger child is the better bet.
    record.missing_side = majority if stranded else int(lead <= 0)


@helper
def _find_surrogates(
    builder: TreeBuilder, node: int, rows: SortedRows, poll: PrimarySplit, ballot: SurrogateBuffers
) -> None:
    record, agreed = builder.records[node], ballot.agreed
    for column in range(len(agreed)):
        entries = entries_of(rows, record, column)
        if column == record.column:
            agreed[column] = 0.0
        elif rows.level_counts[column]:
            agreed[column] = mimic_by_levels(entries, poll, ballot.levels, ballot.level_sides)[0]
        else:
            agreed[column] = mimic_by_threshold(entries, poll, np.inf)[0]
    for _ in range(MOST_SURROGATES):
        best = 0
        for column in range(1, len(agreed)):
            if agreed[column] > agreed[best] + TIE * (poll.left + poll.right):
                best = column
        most, agreed[best] = agreed[best], 0.0
        if not most:
            break
        entries, rule = entries_of(rows, record, best), builder.surrogates[builder.used[2]]
        builder.used[2] += 1
        rule.node, rule.column, rule.low_side = node, best, 0
        rule.agreement, rule.adjusted = merits(most, poll.left, poll.right)
        if rows.level_counts[best]:
            listed = mimic_by_levels(entries, poll, ballot.levels, ballot.level_sides)[1]
            levels, count = ballot.levels[:listed], rows.level_counts[best]
            growing.add_levels(builder, rule, levels, ballot.level_sides, signed(NO_ANSWER), count)
        else:
            _, position, rule.low_side = mimic_by_threshold(entries, poll, most)
            low, high = row_of(entries[position - 1]), row_of(entries[position])
            rule.threshold = midpoint(rows.features[low, best], rows.features[high, best])


@inline
def _side_of(builder: TreeBuilder, rule: Record, rows: SortedRows, row: int) -> int:
    value = rows.features[row, rule.column]
    if np.isnan(value):
        return NO_ANSWER
    if rows.level_counts[rule.column]:
        return growing.side_of_level(builder, rule, int(value), rows.level_counts[rule.column])
    return rule.low_side if value <= rule.threshold else 1 - rule.low_side

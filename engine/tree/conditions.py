"""The conditions that a row must meet to follow one edge of a tree, or a whole path."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

from engine import progress
from engine.tree.level_sets import Levels, among, bits_of, from_bits, level_set
from engine.tree.level_table import LevelTable
from engine.tree.structure import NO_ANSWER, SPREAD, Rule, Tree


@dataclass(frozen=True)
class Condition:
    """A test of one column: `low < value <= high`, or that the value is one of `levels`."""

    column: int
    low: float = -math.inf
    high: float = math.inf
    levels: Levels | None = None
    # How much of a row with a missing value passes, if no surrogate answers.
    missing_share: float = 0.0
    unrouted: Levels = ()  # levels that have no branch, and are treated as missing
    surrogate: "Condition | None" = None  # the first one asked about a missing value

    @property
    def only_missing(self) -> bool:
        """Whether no value that is present passes."""
        return self.low >= self.high or self.levels == ()

    @property
    def admits_missing(self) -> bool:
        """Whether a row with a missing value may pass."""
        return bool(self.missing_share or self.surrogate)

    def with_missing(self, share: float, surrogate: "Condition | None" = None) -> "Condition":
        """Return the same test of values, with another treatment of a missing value."""
        tested = self.column, self.low, self.high, self.levels
        return Condition(*tested, share, self.unrouted, surrogate)

    def within(self, other: "Condition") -> "Condition":
        """Return the condition that passes what both do. It names only one of their surrogates."""
        levels, unrouted = self.levels, self.unrouted
        if self.levels is not None and other.levels is not None:
            levels = among(self.levels, bits_of(other.levels))
            unrouted = from_bits(_possible(self) & _possible(other) & ~bits_of(levels))
        low, high = max(self.low, other.low), min(self.high, other.high)
        surrogate = self.surrogate or other.surrogate
        if not (unrouted or (self.admits_missing and other.admits_missing)):
            surrogate = None
        missing_share = self.missing_share * other.missing_share
        return Condition(self.column, low, high, levels, missing_share, unrouted, surrogate)


def _possible(condition: Condition) -> int:
    """Return the bits of the levels that may pass."""
    return bits_of(condition.levels or ()) | bits_of(condition.unrouted)


def levels_by_child(table: LevelTable) -> dict[int, Levels]:
    """Return the levels of each child that has any, and under NO_ANSWER those with no child."""
    found = {child: level_set(levels) for child, levels in table.by_child().items()}
    if table.has_others:
        unlisted = ((1 << table.level_count) - 1) ^ bits_of(table.levels.tolist())
        found[table.others] = from_bits(unlisted | bits_of(found.get(table.others, ())))
    return found


def rule_conditions(rule: Rule, children: int) -> list[Condition]:
    """Return, for each child, the values that this one rule sends to it."""
    if rule.cuts is None:
        levels = levels_by_child(rule.table)
        unrouted = levels.get(NO_ANSWER, ())
        return [
            Condition(rule.column, levels=levels.get(child, ()), unrouted=unrouted)
            for child in range(children)
        ]
    slots: dict[int, list[int]] = {child: [] for child in range(children)}
    for slot, branch in enumerate(rule.branches):
        if branch != NO_ANSWER:
            slots[branch].append(slot)
    bounds = [-math.inf, *rule.cuts, math.inf]
    spans = [(run[0], run[-1] + 1) if run else (-1, -1) for run in slots.values()]
    return [Condition(rule.column, bounds[first], bounds[end]) for first, end in spans]


def missing_shares(tree: Tree, node: int) -> list[float]:
    """Return each child's share of a row that none of the node's rules can answer."""
    children = tree.children(node)
    fallback = int(tree.nodes["fallback"][node])
    if fallback == SPREAD:
        weights = tree.nodes["weight"]
        return (weights[children.start : children.stop] / (weights[node] or 1)).tolist()
    return [float(child == fallback) for child in range(len(children))]


def branch_conditions(tree: Tree, node: int) -> list[Condition]:
    """Return the condition of the node's split for each of its children."""
    shares = missing_shares(tree, node)
    primary = rule_conditions(tree.split_rule(node), len(shares))
    if tree.nodes["rule_count"][node] > 1:
        surrogates = rule_conditions(tree.split_rule(node, surrogate=1), len(shares))
        return [
            test.with_missing(share, surrogate)
            for test, share, surrogate in zip(primary, shares, surrogates, strict=True)
        ]
    if tree.nodes["fallback"][node] == SPREAD:
        return [test.with_missing(share) for test, share in zip(primary, shares, strict=True)]
    conditions = []
    for test, share in zip(primary, shares, strict=True):
        # The unrouted levels all go to the fallback child, so they can be listed among its own.
        levels = test.levels
        if share and test.unrouted:
            levels = from_bits(_possible(test), leading=bits_of(levels or ()))
        conditions.append(Condition(test.column, test.low, test.high, levels, share))
    return conditions


def edge_conditions(tree: Tree) -> dict[int, Condition]:
    """Return the condition on the edge into each node.

    Levels and missing values that an earlier split has already sent elsewhere are left out.
    """
    edges: dict[int, Condition] = {}
    known: dict[int, dict[int, Condition]] = {0: {}}
    for node in progress.with_checkpoints(tree.split_order.tolist()):
        above = known.pop(node)
        for child, edge in zip(tree.children(node), branch_conditions(tree, node), strict=True):
            edges[child] = both = edge
            if earlier := above.get(edge.column):
                edges[child], both = _reachable(edge, earlier), edge.within(earlier)
            known[child] = {**above, edge.column: both}
    return edges


def _reachable(edge: Condition, earlier: Condition) -> Condition:
    """Narrow an edge's condition to what can pass an earlier one on the same column."""
    if edge.levels is not None and earlier.levels is not None:
        possible = _possible(earlier)
        edge = replace(
            edge, levels=among(edge.levels, possible), unrouted=among(edge.unrouted, possible)
        )
    if earlier.admits_missing or edge.unrouted:
        return edge
    return edge.with_missing(0.0)


def path_conditions(tree: Tree, node: int) -> list[Condition]:
    """Return the path from the root to `node`, as one condition for each column."""
    merged: dict[int, Condition] = {}
    for parent, child in pairwise(tree.path_to(node)):
        edge = branch_conditions(tree, parent)[tree.children(parent).index(child)]
        merged[edge.column] = edge.within(merged[edge.column]) if edge.column in merged else edge
    return list(merged.values())

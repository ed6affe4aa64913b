"""What a row must satisfy to follow an edge, or a whole path."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

from engine.tree.level_sets import Levels, among, bits_of, from_bits, level_set
from engine.tree.level_table import LevelTable
from engine.tree.structure import NO_ANSWER, SPREAD, Rule, Tree


@dataclass(frozen=True)
class Condition:
    """On one column: `low < value <= high`, or one of `levels`; and what becomes of a gap."""

    column: int
    low: float = -math.inf
    high: float = math.inf
    levels: Levels | None = None
    gaps: float = 0.0  # the share of a row with a gap that passes, if no surrogate answers
    strays: Levels = ()  # levels that have no branch, and are treated as gaps
    surrogate: "Condition | None" = None  # the first that is asked about a gap

    @property
    def only_missing(self) -> bool:
        return self.low >= self.high or self.levels == ()

    @property
    def admits_missing(self) -> bool:
        return bool(self.gaps or self.surrogate)

    def within(self, other: "Condition") -> "Condition":
        """What passes both. Where both have surrogates, only one of them is named."""
        levels, strays = self.levels, self.strays
        if self.levels is not None and other.levels is not None:
            levels = among(self.levels, bits_of(other.levels))
            strays = from_bits(_possible(self) & _possible(other) & ~bits_of(levels))
        low, high = max(self.low, other.low), min(self.high, other.high)
        surrogate = self.surrogate or other.surrogate
        if not (strays or (self.admits_missing and other.admits_missing)):
            surrogate = None
        return Condition(self.column, low, high, levels, self.gaps * other.gaps, strays, surrogate)


def _possible(condition: Condition) -> int:
    """The bits of the levels that may pass."""
    return bits_of(condition.levels or ()) | bits_of(condition.strays)


def levels_by_child(table: LevelTable) -> dict[int, Levels]:
    """The levels of each child that has any, and under NO_ANSWER those that have no branch."""
    found = {child: level_set(levels) for child, levels in table.by_child().items()}
    if table.has_others:
        unlisted = ((1 << table.level_count) - 1) ^ bits_of(table.levels.tolist())
        found[table.others] = from_bits(unlisted | bits_of(found.get(table.others, ())))
    return found


def rule_conditions(rule: Rule, children: int) -> list[Condition]:
    """For each child, the values that this one rule sends to it."""
    if rule.cuts is None:
        levels = levels_by_child(rule.table)
        strays = levels.get(NO_ANSWER, ())
        return [
            Condition(rule.column, levels=levels.get(child, ()), strays=strays)
            for child in range(children)
        ]
    slots: dict[int, list[int]] = {child: [] for child in range(children)}
    for slot, branch in enumerate(rule.branches):
        if branch != NO_ANSWER:
            slots[branch].append(slot)
    bounds = [-math.inf, *rule.cuts, math.inf]
    spans = [(own[0], own[-1] + 1) if own else (-1, -1) for own in slots.values()]
    return [Condition(rule.column, bounds[first], bounds[end]) for first, end in spans]


def missing_shares(tree: Tree, node: int) -> list[float]:
    """For each child, how much it gets of a row that none of the node's rules can answer."""
    children, fallback = tree.children(node), int(tree.nodes["fallback"][node])
    if fallback == SPREAD:
        weights = tree.nodes["weight"]
        return (weights[children.start : children.stop] / (weights[node] or 1)).tolist()
    return [float(child == fallback) for child in range(len(children))]


def branch_conditions(tree: Tree, node: int) -> list[Condition]:
    """The condition of the node's split for each of its children."""
    shares = missing_shares(tree, node)
    own = rule_conditions(tree.split_rule(node), len(shares))
    if tree.nodes["rule_count"][node] > 1:
        others = rule_conditions(tree.split_rule(node, surrogate=1), len(shares))
        return [
            replace(c, gaps=s, surrogate=o) for c, s, o in zip(own, shares, others, strict=True)
        ]
    if tree.nodes["fallback"][node] == SPREAD:
        return [replace(test, gaps=share) for test, share in zip(own, shares, strict=True)]
    conditions = []
    for test, share in zip(own, shares, strict=True):
        # Strays all go one way, so they can be listed there.
        levels = test.levels
        if share and test.strays:
            levels = from_bits(_possible(test), leading=bits_of(levels or ()))
        conditions.append(Condition(test.column, test.low, test.high, levels, share))
    return conditions


def edge_conditions(tree: Tree) -> dict[int, Condition]:
    """The edge into each node, less the levels and gaps that an earlier split sent elsewhere."""
    edges: dict[int, Condition] = {}
    known: dict[int, dict[int, Condition]] = {0: {}}
    for node in tree.split_order.tolist():
        above = known.pop(node)
        for child, own in zip(tree.children(node), branch_conditions(tree, node), strict=True):
            edges[child] = both = own
            if earlier := above.get(own.column):
                edges[child], both = _reachable(own, earlier), own.within(earlier)
            known[child] = {**above, own.column: both}
    return edges


def _reachable(own: Condition, earlier: Condition) -> Condition:
    if own.levels is not None and earlier.levels is not None:
        possible = _possible(earlier)
        own = replace(own, levels=among(own.levels, possible), strays=among(own.strays, possible))
    return own if earlier.admits_missing or own.strays else replace(own, gaps=0.0, surrogate=None)


def path_conditions(tree: Tree, node: int) -> list[Condition]:
    """The way from the root to `node`, as one condition per column."""
    merged: dict[int, Condition] = {}
    for parent, child in pairwise(tree.path_to(node)):
        own = branch_conditions(tree, parent)[tree.children(parent).index(child)]
        merged[own.column] = own.within(merged[own.column]) if own.column in merged else own
    return list(merged.values())

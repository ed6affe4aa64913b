"""Segments' rules in terms of names, so that a tick or a name can be found again in another tree.

A segment's number changes whenever the tree does, but the rows that its rule describes do not.
These records are part of project files and links.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from engine import progress
from engine.data.schema import Column, Schema
from engine.inspection.chosen_segments import MAX_NAME_LENGTH
from engine.inspection.segments import node_rules, segment_numbers
from engine.tree.conditions import Condition
from engine.tree.structure import Tree


class ColumnTest(Struct, frozen=True, omit_defaults=True):
    """A test of one column: `low < value <= high`, or that the value is one of `levels`."""

    column: str
    low: float | None = None
    high: float | None = None
    levels: tuple[str, ...] | None = None
    missing: bool = False  # whether a missing value may pass

    def implies(self, other: "ColumnTest") -> bool:
        """Tell whether every value that passes this test of the column passes the other too."""
        if self.missing and not other.missing:
            return False
        if self.levels == ():  # only missing values pass
            return True
        if self.levels is not None or other.levels is not None:
            return self.levels is not None and set(self.levels) <= set(other.levels or ())
        return (other.low is None or (self.low is not None and self.low >= other.low)) and (
            other.high is None or (self.high is not None and self.high <= other.high)
        )


SegmentRule = tuple[ColumnTest, ...]  # in the order of the columns' names


class NamedRule(Struct, frozen=True):
    """A name that a user has given to the segment with this rule."""

    name: Annotated[str, Meta(max_length=MAX_NAME_LENGTH)]
    rule: SegmentRule


class SegmentRules:
    """Translates between one tree's segment numbers and their rules."""

    def __init__(self, tree: Tree, schema: Schema) -> None:
        self._tree = tree
        self._numbers = segment_numbers(tree)
        self._by_node = {
            node: _segment_rule(conditions, schema) for node, conditions in node_rules(tree)
        }
        self._nodes = {rule: node for node, rule in self._by_node.items()}
        leaves = np.flatnonzero(tree.is_leaf).tolist()
        self._leaf_tests = {leaf: _by_column(self._by_node[leaf]) for leaf in leaves}
        self.by_number = {
            int(self._numbers[node]): rule
            for node, rule in self._by_node.items()
            if self._numbers[node]
        }

    def rules_of(self, ticked: Collection[int]) -> list[SegmentRule]:
        """Return the fewest rules that cover just these segments.

        A branch that is ticked throughout gives one rule, so it stays ticked if it is pruned.
        """
        tree = self._tree
        is_unticked = tree.is_leaf & ~np.isin(self._numbers, list(ticked))
        is_whole = tree.summed_upwards(is_unticked) == 0
        return [self._by_node[n] for n in np.flatnonzero(is_whole & ~tree.below(is_whole)).tolist()]

    def with_ticks(
        self, earlier: Iterable[SegmentRule], ticked: Collection[int]
    ) -> list[SegmentRule]:
        """Return the rules that tick just these segments here, and keep other trees' ticks.

        An earlier rule is kept unless it ticks another segment here, or a new rule covers it.
        """
        rules = self.rules_of(ticked)
        return rules + [
            rule
            for rule in earlier
            if rule not in self._nodes
            and all(self._numbers[leaf] in ticked for leaf in self._nodes_within(rule))
            and not any(_implies(_by_column(rule), new) for new in rules)
        ]

    def ticked_by(self, rules: Iterable[SegmentRule]) -> tuple[frozenset[int], int]:
        """Return the segments that lie wholly within a rule, and how many rules hold none."""
        tree = self._tree
        is_ticked = np.zeros(len(tree), bool)
        unmatched = 0
        for rule in rules:
            within = self._nodes_within(rule)
            is_ticked[within] = True
            unmatched += not within
        is_ticked |= tree.below(is_ticked)
        return frozenset(self._numbers[is_ticked & tree.is_leaf].tolist()), unmatched

    def _nodes_within(self, rule: SegmentRule) -> list[int]:
        """Return the node that has this very rule, or else the leaves that lie within it."""
        progress.checkpoint()
        if rule in self._nodes:
            return [self._nodes[rule]]
        return [leaf for leaf, tests in self._leaf_tests.items() if _implies(tests, rule)]

    def names_from(self, named: Iterable[NamedRule]) -> dict[int, str]:
        """Return the names whose very rules are segments of this tree, by segment number."""
        names = {one.rule: one.name for one in named}
        return {number: names[rule] for number, rule in self.by_number.items() if rule in names}

    def renamed(self, named: Iterable[NamedRule], changes: Mapping[int, str]) -> list[NamedRule]:
        """Give segments these names. An empty one removes a name, and other rules keep theirs."""
        names = {one.rule: one.name for one in named}
        for number, name in changes.items():
            names[self.by_number[number]] = " ".join(name.split())[:MAX_NAME_LENGTH]
        return [NamedRule(name, rule) for rule, name in names.items() if name]


def _segment_rule(conditions: Iterable[Condition], schema: Schema) -> SegmentRule:
    tests = (_column_test(one, schema.columns[one.column]) for one in conditions)
    return tuple(sorted(tests, key=lambda test: test.column))


def _column_test(condition: Condition, column: Column) -> ColumnTest:
    """Write a condition so that it is the same in every tree that divides the rows alike."""
    missing = condition.admits_missing and column.has_missing
    low, high = condition.low, condition.high
    if column.has_levels or condition.only_missing:
        codes = condition.levels
        if codes is None:
            codes = [code for code in range(len(column.levels)) if low < code <= high]
        levels = tuple(sorted(column.levels[code] for code in codes))
        return ColumnTest(column.name, levels=levels, missing=missing)
    # Between whole numbers, the exact cut depends on which of them the node happens to hold.
    first, last = (
        None if math.isinf(end) else float(math.floor(end) if column.whole else end)
        for end in (low, high)
    )
    return ColumnTest(column.name, first, last, missing=missing)


def _by_column(rule: SegmentRule) -> dict[str, ColumnTest]:
    return {test.column: test for test in rule}


def _implies(tests: Mapping[str, ColumnTest], rule: SegmentRule) -> bool:
    return all(one.column in tests and tests[one.column].implies(one) for one in rule)

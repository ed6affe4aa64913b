"""One tree as an SQL expression.

SQLite's parser gives up at about twenty nested CASEs. So at each split the branch that would nest
deepest comes last, and continues the same CASE. Nesting then grows with the logarithm of the
leaves at most, however deep the tree. SQL Server allows only ten, so there a subtree that nests
too deep is also set apart as a value of its own.
"""

import math
import sys
from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from engine.data.schema import Schema
from engine.export.formulas import level_table
from engine.export.sql.cleaning import Cleaning
from engine.export.sql.layout import indented, summed
from engine.native.arrays import Floats
from engine.tree.conditions import missing_shares
from engine.tree.structure import NO_ANSWER, SPREAD, Rule, Split, Tree

# A split's test may be a CASE, and so may the choice of a class by the trees' sum.
_CASES_AROUND_AND_WITHIN = 2


class SplitTests:
    """Writes the tests of a tree's splits on the cells that `cell` names, by their columns."""

    def __init__(self, cleaning: Cleaning, schema: Schema, cell: Callable[[int], str]) -> None:
        self.cleaning, self.dialect = cleaning, cleaning.dialect
        self.schema, self.cell = schema, cell

    def among(self, at: int, levels: Sequence[int]) -> str:
        """Test whether the column's level is one of these. A missing value gives NULL."""
        names = [self.schema.columns[at].levels[level] for level in levels]
        return self.dialect.among(self.cell(at), names) if names else self.dialect.false

    def _sends_level(self, rule: Rule, children: set[int]) -> str:
        at = rule.column
        table = level_table(rule, self.schema.columns[at])
        is_sent = np.isin(table.children, list(children))
        if not (table.has_others and table.others in children):
            return self.among(at, table.levels[is_sent].tolist())
        others = self.among(at, table.levels[~is_sent].tolist())
        return f"({self.cell(at)} IS NOT NULL AND NOT {others})"

    def _compare(self, at: int, cut: float, is_low: bool) -> str:
        """Test whether the cell is at most `cut` or, unless `is_low`, above it.

        `x <= cut` is the same as `x <` the next double, which is written if it is much shorter.
        """
        cut = min(cut, sys.float_info.max)
        above = math.nextafter(cut, math.inf)
        if math.isinf(cut) or (math.isfinite(above) and len(repr(above)) < len(repr(cut)) - 2):
            return f"{self.cell(at)} {'<' if is_low else '>='} {self.dialect.exact(above)}"
        return f"{self.cell(at)} {'<=' if is_low else '>'} {self.dialect.exact(cut)}"

    def sends(self, rule: Rule, children: set[int]) -> str:
        """Test whether the rule sends the row to one of these children."""
        at, column = rule.column, self.schema.columns[rule.column]
        if column.has_levels:
            return self._sends_level(rule, children)
        cuts = rule.cuts or ()
        spans = []
        for is_in, run in groupby(enumerate(rule.branches), lambda slot: slot[1] in children):
            slots = [slot for slot, _ in run]
            tests = [self._compare(at, cuts[slots[0] - 1], False)] if slots[0] else []
            tests += [self._compare(at, cuts[slots[-1]], True)] if slots[-1] < len(cuts) else []
            if is_in:
                spans.append(" AND ".join(tests) or f"{self.cell(at)} IS NOT NULL")
        either = " OR ".join(spans) or self.dialect.false
        return f"({either})" if len(spans) > 1 else either

    def _is_total(self, rule: Rule) -> bool:
        """Tell whether the rule's test is NULL for exactly the rows that it cannot decide."""
        is_number = not self.schema.columns[rule.column].has_levels
        return is_number and NO_ANSWER not in rule.branches and len(set(rule.branches)) > 1

    def _decision(self, split: Split, child: int, undecided: str) -> str:
        """Test whether the first rule that can decide chooses this child.

        If no rule can decide, the value is `undecided`.
        """
        dialect = self.dialect
        others = set(range(split.children)) - {child}
        asked = []
        for rule in split.rules:
            test = self.sends(rule, {child})
            if not (self._is_total(rule) and child in rule.branches):
                otherwise = f"WHEN {self.sends(rule, others)} THEN {dialect.false}"
                test = f"CASE WHEN {test} THEN {dialect.true} {otherwise} END"
            asked.append(test)
        if len(asked) == 1:
            return f"COALESCE({asked[0]}, {undecided})"
        return "COALESCE(\n" + indented(",\n".join([*asked, undecided])) + "\n)"

    def share(self, split: Split, child: int, undecided: str) -> str:
        """Write 1 if the first rule that can decide chooses this child, and 0 if it does not.

        If no rule can decide, the value is `undecided`.
        """
        dialect = self.dialect
        if dialect.has_booleans:
            known = f"WHEN {dialect.true} THEN 1 WHEN {dialect.false} THEN 0"
            return f"CASE {self._decision(split, child, 'NULL')} {known} ELSE {undecided} END"
        others = set(range(split.children)) - {child}
        known = " ".join(
            f"WHEN {self.sends(rule, {child})} THEN 1 WHEN {self.sends(rule, others)} THEN 0"
            for rule in split.rules
        )
        return f"CASE {known} ELSE {undecided} END"

    def takes(self, split: Split, child: int) -> str:
        """Write a test that is true for the rows that go to this child, and else false or NULL."""
        is_fallback = child == split.fallback
        rule, *surrogates = split.rules
        if surrogates and not self.dialect.has_booleans:
            return f"{self.share(split, child, str(int(is_fallback)))} = 1"
        if surrogates:
            return self._decision(
                split, child, self.dialect.true if is_fallback else self.dialect.false
            )
        if not is_fallback:
            return self.sends(rule, {child})
        if self._is_total(rule) and child in rule.branches:
            return f"({self.sends(rule, {child})} OR {self.cell(rule.column)} IS NULL)"
        others = self.sends(rule, set(range(split.children)) - {child})
        if not self.dialect.has_booleans:
            return f"CASE WHEN {others} THEN 0 ELSE 1 END = 1"
        return f"NOT COALESCE({others}, {self.dialect.false})"


class TreeWriter:
    """Writes one tree as an expression."""

    def __init__(self, tree: Tree, columns: SplitTests) -> None:
        self._tree, self._columns = tree, columns
        self._nesting = [0] * len(tree)  # how many CASEs deep each node's subtree will be
        self._tests: dict[int, str] = {}
        for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
            *others, deepest = sorted(self._nesting[child] for child in tree.children(node))
            self._nesting[node] = max(deepest, 1 + max(others, default=0))

    def _in_order(self, node: int) -> list[int]:
        """Order a node's children by their nesting. The last one needs no test.

        On a tie, the child that takes missing values comes last, since its test is the longest.
        """
        children = self._tree.children(node)
        fallback = children.start + self._tree.nodes["fallback"][node]
        return sorted(children, key=lambda child: (self._nesting[child], child == fallback))

    def choice(self, results: Sequence[str]) -> str:
        """Write a CASE that gives the result of the row's leaf, in a tree that spreads no rows."""
        return self._choice(results, 0)[0]

    def _choice(self, results: Sequence[str], node: int) -> tuple[str, int]:
        """Write the choice below a node, and count how many CASEs deep it is."""
        tree, most = self._tree, self._columns.dialect.max_case_depth
        lines, depth = [], 0
        while tree.nodes["child_count"][node]:
            *tested, last = self._in_order(node)
            for child in tested:
                if child not in self._tests:
                    number = child - tree.children(node).start
                    self._tests[child] = self._columns.takes(tree.split(node), number)
                below, depth_below = self._choice(results, child)
                if most and depth_below >= most - _CASES_AROUND_AND_WITHIN:
                    below, depth_below = self._columns.cleaning.set_apart(below), 0
                lines.append(f"WHEN {self._tests[child]} THEN {below}")
                depth = max(depth, depth_below + 1)
            node = last
        body = indented("\n".join([*lines, f"ELSE {results[node]}"]))
        return f"CASE\n{body}\nEND" if lines else results[node], depth

    def blend(self, values: Floats, node: int = 0) -> str:
        """Write the sum of the leaves' values, each times the share of the row that reaches it."""
        tree = self._tree
        path_shares: list[str] = []
        terms = []
        while tree.nodes["child_count"][node]:
            *tested, node = self._in_order(node)
            for child in tested:
                if (below := self.blend(values, child)) != "0":
                    below = f"(\n{indented(below)}\n)" if "\n" in below else below
                    terms.append(" * ".join([*path_shares, self.share(child), below]))
            path_shares.append(self.share(node))
        if values[node]:
            terms.append(" * ".join([*path_shares, self._columns.dialect.number(values[node])]))
        return summed(terms)

    def share(self, child: int) -> str:
        """Write the share of a row at the parent that goes on to this child."""
        tree, parent = self._tree, int(self._tree.nodes["parent"][child])
        split, number = tree.split(parent), child - tree.children(parent).start
        if split.fallback != SPREAD:
            return f"CASE WHEN {self._columns.takes(split, number)} THEN 1 ELSE 0 END"
        spread = self._columns.dialect.exact(missing_shares(tree, parent)[number])
        return self._columns.share(split, number, spread)

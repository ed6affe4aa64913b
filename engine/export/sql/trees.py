"""One tree as an SQL expression.

SQLite's parser gives up at about twenty nested CASEs. So at each split the branch that would nest
deepest comes last, and continues the same CASE. Nesting then grows with the logarithm of the
leaves at most, however deep the tree.
"""

import math
import sys
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from engine.export.common import level_table
from engine.export.sql.cleaning import Cleaning
from engine.export.sql.layout import inset, summed
from engine.native.arrays import Floats
from engine.tree.conditions import missing_shares
from engine.tree.structure import NO_ANSWER, SPREAD, Rule, Split, Tree


class SplitTests:
    """Tests on a row's cleaned cells. Each is NULL for a missing value."""

    def __init__(self, cleaning: Cleaning) -> None:
        self.schema, self.dialect, self.cell = cleaning.schema, cleaning.dialect, cleaning.cell

    def among(self, at: int, levels: Sequence[int]) -> str:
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

    def _beside(self, at: int, cut: float, is_low: bool) -> str:
        """`x <= cut` is `x <` the next double, which reads better where that is a value."""
        cut = min(cut, sys.float_info.max)
        above = math.nextafter(cut, math.inf)
        if math.isinf(cut) or (math.isfinite(above) and len(repr(above)) < len(repr(cut)) - 2):
            return f"{self.cell(at)} {'<' if is_low else '>='} {self.dialect.exact(above)}"
        return f"{self.cell(at)} {'<=' if is_low else '>'} {self.dialect.exact(cut)}"

    def sends(self, rule: Rule, children: set[int]) -> str:
        """Whether the rule answers with one of these children."""
        at, column = rule.column, self.schema.columns[rule.column]
        if column.has_levels:
            return self._sends_level(rule, children)
        cuts, spans = rule.cuts or (), []
        for is_in, run in groupby(enumerate(rule.branches), lambda slot: slot[1] in children):
            slots = [slot for slot, _ in run]
            tests = [self._beside(at, cuts[slots[0] - 1], False)] if slots[0] else []
            tests += [self._beside(at, cuts[slots[-1]], True)] if slots[-1] < len(cuts) else []
            spans += [" AND ".join(tests) or f"{self.cell(at)} IS NOT NULL"] * is_in
        either = " OR ".join(spans) or self.dialect.false
        return f"({either})" if len(spans) > 1 else either

    def _is_total(self, rule: Rule) -> bool:
        """Whether its test is NULL for exactly the rows that it cannot answer."""
        is_number = not self.schema.columns[rule.column].has_levels
        return is_number and NO_ANSWER not in rule.branches and len(set(rule.branches)) > 1

    def verdict(self, split: Split, child: int, unanswered: str) -> str:
        """True if the first rule that can answer names this child, and false if another."""
        others, dialect, asked = set(range(split.children)) - {child}, self.dialect, []
        for rule in split.rules:
            test = self.sends(rule, {child})
            if not (self._is_total(rule) and child in rule.branches):
                otherwise = f"WHEN {self.sends(rule, others)} THEN {dialect.false}"
                test = f"CASE WHEN {test} THEN {dialect.true} {otherwise} END"
            asked.append(test)
        if len(asked) == 1:
            return f"COALESCE({asked[0]}, {unanswered})"
        return "COALESCE(\n" + inset(",\n".join([*asked, unanswered])) + "\n)"

    def takes(self, split: Split, child: int) -> str:
        """True for the rows that go to this child; false or NULL for the others."""
        is_fallback, (rule, *surrogates) = child == split.fallback, split.rules
        if surrogates:
            return self.verdict(
                split, child, self.dialect.true if is_fallback else self.dialect.false
            )
        if not is_fallback:
            return self.sends(rule, {child})
        if self._is_total(rule) and child in rule.branches:
            return f"({self.sends(rule, {child})} OR {self.cell(rule.column)} IS NULL)"
        others = self.sends(rule, set(range(split.children)) - {child})
        return f"NOT COALESCE({others}, {self.dialect.false})"


class TreeWriter:
    def __init__(self, tree: Tree, columns: SplitTests) -> None:
        self._tree, self._columns, self._nesting = tree, columns, [0] * len(tree)
        self._tests: dict[int, str] = {}
        for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
            *others, deepest = sorted(self._nesting[child] for child in tree.children(node))
            self._nesting[node] = max(deepest, 1 + max(others, default=0))

    def _in_order(self, node: int) -> list[int]:
        """On a tie the child that takes the gaps comes last, where it needs no test."""
        children = self._tree.children(node)
        fallback = children.start + self._tree.nodes["fallback"][node]
        return sorted(children, key=lambda child: (self._nesting[child], child == fallback))

    def choice(self, results: Sequence[str], node: int = 0) -> str:
        """The result of the row's leaf, in a tree that spreads no row."""
        tree, lines = self._tree, []
        while tree.nodes["child_count"][node]:
            *tested, last = self._in_order(node)
            for child in tested:
                if child not in self._tests:
                    number = child - tree.children(node).start
                    self._tests[child] = self._columns.takes(tree.split(node), number)
                lines.append(f"WHEN {self._tests[child]} THEN {self.choice(results, child)}")
            node = last
        body = inset("\n".join([*lines, f"ELSE {results[node]}"]))
        return f"CASE\n{body}\nEND" if lines else results[node]

    def blend(self, values: Floats, node: int = 0) -> str:
        """The leaves' values, each times the share of the row that gets there."""
        tree, way, terms = self._tree, list[str](), []
        while tree.nodes["child_count"][node]:
            *tested, node = self._in_order(node)
            for child in tested:
                if (below := self.blend(values, child)) != "0":
                    below = f"(\n{inset(below)}\n)" if "\n" in below else below
                    terms.append(" * ".join([*way, self._share(child), below]))
            way.append(self._share(node))
        if values[node]:
            terms.append(" * ".join([*way, self._columns.dialect.number(values[node])]))
        return summed(terms)

    def _share(self, child: int) -> str:
        tree, parent = self._tree, int(self._tree.nodes["parent"][child])
        split, number = tree.split(parent), child - tree.children(parent).start
        if split.fallback != SPREAD:
            return f"CASE WHEN {self._columns.takes(split, number)} THEN 1 ELSE 0 END"
        dialect, verdict = self._columns.dialect, self._columns.verdict(split, number, "NULL")
        spread = dialect.number(missing_shares(tree, parent)[number])
        known = f"WHEN {dialect.true} THEN 1 WHEN {dialect.false} THEN 0"
        return f"CASE {verdict} {known} ELSE {spread} END"

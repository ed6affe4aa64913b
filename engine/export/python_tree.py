"""A single tree as a Python function of nested `if`s."""

import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from engine.data.schema import Column
from engine.export.formulas import level_table
from engine.inspection.chosen_segments import segment_names_of
from engine.inspection.segments import segment_numbers
from engine.models.base import Estimator
from engine.models.formula import spreads_missing_rows
from engine.render.wording import cell_text
from engine.tree.structure import NO_ANSWER, Rule, Tree

_MAX_DEPTH = 50  # Python allows 100 levels of indentation
# Python compiles each `elif` inside the one before, and gives up on a long chain. Every branch
# returns, so a wider split can use a plain `if` for each.
_MOST_ELIF_BRANCHES = 8
_MOST_DAYS = 100_000  # a threshold beyond this may be no date that can be written
_INDENT = "    "
_OPENING = '''def find_leaf(row: Mapping[str, Any]) -> Leaf:
    """Send one row down the tree.

    Once the row is read, a missing value or a level that training never saw is None. A date is a
    number of days since 1970, and a duration a number of days.
    """
    row = _cells(row, MODEL["needs"])
'''


def can_be_nested(tree: Tree) -> bool:
    """Tell whether a tree is shallow enough for nested `if`s, and sends each row one way."""
    return tree.depth <= _MAX_DEPTH and not spreads_missing_rows(tree)


def nested_ifs(model: Estimator, tree: Tree, labels: Sequence[Any]) -> str:
    """Write `find_leaf` for a single tree. Users' text appears in it only as string literals."""
    numbers, names = segment_numbers(tree).tolist(), segment_names_of(model)
    decided = model.decide(tree.value) if labels else ()

    def leaf(node: int) -> str:
        values = tree.value[node].tolist()
        fields: dict[str, Any] = {"segment": numbers[node]}
        if numbers[node] in names:
            fields["name"] = str(names[numbers[node]])
        if labels:
            fields |= {"prediction": labels[decided[node]], "probabilities": tuple(values)}
        else:
            fields["prediction"] = values[0]
        return f"return Leaf({', '.join(f'{name}={value!r}' for name, value in fields.items())})"

    def lines(node: int, indent: str) -> Iterator[str]:
        if not (children := tree.children(node)):
            yield indent + leaf(node)
            return
        split = tree.split(node)
        tests = [_RuleTests(rule, model.schema_.columns[rule.column]) for rule in split.rules]
        for number, child in enumerate(children):
            keyword = "elif" if number and len(children) <= _MOST_ELIF_BRANCHES else "if"
            if child != children[-1]:
                heading = _heading(keyword, tests, number, number == split.fallback)
                yield from (indent + line for line in heading)
            elif number:
                yield f"{indent}else:"
            yield from lines(child, indent + _INDENT if len(children) > 1 else indent)

    return _OPENING + "\n".join(lines(0, _INDENT)) + "\n"


def _heading(
    keyword: str, tests: Sequence["_RuleTests"], child: int, is_fallback: bool
) -> list[str]:
    """Write the lines that open the branch of the rows that go to this child."""
    if len(tests) == 1:
        return [f"{keyword} {tests[0].takes(child, is_fallback)}:{tests[0].comment(child)}"]
    # The first rule that can decide does so. Those after the first are surrogates.
    lines = [
        f"{'else ' if at else ''}{test.sends({child})} if {test.decides()}{test.comment(child)}"
        for at, test in enumerate(tests)
    ]
    return [f"{keyword} (", *(_INDENT + line for line in [*lines, f"else {is_fallback}"]), "):"]


class _RuleTests:
    """Writes Python's tests of one rule."""

    def __init__(self, rule: Rule, column: Column) -> None:
        self._rule, self._column = rule, column
        self._cell = f"row[{column.name!r}]"
        self._cuts = [
            max(min(cut, sys.float_info.max), -sys.float_info.max) for cut in rule.cuts or ()
        ]
        if column.has_levels:
            self._table = level_table(rule, column)
            others = [self._table.others] if self._table.has_others else []
            self._answers = {*self._table.children.tolist(), *others}
        else:
            self._answers = set(rule.branches)

    def comment(self, child: int) -> str:
        """Write a comment with the child's thresholds as dates or durations, if they are such."""
        if self._column.scale not in ("date", "duration"):
            return ""
        is_in = [branch == child for branch in self._rule.branches]
        ends = [cut for at, cut in enumerate(self._cuts) if is_in[at] != is_in[at + 1]]
        texts = [cell_text(self._column, cut) for cut in ends if abs(cut) < _MOST_DAYS]
        return f"  # {', '.join(texts)}" if texts else ""

    def takes(self, child: int, is_fallback: bool) -> str:
        """Test whether a split that has only this rule sends the row to the child."""
        answers = {child, NO_ANSWER} if is_fallback else {child}
        if self._column.has_levels:
            return self._among_levels(answers, is_fallback)
        if not answers & self._answers:
            return f"{self._cell} is None" if is_fallback else "False"
        if self._answers <= answers:
            return "True" if is_fallback else f"{self._cell} is not None"
        opening = "is None or" if is_fallback else "is not None and"
        return f"{self._cell} {opening} {self.sends(answers)}"

    def decides(self) -> str:
        """Test whether the rule has an answer for the row."""
        answers = self._answers - {NO_ANSWER}
        if answers == self._answers:
            return f"{self._cell} is not None"
        if self._column.has_levels:
            return self._among_levels(answers, False)
        return f"{self._cell} is not None and {self.sends(answers)}"

    def sends(self, answers: set[int]) -> str:
        """Test whether the rule gives one of these answers for a value that is not missing."""
        if self._column.has_levels:
            return self._among_levels(answers, False)
        cell, cuts, spans = self._cell, self._cuts, []
        for is_in, run in groupby(enumerate(self._rule.branches), lambda slot: slot[1] in answers):
            slots = [slot for slot, _ in run]
            has_low, has_high = slots[0] > 0, slots[-1] < len(cuts)
            if is_in and has_high:
                low = f"{cuts[slots[0] - 1]!r} < " if has_low else ""
                spans.append(f"{low}{cell} <= {cuts[slots[-1]]!r}")
            elif is_in:
                spans.append(f"{cell} > {cuts[slots[0] - 1]!r}" if has_low else "True")
        return f"({' or '.join(spans)})" if len(spans) > 1 else "".join(spans) or "False"

    def _among_levels(self, answers: set[int], with_missing: bool) -> str:
        """Test the cell against the levels that the rule lists, which may be those left out."""
        table = self._table
        is_inverted = table.has_others and table.others in answers
        codes = table.levels[np.isin(table.children, list(answers), invert=is_inverted)]
        listed = [repr(self._column.levels[code]) for code in codes.tolist()]
        listed += ["None"] if with_missing != is_inverted else []
        if not listed:
            return str(is_inverted)
        return f"{self._cell} {'not in' if is_inverted else 'in'} {{{', '.join(listed)}}}"

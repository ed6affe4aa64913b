"""Writes a tree's conditions in the user's own terms, exactly enough to be followed by hand."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from decimal import ROUND_FLOOR, ROUND_HALF_EVEN, Decimal

import numpy as np

from engine.data.schema import Column, Schema
from engine.native.arrays import Floats, all_whole, run_members
from engine.render.wording import (
    cell_text,
    isolated,
    number,
    percent,
    shortened,
    ungrouped_if_small,
)
from engine.tree.conditions import Condition, rule_conditions
from engine.tree.level_sets import Levels
from engine.tree.structure import Rule, Tree

LONGEST_TOOLTIP = 400
_SHORT_LIST_LENGTH = 30
# Boosting separates zero from its neighbours by thresholds such as 1e-35, which nobody would write.
_NEAR_ZERO = 1e-30
_BY_SURROGATE = "or by surrogate"


@dataclass(frozen=True)
class Phrase:
    """A condition in three parts, so that a narrow label can put each on its own line."""

    name: str  # of the column
    test: str  # such as "≤ 3" or "is red or blue"
    missing_text: str = ""  # what happens to a missing value, such as "or missing"
    # Shorter forms, for a narrow label. The short test has two lines: the first level, and a count.
    short_missing_text: str = ""
    short_test: tuple[str, ...] = ()

    def __str__(self) -> str:
        if not self.missing_text:
            return self.values_text
        separator = "; " if self.missing_text.startswith("if") else " "
        return f"{self.values_text}{separator}{self.missing_text}"

    @property
    def values_text(self) -> str:
        """The condition without its part about missing values."""
        return f"{isolated(self.name)} {self.test}"


class Phrasing:
    """Writes conditions on the columns of a schema.

    A threshold is rounded to the fewest digits at which every row of `features` stays on its side,
    so that following the printed tree gives the model's own predictions.
    """

    def __init__(self, schema: Schema, features: Floats) -> None:
        self._columns = schema.columns
        self._features = features
        self._distinct_values: dict[int, list[float]] = {}
        self._whole_number_columns: set[int] = set()

    @classmethod
    def without_rows(cls, schema: Schema, tree: Tree) -> "Phrasing":
        """Return a phrasing for a tree whose training rows are not at hand.

        Each threshold gets about six digits, and the round number next to it stays on its side.
        """
        phrasing = cls(schema, np.zeros((0, 0)))
        rules = tree.rules
        cut_columns = np.repeat(rules["column"], rules["cut_count"])
        cuts = tree.cuts[run_members(rules["first_cut"], rules["cut_count"])]
        for at in np.unique(rules["column"]).tolist():
            column_cuts = cuts[(cut_columns == at) & np.isfinite(cuts)].tolist()
            phrasing._distinct_values[at] = sorted(
                [0.0, *(value for cut in column_cuts for value in _guard_values(cut))]
            )
            if schema.columns[at].whole or schema.columns[at].levels:
                phrasing._whole_number_columns.add(at)
        return phrasing

    def phrase(
        self, condition: Condition, in_full: bool = False, longest: int | None = None
    ) -> Phrase:
        """Write a condition.

        Unless `in_full` is set, a long list of levels is cut short, and missing values are not
        mentioned for a column that has none. If `longest` is given, even a full list is cut to that
        many characters.
        """
        column = self._columns[condition.column]
        if condition.only_missing and condition.missing_share == 1 and not condition.surrogate:
            return Phrase(column.name, "is missing")
        short_test: tuple[str, ...] = ()
        if condition.only_missing:
            test = "matches no value"
        elif condition.levels is not None:
            count = len(condition.levels)
            room = longest if in_full else _SHORT_LIST_LENGTH
            names = _first_names(column, condition.levels, room)
            test = _listed(names) if in_full else _listed_briefly(names, count)
            test = shortened(test, longest) if longest else test
            if count > 1:
                short_test = f"is {names[0]}", f"and {count - 1:,} more"
        else:
            test = self._range(condition)
        if not (condition.admits_missing and (in_full or self.has_missing(condition.column))):
            return Phrase(column.name, test, short_test=short_test)
        return Phrase(
            column.name, test, *self._missing_texts(condition, in_full, longest), short_test
        )

    def path_phrase(
        self, condition: Condition, in_full: bool = False, longest: int | None = None
    ) -> str:
        """Write a condition that joins several splits of a path, each with its own surrogates."""
        phrase = self.phrase(condition, in_full, longest)
        if condition.surrogate and phrase.missing_text:
            return f"{phrase.values_text} {_BY_SURROGATE}"
        return str(phrase)

    def sides(self, rule: Rule, children: int, in_full: bool = False) -> list[Phrase]:
        """Write the values that a rule sends to each child, ignoring where missing values go."""
        tests = rule_conditions(rule, children)
        name = self._columns[rule.column].name
        return [
            Phrase(name, "is missing") if t.only_missing else self.phrase(t, in_full) for t in tests
        ]

    def has_missing(self, column: int) -> bool:
        """Tell whether a column has missing values, in training or in the rows at hand."""
        return self._columns[column].has_missing or math.isnan(self._values(column)[-1])

    def _missing_texts(
        self, condition: Condition, in_full: bool, longest: int | None
    ) -> tuple[str, str]:
        """Write what happens to a missing value, in full and in short."""
        missing = "missing or unlisted" if condition.unrouted and in_full else "missing"
        if other := condition.surrogate:
            # If the surrogate may have no answer either, an ellipsis says that more follow.
            may_fail = (in_full and other.unrouted) or self.has_missing(other.column)
            surrogate = self.phrase(other, in_full, longest).values_text
            ellipsis = " …" if may_fail else ""
            return f"if {missing}: {surrogate}{ellipsis}", _BY_SURROGATE
        if condition.missing_share == 1:
            return f"or {missing}", "or missing"
        share = percent(condition.missing_share, 2 if in_full else 1)
        return f"or {share} if {missing}", f"{percent(condition.missing_share)} if missing"

    def _range(self, condition: Condition) -> str:
        """Write the test of an ordered column, such as "≤ 3", "from 2 to 5" or "is present"."""
        column = self._columns[condition.column]
        low, high = condition.low, condition.high
        if math.isinf(low) and math.isinf(high):
            return "is present"
        # Of ordered levels, only the first or only the last passes.
        if column.levels and (high < 1 or low >= len(column.levels) - 2):
            return f"is {isolated(column.levels[0 if high < 1 else -1])}"
        if not self._is_whole(condition.column):
            above = [f"> {self.threshold(condition.column, low)}"] if low > -math.inf else []
            below = [f"≤ {self.threshold(condition.column, high)}"] if high < math.inf else []
            return " and ".join(above + below)
        if math.isinf(low):
            return f"≤ {cell_text(column, math.floor(high))}"
        first = cell_text(column, math.floor(low) + 1)
        if math.isinf(high):
            return f"≥ {first}"
        last = cell_text(column, math.floor(high))
        return f"is {first}" if first == last else f"from {first} to {last}"

    def _is_whole(self, at: int) -> bool:
        """Tell whether a column holds only whole numbers, which `_values` finds out."""
        self._values(at)
        return at in self._whole_number_columns

    def _values(self, at: int) -> list[float]:
        """Return a column's distinct values in order, with NaN last if any are missing."""
        if at not in self._distinct_values:
            values = np.unique(self._features[:, at])
            self._distinct_values[at] = values.tolist()
            if all_whole(values):
                self._whole_number_columns.add(at)
        return self._distinct_values[at]

    def threshold(self, at: int, threshold: float) -> str:
        """Write a threshold on the column `at` as the largest value that goes to the low side."""
        column = self._columns[at]
        rounded = self.rounded(at, threshold)
        if column.scale == "number" and not self._is_whole(at):
            digits = len(Decimal(repr(rounded)).normalize().as_tuple().digits)
            return ungrouped_if_small(number(rounded, digits), rounded)
        return cell_text(column, rounded)

    def rounded(self, at: int, threshold: float) -> float:
        """Round a threshold to the fewest digits that leave every known value on its side."""
        column = self._columns[at]
        values = self._values(at)
        if self._is_whole(at):
            return float(math.floor(threshold))
        if column.scale == "date":
            return math.floor(threshold * 86_400 + 1e-4) / 86_400
        present = len(values) - math.isnan(values[-1])
        place = bisect_right(values, threshold, hi=present)
        exact = Decimal(threshold)
        if abs(threshold) < _NEAR_ZERO:
            for shown in (0.0, *(-float(f"1e-{power}") for power in range(3, 30))):
                if bisect_right(values, shown, hi=present) == place:
                    return shown
        # The midpoint of two values with few digits has few digits too, and is shown unrounded.
        is_short = math.isclose(float(f"{threshold:.5g}"), threshold, rel_tol=1e-12)
        is_short &= bisect_right(values, float(f"{threshold:.5g}"), hi=present) == place
        for digits in range(5 if is_short else 3, 18):
            unit = Decimal(1).scaleb(min(0, exact.adjusted() + 1 - digits))
            for rounding in (ROUND_HALF_EVEN, ROUND_FLOOR) if exact.adjusted() < 17 else ():
                shown = float(exact.quantize(unit, rounding))
                if bisect_right(values, shown, hi=present) == place:
                    return shown
        return threshold


def _guard_values(cut: float) -> tuple[float, ...]:
    """Return made-up values around a threshold, which its rounding must not cross.

    They stand in for the training rows. A midpoint of up to ten digits is left unrounded.
    """
    if abs(cut) < _NEAR_ZERO:
        return (-2e-6,)
    rough, fine = float(f"{cut:.6g}"), float(f"{cut:.10g}")
    slack = 1e-12 if fine != rough and math.isclose(fine, cut, rel_tol=1e-14) else 1e-5
    return rough, cut * (1 - slack), cut * (1 + slack)


def _first_names(column: Column, levels: Levels, room: int | None) -> list[str]:
    """Return the levels' names, stopping two names after they overflow `room` characters."""
    names = []
    length = 0
    beyond = 0
    for level in levels:
        names.append(isolated(column.levels[level]))
        if room is not None and length > room:
            beyond += 1
        length += len(names[-1]) + 2
        if beyond == 2:
            break
    return names


def _listed(names: list[str]) -> str:
    """Write names as "is a, b or c"."""
    return "is " + " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _listed_briefly(names: list[str], count: int) -> str:
    """Write the first `names` of `count` levels, as "is a, b and 7 more" if they are many."""
    shown = 1
    length = len(names[0])
    while shown < len(names) and (length := length + len(names[shown]) + 2) <= _SHORT_LIST_LENGTH:
        shown += 1
    if shown < count - 1:
        return f"is {', '.join(names[:shown])} and {count - shown:,} more"
    return _listed(names)

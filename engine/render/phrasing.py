"""Conditions in the user's words, exact enough to be followed by hand."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from decimal import ROUND_FLOOR, ROUND_HALF_EVEN, Decimal

import numpy as np

from engine.data.encoding import Column, Schema
from engine.native.arrays import Floats, all_whole, run_members
from engine.render.wording import cell_text, isolated, number, percent, shortened
from engine.tree.conditions import Condition, rule_conditions
from engine.tree.level_sets import Levels
from engine.tree.structure import Rule, Tree

LONGEST_TOOLTIP = 400
_SHORT_LIST_LENGTH = 30
# Boosting parts zero from its neighbours by thresholds such as 1e-35, which no one would write.
_BESIDE_ZERO = 1e-30
_BY_SURROGATE = "or by surrogate"


@dataclass(frozen=True)
class Phrase:
    """A condition in three parts, so that a narrow label can put each on a line."""

    name: str
    test: str
    gaps: str = ""
    # For a narrow label: the same of gaps in fewer words, and levels as the first and a count.
    gaps_briefly: str = ""
    briefly: tuple[str, ...] = ()

    def __str__(self) -> str:
        joint = "; " if self.gaps.startswith("if") else " " * bool(self.gaps)
        return f"{isolated(self.name)} {self.test}{joint}{self.gaps}"

    @property
    def of_values(self) -> str:
        return f"{isolated(self.name)} {self.test}"


class Phrasing:
    """Words conditions. Given rows, a threshold is rounded only as far as moves none of them."""

    def __init__(self, schema: Schema, features: Floats) -> None:
        self._columns, self._features = schema.columns, features
        self._known_values: dict[int, list[float]] = {}
        self._whole: set[int] = set()

    @classmethod
    def without_rows(cls, schema: Schema, tree: Tree) -> "Phrasing":
        """Thresholds get about six digits, and keep the round number next to them on its side."""
        phrasing, rules = cls(schema, np.zeros((0, 0))), tree.rules
        owners = np.repeat(rules["column"], rules["cut_count"])
        cuts = tree.cuts[run_members(rules["first_cut"], rules["cut_count"])]
        for at in np.unique(rules["column"]).tolist():
            own = cuts[(owners == at) & np.isfinite(cuts)].tolist()
            phrasing._known_values[at] = sorted([0.0, *(v for cut in own for v in _around(cut))])
            phrasing._whole |= (
                {at} if schema.columns[at].whole or schema.columns[at].levels else set()
            )
        return phrasing

    def phrase(
        self, condition: Condition, in_full: bool = False, longest: int | None = None
    ) -> Phrase:
        """Long lists are cut short, and gaps go unsaid in a column with none, unless `in_full`.

        A list in full still ends in an ellipsis at `longest` characters, if that is given.
        """
        column = self._columns[condition.column]
        if condition.only_gaps and condition.gaps == 1 and not condition.surrogate:
            return Phrase(column.name, "is missing")
        briefly: tuple[str, ...] = ()
        if condition.only_gaps:
            test = "matches no value"
        elif condition.levels is not None:
            count, room = len(condition.levels), longest if in_full else _SHORT_LIST_LENGTH
            names = _first_names(column, condition.levels, room)
            test = _listed(names) if in_full else _listed_briefly(names, count)
            test = shortened(test, longest) if longest else test
            if count > 1:
                briefly = f"is {names[0]}", f"and {count - 1:,} more"
        else:
            test = self._range(condition)
        if not (condition.admits_gaps and (in_full or self.has_gaps(condition.column))):
            return Phrase(column.name, test, briefly=briefly)
        return Phrase(column.name, test, *self._gaps(condition, in_full, longest), briefly)

    def path_phrase(
        self, condition: Condition, in_full: bool = False, longest: int | None = None
    ) -> str:
        """For a condition that joins several splits, each with surrogates of its own."""
        phrase = self.phrase(condition, in_full, longest)
        if condition.surrogate and phrase.gaps:
            return f"{phrase.of_values} {_BY_SURROGATE}"
        return str(phrase)

    def sides(self, rule: Rule, children: int, in_full: bool = False) -> list[Phrase]:
        """The values that a rule sends to each child, with no word of gaps."""
        tests = rule_conditions(rule, children)
        name = self._columns[rule.column].name
        return [
            Phrase(name, "is missing") if t.only_gaps else self.phrase(t, in_full) for t in tests
        ]

    def has_gaps(self, column: int) -> bool:
        return self._columns[column].has_gaps or math.isnan(self._values(column)[-1])

    def _gaps(self, condition: Condition, in_full: bool, longest: int | None) -> tuple[str, str]:
        """In words, and briefly."""
        missing = "missing or unlisted" if condition.strays and in_full else "missing"
        if other := condition.surrogate:
            may_fail = (in_full and other.strays) or self.has_gaps(other.column)
            stand_in = self.phrase(other, in_full, longest).of_values + " …" * bool(may_fail)
            return f"if {missing}: {stand_in}", _BY_SURROGATE
        if condition.gaps == 1:
            return f"or {missing}", "or missing"
        share, rounded = percent(condition.gaps, 2 if in_full else 1), percent(condition.gaps)
        return f"or {share} if {missing}", f"{rounded} if missing"

    def _range(self, condition: Condition) -> str:
        column, low, high = self._columns[condition.column], condition.low, condition.high
        if math.isinf(low) and math.isinf(high):
            return "is present"
        if column.levels and (high < 1 or low >= len(column.levels) - 2):  # an end of the order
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
        self._values(at)
        return at in self._whole

    def _values(self, at: int) -> list[float]:
        """The column's distinct values in order, with NaN last if it has gaps."""
        if at not in self._known_values:
            values = np.unique(self._features[:, at])
            self._known_values[at] = values.tolist()
            if all_whole(values):
                self._whole.add(at)
        return self._known_values[at]

    def threshold(self, at: int, threshold: float) -> str:
        """The last value on the low side, as it is printed."""
        column, rounded = self._columns[at], self.rounded(at, threshold)
        if column.scale == "number" and not self._is_whole(at):
            digits = len(Decimal(repr(rounded)).normalize().as_tuple().digits)
            return number(rounded, digits).replace(",", "", abs(rounded) < 10_000)
        return cell_text(column, rounded)

    def rounded(self, at: int, threshold: float) -> float:
        column, values = self._columns[at], self._values(at)
        if self._is_whole(at):
            return float(math.floor(threshold))
        if column.scale == "date":
            return math.floor(threshold * 86_400 + 1e-4) / 86_400
        present = len(values) - math.isnan(values[-1])
        place, exact = bisect_right(values, threshold, hi=present), Decimal(threshold)
        if abs(threshold) < _BESIDE_ZERO:
            for shown in (0.0, *(-float(f"1e-{power}") for power in range(3, 30))):
                if bisect_right(values, shown, hi=present) == place:
                    return shown
        # A midpoint of short values is itself short, and is then shown whole.
        is_short = math.isclose(float(f"{threshold:.5g}"), threshold, rel_tol=1e-12)
        is_short &= bisect_right(values, float(f"{threshold:.5g}"), hi=present) == place
        for digits in range(5 if is_short else 3, 18):
            unit = Decimal(1).scaleb(min(0, exact.adjusted() + 1 - digits))
            for rounding in (ROUND_HALF_EVEN, ROUND_FLOOR) if exact.adjusted() < 17 else ():
                shown = float(exact.quantize(unit, rounding))
                if bisect_right(values, shown, hi=present) == place:
                    return shown
        return threshold


def _around(cut: float) -> tuple[float, ...]:
    """Values that its rounding must not pass. A midpoint of up to ten digits is shown whole."""
    if abs(cut) < _BESIDE_ZERO:
        return (-2e-6,)
    rough, fine = float(f"{cut:.6g}"), float(f"{cut:.10g}")
    slack = 1e-12 if fine != rough and math.isclose(fine, cut, rel_tol=1e-14) else 1e-5
    return rough, cut * (1 - slack), cut * (1 + slack)


def _first_names(column: Column, levels: Levels, room: int | None) -> list[str]:
    """The levels' names. Of a list that overflows `room` characters, only a few past that."""
    names, length, beyond = [], 0, 0
    for level in levels:
        names.append(isolated(column.levels[level]))
        beyond += room is not None and length > room
        length += len(names[-1]) + 2
        if beyond == 2:
            break
    return names


def _listed(names: list[str]) -> str:
    return "is " + " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _listed_briefly(names: list[str], count: int) -> str:
    """`names` are the first of `count`."""
    shown, length = 1, len(names[0])
    while shown < len(names) and (length := length + len(names[shown]) + 2) <= _SHORT_LIST_LENGTH:
        shown += 1
    if shown < count - 1:
        return f"is {', '.join(names[:shown])} and {count - shown:,} more"
    return _listed(names)

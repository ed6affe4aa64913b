"""Writes a tree's conditions in the user's own terms, exactly enough to be followed by hand."""

import math
import weakref
from array import array
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import ROUND_FLOOR, ROUND_HALF_EVEN, Decimal

import numpy as np

from engine.caching import cached_property
from engine.data.schema import Schema
from engine.native.arrays import Floats, all_whole, run_members
from engine.render.names import calendar_places, short_names
from engine.render.wording import (
    cell_text,
    isolated,
    number,
    percent,
    shortened,
    ungrouped_if_small,
)
from engine.tree.conditions import Condition, rule_conditions
from engine.tree.level_sets import Levels, bits_of, from_bits
from engine.tree.structure import Mark, Rule, Tree

LONGEST_TOOLTIP = 400
# The most characters in a brief phrase: of its list of levels, of one level, of its column's name.
_SHORT_LIST_LENGTH = 44
_LONGEST_LEVEL = 24
_LONGEST_COLUMN = 28
# Two levels are listed even if the other side has one, since they say more than "not" does.
_MOST_LEVELS_ALWAYS_LISTED = 2
# Boosting separates zero from its neighbours by thresholds such as 1e-35, which nobody would write.
_NEAR_ZERO = 1e-30
_FLOAT32_ERROR = 2.0**-22


@dataclass(frozen=True)
class Phrase:
    """A condition in parts, which make either a clause of a sentence or an edge's label."""

    name: str  # of the column
    test: str  # such as "≤ 3", "is red or blue" or "is not green"
    missing_text: str = ""  # what happens to a missing value, such as "or missing"
    is_negated: bool = False  # whether the test lists the levels that do not pass

    def __str__(self) -> str:
        if not self.missing_text:
            return self.values_text
        # Without the comma, "not" would seem to cover the missing values too.
        separator = "; " if self.missing_text.startswith("if") else ", " if self.is_negated else " "
        return f"{self.values_text}{separator}{self.missing_text}"

    @property
    def values_text(self) -> str:
        """The condition without its part about missing values."""
        return f"{isolated(self.name)} {self.test}"

    @property
    def label(self) -> tuple[str, str]:
        """The two parts of an edge's label, such as ("age", "≤ 3") or ("colour:", "red")."""
        if self.test.startswith("is "):
            return f"{isolated(self.name)}:", self.test.removeprefix("is ")
        return isolated(self.name), self.test


@dataclass
class _KnownValues:
    """What has been found out about the columns of one matrix of features."""

    distinct: dict[int, Sequence[float]] = field(default_factory=dict)
    whole_columns: set[int] = field(default_factory=set)


_known_by_matrix: dict[int, _KnownValues] = {}  # by `id`, for as long as the matrix lives


def _known_values(features: Floats) -> _KnownValues:
    """Return the record that all trees on a read-only matrix share, so that it is sorted once."""
    if features.flags.writeable:
        return _KnownValues()
    if id(features) not in _known_by_matrix:
        weakref.finalize(features, _known_by_matrix.pop, id(features), None)
    return _known_by_matrix.setdefault(id(features), _KnownValues())


class Phrasing:
    """Writes conditions on the columns of a schema.

    A threshold is rounded to the fewest digits at which every row of `features` stays on its side,
    so that following the printed tree gives the model's own predictions. A threshold that was
    typed into `tree` by hand is not rounded.
    """

    def __init__(self, schema: Schema, features: Floats, tree: Tree | None = None) -> None:
        self._typed_cuts = set() if tree is None else _typed_cuts(tree)
        self._columns = schema.columns
        self._features = features
        self._known = _known_values(features)
        self._short_levels: dict[int, list[str]] = {}

    @classmethod
    def without_rows(cls, schema: Schema, tree: Tree) -> "Phrasing":
        """Return a phrasing for a tree whose training rows are not at hand.

        Each threshold gets about six digits, and the round number next to it stays on its side.
        """
        phrasing = cls(schema, np.zeros((0, 0)), tree)
        rules = tree.rules
        cut_columns = np.repeat(rules["column"], rules["cut_count"])
        cuts = tree.cuts[run_members(rules["first_cut"], rules["cut_count"])]
        for at in np.unique(rules["column"]).tolist():
            column_cuts = cuts[(cut_columns == at) & np.isfinite(cuts)].tolist()
            phrasing._known.distinct[at] = sorted(
                [0.0, *(value for cut in column_cuts for value in _guard_values(cut))]
            )
            if schema.columns[at].whole or schema.columns[at].levels:
                phrasing._known.whole_columns.add(at)
        return phrasing

    def phrase(
        self, condition: Condition, in_full: bool = False, longest: int | None = None
    ) -> Phrase:
        """Write a condition.

        Unless `in_full` is set, it lists the shorter side of a grouping, cuts long lists and long
        levels short, and does not mention missing values for a column that has none. If `longest`
        is given, even a full list is cut to that many characters.
        """
        column = self._columns[condition.column]
        if _is_missing_test(condition):
            return Phrase(column.name, "is missing")
        is_negated = False
        if condition.only_missing or condition.levels is None:
            test = self._range(condition)
        elif in_full:
            levels = self._in_order(condition.column, condition.levels)
            test = f"is {_listed(_first_names(column.levels, levels, longest))}"
            test = shortened(test, longest) if longest else test
        else:
            test, is_negated = self._grouping(condition, None, whole_names=False)
        if not (condition.admits_missing and (in_full or self.has_missing(condition.column))):
            return Phrase(column.name, test, is_negated=is_negated)
        missing_text = self._missing_text(condition, in_full, longest, is_negated)
        return Phrase(column.name, test, missing_text, is_negated)

    def edge_phrase(self, condition: Condition, arriving: int, whole_names: bool = False) -> Phrase:
        """Write the values that follow an edge. `arriving` has a bit for each level at its parent.

        Names are shortened, but never two to the same text, unless `whole_names` is set.
        """
        at = condition.column
        name = self._columns[at].name if whole_names else self._short_columns[at]
        if _is_missing_test(condition):
            return Phrase(name, "is missing")
        if not condition.levels:
            return Phrase(name, self._range(condition))
        test, is_negated = self._grouping(condition, arriving, whole_names)
        return Phrase(name, test, is_negated=is_negated)

    def path_phrase(
        self, condition: Condition, in_full: bool = False, longest: int | None = None
    ) -> str:
        """Write a condition that joins several splits of a path, each with its own surrogates."""
        phrase = self.phrase(condition, in_full, longest)
        if not (condition.surrogate and phrase.missing_text):
            return str(phrase)
        if in_full:
            return f"{phrase.values_text}; if it is missing, surrogate splits decide"
        return phrase.values_text

    def missing_note(self, condition: Condition) -> str:
        """Say which rows with a missing value follow an edge. It is empty if none do."""
        if _is_missing_test(condition) or not condition.admits_missing:
            return ""
        if not (condition.unrouted or self.has_missing(condition.column)):
            return ""
        subject = f"A row with no value for {isolated(self._short_columns[condition.column])}"
        if condition.unrouted:
            subject += ", or with one that no training row here had,"
        if other := condition.surrogate:
            test = self.phrase(other).values_text
            return f"{subject} goes this way if {test} (the first surrogate split)."
        if condition.missing_share == 1:
            return f"{subject} goes this way."
        return f"{subject} is divided: {percent(condition.missing_share, 2)} of it goes this way."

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

    def _missing_text(
        self, condition: Condition, in_full: bool, longest: int | None, is_negated: bool
    ) -> str:
        """Write what happens to a missing value, to follow the test."""
        missing = "missing or unlisted" if condition.unrouted and in_full else "missing"
        if other := condition.surrogate:
            # If the surrogate may have no answer either, an ellipsis says that more follow.
            may_fail = (in_full and other.unrouted) or self.has_missing(other.column)
            surrogate = self.phrase(other, in_full, longest).values_text
            return f"if {missing}: {surrogate}{' …' if may_fail else ''}"
        if condition.missing_share == 1:
            return f"or is {missing}" if is_negated else f"or {missing}"
        return f"or {percent(condition.missing_share, 2 if in_full else 1)} if {missing}"

    @cached_property
    def _short_columns(self) -> list[str]:
        return short_names([column.name for column in self._columns], _LONGEST_COLUMN)

    def _grouping(
        self, condition: Condition, arriving: int | None, whole_names: bool
    ) -> tuple[str, bool]:
        """Write the shorter side of a grouping, and tell whether that is the side left out.

        `arriving` has a bit for each level that is divided, and None stands for all of them.
        """
        at, levels = condition.column, condition.levels or ()
        names: Sequence[str] = self._columns[at].levels
        if arriving is None:
            arriving = (1 << len(names)) - 1
        if self._columns[at].has_other_level:  # like any unseen level, it is left to the tooltip
            arriving &= ~(1 << len(names) - 1)
            levels = from_bits(bits_of(levels) & arriving) or levels
        others = arriving & ~bits_of(levels)
        is_negated = (
            len(levels) > max(others.bit_count(), _MOST_LEVELS_ALWAYS_LISTED) and others > 0
        )
        if is_negated:
            levels = from_bits(others)
        if not whole_names:
            if at not in self._short_levels:
                self._short_levels[at] = short_names(names, _LONGEST_LEVEL)
            names = self._short_levels[at]
        room = LONGEST_TOOLTIP if whole_names else _SHORT_LIST_LENGTH
        first = _first_names(names, self._in_order(at, levels), room)
        listed = _listed_briefly(first, len(levels), room)
        return f"is not {listed}" if is_negated else f"is {listed}", is_negated

    def _in_order(self, at: int, levels: Levels) -> Levels:
        """Return months and weekdays in calendar order, and other levels as they are."""
        places = calendar_places(self._columns[at].levels)
        return sorted(levels, key=places.__getitem__) if places else levels

    def _range(self, condition: Condition) -> str:
        """Write the test of an ordered column, such as "≤ 3", "from 2 to 5" or "is present"."""
        if condition.only_missing:
            return "matches no value"
        column = self._columns[condition.column]
        low, high = condition.low, condition.high
        if math.isinf(low) and math.isinf(high):
            return "is present"
        # Of ordered levels, only the first or only the last passes.
        if column.levels and (high < 1 or low >= len(column.levels) - 2):
            return f"is {isolated(column.levels[0 if high < 1 else -1])}"
        if not self._is_whole(condition.column):
            above = [self._bound(condition.column, low, ">≥")] if low > -math.inf else []
            below = [self._bound(condition.column, high, "≤<")] if high < math.inf else []
            return " and ".join(above + below)
        if math.isinf(low):
            return f"≤ {cell_text(column, math.floor(high))}"
        first = cell_text(column, math.floor(low) + 1)
        if math.isinf(high):
            return f"≥ {first}"
        last = cell_text(column, math.floor(high))
        return f"is {first}" if first == last else f"from {first} to {last}"

    def _bound(self, at: int, cut: float, signs: str) -> str:
        """Write one end of a range, with the second sign if the cut lies just under a value.

        XGBoost asks whether a value is below 14.6, for which "≤ 14.5999" would be hard to read.
        """
        values = self._values(at)
        present = len(values) - math.isnan(values[-1])
        place = bisect_right(values, cut, hi=present)
        if self._columns[at].scale == "number" and 0 < place < present:
            above = _as_typed(values[place])
            size = max(abs(values[0]), abs(values[present - 1]))
            reach = min(_FLOAT32_ERROR * size, (cut - values[place - 1]) / 100)
            if 0 < above - cut <= reach and (at, cut) not in self._typed_cuts:
                return f"{signs[1]} {_number_text(above)}"
        return f"{signs[0]} {self.threshold(at, cut)}"

    def _is_whole(self, at: int) -> bool:
        """Tell whether a column holds only whole numbers, which `_values` finds out."""
        self._values(at)
        return at in self._known.whole_columns

    def _values(self, at: int) -> Sequence[float]:
        """Return a column's distinct values in order, with NaN last if any are missing."""
        known = self._known
        if at not in known.distinct:
            values = np.unique(self._features[:, at]).astype(np.float64, copy=False)
            if all_whole(values):
                known.whole_columns.add(at)
            known.distinct[at] = array("d", values.tobytes())
        return known.distinct[at]

    def threshold(self, at: int, threshold: float) -> str:
        """Write a threshold on the column `at` as the largest value that goes to the low side."""
        column = self._columns[at]
        rounded = self.rounded(at, threshold)
        if column.scale == "number" and not self._is_whole(at):
            return _number_text(rounded)
        return cell_text(column, rounded)

    def rounded(self, at: int, threshold: float) -> float:
        """Round a threshold to the fewest digits that leave every known value on its side."""
        column = self._columns[at]
        values = self._values(at)
        if self._is_whole(at):
            return float(math.floor(threshold))
        if column.scale == "date":
            return math.floor(threshold * 86_400 + 1e-4) / 86_400
        if (at, threshold) in self._typed_cuts:
            return threshold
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


def _as_typed(value: float) -> float:
    """Return the short number that a float64 or a float32 stands for, or NaN if there is none."""
    if float(f"{value:.9g}") == value:
        return value
    short = float(f"{value:.6g}")
    return short if abs(short) < 1e38 and np.float32(short).item() == value else math.nan


def _number_text(value: float) -> str:
    """Write a number with all its digits."""
    digits = len(Decimal(repr(value)).normalize().as_tuple().digits)
    return ungrouped_if_small(number(value, digits), value)


def _typed_cuts(tree: Tree) -> set[tuple[int, float]]:
    """Return the column and value of each cut made by hand that is short enough to be typed."""
    by_hand = np.flatnonzero((tree.nodes["mark"] == Mark.BY_HAND) & ~tree.is_leaf)
    rules = (tree.split_rule(node) for node in by_hand.tolist())
    cuts = {
        (rule.column, float(cut)) for rule in rules if rule.cuts is not None for cut in rule.cuts
    }
    return {(column, cut) for column, cut in cuts if float(f"{cut:.12g}") == cut}


def _guard_values(cut: float) -> tuple[float, ...]:
    """Return made-up values around a threshold, which its rounding must not cross.

    They stand in for the training rows. A midpoint of up to ten digits is left unrounded.
    """
    if abs(cut) < _NEAR_ZERO:
        return (-2e-6,)
    rough, fine = float(f"{cut:.6g}"), float(f"{cut:.10g}")
    slack = 1e-12 if fine != rough and math.isclose(fine, cut, rel_tol=1e-14) else 1e-5
    return rough, cut * (1 - slack), cut * (1 + slack)


def _is_missing_test(condition: Condition) -> bool:
    """Tell whether exactly the rows with a missing value pass."""
    return condition.only_missing and condition.missing_share == 1 and not condition.surrogate


def _first_names(all_names: Sequence[str], levels: Levels, room: int | None) -> list[str]:
    """Return the levels' names, stopping two names after they overflow `room` characters."""
    names = []
    length = 0
    beyond = 0
    for level in levels:
        names.append(isolated(all_names[level]))
        if room is not None and length > room:
            beyond += 1
        length += len(names[-1]) + 2
        if beyond == 2:
            break
    return names


def _listed(names: list[str]) -> str:
    """Write names as "a, b or c"."""
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _listed_briefly(names: list[str], count: int, room: int) -> str:
    """Write the first `names` of `count` levels, as "a, b or 7 more" if they overflow `room`."""
    shown = 1
    length = len(names[0])
    while shown < len(names) and (length := length + len(names[shown]) + 2) <= room:
        shown += 1
    if shown < count - 1:
        return f"{', '.join(names[:shown])} or {count - shown:,} more"
    return _listed(names)

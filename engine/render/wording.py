"""Numbers, conditions and stopping reasons in the user's words. All of it is plain text."""

import math
import unicodedata
from bisect import bisect_right
from dataclasses import dataclass
from decimal import ROUND_FLOOR, ROUND_HALF_EVEN, Decimal

import numpy as np
import pandas as pd

from engine.data.encoding import EPOCH, Column, Schema
from engine.native.arrays import Floats, all_whole
from engine.tree.conditions import Condition
from engine.tree.structure import Stop

STOP_REASONS = {
    Stop.PURE: "Every row here has the same target value.",
    Stop.MAX_DEPTH: "The depth limit is reached.",
    Stop.SPLIT_SIZE: "There are fewer rows here than the split size.",
    Stop.LEAF_SIZE: "Every cut would leave a side with fewer rows than the leaf size.",
    Stop.LEAF_WEIGHT: "Every cut would leave a side with less weight than a leaf must have.",
    Stop.IDENTICAL_ROWS: "No column tells these rows apart.",
    Stop.SMALL_GAIN: "The best cut does not gain enough.",
    Stop.MAX_LEAVES: "The limit on leaves is reached.",
    Stop.PRUNED: "Its branch was pruned: it saved too little for the leaves it added.",
}

_SHORT_LIST_LENGTH = 30


def number(value: float, digits: int = 3) -> str:
    """To about `digits` significant digits, never rounding a whole part away."""
    size, sign = abs(value), "−" if value < 0 else ""
    if size and not 1e-7 <= size < 1e13:
        return f"{sign}{size:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(size))) if size else 0
    text = f"{size:,.{decimals}f}"
    return sign + (text.rstrip("0").rstrip(".") if decimals else text)


def digits_for(values: Floats) -> int:
    """Significant digits that show how these values differ, however far from zero they lie."""
    spread = float(np.ptp(values))
    return 3 + min(9, max(0, int(math.log10(np.abs(values).max() / spread)))) if spread else 3


def percent(share: float, decimals: int = 0) -> str:
    """Never rounds to all or none when it is not."""
    text = f"{share:.{decimals}%}"
    if 1e-9 < share < 1 - 1e-9 and float(text[:-1]) in (0, 100):
        least = 10.0**-decimals
        return f"<{least:g}%" if share < 0.5 else f">{100 - least:g}%"
    return text


def counted(count: float, one: str, many: str | None = None) -> str:
    return f"{count:,.0f} {one if count == 1 else many or one + 's'}"


def quoted(name: str, longest: int = 40) -> str:
    return f"“{isolated(shortened(name, longest))}”"


def isolated(text: str) -> str:
    """Keeps right-to-left text from reordering the words and numbers around it."""
    if text.isascii() or not any(unicodedata.bidirectional(c) in ("R", "AL") for c in text):
        return text
    return f"\u2068{text}\u2069"


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def cell_text(column: Column, value: float) -> str:
    """An encoded value as the user wrote it."""
    if math.isnan(value):
        return "missing"
    if column.levels:
        return column.levels[int(value)]
    if column.scale == "date":
        moment = EPOCH + pd.Timedelta(np.timedelta64(round(value * 86_400), "s"))
        return moment.isoformat(sep=" ").removesuffix(" 00:00:00")
    # Years and other small whole numbers read better ungrouped.
    return number(value, 12).replace(",", "", abs(value) < 10_000)


@dataclass(frozen=True)
class Phrase:
    """A condition in three parts, so that a narrow label can put each on a line."""

    name: str
    test: str
    gaps: str = ""
    briefly: tuple[str, ...] = ()  # a list of levels as its first and a count, for a narrow label

    def __str__(self) -> str:
        return " ".join(filter(None, (isolated(self.name), self.test, self.gaps)))


class Phrasing:
    """Words conditions. Given rows, a threshold is rounded only as far as moves none of them."""

    def __init__(self, schema: Schema, features: Floats) -> None:
        self._columns, self._features = schema.columns, features
        self._known_values: dict[int, list[float]] = {}
        self._whole: set[int] = set()

    def phrase(self, condition: Condition, in_full: bool = False) -> Phrase:
        """Long lists are cut short, and gaps go unsaid in a column with none, unless `in_full`."""
        column = self._columns[condition.column]
        if condition.only_gaps:
            return Phrase(column.name, "is missing")
        briefly: tuple[str, ...] = ()
        if condition.levels is not None:
            names = [isolated(column.levels[level]) for level in condition.levels]
            test = _listed(names, in_full)
            if len(names) > 1:
                briefly = f"is {names[0]}", f"and {len(names) - 1:,} more"
        else:
            test = self._range(condition)
        has_gaps = in_full or column.has_gaps or np.isnan(self._values(condition.column)[-1])
        return Phrase(
            column.name, test, "or missing" if condition.gaps and has_gaps else "", briefly
        )

    def _range(self, condition: Condition) -> str:
        column, low, high = self._columns[condition.column], condition.low, condition.high
        if math.isinf(low) and math.isinf(high):
            return "is present"
        if not self._is_whole(condition.column):
            above = [f"> {self._threshold(condition.column, low)}"] if low > -math.inf else []
            below = [f"≤ {self._threshold(condition.column, high)}"] if high < math.inf else []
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

    def _threshold(self, at: int, threshold: float) -> str:
        column, values = self._columns[at], self._values(at)
        if column.scale == "date":
            return cell_text(column, math.floor(threshold * 86_400 + 1e-4) / 86_400)
        present = len(values) - math.isnan(values[-1])
        place, exact = bisect_right(values, threshold, hi=present), Decimal(threshold)
        # A midpoint of short values is itself short, and is then shown whole.
        is_short = math.isclose(float(f"{threshold:.5g}"), threshold, rel_tol=1e-12)
        for digits in range(5 if is_short else 3, 18):
            unit = Decimal(1).scaleb(min(0, exact.adjusted() + 1 - digits))
            for rounding in (ROUND_HALF_EVEN, ROUND_FLOOR) if exact.adjusted() < 17 else ():
                shown = float(exact.quantize(unit, rounding))
                if bisect_right(values, shown, hi=present) == place:
                    return number(shown, digits).replace(",", "", abs(shown) < 10_000)
        return repr(threshold)


def _listed(names: list[str], in_full: bool) -> str:
    shown = len(names)
    if not in_full:
        shown, length = 1, len(names[0])
        while (
            shown < len(names) and (length := length + len(names[shown]) + 2) <= _SHORT_LIST_LENGTH
        ):
            shown += 1
    if shown < len(names) - 1:
        return f"is {', '.join(names[:shown])} and {len(names) - shown} more"
    return "is " + " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))

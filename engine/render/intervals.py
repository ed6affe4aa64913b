"""Builds the table of estimates with their intervals, which has a row for each model or segment."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Unpack

import numpy as np

from engine.render.view_types import (
    Estimate,
    EstimateStyle,
    IntervalAxis,
    IntervalOptions,
    IntervalRow,
    IntervalView,
)
from engine.render.wording import number

# The share of the axis that is left empty at each end.
_MARGIN = 0.07


class IntervalScale:
    """Maps values to positions from 0 to 1, on an axis that spans the given `values`.

    `text` writes the label of a tick, and `ticks` is about how many there should be. With none,
    the axis labels its dashed line.
    """

    def __init__(
        self, values: Iterable[float], text: Callable[[float], str], ticks: int = 4
    ) -> None:
        finite = [value for value in values if math.isfinite(value)] or [0.0]
        self._low, self._high = min(finite), max(finite)
        self._width = (self._high - self._low) or abs(finite[0]) or 1.0
        self._text = text
        self._ticks = ticks

    def place(self, value: float) -> float:
        """Return a value's position, clipped to the axis."""
        share = (value - (self._low + self._high) / 2) / self._width
        return round(min(max(0.5 + share * (1 - 2 * _MARGIN), 0.0), 1.0), 4)

    def estimate(
        self, value: float, low: float, high: float, **style: Unpack[EstimateStyle]
    ) -> list[Estimate]:
        """Return a list of one estimate with its interval, or an empty list if `value` is NaN."""
        if math.isnan(value):
            return []
        low, high = (value if math.isnan(end) else end for end in (low, high))
        return [
            {"at": self.place(value), "low": self.place(low), "high": self.place(high), **style}
        ]

    def axis(self, rule: float | None = None, band_width: float = 0.0) -> IntervalAxis:
        """Return the axis, with ticks at round values.

        A dashed line is drawn at the value `rule`, and a band from there to `rule + band_width`.
        """
        values = self._round_values() if self._ticks else [] if rule is None else [rule]
        ticks = [(self.place(value), self._text(value)) for value in values]
        if rule is None:
            return {"ticks": ticks}
        band = sorted(map(self.place, (rule, rule + band_width)))
        return {"ticks": ticks, "rule": self.place(rule), "band": band}

    def _round_values(self) -> list[float]:
        rough_step = self._width / self._ticks
        unit = 10.0 ** math.floor(math.log10(rough_step))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough_step)
        first, last = math.ceil(self._low / step - 1e-6), math.floor(self._high / step + 1e-6)
        return (np.arange(first, last + 1) * step).tolist() or [self._low]


def interval_table(
    headings: Sequence[str],
    rows: list[IntervalRow],
    axis: IntervalAxis | None,
    note: str,
    **options: Unpack[IntervalOptions],
) -> IntervalView:
    """Return the table. There is a heading for the rows' name, for each cell, and for the tag."""
    return {
        "type": "intervals",
        "headings": headings,
        "rows": rows,
        "axis": axis,
        "note": note,
        "keys": [],
        **options,
    }


def tick_text(value: float, is_share: bool) -> str:
    """Write a tick's label, as a percentage if the values are shares."""
    return f"{number(100 * value, 6)}%" if is_share else number(value, 12)

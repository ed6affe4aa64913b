"""The view of estimates with their intervals, a row for each model or segment."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from engine.render.scene import Json
from engine.render.wording import number

_MARGIN = 0.07


class IntervalScale:
    """Places from 0 to 1 for these values."""

    def __init__(
        self, values: Iterable[float], text: Callable[[float], str], ticks: int = 4
    ) -> None:
        known = [value for value in values if math.isfinite(value)] or [0.0]
        self._ends, self._text, self._ticks = (min(known), max(known)), text, ticks
        self._width = (max(known) - min(known)) or abs(known[0]) or 1.0

    def place(self, value: float) -> float:
        share = (value - sum(self._ends) / 2) / self._width
        return round(min(max(0.5 + share * (1 - 2 * _MARGIN), 0.0), 1.0), 4)

    def estimate(self, value: float, low: float, high: float, **looks: Any) -> list[Json]:
        """None for NaN. The looks are a `color`, `hollow`, and `words` for a tooltip."""
        if math.isnan(value):
            return []
        low, high = (value if math.isnan(end) else end for end in (low, high))
        return [
            {"at": self.place(value), "low": self.place(low), "high": self.place(high), **looks}
        ]

    def axis(self, rule: float | None = None, reach: float = 0.0) -> Json:
        """`rule` is the value of a dashed line, from which a band may `reach` to either side."""
        (low, high), rough = self._ends, self._width / self._ticks
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
        marks = np.arange(math.ceil(low / step - 1e-6), math.floor(high / step + 1e-6) + 1) * step
        ticks = [(self.place(mark), self._text(mark)) for mark in marks.tolist() or [low]]
        if rule is None:
            return {"ticks": ticks}
        band = sorted(map(self.place, (rule, rule + reach)))
        return {"ticks": ticks, "rule": self.place(rule), "band": band}


def interval_table(
    headings: Sequence[str], rows: list[Json], axis: Json | None, note: str, **more: Any
) -> Json:
    """A row has a `name` and `cells`, and perhaps `chips`, `estimates`, `specks`, `tag`, `tone`.

    The headings are of the name, each cell, and the tag. `keys` explain the estimates' looks.
    """
    view = {"type": "ranges", "headings": headings, "rows": rows, "axis": axis, "note": note}
    return view | {"keys": []} | more


def tick_text(value: float, is_share: bool) -> str:
    return f"{number(100 * value, 6)}%" if is_share else number(value, 12)

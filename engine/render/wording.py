"""Numbers, names and stopping reasons in the user's words. All of it is plain text."""

import math
import unicodedata
from datetime import timedelta

import numpy as np
import pandas as pd

from engine.data.schema import EPOCH, Column
from engine.native.arrays import Floats
from engine.tree.structure import StopReason

STOP_REASONS = {
    StopReason.PURE: "Every row here has the same target value.",
    StopReason.MAX_DEPTH: "The depth limit is reached.",
    StopReason.SPLIT_SIZE: "There are fewer rows here than the split size.",
    StopReason.LEAF_SIZE: "Every cut would leave a side with fewer rows than the leaf size.",
    StopReason.LEAF_WEIGHT: "Every cut would leave a side with less weight than a leaf must have.",
    StopReason.IDENTICAL_ROWS: "No column tells these rows apart.",
    StopReason.SMALL_GAIN: "The best cut does not gain enough.",
    StopReason.MAX_LEAVES: "The limit on leaves is reached.",
    StopReason.PRUNED: "Its branch was pruned.",
    StopReason.NO_ROWS: "No training row came this way, so it predicts as its parent does.",
    StopReason.SPLIT_WEIGHT: "There is too little weight here to fill two branches.",
    StopReason.NO_FEWER_ERRORS: "The branch that grew here corrected no training row.",
    StopReason.NOT_SIGNIFICANT: "No column’s groups differ significantly.",
    StopReason.BY_HAND: "It was left as a leaf by hand.",
    StopReason.IMPORTED: "The saved model does not say why it stopped here.",
}


def number(value: float, digits: int = 3) -> str:
    """To about `digits` significant digits, never rounding a whole part away."""
    size, sign = abs(value), "−" if value < 0 else ""
    if size and not 1e-7 <= size < 1e13:
        return f"{sign}{size:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(size))) if size else 0
    text = f"{size:,.{decimals}f}"
    return sign + (text.rstrip("0").rstrip(".") if decimals else text)


def as_operand(figure: str) -> str:
    """A number as it stands after a sign."""
    return f"({figure})" if figure.startswith("−") else figure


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


def count_text(count: float) -> str:
    """With a decimal only for parts of rows."""
    figure = f"{count:,.1f}".removesuffix(".0")
    return "<0.1" if count and figure == "0" else figure


def counted(count: float, one: str, many: str | None = None) -> str:
    figure = count_text(count)
    return f"{figure} {one if figure == '1' else many or one + 's'}"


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
    if column.scale == "duration":
        return _duration_text(value)
    # Years and other small whole numbers read better ungrouped.
    return number(value, 12).replace(",", "", int(abs(value) < 10_000))


def _duration_text(days: float) -> str:
    """Write a duration as “3 days”, “3 days 02:30:00” or, within one day, “02:30:00”."""
    whole_days, rest = divmod(round(abs(days) * 86_400e6), 86_400 * 10**6)
    parts = [counted(whole_days, "day")] if whole_days else []
    if rest or not whole_days:
        parts.append(str(timedelta(microseconds=rest)).zfill(15 if rest % 10**6 else 8))
    return ("−" if days < 0 else "") + " ".join(parts)


def counted_out_of(shown: int, count: int, noun: str) -> str:
    """“500 of 2,000 rows”, or “2,000 rows” if those are all."""
    return f"{shown:,} of " * (shown < count) + counted(count, noun)

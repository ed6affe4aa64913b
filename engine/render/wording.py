"""Writes numbers, names, cell values and stopping reasons for users, all as plain text."""

import math
import re
from datetime import timedelta

import numpy as np
import pandas as pd

from engine.data.reading.notes import isolated as isolated
from engine.data.reading.notes import shortened as shortened
from engine.data.schema import EPOCH, Column
from engine.native.arrays import Floats
from engine.tree.structure import StopReason

# The characters that XML does not allow, even escaped.
_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
STOP_REASONS = {
    StopReason.PURE: "Every row here has the same target value.",
    StopReason.MAX_DEPTH: "The tree may not grow any deeper.",
    StopReason.SPLIT_SIZE: "There are too few rows here to split.",
    StopReason.LEAF_SIZE: "Every split would make a leaf with too few rows.",
    StopReason.LEAF_WEIGHT: "Every split would make a leaf with too little weight.",
    StopReason.IDENTICAL_ROWS: "No column tells these rows apart.",
    StopReason.SMALL_GAIN: "The best split does not gain enough.",
    StopReason.MAX_LEAVES: "The tree may not have any more leaves.",
    StopReason.PRUNED: "Its branch was pruned.",
    StopReason.NO_ROWS: "No training row came this way, so it predicts as its parent does.",
    StopReason.SPLIT_WEIGHT: "There is too little weight here to fill two branches.",
    StopReason.NO_FEWER_ERRORS: "The branch that grew here corrected no training row.",
    StopReason.NOT_SIGNIFICANT: "No column’s groups differ significantly.",
    StopReason.BY_HAND: "An edit left it as a leaf.",
    StopReason.IMPORTED: "The saved model does not say why it stopped here.",
    StopReason.ONLY_ZEROS: "Every split would make a leaf with too few rows, or with only zeros.",
    StopReason.NO_BETTER_TREE: "The search found no better tree within the limits that splits it.",
}


def number(value: float, digits: int = 3) -> str:
    """Write a number with about `digits` significant digits, but with its whole part in full."""
    if math.isnan(value):
        return "–"
    size = abs(value)
    sign = "−" if value < 0 else ""
    if size and not 1e-7 <= size < 1e13:
        return f"{sign}{size:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(size))) if size else 0
    text = f"{size:,.{decimals}f}"
    return sign + (text.rstrip("0").rstrip(".") if decimals else text)


def as_operand(figure: str) -> str:
    """Put a negative number in parentheses, so that it can follow an operator."""
    return f"({figure})" if figure.startswith("−") else figure


def digits_for(values: Floats) -> int:
    """Return how many significant digits tell these values apart, however large they are."""
    spread = float(np.ptp(values))
    return 3 + min(9, max(0, int(math.log10(np.abs(values).max() / spread)))) if spread else 3


def percent(share: float, decimals: int = 0) -> str:
    """Write a share as a percentage. One that only rounds to 0 or 100 is "<1%" or ">99%"."""
    text = f"{share:.{decimals}%}"
    if 1e-9 < share < 1 - 1e-9 and float(text[:-1]) in (0, 100):
        least = 10.0**-decimals
        return f"<{least:g}%" if share < 0.5 else f">{100 - least:g}%"
    return text


def count_text(count: float) -> str:
    """Write a count of rows, with a decimal only if it includes parts of rows."""
    figure = f"{count:,.1f}".removesuffix(".0")
    return "<0.1" if count and figure == "0" else figure


def counted(count: float, one: str, many: str | None = None) -> str:
    """Write a count with its noun, such as "1 row" or "3 rows". `many` is an irregular plural."""
    figure = count_text(count)
    return f"{figure} {one if figure == '1' else many or one + 's'}"


def threshold_text(threshold: float) -> str:
    """Write a probability threshold with two decimals, or with as many as it has."""
    return np.format_float_positional(threshold, precision=10, min_digits=2)


def capitalised(text: str) -> str:
    """Begin a text with a capital. Unlike `str.capitalize`, this keeps those of "macro AUC"."""
    return text[:1].upper() + text[1:]


def xml_safe(text: str) -> str:
    """Replace the characters that a picture or a slide cannot hold, such as control characters."""
    return _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", text)


def cell_text(column: Column, value: float) -> str:
    """Write an encoded value as it stood in the user's table."""
    if math.isnan(value):
        return "missing"
    if column.levels:
        return column.levels[int(value)]
    if column.scale == "date":
        moment = EPOCH + pd.Timedelta(np.timedelta64(round(value * 86_400), "s"))
        return moment.isoformat(sep=" ").removesuffix(" 00:00:00")
    if column.scale == "duration":
        return _duration_text(value)
    return ungrouped_if_small(number(value, 12), value)


def ungrouped_if_small(text: str, value: float) -> str:
    """Drop the comma from a four-digit number, since years and the like read better without it."""
    return text.replace(",", "") if abs(value) < 10_000 else text


def _duration_text(days: float) -> str:
    """Write a duration as “3 days”, “3 days 02:30:00” or, within one day, “02:30:00”."""
    whole_days, rest = divmod(round(abs(days) * 86_400e6), 86_400 * 10**6)
    parts = [counted(whole_days, "day")] if whole_days else []
    if rest or not whole_days:
        parts.append(str(timedelta(microseconds=rest)).zfill(15 if rest % 10**6 else 8))
    return ("−" if days < 0 else "") + " ".join(parts)


def counted_out_of(shown: int, count: int, noun: str) -> str:
    """Write “500 of 2,000 rows”, or “2,000 rows” if all of them are shown."""
    total = counted(count, noun)
    return f"{shown:,} of {total}" if shown < count else total

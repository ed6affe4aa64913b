"""The text of a cell: its padding, and the words for a missing value and for true and false."""

from __future__ import annotations

import re
from numbers import Integral, Real
from typing import Any

PADDING = " \t\r\n\0\u00a0\u2007\u2009\u202f\u200b\u3000\ufeff"

# These mean a missing value in any column, since no one names a category so.
PLACEHOLDERS = {
    *("n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "(null)", "\\n", "(blank)"),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#wert!"),
}
# These are missing values among numbers and dates, but can be real categories.
MISSING_WORDS = {
    *("na", "none", "nil", "missing", "unknown", "n.d.", "nd", "tbd", "k.a.", "not available"),
    *("inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"),
}
MISSING_SIGNS = re.compile(r"[-–—?.*_]{1,4}")
_MISSING_MARKS = re.compile(r"[-+]?∞|\.[a-z]")  # Stata's missing values are .a to .z

# True and false, as programs and spreadsheets write them in several languages.
TRUTH_WORDS = {
    **dict.fromkeys(("true", "wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar"), True),
    **dict.fromkeys(("false", "falsch", "faux", "falso", "onwaar"), False),
}
FLOAT_TEXT = re.compile(r"[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?")


def label_of(value: Any) -> str:
    """Return a value's name as a level.

    1 and 1.0 are one level, since a missing value turns a column of integers into floats.
    """
    if isinstance(value, Real) and not isinstance(value, Integral) and float(value).is_integer():
        return str(int(float(value)))
    return str(value)


def is_placeholder(cell: str) -> bool:
    """Tell whether a cell stands for a missing value in a column of any kind."""
    return cell.casefold() in PLACEHOLDERS or (len(cell) > 1 and not cell.strip("#"))


def is_missing_word(cell: str) -> bool:
    """Tell whether a cell stands for a missing value in a column of numbers or dates."""
    if cell[-1:].isdigit():
        return False
    word = cell.casefold()
    is_sign = bool(MISSING_SIGNS.fullmatch(word) or _MISSING_MARKS.fullmatch(word))
    return word in MISSING_WORDS or is_placeholder(word) or is_sign

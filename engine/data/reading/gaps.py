"""Words and signs that can stand for a gap. Whether one does depends on its column."""

import re
from collections.abc import Collection

# No one names a category with these.
_PLACEHOLDERS = {"n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "(null)", "\\n", "(blank)"}
_SPREADSHEET_ERROR = re.compile(r"#(div/0!|value!|ref!|name\?|num!|null!|nv|wert!|#+)")
_NOT_FINITE = re.compile(r"[-+]?(inf|infinity|∞)|\.[a-z]")  # .a to .z are Stata's gaps
_SIGNS = re.compile(r"[-–—?.*_]{1,4}")
# These are gaps among numbers and dates, but can be real categories.
_WORDS = {"na", "none", "nil", "missing", "unknown", "n.d.", "nd", "tbd", "k.a.", "not available"}

_ANSWERS = {"YES", "NO", "TRUE", "FALSE", "MALE", "LOW", "HIGH"}


def _is_placeholder(cell: str) -> bool:
    return cell.casefold() in _PLACEHOLDERS or bool(_SPREADSHEET_ERROR.fullmatch(cell.casefold()))


def is_gap_word(cell: str) -> bool:
    """In a column of numbers or dates."""
    if cell[-1:].isdigit():
        return False
    word = cell.casefold()
    is_sign = bool(_SIGNS.fullmatch(word) or _NOT_FINITE.fullmatch(word))
    return word in _WORDS or _is_placeholder(word) or is_sign


def gap_labels(labels: Collection[str]) -> list[str]:
    """Those that stand for a gap among these categories."""
    signs = [label for label in labels if _SIGNS.fullmatch(label)]
    rest = [label for label in labels if label not in signs and label != "NA"]
    found = [label for label in rest if _is_placeholder(label)]
    # Beside "+" a "-" is a grade, and "*" beside "**" a rating.
    is_scale = any(not any(map(str.isalnum, label)) for label in rest) or "**" in signs
    found += [sign for sign in signs if not is_scale or sign == "?"]
    # Among short codes in capitals, NA is Namibia or North America.
    codes = [label for label in rest if re.fullmatch("[A-Z]{2,5}", label) and label not in _ANSWERS]
    if "NA" in labels and 2 * len(codes) <= len(rest):
        found.append("NA")
    return found

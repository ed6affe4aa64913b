"""Deciding which of a category's labels mean "missing", which depends on its other labels."""

import re
from collections.abc import Collection

from engine.data.cells.text import MISSING_SIGNS, is_placeholder

_ANSWERS = {"YES", "NO", "TRUE", "FALSE", "MALE", "LOW", "HIGH"}


def missing_labels(labels: Collection[str]) -> list[str]:
    """Return those of a column's distinct labels that stand for a missing value."""
    signs = [label for label in labels if MISSING_SIGNS.fullmatch(label)]
    rest = [label for label in labels if label not in signs and label != "NA"]
    found = [label for label in rest if is_placeholder(label)]
    # Beside "+" a "-" is a grade, and "*" beside "**" a rating.
    is_scale = any(not any(map(str.isalnum, label)) for label in rest) or "**" in signs
    found += [sign for sign in signs if not is_scale or sign == "?"]
    # Among short codes in capitals, NA is Namibia or North America.
    codes = [label for label in rest if re.fullmatch("[A-Z]{2,5}", label) and label not in _ANSWERS]
    if "NA" in labels and 2 * len(codes) <= len(rest):
        found.append("NA")
    return found

"""Laying out SQL text, and the names that a query gives to its own parts."""

import re
from collections.abc import Iterable, Mapping, Sequence

from engine.export.users_text import one_line

ROW = "t"  # a row of the user's table
READER = "_reader"  # constants that the cleaning steps share
STEP = "_step"  # the values that the previous cleaning step made
CLEANED = "_row"  # the row as the model takes it

# Databases limit how deep an expression may be, and a sum is as deep as it is long.
_TERMS_TOGETHER = 50


def indented(text: str) -> str:
    return "  " + text.replace("\n", "\n  ")


def nested(query: str) -> str:
    """Put a query or an expression in brackets, on lines of its own."""
    return f"(\n{indented(query)}\n)"


def comment(text: str) -> str:
    """Write a comment on one line, in which no user's text can end it or name a variable."""
    line = one_line(text)
    return "/* " + re.sub(r"(\*(?=/)|/(?=\*)|\$(?=[\w({])|\{(?=\{))", r"\1 ", line) + " */"


def select(items: Iterable[str], source: str = "") -> str:
    """Write a SELECT with one item on each line, and a FROM clause if there is a source."""
    listed = indented(",\n".join(items))
    return f"SELECT\n{listed}\nFROM {source}" if source else f"SELECT\n{listed}"


def named(values: Mapping[str, str]) -> list[str]:
    """Write the items of a SELECT, from expressions by their names."""
    return [f"{value} AS {name}" for name, value in values.items()]


def case(branches: Iterable[tuple[str, str]], otherwise: str = "NULL") -> str:
    """Write a CASE from pairs of a test and its result."""
    if not (lines := [f"WHEN {test} THEN {result}" for test, result in branches]):
        return otherwise
    if otherwise != "NULL":
        lines.append(f"ELSE {otherwise}")
    return "CASE\n" + indented("\n".join(lines)) + "\nEND"


def summed(terms: Sequence[str]) -> str:
    """Write the sum of the terms, in bracketed groups if there are many."""
    while len(terms) > _TERMS_TOGETHER:
        starts = range(0, len(terms), _TERMS_TOGETHER)
        terms = [f"({summed(terms[at : at + _TERMS_TOGETHER])})" for at in starts]
    return "\n+ ".join(terms) or "0"

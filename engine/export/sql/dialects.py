"""The SQL dialects: how each database writes names, literals and functions."""

import math
import re
import string
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from engine.data.cells.text import FLOAT_TEXT, PADDING
from engine.errors import InputError
from engine.export.sql.layout import READER, case

# Stands for a line break in a user's text until the query is laid out, so that none is indented.
LINE_BREAK = "\0"

_PADDING_CODES = [ord(character) for character in PADDING if character != "\0"]
_ISO_DATE = (
    "[0-9]{4}-[0-9]{2}-[0-9]{2}"
    "([ t][0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?(z|[-+][0-9]{2}(:?[0-9]{2})?)?)?"
)
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def glob_of(text: str) -> str:
    """Return a pattern for `Dialect.matches` that stands for exactly this text."""
    return re.sub(r"[.*?+(){}|$]", r"[\g<0>]", text)


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL has no way to write {text!r}.")
    return mark + text.replace(mark, mark * 2).replace("\n", LINE_BREAK) + mark


class Dialect:
    """Writes pieces of SQL for one database. The defaults suit at least two of the three."""

    title: str
    real: str
    true, false = "TRUE", "FALSE"
    greatest, position = "GREATEST", "STRPOS"
    padding = " || ".join(f"CHR({code})" for code in _PADDING_CODES)
    fence = ""  # keeps the planner from copying a subquery's values into each use of them
    allows_duplicate_columns = (
        True  # takes the first of two columns with one name, instead of failing
    )
    setup = ""  # a statement to run before the query

    def name(self, name: str) -> str:
        """Quote the name of a column or a table."""
        if not name:
            raise InputError("SQL has no way to write an empty name.")
        return _quoted(name, '"')

    def identity(self, name: str) -> str:
        """Return what the database compares to tell whether two names are the same."""
        return name.translate(_ASCII_LOWER)

    def shortened(self, name: str, ending: str = "") -> str:
        """Return the name and its ending, cut to fit the database."""
        return name + ending

    def text(self, text: str) -> str:
        """Write a string literal."""
        return _quoted(text, "'")

    def among(self, value: str, texts: Iterable[str]) -> str:
        """Test whether a value is one of these texts."""
        return f"{value} IN ({', '.join(map(self.text, texts))})"

    def among_lowered(self, value: str, texts: Iterable[str]) -> str:
        """Test a value in lower case. Each database has its own idea of case beyond ASCII."""
        literals = (
            self.text(t.lower()) if t.isascii() else f"LOWER({self.text(t)})" for t in texts
        )
        return f"{value} IN ({', '.join(dict.fromkeys(literals))})"

    def number(self, value: float) -> str:
        return repr(float(value))

    def exact(self, value: float) -> str:
        """Write a number that the database must read as the very same double."""
        return self.number(value)

    def label(self, label: Any) -> str:
        """Write a class label as a literal of its own type."""
        if isinstance(label, bool | np.bool_):
            return self.true if label else self.false
        if isinstance(label, int | np.integer):
            return str(label)
        return (
            self.number(float(label))
            if isinstance(label, float | np.floating)
            else self.text(str(label))
        )

    def as_real(self, value: str) -> str:
        return f"CAST({value} AS {self.real})"

    def as_text(self, cell: str) -> str:
        return f"CAST({cell} AS TEXT)"

    def date_as_text(self, cell: str) -> str:
        """Write a cell as text, in ISO form if it has a date type."""
        return self.as_text(cell)

    def trimmed(self, text: str) -> str:
        """Remove from both ends of a text the padding that the reader removes."""
        return f"TRIM({text}, {READER}.padding)"

    def number_to_read(self, cell: str) -> str:
        """Write a cell as trimmed text in lower case, unless that would round a stored number."""
        return f"LOWER({self.trimmed(self.as_text(cell))})"

    def is_text(self, cell: str) -> str:
        """Test whether a cell is stored as text."""
        raise NotImplementedError

    def is_number(self, value: str) -> str:
        """Test for a finite number as programs write it."""
        return self._matches_regex(value, FLOAT_TEXT.pattern)

    def matches(self, text: str, glob: str) -> str:
        """Test the whole text against a pattern of characters, classes in brackets, and `*`."""
        return self._matches_regex(text, re.sub(r"(?<!\[)\*", ".*", glob))

    def _matches_regex(self, text: str, regex: str) -> str:
        raise NotImplementedError

    def is_iso_date(self, text: str) -> str:
        """Test for an ISO date in lower case, with an optional time and zone."""
        return self._matches_regex(text, _ISO_DATE)

    def microseconds(self, iso_date: str) -> str:
        """Count the microseconds since 1970 in UTC."""
        is_zoned = self.matches(iso_date, "*:*[-+z]*")
        zoned, plain = (
            self._epoch(f"CAST(UPPER({iso_date}) AS {kind})")
            for kind in ("TIMESTAMPTZ", "TIMESTAMP")
        )
        return case([(is_zoned, zoned)], plain)

    def _epoch(self, timestamp: str) -> str:
        raise NotImplementedError

    def failure(self, message: str, detail: str) -> str:
        """Write a number whose evaluation stops the query with the message and the detail."""
        return self._raise(f"{self.text(message + ' ')} || {detail}")

    def _raise(self, text: str) -> str:
        raise NotImplementedError

    def lacks_columns(self, table: str, names: Sequence[str]) -> str:
        """Test that the table has none of these quoted names, which are then found outside it."""
        outside = ", ".join(f"'absent' AS {name}" for name in names)
        tests = (f"COALESCE({self.as_text(name)}, '') = 'absent'" for name in names)
        inner = f"SELECT {' AND '.join(tests)} FROM {table} LIMIT 1"
        return f"(SELECT ({inner}) FROM (SELECT {outside}) AS _outside)"


class SQLite(Dialect):
    """SQLite, which has no regular expressions, no date type and no way to raise an error."""

    title, real = "SQLite", "REAL"
    true, false = "1", "0"  # TRUE would mean a column of that name
    greatest, position = "MAX", "INSTR"
    padding = f"CHAR({', '.join(map(str, _PADDING_CODES))})"
    fence = " LIMIT -1 OFFSET 0"

    def exact(self, value: float) -> str:
        """Write more digits where SQLite might round a decimal to the wrong one of two doubles."""
        error_in_ulps = abs(Fraction(repr(float(value))) - Fraction(value)) / Fraction(
            math.ulp(value)
        )
        is_doubtful = error_in_ulps > (0.49 if 1e-9 < abs(value) < 1e15 else 0)
        # With an exponent, since SQLite would keep a long whole number as an exact integer.
        return f"{value:.18e}" if is_doubtful else self.number(value)

    def trimmed(self, text: str) -> str:
        """SUBSTR drops the NUL characters with which some programs pad text. TRIM cannot."""
        return super().trimmed(f"SUBSTR({text}, 1)")

    def number_to_read(self, cell: str) -> str:
        return f"CASE WHEN {self.is_text(cell)} THEN LOWER({self.trimmed(cell)}) ELSE {cell} END"

    def is_text(self, cell: str) -> str:
        return f"TYPEOF({cell}) = 'text'"

    def is_number(self, value: str) -> str:
        """Test by a comparison, which turns text into a number only if all of it is one."""
        return f"CAST({value} AS NUMERIC) = {value} AND ABS({value} + 0.0) < 9e999"

    def matches(self, text: str, glob: str) -> str:
        return f"{text} GLOB {self.text(glob)}"

    def is_iso_date(self, text: str) -> str:
        """Also test that the day exists, since SQLite takes 30 February for a day in March."""
        day = f"SUBSTR({text}, 1, 10)"
        return f"DATE(JULIANDAY({day})) = {day} AND JULIANDAY(UPPER({text})) > 0"

    def microseconds(self, iso_date: str) -> str:
        """Read the fraction of a second separately, since JULIANDAY keeps only milliseconds."""
        fraction = f"CAST('0' || SUBSTR({iso_date}, 20) AS REAL)"
        seconds = f"ROUND((JULIANDAY(UPPER({iso_date})) - 2440587.5) * 86400 - {fraction})"
        return f"({seconds} * 1000000 + ROUND({fraction} * 1000000))"

    def _raise(self, text: str) -> str:
        """Misuse the text as a JSON path, which SQLite then quotes in its error."""
        return f"JSON_EXTRACT('{{}}', {text})"


class DuckDB(Dialect):
    """DuckDB, which has regular expressions and a function that raises an error."""

    title, real = "DuckDB", "DOUBLE"

    def number(self, value: float) -> str:
        """Always write an exponent, since without one the literal would be a DECIMAL."""
        text = super().number(value)
        return text if "e" in text else f"{text}e0"

    def is_text(self, cell: str) -> str:
        return f"TYPEOF({cell}) = 'VARCHAR'"

    def _matches_regex(self, text: str, regex: str) -> str:
        return f"REGEXP_FULL_MATCH({text}, {self.text(regex)})"

    def _epoch(self, timestamp: str) -> str:
        return f"EPOCH_US({timestamp})"

    def _raise(self, text: str) -> str:
        return f"ERROR({text})"


class PostgreSQL(Dialect):
    """PostgreSQL, which cuts names at 63 bytes and refuses ambiguous column names."""

    title, real = "PostgreSQL", "DOUBLE PRECISION"
    fence = " OFFSET 0"
    allows_duplicate_columns = False
    setup = "SET jit = off;"  # compiling so long an expression takes far longer than running it
    _NAME_BYTES = 63

    def identity(self, name: str) -> str:
        return self.shortened(name)

    def shortened(self, name: str, ending: str = "") -> str:
        return name.encode()[: self._NAME_BYTES - len(ending)].decode(errors="ignore") + ending

    def text(self, text: str) -> str:
        """Escape backslashes explicitly, since a server may be set to read them as escapes."""
        quoted = super().text(text)
        return "E" + quoted.replace("\\", "\\\\") if "\\" in text else quoted

    def date_as_text(self, cell: str) -> str:
        """Convert through JSON, since a plain cast would follow the server's DateStyle."""
        return f"TO_JSONB({cell}) #>> '{{}}'"

    def trimmed(self, text: str) -> str:
        return f"B{super().trimmed(text)}"

    def is_text(self, cell: str) -> str:
        return f"JSONB_TYPEOF(TO_JSONB({cell})) = 'string'"

    def _matches_regex(self, text: str, regex: str) -> str:
        return f"{text} ~ {self.text(f'^{regex}$')}"

    def _epoch(self, timestamp: str) -> str:
        return f"EXTRACT(EPOCH FROM {timestamp}) * 1000000"

    def _raise(self, text: str) -> str:
        """Cast the text to a number, which fails with an error that quotes it."""
        return self.as_real(text)


DIALECTS = {"sqlite": SQLite(), "duckdb": DuckDB(), "postgresql": PostgreSQL()}


def dialect_named(name: str) -> Dialect:
    """Return the dialect of this name, in any case. Raise `InputError` if there is none."""
    key = {"postgres": "postgresql"}.get(str(name).lower(), str(name).lower())
    if key not in DIALECTS:
        raise InputError(f"dialect must be one of {', '.join(map(repr, DIALECTS))}, not {name!r}.")
    return DIALECTS[key]

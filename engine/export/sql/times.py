"""SQL that reads a cell as a date, a duration or a time of day.

SQLite cannot parse a date by a format. So each of the training file's formats is expanded into
patterns of fixed widths, such as one for 1/31/2024 and one for 10/31/2024, and each pattern
rearranges its text into an ISO date.
"""

import re
from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

from engine.data.cells.durations import SECONDS_IN
from engine.data.reading.formats import DAY_COUNT, ENGLISH_MONTHS
from engine.export.sql.dialects import Dialect, glob_of
from engine.export.sql.layout import case
from engine.export.sql.steps import ColumnSteps

_DIGIT, _SIXTY = "[0-9]", "[0-5][0-9]"
_MICROSECONDS_A_DAY = 86_400 * 10**6
_SPREADSHEET_1970 = 25_569
_MAX_PATTERNS = 200


class _Field(NamedTuple):
    """One way in which a part of a date can be written."""

    part: str
    glob: str
    width: int | None  # None for a fraction of a second, which can have any length
    value: Callable[[str], str] = str  # the ISO text of the part, from its text in the cell


def _one_or_two_digits(part: str) -> list[_Field]:
    return [_Field(part, _DIGIT * 2, 2), _Field(part, _DIGIT, 1, "'0' || {}".format)]


def _month_names() -> list[_Field]:
    def field(width: int) -> _Field:
        names = (
            f"WHEN '{n}' THEN '{at:02}'" for n, at in ENGLISH_MONTHS.items() if len(n) == width
        )
        value = f"CASE {{}} {' '.join(names)} ELSE '?' END"
        return _Field("month", "[a-z]" * width, width, value.format)

    return [field(width) for width in sorted(set(map(len, ENGLISH_MONTHS)))]


_CENTURY = "CASE WHEN {0} >= '69' THEN '19' ELSE '20' END || {0}"
_QUARTER = "CASE {} WHEN '1' THEN '01' WHEN '2' THEN '04' WHEN '3' THEN '07' ELSE '10' END"
_FIELDS = {
    "%Y": [_Field("year", _DIGIT * 4, 4)],
    "%y": [_Field("year", _DIGIT * 2, 2, _CENTURY.format)],
    "%m": _one_or_two_digits("month"),
    "%b": _month_names(),
    "%q": [_Field("month", "[1-4]", 1, _QUARTER.format)],
    "%d": _one_or_two_digits("day"),
    "%H": _one_or_two_digits("hour"),
    "%I": _one_or_two_digits("hour"),
    "%M": [_Field("minute", _SIXTY, 2)],
    "%S": [_Field("second", _SIXTY, 2)],
    "%f": [_Field("fraction", f"{_DIGIT}*", None, "'.' || {}".format)],
    "%p": [_Field("half", "[ap]", 1)],
    "%z": [
        _Field("zone", f"[-+]{_DIGIT * 2}:{_SIXTY}", 6),
        _Field(
            "zone",
            f"[-+]{_DIGIT * 2}{_SIXTY}",
            5,
            "SUBSTR({0}, 1, 3) || ':' || SUBSTR({0}, 4)".format,
        ),
        _Field("zone", f"[-+]{_DIGIT * 2}", 3, "{} || ':00'".format),
    ],
}


def can_repeat(date_format: str) -> bool:
    """Tell whether SQL can read dates of this format."""
    return date_format == DAY_COUNT or bool(_patterns(date_format))


def _patterns(date_format: str) -> list[tuple[_Field, ...]]:
    """List each way of writing a format. It has none if a field is unknown."""
    ways = []
    count = 1
    for token in re.findall(r"%.|[^%]+", date_format):
        literal = [_Field("", glob_of(token), len(token))]
        ways.append(_FIELDS.get(token, []) if token.startswith("%") else literal)
        count *= len(ways[-1])
    if date_format == "%Y%m%d":  # with nothing between them, the parts have their full widths
        return [tuple(fields[0] for fields in ways)]
    return list(product(*ways)) if count <= _MAX_PATTERNS and "%y" in date_format.lower() else []


def _part_texts(pattern: tuple[_Field, ...], text: str) -> Iterator[tuple[str, str]]:
    """Yield each part's name and ISO text. Parts after a fraction are found from the end."""
    start = 1
    left = sum(field.width or 0 for field in pattern)
    is_from_end = False
    for field in pattern:
        place = f"LENGTH({text}) - {left - 1}" if is_from_end else start
        width = field.width or f"LENGTH({text}) - {start - 1 + left}"
        yield field.part, field.value(f"SUBSTR({text}, {place}, {width})")
        start, left = start + (field.width or 0), left - (field.width or 0)
        is_from_end = is_from_end or not field.width


def _as_iso(pattern: tuple[_Field, ...], text: str) -> str:
    """Write an expression that rearranges a text of this pattern into an ISO date."""
    parts = {"month": "'01'", "day": "'01'", "minute": "'00'", "second": "'00'"}
    parts |= dict(_part_texts(pattern, text))
    pieces = [parts["year"], "'-'", parts["month"], "'-'", parts["day"]]
    if hour := parts.get("hour"):
        if half := parts.get("half"):
            # Adding 100 gives the hour its leading zero.
            added = f"CASE {half} WHEN 'p' THEN 112 ELSE 100 END"
            hour = f"SUBSTR(CAST(CAST({hour} AS INTEGER) % 12 + {added} AS TEXT), 2)"
        pieces += ["' '", hour, "':'", parts["minute"], "':'", parts["second"]]
    return " || ".join(pieces + [parts[part] for part in ("fraction", "zone") if part in parts])


def cleaned_date(column: ColumnSteps, cell: str) -> str:
    """Write a cell's date as days since 1970, or NULL for a missing value."""
    dialect, formats = column.dialect, column.written.formats
    text = column.bind(f"LOWER({dialect.trimmed(dialect.date_as_text(cell))})")
    patterns = [pattern for form in formats for pattern in _patterns(form)]
    # A fraction's pattern also matches a zone after it, so patterns with a zone come first.
    patterns.sort(key=lambda pattern: not any(field.part == "zone" for field in pattern))
    rewritten = {
        dialect.matches(text, "".join(field.glob for field in pattern)): _as_iso(pattern, text)
        for pattern in patterns
    }
    text = column.bind_case([*column.missing_branches(text), *rewritten.items()], text)
    branches = [(dialect.is_iso_date(text), _in_days(dialect, dialect.microseconds(text)))]
    if DAY_COUNT in formats:
        count = f"REPLACE({text}, ',', '.')"
        seconds = f"ROUND({dialect.as_real(count)} * 86400) - {_SPREADSHEET_1970 * 86_400}"
        is_count = dialect.matches(f"({count} || '.')", f"{_DIGIT * 5}[.]*")
        branches.append((f"{is_count} AND {dialect.is_number(count)}", f"({seconds}) / 86400"))
    return column.parsed(text, branches)


def _in_days(dialect: Dialect, microseconds: str) -> str:
    """Divide one double by another, as the engine does, so that both get the very same number."""
    return f"{dialect.as_real(microseconds)} / {dialect.number(_MICROSECONDS_A_DAY)}"


def with_colons(dialect: Dialect, text: str) -> str:
    """Write 18.00.00 as 18:00:00."""
    is_dotted = dialect.matches(text, f"*{_DIGIT}[.]{_SIXTY}[.]{_SIXTY}*")
    return f"CASE WHEN {is_dotted} THEN REPLACE({text}, '.', ':') ELSE {text} END"


def clock_seconds(dialect: Dialect, text: str) -> tuple[str, str]:
    """Write a test for hours, minutes and perhaps seconds and am or pm, and their seconds."""
    digits = f"RTRIM({text}, ' apm')"
    colon = f"{dialect.position}({text}, ':')"
    rest = f"SUBSTR({digits}, {colon} + 1)"
    endings = _SIXTY, f"{_SIXTY}:{_SIXTY}", f"{_SIXTY}:{_SIXTY}[.]{_DIGIT}*"
    tests = [
        dialect.matches(text, f"{_DIGIT}*:*"),
        f"NOT {dialect.matches(digits, '*[^0-9:.]*')}",
        f"({' OR '.join(dialect.matches(rest, ending) for ending in endings)})",
    ]
    hours = f"CAST(SUBSTR({text}, 1, {colon} - 1) AS BIGINT)"
    halves = [
        (dialect.matches(text, "*am"), f"{hours} % 12"),
        (dialect.matches(text, "*pm"), f"{hours} % 12 + 12"),
    ]
    minutes, seconds = f"SUBSTR({rest}, 1, 2)", f"'0' || SUBSTR({rest}, 4)"
    total = f"{case(halves, hours)} * 3600 + {dialect.as_real(minutes)} * 60"
    return "\n  AND ".join(tests), f"{total} + {dialect.as_real(seconds)}"


def cleaned_duration(column: ColumnSteps, cell: str) -> str:
    """Read a count of days or of another unit, then a clock time with its own sign."""
    dialect = column.dialect
    text = column.bind(f"LOWER({dialect.trimmed(dialect.as_text(cell))})")
    counts, clocks = [], []
    for unit, length in SECONDS_IN.items():
        place = f"{dialect.position}({text}, ' {unit}')"
        count = f"SUBSTR({text}, 1, {place} - 1)"
        scaled = case([(dialect.is_number(count), f"{dialect.as_real(count)} * {length}")])
        rest = f"LTRIM(SUBSTR({text}, {place} + {len(unit) + 1}), 's, ')"
        counts.append((f"{place} > 0", scaled))
        clocks.append((f"{place} > 0", f"COALESCE(NULLIF({rest}, ''), '0:00')"))
    clock = case(clocks, with_colons(dialect, text))
    text, count, clock = column.bind_all(text, case(counts, "0"), clock)
    is_clock, seconds = clock_seconds(dialect, f"LTRIM({clock}, '+-')")
    sign = f"CASE WHEN {dialect.matches(clock, '-*')} THEN -1 ELSE 1 END"
    days = _in_days(dialect, f"ROUND(({count} + {sign} * ({seconds})) * 1000000)")
    return column.parsed(text, [(f"{count} IS NOT NULL AND {is_clock}", days)])

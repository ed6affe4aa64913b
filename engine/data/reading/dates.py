"""Parsing a column of dates. The whole column decides whether the day or the month comes first."""

import re
from collections import Counter
from contextlib import suppress

import numpy as np
import pyarrow as pa

from engine.data.cells.dates import WrittenDate, date_from_number, written_date
from engine.data.cells.numbers import looks_like_number
from engine.data.reading.formats import written_dates
from engine.data.reading.grid import Cells, coded, sample_of
from engine.data.reading.notes import Note, quote
from engine.data.reading.numbers import Parsed


def looks_like_date(cell: str) -> bool:
    written = written_date(cell)
    return bool(written and (written.moment(True) or written.moment(False)))


def looks_like_value(cell: str) -> bool:
    """Tell whether a cell is a number or a date, rather than a word."""
    return looks_like_number(cell) or looks_like_date(cell)


def are_seasons(cells: list[str]) -> bool:
    """Tell whether the cells are pairs of years, such as 2008-09 and 2009-10, and not months."""
    pairs = [re.fullmatch(r"(\d{4})[-/](\d\d)", cell) for cell in cells]
    return all(pair and (int(pair[1]) + 1) % 100 == int(pair[2]) for pair in pairs)


def _iso_dates(cells: Cells) -> Parsed | None:
    """Convert a column of ISO dates quickly with Arrow, or return None if it is not one."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            cells[:50].cast(pa.timestamp("us", zone))  # try a few first: failing on all is slow
            values = np.array(cells.cast(pa.timestamp("us", zone)).cast(pa.timestamp("us")))
            if not zone:
                return Parsed(values, Counter())
            forms = written_dates(sample_of(cells), None, ())
            return Parsed(values, Counter(), [_ZONE_NOTE], written=forms)
    return None


_ZONE_NOTE = Note("times with a time zone were converted to UTC.")


def parse_dates(
    cells: Cells, day_first: bool | None, leans_day_first: bool, from_numbers: bool
) -> Parsed:
    """Parse a column as dates.

    If `day_first` is None the cells decide the order, and `leans_day_first` breaks a tie. With
    `from_numbers`, years, 20240131 and a spreadsheet's day counts are dates too.
    """
    if not from_numbers and (iso := _iso_dates(cells)):
        return iso
    texts, codes, counts = coded(cells)
    written = [
        written_date(text) or (date_from_number(text) if from_numbers else None) for text in texts
    ]
    ambiguous = {
        text: one for text, one in zip(texts, written, strict=True) if one and one.day_first is None
    }
    notes: list[Note] = []
    if ambiguous and day_first is None:
        day_first, notes = _decide_order(ambiguous, leans_day_first)
    moments = [one.moment(bool(day_first)) if one else None for one in written]
    unread = Counter({t: c for t, c, m in zip(texts, counts, moments, strict=True) if m is None})
    if any(one and one.is_zoned for one in written):
        notes.append(_ZONE_NOTE)
    if any(one and one.is_short_year for one in written):
        notes.append(Note("two-digit years were read as 1969 to 2068.", is_warning=True))
    values = np.array(pa.array([*moments, None], pa.timestamp("us")))[codes]
    forms = written_dates(texts, day_first, unread)
    return Parsed(values, unread, notes, day_first=day_first, written=forms)


def _decide_order(
    ambiguous: dict[str, WrittenDate], leans_day_first: bool
) -> tuple[bool, list[Note]]:
    """Decide whether the day comes first, with a warning if the cells do not prove it."""
    days = [text for text, one in ambiguous.items() if one.first > 12 >= one.then]
    months = [text for text, one in ambiguous.items() if one.then > 12 >= one.first]
    if days and months:
        day_first = len(days) >= len(months)
        problem = f"{quote(days[0])} has the day first, and {quote(months[0])} the month."
    elif days or months:
        return bool(days), []
    else:
        # A part that is always 1 is the day of a monthly series.
        firsts, thens = (
            {getattr(one, part) for one in ambiguous.values()} for part in ("first", "then")
        )
        example = next(
            (text for text, one in ambiguous.items() if one.first != one.then),
            next(iter(ambiguous)),
        )
        day_first = firsts == {1} or (thens != {1} and (leans_day_first or "/" not in example))
        problem = f"no date shows whether the day or the month comes first, as in {quote(example)}."
    text = (
        f"{problem} The {'day' if day_first else 'month'} was taken as first. If that is wrong, "
        "set the date order."
    )
    return day_first, [Note(text, is_warning=True)]

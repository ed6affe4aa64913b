"""Dates in their usual spellings. Day or month first is decided by the whole column."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from engine.data.reading.grid import Cells, coded
from engine.data.reading.notes import Note, quote
from engine.data.reading.numbers import PLAIN, Parsed, looks_like_number

# In English, German, French, Spanish, Italian, Portuguese and Dutch, without accents.
_MONTH_NAMES = (
    "january januar janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz mars marzo marco maart mrt mrz",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_MONTHS = {
    spelling: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for spelling in (name, name[:3], name[:4])
    if spelling != "jui"
}
_NAME, _DAY, _YEAR = (
    r"(?P<name>[a-z]{3,10})\.?",
    r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?",
    r"(?P<year>\d{4}|\d\d)",
)
_TIME = (
    r"(?:(?:[t:]|,? | at )(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap])?(?:\.?m\.?)? ?(?P<zone>z|utc|gmt)?"
    r"(?:(?P<offset>[+-]\d\d?):?(?P<offset_minutes>\d\d)?)?)?"
)
_SPELLINGS = [
    re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{date}{_TIME}")
    for date in (
        r"(?P<year>\d{4})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)[日.]?",
        rf"(?P<first>\d\d?)[-/](?P<then>\d\d?)[-/]{_YEAR}",
        rf"(?P<first>\d\d?)\. ?(?P<then>\d\d?)\. ?{_YEAR}",
        rf"{_DAY}[-/ ]?(?:de |of )?{_NAME},?[-/ ]?(?:de )?{_YEAR}",
        rf"{_NAME}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}",
        rf"(?P<year>\d{{4}})[-/ ]{_NAME}[-/ ]{_DAY}",
        rf"{_NAME}[-/ ]{_YEAR}",
        r"(?P<year>\d{4})[- ]?q(?P<quarter>[1-4])",
        r"q(?P<quarter>[1-4])[- /](?P<year>\d{4})",
        r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
        r"(?P<month>\d\d?)/(?P<year>(?:19|20)\d\d)",
    )
]
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


class _Written(NamedTuple):
    year: int
    first: int
    then: int
    day_first: bool | None  # None when the spelling does not say
    time: timedelta  # since midnight, in UTC if a zone was given
    is_zoned: bool = False
    is_short_year: bool = False

    def moment(self, day_first: bool) -> datetime | None:
        is_day_first = day_first if self.day_first is None else self.day_first
        day, month = (self.first, self.then) if is_day_first else (self.then, self.first)
        with suppress(ValueError, OverflowError):
            return datetime(self.year, month, day) + self.time
        return None


def _read(cell: str) -> _Written | None:
    if not 6 <= len(cell) <= 60 or PLAIN.fullmatch(cell) or not re.search(r"\d\d", cell):
        return None
    text = "".join(c for c in unicodedata.normalize("NFKD", cell) if not unicodedata.combining(c))
    text = " ".join(text.lower().split())
    if not (found := next(filter(None, (one.fullmatch(text) for one in _SPELLINGS)), None)):
        return None
    parts = found.groupdict()
    hour, minute = int(parts["hour"] or 0), int(parts["minute"] or 0)
    seconds = float((parts["second"] or "0").replace(",", "."))
    if hour > 24 or minute > 59 or seconds >= 61:
        return None
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "p")
    if offset := parts["offset"]:
        hour, minute = (
            hour - int(offset),
            minute - int(offset[0] + (parts["offset_minutes"] or "0")),
        )
    year, is_short = int(parts["year"]), len(parts["year"]) == 2
    year += is_short * (1900 if year >= 69 else 2000)
    rest = (
        timedelta(hours=hour, minutes=minute, seconds=seconds),
        bool(parts["zone"] or offset),
        is_short,
    )
    if "first" in parts:
        return _Written(year, int(parts["first"]), int(parts["then"]), None, *rest)
    if "quarter" in parts:
        return _Written(year, 1, 3 * int(parts["quarter"]) - 2, True, *rest)
    month = _MONTHS.get(parts["name"], 0) if "name" in parts else int(parts["month"])
    return _Written(year, int(parts.get("day", 1)), month, True, *rest)


def _read_number(cell: str) -> _Written | None:
    """20240131, a bare year, or a spreadsheet's count of days."""
    if re.fullmatch(r"\d{8}", cell):
        return _Written(int(cell[:4]), int(cell[6:]), int(cell[4:6]), True, timedelta())
    if re.fullmatch(r"[12]\d{3}", cell):
        return _Written(int(cell), 1, 1, True, timedelta())
    if re.fullmatch(r"\d{5}([.,]\d+)?", cell):
        since = timedelta(seconds=round(float(cell.replace(",", ".")) * 86_400))
        return _Written(_SPREADSHEET_EPOCH.year, 30, 12, True, since)
    return None


def looks_like_date(cell: str) -> bool:
    written = _read(cell)
    return bool(written and (written.moment(True) or written.moment(False)))


def looks_like_value(cell: str) -> bool:
    """A number or a date, as against a word."""
    return looks_like_number(cell) or looks_like_date(cell)


def are_seasons(cells: list[str]) -> bool:
    """2008-09 and 2009-10 are pairs of years, not months."""
    pairs = [re.fullmatch(r"(\d{4})[-/](\d\d)", cell) for cell in cells]
    return all(pair and (int(pair[1]) + 1) % 100 == int(pair[2]) for pair in pairs)


def _iso_dates(cells: Cells) -> Parsed | None:
    """The quick way, for a column that a program wrote."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            cells[:50].cast(pa.timestamp("us", zone))  # failing on a whole column is slow
            values = np.array(cells.cast(pa.timestamp("us", zone)).cast(pa.timestamp("us")))
            return Parsed(values, Counter(), [_ZONE_NOTE] if zone else [])
    return None


_ZONE_NOTE = Note("times with a time zone were converted to UTC.")


def parse_dates(
    cells: Cells, day_first: bool | None, leans_day_first: bool, from_numbers: bool
) -> Parsed:
    if not from_numbers and (iso := _iso_dates(cells)):
        return iso
    texts, codes, counts = coded(cells)
    written = [_read(text) or (_read_number(text) if from_numbers else None) for text in texts]
    unsure = {
        text: one for text, one in zip(texts, written, strict=True) if one and one.day_first is None
    }
    notes: list[Note] = []
    if unsure and day_first is None:
        day_first, notes = _decide_order(unsure, leans_day_first)
    moments = [one.moment(bool(day_first)) if one else None for one in written]
    unread = Counter({t: c for t, c, m in zip(texts, counts, moments, strict=True) if m is None})
    if any(one and one.is_zoned for one in written):
        notes.append(_ZONE_NOTE)
    if any(one and one.is_short_year for one in written):
        notes.append(Note("two-digit years were read as 1969 to 2068.", is_doubt=True))
    values = np.array(pa.array([*moments, None], pa.timestamp("us")))[codes]
    return Parsed(values, unread, notes, day_first=day_first)


def _decide_order(unsure: dict[str, _Written], leans_day_first: bool) -> tuple[bool, list[Note]]:
    days = [text for text, one in unsure.items() if one.first > 12 >= one.then]
    months = [text for text, one in unsure.items() if one.then > 12 >= one.first]
    if days and months:
        day_first = len(days) >= len(months)
        problem = f"{quote(days[0])} has the day first, and {quote(months[0])} the month."
    elif days or months:
        return bool(days), []
    else:
        # A part that is always 1 is the day of a monthly series.
        firsts, thens = (
            {getattr(one, part) for one in unsure.values()} for part in ("first", "then")
        )
        example = next(
            (text for text, one in unsure.items() if one.first != one.then), next(iter(unsure))
        )
        day_first = firsts == {1} or (thens != {1} and (leans_day_first or "/" not in example))
        problem = f"no date shows whether the day or the month comes first, as in {quote(example)}."
    text = (
        f"{problem} The {'day' if day_first else 'month'} was taken as first. If that is wrong, "
        "set the date order."
    )
    return day_first, [Note(text, is_doubt=True)]

"""Reading one cell as a date, in any of the usual spellings."""

from __future__ import annotations

import re
import unicodedata
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from engine.data.cells.numbers import PLAIN

# In English, German, French, Spanish, Italian, Portuguese and Dutch, without accents.
MONTH_NAMES = (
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
MONTHS = {
    spelling: number
    for number, names in enumerate(MONTH_NAMES, 1)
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
_DATE_SPELLINGS = [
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


class WrittenDate(NamedTuple):
    """Holds the parts of a date, before it is known whether the day or the month comes first."""

    year: int
    first: int  # the day or the month
    then: int  # the other of the two
    day_first: bool | None  # None when the spelling does not say
    time: timedelta  # since midnight, in UTC if a zone was given
    is_zoned: bool = False
    is_short_year: bool = False

    def moment(self, day_first: bool) -> datetime | None:
        """Return the date and time, or None if there is no such date.

        `day_first` is used only if the spelling leaves the order open.
        """
        is_day_first = day_first if self.day_first is None else self.day_first
        day, month = (self.first, self.then) if is_day_first else (self.then, self.first)
        with suppress(ValueError, OverflowError):
            return datetime(self.year, month, day) + self.time
        return None


def match_date(cell: str) -> re.Match[str] | None:
    """Find the parts of a date in the cell, once it is in lower case and without accents."""
    if not 6 <= len(cell) <= 60 or PLAIN.fullmatch(cell) or not re.search(r"\d\d", cell):
        return None
    text = "".join(c for c in unicodedata.normalize("NFKD", cell) if not unicodedata.combining(c))
    text = " ".join(text.lower().split())
    return next(filter(None, (one.fullmatch(text) for one in _DATE_SPELLINGS)), None)


def written_date(cell: str) -> WrittenDate | None:
    """Read a date in any of its usual spellings, or return None."""
    if not (found := match_date(cell)):
        return None
    parts = found.groupdict()
    hour, minute = int(parts["hour"] or 0), int(parts["minute"] or 0)
    seconds = float((parts["second"] or "0").replace(",", "."))
    if hour > 24 or minute > 59 or seconds >= 61:
        return None
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"] == "p" else 0)
    if offset := parts["offset"]:
        hour -= int(offset)
        minute -= int(offset[0] + (parts["offset_minutes"] or "0"))
    year, is_short = int(parts["year"]), len(parts["year"]) == 2
    if is_short:
        year += 1900 if year >= 69 else 2000
    rest = (
        timedelta(hours=hour, minutes=minute, seconds=seconds),
        bool(parts["zone"] or offset),
        is_short,
    )
    if "first" in parts:
        return WrittenDate(year, int(parts["first"]), int(parts["then"]), None, *rest)
    if "quarter" in parts:
        return WrittenDate(year, 1, 3 * int(parts["quarter"]) - 2, True, *rest)
    month = MONTHS.get(parts["name"], 0) if "name" in parts else int(parts["month"])
    return WrittenDate(year, int(parts.get("day", 1)), month, True, *rest)


def date_from_number(cell: str) -> WrittenDate | None:
    """Read 20240131, a bare year, or a spreadsheet's count of days."""
    if re.fullmatch(r"\d{8}", cell):
        return WrittenDate(int(cell[:4]), int(cell[6:]), int(cell[4:6]), True, timedelta())
    if re.fullmatch(r"[12]\d{3}", cell):
        return WrittenDate(int(cell), 1, 1, True, timedelta())
    if re.fullmatch(r"\d{5}([.,]\d+)?", cell):
        since = timedelta(seconds=round(float(cell.replace(",", ".")) * 86_400))
        return WrittenDate(_SPREADSHEET_EPOCH.year, 30, 12, True, since)
    return None

"""Reading one cell as a time of day or a duration, as programs and databases write them."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import timedelta

SECONDS_IN = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}

_CLOCK = re.compile(
    r"(\d\d?)(?::([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?|\.([0-5]\d)\.([0-5]\d))(?: ?([apAP])[mM])?"
)
_DURATION = re.compile(
    rf"(?:(?P<count>-?\d+(?:\.\d+)?) (?P<unit>{'|'.join(SECONDS_IN)})s?,? ?)?"
    r"(?:(?P<sign>[-+]?)(?P<hours>\d+):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?)?"
)


def seconds_of_day(label: str) -> float | None:
    """Return the seconds since midnight of a time such as 9:30, 18.00.00 or 7:05 PM."""
    if not (found := _CLOCK.fullmatch(label)):
        return None
    hour, minute, second = int(found[1]), found[2] or found[4], found[3] or found[5] or 0
    if found[6]:
        hour = hour % 12 + (12 if found[6] in "pP" else 0)
    return 3600 * hour + 60 * int(minute) + float(second)


def read_duration(cell: str) -> timedelta | None:
    """Read "3 days 02:00:00", "36:00", "1.5 hours" or a time of day, or return None.

    A bare number is not a duration, because it has no unit.
    """
    if (seconds := seconds_of_day(cell)) is not None:
        return timedelta(seconds=seconds)
    if not (cell and (found := _DURATION.fullmatch(cell.lower()))):
        return None
    count, hours, minutes, seconds = (
        float(found[part] or 0) for part in ("count", "hours", "minutes", "seconds")
    )
    clock = (3600 * hours + 60 * minutes + seconds) * (-1 if found["sign"] == "-" else 1)
    with suppress(OverflowError):
        return timedelta(seconds=count * SECONDS_IN[found["unit"] or "day"] + clock)
    return None

"""Shortens a set of names so that they still differ, and puts calendar names in their order."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from engine.data.cells.dates import MONTHS

_WEEKDAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WEEKDAYS = {
    name[:length]: number
    for number, name in enumerate(_WEEKDAY_NAMES)
    for length in range(2, len(name) + 1)
}


def short_names(names: Sequence[str], longest: int) -> list[str]:
    """Cut names to about `longest` characters, and never two different ones to the same text.

    A name loses its middle. If that is where it differs from another, that part is kept instead.
    If even that fails, the name stays whole.
    """
    short = {name: _without_middle(name, longest) for name in names}
    alike = defaultdict(list)
    for name, text in short.items():
        alike[text].append(name)
    for group in alike.values():
        if len(group) > 1:
            letters = enumerate(zip(*group, strict=False))
            shortest = min(map(len, group))
            shared = next((at for at, ones in letters if len(set(ones)) > 1), shortest)
            short |= {name: _around(name, shared, longest) for name in group}
    while len(counts := Counter(short.values())) < len(short):
        short = {name: name if counts[text] > 1 else text for name, text in short.items()}
    return [short[name] for name in names]


def _without_middle(name: str, longest: int) -> str:
    if len(name) <= longest:
        return name
    tail = longest // 3
    return f"{name[: longest - 1 - tail].rstrip()}…{name[len(name) - tail :].lstrip()}"


def _around(name: str, place: int, longest: int) -> str:
    """Keep a name's beginning, and the part from the start of the word that `place` is in."""
    if len(name) <= longest:
        return name
    head = longest // 3
    room = longest - head - 2
    start = place
    while start > max(head, place - room // 2) and name[start - 1].isalnum():
        start -= 1
    rest = name[start:] if len(name) - start <= room + 1 else f"{name[start : start + room]}…"
    return f"{name[:head].rstrip()}…{rest}"


def calendar_places(names: Sequence[str]) -> list[int] | None:
    """Return each name's place in the year or the week, if all are months or all are weekdays."""
    for places in (MONTHS, _WEEKDAYS):
        if all(name.casefold().rstrip(".") in places for name in names):
            return [places[name.casefold().rstrip(".")] for name in names]
    return None

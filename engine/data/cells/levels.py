"""Finding the level that a cell means, however a spreadsheet or a library has retyped it."""

from __future__ import annotations

import re
import struct
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from engine.data.cells.durations import seconds_of_day
from engine.data.cells.numbers import written_number
from engine.data.cells.text import FLOAT_TEXT, PADDING, TRUTH_WORDS

_ANSWER_WORDS = {"yes": True, "no": False}
_ANSWER_LETTERS = {"t": True, "f": False, "y": True, "n": False}
_DIGIT_TRUTHS = {"1": True, "0": False, "1.0": True, "0.0": False}
_MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)([ T]00:00:00)?")
_EXACT_INTEGERS = 2**53


def tidy_label(label: str) -> str:
    """Return the label with single spaces and composed accents."""
    return " ".join(unicodedata.normalize("NFC", label).split())


def label_key(label: str) -> str:
    """Return what is left of a label when case, spacing and a final full stop are ignored."""
    return unicodedata.normalize("NFKC", tidy_label(label)).casefold().removesuffix(".") or label


class LevelMatcher:
    """Matches cells to a category's levels.

    An exact match is tried first. Next comes the same text in another case or spacing, unless
    `merge` is false, and then the same truth value, date, time or number in another form. A form
    that two levels share matches neither. With `takes_codes`, and if no level is a number, a
    level's position matches it too.
    """

    def __init__(
        self, levels: Sequence[str], merge: bool = True, takes_codes: bool = False
    ) -> None:
        self.levels, self._exact = levels, set(levels)
        self._merge = merge
        self._takes_codes = takes_codes

    def match(self, cell: str) -> str | None:
        """Return the cell's level, or None if it has none."""
        if cell in self._exact:
            return cell
        text = cell.strip(PADDING)
        level = self.by_text.get(text, self.by_key.get(label_key(text)))
        if level is None and FLOAT_TEXT.fullmatch(text):
            return self.by_number.get(float(text))
        return level

    @cached_property
    def by_text(self) -> dict[str, str]:
        """Maps each level's text, with and without its padding, to the level."""
        padded = _unambiguous((level.strip(PADDING), level) for level in self.levels)
        return padded | {level: level for level in self.levels}

    @cached_property
    def by_key(self) -> dict[str, str]:
        """Maps the `label_key` of each other spelling of a level to the level."""
        keys = [(label_key(text), level) for text, level in self.by_text.items()]
        others = [(other, level) for key, level in keys for other in _other_spellings(key)]
        retyped = _unambiguous([*others, *_truth_spellings(keys)])
        return retyped | _unambiguous(keys) if self._merge else retyped

    @cached_property
    def by_number(self) -> dict[float, str]:
        """Maps each number that a spreadsheet would turn a level into back to the level."""
        pairs = [
            (number, level) for text, level in self.by_text.items() for number in _numbers(text)
        ]
        if self._takes_codes and not pairs:
            return {float(code): level for code, level in enumerate(self.levels)}
        return _unambiguous(pairs)


def _unambiguous(pairs: Iterable[tuple[Any, str]]) -> dict[Any, str]:
    """Map each key to its level, leaving out keys that belong to more than one level."""
    found: dict[Any, set[str]] = {}
    for key, level in pairs:
        found.setdefault(key, set()).add(level)
    return {key: levels.pop() for key, levels in found.items() if len(levels) == 1}


def _truth_spellings(keys: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Yield each other way of writing a level that means true or false, with that level."""
    words = TRUTH_WORDS | _ANSWER_WORDS
    signs = words | _ANSWER_LETTERS | _DIGIT_TRUTHS
    # Letters and digits count only if every level is a truth value: F beside M is not one, and
    # neither is 1 beside 2.
    words = signs if all(key in signs for key, _ in keys) else words
    for key, level in keys:
        yield from ((word, level) for word, truth in words.items() if truth is words.get(key))


def _other_spellings(key: str) -> list[str]:
    """List how a level is written once it has been stored as a date, a time or a decimal."""
    if day := _MIDNIGHT.fullmatch(key.upper()):
        return [day[1], f"{day[1]} 00:00:00", f"{day[1]}t00:00:00"]
    if (seconds := seconds_of_day(key)) is not None and seconds % 1 == 0:
        hour, minute, second = int(seconds // 3600), int(seconds % 3600 // 60), int(seconds % 60)
        starts = f"{hour}:{minute:02}", f"{hour:02}:{minute:02}"
        ends = [f":{second:02}"] if second else [":00", ""]
        return [start + end for start in starts for end in ends]
    return [key.replace(".", ",")] if re.fullmatch(r"-?\d+\.\d+", key) else []


def _numbers(text: str) -> list[float]:
    """List the numbers that a level becomes in 64 bits, 32 bits or a spreadsheet's 15 digits."""
    written = written_number(text, ".") or written_number(text, ",")
    if not written or written.unit or abs(written.value) >= _EXACT_INTEGERS:
        return []
    if (value := written.value).is_integer():
        return [value]
    (single,) = struct.unpack("f", struct.pack("f", value))
    found = [value, single, *([float(f"{value:.7g}")] if single == value else [])]
    return [
        variant
        for number in found
        for variant in (number, float(f"{number:.15g}"))
        if not variant.is_integer()
    ]

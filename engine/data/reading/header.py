"""Which of a grid's first rows is its header.

The later of those rows show what each column holds. A header has words where they have numbers
or dates, and labels that never recur where theirs do.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

import numpy as np

from engine.data.cells.text import is_missing_word
from engine.data.reading.dates import looks_like_date, looks_like_value
from engine.data.reading.grid import CellGrid

Row = Sequence[str]

_ROWS_STUDIED = 100
_MOST_TITLE_ROWS = 40
_COLUMNS_STUDIED = 80
_RULED = re.compile(r"[-=:+ ]*")


class _Evidence(NamedTuple):
    words: int  # in the columns of numbers and dates
    values: int
    new: int  # in the columns of recurring labels
    recurring: int

    @property
    def is_all_names(self) -> bool:
        return not (self.values or self.recurring) and (self.words > 0 or self.new > 1)


def _is_value(cell: str) -> bool:
    return looks_like_value(cell.lstrip("<>≤≥~ "))


class FirstRows:
    def __init__(self, grid: CellGrid) -> None:
        self._lines = grid.lines
        rows = grid.rows(0, _ROWS_STUDIED)
        self.rows = [row[:_COLUMNS_STUDIED] for row in rows]
        self._fills = [sum(map(bool, row)) for row in self.rows]
        self._counts = [Counter(filter(None, cells)) for cells in zip(*self.rows, strict=True)]
        later = slice(min(len(rows) // 2, _MOST_TITLE_ROWS), _MOST_TITLE_ROWS + 20)
        self._usual_fill = float(np.median(self._fills[later]))
        self._typed = []
        for cells in zip(*self.rows[later], strict=True):
            values = [_is_value(cell) for cell in cells if cell and not is_missing_word(cell)]
            self._typed.append(2 * sum(values) > len(values))

    def _typed_cells(self, at: int) -> list[str]:
        cells = zip(self.rows[at], self._typed, strict=True)
        return [cell for cell, typed in cells if typed and cell and not is_missing_word(cell)]

    def _evidence(self, at: int) -> _Evidence:
        values = list(map(_is_value, self._typed_cells(at)))
        # A file joined from several repeats its header whole.
        copies = 1 if all(values) else self.rows.count(self.rows[at])
        recurs = [
            counts[cell] > copies
            for cell, counts, typed in zip(self.rows[at], self._counts, self._typed, strict=True)
            if cell and not typed and counts.total() > 1.3 * len(counts)
        ]
        return _Evidence(values.count(False), sum(values), recurs.count(False), sum(recurs))

    def _is_full(self, at: int) -> bool:
        return 2 * self._fills[at] > self._usual_fill

    def _span(self, at: int) -> int:
        return max((place for place, cell in enumerate(self.rows[at], 1) if cell), default=0)

    def first_full_row(self) -> int:
        """Past comments, rows that a blank line sets apart, and rows that are mostly empty."""
        start, last = 0, min(len(self.rows) - 1, _MOST_TITLE_ROWS)
        for at in range(1, last):
            is_apart = self._lines[at] > self._lines[at - 1] + 1
            follows_comments = all(row[0].startswith("#") for row in self.rows[:at])
            if is_apart and max(map(self._span, range(at))) < self._span(at):
                start = at
            elif (is_apart and at < 6) or (follows_comments and self.rows[at][0][:1] != "#"):
                is_second_table = any(self._evidence(row).recurring for row in range(at))
                start = at if self._evidence(at).is_all_names and not is_second_table else start
        return next((at for at in range(start, last + 1) if self._is_full(at)), start)

    def find_header(self, known_names: Collection[str]) -> tuple[int | None, bool]:
        """The header's place, if there is one, and whether it is beyond doubt."""
        for at, row in enumerate(self.rows[:_MOST_TITLE_ROWS]):
            if 2 * sum(cell in known_names for cell in row) > self._fills[at] > 1:
                return at, True
        first = data = self.first_full_row()
        while data < len(self.rows) - 1 and not self._is_data(data):
            data += 1
        if above := [at for at in range(first, data) if self._is_full(at)]:
            # The row that names most columns; of equals, one after a blank line, or the first.
            block = self._lines[: len(self.rows)] - np.arange(len(self.rows))
            return max(above, key=lambda at: (len(set(self.rows[at]) - {""}), block[at], -at)), True
        words, values, new, recurring = self._evidence(first)
        if not values:
            return (None, True) if recurring > new + 2 * words else (first, words + new > 0)
        if words > recurring or self._is_a_series(first):
            return first, words + new > 0 or values > 2
        return (first, False) if new > values and not recurring else (None, True)

    def _is_data(self, at: int) -> bool:
        words, values, new, recurring = self._evidence(at)
        # Details such as "Rows,6" are narrower than the table, and end at its header.
        wide = at + int(np.argmax([fill >= self._usual_fill for fill in self._fills[at:]]))
        if wide > at and not recurring and self._evidence(wide).is_all_names:
            return False
        if self._is_ruled(at):
            return False
        return values + recurring > words or (not words and (new > 0 or not any(self._typed)))

    def _is_a_series(self, at: int) -> bool:
        """Whether the row holds years, dates or even steps, where the next rows do not."""

        def is_series(row: int) -> bool:
            cells = self._typed_cells(row)
            if cells and all(map(looks_like_date, cells)):
                return True
            if not cells or not all(cell.isdecimal() and len(cell) < 9 for cell in cells):
                return False
            numbers = list(map(int, cells))
            steps = {b - a for a, b in pairwise(numbers)}
            is_even = (
                len(steps) == 1 and min(steps) > 0 and (len(cells) > 2 or not self.rows[row][0])
            )
            return is_even or all(1800 < number < 2200 for number in numbers)

        below = [is_series(row) for row in range(at + 1, min(at + 9, len(self.rows)))]
        return is_series(at) and 2 * sum(below) < len(below)

    def _is_ruled(self, at: int) -> bool:
        return bool(_RULED.fullmatch("".join(self.rows[at]))) and "--" in "".join(self.rows[at])

    def _starts_blank(self, at: int) -> bool:
        """Whether this row alone leaves the first column empty."""
        return not self.rows[at][0] and all(row[0] for row in self.rows[at + 1 :])

    def has_labels(self, at: int) -> bool:
        cells = zip(self.rows[at], self._typed, strict=True)
        return any(cell for cell, typed in cells if not typed) and not self._is_ruled(at)

    def has_subheadings(self, header: int) -> bool:
        """Whether the next row names columns that the header leaves to a group's name."""
        if header + 2 >= len(self.rows):
            return False
        above, below = self.rows[header : header + 2]
        fills_holes = any(name and not group for group, name in zip(above, below, strict=True))
        starts_alike = bool(above[0]) and (self._starts_blank(header + 1) or above[0] == below[0])
        return fills_holes and starts_alike and not self._evidence(header + 1).recurring

    def further_header_rows(self, header: int) -> list[int]:
        """Units, descriptions and ruled lines."""

        def belongs(at: int) -> bool:
            found = self._evidence(at)
            is_described = found.words > self.has_labels(at) or (
                found.new and self._starts_blank(at)
            )
            return self._is_ruled(at) or bool(
                is_described and not (found.values or found.recurring)
            )

        return list(takewhile(belongs, range(header + 1, min(header + 4, len(self.rows) - 1))))

"""Finding the table in a grid: its header, its names, and the rows around it that are not data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count, pairwise

import numpy as np
import pyarrow.compute as pc

from engine.data.reading.dates import looks_like_date
from engine.data.reading.gaps import is_gap_word
from engine.data.reading.grid import Grid
from engine.data.reading.notes import Note, quote, some_of
from engine.data.reading.numbers import looks_like_number
from engine.errors import InputError
from engine.native.arrays import Flags, Ints

Row = Sequence[str]

_ROWS_STUDIED = 120
_MOST_TITLE_ROWS = 40
_COLUMNS_STUDIED = 80
_TOTAL = re.compile(
    r"(grand |sub)?(total(e|s|es)?|totaal|sum|summe|gesamt(summe)?|合计|合計|итого):?", re.I
)


@dataclass(frozen=True)
class Layout:
    body: Grid
    names: list[str]
    header_row: int  # its line in the file; 0 for none
    unnamed: list[bool]
    overflow: int  # the first column that lies beyond the header's cells


def find_table(grid: Grid, header_row: int | None, known_names: Collection[str]) -> Layout:
    grid = grid.where(~grid.rows_like([""] * len(grid.columns)))
    if not len(grid):
        raise InputError("The file is empty. Export it again.")
    while not pc.any(pc.not_equal(grid.columns[0], "")).as_py():  # a margin
        grid.columns, grid.widths = grid.columns[1:], grid.widths - 1
    study = _Study(grid)
    if header_row is None:
        header, start = study.header_and_start(known_names)
    elif header_row == 0:
        header, start = None, study.first_full_row()
    elif header_row in grid.lines:
        header = int(np.searchsorted(grid.lines, header_row))
        start = header + 1
    else:
        raise InputError(
            f"The header cannot be {grid.unit} {header_row}: that is empty, or not there."
        )

    keep = np.arange(len(grid)) >= start
    if titles := (start if header is None else header):
        first = quote(next(filter(None, study.rows[0]), ""))
        text = f"{_places(grid, grid.lines[:titles])} above the table, beginning {first}, skipped."
        grid.notes.append(Note(text))
    cells: Row = [""] * len(grid.columns)
    if header is None and header_row is None:
        text = (
            "There seems to be no header, so the columns are numbered. If there is one, set the "
            "header row."
        )
        grid.notes.append(Note(text, is_doubt=True))
    elif header is not None:
        (cells,) = grid.rows([header])
        _drop(grid, keep, keep & grid.rows_like(cells), "repeating the header")
        if start < len(study.rows) and study.holds_units(start):
            _drop(grid, keep, np.arange(len(grid)) == start, "holding units or a second header")
    _drop_footer(grid, keep)
    body = grid.where(keep)
    if not len(body):
        raise InputError("The file has a header but no rows. Export it again with its data.")

    width = usual = int(np.bincount(body.widths).argmax())
    if header is not None:
        width = int(grid.widths[header])
        if width == usual - 1 and _has_row_names(body, usual):
            cells, width = ["", *cells[:-1]], usual
    _note_ragged_rows(body, width, min(width, usual))
    line = 0 if header is None else int(grid.lines[header])
    unnamed = [header is not None and not cell for cell in cells]
    return Layout(body, unique_names(cells, body.notes), line, unnamed, width)


def unique_names(cells: Row, notes: list[Note]) -> list[str]:
    wanted = [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in cells]
    taken, names, copies = set(wanted), [], Counter[str]()
    for number, name in enumerate(wanted, 1):
        base = chosen = name or f"column {number}"
        copies[base] += bool(name)
        if copies[base] > 1 or (not name and base in taken):
            spares = (f"{base} ({copy})" for copy in count(max(copies[base], 2)))
            chosen = next(spare for spare in spares if spare not in taken)
            notes.append(Note(f"renamed, since another column is called {quote(base)}.", chosen))
        taken.add(chosen)
        names.append(chosen)
    return names


def _is_value(cell: str) -> bool:
    return looks_like_number(cell) or looks_like_date(cell)


class _Study:
    """The first rows, and what the later ones among them say that each column holds."""

    def __init__(self, grid: Grid) -> None:
        self._lines = grid.lines
        rows = grid.rows(np.arange(min(len(grid), _ROWS_STUDIED)))
        self.rows = [row[:_COLUMNS_STUDIED] for row in rows]
        self._counts = [Counter(filter(None, cells)) for cells in zip(*self.rows, strict=True)]
        later = self.rows[min(len(rows) // 2, _MOST_TITLE_ROWS) :]
        self._usual_fill = float(np.median([sum(map(bool, row)) for row in later]))
        self._typed = []
        for cells in zip(*later, strict=True):
            values = [_is_value(cell) for cell in cells if cell and not is_gap_word(cell)]
            self._typed.append(2 * sum(values) > len(values))

    def _is_full(self, at: int) -> bool:
        return 2 * sum(map(bool, self.rows[at])) > self._usual_fill

    def _words_and_values(self, at: int) -> tuple[int, int]:
        """In the columns of numbers and dates."""
        cells = [cell for cell, typed in zip(self.rows[at], self._typed, strict=True) if typed]
        values = [_is_value(cell) for cell in cells if cell and not is_gap_word(cell)]
        return len(values) - sum(values), sum(values)

    def _new_and_recurring(self, at: int) -> tuple[int, int]:
        """In the columns of labels. A file joined from several repeats its header whole."""
        copies = self.rows.count(self.rows[at]) if self._words_and_values(at)[0] else 1
        cells = zip(self.rows[at], self._counts, self._typed, strict=True)
        found = [
            counts[cell] > copies
            for cell, counts, typed in cells
            if cell and not typed and counts.total() > 1.5 * len(counts)
        ]
        return len(found) - sum(found), sum(found)

    def _span(self, at: int) -> int:
        return max((place for place, cell in enumerate(self.rows[at], 1) if cell), default=0)

    def first_full_row(self) -> int:
        """Past narrow rows that a blank line sets apart, and past rows that are mostly empty."""
        start, last = 0, min(len(self.rows) - 1, _MOST_TITLE_ROWS)
        for at in range(1, last):
            is_apart = self._lines[at] > self._lines[at - 1] + 1
            if is_apart and max(map(self._span, range(at))) < self._span(at):
                start = at
        return next((at for at in range(start, last + 1) if self._is_full(at)), start)

    def header_and_start(self, known_names: Collection[str]) -> tuple[int | None, int]:
        for at, row in enumerate(self.rows[:_MOST_TITLE_ROWS]):
            if 2 * sum(cell in known_names for cell in row) > sum(map(bool, row)) > 1:
                return at, at + 1
        first = data = self.first_full_row()
        while data < len(self.rows) - 1 and not self._is_data(data):
            data += 1
        above = [at for at in range(first, data) if self._is_full(at)]
        if not above:
            return (first, first + 1) if self._is_header(first) else (None, first)
        # The row that names most columns. Between equals: one after a blank line, else the first.
        block = self._lines[: len(self.rows)] - np.arange(len(self.rows))
        header = max(above, key=lambda at: (len(set(self.rows[at]) - {""}), block[at], -at))
        return header, header + 1

    def _is_data(self, at: int) -> bool:
        (words, values), (new, recurring) = self._words_and_values(at), self._new_and_recurring(at)
        # Details such as "Rows,6" are narrower than the table, and end at its header.
        is_wide = [sum(map(bool, row)) >= self._usual_fill for row in self.rows[at:]]
        if not (is_wide[0] or recurring) and self._is_header_of_words(at + int(np.argmax(is_wide))):
            return False
        return (
            values + recurring > words
            or (words == 0 and (new or values or not any(self._typed))) > 0
        )

    def _is_header_of_words(self, at: int) -> bool:
        words, values = self._words_and_values(at)
        return words > 0 and not values and not self._new_and_recurring(at)[1]

    def _is_header(self, at: int) -> bool:
        """For a first row that could pass for data."""
        (words, values), (new, recurring) = self._words_and_values(at), self._new_and_recurring(at)
        if words + recurring and words < recurring >= new:
            return False
        return not values or words > 0 or self._counts_up(at) or (not recurring and new > values)

    def _counts_up(self, at: int) -> bool:
        """Whether the row's values rise as years or dates do, where the next rows' do not."""

        def rises(row: Row) -> bool:
            cells = [cell for cell, typed in zip(row, self._typed, strict=True) if typed and cell]
            if len(cells) > 2 and all(map(looks_like_date, cells)):
                return True
            if not all(cell.isdecimal() and len(cell) < 9 for cell in cells):
                return False
            steps = {int(b) - int(a) for a, b in pairwise(cells)}
            are_years = all(1800 < int(cell) < 2200 for cell in cells)
            return bool(cells) and (are_years or (len(cells) > 2 and steps == {1}))

        return rises(self.rows[at]) and not any(map(rises, self.rows[at + 1 : at + 6]))

    def holds_units(self, at: int) -> bool:
        cells = list(zip(self.rows[at], self._typed, strict=True))
        words, values = self._words_and_values(at)
        has_labels = any(cell for cell, typed in cells if not typed)
        return words > has_labels and not values and not self._new_and_recurring(at)[1]


def _places(grid: Grid, lines: Ints) -> str:
    numbers = [f"{line:,}" for line in lines.tolist()]
    return f"{grid.unit.capitalize()}{'s' * (len(numbers) > 1)} {some_of(numbers)}"


def _drop(grid: Grid, keep: Flags, rows: Flags, why: str) -> None:
    if rows.any():
        keep &= ~rows
        grid.notes.append(Note(f"{_places(grid, grid.lines[rows])}, {why}, skipped."))


def _drop_footer(grid: Grid, keep: Flags) -> None:
    """Totals and footnotes below the data."""
    last = np.flatnonzero(keep)[1:][-10:][::-1]
    for at, row in zip(last, grid.rows(last), strict=True):
        filled = [(place, cell) for place, cell in enumerate(row) if cell]
        place, first = filled[0]
        is_unique = pc.sum(pc.equal(grid.columns[place], first)).as_py() == 1
        is_lone_text = len(filled) == 1 and not _is_value(first) and not is_gap_word(first)
        is_apart = grid.widths[at] == 1 < len(row) or (len(row) > 2 and " " in first)
        if is_unique and _TOTAL.fullmatch(first):
            why = "holding totals"
        elif is_unique and is_lone_text and is_apart:
            why = f"a footnote beginning {quote(first)}"
        else:
            return
        _drop(grid, keep, np.arange(len(grid)) == at, why)


def _has_row_names(body: Grid, width: int) -> bool:
    """R writes a name before each row, and none above those names."""
    is_last_used = pc.any(pc.not_equal(body.columns[width - 1], "")).as_py()
    return bool(is_last_used) and pc.count_distinct(body.columns[0]).as_py() == len(body)


def _note_ragged_rows(body: Grid, width: int, least: int) -> None:
    if (short := body.widths < least).any():
        text = (
            f"{_places(body, body.lines[short])}: fewer cells than the rest. The last columns "
            "were left as gaps."
        )
        body.notes.append(Note(text, is_doubt=True))
    beyond = Grid(body.columns[width:], body.lines, body.widths)
    if (long := ~beyond.rows_like([""] * len(beyond.columns))).any():
        text = (
            f"{_places(body, body.lines[long])}: more cells than there are columns. If a separator "
            "inside a value was not quoted, the cells after it have shifted."
        )
        body.notes.append(Note(text, is_doubt=True))

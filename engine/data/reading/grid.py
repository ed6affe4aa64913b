"""A file's cells as text, before anything is known of their meaning."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.data.reading import limits
from engine.data.reading.notes import Note, some_of
from engine.native.arrays import Flags, Ints

Result = TypeVar("Result")
Cells = Any  # a pyarrow array of strings, one for each row

_PADDING = " \t\r\n\0\u00a0\u2007\u2009\u202f\u200b\u3000\ufeff"
_CELLS_AT_ONCE = 200_000


@dataclass
class Grid:
    columns: list[Cells]  # trimmed; an empty cell is ""
    lines: Ints  # where each row starts in the file, from 1
    widths: Ints  # how many cells each row was written with
    unit: str = "line"  # what the file's users call a row
    notes: list[Note] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self, places: Sequence[int] | Ints) -> list[tuple[str, ...]]:
        wanted = pa.array(places, pa.int64())
        return list(zip(*(cells.take(wanted).to_pylist() for cells in self.columns), strict=True))

    def where(self, keep: Flags) -> "Grid":
        if keep.all():
            return replace(self)
        places = np.flatnonzero(keep)
        if len(places) and places[-1] - places[0] + 1 == len(places):
            columns = [cells.slice(places[0], len(places)) for cells in self.columns]
        else:
            columns = [cells.filter(pa.array(keep)) for cells in self.columns]
        return Grid(columns, self.lines[keep], self.widths[keep], self.unit, self.notes)

    def name_of(self, lines: Ints) -> str:
        """Such as "Lines 3 and 4"."""
        numbers = [f"{line:,}" for line in lines.tolist()]
        return f"{self.unit.capitalize()}{'s' * (len(numbers) > 1)} {some_of(numbers)}"

    def rows_like(self, row: Sequence[str]) -> Flags:
        """Which rows hold exactly these cells."""
        same = np.ones(len(self), bool)
        for cells, value in zip(self.columns, row, strict=True):
            same &= flags(pc.equal(cells, value))
            if not same.any():
                break
        return same


def flags(mask: Any) -> Flags:
    return np.asarray(mask, bool)


def trimmed(cells: Cells) -> Cells:
    text = np.frombuffer(cells.buffers()[2] or b"", np.int8)
    # Columns of numbers hold only printing ASCII, and are spared the copy.
    return cells if text.min(initial=127) > ord(" ") else pc.utf8_trim(cells, _PADDING)


def by_column(work: Callable[[int], Result], count: int) -> Iterator[Result]:
    """`work` for each column in turn, on threads, since Arrow does its part without the GIL."""
    pool = ThreadPoolExecutor(min(pa.cpu_count(), 8))
    try:
        yield from pool.map(work, range(count))
    finally:
        pool.shutdown(cancel_futures=True)


def joined(parts: list[Grid]) -> Grid:
    """The parts one below the other, trimmed, with the narrower ones padded."""
    width = max(len(part.columns) for part in parts)
    limits.check_shape(sum(map(len, parts)), width)

    def column(at: int) -> Cells:
        pieces = [p.columns[at] if at < len(p.columns) else pa.repeat("", len(p)) for p in parts]
        chunks = [chunk for piece in pieces for chunk in getattr(piece, "chunks", [piece])]
        return trimmed(pa.concat_arrays(chunks))

    lines, widths = (
        np.concatenate([getattr(p, name) for p in parts]) for name in ("lines", "widths")
    )
    return Grid(list(by_column(column, width)), lines, widths)


def from_rows(numbered: Iterable[tuple[int, Sequence[str]]]) -> Grid:
    """A batch at a time, so that a large file's cells are never all Python strings at once."""
    rows: Iterator[tuple[int, Sequence[str]]] = iter(numbered)
    parts, count, width = [Grid([], np.zeros(0, np.int64), np.zeros(0, np.int64))], 0, 0
    while batch := list(islice(rows, max(100, _CELLS_AT_ONCE // (width or limits.MAX_COLUMNS)))):
        lines, records = zip(*batch, strict=True)
        widths = np.array([len(record) for record in records])
        count, width = count + len(batch), max(width, int(widths.max()))
        limits.check_shape(count, width)
        columns = [pa.array(cells, pa.string()) for cells in zip_longest(*records, fillvalue="")]
        parts.append(Grid(columns, np.array(lines), widths))
    return joined(parts)

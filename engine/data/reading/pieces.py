"""Cutting files into pieces that each fit in memory, and can be read alone in any process."""

import codecs
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from engine.data.reading import parquet
from engine.data.reading.choices import Choices
from engine.data.reading.content import opening
from engine.data.reading.dialect import CSVDialect, separator_of
from engine.data.reading.grid import CellGrid
from engine.data.reading.layout import Layout, continued, find_table
from engine.data.reading.notes import quote
from engine.data.reading.opening import HEAD_BYTES, is_delimited_text, read_layout
from engine.data.reading.quoting import STANDARD, Quoting, quoting_of
from engine.data.reading.text_files import line_breaks, read_text
from engine.errors import InputError
from engine.native.arrays import Flags

PIECE_BYTES = 8 * 2**20
_CELL_BYTES = 8  # about what a cell of Parquet takes as text

# Given the number of rows in a batch, it marks those that are to be read.
Picker = Callable[[int], Flags]
Opened = tuple[Layout, Choices]


def file_stamp(path: Path) -> tuple[int, int]:
    """Return a file's size and time of change, by which a later change can be noticed."""
    return (metadata := path.stat()).st_size, metadata.st_mtime_ns


@dataclass(frozen=True)
class Piece:
    """A part of a table that can be read alone. This base class is a whole file."""

    path: Path
    stamp: tuple[int, int]
    size: int  # its bytes in the file

    def layouts(
        self, choices: Choices, pick: Picker | None = None, for_fitting: bool = False
    ) -> Iterator[Opened]:
        """Yield the piece's rows in one batch or several, keeping those that `pick` marks."""
        with opening(self.path) as file:
            if self.path.is_file() and file_stamp(self.path) != self.stamp:
                raise InputError(f"{quote(self.path.name)} has changed. Open it again.")
            yield from (
                batch
                for batch in self._layouts(file, choices, pick, for_fitting)
                if len(batch[0].body)
            )

    def _layouts(
        self, file: IO[bytes], choices: Choices, pick: Picker | None, for_fitting: bool
    ) -> Iterator[Opened]:
        """Yield the piece's batches from its open file. Most kinds of piece have only one."""
        layout, settled = self._layout(file, choices)
        yield (
            replace(layout, body=layout.body.where(pick(len(layout.body)))) if pick else layout,
            settled,
        )

    def _layout(self, file: IO[bytes], choices: Choices) -> Opened:
        return read_layout(file, choices)[:2]


@dataclass(frozen=True)
class _TextPiece(Piece):
    """A range of bytes of a text file, which holds whole rows."""

    start: int
    first_line: int
    is_last: bool
    byte_order_mark: bytes  # only the file's start has it, so it is put before each piece
    dialect: CSVDialect
    first: Layout  # the layout of the file's start, without its rows

    def _layout(self, file: IO[bytes], choices: Choices) -> Opened:
        """Read the range of bytes, and lay it out in the columns of the file's start."""
        file.seek(self.start)
        separator, quoting = self.dialect
        content = self.byte_order_mark + file.read(self.size)
        grid, settled = read_text(
            content, replace(choices, separator=separator), self.first_line, quoting
        )
        layout = continued(self.first, grid, self.is_last, choices.rules)
        layout.body.notes += [note for note in self.first.body.notes if note not in grid.notes]
        return layout, settled


@dataclass(frozen=True)
class _RowGroup(Piece):
    """One row group of a Parquet file."""

    number: int
    first_row: int

    def _layouts(
        self, file: IO[bytes], choices: Choices, pick: Picker | None, for_fitting: bool
    ) -> Iterator[Opened]:
        """Yield the row group in batches, since a single group can be too large for memory."""
        with parquet.reading():
            opened = parquet.opened(file, buffer_size=2**16, pre_buffer=False)
            first = self.first_row
            height = 1 + PIECE_BYTES // (_CELL_BYTES * opened.metadata.num_columns)
            for batch in opened.iter_batches(height, [self.number], use_threads=False):
                lines = first + np.arange(len(batch))
                first += len(batch)
                if pick:
                    is_picked = pick(len(batch))
                    batch, lines = batch.filter(is_picked), lines[is_picked]
                yield parquet.laid_out(pa.Table.from_batches([batch]), lines, choices, for_fitting)


def pieces_of(path: Path, choices: Choices) -> Iterator[Piece]:
    """Cut a file into pieces. Only a large text file and a Parquet file have more than one."""
    if path.exists() and not path.is_file():  # a pipe can be read only once
        yield Piece(path, (0, 0), 1)
        return
    with opening(path) as file:
        stamp = file_stamp(path)
        head = file.read(HEAD_BYTES)
        if head.startswith(parquet.SIGNATURE):
            yield from _row_groups(path, stamp, file)
        elif stamp[0] <= PIECE_BYTES or not is_delimited_text(head, choices):
            yield Piece(path, stamp, stamp[0])
        else:
            yield from _text_pieces(path, stamp, file, choices)


def _row_groups(path: Path, stamp: tuple[int, int], file: IO[bytes]) -> Iterator[Piece]:
    """Make each row group of a Parquet file a piece."""
    with parquet.reading():
        metadata = parquet.opened(file).metadata
        first = 1
    for number in range(metadata.num_row_groups):
        rows = metadata.row_group(number).num_rows
        yield _RowGroup(path, stamp, stamp[0] * rows // max(metadata.num_rows, 1), number, first)
        first += rows


def _text_pieces(
    path: Path, stamp: tuple[int, int], file: IO[bytes], choices: Choices
) -> Iterator[Piece]:
    """Cut a text file at the ends of rows, starting below its header."""
    file.seek(0)
    head = file.read(PIECE_BYTES // 2)
    units = _CodeUnits.of(head, choices.encoding)
    lines = units.as_single_bytes(head)
    separator = choices.separator or separator_of(lines.replace(b"\r", b""), choices.rules)
    dialect = _with_quoting_of(lines, CSVDialect(separator, STANDARD), choices.rules)
    grid, _ = read_text(
        head[: units.width * _end_of_rows(lines, dialect, 1)],
        replace(choices, separator=separator),
        quoting=dialect.quoting,
    )
    first = find_table(grid, choices, is_whole=False)
    line = int(first.body.lines[0])
    start = 0
    for _ in range(line - 1):
        start = lines.index(b"\n", start) + 1
    start = max(start * units.width, len(units.byte_order_mark))
    first = replace(first, body=CellGrid([], np.arange(0), np.arange(0), notes=first.body.notes))
    while start < stamp[0]:
        # The last piece is never so small as to hold the footer alone.
        size = stamp[0] - start
        is_last = size <= 1.5 * PIECE_BYTES
        file.seek(start)
        lines = units.as_single_bytes(file.read(size if is_last else PIECE_BYTES))
        dialect = _with_quoting_of(lines, dialect, choices.rules)
        if not is_last:
            size = units.width * _end_of_rows(lines, dialect, line)
        yield _TextPiece(
            path, stamp, size, start, line, is_last, units.byte_order_mark, dialect, first
        )
        start = start + size
        line = line + line_breaks(lines[: size // units.width])


def _with_quoting_of(lines: bytes, dialect: CSVDialect, rules: int) -> CSVDialect:
    """Return the dialect with what these lines show of its quoting, added to what is known."""
    if rules < 2:
        return dialect
    separator, known = dialect
    found = quoting_of(lines[: lines.rfind(b"\n") + 1], separator)
    mark = found.mark if known == STANDARD else known.mark
    return CSVDialect(separator, Quoting(mark, known.has_escapes or found.has_escapes))


@dataclass(frozen=True)
class _CodeUnits:
    """Describes how a file encodes line ends, quotes and separators, in one byte or in two."""

    dtype: str
    byte_order_mark: bytes
    ends_in_returns: bool = False

    @classmethod
    def of(cls, head: bytes, encoding: str | None) -> "_CodeUnits":
        """Work it out from the file's first bytes and the user's choice of encoding."""
        marks = {codecs.BOM_UTF16_LE: "<u2", codecs.BOM_UTF16_BE: ">u2"}
        if head[:2] in marks:
            units = cls(marks[head[:2]], head[:2])
        else:
            units = cls({"utf_16_le": "<u2", "utf_16_be": ">u2"}.get(encoding or "", "u1"), b"")
        return replace(units, ends_in_returns=b"\n" not in units.as_single_bytes(head))

    @property
    def width(self) -> int:
        return np.dtype(self.dtype).itemsize

    def as_single_bytes(self, data: bytes) -> bytes:
        """Return the data with one byte for each code unit, and a line feed ending each line."""
        if self.width > 1:
            data = np.frombuffer(data, self.dtype).clip(max=255).astype(np.uint8).tobytes()
        return data.replace(b"\r", b"\n") if self.ends_in_returns else data


def _end_of_rows(lines: bytes, dialect: CSVDialect, first_line: int) -> int:
    """Return where the last whole row ends, allowing for quoted cells that span lines."""
    separator, quoting = dialect
    if quoting.has_escapes:
        lines = re.sub(quoting.escape_pattern(separator), b"__", lines)
    if quoting.mark == "'":
        lines = lines.translate(bytes.maketrans(b"'\"", b'"_'))
    end = lines.rfind(b"\n") + 1
    if quoting.mark and b'"' in lines and _has_an_open_quote(lines):
        delimiter = re.escape(separator.encode("latin-1", "replace"))
        cell = rb'(?: *"[^"]*+(?:""[^"]*+)*+(?:"|\Z))?+[^%b\n]*+' % delimiter
        rows = re.match(rb"(?:%b(?:%b%b)*+\n)*+" % (cell, delimiter, cell), lines)
        end = rows.end() if rows else 0
    if not end:
        raise InputError(
            f"Line {first_line:,} has a quotation mark that is not closed, or no end. "
            "Mend that line."
        )
    return end


def _has_an_open_quote(lines: bytes) -> bool:
    """Tell whether any line ends inside quotation marks."""
    codes = np.frombuffer(lines, np.uint8)
    quotes, ends = np.flatnonzero(codes == ord('"')), np.flatnonzero(codes == ord("\n"))
    return bool((quotes.searchsorted(ends) % 2).any())

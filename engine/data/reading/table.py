"""`read_table`, and the table that it returns."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import pandas as pd

from engine import progress
from engine.data.reading import limits, parquet, workbooks
from engine.data.reading.choices import FRAME_ATTRIBUTE, Choices, ColumnChoices, Kind
from engine.data.reading.columns import Context, ReadColumn, read_column
from engine.data.reading.grid import by_column, sample_of
from engine.data.reading.layout import Layout, find_table, unique_names
from engine.data.reading.notes import Note, quote, sentences
from engine.data.reading.numbers import usual_decimal
from engine.data.reading.text_files import read_text
from engine.errors import InputError

MODELLED_KINDS = ("number", "category", "date")
_REASONS = {
    "identifier": "an identifier",
    "text": "free text",
    "empty": "empty",
}


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame  # missing as NaN or NaT
    kinds: dict[str, Kind]
    left_out: dict[str, str]  # columns that a model should not use, and why
    remarks: list[Note]
    choices: Choices  # as they were settled for this file
    sheets: list[str]

    @property
    def notes(self) -> list[str]:
        """Sentences on what was skipped, converted or is in doubt."""
        return sentences(self.remarks + self.notes_on_leaving_out(self.left_out))

    def notes_on_leaving_out(self, names: Iterable[str]) -> list[Note]:
        return [Note(f"left out of the model as {self.left_out[name]}.", name) for name in names]


def read_table(
    source: str | os.PathLike[str] | IO[Any],
    *,
    sheet: str | int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    columns: Mapping[str, Mapping[str, Any]] | None = None,
    like: Any = None,
) -> Table:
    """Read delimited text, an Excel workbook or Parquet, from a path or a file object.

    `header_row` counts from 1, and 0 means that there is none. `columns` overrides the reader by
    column name, as in `{"pdays": {"missing": [-1]}, "zip": {"kind": "category"}}`. `like` is an
    earlier table, or a model fitted on one's frame, whose choices these rows are read with.
    """
    given = {"sheet": sheet, "separator": separator, "encoding": encoding, "header_row": header_row}
    asked = _choices_of(like).changed(columns or {}, **given)
    layout, settled, sheets = _open(_content(source), asked)
    if unknown := [name for name in columns or () if name not in layout.names]:
        raise InputError(f"The table has no column {quote(unknown[0])}.")
    body = layout.body
    context = Context(body, usual_decimal(list(map(sample_of, body.columns))), settled.separator)

    def read_one(at: int) -> ReadColumn:
        choices = settled.columns.get(layout.names[at], ColumnChoices())
        column = read_column(at, layout.names[at], layout.unnamed[at], choices, context)
        body.columns[at] = None  # its text is no longer needed
        return column

    read: dict[str, ReadColumn] = {}
    remarks, left_out = list(body.notes), {}
    for at, column in enumerate(by_column(read_one, len(layout.names))):
        read[name := layout.names[at]] = column
        remarks += [replace(note, column=name) for note in column.notes]
        if reason := _reason_to_leave_out(column, at >= layout.overflow):
            left_out[name] = reason
        progress.report((at + 1) / len(layout.names))

    frame = pd.DataFrame({name: column.values for name, column in read.items()}, copy=False)
    by_name = {name: column.choices for name, column in read.items()}
    # Another file may be laid out differently, so only what was asked for is passed on, and the
    # lack of a header, which a few rows could not show.
    no_header = 0 if layout.header_row == 0 else asked.header_row
    frame.attrs[FRAME_ATTRIBUTE] = replace(asked, header_row=no_header, columns=by_name).to_json()
    kinds = {name: choices.kind or "empty" for name, choices in by_name.items()}
    settled = replace(settled, header_row=layout.header_row, columns=by_name)
    return Table(frame, kinds, left_out, remarks, settled, sheets)


def _choices_of(like: Any) -> Choices:
    if like is None or isinstance(like, Choices):
        return like or Choices()
    kept = like.frame.attrs[FRAME_ATTRIBUTE] if isinstance(like, Table) else like.schema_.reading
    if kept is None:
        raise InputError("That model was not fitted on a frame from read_table.")
    return Choices.from_json(kept)


def _content(source: Any) -> bytes:
    if isinstance(source, str | os.PathLike):
        try:
            limits.check_bytes(Path(source).stat().st_size)
            with Path(source).open("rb") as file:
                return _content(file)
        except OSError as error:
            raise InputError(
                f"{quote(Path(source).name)} cannot be opened: {error.strerror}."
            ) from error
    if source.seekable():
        start = source.tell()
        limits.check_bytes(source.seek(0, os.SEEK_END) - start)
        source.seek(start)
    content = source.read(-1 if source.seekable() else limits.MAX_BYTES + 1)
    limits.check_bytes(len(content))
    # The mark says that pasted text is UTF-8, so that nothing has to be guessed.
    return content.encode("utf-8-sig", "replace") if isinstance(content, str) else content


def _open(content: bytes, choices: Choices) -> tuple[Layout, Choices, list[str]]:
    if not content:
        raise InputError("The file is empty. Export it again.")
    if content.startswith(parquet.SIGNATURE):
        grid, cells, typed = parquet.read_parquet(content)
        if not (len(grid) and cells):
            raise InputError("The file has no rows. Export it again with its data.")
        names = unique_names(cells, grid.notes)
        layout = Layout(grid, names, 1, [name.startswith("__index") for name in names], len(names))
        by_name = {
            name: choices.columns.get(name, ColumnChoices()).over(settled)
            for name, settled in zip(names, typed, strict=True)
        }
        return layout, Choices(columns=by_name), []
    sheets: list[str] = []
    if content.startswith(workbooks.SIGNATURES):
        grid, choices, sheets = workbooks.read_workbook(content, choices)
    else:
        grid, choices = read_text(content, choices)
    return find_table(grid, choices.header_row, choices.columns), choices, sheets


def _reason_to_leave_out(column: ReadColumn, is_beyond_the_header: bool) -> str | None:
    if column.choices.kind not in MODELLED_KINDS:
        return _REASONS[str(column.choices.kind)]
    values = column.values
    if is_beyond_the_header and 2 * values.count() < len(values):
        return "stray cells beyond the header"
    # A few cells settle it for most columns. One value and gaps still tell rows apart.
    few = [values.array[at] for at in range(0, len(values), len(values) // 5 + 1)]
    return "constant" if len(set(map(str, few))) == 1 == values.nunique(dropna=False) else None

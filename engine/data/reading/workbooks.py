"""Reading one sheet of an Excel workbook as a grid."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetVisibleEnum

from engine import progress
from engine.data.reading import limits
from engine.data.reading.choices import Choices
from engine.data.reading.grid import CellGrid, from_rows
from engine.data.reading.notes import Note, examples, quote
from engine.errors import InputError

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_FILLED_CELL = re.compile(rb"""[<:]c\s[^>]*?\br=["']([A-Za-z]+)(\d+)["'][^>]*(?<!/)>""")
_THREE_DECIMALS = re.compile(r"-?\d{1,3}\.\d{3}")


def read_workbook(content: bytes, choices: Choices) -> tuple[CellGrid, Choices, list[str]]:
    """Read a sheet, and return its grid, the choices with its name, and all the sheets' names."""
    try:
        if content.startswith(SIGNATURES[0]):
            _check_size(zipfile.ZipFile(io.BytesIO(content)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheet = _sheet(book, choices.sheet)
        limits.check_grid(sheet.height, sheet.width)
        grid = from_rows(enumerate(_rows(sheet), 1))
    except PasswordError as error:
        raise InputError("The workbook has a password. Save a copy without one.") from error
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"The workbook is damaged ({error}). Save it again, or as CSV.") from error
    grid.unit = "row"
    if others := [name for name in book.sheet_names if name != sheet.name]:
        text = f"The sheet {quote(sheet.name)} was read. The workbook also has {examples(others)}."
        grid.notes.append(Note(text))
    return grid, replace(choices, sheet=sheet.name), book.sheet_names


def _check_size(archive: zipfile.ZipFile) -> None:
    """Refuse a workbook that would be too large once it is unpacked or loaded."""
    if "xl/workbook.xml" not in archive.namelist():
        raise InputError("The file is an archive, but no .xlsx workbook. Save it as .xlsx or CSV.")
    limits.check_unpacked(sum(part.file_size for part in archive.infolist()))
    # A sheet is loaded as one rectangle, so a lone far-off cell in a tiny file could fill memory.
    # Reading each part to its end also proves the sizes that the archive claims.
    for part in archive.infolist():
        rows = 0
        columns = 0
        carried = b""
        with archive.open(part) as stream:
            while block := stream.read(2**22):
                progress.checkpoint()
                if cells := _FILLED_CELL.findall(carried + block):
                    letters, numbers = map(set, zip(*cells, strict=True))
                    rows = max(rows, *(int(number[:12]) for number in numbers))
                    columns = max(columns, *map(_column_number, letters))
                    limits.check_grid(rows, columns)
                carried = block[-512:]


def _column_number(letters: bytes) -> int:
    """Convert a column's letters, such as AB, to its number."""
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters[:8].upper()[::-1]))


def _sheet(book: Any, wanted: str | int | None) -> Any:
    """Return the sheet with this name or index, or by default the first that holds a table."""
    names = book.sheet_names
    if wanted is None:
        # A cover page or a sheet of notes has one column or few rows, and is passed over.
        sizes = []
        for metadata in book.sheets_metadata:
            progress.checkpoint()
            sheet = book.get_sheet_by_name(metadata.name)
            is_shown = metadata.visible == SheetVisibleEnum.Visible
            sizes.append(sheet.height if is_shown and sheet.width > 1 else 0)
            if sizes[-1] > 8:
                return sheet
        wanted = sizes.index(max(sizes, default=0)) if sizes else 0
    if isinstance(wanted, int) and 0 <= wanted < len(names):
        wanted = names[wanted]
    if wanted not in names:
        raise InputError(f"The workbook has no sheet {wanted!r}. It has: {', '.join(names)}.")
    return book.get_sheet_by_name(wanted)


def _rows(sheet: Any) -> Iterator[list[str]]:
    """Yield the sheet's rows as text. Cells that are merged down a column each get the value."""
    if not sheet.height:
        return
    merges: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right and 0 <= left - sheet.start[1] < sheet.width:
            merges.setdefault(top, []).append((left - sheet.start[1], bottom))
    filling: dict[int, tuple[str, int]] = {}
    for number, cells in enumerate(sheet.iter_rows()):
        row = list(map(_cell_text, cells))
        filling |= {at: (row[at], bottom) for at, bottom in merges.get(number, ())}
        for at, (text, bottom) in filling.items():
            row[at] = text if number <= bottom else row[at]
        yield row


def _cell_text(value: Any) -> str:
    """Write a cell's value as text that the column parsers will read back unchanged."""
    if isinstance(value, timedelta):
        return f"{value / timedelta(hours=1):.10f} hours"
    if not isinstance(value, float):
        return str(value)
    text = repr(value).removesuffix(".0")
    # A stored 1.234 is written as 1.2340, so that its point cannot be taken to group thousands.
    return text + "0" if text[-4:-3] == "." and _THREE_DECIMALS.fullmatch(text) else text

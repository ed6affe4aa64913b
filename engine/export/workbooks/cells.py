"""A workbook that writes text only ever as text, and refuses what Excel cannot hold."""

import io
import math
from collections.abc import Iterable
from typing import Any

import xlsxwriter

from engine.data.reading.notes import quote
from engine.errors import InputError
from engine.render.wording import xml_safe

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL_LENGTH = 32_767

Style = dict[str, Any]
HEADER: Style = {"bold": True, "bg_color": "#eef1f4", "bottom": 1, "valign": "bottom"}
WRAPPED: Style = {"text_wrap": True, "valign": "top"}


class Book:
    """An Excel workbook that is being written. With `by_rows`, each row is written only once."""

    def __init__(self, title: str = "", author: str = "", by_rows: bool = False) -> None:
        self._file = io.BytesIO()
        options = {"constant_memory" if by_rows else "in_memory": True, "remove_timezone": True}
        self.workbook = xlsxwriter.Workbook(self._file, options)
        self.workbook.set_properties({"title": xml_safe(title), "author": xml_safe(author)})
        self._formats: dict[tuple[Any, ...], Any] = {}

    def format(self, style: Style | None) -> Any:
        """Return the workbook's one format with this style."""
        if not style:
            return None
        if (key := tuple(sorted(style.items()))) not in self._formats:
            self._formats[key] = self.workbook.add_format(style)
        return self._formats[key]

    def write_row(
        self,
        sheet: Any,
        row: int,
        values: Iterable[Any],
        style: Style | None = None,
        first: int = 0,
    ) -> None:
        """Write values side by side, from the column `first`."""
        cell_format = self.format(style)
        for column, value in enumerate(values, first):
            write_cell(sheet, row, column, value, cell_format)

    def content(self) -> bytes:
        """Finish the workbook, and return the content of its file."""
        self.workbook.close()
        return self._file.getvalue()


def write_cell(sheet: Any, row: int, column: int, value: Any, cell_format: Any = None) -> None:
    """Write text, a number or a date. None, NaN and empty text leave the cell blank."""
    if isinstance(value, str) and value:
        _write_text(sheet, row, column, value, cell_format)
    elif isinstance(value, int | float) and math.isfinite(value):
        sheet.write_number(row, column, value, cell_format)
    elif hasattr(value, "year"):
        sheet.write_datetime(row, column, value, cell_format)
    elif cell_format:
        sheet.write_blank(row, column, None, cell_format)


def _write_text(sheet: Any, row: int, column: int, text: str, cell_format: Any) -> None:
    if len(text) > MAX_CELL_LENGTH:
        raise InputError(
            f"An Excel cell holds {MAX_CELL_LENGTH:,} characters, and the text {quote(text, 20)} "
            f"has {len(text):,}. Save the rows as CSV."
        )
    text = text.encode(errors="replace").decode()
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would copy such a text into the file as markup, unless it is given in pieces.
        pieces = [text[0], text[1], text[2:], *filter(None, [cell_format])]
        sheet.write_rich_string(row, column, *pieces)
    else:
        sheet.write_string(row, column, text, cell_format)


def require_fits(rows: int, columns: int) -> None:
    """Raise `InputError` if a sheet cannot hold this many rows under a header."""
    if rows >= MAX_ROWS:
        raise InputError(
            f"An Excel sheet holds {MAX_ROWS - 1:,} rows under its header, and these are {rows:,}. "
            "Keep only the best rows, or save them as CSV."
        )
    if columns > MAX_COLUMNS:
        raise InputError(
            f"An Excel sheet holds {MAX_COLUMNS:,} columns, and these are {columns:,}. Save the "
            "rows as CSV."
        )


def number_style(largest: float) -> Style:
    """Return a style that shows numbers of up to this size with about four digits."""
    if largest and largest < 1e-3:
        return {"num_format": "0.00E+00"}
    decimals = 0 if largest >= 1000 else 2 if largest >= 10 else 4
    return {"num_format": f"#,##0.{'0' * decimals}".rstrip(".")}

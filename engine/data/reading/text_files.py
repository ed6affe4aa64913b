"""Reading CSV and other delimited text as a grid.

The `csv` module reads any file, however irregular, and knows each row's line. If the rest of a file
after its first rows has one row on each line, Arrow reads that part many times faster.
"""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import charset_normalizer
import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from engine.data.reading import limits
from engine.data.reading.choices import Choices
from engine.data.reading.dialect import CSVDialect, in_dialect
from engine.data.reading.grid import CellGrid, from_rows, joined, tidied_columns
from engine.data.reading.layout import find_table
from engine.data.reading.notes import Note
from engine.data.reading.quoting import Quoting
from engine.errors import InputError

SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}
FIRST_ROWS = 40

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# A file to score and a second table have no choice of encoding, so the first remedy must suit them.
_ENCODING_ADVICE = (
    "save it as CSV in UTF-8. If it is the training table, you can instead choose its encoding."
)
_NOT_TEXT = (
    "The file is not text in UTF-8, UTF-16 or Windows-1252, nor a workbook or Parquet. "
    f"To read it, {_ENCODING_ADVICE}"
)
_MARKUP = re.compile(rb'\s*(\[?\s*\{\s*"|<(!doctype|html|table|\?xml)\b)', re.IGNORECASE)


def read_text(
    content: bytes, choices: Choices, first_line: int = 1, quoting: Quoting | None = None
) -> tuple[CellGrid, Choices]:
    """Read delimited text, and return its grid and the choices with the encoding and separator."""
    data, encoding = _as_utf8(content, choices.encoding)
    data = data.removeprefix(codecs.BOM_UTF8)
    if len(re.findall(rb"[\x00-\x08\x0e-\x1a]", data[:4096])) > max(2, len(data[:4096]) / 8):
        raise InputError(_NOT_TEXT)
    if first_line == 1 and _MARKUP.match(data):
        raise InputError("The file is JSON, HTML or XML, not a table. Save it as CSV or .xlsx.")
    data, dialect, notes = in_dialect(data, choices, quoting, first_line)
    separator = dialect.separator
    line_count = line_breaks(data) + (not data.endswith(b"\n"))

    source = io.BytesIO(data)
    merged: list[int] = []
    records = _records(source, dialect, merged, first_line)
    first = from_rows(islice(records, FIRST_ROWS))
    if not limits.admits(line_count - 1, len(first.columns)):
        _refuse_if_surely_too_large(data, line_count, first, choices)
    rest = _regular_rest(data, source.tell(), dialect, first, line_count)
    if rest:
        rest.lines += first_line - 1
    grid = joined([first, rest or from_rows(records)])
    grid.notes += notes
    if merged:
        text = (
            f"Line {merged[0]:,}: a quoted cell runs over lines that look like rows of their "
            "own. If the quotation mark is a stray one, remove it, or those rows are lost."
        )
        grid.notes.append(Note(text, is_warning=True))
    if separator == " " and not choices.separator:
        grid.notes.append(
            Note("Spaces were taken to separate the columns. If not, set the separator.")
        )
    if encoding == "cp1252" and not choices.encoding:
        text = (
            "The file is not UTF-8, so it was read as Windows-1252. If letters look wrong, "
            f"{_ENCODING_ADVICE}"
        )
        grid.notes.append(Note(text))
    return grid, replace(choices, encoding=encoding, separator=separator)


def _refuse_if_surely_too_large(
    data: bytes, line_count: int, first: CellGrid, choices: Choices
) -> None:
    """Refuse a file unread, unless what is skipped could still bring it within the limits."""
    rows = line_count - _quoted_line_breaks(data)
    width = len(first.columns)
    if rows == line_count and _is_only_header_and_data(data, first, choices):
        limits.check_shape(rows - 1, width)
    limits.check_grid(rows, width)


def _is_only_header_and_data(data: bytes, first: CellGrid, choices: Choices) -> bool:
    """Tell whether every line after the first is a row of data whose first cell is filled."""
    header = data[: data.find(b"\n") + 1]
    last = data[data.rfind(b"\n", 0, -1) + 1 :]
    # Totals and footnotes begin with text, or with an empty cell.
    if not re.match(rb"-?[\d.]+([,;\t|]|$)", last) or re.search(rb'\n[^\w"+-]|\n""', data):
        return False
    if data.find(header, len(header)) >= 0 or choices.header_row not in (None, 1):
        return False
    layout = find_table(replace(first, notes=[]), replace(choices, columns={}), is_whole=False)
    return layout.header_row == 1 and len(layout.body) == len(first) - 1 and not layout.margin


def _quoted_line_breaks(data: bytes) -> int:
    """Count the line breaks that lie inside quotation marks."""
    codes = np.frombuffer(data, np.uint8)
    found = 0
    quotes_before = 0
    for at in range(0, len(codes) if b'"' in data else 0, 2**18):
        quotes, ends = (np.flatnonzero(codes[at : at + 2**18] == ord(mark)) for mark in '"\n')
        found += int(((quotes_before + quotes.searchsorted(ends)) % 2).sum())
        quotes_before += len(quotes)
    return found


def line_breaks(data: bytes) -> int:
    """Count the line feeds, several times faster than `bytes.count`."""
    codes = np.frombuffer(data, np.uint8)
    blocks = (codes[at : at + 2**18] for at in range(0, len(codes), 2**18))
    return sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)


def _as_utf8(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """Return the content as UTF-8, and the encoding that it had, which is guessed if not given."""
    if encoding is None and content.isascii():
        return content, "utf_8"  # nothing to decode
    if encoding is None:
        # The library ranks encodings by how much the text looks like prose, which misleads for a
        # table. So take the first of ours that decodes.
        matches = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1e9)
        if not matches:
            raise InputError(_NOT_TEXT)
        found = min(matches, key=lambda match: _ENCODINGS.index(match.encoding))
        return content if found.encoding == "utf_8" else str(found).encode(), found.encoding
    try:
        return content.decode(encoding).encode(errors="replace"), encoding
    except LookupError as error:
        raise InputError(f"There is no encoding called {encoding!r}.") from error
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Line {line:,} is not {encoding} text. Choose another encoding."
        ) from error


def _records(
    source: io.BytesIO, dialect: CSVDialect, merged: list[int], first_line: int
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the line on which it starts.

    A row whose quoted cell spans lines that each look like a row has its line added to `merged`.
    """
    separator, quoting = dialect
    width = 0
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in source:
            taken.append(line.decode().strip(" \n") + "\n")
            yield taken[-1]

    reader = quoting.reader(lines(), separator)
    start = first_line
    try:
        for record in reader:
            if len(taken) > 1 or (record and record[-1].endswith("\n")):
                # A cell may hold line breaks, but a stray quote must not swallow rows unnoticed.
                # Parsing strictly raises an error for one.
                list(quoting.reader(taken, separator, strict=True))
                if width > 1 and all(line.count(separator) == width - 1 for line in taken):
                    merged.append(start)
            width = len(record)
            yield start, record
            start = reader.line_num + first_line
            taken.clear()
    except csv.Error as error:
        raise InputError(
            f"Line {start:,} has a quotation mark that is not closed, or a cell of over "
            f"{csv.field_size_limit():,} characters. Mend that line."
        ) from error


def _regular_rest(
    data: bytes, start: int, dialect: CSVDialect, first: CellGrid, line_count: int
) -> CellGrid | None:
    """Read the rows from byte `start` on with Arrow.

    Return None unless each is one line, with as many cells as the last of the `first` rows.
    """
    separator, quoting = dialect
    mark = quoting.mark.encode()
    is_spaced = separator == " " or (
        mark and mark in data and f"{separator} ".encode() + mark in data
    )
    last_line = data[data.rfind(b"\n", 0, -1) + 1 :]
    is_open = mark and last_line.count(mark) % 2
    if start == len(data) or is_spaced or is_open or not separator.isascii():
        return None
    width = max(int(first.widths[-1]), 1)
    lines_read = data.count(b"\n", 0, start)
    names = [str(at) for at in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(data).slice(start)),
            arrow_csv.ReadOptions(column_names=names, block_size=max(2**20, len(data) // 24)),
            arrow_csv.ParseOptions(
                delimiter=separator,
                quote_char=quoting.mark or False,
                escape_char=quoting.has_escapes and "\\",
                ignore_empty_lines=False,
                newlines_in_values=True,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                check_utf8=False,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != line_count - lines_read:
        return None
    columns = tidied_columns(table.columns)
    return CellGrid(columns, np.arange(lines_read, line_count) + 1, np.full(len(table), width))

"""Finding a text file's dialect: its separator, its line ends and its quoting."""

import io
import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

import clevercsv

from engine.data.cells.text import FLOAT_TEXT, is_missing_word
from engine.data.reading.choices import Choices
from engine.data.reading.dates import looks_like_value
from engine.data.reading.notes import Note
from engine.data.reading.quoting import STANDARD, Quoting, quoting_of
from engine.errors import InputError

_SNIFFED_CHARACTERS = 4000
_SNIFFED_LINES = 60
_SNIFFED_BYTES = 2**18
_COMMENTS = re.compile(rb"(?:#[^\n]*\n+)*+")
_QUOTED = re.compile(rb'"[^"]*"')
_QUOTED_CELL = re.compile(rb'(?<![^,;\t|\n])"[^"]*+(?:""[^"]*+)*+"(?=[,;\t|\n])')
_WORDS = re.compile(r'"[^"]*"|[^ \t]+')


class CSVDialect(NamedTuple):
    """Says how a file's lines are cut into cells."""

    separator: str
    quoting: Quoting


def in_dialect(
    data: bytes, choices: Choices, quoting: Quoting | None, first_line: int
) -> tuple[bytes, CSVDialect, list[Note]]:
    """Find the dialect of some text, and return that text as the parsers need it, with notes.

    In the result every line ends in a line feed. `quoting` is guessed if it is None.
    """
    written = data.replace(b"\r\n", b"\n") if b"\r" in data else data
    data = written.replace(b"\r", b"\n") if b"\r" in written else written
    separator = choices.separator or separator_of(data, choices.rules)
    if len(separator) != 1 or separator in '"\n\r':
        raise InputError(f"The separator must be one character, not {separator!r}.")
    if choices.rules < 2:
        return data, CSVDialect(separator, STANDARD), []
    notes: list[Note] = []
    if b"\r" in written:
        data = _without_returns(written, separator, first_line, notes)
    if separator == " ":
        data = data.replace(b"\t", b" ")
    quoting = quoting or quoting_of(data, separator)
    return quoting.prepared(data, separator), CSVDialect(separator, quoting), notes + quoting.notes


def _without_returns(data: bytes, separator: str, first_line: int, notes: list[Note]) -> bytes:
    """Make each lone carriage return a space if it lies inside a row, and otherwise a line end.

    It lies inside a row if the line around it has just as many cells as most lines.
    """
    mark = separator.encode()
    first = [line for line in islice(io.BytesIO(data), _SNIFFED_LINES) if line.strip()]
    counts = Counter(_QUOTED.sub(b"", line).count(mark) for line in first)
    usual, lines = counts.most_common(1)[0] if counts else (0, 0)
    if not usual or lines < max(2, len(first) / 2):
        return data.replace(b"\r", b"\n")
    starts = []

    def mended(found: re.Match[bytes]) -> bytes:
        bare = _QUOTED.sub(b"", found[0]).strip(b"\r")
        parts = [part.count(mark) for part in bare.split(b"\r")]
        # A line with a whole row on both sides of the return is not one row.
        if len(parts) == 1 or sum(parts) != usual:
            return found[0].replace(b"\r", b"\n")
        starts.append(found.start())
        return found[0].replace(b"\r", b" ")

    data = re.sub(rb"(?m)^[^\r\n]*+\r[^\n]*+", mended, data)
    if starts:
        line = first_line + data.count(b"\n", 0, starts[0])
        notes.append(Note(f"Line {line:,}: a carriage return inside a row was read as a space."))
    return data


def separator_of(data: bytes, rules: int) -> str:
    """Guess the separator from the file's first lines."""
    if declared := re.match(rb'"?sep=([ -~\t])"?\n', data):  # as Excel writes and expects it
        return declared[1].decode()
    if rules < 2:
        return _likeliest_separator(_first_lines(data))
    comments = _COMMENTS.match(data)
    start = comments.end() if comments else 0
    # One such line may be the header, and a file of nothing else has cells that begin with "#".
    is_commented = start < len(data) and data.count(b"\n", 0, start) > 1
    start = start if is_commented else 0
    head = data[start : data.find(b"\n", start + _SNIFFED_BYTES) + 1 or None]
    # The lines of a long quoted cell, such as a survey's question, say nothing of the separator.
    lines = _first_lines(_QUOTED_CELL.sub(lambda cell: cell[0].replace(b"\n", b" "), head))
    separator = _likeliest_separator(lines)
    return " " if separator == "\t" and _mixes_spaces_and_tabs(lines) else separator


def _first_lines(data: bytes) -> list[str]:
    """Return the beginnings of the first lines that are not blank."""
    opening = (
        line[:_SNIFFED_CHARACTERS].replace(b"\0", b"")
        for line in islice(io.BytesIO(data), _SNIFFED_LINES)
    )
    return [line.decode(errors="ignore").rstrip("\n") for line in opening if line.strip()]


def _likeliest_separator(lines: list[str]) -> str:
    if all(map(looks_like_value, lines[1:])) and not re.search(
        r"\d[,;\t|]|,\S", "".join(lines[:1])
    ):
        return "\t"  # one column, of values such as 1,5 or 2024-01-31 10:00
    marks = _plausible_separators(lines)
    if len(marks) == 1:
        return marks[0]
    # The last of these lines are the least likely to be titles.
    lines = lines[-max(3, _SNIFFED_CHARACTERS // max(map(len, lines), default=1)) :]
    dialect = clevercsv.Sniffer().sniff("\n".join(lines), delimiters=marks)
    return (dialect and dialect.delimiter) or marks[0]


def _plausible_separators(lines: list[str]) -> list[str]:
    """List the separators that most lines contain.

    Values often hold commas and spaces, so those are listed only if no rarer mark can be meant.
    """

    def is_common(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in lines) >= len(lines)

    marks = [mark for mark in ";\t|" if is_common(re.escape(mark))]
    if is_common(",") and not any(all(m in line for line in lines if "," in line) for m in marks):
        marks.append(",")
    return marks or [" " if is_common(r'\S  +\S|" "|\d [-\w"]|\w -?\d') else ","]


def _mixes_spaces_and_tabs(lines: list[str]) -> bool:
    """Tell whether any white space separates the cells of lines that have tabs.

    Every line must then have as many words as every other, and no space may lie inside a value.
    """
    counts = {len(_WORDS.findall(line)) for line in lines}
    tab_counts = {line.count("\t") + 1 for line in lines}
    if len(counts) > 1 or tab_counts in (counts, {1}):
        return False
    if len(tab_counts) == 1 and min(tab_counts) > min(counts):
        return False  # a column is empty

    def is_cells(text: str) -> bool:
        words = _WORDS.findall(text)
        are_numbers = all(FLOAT_TEXT.fullmatch(word) or is_missing_word(word) for word in words)
        return len(words) < 2 or "  " in text or (are_numbers and not looks_like_value(text))

    return all(is_cells(text.strip()) for line in lines[1:] for text in line.split("\t"))

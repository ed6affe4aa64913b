"""Finding the totals and footnotes below a table's data."""

import math
import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.data.cells.numbers import read_number
from engine.data.cells.text import is_missing_word
from engine.data.reading.dates import looks_like_value
from engine.data.reading.grid import CellGrid, as_cells, flags
from engine.data.reading.notes import Note, quote
from engine.data.reading.numbers import parse_numbers
from engine.native.arrays import Flags, Ints

_MOST_ROWS = 60
_TOTAL = re.compile(
    r"(grand |sub)?(total(e|s|es)?|totaal|sum|summe|(ins)?gesamt(summe)?|合计|合計|итого)\b.{0,20}",
    re.I,
)
_SUMMARY = re.compile(r"(average|mean|median|closing balance):?", re.I)
_FOOTNOTE = re.compile(r"(sources?|notes?|quelle|fuente)\s?:|[*†©]|# |```|\(\d+ rows?", re.I)
_TOTAL_LABELS = ("Total", "TOTAL", "total", "Subtotal", "Grand Total", "Gesamt", "Summe")


def footer_rows(grid: CellGrid, is_data: Flags) -> list[tuple[list[int], str]]:
    """Return the rows to skip at the end of the table, in groups, each with its reason."""
    data = np.flatnonzero(is_data)
    totals = []
    notes = []
    first_note = ""
    for count in range(len(data) - 1, max(0, len(data) - _MOST_ROWS), -1):
        at = int(data[count])
        (row,) = grid.rows(at)
        if not any(row):
            break
        position, label = next((position, cell) for position, cell in enumerate(row) if cell)
        if _is_footnote(row, label, grid.widths[at]):
            notes.append(at)
            first_note = label
        elif _is_total(grid, data[:count], row, position):
            totals.append(at)
        else:
            break
    return [(totals, "holding totals"), (notes, f"a footnote beginning {quote(first_note)}")]


def _is_footnote(row: Sequence[str], label: str, width: int) -> bool:
    """Tell whether a row is a note on the table. `label` is its first filled cell."""
    if len(row) == 1:
        return False
    is_lone = sum(map(bool, row)) == 1
    if _FOOTNOTE.match(label):
        return is_lone or (label[0].isalpha() and ":" in label)
    is_text = is_lone and not looks_like_value(label) and not is_missing_word(label)
    return is_text and (width == 1 or len(label.split()) > 4)


def _is_total(grid: CellGrid, above: Ints, row: Sequence[str], position: int) -> bool:
    """Tell whether a row totals the rows above it.

    A row that is labelled as a total must have numbers that stand out. A row without a label must
    have numbers that add up. `position` is that of its first filled cell.
    """
    label = row[position]
    is_named = bool(_TOTAL.fullmatch(label) or _SUMMARY.fullmatch(label))
    if not (is_named or position > 0) or len(above) < 2:
        return False
    if is_named and pc.sum(pc.equal(grid.columns[position], label)).as_py() > 1:
        return False
    numbers = [at for at, cell in enumerate(row) if read_number(cell) is not None][:4]
    if _SUMMARY.fullmatch(label) or (is_named and not numbers):
        return True
    signs_of_total = []
    for at in numbers:
        cells = pa.chunked_array(grid.columns[at].take(above).chunks + as_cells([row[at]]).chunks)
        parsed = parse_numbers(cells, None, None, ",")
        values, value = np.nan_to_num(parsed.values[:-1]), parsed.values[-1]
        adds_up = value != 0 and math.isclose(values.sum(), value, rel_tol=1e-4)
        signs_of_total.append(adds_up or (is_named and value > 1.5 * values.max()))
    return (
        any(signs_of_total)
        if is_named
        else len(above) > 2 and bool(signs_of_total) and all(signs_of_total)
    )


def note_inner_totals(body: CellGrid) -> None:
    """Warn of rows that are labelled as totals but could not safely be skipped."""
    is_total = flags(pc.is_in(body.columns[0], pa.array(_TOTAL_LABELS)))
    if 0 < is_total.sum() < len(body) / 3:
        text = (
            f"{body.name_of(body.lines[is_total])} may hold totals, but stayed in the table. If "
            "so, filter them out."
        )
        body.notes.append(Note(text, is_warning=True))

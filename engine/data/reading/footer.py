"""Totals and footnotes below the data."""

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
    """The rows to skip at the end, in groups, each with its reason."""
    data = np.flatnonzero(is_data)
    totals, notes, first_note = [], [], ""
    for count in range(len(data) - 1, max(0, len(data) - _MOST_ROWS), -1):
        at = int(data[count])
        (row,) = grid.rows(at)
        if not any(row):
            break
        place, label = next((place, cell) for place, cell in enumerate(row) if cell)
        if _is_footnote(row, label, grid.widths[at]):
            notes.append(at)
            first_note = label
        elif _is_total(grid, data[:count], row, place):
            totals.append(at)
        else:
            break
    return [(totals, "holding totals"), (notes, f"a footnote beginning {quote(first_note)}")]


def _is_footnote(row: Sequence[str], label: str, width: int) -> bool:
    if len(row) == 1:
        return False
    is_lone = sum(map(bool, row)) == 1
    if _FOOTNOTE.match(label):
        return is_lone or (label[0].isalpha() and ":" in label)
    is_text = is_lone and not looks_like_value(label) and not is_missing_word(label)
    return is_text and (width == 1 or len(label.split()) > 4)


def _is_total(grid: CellGrid, above: Ints, row: Sequence[str], place: int) -> bool:
    """A row so labelled whose numbers stand out, or one with no label whose numbers add up."""
    label = row[place]
    is_named = bool(_TOTAL.fullmatch(label) or _SUMMARY.fullmatch(label))
    if not (is_named or place > 0) or len(above) < 2:
        return False
    if is_named and pc.sum(pc.equal(grid.columns[place], label)).as_py() > 1:
        return False
    numbers = [at for at, cell in enumerate(row) if read_number(cell) is not None][:4]
    if _SUMMARY.fullmatch(label) or (is_named and not numbers):
        return True
    verdicts = []
    for at in numbers:
        cells = pa.chunked_array(grid.columns[at].take(above).chunks + as_cells([row[at]]).chunks)
        parsed = parse_numbers(cells, None, None, ",")
        values, own = np.nan_to_num(parsed.values[:-1]), parsed.values[-1]
        adds_up = own != 0 and math.isclose(values.sum(), own, rel_tol=1e-4)
        verdicts.append(adds_up or (is_named and own > 1.5 * values.max()))
    return any(verdicts) if is_named else len(above) > 2 and bool(verdicts) and all(verdicts)


def note_inner_totals(body: CellGrid) -> None:
    """Rows called totals that could not safely be skipped."""
    is_total = flags(pc.is_in(body.columns[0], pa.array(_TOTAL_LABELS)))
    if 0 < is_total.sum() < len(body) / 3:
        text = (
            f"{body.name_of(body.lines[is_total])} may hold totals, but stayed in the table. If "
            "so, filter them out."
        )
        body.notes.append(Note(text, is_warning=True))

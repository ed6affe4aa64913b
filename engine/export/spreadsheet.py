"""Writing a table as CSV that is safe to open in a spreadsheet."""

import codecs
import re

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine import memory
from engine.data.reading.grid import by_column

# What a spreadsheet would run. It skips leading spaces.
_FORMULA = r"^([\s\v\x1c-\x1f\x85\p{Z}]*[=+\-@]|[\t\r])"
# A signed number starts like a formula, but is harmless however its digits are grouped.
_AMOUNT = r"^[+-][$€£]?[\d., ]*\d(?:[eE][+-]?\d+)? ?[%$€£]?$"
# A number takes up to 20 characters for its 8 bytes, and the text is copied as it is joined.
_TEXT_COPIES = 6


def _joined(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    """Join texts cell by cell. A missing value counts as empty."""
    texts = [
        pa.scalar(p, pa.large_string()) if isinstance(p, str) else p for p in (*parts, separator)
    ]
    return pc.binary_join_element_wise(*texts, null_handling="replace")


def _all_bytes(texts: pa.Array) -> bytes:
    """Return the cells' bytes end to end, which are far faster to search than each cell."""
    return bytes(texts.buffers()[2] or b"")


def _are_plain_numbers(texts: pa.Array) -> bool:
    """Tell whether every cell has only digits and points, after at most a minus sign."""
    signs = _all_bytes(texts).translate(None, b"0123456789.")
    if signs != b"-" * pc.starts_with(texts, "-").true_count:
        return False
    return not (signs and any(pc.ends_with(texts, last).true_count for last in "-."))


def _without_formulas(texts: pa.Array) -> pa.Array:
    """Put an apostrophe before each text that would run as a formula."""
    if _are_plain_numbers(texts):
        return texts
    if not (is_formula := pc.match_substring_regex(texts, _FORMULA)).true_count:
        return texts
    would_run = pc.and_not(is_formula, pc.match_substring_regex(texts, _AMOUNT))
    return pc.if_else(would_run, _joined("'", texts), texts)


def _quoted(texts: pa.Array, separator: str) -> pa.Array:
    """Put quotes around each text that holds a separator, a quote or a line break."""
    special, all_bytes = f'{separator}"\r\n', _all_bytes(texts)
    if not any(character.encode() in all_bytes for character in special):
        return texts
    in_quotes = _joined('"', pc.replace_substring(texts, '"', '""'), '"')
    return pc.if_else(pc.match_substring_regex(texts, f"[{re.escape(special)}]"), in_quotes, texts)


def _cells(values: pd.Series, separator: str, decimal: str) -> pa.Array:
    """Return a column's values as they stand in the file."""
    is_number = values.dtype.kind in "fiu"
    texts = pa.chunked_array(pa.array(values if is_number else values.astype("str")))
    texts = texts.cast(pa.large_string()).combine_chunks()
    if not is_number:
        texts = _without_formulas(texts)
    elif values.dtype.kind == "f":
        # Arrow writes 1.0 as 1, and a program would then take the column for whole numbers.
        is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-"))
        texts = pc.if_else(is_whole, _joined(texts, ".0"), texts) if is_whole.true_count else texts
        texts = texts if decimal == "." else pc.replace_substring(texts, ".", decimal)
    return _quoted(texts, separator)


def csv_bytes(
    frame: pd.DataFrame, separator: str = ",", decimal: str = ".", has_header: bool = True
) -> bytes:
    """Write the frame as CSV. Text that would run as a formula gets an apostrophe in front.

    Arrow's own writer would quote every cell of a scored file, since they are all kept as text.
    """
    memory.require(memory.for_text(frame, _TEXT_COPIES))
    names = _cells(pd.Series(frame.columns, dtype="str"), separator, decimal).to_pylist()
    header = codecs.BOM_UTF8 + f"{separator.join(names)}\r\n".encode()
    columns = [values for _, values in frame.items()]
    *cells, last = by_column(lambda at: _cells(columns[at], separator, decimal), len(columns))
    if not cells:  # A reader would skip an empty line, so a row of one empty cell gets quotes.
        last = pc.if_else(pc.equal(last.fill_null(""), ""), '""', last)
    lines = _joined(*cells, _joined(last, "\r\n"), separator=separator)
    text = lines.buffers()[2][: pc.sum(pc.binary_length(lines), min_count=0).as_py()]
    return b"".join([header * has_header, text])

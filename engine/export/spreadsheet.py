"""A table as a file that a spreadsheet opens, and runs nothing in."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine import memory

# Spreadsheets skip leading spaces. A signed amount is no formula, however it is grouped.
_FORMULA = r"^([\s\v\x1c-\x1f\x85\p{Z}]*[=+\-@]|[\t\r])"
_AMOUNT = r"^[+-][$€£]?[\d., ]*\d(?:[eE][+-]?\d+)? ?[%$€£]?$"
# A number takes up to 20 characters for its 8 bytes, and the text is copied as it is encoded.
_TEXT_COPIES = 6


def _as_text(values: pd.Series) -> pd.Series:
    texts = values.astype("str")
    is_formula, is_amount = (
        pc.match_substring_regex(pa.array(texts), pattern) for pattern in (_FORMULA, _AMOUNT)
    )
    would_run = pc.and_not(is_formula, is_amount).fill_null(False).to_numpy(zero_copy_only=False)
    return texts.mask(would_run, "'" + texts) if would_run.any() else texts


def csv_bytes(
    frame: pd.DataFrame, separator: str = ",", decimal: str = ".", has_header: bool = True
) -> bytes:
    """Text that would be run as a formula gets an apostrophe in front."""
    memory.require(memory.for_text(frame, _TEXT_COPIES))
    safe = frame.copy(deep=False)
    for name, values in frame.items():
        if values.dtype.kind not in "fiubM":
            safe[name] = _as_text(values)
    header = has_header and _as_text(pd.Series(frame.columns)).tolist()
    text = safe.to_csv(
        sep=separator, decimal=decimal, index=False, header=header, lineterminator="\r\n"
    )
    return text.encode("utf-8-sig" if has_header else "utf-8")

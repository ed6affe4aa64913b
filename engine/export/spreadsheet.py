"""A table as a file that a spreadsheet opens, and runs nothing in."""

import pandas as pd

# Spreadsheets skip leading spaces. A signed amount is no formula, however it is grouped.
_FORMULA = r"\s*[=+\-@]|[\t\r]"
_AMOUNT = r"[+-][$€£]?[\d., ]*\d(?:[eE][+-]?\d+)? ?[%$€£]?"


def _as_text(values: pd.Series) -> pd.Series:
    texts = values.astype("str")
    return texts.mask(texts.str.match(_FORMULA) & ~texts.str.fullmatch(_AMOUNT), "'" + texts)


def csv_bytes(
    frame: pd.DataFrame, separator: str = ",", decimal: str = ".", has_header: bool = True
) -> bytes:
    """Text that would be run as a formula gets an apostrophe in front."""
    safe = frame.copy(deep=False)
    for name, values in frame.items():
        if values.dtype.kind not in "fiubM":
            safe[name] = _as_text(values)
    header = has_header and _as_text(pd.Series(frame.columns)).tolist()
    text = safe.to_csv(
        sep=separator, decimal=decimal, index=False, header=header, lineterminator="\r\n"
    )
    return text.encode("utf-8-sig" if has_header else "utf-8")

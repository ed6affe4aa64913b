"""Reading a CSV file into a table whose columns have kinds."""

import io
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import BinaryIO, Literal

import charset_normalizer
import clevercsv
import numpy as np
import pandas as pd

from engine.errors import InputError

Kind = Literal["number", "category", "date", "identifier", "text", "empty"]


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    kinds: dict[str, Kind]
    notes: list[str]

    @property
    def usable_columns(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in ("number", "category")]


def read_table(source: str | PathLike[str] | BinaryIO) -> Table:
    """Read a CSV file with one header row, from a path or a binary file object."""
    content = Path(source).read_bytes() if isinstance(source, str | PathLike) else source.read()
    decoded = charset_normalizer.from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"])
    text = str(decoded.best() or "")
    if not text.strip() or "\0" in text:
        raise InputError("The file is empty, or is not text. Save it as CSV and try again.")
    dialect = clevercsv.Sniffer().sniff(text[:20_000], delimiters=",;\t|")
    separator = (dialect and dialect.delimiter) or ","
    try:
        frame = pd.read_csv(
            io.StringIO(text), sep=separator, keep_default_na=False, na_values=["", "NA"]
        )
    except ValueError as error:
        raise InputError(f"The file is not a regular table: {error}") from error
    frame = frame.replace([np.inf, -np.inf], np.nan)
    kinds: dict[str, Kind] = {
        name: "empty"
        if values.isna().all()
        else "number"
        if values.dtype.kind in "fi"
        else "category"
        for name, values in frame.items()
    }
    return Table(frame, kinds, [])

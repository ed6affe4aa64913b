"""Reading a Parquet file as a grid, so that its columns are treated like those of a text file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet, types

from engine.data.reading import limits
from engine.data.reading.choices import Choices, ColumnChoices
from engine.data.reading.grid import CellGrid, Cells, tidied
from engine.data.reading.layout import Layout, unique_names
from engine.errors import InputError
from engine.native.arrays import Ints

SIGNATURE = b"PAR1"


@contextmanager
def reading() -> Iterator[None]:
    """Turn Arrow's errors inside the block into an `InputError`."""
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError):
            raise
        raise InputError(f"The Parquet file is damaged ({error}). Export it again.") from error


def opened(source: Any, **options: Any) -> parquet.ParquetFile:
    """Open a Parquet file with its text dictionary-encoded.

    One long value that is repeated could otherwise unpack to any size before it is checked.
    """
    texts = [field.name for field in parquet.read_schema(source) if _is_text(field.type)]
    return parquet.ParquetFile(source, read_dictionary=texts, **options)


def read_parquet(content: bytes, choices: Choices) -> tuple[Layout, Choices]:
    """Read a whole Parquet file, after checking its size against the limits."""
    with reading():
        file = opened(pa.BufferReader(content))
        metadata = file.metadata
        limits.check_shape(metadata.num_rows, metadata.num_columns)
        size = sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups))
        limits.check_unpacked(size)
        if not (metadata.num_rows and metadata.num_columns):
            raise InputError("The file has no rows. Export it again with its data.")
        return laid_out(file.read(), np.arange(metadata.num_rows) + 1, choices)


def laid_out(
    table: Any, lines: Ints, choices: Choices, keeps_numbers: bool = False
) -> tuple[Layout, Choices]:
    """Convert an Arrow table to a layout, and return it with the choices that its types imply.

    With `keeps_numbers`, a column that is known to hold numbers is not converted to text and back.
    """
    limits.check_unpacked(
        sum(_text_bytes(part) for column in table.columns for part in column.chunks)
    )
    grid = CellGrid([], lines, np.full(len(table), table.num_columns), "row")
    names = unique_names(table.column_names, grid.notes)
    settled = {}
    for name, chunks in zip(names, table.columns, strict=True):
        cells = chunks.combine_chunks()
        settled[name] = choices.columns.get(name, ColumnChoices()).over(_choices_from_type(cells))
        if types.is_floating(cells.type) or types.is_decimal(cells.type):
            # Stored numbers become text with a point, whatever an earlier file had.
            settled[name] = replace(settled[name], decimal=".")
        is_exact = types.is_float64(cells.type) or types.is_integer(cells.type)
        is_kept = keeps_numbers and is_exact and settled[name].kind == "number"
        grid.columns.append(chunks if is_kept else _as_text(cells))
    unnamed = [name.startswith("__index") for name in names]
    return Layout(grid, names, 1, unnamed, len(names)), Choices(columns=settled)


def _is_text(kind: Any) -> bool:
    return bool(types.is_string(kind) or types.is_large_string(kind) or types.is_binary(kind))


def _text_bytes(cells: Any) -> int:
    """Return the bytes that dictionary-encoded text will take once it is unpacked."""
    if not (types.is_dictionary(cells.type) and _is_text(cells.type.value_type)):
        return 0
    return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0


def _as_text(cells: Any) -> Cells:
    """Convert an Arrow array of any type to text that the column parsers understand."""
    if types.is_duration(cells.type):
        hours = cells.to_pandas().dt.total_seconds() / 3600
        cells = pa.array(hours.map("{:.10f} hours".format, na_action="ignore"), from_pandas=True)
    elif getattr(cells.type, "extension_name", "") == "pandas.period":
        cells = pa.array(cells.to_pandas().dt.to_timestamp())
    try:
        text = cells.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records and raw bytes
        text = pa.array(
            [None if cell is None else str(cell) for cell in cells.to_pylist()], pa.string()
        )
    return tidied([text], may_be_blank=True)


def _choices_from_type(cells: Any) -> ColumnChoices:
    """Return the choices that follow from a column's Arrow type."""
    if types.is_dictionary(cells.type) and cells.type.ordered:
        return ColumnChoices(
            "category",
            levels=tuple(_as_text(cells.dictionary).drop_null().to_pylist()),
            ordered=True,
        )
    return ColumnChoices("text" if types.is_nested(cells.type) else None)

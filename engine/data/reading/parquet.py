"""A Parquet file as a grid, so that its columns are judged like any others."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet, types

from engine.data.reading import limits
from engine.data.reading.choices import ColumnChoices
from engine.data.reading.grid import Cells, Grid, tidied
from engine.errors import InputError

SIGNATURE = b"PAR1"


def read_parquet(content: bytes) -> tuple[Grid, list[str], list[ColumnChoices]]:
    """The rows, the columns' names, and what the file's own types settle."""
    try:
        about = parquet.read_metadata(pa.BufferReader(content))
        limits.check_shape(about.num_rows, about.num_columns)
        size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        limits.check_unpacked(size)
        # Text stays coded at first: one long value repeated could unpack to any size.
        texts = [field.name for field in about.schema.to_arrow_schema() if _is_text(field.type)]
        table = parquet.ParquetFile(pa.BufferReader(content), read_dictionary=texts).read()
        limits.check_unpacked(
            sum(_text_bytes(part) for cells in table.columns for part in cells.chunks)
        )
        columns = [cells.combine_chunks() for cells in table.columns]
        grid = Grid(
            list(map(_as_text, columns)),
            np.arange(len(table)) + 1,
            np.full(len(table), len(columns)),
            "row",
        )
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The Parquet file is damaged ({error}). Export it again.") from error
    return grid, table.column_names, list(map(_settled, columns))


def _is_text(kind: Any) -> bool:
    return bool(types.is_string(kind) or types.is_large_string(kind) or types.is_binary(kind))


def _text_bytes(cells: Any) -> int:
    if not (types.is_dictionary(cells.type) and _is_text(cells.type.value_type)):
        return 0
    return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0


def _as_text(cells: Any) -> Cells:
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


def _settled(cells: Any) -> ColumnChoices:
    if types.is_dictionary(cells.type) and cells.type.ordered:
        return ColumnChoices(
            "category",
            levels=tuple(_as_text(cells.dictionary).drop_null().to_pylist()),
            ordered=True,
        )
    if types.is_nested(cells.type):
        return ColumnChoices("text")
    return ColumnChoices(
        decimal="." if types.is_floating(cells.type) or types.is_decimal(cells.type) else None
    )

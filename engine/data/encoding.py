"""Encoding a table with columns of any kind as one matrix of floats.

A category becomes its position in `Column.levels`, a date becomes days since 1970, a duration or a
time of day becomes days, and a missing value becomes NaN.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse

from engine.data.cells.reader import CellReader, UnreadableCell
from engine.data.cells.text import PADDING, is_placeholder, label_of
from engine.data.frames import as_frame, as_table, column_names, columns_of, infinity_error
from engine.data.reading.choices import FRAME_ATTRIBUTE, Choices
from engine.data.reading.notes import examples, quote
from engine.data.schema import Column, Scale, Schema, encoded_codes, in_days
from engine.errors import InputError
from engine.native.arrays import Features, Floats, Ints, all_whole, frozen

# The scale for each type that pandas can infer for a column. Any other type is a category.
_SCALES: dict[str, Scale] = {
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal", "empty"), "number"),
    **dict.fromkeys(("datetime64", "datetime", "date", "period"), "date"),
    **dict.fromkeys(("timedelta64", "timedelta", "time"), "duration"),
}
_TIME_TYPES = {("date", "M"), ("duration", "m")}  # pairs of a scale and a NumPy dtype kind
_ROWS_AS_ONE = 64
_CELLS_AT_ONCE = 2**17


def learn_encoding(X: Any, keep_sparse: bool = False) -> tuple[Schema, Features]:
    """Learn the schema of the training rows, and return it with the encoded rows.

    With `keep_sparse`, a sparse matrix stays sparse.
    """
    X = as_frame(X)
    table = as_table(X, keep_sparse)
    named = isinstance(X, pd.DataFrame)
    names = column_names(table) if named else [f"x{at}" for at in range(table.shape[1])]
    if sparse.issparse(table):
        with_missing = set(table.indices[np.isnan(table.data)].tolist())
        described = (Column(name, has_missing=at in with_missing) for at, name in enumerate(names))
        return Schema(tuple(described), False), table
    if isinstance(table, pd.DataFrame):
        columns = list(map(_describe, names, columns_of(table)))
    else:
        columns = [Column(name) for name in names]
    features = to_matrix(table, [CellReader(c.name, c.scale, c.levels) for c in columns])
    lows, highs = _by_column(np.minimum, features), _by_column(np.maximum, features)
    if (has_missing := np.isnan(lows)).any():
        lows, highs = _by_column(np.fmin, features), _by_column(np.fmax, features)
    ends = zip(lows.tolist(), highs.tolist(), strict=True)
    spans = [(low, high) if low <= high else None for low, high in ends]
    columns = [
        replace(
            column,
            whole=all_whole(features[:, at]),
            has_missing=bool(has_missing[at]),
            span=spans[at],
        )
        for at, column in enumerate(columns)
    ]
    reading = X.attrs.get(FRAME_ATTRIBUTE) if named else None
    reading = reading and _without_codes_in_use(reading, columns, features)
    return Schema(tuple(columns), named, reading), features


def _by_column(reduction: np.ufunc, features: Floats) -> Floats:
    """Reduce each column. NumPy is slow along short rows, so many rows are first taken as one."""
    whole = len(features) // _ROWS_AS_ONE * _ROWS_AS_ONE
    if not whole:
        return reduction.reduce(features)
    joined = reduction.reduce(features[:whole].reshape(-1, _ROWS_AS_ONE * features.shape[1]))
    return reduction.reduce(np.vstack([joined.reshape(_ROWS_AS_ONE, -1), features[whole:]]))


def _without_codes_in_use(reading: str, columns: list[Column], features: Floats) -> str:
    """Update the reading choices for codes that the training rows still contain.

    A code such as -1 may have been read as missing and then put back, as with `fillna(-1)`. It must
    then be an ordinary value in later files too.
    """
    choices, changes = Choices.from_json(reading), {}
    for column, values in zip(columns, features.T, strict=True):
        recorded = choices.columns.get(column.name)
        if recorded and recorded.missing and not column.has_levels:
            pairs = zip(recorded.missing, encoded_codes(recorded), strict=True)
            changes[column.name] = {"missing": [text for text, code in pairs if code not in values]}
    return choices.changed(changes).to_json() if changes else reading


def encode(
    schema: Schema,
    X: Any,
    model_name: str = "the model",
    keep_sparse: bool = False,
    warn: bool = False,
) -> Features:
    """Encode new rows as the training rows were. A level that training never saw is missing."""
    X = as_frame(X)
    if warn:
        _warn_of_float32(schema, X)
    table = as_table(X, keep_sparse and not any(column.levels for column in schema.columns))
    table = select_schema_columns(schema, table, isinstance(X, pd.DataFrame), model_name)
    return table if sparse.issparse(table) else to_matrix(table, schema.readers, warn)


def _warn_of_float32(schema: Schema, X: Any) -> None:
    """Warn if a column whose cuts were found for float64 arrives as float32."""
    if not (names := [column.name for column in schema.columns if column.needs_float64]):
        return
    if isinstance(X, pd.DataFrame):
        narrow = list(map(str, X.select_dtypes(np.float32)))
        names = [name for name in names if name in narrow] if schema.named else narrow
    elif getattr(X, "dtype", None) != np.float32:
        return
    if names:
        warnings.warn(
            f"The pipeline was imported for float64 numbers, and these rows have {examples(names)} "
            "as float32. Its scaler rounds those differently, so its predictions can differ from "
            "these. Import it with like=X to get the same ones.",
            stacklevel=2,
        )


def select_schema_columns(
    schema: Schema, table: Any, by_name: bool, model_name: str = "the model"
) -> Any:
    """Return the schema's columns of a table, in the schema's order.

    Columns are matched by name if both the schema and the table have names, and by position
    otherwise.
    """
    if schema.named and by_name:
        positions = {name: at for at, name in enumerate(column_names(table))}
        if absent := [c.name for c in schema.columns if c.name not in positions]:
            listed = ", ".join(f"“{name}”" for name in absent)
            raise InputError(f"The model needs columns that these rows lack: {listed}.")
        table = table.iloc[:, [positions[column.name] for column in schema.columns]]
    elif table.shape[1] != len(schema.columns):
        raise InputError(
            f"X has {table.shape[1]} features, but {model_name} is expecting "
            f"{len(schema.columns)} features as input."
        )
    return table


def _describe(name: str, values: pd.Series) -> Column:
    """Work out a column's scale and levels from its pandas type."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels = tuple(dict.fromkeys(map(label_of, values.dtype.categories.tolist())))
        return Column(name, "ordinal" if values.dtype.ordered else "category", levels)
    if scale := _SCALES.get(types.infer_dtype(values, skipna=True)):
        return Column(name, scale)
    return Column(name, "category", tuple(sorted(set(map(label_of, _distinct(name, values)[1])))))


def _distinct(name: str, values: pd.Series) -> tuple[Ints, list[Any]]:
    """Return each row's index into the distinct values (-1 if missing), and those values."""
    if isinstance(values.array, pd.Categorical):  # which has its own codes, and is slow to recode
        codes, categories = values.array.codes.astype(np.int64), values.array.categories.tolist()
        is_used = np.bincount(codes + 1, minlength=len(categories) + 1)[1:] > 0
        return np.append(np.cumsum(is_used) - 1, -1)[codes], list(compress(categories, is_used))
    try:
        codes, distinct = pd.factorize(values)
    except TypeError as error:
        raise TypeError(
            f"Column “{name}” holds a list or a dict: each argument must be a string or a number."
        ) from error
    return codes, list(distinct)


def to_matrix(table: Any, readers: Sequence[CellReader], warn: bool = False) -> Floats:
    """Encode each column with its reader.

    With `warn`, a column most of whose cells match no level gives a warning.
    """
    is_plain = all(reader.scale == "number" and not reader.missing_values for reader in readers)
    if isinstance(table, np.ndarray) and is_plain:
        features = frozen(table, np.float64)
    else:
        columns = zip(readers, columns_of(pd.DataFrame(table)), strict=True)
        encoded = [encode_column(reader, values, warn) for reader, values in columns]
        features = frozen(np.array(encoded).T)
    # Checking a block at a time avoids an array of flags as large as the table.
    cells = features.reshape(-1)
    starts = range(0, len(cells), _CELLS_AT_ONCE)
    if any(np.isinf(cells[start : start + _CELLS_AT_ONCE]).any() for start in starts):
        raise infinity_error(readers[int(np.isinf(features).any(axis=0).argmax())].name)
    return features


def encode_column(reader: CellReader, values: pd.Series, warn: bool = False) -> Floats:
    """Encode one column as floats. Each distinct cell is read only once."""
    if (numbers := _typed_numbers(reader.scale, values)) is not None:
        codes = reader.missing_values
        return np.where(np.isin(numbers, list(codes)), np.nan, numbers) if codes else numbers
    rows, cells = _distinct(reader.name, values)
    try:
        parsed = list(map(reader.read, cells))
    except UnreadableCell as error:
        raise InputError(str(error)) from error
    if reader.levels:
        if warn:
            _warn_of_unmatched(reader, cells, parsed, np.bincount(rows + 1)[1:].tolist())
        code_of = {level: at for at, level in enumerate(reader.levels)}
        parsed = list(map(code_of.get, parsed))
    return np.array([*parsed, None], np.float64)[rows]


def _typed_numbers(scale: str, values: pd.Series) -> Floats | None:
    """Convert a whole column at once if it has the type that its scale expects, or return None."""
    if scale == "number" and _SCALES.get(types.infer_dtype(values, skipna=True)) == "number":
        return pd.to_numeric(values).to_numpy(np.float64, na_value=np.nan)
    return in_days(values) if (scale, values.dtype.kind) in _TIME_TYPES else None


def _warn_of_unmatched(
    reader: CellReader, cells: list[Any], levels: list[str | None], counts: list[int]
) -> None:
    """Warn if most cells match no known level, which suggests that the column was recoded."""
    unmatched, matched = dict[str, int](), 0
    for cell, level, count in zip(cells, levels, counts, strict=True):
        if level not in (None, reader.other_level):
            matched += count
        elif (text := label_of(cell).strip(PADDING)) and not is_placeholder(text):
            unmatched[text] = 0 if text in reader.missing_cells else count
    # If a two-level column now holds 1 and 2, the 1 may match a level that means true. That match
    # must not hide the recoding.
    is_recoded = len(reader.levels) == 2 and set(map(label_of, cells)).isdisjoint(reader.levels)
    if (count := sum(unmatched.values())) > (0 if is_recoded else matched):
        warnings.warn(
            f"In column {quote(reader.name)}, {count:,} of {count + matched:,} values match no "
            f"level that the model knows. The rows have {examples(unmatched)}, and the model has "
            f"{examples(reader.levels)}.",
            stacklevel=2,
        )

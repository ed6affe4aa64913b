"""Columns of any kind as one float matrix.

A category is its position in `Column.levels`, a date is days since 1970, a duration or a time of
day is days, and a missing value is NaN.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse

from engine.data.cells.reader import CellReader, UnreadableCell
from engine.data.cells.text import PADDING, is_placeholder, label_of
from engine.data.frames import as_frame, as_table, column_at, column_names, infinity_error
from engine.data.reading.choices import FRAME_ATTRIBUTE, Choices
from engine.data.reading.notes import examples, quote
from engine.data.schema import Column, Scale, Schema, encoded_codes, in_days
from engine.errors import InputError
from engine.native.arrays import Features, Floats, Ints, all_whole, frozen

# By what pandas finds in a column. Anything else is a category.
_SCALES: dict[str, Scale] = {
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal", "empty"), "number"),
    **dict.fromkeys(("datetime64", "datetime", "date", "period"), "date"),
    **dict.fromkeys(("timedelta64", "timedelta", "time"), "duration"),
}
_TIME_TYPES = {("date", "M"), ("duration", "m")}  # a scale, and NumPy's letter for its type


def learn_encoding(X: Any, keep_sparse: bool = False) -> tuple[Schema, Features]:
    X = as_frame(X)
    table = as_table(X, keep_sparse)
    named = isinstance(X, pd.DataFrame)
    names = column_names(table) if named else [f"x{at}" for at in range(table.shape[1])]
    if sparse.issparse(table):
        gappy = set(table.indices[np.isnan(table.data)].tolist())
        found = (Column(name, has_missing=at in gappy) for at, name in enumerate(names))
        return Schema(tuple(found), False), table
    if isinstance(table, pd.DataFrame):
        columns = [_describe(name, column_at(table, at)) for at, name in enumerate(names)]
    else:
        columns = [Column(name) for name in names]
    features = to_matrix(table, [CellReader(c.name, c.scale, c.levels) for c in columns])
    lows, highs = features.min(axis=0), features.max(axis=0)
    if (has_missing := np.isnan(lows)).any():
        lows, highs = np.fmin.reduce(features), np.fmax.reduce(features)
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


def _without_codes_in_use(reading: str, columns: list[Column], features: Floats) -> str:
    """Drop each code for a missing value that the user has put back, as with `fillna(-1)`."""
    choices, changes = Choices.from_json(reading), {}
    for column, values in zip(columns, features.T, strict=True):
        own = choices.columns.get(column.name)
        if own and own.missing and not column.has_levels:
            pairs = zip(own.missing, encoded_codes(own), strict=True)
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
    table = as_table(X, keep_sparse and not any(column.levels for column in schema.columns))
    table = select_schema_columns(schema, table, isinstance(X, pd.DataFrame), model_name)
    return table if sparse.issparse(table) else to_matrix(table, schema.readers, warn)


def select_schema_columns(
    schema: Schema, table: Any, by_name: bool, model_name: str = "the model"
) -> Any:
    """The schema's columns, by position unless both sides have names."""
    if schema.named and by_name:
        places = {name: at for at, name in enumerate(column_names(table))}
        if absent := [c.name for c in schema.columns if c.name not in places]:
            listed = ", ".join(f"“{name}”" for name in absent)
            raise InputError(f"The model needs columns that these rows lack: {listed}.")
        table = table.iloc[:, [places[column.name] for column in schema.columns]]
    elif table.shape[1] != len(schema.columns):
        raise InputError(
            f"X has {table.shape[1]} features, but {model_name} is expecting "
            f"{len(schema.columns)} features as input."
        )
    return table


def _describe(name: str, values: pd.Series) -> Column:
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels = tuple(dict.fromkeys(map(label_of, values.cat.categories)))
        return Column(name, "ordinal" if values.cat.ordered else "category", levels)
    if scale := _SCALES.get(types.infer_dtype(values, skipna=True)):
        return Column(name, scale)
    return Column(name, "category", tuple(sorted(set(map(label_of, _distinct(name, values)[1])))))


def _distinct(name: str, values: pd.Series) -> tuple[Ints, list[Any]]:
    """Return each row's index into the distinct values (-1 if missing), and those values."""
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
        frame = pd.DataFrame(table)
        encoded = [encode_column(own, column_at(frame, at), warn) for at, own in enumerate(readers)]
        features = frozen(np.array(encoded).T)
    # By the two ends, which needs no array as large as the table.
    if any(np.isinf(end.reduce(features, None, initial=0)) for end in (np.fmin, np.fmax)):
        raise infinity_error(readers[int(np.isinf(features).any(axis=0).argmax())].name)
    return features


def encode_column(reader: CellReader, values: pd.Series, warn: bool = False) -> Floats:
    if (numbers := _typed_numbers(reader.scale, values)) is not None:
        codes = reader.missing_values
        return np.where(np.isin(numbers, list(codes)), np.nan, numbers) if codes else numbers
    rows, cells = _distinct(reader.name, values)
    try:
        found = list(map(reader.read, cells))
    except UnreadableCell as error:
        raise InputError(str(error)) from error
    if reader.levels:
        if warn:
            _warn_of_unmatched(reader, cells, found, np.bincount(rows + 1)[1:].tolist())
        places = {level: at for at, level in enumerate(reader.levels)}
        found = list(map(places.get, found))
    return np.array([*found, None], np.float64)[rows]


def _typed_numbers(scale: str, values: pd.Series) -> Floats | None:
    """Convert a column at once if it has the type that its scale expects."""
    if scale == "number" and _SCALES.get(types.infer_dtype(values, skipna=True)) == "number":
        return pd.to_numeric(values).to_numpy(np.float64, na_value=np.nan)
    return in_days(values) if (scale, values.dtype.kind) in _TIME_TYPES else None


def _warn_of_unmatched(
    reader: CellReader, cells: list[Any], levels: list[str | None], counts: list[int]
) -> None:
    unmatched, matched = dict[str, int](), 0
    for cell, level, count in zip(cells, levels, counts, strict=True):
        if level not in (None, reader.other_level):
            matched += count
        elif (text := label_of(cell).strip(PADDING)) and not is_placeholder(text):
            unmatched[text] = 0 if text in reader.missing_cells else count
    # 1 and 2 for two levels must not pass unnoticed just because 1 can mean true.
    is_recoded = len(reader.levels) == 2 and set(map(label_of, cells)).isdisjoint(reader.levels)
    if (count := sum(unmatched.values())) > (0 if is_recoded else matched):
        warnings.warn(
            f"In column {quote(reader.name)}, {count:,} of {count + matched:,} values match no "
            f"level that the model knows. The rows have {examples(unmatched)}, and the model has "
            f"{examples(reader.levels)}.",
            stacklevel=2,
        )

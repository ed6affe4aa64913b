"""Columns of any kind as one float matrix, and the record needed to encode new rows alike.

A category is its position in `Column.levels`, a date is days since 1970, and a gap is NaN.
"""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse
from sklearn.utils import check_array

from engine.data.reading.choices import FRAME_ATTRIBUTE
from engine.data.reading.large import LargeTable
from engine.errors import InputError
from engine.native.arrays import Features, Floats, Ints, all_whole, frozen

Scale = Literal["number", "date", "ordinal", "category"]

EPOCH = pd.Timestamp("1970-01-01").as_unit("s")
_NUMBER_TYPES = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_DATE_TYPES = {"datetime64", "datetime", "date"}


@dataclass(frozen=True)
class Column:
    name: str
    scale: Scale = "number"
    levels: tuple[str, ...] = ()
    whole: bool = False  # every training value was a whole number, or a whole day
    has_gaps: bool = False
    span: tuple[float, float] | None = None  # of the training values

    @property
    def has_levels(self) -> bool:
        """Even if training saw none."""
        return self.scale in ("category", "ordinal")


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    named: bool  # learnt from a DataFrame, so later frames are matched by name
    reading: str | None = None  # how `read_table` read the training file, as JSON

    @property
    def level_counts(self) -> Ints:
        """Levels in each column that is split by subsets; 0 where a threshold is used."""
        counts = [len(c.levels) if c.scale == "category" else 0 for c in self.columns]
        return np.array(counts, np.int64)


def label_of(value: Any) -> str:
    """A level's name. 1 and 1.0 are one level, since a gap turns a column of integers to floats."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def learn_encoding(X: Any, keep_sparse: bool = False) -> tuple[Schema, Features]:
    table = _as_table(X, keep_sparse)
    if sparse.issparse(table):
        gappy = set(table.indices[np.isnan(table.data)].tolist())
        found = (
            Column(name, has_gaps=at in gappy) for at, name in enumerate(_default_names(table))
        )
        return Schema(tuple(found), False), table
    if isinstance(table, pd.DataFrame):
        named = isinstance(X, pd.DataFrame)
        names = _names(table) if named else _default_names(table)
        columns = [_describe(name, table.iloc[:, at]) for at, name in enumerate(names)]
    else:
        named, columns = False, [Column(name) for name in _default_names(table)]
    features = _to_matrix(table, columns)
    lows, highs = features.min(axis=0), features.max(axis=0)
    if (has_gaps := np.isnan(lows)).any():
        lows, highs = np.fmin.reduce(features), np.fmax.reduce(features)
    ends = zip(lows.tolist(), highs.tolist(), strict=True)
    spans = [(low, high) if low <= high else None for low, high in ends]
    columns = [
        replace(
            column, whole=all_whole(features[:, at]), has_gaps=bool(has_gaps[at]), span=spans[at]
        )
        for at, column in enumerate(columns)
    ]
    reading = X.attrs.get(FRAME_ATTRIBUTE) if named else None
    return Schema(tuple(columns), named, reading), features


def encode(
    schema: Schema, X: Any, model_name: str = "the model", keep_sparse: bool = False
) -> Features:
    """New rows as the training rows were encoded. A level never seen in training becomes a gap."""
    table = _as_table(X, keep_sparse and not any(column.levels for column in schema.columns))
    table = in_order(schema, table, isinstance(X, pd.DataFrame), model_name)
    return table if sparse.issparse(table) else _to_matrix(table, list(schema.columns))


def in_order(schema: Schema, table: Any, by_name: bool, model_name: str = "the model") -> Any:
    """The schema's columns, by position unless both sides have names."""
    if schema.named and by_name:
        places = {name: at for at, name in enumerate(_names(table))}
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


def _as_table(X: Any, keep_sparse: bool) -> Any:
    """A DataFrame, a two-dimensional array of numbers, or a tidy CSR matrix."""
    if isinstance(X, pd.DataFrame):
        if 0 in X.shape:
            raise InputError("The table needs at least one row and one column.")
        return X
    if is_dask(X) or isinstance(X, LargeTable):
        raise InputError(
            "This needs rows that are in memory. A scanned table or a Dask collection can be "
            "fitted by the XGBStyle and LGBMStyle classifiers and regressors, and predicted "
            "by any model."
        )
    if isinstance(X, list | tuple):
        # Left to itself, NumPy would turn the numbers in a row with text into text.
        X = np.array(X, dtype=object)
    try:
        array = check_array(X, dtype=None, accept_sparse="csr", ensure_all_finite=False)
    except ValueError as error:
        raise InputError(str(error)) from error
    if sparse.issparse(array) and keep_sparse:
        return _tidy(array)
    if sparse.issparse(array):
        array = array.toarray()
    return array if array.dtype.kind in "fiub" else pd.DataFrame(array)


def _tidy(given: Any) -> Any:
    """With each row's columns in order and once each. The caller's matrix is left as it is."""
    matrix = sparse.csr_array(given, dtype=np.float64, copy=not given.has_canonical_format)
    matrix.sum_duplicates()
    if (is_infinite := np.isinf(matrix.data)).any():
        raise _infinite(f"x{matrix.indices[is_infinite][0]}")
    return matrix


def _infinite(name: str) -> InputError:
    return InputError(f"Column “{name}” holds infinity. Replace it with a number or a gap.")


def _default_names(table: Any) -> list[str]:
    return [f"x{at}" for at in range(table.shape[1])]


def _names(frame: pd.DataFrame) -> list[str]:
    names = [str(name) for name in frame.columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Two columns are named “{repeated[0]}”. Give each its own name.")
    return names


def _describe(name: str, values: pd.Series) -> Column:
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels = tuple(dict.fromkeys(map(label_of, values.cat.categories)))
        return Column(name, "ordinal" if values.cat.ordered else "category", levels)
    found = types.infer_dtype(values, skipna=True)
    if found in _NUMBER_TYPES:
        return Column(name)
    if found in _DATE_TYPES:
        return Column(name, "date")
    return Column(name, "category", tuple(sorted(set(_labelled(name, values)[1]))))


def _labelled(name: str, values: pd.Series) -> tuple[Ints, list[str]]:
    """Each row's index into the column's distinct labels; -1 for a gap."""
    try:
        codes, distinct = pd.factorize(values)
    except TypeError as error:
        raise TypeError(
            f"Column “{name}” holds a list or a dict: each argument must be a string or a number."
        ) from error
    return codes, [label_of(value) for value in distinct]


def _to_matrix(table: Any, columns: list[Column]) -> Floats:
    if isinstance(table, np.ndarray) and all(column.scale == "number" for column in columns):
        features = frozen(table, np.float64)
    else:
        frame = pd.DataFrame(table)
        encoded = [_encode_column(column, frame.iloc[:, at]) for at, column in enumerate(columns)]
        features = frozen(np.array(encoded).T)
    # By the two ends, which needs no array as large as the table.
    if any(np.isinf(end.reduce(features, None, initial=0)) for end in (np.fmin, np.fmax)):
        raise _infinite(columns[int(np.isinf(features).any(axis=0).argmax())].name)
    return features


def _encode_column(column: Column, values: pd.Series) -> Floats:
    if column.has_levels:
        codes, labels = _labelled(column.name, values)
        places = {level: at for at, level in enumerate(column.levels)}
        return np.array([*(places.get(label, np.nan) for label in labels), np.nan])[codes]
    try:
        if column.scale == "date":
            moments = pd.to_datetime(values, utc=True, format="ISO8601").dt.tz_localize(None)
            values = (moments - EPOCH) / pd.Timedelta(1, "D").as_unit("s")
        return pd.to_numeric(values).to_numpy(np.float64, na_value=np.nan)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"Column “{column.name}” held {column.scale}s in training, but not here: {error}"
        ) from error

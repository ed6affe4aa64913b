"""Rewriting an imported model to take a raw table, without its pipeline, dummies or codes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from engine.data.cells.reader import CellReader
from engine.data.encoding import encode_column, select_schema_columns
from engine.data.frames import as_frame, column_names
from engine.data.reading.marked_codes import in_both_precisions, with_missing_codes
from engine.data.reading.notes import quote
from engine.data.schema import Column, Schema
from engine.errors import InputError
from engine.importing import dummies, pipelines, sklearn_trees
from engine.importing.features import ByLevel, Feature, NotInvertible
from engine.importing.parsed_model import unsupported
from engine.importing.raw_columns import RawColumns, used_columns
from engine.models.assembling import is_xgboost, rebuilt, trees_of
from engine.models.base import Estimator
from engine.models.imported import ImportedModel


def in_terms_of(model: Estimator, table: pd.DataFrame) -> Estimator:
    """Return an imported model in terms of a raw table's columns, where it has other ones."""
    schema, names = model.schema_, column_names(table)
    if not schema.named:
        if len(names) != len(schema.columns):
            raise InputError(
                f"The model has {len(schema.columns):,} columns without names, and the table has "
                f"{len(names):,}. Give the columns that it was fitted to, in their order."
            )
        return _renamed(model, names)
    own = [column.name for column in schema.columns]
    if set(own) <= {spelling for name in names for spelling in (name, name.replace(" ", "_"))}:
        return model
    trees = trees_of(model)
    features = dummies.features_in_table(own, used_columns(trees), table)
    return _on_raw_columns(model, names, True, features)


def _renamed(model: Estimator, names: Sequence[str]) -> Estimator:
    pairs = zip(model.schema_.columns, names, strict=True)
    schema = Schema(tuple(replace(column, name=name) for column, name in pairs), True)
    codes = {at: reader.missing_values for at, reader in enumerate(model.schema_.readers)}
    return rebuilt(model, with_missing_codes(schema, codes))


def reading_as_missing(model: ImportedModel, code: float) -> Estimator:
    """Return an XGBoost model to which this number is a missing value, in float32 too."""
    schema = model.schema_
    if schema.level_counts.any() and (code >= 0 or model.saved.coded):
        what = f"missing={code:g} together with the codes of categories"
        raise unsupported(what, "Fit it with NaN for the missing values.")
    numbers = [at for at, column in enumerate(schema.columns) if not column.has_levels]
    codes = dict.fromkeys(numbers, in_both_precisions(code))
    return rebuilt(model, with_missing_codes(schema, codes))


def without_steps(
    model: Estimator, steps: list[tuple[str, Any]], code: float, like: Any
) -> Estimator:
    """Return the model that does on raw columns what these steps and this model do together."""
    name, first = steps[0]
    if not hasattr(first, "n_features_in_"):
        raise InputError(f"The step “{name}” ({type(first).__name__}) cannot be undone.")
    raw = sklearn_trees.schema_of(first)
    names = [column.name for column in raw.columns]
    given = pipelines.Prepared(
        [Feature(at, dtype=dtype) for at, dtype in enumerate(_types_in(like, raw))]
    )
    prepared = pipelines.through_steps(steps, given)
    if len(prepared.features) != model.n_features_in_:
        raise InputError("The steps of this pipeline do not give the columns that its model has.")
    features = dict(enumerate(prepared.features))
    # To XGBoost, the zeros that a sparse matrix leaves out are missing values.
    codes = [code, 0.0] if prepared.is_sparse and is_xgboost(model) else [code]
    for at in used_columns(trees_of(model)):
        for one in codes:
            features[at] = _with_code_as_missing(features[at], one, names)
    return _on_raw_columns(model, names, raw.named, features, assumes_float64=like is None)


def _types_in(like: Any, raw: Schema) -> list[Any]:
    """Return the NumPy type of each of the raw columns, or float64 where that is not known."""
    if isinstance(table := as_frame(like), pd.DataFrame):
        types = list(select_schema_columns(raw, table, True).dtypes)
    else:
        types = [getattr(like, "dtype", None)] * len(raw.columns)
    return [
        one if isinstance(one, np.dtype) and one.kind in "biuf" else np.float64 for one in types
    ]


def _with_code_as_missing(feature: Feature, code: float, names: Sequence[str]) -> Feature:
    """Return the feature as XGBoost sees it, with the code as a missing value."""
    try:
        return feature.filled(code, math.nan)
    except NotInvertible as error:
        advice = "Set sparse_threshold=0 in the ColumnTransformer" if code == 0 else "Unset missing"
        raise InputError(
            f"In the column {quote(names[feature.column])}, XGBoost {error}. A split on the raw "
            f"column cannot repeat that. {advice}, and fit the pipeline again."
        ) from error


def _on_raw_columns(
    model: Estimator,
    names: Sequence[str],
    named: bool,
    features: Mapping[int, Feature],
    assumes_float64: bool = False,
) -> Estimator:
    columns, readers = model.schema_.columns, model._cell_readers()
    as_read = {at: _as_read(one, columns[at], readers[at], names) for at, one in features.items()}
    raw = RawColumns(names, named, as_read, trees_of(model), assumes_float64)
    none: frozenset[int] = frozenset()
    levels = {"coded": none, "undecided": none, "name_digests": {}, "level_lists": ()}
    return rebuilt(model, raw.schema, raw.rewritten, reads_labels=True, **levels)


def _as_read(feature: Feature, column: Column, reader: CellReader, names: Sequence[str]) -> Feature:
    """Return a feature after the model's own reading of it: as a level's code, or as missing."""

    def read(value: Any) -> float:
        return float(encode_column(reader, pd.Series([value], dtype=object))[0])

    if not column.has_levels:
        for code in reader.missing_values:
            feature = _with_code_as_missing(feature, code, names)
        return feature
    if feature.by_level:
        return feature.recoded(read)
    if not feature.is_raw:
        name = quote(names[feature.column])
        raise unsupported(f"the scaled values of {name} as a category", "Leave them unscaled.")
    known = column.levels[: -1 if column.has_other_level else None]
    codes = {level: float(code) for code, level in enumerate(known)}
    unseen = float(len(column.levels) - 1) if reader.other_level else math.nan
    return feature.encoded(ByLevel(known, codes, unseen, unseen), read(feature.missing))

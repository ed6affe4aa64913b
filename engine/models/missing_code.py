"""XGBoost's `missing`: a number that stands for a missing value in every column of numbers."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from engine.data.cells.text import label_of
from engine.data.reading.marked_codes import in_both_precisions, with_missing_codes
from engine.data.schema import Column, Schema
from engine.data.training import Training
from engine.errors import InputError
from engine.native.arrays import Features, Floats, all_whole, frozen


def with_missing_code(training: Training, code: float) -> Training:
    """Return the rows with the code made missing, and with a schema that does so for later rows."""
    schema, codes = training.schema, in_both_precisions(code)
    if schema.choices.steps:
        raise InputError(
            "missing cannot be used on a table with derived or joined columns, which were made "
            "from the code as it is. Mark the code as missing in read_table instead."
        )
    is_number = np.array([column.scale == "number" for column in schema.columns])
    if sparse.issparse(training.features):
        features = sparse_without_code(training.features, code)
        with_missing = set(features.indices[np.isnan(features.data)].tolist())
        columns = [
            replace(column, has_missing=at in with_missing)
            for at, column in enumerate(schema.columns)
        ]
    else:
        is_code = np.isin(training.features, codes) & is_number
        features = frozen(np.where(is_code, np.nan, training.features))
        columns = [
            _with_new_statistics(column, features[:, at]) if is_code[:, at].any() else column
            for at, column in enumerate(schema.columns)
        ]
    numbers = dict.fromkeys(np.flatnonzero(is_number).tolist(), codes)
    marked = with_missing_codes(replace(schema, columns=tuple(columns)), numbers)
    return replace(training, schema=marked, features=features)


def knows_missing_code(schema: Schema, code: float) -> bool:
    """Tell whether every column of numbers reads the code as missing."""
    numbers = (column for column in schema.columns if column.scale == "number")
    return all(label_of(code) in (schema.choices_of(column).missing or ()) for column in numbers)


def sparse_without_code(features: Features, code: float) -> Features:
    """Make the code missing in sparse rows, which the schema's readers never see."""
    if not sparse.issparse(features):
        return features
    if code == 0:
        raise InputError("missing=0 would make sparse rows dense. Pass X.toarray().")
    features = features.copy()
    features.data[np.isin(features.data, in_both_precisions(code))] = np.nan
    return features


def _with_new_statistics(column: Column, values: Floats) -> Column:
    """Describe a column again, now that some of its values are missing."""
    present = values[~np.isnan(values)]
    span = (float(present.min()), float(present.max())) if len(present) else None
    return replace(column, whole=all_whole(values), has_missing=True, span=span)

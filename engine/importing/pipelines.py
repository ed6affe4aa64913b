"""Following each raw column through the fitted steps of a scikit-learn `Pipeline`."""

import math
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import compose, config_context, impute, pipeline, preprocessing
from sklearn.feature_selection import SelectorMixin

from engine.data.cells.text import label_of
from engine.errors import InputError
from engine.importing.features import ByLevel, Feature, NotInvertible, Scaling, is_same
from engine.native.arrays import Floats

_SUPPORTED = (
    "A pipeline may hold column transformers, one-hot and ordinal encoders, the standard, robust, "
    "min-max and max-abs scalers, simple imputers and feature selectors."
)


class Prepared(NamedTuple):
    """The features that some steps of a pipeline produce."""

    features: list[Feature]
    is_sparse: bool = False


def through_steps(steps: Sequence[tuple[str, Any]], given: Prepared) -> Prepared:
    """Return what the named steps, one after another, make of these features."""
    for name, step in steps:
        given = _through(name, step, given)
    return given


def _through(name: str, step: Any, given: Prepared) -> Prepared:
    if step is None or isinstance(step, str):  # "passthrough" or "drop"
        return Prepared([]) if step == "drop" else given
    if isinstance(step, SelectorMixin):
        kept = [given.features[at] for at in step.get_support(indices=True)]
        return given._replace(features=kept)
    try:
        # A subclass may transform in its own way, so the class must be the very same.
        if type(step) not in _STEPS:
            raise NotInvertible("cannot be undone")
        return _STEPS[type(step)](step, given)
    except NotInvertible as error:
        raise InputError(
            f"The step “{name}” ({type(step).__name__}) {error}, so the trees cannot be put in "
            f"terms of the table’s own columns. {_SUPPORTED} You can instead import the last step "
            "alone, and give it the transformed rows."
        ) from error


def _pipeline(step: Any, given: Prepared) -> Prepared:
    return through_steps(step.steps, given)


def _column_transformer(step: Any, given: Prepared) -> Prepared:
    names = getattr(step, "feature_names_in_", None)
    positions = pd.Series(range(len(given.features)), names)
    made: list[Feature] = []
    for name, part, columns in step.transformers_:
        if step.output_indices_[name].start == step.output_indices_[name].stop:
            continue
        ends = [columns.start, columns.stop] if isinstance(columns, slice) else np.ravel(columns)
        by_name = any(isinstance(end, str) for end in ends)
        key = columns if isinstance(columns, slice) else np.ravel(columns)
        chosen = positions.loc[key] if by_name else positions.iloc[key]
        features = _through(name, part, Prepared([given.features[at] for at in chosen])).features
        if (step.transformer_weights or {}).get(name, 1) != 1:
            raise NotInvertible("weights its transformers")
        made += features
    return Prepared(made, step.sparse_output_)


def _function(step: Any, given: Prepared) -> Prepared:
    if step.func is not None:  # without one, it stands for "passthrough"
        raise NotInvertible("cannot be undone")
    return given


def _imputer(step: Any, given: Prepared) -> Prepared:
    marker = step.missing_values
    # A column that was empty in training has no statistic, and is dropped.
    pairs = zip(_in_one_type(given.features), step.statistics_, strict=True)
    made = [
        one.filled(marker, float(np.float32(fill)) if one.dtype == np.float32 else fill)
        for one, fill in pairs
        if not pd.isna(fill)
    ]
    if step.indicator_ is not None:
        made += [given.features[at].missing_flag(marker) for at in step.indicator_.features_]
    return given._replace(features=made)


def _in_one_type(features: list[Feature]) -> list[Feature]:
    """Return the features as one array holds them: as float32 if that suits them all."""
    dtype = (
        np.float32 if np.result_type(*{one.dtype for one in features}) == np.float32 else np.float64
    )
    return [replace(feature, dtype=dtype) for feature in features]


def _scaler(step: Any, given: Prepared) -> Prepared:
    features = enumerate(_in_one_type(given.features))
    made = [one.scaled(_scaling(step, at, one.dtype, given.is_sparse)) for at, one in features]
    return given._replace(features=made)


def _scaling(step: Any, at: int, dtype: Any, is_sparse: bool) -> Scaling:
    """Return what a scaler does to one column. It is the scaler itself, so it rounds the same."""
    single = copy(step)
    for name, value in vars(step).items():
        if isinstance(value, np.ndarray) and value.ndim == 1:
            setattr(single, name, value[at : at + 1])
    single.n_features_in_ = 1
    vars(single).pop("feature_names_in_", None)

    def scale(values: Floats) -> Floats:
        column = values.astype(dtype)[:, None]
        with config_context(assume_finite=True):
            scaled = single.transform(sparse.csr_array(column) if is_sparse else column)
        return np.ravel(scaled.toarray() if sparse.issparse(scaled) else scaled).astype(np.float64)

    return scale


class _Categories:
    """One column's categories in an encoder, in groups that each get one code or one dummy."""

    def __init__(self, step: Any, at: int, feature: Feature) -> None:
        categories = list(step.categories_[at])
        all_rare = getattr(step, "infrequent_categories_", None)
        self.rare = [] if all_rare is None or all_rare[at] is None else list(all_rare[at])
        rare_labels = set(map(_label, self.rare))
        self.groups = [[one] for one in categories if _label(one) not in rare_labels]
        self.groups += [self.rare] if self.rare else []
        self.known = tuple(label_of(one) for one in categories if not pd.isna(one))
        if len(set(self.known)) < len(self.known):
            raise NotInvertible("has two categories that are written alike")
        # An encoder has a missing category only if missing cells reached it, past any imputer.
        self.missing = next(filter(pd.isna, categories), feature.missing)

    def group_of(self, category: Any) -> int | None:
        """Return the position of the category's group, or None if the encoder never saw it."""
        holding = (any(is_same(category, one) for one in group) for group in self.groups)
        return next((at for at, holds in enumerate(holding) if holds), None)


def _label(category: Any) -> str | None:
    return None if pd.isna(category) else label_of(category)


def _labels(group: list[Any]) -> list[str]:
    return [label_of(category) for category in group if not pd.isna(category)]


def _one_hot(step: Any, given: Prepared) -> Prepared:
    made = []
    for at, feature in enumerate(given.features):
        categories = _Categories(step, at, feature)
        takes_as_rare = step.handle_unknown in ("infrequent_if_exist", "warn") and categories.rare
        unseen = len(categories.groups) - 1 if takes_as_rare else None
        missing = categories.group_of(categories.missing)
        missing = unseen if missing is None else missing
        if step.handle_unknown == "error":  # an unseen level is then missing, as in any model here
            unseen = missing
        dropped = None
        if step.drop_idx_ is not None and step.drop_idx_[at] is not None:
            dropped = categories.group_of(step.categories_[at][step.drop_idx_[at]])
        for number, group in enumerate(categories.groups):
            if number != dropped:
                ones = dict.fromkeys(_labels(group), 1.0)
                by_level = ByLevel(categories.known, ones, 0.0, float(number == unseen))
                made.append(feature.encoded(by_level, float(number == missing), step.dtype))
    return Prepared(made, step.sparse_output)


def _ordinal(step: Any, given: Prepared) -> Prepared:
    made = []
    for at, feature in enumerate(given.features):
        categories = _Categories(step, at, feature)
        # NaN has a code of its own, while None counts as one more category.
        is_nan = categories.missing != categories.missing
        groups = [group for group in categories.groups if _labels(group) or not is_nan]
        codes = {_label(one): float(code) for code, group in enumerate(groups) for one in group}
        if is_nan and categories.group_of(math.nan) is not None:
            codes[None] = float(step.encoded_missing_value)
        unseen = math.nan if step.unknown_value is None else float(step.unknown_value)
        missing = codes.get(_label(categories.missing), unseen)
        listed = {level: codes[level] for level in categories.known}
        unseen = missing if step.handle_unknown == "error" else unseen
        made.append(
            feature.encoded(ByLevel(categories.known, listed, unseen, unseen), missing, step.dtype)
        )
    return Prepared(made)


_STEPS: dict[type, Callable[[Any, Prepared], Prepared]] = {
    pipeline.Pipeline: _pipeline,
    compose.ColumnTransformer: _column_transformer,
    preprocessing.FunctionTransformer: _function,
    impute.SimpleImputer: _imputer,
    preprocessing.StandardScaler: _scaler,
    preprocessing.RobustScaler: _scaler,
    preprocessing.MinMaxScaler: _scaler,
    preprocessing.MaxAbsScaler: _scaler,
    preprocessing.OneHotEncoder: _one_hot,
    preprocessing.OrdinalEncoder: _ordinal,
}

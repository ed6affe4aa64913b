"""What every estimator does with its input and its output, whatever it fits in between."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from engine.data.cells.reader import CellReader
from engine.data.cells.text import label_of
from engine.data.encoding import encode, learn_encoding, select_schema_columns
from engine.data.reading.choices import Choices
from engine.data.schema import Schema
from engine.data.training import Training
from engine.distributed.predicting import by_partition
from engine.errors import InputError
from engine.models.formula import Formula
from engine.models.settings import NumberRange, checked_settings
from engine.native.arrays import Features, Floats, Ints, frozen
from engine.tree.shapley import expected_value
from engine.tree.stepwise import most_probable_class

_USUAL_CLASSES = 16  # without a hint, pandas makes room for a class in every row
# Sums of squares of larger values would overflow.
_LARGEST = 1e100
# Class weights that a forest works out for each tree's own rows.
BALANCED_SUBSAMPLE = "balanced_subsample"


class Threshold(NamedTuple):
    """Of two classes, this one is predicted from this chance on."""

    label: int
    chance: float

    @property
    def bar(self) -> float:
        """A little lower, so that rounding in a sum decides nothing."""
        return self.chance - 5e-11

    def decide(self, chances: Floats) -> Ints:
        return np.where(chances[:, self.label] >= self.bar, self.label, 1 - self.label)


class Estimator(BaseEstimator):
    """A family implements `_fit`, `outputs`, `_importances` and, if it has one, `_formula`."""

    _KEEPS_SPARSE: ClassVar[bool] = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        checked_settings(self)  # before the slower reading of the rows
        return self.fit_prepared(self.prepare(X, y, sample_weight))

    def fit_prepared(self, training: Training) -> Self:
        """On rows that are already encoded and weighted."""
        self._fit(training, checked_settings(self))
        return self.knowing(training.schema, training.classes)

    def knowing(self, schema: Schema, classes: NDArray[Any] | None) -> Self:
        """Record the columns and classes of a fit."""
        self.schema_, self.n_features_in_ = schema, len(schema.columns)
        for name in ("feature_names_in_", "threshold_"):
            self.__dict__.pop(name, None)
        if schema.named:
            self.feature_names_in_ = np.array([c.name for c in schema.columns], object)
        if classes is not None:
            self.classes_, self.n_classes_ = classes, len(classes)
        return self

    def class_weighted(self, training: Training) -> Training:
        """Rows that another model prepared, with this one's class weights too."""
        if training.classes is None or not getattr(self, "class_weight", None):
            return training
        weights = self._read_target(training.classes[training.target.astype(np.int64)])[2]
        weighted = replace(training, weights=training.weights * weights)
        return weighted if weights.all() else weighted.only(np.flatnonzero(weights))

    def prepare(self, X: Any, y: Any, sample_weight: Any = None) -> Training:
        """The rows exactly as `fit` would use them."""
        return self._prepared(*learn_encoding(X, self._KEEPS_SPARSE), y, sample_weight)

    def _prepared(self, schema: Schema, features: Features, y: Any, sample_weight: Any) -> Training:
        rows = features.shape[0]
        if y is None:
            raise InputError("Fitting requires y to be passed, but the target y is None.")
        try:
            labels = column_or_1d(y, warn=True)
            if len(labels) != rows:
                raise InputError(f"There are {rows:,} rows but {len(labels):,} target values.")
            if gaps := int(pd.isna(labels).sum()):
                raise InputError(f"The target is missing (NaN) in {gaps:,} rows. Leave those out.")
            target, classes, weights = self._read_target(labels)
            weights = weights * _read_weights(sample_weight, rows)
        except ValueError as error:
            raise InputError(str(error)) from error
        if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.max() < _LARGEST):
            raise InputError("Weights must be finite and not negative.")
        if not weights.any():
            raise InputError("All weights are zero. At least one row needs a weight.")
        training = Training(schema, features, frozen(target, np.float64), weights, classes, rows)
        if weights.all():
            return training
        kept = np.flatnonzero(weights)
        return replace(training.only(kept), given_rows=rows, places=kept)

    def encode(self, X: Any, *, warn: bool = True) -> Features:
        """New rows as the matrix that this model's trees read.

        With `warn`, a column most of whose cells match no level gives a warning.
        """
        check_is_fitted(self, "schema_")
        return encode(self.schema_, X, type(self).__name__, self._KEEPS_SPARSE, warn)

    def _reading_choices(self) -> Choices:
        """How a file is read for this model."""
        return self.schema_.choices

    def _cell_readers(self) -> Sequence[CellReader]:
        """How exported code reads the cells of each column."""
        return self.schema_.readers

    def _spellings_of(self, name: str) -> list[str]:
        """The names that a table may have for one of the model's columns."""
        return [name]

    def in_order(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The model's columns of a frame."""
        return select_schema_columns(self.schema_, frame, True)

    @property
    def feature_importances_(self) -> NDArray[Any]:
        check_is_fitted(self, "schema_")
        return self._importances()

    def formula(self) -> Formula | None:
        """None for a model that is no sum of trees or terms."""
        check_is_fitted(self, "schema_")
        return self._formula()

    def _formula(self) -> Formula | None:
        return None

    @property
    def expected_value_(self) -> Any:
        """The raw score that a row's SHAP values start from: a number, or one for each class."""
        formula = self.formula()
        if not (formula and formula.adds_trees):
            raise AttributeError("Only models that add up trees have an expected_value_.")
        total = formula.start.copy()
        for member in formula.members:
            own = expected_value(member.tree, formula.cover)
            total[member.output : member.output + len(own)] += own
        return float(total[0]) if len(total) == 1 else total

    def size(self) -> int:
        """Leaves, or terms, in all."""
        formula = self.formula()
        assert formula
        return formula.size

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _read_target(self, labels: NDArray[Any]) -> tuple[Floats, NDArray[Any] | None, Floats]:
        """The target as numbers, the classes if any, and the weight that its class gives a row."""
        raise NotImplementedError

    def _fit(self, training: Training, settings: dict[str, Any]) -> None:
        raise NotImplementedError

    def outputs(self, features: Floats) -> Floats:
        """Shape (rows, classes) of probabilities, or (rows, 1) of numbers."""
        raise NotImplementedError

    def _importances(self) -> NDArray[Any]:
        raise NotImplementedError


class Classifier(ClassifierMixin, Estimator):
    @by_partition
    def predict_proba(self, X: Any) -> Floats:
        return self.outputs(self.encode(X))

    @by_partition
    def predict(self, X: Any) -> NDArray[Any]:
        labels = self.decide(self.predict_proba(X))
        return self.classes_[labels]

    def decide(self, chances: Floats) -> Ints:
        """Each row's class, as an index into `classes_`."""
        threshold = getattr(self, "threshold_", None)
        return threshold.decide(chances) if threshold else most_probable_class(chances)

    def with_threshold(self, label: Any, chance: float) -> Self:
        """A copy that predicts this one of two classes wherever its chance is at least `chance`."""
        check_is_fitted(self, "classes_")
        names = list(map(label_of, self.classes_))
        if len(names) != 2 or label_of(label) not in names:
            raise InputError(f"A threshold is for one of two classes. The model has {names}.")
        if not NumberRange(0, 1).admits(chance):
            raise InputError(f"chance must be {NumberRange(0, 1)}, not {chance!r}.")
        model: Any = copy(self)
        model.threshold_ = Threshold(names.index(label_of(label)), float(chance))
        return model

    def _read_target(self, labels: NDArray[Any]) -> tuple[Floats, NDArray[Any] | None, Floats]:
        try:
            codes, classes = pd.factorize(labels, sort=True, size_hint=_USUAL_CLASSES)
            # Two classes are enough to tell the kind, and spare a warning about many small ones.
            check_classification_targets(labels if labels.dtype.kind == "f" else classes[:2])
        except TypeError as error:
            raise InputError("The target mixes numbers and text. Use one or the other.") from error
        classes = classes.astype(labels.dtype)
        return (
            codes.astype(np.float64),
            classes,
            self.class_factors(classes, np.bincount(codes))[codes],
        )

    def class_factors(self, classes: NDArray[Any], counts: NDArray[Any]) -> Floats:
        """What `class_weight` gives the rows of each class, of which there are `counts`."""
        class_weight, names = getattr(self, "class_weight", None), classes.tolist()
        if class_weight == "balanced":
            return counts.sum() / (len(counts) * counts)
        if not isinstance(class_weight, dict):
            return np.ones(len(classes))
        unnamed = [name for name in names if name not in class_weight]
        if unnamed and not set(class_weight) <= set(names):
            raise InputError(f"The classes {unnamed} are not in class_weight.")
        return np.array([class_weight.get(name, 1.0) for name in names], np.float64)


class Regressor(RegressorMixin, Estimator):
    @by_partition
    def predict(self, X: Any) -> Floats:
        return self.outputs(self.encode(X))[:, 0]

    def _read_target(self, labels: NDArray[Any]) -> tuple[Floats, NDArray[Any] | None, Floats]:
        return read_numeric_target(labels), None, np.ones(len(labels))


def require_fitted(model: Any) -> None:
    if not isinstance(model, Estimator):
        raise InputError(f"This needs one of this package’s models, not a {type(model).__name__}.")
    if not hasattr(model, "schema_"):
        raise InputError(f"This {type(model).__name__} is not fitted yet. Call fit first.")


def read_numeric_target(labels: NDArray[Any]) -> Floats:
    try:
        target = labels.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError("The target is not numeric. Use a classifier for labels.") from error
    if np.abs(target).max() >= _LARGEST:
        raise InputError(f"The target holds infinity or a value beyond {_LARGEST:g}.")
    return target


def _read_weights(sample_weight: Any, rows: int) -> Floats:
    if sample_weight is None or np.isscalar(sample_weight):
        return np.full(rows, 1.0 if sample_weight is None else sample_weight, np.float64)
    weights = check_array(sample_weight, dtype=np.float64, ensure_2d=False, input_name="weights")
    if weights.shape != (rows,):
        raise InputError(f"Give one weight for each of the {rows:,} rows, not {weights.shape}.")
    return weights


def draw_seed(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31 - 1))


def as_shares(amounts: Floats) -> Floats:
    return amounts / amounts.sum() if amounts.any() else amounts

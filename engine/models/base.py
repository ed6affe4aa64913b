"""The base classes of all estimators, and helpers for code that works with any of them.

`Estimator` validates the settings, encodes the table and reads the target and the weights.
`Classifier` and `Regressor` turn a family's raw outputs into predictions.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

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
from engine.statistics.metrics import most_probable_class
from engine.tree.shapley import expected_value

# Without a hint, pandas allocates as if every row had a class of its own.
_CLASS_COUNT_HINT = 16
# Sums of squares of larger targets or weights would overflow.
_MAX_MAGNITUDE = 1e100
# The `class_weight` with which a forest balances the classes within each tree's own sample.
BALANCED_SUBSAMPLE = "balanced_subsample"


class Threshold(NamedTuple):
    """A decision rule for two classes: predict `label` where its probability reaches `chance`."""

    label: int  # an index into `classes_`
    chance: float  # named like the argument of `with_threshold`

    @property
    def cutoff(self) -> float:
        """The probability to compare with. It is a little lower, so that rounding never decides."""
        return self.chance - 5e-11

    def decide(self, probabilities: Floats) -> Ints:
        """Return each row's class, as an index into `classes_`."""
        return np.where(probabilities[:, self.label] >= self.cutoff, self.label, 1 - self.label)


class Estimator(BaseEstimator):
    """The base class of every model.

    A family implements `_fit`, `outputs` and `_importances`, and `_formula` if it has a formula.

    Attributes
    ----------
    schema_ : Schema
        The input columns, with their names, scales and levels, and how their file was read.
    n_features_in_ : int
        The number of input columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of the input columns. Defined only if the table had names.
    feature_importances_ : ndarray of shape (n_features_in_,)
        How much the model relies on each input column. Larger is more important.
    expected_value_ : float or ndarray of shape (n_classes_,)
        The raw score from which a row's SHAP values start. Defined only for models that add up
        trees.
    """

    # Whether a sparse matrix reaches `_fit` as it is, and not as a dense one.
    _KEEPS_SPARSE: ClassVar[bool] = False

    schema_: Schema
    n_features_in_: int
    feature_names_in_: NDArray[Any]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model to a table.

        Parameters
        ----------
        X : DataFrame, array-like or sparse matrix of shape (n_samples, n_features)
            The inputs. Text, dates and missing values need no preparation.
        y : array-like of shape (n_samples,)
            The target.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. A row with a weight of 0 is left out.

        Returns
        -------
        self : object
            The fitted model.
        """
        checked_settings(self)  # so that a bad setting fails before the slower reading of the rows
        return self.fit_prepared(self.prepare(X, y, sample_weight))

    def fit_prepared(self, training: Training) -> Self:
        """Fit the model to rows that `prepare` has already encoded and weighted."""
        self._fit(training, checked_settings(self))
        return self.knowing(training.schema, training.classes)

    def knowing(self, schema: Schema, classes: NDArray[Any] | None) -> Self:
        """Record the columns and classes of a fit, drop any earlier threshold, and return self."""
        self.schema_ = schema
        self.n_features_in_ = len(schema.columns)
        for name in ("feature_names_in_", "threshold_"):
            self.__dict__.pop(name, None)
        if schema.named:
            self.feature_names_in_ = np.array([column.name for column in schema.columns], object)
        if classes is not None:
            self.classes_ = classes
            self.n_classes_ = len(classes)
        return self

    def class_weighted(self, training: Training) -> Training:
        """Apply this model's `class_weight` to rows that another model prepared."""
        if training.classes is None or not getattr(self, "class_weight", None):
            return training
        _, _, weights = self._read_target(training.classes[training.target.astype(np.int64)])
        weighted = replace(training, weights=training.weights * weights)
        return weighted if weights.all() else weighted.only(np.flatnonzero(weights))

    def prepare(self, X: Any, y: Any, sample_weight: Any = None) -> Training:
        """Return the encoded and weighted rows, exactly as `fit` would use them."""
        return self._prepared(*learn_encoding(X, self._KEEPS_SPARSE), y, sample_weight)

    def _prepared(self, schema: Schema, features: Features, y: Any, sample_weight: Any) -> Training:
        """Join encoded inputs with a validated target and weights, and drop rows of no weight."""
        rows = features.shape[0]
        if y is None:
            raise InputError("Fitting requires y to be passed, but the target y is None.")
        try:
            labels = column_or_1d(y, warn=True)
            if len(labels) != rows:
                raise InputError(f"There are {rows:,} rows but {len(labels):,} target values.")
            if missing := int(pd.isna(labels).sum()):
                raise InputError(
                    f"The target is missing (NaN) in {missing:,} rows. Leave those out."
                )
            target, classes, weights = self._read_target(labels)
            weights = weights * _read_weights(sample_weight, rows)
        except ValueError as error:
            raise InputError(str(error)) from error
        if not ((weights >= 0) & (weights < _MAX_MAGNITUDE)).all():
            raise InputError("Weights must be finite and not negative.")
        if not weights.any():
            raise InputError("All weights are zero. At least one row needs a weight.")
        training = Training(schema, features, frozen(target, np.float64), weights, classes, rows)
        if weights.all():
            return training
        weighted_rows = np.flatnonzero(weights)
        return replace(training.only(weighted_rows), given_rows=rows, places=weighted_rows)

    def encode(self, X: Any, *, warn: bool = True) -> Features:
        """Convert new rows to the matrix of numbers that the fitted model reads.

        With `warn`, a warning is given for a column in which most cells match no known level.
        """
        check_is_fitted(self, "schema_")
        return encode(self.schema_, X, type(self).__name__, self._KEEPS_SPARSE, warn)

    def _reading_choices(self) -> Choices:
        """Return the choices with which a new file is read for this model."""
        return self.schema_.choices

    def _cell_readers(self) -> Sequence[CellReader]:
        """Return the reader with which exported code reads the cells of each column."""
        return self.schema_.readers

    def _spellings_of(self, name: str) -> list[str]:
        """List the names that a table may have for one of the model's columns."""
        return [name]

    def in_order(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Select the model's input columns from a frame, in the order of training."""
        return select_schema_columns(self.schema_, frame, True)

    @property
    def feature_importances_(self) -> NDArray[Any]:
        """How much the model relies on each input column."""
        check_is_fitted(self, "schema_")
        return self._importances()

    def formula(self) -> Formula | None:
        """Describe what the model computes. Return None if it is not a sum of trees or terms."""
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
            values = expected_value(member.tree, formula.cover)
            total[member.output : member.output + len(values)] += values
        return float(total[0]) if len(total) == 1 else total

    def size(self) -> int:
        """Count the model's leaves, or its terms, over all its members."""
        formula = self.formula()
        assert formula
        return formula.size

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _read_target(self, labels: NDArray[Any]) -> tuple[Floats, NDArray[Any] | None, Floats]:
        """Return the target as numbers, the classes if any, and each row's class weight."""
        raise NotImplementedError

    def _fit(self, training: Training, settings: dict[str, Any]) -> None:
        """Learn from the rows. `settings` are the validated settings, with aliases resolved."""
        raise NotImplementedError

    def outputs(self, features: Floats) -> Floats:
        """Predict for rows from `encode`: probabilities (rows, classes), or numbers (rows, 1)."""
        raise NotImplementedError

    def _importances(self) -> NDArray[Any]:
        raise NotImplementedError


class Classifier(ClassifierMixin, Estimator):
    """The base class of the models that predict a class.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes_,)
        The class labels, sorted.
    n_classes_ : int
        The number of classes.
    threshold_ : Threshold
        The index of a class, and the probability from which it is predicted. Defined only on a
        model that `with_threshold` returned.
    """

    classes_: NDArray[Any]
    n_classes_: int
    threshold_: Threshold

    @by_partition
    def predict_proba(self, X: Any) -> Floats:
        """Predict the probability of each class.

        Parameters
        ----------
        X : DataFrame, array-like or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that the model was fitted to.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes_)
            The columns are in the order of `classes_`.
        """
        return self.outputs(self.encode(X))

    @by_partition
    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's class: the most probable one, unless the model has a threshold.

        Parameters
        ----------
        X : DataFrame, array-like or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that the model was fitted to.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            One of `classes_` for each row.
        """
        indexes = self.decide(self.predict_proba(X))
        return self.classes_[indexes]

    def decide(self, chances: Floats) -> Ints:
        """Turn the rows' probabilities into their classes, as indexes into `classes_`."""
        threshold = threshold_of(self)
        return threshold.decide(chances) if threshold else most_probable_class(chances)

    def with_threshold(self, label: Any, chance: float) -> Self:
        """Return a copy of a two-class model that decides by a probability threshold.

        Parameters
        ----------
        label : object
            One of the two classes.
        chance : float
            The copy predicts `label` wherever its probability is at least this.

        Returns
        -------
        model : object
            The copy. Saving it and exporting it keep the threshold.
        """
        check_is_fitted(self, "classes_")
        names = list(map(label_of, self.classes_))
        if len(names) != 2 or label_of(label) not in names:
            raise InputError(f"A threshold is for one of two classes. The model has {names}.")
        if not NumberRange(0, 1).admits(chance):
            raise InputError(f"chance must be {NumberRange(0, 1)}, not {chance!r}.")
        model = copy(self)
        model.threshold_ = Threshold(names.index(label_of(label)), float(chance))
        return model

    def _read_target(self, labels: NDArray[Any]) -> tuple[Floats, NDArray[Any] | None, Floats]:
        try:
            codes, classes = pd.factorize(labels, sort=True, size_hint=_CLASS_COUNT_HINT)
            # Two classes are enough to check the labels' type, and avoid scikit-learn's warning
            # about a target with many small classes.
            check_classification_targets(labels if labels.dtype.kind == "f" else classes[:2])
        except TypeError as error:
            raise InputError("The target mixes numbers and text. Use one or the other.") from error
        classes = classes.astype(labels.dtype)
        class_weights = self.class_factors(classes, np.bincount(codes))
        return codes.astype(np.float64), classes, class_weights[codes]

    def class_factors(self, classes: NDArray[Any], counts: NDArray[Any]) -> Floats:
        """Return the weight that `class_weight` gives each class, given each one's row count."""
        class_weight = getattr(self, "class_weight", None)
        if class_weight == "balanced":
            return counts.sum() / (len(counts) * counts)
        if not isinstance(class_weight, dict):
            return np.ones(len(classes))
        names = classes.tolist()
        unnamed = [name for name in names if name not in class_weight]
        if unnamed and not set(class_weight) <= set(names):
            raise InputError(f"The classes {unnamed} are not in class_weight.")
        return np.array([class_weight.get(name, 1.0) for name in names], np.float64)


class Regressor(RegressorMixin, Estimator):
    """The base class of the models that predict a number."""

    @by_partition
    def predict(self, X: Any) -> Floats:
        """Predict the target.

        Parameters
        ----------
        X : DataFrame, array-like or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that the model was fitted to.

        Returns
        -------
        predictions : ndarray of shape (n_samples,)
            A number for each row.
        """
        return self.outputs(self.encode(X))[:, 0]

    def _read_target(self, labels: NDArray[Any]) -> tuple[Floats, NDArray[Any] | None, Floats]:
        return read_numeric_target(labels), None, np.ones(len(labels))


EstimatorT = TypeVar("EstimatorT", bound=Estimator)


def narrow(model: Estimator, kind: type[EstimatorT]) -> EstimatorT:
    """Return the model with the type `kind`, which an ability of its family has promised.

    This is a checked cast. To choose between kinds of model, ask `registry.family_of`.
    """
    if not isinstance(model, kind):
        raise TypeError(f"Expected a {kind.__name__}, not a {type(model).__name__}.")
    return model


def classes_of(model: Estimator) -> NDArray[Any] | None:
    """Return a fitted classifier's classes, or None for any other model."""
    return getattr(model, "classes_", None)


def threshold_of(model: Estimator) -> Threshold | None:
    """Return the threshold that `with_threshold` gave the model, if it has one."""
    return getattr(model, "threshold_", None)


def require_fitted(model: object) -> None:
    """Raise `InputError` unless this is one of the engine's models, and it has been fitted."""
    if not isinstance(model, Estimator):
        raise InputError(f"This needs one of this package’s models, not a {type(model).__name__}.")
    if not hasattr(model, "schema_"):
        raise InputError(f"This {type(model).__name__} is not fitted yet. Call fit first.")


def read_numeric_target(labels: NDArray[Any]) -> Floats:
    """Convert a target to floats. Raise `InputError` if it holds text or enormous values."""
    try:
        target = labels.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError("The target is not numeric. Use a classifier for labels.") from error
    if np.abs(target).max() >= _MAX_MAGNITUDE:
        raise InputError(f"The target holds infinity or a value beyond {_MAX_MAGNITUDE:g}.")
    return target


def _read_weights(sample_weight: Any, rows: int) -> Floats:
    """Return a weight for each row, from None, one number, or an array."""
    if sample_weight is None or np.isscalar(sample_weight):
        return np.full(rows, 1.0 if sample_weight is None else sample_weight, np.float64)
    weights = check_array(sample_weight, dtype=np.float64, ensure_2d=False, input_name="weights")
    if weights.shape != (rows,):
        raise InputError(f"Give one weight for each of the {rows:,} rows, not {weights.shape}.")
    return weights


def draw_seed(random_state: Any) -> int:
    """Draw an integer seed from a `random_state` setting: None, an integer or a RandomState."""
    return int(check_random_state(random_state).randint(2**31 - 1))


def as_shares(amounts: Floats) -> Floats:
    """Scale the amounts so that they add up to 1. If all are 0, they stay so."""
    return amounts / amounts.sum() if amounts.any() else amounts

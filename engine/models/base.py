"""The base classes of all estimators.

`Estimator` validates the settings, prepares the rows and hands them to the family's `_fit`.
`Classifier` and `Regressor` turn a family's raw outputs into predictions.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from engine.data.cells.reader import CellReader
from engine.data.cells.text import label_of
from engine.data.encoding import encode, learn_encoding, select_schema_columns
from engine.data.preparing.raw_frames import with_derived_columns
from engine.data.reading.choices import Choices
from engine.data.schema import Schema
from engine.data.training import Training
from engine.distributed.predicting import by_partition
from engine.errors import InputError
from engine.models.calibration import calibration_of, with_calibration
from engine.models.formula import Formula
from engine.models.library_arguments import Advice, advice_for
from engine.models.settings import NumberRange, checked_settings
from engine.models.targets import (
    read_classes,
    read_labels,
    read_numeric_target,
    read_weights,
    weights_by_class,
)
from engine.models.threshold import Threshold, threshold_of
from engine.native.arrays import Features, Floats, Ints, frozen
from engine.statistics.conformal import DEFAULT_COVERAGE, Calibration
from engine.statistics.measures import ERROR_RATE, RMSE, ErrorMeasure
from engine.statistics.metrics import most_probable_class
from engine.tree.shapley import expected_value

# The attributes that are added to a fitted model afterwards, and that hold only for that fit.
ATTACHED_TO_FIT = ("calibration_", "_chosen_segments", "_provenance")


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
    # Whether None stands for any setting's default, as it does in XGBoost and LightGBM.
    _NONE_IS_DEFAULT: ClassVar[bool] = False
    # What to write in place of the followed library's arguments that are not settings here.
    _ARGUMENT_ADVICE: ClassVar[Advice] = {}

    schema_: Schema
    n_features_in_: int
    feature_names_in_: NDArray[Any]

    def __new__(cls, *arguments: Any, **settings: Any) -> Self:
        # This runs before the dataclass's `__init__`, whose error would give no advice.
        if message := advice_for(cls.__name__, settings, cls._ARGUMENT_ADVICE):
            raise TypeError(message)
        return super().__new__(cls)

    def set_params(self, **params: Any) -> Self:
        """Change some settings, and return the model."""
        if message := advice_for(type(self).__name__, params, self._ARGUMENT_ADVICE):
            raise InputError(message)
        return super().set_params(**params)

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
        settings = checked_settings(self)
        self._check_target(training)
        self._fit(training, settings)
        return self.knowing(training.schema, training.classes)

    @property
    def _measure(self) -> ErrorMeasure:
        """The measure that is nearest to the model's loss. Other packages call `measure_of`."""
        return ERROR_RATE if isinstance(self, Classifier) else RMSE

    def _check_target(self, training: Training) -> None:
        """Refuse a target that the model's loss is not defined for, such as a negative count."""
        self._measure.check_target(training.target, training.places)

    def knowing(self, schema: Schema, classes: NDArray[Any] | None) -> Self:
        """Record a fit's columns and classes, drop what an earlier one left, and return self."""
        self.schema_ = schema
        self.n_features_in_ = len(schema.columns)
        self._forget("feature_names_in_", "threshold_", *ATTACHED_TO_FIT)
        if schema.named:
            self.feature_names_in_ = np.array([column.name for column in schema.columns], object)
        if classes is not None:
            self.classes_ = classes
            self.n_classes_ = len(classes)
        return self

    def _forget(self, *names: str) -> None:
        """Delete those of these attributes that the model has."""
        for name in names:
            self.__dict__.pop(name, None)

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

    def _prepare_again(self, X: Any, y: Any, sample_weight: Any, results: str) -> Training:
        """Prepare the rows of the fit again, or say that these `results` need those very rows."""
        check_is_fitted(self, "schema_")
        training = self.prepare(X, y, sample_weight)
        if training.schema != self.schema_:
            raise InputError(f"{results} need the rows that the model was fitted to.")
        return training

    def _prepared(self, schema: Schema, features: Features, y: Any, sample_weight: Any) -> Training:
        """Join encoded inputs with a validated target and weights, and drop rows of no weight."""
        rows = features.shape[0]
        try:
            target, classes, class_weights = self._read_target(read_labels(y, rows))
            weights = read_weights(sample_weight, class_weights)
        except ValueError as error:
            raise InputError(str(error)) from error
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
        X = with_derived_columns(self.schema_, X)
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
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the natural logarithm of `predict_proba`, which is −inf for a probability of 0."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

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
        codes, classes = read_classes(labels)
        class_weights = self.class_factors(classes, np.bincount(codes))
        return codes.astype(np.float64), classes, class_weights[codes]

    def class_factors(self, classes: NDArray[Any], counts: NDArray[Any]) -> Floats:
        """Return the weight that `class_weight` gives each class, given each one's row count."""
        return weights_by_class(getattr(self, "class_weight", None), classes, counts)


class Regressor(RegressorMixin, Estimator):
    """The base class of the models that predict a number.

    Attributes
    ----------
    calibration_ : Calibration
        The sizes of its errors on other rows. Defined only on a model that `with_intervals`
        returned.
    """

    calibration_: Calibration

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

    def with_intervals(self, X: Any, y: Any, coverage: float = DEFAULT_COVERAGE) -> Self:
        """Return a copy that also predicts intervals, calibrated on rows that it has not seen.

        The intervals are wider for the sizes of prediction at which the model errs more. If no
        value of `y` is negative, no interval goes below 0.

        Parameters
        ----------
        X : DataFrame, array-like or sparse matrix of shape (n_samples, n_features)
            Rows that the model was not fitted to, and that resemble those to be predicted.
        y : array-like of shape (n_samples,)
            Their target.
        coverage : float, default=0.9
            The coverage of the intervals in scored files, and the default of `predict_interval`.

        Returns
        -------
        model : object
            The copy. Saving it keeps the calibration.
        """
        predicted = self.outputs(self.encode(X))[:, 0]
        try:
            actual = read_numeric_target(read_labels(y, len(predicted)))
        except ValueError as error:
            raise InputError(str(error)) from error
        return with_calibration(self, Calibration.of(predicted, actual).at(coverage))

    def predict_interval(self, X: Any, coverage: float | None = None) -> Floats:
        """Predict an interval for each row. The model must come from `with_intervals`.

        Parameters
        ----------
        X : DataFrame, array-like or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that the model was fitted to.
        coverage : float, default=None
            The share of the actual values that should lie within their intervals. By default it is
            the one given to `with_intervals`.

        Returns
        -------
        intervals : ndarray of shape (n_samples, 2)
            Each row's lower and upper end.
        """
        if not (calibration := calibration_of(self)):
            raise InputError(
                "This model has no intervals. Call with_intervals on other rows first."
            )
        calibration = calibration if coverage is None else calibration.at(coverage)
        return calibration.intervals(np.asarray(self.predict(X)))

    def _read_target(self, labels: NDArray[Any]) -> tuple[Floats, NDArray[Any] | None, Floats]:
        return read_numeric_target(labels), None, np.ones(len(labels))

"""Linear and logistic regression, as baselines and as members of a stack.

scikit-learn does the fitting. This module gives its models our encoding of text and missing values,
and lets a long fit be cancelled.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, lsqr
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.utils.sparsefuncs import mean_variance_axis, min_max_axis
from sklearn.utils.validation import has_fit_parameter

from engine import progress
from engine.data.training import Training
from engine.errors import InputError
from engine.models.base import Classifier, Estimator, Regressor
from engine.models.design import DesignEncoder
from engine.models.formula import Formula, HingeTerms, hinge_formula
from engine.models.settings import NumberRange, class_weight_setting, setting
from engine.native.arrays import Floats, as_shares

ABSENT_CLASS_SCORE = -700.0  # for a class without training rows: a probability of almost 0
# With a tighter tolerance, the sparse solver would tell apart columns that the dense solver treats
# as copies of each other.
_TOLERANCE = 1e-10
_MAX_ITERATIONS = 100_000


def _moments(matrix: Any, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Return each column's mean and standard deviation."""
    if sparse.issparse(matrix):
        means, variances = mean_variance_axis(matrix, 0, weights)
    else:
        means = np.average(matrix, axis=0, weights=weights)
        variances = np.average((matrix - means) ** 2, axis=0, weights=weights)
    return means, np.sqrt(variances)


def _varies(matrix: Any) -> Any:
    """Tell for each column whether it holds more than one value."""
    ends = min_max_axis(matrix, 0) if sparse.issparse(matrix) else (matrix.min(0), matrix.max(0))
    return np.not_equal(*ends)


def _standardised(matrix: Any, centres: Any, scales: Any) -> Any:
    """Subtract each column's centre and divide by its scale.

    A sparse matrix must store every cell of the columns whose centre is not 0.
    """
    if not sparse.issparse(matrix):
        return (matrix - centres) / scales
    values = (matrix.data - centres[matrix.indices]) / scales[matrix.indices]
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def _solve_sparse(model: BaseEstimator, matrix: Any, target: Floats, weights: Floats) -> None:
    """Give a `LinearRegression` or `Ridge` the coefficients that it finds for a dense matrix.

    Their own sparse solvers stop after too few iterations for that, and cannot be cancelled.
    """
    roots = np.sqrt(weights)
    means = weights @ matrix / weights.sum()
    mean = np.average(target, weights=weights)

    def times(slopes: Floats) -> Floats:
        progress.checkpoint()
        return roots * (matrix @ slopes - means @ slopes)

    def transposed_times(residuals: Floats) -> Floats:
        return (roots * residuals) @ matrix - means * (roots @ residuals)

    model.coef_ = lsqr(
        LinearOperator(matrix.shape, times, transposed_times, dtype=np.float64),
        roots * (target - mean),
        damp=np.sqrt(getattr(model, "alpha", 0.0)),
        atol=_TOLERANCE,
        btol=_TOLERANCE,
        iter_lim=_MAX_ITERATIONS,
    )[0]
    model.intercept_ = mean - means @ model.coef_
    model.n_features_in_ = matrix.shape[1]


class _Checkpoints:
    """A scikit-learn callback that lets a fit be cancelled between its iterations."""

    def setup(self, estimator: BaseEstimator, context: Any) -> None:
        pass

    def on_fit_task_begin(self, estimator: BaseEstimator, context: Any) -> None:
        progress.checkpoint()

    on_fit_task_end = teardown = setup


def _fit_cancellably(
    model: BaseEstimator, matrix: Any, target: Any, weighted: dict[str, Floats]
) -> None:
    """Fit a scikit-learn model, with checkpoints between iterations where its solver allows."""
    if sparse.issparse(matrix) and isinstance(model, LinearRegression | Ridge):
        _solve_sparse(model, matrix, target, weighted.get("sample_weight", np.ones(len(target))))
    elif isinstance(model, LogisticRegression) and model.solver == "lbfgs":
        model.set_callbacks(_Checkpoints()).fit(matrix, target, **weighted).set_callbacks()
    else:
        model.fit(matrix, target, **weighted)


@dataclass(frozen=True, eq=False)
class SklearnModel:
    """A fitted scikit-learn model, with the scaling of its inputs and our form of outputs."""

    model: BaseEstimator
    classes: int  # how many there are, or 0 for a regressor
    centres: Floats | float = 0.0
    scales: Floats | float = 1.0

    @classmethod
    def fitted(
        cls, model: BaseEstimator, matrix: Any, training: Training, scaled: Any = False
    ) -> "SklearnModel":
        """Fit a clone of `model`, after standardising the columns that `scaled` marks."""
        weights, target = training.weights, training.target
        centres, spreads = _moments(matrix, weights)
        is_scaled = scaled & _varies(matrix)
        centres, scales = np.where(scaled, centres, 0.0), np.where(is_scaled, spreads, 1.0)
        if training.classes is not None:
            target = target.astype(np.int64)
            model = model if np.ptp(target) else DummyClassifier()
        weighted = {"sample_weight": weights} if (weights != 1).any() else {}
        if weighted and not has_fit_parameter(model, "sample_weight"):
            raise InputError(f"{type(model).__name__} cannot be fitted to weighted rows.")
        model = clone(model)
        _fit_cancellably(model, _standardised(matrix, centres, scales), target, weighted)
        if isinstance(vars(model).get("coef_"), np.ndarray):
            # A matrix product's rounding depends on the memory layout, and a loaded model's
            # coefficients are contiguous.
            model.coef_ = np.ascontiguousarray(model.coef_)
        return cls(model, 0 if training.classes is None else training.outputs, centres, scales)

    def coefficients(self) -> Floats:
        """Return a linear model's coefficients on the unscaled columns.

        The first row holds the intercepts, and there is a column for each output.
        """
        found = np.zeros((1 + np.size(self.centres), max(self.classes, 1)))
        seen = self.model.classes_ if self.classes else np.zeros(1, np.int64)
        found[0, ~np.isin(np.arange(found.shape[1]), seen)] = ABSENT_CLASS_SCORE
        if hasattr(self.model, "coef_"):
            slopes = np.atleast_2d(self.model.coef_) / self.scales
            constants = self.model.intercept_ - slopes @ self.centres
            found[:, seen[-len(slopes) :]] = np.vstack([constants, slopes.T])
        return found

    def outputs(self, matrix: Any) -> Floats:
        """Predict probabilities of shape (rows, classes), or numbers of shape (rows, 1)."""
        matrix = _standardised(matrix, self.centres, self.scales)
        if not self.classes:
            return self.model.predict(matrix).reshape(-1, 1)
        if not hasattr(self.model, "predict_proba"):
            return np.eye(self.classes)[self.model.predict(matrix)]
        probabilities = np.zeros((matrix.shape[0], self.classes))
        probabilities[:, self.model.classes_] = self.model.predict_proba(matrix)
        return probabilities


def logistic_regression(inverse_penalty: float = 1.0) -> LogisticRegression:
    """Return an unfitted logistic regression that runs until it has converged closely."""
    return LogisticRegression(C=inverse_penalty, max_iter=1000, tol=1e-6)


class LinearModel(Estimator):
    """What the linear classifier and regressor share.

    Attributes
    ----------
    design_ : DesignEncoder
        Turns rows into the design matrix of numbers and indicator columns.
    fitted_ : SklearnModel
        The scaling of that matrix, and in `fitted_.model` the fitted scikit-learn model.
    """

    def _model(self) -> BaseEstimator:
        """Return the unfitted scikit-learn model."""
        raise NotImplementedError

    def _fit(self, training: Training, settings: dict[str, Any]) -> None:
        self.design_ = DesignEncoder.of(training)
        matrix = self.design_.compact_matrix(training.features)
        is_number = np.arange(matrix.shape[1]) < len(self.design_.numbers)
        self.fitted_ = SklearnModel.fitted(self._model(), matrix, training, is_number)
        self._spreads = _moments(matrix)[1] / self.fitted_.scales

    def outputs(self, features: Floats) -> Floats:
        return self.fitted_.outputs(self.design_.compact_matrix(features))

    def _formula(self) -> Formula:
        found = self.fitted_.coefficients()
        hinges = HingeTerms(self.design_.terms, found[1:], self.design_.fills)
        return hinge_formula(found[0], hinges, hasattr(self, "classes_"))

    def _importances(self) -> Floats:
        """Score each input by the size of its coefficients times the spread of their columns."""
        slopes = np.atleast_2d(getattr(self.fitted_.model, "coef_", 0.0))
        sizes = np.abs(slopes).mean(axis=0) * self._spreads
        by_column = np.bincount(
            [term[0].column for term in self.design_.terms], sizes, self.n_features_in_
        )
        return as_shares(by_column.astype(np.float64))


@dataclass(kw_only=True, eq=False, repr=False)
class LogisticClassifier(Classifier, LinearModel):
    """Logistic regression with an L2 penalty.

    Numbers are standardised, and categories and missing values become indicator columns, so a table
    needs no preparation.
    """

    C: float = setting(
        1.0, "Inverse penalty", "Smaller shrinks the coefficients more.", NumberRange(above=True)
    )
    class_weight: Any = class_weight_setting()

    def _model(self) -> BaseEstimator:
        return logistic_regression(self.C)


@dataclass(kw_only=True, eq=False, repr=False)
class LinearRegressor(Regressor, LinearModel):
    """Linear regression by least squares, with an optional ridge penalty.

    Numbers are standardised, and categories and missing values become indicator columns, so a table
    needs no preparation.
    """

    alpha: float = setting(0.0, "Penalty", "Above 0 this is ridge regression.", NumberRange())

    def _model(self) -> BaseEstimator:
        return Ridge(self.alpha) if self.alpha else LinearRegression()

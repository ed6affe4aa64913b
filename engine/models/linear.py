"""scikit-learn's linear models behind our encoding: baselines, and unlike members for a stack."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, lsqr
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.utils.sparsefuncs import mean_variance_axis, min_max_axis
from sklearn.utils.validation import has_fit_parameter

from engine import progress
from engine.data.training import Training
from engine.errors import InputError
from engine.models.base import Classifier, Estimator, Regressor, as_shares
from engine.models.design import DesignEncoder
from engine.models.formula import Formula, HingeTerms, hinge_formula
from engine.models.settings import NumberRange, class_weight_setting, setting
from engine.native.arrays import Floats

ABSENT_CLASS_SCORE = -700.0  # the score of a class that has no rows
# Any tighter, and the iterations would tell apart columns that the dense solver takes for copies.
_TOLERANCE, _MOST_ITERATIONS = 1e-10, 100_000


def _moments(matrix: Any, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Return each column's mean and standard deviation."""
    if sparse.issparse(matrix):
        means, variances = mean_variance_axis(matrix, 0, weights)
    else:
        means = np.average(matrix, axis=0, weights=weights)
        variances = np.average((matrix - means) ** 2, axis=0, weights=weights)
    return means, np.sqrt(variances)


def _varies(matrix: Any) -> Any:
    ends = min_max_axis(matrix, 0) if sparse.issparse(matrix) else (matrix.min(0), matrix.max(0))
    return np.not_equal(*ends)


def _standardised(matrix: Any, centres: Any, scales: Any) -> Any:
    """A sparse matrix must store every cell of the columns whose centre is not 0."""
    if not sparse.issparse(matrix):
        return (matrix - centres) / scales
    values = (matrix.data - centres[matrix.indices]) / scales[matrix.indices]
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def _solve_sparse(model: Any, matrix: Any, target: Floats, weights: Floats) -> None:
    """Give a `LinearRegression` or `Ridge` the coefficients that it finds for a dense matrix.

    Their own sparse solvers stop after too few iterations for that, and cannot be cancelled.
    """
    roots, means = np.sqrt(weights), weights @ matrix / weights.sum()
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
        iter_lim=_MOST_ITERATIONS,
    )[0]
    model.intercept_, model.n_features_in_ = mean - means @ model.coef_, matrix.shape[1]


class _Checkpoints:
    """A scikit-learn callback that lets a fit be cancelled between its iterations."""

    def setup(self, estimator: Any, context: Any) -> None:
        pass

    def on_fit_task_begin(self, estimator: Any, context: Any) -> None:
        progress.checkpoint()

    on_fit_task_end = teardown = setup


def _fit_cancellably(model: Any, matrix: Any, target: Any, weighted: dict[str, Floats]) -> None:
    if sparse.issparse(matrix) and isinstance(model, LinearRegression | Ridge):
        _solve_sparse(model, matrix, target, weighted.get("sample_weight", np.ones(len(target))))
    elif isinstance(model, LogisticRegression) and model.solver == "lbfgs":
        model.set_callbacks(_Checkpoints()).fit(matrix, target, **weighted).set_callbacks()
    else:
        model.fit(matrix, target, **weighted)


@dataclass(frozen=True, eq=False)
class SklearnModel:
    """Any scikit-learn model, fitted to a matrix and answering as ours do."""

    model: Any
    classes: int  # 0 for a number
    centres: Floats | float = 0.0
    scales: Floats | float = 1.0

    @classmethod
    def fitted(
        cls, model: Any, matrix: Any, training: Training, scaled: Any = False
    ) -> "SklearnModel":
        """The columns marked `scaled` are brought to a mean of 0 and a spread of 1."""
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
            # The order of a product's sums follows the layout, which saving does not keep.
            model.coef_ = np.ascontiguousarray(model.coef_)
        return cls(model, 0 if training.classes is None else training.outputs, centres, scales)

    def coefficients(self) -> Floats:
        """Of a linear model, unscaled: a row of constants, then a row for each column."""
        found = np.zeros((1 + np.size(self.centres), max(self.classes, 1)))
        seen = self.model.classes_ if self.classes else np.zeros(1, np.int64)
        found[0, ~np.isin(np.arange(found.shape[1]), seen)] = ABSENT_CLASS_SCORE
        if hasattr(self.model, "coef_"):
            slopes = np.atleast_2d(self.model.coef_) / self.scales
            constants = self.model.intercept_ - slopes @ self.centres
            found[:, seen[-len(slopes) :]] = np.vstack([constants, slopes.T])
        return found

    def outputs(self, matrix: Any) -> Floats:
        matrix = _standardised(matrix, self.centres, self.scales)
        if not self.classes:
            return self.model.predict(matrix).reshape(-1, 1)
        if not hasattr(self.model, "predict_proba"):
            return np.eye(self.classes)[self.model.predict(matrix)]
        chances = np.zeros((matrix.shape[0], self.classes))
        chances[:, self.model.classes_] = self.model.predict_proba(matrix)
        return chances


def logistic_regression(inverse_penalty: float = 1.0) -> LogisticRegression:
    return LogisticRegression(C=inverse_penalty, max_iter=1000, tol=1e-6)


class LinearModel(Estimator):
    """After fitting, `fitted_.model` is scikit-learn's."""

    def _model(self) -> Any:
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
        """By the size of a column's coefficients times the spread of what they multiply."""
        slopes = np.atleast_2d(getattr(self.fitted_.model, "coef_", 0.0))
        sizes = np.abs(slopes).mean(axis=0) * self._spreads
        by_column = np.bincount(
            [term[0].column for term in self.design_.terms], sizes, self.n_features_in_
        )
        return as_shares(by_column.astype(np.float64))


@dataclass(kw_only=True, eq=False, repr=False)
class LogisticClassifier(Classifier, LinearModel):
    """Logistic regression. Text columns and gaps go in as they are."""

    C: float = setting(
        1.0, "Inverse penalty", "Smaller shrinks the coefficients more.", NumberRange(above=True)
    )
    class_weight: Any = class_weight_setting()

    def _model(self) -> Any:
        return logistic_regression(self.C)


@dataclass(kw_only=True, eq=False, repr=False)
class LinearRegressor(Regressor, LinearModel):
    """Least squares. Text columns and gaps go in as they are."""

    alpha: float = setting(0.0, "Penalty", "Above 0 this is ridge regression.", NumberRange())

    def _model(self) -> Any:
        return Ridge(self.alpha) if self.alpha else LinearRegression()

"""The MARS estimators. A MARS model is a weighted sum of products of hinge functions."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from engine.data.training import Training
from engine.models.base import Classifier, Estimator, Regressor
from engine.models.formula import Formula, HingeTerms, hinge_formula
from engine.models.linear import ABSENT_CLASS_SCORE, SklearnModel, logistic_regression
from engine.models.settings import Control, IntegerRange, NumberRange, setting, threads_setting
from engine.native.arrays import Floats, as_shares
from engine.splines.backward import Subset, SubsetRegression
from engine.splines.forward import ForwardSettings, forward
from engine.splines.terms import basis, gcv

_AUTOMATIC = {None: "automatic"}
# This penalty is slight, but keeps the coefficients finite where the classes separate fully.
_INVERSE_PENALTY = 100.0


def _span_setting(label: str, help: str) -> Any:
    control = Control((None, 1, 2, 5, 10, 20, 50), None, names=_AUTOMATIC)
    return setting(
        None, label, f"{help} None follows Friedman.", IntegerRange(1), None, control=control
    )


@dataclass(kw_only=True, eq=False, repr=False)
class MARS(Estimator):
    """A weighted sum of terms, which a forward pass adds and a backward pass prunes.

    Attributes
    ----------
    terms_ : list of tuple of Factor
        The model's terms, each a product of factors. The first is the constant.
    coefficients_ : ndarray of shape (n_terms, n_outputs)
        The weight of each term.
    rss_ : float
        The residual sum of squares on the training rows.
    gcv_ : float
        The generalised cross-validation error, by which the size was chosen.
    forward_ : ForwardResult
        Every term that the forward pass added.
    subsets_ : list of tuple of int
        The terms of `forward_` that are left at each step of the backward pass.
    subset_ : tuple of int
        The one of those that was chosen.
    fills_ : ndarray of shape (n_features,)
        The value that a missing cell of each column is read as.
    """

    max_degree: int = setting(
        1,
        "Interactions",
        "The most columns that one term may multiply together.",
        IntegerRange(1),
        control=Control((1, 2, 3), 1, prominent=True),
    )
    max_terms: int | None = setting(
        None,
        "Most terms",
        "Before pruning, with the constant. Each step counts as two. None is twice the inputs plus "
        "one, from 21 to 201.",
        IntegerRange(1),
        None,
        control=Control((3, 5, 7, 11, 15, 21, 31, 41, 61), 21, prominent=True),
    )
    penalty: float | None = setting(
        None,
        "Knot penalty",
        "What each knot costs in GCV, by which pruning chooses the size. None is 2, or 3 with "
        "interactions.",
        NumberRange(),
        None,
        control=Control((None, 0, 1, 2, 3, 5, 10, 20, 50), None, names=_AUTOMATIC, prominent=True),
    )
    thresh: float = setting(
        0.001,
        "Least gain",
        "A step must raise R² by more than this.",
        NumberRange(0, 1),
        control=Control((0.0, 0.0001, 0.001, 0.005, 0.01, 0.05), 0.001),
    )
    minspan: int | None = _span_setting("Knot spacing", "Knots are tried this many rows apart.")
    endspan: int | None = _span_setting("End spacing", "Knots keep this many rows from each end.")
    n_jobs: int | None = threads_setting()

    @property
    def knot_price(self) -> float:
        """The GCV penalty for each knot: `penalty`, or its default for this `max_degree`."""
        return (2 if self.max_degree == 1 else 3) if self.penalty is None else self.penalty

    def with_terms(self, training: Training, subset: Subset) -> Self:
        """Return a copy that has other terms of the forward pass, fitted to the same rows."""
        model = copy(self)
        model._set_terms(training, subset)
        return model

    def _gcv(self, training: Training, subset: Subset) -> float:
        error = self._regression.squared_error(subset)
        return gcv(error, len(training.target), len(subset), self.knot_price)

    def _fit(self, training: Training, settings: dict[str, Any]) -> None:
        self.fills_ = training.typical_values()
        limits = self.max_degree, self.max_terms, self.thresh, self.minspan, self.endspan
        self.forward_ = forward(training, self.fills_, ForwardSettings(*limits, self.n_jobs))
        every_term = basis(self.forward_.terms, training.features, self.fills_)
        self._regression = SubsetRegression.of(every_term, training)
        self.subsets_ = self._regression.elimination()
        scores = np.array([self._gcv(training, subset) for subset in self.subsets_])
        # Take the smallest subset whose score is the best but for rounding.
        is_best = scores <= scores.min() + 1e-12 * scores[-1]
        self._set_terms(training, self.subsets_[np.flatnonzero(is_best)[-1]])

    def _set_terms(self, training: Training, subset: Subset) -> None:
        """Make this subset of the forward pass's terms the fitted model."""
        self.subset_ = subset
        self.terms_ = [self.forward_.terms[at] for at in subset]
        self.rss_, self.gcv_ = self._regression.squared_error(subset), self._gcv(training, subset)
        self.coefficients_ = self._coefficients(training)

    def _coefficients(self, training: Training) -> Floats:
        return self._regression.coefficients(self.subset_)

    def _sums(self, features: Floats) -> Floats:
        return basis(self.terms_, features, self.fills_) @ self.coefficients_

    def _formula(self) -> Formula:
        hinges = HingeTerms(self.terms_[1:], self.coefficients_[1:], self.fills_)
        return hinge_formula(self.coefficients_[0], hinges, hasattr(self, "classes_"))

    def _importances(self) -> Floats:
        """Measure how much the squared error rises when a column's terms are all taken out."""
        rises = np.zeros(self.n_features_in_)
        terms = self.forward_.terms
        for column in {factor.column for term in self.terms_ for factor in term}:
            others = [at for at in self.subset_ if all(f.column != column for f in terms[at])]
            rises[column] = max(self._regression.squared_error(others) - self.rss_, 0.0)
        return as_shares(rises)


@dataclass(kw_only=True, eq=False, repr=False)
class MARSRegressor(Regressor, MARS):
    """Multivariate adaptive regression splines (MARS), following R's earth package."""

    def outputs(self, features: Floats) -> Floats:
        return self._sums(features)


@dataclass(kw_only=True, eq=False, repr=False)
class MARSClassifier(Classifier, MARS):
    """Multivariate adaptive regression splines (MARS) for classes.

    Least squares on the classes, coded as 0 and 1, chooses the terms. Logistic regression then fits
    their coefficients.
    """

    def outputs(self, features: Floats) -> Floats:
        return softmax(self._sums(features), axis=1)

    def _coefficients(self, training: Training) -> Floats:
        """Fit each class's score. Of two classes the first's is 0, and the second's log-odds."""
        if len(self.terms_) == 1:
            totals = np.bincount(
                training.target.astype(np.int64), training.weights, training.outputs
            )
            odds = totals / totals[totals > 0][0]
            return np.log(odds, out=np.full(len(odds), ABSENT_CLASS_SCORE), where=odds > 0)[None]
        matrix = basis(self.terms_[1:], training.features, self.fills_)
        evenly = replace(training, weights=training.weights / training.weights.mean())
        return SklearnModel.fitted(
            logistic_regression(_INVERSE_PENALTY), matrix, evenly, scaled=True
        ).coefficients()

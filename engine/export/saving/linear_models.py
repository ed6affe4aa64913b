"""The saved records of MARS and the linear models. They work like those in `tree_models.py`."""

from typing import Any, Literal

import msgspec
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier

from engine.data.schema import Schema
from engine.errors import InputError
from engine.export.saving.envelope import SavedRecord, require, require_finite
from engine.export.saving.settings import (
    SKLEARN_ESTIMATORS,
    build_estimator,
    is_listed,
    saved_settings,
)
from engine.export.saving.tree_models import output_count
from engine.models.base import Estimator
from engine.models.design import DesignEncoder
from engine.models.linear import LinearModel, SklearnModel
from engine.models.mars import MARS
from engine.native.arrays import Floats, Ints
from engine.splines.backward import SubsetRegression
from engine.splines.forward import ForwardResult
from engine.splines.terms import Factor, Term

_Factor = tuple[int, Literal["above", "below", "linear", "level", "missing"], float]


def _check_terms(terms: list[Term], fills: Floats, schema: Schema) -> None:
    """Check that the terms use only columns and levels that the schema has."""
    require_finite(fills)
    require(fills.shape == (len(schema.columns),), "each column needs a value to fill in")
    for factor in (factor for term in terms for factor in term):
        require(0 <= factor.column < len(fills), "a term is on a column that is not there")
        levels = range(len(schema.columns[factor.column].levels))
        require(factor.form != "level" or factor.knot in levels, "a term is on an unknown level")


class SavedMARS(SavedRecord, frozen=True, tag="mars"):
    """A MARS model, with both its passes so that another subset of terms can be chosen."""

    terms: list[list[_Factor]]  # all those of the forward pass
    sizes: list[int]
    stop: str
    subsets: list[list[int]]
    subset: list[int]  # the terms that are kept
    coefficients: Floats
    fills: Floats
    errors: Floats  # the squared error, and GCV
    regression: tuple[Floats, Floats, Floats, Floats]  # from which importances are worked out

    @classmethod
    def of(cls, model: MARS) -> "SavedMARS":
        forward, regression = model.forward_, model._regression
        return cls(
            [[(f.column, f.form, f.knot) for f in term] for term in forward.terms],
            list(forward.sizes),
            forward.stop,
            list(map(list, model.subsets_)),
            list(model.subset_),
            model.coefficients_,
            model.fills_,
            np.array([model.rss_, model.gcv_]),
            (regression.terms, regression.wanted, regression.scales, regression.offset),
        )

    def restore(self, model: MARS) -> None:
        terms = [tuple(Factor(*factor) for factor in term) for term in self.terms]
        _check_terms(terms, self.fills, model.schema_)
        require_finite(self.coefficients, *self.regression)
        shape = len(self.subset), output_count(model)
        require(self.coefficients.shape == shape, "its coefficients do not fit its terms")
        model.forward_ = ForwardResult(tuple(terms), tuple(self.sizes), self.stop)
        model.subsets_, model.subset_ = list(map(tuple, self.subsets)), tuple(self.subset)
        model.terms_ = [terms[at] for at in self.subset]
        require(not model.terms_[0], "its first term is not the constant")
        model.coefficients_, model.fills_ = self.coefficients, self.fills
        model.rss_, model.gcv_ = self.errors.tolist()
        model._regression = SubsetRegression(*self.regression)


class SavedDesign(SavedRecord, frozen=True):
    """The encoder that makes a linear model's design matrix."""

    fills: Floats
    numbers: Ints
    levels: list[tuple[int, Floats]]
    missing_columns: Ints = msgspec.field(name="gappy")

    @classmethod
    def of(cls, design: DesignEncoder) -> "SavedDesign":
        return cls(design.fills, design.numbers, list(design.levels), design.missing_columns)

    def restored(self, schema: Schema) -> DesignEncoder:
        design = DesignEncoder(self.fills, self.numbers, tuple(self.levels), self.missing_columns)
        _check_terms(design.terms, self.fills, schema)
        require(
            all((np.diff(codes) > 0).all() for _, codes in self.levels), "its levels are unsorted"
        )
        return design


class SavedSklearnLinear(SavedRecord, frozen=True, tag="scikit-learn"):
    """One of scikit-learn's linear models, by its name, settings and coefficients."""

    estimator: str
    settings: dict[str, Any]
    slopes: Floats
    constants: Floats
    classes: Ints | None

    @classmethod
    def of(cls, model: BaseEstimator) -> "SavedSklearnLinear":
        if not is_listed(model, SKLEARN_ESTIMATORS):
            raise InputError(
                f"A stack with a {type(model).__name__} cannot be saved without a pickle. Use this "
                f"package’s models, or {', '.join(list(SKLEARN_ESTIMATORS)[:-1])}."
            )
        slopes, constants = getattr(model, "coef_", np.zeros(0)), getattr(model, "intercept_", 0.0)
        head = type(model).__name__, saved_settings(model)
        return cls(*head, slopes, np.atleast_1d(constants), getattr(model, "classes_", None))

    def restored(self) -> BaseEstimator:
        require(
            self.estimator in SKLEARN_ESTIMATORS, f"there is no linear model {self.estimator!r}"
        )
        model = build_estimator(self.estimator, self.settings)
        if isinstance(model, DummyClassifier):  # which stands in where the rows had one class
            return model.fit(self.classes, self.classes)
        require_finite(self.slopes, self.constants)
        model.coef_, model.n_features_in_ = self.slopes, self.slopes.shape[-1]
        model.intercept_ = self.constants if self.slopes.ndim > 1 else self.constants[0]
        if self.classes is not None:
            model.classes_ = self.classes
        return model


class SavedScaling(SavedRecord, frozen=True):
    """The centring and scaling of a scikit-learn model's inputs."""

    centres: Floats
    scales: Floats

    @classmethod
    def of(cls, fitted: SklearnModel) -> "SavedScaling":
        return cls(np.asarray(fitted.centres), np.asarray(fitted.scales))

    def restored(self, inner: BaseEstimator, owner: Estimator) -> SklearnModel:
        """Join the scaling to the restored model `inner`, which is a part of the model `owner`."""
        require_finite(self.centres, 1 / self.scales)
        return SklearnModel(inner, getattr(owner, "n_classes_", 0), self.centres, self.scales)


class SavedLinear(SavedRecord, frozen=True, tag="linear"):
    """The engine's linear or logistic regression."""

    design: SavedDesign
    scaling: SavedScaling
    model: SavedSklearnLinear
    spreads: Floats

    @classmethod
    def of(cls, model: LinearModel) -> "SavedLinear":
        parts = SavedDesign.of(model.design_), SavedScaling.of(model.fitted_)
        return cls(*parts, SavedSklearnLinear.of(model.fitted_.model), model._spreads)

    def restore(self, model: LinearModel) -> None:
        model.design_, model._spreads = self.design.restored(model.schema_), self.spreads
        model.fitted_ = self.scaling.restored(self.model.restored(), model)

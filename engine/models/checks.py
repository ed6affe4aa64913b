"""Checks of a model's type and fitted state, for code that works with any model."""

from typing import Any, TypeVar

from numpy.typing import NDArray

from engine.errors import InputError
from engine.models.base import Estimator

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


def require_fitted(model: object) -> None:
    """Raise `InputError` unless this is one of the engine's models, and it has been fitted."""
    if not isinstance(model, Estimator):
        raise InputError(f"This needs one of this package’s models, not a {type(model).__name__}.")
    if not hasattr(model, "schema_"):
        raise InputError(f"This {type(model).__name__} is not fitted yet. Call fit first.")

"""What code that works with any model asks of it: its type, fitted state, classes and measure."""

from typing import Any, TypeVar

from numpy.typing import NDArray

from engine.data.cells.text import label_of
from engine.data.reading.notes import quote
from engine.errors import InputError
from engine.models.base import Estimator
from engine.statistics.measures import ErrorMeasure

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


def class_names(model: Estimator) -> tuple[str, ...]:
    """Return the names of a classifier's classes, and none for any other model."""
    classes = classes_of(model)
    return () if classes is None else tuple(map(label_of, classes))


def measure_of(model: Estimator) -> ErrorMeasure:
    """Return the measure that is nearest to the model's loss. It names what the model predicts."""
    return model._measure


def positive_index(model: Estimator, positive: object) -> int:
    """Return the index of the class that a caller has given as `positive`, or refuse it."""
    if not (classes := class_names(model)):
        raise InputError(f"A {type(model).__name__} has no classes, so `positive` does not apply.")
    if (name := label_of(positive)) not in classes:
        listed = ", ".join(map(quote, classes[:10])) + (" and more" if classes[10:] else "")
        raise InputError(f"`positive` is {quote(name)}, but the classes are {listed}.")
    return classes.index(name)


def require_fitted(model: object) -> None:
    """Raise `InputError` unless this is one of the engine's models, and it has been fitted."""
    if not isinstance(model, Estimator):
        raise InputError(f"This needs one of this package’s models, not a {type(model).__name__}.")
    if not hasattr(model, "schema_"):
        raise InputError(f"This {type(model).__name__} is not fitted yet. Call fit first.")

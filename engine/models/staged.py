"""The base classes of the ensembles whose members are added one at a time."""

from collections.abc import Iterator
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from engine.data.training import Training
from engine.errors import InputError
from engine.models.base import Classifier, Estimator, Regressor
from engine.models.settings import BOOLEAN, Control, IntegerRange, checked_settings, setting
from engine.native.arrays import Floats

# The stops of the app's slider for `n_estimators`.
MEMBER_COUNTS = (1, 2, 3, 5, 10, 20, 30, 50, 75, 100, 150, 200, 300, 500)


def count_setting(default: int, label: str, help: str, most: int, positional: bool = False) -> Any:
    """Declare `n_estimators`. The app's slider goes up to `most`."""
    control = Control(tuple(count for count in MEMBER_COUNTS if count <= most), 50, prominent=True)
    return setting(default, label, help, IntegerRange(1), control=control, positional=positional)


def warm_start_setting() -> Any:
    """Declare `warm_start`."""
    return setting(False, "Warm start", "Fitting again keeps the trees that there are.", BOOLEAN)


class Staged(Estimator):
    """An ensemble that can predict after each member, and can be grown further.

    Each member depends only on the seed and on the members before it, so continuing a fit gives the
    same model as a longer fit from the start.
    """

    n_estimators: int

    @property
    def member_count(self) -> int:
        """The number of members, which is below `n_estimators` if the fit stopped early."""
        raise NotImplementedError

    def staged_outputs(self, features: Floats) -> Iterator[Floats]:
        """Yield what `outputs` would return after each member is added."""
        raise NotImplementedError

    def resized(self, training: Training, count: int) -> Self:
        """Return a copy with `count` members, as if fitted to these same rows from the start."""
        model = copy(self)
        model.n_estimators = count
        model._grow(training, checked_settings(model), from_scratch=False)
        return model

    def _grow(self, training: Training, settings: dict[str, Any], from_scratch: bool) -> None:
        """Add or drop members until there are `n_estimators`.

        Lists and arrays must be replaced and never changed in place, since copies share them.
        """
        raise NotImplementedError

    def _fit(self, training: Training, settings: dict[str, Any]) -> None:
        is_warm = bool(settings.get("warm_start")) and hasattr(self, "schema_")
        if is_warm:
            old, new = (
                [(column.name, column.scale, column.levels) for column in schema.columns]
                for schema in (self.schema_, training.schema)
            )
            classes: Any = getattr(self, "classes_", None), training.classes
            if old != new or not np.array_equal(*classes):
                raise InputError(
                    "warm_start needs the columns, levels and classes of the first fit."
                )
        self._grow(training, settings, from_scratch=not is_warm)


class StagedClassifier(Classifier):
    """Adds predictions after each member to a classifier that has `staged_outputs`."""

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """Yield the rows' class probabilities after each member is added."""
        return self.staged_outputs(self.encode(X))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """Yield the rows' predicted classes after each member is added."""
        stages = self.staged_predict_proba(X)
        return (self.classes_[self.decide(probabilities)] for probabilities in stages)


class StagedRegressor(Regressor):
    """Adds predictions after each member to a regressor that has `staged_outputs`."""

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """Yield the rows' predictions after each member is added."""
        return (outputs[:, 0] for outputs in self.staged_outputs(self.encode(X)))

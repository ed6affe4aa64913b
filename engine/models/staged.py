"""What the ensembles share whose members are added one at a time."""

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

MEMBER_COUNTS = (1, 2, 3, 5, 10, 20, 30, 50, 75, 100, 150, 200, 300, 500)


def count_setting(default: int, label: str, help: str, most: int, positional: bool = False) -> Any:
    control = Control(tuple(count for count in MEMBER_COUNTS if count <= most), 50, prominent=True)
    return setting(default, label, help, IntegerRange(1), control=control, positional=positional)


def warm_start_setting() -> Any:
    return setting(False, "Warm start", "Fitting again keeps the trees that there are.", BOOLEAN)


class Staged(Estimator):
    """A member depends only on the seed and on those before it, so a fit can be taken up again."""

    n_estimators: int

    @property
    def member_count(self) -> int:
        """Fewer than `n_estimators` if the fit stopped early."""
        raise NotImplementedError

    def staged_outputs(self, features: Floats) -> Iterator[Floats]:
        """As `outputs`, after each member."""
        raise NotImplementedError

    def resized(self, training: Training, count: int) -> Self:
        """A copy with members added or dropped, as if fitted to these same rows from the start."""
        model = copy(self)
        model.n_estimators = count
        model._grow(training, checked_settings(model), from_scratch=False)
        return model

    def _grow(self, training: Training, settings: dict[str, Any], from_scratch: bool) -> None:
        """Bring the members to `n_estimators`, changing nothing that a copy could share."""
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
    def staged_predict_proba(self: Any, X: Any) -> Iterator[Floats]:
        """The probabilities after each member."""
        return self.staged_outputs(self.encode(X))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        return (self.classes_[self.decide(chances)] for chances in self.staged_predict_proba(X))


class StagedRegressor(Regressor):
    def staged_predict(self: Any, X: Any) -> Iterator[Floats]:
        """The predictions after each member."""
        return (outputs[:, 0] for outputs in self.staged_outputs(self.encode(X)))

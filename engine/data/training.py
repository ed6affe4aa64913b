"""The rows that a model is fitted to."""

from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from engine.data.encoding import Schema
from engine.native.arrays import Floats, Ints, frozen


@dataclass(frozen=True)
class Training:
    """Checked and encoded training rows. Those of no weight are already left out."""

    schema: Schema
    features: Floats
    target: Floats  # a number, or an index into `classes`
    weights: Floats
    classes: NDArray[Any] | None
    given_rows: int

    @property
    def outputs(self) -> int:
        return 1 if self.classes is None else len(self.classes)

    def only(self, rows: Ints) -> "Training":
        """These rows, with the levels and classes of all."""
        features, target = frozen(self.features[rows]), frozen(self.target[rows])
        weights = self.weights[rows]
        return replace(
            self, features=features, target=target, weights=weights, given_rows=len(rows)
        )

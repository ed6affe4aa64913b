"""The probability threshold by which a model of two classes can decide between them."""

from typing import NamedTuple

import numpy as np

from engine.native.arrays import Floats, Ints


class Threshold(NamedTuple):
    """A decision rule for two classes: predict `label` where its probability reaches `chance`."""

    label: int  # an index into `classes_`
    chance: float  # named like the argument of `with_threshold`

    @property
    def cutoff(self) -> float:
        """The probability to compare with. It is a little lower, so that rounding never decides."""
        return self.chance - 5e-11

    def decide(self, probabilities: Floats) -> Ints:
        """Return each row's class, as an index into `classes_`."""
        return np.where(probabilities[:, self.label] >= self.cutoff, self.label, 1 - self.label)


def threshold_of(model: object) -> Threshold | None:
    """Return the threshold that `with_threshold` gave the model, if it has one."""
    return getattr(model, "threshold_", None)

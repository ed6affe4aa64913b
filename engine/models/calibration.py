"""The calibration that a regressor stores for its prediction intervals."""

from copy import copy
from typing import TypeVar

from engine.statistics.conformal import Calibration

Model = TypeVar("Model")


def calibration_of(model: object) -> Calibration | None:
    """Return the calibration that `with_intervals` gave the model, if it has one."""
    return getattr(model, "calibration_", None)


def with_calibration(model: Model, calibration: Calibration | None) -> Model:
    """Return a copy of the model with this calibration, or the model itself if there is none."""
    if calibration:
        model = copy(model)
        vars(model)["calibration_"] = calibration
    return model

"""Reading a numeric target as the kind of number that it is said to be: its values and measure.

A target with an exposure is divided by it, and each row is weighted by it. For the Poisson loss
that gives exactly the fit that an offset of log(exposure) gives.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.data.cells.text import label_of
from engine.data.reading.notes import quote
from engine.errors import InputError
from engine.native.arrays import Floats
from engine.problem.task_spec import TaskSpec
from engine.statistics.measures import (
    GAMMA_DEVIANCE,
    POISSON_DEVIANCE,
    RMSE,
    TWEEDIE_DEVIANCE,
    ErrorMeasure,
    PinballLoss,
)


class WeightedTarget(NamedTuple):
    """What a model is fitted to."""

    values: pd.Series
    weights: Floats


def weighted_target(frame: pd.DataFrame, task_spec: TaskSpec, part: str = "") -> WeightedTarget:
    """Return the usable rows' target and weights, after checking that they suit the task.

    The frame's index must hold the rows' positions in their table, or else in the `part` of it that
    is named, such as "the sample".
    """
    values, weights = frame[task_spec.target], np.ones(len(frame))
    if task_spec.weight_column:
        weights = frame[task_spec.weight_column].to_numpy(np.float64)
    if values.dtype.kind not in "fiu":
        return WeightedTarget(values, weights)
    if task_spec.task in ("count", "amount"):
        kind = "A count" if task_spec.task == "count" else "A positive amount"
        _refuse_rows(
            values[values < 0], f"{kind} cannot be negative. Filter out", "predict any number", part
        )
    if not task_spec.exposure_column:
        return WeightedTarget(values, weights)
    exposure = frame[task_spec.exposure_column]
    _refuse_rows(
        exposure[~(exposure > 0)],
        "An exposure must be above 0. Filter out",
        "use no exposure",
        part,
    )
    return WeightedTarget(
        (values / exposure).rename(values.name), weights * exposure.to_numpy(np.float64)
    )


def _refuse_rows(refused: pd.Series, rule: str, alternative: str, part: str) -> None:
    """Raise an error that names the first of these rows, if there are any."""
    if refused.empty:
        return
    value = "missing" if pd.isna(refused.iloc[0]) else label_of(refused.iloc[0])
    row = f"row {refused.index[0] + 1:,}" + (f" of {part}" if part else "")
    others = len(refused) - 1
    rows = f"that row and the {others:,} like it" if others else "that row"
    raise InputError(
        f"{quote(str(refused.name))} is {value} in {row}. {rule} {rows}, or {alternative}."
    )


def measure_for(task_spec: TaskSpec, target: Floats) -> ErrorMeasure:
    """Return the measure that matches a numeric target's kind."""
    match task_spec.task:
        case "count":
            return POISSON_DEVIANCE
        case "amount":  # the gamma deviance of a zero is infinite
            return GAMMA_DEVIANCE if target.all() else TWEEDIE_DEVIANCE
        case "quantile":
            return PinballLoss(task_spec.quantile)
    return RMSE

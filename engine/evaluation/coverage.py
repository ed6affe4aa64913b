"""Calibrating a model's intervals within the training rows, and testing them on held-out rows."""

from typing import NamedTuple

import numpy as np
from scipy import special

from engine.evaluation.comparison import Fitter, out_of_fold_outputs
from engine.native.arrays import Flags, Floats
from engine.problem.problem import Problem
from engine.statistics.conformal import Calibration, even_bins

_GROUPS = 5
# Too low a coverage is reported if it is significant at this level, and also beyond the tolerance.
_SIGNIFICANCE, _TOLERANCE = 0.01, 0.02


class Coverage(NamedTuple):
    """How many of some rows lie within their intervals, and how wide those are."""

    rows: int
    covered: int
    width: float  # on average
    lowest: float  # of the predictions
    highest: float

    @classmethod
    def of(cls, predicted: Floats, intervals: Floats, actual: Floats) -> "Coverage":
        width = float(np.diff(intervals).mean())
        covered = int(is_covered(intervals, actual).sum())
        return cls(len(actual), covered, width, float(predicted.min()), float(predicted.max()))

    @property
    def share(self) -> float:
        return self.covered / self.rows

    def falls_short_of(self, wanted: float) -> bool:
        """Tell whether clearly fewer rows are covered than should be."""
        is_unlikely = special.bdtr(self.covered, self.rows, wanted) < _SIGNIFICANCE
        return bool(is_unlikely and self.share < wanted - _TOLERANCE)


def is_covered(intervals: Floats, actual: Floats) -> Flags:
    """Mark the rows whose actual value lies within their interval."""
    return (intervals[:, 0] <= actual) & (actual <= intervals[:, 1])


def cross_calibration(problem: Problem, fitter: Fitter, folds: int) -> Calibration:
    """Calibrate on the training rows, each predicted by a model that was not fitted to it."""
    rows, outputs = out_of_fold_outputs(problem, fitter, folds)
    return Calibration.of(outputs[:, 0], problem.target[rows])


def coverage_by_prediction(predicted: Floats, intervals: Floats, actual: Floats) -> list[Coverage]:
    """Return the coverage of up to five groups of rows, from the lowest predictions up."""
    groups = even_bins(predicted, _GROUPS).searchsorted(predicted)
    members = (groups == at for at in range(groups.max() + 1))
    return [Coverage.of(predicted[one], intervals[one], actual[one]) for one in members]

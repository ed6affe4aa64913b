"""Prediction intervals by conformal calibration, within bins of the prediction.

The sizes of the errors on rows that a model was not fitted to are kept for each bin. An interval's
half-width is the needed quantile of its bin's errors, so it is wide where the model errs more.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from engine.errors import InputError
from engine.native.arrays import Floats

DEFAULT_COVERAGE = 0.9
_MOST_BINS = 8
_LEAST_BIN_ROWS = 100  # with fewer, a bin's own quantile is too noisy to be of use
_MOST_ERRORS = 1999  # kept for each bin, which resolves the coverage to 0.05%


@dataclass(frozen=True, eq=False)
class Calibration:
    """A model's errors on rows that it was not fitted to."""

    edges: Floats  # between the bins; a prediction on an edge belongs to the lower one
    errors: tuple[Floats, ...]  # their sizes in each bin, sorted
    is_nonnegative: bool  # whether no target was below 0, and so no interval is
    coverage: float = DEFAULT_COVERAGE  # of the intervals in scored files

    @classmethod
    def of(cls, predicted: Floats, actual: Floats) -> "Calibration":
        """Calibrate on these rows."""
        edges = even_bins(
            predicted, min(_MOST_BINS, len(predicted) // _LEAST_BIN_ROWS), _LEAST_BIN_ROWS
        )
        bins, sizes = edges.searchsorted(predicted), np.abs(actual - predicted)
        if is_nonnegative := bool(actual.min() >= 0):
            # Where most targets are 0, their errors equal the predictions, and a model that
            # predicts slightly more than the calibrated one would miss every one of them. So a 0
            # counts as an error that reaches 0 from anywhere in its bin.
            highest = np.append(edges, predicted.max())[bins]
            sizes = np.where(actual == 0, np.maximum(sizes, highest), sizes)
        errors = tuple(_thinned(np.sort(sizes[bins == at])) for at in range(len(edges) + 1))
        return cls(edges, errors, is_nonnegative)

    def at(self, coverage: float) -> "Calibration":
        """Return the calibration with another coverage, or raise `InputError` if it cannot be."""
        if not (isinstance(coverage, float) and 0 < coverage < 1):
            raise InputError(f"coverage must lie between 0 and 1, as 0.9 does, not {coverage!r}.")
        count = min(map(len, self.errors))
        if _rank(count, coverage) > count:
            raise InputError(
                f"A coverage of {100 * coverage:g}% needs more rows to calibrate on. These allow "
                f"up to {math.floor(1000 * count / (count + 1)) / 10:g}%."
            )
        return replace(self, coverage=coverage)

    def intervals(self, predicted: Floats) -> Floats:
        """Return each prediction's lower and upper end, in the shape (rows, 2)."""
        by_bin = np.array([one[_rank(len(one), self.coverage) - 1] for one in self.errors])
        half_widths = by_bin[self.edges.searchsorted(predicted)]
        ends = np.column_stack([predicted - half_widths, predicted + half_widths])
        return np.maximum(ends, 0) if self.is_nonnegative else ends


def even_bins(values: Floats, count: int, least_rows: int = 1) -> Floats:
    """Return the edges of up to `count` bins of about equal size. Equal values stay together."""
    ordered = np.sort(values)
    edges, start = [], 0
    for share in np.arange(1, count) / max(count, 1):
        edge = ordered[max(int(share * len(ordered)) - 1, 0)]
        end = int(ordered.searchsorted(edge, "right"))
        if min(end - start, len(ordered) - end) >= least_rows:
            edges.append((edge + ordered[end]) / 2)
            start = end
    return np.array(edges, np.float64)


def _rank(count: int, coverage: float) -> int:
    """Return the rank among `count` errors that a new one stays within, with this probability."""
    return max(1, math.ceil((count + 1) * coverage - 1e-9))


def _thinned(errors: Floats) -> Floats:
    """Keep a limited number of sorted errors, such that no interval becomes narrower."""
    if len(errors) <= _MOST_ERRORS:
        return errors
    shares = np.arange(1, _MOST_ERRORS + 1) / (_MOST_ERRORS + 1)
    return errors[[_rank(len(errors), share) - 1 for share in shares.tolist()]]

"""Newton boosting: each round fits one tree per output to the loss's gradients and hessians."""

import numpy as np

from engine import progress
from engine.boosting.ensemble import Ensemble, check_gradient
from engine.boosting.losses import Derivatives, Loss, differentiate, starting_scores
from engine.data.binning import Binning, bin_rows
from engine.grow.histogram import HistogramGrower, HistogramSettings
from engine.grow.histograms import units_for
from engine.native import threads
from engine.native.arrays import Floats


def boost(
    features: Floats,
    target: Floats,
    weights: Floats,
    *,
    loss: Loss,
    binning: Binning,
    settings: HistogramSettings,
    rounds: int,
    n_jobs: int | None,
    earlier: Ensemble | None = None,
) -> Ensemble:
    """Up to `rounds` in all, going on from an `earlier` ensemble if there is one."""
    earlier = earlier or Ensemble(loss, starting_scores(loss, target, weights), ())
    scores, grown = earlier.scores(features), list(earlier.rounds)
    pairs = np.empty((loss.outputs, len(target), 2))
    with threads.claim(n_jobs) as count:
        grower = HistogramGrower(binning, bin_rows(features, binning, count), settings, count)
        rows = Derivatives(target, weights, scores, pairs, np.zeros((count, 2)))
        for number in range(len(grown) + 1, rounds + 1):
            differentiate(loss, rows, count)
            largest_gradient, largest_hessian = rows.largest.max(axis=0)
            check_gradient(largest_gradient, number)
            units = units_for(largest_gradient, largest_hessian, len(target))
            outputs = zip(pairs, scores, strict=True)
            grown.append(tuple(grower.grow(pair, units, score) for pair, score in outputs))
            progress.report(number / rounds)
    return Ensemble(loss, earlier.start, tuple(grown))

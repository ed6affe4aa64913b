"""Newton boosting: each round fits one tree per output to the loss's gradients and hessians."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine import progress
from engine.boosting.losses import Derivatives, Loss, differentiate, starting_scores
from engine.data.binning import Binning, bin_rows
from engine.errors import InputError
from engine.grow.histogram import HistogramGrower, HistogramSettings
from engine.grow.histograms import units_for
from engine.native import threads
from engine.native.arrays import Floats
from engine.tree.routing import values_of
from engine.tree.structure import Tree

# Squares of sums of larger gradients would overflow.
_LARGEST_GRADIENT = 1e140


@dataclass(frozen=True)
class Ensemble:
    loss: Loss
    start: Floats
    rounds: tuple[tuple[Tree, ...], ...]

    def staged_scores(self, features: Floats) -> Iterator[Floats]:
        """The scores before any round and after each. The same array is updated in place."""
        scores = np.repeat(self.start[:, None], len(features), axis=1)
        yield scores
        for trees in self.rounds:
            for output, tree in enumerate(trees):
                scores[output] += values_of(tree, features)[:, 0]
            yield scores

    def scores(self, features: Floats) -> Floats:
        *_, final = self.staged_scores(features)
        return final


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
) -> Ensemble:
    start = starting_scores(loss, target, weights)
    scores = np.repeat(start[:, None], len(target), axis=1)
    pairs = np.empty((loss.outputs, len(target), 2))
    grown = []
    with threads.claim(n_jobs) as count:
        grower = HistogramGrower(binning, bin_rows(features, binning, count), settings, count)
        rows = Derivatives(target, weights, scores, pairs, np.zeros((count, 2)))
        for number in range(1, rounds + 1):
            differentiate(loss, rows, count)
            largest_gradient, largest_hessian = rows.largest.max(axis=0)
            if not largest_gradient < _LARGEST_GRADIENT:
                raise InputError(f"Boosting ran away in round {number}. Lower the learning rate.")
            units = units_for(largest_gradient, largest_hessian, len(target))
            outputs = zip(pairs, scores, strict=True)
            grown.append(tuple(grower.grow(pair, units, score) for pair, score in outputs))
            progress.report(number / rounds)
    return Ensemble(loss, start, tuple(grown))

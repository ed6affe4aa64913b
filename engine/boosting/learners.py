"""What a round of Newton boosting fits to the gradients: trees, or a linear model."""

from collections import ChainMap
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from engine.boosting.sampling import BaggingSampler, Sampler
from engine.data.binned_rows import BinnedRows, binned_once
from engine.data.binning import Binning, BinningRules
from engine.data.training import Training
from engine.grow.histogram.grower import HistogramGrower, Job
from engine.grow.histogram.nodes import HistogramSettings
from engine.grow.histogram.numeric_splits import shrunk
from engine.grow.histogram.rows import gradient_scale_for
from engine.native import threads
from engine.native.arrays import Features, Floats, Ints, frozen, run_starts
from engine.native.jit import kernel
from engine.tree.structure import Tree

# XGBoost leaves a coefficient alone when its rows have less hessian than this.
_LEAST_CURVATURE = 1e-5


class BoostingRound(NamedTuple):
    number: int  # from 0
    pairs: Floats  # (outputs, rows, 2): gradients and hessians, which a learner may change
    largest: Floats  # of each
    threads: int


class Learner(Protocol):
    def fit(self, turn: BoostingRound, scores: Floats) -> tuple[Any, ...]:
        """A member for each output, whose steps are added to `scores`."""


@dataclass(frozen=True)
class TreeRules:
    binning: BinningRules
    growth: HistogramSettings
    sampler: Sampler = BaggingSampler()
    directions: tuple[int, ...] = ()  # by column, if any is constrained

    def grower(
        self, training: Training, binning: Binning, binned: BinnedRows, thread_count: int
    ) -> HistogramGrower:
        directions = np.array(self.directions or [0] * len(binning.columns), np.int64)
        return HistogramGrower(training, binning, binned, self.growth, directions, thread_count)


def tree_seed(seed: int, turn: BoostingRound, output: int) -> int:
    return seed << 32 | turn.number * len(turn.pairs) + output


def shares_rows(training: Training) -> bool:
    """Whether threads work on one tree together. Otherwise each takes a whole class's tree."""
    return training.features.size >= threads.MIN_SHARED_CELLS


class TreeLearner:
    def __init__(self, training: Training, rules: TreeRules, seed: int, n_jobs: int | None) -> None:
        self._sampler, self._seed = rules.sampler, seed
        self.binning, self.binned = binned_once(training, rules.binning, seed, n_jobs)
        count, is_shared = threads.thread_count(n_jobs), shares_rows(training)
        self._growers = [
            rules.grower(training, self.binning, self.binned, count if is_shared else 1)
            for _ in range(1 if is_shared or training.outputs < 3 else min(count, training.outputs))
        ]
        self.grower = self._growers[0]

    def fit(self, turn: BoostingRound, scores: Floats) -> tuple[Tree, ...]:
        order, count, largest = None, scores.shape[1], turn.largest
        if sample := self._sampler.draw(self._seed, turn.number, turn.pairs):
            (order, count), largest = sample.put_first(turn.pairs), largest * sample.factor
        units, lanes = gradient_scale_for(largest[0], largest[1], count), len(self._growers)

        def grow_lane(lane: int) -> dict[int, Tree]:
            trees = {}
            for output in range(lane, len(scores), lanes):
                seed = tree_seed(self._seed, turn, output)
                job = Job(turn.pairs[output], units, order, count, seed)
                trees[output] = self._growers[lane].grow(job, scores[output], turn.threads)
            return trees

        trees = ChainMap(*threads.map_in_order(grow_lane, range(lanes), lanes))
        return tuple(trees[output] for output in range(len(scores)))


def linear_terms(features: Features, level_counts: Ints) -> Any:
    """A sparse matrix of each number, and of 1 under each row's level. A gap counts as 0."""
    if sparse.issparse(features):
        values = np.nan_to_num(features.data)
        return sparse.csr_array((values, features.indices, features.indptr), features.shape)
    widths, filled = np.maximum(level_counts, 1), np.nan_to_num(features)
    values = np.where(level_counts > 0, ~np.isnan(features), filled)
    places = run_starts(widths) + (filled * (level_counts > 0)).astype(np.int64)
    starts = np.arange(len(features) + 1) * len(widths)
    return sparse.csr_array((values.ravel(), places.ravel(), starts), (len(filled), widths.sum()))


class LinearUpdate(NamedTuple):
    """What one round adds to a linear model."""

    constant: float
    slopes: Floats  # of the `linear_terms`
    level_counts: Ints

    def at(self, features: Features) -> Floats:
        return self.constant + linear_terms(features, self.level_counts) @ self.slopes


class LinearLearner:
    """XGBoost's linear booster: a shrunken Newton step on the constant, then on each term."""

    def __init__(
        self, training: Training, rate: float, l1: float, l2: float, slopes: Floats | float
    ) -> None:
        """`slopes` are those of the rounds so far. The penalties are per unit of weight."""
        self._level_counts, total = training.schema.level_counts, training.weights.sum()
        self._terms = linear_terms(training.features, self._level_counts).tocsc()
        self._rate, self._penalties = rate, (l1 * total, l2 * total)
        outputs = 1 if training.outputs == 2 else training.outputs
        self._slopes = np.zeros((outputs, self._terms.shape[1])) + slopes

    def fit(self, turn: BoostingRound, scores: Floats) -> tuple[LinearUpdate, ...]:
        terms, members = self._terms, []
        matrix = frozen(terms.indptr), frozen(terms.indices), frozen(terms.data)
        for pairs, own, slopes in zip(turn.pairs, scores, self._slopes, strict=True):
            constant = -self._rate * pairs[:, 0].sum() / pairs[:, 1].sum()
            pairs[:, 0] += constant * pairs[:, 1]
            changes = np.zeros(len(slopes))
            _descend_by_term(matrix, pairs, slopes, self._rate, *self._penalties, changes)
            slopes += changes
            own += constant + terms @ changes
            members.append(LinearUpdate(constant, changes, self._level_counts))
        return tuple(members)


@kernel
def _descend_by_term(
    matrix: tuple[Any, Any, Floats],
    pairs: Floats,
    slopes: Floats,
    rate: float,
    l1: float,
    l2: float,
    changes: Floats,
) -> None:
    starts, rows, values = matrix
    for term in range(len(slopes)):
        gradient = hessian = 0.0
        for at in range(starts[term], starts[term + 1]):
            gradient += pairs[rows[at], 0] * values[at]
            hessian += pairs[rows[at], 1] * values[at] ** 2
        if hessian < _LEAST_CURVATURE:
            continue
        best = shrunk(slopes[term] * hessian - gradient, l1) / (hessian + l2)
        changes[term] = rate * (best - slopes[term])
        for at in range(starts[term], starts[term + 1]):
            pairs[rows[at], 0] += pairs[rows[at], 1] * values[at] * changes[term]

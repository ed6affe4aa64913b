"""The `Learner`, which fits one round of Newton boosting, and the learner that grows trees.

The linear booster is in `linear_booster.py`, and the learner for rows that are not in memory is in
`engine.distributed`.
"""

from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from engine.boosting.ensemble import Member
from engine.boosting.sampling import BaggingSampler, RowSampler
from engine.data.binned_rows import BinnedRows, cached_binned_rows
from engine.data.binning import Binning, BinningRules
from engine.data.training import Training
from engine.grow.histogram.grower import HistogramGrower, TreeInput
from engine.grow.histogram.rows import gradient_scale_for
from engine.grow.histogram.state import HistogramSettings
from engine.native import threads
from engine.native.arrays import Floats, RowIds
from engine.tree.structure import Tree


class BoostingRound(NamedTuple):
    """What a learner is given to fit in one round."""

    number: int  # counted from 0
    pairs: Floats  # (outputs, rows, 2): gradients and hessians, which a learner may overwrite
    largest: Floats  # the largest absolute gradient, and the largest hessian
    threads: int


class Learner(Protocol):
    """Fits the members of each round."""

    def fit(self, current: BoostingRound, scores: Floats) -> tuple[Member, ...]:
        """Return a member for each output, and add its steps to `scores`."""


@dataclass(frozen=True)
class TreeRules:
    """Everything that settles how trees are grown. Each style translates its settings to this."""

    binning: BinningRules
    growth: HistogramSettings
    sampler: RowSampler = BaggingSampler()
    directions: tuple[int, ...] = ()  # monotone constraints by column, or empty if there are none
    # If given, each leaf's step is this function of its rows' residuals and weights.
    leaf_step: Callable[[Floats, Floats | None], float] | None = None

    def grower(
        self, training: Training, binning: Binning, binned: BinnedRows, thread_count: int
    ) -> HistogramGrower:
        """Return a grower for these rows."""
        directions = np.array(self.directions or [0] * len(binning.columns), np.int64)
        return HistogramGrower(training, binning, binned, self.growth, directions, thread_count)


def tree_seed(seed: int, current: BoostingRound, output: int) -> int:
    """Return the seed of one tree's column draws.

    Its upper 32 bits are the model's seed, and its lower bits the tree's number.
    """
    return seed << 32 | current.number * len(current.pairs) + output


def threads_share_rows(training: Training) -> bool:
    """Tell whether threads work on one tree together. Otherwise each takes a whole class's tree."""
    # Whole trees need no hand-offs, so with many classes they stay faster on a larger table.
    return training.features.size >= threads.MIN_SHARED_CELLS * (10 if training.outputs > 2 else 1)


class TreeLearner:
    """Grows a histogram tree for each output, on rows that are in memory."""

    def __init__(self, training: Training, rules: TreeRules, seed: int, n_jobs: int | None) -> None:
        self._sampler = rules.sampler
        self._seed = seed
        self._leaf_step = rules.leaf_step
        self._target = training.target
        self._weights = training.unequal_weights if rules.leaf_step else None
        self.binning, self.binned = cached_binned_rows(training, rules.binning, seed, n_jobs)
        available = threads.thread_count(n_jobs)
        if threads_share_rows(training):
            growers, threads_each = 1, available
        else:
            growers, threads_each = (
                min(available, training.outputs if training.outputs > 2 else 1),
                1,
            )
        self._growers = [
            rules.grower(training, self.binning, self.binned, threads_each) for _ in range(growers)
        ]
        self.grower = self._growers[0]

    def fit(self, current: BoostingRound, scores: Floats) -> tuple[Tree, ...]:
        """Sample the rows, grow a tree for each output, and add its steps to `scores`."""
        order, sampled, largest = None, scores.shape[1], current.largest
        if sample := self._sampler.draw(self._seed, current.number, current.pairs):
            order, sampled = sample.apply(current.pairs)
            largest = largest * sample.factor
        scale = gradient_scale_for(largest[0], largest[1], sampled)
        growers, step_of = len(self._growers), self._step_function(scores)

        def grow_with(index: int) -> dict[int, Tree]:
            """Grow the trees of the outputs that fall to one grower."""
            trees = {}
            for output in range(index, len(scores), growers):
                seed = tree_seed(self._seed, current, output)
                given = TreeInput(current.pairs[output], scale, order, sampled, seed, step_of)
                trees[output] = self._growers[index].grow(given, scores[output], current.threads)
            return trees

        trees = ChainMap(*threads.map_in_order(grow_with, range(growers), growers))
        return tuple(trees[output] for output in range(len(scores)))

    def _step_function(self, scores: Floats) -> Callable[[RowIds], float] | None:
        """Return what gives some rows their step in this round, if the Newton step does not."""
        leaf_step, weights = self._leaf_step, self._weights
        if not leaf_step:
            return None
        residuals = self._target - scores[0]
        return lambda rows: leaf_step(residuals[rows], None if weights is None else weights[rows])

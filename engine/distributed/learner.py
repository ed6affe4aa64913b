"""The stand-ins that let the ordinary boosting loop run on rows that workers hold."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine import progress
from engine.boosting.learners import BoostingRound, TreeRules, tree_seed
from engine.boosting.losses import Loss
from engine.boosting.objectives import Objective
from engine.data.binned_rows import bin_rows
from engine.data.binning import Binning, learn_binning, sparse_columns_of
from engine.data.edges import ValueCounts
from engine.data.reading.notes import sentences
from engine.data.training import Training
from engine.distributed.coordinator import Coordinator
from engine.distributed.partition_statistics import PartitionStatistics, merge_statistics
from engine.distributed.pool import WorkerPool, retrying
from engine.distributed.worker import BatchKey, BoostingPlan, TableDescription, Worker, add_up
from engine.errors import InputError
from engine.grow.histogram.commands import PartialSums, TreeCommand
from engine.grow.histogram.grower import TreeInput
from engine.grow.histogram.rows import GradientScale, gradient_scale_for
from engine.native.arrays import Floats, Ints, frozen
from engine.tree.structure import Tree

_COLUMNS_AT_ONCE = 8


@dataclass(frozen=True, kw_only=True)
class DistributedTraining(Training):
    """A `Training` that stands in for the rows of a worker pool.

    Its own rows are one for each class, with that class's weight, or one with the target's mean.
    So the starting scores come out as they would from all the rows.
    """

    pool: WorkerPool
    statistics: PartitionStatistics  # of the whole table
    first_rows: dict[BatchKey, int]  # the number of each batch's first row
    class_factors: Floats  # by which the weights here have been multiplied

    @classmethod
    def of(cls, pool: WorkerPool) -> "DistributedTraining":
        """Merge the statistics of a pool's batches, and issue the warnings from reading them."""
        by_key = {
            key: batch
            for of_worker in retrying(lambda: pool.call(Worker.batch_statistics), pool.restart)
            for key, batch in of_worker.items()
        }
        if not by_key:
            raise InputError("No row has both a target and a weight.")
        keys = sorted(by_key)
        whole = merge_statistics([by_key[key] for key in keys])
        for sentence in sentences(whole.warnings, most_names=4):
            warnings.warn(sentence, stacklevel=2)
        first_rows = accumulate((by_key[key].rows for key in keys[:-1]), initial=0)
        if whole.classes is None:
            target, weights = whole.target_sum[0] / whole.weights, np.ones(1)
        else:
            target, weights = np.arange(len(whole.weights)) * 1.0, whole.weights
        return cls(
            whole.schema,
            frozen(np.zeros((len(target), len(whole.schema.columns)))),
            frozen(target),
            weights,
            whole.classes,
            whole.rows,
            pool=pool,
            statistics=whole,
            first_rows=dict(zip(keys, first_rows, strict=True)),
            class_factors=np.ones(len(target)),
        )

    def lowest_and_mean(self) -> tuple[Floats, Ints]:
        """Return the lowest target and the mean, and the former's position among the rows used."""
        lowest, row = self.statistics.lowest_target
        return np.array([lowest, self.target[0]]), np.array([row, row])


class DistributedLearner:
    """A `TreeLearner` for rows that workers hold. `differentiate` is the loop's objective.

    When a worker is lost, the rows are read and binned again, their scores are computed from the
    finished rounds, and the interrupted step is repeated. That gives the very same model.
    """

    def __init__(
        self,
        training: DistributedTraining,
        class_factors: NDArray[Any],
        rules: TreeRules,
        seed: int,
        start: Floats,
        objective_for: Callable[[Training], Objective],
    ) -> None:
        """Learn the bins from the workers' value counts, and have the workers bin their rows."""
        self._pool = training.pool
        self._seed = seed
        self._finished: list[tuple[Tree, ...]] = []  # the trees of each round
        self._sampled = 0
        # The last tree's leaf values. They go with the next call, which saves a round trip.
        self._pending_steps = TreeCommand()
        self._table = TableDescription(
            training.statistics, training.first_rows, class_factors, seed
        )
        weights_differ = bool(np.ptp(training.statistics.weight_range) or np.ptp(class_factors))
        is_weighted = rules.binning.is_weighted and weights_differ
        # Bundles would need to see every row at once, and change no result.
        no_rows = training.features[:0]
        none_sparse = sparse_columns_of(no_rows, bundles=False)
        binning_rules = rules.binning._replace(bundles=False)

        def agree_on_bins() -> Binning:
            self._align()
            counts_of = self._value_counter(len(training.schema.columns), is_weighted)
            return learn_binning(training.schema, counts_of, none_sparse, binning_rules, 1)

        self.binning = retrying(agree_on_bins, self._pool.restart)
        self._plan = BoostingPlan(self.binning, start, objective_for, rules.sampler)
        retrying(self._bin, self._read_again)
        binned = bin_rows(no_rows, none_sparse, self.binning, 1)
        self.grower = rules.grower(training, self.binning, binned, 1)

    def _align(self) -> None:
        with progress.portion(0, 0):
            self._pool.call(Worker.align, self._table)

    def _bin(self) -> None:
        self._pool.call(Worker.bin, self._plan, self._finished)

    def _read_again(self) -> None:
        self._pool.restart()
        self._align()

    def _restore(self) -> None:
        """Bring new workers to the end of the last finished round."""
        self._pending_steps = TreeCommand()
        self._read_again()
        self._bin()

    def _value_counter(self, columns: int, is_weighted: bool) -> Callable[[int], ValueCounts]:
        """Return a function that gives a column's value counts. It fetches several at a time."""

        @lru_cache(1)
        def fetch(first: int) -> list[ValueCounts]:
            wanted = range(columns)[first : first + _COLUMNS_AT_ONCE]
            by_worker = self._pool.call(Worker.value_counts, wanted, is_weighted)
            return list(map(ValueCounts.merged, zip(*by_worker, strict=True)))

        def counts_of(column: int) -> ValueCounts:
            offset = column % _COLUMNS_AT_ONCE
            return fetch(column - offset)[offset]

        return counts_of

    def _take_pending_steps(self) -> TreeCommand:
        steps, self._pending_steps = self._pending_steps, TreeCommand()
        return steps

    def differentiate(self, *_: object) -> Floats:
        """Start a round on every worker, and return the largest gradient and hessian."""
        return retrying(self._start_round, self._restore)

    def _start_round(self) -> Floats:
        number = len(self._finished)
        results = self._pool.call(Worker.start_round, self._take_pending_steps(), number)
        self._sampled = sum(sampled for _, sampled in results)
        if not self._sampled:
            raise InputError(f"Round {number + 1} drew no row. Raise subsample.")
        return np.max([largest for largest, _ in results], axis=0)

    def mean_loss(self, loss: Loss) -> float:
        """Return the mean training loss over all the workers' rows."""
        results = retrying(
            lambda: self._pool.call(Worker.loss_and_weight, self._take_pending_steps(), loss),
            self._restore,
        )
        total, weight = np.sum(results, axis=0)
        return float(total / weight)

    def fit(self, current: BoostingRound, scores: Floats) -> tuple[Tree, ...]:
        """Grow a tree for each output. The real scores are the workers', so `scores` is unused."""

        def restore_round() -> None:
            self._restore()
            self._start_round()

        self._finished.append(retrying(partial(self._grow, current, scores), restore_round))
        return self._finished[-1]

    def _grow(self, current: BoostingRound, scores: Floats) -> tuple[Tree, ...]:
        scale = gradient_scale_for(current.largest[0], current.largest[1], self._sampled)
        trees = []
        for output in range(len(scores)):
            coordinator = Coordinator(self.grower, partial(self._send, output, scale))
            seed = tree_seed(self._seed, current, output)
            given = TreeInput(np.zeros((0, 2)), scale, None, self._sampled, seed)
            trees.append(self.grower.grow(given, scores[output], 1, coordinator.replies))
            self._pending_steps = coordinator.leaf_steps()
        return tuple(trees)

    def _send(self, output: int, scale: GradientScale, command: TreeCommand) -> PartialSums:
        """Send a command to every worker, and add up their results."""
        if command.builds_root:
            steps = self._take_pending_steps()
            return add_up(self._pool.call(Worker.start_tree, steps, output, scale))
        return add_up(self._pool.call(Worker.execute, command, scale))

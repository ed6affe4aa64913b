"""The boosting loop's view of rows that holders have."""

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
from engine.data.binning import learn_binning, thin_part
from engine.data.edges import ValueCounts
from engine.data.reading.notes import sentences
from engine.data.training import Training
from engine.distributed.partition_statistics import Survey, agreed
from engine.distributed.worker import Place, Plan, Terms, summed
from engine.errors import InputError
from engine.grow.histogram.commands import Answer, Envoy, Orders
from engine.grow.histogram.grower import Job
from engine.grow.histogram.rows import GradientScale, gradient_scale_for
from engine.native.arrays import Floats, frozen
from engine.tree.structure import Tree

# Calls a `Holder`'s method, by name, on every holder, and gives all their results or none.
Crew = Callable[..., list[Any]]

_COLUMNS_AT_ONCE = 8


@dataclass(frozen=True, kw_only=True)
class DistributedTraining(Training):
    """Stands in for the rows: one for each class with its weight, or one with the mean."""

    crew: Crew
    whole: Survey
    first_rows: dict[Place, int]
    class_factors: Floats  # by which the weights here have been scaled

    @classmethod
    def of(cls, crew: Crew) -> "DistributedTraining":
        surveys = dict(
            sorted(
                (pair for own in crew("surveys") for pair in own.items()), key=lambda pair: pair[0]
            )
        )
        if not surveys:
            raise InputError("No row has both a target and a weight.")
        whole = agreed(list(surveys.values()))
        for sentence in sentences(whole.doubts, most_names=4):
            warnings.warn(sentence, stacklevel=2)
        firsts = dict(
            zip(
                surveys, accumulate((own.rows for own in surveys.values()), initial=0), strict=False
            )
        )
        target, weights = np.arange(len(whole.weights)) * 1.0, whole.weights
        if whole.classes is None:
            target, weights = whole.total[0] / weights, np.ones(1)
        features = frozen(np.zeros((len(target), len(whole.schema.columns))))
        rows = whole.schema, features, frozen(target), weights, whole.classes, whole.rows
        return cls(
            *rows, crew=crew, whole=whole, first_rows=firsts, class_factors=np.ones(len(target))
        )


class DistributedLearner:
    """A `TreeLearner` whose rows lie elsewhere. `differentiate` is the loop's objective."""

    def __init__(
        self,
        summary: DistributedTraining,
        class_factors: NDArray[Any],
        rules: TreeRules,
        seed: int,
        start: Floats,
        objective_for: Callable[[Training], Objective],
    ) -> None:
        self._crew, self._seed, self._steps, self._round = summary.crew, seed, Orders(), 0
        whole, columns = summary.whole, len(summary.schema.columns)
        with progress.portion(0, 0):
            self._crew("agree", Terms(whole, summary.first_rows, class_factors, seed))
        is_weighted = rules.binning.is_weighted and bool(
            np.ptp(whole.weight_range) or np.ptp(class_factors)
        )

        @lru_cache(1)
        def tallies(first: int) -> list[ValueCounts]:
            found = self._crew(
                "tallies", range(columns)[first : first + _COLUMNS_AT_ONCE], is_weighted
            )
            return list(map(ValueCounts.joined, zip(*found, strict=True)))

        def tally(at: int) -> ValueCounts:
            return tallies(at - at % _COLUMNS_AT_ONCE)[at % _COLUMNS_AT_ONCE]

        # Bundles would need to see every row at once, and change no result.
        no_rows = summary.features[:0]
        thin = thin_part(no_rows, bundles=False)
        self.binning = learn_binning(
            summary.schema, tally, thin, rules.binning._replace(bundles=False), 1
        )
        self._crew("bin", Plan(self.binning, start, objective_for, rules.sampler))
        self.grower = rules.grower(
            summary, self.binning, bin_rows(no_rows, thin, self.binning, 1), 1
        )

    def differentiate(self, *_: object) -> Floats:
        largest, drawn = zip(*self._crew("differentiate", self._steps, self._round), strict=True)
        self._steps, self._round, self._drawn = Orders(), self._round + 1, sum(drawn)
        if not self._drawn:
            raise InputError(f"Round {self._round} drew no row. Raise subsample.")
        return np.max(largest, axis=0)

    def mean_loss(self, loss: Loss) -> float:
        total, weight = np.sum(self._crew("loss_and_weight", self._steps, loss), axis=0)
        self._steps = Orders()
        return float(total / weight)

    def fit(self, turn: BoostingRound, scores: Floats) -> tuple[Tree, ...]:
        units, trees = gradient_scale_for(turn.largest[0], turn.largest[1], self._drawn), []
        for output in range(len(scores)):
            envoy = Envoy(self.grower, partial(self._send, output, units))
            job = Job(
                np.zeros((0, 2)), units, None, self._drawn, tree_seed(self._seed, turn, output)
            )
            trees.append(self.grower.grow(job, scores[output], 1, envoy))
            self._steps = envoy.steps()  # they go with the next trip
        return tuple(trees)

    def _send(self, output: int, units: GradientScale, orders: Orders) -> Answer:
        call = ("plant", self._steps, output) if orders.plants else ("obey", orders)
        return summed(iter(self._crew(*call, units)))

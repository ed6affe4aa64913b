"""The rows that one process has: taken in batches, binned, and then worked on as ordered."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from engine import progress
from engine.boosting.divergence import total_loss
from engine.boosting.losses import Loss
from engine.boosting.objectives import Objective
from engine.boosting.sampling import Sampler
from engine.data.binned_rows import BinnedRows, bin_rows
from engine.data.binning import Binning, edge_sample, thin_part
from engine.data.edges import ValueCounts
from engine.data.training import Training
from engine.distributed.array_store import Cupboard
from engine.distributed.partition_statistics import Survey, recoded
from engine.grow.histogram.commands import SPAN, Answer, Orders, comply
from engine.grow.histogram.rows import GradientScale, new_row_store
from engine.native import threads
from engine.native.arrays import Floats, Ints, frozen

# Batches are joined into parts of about this size, which are worked on one at a time.
PART_BYTES = 48 * 2**20

# A batch's place in the table: its piece or partition, and its number in that.
Place = tuple[int, int]
Taken = tuple[Training, Survey]


class Terms(NamedTuple):
    """What was agreed for the whole table."""

    whole: Survey
    first_rows: dict[Place, int]
    class_factors: Floats  # of the weights
    seed: int


class Plan(NamedTuple):
    binning: Binning
    start: Floats
    objective_for: Callable[[Training], Objective]
    sampler: Sampler


@dataclass
class _Part:
    number: int
    runs: list[range]  # its rows' numbers in the whole table
    binned: BinnedRows  # without the bins themselves
    spans: Ints
    drawn: int = 0


class Holder:
    def __init__(self, cupboard: Cupboard, n_jobs: int | None) -> None:
        self._cupboard, self._n_jobs = cupboard, n_jobs
        self._surveys: dict[Place, Survey] = {}
        self._parts: list[_Part] = []
        self._output = 0  # of the tree that is growing

    def take(self, piece: int, batches: Iterable[Taken]) -> None:
        for number, (rows, survey) in enumerate(batches):
            self._surveys[piece, number] = survey
            for name in ("features", "target", "weights"):
                self._cupboard.put((name, piece, number), getattr(rows, name))

    def surveys(self) -> dict[Place, Survey]:
        return self._surveys

    def agree(self, terms: Terms) -> None:
        """Recode the classes, count the levels, and put aside the rows that set numbers' bins."""
        self._terms, cupboard, whole = terms, self._cupboard, terms.whole
        categories = np.flatnonzero(whole.schema.level_counts).tolist()
        self._level_tallies = dict.fromkeys(categories, ValueCounts.of_levels(np.zeros(0)))
        for place, own in self._surveys.items():
            target, weights = (cupboard.take((name, *place)) for name in ("target", "weights"))
            if whole.classes is not None:
                codes = pd.Index(whole.classes).get_indexer(own.classes)[target.astype(np.int64)]
                target, weights = codes * 1.0, weights * terms.class_factors[codes]
            cupboard.put(("target", *place), target)
            cupboard.put(("weights", *place), weights)
            sample = edge_sample(terms.seed, self._run(place), whole.rows)
            features = recoded(cupboard.look(("features", *place)), own.schema, whole.schema)
            cupboard.put(("sample", *place), np.vstack([features[sample].T, weights[sample]]))
            for at, earlier in self._level_tallies.items():
                self._level_tallies[at] = ValueCounts.joined(
                    [earlier, ValueCounts.of_levels(features[:, at])]
                )
            progress.report(0)

    def _run(self, place: Place) -> range:
        first = self._terms.first_rows[place]
        return range(first, first + self._surveys[place].rows)

    def tallies(self, columns: range, is_weighted: bool) -> list[ValueCounts]:
        samples = (self._cupboard.look(("sample", *place)) for place in self._surveys)
        *values, weights = np.hstack([sample[[*columns, -1]] for sample in samples])
        return [
            self._level_tallies.get(at) or ValueCounts.of(own, weights if is_weighted else None)
            for at, own in zip(columns, values, strict=True)
        ]

    def bin(self, plan: Plan) -> None:
        self._plan = plan
        row_bytes = 2 * len(plan.binning.columns) + 24 * len(plan.start) + 32
        places = sorted(self._surveys)
        filled = np.cumsum([self._surveys[place].rows for place in places]) * row_bytes
        numbers = dict(zip(places, (filled // PART_BYTES).tolist(), strict=True))
        for number, members in groupby(places, numbers.__getitem__):
            self._parts.append(self._joined(number, list(members)))
            progress.report(number * PART_BYTES / filled[-1])

    def _joined(self, number: int, places: list[Place]) -> _Part:
        cupboard, batches = self._cupboard, []
        for place in places:
            cupboard.take(("sample", *place))
            features = recoded(
                cupboard.take(("features", *place)),
                self._surveys[place].schema,
                self._terms.whole.schema,
            )
            with threads.claim(self._n_jobs) as count:
                binned = bin_rows(features, thin_part(features, False), self._plan.binning, count)
            batches.append((binned.by_row, binned.wide))
        narrow, wide = zip(*batches, strict=True)
        cupboard.put(("wide", number), np.hstack(wide))
        cupboard.put(("by row", number), by_row := np.vstack(narrow))
        cupboard.put(("by column", number), np.ascontiguousarray(by_row.T))
        for name in ("target", "weights"):
            cupboard.put((name, number), np.hstack([cupboard.take((name, *at)) for at in places]))
        for output, start in enumerate(self._plan.start):
            cupboard.put(("scores", number, output), np.full(len(by_row), start))
        no_bins = by_row[:0].copy()
        bare = binned._replace(by_row=no_bins, by_column=no_bins, wide=binned.wide[:0].copy())
        return _Part(number, list(map(self._run, places)), bare, np.zeros((1, *SPAN), np.int64))

    def _scored(self, part: _Part, steps: Orders) -> tuple[Floats, Floats, Floats]:
        """Take the last tree's steps, and return the part's scores, target and weights."""
        self._comply(part, steps, GradientScale(1.0, 1.0))
        look, outputs = self._cupboard.look, range(len(self._plan.start))
        scores = np.array([look(("scores", part.number, at)) for at in outputs])
        return scores, look(("target", part.number)), look(("weights", part.number))

    def loss_and_weight(self, steps: Orders, loss: Loss) -> Floats:
        """Return the totals of both, over all the rows here."""
        totals = np.zeros(2)
        for part in self._parts:
            scores, target, weights = self._scored(part, steps)
            totals += total_loss(loss, scores, target, weights), weights.sum()
        return totals

    def differentiate(self, steps: Orders, number: int) -> tuple[Floats, int]:
        """Begin a round. Returns the largest gradient and hessian, and how many rows were drawn."""
        largest, cupboard, plan = np.zeros(2), self._cupboard, self._plan
        for part in self._parts:
            scores, target, weights = self._scored(part, steps)
            whole, outputs = self._terms.whole, range(len(plan.start))
            rows = Training(whole.schema, None, frozen(target), weights, whole.classes, len(target))
            pairs, order = np.empty((*scores.shape, 2)), np.arange(len(target), dtype=np.uint32)
            with threads.claim(self._n_jobs) as count:
                own, part.drawn = plan.objective_for(rows)(scores, pairs, count), len(order)
            if sample := plan.sampler.draw(self._terms.seed, number, pairs, part.runs):
                (order, part.drawn), own = sample.put_first(pairs), own * sample.factor
            cupboard.put(("drawn", part.number), order)
            for output in outputs:
                cupboard.put(("pairs", part.number, output), pairs[output])
            largest = np.maximum(largest, own)
        return largest, sum(part.drawn for part in self._parts)

    def plant(self, steps: Orders, output: int, units: GradientScale) -> Answer:
        """Finish the last tree, and add up the root of the next."""
        for part in self._parts:
            self._comply(part, steps, units)
            order = self._cupboard.look(("drawn", part.number)).copy()
            self._cupboard.put(("order", part.number), order)
            part.spans[0] = (0, part.drawn), (part.drawn, len(order))
        self._output = output
        return self.obey(Orders(plants=True), units)

    def obey(self, orders: Orders, units: GradientScale) -> Answer:
        return summed(self._comply(part, orders, units) for part in self._parts)

    def _comply(self, part: _Part, orders: Orders, units: GradientScale) -> Any:
        if not (len(orders.leaves) or orders.plants or len(orders.splits)):
            return None
        if len(part.spans) < (spans := 2 * orders.splits["node"].max(initial=0) + 4):
            part.spans = np.resize(part.spans, (2 * spans, *SPAN))
        cupboard, counts = self._cupboard, np.zeros(len(orders.splits) or 2, np.int64)
        with ExitStack() as stack:

            def array(is_changed: Any, name: str, *more: int) -> Any:
                key = name, part.number, *more
                return (
                    stack.enter_context(cupboard.editing(key)) if is_changed else cupboard.look(key)
                )

            count = stack.enter_context(threads.claim(self._n_jobs))
            binned = part.binned._replace(
                by_row=array(False, "by row"),
                by_column=array(False, "by column"),
                wide=array(False, "wide"),
            )
            store = new_row_store(
                binned, array(len(orders.splits), "order"), orders.slots, self._plan.binning, count
            )
            pairs = array(orders.plants, "pairs", self._output)
            store = store.at_work(pairs, array(len(orders.leaves), "scores", self._output), count)
            comply(store, units, self._plan.binning.columns, orders, part.spans, counts)
        return Answer(counts, store.histograms[: orders.slots])


def summed(answers: Iterator[Answer]) -> Answer:
    counts, histograms = (own.copy() for own in next(answers))
    for answer in answers:
        counts += answer.counts
        histograms += answer.histograms
    return Answer(counts, histograms)

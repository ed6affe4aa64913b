"""The forward pass: each step adds the pair of hinges that lowers the squared error most."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine import progress
from engine.data.training import Training
from engine.native import threads
from engine.native.arrays import Floats, Ints
from engine.splines.knots import DEPENDENT, KnotSpans, OrthonormalBasis, SortedInputs, search_inputs
from engine.splines.terms import Factor, Term, basis

_MOST_DEFAULT_TERMS = 200
# Knots in a product of factors keep this many times further from the ends, where few rows remain.
_END_FACTOR = 3
_CELLS_WORTH_THREADS = 100_000
_CELLS_PER_CALL = 50_000_000  # between two returns to Python, where a fit can be ended
_LARGE_GAIN = 0.01  # in R²


class ForwardSettings(NamedTuple):
    max_degree: int
    max_terms: int | None
    threshold: float
    min_span: int | None
    end_span: int | None
    n_jobs: int | None


@dataclass(frozen=True)
class ForwardResult:
    terms: tuple[Term, ...]
    sizes: tuple[int, ...]  # of the model at the start and after each step
    stop: str  # "terms", "gain" or "fit"


class _Choice(NamedTuple):
    gain: float
    parent: int
    factors: tuple[Factor, ...]


def responses(training: Training) -> Floats:
    """What is fitted by least squares. Of two classes, the second says it all."""
    return training.truth[:, 1:] if training.outputs == 2 else training.truth


def root_weights(training: Training) -> Floats:
    return np.sqrt(training.weights / training.weights.mean())


def _inputs(training: Training, fills: Floats) -> tuple[list[Factor], SortedInputs]:
    """Each number, each level and each column's gaps, as the factor that is a straight line."""
    factors, runs, heights = [], [np.arange(0)], [np.zeros(0)]
    for column, levels in enumerate(training.schema.level_counts):
        progress.checkpoint()
        given = training.features[:, column]
        values = np.where(np.isnan(given), fills[column], given)
        order = np.argsort(-values, kind="stable")
        if levels:
            found = np.split(order, np.flatnonzero(np.diff(values[order])) + 1)
            own = [(Factor(column, "level", values[rows[0]]), rows) for rows in found]
        else:
            own = [(Factor(column, "linear", values.min()), order[values[order] > values.min()])]
        for factor, rows in [*own, (Factor(column, "missing"), np.flatnonzero(np.isnan(given)))]:
            if 0 < len(rows) < len(values):
                factors.append(factor._replace(knot=float(factor.knot)))
                runs.append(rows)
                above = (
                    values[rows] - factor.knot if factor.form == "linear" else np.ones(len(rows))
                )
                heights.append(above / above.max())
    starts = np.cumsum([len(rows) for rows in runs])
    return factors, SortedInputs(starts, np.concatenate(runs), np.concatenate(heights))


class _Pass:
    def __init__(self, training: Training, fills: Floats, settings: ForwardSettings) -> None:
        self.features, self.fills, self.settings = training.features, fills, settings
        self.factors, self.inputs = _inputs(training, fills)
        self.sources = np.array([factor.column for factor in self.factors], np.int64)
        # As earth counts them: a category has one column fewer than it has levels.
        categories = {factor.column for factor in self.factors if factor.form == "level"}
        self.width = max(1, len(self.factors) - len(categories))
        usual = min(_MOST_DEFAULT_TERMS, max(20, 2 * self.width)) + 1
        self.most_terms = min(settings.max_terms or usual, 2 * len(self.features))
        self.roots, wanted = root_weights(training), responses(training)
        self.outputs, self.terms = wanted.shape[1], list[Term]()
        self.columns = np.zeros((len(wanted), self.outputs + self.most_terms))
        self.columns[:, : self.outputs] = (wanted - wanted[0]) * self.roots[:, None]
        self.add(())
        self.whole_error = self.squared_error

    @property
    def squared_error(self) -> float:
        return float((self.columns[:, : self.outputs] ** 2).sum())

    def weighted(self, term: Term) -> Floats:
        values = basis([term], self.features, self.fills)[:, 0] * self.roots
        return values / (np.abs(values).max() or 1.0)

    def add(self, term: Term) -> None:
        """Unless the model can already make it."""
        place, values = self.outputs + len(self.terms), self.weighted(term)
        known, squared = self.columns[:, self.outputs : place], values @ values
        for _ in range(2):  # the second time removes what rounding left
            values = values - known @ (values @ known)
        if values @ values > DEPENDENT * squared:
            unit = self.columns[:, place] = values / np.linalg.norm(values)
            self.columns[:, : self.outputs] -= np.outer(
                unit, unit @ self.columns[:, : self.outputs]
            )
            self.terms.append(term)

    def spans(self, rows: int, is_product: bool) -> KnotSpans:
        """Friedman's equations 43 and 45, which keep a run of noise from earning a knot."""
        between = int((2.9702 + math.log(self.width * rows)) / 1.7329)
        ends = int(7.32193 + math.log2(self.width)) * (_END_FACTOR if is_product else 1)
        # A small table must still have some place for a knot.
        ends = min(ends, max(1, len(self.features) // 2 - 1))
        return KnotSpans(
            int(self.settings.min_span or between), int(self.settings.end_span or ends), rows
        )

    def best_under(self, parent: int) -> _Choice:
        term, used = self.terms[parent], self.outputs + len(self.terms)
        wanted: Ints = np.flatnonzero(~np.isin(self.sources, [factor.column for factor in term]))
        if len(term) >= self.settings.max_degree or not len(wanted):
            return _Choice(0.0, parent, ())
        values, found = self.weighted(term), np.zeros((len(wanted), 2))
        model = OrthonormalBasis(self.columns, self.outputs, used, _LARGE_GAIN * self.whole_error)
        spans = self.spans(int(np.count_nonzero(values)), bool(term))
        sums, cells = np.zeros((3, used)), np.diff(self.inputs.starts)[wanted].cumsum() * used
        firsts = np.unique(cells // _CELLS_PER_CALL, return_index=True)[1].tolist()
        for some in map(slice, firsts, [*firsts[1:], None]):
            progress.checkpoint()
            search_inputs(values, wanted[some], self.inputs, model, spans, sums, found[some])
        turn = int(np.argmax(found[:, 0] >= found[:, 0].max() * (1 - 1e-10)))
        (gain, place), factor = found[turn], self.factors[wanted[turn]]
        if place < 0:
            return _Choice(gain, parent, (factor,))
        row = self.inputs.rows[self.inputs.starts[wanted[turn]] + int(place)]
        knot = float(
            np.nan_to_num(self.features[row, factor.column], nan=self.fills[factor.column])
        )
        return _Choice(
            gain,
            parent,
            (Factor(factor.column, "above", knot), Factor(factor.column, "below", knot)),
        )


def forward(training: Training, fills: Floats, settings: ForwardSettings) -> ForwardResult:
    """As in earth, a step takes up two of `max_terms` even if it adds one."""
    state, sizes, stop = _Pass(training, fills, settings), [1], "terms"
    steps, whole = (state.most_terms - 1) // 2, state.whole_error
    is_large = settings.max_degree > 1 and len(state.inputs.rows) > _CELLS_WORTH_THREADS
    for step in range(steps):
        if state.squared_error <= max(settings.threshold, 1e-20) * whole:
            stop = "fit"
            break
        parents, best = range(len(state.terms)), _Choice(0.0, 0, ())
        for choice in threads.map_in_order(
            state.best_under, parents, settings.n_jobs if is_large else 1
        ):
            best = choice if choice.gain > best.gain * (1 + 1e-10) else best
            # Later steps have more terms to work through.
            progress.report(((step + choice.parent / len(parents)) / steps) ** 2)
        for factor in best.factors if best.gain > max(settings.threshold, 1e-12) * whole else ():
            state.add((*state.terms[best.parent], factor))
        if len(state.terms) == sizes[-1]:
            stop = "gain"
            break
        sizes.append(len(state.terms))
    return ForwardResult(tuple(state.terms), tuple(sizes), stop)

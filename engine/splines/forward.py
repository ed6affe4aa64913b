"""MARS's forward pass: each step adds the pair of hinges that lowers the squared error most."""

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

_MAX_DEFAULT_TERMS = 200
# A knot in a product of factors must be this many times further from the ends of its column, since
# the product covers few rows there.
_END_FACTOR = 3
_CELLS_WORTH_THREADS = 100_000
_CELLS_PER_CALL = 50_000_000  # between two returns to Python, where a fit can be ended
_LARGE_GAIN = 0.01  # in R²


class ForwardSettings(NamedTuple):
    """The settings of the forward pass. `MARS` describes them."""

    max_degree: int
    max_terms: int | None
    threshold: float
    min_span: int | None
    end_span: int | None
    n_jobs: int | None


@dataclass(frozen=True)
class ForwardResult:
    """Every term that the forward pass added, in order, and why it stopped."""

    terms: tuple[Term, ...]
    sizes: tuple[int, ...]  # of the model at the start and after each step
    stop: str  # "terms", "gain" or "fit"


class _TermChoice(NamedTuple):
    """The best factors by which to multiply one parent term."""

    gain: float
    parent: int
    factors: tuple[Factor, ...]


def responses(training: Training) -> Floats:
    """Return what least squares is fitted to. Of two classes, the second alone is enough."""
    return training.truth[:, 1:] if training.outputs == 2 else training.truth


def root_weights(training: Training) -> Floats:
    """Return the square roots of the weights, which turn weighted least squares into plain."""
    return np.sqrt(training.weights / training.weights.mean())


def _inputs(training: Training, fills: Floats) -> tuple[list[Factor], SortedInputs]:
    """Return the linear factor and the sorted rows of each input.

    An input is a number, one level of a category, or the indicator of a column's missing values.
    """
    factors, runs, heights = [], [np.arange(0)], [np.zeros(0)]
    for column, levels in enumerate(training.schema.level_counts):
        progress.checkpoint()
        given = training.features[:, column]
        values = np.where(np.isnan(given), fills[column], given)
        order = np.argsort(-values, kind="stable")
        if levels:
            found = np.split(order, np.flatnonzero(np.diff(values[order])) + 1)
            column_inputs = [(Factor(column, "level", values[rows[0]]), rows) for rows in found]
        else:
            column_inputs = [
                (Factor(column, "linear", values.min()), order[values[order] > values.min()])
            ]
        for factor, rows in [
            *column_inputs,
            (Factor(column, "missing"), np.flatnonzero(np.isnan(given))),
        ]:
            if 0 < len(rows) < len(values):
                factors.append(factor._replace(knot=float(factor.knot)))
                runs.append(rows)
                above = (
                    values[rows] - factor.knot if factor.form == "linear" else np.ones(len(rows))
                )
                heights.append(above / above.max())
    starts = np.cumsum([len(rows) for rows in runs])
    return factors, SortedInputs(starts, np.concatenate(runs), np.concatenate(heights))


class _ForwardPass:
    """The terms so far, held as orthonormal columns beside the residuals."""

    def __init__(self, training: Training, fills: Floats, settings: ForwardSettings) -> None:
        self.features, self.fills, self.settings = training.features, fills, settings
        self.factors, self.inputs = _inputs(training, fills)
        self.sources = np.array([factor.column for factor in self.factors], np.int64)
        # As earth counts them: a category has one column fewer than it has levels.
        categories = {factor.column for factor in self.factors if factor.form == "level"}
        self.width = max(1, len(self.factors) - len(categories))
        usual = min(_MAX_DEFAULT_TERMS, max(20, 2 * self.width)) + 1
        self.max_terms = min(settings.max_terms or usual, 2 * len(self.features))
        self.roots = root_weights(training)
        wanted = responses(training)
        self.outputs = wanted.shape[1]
        self.terms: list[Term] = []
        self.columns = np.zeros((len(wanted), self.outputs + self.max_terms))
        self.columns[:, : self.outputs] = (wanted - wanted[0]) * self.roots[:, None]
        self.add(())
        self.total_error = self.squared_error

    @property
    def squared_error(self) -> float:
        return float((self.columns[:, : self.outputs] ** 2).sum())

    def weighted(self, term: Term) -> Floats:
        """Return a term's values times the root weights, scaled to at most 1."""
        values = basis([term], self.features, self.fills)[:, 0] * self.roots
        return values / (np.abs(values).max() or 1.0)

    def add(self, term: Term) -> None:
        """Add a term and update the residuals, unless it is a combination of those so far."""
        place = self.outputs + len(self.terms)
        known = self.columns[:, self.outputs : place]
        values = self.weighted(term)
        squared = values @ values
        for _ in range(2):  # the second time removes what rounding left
            values = values - known @ (values @ known)
        if values @ values > DEPENDENT * squared:
            unit = self.columns[:, place] = values / np.linalg.norm(values)
            self.columns[:, : self.outputs] -= np.outer(
                unit, unit @ self.columns[:, : self.outputs]
            )
            self.terms.append(term)

    def spans(self, rows: int, is_product: bool) -> KnotSpans:
        """Space the knots by Friedman's equations 43 and 45, so that noise earns none."""
        between = int((2.9702 + math.log(self.width * rows)) / 1.7329)
        ends = int(7.32193 + math.log2(self.width)) * (_END_FACTOR if is_product else 1)
        # A small table must still have some place for a knot.
        ends = min(ends, max(1, len(self.features) // 2 - 1))
        return KnotSpans(
            int(self.settings.min_span or between), int(self.settings.end_span or ends), rows
        )

    def best_under(self, parent: int) -> _TermChoice:
        """Search every input that the parent term lacks for the best factors to add."""
        term = self.terms[parent]
        used = self.outputs + len(self.terms)
        wanted: Ints = np.flatnonzero(~np.isin(self.sources, [factor.column for factor in term]))
        if len(term) >= self.settings.max_degree or not len(wanted):
            return _TermChoice(0.0, parent, ())
        values = self.weighted(term)
        found = np.zeros((len(wanted), 2))  # each input's gain, and the place of its knot
        model = OrthonormalBasis(self.columns, self.outputs, used, _LARGE_GAIN * self.total_error)
        spans = self.spans(int(np.count_nonzero(values)), bool(term))
        sums = np.zeros((3, used))
        cells = np.diff(self.inputs.starts)[wanted].cumsum() * used
        firsts = np.unique(cells // _CELLS_PER_CALL, return_index=True)[1].tolist()
        for some in map(slice, firsts, [*firsts[1:], None]):
            progress.checkpoint()
            search_inputs(values, wanted[some], self.inputs, model, spans, sums, found[some])
        turn = int(np.argmax(found[:, 0] >= found[:, 0].max() * (1 - 1e-10)))
        gain, place = found[turn]
        factor = self.factors[wanted[turn]]
        if place < 0:
            return _TermChoice(gain, parent, (factor,))
        row = self.inputs.rows[self.inputs.starts[wanted[turn]] + int(place)]
        knot = float(
            np.nan_to_num(self.features[row, factor.column], nan=self.fills[factor.column])
        )
        hinges = Factor(factor.column, "above", knot), Factor(factor.column, "below", knot)
        return _TermChoice(gain, parent, hinges)


def forward(training: Training, fills: Floats, settings: ForwardSettings) -> ForwardResult:
    """Run the forward pass. As in earth, a step uses up two of `max_terms` even if it adds one."""
    state = _ForwardPass(training, fills, settings)
    sizes = [1]
    stop = "terms"
    steps = (state.max_terms - 1) // 2
    whole = state.total_error
    is_large = settings.max_degree > 1 and len(state.inputs.rows) > _CELLS_WORTH_THREADS
    for step in range(steps):
        if state.squared_error <= max(settings.threshold, 1e-20) * whole:
            stop = "fit"
            break
        parents = range(len(state.terms))
        best = _TermChoice(0.0, 0, ())
        for choice in threads.map_in_order(
            state.best_under, parents, settings.n_jobs if is_large else 1
        ):
            best = choice if choice.gain > best.gain * (1 + 1e-10) else best
            # Later steps have more terms to work through.
            progress.report(((step + choice.parent / len(parents)) / steps) ** 2)
        if best.gain > max(settings.threshold, 1e-12) * whole:
            for factor in best.factors:
                state.add((*state.terms[best.parent], factor))
        if len(state.terms) == sizes[-1]:
            stop = "gain"
            break
        sizes.append(len(state.terms))
    return ForwardResult(tuple(state.terms), tuple(sizes), stop)

"""Cross-validating models on the same folds of the training rows, and telling them apart.

A fold's problem holds no held-out row, so nothing here can see one.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from engine import progress
from engine.errors import InputError
from engine.evaluation.scorers import Scorer, scorers_for
from engine.models.additive import divergence_note
from engine.native.arrays import Floats, Ints
from engine.problem.problem import Fit, Problem, fold_numbers, subproblem

Fitter = Callable[[Problem], Fit]


class Fold(NamedTuple):
    problem: Problem
    tested: Ints  # its held-out rows, as rows of the whole problem


def folds(problem: Problem, count: int, share: float = 1.0) -> Iterator[Fold]:
    """`share` is of each fold's training rows. A smaller share is a subset of a larger."""
    rows, numbers = problem.training_rows, fold_numbers(problem, count)
    target = problem.target[rows]
    order = np.random.default_rng(problem.task_spec.seed).permutation(len(rows))
    for number in np.unique(numbers):
        tested = numbers == number
        if problem.classes:  # a class must be seen in training to be predicted at all
            tested &= np.isin(target, target[~tested])
        others = order[~tested[order]]
        kept = tested.copy()
        kept[others[: max(2, round(share * len(others)))]] = True
        if problem.classes:
            kept[others[np.unique(target[others], return_index=True)[1]]] = True
        if tested.any():
            yield Fold(subproblem(problem, rows[kept], tested[kept]), rows[tested])


def _fitted_in_turn(parts: list[Fold], fitter: Fitter) -> Iterator[tuple[Fit, float]]:
    if len(parts) < 2:
        raise InputError("There are too few training rows to cross-validate.")
    for done, fold in enumerate(parts):
        with progress.part(done, len(parts)):
            began = time.perf_counter()
            # A copy, since a problem caches its encoded rows, and `parts` outlives this fold.
            fit = fitter(replace(fold.problem))
            seconds = time.perf_counter() - began
        yield fit, seconds


@dataclass(frozen=True, eq=False)
class FoldScores:
    """One model over the folds. Scores are by measure, then by fold."""

    tested: dict[str, Floats]
    trained: dict[str, Floats]
    seconds: float  # the median of one fit
    size: float
    rows: float  # that one fit had
    divergence: str | None = None  # what to say of the first fold whose boosting diverged

    def scores(self, measure: Scorer, on_training: bool = False) -> Floats:
        found = (self.trained if on_training else self.tested)[measure.name]
        if np.isnan(found).all():
            raise InputError(f"The folds are too small for {measure.name}. Pick another measure.")
        return found[~np.isnan(found)]

    def mean(self, measure: Scorer) -> float:
        return float(self.scores(measure).mean())

    def spread(self, measure: Scorer) -> float:
        scores = self.scores(measure)
        return float(scores.std(ddof=min(1, len(scores) - 1)))


def cross_validate_model(
    problem: Problem, fitter: Fitter, count: int, share: float = 1.0
) -> FoldScores:
    measures = {one.name: one for one in scorers_for(problem).values()}
    scores, facts, divergence = [], [], None
    for fit, seconds in _fitted_in_turn(list(folds(problem, count, share)), fitter):
        own, outputs = fit.problem, fit.model.outputs(fit.features)
        parts = own.held_out_rows, own.training_rows
        scores.append(
            [[m.on(own, rows, outputs[rows]) for m in measures.values()] for rows in parts]
        )
        facts.append((seconds, fit.model.size(), (~own.held_out).sum()))
        divergence = divergence or divergence_note(fit.model)
    tested, trained = (
        dict(zip(measures, part, strict=True)) for part in np.transpose(scores, (1, 2, 0))
    )
    seconds, size, rows = np.median(facts, axis=0).tolist()
    return FoldScores(tested, trained, seconds, size, rows, divergence)


def divergence_among(trials: Sequence[FoldScores | None]) -> str | None:
    """Return a warning if boosting diverged in any of these cross-validations."""
    if not (notes := [trial.divergence for trial in trials if trial and trial.divergence]):
        return None
    return f"{notes[0]} That was in one fold. {len(notes)} of {len(trials)} scores had such a fold."


def out_of_fold_outputs(problem: Problem, fitter: Fitter, count: int) -> tuple[Ints, Floats]:
    """Training rows, and the outputs for each of a model that was not fitted to it."""
    parts = list(folds(problem, count))
    fits = _fitted_in_turn(parts, fitter)
    outputs = [fit.model.outputs(fit.features)[fit.problem.held_out] for fit, _ in fits]
    return np.concatenate([fold.tested for fold in parts]), np.concatenate(outputs)


def _noise(best: FoldScores, others: Iterable[FoldScores], measure: Scorer) -> float:
    """The least gap that a paired t test tells from chance, at 5%.

    It is widened as by Nadeau and Bengio, since folds share training rows. A few folds give a rough
    spread, so all the others share the median one, and a lower score never fares better.
    """
    gaps = [(best.tested[measure.name] - other.tested[measure.name]) for other in others]
    rounding = 1e-12 * abs(best.mean(measure))
    gaps = [own[~np.isnan(own)] for own in gaps if np.nanmax(np.abs(own), initial=0) > rounding]
    if not gaps:
        return rounding
    if (count := min(map(len, gaps))) < 2:
        return np.inf
    error = np.median([own.std(ddof=1) for own in gaps]) * np.sqrt(1 / count + 1 / (count - 1))
    return float(special.stdtrit(count - 1, 0.975) * error + rounding)


def within_noise(one: FoldScores, other: FoldScores, measure: Scorer) -> bool:
    return abs(one.mean(measure) - other.mean(measure)) <= _noise(one, [other], measure)


class ModelRanking(NamedTuple):
    ranking: list[Any]  # the best first
    tied_with_best: list[Any]  # those within the noise of the best, which is among them
    simplest: Any  # of those
    noise: float


def rank_models(trials: Mapping[Any, FoldScores], measure: Scorer) -> ModelRanking:
    merits = {name: measure.sign * trial.mean(measure) for name, trial in trials.items()}
    ranking = sorted(trials, key=lambda name: (-merits[name], trials[name].size))
    noise = _noise(trials[ranking[0]], trials.values(), measure)
    tied_with_best = [name for name in ranking if merits[ranking[0]] - merits[name] <= noise]
    return ModelRanking(
        ranking, tied_with_best, min(tied_with_best, key=lambda name: trials[name].size), noise
    )

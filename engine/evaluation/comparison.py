"""Cross-validating models on the same folds of the training rows, and ranking them.

A fold's problem contains none of the held-out rows, so nothing here can see one.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from engine import progress
from engine.errors import InputError
from engine.evaluation.scorers import Scorer, scorers_for
from engine.models.additive import divergence_note
from engine.native.arrays import Floats, Ints
from engine.problem.problem import Fit, Problem, subproblem
from engine.problem.splits import fold_numbers
from engine.statistics.uncertainty import least_significant_difference

Fitter = Callable[[Problem], Fit]


class Fold(NamedTuple):
    """One fold, as a problem whose held-out rows are the fold's test rows."""

    problem: Problem
    test_rows: Ints  # the same rows, numbered as in the whole problem


def folds(problem: Problem, count: int, share: float = 1.0) -> Iterator[Fold]:
    """Yield the folds of the training rows.

    With `share`, each keeps only that share of its training rows, and at least one of each class. A
    smaller share is a subset of a larger one.
    """
    rows = problem.training_rows
    numbers = fold_numbers(problem, count)
    target = problem.target[rows]
    order = np.random.default_rng(problem.task_spec.seed).permutation(len(rows))
    for number in np.unique(numbers):
        is_test = numbers == number
        if problem.classes:  # a class must be seen in training to be predicted at all
            is_test &= np.isin(target, target[~is_test])
        training = order[~is_test[order]]
        is_used = is_test.copy()
        is_used[training[: max(2, round(share * len(training)))]] = True
        if problem.classes:
            is_used[training[np.unique(target[training], return_index=True)[1]]] = True
        if is_test.any():
            yield Fold(subproblem(problem, rows[is_used], is_test[is_used]), rows[is_test])


def _fit_each_fold(parts: list[Fold], fitter: Fitter) -> Iterator[tuple[Fit, float]]:
    """Yield the fit to each fold and the seconds that it took, reporting progress."""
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
    """Holds one model's cross-validation. Scores are by the scorer's name, and then by fold."""

    test_scores: dict[str, Floats]
    train_scores: dict[str, Floats]
    seconds: float  # the median time of one fit
    size: float  # the median number of leaves or terms
    rows: float  # the median number of training rows
    divergence: str | None = None  # the warning of the first fold whose boosting diverged

    def scores(self, scorer: Scorer, on_training: bool = False) -> Floats:
        """Return the scores of the folds for which the scorer is defined."""
        found = (self.train_scores if on_training else self.test_scores)[scorer.name]
        if np.isnan(found).all():
            raise InputError(f"The folds are too small for {scorer.name}. Pick another measure.")
        return found[~np.isnan(found)]

    def mean(self, scorer: Scorer) -> float:
        return float(self.scores(scorer).mean())

    def spread(self, scorer: Scorer) -> float:
        """Return the standard deviation of the folds' test scores."""
        scores = self.scores(scorer)
        return float(scores.std(ddof=min(1, len(scores) - 1)))


def cross_validate_model(
    problem: Problem, fitter: Fitter, count: int, share: float = 1.0
) -> FoldScores:
    """Fit a model to each of `count` folds, and score it with every scorer for the problem."""
    scorers = {one.name: one for one in scorers_for(problem).values()}
    scores = []
    fit_statistics = []
    divergence = None
    for fit, seconds in _fit_each_fold(list(folds(problem, count, share)), fitter):
        fold = fit.problem
        outputs = fit.model.outputs(fit.features)
        parts = fold.held_out_rows, fold.training_rows
        scores.append(
            [[m.on(fold, rows, outputs[rows]) for m in scorers.values()] for rows in parts]
        )
        fit_statistics.append((seconds, fit.model.size(), (~fold.held_out).sum()))
        divergence = divergence or divergence_note(fit.model)
    test_scores, train_scores = (
        dict(zip(scorers, part, strict=True)) for part in np.transpose(scores, (1, 2, 0))
    )
    seconds, size, rows = np.median(fit_statistics, axis=0).tolist()
    return FoldScores(test_scores, train_scores, seconds, size, rows, divergence)


def divergence_among(results: Sequence[FoldScores | None]) -> str | None:
    """Return a warning if boosting diverged in any of these cross-validations."""
    if not (notes := [result.divergence for result in results if result and result.divergence]):
        return None
    return (
        f"{notes[0]} That was in one fold. {len(notes)} of {len(results)} scores had such a fold."
    )


def out_of_fold_outputs(problem: Problem, fitter: Fitter, count: int) -> tuple[Ints, Floats]:
    """Return the training rows, and for each the outputs of a model that was not fitted to it."""
    parts = list(folds(problem, count))
    fits = _fit_each_fold(parts, fitter)
    outputs = [fit.model.outputs(fit.features)[fit.problem.held_out] for fit, _ in fits]
    return np.concatenate([fold.test_rows for fold in parts]), np.concatenate(outputs)


def _noise(best: FoldScores, others: Iterable[FoldScores], scorer: Scorer) -> float:
    """Return the smallest difference from `best` that a paired t test finds significant at 5%.

    A few folds give only a rough estimate of the differences' standard deviation, so the median is
    used for all the models. A lower score can then never be judged better than a higher one.
    """
    differences = [
        (best.test_scores[scorer.name] - other.test_scores[scorer.name]) for other in others
    ]
    rounding = 1e-12 * abs(best.mean(scorer))
    differences = [
        by_fold[~np.isnan(by_fold)]
        for by_fold in differences
        if np.nanmax(np.abs(by_fold), initial=0) > rounding
    ]
    if not differences:
        return rounding
    if (count := min(map(len, differences))) < 2:
        return np.inf
    deviation = np.median([by_fold.std(ddof=1) for by_fold in differences])
    return least_significant_difference(float(deviation), count) + rounding


def within_noise(one: FoldScores, other: FoldScores, scorer: Scorer) -> bool:
    """Tell whether two models' mean scores are too close to tell apart."""
    return abs(one.mean(scorer) - other.mean(scorer)) <= _noise(one, [other], scorer)


Key = TypeVar("Key")  # what a caller names its models by


class ModelRanking(NamedTuple, Generic[Key]):
    """Orders some models by score, and names those that cannot be told from the best."""

    ranking: list[Key]  # the best first
    tied_with_best: list[Key]  # those within the noise of the best, including the best
    simplest: Key  # the smallest of those
    noise: float


def rank_models(models: Mapping[Key, FoldScores], scorer: Scorer) -> ModelRanking[Key]:
    """Rank models by their mean score. Of two with the same score, the smaller comes first."""
    signed_means = {name: scorer.sign * scores.mean(scorer) for name, scores in models.items()}
    ranking = sorted(models, key=lambda name: (-signed_means[name], models[name].size))
    noise = _noise(models[ranking[0]], models.values(), scorer)
    tied_with_best = [
        name for name in ranking if signed_means[ranking[0]] - signed_means[name] <= noise
    ]
    return ModelRanking(
        ranking, tied_with_best, min(tied_with_best, key=lambda name: models[name].size), noise
    )

"""Cross-validates candidates, and caches their scores.

The scores have a cache of their own because they are small enough to keep by the thousand.
"""

import streamlit as st

from engine import InputError, progress
from engine.evaluation.comparison import FoldScores, cross_validate_model
from explorer.runtime import work
from explorer.runtime.result_cache import ResultCache
from explorer.state.candidates import Candidate
from explorer.state.choice import ChosenProblem
from explorer.state.session import session_object, workspace
from explorer.ui.widgets import bound_widget

FOLDS = (3, 5, 10)


class TrialCache(ResultCache):
    """A cache of cross-validated scores."""

    def __init__(self) -> None:
        super().__init__(capacity=3000)


_shared = TrialCache()


def fold_count() -> int:
    """Return the number of folds that the visitor has chosen."""
    return workspace().folds


def folds_form() -> int:
    """Show the slider for the number of folds, and return its value."""
    help = "Each part of the training rows in turn tests a model fitted to the other parts."
    return bound_widget(
        st.select_slider,
        "Folds",
        workspace(),
        "folds",
        key="compare:folds",
        link="folds",
        options=FOLDS,
        help=help,
    )


def _cache_for(key: work.Key) -> ResultCache:
    """Return the session's cache for a visitor's own table, and everyone's for a sample."""
    return session_object(TrialCache) if key.private else _shared


def _key(candidate: Candidate, chosen: ChosenProblem, share: float) -> work.Key:
    return candidate.key(chosen).plus(fold_count(), share)


def cached_scores(candidate: Candidate, chosen: ChosenProblem) -> FoldScores | str | None:
    """Return a candidate's scores, or the reason why it has none, or None if it is untried."""
    try:
        key = _key(candidate, chosen, 1.0)
        return _cache_for(key).get(key) or session_object(TrialCache).get(key)
    except InputError as error:
        return str(error)


def cross_validate(
    candidate: Candidate, chosen: ChosenProblem, share: float = 1.0
) -> FoldScores | str:
    """Return a candidate's scores on this share of the training rows, or why it cannot be fitted.

    Progress is reported to the computation that this is part of. The result stays cached even if
    that computation is cancelled later.
    """

    def attempt() -> FoldScores:
        problem = candidate.problem_for(chosen).problem
        return cross_validate_model(problem, candidate.fitter(chosen), fold_count(), share)

    key = _key(candidate, chosen, share)
    return work.get_or_compute(_cache_for(key), key, attempt)


def record_failure(candidate: Candidate, chosen: ChosenProblem, reason: str) -> str:
    """Cache the reason why a candidate has no scores, so that it is not tried again."""
    session_object(TrialCache).put(_key(candidate, chosen, 1.0), reason)
    return reason


def cross_validate_each(
    candidates: list[tuple[Candidate, float]], chosen: ChosenProblem
) -> list[FoldScores | None]:
    """Cross-validate each candidate on its share of the rows, with None for any that fails.

    If all of them fail, raise `InputError` with the first one's reason.
    """
    results = []
    for done, (candidate, share) in enumerate(candidates):
        with progress.part(done, len(candidates)):
            results.append(cross_validate(candidate, chosen, share))
    if all(isinstance(result, str) for result in results):
        raise InputError(str(results[0]))
    return [None if isinstance(result, str) else result for result in results]

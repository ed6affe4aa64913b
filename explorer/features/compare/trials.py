"""Cross-validated scores, which are small enough to keep by the thousand."""

import streamlit as st

from engine import InputError, progress
from engine.evaluation.comparison import FoldScores, cross_validate_model
from explorer.runtime import work
from explorer.runtime.result_cache import ResultCache
from explorer.state.candidates import Candidate
from explorer.state.choice import ChosenProblem
from explorer.state.session import choice_or_default, record
from explorer.ui.widgets import bound_widget

FOLDS = (3, 5, 10)
_USUAL_FOLDS = 5


def fold_count() -> int:
    return choice_or_default(record("compare"), "folds", _USUAL_FOLDS, FOLDS)


def folds_form() -> int:
    help = "Each part of the training rows in turn tests a model fitted to the other parts."
    choices = record("compare")
    return bound_widget(
        st.select_slider,
        "Folds",
        choices,
        "folds",
        _USUAL_FOLDS,
        "compare:folds",
        "folds",
        options=FOLDS,
        help=help,
    )


def _store() -> ResultCache:
    return st.session_state.setdefault("trials", ResultCache(capacity=3000))


def _key(candidate: Candidate, chosen: ChosenProblem, share: float) -> work.Key:
    return candidate.key(chosen).plus(fold_count(), share)


def cached_scores(candidate: Candidate, chosen: ChosenProblem) -> FoldScores | str | None:
    """Its trial, or why it can have none; None if it has not been tried."""
    try:
        return _store().get(_key(candidate, chosen, 1.0))
    except InputError as error:
        return str(error)


def cross_validate(
    candidate: Candidate, chosen: ChosenProblem, share: float = 1.0
) -> FoldScores | str:
    """It reports progress to the work that it is part of, and is kept even if that is cancelled."""

    def attempt() -> FoldScores:
        problem = candidate.problem_for(chosen).problem
        return cross_validate_model(problem, candidate.fitter(chosen), fold_count(), share)

    return work.get_or_compute(_store(), _key(candidate, chosen, share), attempt)


def record_failure(candidate: Candidate, chosen: ChosenProblem, reason: str) -> str:
    _store().put(_key(candidate, chosen, 1.0), reason)
    return reason


def cross_validate_each(
    listed: list[tuple[Candidate, float]], chosen: ChosenProblem
) -> list[FoldScores | None]:
    found = []
    for done, (candidate, share) in enumerate(listed):
        with progress.part(done, len(listed)):
            found.append(cross_validate(candidate, chosen, share))
    if all(isinstance(one, str) for one in found):
        raise InputError(str(found[0]))
    return [None if isinstance(one, str) else one for one in found]

"""Cross-validated scores, which are small enough to keep by the thousand."""

import streamlit as st

from engine import InputError, progress
from engine.analysis.comparing import Trial, cross_validated
from explorer import work
from explorer.candidates import Candidate
from explorer.choice import Chosen
from explorer.store import Store
from explorer.widgets import current, kept, record

FOLDS = (3, 5, 10)
_USUAL_FOLDS = 5


def fold_count() -> int:
    return current(record("compare"), "folds", _USUAL_FOLDS, FOLDS)


def folds_form() -> int:
    help = "Each part of the training rows in turn tests a model fitted to the other parts."
    choices = record("compare")
    return kept(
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


def _store() -> Store:
    return st.session_state.setdefault("trials", Store(capacity=3000))


def _key(candidate: Candidate, chosen: Chosen, share: float) -> work.Key:
    return candidate.key(chosen).plus(fold_count(), share)


def known(candidate: Candidate, chosen: Chosen) -> Trial | str | None:
    """Its trial, or why it can have none; None if it has not been tried."""
    try:
        return _store().get(_key(candidate, chosen, 1.0))
    except InputError as error:
        return str(error)


def tried(candidate: Candidate, chosen: Chosen, share: float = 1.0) -> Trial | str:
    """It reports progress to the work that it is part of, and is kept even if that is cancelled."""

    def attempt() -> Trial:
        problem = candidate.posed(chosen).problem
        return cross_validated(problem, candidate.fitter(chosen), fold_count(), share)

    return work.once(_store(), _key(candidate, chosen, share), attempt)


def give_up(candidate: Candidate, chosen: Chosen, reason: str) -> str:
    _store().put(_key(candidate, chosen, 1.0), reason)
    return reason


def tried_in_turn(listed: list[tuple[Candidate, float]], chosen: Chosen) -> list[Trial | None]:
    found = []
    for done, (candidate, share) in enumerate(listed):
        with progress.part(done, len(listed)):
            found.append(tried(candidate, chosen, share))
    if all(isinstance(one, str) for one in found):
        raise InputError(str(found[0]))
    return [None if isinstance(one, str) else one for one in found]

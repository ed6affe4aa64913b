"""Saying that a model never predicts a rare class, with a button that mends that."""

import numpy as np
import streamlit as st

from engine.data.reading.notes import quote
from engine.evaluation.decisions import THRESHOLDS
from engine.models.threshold import Threshold
from engine.native.arrays import frozen
from engine.problem.problem import Fit, sample_rows
from engine.render.wording import percent, threshold_text
from explorer.runtime import work
from explorer.state.choice import ChosenProblem
from explorer.ui.text import show, tag

# A class is looked for in this many rows first, since nearly every model predicts it there.
_FIRST_ROWS = 2000


def offer_remedy(fit: Fit, chosen: ChosenProblem, key: work.Key) -> None:
    """Say so if the fit under this key predicts a rare class for no training row."""
    problem = fit.problem
    if not problem.is_scored_by_auc:
        return
    decision = chosen.decision
    ignored = work.compute(
        key.plus("ignored classes", decision.threshold),
        lambda: _ignored_classes(fit, decision.threshold),
        may_ask=False,
    )
    if not ignored:
        return
    name = quote(problem.classes[ignored[0]], 24)
    with st.container(key="remedy", horizontal=True, vertical_alignment="center"):
        if len(problem.classes) > 2:
            show(tag("p", f"This model never predicts {name}, which is rare.", role="status"))
            choices = chosen.opened.choices
            st.button(
                "Balance the classes",
                disabled=choices.balanced,
                on_click=setattr,
                args=(choices, "balanced", True),
            )
            return
        share = float(fit.training.weights @ fit.training.truth[:, problem.positive])
        share /= fit.training.weights.sum()
        threshold = float(THRESHOLDS[np.abs(THRESHOLDS - share).argmin()])
        side = "under" if ignored[0] == problem.positive else "over"
        positive = quote(problem.classes[problem.positive], 24)
        reason = f"every row’s probability of {positive} is {side} {percent(decision.threshold)}"
        show(tag("p", f"This model never predicts {name}: {reason}.", role="status"))
        st.button(
            f"Set the threshold to the average, {threshold_text(threshold)}",
            on_click=setattr,
            args=(decision, "threshold", threshold),
        )


def _ignored_classes(fit: Fit, threshold: float) -> list[int]:
    """Return the classes that are predicted for no training row, unless the model is constant."""
    problem = fit.problem
    for rows in (sample_rows(problem.training_rows, _FIRST_ROWS), problem.training_rows):
        outputs = fit.model.outputs(frozen(fit.features[rows]))
        is_binary = len(problem.classes) == 2
        decide = Threshold(problem.positive, threshold).decide if is_binary else fit.model.decide
        ignored = np.setdiff1d(np.arange(len(problem.classes)), decide(outputs))
        if not len(ignored):
            break
    return ignored.tolist() if np.ptp(outputs, axis=0).any() else []

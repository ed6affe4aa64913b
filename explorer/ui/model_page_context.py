"""The frame that Compare and Apply share: the current model, its form, and the switch of tabs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import streamlit as st

from engine.evaluation.decisions import DEFAULT_THRESHOLD
from engine.evaluation.scorers import Scorer, scorers_for
from engine.inspection.importance import columns_by_gain
from engine.inspection.surrogate_tree import SurrogateTree, surrogate_tree_for
from engine.models.additive import divergence_note
from engine.models.base import Estimator
from engine.models.registry import FAMILIES
from engine.problem.problem import Fit
from engine.render.wording import counted
from explorer.runtime import work
from explorer.state import candidates
from explorer.state.candidates import MAX_PINS, Candidate
from explorer.state.choice import ChosenProblem
from explorer.state.history import History, pruning_in
from explorer.state.links import Slug
from explorer.state.session import forget, record
from explorer.state.tree_session import TreeSession
from explorer.ui.axes import class_picker
from explorer.ui.data_form import data_form
from explorer.ui.history_bar import history_summary
from explorer.ui.settings_form import family_form
from explorer.ui.text import notice, section, small_print
from explorer.ui.widgets import bound_widget, toolbar, view_switch

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class ModelPageContext:
    """What a tab of Compare or Apply is given: the problem, the model, and the places to draw."""

    chosen: ChosenProblem
    candidate: Candidate
    top: Any  # the container for the headline
    bar: Any  # the toolbar, to the right of the switch of tabs
    side: Any  # the container in the sidebar for the tab's own choices

    @property
    def decision(self) -> dict[Any, Any]:
        """The record of the threshold and costs. They belong to the target, not to one model."""
        problem = self.chosen.problem
        positive = problem.classes[problem.positive] if problem.classes else None
        return record("decision", self.chosen.opened.source.name, problem.target_name, positive)

    @property
    def threshold(self) -> float:
        """The probability from which the positive class is predicted."""
        return self.decision.get("threshold", DEFAULT_THRESHOLD)

    @property
    def key(self) -> work.Key:
        """The cache key of the current model with its threshold."""
        return self.candidate.key(self.chosen).plus(self.threshold)

    @cached_property
    def fit(self) -> Fit:
        """The current model, fitted to the training rows, with the visitor's threshold."""
        return self.with_threshold(self.candidate.fitted(self.chosen))

    def with_threshold(self, fit: Fit) -> Fit:
        """Return a fit with the visitor's threshold."""
        if self.threshold == DEFAULT_THRESHOLD:
            return fit
        positive = fit.model.classes_[fit.problem.positive]
        return fit.of(fit.model.with_threshold(positive, self.threshold))

    @property
    def surrogate_tree(self) -> SurrogateTree:
        """The model's own tree, or a small tree that imitates the model."""
        return self.compute(surrogate_tree_for, "surrogate tree", doing="Summing the model up")

    @property
    def leading_columns(self) -> list[int]:
        """The inputs' indices, from the most important."""
        return self.compute(lambda fit: columns_by_gain(fit.model).tolist(), "leading")

    def compute(self, make: Callable[[Fit], Result], *names: Any, doing: str = "Working") -> Result:
        """Return `make(fit)` for the current fit, cached under these further parts of the key."""
        fit = self.fit
        return work.compute(self.key.plus(*names), lambda: make(fit), doing)

    def class_index(self) -> int:
        """Return the class whose probability is shown. With three or more, draw a menu for it."""
        problem = self.chosen.problem
        if len(problem.classes) <= 2:
            return problem.positive
        help = "The one that rates and probabilities speak of."
        return class_picker(self.chosen, "Class", help, self.side)

    def scorer(self) -> Scorer:
        """Draw the menu of measures, and return the chosen one."""
        scorers = scorers_for(self.chosen.problem)
        key = bound_widget(
            self.side.selectbox,
            "Measure",
            record("compare"),
            "measure",
            next(iter(scorers)),
            "measure",
            link=Slug("measure"),
            options=list(scorers),
            format_func={key: scorer.name for key, scorer in scorers.items()}.get,
            help="\n\n".join(f"**{scorer.name}**: {scorer.meaning}" for scorer in scorers.values()),
        )
        return scorers[key]

    def threshold_form(self) -> None:
        """Draw the threshold's slider, if there are two classes."""
        if len(self.chosen.problem.classes) != 2:
            return
        bound_widget(
            self.side.slider,
            "Threshold",
            self.decision,
            "threshold",
            DEFAULT_THRESHOLD,
            "threshold",
            link="threshold",
            min_value=0.01,
            max_value=0.99,
            step=0.01,
            help=(
                "The positive class is predicted from this probability on. Compare, under Errors, "
                "finds the cheapest."
            ),
        )


def show_tabs(
    page: str, tabs_for: Callable[[ChosenProblem], dict[str, Callable[[ModelPageContext], None]]]
) -> None:
    """Draw a whole page. `tabs_for` gives the function that draws each tab, by the tab's title."""
    chosen = data_form()
    top = st.container()
    bar = toolbar()
    tabs = tabs_for(chosen)
    with st.sidebar:
        candidate = _candidate_form(chosen)
        context = ModelPageContext(chosen, candidate, top, bar, st.container())
    with bar:
        title = view_switch("View", record("tab"), page, list(tabs), f"{page}:tab")
        st.space("stretch")
    tabs[title](context)
    # Only some tabs fit the current model to all the training rows, and this must not cause a fit.
    if "fit" in vars(context) and (warning := divergence_note(context.fit.model)):
        with top:
            notice(warning)


def _candidate_form(chosen: ChosenProblem) -> Candidate:
    """Draw the menu of families and pins with the chosen one's controls, and return that one."""
    available = candidates.available(chosen)
    pins = candidates.pins(chosen)
    section("Model")
    name = bound_widget(
        st.selectbox,
        "Model",
        record("family"),
        "latest",
        candidates.current_name(chosen),
        "family:latest",
        options=list(available),
        format_func=lambda name: available[name].title,
        label_visibility="collapsed",
    )
    candidate = available[name]
    if name in pins:
        st.button("Unpin", icon=":material/keep_off:", on_click=forget, args=(pins, name))
        return candidate
    record("family")[FAMILIES[name].role] = name
    with st.container(horizontal=True, wrap=False, gap="xsmall"):
        _settings_popover(candidate, chosen)
        is_pin_pressed = _pin_button(candidate, chosen)
    if candidate.steps:
        small_print(history_summary(History([candidate.steps])))
    if is_pin_pressed:
        candidates.pin(candidate, chosen, _size_text(candidate.fitted(chosen).model))
        st.rerun()
    return candidate


def _settings_popover(candidate: Candidate, chosen: ChosenProblem) -> None:
    with (
        st.popover("Settings", width="stretch", disabled=not candidate.values),
        st.container(width=215),
    ):
        session = TreeSession(chosen, candidate.spec(chosen))
        hidden = session.overridden_settings(pruning_in(candidate.steps))
        family_form(candidate.family, chosen, hidden)


def _pin_button(candidate: Candidate, chosen: ChosenProblem) -> bool:
    """Draw the Pin button, and return whether it was pressed."""
    pins = candidates.pins(chosen)
    is_pinned = any(candidate.as_pin(title, chosen) == pin for title, pin in pins.items())
    return st.button(
        "Pinned" if is_pinned else "Pin",
        icon=":material/keep:",
        key="pin",
        width="stretch",
        disabled=is_pinned or len(pins) >= MAX_PINS,
        help=(
            "Keep this model, with its settings, edits and columns, to compare with later "
            f"ones. Up to {MAX_PINS}."
        ),
    )


def _size_text(model: Estimator) -> str:
    """Return the model's size in its own unit, as in "8 leaves"."""
    formula = model.formula()
    if not formula:
        return counted(model.size(), "part")
    if formula.members:
        return counted(model.size(), "leaf", "leaves")
    return counted(model.size(), "term")

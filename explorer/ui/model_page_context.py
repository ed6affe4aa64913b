"""The frame that Compare and Apply share: the current model, its form, and the switch of tabs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import streamlit as st

from engine.caching import cached_property
from engine.editing.steps import EditedFit
from engine.evaluation.decisions import THRESHOLDS
from engine.evaluation.scorers import Scorer, scorers_for
from engine.inspection.importance import columns_by_gain
from engine.inspection.surrogate_tree import SurrogateTree, surrogate_tree_for
from engine.models.additive import divergence_note
from engine.problem.problem import Fit
from engine.render.wording import capitalised, threshold_text
from explorer.runtime import work
from explorer.state import candidates, saved_model
from explorer.state.candidates import Candidate, SavedCandidate
from explorer.state.choice import ChosenProblem
from explorer.state.links import Slug
from explorer.state.saved_model import SAVED
from explorer.state.session import workspace
from explorer.ui.axes import class_picker
from explorer.ui.data_form import data_form
from explorer.ui.history_bar import show_edit_failures, steps_summary
from explorer.ui.model_files import saved_model_link
from explorer.ui.pins import pin_button, pin_model, pinned_model_form
from explorer.ui.rare_class import offer_remedy
from explorer.ui.settings_form import family_form
from explorer.ui.tabs import view_switch
from explorer.ui.text import notice, section, small_print
from explorer.ui.widgets import bound_widget, controlled_widget, toolbar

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
    def threshold(self) -> float:
        """The probability from which the positive class is predicted."""
        return self.chosen.decision.threshold

    @property
    def key(self) -> work.Key:
        """The cache key of the current model with its threshold and its surrogate tree."""
        return self.candidate.key(self.chosen).plus(self.threshold, self._least_rows)

    @property
    def _least_rows(self) -> int | None:
        return self.chosen.target_choices.segments.least_rows

    @cached_property
    def edited(self) -> EditedFit:
        """The current model's fit, with the reasons why any of its edits could not be made."""
        return self.candidate.edited_fit(self.chosen)

    @cached_property
    def fit(self) -> Fit:
        """The current model, fitted to the training rows, with the visitor's threshold."""
        return candidates.with_threshold(self.edited.fit, self.chosen)

    @property
    def surrogate_tree(self) -> SurrogateTree:
        """The model's own tree, or a small tree that imitates the model."""
        make = partial(surrogate_tree_for, least_rows=self._least_rows)
        return self.compute(make, "surrogate tree", doing="Summarising the model")

    @property
    def leading_columns(self) -> list[int]:
        """The inputs' indices, from the most important."""
        return self.compute(lambda fit: columns_by_gain(fit.model).tolist(), "leading")

    def compute(
        self, make: Callable[[Fit], Result], *names: Any, doing: str = "Calculating"
    ) -> Result:
        """Return `make(fit)` for the current fit, cached under these further parts of the key."""
        fit = self.fit
        return work.compute(self.key.plus(*names), lambda: make(fit), doing)

    def class_index(self) -> int:
        """Return the class whose probability is shown. With three or more, draw a menu for it."""
        problem = self.chosen.problem
        if len(problem.classes) <= 2:
            return problem.positive
        help = "The class whose rates and probabilities are shown."
        return class_picker(self.chosen, "Class", help, self.side)

    def scorer(self) -> Scorer:
        """Draw the menu of measures, and return the chosen one."""
        scorers = scorers_for(self.chosen.problem)
        key = bound_widget(
            self.side.selectbox,
            "Measure",
            workspace(),
            "measure",
            next(iter(scorers)),
            key="measure",
            link=Slug("measure"),
            options=list(scorers),
            format_func={key: capitalised(scorer.name) for key, scorer in scorers.items()}.get,
            help="\n\n".join(f"**{scorer.name}**: {scorer.meaning}" for scorer in scorers.values()),
        )
        return scorers[key]

    def threshold_form(self) -> None:
        """Draw the threshold's slider, if there are two classes."""
        if len(self.chosen.problem.classes) != 2:
            return
        bound_widget(
            self.side.select_slider,
            "Threshold",
            self.chosen.decision,
            "threshold",
            key="threshold",
            options=sorted({*THRESHOLDS.tolist(), self.threshold}),
            format_func=threshold_text,
            help=(
                "A row is predicted to be in the positive class if its probability is at least "
                "this. The Errors tab finds the cheapest threshold."
            ),
        )


# The function that draws each view, by the title of its tab and then by its own name.
ModelTabs = dict[str, dict[str, Callable[[ModelPageContext], None]]]


def show_tabs(
    page: str,
    tabs_for: Callable[[ChosenProblem], ModelTabs],
    labels: Mapping[str, str] | None = None,
) -> None:
    """Draw a whole page. `labels` are those of the views that do not show their names."""
    chosen = data_form()
    top = st.container()
    bar = toolbar()
    tabs = tabs_for(chosen)
    with st.sidebar:
        candidate = _candidate_form(chosen)
        context = ModelPageContext(chosen, candidate, top, bar, st.container())
    with bar:
        view = view_switch(page, {title: list(views) for title, views in tabs.items()}, labels)
        st.space("stretch")
    next(views[view] for views in tabs.values() if view in views)(context)
    # Only some tabs fit the current model to all the training rows, and this must not cause a fit.
    if "edited" in vars(context):
        with top:
            show_edit_failures(context.edited)
            if warning := divergence_note(context.fit.model):
                notice(warning)
            offer_remedy(context.edited.fit, chosen, candidate.key(chosen))


def _candidate_form(chosen: ChosenProblem) -> Candidate:
    """Draw the menu of families and pins with the chosen one's controls, and return that one."""
    available = candidates.available(chosen)
    name = candidates.current_name(chosen)
    section("Model")
    controlled_widget(
        st.selectbox,
        "Model",
        name,
        candidates.choose_model,
        "family:latest",
        options=list(available),
        format_func=lambda name: available[name].title,
        label_visibility="collapsed",
    )
    candidate = available[name]
    is_pin_pressed = False
    with st.container(horizontal=True, wrap=False, gap="xsmall"):
        if pin := candidates.pins(chosen).get(name):
            pinned_model_form(pin, chosen)
        elif isinstance(candidate, SavedCandidate):
            saved_model_link(candidate.abilities)
        else:
            _settings_popover(candidate, chosen)
            is_pin_pressed = pin_button(candidate, chosen)
    if candidate.steps:
        small_print(
            steps_summary(candidate.steps, "The pinned tree" if pin else "The current tree")
        )
    if isinstance(candidate, SavedCandidate):
        notice(candidate.saved.caution)
    elif workspace().model == SAVED and isinstance(reason := saved_model.on_table(chosen), str):
        small_print(reason)
    if is_pin_pressed:
        pin_model(candidate, chosen)
        st.rerun()
    return candidate


def _settings_popover(candidate: Candidate, chosen: ChosenProblem) -> None:
    with (
        st.popover("Settings", width="stretch", disabled=not candidate.values, key="settings"),
        st.container(width=215),
    ):
        family_form(candidate.family, chosen, candidate.overridden_settings(chosen))

"""What Compare and Apply work on: the table, the current model, and the choices that both share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import streamlit as st

from engine.evaluation.decisions import DEFAULT_THRESHOLD
from engine.evaluation.scorers import Scorer, scorers_for
from engine.inspection.importance import columns_by_gain
from engine.inspection.surrogate_tree import SurrogateTree, surrogate_tree_for
from engine.models.additive import divergence_note
from engine.models.registry import FAMILIES
from engine.problem.problem import Fit
from engine.render.wording import counted
from explorer.runtime import work
from explorer.state import candidates
from explorer.state.candidates import MOST_PINS, Candidate
from explorer.state.choice import ChosenProblem
from explorer.state.history import History, pruning_in
from explorer.state.links import Slug
from explorer.state.session import forget, record
from explorer.state.tree_session import TreeSession
from explorer.ui.axes import class_picker
from explorer.ui.data_form import data_form
from explorer.ui.history_bar import history_words
from explorer.ui.settings_form import family_form
from explorer.ui.text import notice, section, small_print
from explorer.ui.widgets import bound_widget, toolbar, view_switch

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class ModelPageContext:
    chosen: ChosenProblem
    candidate: Candidate
    top: Any  # the place for the headline
    bar: Any  # the toolbar, beside the switch of views
    side: Any  # the place in the sidebar for a view's own choices

    @property
    def decision(self) -> dict[Any, Any]:
        """The threshold and costs, which belong to the target and outlast any one model."""
        problem = self.chosen.problem
        positive = problem.classes[problem.positive] if problem.classes else None
        return record("decision", self.chosen.opened.source.name, problem.target_name, positive)

    @property
    def threshold(self) -> float:
        return self.decision.get("threshold", DEFAULT_THRESHOLD)

    @property
    def key(self) -> work.Key:
        return self.candidate.key(self.chosen).plus(self.threshold)

    @cached_property
    def fit(self) -> Fit:
        return self.with_threshold(self.candidate.fitted(self.chosen))

    def with_threshold(self, fit: Fit) -> Fit:
        if self.threshold == DEFAULT_THRESHOLD:
            return fit
        positive = fit.model.classes_[fit.problem.positive]
        return fit.of(fit.model.with_threshold(positive, self.threshold))

    @property
    def surrogate_tree(self) -> SurrogateTree:
        return self.compute(surrogate_tree_for, "guide", doing="Summing the model up")

    @property
    def leading_columns(self) -> list[int]:
        return self.compute(lambda fit: columns_by_gain(fit.model).tolist(), "leading")

    def compute(self, make: Callable[[Fit], Result], *names: Any, doing: str = "Working") -> Result:
        """Something of the current fit, kept under these names."""
        fit = self.fit
        return work.compute(self.key.plus(*names), lambda: make(fit), doing)

    def class_index(self) -> int:
        """The class that chances speak of."""
        problem = self.chosen.problem
        if len(problem.classes) <= 2:
            return problem.positive
        return class_picker(
            self.chosen, "Class", "The one that rates and chances speak of.", self.side
        )

    def scorer(self) -> Scorer:
        measures = scorers_for(self.chosen.problem)
        help = "\n\n".join(f"**{one.name}**: {one.meaning}" for one in measures.values())
        names = {key: one.name for key, one in measures.items()}
        arguments = {"options": list(measures), "format_func": names.get, "help": help}
        choices, first = record("compare"), next(iter(measures))
        return measures[
            bound_widget(
                self.side.selectbox,
                "Measure",
                choices,
                "measure",
                first,
                "measure",
                Slug("measure"),
                **arguments,
            )
        ]

    def threshold_form(self) -> None:
        help = (
            "The positive class is predicted from this chance on. Compare, under Errors, finds "
            "the cheapest."
        )
        limits = {"min_value": 0.01, "max_value": 0.99, "step": 0.01, "help": help}
        if len(self.chosen.problem.classes) == 2:
            bound_widget(
                self.side.slider,
                "Threshold",
                self.decision,
                "threshold",
                DEFAULT_THRESHOLD,
                "threshold",
                "threshold",
                **limits,
            )


def show_tabs(
    page: str, lenses_for: Callable[[ChosenProblem], dict[str, Callable[[ModelPageContext], None]]]
) -> None:
    chosen, top, bar = data_form(), st.container(), toolbar()
    lenses = lenses_for(chosen)
    with st.sidebar:
        candidate = _model_form(chosen)
        context = ModelPageContext(chosen, candidate, top, bar, st.container())
    with bar:
        lens = view_switch("View", record("lens"), page, list(lenses), f"{page}:lens")
        st.space("stretch")
    lenses[lens](context)
    # Only some views fit the current model to all the training rows.
    if "fit" in vars(context) and (warning := divergence_note(context.fit.model)):
        with top:
            notice(warning)


def _model_form(chosen: ChosenProblem) -> Candidate:
    offered, choices, pins = candidates.available(chosen), record("family"), candidates.pins(chosen)
    section("Model")
    name = bound_widget(
        st.selectbox,
        "Model",
        choices,
        "latest",
        candidates.current_name(chosen),
        "family:latest",
        options=list(offered),
        format_func=lambda name: offered[name].title,
        label_visibility="collapsed",
    )
    candidate = offered[name]
    if name in pins:
        st.button("Unpin", icon=":material/keep_off:", on_click=forget, args=(pins, name))
        return candidate
    choices[FAMILIES[name].role] = name
    as_pinned = replace(
        candidate, inputs=tuple(chosen.problem.inputs), balanced=chosen.problem.task_spec.balanced
    )
    is_pinned = any(replace(as_pinned, title=title) == one for title, one in pins.items())
    with st.container(horizontal=True, wrap=False, gap="xsmall"):
        with (
            st.popover("Settings", width="stretch", disabled=not candidate.values),
            st.container(width=215),
        ):
            taken_over = TreeSession(chosen, candidate.spec(chosen)).overridden_settings(
                pruning_in(candidate.steps)
            )
            family_form(name, chosen, taken_over)
        is_asked = st.button(
            "Pinned" if is_pinned else "Pin",
            icon=":material/keep:",
            key="pin",
            width="stretch",
            disabled=is_pinned or len(pins) >= MOST_PINS,
            help=(
                "Keep this model, with its settings, edits and columns, to compare with later "
                f"ones. Up to {MOST_PINS}."
            ),
        )
    if candidate.steps:
        small_print(history_words(History([candidate.steps])))
    if is_asked:
        model = candidate.fitted(chosen).model
        formula = model.formula()
        unit = (
            ("leaf", "leaves")
            if formula and formula.members
            else ("part",)
            if not formula
            else ("term",)
        )
        candidates.pin(candidate, chosen, counted(model.size(), *unit))
        st.rerun()
    return candidate

"""The choice of a way to prune, and its settings."""

from dataclasses import dataclass, replace

import streamlit as st

from engine import C45Classifier
from engine.editing.steps import Pruning
from engine.models.settings import Setting, settings_of
from explorer.state import links
from explorer.state.choice import ChosenProblem
from explorer.state.session import choice_or_default, record
from explorer.ui.settings_form import settings_form
from explorer.ui.text import section
from explorer.ui.widgets import VIEW, bound_widget, view_switch

VALIDATED, REDUCED, PESSIMISTIC, EARLY = (
    "Cross-validation",
    "Reduced error",
    "Pessimistic",
    "Stop early or prune",
)
_COSTS = {"errors": "Errors, as in rpart", "impurity": "Impurity, as in scikit-learn"}
_C45 = settings_of(C45Classifier)


@dataclass(frozen=True)
class PruningOptions:
    name: str
    draft: Pruning  # without its price, if cross-validation is to find one
    folds: int = 0


def _names(chosen: ChosenProblem) -> list[str]:
    return [VALIDATED, REDUCED, *[PESSIMISTIC] * bool(chosen.problem.classes), EARLY]


def way_switch(chosen: ChosenProblem) -> None:
    view_switch("Way to prune", record("prune"), "way", _names(chosen), "way")


def way_form(chosen: ChosenProblem) -> PruningOptions:
    choices = record("prune")
    links.bind(VIEW, choices, "way", _names(chosen))
    name = choice_or_default(choices, "way", VALIDATED, _names(chosen))
    section(name)
    draft, folds = Pruning("impurity"), 0
    if name in (VALIDATED, EARLY):
        help = "Each part of the training rows in turn tests a tree grown on the other parts."
        options = (2, 3, 5, 10, 20)
        folds = bound_widget(
            st.select_slider,
            "Folds",
            choices,
            "folds",
            10,
            "folds",
            "folds",
            options=options,
            help=help,
        )
    if name == VALIDATED:
        arguments = {
            "options": list(_COSTS),
            "format_func": _COSTS.get,
            "help": "What a branch has to save to earn its leaves.",
        }
        draft = Pruning(
            bound_widget(
                st.selectbox, "Cost", choices, "cost", "errors", "cost", "cost", **arguments
            )
        )
    elif name == REDUCED:
        help = "This share of the training rows is kept back from growing, to judge each branch."
        limits = {"min_value": 10, "max_value": 50, "step": 5, "format": "%d%%", "help": help}
        percent = bound_widget(
            st.slider,
            "Validation part",
            choices,
            "percent",
            30,
            "validation",
            "validation",
            **limits,
        )
        draft = Pruning("reduced error", percent / 100)
    elif name == PESSIMISTIC:
        declared = {
            "confidence": _C45["confidence"],
            "subtree_raising": _in_view("subtree_raising"),
        }
        values = settings_form("tree", declared, chosen)
        draft = Pruning("pessimistic", values["confidence"], may_raise=values["subtree_raising"])
    help = "Pruning usually starts from too large a tree. Off, it starts from Grow’s depth."
    label = "Grow without a depth limit"
    overgrown = bound_widget(
        st.toggle, label, choices, "overgrow", True, "overgrow", "overgrow", help=help
    )
    return PruningOptions(name, replace(draft, overgrown=overgrown), folds)


def _in_view(name: str) -> Setting:
    about = _C45[name]
    return replace(about, control=about.control and replace(about.control, prominent=True))

"""The settings that the two boosting styles share, as each view of the comparison needs them."""

from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from engine.problem.problem import Problem, one_against_rest
from explorer.runtime import work
from explorer.state.choice import ChosenProblem
from explorer.state.model_settings import within_host_limits
from explorer.state.race_settings import RACE, RACE_SETTINGS
from explorer.ui.axes import class_picker
from explorer.ui.settings_form import settings_form
from explorer.ui.text import section

_ALWAYS = ("learning_rate", "reg_lambda", "reg_alpha", "gamma", "min_child_weight")


@dataclass(frozen=True)
class LibrariesPageContext:
    """What a view works with."""

    chosen: ChosenProblem
    top: Any  # the place for its headline
    lens: str

    def settings(self, *in_view: str, more: tuple[str, ...] = ()) -> dict[str, Any]:
        declared = {}
        for name in dict.fromkeys((*in_view, *more, *_ALWAYS)):
            control = RACE_SETTINGS[name].control
            assert control
            control = replace(control, prominent=name in in_view, needs=None)
            declared[name] = replace(RACE_SETTINGS[name], control=control)
        with st.sidebar:
            section("Both styles")
            values = settings_form(RACE, within_host_limits(declared), self.chosen)
        return {"max_leaves" if name == "num_leaves" else name: v for name, v in values.items()}

    def key(self, settings: dict[str, Any], *more: Any) -> work.Key:
        return self.chosen.scoring_key(self.chosen.key, is_staged=True).plus(
            self.lens, *settings.items(), *more
        )

    def one_score(self) -> tuple[Problem, int]:
        """A problem that takes one tree a round, and the class that it is about."""
        problem = self.chosen.problem
        label = class_picker(self.chosen, "Class", "This view sets one class against the rest.")
        return (one_against_rest(problem, label) if len(problem.classes) > 2 else problem), label

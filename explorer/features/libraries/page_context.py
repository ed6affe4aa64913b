"""What every tab of this page works with: the table, and the settings that both styles share."""

from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from engine.problem.problem import Problem, one_against_rest
from explorer.runtime import work
from explorer.runtime.private_apis import Container
from explorer.state.choice import ChosenProblem
from explorer.state.model_settings import within_host_limits
from explorer.state.race_settings import RACE, RACE_SETTINGS
from explorer.ui.axes import class_picker
from explorer.ui.settings_form import settings_form
from explorer.ui.text import section

# Every tab offers these settings, if only under "More settings".
_COMMON_SETTINGS = ("learning_rate", "reg_lambda", "reg_alpha", "gamma", "min_child_weight")


@dataclass(frozen=True)
class LibrariesPageContext:
    """The table and the places on the page, for the tab that is open."""

    chosen: ChosenProblem
    top: Container  # the place for the headline
    bar: Container  # the toolbar, to the right of the tabs
    tab: str

    def settings(
        self, *prominent: str, more: tuple[str, ...] = (), **starts: int
    ) -> dict[str, Any]:
        """Show these settings in the sidebar, and return their values under XGBoost's names.

        Those in `more` go under "More settings". `starts` replace the usual starting values.
        """
        declared = {}
        for name in dict.fromkeys((*prominent, *more, *_COMMON_SETTINGS)):
            control = RACE_SETTINGS[name].control
            assert control
            start = starts.get(name, control.start)
            control = replace(control, start=start, prominent=name in prominent, needs=None)
            declared[name] = replace(RACE_SETTINGS[name], control=control)
        with st.sidebar:
            section("Both styles")
            values = settings_form(RACE, within_host_limits(declared), self.chosen)
        return {"max_leaves" if name == "num_leaves" else name: v for name, v in values.items()}

    def key(self, settings: dict[str, Any], *more: Any) -> work.Key:
        """Return the cache key of a result of this tab with these settings."""
        return self.chosen.scoring_key(self.chosen.key, is_staged=True).plus(
            self.tab, *settings.items(), *more
        )

    def one_score(self) -> tuple[Problem, int]:
        """Return a problem that needs one tree a round, and the class that it is about.

        With three or more classes, the visitor picks one to set against the rest.
        """
        problem = self.chosen.problem
        label = class_picker(self.chosen, "Class", "This view sets one class against the rest.")
        return (one_against_rest(problem, label) if len(problem.classes) > 2 else problem), label

"""The settings that the two boosting styles share, as each view of the comparison needs them."""

from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from engine import LGBMStyleRegressor, XGBStyleRegressor
from engine.models.newton_settings import PENALTIES
from engine.models.settings import Control, Setting, settings_of
from engine.problem.problem import Problem, one_against_rest
from explorer.runtime import work
from explorer.state.choice import ChosenProblem
from explorer.ui.axes import followed_class
from explorer.ui.settings_form import offered, settings_form
from explorer.ui.text import section

_XGB, _LGBM = settings_of(XGBStyleRegressor), settings_of(LGBMStyleRegressor)
RACE = "race"  # the group of its settings
_LEAVES = (*range(2, 17), 24, 32, 48, 64)
_DEPTHS = tuple(range(1, 9))


def _own(label: str, help: str, stops: tuple[int, ...], start: int) -> Setting:
    """Not an estimator's, so the form shows no name in code."""
    return Setting(label, help, (), Control(stops, start, names={0: "no limit"}))


_SETTINGS = {
    "n_estimators": _XGB["n_estimators"],
    "round": _own("Round", "Which round’s tree is shown.", (*range(1, 11), 15, 20, 30, 50, 100), 1),
    "learning_rate": _XGB["learning_rate"],
    "max_leaves": _own("Leaf budget", "Each tree stops at this many leaves.", _LEAVES, 8),
    # The same, for the views that need larger trees to show anything.
    "num_leaves": _own("Leaf budget", "Each tree stops at this many leaves.", _LEAVES, 32),
    "max_depth": _own("Depth", "The most questions about one row.", (*_DEPTHS, 0), 0),
    "depth": _own("Depth limit", "The most questions about one row.", _DEPTHS, 3),
    "bins": _own("Bins", "The column’s max_bin.", (2, 3, 4, 6, 8, 12, 16, 32, 64, 128, 256), 8),
    **{name: _LGBM[name] for name in ("top_rate", "other_rate")},
    "reg_lambda": replace(_LGBM["reg_lambda"], control=Control(PENALTIES, 1.0)),
    **{name: _XGB[name] for name in ("reg_alpha", "gamma", "min_child_weight")},
    **{name: _XGB[name] for name in ("max_bin", "subsample", "colsample_bytree")},
}
_ALWAYS = ("learning_rate", "reg_lambda", "reg_alpha", "gamma", "min_child_weight")


def race_controls() -> list[tuple[str, str, Control]]:
    return [
        (RACE, name, about.control) for name, about in offered(_SETTINGS).items() if about.control
    ]


@dataclass(frozen=True)
class LibrariesPageContext:
    """What a view works with."""

    chosen: ChosenProblem
    top: Any  # the place for its headline
    lens: str

    def settings(self, *in_view: str, more: tuple[str, ...] = ()) -> dict[str, Any]:
        declared = {}
        for name in dict.fromkeys((*in_view, *more, *_ALWAYS)):
            control = _SETTINGS[name].control
            assert control
            control = replace(control, prominent=name in in_view, needs=None)
            declared[name] = replace(_SETTINGS[name], control=control)
        with st.sidebar:
            section("Both styles")
            values = settings_form(RACE, offered(declared), self.chosen)
        return {"max_leaves" if name == "num_leaves" else name: v for name, v in values.items()}

    def key(self, settings: dict[str, Any], *more: Any) -> work.Key:
        return self.chosen.scoring(self.chosen.key, is_staged=True).plus(
            self.lens, *settings.items(), *more
        )

    def one_score(self) -> tuple[Problem, int]:
        """A problem that takes one tree a round, and the class that it is about."""
        problem = self.chosen.problem
        label = followed_class(self.chosen, "Class", "This view sets one class against the rest.")
        return (one_against_rest(problem, label) if len(problem.classes) > 2 else problem), label

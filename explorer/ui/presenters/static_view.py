"""A finding that stands still, with the figures and tables behind it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import plotly.graph_objects as go

from engine.problem.problem import Problem
from engine.render import views
from engine.render.scene import Json
from engine.render.wording import percent

# Of the figures together.
FIGURE_HEIGHT = 540


class TextTable(NamedTuple):
    rows: Sequence[Sequence[str]]  # the first holds the headings


class Heading(str):
    pass


class Equation(str):
    pass


TextBlock = str | TextTable


@dataclass(frozen=True)
class StaticView:
    headline: Json
    figures: list[go.Figure]
    aside: list[TextBlock]
    playback: views.Playback = field(default_factory=lambda: views.playback([1], 0))
    warning: str | None = None  # about a fit behind it


def single_frame(headline: Json, view: Json, warning: str | None = None) -> views.AnimatedView:
    """A finding and one view, with nothing to play."""
    return views.AnimatedView(views.playback([1], 0), headline, view, warning)


def fixed_score(label: str, value: str) -> Json:
    return {"label": label, "values": [value]}


def relative_change_text(ours: float, theirs: float) -> str:
    if abs(ours - theirs) <= 1e-9 * abs(theirs):
        return "the same"
    change = abs(ours - theirs) / max(theirs, 1e-12)
    return f"{percent(change, 1)} {'lower' if ours < theirs else 'higher'}"


def held_out_loss_name(problem: Problem) -> str:
    return f"held-out {views.loss_name(problem)}"

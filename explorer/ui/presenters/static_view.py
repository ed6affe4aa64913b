"""The static view: a headline, Plotly figures, and the text and tables that stand beside them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import plotly.graph_objects as go

from engine.problem.problem import Problem
from engine.render import views
from engine.render.view_types import HeadlineView
from engine.render.wording import percent

# The height in pixels of all of a static view's figures together.
FIGURE_HEIGHT = 540


class TextTable(NamedTuple):
    """A table beside the figures. Its first row holds the headings."""

    rows: Sequence[Sequence[str]]


class Heading(str):
    """Text that is shown as a heading."""


class Equation(str):
    """Text that is shown as a line of arithmetic."""


# Any other string is a paragraph.
TextBlock = str | TextTable


@dataclass(frozen=True)
class StaticView:
    """A finding that has nothing to play, with the figures and text that support it."""

    headline: HeadlineView
    figures: list[go.Figure]
    aside: list[TextBlock]
    # The headline is drawn by the browser code, which needs a playback even for one step.
    playback: views.Playback = field(default_factory=lambda: views.playback([1], 0))
    warning: str | None = None  # about a fit that it shows


def relative_change_text(value: float, reference: float) -> str:
    """Compare a value with a reference, as "3.1% lower", "3.1% higher" or "the same"."""
    if abs(value - reference) <= 1e-9 * abs(reference):
        return "the same"
    change = abs(value - reference) / max(reference, 1e-12)
    return f"{percent(change, 1)} {'lower' if value < reference else 'higher'}"


def held_out_loss_name(problem: Problem) -> str:
    return f"held-out {views.loss_name(problem)}"

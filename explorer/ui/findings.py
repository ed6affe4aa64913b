"""Showing a finding with its figures, or a study with its playback."""

from collections.abc import Iterable
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from engine.render import views
from engine.render.views import AnimatedView
from explorer.ui.axes import COLUMN_WIDTHS
from explorer.ui.canvas import show_view
from explorer.ui.presenters.static_view import Equation, Heading, StaticView, TextBlock, TextTable
from explorer.ui.text import Markup, heading, html_table, notice, show, tag

_STILL = views.playback([1], 0)


def show_figure(figure: go.Figure, key: str) -> None:
    st.plotly_chart(figure, key=key, config={"displayModeBar": False})


def show_blocks(blocks: Iterable[TextBlock], kind: str = "") -> None:
    def markup(block: TextBlock) -> Markup:
        if isinstance(block, TextTable):
            return html_table(block.rows, kind)
        if isinstance(block, Heading):
            return heading(block)
        return tag("p", block, kind="sum" if isinstance(block, Equation) else "small spaced")

    show(*map(markup, blocks))


def show_finding(top: Any, title: str, sentence: str) -> None:
    """A headline with no scores."""
    with top:
        show_view("headline", _STILL, views.headline(title, sentence, []), (title, sentence))


def show_animated_view(study: AnimatedView, top: Any, key: str = "") -> None:
    """`key` tells apart several that are drawn in one run."""
    with top:
        show_view(f"headline{key}", study.playback, study.headline)
    if study.warning:
        notice(study.warning)
    show_view(f"study{key}", study.playback, study.stage)


def show_static_view(exhibit: StaticView, top: Any, key: str = "") -> None:
    with top:
        show_view(f"headline{key}", exhibit.playback, exhibit.headline)
    if exhibit.warning:
        notice(exhibit.warning)
    main, side = st.columns(COLUMN_WIDTHS, gap="medium")
    with main:
        for at, figure in enumerate(exhibit.figures):
            show_figure(figure, f"figure{key}:{at}")
    with side:
        show_blocks(exhibit.aside)

"""Laying out a tab's finding: a headline alone, or above an animated view or a static one."""

from collections.abc import Iterable
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from engine.render import views
from engine.render.view_types import Legend
from engine.render.views import AnimatedView
from explorer.ui.axes import COLUMN_WIDTHS
from explorer.ui.canvas import ONE_STEP, show_view
from explorer.ui.presenters.chart_types import FigureDownloadView
from explorer.ui.presenters.static_view import Equation, Heading, StaticView, TextBlock, TextTable
from explorer.ui.text import Markup, heading, html_table, notice, show, tag


def show_figure(figure: go.Figure, key: str, title: str = "", legend: Legend | None = None) -> None:
    """Draw a Plotly figure, with a download button in place of its toolbar.

    The downloaded picture is headed by `title`, or else by the page's headline, and by `legend`.
    """
    is_side_by_side = len({axis.domain for axis in figure.select_xaxes()}) > 1
    with st.container(key=f"downloadable-{'panels-' if is_side_by_side else ''}{key}"):
        st.plotly_chart(figure, key=key, config={"displayModeBar": False})
        button = FigureDownloadView(type="figureDownload", title=title, key=legend)
        show_view(f"{key}:download", ONE_STEP, button, revision=(title, legend))


def show_blocks(blocks: Iterable[TextBlock], kind: str = "") -> None:
    """Draw paragraphs, headings, equations and tables. `kind` is the tables' CSS class."""

    def markup(block: TextBlock) -> Markup:
        if isinstance(block, TextTable):
            return html_table(block.rows, kind)
        if isinstance(block, Heading):
            return heading(block)
        return tag("p", block, kind="sum" if isinstance(block, Equation) else "small spaced")

    show(*map(markup, blocks))


def show_finding(top: Any, title: str, sentence: str) -> None:
    """Draw a headline with no scores, in the container `top`."""
    with top:
        show_view("headline", ONE_STEP, views.headline(title, sentence, []), (title, sentence))


def show_animated_view(view: AnimatedView, top: Any, key: str = "") -> None:
    """Draw the headline in `top`, and the stage here. `key` tells several on one page apart."""
    with top:
        show_view(f"headline{key}", view.playback, view.headline)
    if view.warning:
        notice(view.warning)
    show_view(f"animation{key}", view.playback, view.stage)


def show_static_view(view: StaticView, top: Any, key: str = "") -> None:
    """Draw the headline in `top`, and here the figures with their text beside them."""
    with top:
        show_view(f"headline{key}", view.playback, view.headline)
    if view.warning:
        notice(view.warning)
    main, side = st.columns(COLUMN_WIDTHS, gap="medium")
    with main:
        for index, figure in enumerate(view.figures):
            show_figure(figure, f"figure{key}:{index}")
    with side:
        show_blocks(view.aside)

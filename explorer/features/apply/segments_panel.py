"""The Segments tab: the tree above its leaves as a gains table, and the rules of each class."""

import streamlit as st

from engine.export.spreadsheet import csv_bytes
from engine.inspection.segments import segments_of
from engine.problem.problem import Fit
from engine.render import views
from engine.render.phrasing import Phrasing
from engine.render.segments import segments_finding, segments_view
from engine.render.tree_context import TreeContext
from engine.tree import timeline
from explorer.features.apply import segment_views
from explorer.ui.canvas import show_view
from explorer.ui.findings import show_animated_view
from explorer.ui.model_page_context import ModelPageContext
from explorer.ui.widgets import download


def _phrasing(fit: Fit) -> Phrasing:
    return Phrasing(fit.model.schema_, fit.features)


def show_segments(context: ModelPageContext) -> None:
    """Show the tree and its segments, and offer those as a CSV file."""
    label = context.class_index()
    surrogate = context.surrogate_tree
    fit = context.fit
    segments = context.compute(lambda _: segments_of(surrogate.fit, label), "segments", label)

    def make_views(fit: Fit) -> tuple[views.AnimatedView, views.View]:
        tree = surrogate.fit.model.tree_
        scene = TreeContext(surrogate.fit, tree).scene(timeline.whole(tree))
        headline = views.headline(*segments_finding(fit.problem, segments), views.final_scores(fit))
        canvas = views.single_frame(headline, views.still_stage([{"scene": scene}], "", ""))
        return canvas, segments_view(surrogate, segments, _phrasing(fit))

    with context.bar:
        download(
            "Segments",
            lambda: csv_bytes(segment_views.segments_table(fit.problem, segments, _phrasing(fit))),
            "segments.csv",
        )
    canvas, table = context.compute(make_views, "segments view", label)
    with st.container(key="segments-tree"):
        show_animated_view(canvas, context.top)
    with st.container(key="segments-table"):
        show_view("segments", canvas.playback, table)


def show_rules(context: ModelPageContext) -> None:
    """Show the rules that predict each class."""
    context.threshold_form()
    surrogate = context.surrogate_tree
    view = context.compute(
        lambda fit: segment_views.rules_view(surrogate, _phrasing(fit), views.final_scores(fit)),
        "rules",
    )
    show_animated_view(view, context.top)

"""Compares a column's exact cuts with the edges of its bins, and shows histogram subtraction."""

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from engine.data.binning import BinningRules, edges_for
from engine.data.reading.notes import quote
from engine.data.schema import Column
from engine.models.additive import divergence_note
from engine.native.arrays import Floats, Ints
from engine.render import palette, views
from engine.render.phrasing import Phrasing
from engine.render.views import fixed_score
from engine.render.wording import counted, number, percent, shortened
from engine.tree.routing import assign_leaves, rows_at_node
from explorer.features.libraries.boosting_fits import InspectedRound
from explorer.ui.presenters.figures import apply_layout, axis_values, column_axis, escape_for_plotly
from explorer.ui.presenters.static_view import (
    FIGURE_HEIGHT,
    Heading,
    StaticView,
    TextBlock,
    TextTable,
)

_MOST_POINTS = 1500


def cuts_view(inspected: InspectedRound, at: int, max_bin: int) -> StaticView:
    """Show the gain of every cut of column `at`, and of its bins' edges, at the tree's root."""
    column = inspected.fit.model.schema_.columns[at]
    value_counts = inspected.tally(at)
    rules = BinningRules("quantiles", max_bin)
    exact_cuts = value_counts.midpoints(np.arange(len(value_counts.values) - 1))
    edges = edges_for(value_counts, rules, column)
    gains = inspected.gains(at, exact_cuts) if len(exact_cuts) else np.zeros(0)
    if not (np.nan_to_num(gains) > 0).any():
        finding = f"No cut of {quote(column.name)} gains anything", "Pick another column or round."
        return StaticView(views.headline(*finding, []), [], [])
    on_edges = np.searchsorted(value_counts.values, edges) - 1
    best = int(np.nanargmax(gains))
    best_edge = int(on_edges[np.nan_to_num(gains[on_edges], nan=-np.inf).argmax()])
    binned_gain = max(float(np.nan_to_num(gains[best_edge])), 0.0)
    figure = _gains_figure(column, exact_cuts, gains, on_edges, best)
    phrasing = Phrasing(inspected.fit.model.schema_, inspected.fit.features)
    rows = [
        (
            method,
            f"{count:,}",
            f"≤ {phrasing.threshold(at, float(exact_cuts[cut]))}",
            number(gain, 4),
        )
        for method, count, cut, gain in (
            ("Exact", len(exact_cuts), best, gains[best]),
            ("Bins", len(edges), best_edge, binned_gain),
        )
    ]
    share = percent(binned_gain / gains[best], 1)
    aside: list[TextBlock] = [
        Heading("At the root"),
        TextTable([("", "cuts", "best", "gain"), *rows]),
        "The exact method tries a cut between every two values. The histogram method adds up the "
        "rows in each bin once, and tries only the edges. LightGBM has only that method.",
    ]
    figures = [apply_layout(figure, FIGURE_HEIGHT * 11 // 20, column.name, "gain")]
    if len(inspected.fit.model.ensemble_.rounds[-1][0]) > 1:
        siblings, explanation = _subtraction(inspected, at, edges)
        figures.append(siblings)
        aside += [Heading("Subtraction"), explanation]
    title = (
        f"Trying {len(edges)} of {counted(len(exact_cuts), 'cut')} finds {share} of the best gain"
    )
    sentence = f"On {quote(column.name)}, with max_bin = {max_bin}, in round {inspected.number}."
    scores = [
        fixed_score("exact gain", number(gains[best])),
        fixed_score("from bins", number(binned_gain)),
    ]
    return StaticView(
        views.headline(title, sentence, scores),
        figures,
        aside,
        warning=divergence_note(inspected.fit.model),
    )


def _gains_figure(
    column: Column, exact_cuts: Floats, gains: Floats, on_edges: Ints, best: int
) -> go.Figure:
    """Plot the gain of each cut. `on_edges` and `best` are indices into `exact_cuts`."""
    shown = np.union1d(
        np.linspace(0, len(exact_cuts) - 1, _MOST_POINTS).astype(np.int64), [best, *on_edges]
    )
    places = axis_values(column, exact_cuts)
    faint = {"color": palette.NEUTRAL, "width": 1.5}
    ring = {
        "size": 15,
        "symbol": "circle-open",
        "color": palette.SECOND_ACCENT,
        "line": {"width": 2},
    }
    dots = {"size": 7 if len(on_edges) < 70 else 4, "color": palette.ACCENT}
    return go.Figure(
        [
            go.Scatter(x=places[shown], y=gains[shown], name="every cut", mode="lines", line=faint),
            go.Scatter(
                x=places[on_edges],
                y=gains[on_edges],
                name="edges of bins",
                mode="markers",
                marker=dots,
            ),
            go.Scatter(
                x=places[[best]],
                y=gains[[best]],
                name="best exact cut",
                mode="markers",
                marker=ring,
            ),
        ]
    ).update_xaxes(column_axis(column))


def _subtraction(inspected: InspectedRound, at: int, edges: Floats) -> tuple[go.Figure, str]:
    """Return a figure and text on how the larger child's histogram is found by subtraction."""
    (tree,) = inspected.fit.model.ensemble_.rounds[-1]
    schema = inspected.fit.model.schema_
    smaller_child = 1 + int(tree.nodes["rows"][2] < tree.nodes["rows"][1])
    rows = rows_at_node(
        tree, assign_leaves(tree, inspected.fit.training.features), smaller_child
    ).rows
    parent = inspected.histogram(at, edges)[:, 0]
    child = inspected.histogram(at, edges, rows)[:, 0]
    bins = slice(None if schema.columns[at].has_missing else -1)
    titles = "The root", "− its smaller child", "= the larger child"
    figure = make_subplots(1, 3, shared_yaxes=True, subplot_titles=titles, horizontal_spacing=0.03)
    colors = palette.NEUTRAL, palette.SECOND_ACCENT, palette.ACCENT
    for place, (sums, color) in enumerate(
        zip((parent, child, parent - child), colors, strict=True), 1
    ):
        bars = {"marker": {"color": color, "line": {"width": 0}}, "showlegend": False}
        figure.add_bar(
            y=sums[bins], **bars, hovertemplate="G %{y:.4g}<extra></extra>", row=1, col=place
        )
    figure.update_xaxes(
        title_text=escape_for_plotly(f"bins of {shortened(schema.columns[at].name, 20)}")
    )
    root_rows = tree.nodes["rows"][0]
    text = (
        f"The root splits on {quote(schema.columns[tree.split_column(0)].name)}. Only the "
        f"{counted(len(rows), 'row')} of its smaller child are added up. The other "
        f"{root_rows - len(rows):,.0f} are never read: in every bin, their sum is what is left."
    )
    if schema.columns[at].has_missing:
        text += " The last bin holds the missing values."
    return apply_layout(figure, FIGURE_HEIGHT * 9 // 20, y="sum of gradients, G"), text

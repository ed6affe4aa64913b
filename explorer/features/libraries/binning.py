"""Every exact cut of a column against its bins' edges, and a histogram found by subtraction."""

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from engine.data.binning import BinningRules, edges_for
from engine.models.additive import divergence_note
from engine.native.arrays import Floats
from engine.render import palette, views
from engine.render.phrasing import Phrasing
from engine.render.views import fixed_score
from engine.render.wording import counted, number, percent, quoted, shortened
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


def cuts_view(probe: InspectedRound, at: int, max_bin: int) -> StaticView:
    """At the root of the round's tree."""
    column, tally = probe.fit.model.schema_.columns[at], probe.tally(at)
    rules = BinningRules("quantiles", max_bin)
    every, edges = (
        tally.midpoints(np.arange(len(tally.values) - 1)),
        edges_for(tally, rules, column),
    )
    gains = probe.gains(at, every) if len(every) else np.zeros(0)
    if not (np.nan_to_num(gains) > 0).any():
        words = f"No cut of {quoted(column.name)} gains anything", "Pick another column or round."
        return StaticView(views.headline(*words, []), [], [])
    on_edges = np.searchsorted(tally.values, edges) - 1
    best, kept = (
        int(np.nanargmax(gains)),
        int(on_edges[np.nan_to_num(gains[on_edges], nan=-np.inf).argmax()]),
    )
    reached = max(float(np.nan_to_num(gains[kept])), 0.0)
    shown = np.union1d(
        np.linspace(0, len(every) - 1, _MOST_POINTS).astype(np.int64), [best, *on_edges]
    )
    places, faint = axis_values(column, every), {"color": palette.NEUTRAL, "width": 1.5}
    ring = {
        "size": 15,
        "symbol": "circle-open",
        "color": palette.SECOND_ACCENT,
        "line": {"width": 2},
    }
    dots = {"size": 7 if len(edges) < 70 else 4, "color": palette.ACCENT}
    figure = go.Figure(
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
    phrasing = Phrasing(probe.fit.model.schema_, probe.fit.features)
    rows = [
        (who, f"{count:,}", f"≤ {phrasing.threshold(at, float(every[cut]))}", number(gain, 4))
        for who, count, cut, gain in (
            ("Exact", len(every), best, gains[best]),
            ("Bins", len(edges), kept, reached),
        )
    ]
    share = percent(reached / gains[best], 1)
    aside: list[TextBlock] = [
        Heading("At the root"),
        TextTable([("", "cuts", "best", "gain"), *rows]),
        "The exact method tries a cut between every two values. The histogram method adds up the "
        "rows in each bin once, and tries only the edges. LightGBM has only that method.",
    ]
    figures = [apply_layout(figure, FIGURE_HEIGHT * 11 // 20, column.name, "gain")]
    if len(probe.fit.model.ensemble_.rounds[-1][0]) > 1:
        siblings, context = _subtraction(probe, at, edges)
        figures, aside = [*figures, siblings], [*aside, Heading("Subtraction"), context]
    title = f"Trying {len(edges)} of {counted(len(every), 'cut')} finds {share} of the best gain"
    sentence = f"On {quoted(column.name)}, with max_bin = {max_bin}, in round {probe.number}."
    scores = [
        fixed_score("exact gain", number(gains[best])),
        fixed_score("from bins", number(reached)),
    ]
    return StaticView(
        views.headline(title, sentence, scores),
        figures,
        aside,
        warning=divergence_note(probe.fit.model),
    )


def _subtraction(probe: InspectedRound, at: int, edges: Floats) -> tuple[go.Figure, str]:
    (tree,), schema = probe.fit.model.ensemble_.rounds[-1], probe.fit.model.schema_
    small = 1 + int(tree.nodes["rows"][2] < tree.nodes["rows"][1])
    rows = rows_at_node(tree, assign_leaves(tree, probe.fit.training.features), small).rows
    parent, child = probe.histogram(at, edges)[:, 0], probe.histogram(at, edges, rows)[:, 0]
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
    whole = tree.nodes["rows"][0]
    words = (
        f"The root splits on {quoted(schema.columns[tree.split_column(0)].name)}. Only the "
        f"{counted(len(rows), 'row')} of its smaller child are added up. The other "
        f"{whole - len(rows):,.0f} are never read: in every bin, their sum is what is left."
    )
    words += " The last bin holds the gaps." * schema.columns[at].has_missing
    return apply_layout(figure, FIGURE_HEIGHT * 9 // 20, y="sum of gradients, G"), words

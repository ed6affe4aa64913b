"""Shows exclusive feature bundling: sparse columns before and after they are bundled."""

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from engine.native.arrays import Floats, Ints
from engine.problem.problem import Problem, sample_rows
from engine.render import palette, views
from engine.render.views import fixed_score
from engine.render.wording import counted, number, shortened
from explorer.features.libraries import recoding
from explorer.features.libraries.boosting_fits import (
    XGBSettings,
    divergence_in,
    fit_and_time,
    lgbm_model,
)
from explorer.ui.presenters.figures import apply_layout, escape_for_plotly
from explorer.ui.presenters.static_view import (
    FIGURE_HEIGHT,
    Heading,
    StaticView,
    TextBlock,
    TextTable,
)

_ROWS_DRAWN = 30
_MOST_COLUMNS = 60
_MOST_BUNDLES = 12


def bundles_view(problem: Problem, settings: XGBSettings) -> StaticView:
    """Fit to the one-hot table with and without bundling, and show which columns are merged."""
    one_hot = recoding.one_hot(problem)
    apart, bundled = fit_and_time(
        *((one_hot, lgbm_model(one_hot, settings, enable_bundle=on)) for on in (False, True))
    )
    before, after = (run.fit.model.begin(run.fit.training).learner for run in (apart, bundled))
    slots = after.binning.columns["slot"]
    names = list(one_hot.inputs)
    groups = [np.flatnonzero(slots == slot) for slot in np.flatnonzero(np.bincount(slots) > 1)]
    if not groups:
        sentence = "It takes columns that are never non-zero together, as one-hot categories are."
        return StaticView(views.headline("This table has nothing to bundle", sentence, []), [], [])

    rows = sample_rows(problem.training_rows, _ROWS_DRAWN)
    figure = _bundles_figure(bundled.fit.features[rows], groups, names)

    widths = [len(learner.binned.by_column) for learner in (before, after)]
    outputs = [run.fit.model.outputs(run.fit.features) for run in (apart, bundled)]
    is_same = np.array_equal(outputs[0], outputs[1])
    cells = [
        ("Stored columns", *(f"{width:,}" for width in widths)),
        ("Kilobytes", *(number(learner.binned.nbytes / 1000) for learner in (before, after))),
        ("Seconds", *(f"{run.seconds:.3f}" for run in (apart, bundled))),
    ]
    aside: list[TextBlock] = [
        TextTable([("", "apart", "bundled"), *cells]),
        "Each category is first spread into 0/1 columns. At most one of those is non-zero in a "
        "row, so one byte can say which. A cell’s number is that column’s place in its bundle.",
        "A histogram is then built once for a bundle, not once for each column. XGBoost does not "
        "bundle. Times are our engine’s, from one run.",
        Heading("Bundles"),
        TextTable(
            [
                ("Begins with", "columns"),
                *(
                    (shortened(names[g[0]], 28), str(len(g)))
                    for g in sorted(groups, key=len)[:_MOST_BUNDLES]
                ),
            ]
        ),
    ]
    title = (
        f"{counted(sum(map(len, groups)), 'sparse column')} fit in {counted(len(groups), 'bundle')}"
    )
    sentence = "Every prediction stays the same." if is_same else "Some predictions change."
    scores = [views.count_score("columns", widths[:1]), fixed_score("stored", f"{widths[1]:,}")]
    figure = apply_layout(figure, FIGURE_HEIGHT, y=f"{len(rows)} of the rows")
    return StaticView(
        views.headline(title, sentence, scores), [figure], aside, warning=divergence_in([bundled])
    )


def _bundles_figure(features: Floats, groups: list[Ints], names: list[str]) -> go.Figure:
    """Plot these rows' non-zero cells by column and by bundle. A group is a bundle's columns."""
    shown = []
    columns_left = _MOST_COLUMNS
    for group in sorted(groups, key=len)[:_MOST_BUNDLES]:
        if columns_left > 1:
            shown.append(group[:columns_left])
            columns_left -= len(group)
    is_set = [features[:, group] != 0 for group in shown]
    colors = palette.class_colors(len(shown))
    titles = "Before: a column each", "After: a bundle each"
    figure = make_subplots(
        1, 2, column_widths=[0.72, 0.28], subplot_titles=titles, horizontal_spacing=0.04
    )
    labels = [escape_for_plotly(shortened(names[at], 22)) for group in shown for at in group]
    spread = np.hstack([np.where(flags, at, np.nan) for at, flags in enumerate(is_set)])
    figure.add_trace(_bundle_heatmap(spread, colors), 1, 1)
    members = np.column_stack(
        [np.where(flags.any(axis=1), flags.argmax(axis=1) + 1, 0) for flags in is_set]
    )
    merged = _bundle_heatmap(np.where(members, np.arange(len(shown)), np.nan), colors)
    texts = np.where(members, members.astype(str), "")
    figure.add_trace(merged.update(text=texts, texttemplate="%{text}", textfont={"size": 11}), 1, 2)
    figure.update_xaxes(showgrid=False, zeroline=False, tickfont={"size": 11})
    figure.update_xaxes(
        tickvals=list(range(len(labels))), ticktext=labels, tickangle=-60, row=1, col=1
    )
    figure.update_xaxes(
        tickvals=list(range(len(shown))),
        ticktext=[str(n + 1) for n in range(len(shown))],
        row=1,
        col=2,
    )
    figure.update_yaxes(showticklabels=False, showgrid=False, zeroline=False, autorange="reversed")
    return figure


def _bundle_heatmap(bundles: Floats, colors: list[str]) -> go.Heatmap:
    """Return a heatmap that colours each cell by its bundle's index, and leaves NaN blank."""
    scale = [((at + end) / len(colors), color) for at, color in enumerate(colors) for end in (0, 1)]
    limits = {"zmin": -0.5, "zmax": len(colors) - 0.5, "colorscale": scale}
    return go.Heatmap(z=bundles, **limits, showscale=False, xgap=1, ygap=1, hoverinfo="skip")

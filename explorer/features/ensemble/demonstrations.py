"""Studies that fit models of their own, each with its own playback."""

import numpy as np

from engine.native.arrays import Ints
from engine.problem.problem import Fit
from engine.render import palette, views
from engine.render.scene import Json
from engine.render.views import AnimatedView
from engine.render.wording import counted, counted_out_of, number
from explorer.features.ensemble import diversity
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.pictures import curve_picture, feature_plane, picture_line


def _rows_used(rows: Ints, kind: str) -> str:
    return counted_out_of(diversity.MOST_ROWS, len(rows), f"{kind} row")


def tree_correlation_view(fit: Fit) -> AnimatedView:
    """How alike a forest's trees are, by the number of columns that each split sees."""
    problem, found = fit.problem, diversity.tree_correlation_by_columns(fit)
    counts = [one.columns for one in found]
    alike, alone, together = np.transpose(
        [(one.correlation, one.tree_error, one.forest_error) for one in found]
    )
    best, name = int(together.argmin()), "columns per split (max_features)"
    log = views.has_many_steps(counts)
    lines = [
        chart_views.series("the average tree", alone, palette.SECOND_ACCENT),
        chart_views.series("the forest", together, palette.ACCENT),
    ]
    correlations = [
        chart_views.series("correlation of two trees’ misses", alike, palette.SECOND_ACCENT)
    ]
    rings = [(best, 1, "The best forest")]
    charts = chart_views.side_by_side(
        chart_views.curves(
            "How alike the trees are", name, counts, correlations, log=log, unfaded=True, level=0
        ),
        chart_views.error_curves(problem, name, counts, lines, log=log, unfaded=True, rings=rings),
    )
    scores: list[Json] = [
        {"label": "correlation", "values": [f"{value:.2f}" for value in alike], "primary": True},
        {"label": "tree’s error", "values": [views.error_text(problem, e) for e in alone]},
        {"label": "forest’s error", "values": [views.error_text(problem, e) for e in together]},
    ]
    captions = [
        (
            f"{counted(count, 'column')} per split.",
            "Fewer columns tend to make trees less alike, so more of their misses cancel, but each "
            f"tree has poorer splits to choose from. Each forest has {diversity.TREES_COMPARED} "
            f"trees, is fitted to {_rows_used(problem.training_rows, 'training')} and is judged "
            f"on {_rows_used(problem.held_out_rows, 'held-out')}.",
        )
        for count in counts
    ]
    title = f"The forest does best with {counted(counts[best], 'column')} per split"
    sentence = (
        f"Two trees’ misses correlate {alike[0]:.2f} with one column, {alike[-1]:.2f} with all."
    )
    if len(counts) == 1:
        title, sentence = (
            "With one column there is none to hide",
            "Only their rows set the trees apart.",
        )
    marks = [f"{count:,} of {counted(counts[-1], 'column')}" for count in counts]
    return AnimatedView(
        views.playback(counts, counts.index(fit.model.columns_per_split)),
        views.headline(title, sentence + views.few_rows_caveat(problem), scores),
        views.stage([charts], captions, marks, verb="Play"),
    )


def bias_variance_view(fit: Fit, column: int, label: int) -> AnimatedView:
    """A tree, a forest and a boosted model, each fitted again to resamples of the rows."""
    plane, count = feature_plane(fit, (column,), label), diversity.RESAMPLES
    grid, steps = plane.slice(), np.arange(1, count + 1)
    found = diversity.bootstrap_fits(fit, label, grid.features)
    pictures = []
    for name, own in found.items():
        mean = np.cumsum(own.predictions, axis=0) / steps[:, None]
        lines = [
            picture_line(
                plane, own.predictions, palette.SECOND_ACCENT, "fits", thin=True, trail=True
            ),
            picture_line(plane, mean, palette.ACCENT, "average"),
        ]
        pictures.append(curve_picture(plane, grid, lines) | {"title": name})
    what = "Squared error of the chance" if fit.problem.classes else "Squared error"
    what += f", on {_rows_used(fit.problem.held_out_rows, 'held-out')}"
    headings = what, "bias² + noise", "+ variance", "= for one fit"
    pages = []
    for at in range(count):
        parts = {name: (own.bias[at], own.variance[at]) for name, own in found.items()}
        cells = [(name, *map(number, (*pair, sum(pair)))) for name, pair in parts.items()]
        pages.append([views.number_table(headings, cells)])
    scores = [
        {"label": f"variance: {short}", "values": list(map(number, own.variance.tolist()))}
        for short, own in zip(("tree", "forest", "boosted"), found.values(), strict=True)
    ]
    text = (
        f"Each model is fitted to a new draw, with replacement, of "
        f"{_rows_used(fit.problem.training_rows, 'training')}. Variance is "
        "how far the fits stray from their average; the rest is how far that average misses."
    )
    captions = [(f"Resample {step}.", text) for step in steps]
    marks = [f"resample {step} of {count}" for step in steps]
    panes = [
        chart_views.stack(
            chart_views.side_by_side(*pictures), views.sheet("", pages) | {"short": True}
        )
    ]
    return AnimatedView(
        views.playback(steps, count - 1),
        views.headline(*_variance_finding(found), scores),
        views.stage(panes, captions, marks, verb="Play"),
    )


def _variance_finding(found: dict[str, diversity.BootstrapFits]) -> tuple[str, str]:
    tree, forest, boosted = (own.variance[-1] for own in found.values())
    if not tree:
        return "The tree is the same on every resample", "There is no variance to remove."
    best = min(found, key=lambda name: found[name].bias[-1] + found[name].variance[-1])
    sentence = f"Boosted trees have {boosted / tree:.0%} of it. Best overall: {best.lower()}."
    return f"A forest has {forest / tree:.0%} of a deep tree’s variance", sentence

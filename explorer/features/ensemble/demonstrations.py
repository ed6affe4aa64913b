"""The Ensemble page's demonstrations, which fit models of their own and have their own playback."""

import numpy as np

from engine.native.arrays import Ints
from engine.problem.problem import Fit
from engine.render import palette, views
from engine.render.view_types import Score
from engine.render.views import AnimatedView
from engine.render.wording import counted, counted_out_of, number
from explorer.features.ensemble import diversity
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.pictures import curve_picture, feature_plane, picture_line


def _rows_used(rows: Ints, kind: str) -> str:
    """Say how many of these rows a demonstration uses, such as "2,000 of 9,000 training rows"."""
    return counted_out_of(diversity.MOST_ROWS, len(rows), f"{kind} row")


def tree_correlation_view(fit: Fit) -> AnimatedView:
    """Show how correlated a forest's trees are, by the number of columns that each split sees."""
    problem = fit.problem
    results = diversity.tree_correlation_by_columns(fit)
    counts = [result.columns for result in results]
    correlations, tree_errors, forest_errors = np.transpose(
        [(result.correlation, result.tree_error, result.forest_error) for result in results]
    )
    best = int(forest_errors.argmin())
    name = "columns per split (max_features)"
    log = views.has_many_steps(counts)
    lines = [
        chart_views.series("the average tree", tree_errors, palette.SECOND_ACCENT),
        chart_views.series("the forest", forest_errors, palette.ACCENT),
    ]
    correlation_lines = [
        chart_views.series("correlation of two trees’ errors", correlations, palette.SECOND_ACCENT)
    ]
    rings = [(best, 1, "The best forest")]
    charts = chart_views.side_by_side(
        chart_views.curves(
            "How alike the trees are",
            name,
            counts,
            correlation_lines,
            log=log,
            unfaded=True,
            level=("no correlation", 0),
        ),
        chart_views.error_curves(problem, name, counts, lines, log=log, unfaded=True, rings=rings),
    )
    scores: list[Score] = [
        {
            "label": "correlation",
            "values": [f"{value:.2f}" for value in correlations],
        },
        {
            "label": f"tree’s {views.error_name(problem)}",
            "values": [views.error_text(problem, e) for e in tree_errors],
        },
        {
            "label": f"forest’s {views.error_name(problem)}",
            "values": [views.error_text(problem, e) for e in forest_errors],
        },
    ]
    captions = [
        (
            f"{counted(count, 'column')} per split.",
            "Fewer columns tend to make trees less alike, so more of their errors cancel, but each "
            f"tree has poorer splits to choose from. Each forest has {diversity.TREES_COMPARED} "
            f"trees, is fitted to {_rows_used(problem.training_rows, 'training')} and is judged "
            f"on {_rows_used(problem.held_out_rows, 'held-out')}.",
        )
        for count in counts
    ]
    title = f"The forest does best with {counted(counts[best], 'column')} per split"
    sentence = (
        f"The trees’ errors have a correlation of {correlations[0]:.2f} with one column, and "
        f"{correlations[-1]:.2f} with all."
    )
    if len(counts) == 1:
        title = "With one column there is none to hide"
        sentence = "Only their rows set the trees apart."
    marks = [f"{count:,} of {counted(counts[-1], 'column')}" for count in counts]
    return AnimatedView(
        views.playback(counts, counts.index(fit.model.columns_per_split)),
        views.headline(title, sentence + views.few_rows_caveat(problem), scores),
        views.stage([charts], captions, marks, verb="Play"),
    )


def bias_variance_view(fit: Fit, column: int, label: int) -> AnimatedView:
    """Show a tree, a forest and a boosted model, each refitted to resamples of the rows."""
    plane = feature_plane(fit, (column,), label)
    count = diversity.RESAMPLES
    grid = plane.slice()
    steps = np.arange(1, count + 1)
    fits_by_model = diversity.bootstrap_fits(fit, label, grid.features)
    pictures = []
    for name, fits in fits_by_model.items():
        mean = np.cumsum(fits.predictions, axis=0) / steps[:, None]
        lines = [
            picture_line(
                plane, fits.predictions, palette.SECOND_ACCENT, "fits", thin=True, trail=True
            ),
            picture_line(plane, mean, palette.ACCENT, "average"),
        ]
        pictures.append(curve_picture(plane, grid, lines) | {"title": name})
    heading = "Squared error of the probability" if fit.problem.classes else "Squared error"
    heading += f", on {_rows_used(fit.problem.held_out_rows, 'held-out')}"
    headings = heading, "bias² + noise", "+ variance", "= for one fit"
    pages = []
    for at in range(count):
        parts = {name: (fits.bias[at], fits.variance[at]) for name, fits in fits_by_model.items()}
        cells = [(name, *map(number, (*pair, sum(pair)))) for name, pair in parts.items()]
        pages.append([views.number_table(headings, cells)])
    scores: list[Score] = [
        {"label": f"variance: {short}", "values": list(map(number, fits.variance.tolist()))}
        for short, fits in zip(("tree", "forest", "boosted"), fits_by_model.values(), strict=True)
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
        views.headline(*_variance_finding(fits_by_model), scores),
        views.stage(panes, captions, marks, verb="Play"),
    )


def _variance_finding(fits_by_model: dict[str, diversity.BootstrapFits]) -> tuple[str, str]:
    """Return a title and a sentence that compare the ensembles' variance with the tree's."""
    tree, forest, boosted = (fits.variance[-1] for fits in fits_by_model.values())
    if not tree:
        return "The tree is the same on every resample", "There is no variance to remove."
    best = min(
        fits_by_model,
        key=lambda name: fits_by_model[name].bias[-1] + fits_by_model[name].variance[-1],
    )
    sentence = f"Boosted trees have {boosted / tree:.0%} of it. Best overall: {best.lower()}."
    return f"A forest has {forest / tree:.0%} of a deep tree’s variance", sentence

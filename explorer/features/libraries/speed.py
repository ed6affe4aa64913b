"""Shows the time and accuracy of the exact and histogram methods, as the number of rows grows."""

from plotly.subplots import make_subplots

from engine.render import palette, views
from engine.render.wording import percent
from explorer.features.libraries.timing import COLUMNS, HELD_OUT_SHARE, METHODS, OURS, SIZES, Timing
from explorer.ui.presenters.figures import apply_layout
from explorer.ui.presenters.static_view import (
    FIGURE_HEIGHT,
    Heading,
    StaticView,
    TextBlock,
    TextTable,
)

_COLORS = dict(
    zip(METHODS, (palette.class_colors(2)[1], palette.SECOND_ACCENT, palette.ACCENT), strict=True)
)


def speed_view(timings: list[Timing]) -> StaticView:
    """Plot the timings so far, which must hold every method at each size that is finished."""
    lines: dict[tuple[str, str], list[Timing]] = {}
    for timing in timings:
        lines.setdefault((timing.implementation, timing.method), []).append(timing)
    figure = make_subplots(1, 2, horizontal_spacing=0.11)
    for (implementation, method), series in lines.items():
        name = f"{implementation}, {method}"
        sizes = [timing.rows for timing in series]
        style = {"color": _COLORS[method], "dash": "solid" if implementation == OURS else "dot"}
        shared = {
            "name": name,
            "legendgroup": name,
            "line": style,
            "mode": "lines" if len(series) > 1 else "markers",
        }
        figure.add_scatter(x=sizes, y=[t.seconds for t in series], **shared, row=1, col=1)
        figure.add_scatter(
            x=sizes, y=[t.accuracy for t in series], **shared, showlegend=False, row=1, col=2
        )
    figure.update_xaxes(range=[0, SIZES[-1] * 1.02], title_text="rows")
    figure.update_yaxes(title_text="seconds to fit", rangemode="tozero", row=1, col=1)
    figure.update_yaxes(title_text="held-out accuracy", tickformat=".1%", row=1, col=2)
    aside: list[TextBlock] = [
        f"Two classes and {COLUMNS} generated columns, with {percent(HELD_OUT_SHARE)} of the rows "
        "held out. Each time is one fit on this computer, binning included and compilation left "
        "out. Other work on the computer adds to it.",
        "Solid lines are our engine. Dotted ones are the real libraries, if they are installed.",
    ]
    title = "Time and accuracy, as the rows grow"
    sentence = "Press Run to time each method on larger and larger tables."
    if timings:
        last = {key: series[-1] for key, series in lines.items()}
        exact = last[OURS, "exact"]
        binned = last[OURS, "histogram"]
        ratio = exact.seconds / binned.seconds
        exact_accuracy = exact.accuracy
        binned_accuracy = binned.accuracy
        title = f"At {exact.rows:,} rows, exact takes {ratio:.1f}× as long as histograms"
        sentence = (
            f"That is in our engine, whose accuracy is {percent(exact_accuracy, 1)} "
            f"against {percent(binned_accuracy, 1)}."
        )
        cells = [
            (", ".join(key), f"{t.seconds:.2f}", percent(t.accuracy, 1)) for key, t in last.items()
        ]
        aside = [
            Heading(f"At {exact.rows:,} rows"),
            TextTable([("", "s", "accuracy"), *cells]),
            *aside,
        ]
    figures = [apply_layout(figure, FIGURE_HEIGHT)] if timings else []
    return StaticView(views.headline(title, sentence, []), figures, aside)

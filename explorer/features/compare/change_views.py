"""Shows what changed from one model to another: the predictions and, for two trees, the splits."""

from collections import Counter

import numpy as np
import plotly.graph_objects as go

from engine.models.registry import family_of
from engine.native.arrays import Flags, Floats
from engine.problem.problem import Fit, sample_rows
from engine.render import palette, views
from engine.render.tree_context import TreeContext
from engine.render.view_types import CanvasPane, HeadlineView
from engine.render.views import single_frame
from engine.render.wording import counted, number, percent, shortened
from engine.tree import timeline
from explorer.features.compare.tree_diff import diff_trees
from explorer.ui.presenters.figures import LABELLED_HEATMAP, apply_layout, names_axis
from explorer.ui.presenters.static_view import FIGURE_HEIGHT, StaticView

_MARKS = {
    "same": "The same split, in the same place",
    "moved": "Moved: the same column with another cut, or the same question in another place",
    "added": "Added: the pinned tree has no such split",
    "gone": "Gone: the current tree has no such split",
}
_MOST_POINTS = 3000
_MOST_LABELLED_CLASSES = 14


def _predictions(fit: Fit) -> Floats:
    """Return every row's predicted class index, or predicted value."""
    outputs = fit.model.outputs(fit.features)
    return fit.model.decide(outputs) if fit.problem.classes else outputs[:, 0]


def changed_rows(before: Fit, after: Fit) -> Flags:
    """Flag the rows whose prediction differs by more than a rounding error."""
    tolerance = 1e-9 * np.ptp(before.problem.target)
    return np.abs(_predictions(before) - _predictions(after)) > tolerance


def _headline(before: Fit, after: Fit, sentence: str) -> HeadlineView:
    """Return a headline that counts the changed predictions, with both models' scores."""
    changed = changed_rows(before, after)
    problem = after.problem
    title = f"The prediction changes for {changed.sum():,} of {counted(len(changed), 'row')}"
    if not changed.any():
        title = "No row changes its prediction"
    elif not sentence:
        sentence = f"That is {percent(changed.mean(), 1)}."
    if changed.any() and not problem.classes:
        differences = np.abs(_predictions(before) - _predictions(after))[changed]
        sentence += f" They move by {number(differences.mean())} on average."
    old = views.final_scores(before)[0]
    new, _, baseline = views.final_scores(after)
    return views.headline(
        title, sentence, [new, old | {"label": "pinned", "primary": False}, baseline]
    )


def are_trees(*fits: Fit) -> bool:
    return all(family_of(fit.model).single_tree for fit in fits)


def tree_diff_view(before: Fit, after: Fit, titles: tuple[str, str]) -> views.AnimatedView:
    """Show two trees side by side, with each split marked as the same, moved, added or gone."""
    changes = diff_trees(before, after)
    panes: list[CanvasPane] = []
    colors = (palette.SECOND_ACCENT, palette.ACCENT)
    roles = ("Pinned", "Now")
    for fit, tree_changes, role, title, color in zip(
        (before, after), changes, roles, titles, colors, strict=True
    ):
        scene = TreeContext(fit, fit.model.tree_).scene(timeline.whole(fit.model.tree_))
        for node, change in tree_changes.items():
            scene["nodes"][node]["mark"] = change, _MARKS[change]
        scene["legend"] = {}
        panes.append(
            {"scene": scene, "title": role, "subtitle": shortened(title, 30), "color": color}
        )
    counts = Counter(changes[1].values()) + Counter(c for c in changes[0].values() if c == "gone")
    sentence = (
        f"{counted(counts['same'], 'split is', 'splits are')} the same, {counts['moved']:,} moved, "
        f"{counts['added']:,} added and {counts['gone']:,} gone."
    )
    key = (
        "= the same · ↔ moved, to another cut or place · + added · × gone. Both are fitted to "
        "the same rows."
    )
    return single_frame(
        _headline(before, after, sentence), views.still_stage(panes, "Marks on the splits:", key)
    )


def prediction_shift_view(before: Fit, after: Fit, titles: tuple[str, str]) -> StaticView:
    """Plot one model's predictions against the other's, for models that are not both trees."""
    problem = after.problem
    old = _predictions(before)
    new = _predictions(after)
    figure = go.Figure()
    if classes := len(problem.classes):
        counts = (
            np.bincount(old.astype(np.int64) * classes + new, minlength=classes**2)
            .reshape(classes, -1)
            .T
        )
        texts = [
            [f"{count:,}" if classes <= _MOST_LABELLED_CLASSES else "" for count in row]
            for row in counts.tolist()
        ]
        figure.add_heatmap(z=np.sqrt(counts), text=texts, zmin=0, **LABELLED_HEATMAP)
        axis = names_axis(problem.classes, 14) | {"showgrid": False}
        figure.update_xaxes(**axis).update_yaxes(**axis, autorange="reversed")
    else:
        shown = sample_rows(np.arange(len(old)), _MOST_POINTS)
        ends = [old.min(), old.max()]
        figure.add_scatter(
            x=old[shown],
            y=new[shown],
            mode="markers",
            marker={"color": palette.ACCENT, "opacity": 0.4},
            hoverinfo="x+y",
        )
        figure.add_scatter(
            x=ends,
            y=ends,
            mode="lines",
            line={"color": palette.NEUTRAL, "dash": "dash"},
            hoverinfo="skip",
        )
    names = (f"predicted by {title}" for title in titles)
    aside = [
        "Rows on the diagonal keep their prediction.",
        "Splits are marked when both models are single trees.",
    ]
    if not classes and len(old) > _MOST_POINTS:
        aside.append(f"The dots are {_MOST_POINTS:,} of the rows.")
    figure = apply_layout(figure.update_layout(showlegend=False), FIGURE_HEIGHT, *names)
    return StaticView(_headline(before, after, ""), [figure], list(aside))

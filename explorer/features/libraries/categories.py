"""Compares three encodings of categories, and shows where the splits send missing values."""

from collections import Counter

import numpy as np
import plotly.graph_objects as go

from engine.data.reading.notes import quote
from engine.native.arrays import frozen
from engine.problem.problem import Fit, Problem
from engine.render import palette, views
from engine.render.phrasing import Phrasing
from engine.render.views import fixed_score
from engine.render.wording import capitalised, counted, number, shortened
from engine.tree.routing import assign_leaves
from engine.tree.structure import Tree
from explorer.features.libraries import recoding
from explorer.features.libraries.boosting_fits import (
    XGBSettings,
    divergence_in,
    fit_and_time,
    lgbm_model,
    xgb_model,
)
from explorer.ui.presenters.figures import apply_layout, escape_for_plotly
from explorer.ui.presenters.static_view import (
    FIGURE_HEIGHT,
    Heading,
    StaticView,
    TextBlock,
    TextTable,
    held_out_loss_name,
)

# Where a split can send the missing values, with the colour of each.
_SIDES = {
    "with low values": palette.class_colors(1)[0],
    "with high values": palette.class_colors(2)[1],
    "with some levels": palette.NEUTRAL,
    "on their own": palette.ACCENT,
}
_MOST_INCOMPLETE_COLUMNS = 8


def _trees(fit: Fit) -> list[Tree]:
    return [tree for trees in fit.model.ensemble_.rounds for tree in trees]


def categories_view(problem: Problem, settings: XGBSettings) -> StaticView:
    """Compare boosting on integer codes, on one-hot columns, and on subsets of the levels."""
    if not (names := recoding.categories(problem)):
        sentence = "Pick a table with a text column, such as Credit applicants."
        return StaticView(views.headline("This table has no categories", sentence, []), [], [])
    codes = recoding.as_codes(problem)
    one_hot = recoding.one_hot(problem)
    # All grow leaf-wise, so that only the categories differ.
    leaf_wise = {**settings, "grow_policy": "lossguide"}
    variants = {
        "integer codes": (codes, xgb_model(codes, leaf_wise)),
        "one-hot": (one_hot, xgb_model(one_hot, leaf_wise)),
        "XGBoost’s subsets": (problem, xgb_model(problem, leaf_wise)),
        "LightGBM’s subsets": (problem, lgbm_model(problem, settings)),
    }
    runs = dict(zip(variants, fit_and_time(*variants.values()), strict=True))
    figure = go.Figure()
    for (variant, run), color in zip(runs.items(), palette.class_colors(4), strict=True):
        figure.add_scatter(
            y=run.scores.loss.held_out, name=variant, mode="lines", line={"color": color}
        )
    gains = runs["XGBoost’s subsets"].fit.model.importances()["gain"][names]
    name = max(
        names, key=lambda name: (gains[name] > 0, problem.inputs[name].nunique() > 2, gains[name])
    )
    cells = [
        (variant, f"{run.fit.features.shape[1]:,}", number(run.loss, 4))
        for variant, run in runs.items()
    ]
    aside: list[TextBlock] = [
        TextTable([("Given as", "columns", "loss"), *cells]),
        Heading("The first split on one of them"),
    ]
    aside += [
        f"{capitalised(variant)}: {_first_split(run.fit, name, one_hot)}"
        for variant, run in runs.items()
    ]
    aside.append(
        "Codes allow only cuts along an arbitrary order, and one-hot only one level at a time. A "
        "native split sorts the levels by their gradients. LightGBM also smooths that order, and "
        "asks for 100 rows in a group."
    )
    if any(problem.inputs[category].nunique() > recoding.MOST_LEVELS for category in names):
        aside.append(
            f"One-hot has a column for only the {recoding.MOST_LEVELS} commonest levels of a "
            "category, so it cannot tell the others apart."
        )
    best, worst = (extreme(runs, key=lambda variant: runs[variant].loss) for extreme in (min, max))
    title = f"Categories do best with {best}"
    lowest, highest = (number(runs[variant].loss, 4) for variant in (best, worst))
    sentence = (
        f"The {held_out_loss_name(problem)} is {lowest} with {best}, and {highest} with {worst}."
    )
    if runs[worst].loss <= 1.005 * runs[best].loss:
        title = "How the categories are given hardly matters here"
    scores = [fixed_score(variant, number(run.loss)) for variant, run in runs.items()]
    figure = apply_layout(figure, FIGURE_HEIGHT, "rounds", held_out_loss_name(problem))
    return StaticView(
        views.headline(title, sentence + views.few_rows_caveat(problem), scores),
        [figure],
        aside,
        warning=divergence_in(runs.values()),
    )


def _first_split(fit: Fit, name: str, one_hot: Problem) -> str:
    """Describe the model's first split on this category, or on one of its one-hot columns."""
    schema = fit.model.schema_
    columns = {
        at
        for at, column in enumerate(schema.columns)
        if column.name == name or (fit.problem is one_hot and column.name.startswith(f"{name} = "))
    }
    for tree in _trees(fit):
        for node in tree.split_order.tolist():
            if tree.split_column(node) in columns:
                if fit.problem is one_hot:
                    return f"{schema.columns[tree.split_column(node)].name}, or not."
                left, _ = Phrasing(schema, fit.features).sides(tree.split_rule(node), 2)
                return f"{left.values_text}."
    return "none is made."


def missing_value_sides(fit: Fit) -> dict[int, Counter[str]]:
    """Count, for each column, the splits that sent its missing values to each side.

    Only a split that met some missing values has learnt a side, so the others are not counted.
    """
    features = fit.training.features
    sides = dict[int, Counter[str]]()
    missing_counts = np.isnan(features).sum(axis=0)
    count = min(np.count_nonzero(missing_counts), _MOST_INCOMPLETE_COLUMNS)
    incomplete_columns = np.argsort(-missing_counts, kind="stable")[:count]
    is_missing = np.isnan(features[:, incomplete_columns])
    incomplete_rows = frozen(features[is_missing.any(axis=1)])
    is_missing = is_missing[is_missing.any(axis=1)]
    low, high, levels, alone = _SIDES
    for tree in _trees(fit) if len(incomplete_columns) else ():
        leaves = assign_leaves(tree, incomplete_rows).leaves
        # How many rows reach each node with each of these columns missing.
        seen = tree.summed_upwards(
            np.column_stack(
                [np.bincount(leaves, column_missing, len(tree)) for column_missing in is_missing.T]
            )
        )
        for place, column in enumerate(incomplete_columns.tolist()):
            for node in tree.split_order[tree.split_column(tree.split_order) == column].tolist():
                side = int(tree.nodes["fallback"][node])
                if seen[node, place]:
                    is_alone = seen[node, place] == tree.nodes["rows"][tree.children(node)[side]]
                    side_name = levels if tree.split_rule(node).cuts is None else (low, high)[side]
                    sides.setdefault(column, Counter())[alone if is_alone else side_name] += 1
    return sides


def missing_values_view(problem: Problem, settings: XGBSettings) -> StaticView:
    """Show, for the columns with most missing values, the sides that the splits send them to."""
    (run,) = fit_and_time((problem, xgb_model(problem, settings)))
    fit = run.fit
    columns = run.fit.model.schema_.columns
    if not (sides := missing_value_sides(fit)):
        sentence = (
            "To see where they are sent, choose a table with some, such as Titanic passengers."
        )
        return StaticView(views.headline("No split meets a missing value", sentence, []), [], [])
    figure = go.Figure(layout={"barmode": "stack"})
    order = sorted(sides, key=lambda at: -sides[at].total())
    for side, color in _SIDES.items():
        if any(counts := [sides[at][side] for at in order]):
            figure.add_bar(
                x=counts,
                y=list(range(len(order))),
                orientation="h",
                name=side,
                marker={"color": color},
                hoverinfo="x",
            )
    labels = [escape_for_plotly(shortened(columns[at].name, 24)) for at in order]
    figure.update_yaxes(tickvals=list(range(len(order))), ticktext=labels, autorange="reversed")
    figure.update_layout(showlegend=True, legend_traceorder="normal")
    commonest_side, count = sides[order[0]].most_common(1)[0]
    first = columns[order[0]].name
    missing_counts = np.isnan(fit.training.features).sum(axis=0)
    cells = [
        (shortened(columns[at].name, 20), f"{missing_counts[at]:,}", f"{sides[at].total():,}")
        for at in order
    ]
    aside: list[TextBlock] = [
        TextTable([("Column", "missing", "splits"), *cells]),
        "Nothing is filled in. Each split of a number tries the missing values on each side and on "
        "their own, and keeps what gains most. So the side can differ from one split to the next.",
        "In a column that had no missing values in training, a new one goes right in XGBoost’s "
        "histogram method and left in its exact one. To LightGBM it is a zero.",
    ]
    title = f"Missing values in {quote(first, 24)} most often go {commonest_side}"
    splits = counted(sides[order[0]].total(), "split")
    sentence = f"That is so in {count:,} of the {splits} on it whose rows had missing values."
    figure = apply_layout(
        figure,
        min(FIGURE_HEIGHT, 130 + 55 * len(order)),
        "splits that sent the missing values that way",
    )
    return StaticView(
        views.headline(title, sentence, []), [figure], aside, warning=divergence_in([run])
    )

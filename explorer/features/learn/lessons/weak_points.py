"""The lesson on where single trees are weak: instability, XOR, diagonals, outliers and cost."""

import time
from collections import Counter
from dataclasses import replace

import numpy as np

from engine import CARTRegressor, OptimalTreeClassifier, progress
from engine.problem.problem import Fit, Problem, fit_model
from engine.render import palette, views
from engine.render.wording import counted, number, percent
from explorer.features.compare.change_views import changed_rows, tree_diff_view
from explorer.features.compare.tree_diff import diff_trees
from explorer.features.learn import slide_views
from explorer.features.learn.structure import (
    Lesson,
    LessonStep,
    Quiz,
    Slide,
    StepControl,
    any_table,
)
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.tree_presenter import growth_presenter

_DROPPED_SHARE = 0.05
_OUTLIERS = ("None", "In the column", "In the target")
_TIMED_ROWS = (2000, 4000, 8000, 16_000, 32_000)


def _unstable(problem: Problem, draw: int) -> Slide:
    """Compare a tree with the one that grows when a few random rows are dropped."""
    whole = slide_views.fit_cart(problem, max_depth=3, missing="learn")
    X, y, weights = problem.training_data
    count = max(1, round(_DROPPED_SHARE * len(y)))
    dropped = np.random.default_rng(draw).permutation(len(y))[:count]
    weights = np.where(np.isin(np.arange(len(y)), dropped), 0.0, weights)
    refitted = type(whole.model)(**whole.model.get_params()).fit(X, y, weights)
    other = Fit(problem, refitted, whole.features)
    changes = Counter(diff_trees(whole, other)[1].values())
    text = (
        f"The second tree was grown without {len(dropped):,} of the {len(y):,} rows. Of its "
        f"{counted(changes.total(), 'split')}, "
        f"{counted(changes.total() - changes['same'], 'differs', 'differ')}, and "
        f"{counted(changed_rows(whole, other).sum(), 'row gets', 'rows get')} a different "
        "prediction. Two cuts are often nearly tied, and everything below depends on which wins."
    )
    stage = views.as_stage(tree_diff_view(whole, other, ("", "")).stage)
    panes = views.canvas_panes(stage)
    for pane, title in zip(panes, ("All rows", f"{percent(_DROPPED_SHARE)} fewer"), strict=True):
        pane["title"] = title
    lead, caption = stage["captions"][0]
    return Slide(
        slide_views.still_slide(panes, lead, caption.partition(" Both")[0]),
        text,
        "Drop other rows. Which splits never change?",
    )


def _xor(problem: Problem, depth: int) -> Slide:
    """Show that greedy search finds no useful first split when the class is an XOR."""
    # The rows are mirrored into all four quarters, so that no cut is favoured by accident.
    x, y = (np.abs(problem.inputs[name].to_numpy()) + 0.02 for name in problem.inputs)
    rows = np.arange(len(x))
    source = rows // 4
    signs = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])[rows % 4]
    inputs = problem.inputs.assign(x=x[source] * signs[:, 0], y=y[source] * signs[:, 1])
    target = (signs.prod(axis=1) < 0) * 1.0
    labels = np.array(problem.classes, object)[target.astype(int)]
    problem = replace(
        problem, inputs=inputs, target=target, labels=labels, held_out=source % 4 == 0
    )
    fitted = slide_views.fit_cart(problem, max_depth=depth)
    gain = round(fitted.model.tree_.nodes["gain"][0] / len(problem.training_rows), 9)
    before = float(fitted.model.tree_.nodes["impurity"][0])
    presenter = growth_presenter(fitted)
    stopped_early = slide_views.fit_cart(problem, min_impurity_decrease=before / 100)
    optimal = fit_model(problem, OptimalTreeClassifier(max_depth=2))
    options = [number(before), number(before / 2), "0"]
    quiz = Quiz(
        slide_views.still_slide([slide_views.finished_picture(stopped_early, "XOR")]),
        "The class depends on both columns together. Three splits would get every row "
        f"right. Gini is now {number(before)}.",
        "How much does the best first split gain?",
        options,
        int(np.abs(np.array([before, before / 2, 0]) - gain).argmin()),
        "Wherever one cut falls, each side is still an even mix.",
    )
    text = (
        "A greedy search cannot see that a cut in the middle would pay off later, so it cuts "
        f"anywhere. At depth {depth} its held-out accuracy is "
        f"{slide_views.held_out_score(fitted)}. If each split must gain something, it stops at "
        f"{counted(stopped_early.model.get_n_leaves(), 'leaf', 'leaves')}. A search of whole trees "
        f"finds what it missed, and reaches {slide_views.held_out_score(optimal)} at depth 2."
    )
    pictures = chart_views.side_by_side(
        slide_views.regions_picture(presenter) | {"title": f"Greedy, depth {depth}"},
        slide_views.finished_picture(optimal, "Optimal tree, depth 2"),
    )
    return Slide(
        slide_views.with_panes(presenter, pictures),
        text,
        "Raise the depth until the greedy tree finds the pattern too.",
        quiz,
    )


def _diagonal(problem: Problem, leaves: int) -> Slide:
    """Show a diagonal border being approximated by a staircase."""
    fitted = slide_views.fit_cart(problem, max_leaf_nodes=leaves)
    presenter = growth_presenter(fitted)
    text = (
        "Each split looks at one column, so every boundary is horizontal or vertical. A diagonal "
        "has to be built as a staircase. With "
        f"{counted(fitted.model.get_n_leaves(), 'leaf', 'leaves')} the held-out accuracy is "
        f"{slide_views.held_out_score(fitted)}."
    )
    return Slide(
        slide_views.with_panes(presenter, slide_views.regions_picture(presenter)),
        text,
        "Add leaves. Which new column would let two leaves do the job?",
    )


def _outliers(problem: Problem, where: str) -> Slide:
    """Move one row far away, in its column or in its target, and count what changes."""
    rows = problem.training_rows
    x = problem.inputs["x"].to_numpy().copy()
    target = problem.target.copy()
    by_x = rows[np.argsort(x[rows])]
    clean = slide_views.fit_cart(problem, max_leaf_nodes=8)
    if where == _OUTLIERS[1]:
        x[by_x[-1]] *= 100
    if where == _OUTLIERS[2]:
        target[by_x[len(rows) // 2]] += 30 * target.std()
    with_outlier = replace(problem, inputs=problem.inputs.assign(x=x), target=target, labels=target)
    fitted = slide_views.fit_cart(with_outlier, max_leaf_nodes=8)
    shifts = fitted.model.predict(problem.inputs) - clean.model.predict(problem.inputs)
    changed = int((np.abs(shifts) > 1e-9).sum())
    changes = counted(changed, "prediction changes", "predictions change")
    text = {
        _OUTLIERS[0]: (
            "This is the fit without an outlier. Use the menu to move one row far away, either "
            "in the column x or in the target."
        ),
        _OUTLIERS[1]: (
            f"The largest x is now {number(x.max())}, off the chart, and {changes}. A split sees "
            "only the order of a column’s values."
        ),
        _OUTLIERS[2]: (
            f"One target is now {number(target.max())}, and {changes}. Its squared error is so "
            "large that the tree spends splits on that one row."
        ),
    }[where]
    presenter = growth_presenter(fitted)
    return Slide(
        slide_views.with_panes(presenter, slide_views.regions_picture(presenter)),
        text,
        "Put the outlier in each place, and watch the held-out error.",
    )


def _cost(_: Problem, __: None) -> Slide:
    """Time the growth of a whole tree on more and more rows, against n log n."""
    generator = np.random.default_rng(0)
    sizes = np.array(_TIMED_ROWS)
    seconds = []
    # An extra first fit loads the compiled code, and its time is not shown.
    for done, rows in enumerate((_TIMED_ROWS[0], *_TIMED_ROWS)):
        X = generator.random((rows, 10))
        started = time.thread_time()
        with progress.part(done, len(sizes) + 1):
            CARTRegressor(missing="learn").fit(X, X.sum(axis=1))
        seconds.append(time.thread_time() - started)
    measured = np.array(seconds[1:]) * 1000
    theory = sizes * np.log(sizes)
    lines = [
        chart_views.series("measured here", measured, palette.ACCENT),
        chart_views.series(
            "n log n", theory * measured[-1] / theory[-1], palette.NEUTRAL, dashed=True
        ),
    ]
    chart = chart_views.curves(
        "Milliseconds to grow a whole tree", "rows", sizes, lines, unfaded=True
    )
    captions = [
        (f"{rows:,} rows:", f"{number(milliseconds, 2)} ms, on 10 columns.")
        for rows, milliseconds in zip(sizes, measured, strict=True)
    ]
    stage = views.stage([chart], captions, [f"{rows:,} rows" for rows in sizes], verb="Play")
    growth = 1e7 * np.log(1e7) / (1e6 * np.log(1e6))
    text = (
        "Each level of a tree goes through all n rows, and a balanced tree has about log n "
        f"levels. So ten times the rows, from one million to ten, takes about {growth:.1f} times "
        "as long. Predicting a row takes only one question for each level."
    )
    picture = views.AnimatedView(
        views.playback(sizes, len(sizes) - 1, even=True), slide_views.NO_SCORES, stage
    )
    return Slide(picture, text, "Step through the sizes. How much longer do twice the rows take?")


LESSON = Lesson(
    "Weak points",
    [
        LessonStep(
            "A few rows can change the tree",
            "credit",
            _unstable,
            ("Variance",),
            StepControl("Random choice of rows", range(1, 9), 1),
            any_table,
        ),
        LessonStep(
            "Greedy search misses XOR",
            "xor",
            _xor,
            ("Greedy search",),
            StepControl("Depth", (2, 3, 4, 6, 8, 12), 2),
        ),
        LessonStep(
            "Diagonal boundaries",
            "diagonal",
            _diagonal,
            (),
            StepControl("Leaves", (2, 4, 8, 12, 16, 32), 8),
        ),
        LessonStep(
            "Outliers",
            "curve",
            _outliers,
            ("Outlier",),
            StepControl("Outlier", _OUTLIERS, _OUTLIERS[1]),
        ),
        LessonStep("How the time grows with the rows", "curve", _cost),
    ],
    "Grow",
    "xor",
    {"model": "cart", "max_depth": "2"},
)

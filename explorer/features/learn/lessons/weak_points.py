"""Where single trees are weak."""

import time
from collections import Counter
from dataclasses import replace

import numpy as np

from engine import CARTRegressor, progress
from engine.problem.problem import Fit, Problem
from engine.render import palette, views
from engine.render.wording import counted, number, percent
from explorer.features.compare.change_views import changed_rows, diff_study
from explorer.features.compare.tree_diff import diff_trees
from explorer.features.learn import slide_views
from explorer.features.learn.structure import Lesson, LessonStep, Quiz, Slide, StepControl, anything
from explorer.ui.presenters.tree_presenter import growth_presenter

_DROPPED = 0.05
_OUTLIERS = ("None", "In the column", "In the target")
_TIMED_ROWS = (2000, 4000, 8000, 16_000, 32_000)


def _unstable(problem: Problem, draw: int) -> Slide:
    whole, (X, y, weights) = (
        slide_views.cart(problem, max_depth=3, missing="learn"),
        problem.training_data,
    )
    dropped = np.random.default_rng(draw).permutation(len(y))[: max(1, round(_DROPPED * len(y)))]
    weights = np.where(np.isin(np.arange(len(y)), dropped), 0.0, weights)
    other = Fit(
        problem, type(whole.model)(**whole.model.get_params()).fit(X, y, weights), whole.features
    )
    changes = Counter(diff_trees(whole, other)[1].values())
    text = (
        f"The second tree lacks {len(dropped):,} of the {len(y):,} rows. Of its {changes.total()} "
        f"splits, {counted(changes.total() - changes['same'], 'differs', 'differ')}, and "
        f"{counted(changed_rows(whole, other).sum(), 'row gets', 'rows get')} another prediction. "
        "Two cuts are often nearly tied, and everything below depends on which wins."
    )
    study = diff_study(whole, other, ("", ""))
    for pane, title in zip(
        study.stage["panes"], ("All rows", f"{percent(_DROPPED)} fewer"), strict=True
    ):
        pane["title"] = title
    lead, key = study.stage["captions"][0]
    return Slide(
        slide_views.still(study.stage["panes"], lead, key.partition(" Both")[0]),
        text,
        "Drop other rows. Which splits never change?",
    )


def _xor(problem: Problem, depth: int) -> Slide:
    # Mirrored, so that the four quarters are exactly alike and no cut is favoured by chance.
    x, y = (np.abs(problem.inputs[name].to_numpy()) + 0.02 for name in problem.inputs)
    rows, quarter = np.arange(len(x)), np.arange(len(x)) // 4
    signs = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])[rows % 4]
    inputs = problem.inputs.assign(x=x[quarter] * signs[:, 0], y=y[quarter] * signs[:, 1])
    target = (signs.prod(axis=1) < 0) * 1.0
    labels = np.array(problem.classes, object)[target.astype(int)]
    problem = replace(
        problem, inputs=inputs, target=target, labels=labels, held_out=quarter % 4 == 0
    )
    fitted = slide_views.cart(problem, max_depth=depth)
    gain = round(fitted.model.tree_.nodes["gain"][0] / len(problem.training_rows), 9)
    before, presenter = float(fitted.model.tree_.nodes["impurity"][0]), growth_presenter(fitted)
    cautious = slide_views.cart(problem, min_impurity_decrease=before / 100)
    options = [number(before), number(before / 2), "0"]
    question = Quiz(
        slide_views.still([slide_views.finished_picture(cautious, "XOR")]),
        "The class depends on both columns together. Three splits would get every row "
        f"right. Gini is now {number(before)}.",
        "How much does the best first split gain?",
        options,
        int(np.abs(np.array([before, before / 2, 0]) - gain).argmin()),
        "Wherever one cut falls, each side is still an even mix.",
    )
    text = (
        "Greedy search cannot see that the middle would pay off later, so it cuts anywhere. At "
        f"depth {depth} its held-out accuracy is {slide_views.held_out(fitted)}. With a least gain "
        f"it stops at {counted(cautious.model.get_n_leaves(), 'leaf', 'leaves')}."
    )
    return Slide(
        slide_views.playing(presenter, slide_views.regions(presenter)),
        text,
        "Raise the depth until it stumbles on the pattern.",
        question,
    )


def _diagonal(problem: Problem, leaves: int) -> Slide:
    fitted = slide_views.cart(problem, max_leaf_nodes=leaves)
    presenter = growth_presenter(fitted)
    text = (
        "Each split looks at one column, so every border runs along an axis. A plain diagonal "
        f"has to be built as a staircase. With {fitted.model.get_n_leaves()} leaves the held-out "
        f"accuracy is {slide_views.held_out(fitted)}."
    )
    return Slide(
        slide_views.playing(presenter, slide_views.regions(presenter)),
        text,
        "Add leaves. What one new column would need only two?",
    )


def _outliers(problem: Problem, where: str) -> Slide:
    rows, x, target = (
        problem.training_rows,
        problem.inputs["x"].to_numpy().copy(),
        problem.target.copy(),
    )
    by_x, clean = rows[np.argsort(x[rows])], slide_views.cart(problem, max_leaf_nodes=8)
    if where == _OUTLIERS[1]:
        x[by_x[-1]] *= 100
    if where == _OUTLIERS[2]:
        target[by_x[len(rows) // 2]] += 30 * target.std()
    spoilt = replace(problem, inputs=problem.inputs.assign(x=x), target=target, labels=target)
    fitted = slide_views.cart(spoilt, max_leaf_nodes=8)
    changed = int(
        (
            np.abs(fitted.model.predict(problem.inputs) - clean.model.predict(problem.inputs))
            > 1e-9
        ).sum()
    )
    text = {
        _OUTLIERS[0]: (
            "This is the fit to clean rows. One row will now be moved far away, first in the "
            "column and then in the target."
        ),
        _OUTLIERS[1]: (
            f"The largest x is now {number(x.max())}, off the chart, and {changed} predictions "
            "change. A split sees only the order of a column’s values."
        ),
        _OUTLIERS[2]: (
            f"One target is now {number(target.max())}, and {changed} predictions change. "
            "Squared error makes that row worth whole splits, and it drags its leaf’s mean."
        ),
    }[where]
    presenter = growth_presenter(fitted)
    return Slide(
        slide_views.playing(presenter, slide_views.regions(presenter)),
        text,
        "Put the outlier in each place, and watch the held-out error.",
    )


def _cost(_: Problem, __: None) -> Slide:
    generator, seconds, sizes = np.random.default_rng(0), [], np.array(_TIMED_ROWS)
    for done, rows in enumerate(
        (_TIMED_ROWS[0], *_TIMED_ROWS)
    ):  # the first loads the compiled code
        X, began = generator.random((rows, 10)), time.thread_time()
        with progress.part(done, len(sizes) + 1):
            CARTRegressor(missing="learn").fit(X, X.sum(axis=1))
        seconds.append(time.thread_time() - began)
    measured, theory = np.array(seconds[1:]) * 1000, sizes * np.log(sizes)
    lines = [
        views.series("measured here", measured, palette.ACCENT),
        views.series("n log n", theory * measured[-1] / theory[-1], palette.NEUTRAL, dashed=True),
    ]
    chart = views.curves("Milliseconds to grow a whole tree", "rows", sizes, lines, whole=True)
    captions = [
        (f"{rows:,} rows:", f"{number(own, 2)} ms, on 10 columns.")
        for rows, own in zip(sizes, measured, strict=True)
    ]
    stage = views.stage([chart], captions, [f"{rows:,} rows" for rows in sizes], verb="Play")
    growth = 1e7 * np.log(1e7) / (1e6 * np.log(1e6))
    text = (
        "Each level of a tree goes through all n rows, and a balanced tree has about log n "
        f"levels. So ten times the rows, from one million to ten, takes about {growth:.1f} times "
        "as long. Predicting one row takes only one question a level."
    )
    study = views.AnimatedView(
        views.playback(sizes, len(sizes) - 1, even=True), slide_views.NO_SCORES, stage
    )
    return Slide(study, text, "Step through the sizes. What does doubling the rows do?")


LESSON = Lesson(
    "Weak points",
    [
        LessonStep(
            "A few rows, another tree",
            "credit",
            _unstable,
            ("Variance",),
            StepControl("Rows dropped, draw", range(1, 9), 1),
            anything,
        ),
        LessonStep(
            "Greedy search misses XOR",
            "xor",
            _xor,
            ("Greedy",),
            StepControl("Depth", (2, 3, 4, 6, 8, 12), 2),
        ),
        LessonStep(
            "Diagonal borders",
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
        LessonStep("What more rows cost", "curve", _cost),
    ],
    "Grow",
    "xor",
    {"model": "cart", "max_depth": "2"},
)

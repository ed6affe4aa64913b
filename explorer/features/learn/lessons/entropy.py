"""The lesson on entropy, information gain and gain ratio, on the play tennis table."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import stats

from engine import C45Classifier, ID3Classifier
from engine.data.reading.notes import quote
from engine.editing.edits import Edit, NamedSplit
from engine.evaluation.fitting import fit_with_steps
from engine.inspection.node_details import NodeDetails
from engine.problem.problem import Fit, Problem, fit_model
from engine.render import palette, views
from engine.render.tree_context import TreeContext
from engine.render.view_types import NumberTable
from engine.render.wording import counted
from explorer.features.learn import slide_views
from explorer.features.learn.structure import Lesson, LessonStep, Quiz, Slide, StepControl
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.split_arithmetic import split_arithmetic

_ID_COLUMN = "day"


class _ColumnScore(NamedTuple):
    """How well one column splits the root, with a branch for each of its levels."""

    gain: float
    split_information: float  # the entropy of the branches' sizes
    branches: int


def _root_details(fitted: Fit) -> NodeDetails:
    context = TreeContext(fitted, fitted.model.tree_)
    return NodeDetails(fitted, context.tree, context.assignments, 0)


def _column_scores(fitted: Fit) -> dict[str, _ColumnScore]:
    """Return each column's score at the root, by its name and with the best first."""
    root = _root_details(fitted)
    scores = {}
    for candidate in root.candidates:
        sizes = root.splitter.count_branches(root.samples, candidate)[0].weights
        name = fitted.model.schema_.columns[candidate.rule.column].name
        information = float(stats.entropy(sizes, base=2))
        scores[name] = _ColumnScore(candidate.gain / sizes.sum(), information, len(sizes))
    return scores


def _gain_table(fitted: Fit, highlighted: str) -> NumberTable:
    """Return each column's gain as a table, with the column `highlighted` in bold."""
    gains = {name: score.gain for name, score in _column_scores(fitted).items()}
    cells = [(name, f"{gain:.3f}") for name, gain in gains.items()]
    bars = [gain / max(gains.values()) for gain in gains.values()]
    return views.number_table(
        ("Column", "gain"), cells, bars=bars, highlighted=[list(gains).index(highlighted)]
    )


def _with_id_column(problem: Problem) -> Problem:
    days = [f"D{at:02}" for at in range(1, len(problem.target) + 1)]
    return replace(problem, inputs=problem.inputs.assign(**{_ID_COLUMN: days}))


def _entropy(problem: Problem, _: None) -> Slide:
    """Plot the entropy of every mix of the two classes."""
    rows = len(problem.target)
    yes = int((problem.target == problem.positive).sum())
    name = quote(problem.classes[problem.positive])
    counts = np.arange(rows + 1)
    bits = stats.entropy([counts, rows - counts], base=2)
    chart = chart_views.curves(
        "Entropy, in bits",
        f"days that are {name}",
        counts,
        [chart_views.series("entropy", bits, palette.ACCENT)],
        unfaded=True,
    )
    captions = [
        (f"{count} to {rows - count}:", f"{entropy:.3f} bits.")
        for count, entropy in zip(counts, bits, strict=True)
    ]
    stage = views.stage(
        [chart, slide_views.rows_sheet(problem, "The days")],
        captions,
        [f"{c} of {rows}" for c in counts],
        verb="Play",
    )
    text = (
        f"Tennis was played on {yes} of {rows} days. That mix has an entropy of {bits[yes]:.3f} "
        f"bits. Entropy is 0 when all days are alike, and {bits.max():.0f} for an even mix of two "
        "classes. With more classes it can be higher: an even mix of three has "
        f"{stats.entropy(np.ones(3), base=2):.3f}."
    )
    picture = views.AnimatedView(
        views.playback(counts, yes, even=True), slide_views.NO_SCORES, stage
    )
    return Slide(picture, text, "Drag along the curve to change the mix.")


def _gain(problem: Problem, column: str) -> Slide:
    """Split on the chosen column, and work out its information gain."""
    fitted = fit_model(problem, ID3Classifier(max_depth=1))
    root = _root_details(fitted)
    scores = _column_scores(fitted)
    candidate = root.candidates[list(scores).index(column)]
    edit = Edit((), "split", NamedSplit.of(candidate, fitted.model.schema_))
    stump = fit_with_steps(problem, ID3Classifier(max_depth=1), [edit])
    pane = slide_views.hand_made_tree_pane(stump)
    arithmetic = split_arithmetic(root, candidate, TreeContext(fitted, fitted.model.tree_).phrasing)
    sheet = views.sheet(
        "The arithmetic",
        [[views.equations(*arithmetic.lines, arithmetic.result), _gain_table(fitted, column)]],
    )
    best = next(iter(scores))
    text = (
        "ID3 gives each value of a column its own branch. The gain is how much the entropy "
        f"falls. Splitting on {quote(column)} gains {scores[column].gain:.3f} bits. The column "
        f"that gains most, {quote(best)}, becomes the root."
    )
    return Slide(
        slide_views.still_slide([pane, sheet]), text, "Split on each of the other columns."
    )


def _id_column(problem: Problem, _: None) -> Slide:
    """Show that a column which only numbers the rows gains most."""
    numbered = _with_id_column(problem)
    fitted = fit_model(numbered, ID3Classifier(max_depth=1))
    scores = _column_scores(fitted)
    best = next(iter(scores))
    options = [*list(problem.inputs)[:1], "humidity", _ID_COLUMN]
    quiz = Quiz(
        slide_views.still_slide([slide_views.rows_sheet(numbered, "The days, with an ID")]),
        f"Now the table gets one more column, {quote(_ID_COLUMN)}, which only numbers the rows.",
        "Which column gains most?",
        options,
        options.index(best),
        f"Each of its {scores[best].branches} branches holds one row, and one row is always pure.",
    )
    text = (
        f"The ID gains all {scores[best].gain:.3f} bits, yet it cannot predict a new day. Gain "
        "favours columns with many values, and an ID is the extreme case."
    )
    sheet = views.sheet("Gains", [[_gain_table(fitted, best)]])
    return Slide(
        slide_views.still_slide([slide_views.tree_pane(fitted), sheet]),
        text,
        "Drag the tree sideways. Which leaf would a new day reach?",
        quiz,
    )


def _gain_ratio(problem: Problem, least: int) -> Slide:
    """Show how C4.5's gain ratio and its `least` size of a branch deal with an ID column."""
    numbered = _with_id_column(problem)
    scores = _column_scores(fit_model(numbered, ID3Classifier(max_depth=1)))
    ratios = {name: gain / information for name, (gain, information, _) in scores.items()}
    fitted = fit_model(numbered, C45Classifier(min_samples_leaf=least, prune=False))
    root = fitted.model.schema_.columns[fitted.model.tree_.split_column(0)].name
    cells = [
        (name, f"{gain:.3f}", f"{information:.2f}", f"{ratios[name]:.3f}")
        for name, (gain, information, _) in scores.items()
    ]
    headings = "Column", "gain", "divisor", "ratio"
    table = views.number_table(headings, cells, highlighted=[list(scores).index(root)])
    sheet = views.sheet("Gain ratios", [[table]])
    runner_up = max((name for name in ratios if name != _ID_COLUMN), key=ratios.__getitem__)
    outcome = "still beats" if ratios[_ID_COLUMN] > ratios[runner_up] else "falls below"
    text = (
        f"C4.5’s gain ratio lowers the ID’s score from {scores[_ID_COLUMN].gain:.3f} to "
        f"{ratios[_ID_COLUMN]:.3f}, which here {outcome} the {ratios[runner_up]:.3f} of "
        f"{quote(runner_up)}. So C4.5 also requires two branches of a minimum size. With at least "
        f"{counted(least, 'row')} in each, its root is {quote(root)}."
    )
    return Slide(
        slide_views.still_slide([slide_views.tree_pane(fitted), sheet]),
        text,
        "Lower the branch size to 1.",
    )


LESSON = Lesson(
    "Entropy, gain and gain ratio",
    [
        LessonStep(
            "Entropy measures how mixed the classes are", "play_tennis", _entropy, ("Entropy",)
        ),
        LessonStep(
            "Gain is the fall in entropy",
            "play_tennis",
            _gain,
            ("Gain", "Level"),
            StepControl("Split on", ("outlook", "temperature", "humidity", "wind"), "outlook"),
            stage="other algorithms",
        ),
        LessonStep("An ID column fools gain", "play_tennis", _id_column, stage="other algorithms"),
        LessonStep(
            "Gain ratio",
            "play_tennis",
            _gain_ratio,
            ("Gain ratio",),
            StepControl("Branch size", (1, 2, 3), 2),
            stage="other algorithms",
        ),
    ],
    "Grow",
    "play_tennis",
    {"model": "id3", "node": "0"},
)

"""Entropy, gain and gain ratio, on play tennis."""

from dataclasses import replace

import numpy as np
from scipy import stats

from engine import C45Classifier, ID3Classifier
from engine.editing.edits import Edit
from engine.editing.edits import NamedSplit as Asked
from engine.evaluation.experiment import fit_with_steps
from engine.inspection.node_details import NodeDetails
from engine.problem.problem import Fit, Problem, fit_model
from engine.render import palette, views
from engine.render.scene import Json
from engine.render.tree_context import TreeContext
from engine.render.wording import counted, quoted
from explorer.features.learn import slide_views
from explorer.features.learn.structure import Lesson, LessonStep, Quiz, Slide, StepControl
from explorer.ui.presenters.split_arithmetic import split_arithmetic

_ID = "day"


def _root(fitted: Fit) -> NodeDetails:
    context = TreeContext(fitted, fitted.model.tree_)
    return NodeDetails(fitted, context.tree, context.assignments, 0)


def _ratings(fitted: Fit) -> dict[str, tuple[float, float, int]]:
    """By column, the best first: its gain, the entropy of its branches' sizes, and their number."""
    study, found = _root(fitted), {}
    for candidate in study.candidates:
        sizes = study.splitter.count_branches(study.samples, candidate)[0].weights
        name = fitted.model.schema_.columns[candidate.rule.column].name
        found[name] = candidate.gain / sizes.sum(), float(stats.entropy(sizes, base=2)), len(sizes)
    return found


def _gains(fitted: Fit, stressed: str) -> Json:
    gains = {name: own[0] for name, own in _ratings(fitted).items()}
    cells, bars = (
        [(name, f"{gain:.3f}") for name, gain in gains.items()],
        [g / max(gains.values()) for g in gains.values()],
    )
    return views.number_table(
        ("Column", "gain"), cells, bars=bars, stressed=[list(gains).index(stressed)]
    )


def _numbered(problem: Problem) -> Problem:
    days = [f"D{at:02}" for at in range(1, len(problem.target) + 1)]
    return replace(problem, inputs=problem.inputs.assign(**{_ID: days}))


def _entropy(problem: Problem, _: None) -> Slide:
    rows, yes = len(problem.target), int((problem.target == problem.positive).sum())
    counts, name = np.arange(rows + 1), quoted(problem.classes[problem.positive])
    bits = stats.entropy([counts, rows - counts], base=2)
    chart = views.curves(
        "Entropy, in bits",
        f"days that are {name}",
        counts,
        [views.series("entropy", bits, palette.ACCENT)],
        whole=True,
    )
    captions = [
        (f"{count} to {rows - count}:", f"{own:.3f} bits.")
        for count, own in zip(counts, bits, strict=True)
    ]
    stage = views.stage(
        [chart, slide_views.rows_sheet(problem, "The days")],
        captions,
        [f"{c} of {rows}" for c in counts],
        verb="Play",
    )
    text = (
        f"Tennis was played on {yes} of {rows} days, an entropy of {bits[yes]:.3f} bits. It is 0 "
        f"when all days agree, and {bits.max():.0f} for an even mix of two classes. More classes "
        f"can go higher: an even mix of three has {stats.entropy(np.ones(3), base=2):.3f}."
    )
    study = views.AnimatedView(views.playback(counts, yes, even=True), slide_views.NO_SCORES, stage)
    return Slide(study, text, "Drag along the curve to change the mix.")


def _gain(problem: Problem, column: str) -> Slide:
    fitted = fit_model(problem, ID3Classifier(max_depth=1))
    study, ratings = _root(fitted), _ratings(fitted)
    candidate = study.candidates[list(ratings).index(column)]
    edit = Edit((), "split", Asked.of(candidate, fitted.model.schema_))
    stump = fit_with_steps(problem, ID3Classifier(max_depth=1), [edit])
    pane = slide_views.tree_pane(stump)
    pane["scene"]["nodes"][0].pop("mark")
    worked = split_arithmetic(study, candidate, TreeContext(fitted, fitted.model.tree_).phrasing)
    sheet = views.sheet(
        "The arithmetic", [[views.equations(*worked.lines, worked.result), _gains(fitted, column)]]
    )
    best = next(iter(ratings))
    text = (
        "ID3 gives each level a branch, and measures the entropy that is left. Splitting on "
        f"{quoted(column)} gains {ratings[column][0]:.3f} bits. {quoted(best)} gains most, "
        f"so it becomes the root."
    )
    return Slide(slide_views.still([pane, sheet]), text, "Split on each of the other columns.")


def _fooled(problem: Problem, _: None) -> Slide:
    numbered = _numbered(problem)
    fitted = fit_model(numbered, ID3Classifier(max_depth=1))
    ratings = _ratings(fitted)
    best, options = next(iter(ratings)), [*list(problem.inputs)[:1], "humidity", _ID]
    question = Quiz(
        slide_views.still([slide_views.rows_sheet(numbered, "The days, with an ID")]),
        f"Now the table gets one more column, {quoted(_ID)}, which merely numbers the rows.",
        "Which column gains most?",
        options,
        options.index(best),
        f"Each of its {ratings[best][2]} branches holds one row, and one row is always pure.",
    )
    text = (
        f"It gains all {ratings[best][0]:.3f} bits, and says nothing about tomorrow. Gain favours "
        "columns with many values, and an ID is the extreme case."
    )
    sheet = views.sheet("Gains", [[_gains(fitted, best)]])
    return Slide(
        slide_views.still([slide_views.tree_pane(fitted), sheet]),
        text,
        "Drag the tree sideways. Which leaf would a new day reach?",
        question,
    )


def _ratio(problem: Problem, least: int) -> Slide:
    numbered = _numbered(problem)
    ratings = _ratings(fit_model(numbered, ID3Classifier(max_depth=1)))
    ratios = {name: gain / spread for name, (gain, spread, _) in ratings.items()}
    fitted = fit_model(numbered, C45Classifier(min_samples_leaf=least, prune=False))
    root = fitted.model.schema_.columns[fitted.model.tree_.split_column(0)].name
    cells = [
        (name, f"{gain:.3f}", f"{spread:.2f}", f"{ratios[name]:.3f}")
        for name, (gain, spread, _) in ratings.items()
    ]
    sheet = views.sheet(
        "Gain ratios",
        [
            [
                views.number_table(
                    ("Column", "gain", "÷ by", "ratio"), cells, stressed=[list(ratings).index(root)]
                )
            ]
        ],
    )
    rival = max((name for name in ratios if name != _ID), key=ratios.__getitem__)
    outcome = "still beats" if ratios[_ID] > ratios[rival] else "falls below"
    text = (
        f"C4.5’s gain ratio cuts the ID’s {ratings[_ID][0]:.3f} to {ratios[_ID]:.3f}, which here "
        f"{outcome} the {ratios[rival]:.3f} of {quoted(rival)}. So C4.5 also asks for two "
        f"branches of some size. With at least {counted(least, 'row')} in each, its root is "
        f"{quoted(root)}."
    )
    return Slide(
        slide_views.still([slide_views.tree_pane(fitted), sheet]),
        text,
        "Lower the branch size to 1.",
    )


LESSON = Lesson(
    "Entropy, gain and gain ratio",
    [
        LessonStep("Entropy measures a mix", "play_tennis", _entropy, ("Entropy",)),
        LessonStep(
            "Gain is entropy removed",
            "play_tennis",
            _gain,
            ("Gain", "Level"),
            StepControl("Split on", ("outlook", "temperature", "humidity", "wind"), "outlook"),
            stage="other algorithms",
        ),
        LessonStep("An ID column fools gain", "play_tennis", _fooled, stage="other algorithms"),
        LessonStep(
            "Gain ratio",
            "play_tennis",
            _ratio,
            ("Gain ratio",),
            StepControl("Branch size", (1, 2, 3), 2),
            stage="other algorithms",
        ),
    ],
    "Grow",
    "play_tennis",
    {"model": "id3", "node": "0"},
)

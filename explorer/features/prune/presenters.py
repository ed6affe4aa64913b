"""The views of a tree being pruned, with one function for each kind of pruning.

`cost_complexity_presenter` raises the complexity penalty step by step, `early_stopping_presenter`
compares that with stopping early, and `bottom_up_presenter` compares each branch with a leaf.
"""

from dataclasses import dataclass, replace

import numpy as np

from engine import progress
from engine.editing.steps import Pruning, prune_bottom_up
from engine.evaluation.scoring import tree_scores
from engine.evaluation.validated_path import ValidatedPath
from engine.native.arrays import Floats
from engine.problem.problem import Fit, Problem, scored_by_accuracy
from engine.render import palette, views
from engine.render.tree_context import TreeContext
from engine.render.tree_growth import no_split_headline
from engine.render.view_types import CanvasPane, Caption, Score
from engine.render.wording import counted, isolated, number, percent
from engine.statistics.measures import RMSE
from engine.tree import timeline
from engine.tree.reduced_error import PruningDecisions
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.chart_types import CurveSeries, TableRow, TableView
from explorer.ui.presenters.pruning_text import penalty_symbol
from explorer.ui.presenters.tree_presenter import TreePresenter


@dataclass(frozen=True)
class PruningChoice:
    """A pruned tree that the visitor can make the current one."""

    label: str  # it completes "Use …" on the button
    step: int
    pruning: Pruning


@dataclass(frozen=True, eq=False)
class PruningPresenter:
    """The views of one kind of pruning, and the trees that it recommends."""

    tree: TreePresenter
    picks: list[PruningChoice]
    table: TableView | None = None  # None where two trees fill the page
    sizing: ValidatedPath | None = None  # given if the tree of any step may be chosen


def pruning_at(path: ValidatedPath, step: int, draft: Pruning) -> Pruning:
    """Return the pruning that gives the tree at a step of the path. Step 0 is the whole tree."""
    return replace(draft, method=path.method, value=float(path.alphas[step]) if step else None)


def cost_complexity_presenter(fit: Fit, path: ValidatedPath, draft: Pruning) -> PruningPresenter:
    """Show cost-complexity pruning, with a step for each penalty at which the tree shrinks."""
    problem = fit.problem
    context = TreeContext(fit, fit.model.tree_)
    steps = path.timeline
    leaves = steps.leaf_counts
    error = context.errors(steps)
    lowest, simplest = path.validated.minimum, path.validated.one_standard_error
    tags = {"best": lowest, "recommended": simplest}
    label = f"the tree of {_leaves(leaves[simplest])}"
    choice = PruningChoice(label, simplest, pruning_at(path, simplest, draft))
    lines = [
        _validated_series("cross-validated", path, palette.SECOND_ACCENT),
        *chart_views.held_out_and_training(error),
    ]
    chart = chart_views.error_curves(
        problem,
        "leaves",
        leaves,
        lines,
        log=bool(leaves[0] > 8),
        tall=True,
        unfaded=True,
        rings=[
            (lowest, 0, "The best cross-validated score"),
            (simplest, 0, "The smallest tree within one standard error of the best"),
        ],
        level=("about as good", float(path.high[lowest])),
    )
    title, sentence = _path_finding(problem, path) if steps.last else no_split_headline(context)
    presenter = TreePresenter(
        context,
        steps,
        views.playback(leaves, simplest),
        views.headline(title, sentence, views.scores(problem, error, "leaves", leaves)),
        views.stage(
            [{"scene": context.scene(steps)}],
            _path_captions(context, path),
            _penalty_marks(path),
            verb="Prune",
            action="Use this size instead",
        ),
        chart,
    )
    table = _path_table(problem, path, error.training, tags)
    return PruningPresenter(presenter, [choice] if steps.last else [], table, path)


def opened_at(presenter: PruningPresenter, step: int) -> PruningPresenter:
    """Return the views of cost-complexity pruning, opened at a step that the visitor has chosen."""
    tree = presenter.tree
    if step == tree.playback.start:
        return presenter
    chosen, recommended = tree.timeline.leaf_counts[[step, tree.playback.start]]
    headline = tree.headline | {
        "title": f"You chose the tree of {_leaves(chosen)}",
        "sentence": f"The simplest tree that is about as good as the best has {recommended:,}.",
    }
    playback = replace(tree.playback, start=step)
    return replace(presenter, tree=replace(tree, playback=playback, headline=headline))


def _leaves(count: float) -> str:
    return counted(count, "leaf", "leaves")


def _split_name(context: TreeContext, node: int) -> str:
    """Name a split by its size and its column, such as "120 rows on age"."""
    return f"{context.rows_text(node)} on {isolated(context.column_name(node))}"


def _penalty_marks(path: ValidatedPath) -> list[str]:
    """Name each step of the path by its complexity penalty."""
    symbol = penalty_symbol(path.method)
    later = [
        f"{symbol} = {number(alpha)}" if alpha else f"{symbol} above 0" for alpha in path.alphas[1:]
    ]
    return [f"{symbol} = 0", *later]


def _validated_series(name: str, path: ValidatedPath, color: str) -> CurveSeries:
    return chart_views.series(name, path.error, color, low=path.low, high=path.high)


def _path_table(
    problem: Problem, path: ValidatedPath, training_error: Floats, tags: dict[str, int]
) -> TableView:
    """Return rpart's table of the path, from the root to the whole tree. `tags` name some steps."""
    rows: list[TableRow] = []
    leaves = path.timeline.leaf_counts
    is_share = views.error_name(problem) == "error"
    for step in progress.with_checkpoints(range(path.timeline.last, -1, -1)):
        standard_error = (path.high[step] - path.low[step]) / 2
        cells = [
            number(path.alphas[step]) if step else "whole",
            f"{leaves[step]:,}",
            views.error_text(problem, training_error[step]),
            views.error_text(problem, path.error[step]),
            percent(standard_error, 1) if is_share else number(standard_error, 2),
        ]
        tag = ", ".join(name for name, at in tags.items() if at == step)
        rows.append({"step": step, "cells": cells, "tag": tag})
    headings = penalty_symbol(path.method), "Leaves", "Training", "CV", "± SE"
    measure = views.error_name(problem)
    note = f"The {measure} in training, and by {path.folds}-fold cross-validation (CV)."
    return chart_views.table(headings, rows, note=note)


def _path_captions(context: TreeContext, path: ValidatedPath) -> list[Caption]:
    """Say for each step of the path which branches it cuts."""
    steps = path.timeline
    leaves = steps.leaf_counts
    marks = _penalty_marks(path)
    symbol = penalty_symbol(path.method)
    opening = f"The tree as grown. Raise {symbol}, the complexity penalty, to cut weak branches."
    captions = [(f"{marks[0]}.", opening)]
    # The branches that a step cuts are the nodes that become leaves at that step.
    cut = np.flatnonzero((steps.leaf_from > 0) & (steps.leaf_from < steps.leaf_until))
    cut = cut[np.argsort(steps.leaf_from[cut], kind="stable")]
    by_step = np.split(cut, np.searchsorted(steps.leaf_from[cut], np.arange(2, steps.last + 1)))
    for step, nodes in zip(range(1, steps.last + 1), by_step, strict=False):
        if len(nodes) > 1:
            reason = f"{len(nodes)} equally weak branches are cut"
        else:
            reason = f"The split of {_split_name(context, int(nodes[0]))} is cut"
        sizes = f"{leaves[step - 1]:,} leaves become {leaves[step]:,}"
        captions.append((f"{marks[step]}.", f"{reason}: {sizes}."))
    return captions


def _path_finding(problem: Problem, path: ValidatedPath) -> tuple[str, str]:
    """Return a title and a sentence about the sizes that cross-validation prefers."""
    leaves = path.timeline.leaf_counts
    lowest, simplest = path.validated.minimum, path.validated.one_standard_error
    measure = views.score_name(problem)
    whole, best, simple = views.score_texts(problem, path.error[[0, lowest, simplest]])
    sentence = f"Its cross-validated {measure} is {simple}"
    if simplest == lowest:
        title = f"The best tree has {_leaves(leaves[lowest])}"
    else:
        title = f"Simplest tree that is about as good: {_leaves(leaves[simplest])}"
        sentence += f". The best is {best}, with {_leaves(leaves[lowest])}"
    if lowest:
        sentence += f". All {leaves[0]:,} leaves give {whole}"
    return title, f"{sentence}."


def early_stopping_presenter(
    fit: Fit, early: ValidatedPath, late: ValidatedPath, draft: Pruning
) -> PruningPresenter:
    """Show stopping early beside pruning afterwards, at the same complexity penalties.

    To stop `early`, each split must be worth the penalty by itself. To prune `late`, its whole
    branch must be.
    """
    problem = fit.problem
    context = TreeContext(fit, fit.model.tree_)
    methods = (
        (
            "Stop early",
            "stopped",
            "each split must be worth the penalty",
            early,
            palette.SECOND_ACCENT,
        ),
        ("Prune afterwards", "pruned", "each branch must be worth it", late, palette.ACCENT),
    )
    panes: list[CanvasPane] = []
    scores: list[Score] = []
    lines = []
    choices = []
    for name, adjective, rule, path, color in methods:
        steps = path.timeline
        scene = context.scene(steps)
        panes.append({"scene": scene, "title": name, "subtitle": rule, "color": color})
        lines.append(_validated_series(name.lower(), path, color))
        held_out = views.scores(problem, context.errors(steps), "", [])[0]
        scores.append(held_out | {"label": f"held-out, {adjective}", "primary": False})
        best = path.validated.minimum
        label = f"the {adjective} tree of {_leaves(steps.leaf_counts[best])}"
        choices.append(PruningChoice(label, best, pruning_at(path, best, draft)))
    scores.append(views.baseline_score(problem))

    marks = _penalty_marks(late)
    stopped, pruned = early.timeline.leaf_counts, late.timeline.leaf_counts
    captions = [
        (f"{mark}.", _size_comparison(few, many))
        for mark, few, many in zip(marks, stopped.tolist(), pruned.tolist(), strict=True)
    ]
    # A penalty of zero has no place on a log scale, so it is drawn just before the smallest other.
    smallest = late.alphas[late.alphas > 0].min(initial=1.0)
    alphas = np.maximum(late.alphas, smallest / 2)
    rings = [(choice.step, line, "The best score") for line, choice in enumerate(choices)]
    chart = chart_views.error_curves(
        problem, "α", alphas, lines, log=True, wide=True, unfaded=True, rings=rings
    )
    chart["title"] = f"Cross-validated {views.error_name(problem)}"
    if late.timeline.last:
        title, sentence = _early_stopping_finding(problem, early, late)
    else:
        title, sentence = no_split_headline(context)
    presenter = TreePresenter(
        context,
        late.timeline,
        views.playback(stopped + pruned, late.validated.minimum),
        views.headline(title, sentence, scores),
        views.stage(panes, captions, marks, verb="Prune", aside=chart),
        chart,
    )
    return PruningPresenter(presenter, choices if late.timeline.last else [])


def _size_comparison(stopped_leaves: int, pruned_leaves: int) -> str:
    """Say how many leaves each method keeps at one penalty."""
    if stopped_leaves == pruned_leaves:
        return f"Both keep {_leaves(stopped_leaves)}."
    return (
        f"Stopping early keeps {_leaves(stopped_leaves)}, and pruning {pruned_leaves:,}: a weak "
        "split stays if the splits below it make up for it."
    )


def _early_stopping_finding(
    problem: Problem, early: ValidatedPath, late: ValidatedPath
) -> tuple[str, str]:
    """Return a title and a sentence that compare the two methods, each at its best penalty."""

    def at_best(path: ValidatedPath) -> str:
        best = path.validated.minimum
        error = views.error_text(problem, path.error[best])
        return f"{error} with {_leaves(path.timeline.leaf_counts[best])}"

    difference = early.error.min() - late.error.min()
    if abs(difference) <= (late.high - late.error)[late.validated.minimum]:
        title = "Stopping early and pruning do about equally well"
    elif difference > 0:
        title = "Pruning afterwards does better here"
    else:
        title = "Stopping early does better here"
    measure = views.error_name(problem)
    sentence = (
        f"The best {measure} is {at_best(early)} when stopping, {at_best(late)} when pruning."
    )
    return title, sentence


def bottom_up_presenter(fit: Fit, pruning: Pruning) -> PruningPresenter:
    """Show reduced-error or pessimistic pruning, with a step for each branch that is compared."""
    # Both methods count errors, so the chart does too, even if the headline has the AUC.
    problem = scored_by_accuracy(fit.problem)
    decisions = prune_bottom_up(fit, pruning)
    context = TreeContext(fit, decisions.tree)
    order = decisions.order
    compared_at = np.zeros(len(context.tree), np.int64)
    compared_at[order] = np.arange(1, len(order) + 1)
    cut_at = np.where(decisions.cut, compared_at, timeline.NEVER)
    steps = timeline.cutting(context.tree, cut_at, len(order))
    leaves = steps.leaf_counts
    error = tree_scores(problem, context.tree, context.assignments, context.tree.value, steps).error
    scores = views.scores(fit.problem, context.errors(steps), "leaves", leaves)
    scene = context.scene(steps)
    for node in order.tolist():
        scene["nodes"][node]["comparedAt"] = int(compared_at[node])

    # Pessimistic pruning has no validation rows, and estimates its errors from the training rows.
    is_pessimistic = problem.validation is None
    is_scored = problem.in_training if problem.validation is None else problem.validation
    total_weight = problem.fitting_weights[is_scored].sum()
    pruning_error = problem.measure.of_sums(steps.over_leaves(decisions.as_leaf), total_weight)
    error_name = "estimated" if is_pessimistic else "validation"
    errors_name = f"{error_name} {'squared errors' if problem.measure == RMSE else 'errors'}"

    if is_pessimistic:
        opening = _pessimistic_opening(decisions)
    else:
        others = counted(is_scored.sum(), "other")
        opening = f"It was grown on {context.rows_text(0)}, and is tested on {others}."
    captions = [("The whole tree.", opening)]
    rows = []
    for step, node in enumerate(order.tolist(), 1):
        caption, row = _comparison(context, decisions, node, errors_name)
        captions.append(caption)
        rows.append(row | {"step": step})

    first_error = pruning_error[0]
    if decisions.raised:
        # The tree of the first step already has its subtrees raised, so score it without them.
        unraised = prune_bottom_up(fit, replace(pruning, may_raise=False))
        first_error = unraised.as_leaf[unraised.tree.is_leaf].sum() / total_weight
    if steps.last:
        method = "Pessimistic pruning" if is_pessimistic else "Reduced-error pruning"
        title = f"{method} keeps {leaves[-1]:,} of {fit.model.get_n_leaves():,} leaves"
        before, after = (views.error_text(problem, e) for e in (first_error, pruning_error[-1]))
        sentence = f"The {error_name} error goes from {before} to {after}."
    else:
        title, sentence = no_split_headline(context)

    step_numbers = np.arange(steps.last + 1)
    marks = [f"branch {step:,} of {steps.last:,}" for step in range(steps.last + 1)]
    lines = [
        chart_views.series(error_name, pruning_error, palette.SECOND_ACCENT),
        *chart_views.held_out_and_training(error),
    ]
    presenter = TreePresenter(
        context,
        steps,
        views.playback(step_numbers, steps.last, even=True),
        views.headline(title, sentence, scores),
        views.stage([{"scene": scene}], captions, marks, verb="Prune"),
        chart_views.error_curves(problem, "branches compared", step_numbers, lines),
    )
    choice = PruningChoice(f"the tree of {_leaves(leaves[-1])}", steps.last, pruning)
    note = f"The {errors_name} of each branch, and of a leaf in its place."
    table = chart_views.table(("Split on", "Branch", "Leaf", ""), rows, note=note)
    return PruningPresenter(presenter, [choice] if steps.last else [], table)


def _pessimistic_opening(decisions: PruningDecisions) -> str:
    """Return the caption of pessimistic pruning's first step."""
    opening = "Each leaf’s errors are taken at their upper bound, which is wide for small leaves."
    if raised := len(decisions.raised):
        opening += (
            f" It is drawn with {counted(raised, 'subtree')} already raised, and without the "
            "branches that were cut from them before."
        )
    return opening


def _comparison(
    context: TreeContext, decisions: PruningDecisions, node: int, errors_name: str
) -> tuple[Caption, TableRow]:
    """Return the caption and the table's row for the comparison of one branch with a leaf."""
    branch, leaf = number(decisions.as_branch[node], 4), number(decisions.as_leaf[node], 4)
    outcome = "Cut" if decisions.cut[node] else "Kept"
    split = _split_name(context, node)
    text = f"{split}: the branch has {branch} {errors_name}, and a leaf {leaf}."
    if raising := decisions.raised.get(node):
        former = isolated(context.fit.model.schema_.columns[raising.column].name)
        change = f"{number(raising.errors_before, 4)} to {number(raising.errors_after, 4)}"
        text += f" Raised in place of a split on {former}, it took them from {change}."
    row: TableRow = {"cells": [context.column_name(node), branch, leaf, outcome.lower()]}
    return (f"{outcome}.", text), row

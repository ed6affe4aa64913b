"""A tree being pruned: at a rising price, against stopping early, or branch by branch."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from engine.editing.steps import Pruning, prune_bottom_up
from engine.evaluation.validated_path import ValidatedPath
from engine.native.arrays import Ints
from engine.problem.problem import Fit, Problem
from engine.render import palette, views
from engine.render.scene import Json
from engine.render.tree_context import TreeContext
from engine.render.wording import counted, isolated, number, percent
from engine.tree import timeline
from engine.tree.reduced_error import PruningDecisions
from explorer.ui.presenters.tree_presenter import TreePresenter, no_split_headline

_LOWEST, _WITHIN_ONE = "Minimum", "One SE"


@dataclass(frozen=True)
class PruningChoice:
    """A tree that the visitor may make the current one."""

    label: str
    help: str
    step: int
    pruning: Pruning


@dataclass(frozen=True, eq=False)
class PruningPresenter:
    tree: TreePresenter
    picks: list[PruningChoice]
    table: Json | None = None  # None where two trees fill the page
    sizing: ValidatedPath | None = None  # if any step may be picked


def pruning_text(pruning: Pruning) -> str:
    """Completes "The tree is ..."."""
    value = pruning.value
    if value is None:
        return "grown whole"
    if pruning.method == "reduced error":
        return f"pruned on a validation part of {percent(value)}"
    if pruning.method == "pessimistic":
        return f"pruned pessimistically at confidence {value:g}"
    verb = "stopped early" if pruning.method == "early" else "pruned"
    return f"{verb} at {_symbol(pruning.method)} = {number(value)}"


def pruning_at(sizing: ValidatedPath, step: int, draft: Pruning) -> Pruning:
    return replace(draft, method=sizing.method, value=float(sizing.alphas[step]) if step else None)


def _symbol(method: str) -> str:
    return "cp" if method == "errors" else "α"


def _leaves(count: float) -> str:
    return counted(count, "leaf", "leaves")


def _price_marks(sizing: ValidatedPath) -> list[str]:
    symbol = _symbol(sizing.method)
    later = [
        f"{symbol} = {number(price)}" if price else f"{symbol} above 0"
        for price in sizing.alphas[1:]
    ]
    return [f"{symbol} = 0", *later]


def _validated_series(name: str, sizing: ValidatedPath, color: str) -> Json:
    return views.series(name, sizing.error, color, low=sizing.low, high=sizing.high)


def cost_complexity_presenter(fit: Fit, sizing: ValidatedPath, draft: Pruning) -> PruningPresenter:
    context, problem, steps = TreeContext(fit, fit.model.tree_), fit.problem, sizing.timeline
    leaves, error, marks = steps.leaf_counts, context.errors(steps), _price_marks(sizing)
    lowest, simplest = sizing.validated.minimum, sizing.validated.one_standard_error
    helps = {
        _LOWEST: (lowest, "The lowest cross-validated error"),
        _WITHIN_ONE: (simplest, "The smallest tree within one standard error of the lowest"),
    }
    picks = [
        PruningChoice(
            f"{name}: {_leaves(leaves[step])}", help, step, pruning_at(sizing, step, draft)
        )
        for name, (step, help) in helps.items()
    ]
    lines = [
        _validated_series("cross-validated", sizing, palette.SECOND_ACCENT),
        *views.held_out_and_training(error),
    ]
    chart = views.error_curves(
        problem,
        "leaves",
        leaves,
        lines,
        log=bool(leaves[0] > 8),
        tall=True,
        whole=True,
        rings=[(pick.step, 0, pick.help) for pick in picks],
        level=float(sizing.high[lowest]),
    )
    words = _price_finding(problem, sizing, leaves) if steps.last else no_split_headline(context)
    pane = {"scene": context.scene(steps)}
    presenter = TreePresenter(
        context,
        steps,
        views.playback(leaves, 0),
        views.headline(*words, views.scores(problem, error, "leaves", leaves)),
        views.stage(
            [pane],
            _price_captions(context, sizing, marks),
            marks,
            verb="Prune",
            offer="Use this tree",
        ),
        chart,
    )
    rows = []
    for step in range(steps.last, -1, -1):
        spread = (sizing.high[step] - sizing.low[step]) / 2
        cells = [
            number(sizing.alphas[step]) if step else "whole",
            f"{leaves[step]:,}",
            views.error_text(problem, error.training[step]),
            views.error_text(problem, sizing.error[step]),
            views.error_text(problem, spread),
        ]
        tag = ", ".join(name for name, (at, _) in helps.items() if at == step)
        rows.append({"step": step, "cells": cells, "tag": tag})
    headings = _symbol(sizing.method), "Leaves", "Training", "CV", "± SE"
    measure = "Rows misclassified" if problem.classes else "RMSE"
    note = f"{measure}, in training and by {sizing.folds}-fold cross-validation (CV)."
    return PruningPresenter(
        presenter, picks if steps.last else [], views.table(headings, rows, note=note), sizing
    )


def _price_captions(
    context: TreeContext, sizing: ValidatedPath, marks: list[str]
) -> list[tuple[str, str]]:
    steps, symbol = sizing.timeline, _symbol(sizing.method)
    leaves = steps.leaf_counts
    opening = f"The tree as grown. Raise {symbol}, the price of a leaf, to cut weak branches."
    captions = [(f"{marks[0]}.", opening)]
    # A step's own cuts are the nodes that it turns into leaves.
    cut = np.flatnonzero((steps.leaf_from > 0) & (steps.leaf_from < steps.leaf_until))
    cut = cut[np.argsort(steps.leaf_from[cut], kind="stable")]
    by_step = np.split(cut, np.searchsorted(steps.leaf_from[cut], np.arange(2, steps.last + 1)))
    for step, nodes in zip(range(1, steps.last + 1), by_step, strict=False):
        what = f"The split of {_about(context, int(nodes[0]))} no longer pays"
        if len(nodes) > 1:
            what = f"{len(nodes)} equally weak branches no longer pay"
        sizes = f"{leaves[step - 1]:,} leaves become {leaves[step]:,}"
        captions.append((f"{marks[step]}.", f"{what}: {sizes}."))
    return captions


def _about(context: TreeContext, node: int) -> str:
    return f"{context.rows(node)} on {isolated(context.column_name(node))}"


def _price_finding(problem: Problem, sizing: ValidatedPath, leaves: Ints) -> tuple[str, str]:
    lowest, simplest = sizing.validated.minimum, sizing.validated.one_standard_error
    title = f"Cross-validation keeps {leaves[simplest]:,} of {leaves[0]:,} leaves"
    error, whole = (views.error_text(problem, sizing.error[step]) for step in (lowest, 0))
    sentence = f"Its error is lowest with {_leaves(leaves[lowest])}: {error}"
    if simplest != lowest:
        return title, f"{sentence}. With {leaves[simplest]:,} it is within one standard error."
    return title, sentence + f", against {whole} for the whole tree" * bool(lowest) + "."


def early_stopping_presenter(
    fit: Fit, early: ValidatedPath, late: ValidatedPath, draft: Pruning
) -> PruningPresenter:
    """The same price of a leaf, asked of each split at once or of its whole branch afterwards."""
    context, problem, marks = TreeContext(fit, fit.model.tree_), fit.problem, _price_marks(late)
    rivals = (
        ("Stop early", "stopped", "a split must pay at once", early, palette.SECOND_ACCENT),
        ("Prune afterwards", "pruned", "its branch may pay later", late, palette.ACCENT),
    )
    panes, lines, scores, picks, bests = [], [], [], [], []
    for name, done, rule, sizing, color in rivals:
        steps, best = sizing.timeline, sizing.validated.minimum
        panes.append(
            {"scene": context.scene(steps), "title": name, "subtitle": rule, "color": color}
        )
        lines.append(_validated_series(name.lower(), sizing, color))
        held_out, _, baseline, _ = views.scores(problem, context.errors(steps), "", [])
        scores.append(held_out | {"label": f"held-out, {done}", "leads": False})
        size = _leaves(steps.leaf_counts[best])
        help = f"{name}, at its lowest cross-validated error"
        picks.append(
            PruningChoice(f"Use {done}: {size}", help, best, pruning_at(sizing, best, draft))
        )
        bests.append(f"{views.error_text(problem, sizing.error[best])} with {size}")
    stopped, pruned = early.timeline.leaf_counts, late.timeline.leaf_counts
    captions = []
    for mark, few, many in zip(marks, stopped.tolist(), pruned.tolist(), strict=True):
        text = f"Both keep {_leaves(few)}."
        if few != many:
            text = (
                f"Stopping early keeps {_leaves(few)}, and pruning {many:,}: a weak split stays if "
                "the splits below it make up for it."
            )
        captions.append((f"{mark}.", text))
    # Prices of zero have no place on a log scale, so they stand just before the first that has.
    least = late.prices[late.prices > 0].min(initial=1.0)
    across = np.maximum(late.prices, least / 2)
    rings = [(pick.step, line, pick.help) for line, pick in enumerate(picks)]
    chart = views.error_curves(
        problem, "α", across, lines, log=True, wide=True, whole=True, rings=rings
    )
    chart["title"] = "Cross-validated error"
    gap = early.error.min() - late.error.min()
    title = "Pruning afterwards does better here" if gap > 0 else "Stopping early does better here"
    if abs(gap) <= (late.high - late.error)[late.validated.minimum]:
        title = "The two are within one standard error here"
    words = title, f"At best, stopping early errs by {bests[0]}, and pruning by {bests[1]}."
    presenter = TreePresenter(
        context,
        late.timeline,
        views.playback(stopped + pruned, late.validated.minimum),
        views.headline(
            *(words if late.timeline.last else no_split_headline(context)), [*scores, baseline]
        ),
        views.stage(panes, captions, marks, verb="Prune", aside=chart),
        chart,
    )
    return PruningPresenter(presenter, picks if late.timeline.last else [])


def bottom_up_presenter(fit: Fit, pruning: Pruning) -> PruningPresenter:
    """Each step compares one branch with the leaf that could replace it."""
    verdicts, problem = prune_bottom_up(fit, pruning), fit.problem
    context, order = TreeContext(fit, verdicts.tree), verdicts.order
    turns = np.zeros(len(context.tree), np.int64)
    turns[order] = np.arange(1, len(order) + 1)
    steps = timeline.cutting(
        context.tree, np.where(verdicts.cut, turns, timeline.NEVER), len(order)
    )
    leaves, error, scene = steps.leaf_counts, context.errors(steps), context.scene(steps)
    for node in order.tolist():
        scene["nodes"][node]["judged"] = int(turns[node])

    is_estimate = problem.validation is None
    judges = problem.in_training if problem.validation is None else problem.validation
    judged = steps.over_leaves(verdicts.as_leaf) / problem.fitting_weights[judges].sum()
    judged = judged if problem.classes else np.sqrt(np.maximum(judged, 0))
    name = "estimated" if is_estimate else "validation"
    errors = f"{name} {'errors' if problem.classes else 'squared errors'}"
    lines = [views.series(name, judged, palette.SECOND_ACCENT), *views.held_out_and_training(error)]
    opening = f"Grown on {context.rows(0)}, it is judged on {counted(judges.sum(), 'other')}."
    if is_estimate:
        opening = (
            "Each leaf’s errors are taken at their upper bound, which is wide for small leaves."
        )
        if raised := len(verdicts.raised):
            opening += (
                f" It is drawn with {counted(raised, 'subtree')} already raised, and without the "
                "branches that were cut from them before."
            )
    comparisons = [_comparison(context, verdicts, node, errors) for node in order.tolist()]
    captions = [("The whole tree.", opening), *(caption for caption, _ in comparisons)]
    marks = [f"branch {step:,} of {steps.last:,}" for step in range(steps.last + 1)]
    at_first = judged[0]
    if verdicts.raised:
        whole = prune_bottom_up(fit, replace(pruning, may_raise=False))
        at_first = whole.as_leaf[whole.tree.is_leaf].sum() / problem.fitting_weights[judges].sum()
    before, after = (views.error_text(problem, error) for error in (at_first, judged[-1]))
    who = "Pessimistic pruning" if is_estimate else "The validation part"
    words = (
        f"{who} keeps {leaves[-1]:,} of {fit.model.get_n_leaves():,} leaves",
        f"The {name} error goes from {before} to {after}.",
    )
    numbers = np.arange(steps.last + 1)
    presenter = TreePresenter(
        context,
        steps,
        views.playback(numbers, steps.last, even=True),
        views.headline(
            *(words if steps.last else no_split_headline(context)),
            views.scores(problem, error, "leaves", leaves),
        ),
        views.stage([{"scene": scene}], captions, marks, verb="Prune"),
        views.error_curves(problem, "branches compared", numbers, lines),
    )
    rows = [row | {"step": step} for step, (_, row) in enumerate(comparisons, 1)]
    note = f"The {errors} of each branch, and of a leaf in its place."
    pick = PruningChoice(
        f"Use the {_leaves(leaves[-1])}", "The tree after every comparison", steps.last, pruning
    )
    table = views.table(("Split on", "Branch", "Leaf", ""), rows, note=note)
    return PruningPresenter(presenter, [pick] if steps.last else [], table)


def _comparison(
    context: TreeContext, verdicts: PruningDecisions, node: int, errors: str
) -> tuple[tuple[str, str], dict[str, Any]]:
    """Its caption, and its row of the table."""
    branch, leaf = number(verdicts.as_branch[node], 4), number(verdicts.as_leaf[node], 4)
    verdict = "Cut" if verdicts.cut[node] else "Kept"
    text = f"{_about(context, node)}: the branch has {branch} {errors}, and a leaf {leaf}."
    if raising := verdicts.raised.get(node):
        former = isolated(context.fit.model.schema_.columns[raising.column].name)
        change = f"{number(raising.errors_before, 4)} to {number(raising.errors_after, 4)}"
        text += f" Raised in place of a split on {former}, it took them from {change}."
    row = {"cells": [context.column_name(node), branch, leaf, verdict.lower()]}
    return (f"{verdict}.", text), row

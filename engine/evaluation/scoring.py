"""Training and held-out error at every step of a tree's timeline, or as members are added.

A weight column counts in every score. Balancing the classes changes the fit, but not the scoring.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from engine import progress
from engine.native.arrays import Floats, Ints
from engine.problem.problem import Fit, Problem
from engine.statistics.metrics import (
    log_losses,
    most_probable_class,
    negative_log,
    reported_error,
    row_errors,
)
from engine.tree.routing import LeafAssignments
from engine.tree.stepwise import predictions_by_step
from engine.tree.structure import Tree
from engine.tree.timeline import Timeline


@dataclass(frozen=True)
class ErrorCurve:
    """Holds an error at each step, on the training rows and on the held-out rows."""

    training: Floats
    held_out: Floats


@dataclass(frozen=True)
class ScoreCurves:
    """Holds two kinds of error by step.

    For a numeric target both are the root mean squared error.
    """

    error: ErrorCurve  # the share of rows misclassified
    loss: ErrorCurve  # log loss


def _scores(problem: Problem, error_sums: list[Floats], loss_sums: list[Floats]) -> ScoreCurves:
    """Turn summed errors and losses into means.

    Each list has the training, then the held-out sums.
    """
    sizes = [problem.weights[part].sum() for part in (problem.in_training, problem.held_out)]

    def curve(sums: list[Floats]) -> ErrorCurve:
        means = [np.maximum(total, 0) / size for total, size in zip(sums, sizes, strict=True)]
        return ErrorCurve(*reported_error(np.array(means), bool(problem.classes)))

    return ScoreCurves(curve(error_sums), curve(loss_sums))


def tree_scores(
    problem: Problem, tree: Tree, assignments: LeafAssignments, outputs: Floats, timeline: Timeline
) -> ScoreCurves:
    """Score a tree at every step of a timeline, without routing the rows again.

    `assignments` are those of every row, and `outputs` is what each node predicts as a leaf. A row
    that reaches one leaf is scored through sums by node. A row that is spread over several is
    scored by its blended prediction.
    """
    is_spread = np.bincount(assignments.rows) > 1
    errors, losses = [], []
    for part in (problem.in_training, problem.held_out):
        whole = _sums_by_node(problem, tree, assignments.of(part & ~is_spread), outputs)
        error, loss = map(timeline.over_leaves, whole)
        spread = predictions_by_step(tree, outputs, assignments.of(part & is_spread), timeline)
        for rows, starts, ends, blends in spread:
            missed, lost = _row_errors(problem, rows, blends)
            error = error + timeline.over_spans(starts, ends, missed)
            loss = loss + timeline.over_spans(starts, ends, lost)
        errors.append(error)
        losses.append(loss)
    return _scores(problem, errors, losses)


def _sums_by_node(
    problem: Problem, tree: Tree, assignments: LeafAssignments, outputs: Floats
) -> tuple[Floats, Floats]:
    """Return the error and the loss that each node would have as a leaf.

    Each of the rows must reach exactly one leaf.
    """
    target = problem.target[assignments.rows]
    weights = problem.weights[assignments.rows]
    if problem.classes:
        cells = assignments.leaves * outputs.shape[1] + target.astype(np.int64)
        in_leaves = np.bincount(cells, weights, outputs.size).reshape(outputs.shape)
        counts = tree.summed_upwards(in_leaves)
        error = counts.sum(axis=1) - counts[np.arange(len(tree)), most_probable_class(outputs)]
        return error, (counts * negative_log(outputs)).sum(axis=1)
    # Centred, so that a large offset costs no precision.
    centred = target - outputs[0, 0]
    guess = outputs[:, 0] - outputs[0, 0]
    moments = [np.bincount(assignments.leaves, weights * centred**n, len(tree)) for n in range(3)]
    rows, total, squares = tree.summed_upwards(np.column_stack(moments)).T
    error = squares - 2 * guess * total + rows * guess**2
    return error, error


def _row_errors(problem: Problem, rows: Ints | slice, outputs: Floats) -> tuple[Floats, Floats]:
    """Return the weighted error and the weighted loss of each of these rows."""
    target = problem.target[rows]
    weights = problem.weights[rows]
    error = loss = row_errors(outputs, target, bool(problem.classes))
    if problem.classes:
        loss = log_losses(outputs, target)
    return error * weights, loss * weights


def staged_scores(problem: Problem, stages: Iterable[Floats], count: int = 1) -> ScoreCurves:
    """Score a sequence of stages, each of which is the outputs for every row.

    `count` is the number of stages, and is used only to report progress.
    """
    parts = np.array([problem.in_training, problem.held_out], np.float64)
    sums = []
    for outputs in stages:
        sums.append([parts @ own for own in _row_errors(problem, slice(None), outputs)])
        progress.report(len(sums) / count)
    errors, losses = np.transpose(sums, (1, 2, 0))
    return _scores(problem, list(errors), list(losses))


def model_error(fit: Fit) -> ErrorCurve:
    """Return a finished model's error, as a curve of one step."""
    outputs = fit.model.outputs(fit.features)
    if fit.problem.classes:  # decide by the model's own threshold, if it has one
        outputs = np.eye(outputs.shape[1])[fit.model.decide(outputs)]
    return staged_scores(fit.problem, [outputs]).error


def error_on(problem: Problem, rows: Ints, outputs: Floats) -> float:
    """Return the error of these rows' outputs, leaving out rows whose outputs are NaN."""
    is_known = ~np.isnan(outputs[:, 0])
    if not is_known.any():
        return np.nan
    missed, _ = _row_errors(problem, rows[is_known], outputs[is_known])
    mean = missed.sum() / problem.weights[rows[is_known]].sum()
    return float(reported_error(mean, bool(problem.classes)))

"""Training and held-out error at every step of a tree's timeline, or as members are added.

A weight column counts in every score. Balancing the classes changes the fit, but not the scoring.

The error is the share of the rows that are misclassified, or the measure that matches the kind of
number. With a rare class it is 1 − AUC, since a model that never predicts that class misclassifies
few rows.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from engine import progress
from engine.native.arrays import Floats, Ints
from engine.problem.baseline import baseline
from engine.problem.problem import Fit, Problem
from engine.statistics import grouped, metrics
from engine.statistics.measures import RMSE
from engine.statistics.stepwise_auc import auc_by_step
from engine.tree.reduced_error import errors_as_leaves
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

    For a numeric target both are the problem's measure.
    """

    error: ErrorCurve
    loss: ErrorCurve  # log loss


def _scores(problem: Problem, error_sums: list[Floats], loss_sums: list[Floats]) -> ScoreCurves:
    """Turn summed errors and losses into means.

    Each list has the training, then the held-out sums.
    """
    sizes = [problem.weights[part].sum() for part in (problem.in_training, problem.held_out)]

    def curve(sums: list[Floats]) -> ErrorCurve:
        parts = zip(sums, sizes, strict=True)
        return ErrorCurve(*(problem.measure.of_sums(*part) for part in parts))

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
            row_errors, row_losses = _row_errors(problem, rows, blends)
            error = error + timeline.over_spans(starts, ends, row_errors)
            loss = loss + timeline.over_spans(starts, ends, row_losses)
        errors.append(error)
        losses.append(loss)
    scores = _scores(problem, errors, losses)
    if not problem.is_scored_by_auc:
        return scores
    areas = (
        tree_auc(tree, assignments.of(part), outputs, timeline, problem.target, problem.weights)
        for part in (problem.in_training, problem.held_out)
    )
    return replace(scores, error=ErrorCurve(*(1 - area for area in areas)))


def tree_auc(
    tree: Tree,
    assignments: LeafAssignments,
    outputs: Floats,
    timeline: Timeline,
    target: Floats,
    weights: Floats,
) -> Floats:
    """Return the AUC of the assigned rows at every step of a tree's timeline."""
    is_spread = np.bincount(assignments.rows, minlength=len(target)) > 1
    rows, leaves, _ = assignments.of(~is_spread)
    in_leaves = grouped.class_weights(leaves, target[rows], weights[rows], outputs.shape)
    groups = [(timeline.leaf_from, timeline.leaf_until, outputs, tree.summed_upwards(in_leaves))]
    spread = predictions_by_step(tree, outputs, assignments.of(is_spread), timeline)
    for rows, starts, ends, blends in spread:
        alone = np.arange(len(rows))
        by_class = grouped.class_weights(alone, target[rows], weights[rows], blends.shape)
        groups.append((starts, ends, blends, by_class))
    by_field = zip(*groups, strict=True)
    starts, ends, probabilities, class_weights = (np.concatenate(parts) for parts in by_field)
    return auc_by_step(starts, ends, probabilities, class_weights, timeline.last + 1)


def _sums_by_node(
    problem: Problem, tree: Tree, assignments: LeafAssignments, outputs: Floats
) -> tuple[Floats, Floats]:
    """Return the error and the loss that each node would have as a leaf.

    Each of the rows must reach exactly one leaf.
    """
    target = problem.target[assignments.rows]
    weights = problem.weights[assignments.rows]
    if problem.classes:
        in_leaves = grouped.class_weights(assignments.leaves, target, weights, outputs.shape)
        by_class = tree.summed_upwards(in_leaves)
        return grouped.misclassified(by_class, outputs), grouped.summed_log_losses(
            by_class, outputs
        )
    if problem.measure != RMSE:  # only the RMSE follows from a few sums by node
        error = errors_as_leaves(
            tree, outputs, assignments, problem.target, problem.weights, problem.measure
        )
        return error, error
    centre = outputs[0, 0]  # the root's mean, so that a large offset costs no precision
    in_leaves = grouped.moments(assignments.leaves, target - centre, weights, len(tree))
    error = grouped.summed_squared_errors(tree.summed_upwards(in_leaves), outputs[:, 0] - centre)
    return error, error


def _row_errors(problem: Problem, rows: Ints | slice, outputs: Floats) -> tuple[Floats, Floats]:
    """Return the weighted error and the weighted loss of each of these rows."""
    target = problem.target[rows]
    weights = problem.weights[rows]
    error = loss = problem.measure.row_errors(outputs, target)
    if problem.classes:
        loss = metrics.log_losses(outputs, target)
    return error * weights, loss * weights


def staged_scores(problem: Problem, stages: Iterable[Floats], count: int = 1) -> ScoreCurves:
    """Score a sequence of stages, each of which is the outputs for every row.

    `count` is the number of stages, and is used only to report progress.
    """
    parts = np.array([problem.in_training, problem.held_out], np.float64)
    sums = []
    auc_errors = []
    for outputs in stages:
        if problem.is_scored_by_auc:
            both = map(np.flatnonzero, parts)
            auc_errors.append([error_on(problem, rows, outputs[rows]) for rows in both])
        sums.append([parts @ by_row for by_row in _row_errors(problem, slice(None), outputs)])
        progress.report(len(sums) / count)
    errors, losses = np.transpose(sums, (1, 2, 0))
    scores = _scores(problem, list(errors), list(losses))
    return replace(scores, error=ErrorCurve(*np.transpose(auc_errors))) if auc_errors else scores


def baseline_error(problem: Problem) -> float:
    """Return the held-out error of giving every row the same prediction."""
    return 0.5 if problem.is_scored_by_auc else baseline(problem)[1]


def model_error(fit: Fit) -> ErrorCurve:
    """Return a finished model's error, as a curve of one step."""
    outputs = fit.model.outputs(fit.features)
    if fit.problem.classes and not fit.problem.is_scored_by_auc:
        # This decides by the model's own threshold, if it has one.
        outputs = np.eye(outputs.shape[1])[fit.model.decide(outputs)]
    return staged_scores(fit.problem, [outputs]).error


def error_on(problem: Problem, rows: Ints, outputs: Floats) -> float:
    """Return the error of these rows' outputs, leaving out rows whose outputs are NaN."""
    is_known = ~np.isnan(outputs[:, 0])
    target, weights = problem.target[rows[is_known]], problem.weights[rows[is_known]]
    if problem.is_scored_by_auc:
        return 1 - metrics.auc(target, outputs[is_known], weights, "macro")
    return problem.measure(target, outputs[is_known], weights)

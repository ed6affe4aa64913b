"""Training and held-out error at every step of a timeline, or every round of boosting.

A weight column counts in every score. Balancing classes changes the fit, and never the scoring.
"""

from dataclasses import dataclass

import numpy as np

from engine import progress
from engine.analysis.problem import Fit, Problem
from engine.analysis.timeline import Timeline
from engine.boosting.losses import predictions
from engine.native.arrays import Floats, Ints
from engine.tree.structure import Tree

_SMALLEST_CHANCE = 1e-15


@dataclass(frozen=True)
class Curve:
    training: Floats
    held_out: Floats


@dataclass(frozen=True)
class Scores:
    """By step. For a numeric target both are the root mean squared error."""

    error: Curve  # the share of rows misclassified
    loss: Curve  # log loss


def _scores(problem: Problem, error_sums: list[Floats], loss_sums: list[Floats]) -> Scores:
    """From sums over the training rows and over the held-out rows."""
    sizes = np.bincount(problem.held_out, problem.weights)

    def curve(sums: list[Floats]) -> Curve:
        means = [np.maximum(total, 0) / size for total, size in zip(sums, sizes, strict=True)]
        return Curve(*(means if problem.classes else np.sqrt(means)))

    return Scores(curve(error_sums), curve(loss_sums))


def _surprise(chances: Floats) -> Floats:
    return -np.log(np.maximum(chances, _SMALLEST_CHANCE))


def tree_scores(
    problem: Problem, tree: Tree, leaves: Ints, outputs: Floats, timeline: Timeline
) -> Scores:
    """`leaves` is every row's leaf, and `outputs` what each node would predict as a leaf."""
    errors, losses = [], []
    for part in (~problem.held_out, problem.held_out):
        target, weights, places = problem.target[part], problem.weights[part], leaves[part]
        if problem.classes:
            cells = places * outputs.shape[1] + target.astype(np.int64)
            in_leaves = np.bincount(cells, weights, outputs.size).reshape(outputs.shape)
            counts = tree.summed_upwards(in_leaves)
            error = counts.sum(axis=1) - counts[np.arange(len(tree)), outputs.argmax(axis=1)]
            loss = (counts * _surprise(outputs)).sum(axis=1)
        else:
            # Centred, so that a large offset costs no precision.
            centred, guess = target - outputs[0, 0], outputs[:, 0] - outputs[0, 0]
            moments = [
                np.bincount(places, weights * centred**power, len(tree)) for power in range(3)
            ]
            rows, total, squares = tree.summed_upwards(np.column_stack(moments)).T
            error = loss = squares - 2 * guess * total + rows * guess**2
        errors.append(timeline.over_leaves(error))
        losses.append(timeline.over_leaves(loss))
    return _scores(problem, errors, losses)


def boosting_scores(fit: Fit, followed_rows: Ints, label: int) -> tuple[Scores, Floats]:
    """Scores from round 0 on, and by round the followed rows' residuals for class `label`."""
    problem, ensemble = fit.problem, fit.model.ensemble_
    part, everyone = problem.held_out.astype(np.int64), np.arange(len(problem.target))
    truth = problem.target == label if problem.classes else problem.target
    errors, losses, residuals = [], [], []
    for number, scores in enumerate(ensemble.staged_scores(fit.features)):
        outputs = predictions(ensemble.loss, scores)
        if problem.classes:
            error = outputs.argmax(axis=1) != problem.target
            loss = _surprise(outputs[everyone, problem.target.astype(np.int64)])
        else:
            error = loss = (outputs[:, 0] - problem.target) ** 2
        errors.append(np.bincount(part, error * problem.weights, 2))
        losses.append(np.bincount(part, loss * problem.weights, 2))
        residuals.append(truth[followed_rows] - outputs[followed_rows, label])
        progress.report(number / len(ensemble.rounds))
    by_part = list(np.transpose(errors)), list(np.transpose(losses))
    return _scores(problem, *by_part), np.array(residuals)


def baseline(problem: Problem) -> tuple[float, float]:
    """The best constant guess (a class's index, or the mean), and its held-out error."""
    target, held_out = problem.target, problem.held_out
    training_weights = problem.weights * ~held_out
    if problem.classes:
        guess = float(np.bincount(target.astype(np.int64), training_weights).argmax())
        return guess, float(np.average(target != guess, weights=problem.weights * held_out))
    guess = float(np.average(target, weights=training_weights))
    squared = np.average((target - guess) ** 2, weights=problem.weights * held_out)
    return guess, float(np.sqrt(squared))

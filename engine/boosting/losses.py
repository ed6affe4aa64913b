"""The losses that boosting minimises. Scores have shape (outputs, rows)."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from engine.native.arrays import Floats, Ints
from engine.native.exponential import exp
from engine.native.intrinsics import as_pairs, vector_max
from engine.native.jit import helper, kernel
from engine.native.threads import block_bounds, block_count, in_blocks

SQUARED_ERROR, LOGISTIC, SOFTMAX, RANKING = range(4)
# These have no hessian, so only Friedman's method takes them.
ABSOLUTE_ERROR, HUBER = 4, 5
_SMALLEST = 1e-16
_TILE_ROWS = 256


class Loss(NamedTuple):
    kind: int
    outputs: int = 1
    hessian_factor: float = (
        1.0  # the libraries scale the hessians of softmax and ranking differently
    )
    centred_start: bool = False
    quantile: float = 0.9  # Huber's loss turns linear at this quantile of the residuals' sizes


def quantiles(values: Floats, weights: Floats, share: float, groups: Ints | None = None) -> Floats:
    """By group, the lowest value that has this share of the group's weight at or below it."""
    groups = np.zeros(len(values), np.int64) if groups is None else groups
    order, totals = np.lexsort((values, groups)), np.bincount(groups, weights)
    # Each group's weights are scaled to add up to 1, so that a light group loses no precision.
    filled = np.cumsum((weights / totals[groups])[order])
    places = np.searchsorted(filled, np.cumsum(totals > 0) - 1 + max(share - 1e-9, 1e-9))
    return values[order[np.minimum(places, len(order) - 1)]]


def starting_scores(loss: Loss, target: Floats, weights: Floats) -> Floats:
    """The best constant prediction."""
    if loss.kind == SQUARED_ERROR:  # summed exactly, so that the order of the rows has no say
        return np.array([math.fsum((target * weights).data) / math.fsum(weights.data)])
    if loss.kind == RANKING:
        return np.zeros(1)
    if loss.kind in (ABSOLUTE_ERROR, HUBER):
        is_plain = weights.min() == weights.max()
        return np.median(target, keepdims=True) if is_plain else quantiles(target, weights, 0.5)
    shares = np.bincount(target.astype(np.int64), weights, max(loss.outputs, 2)) / weights.sum()
    logs = np.log(np.maximum(shares, _SMALLEST))
    if loss.kind == LOGISTIC:
        return logs[1:] - logs[0]
    return logs - logs.mean() * loss.centred_start


def predictions(loss: Loss, scores: Floats) -> Floats:
    """Shape (rows, classes) of probabilities, or (rows, 1) of numbers."""
    if loss.kind == LOGISTIC:
        positive = special.expit(scores[0])
        return np.column_stack([1 - positive, positive])
    return (special.softmax(scores, axis=0) if loss.kind == SOFTMAX else scores).T.copy()


class Derivatives(NamedTuple):
    target: Floats
    weights: Floats
    scores: Floats
    pairs: Floats  # (outputs, rows, 2): gradient and hessian
    largest: Floats  # (threads, 2): the largest size of each, by block


def differentiate(loss: Loss, rows: Derivatives, threads: int) -> None:
    """Fill `rows.pairs` and `rows.largest` for the current scores."""
    _differentiate(loss, rows, np.empty((threads, loss.outputs + 2, _TILE_ROWS)))


@helper
def _predict_tile(loss: Loss, all_scores: Floats, start: int, count: int, tile: Floats) -> None:
    """Leave each output's predictions in its row of `tile`, which has two rows to spare."""
    tops, totals = tile[loss.outputs], tile[loss.outputs + 1]
    for row in range(count):
        # Two classes are a softmax against a score of 0.
        tops[row], totals[row] = (-np.inf, 0.0) if loss.kind == SOFTMAX else (0.0, 1.0)
    for output in range(loss.outputs if loss.kind == SOFTMAX else 0):
        scores = all_scores[output][start:]
        for row in range(count):
            tops[row] = max(tops[row], scores[row])
    for output in range(loss.outputs):
        scores, own = all_scores[output][start:], tile[output]
        for row in range(count):
            own[row] = exp(scores[row] - tops[row])
            totals[row] += own[row]
    for output in range(loss.outputs):
        own = tile[output]
        for row in range(count):
            own[row] /= totals[row]


@in_blocks
def _differentiate_blocks(
    block: int, blocks: int, loss: Loss, rows: Derivatives, tiles: Floats
) -> None:
    first, end = block_bounds(len(rows.target), block, blocks)
    largest_gradient = largest_hessian = 0.0
    is_number = loss.kind == SQUARED_ERROR
    for start in range(first, end, _TILE_ROWS):
        count = min(_TILE_ROWS, end - start)
        target, weights = rows.target[start:], rows.weights[start:]
        if not is_number:
            _predict_tile(loss, rows.scores, start, count, tiles[block])
        for output in range(loss.outputs):
            predicted = rows.scores[output][start:] if is_number else tiles[block, output]
            pairs, label = as_pairs(rows.pairs[output])[start:], output + (loss.kind == LOGISTIC)
            for row in range(count):
                own, truth = (
                    predicted[row],
                    target[row] if is_number else 1.0 * (target[row] == label),
                )
                hessian = (
                    1.0 if is_number else max(loss.hessian_factor * own * (1 - own), _SMALLEST)
                )
                gradient, hessian = weights[row] * (own - truth), weights[row] * hessian
                pairs[row, 0], pairs[row, 1] = gradient, hessian
                largest_gradient = vector_max(largest_gradient, abs(gradient))
                largest_hessian = vector_max(largest_hessian, hessian)
    rows.largest[block, 0], rows.largest[block, 1] = largest_gradient, largest_hessian


@kernel
def _differentiate(loss: Loss, rows: Derivatives, tiles: Floats) -> None:
    _differentiate_blocks(block_count(len(rows.target), len(tiles)), loss, rows, tiles)

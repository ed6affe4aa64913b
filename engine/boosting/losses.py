"""The losses that boosting minimises. Scores have shape (outputs, rows)."""

from typing import NamedTuple

import numpy as np
from numba import prange
from scipy import special

from engine.native.arrays import Floats, Ints
from engine.native.jit import helper, kernel, parallel
from engine.native.threads import block_bounds, block_count, signed

SQUARED_ERROR, LOGISTIC, SOFTMAX, RANKING = range(4)
# These have no hessian, so only Friedman's method takes them.
ABSOLUTE_ERROR, HUBER = 4, 5
_SMALLEST = 1e-16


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
    if loss.kind == SQUARED_ERROR:
        return np.array([np.average(target, weights=weights)])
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


@helper
def _softmax_into(scores: Floats, out: Floats) -> None:
    """For (outputs, rows), leave each probability in `out[output, row, 0]`."""
    for row in range(scores.shape[1]):
        top, total = -np.inf, 0.0
        for output in range(len(scores)):
            top = max(top, scores[output, row])
        for output in range(len(scores)):
            out[output, row, 0] = np.exp(scores[output, row] - top)
            total += out[output, row, 0]
        for output in range(len(scores)):
            out[output, row, 0] /= total


@helper
def _differentiate_block(loss: Loss, rows: Derivatives, block: int, blocks: int) -> None:
    start, end = block_bounds(len(rows.target), block, blocks)
    target, weights = rows.target[start:end], rows.weights[start:end]
    if loss.kind == SOFTMAX:
        _softmax_into(rows.scores[:, start:end], rows.pairs[:, start:end])
    largest_gradient = largest_hessian = 0.0
    for output in range(loss.outputs):
        scores, pairs = rows.scores[output][start:end], rows.pairs[output][start:end]
        if loss.kind == LOGISTIC:
            for row in range(len(pairs)):
                pairs[row, 0] = 1 / (1 + np.exp(-scores[row]))
        label = 1 if loss.kind == LOGISTIC else output
        for row in range(len(pairs)):
            if loss.kind == SQUARED_ERROR:
                gradient, hessian = scores[row] - target[row], 1.0
            else:
                chance = pairs[row, 0]
                gradient = chance - (target[row] == label)
                hessian = max(loss.hessian_factor * chance * (1 - chance), _SMALLEST)
            pairs[row, 0], pairs[row, 1] = weights[row] * gradient, weights[row] * hessian
            largest_gradient = max(largest_gradient, weights[row] * abs(gradient))
            largest_hessian = max(largest_hessian, weights[row] * hessian)
    rows.largest[block, 0], rows.largest[block, 1] = largest_gradient, largest_hessian


@parallel
def _differentiate_blocks(loss: Loss, rows: Derivatives, blocks: int) -> None:
    for block in prange(blocks):
        _differentiate_block(loss, rows, signed(block), blocks)


@kernel
def differentiate(loss: Loss, rows: Derivatives, threads: int) -> None:
    """Fill `rows.pairs` and `rows.largest` for the current scores."""
    blocks = block_count(len(rows.target), threads)
    if blocks > 1:
        _differentiate_blocks(loss, rows, blocks)
    else:
        _differentiate_block(loss, rows, 0, blocks)

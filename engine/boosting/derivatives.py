"""The kernel that computes each row's gradient and hessian for Newton boosting.

Compiled code cannot call the methods of a `Loss`, so each loss that has a kernel names a branch of
`_fill_pairs` by a `KernelCode`. No other module compares those codes.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from engine.native.arrays import Floats
from engine.native.exponential import exp
from engine.native.intrinsics import as_pairs, vector_max
from engine.native.jit import helper, inline, kernel
from engine.native.threads import block_bounds, block_count, in_blocks

_MIN_HESSIAN = 1e-16
_TILE_ROWS = 256


class KernelCode(IntEnum):
    """The losses whose derivatives the kernel can compute."""

    SQUARED_ERROR = 0
    LOGISTIC = 1
    SOFTMAX = 2
    POISSON = 3
    GAMMA = 4
    TWEEDIE = 5
    ABSOLUTE_ERROR = 6
    QUANTILE = 7
    HUBER = 8
    PSEUDO_HUBER = 9


class KernelLoss(NamedTuple):
    """The numbers of a `Loss`, in a form that compiled code can take."""

    code: int
    outputs: int
    hessian_factor: float
    has_classes: bool
    parameter: float  # the quantile, Huber's δ, or Tweedie's power


class _Rows(NamedTuple):
    """The kernel's inputs and outputs."""

    target: Floats
    weights: Floats
    scores: Floats
    pairs: Floats  # (outputs, rows, 2): gradient and hessian
    largest: Floats  # (threads, 2): the largest absolute gradient and hessian in each block


def compute_derivatives(
    loss: KernelLoss, target: Floats, weights: Floats, scores: Floats, pairs: Floats, threads: int
) -> Floats:
    """Fill `pairs` with weighted gradients and hessians, and return the largest size of each."""
    rows = _Rows(target, weights, scores, pairs, np.zeros((threads, 2)))
    _differentiate(loss, rows, np.empty((threads, loss.outputs + 2, _TILE_ROWS)))
    return rows.largest.max(axis=0)


@inline
def _fill_pairs(
    loss: KernelLoss, values: Floats, target: Floats, label: int, pairs: Floats
) -> None:
    """Write each row's gradient and hessian, before its weight.

    `values` are the raw scores in regression, and the probabilities of the class `label` otherwise.
    Each loss has a loop of its own, so that the compiler can vectorise it.
    """
    rows, parameter = range(len(pairs)), loss.parameter
    if loss.has_classes:
        for row in rows:
            hessian = max(loss.hessian_factor * values[row] * (1 - values[row]), _MIN_HESSIAN)
            pairs[row, 0], pairs[row, 1] = values[row] - 1.0 * (target[row] == label), hessian
    elif loss.code == KernelCode.SQUARED_ERROR.value:
        for row in rows:
            pairs[row, 0], pairs[row, 1] = values[row] - target[row], 1.0
    elif loss.code == KernelCode.POISSON.value:
        for row in rows:
            mean = exp(values[row])
            pairs[row, 0], pairs[row, 1] = mean - target[row], mean * loss.hessian_factor
    elif loss.code == KernelCode.GAMMA.value:
        for row in rows:
            ratio = target[row] * exp(-values[row])
            pairs[row, 0], pairs[row, 1] = 1 - ratio, ratio
    elif loss.code == KernelCode.TWEEDIE.value:
        for row in rows:
            actual = target[row] * exp((1 - parameter) * values[row])
            predicted = exp((2 - parameter) * values[row])
            hessian = (2 - parameter) * predicted - (1 - parameter) * actual
            pairs[row, 0], pairs[row, 1] = predicted - actual, hessian
    elif loss.code == KernelCode.ABSOLUTE_ERROR.value:
        for row in rows:
            pairs[row, 0], pairs[row, 1] = np.sign(values[row] - target[row]), 1.0
    elif loss.code == KernelCode.QUANTILE.value:
        for row in rows:
            pairs[row, 0], pairs[row, 1] = (values[row] >= target[row]) - parameter, 1.0
    elif loss.code == KernelCode.HUBER.value:
        for row in rows:
            capped = min(max(values[row] - target[row], -parameter), parameter)
            pairs[row, 0], pairs[row, 1] = capped, 1.0
    else:
        for row in rows:
            error = values[row] - target[row]
            shrinkage = parameter / np.sqrt(parameter * parameter + error * error)
            pairs[row, 0], pairs[row, 1] = error * shrinkage, shrinkage * shrinkage * shrinkage


@helper
def _fill_probabilities(
    loss: KernelLoss, all_scores: Floats, start: int, count: int, tile: Floats
) -> None:
    """Write each output's probabilities to its row of `tile`, whose last two rows are scratch."""
    maxima, totals = tile[loss.outputs], tile[loss.outputs + 1]
    is_softmax = loss.code == KernelCode.SOFTMAX.value
    for row in range(count):
        # Two classes are a softmax against a score of 0.
        maxima[row], totals[row] = (-np.inf, 0.0) if is_softmax else (0.0, 1.0)
    for output in range(loss.outputs if is_softmax else 0):
        scores = all_scores[output][start:]
        for row in range(count):
            maxima[row] = max(maxima[row], scores[row])
    for output in range(loss.outputs):
        scores, probabilities = all_scores[output][start:], tile[output]
        for row in range(count):
            probabilities[row] = exp(scores[row] - maxima[row])
            totals[row] += probabilities[row]
    for output in range(loss.outputs):
        probabilities = tile[output]
        for row in range(count):
            probabilities[row] /= totals[row]


@in_blocks
def _differentiate_blocks(
    block: int, blocks: int, loss: KernelLoss, rows: _Rows, tiles: Floats
) -> None:
    """Compute one thread's rows, a tile at a time so that the probabilities stay in its cache."""
    first, end = block_bounds(len(rows.target), block, blocks)
    largest_gradient = largest_hessian = 0.0
    for start in range(first, end, _TILE_ROWS):
        count = min(_TILE_ROWS, end - start)
        target, weights = rows.target[start:], rows.weights[start:]
        if loss.has_classes:
            _fill_probabilities(loss, rows.scores, start, count, tiles[block])
        for output in range(loss.outputs):
            values = tiles[block, output] if loss.has_classes else rows.scores[output][start:]
            pairs = as_pairs(rows.pairs[output][start : start + count])
            # The one score of two classes is that of the second.
            label = output + (loss.code == KernelCode.LOGISTIC.value)
            _fill_pairs(loss, values, target, label, pairs)
            for row in range(count):
                gradient, hessian = weights[row] * pairs[row, 0], weights[row] * pairs[row, 1]
                pairs[row, 0], pairs[row, 1] = gradient, hessian
                largest_gradient = vector_max(largest_gradient, abs(gradient))
                largest_hessian = vector_max(largest_hessian, hessian)
    rows.largest[block, 0], rows.largest[block, 1] = largest_gradient, largest_hessian


@kernel
def _differentiate(loss: KernelLoss, rows: _Rows, tiles: Floats) -> None:
    _differentiate_blocks(block_count(len(rows.target), len(tiles)), loss, rows, tiles)

"""The kernel that computes each row's gradient and hessian for Newton boosting.

Compiled code cannot call the methods of a `Loss`, so each loss that has a kernel names a branch of
`_row_derivatives` by a `KernelCode`. No other module compares those codes.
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


class KernelLoss(NamedTuple):
    """The numbers of a `Loss`, in a form that compiled code can take."""

    code: int
    outputs: int
    hessian_factor: float
    has_classes: bool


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
def _row_derivatives(
    loss: KernelLoss, value: float, target: float, label: int
) -> tuple[float, float]:
    """Return one row's gradient and hessian, before its weight.

    `value` is the raw score in regression, and the probability of the class `label` otherwise.
    """
    if loss.code == KernelCode.SQUARED_ERROR.value:
        return value - target, 1.0
    hessian = max(loss.hessian_factor * value * (1 - value), _MIN_HESSIAN)
    return value - 1.0 * (target == label), hessian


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
            pairs = as_pairs(rows.pairs[output])[start:]
            # The one score of two classes is that of the second.
            label = output + (loss.code == KernelCode.LOGISTIC.value)
            for row in range(count):
                gradient, hessian = _row_derivatives(loss, values[row], target[row], label)
                gradient, hessian = weights[row] * gradient, weights[row] * hessian
                pairs[row, 0], pairs[row, 1] = gradient, hessian
                largest_gradient = vector_max(largest_gradient, abs(gradient))
                largest_hessian = vector_max(largest_hessian, hessian)
    rows.largest[block, 0], rows.largest[block, 1] = largest_gradient, largest_hessian


@kernel
def _differentiate(loss: KernelLoss, rows: _Rows, tiles: Floats) -> None:
    _differentiate_blocks(block_count(len(rows.target), len(tiles)), loss, rows, tiles)

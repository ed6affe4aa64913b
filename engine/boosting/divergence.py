"""Noticing that boosting has diverged: that its training loss ended far above its lowest.

A leaf of rows that the model is sure about, and wrong about, has large gradients and hessians near
zero. Without a penalty its Newton step overshoots, which makes more such rows.
"""

import numpy as np

from engine.boosting.ensemble import Ensemble
from engine.boosting.losses import LOGISTIC, SOFTMAX, SQUARED_ERROR, Loss, predictions
from engine.native.arrays import Floats
from engine.tree.stepwise import log_losses, negative_log

# The losses that are followed, and their names.
LOSS_NAMES = {SQUARED_ERROR: "mean squared error", LOGISTIC: "log loss", SOFTMAX: "log loss"}

_FAR_ABOVE = 1.5  # times the lowest
_NEGLIGIBLE = 0.01  # a rise of this share of the loss before any round
_MOST_LOSS = float(negative_log(np.zeros(1))[0])  # of one row
_SCORES_AT_ONCE = 2**15  # few enough to stay in the processor's cache


def is_checkpoint(rounds: int) -> bool:
    """Whether the loss is measured after this many rounds: 0, 1, 2, 4, 8 and so on.

    Measuring it after every round would cost a large part of a round.
    """
    return rounds & (rounds - 1) == 0


def total_loss(loss: Loss, scores: Floats, target: Floats, weights: Floats) -> float:
    """Return the rows' weighted sum of squared errors, or of log losses."""
    total, height = 0.0, 1 + _SCORES_AT_ONCE // len(scores)
    for start in range(0, len(target), height):
        rows = slice(start, start + height)
        if loss.kind == SQUARED_ERROR:
            losses = (scores[0, rows] - target[rows]) ** 2
        elif loss.kind == LOGISTIC:  # the same as below, several times faster
            wrong_odds = np.exp(np.minimum(scores[0, rows] * (1 - 2 * target[rows]), _MOST_LOSS))
            losses = np.log(1 + wrong_odds)
        else:
            losses = log_losses(predictions(loss, scores[:, rows]), target[rows])
        total += float(np.sum(losses * weights[rows]))
    return total


def describe_divergence(ensemble: Ensemble) -> str | None:
    """Return a sentence if its last training loss is far above the lowest."""
    if not (losses := ensemble.losses):
        return None
    best, last = min(losses, key=losses.__getitem__), max(losses)
    negligible = _NEGLIGIBLE * losses[min(losses)]
    if losses[last] <= max(_FAR_ABOVE * losses[best], losses[best] + negligible):
        return None
    when = f"after round {best:,}" if best else "at the start"
    return (
        f"Boosting diverged: the training {LOSS_NAMES[ensemble.loss.kind]} rose from "
        f"{losses[best]:.3g} {when} to {losses[last]:.3g} after round {last:,}."
    )

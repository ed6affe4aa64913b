"""Noticing that boosting has diverged: that its training loss ended far above its lowest.

A leaf of rows that the model is sure about, and wrong about, has large gradients and hessians near
zero. Without a penalty its Newton step overshoots, which makes more such rows.
"""

import numpy as np

from engine.boosting.ensemble import Ensemble
from engine.boosting.losses import Loss
from engine.native.arrays import Floats

# A fit has diverged if its last loss is this many times its lowest, and if the rise is also more
# than this share of the loss before any round.
_DIVERGED_RATIO = 1.5
_NEGLIGIBLE_SHARE = 0.01
_SCORES_AT_ONCE = 2**15  # few enough to stay in the processor's cache


def is_checkpoint(rounds: int) -> bool:
    """Tell whether the loss is measured after this many rounds: 0, 1, 2, 4, 8 and so on.

    Measuring it after every round would cost a large part of a round.
    """
    return rounds & (rounds - 1) == 0


def total_loss(loss: Loss, scores: Floats, target: Floats, weights: Floats) -> float:
    """Return the rows' weighted sum of the loss's metric, such as squared errors or log losses."""
    total = 0.0
    rows_at_once = 1 + _SCORES_AT_ONCE // len(scores)
    for start in range(0, len(target), rows_at_once):
        rows = slice(start, start + rows_at_once)
        total += float(np.sum(loss.metric_by_row(scores[:, rows], target[rows]) * weights[rows]))
    return total


def describe_divergence(ensemble: Ensemble) -> str | None:
    """Return a sentence if the ensemble's last training loss is far above its lowest."""
    if not (losses := ensemble.losses):
        return None
    best = min(losses, key=losses.__getitem__)
    first, last = min(losses), max(losses)
    negligible = _NEGLIGIBLE_SHARE * losses[first]
    if losses[last] <= max(_DIVERGED_RATIO * losses[best], losses[best] + negligible):
        return None
    when = f"after round {best:,}" if best else "at the start"
    return (
        f"Boosting diverged: the training {ensemble.loss.metric_name} rose from "
        f"{losses[best]:.3g} {when} to {losses[last]:.3g} after round {last:,}."
    )

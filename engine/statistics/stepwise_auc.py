"""The AUC at every step of a sequence of models, whose predictions change a few at a time.

The AUC counts the pairs of a positive and a negative row that are ranked rightly. Each prediction
is added at one step and taken away at a later one, and either event changes that count by its pairs
with the predictions present. Those pairs are summed one bit of the ranks at a time, as in a merge
sort, so the cost does not grow with the number of steps.
"""

import numpy as np

from engine.native.arrays import Floats, Ints
from engine.statistics.metrics import mean_of_areas, ranked_classes

# Blended probabilities that are equal but for rounding must still tie.
_DECIMALS = 12


def auc_by_step(
    starts: Ints, ends: Ints, probabilities: Floats, class_weights: Floats, steps: int
) -> Floats:
    """Return the macro `metrics.auc` at each of this many steps.

    Each row of `probabilities` is given, from its start until just before its end, to a group of
    rows whose weight in each class is in `class_weights`. Every step must cover the same rows.
    """
    is_used = (starts < np.minimum(ends, steps)) & class_weights.any(axis=1)
    starts, ends = starts[is_used], ends[is_used]
    probabilities, class_weights = probabilities[is_used], class_weights[is_used]
    totals = class_weights[starts == 0].sum(axis=0)
    event_steps = np.append(starts, np.minimum(ends, steps))
    order = np.argsort(event_steps, kind="stable")
    signed_weights = np.concatenate([class_weights, -class_weights])[order]
    signed_totals = signed_weights.sum(axis=1)
    areas = []
    for label in ranked_classes(totals):
        ranks = np.unique(probabilities[:, label].round(_DECIMALS), return_inverse=True)[1]
        positives = signed_weights[:, label]
        changes = _pair_changes(np.tile(ranks, 2)[order], positives, signed_totals - positives)
        pairs = np.cumsum(np.bincount(event_steps[order], changes, steps + 1))[:steps]
        areas.append(pairs / (totals[label] * (totals.sum() - totals[label])))
    return np.broadcast_to(mean_of_areas(areas), steps).copy()


def _pair_changes(ranks: Ints, positives: Floats, negatives: Floats) -> Floats:
    """Return the weight of the rightly ranked pairs that each event forms with the earlier ones.

    A tie counts as half.
    """
    earlier_positives, earlier_negatives = _earlier_sums(ranks, positives, negatives)
    changes = (positives * (earlier_negatives + negatives) + negatives * earlier_positives) / 2
    for bit in range(int(ranks.max()).bit_length()):
        # Two ranks that first differ at this bit lie in one group, and the higher has the bit set.
        is_high = (ranks >> bit) & 1
        high, low = positives * is_high, negatives * (1 - is_high)
        earlier_high, earlier_low = _earlier_sums(ranks >> (bit + 1), high, low)
        changes += high * earlier_low + low * earlier_high
    return changes


def _earlier_sums(groups: Ints, *amounts: Floats) -> Floats:
    """Return, for each array of amounts, each event's sum over the earlier events of its group."""
    order = np.argsort(groups, kind="stable")
    ordered = np.array(amounts)[:, order]
    before = np.cumsum(ordered, axis=1) - ordered
    sizes = np.bincount(groups)
    group_starts = np.repeat(np.cumsum(sizes) - sizes, sizes)
    sums = np.empty_like(before)
    sums[:, order] = before - before[:, group_starts]
    return sums

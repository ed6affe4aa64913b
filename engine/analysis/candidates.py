"""Why this split? The training search, run again on one node's rows with a trace."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.data.ranking import GAP_RANK, rank_column, row_of
from engine.grow.exact_search import LeafLimits, Scratch, best_subset, best_threshold, new_scratch
from engine.grow.impurity import Outcomes, summarise
from engine.models.base import Training
from engine.native.arrays import Floats, Ints, frozen
from engine.native.jit import kernel


@dataclass(frozen=True)
class Candidates:
    """The cuts that one column offers. Gains are summed over the node's rows."""

    column: int
    best_gain: float  # minus infinity if the settings allow no cut
    # On a number: each allowed threshold, infinity being "present against missing". On a
    # category: the levels (NaN for gaps) in the order searched, `gains[i]` being the cut after
    # `cuts[i]`; or no gains at all, when the search did not follow one order.
    cuts: Floats
    gains: Floats


@kernel
def _trace_column(
    entries: Ints,
    is_category: bool,
    outcomes: Outcomes,
    limits: LeafLimits,
    scratch: Scratch,
    trace: Floats,
) -> tuple[float, int]:
    node = summarise(entries, outcomes, scratch.class_weights)
    if is_category:
        cut = best_subset(entries, outcomes, node, limits, scratch, trace)
    else:
        cut = best_threshold(entries, outcomes, node, limits, scratch, trace)
    return cut.gain, cut.position


def candidates(model: Any, training: Training, rows: Ints) -> list[Candidates]:
    """Every column's cuts among these training rows, best column first."""
    outcomes, level_counts = model.outcomes(training, rows), training.schema.level_counts
    scratch = new_scratch(outcomes.outputs, int(level_counts.max()))
    entries, found = np.empty(len(rows), np.int64), []
    for column, levels in enumerate(level_counts.tolist()):
        values = frozen(training.features[rows, column])
        rank_column(values, levels > 0, entries)
        trace = np.full(len(rows) + 1, -np.inf)
        limits = model.growth_.leaf
        best, groups = _trace_column(entries, levels > 0, outcomes, limits, scratch, trace)
        if levels:
            is_ordered = outcomes.outputs <= 2
            ranks = scratch.group_rank[
                scratch.group_order[:groups] if is_ordered else slice(groups)
            ]
            cuts, gains = np.where(ranks == GAP_RANK, np.nan, ranks), trace[1 : groups * is_ordered]
        else:
            places = np.flatnonzero(np.isfinite(trace))
            low, high = values[row_of(entries[places - 1])], values[row_of(entries[places])]
            cuts, gains = np.where(np.isnan(high), np.inf, low / 2 + high / 2), trace[places]
        found.append(Candidates(column, best, cuts, gains))
    return sorted(found, key=lambda candidate: -candidate.best_gain)

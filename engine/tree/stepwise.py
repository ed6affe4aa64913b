"""Each row's prediction at every step of a timeline, even where the tree spreads the row.

A row's prediction changes only when a node on one of its paths becomes a leaf or stops being one,
so the whole timeline is a few spans for each row.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from engine import progress
from engine.native.arrays import Floats, Ints
from engine.tree.routing import LeafAssignments
from engine.tree.structure import Tree
from engine.tree.timeline import Timeline

_CELLS_AT_ONCE = 4_000_000


class PredictionSpans(NamedTuple):
    """Each row's predictions, each with the half-open span of steps in which it holds."""

    rows: Ints
    starts: Ints
    ends: Ints
    outputs: Floats


def predictions_by_step(
    tree: Tree, outputs: Floats, assignments: LeafAssignments, timeline: Timeline
) -> Iterator[PredictionSpans]:
    """Yield the rows' predictions over a timeline, in batches of whole rows.

    `outputs` is what each node would predict as a leaf.
    """
    batch = max(1, _CELLS_AT_ONCE // (2 * (tree.depth + 1) * outputs.shape[1]))
    starts = np.unique(np.searchsorted(assignments.rows, assignments.rows[::batch])).tolist()
    for start, end in zip(starts, [*starts[1:], None], strict=False):
        progress.checkpoint()
        yield _spans(tree, outputs, assignments.at(slice(start, end)), timeline)


def _spans(
    tree: Tree, outputs: Floats, assignments: LeafAssignments, timeline: Timeline
) -> PredictionSpans:
    """Add each node's output at the step where it becomes a leaf, and take it away at its end."""
    beyond = timeline.last + 1
    is_ever_leaf = timeline.leaf_from < np.minimum(timeline.leaf_until, beyond)
    visits = [level.at(is_ever_leaf[level.leaves]) for level in assignments.upwards(tree)]
    rows, nodes, shares = map(np.concatenate, zip(*visits, strict=True))
    steps = np.append(timeline.leaf_from[nodes], np.minimum(timeline.leaf_until[nodes], beyond))
    moments, order = np.unique(np.tile(rows, 2) * (beyond + 1) + steps, return_inverse=True)
    # Measured from the root's output, so that a large offset costs no precision. Every visit is
    # added and later taken away, so the running sum is back at zero for each new row.
    added = (outputs[nodes] - outputs[0]) * shares[:, None]
    changes = [np.bincount(order, np.append(part, -part)) for part in added.T]
    rows, steps = np.divmod(moments, beyond + 1)
    running = np.cumsum(changes, axis=1).T + outputs[0]
    live = np.flatnonzero(steps < beyond)
    return PredictionSpans(rows[live], steps[live], steps[live + 1], running[live])

"""Any model's prediction over a grid of one or two columns, found by asking it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine import memory
from engine.data.schema import Schema
from engine.inspection.surface import CELLS, Axis
from engine.native.arrays import Floats, Ints, frozen

# By column: quantiles of the drawn column, and those of this one that go with them.
CorrelatedColumns = dict[int, tuple[Floats, Floats]]

_CLOSELY = 0.85
_QUANTILES = np.linspace(0, 1, 21)


def correlated_columns(rows: Floats, schema: Schema, column: int) -> CorrelatedColumns:
    """The numbers that follow this one so closely that no real row could hold them still."""
    numbers = [at for at, about in enumerate(schema.columns) if not about.levels]
    if column not in numbers:
        return {}
    frame, found = pd.DataFrame(rows[:, numbers], columns=numbers), {}
    ranks = frame.loc[:, frame.nunique() > len(_QUANTILES)].rank()
    for at, closeness in ranks.corrwith(ranks[column]).items() if column in ranks else ():
        if at != column and abs(closeness) > _CLOSELY:
            own = frame[at].quantile(_QUANTILES if closeness > 0 else _QUANTILES[::-1])
            found[at] = frame[column].quantile(_QUANTILES).to_numpy(), own.to_numpy()
    return found


@dataclass(frozen=True, eq=False)
class PredictionGrid:
    """Each point is asked once for every background row, which gives the other columns."""

    features: Floats
    backgrounds: int
    points_of: list[Ints]  # for each axis, the point that stands for each of its cells

    @classmethod
    def of(
        cls, axes: list[Axis], background: Floats, finest: int, moving: CorrelatedColumns
    ) -> "PredictionGrid":
        """A scale gets `finest` points at most."""
        values, points_of = zip(*(points_along(axis, finest) for axis in axes), strict=True)
        mesh = [along.ravel() for along in np.meshgrid(*values)]
        shape = len(mesh[0]) * len(background), background.shape[1]
        memory.require(memory.for_cells(*shape, memory.FLOAT_BYTES))
        features = np.tile(background, (len(mesh[0]), 1))
        for axis, along in zip(axes, mesh, strict=True):
            features[:, axis.column] = np.repeat(along, len(background))
        for column, (leader, own) in moving.items():
            along = np.interp(features[:, axes[0].column], leader, own)
            features[:, column] = np.where(np.isnan(along), features[:, column], along)
        return cls(frozen(features), len(background), list(points_of))

    def averaged(self, outputs: Floats) -> Floats:
        """Shape (points, outputs), with the first axis running fastest."""
        starts = np.arange(0, len(outputs), self.backgrounds)
        return np.add.reduceat(outputs, starts) / self.backgrounds


def points_along(axis: Axis, finest: int) -> tuple[Floats, Ints]:
    """The values to ask about, and which of them stands for each cell."""
    values, length = axis.cell_values, CELLS - axis.gap_cells
    if not len(axis.bands):
        blocks = np.arange(length) * min(finest, length) // length
        values[:length] = (np.bincount(blocks, values[:length]) / np.bincount(blocks))[blocks]
    return np.unique(values, return_inverse=True)

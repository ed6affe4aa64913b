"""Any model's prediction over a grid of one or two columns, found by predicting each point."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine import memory
from engine.data.schema import Schema
from engine.inspection.surface import CELLS, Axis
from engine.native.arrays import Floats, Ints, frozen

# By column: quantiles of the drawn column, and the quantiles of this column that go with them.
CorrelatedColumns = dict[int, tuple[Floats, Floats]]

_LEAST_CORRELATION = 0.85
_QUANTILES = np.linspace(0, 1, 21)


def correlated_columns(rows: Floats, schema: Schema, column: int) -> CorrelatedColumns:
    """Find the numeric columns whose ranks follow this one's very closely.

    No real row could hold those still while this one changes, so the grid moves them with it.
    """
    numbers = [at for at, described in enumerate(schema.columns) if not described.levels]
    if column not in numbers:
        return {}
    frame = pd.DataFrame(rows[:, numbers], columns=numbers)
    ranks = frame.loc[:, frame.nunique() > len(_QUANTILES)].rank()
    if column not in ranks:
        return {}
    found = {}
    for at, correlation in ranks.corrwith(ranks[column]).items():
        if at != column and abs(correlation) > _LEAST_CORRELATION:
            own_quantiles = frame[at].quantile(_QUANTILES if correlation > 0 else _QUANTILES[::-1])
            found[at] = frame[column].quantile(_QUANTILES).to_numpy(), own_quantiles.to_numpy()
    return found


@dataclass(frozen=True, eq=False)
class PredictionGrid:
    """Holds the rows to predict for a grid.

    Each point is repeated for every background row, which supplies the other columns.
    """

    features: Floats
    backgrounds: int  # the number of background rows
    points_of: list[Ints]  # for each axis, the point that stands for each of its cells

    @classmethod
    def of(
        cls, axes: list[Axis], background: Floats, most_points: int, correlated: CorrelatedColumns
    ) -> "PredictionGrid":
        """Build the grid over these axes. A continuous axis gets at most `most_points` points."""
        values, points_of = zip(*(points_along(axis, most_points) for axis in axes), strict=True)
        mesh = [along.ravel() for along in np.meshgrid(*values)]
        shape = len(mesh[0]) * len(background), background.shape[1]
        memory.require(memory.for_cells(*shape, memory.FLOAT_BYTES))
        features = np.tile(background, (len(mesh[0]), 1))
        for axis, along in zip(axes, mesh, strict=True):
            features[:, axis.column] = np.repeat(along, len(background))
        for column, (drawn_quantiles, own_quantiles) in correlated.items():
            along = np.interp(features[:, axes[0].column], drawn_quantiles, own_quantiles)
            features[:, column] = np.where(np.isnan(along), features[:, column], along)
        return cls(frozen(features), len(background), list(points_of))

    def averaged(self, outputs: Floats) -> Floats:
        """Average the outputs over the background rows.

        The result has shape (points, outputs), with the first axis varying fastest.
        """
        starts = np.arange(0, len(outputs), self.backgrounds)
        return np.add.reduceat(outputs, starts) / self.backgrounds


def points_along(axis: Axis, most_points: int) -> tuple[Floats, Ints]:
    """Return the values at which to predict, and for each cell the index of its value."""
    values = axis.cell_values
    length = CELLS - axis.missing_cells
    if not len(axis.bands):
        blocks = np.arange(length) * min(most_points, length) // length
        values[:length] = (np.bincount(blocks, values[:length]) / np.bincount(blocks))[blocks]
    return np.unique(values, return_inverse=True)

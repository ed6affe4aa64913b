"""The base of ID3 and CHAID, which see every column as levels and so put numbers into bins."""

import numpy as np

from engine.caching import cached_property
from engine.data.edges import midpoint_edges
from engine.data.training import Training
from engine.grow.multiway.splitter import GrowthLimits, Splitter
from engine.native.arrays import Floats, Ints
from engine.tree.conditions import Condition
from engine.tree.level_table import LevelTable
from engine.tree.structure import Rule


class LevelSplitter(Splitter):
    """A splitter that codes every column as levels. The bins are set once, on all the rows."""

    def __init__(self, training: Training, limits: GrowthLimits, max_bins: int) -> None:
        super().__init__(training, limits)
        self.edges: list[Floats | None] = []  # by column; None for a category
        for column, values in zip(training.schema.columns, training.features.T, strict=True):
            if column.scale == "category" and column.levels:
                self.edges.append(None)
            elif column.scale == "ordinal":
                self.edges.append(np.arange(0.5, len(column.levels) - 1, dtype=np.float64))
            else:
                self.edges.append(midpoint_edges(values, max_bins, training.weights))

    @cached_property
    def coded(self) -> tuple[Floats, Ints]:
        codes, counts = self.features.copy(), self.level_counts.copy()
        for column, edges in enumerate(self.edges):
            if edges is not None:
                values, counts[column] = codes[:, column], len(edges) + 1
                codes[:, column] = np.where(
                    np.isnan(values), np.nan, np.searchsorted(edges, values)
                )
        return codes, counts

    def rule(self, column: int, groups: list[list[int]]) -> Rule:
        """Return a rule with a branch for each group of levels, or each run of bins in order."""
        if (edges := self.edges[column]) is not None:
            cuts = tuple(edges[[group[-1] for group in groups[:-1]]].tolist())
            return Rule(column, cuts, tuple(range(len(cuts) + 1)))
        children = np.arange(len(groups)).repeat([len(group) for group in groups])
        levels = [level for group in groups for level in group]
        return Rule(column, None, LevelTable.listing(levels, children, self.level_counts[column]))

    def condition(self, column: int, levels: list[int]) -> Condition:
        """Return the condition for these levels, or for the bins from the first to the last."""
        if (edges := self.edges[column]) is None:
            return Condition(column, levels=tuple(levels))
        bounds = [-np.inf, *edges.tolist(), np.inf]
        return Condition(column, bounds[levels[0]], bounds[levels[-1] + 1])

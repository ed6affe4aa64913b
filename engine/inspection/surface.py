"""A tree's prediction over a grid of one or two columns at every step, as patches that add up.

A leaf covers the cells that its conditions on those columns allow. Splits on other columns are
averaged out: each side counts by its share of the training rows. With no other columns, the surface
is exactly the model's prediction, including in the bands for missing values.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine import progress
from engine.data.schema import Column
from engine.native.arrays import Flags, Floats
from engine.tree.conditions import Condition, missing_shares, rule_conditions
from engine.tree.structure import Tree
from engine.tree.timeline import Timeline

CELLS = 180
_MISSING_CELLS = 20
MOST_BANDS = 20


@dataclass(frozen=True)
class Axis:
    """One axis of the grid, which is `CELLS` cells long.

    It is either a scale from `low` to `high`, or equal `bands` that each hold one value. The last
    `missing_cells` cells are a band for missing values.
    """

    column: int
    low: float
    high: float
    bands: Floats
    missing_cells: int

    @property
    def value_share(self) -> float:
        """The share of the axis that is not the band for missing values."""
        return 1 - self.missing_cells / CELLS

    @property
    def cell_values(self) -> Floats:
        """The value at the middle of each cell, with NaN in the band for missing values."""
        middles = (np.arange(CELLS - self.missing_cells) + 0.5) / (CELLS - self.missing_cells)
        if len(self.bands):
            values = self.bands[(middles * len(self.bands)).astype(np.int64)]
        else:
            values = self.low + middles * (self.high - self.low)
        return np.append(values, np.full(self.missing_cells, np.nan))

    def place(self, values: Floats, jitter: Floats | float = 0.5) -> Floats:
        """Return the values' positions from 0 to 1, or NaN for those that are off the axis.

        `jitter`, from 0 to 1, spreads values across their band.
        """
        if len(self.bands):
            band = np.minimum(np.searchsorted(self.bands, values), len(self.bands) - 1)
            positions = np.where(
                self.bands[band] == values, (band + jitter) / len(self.bands), np.nan
            )
        else:
            positions = (values - self.low) / (self.high - self.low)
            positions = np.where((positions >= 0) & (positions <= 1), positions, np.nan)
        in_missing_band = self.value_share + jitter * (1 - self.value_share)
        return np.where(np.isnan(values), in_missing_band, positions * self.value_share)


def axis_for(at: int, column: Column, values: Floats) -> Axis:
    """Choose the axis for a column: bands for levels or a few whole numbers, or else a scale."""
    present = values[~np.isnan(values)]
    missing_cells = _MISSING_CELLS if len(present) < len(values) else 0
    if not len(present):
        return Axis(at, 0.0, 1.0, np.zeros(0), missing_cells)
    distinct, counts = np.unique(present, return_counts=True)
    if column.levels or len(distinct) <= (12 if column.whole else 1):
        commonest = np.argsort(-counts, kind="stable")[:MOST_BANDS]
        return Axis(at, 0.0, 1.0, np.sort(distinct[commonest]), missing_cells)
    low, high = distinct[0], distinct[-1]
    inner_low, inner_high = np.quantile(present, [0.005, 0.995])
    if allowance := (inner_high - inner_low) / 4:  # outliers must not squeeze the rest
        low, high = max(low, inner_low - allowance), min(high, inner_high + allowance)
    margin = (high - low) * 0.03
    return Axis(at, float(low - margin), float(high + margin), np.zeros(0), missing_cells)


@dataclass(frozen=True)
class Patch:
    """Adds `amounts` to a rectangle of cells, from `first_step` up to but not at `until_step`."""

    cells: tuple[int, ...]  # for each axis, a bit per covered cell
    first_step: int
    until_step: int
    amounts: Floats


def _as_bits(flags: Flags) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


Rectangle = tuple[int, ...]  # for each axis, a bit for each covered cell
Region = dict[Rectangle, float]  # the share of each rectangle that reaches a node


def _passing(condition: Condition, values: Floats) -> int:
    """Return a bit for each cell whose value meets the condition."""
    if condition.levels is None:
        return _as_bits((values > condition.low) & (values <= condition.high))
    return _as_bits(np.isin(values, condition.levels))


def _narrowed(region: Region, axis: int, bits: int) -> Iterator[tuple[Rectangle, float]]:
    """Yield what is left of each rectangle when one axis is limited to these cells."""
    for cells, share in region.items():
        if kept := cells[axis] & bits:
            yield (*cells[:axis], kept, *cells[axis + 1 :]), share


def _divide_region(
    tree: Tree, node: int, region: Region, drawn: dict[int, tuple[int, Floats]]
) -> list[Region]:
    """Divide the region that reaches a node among its children.

    `drawn` maps each drawn column to its axis and its cells' values. Cells that a rule cannot
    answer go on to its surrogates, and at last follow the node's missing values.
    """
    children = tree.children(node)
    parts: list[Region] = [defaultdict(float) for _ in children]
    shares = missing_shares(tree, node)
    for number in range(tree.nodes["rule_count"][node]):
        rule = tree.split_rule(node, number)
        if rule.column not in drawn:
            rows = tree.nodes["rows"]
            shares = (rows[children.start : children.stop] / rows[node]).tolist()
            break
        axis, values = drawn[rule.column]
        covered = 0
        for part, condition in zip(parts, rule_conditions(rule, len(parts)), strict=True):
            covered |= (bits := _passing(condition, values))
            for cells, share in _narrowed(region, axis, bits):
                part[cells] += share
        unanswered = _narrowed(region, axis, ~covered)
        region = defaultdict(float)
        for cells, share in unanswered:
            region[cells] += share
    for part, child_share in zip(parts, shares, strict=True):
        for cells, share in region.items() if child_share else ():
            part[cells] += share * child_share
    return parts


def patches(tree: Tree, timeline: Timeline, amounts: Floats, axes: list[Axis]) -> list[Patch]:
    """Return the patches that add up to the tree's surface at each step of the timeline.

    `amounts` is what each node adds to the outputs while it is a leaf.
    """
    drawn = {axis.column: (at, axis.cell_values) for at, axis in enumerate(axes)}
    merged: dict[tuple[Rectangle, int, int], Floats] = defaultdict(lambda: np.zeros(1))
    reached: dict[int, Region] = {0: {((1 << CELLS) - 1,) * len(axes): 1.0}}
    for node in progress.with_checkpoints(tree.split_order.tolist()):
        if region := reached.get(node):
            parts = _divide_region(tree, node, region, drawn)
            reached.update(zip(tree.children(node), parts, strict=True))
    firsts, untils = timeline.leaf_from.tolist(), timeline.leaf_until.tolist()
    for node, region in progress.with_checkpoints(reached.items()):
        for cells, share in region.items() if firsts[node] < untils[node] else ():
            key = cells, firsts[node], untils[node]
            merged[key] = merged[key] + share * amounts[node]
    return [Patch(*key, total) for key, total in merged.items()]

"""A tree's prediction over a grid of one or two columns at every step, as patches that add up.

A leaf covers the cells that its conditions on those columns allow. Splits on other columns are
averaged out: each side counts by its share of the training rows. With no other columns, the
surface is exactly the model's prediction, in the bands of gaps too.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.data.schema import Column
from engine.native.arrays import Flags, Floats
from engine.tree.conditions import Condition, missing_shares, rule_conditions
from engine.tree.structure import Tree
from engine.tree.timeline import Timeline

CELLS = 180
_GAP_CELLS = 20
MOST_BANDS = 20


@dataclass(frozen=True)
class Axis:
    """A scale from `low` to `high`, or equal `bands` of single values; then a band for gaps."""

    column: int
    low: float
    high: float
    bands: Floats
    gap_cells: int

    @property
    def value_share(self) -> float:
        return 1 - self.gap_cells / CELLS

    @property
    def cell_values(self) -> Floats:
        middles = (np.arange(CELLS - self.gap_cells) + 0.5) / (CELLS - self.gap_cells)
        if len(self.bands):
            values = self.bands[(middles * len(self.bands)).astype(np.int64)]
        else:
            values = self.low + middles * (self.high - self.low)
        return np.append(values, np.full(self.gap_cells, np.nan))

    def place(self, values: Floats, jitter: Floats | float = 0.5) -> Floats:
        """Positions from 0 to 1, spread across a band by `jitter`. NaN when off the axis."""
        if len(self.bands):
            band = np.minimum(np.searchsorted(self.bands, values), len(self.bands) - 1)
            places = np.where(self.bands[band] == values, (band + jitter) / len(self.bands), np.nan)
        else:
            places = (values - self.low) / (self.high - self.low)
            places = np.where((places >= 0) & (places <= 1), places, np.nan)
        in_gap_band = self.value_share + jitter * (1 - self.value_share)
        return np.where(np.isnan(values), in_gap_band, places * self.value_share)


def axis_for(at: int, column: Column, values: Floats) -> Axis:
    present = values[~np.isnan(values)]
    gap_cells = _GAP_CELLS * (len(present) < len(values))
    if not len(present):
        return Axis(at, 0.0, 1.0, np.zeros(0), gap_cells)
    distinct, counts = np.unique(present, return_counts=True)
    if column.levels or len(distinct) <= (12 if column.whole else 1):
        commonest = np.argsort(-counts, kind="stable")[:MOST_BANDS]
        return Axis(at, 0.0, 1.0, np.sort(distinct[commonest]), gap_cells)
    low, high = distinct[0], distinct[-1]
    inner_low, inner_high = np.quantile(present, [0.005, 0.995])
    if reach := (inner_high - inner_low) / 4:  # a few far values must not squeeze the rest
        low, high = max(low, inner_low - reach), min(high, inner_high + reach)
    margin = (high - low) * 0.03
    return Axis(at, float(low - margin), float(high + margin), np.zeros(0), gap_cells)


@dataclass(frozen=True)
class Patch:
    cells: tuple[int, ...]  # for each axis, a bit per covered cell
    first_step: int
    until_step: int
    amounts: Floats


def _as_bits(flags: Flags) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


Cells = tuple[int, ...]
Pieces = dict[Cells, float]  # rectangles of cells, and the share of each that reaches a node


def _passing(condition: Condition, values: Floats) -> int:
    if condition.levels is None:
        return _as_bits((values > condition.low) & (values <= condition.high))
    return _as_bits(np.isin(values, condition.levels))


def _narrowed(pieces: Pieces, axis: int, bits: int) -> Iterator[tuple[Cells, float]]:
    for cells, share in pieces.items():
        if kept := cells[axis] & bits:
            yield (*cells[:axis], kept, *cells[axis + 1 :]), share


def _divided(
    tree: Tree, node: int, pieces: Pieces, drawn: dict[int, tuple[int, Floats]]
) -> list[Pieces]:
    """Among the children. `drawn` gives the drawn columns their axis and their cells' values."""
    children = tree.children(node)
    parts: list[Pieces] = [defaultdict(float) for _ in children]
    shares = missing_shares(tree, node)
    for number in range(tree.nodes["rule_count"][node]):
        rule = tree.split_rule(node, number)
        if rule.column not in drawn:
            rows = tree.nodes["rows"]
            shares = (rows[children.start : children.stop] / rows[node]).tolist()
            break
        (axis, values), answered = drawn[rule.column], 0
        for part, test in zip(parts, rule_conditions(rule, len(parts)), strict=True):
            answered |= (bits := _passing(test, values))
            for cells, share in _narrowed(pieces, axis, bits):
                part[cells] += share
        waiting, pieces = _narrowed(pieces, axis, ~answered), defaultdict(float)
        for cells, share in waiting:
            pieces[cells] += share
    for part, its_share in zip(parts, shares, strict=True):
        for cells, share in pieces.items() if its_share else ():
            part[cells] += share * its_share
    return parts


def patches(tree: Tree, timeline: Timeline, amounts: Floats, axes: list[Axis]) -> list[Patch]:
    """`amounts` is what each node adds to the outputs while it is a leaf."""
    drawn = {axis.column: (at, axis.cell_values) for at, axis in enumerate(axes)}
    merged: dict[tuple[Cells, int, int], Floats] = defaultdict(lambda: np.zeros(1))
    reached: dict[int, Pieces] = {0: {((1 << CELLS) - 1,) * len(axes): 1.0}}
    for node in tree.split_order.tolist():
        if pieces := reached.get(node):
            parts = _divided(tree, node, pieces, drawn)
            reached.update(zip(tree.children(node), parts, strict=True))
    firsts, untils = timeline.leaf_from.tolist(), timeline.leaf_until.tolist()
    for node, pieces in reached.items():
        for cells, share in pieces.items() if firsts[node] < untils[node] else ():
            key = cells, firsts[node], untils[node]
            merged[key] = merged[key] + share * amounts[node]
    return [Patch(*key, total) for key, total in merged.items()]

"""What the histogram grower asks of rows that lie elsewhere, and how a part of them complies."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from engine.grow.histogram.grower import POOL_BYTES, HistogramGrower, Replies
from engine.grow.histogram.rows import (
    GradientScale,
    RowStore,
    build_histogram,
    load_rows,
    partition_rows,
    read_sides,
    take_step,
)
from engine.native.arrays import Floats, Ints, Records, RowIds
from engine.native.jit import kernel

# Rows are known by a span's number: 0 for the root, and for a node's children 2 × node + 2 and + 3.
SPLIT = np.dtype(
    [
        ("span", np.int64),
        ("node", np.int64),
        ("column", np.int64),
        ("slots", np.int64, 2),  # for each child's histogram in the answer; -1 if it is not wanted
        ("position", np.int64),
        ("missing_side", np.int64),
    ],
    align=True,
)
# A slice of the row order for the rows that were drawn, and one for the others.
SPAN = (2, 2)


class Orders(NamedTuple):
    """Leaves to take their steps; or a root to add up; or splits to make."""

    leaves: Ints = np.zeros(0, np.int64)
    steps: Floats = np.zeros(0)
    plants: bool = False
    splits: Records = np.zeros(0, SPLIT)
    left_bins: RowIds = np.zeros((0, 0), np.uint32)  # by split, if it is of a category

    @property
    def slots(self) -> int:
        return int(self.plants) + int((self.splits["slots"] >= 0).sum())


class Answer(NamedTuple):
    """Those of several parts add up."""

    counts: Ints  # each split's drawn rows on the left; or the root's gradient and hessian
    histograms: Ints


@kernel
def comply(
    store: RowStore,
    units: GradientScale,
    columns: Records,
    orders: Orders,
    spans: Ints,
    counts: Ints,
) -> None:
    for at in range(len(orders.leaves)):
        for kind in range(2):
            span = spans[orders.leaves[at], kind]
            take_step(store, span[0], span[1], orders.steps[at])
    if orders.plants:
        counts[0], counts[1] = load_rows(store, spans[0, 0, 1], units)
        build_histogram(store, spans[0, 0, 0], spans[0, 0, 1], spans[0, 0, 0])
    for at in range(len(orders.splits)):
        split = orders.splits[at]
        column, children = columns[split.column], spans[2 * split.node + 2 :]
        for kind in range(2):
            start, end = spans[split.span, kind, 0], spans[split.span, kind, 1]
            read_sides(store, store.order[start:end], column, split, orders.left_bins[at])
            middle = start + partition_rows(store, start, end, column.slot)
            children[0, kind, 0], children[0, kind, 1] = start, middle
            children[1, kind, 0], children[1, kind, 1] = middle, end
        counts[at] = children[0, 0, 1] - children[0, 0, 0]
        for side in range(2):
            if split.slots[side] >= 0:
                build_histogram(
                    store, children[side, 0, 0], children[side, 0, 1], split.slots[side]
                )


class Envoy:
    """Speaks for the grower during one tree.

    It asks about every open leaf that could still be split, so that a trip serves a whole level.
    """

    def __init__(self, grower: HistogramGrower, send: Callable[[Orders], Answer]) -> None:
        self._grower, self._send = grower, send
        self._heard: dict[int, tuple[int, Ints]] = {}

    def __call__(self) -> Replies:
        site = self._grower.site
        builder, sums = site.builder, site.shop.sums
        if not builder.used[0]:
            counts, histograms = self._send(Orders(plants=True))
            sums["gradient"][0], sums["hessian"][0] = counts
            return Replies(counts[:1], histograms[None])
        waiting = builder.queue.items[: builder.queue.size[0]]
        waiting = waiting[np.lexsort((waiting, builder.queue.keys[waiting]))]
        splits_left = site.settings.max_leaves - (builder.used[0] + 1) // 2
        wanted = waiting[: min(splits_left, 1 + POOL_BYTES // (8 * site.pool[0].nbytes))].tolist()
        self._heard = {node: self._heard[node] for node in wanted if node in self._heard}
        self._ask(np.array([node for node in wanted if node not in self._heard]))
        left_rows = np.array([self._heard[node][0] for node in wanted])
        replies = Replies(left_rows, np.empty((len(wanted), 2, *site.pool.shape[1:]), np.int64))
        for node, room in zip(wanted, replies.histograms, strict=True):
            room[: len(self._heard[node][1])] = self._heard[node][1]
        sums["reply"][waiting], sums["reply"][wanted] = -1, range(len(wanted))
        return replies

    def _ask(self, nodes: Ints) -> None:
        site, splits = self._grower.site, np.zeros(len(nodes), SPLIT)
        records, sums = site.builder.records[nodes], site.shop.sums[nodes]
        splits["span"], splits["node"] = self._spans(nodes), nodes
        for field in ("column", "position", "missing_side"):
            splits[field] = records[field]
        counts = (records["depth"] + 1 < site.settings.max_depth) * (1 + (sums["slot"] < 0))
        firsts, lighter = np.cumsum(counts) - counts, 2 * sums["left_hessian"] > sums["hessian"]
        turns = lighter[:, None] ^ np.arange(2)
        splits["slots"] = np.where(turns < counts[:, None], firsts[:, None] + turns, -1)
        left_rows, histograms = self._send(
            Orders(splits=splits, left_bins=site.shop.left_bins[nodes])
        )
        own = np.split(histograms, firsts[1:])
        self._heard |= zip(nodes.tolist(), zip(left_rows.tolist(), own, strict=True), strict=True)

    def _spans(self, nodes: Ints) -> Ints:
        records = self._grower.site.builder.records
        parents = records["parent"][nodes]
        return np.where(nodes > 0, 2 * parents + 2 + nodes - records["first_child"][parents], 0)

    def steps(self) -> Orders:
        """Of the finished tree."""
        builder = self._grower.site.builder
        leaves = np.flatnonzero(builder.records["first_child"][: builder.used[0]] == 0)
        return Orders(self._spans(leaves), builder.values[leaves, 0])

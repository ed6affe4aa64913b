"""The link between the histogram grower and the workers, for the time that one tree grows."""

from collections.abc import Callable

import numpy as np

from engine.grow.histogram.commands import SPLIT_COMMAND, PartialSums, TreeCommand
from engine.grow.histogram.grower import POOL_BYTES, HistogramGrower, SplitReplies
from engine.native.arrays import Ints


class Coordinator:
    """Sends the grower's splits to the workers, and gives it the summed histograms.

    It asks about every open leaf that could still be split, so that one round trip can serve a
    whole level of the tree.
    """

    def __init__(self, grower: HistogramGrower, send: Callable[[TreeCommand], PartialSums]) -> None:
        self._grower = grower
        self._send = send
        # By open leaf: the rows that its split sends left, and its children's histograms.
        self._received: dict[int, tuple[int, Ints]] = {}

    def replies(self) -> SplitReplies:
        """Return what the grower is waiting for: the root's sums, or those of the next splits."""
        state = self._grower.state
        builder, sums = state.builder, state.buffers.sums
        if not builder.used[0]:
            counts, histograms = self._send(TreeCommand(builds_root=True))
            sums["gradient"][0], sums["hessian"][0] = counts
            return SplitReplies(counts[:1], histograms[None])

        # The leaves that will be split first, as far as the leaf limit and memory allow.
        queued = builder.queue.items[: builder.queue.size[0]]
        queued = queued[np.lexsort((queued, builder.queue.keys[queued]))]
        splits_left = state.settings.max_leaves - (builder.used[0] + 1) // 2
        wanted = queued[: min(splits_left, 1 + POOL_BYTES // (8 * state.pool[0].nbytes))].tolist()
        self._received = {node: self._received[node] for node in wanted if node in self._received}
        self._request(np.array([node for node in wanted if node not in self._received]))

        left_rows = np.array([self._received[node][0] for node in wanted])
        histograms = np.empty((len(wanted), 2, *state.pool.shape[1:]), np.int64)
        for node, children in zip(wanted, histograms, strict=True):
            received = self._received[node][1]
            children[: len(received)] = received
        sums["reply"][queued] = -1
        sums["reply"][wanted] = range(len(wanted))
        return SplitReplies(left_rows, histograms)

    def leaf_steps(self) -> TreeCommand:
        """Return the command that adds the finished tree's leaf values to the rows' scores."""
        builder = self._grower.state.builder
        leaves = np.flatnonzero(builder.records["first_child"][: builder.used[0]] == 0)
        return TreeCommand(self._spans(leaves), builder.values[leaves, 0])

    def _request(self, nodes: Ints) -> None:
        """Have the workers make the best splits of these leaves, and keep the results."""
        state = self._grower.state
        records, sums = state.builder.records[nodes], state.buffers.sums[nodes]
        splits = np.zeros(len(nodes), SPLIT_COMMAND)
        splits["span"], splits["node"] = self._spans(nodes), nodes
        for field in ("column", "position", "missing_side"):
            splits[field] = records[field]
        # Children at the depth limit need no histogram. Otherwise the lighter one does, and if the
        # parent's is no longer there to subtract from, then the other does too.
        is_at_limit = records["depth"] + 1 >= state.settings.max_depth
        counts = np.where(is_at_limit, 0, np.where(sums["slot"] < 0, 2, 1))
        firsts = np.cumsum(counts) - counts
        right_is_lighter = 2 * sums["left_hessian"] > sums["hessian"]
        offsets = right_is_lighter[:, None] ^ np.arange(2)  # by side: 0 for the lighter child
        splits["slots"] = np.where(offsets < counts[:, None], firsts[:, None] + offsets, -1)
        command = TreeCommand(splits=splits, left_bins=state.buffers.left_bins[nodes])
        left_rows, histograms = self._send(command)
        results = zip(left_rows.tolist(), np.split(histograms, firsts[1:]), strict=True)
        self._received |= zip(nodes.tolist(), results, strict=True)

    def _spans(self, nodes: Ints) -> Ints:
        """Return the numbers by which the workers know these nodes' rows."""
        records = self._grower.state.builder.records
        parents = records["parent"][nodes]
        sides = nodes - records["first_child"][parents]
        return np.where(nodes > 0, 2 * parents + 2 + sides, 0)

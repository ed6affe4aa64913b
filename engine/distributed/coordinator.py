"""The link between the histogram grower and the workers.

One round trip serves a whole level of the tree: every leaf that could still be among the splits
that the leaf limit allows is split at once. Some of those turn out not to be, when better splits
are found below others. At the end they are undone, and the nodes are put in the order in which one
process would have made them. A node's split depends only on its path, so the tree is the same.
"""

import heapq
from collections.abc import Callable

import numpy as np

from engine.grow.histogram import nodes as histogram_nodes
from engine.grow.histogram.commands import SPLIT_COMMAND, PartialSums, TreeCommand
from engine.grow.histogram.grower import NO_REPLIES, POOL_BYTES, HistogramGrower, SplitReplies
from engine.native.arrays import Ints, frozen
from engine.tree.structure import StopReason


class Coordinator:
    """Sends one tree's splits to the workers, and gives the grower the summed histograms."""

    def __init__(self, grower: HistogramGrower, send: Callable[[TreeCommand], PartialSums]) -> None:
        self._grower = grower
        self._send = send
        self._final_spans = np.zeros(0, np.int64)  # by node of the finished tree

    def replies(self) -> SplitReplies:
        """Return what the grower is waiting for: the root's sums, or those of the next splits."""
        state = self._grower.state
        builder, sums = state.builder, state.buffers.sums
        if not builder.used[0]:
            counts, histograms = self._send(TreeCommand(builds_root=True))
            sums["gradient"][0], sums["hessian"][0] = counts
            return NO_REPLIES._replace(is_local=False, histograms=frozen(histograms))
        splits = self._splits_in_order()
        open_leaves = splits[builder.records["first_child"][splits] == 0]
        if not len(open_leaves):
            self._keep_only(splits)
            return NO_REPLIES._replace(is_local=False, is_last=True)
        # A leaf that is not among these splits never will be, and needs its histogram no more.
        is_given_up = builder.records["first_child"][: builder.used[0]] == 0
        is_given_up[splits] = False
        histogram_nodes.release_slots(state.buffers, np.flatnonzero(is_given_up))
        return self._request(open_leaves[: 1 + POOL_BYTES // (8 * state.pool[0].nbytes)])

    def leaf_steps(self) -> TreeCommand:
        """Return the command that adds the finished tree's leaf values to the rows' scores."""
        builder = self._grower.state.builder
        records = builder.records[: builder.used[0]]
        is_leaf = (records["first_child"] == 0) & (records["stop"] != histogram_nodes.REMOVED)
        return TreeCommand(self._final_spans[is_leaf], builder.values[: len(records), 0][is_leaf])

    def _splits_in_order(self) -> Ints:
        """Return the nodes that one process would split if no others were found, in its order."""
        builder, settings = self._grower.state.builder, self._grower.state.settings
        records = builder.records[: builder.used[0]]
        keys = (-records["gain"] * settings.best_first).tolist()
        first_children, stops = records["first_child"].tolist(), records["stop"].tolist()
        # Among equal keys the node that was made first comes first, as in the grower's own queue.
        queue = [] if stops[0] else [(keys[0], 0, 0)]
        splits: list[int] = []
        while queue and len(splits) + 1 < settings.max_leaves:
            splits.append(node := heapq.heappop(queue)[-1])
            for child in (first_children[node], first_children[node] + 1):
                if first_children[node] and not stops[child]:
                    heapq.heappush(queue, (keys[child], len(splits), child))
        return np.array(splits, np.int64)

    def _keep_only(self, splits: Ints) -> None:
        """Leave the builder with the tree that has just these splits, made in this order."""
        builder = self._grower.state.builder
        kept = np.append(0, builder.records["first_child"][splits, None] + np.arange(2))
        self._final_spans = self._spans(kept)
        new_numbers = np.zeros(builder.used[0], np.int64)
        new_numbers[kept] = range(len(kept))
        records = builder.records[kept]
        records["parent"][1:] = new_numbers[splits].repeat(2)
        records["first_child"] = 0
        records["first_child"][new_numbers[splits]] = range(1, len(kept), 2)
        is_left_open = (records["first_child"] == 0) & (records["stop"] == StopReason.NONE)
        records["stop"][is_left_open] = StopReason.MAX_LEAVES
        builder.records[: len(kept)], builder.values[: len(kept)] = records, builder.values[kept]
        builder.used[0] = len(kept)

    def _request(self, nodes: Ints) -> SplitReplies:
        """Have the workers make the best splits of these leaves, and return the results."""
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
        return SplitReplies(False, False, *map(frozen, (nodes, left_rows, firsts, histograms)))

    def _spans(self, nodes: Ints) -> Ints:
        """Return the numbers by which the workers know these nodes' rows."""
        records = self._grower.state.builder.records
        parents = records["parent"][nodes]
        sides = nodes - records["first_child"][parents]
        return np.where(nodes > 0, 2 * parents + 2 + sides, 0)

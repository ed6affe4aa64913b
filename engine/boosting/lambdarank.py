"""LambdaRank (Burges and others), and NDCG, the measure that it raises.

Within a query, each pair of rows of unlike relevance pulls the better one up and the other down,
as hard as swapping the two would change NDCG.
"""

from typing import NamedTuple

import numpy as np

from engine.native.arrays import Floats, Ints, frozen, run_starts
from engine.native.jit import kernel

MOST_RELEVANCE = 30


class RankingQueries(NamedTuple):
    """The queries' rows, laid end to end."""

    queries: Ints  # each row's, counted from 0
    starts: Ints  # of each query, and the end of the last
    gains: Floats  # each row's: 2 to the power of its relevance, less 1
    discounts: Floats  # of each place, end to end

    @classmethod
    def of(cls, queries: Ints, relevance: Floats) -> "RankingQueries":
        _, codes, sizes = np.unique(queries, return_inverse=True, return_counts=True)
        starts = run_starts(sizes)
        places = np.arange(len(codes)) - np.repeat(starts, sizes)
        return cls(codes, np.append(starts, len(codes)), 2**relevance - 1, 1 / np.log2(places + 2))

    def ranked(self, scores: Floats) -> Ints:
        """The rows by query, and best first. Equal scores keep their order."""
        return np.lexsort((-scores, self.queries))

    def dcg(self, scores: Floats, depth: int) -> Floats:
        """Of each query's first `depth` rows."""
        counted = self.discounts * (self.discounts >= 1 / np.log2(depth + 1.5))
        return np.add.reduceat(self.gains[self.ranked(scores)] * counted, self.starts[:-1])

    def ndcg(self, scores: Floats, depth: int) -> Floats:
        """As in both libraries, a query with nothing relevant counts as 1."""
        ideal = self.dcg(self.gains, depth)
        return np.divide(self.dcg(scores, depth), ideal, np.ones(len(ideal)), where=ideal > 0)


class LambdaRank:
    """One row of each pair is among the first `depth`."""

    def __init__(self, lists: RankingQueries, depth: int, hessian_factor: float) -> None:
        self._lists, self._depth, self._factor = lists, depth, hessian_factor
        self._ideal = lists.dcg(lists.gains, depth)

    def __call__(self, scores: Floats, pairs: Floats) -> None:
        pairs[:] = 0
        order = self._lists.ranked(scores[0])
        _add_pulls(self._lists, order, frozen(scores[0]), self._ideal, self._depth, pairs[0])
        pairs[0, :, 1] *= self._factor


@kernel
def _add_pulls(
    lists: RankingQueries, order: Ints, scores: Floats, ideal: Floats, depth: int, pairs: Floats
) -> None:
    for query in range(len(ideal)):
        start, end, total = lists.starts[query], lists.starts[query + 1], 0.0
        are_apart = scores[order[start]] != scores[order[end - 1]]
        for upper in range(start, min(end, start + depth)):
            for lower in range(upper + 1, end):
                better, worse = order[upper], order[lower]
                if lists.gains[better] == lists.gains[worse]:
                    continue
                if lists.gains[better] < lists.gains[worse]:
                    better, worse = worse, better
                lead, reach = scores[better] - scores[worse], lists.discounts[upper]
                stake = (lists.gains[better] - lists.gains[worse]) / ideal[query]
                stake *= (reach - lists.discounts[lower]) / (0.01 + abs(lead) if are_apart else 1.0)
                doubt = 1 / (1 + np.exp(lead))
                pairs[better, 0] -= doubt * stake
                pairs[worse, 0] += doubt * stake
                pairs[better, 1] += doubt * (1 - doubt) * stake
                pairs[worse, 1] += doubt * (1 - doubt) * stake
                total += 2 * doubt * stake
        # So that long queries do not drown out the others.
        for row in order[start : end if total else start]:
            pairs[row, 0] *= np.log2(1 + total) / total
            pairs[row, 1] *= np.log2(1 + total) / total

"""The gradients and hessians of LambdaRank (Burges and others), which raises NDCG.

Within a query, each pair of rows of different relevance pushes the better row up and the worse one
down, in proportion to how much swapping the two would change NDCG.
"""

import numpy as np

from engine.native.arrays import Floats, Ints, frozen
from engine.native.jit import kernel
from engine.statistics.ndcg import RankingQueries

MAX_RELEVANCE = 30


class LambdaRank:
    """An unweighted objective. It uses the pairs that have a row among the first `depth`."""

    def __init__(self, queries: RankingQueries, depth: int, hessian_factor: float) -> None:
        self._queries = queries
        self._depth = depth
        self._hessian_factor = hessian_factor
        self._ideal_dcg = queries.dcg(queries.gains, depth)

    def __call__(self, scores: Floats, pairs: Floats) -> None:
        pairs[:] = 0
        queries, order = self._queries, self._queries.ranked(scores[0])
        _add_lambdas(queries, order, frozen(scores[0]), self._ideal_dcg, self._depth, pairs[0])
        pairs[0, :, 1] *= self._hessian_factor


@kernel
def _add_lambdas(
    queries: RankingQueries,
    order: Ints,
    scores: Floats,
    ideal_dcg: Floats,
    depth: int,
    pairs: Floats,
) -> None:
    """Add the gradient and hessian of every pair of rows to both. `order` ranks the rows."""
    gains, discounts = queries.gains, queries.discounts
    for query in range(len(ideal_dcg)):
        start, end = queries.starts[query], queries.starts[query + 1]
        scores_differ = scores[order[start]] != scores[order[end - 1]]
        total = 0.0
        for upper in range(start, min(end, start + depth)):
            for lower in range(upper + 1, end):
                better, worse = order[upper], order[lower]
                if gains[better] == gains[worse]:
                    continue
                if gains[better] < gains[worse]:
                    better, worse = worse, better
                margin = scores[better] - scores[worse]
                # As in both libraries, a pair counts for less the further apart its scores are.
                distance = 0.01 + abs(margin) if scores_differ else 1.0
                ndcg_change = (gains[better] - gains[worse]) / ideal_dcg[query]
                ndcg_change *= (discounts[upper] - discounts[lower]) / distance
                wrong = 1 / (1 + np.exp(margin))  # the probability of the wrong order
                pairs[better, 0] -= wrong * ndcg_change
                pairs[worse, 0] += wrong * ndcg_change
                pairs[better, 1] += wrong * (1 - wrong) * ndcg_change
                pairs[worse, 1] += wrong * (1 - wrong) * ndcg_change
                total += 2 * wrong * ndcg_change
        # Each query is normalised, so that long ones do not drown out the others.
        for row in order[start : end if total else start]:
            pairs[row, 0] *= np.log2(1 + total) / total
            pairs[row, 1] *= np.log2(1 + total) / total

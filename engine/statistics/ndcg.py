"""Normalised discounted cumulative gain (NDCG), which scores the order of each query's rows."""

from typing import NamedTuple

import numpy as np

from engine.native.arrays import Floats, Ints, run_starts

NDCG_DEPTH = 10


class RankingQueries(NamedTuple):
    """The rows of some queries, with the gains and discounts from which NDCG is computed.

    `starts` and `discounts` refer to the queries laid end to end, as `ranked` orders the rows.
    """

    queries: Ints  # each row's query, counted from 0
    starts: Ints  # where each query begins, and then where the last one ends
    gains: Floats  # by row: 2 to the power of its relevance, less 1
    discounts: Floats  # by position: 1 / log2(1 + its rank in the query)

    @classmethod
    def of(cls, queries: Ints, relevance: Floats) -> "RankingQueries":
        """Group rows by their query ids."""
        _, codes, sizes = np.unique(queries, return_inverse=True, return_counts=True)
        starts = run_starts(sizes)
        ranks = np.arange(len(codes)) - np.repeat(starts, sizes)
        return cls(codes, np.append(starts, len(codes)), 2**relevance - 1, 1 / np.log2(ranks + 2))

    def ranked(self, scores: Floats) -> Ints:
        """Return the rows by query, and highest score first. Equal scores keep their order."""
        return np.lexsort((-scores, self.queries))

    def dcg(self, scores: Floats, depth: int) -> Floats:
        """Return the discounted cumulative gain of each query's first `depth` rows."""
        counted = self.discounts * (self.discounts >= 1 / np.log2(depth + 1.5))
        return np.add.reduceat(self.gains[self.ranked(scores)] * counted, self.starts[:-1])

    def ndcg(self, scores: Floats, depth: int) -> Floats:
        """Return each query's NDCG. As in XGBoost and LightGBM, it is 1 if nothing is relevant."""
        ideal = self.dcg(self.gains, depth)
        return np.divide(self.dcg(scores, depth), ideal, np.ones(len(ideal)), where=ideal > 0)


def mean_ndcg(
    relevance: Floats, scores: Floats, weights: Floats, queries: Ints, depth: int = NDCG_DEPTH
) -> float:
    """Return the mean NDCG of the queries, each weighted by the mean weight of its rows."""
    grouped = RankingQueries.of(queries, relevance)
    query_weights = np.bincount(grouped.queries, weights) / np.diff(grouped.starts)
    return float(np.average(grouped.ndcg(scores, depth), weights=query_weights))

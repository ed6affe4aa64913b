"""Deciding from the measures of each round when to stop boosting, and which round was best."""

from collections.abc import Sequence

import numpy as np


class EarlyStopping:
    """Stops when any of several costs has not fallen for `patience` rounds.

    The best round is that of the cost that stopped it. Until one does, it is that of the first,
    which as in LightGBM also decides alone in the last round. With no costs it never stops.
    """

    def __init__(self, patience: int | None, most_rounds: int) -> None:
        self._patience, self._last_round, self._round = patience, most_rounds - 1, -1
        self._lowest: dict[int, tuple[float, int]] = {}  # by cost, with its round
        self.best: int | None = None  # counted from 0

    def should_stop(self, costs: Sequence[float]) -> bool:
        """Take one more round's costs, which come in the same order each time."""
        self._round += 1
        if not (self._patience and costs):
            return False
        for at, cost in enumerate(costs):
            if cost < self._lowest.setdefault(at, (np.inf, 0))[0]:
                self._lowest[at] = cost, self._round
        bests = [best for _, best in self._lowest.values()]
        stalled = [best for best in bests if self._round - best >= self._patience]
        self.best = stalled[0] if stalled and self._round < self._last_round else bests[0]
        return bool(stalled)

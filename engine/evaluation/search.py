"""A search among settings: some tries at random, and most a few steps from the best so far."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Point = tuple[int, ...]  # each setting's place among its stops

_SHARE_AT_RANDOM = 0.3
_MOST_DRAWS = 1000


class SettingsSearch:
    """It begins with the present settings, so its result is never worse than they are."""

    def __init__(
        self, stops: Mapping[str, Sequence[Any]], start: Mapping[str, Any], seed: int
    ) -> None:
        self._stops, self._seed = stops, seed
        self._start = tuple(list(own).index(start[name]) for name, own in stops.items())
        self.merits: dict[Point, float] = {}  # higher is better; NaN if it could not be fitted

    @property
    def best(self) -> Point:
        """The earliest wins a tie."""
        return max(self.merits, key=lambda point: np.nan_to_num(self.merits[point], nan=-np.inf))

    def settings(self, point: Point) -> dict[str, Any]:
        return {name: own[at] for (name, own), at in zip(self._stops.items(), point, strict=True)}

    def proposal(self) -> Point | None:
        """The same until it has a merit. None when nothing is left to try."""
        if not self.merits:
            return self._start
        sizes = np.array([len(own) for own in self._stops.values()])
        generator, best = np.random.default_rng([self._seed, len(self.merits)]), np.array(self.best)
        for _ in range(_MOST_DRAWS * (len(self.merits) < math.prod(sizes.tolist()))):
            point = generator.integers(sizes)
            if generator.random() > _SHARE_AT_RANDOM:
                moved = generator.random(len(sizes)) < 1.5 / len(sizes)
                point = np.clip(best + moved * generator.integers(-3, 4, len(sizes)), 0, sizes - 1)
            if (found := tuple(point.tolist())) not in self.merits:
                return found
        return None

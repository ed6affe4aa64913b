"""A random local search among settings: most trials are a few steps from the best so far."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Point = tuple[int, ...]  # for each setting, an index into its possible values

_SHARE_AT_RANDOM = 0.3
_MOST_DRAWS = 1000


class SettingsSearch:
    """Proposes settings to try. The caller scores each proposal and records it in `scores`.

    The first proposal is the present settings, so the result is never worse than they are.
    """

    def __init__(
        self, possible_values: Mapping[str, Sequence[Any]], start: Mapping[str, Any], seed: int
    ) -> None:
        self._values = possible_values
        self._seed = seed
        self._start = tuple(
            list(values).index(start[name]) for name, values in possible_values.items()
        )
        self.scores: dict[Point, float] = {}  # higher is better; NaN if it could not be fitted

    @property
    def best(self) -> Point:
        """The point with the highest score. The earliest wins a tie."""
        return max(self.scores, key=lambda point: np.nan_to_num(self.scores[point], nan=-np.inf))

    def settings(self, point: Point) -> dict[str, Any]:
        """Return the settings that a point stands for."""
        return {
            name: values[at] for (name, values), at in zip(self._values.items(), point, strict=True)
        }

    def proposal(self) -> Point | None:
        """Return the next point to try, or None if none is left.

        The same point is returned until its score has been recorded.
        """
        if not self.scores:
            return self._start
        sizes = np.array([len(values) for values in self._values.values()])
        if len(self.scores) >= math.prod(sizes.tolist()):
            return None
        generator = np.random.default_rng([self._seed, len(self.scores)])
        best = np.array(self.best)
        for _ in range(_MOST_DRAWS):
            point = generator.integers(sizes)
            if generator.random() > _SHARE_AT_RANDOM:
                # Move one or two settings, by up to three values each.
                moved = generator.random(len(sizes)) < 1.5 / len(sizes)
                point = np.clip(best + moved * generator.integers(-3, 4, len(sizes)), 0, sizes - 1)
            if (found := tuple(point.tolist())) not in self.scores:
                return found
        return None

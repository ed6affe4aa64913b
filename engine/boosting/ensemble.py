"""What gradient boosting makes, by either method: a start, and trees whose steps add up."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.boosting.losses import Loss
from engine.errors import InputError
from engine.native.arrays import Floats
from engine.tree.routing import values_of
from engine.tree.structure import Tree

# Squares of sums of larger gradients would overflow.
_LARGEST_GRADIENT = 1e140


@dataclass(frozen=True)
class Ensemble:
    loss: Loss
    start: Floats
    rounds: tuple[tuple[Tree, ...], ...]

    def staged_scores(self, features: Floats) -> Iterator[Floats]:
        """The scores before any round and after each. The same array is updated in place."""
        scores = np.repeat(self.start[:, None], len(features), axis=1)
        yield scores
        for trees in self.rounds:
            for output, tree in enumerate(trees):
                scores[output] += values_of(tree, features)[:, 0]
            yield scores

    def scores(self, features: Floats) -> Floats:
        *_, final = self.staged_scores(features)
        return final

    def first(self, rounds: int) -> "Ensemble":
        return replace(self, rounds=self.rounds[:rounds])


def check_gradient(largest: float, round_number: int) -> None:
    if not largest < _LARGEST_GRADIENT:
        raise InputError(f"Boosting ran away in round {round_number}. Lower the learning rate.")

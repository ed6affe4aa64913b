"""What gradient boosting makes, by either method: a start, and trees whose steps add up."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from engine.boosting.losses import Loss
from engine.errors import InputError
from engine.native.arrays import Features, Floats
from engine.tree.routing import values_of
from engine.tree.structure import SPREAD, Tree
from engine.tree.traversal import PackedForest

# Squares of sums of larger gradients would overflow.
_LARGEST_GRADIENT = 1e140
_STEPS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Ensemble:
    loss: Loss
    start: Floats
    rounds: tuple[tuple[Any, ...], ...]  # trees, or the linear booster's slopes
    # The mean training loss after some numbers of rounds. A saved file does not keep them.
    losses: Mapping[int, float] = field(default_factory=dict)

    def staged_scores(self, features: Features) -> Iterator[Floats]:
        """The scores before any round and after each. The same array is updated in place."""
        scores = np.repeat(self.start[:, None], features.shape[0], axis=1)
        yield scores
        at_once = max(1, _STEPS_AT_ONCE // max(scores.size, 1))
        for first in range(0, len(self.rounds), at_once):
            members = _members(self.rounds[first : first + at_once])
            if grove := _grove_of(members):  # one pass over the rows serves them all
                steps = grove.sum_leaf_values(np.zeros(len(members)), features, 1)
            else:
                steps = np.array([predict_member(member, features) for member in members])
            for own in np.split(steps, len(members) // len(scores)):
                scores += own
                yield scores

    @cached_property
    def _grove(self) -> PackedForest | None:
        return _grove_of(_members(self.rounds))

    def scores(self, features: Features, n_jobs: int | None = 1) -> Floats:
        if self._grove:
            return self._grove.sum_leaf_values(self.start, features, n_jobs)
        *_, final = self.staged_scores(features)
        return final

    def first(self, rounds: int) -> "Ensemble":
        losses = {at: loss for at, loss in self.losses.items() if at <= rounds}
        return replace(self, rounds=self.rounds[:rounds], losses=losses)


def _members(rounds: tuple[tuple[Any, ...], ...]) -> list[Any]:
    return [member for own in rounds for member in own]


def _grove_of(members: list[Any]) -> PackedForest | None:
    if not (members and isinstance(members[0], Tree)):
        return None
    grove = PackedForest.of(members)
    return None if (grove.routes.nodes["fallback"] == SPREAD).any() else grove


def predict_member(member: Any, features: Features) -> Floats:
    return values_of(member, features)[:, 0] if isinstance(member, Tree) else member.at(features)


def check_gradient(largest: float, round_number: int) -> None:
    if not largest < _LARGEST_GRADIENT:
        raise InputError(f"Boosting ran away in round {round_number}. Lower the learning rate.")

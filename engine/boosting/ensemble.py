"""The result of gradient boosting, by either method: starting scores, and members that add up."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar, cast

import numpy as np

from engine.boosting.linear_update import LinearUpdate
from engine.boosting.losses import Loss
from engine.caching import cached_property
from engine.errors import InputError
from engine.native.arrays import Features, Floats
from engine.tree.routing import values_of
from engine.tree.structure import SPREAD, Tree
from engine.tree.traversal import PackedForest

# The members of one ensemble are all trees, or with the linear booster all linear updates.
Member = Tree | LinearUpdate
_MemberT = TypeVar("_MemberT", Tree, LinearUpdate)

# Squares of sums of larger gradients would overflow.
_MAX_GRADIENT = 1e140
_STEPS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Ensemble:
    """A boosted model. A row's raw scores are `start` plus the step that each member gives it."""

    loss: Loss
    start: Floats  # by output
    rounds: tuple[tuple[Member, ...], ...]  # each has a member for every output
    # The mean training loss after some numbers of rounds. A saved file does not keep them.
    losses: Mapping[int, float] = field(default_factory=dict)

    @property
    def is_linear(self) -> bool:
        """Whether the members are linear updates, and not trees."""
        return bool(self.rounds) and isinstance(self.rounds[0][0], LinearUpdate)

    @property
    def trees(self) -> tuple[tuple[Tree, ...], ...]:
        """The `rounds` of an ensemble of trees."""
        return self._rounds_of(Tree)

    @property
    def linear_updates(self) -> tuple[tuple[LinearUpdate, ...], ...]:
        """The `rounds` of the linear booster."""
        return self._rounds_of(LinearUpdate)

    def _rounds_of(self, kind: type[_MemberT]) -> tuple[tuple[_MemberT, ...], ...]:
        if self.rounds and not isinstance(self.rounds[0][0], kind):
            raise TypeError(f"The members of this ensemble are not of the type {kind.__name__}.")
        return cast(tuple[tuple[_MemberT, ...], ...], self.rounds)

    def staged_scores(self, features: Features) -> Iterator[Floats]:
        """Yield the scores before any round and after each. The same array is updated in place."""
        scores = np.repeat(self.start[:, None], features.shape[0], axis=1)
        yield scores
        rounds_at_once = max(1, _STEPS_AT_ONCE // max(scores.size, 1))
        for first in range(0, len(self.rounds), rounds_at_once):
            members = _flattened(self.rounds[first : first + rounds_at_once])
            if forest := _packed(members):  # one pass over the rows serves them all
                steps = forest.sum_leaf_values(np.zeros(len(members)), features, 1)
            else:
                steps = np.array([predict_member(member, features) for member in members])
            for round_steps in np.split(steps, len(members) // len(scores)):
                scores += round_steps
                yield scores

    @cached_property
    def _forest(self) -> PackedForest | None:
        return _packed(_flattened(self.rounds))

    def scores(self, features: Features, n_jobs: int | None = 1) -> Floats:
        """Return the raw scores after the last round, with the shape (outputs, rows)."""
        if self._forest:
            return self._forest.sum_leaf_values(self.start, features, n_jobs)
        *_, final = self.staged_scores(features)
        return final

    def first(self, rounds: int) -> "Ensemble":
        """Return the ensemble as it was after so many rounds."""
        losses = {count: loss for count, loss in self.losses.items() if count <= rounds}
        return replace(self, rounds=self.rounds[:rounds], losses=losses)


def _flattened(rounds: tuple[tuple[Member, ...], ...]) -> list[Member]:
    return [member for members in rounds for member in members]


def _packed(members: list[Member]) -> PackedForest | None:
    """Pack the members for fast prediction, if they are trees that send each row to one leaf."""
    if not (trees := [member for member in members if isinstance(member, Tree)]):
        return None
    forest = PackedForest.of(trees)
    return None if (forest.arrays.nodes["fallback"] == SPREAD).any() else forest


def predict_member(member: Member, features: Features) -> Floats:
    """Return what one member adds to each row's score."""
    if isinstance(member, Tree):
        return values_of(member, features)[:, 0]
    return member.predict(features)


def check_gradient(largest: float, round_number: int) -> None:
    """Raise an error if the largest gradient of a round is about to overflow, or is NaN."""
    if not largest < _MAX_GRADIENT:
        raise InputError(f"Boosting diverged in round {round_number}. Lower the learning rate.")

"""Which rows a round's trees are fitted to. A draw depends only on the seed and the round."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from engine.native.arrays import Flags, Floats, RowIds
from engine.native.keyed_random import row_uniforms

# The numbers of the rows at hand, if they are a part of a larger table.
Runs = Sequence[range]


class RowSample(NamedTuple):
    is_in: Flags
    is_scaled: Flags | None = None  # these rows' gradients and hessians count `factor` times
    factor: float = 1.0

    def put_first(self, pairs: Floats) -> tuple[RowIds, int]:
        """Scale the pairs. Returns all rows, those drawn first, and how many were drawn."""
        if self.is_scaled is not None:
            pairs[:, np.flatnonzero(self.is_scaled)] *= self.factor
        drawn, others = np.flatnonzero(self.is_in), np.flatnonzero(~self.is_in)
        return np.concatenate([drawn, others], dtype=np.uint32, casting="unsafe"), len(drawn)


class Sampler(Protocol):
    def draw(self, seed: int, number: int, pairs: Floats, runs: Runs = ()) -> RowSample | None:
        """For a round counted from 0. None is all the rows."""


@dataclass(frozen=True)
class BaggingSampler:
    """Each row has the same chance, and a draw lasts for `period` rounds."""

    share: float = 1.0
    period: int = 1

    def draw(self, seed: int, number: int, pairs: Floats, runs: Runs = ()) -> RowSample | None:
        if self.share == 1 or not self.period:
            return None
        drawn = row_uniforms([seed, number // self.period], runs or [range(pairs.shape[1])])
        # A whole table keeps a row at least.
        return RowSample(drawn <= (self.share if runs else max(self.share, drawn.min())))


@dataclass(frozen=True)
class GossSampler:
    """GOSS keeps the rows with the largest |g × h|, and lets a sample stand for the others."""

    top_share: float
    other_share: float
    warmup_rounds: int

    @classmethod
    def for_learning_rate(
        cls, top_share: float, other_share: float, learning_rate: float
    ) -> "GossSampler":
        return cls(top_share, other_share, int(1 / learning_rate))

    def draw(self, seed: int, number: int, pairs: Floats, runs: Runs = ()) -> RowSample | None:
        if number < self.warmup_rounds:
            return None
        sizes, rows = self.sizes(pairs), pairs.shape[1]
        top, others = max(1, int(rows * self.top_share)), max(1, int(rows * self.other_share))
        is_top = sizes >= np.partition(sizes, rows - top)[rows - top]
        rest, is_drawn = np.flatnonzero(~is_top), np.zeros(rows, bool)
        generator = np.random.default_rng([seed, number, *(run.start for run in runs[:1])])
        drawn = generator.choice(rest, min(others, len(rest)), replace=False, shuffle=False)
        is_drawn[drawn] = True
        return RowSample(is_top | is_drawn, is_drawn, max((rows - top) / others, 1.0))

    @staticmethod
    def sizes(pairs: Floats) -> Floats:
        return np.abs(pairs[..., 0] * pairs[..., 1]).sum(axis=0)

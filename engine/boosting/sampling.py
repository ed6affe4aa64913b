"""Which rows a round's trees are fitted to. A draw depends only on the seed and the round."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from engine.native.arrays import Flags, Floats, RowIds
from engine.native.keyed_random import row_uniforms

# Where the rows at hand lie in the whole table, if they are only a part of it.
RowRanges = Sequence[range]


class RowSample(NamedTuple):
    """The rows that were drawn for one round."""

    is_in: Flags
    is_scaled: Flags | None = None  # these rows' gradients and hessians count `factor` times
    factor: float = 1.0

    def apply(self, pairs: Floats) -> tuple[RowIds, int]:
        """Scale the gradients and hessians in place, and order the rows with the sample first.

        Return that order and the size of the sample.
        """
        if self.is_scaled is not None:
            pairs[:, np.flatnonzero(self.is_scaled)] *= self.factor
        sampled, others = np.flatnonzero(self.is_in), np.flatnonzero(~self.is_in)
        return np.concatenate([sampled, others], dtype=np.uint32, casting="unsafe"), len(sampled)


class RowSampler(Protocol):
    """Chooses the rows of each round."""

    def draw(
        self, seed: int, number: int, pairs: Floats, ranges: RowRanges = ()
    ) -> RowSample | None:
        """Return the sample for a round, counted from 0, or None to use all the rows."""


@dataclass(frozen=True)
class BaggingSampler:
    """Draws each row with the probability `share`, and keeps a sample for `period` rounds."""

    share: float = 1.0
    period: int = 1

    def draw(
        self, seed: int, number: int, pairs: Floats, ranges: RowRanges = ()
    ) -> RowSample | None:
        if self.share == 1 or not self.period:
            return None
        uniforms = row_uniforms([seed, number // self.period], ranges or [range(pairs.shape[1])])
        # A whole table keeps at least one row. A part of one may keep none.
        return RowSample(uniforms <= (self.share if ranges else max(self.share, uniforms.min())))


@dataclass(frozen=True)
class GossSampler:
    """LightGBM's gradient-based one-side sampling (GOSS).

    It keeps the rows with the largest |g × h|, and a sample of the others that is scaled up to
    stand for all of them. The first `warmup_rounds` use every row.
    """

    top_share: float
    other_share: float
    warmup_rounds: int

    @classmethod
    def for_learning_rate(
        cls, top_share: float, other_share: float, learning_rate: float
    ) -> "GossSampler":
        """Return a sampler that begins after 1 / `learning_rate` rounds, as LightGBM's does."""
        return cls(top_share, other_share, int(1 / learning_rate))

    def draw(
        self, seed: int, number: int, pairs: Floats, ranges: RowRanges = ()
    ) -> RowSample | None:
        if number < self.warmup_rounds:
            return None
        sizes, rows = self.sizes(pairs), pairs.shape[1]
        top = max(1, int(rows * self.top_share))
        others = max(1, int(rows * self.other_share))
        is_top = sizes >= np.partition(sizes, rows - top)[rows - top]
        rest = np.flatnonzero(~is_top)
        generator = np.random.default_rng([seed, number, *(first.start for first in ranges[:1])])
        drawn = generator.choice(rest, min(others, len(rest)), replace=False, shuffle=False)
        is_drawn = np.zeros(rows, bool)
        is_drawn[drawn] = True
        return RowSample(is_top | is_drawn, is_drawn, max((rows - top) / others, 1.0))

    @staticmethod
    def sizes(pairs: Floats) -> Floats:
        """Return each row's |g × h|, summed over the outputs."""
        return np.abs(pairs[..., 0] * pairs[..., 1]).sum(axis=0)

"""Sets of a column's levels, which stay small and quick even when they hold thousands.

A set is a sequence of level codes: a tuple if it is short, and otherwise a `ManyLevels`. Sets are
combined as the bits of an integer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from engine.native.arrays import Ints

Levels = Sequence[int]

_MAX_IN_TUPLE = 64


@dataclass(frozen=True)
class ManyLevels(Sequence[int]):
    """A long set of levels, with a bit for each."""

    bits: int
    leading: int = field(default=0, compare=False)  # the bits of the levels to name first

    def __len__(self) -> int:
        return self.bits.bit_count()

    def __iter__(self) -> Iterator[int]:
        return map(int, _in_order(self.bits, self.leading))

    def __getitem__(self, place: Any) -> Any:
        return _in_order(self.bits, self.leading)[place].tolist()

    def __contains__(self, level: Any) -> bool:
        return bool(self.bits >> int(level) & 1)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Ints:
        return np.asarray(_in_order(self.bits, self.leading), dtype)


def bits_of(levels: Levels) -> int:
    """Return the integer that has a bit set for each level."""
    if isinstance(levels, ManyLevels):
        return levels.bits
    if len(levels) <= _MAX_IN_TUPLE:
        return sum(1 << level for level in levels)
    return int.from_bytes(np.packbits(np.bincount(levels), bitorder="little").tobytes(), "little")


def from_bits(bits: int, leading: int = 0) -> Levels:
    """Return the levels in rising order, except that those among `leading` come first."""
    if bits.bit_count() > _MAX_IN_TUPLE:
        return ManyLevels(bits, leading)
    return (*_set_bits(bits & leading), *_set_bits(bits & ~leading))


def level_set(levels: Levels) -> Levels:
    """Make a set from distinct levels in rising order."""
    return tuple(levels) if len(levels) <= _MAX_IN_TUPLE else ManyLevels(bits_of(levels))


def among(levels: Levels, bits: int) -> Levels:
    """Return those of the levels whose bit is set, in the same order."""
    if isinstance(levels, ManyLevels):
        return from_bits(levels.bits & bits, levels.leading)
    return tuple(level for level in levels if bits >> level & 1)


def _set_bits(bits: int) -> list[int]:
    found = []
    while bits:
        found.append(bits.bit_length() - 1)
        bits ^= 1 << found[-1]
    return found[::-1]


def _in_order(bits: int, leading: int) -> Ints:
    found = []
    for part in (bits & leading, bits & ~leading):
        packed = np.frombuffer(part.to_bytes(part.bit_length() // 8 + 1, "little"), np.uint8)
        found.append(np.flatnonzero(np.unpackbits(packed, bitorder="little").view(bool)))
    return np.concatenate(found)

"""Randomness as a pure function of a key, so that any node's draw can be made again alone."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.native.arrays import Floats, Ints
from engine.native.jit import inline


@inline
def derive_key(key: Any, salt: int) -> np.uint64:
    """A new well-mixed key (SplitMix64's finaliser)."""
    mixed = np.uint64(key) + np.uint64(salt + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


@inline
def draw_below(key: Any, salt: int, bound: int) -> np.int64:
    return np.int64(derive_key(key, salt) % np.uint64(bound))


@inline
def shuffle_step(order: Ints, key: Any, turn: int) -> None:
    """One step of a shuffle. Salts 0 and 1 are left for the keys of a node's children."""
    other = turn + draw_below(key, turn + 2, len(order) - turn)
    order[turn], order[other] = order[other], order[turn]


def row_uniforms(key: Sequence[int], runs: Sequence[range]) -> Floats:
    """A uniform draw for each row. It depends on the row's number, not on where rows are cut."""
    streams = (np.random.PCG64(list(key)).advance(run.start) for run in runs)
    drawn = zip(streams, runs, strict=True)
    return np.concatenate([np.random.Generator(own).random(len(run)) for own, run in drawn])

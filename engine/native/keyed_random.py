"""Random numbers that are a pure function of a key.

No generator carries state from one draw to the next. The draws of any node or row can therefore be
repeated alone, and do not depend on the order of the work.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.native.arrays import Floats, Ints
from engine.native.jit import inline


@inline
def derive_key(key: Any, salt: int) -> np.uint64:
    """Return a new, well-mixed key for each `salt`, using SplitMix64's finaliser."""
    mixed = np.uint64(key) + np.uint64(salt + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


@inline
def draw_below(key: Any, salt: int, bound: int) -> np.int64:
    """Draw a whole number from 0 up to `bound - 1`."""
    return np.int64(derive_key(key, salt) % np.uint64(bound))


@inline
def draw_uniform(key: Any, salt: int) -> float:
    """Draw a float from 0 up to, but not including, 1."""
    return (derive_key(key, salt) >> np.uint64(11)) / 2.0**53


@inline
def shuffle_step(order: Ints, key: Any, turn: int) -> None:
    """Draw the item at `order[turn]` from those not yet drawn, as in a Fisher–Yates shuffle.

    A whole shuffle uses the salts from 2 to `len(order) + 1`. The salts 0 and 1 are left for the
    keys of a node's children.
    """
    other = turn + draw_below(key, turn + 2, len(order) - turn)
    order[turn], order[other] = order[other], order[turn]


def row_uniforms(key: Sequence[int], runs: Sequence[range]) -> Floats:
    """Draw a uniform number for each row in these runs of row numbers.

    A row's draw depends on its number alone, and not on how the table is partitioned.
    """
    streams = (np.random.PCG64(list(key)).advance(run.start) for run in runs)
    drawn = zip(streams, runs, strict=True)
    return np.concatenate([np.random.Generator(stream).random(len(run)) for stream, run in drawn])

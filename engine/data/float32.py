"""Thresholds that treat a value alike whether it arrives as a float64 or as a float32.

XGBoost rounds every value to 32 bits and asks whether it is less than a threshold. Our trees ask
`value <= cut` in 64 bits, so the same question needs the cut that lies where the rounding changes.
"""

from typing import Any

import numpy as np

from engine.data.schema import Column
from engine.native.jit import inline

# Up to this size, float32 holds every whole number and the midpoint of any two.
_EXACT_WHOLE = 2**23
_LARGEST = float(np.finfo(np.float32).max) / 2


def may_be_rounded(column: Column) -> bool:
    """Return whether passing the column as float32 could change its values."""
    size = max(map(abs, column.span or (0.0,)))
    is_exact = column.whole and size <= _EXACT_WHOLE
    return column.scale == "number" and not is_exact and size <= _LARGEST


@inline
def highest_below(thresholds: Any) -> Any:
    """Return the highest float64 that is less than a float32 threshold once it is rounded.

    It takes an array or, in a kernel too, a single number.
    """
    lower = np.float64(np.nextafter(thresholds, np.float32(-np.inf)))
    middle = (lower + np.float64(thresholds)) / 2
    # The middle itself rounds to whichever neighbour is even. If it rounds down, it is the answer.
    # Otherwise the answer is the float64 just below it.
    rounds_down = np.float32(middle) < thresholds
    return np.nextafter(middle, np.maximum(lower, middle - 1e300 * np.logical_not(rounds_down)))

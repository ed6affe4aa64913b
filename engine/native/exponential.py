"""The exponential function in plain arithmetic, so that a loop over it can be vectorised.

The system's `exp` costs a call for each value, and its last bit differs from system to system.
"""

import math
from typing import Any

import numpy as np

from engine.native.jit import inline

_MAX_ARGUMENT = 700.0  # within this distance of 0, the result is a normal float
_LOG2_E = math.log2(math.e)
# ln 2 in two parts. The first has few enough bits for its whole multiples to be exact.
_LN2_HIGH, _LN2_LOW = 0.693145751953125, 1.4286068203094173e-06
_SERIES = np.array([1 / math.factorial(power) for power in range(13, 1, -1)])
_EXPONENT_BIAS, _FRACTION_BITS = 1023, 52


@inline
def exp(x: float) -> float:
    """Return eˣ as 2ᵏ × eʳ, where r is small enough for a short Taylor series."""
    x = min(max(x, -_MAX_ARGUMENT), _MAX_ARGUMENT)
    doublings = np.floor(x * _LOG2_E + 0.5)
    rest = x - doublings * _LN2_HIGH - doublings * _LN2_LOW
    # The odd and even powers are summed separately, so that the processor can work on both at once.
    square, odd, even = rest * rest, _SERIES[0], _SERIES[1]
    for term in range(2, len(_SERIES), 2):
        odd, even = odd * square + _SERIES[term], even * square + _SERIES[term + 1]
    total = 1 + (rest + square * (even + rest * odd))
    bits: Any = np.int64(np.int64(np.int32(doublings) + _EXPONENT_BIAS) << _FRACTION_BITS)
    return total * bits.view(np.float64)

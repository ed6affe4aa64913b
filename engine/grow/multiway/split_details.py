"""The figures behind a split's score, for the algorithms that rank by more than the gain."""

from typing import NamedTuple


class GainRatio(NamedTuple):
    """The parts of a split's gain ratio, in bits per unit of the node's weight."""

    gain: float  # on the present values, times their share of the weight
    cuts: int  # the thresholds that were tried; 0 on a category
    mdl_penalty: float  # taken off the gain for having chosen among them (Quinlan, 1996)
    split_information: float

    @property
    def net_gain(self) -> float:
        return self.gain - self.mdl_penalty


class Significance(NamedTuple):
    """The test of one split, and the merges that led to its groups."""

    log_p: float
    statistic: float  # chi-square, or F
    freedom: float  # degrees of freedom
    within_freedom: float  # the F test's second degrees of freedom; 0 for chi-square
    log_multiplier: float = 0.0  # the Bonferroni adjustment
    levels: tuple[int, ...] = ()  # those in the node, with MISSING_RANK for missing values
    # Each merge in order: the places in `levels` of the two groups' first levels, their log p, and
    # whether they were merged because one was too small.
    merges: tuple[tuple[int, int, float, int], ...] = ()
    smallest_child: int = 0

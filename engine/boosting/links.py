"""Link functions, which relate a boosted model's raw scores to its predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from engine.native.arrays import Floats

# A link is named after what it does to the scores. "logistic" makes two classes' probabilities from
# one score, while "sigmoid" makes one probability from each score on its own.
Link = Literal["identity", "logistic", "softmax", "exponential", "sigmoid"]

_MAX_EXPONENT = 700.0  # a diverged fit must not overflow


@dataclass(frozen=True)
class LinkFunction:
    """How raw scores become predictions, and how a prediction becomes a raw score."""

    name: Link  # as a `Formula` and the exports know it
    # From scores of shape (outputs, rows), to (rows, classes) probabilities or (rows, 1) numbers.
    inverse: Callable[[Floats], Floats]
    # The raw score for a starting prediction, which is not finite outside `domain`.
    score_of: Callable[[float], float] = float
    domain: str = "a finite number"


def _identity(scores: Floats) -> Floats:
    return scores.T.copy()


def _exponential(scores: Floats) -> Floats:
    return np.exp(np.minimum(scores, _MAX_EXPONENT)).T.copy()


def _sigmoids(scores: Floats) -> Floats:
    return special.expit(scores).T.copy()


def _two_classes(scores: Floats) -> Floats:
    positive = special.expit(scores[0])
    return np.column_stack([1 - positive, positive])


def _softmax(scores: Floats) -> Floats:
    return special.softmax(scores, axis=0).T.copy()


IDENTITY = LinkFunction("identity", _identity)
LOGIT = LinkFunction("logistic", _two_classes, special.logit, "a probability between 0 and 1")
MULTINOMIAL_LOGIT = LinkFunction("softmax", _softmax)
LOG = LinkFunction("exponential", _exponential, np.log, "a number above 0")
SEPARATE_LOGITS = LinkFunction("sigmoid", _sigmoids, special.logit, LOGIT.domain)

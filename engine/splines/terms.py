"""The terms of a MARS model, which is their weighted sum. A term is a product of factors."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from engine.native.arrays import Floats

Form = Literal["above", "below", "linear", "level", "missing"]


class Factor(NamedTuple):
    """A function of one column's value x, according to its `form`.

    - "above" is max(0, x − knot), and "below" is max(0, knot − x).
    - "linear" is x − knot.
    - "level" is 1 where x is the level `knot`, and "missing" is 1 where x is missing.
    """

    column: int
    form: Form
    knot: float = 0.0

    def values(self, features: Floats, fills: Floats) -> Floats:
        """Evaluate the factor. Every form but "missing" reads a missing value as its `fills`."""
        is_missing = np.isnan(features[:, self.column])
        if self.form == "missing":
            return is_missing * 1.0
        beyond = np.where(is_missing, fills[self.column], features[:, self.column]) - self.knot
        if self.form == "level":
            return (beyond == 0) * 1.0
        if self.form == "linear":
            return beyond
        return np.maximum(beyond if self.form == "above" else -beyond, 0.0)

    def by_level(self, levels: int, fill: float) -> tuple[dict[int, float], float]:
        """Evaluate the factor on a column of levels.

        Returns the levels whose value differs from that of a missing cell, and that value.
        """
        cells = np.array([*range(levels), np.nan])[:, None]
        *values, if_missing = self._replace(column=0).values(cells, np.array([fill])).tolist()
        return {
            level: value for level, value in enumerate(values) if value != if_missing
        }, if_missing


Term = tuple[Factor, ...]  # the constant has none


def basis(terms: Sequence[Term], features: Floats, fills: Floats) -> Floats:
    """Evaluate every term on every row, in the shape (rows, terms)."""
    found = np.ones((len(terms), len(features)))
    for values, term in zip(found, terms, strict=True):
        for factor in term:
            values *= factor.values(features, fills)
    return found.T


def gcv(squared_error: float, rows: int, terms: int, penalty: float) -> float:
    """Return the generalised cross-validation error: the mean squared error, penalised for size."""
    spent = terms + penalty * (terms - 1) / 2
    return squared_error / rows / (1 - spent / rows) ** 2 if spent < rows else np.inf

"""MARS's backward pass, which drops one term at a time, and the least squares behind it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from engine import progress
from engine.data.training import Training
from engine.native.arrays import Floats
from engine.splines.forward import responses, root_weights

Subset = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class SubsetRegression:
    """Least squares on any subset of the terms, without going back to the rows.

    The rows are reduced to the triangle of a QR decomposition. `terms` and `wanted` are its columns
    for the terms and the responses, after the terms were divided by `scales` and `offset` was taken
    from the responses.
    """

    terms: Floats
    wanted: Floats
    scales: Floats
    offset: Floats

    @classmethod
    def of(cls, basis: Floats, training: Training) -> "SubsetRegression":
        wanted, scales = responses(training), np.abs(basis).max(axis=0)
        together = np.hstack([basis / scales, wanted - wanted[0]]) * root_weights(training)[:, None]
        triangle = np.asarray(np.linalg.qr(together, mode="r"))
        return cls(triangle[:, : len(scales)], triangle[:, len(scales) :], scales, wanted[0])

    def _solved(self, subset: Sequence[int]) -> tuple[Floats, Floats, float]:
        """Return the inverse of the subset's triangle, the scaled coefficients and the error."""
        progress.checkpoint()
        terms = self.terms[:, list(subset)]
        units, triangle = np.linalg.qr(terms)
        inverse = solve_triangular(triangle, np.eye(len(subset)))
        slopes = inverse @ (units.T @ self.wanted)
        return inverse, slopes, float(((self.wanted - terms @ slopes) ** 2).sum())

    def squared_error(self, subset: Sequence[int]) -> float:
        return self._solved(subset)[2]

    def coefficients(self, subset: Sequence[int]) -> Floats:
        """Return the shape (terms, outputs). The subset must begin with the constant."""
        found = self._solved(subset)[1] / self.scales[list(subset), None]
        found[0] += self.offset
        return found

    def elimination(self) -> list[Subset]:
        """Return the subsets from all the terms down to the constant alone.

        Each step drops the term whose loss raises the squared error least.
        """
        subsets = [tuple(range(len(self.scales)))]
        while len(kept := subsets[-1]) > 1:
            inverse, slopes, _ = self._solved(kept)
            costs = (slopes**2).sum(axis=1) / (inverse**2).sum(axis=1)
            weakest = 1 + int(costs[1:].argmin())
            subsets.append(kept[:weakest] + kept[weakest + 1 :])
        return subsets

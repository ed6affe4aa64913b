"""The design matrix of a linear model: encoded rows as numbers and indicator columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from engine.data.training import Training
from engine.native.arrays import Floats, Ints
from engine.splines.terms import Factor, Term

# A category with more levels keeps this many, the commonest.
MAX_INDICATOR_LEVELS = 100
# A larger matrix is stored sparse, if indicators make up most of it.
MAX_DENSE_CELLS = 2_000_000
_LEAST_WIDENING = 2


@dataclass(frozen=True, eq=False)
class DesignEncoder:
    """Numbers with gaps filled, a 0/1 column for each level, and one for each column's gaps."""

    fills: Floats
    numbers: Ints
    levels: tuple[tuple[int, Floats], ...]  # a column, and its levels that count
    gappy: Ints

    @classmethod
    def of(cls, training: Training) -> "DesignEncoder":
        counts, levels = training.schema.level_counts, []
        for at in np.flatnonzero(counts).tolist():
            present, rows = np.unique(training.features[:, at], return_counts=True)
            commonest = present[np.argsort(-rows, kind="stable")]
            levels.append((at, np.sort(commonest[~np.isnan(commonest)][:MAX_INDICATOR_LEVELS])))
        gappy = np.flatnonzero(np.isnan(training.features).any(axis=0))
        return cls(training.typical_values(), np.flatnonzero(counts == 0), tuple(levels), gappy)

    @property
    def terms(self) -> list[Term]:
        """What each of the matrix's columns is."""
        factors = [Factor(at, "linear") for at in self.numbers.tolist()]
        factors += [Factor(at, "level", one) for at, own in self.levels for one in own.tolist()]
        factors += [Factor(at, "missing") for at in self.gappy.tolist()]
        return [(factor,) for factor in factors]

    def matrix(self, features: Floats) -> Floats:
        filled = np.where(np.isnan(features), self.fills, features)
        by_level = [filled[:, at, None] == levels for at, levels in self.levels]
        return np.hstack([filled[:, self.numbers], *by_level, np.isnan(features[:, self.gappy])])

    @property
    def width(self) -> int:
        return len(self.numbers) + sum(len(own) for _, own in self.levels) + len(self.gappy)

    def compact_matrix(self, features: Floats) -> Any:
        """Return `matrix`, as a CSR array if that is much smaller.

        The CSR array stores every number, zeros included, so that they can be centred in place.
        """
        stored = len(self.numbers) + len(self.levels) + len(self.gappy)
        if len(features) * self.width <= MAX_DENSE_CELLS or self.width < _LEAST_WIDENING * stored:
            return self.matrix(features)
        filled, start = np.where(np.isnan(features), self.fills, features), len(self.numbers)
        values = np.ones((len(features), stored))
        values[:, :start] = filled[:, self.numbers]
        # Each value's column in the matrix, or -1 for an indicator that is 0.
        columns = np.empty(values.shape, np.int32)
        columns[:, :start] = np.arange(start)
        for place, (at, levels) in enumerate(self.levels, start):
            columns[:, place] = np.where(
                np.isin(filled[:, at], levels), start + np.searchsorted(levels, filled[:, at]), -1
            )
            start += len(levels)
        is_missing = np.isnan(features[:, self.gappy])
        columns[:, stored - len(self.gappy) :] = np.where(
            is_missing, np.arange(start, self.width), -1
        )
        is_stored = columns >= 0
        ends = np.cumulative_sum(is_stored.sum(axis=1), include_initial=True)
        parts = values[is_stored], columns[is_stored], ends
        return sparse.csr_array(parts, (len(features), self.width))

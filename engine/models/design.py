"""The design matrix of a linear model: encoded rows as numbers and indicator columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from engine.data.training import Training
from engine.native.arrays import Floats, Ints
from engine.splines.terms import Factor, Term

# A category with more levels gets indicators only for this many of the commonest.
MAX_INDICATOR_LEVELS = 100
# A larger matrix is stored sparse, if that divides the stored cells by at least the saving.
MAX_DENSE_CELLS = 2_000_000
_MIN_SPARSE_SAVING = 2


@dataclass(frozen=True, eq=False)
class DesignEncoder:
    """Turns encoded rows into a design matrix.

    The matrix has the numeric columns with their missing values filled in, then a 0/1 indicator for
    each level of each category, then an indicator for each column that had missing values.
    """

    fills: Floats  # the value that replaces a missing one, by column
    numbers: Ints  # the numeric columns
    levels: tuple[tuple[int, Floats], ...]  # each category, and its levels with an indicator
    missing_columns: Ints  # the columns that had missing values in training

    @classmethod
    def of(cls, training: Training) -> "DesignEncoder":
        """Learn the fill values and the indicators from the training rows."""
        counts = training.schema.level_counts
        levels = []
        for at in np.flatnonzero(counts).tolist():
            present, rows = np.unique(training.features[:, at], return_counts=True)
            commonest = present[np.argsort(-rows, kind="stable")]
            levels.append((at, np.sort(commonest[~np.isnan(commonest)][:MAX_INDICATOR_LEVELS])))
        missing_columns = np.flatnonzero(np.isnan(training.features).any(axis=0))
        return cls(
            training.typical_values(), np.flatnonzero(counts == 0), tuple(levels), missing_columns
        )

    @property
    def terms(self) -> list[Term]:
        """What each column of the matrix is, as a term of a formula."""
        factors = [Factor(at, "linear") for at in self.numbers.tolist()]
        factors += [Factor(at, "level", one) for at, codes in self.levels for one in codes.tolist()]
        factors += [Factor(at, "missing") for at in self.missing_columns.tolist()]
        return [(factor,) for factor in factors]

    def matrix(self, features: Floats) -> Floats:
        """Return the design matrix of these rows as a dense array."""
        filled = np.where(np.isnan(features), self.fills, features)
        by_level = [filled[:, at, None] == levels for at, levels in self.levels]
        return np.hstack(
            [filled[:, self.numbers], *by_level, np.isnan(features[:, self.missing_columns])]
        )

    @property
    def width(self) -> int:
        """The number of columns in the matrix."""
        return (
            len(self.numbers)
            + sum(len(codes) for _, codes in self.levels)
            + len(self.missing_columns)
        )

    def compact_matrix(self, features: Floats) -> Any:
        """Return `matrix`, as a CSR array if that is much smaller.

        The CSR array stores every number, zeros included, so that they can be centred in place.
        """
        stored = len(self.numbers) + len(self.levels) + len(self.missing_columns)
        if (
            len(features) * self.width <= MAX_DENSE_CELLS
            or self.width < _MIN_SPARSE_SAVING * stored
        ):
            return self.matrix(features)
        filled = np.where(np.isnan(features), self.fills, features)
        start = len(self.numbers)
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
        is_missing = np.isnan(features[:, self.missing_columns])
        columns[:, stored - len(self.missing_columns) :] = np.where(
            is_missing, np.arange(start, self.width), -1
        )
        is_stored = columns >= 0
        ends = np.cumulative_sum(is_stored.sum(axis=1), include_initial=True)
        parts = values[is_stored], columns[is_stored], ends
        return sparse.csr_array(parts, (len(features), self.width))

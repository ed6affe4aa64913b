"""A member of the linear booster's ensemble, and the design matrix that its slopes multiply."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from engine.native.arrays import Features, Floats, Ints, run_starts


def linear_terms(features: Features, level_counts: Ints) -> sparse.csr_array:
    """Return the design matrix: each number, and 1 under each row's level. Missing values are 0."""
    if sparse.issparse(features):
        values = np.nan_to_num(features.data)
        return sparse.csr_array((values, features.indices, features.indptr), features.shape)
    widths = np.maximum(level_counts, 1)
    filled = np.nan_to_num(features)
    values = np.where(level_counts > 0, ~np.isnan(features), filled)
    terms = run_starts(widths) + (filled * (level_counts > 0)).astype(np.int64)
    starts = np.arange(len(features) + 1) * len(widths)
    return sparse.csr_array((values.ravel(), terms.ravel(), starts), (len(filled), widths.sum()))


class LinearUpdate(NamedTuple):
    """What one round adds to a linear model."""

    constant: float
    slopes: Floats  # one for each of the `linear_terms`
    level_counts: Ints

    def predict(self, features: Features) -> Floats:
        """Return what it adds to each row's score."""
        return self.constant + linear_terms(features, self.level_counts) @ self.slopes

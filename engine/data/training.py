"""`Training`: the checked and encoded rows that a model is fitted to."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from engine.data.schema import Schema
from engine.native.arrays import Features, Floats, Ints, frozen, rows_of

Result = TypeVar("Result")


class PreparedCache(NamedTuple):
    """Holds the sorted columns and the bins of one feature matrix, for all fits to it to share."""

    features: Features
    items: dict[str, tuple[Hashable, Any]]


@dataclass(frozen=True)
class Training:
    """Holds checked and encoded training rows. Rows with a weight of 0 are already left out."""

    schema: Schema
    features: Features
    target: Floats  # a number, or an index into `classes`
    weights: Floats
    classes: NDArray[Any] | None
    given_rows: int  # the number of rows before any were left out
    places: Ints | None = None  # these rows' positions among the given rows, if some were left out
    cache: PreparedCache | None = None
    queries: Ints | None = None  # in ranking, the query that each row belongs to
    eval_sets: tuple["Training", ...] = ()  # other rows, to be scored after each round
    is_training_set: bool = False  # true of an eval set that is the very X and y being fitted

    @property
    def outputs(self) -> int:
        """The number of values that a model predicts for a row: one, or one for each class."""
        return 1 if self.classes is None else len(self.classes)

    @property
    def unequal_weights(self) -> Floats | None:
        """The weights, or None if every row has the same."""
        return self.weights if np.ptp(self.weights) else None

    @property
    def has_cache(self) -> bool:
        """Whether there is a cache that was made for these very features."""
        return self.cache is not None and self.cache.features is self.features

    def with_cache(self) -> "Training":
        """Return these rows with a cache, so that several fits can share their preparation."""
        return self if self.has_cache else replace(self, cache=PreparedCache(self.features, {}))

    def cached(self, name: str, key: Hashable, make: Callable[[], Result]) -> Result:
        """Return the value cached under `name` if it has the same `key`, or else make and cache it.

        The value is shared between fits, so the caller must not change it.
        """
        items = self.cache.items if self.cache and self.has_cache else {}
        if (entry := items.get(name)) is None or entry[0] != key:
            entry = items[name] = key, make()
        return entry[1]

    def only(self, rows: Ints) -> "Training":
        """Return a subset of the rows, with the schema and the classes of the whole."""
        columns = rows_of(self.features, rows), frozen(self.target[rows]), self.weights[rows]
        queries = None if self.queries is None else self.queries[rows]
        return Training(self.schema, *columns, self.classes, len(rows), queries=queries)

    def expand_to_given_rows(self, by_row: NDArray[Any], otherwise: float = np.nan) -> Floats:
        """Spread per-row values over all the given rows, with a filler for those left out."""
        if self.places is None:
            return by_row
        whole = np.full((self.given_rows, *by_row.shape[1:]), otherwise)
        whole[self.places] = by_row
        return whole

    @property
    def truth(self) -> Floats:
        """The outputs of a perfect model: the target as a column, or the classes as 0 and 1."""
        if self.classes is None:
            return self.target[:, None]
        return (self.target[:, None] == np.arange(self.outputs)) * 1.0

    def typical_values(self) -> Floats:
        """Return each column's weighted median, or for a category its commonest level."""
        columns = zip(self.features.T, self.schema.level_counts, strict=True)
        return np.array([_typical(values, self.weights, bool(count)) for values, count in columns])


def _typical(values: Floats, weights: Floats, is_category: bool) -> float:
    """Return the weighted median or mode of the values that are present, or 0 if there is none."""
    present = ~np.isnan(values) & (weights > 0)
    if not present.any():
        return 0.0
    distinct, codes = np.unique(values[present], return_inverse=True)
    totals = np.bincount(codes, weights[present])
    if is_category:
        return float(distinct[totals.argmax()])
    cumulative_share = np.cumsum(totals) / totals.sum()
    return float(distinct[np.searchsorted(cumulative_share, [0.5 - 1e-12, 0.5 + 1e-12])].mean())

"""The rows that a model is fitted to."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from engine.data.schema import Schema
from engine.native.arrays import Features, Floats, Ints, frozen, rows_of

Result = TypeVar("Result")


class Shelf(NamedTuple):
    """Where the fits to one table keep its sorted columns and its bins for each other."""

    features: Features
    items: dict[str, tuple[Hashable, Any]]


@dataclass(frozen=True)
class Training:
    """Checked and encoded training rows. Those of no weight are already left out."""

    schema: Schema
    features: Features
    target: Floats  # a number, or an index into `classes`
    weights: Floats
    classes: NDArray[Any] | None
    given_rows: int
    places: Ints | None = None  # of these rows among those given, if some were left out
    shelf: Shelf | None = None
    queries: Ints | None = None  # each row's, in ranking
    eval_sets: tuple["Training", ...] = ()  # other rows, to be scored after each round
    is_training_set: bool = False  # of watched rows: they are the very X and y being fitted

    @property
    def outputs(self) -> int:
        return 1 if self.classes is None else len(self.classes)

    @property
    def has_cache(self) -> bool:
        return self.shelf is not None and self.shelf.features is self.features

    def with_cache(self) -> "Training":
        return self if self.has_cache else replace(self, shelf=Shelf(self.features, {}))

    def cached(self, name: str, key: Hashable, make: Callable[[], Result]) -> Result:
        """What was last made under this name, if its key was the same. No one may change it."""
        items = self.shelf.items if self.shelf and self.has_cache else {}
        if (kept := items.get(name)) is None or kept[0] != key:
            kept = items[name] = key, make()
        return kept[1]

    def only(self, rows: Ints) -> "Training":
        """These rows, with the levels and classes of all."""
        columns = rows_of(self.features, rows), frozen(self.target[rows]), self.weights[rows]
        queries = None if self.queries is None else self.queries[rows]
        return Training(self.schema, *columns, self.classes, len(rows), queries=queries)

    def expand_to_given_rows(self, by_row: NDArray[Any], otherwise: float = np.nan) -> Floats:
        """Values of these rows, with a place for each that was left out."""
        if self.places is None:
            return by_row
        whole = np.full((self.given_rows, *by_row.shape[1:]), otherwise)
        whole[self.places] = by_row
        return whole

    @property
    def truth(self) -> Floats:
        """A perfect model's outputs: the target as a column, or 1 under each row's class."""
        if self.classes is None:
            return self.target[:, None]
        return (self.target[:, None] == np.arange(self.outputs)) * 1.0

    def typical_values(self) -> Floats:
        """Each column's weighted median, or its commonest level."""
        columns = zip(self.features.T, self.schema.level_counts, strict=True)
        return np.array([_typical(values, self.weights, bool(count)) for values, count in columns])


def _typical(values: Floats, weights: Floats, is_category: bool) -> float:
    present = ~np.isnan(values) & (weights > 0)
    if not present.any():
        return 0.0
    distinct, codes = np.unique(values[present], return_inverse=True)
    totals = np.bincount(codes, weights[present])
    if is_category:
        return float(distinct[totals.argmax()])
    filled = np.cumsum(totals) / totals.sum()
    return float(distinct[np.searchsorted(filled, [0.5 - 1e-12, 0.5 + 1e-12])].mean())

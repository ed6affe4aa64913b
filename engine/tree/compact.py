"""Stores a tree in about half the memory, without loss, for a forest to keep."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.tree.structure import Tree

_NARROW_TYPES = (np.int8, np.int16, np.int32)


@dataclass(frozen=True, eq=False)
class CompactTree:
    """A tree's arrays, each in the narrowest type that holds its values exactly."""

    arrays: tuple[NDArray[Any], ...]

    @classmethod
    def of(cls, tree: Tree) -> "CompactTree":
        return cls(tuple(_narrowed(getattr(tree, field.name)) for field in fields(tree)))

    def unpacked(self) -> Tree:
        """Return the tree, whose constructor widens the arrays again."""
        return Tree(*self.arrays)


def _narrowed(values: NDArray[Any]) -> NDArray[Any]:
    if names := values.dtype.names:
        return values.astype([(name, _narrowest_type(values[name])) for name in names])
    return values.astype(_narrowest_type(values))


def _narrowest_type(values: NDArray[Any]) -> Any:
    if values.dtype.kind == "f" and not (values == np.floor(values)).all():
        return values.dtype
    largest = np.abs(values).max(initial=0)
    return next((kind for kind in _NARROW_TYPES if largest <= np.iinfo(kind).max), values.dtype)

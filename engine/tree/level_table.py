"""The table of the child to which each level of a category goes.

Its size follows the levels that occur in the node, not those of the column. A tree stores it as a
run of `Tree.branches`, in one of two forms:

- FULL: the child of every level of the column, indexed by the level's code.
- LISTED: two halves of equal length. The first holds the listed levels in rising order, and then
  the column's number of levels. The second holds their children, and then the child of all others.

A full table is read without a search, so it is used unless the list is much shorter.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine.native.arrays import Ints
from engine.native.jit import inline

NO_ANSWER = -1
FULL, LISTED = 1, 2
# A full table may have this many entries for each level that would be listed, and this many more.
_ENTRIES_PER_LEVEL, _SPARE_ENTRIES = 8, 64

Branches = NDArray[np.int32]


@inline
def is_worth_listing(listed: int, level_count: int) -> bool:
    """Return whether a table of this many listed levels is stored as LISTED."""
    return _ENTRIES_PER_LEVEL * (listed + 1) + _SPARE_ENTRIES < level_count


@inline
def listed_child(branches: Branches, first: int, count: int, level: int) -> int:
    """Return a level's child from the LISTED run of `count` entries that starts at `first`."""
    half = np.uint64(count) >> np.uint64(1)
    place, remaining = np.uint64(first), half
    while remaining > 1:  # a branchless binary search for the last entry not above the level
        step = remaining >> np.uint64(1)
        place += step * np.uint64(branches[place + step] <= level)
        remaining -= step
    return branches[place + half if branches[place] == level else np.uint64(first + count - 1)]


@dataclass(frozen=True, eq=False)
class LevelTable(Sequence[int]):
    """The child of every level of a column, held as the listed levels and one child for the rest.

    It reads as, and is equal to, the tuple of every level's child.
    """

    levels: Ints  # in rising order
    children: Ints
    others: int  # the child of the levels that are not listed, or NO_ANSWER
    level_count: int  # of the whole column

    @classmethod
    def listing(
        cls, levels: ArrayLike, children: ArrayLike, level_count: int, others: int = NO_ANSWER
    ) -> "LevelTable":
        """Make a table from distinct levels in any order, and a child for each or for all."""
        codes = np.asarray(levels, np.int64)
        order = codes.argsort(kind="stable")
        given = np.broadcast_to(np.asarray(children, np.int64), codes.shape)
        return cls(codes[order], given[order], others, int(level_count))

    @classmethod
    def of(cls, branches: Sequence[int]) -> "LevelTable":
        """Make a table from every level's child, listing the levels that have one."""
        if isinstance(branches, LevelTable):
            return branches
        children = np.array(branches, np.int64)
        levels = np.flatnonzero(children != NO_ANSWER)
        return cls(levels, children[levels], NO_ANSWER, len(children))

    @classmethod
    def from_run(cls, run: Branches) -> "LevelTable":
        """Read a table from the LISTED form."""
        levels, children = run.astype(np.int64).reshape(2, -1)
        return cls(levels[:-1], children[:-1], int(children[-1]), int(levels[-1]))

    def to_run(self) -> tuple[int, Ints]:
        """Return the form in which a tree stores the table, and the run."""
        if is_worth_listing(len(self.levels), self.level_count):
            halves = self.levels, [self.level_count], self.children, [self.others]
            return LISTED, np.concatenate(halves)
        return FULL, self._in_full()

    @property
    def has_others(self) -> bool:
        """Whether the column has levels that are not listed."""
        return len(self.levels) < self.level_count

    def children_of(self, levels: Ints) -> Ints:
        """Return the child of each of these levels."""
        if self.level_count <= len(levels) + _SPARE_ENTRIES or not len(self.levels):
            return self._in_full()[levels]
        places = np.minimum(self.levels.searchsorted(levels), len(self.levels) - 1)
        return np.where(self.levels[places] == levels, self.children[places], self.others)

    def by_child(self) -> dict[int, list[int]]:
        """Return the listed levels of each child that has any."""
        found: dict[int, list[int]] = {}
        for level, child in zip(self.levels.tolist(), self.children.tolist(), strict=True):
            found.setdefault(child, []).append(level)
        return found

    def _in_full(self) -> Ints:
        table = np.full(self.level_count, self.others)
        table[self.levels] = self.children
        return table

    def __len__(self) -> int:
        return self.level_count

    def __iter__(self) -> Iterator[int]:
        return iter(self._in_full().tolist())

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return tuple(self)[place]
        return int(self.children_of(np.array([range(self.level_count)[place]]))[0])

    def __contains__(self, child: object) -> bool:
        return child in self.children or (self.has_others and child == self.others)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, tuple | LevelTable):
            return NotImplemented
        return np.array_equal(self._in_full(), LevelTable.of(other)._in_full())

    def __hash__(self) -> int:
        return hash(tuple(self))

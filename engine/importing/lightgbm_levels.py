"""Working out which column each of a LightGBM file's lists of levels belongs to.

The file lists the levels of each pandas categorical in the order of the columns, but without their
names. An ordered categorical is split as a number, by its codes, and nothing marks it as one. So a
list goes to a column only if every assignment that fits the file's value ranges agrees on it.
"""

from collections.abc import Callable, Sequence

import numpy as np

from engine.importing.parsed_model import check_limit

Levels = tuple[str, ...]

_MAX_PAIRS = 10**6


def possible_lists(
    lists: Sequence[Levels], columns: int, fits: Callable[[int, Levels | None], bool]
) -> list[set[Levels | None]]:
    """Return, for each column, what it gets in some assignment of all the lists in their order.

    `fits` tells whether a column can have these levels, or with None whether it can have no list.
    The sets are empty if no assignment fits.
    """
    check_limit(columns * len(lists), _MAX_PAIRS, "pairs of a column and a list of levels")
    takes = np.array([[fits(index, levels) for levels in lists] for index in range(columns)], bool)
    skips = np.array([fits(index, None) for index in range(columns)])
    before = _reachable(takes, skips)
    after = _reachable(takes[::-1, ::-1], skips[::-1])[::-1, ::-1]
    found: list[set[Levels | None]] = []
    for index in range(columns):
        taken = np.flatnonzero(takes[index] & before[index, :-1] & after[index + 1, 1:]).tolist()
        found.append({lists[number] for number in taken})
        if skips[index] and (before[index] & after[index + 1]).any():
            found[-1].add(None)
    return found


def _reachable(takes: np.ndarray, skips: np.ndarray) -> np.ndarray:
    """Mark each pair (c, n) for which the first c columns can take exactly the first n lists."""
    table = np.zeros((len(takes) + 1, takes.shape[1] + 1), bool)
    table[0, 0] = True
    for index in range(len(takes)):
        table[index + 1] = table[index] & skips[index]
        table[index + 1, 1:] |= table[index, :-1] & takes[index]
    return table

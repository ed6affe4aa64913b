"""Dividing rows: those that a model does not see, and folds for cross-validation."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.native.arrays import Flags, Ints


def at_random(target: NDArray[Any], has_classes: bool, share: float, seed: int) -> Flags:
    """Take rows at even steps through the target's order, so both parts have its distribution."""
    generator = np.random.default_rng(seed)
    order = _along(target, generator)
    marks = np.floor(np.arange(len(target) + 1) * share + generator.random())
    held_out = np.zeros(len(target), bool)
    held_out[order] = np.diff(marks) > 0
    if has_classes:
        # A class must be seen in training to be predicted at all.
        held_out &= np.isin(target, target[~held_out])
    return held_out


def latest(dates: pd.Series, share: float) -> Flags:
    """The last dates. One date is never on both sides, and rows without one stay in training."""
    codes, distinct = pd.factorize(dates, sort=True)
    return _whole_groups(codes, np.arange(len(distinct))[::-1], share)


def by_group(groups: pd.Series, share: float, seed: int) -> Flags:
    """Whole groups, drawn at random. Rows without a group are one more group."""
    codes, distinct = pd.factorize(groups, use_na_sentinel=False)
    return _whole_groups(codes, np.random.default_rng(seed).permutation(len(distinct)), share)


def _whole_groups(codes: NDArray[Any], order: NDArray[Any], share: float) -> Flags:
    """The first groups in `order` that come nearest to the share, and never all of them."""
    taken = np.cumsum(np.bincount(codes[codes >= 0], minlength=len(order))[order])[:-1]
    count = int(np.abs(taken - share * len(codes)).argmin()) + 1 if len(taken) else 0
    return np.isin(codes, order[:count])


def even_folds(target: NDArray[Any], count: int, seed: int) -> Ints:
    """Rows are dealt out along the target's order, so every fold has its distribution."""
    return np.argsort(_along(target, np.random.default_rng(seed))) % count


def group_folds(groups: pd.Series, count: int, seed: int | None) -> Ints:
    """Runs of whole groups, of like size: shuffled by a seed, or else in their own order."""
    codes, distinct = pd.factorize(groups, sort=seed is None, use_na_sentinel=False)
    if seed is not None:
        codes = np.random.default_rng(seed).permutation(len(distinct))[codes]
    sizes = np.bincount(codes)
    return ((np.cumsum(sizes) - sizes / 2) * count / len(codes)).astype(np.int64)[codes]


def _along(target: NDArray[Any], generator: np.random.Generator) -> Ints:
    shuffled = generator.permutation(len(target))
    return shuffled[np.argsort(target[shuffled], kind="stable")]

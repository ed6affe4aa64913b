"""Dividing rows into a training part and a held-out part, or into folds for cross-validation."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.native.arrays import Flags, Ints


def at_random(target: NDArray[Any], has_classes: bool, share: float, seed: int) -> Flags:
    """Mark a stratified random share of the rows as held out.

    Rows are taken at even steps through the sorted target, so that both parts have its
    distribution.
    """
    generator = np.random.default_rng(seed)
    order = _sorted_by_target(target, generator)
    taken_so_far = np.floor(np.arange(len(target) + 1) * share + generator.random())
    held_out = np.zeros(len(target), bool)
    held_out[order] = np.diff(taken_so_far) > 0
    if has_classes:
        # A class must be seen in training to be predicted at all.
        held_out &= np.isin(target, target[~held_out])
    return held_out


def latest(dates: pd.Series, share: float) -> Flags:
    """Mark the rows with the latest dates as held out.

    No date is in both parts, and rows without a date stay in training.
    """
    codes, distinct = pd.factorize(dates, sort=True)
    return _whole_groups(codes, np.arange(len(distinct))[::-1], share)


def by_group(groups: pd.Series, share: float, seed: int) -> Flags:
    """Mark whole groups, drawn at random, as held out. Rows without a group form one more group."""
    codes, distinct = pd.factorize(groups, use_na_sentinel=False)
    return _whole_groups(codes, np.random.default_rng(seed).permutation(len(distinct)), share)


def _whole_groups(codes: NDArray[Any], order: NDArray[Any], share: float) -> Flags:
    """Mark as many of the first groups in `order` as come nearest to the share, but never all."""
    taken = np.cumsum(np.bincount(codes[codes >= 0], minlength=len(order))[order])[:-1]
    count = int(np.abs(taken - share * len(codes)).argmin()) + 1 if len(taken) else 0
    return np.isin(codes, order[:count])


def even_folds(target: NDArray[Any], count: int, seed: int) -> Ints:
    """Return each row's fold. Rows are dealt out in the target's order, which stratifies them."""
    return np.argsort(_sorted_by_target(target, np.random.default_rng(seed))) % count


def group_folds(groups: pd.Series, count: int, seed: int | None) -> Ints:
    """Return each row's fold, keeping groups whole and the folds about equal in size.

    With a seed the groups are shuffled. Without one they stay in sorted order, so that dates form
    unbroken periods.
    """
    codes, distinct = pd.factorize(groups, sort=seed is None, use_na_sentinel=False)
    if seed is not None:
        codes = np.random.default_rng(seed).permutation(len(distinct))[codes]
    sizes = np.bincount(codes)
    return ((np.cumsum(sizes) - sizes / 2) * count / len(codes)).astype(np.int64)[codes]


def _sorted_by_target(target: NDArray[Any], generator: np.random.Generator) -> Ints:
    """Return the rows in order of their target, with ties in random order."""
    shuffled = generator.permutation(len(target))
    return shuffled[np.argsort(target[shuffled], kind="stable")]

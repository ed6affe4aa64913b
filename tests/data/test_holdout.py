"""Holding rows out at random, by date and by group."""

import numpy as np
import pandas as pd
import pytest

from engine.data import holdout


@pytest.mark.parametrize("seed", range(10))
def test_hold_out_is_stratified_and_keeps_every_class_in_training(seed):
    sizes = np.array([500, 97, 13, 2, 1, 1])
    target = np.random.default_rng(seed).permutation(np.repeat(np.arange(6), sizes))
    held = np.bincount(target[holdout.at_random(target, True, 0.25, seed)], minlength=6)
    assert (np.abs(held - sizes / 4) < 1).all()
    assert (held < sizes).all()


def test_hold_out_follows_its_seed():
    first, again, other = (holdout.at_random(np.arange(200) % 2, True, 0.25, s) for s in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_dates_and_groups_are_never_on_both_sides(seed):
    numbers = np.random.default_rng(seed).integers(0, 40, 400)
    days = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(numbers, "D"))
    late, drawn = holdout.latest(days, 0.3), holdout.by_group(days, 0.3, seed)
    assert days[late].min() > days[~late].max()
    assert not set(days[drawn]) & set(days[~drawn])
    assert [late.mean(), drawn.mean()] == pytest.approx([0.3, 0.3], abs=0.03)

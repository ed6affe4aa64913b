"""Folds and the validation part are divided as the hold-out is."""

import numpy as np
import pandas as pd
import pytest

from engine.problem.splits import fold_numbers, with_validation
from tests.helpers import mixed_problem, sample_problem


@pytest.mark.parametrize(("split", "column"), [("group", "town"), ("date", "day")])
def test_folds_and_the_validation_part_follow_the_hold_out(split, column):
    problem = mixed_problem(0, split=split, split_column=column)
    values = problem.split_values[problem.in_training]
    kept = with_validation(problem, 0.3).validation[problem.in_training]
    for parts in (fold_numbers(problem, 3), kept):
        assert pd.Series(parts).groupby(values.to_numpy()).nunique().max() == 1
        assert len(set(parts)) > 1
        if split == "date":
            assert (
                pd.Series(parts, values)
                .loc[values.notna().to_numpy()]
                .sort_index()
                .is_monotonic_increasing
            )


def test_random_folds_each_have_the_classes_in_proportion():
    problem = sample_problem("penguins")
    counts = pd.crosstab(problem.target[problem.in_training], fold_numbers(problem, 10))
    assert counts.shape == (3, 10)
    assert np.ptp(counts.to_numpy(), axis=1).max() == 1

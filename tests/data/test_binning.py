"""The edges of bins, and how binned rows are stored."""

import numpy as np
import pandas as pd
import pytest

from engine import XGBStyleRegressor
from engine.data.edges import ValueCounts, midpoint_edges
from tests.helpers import numeric_data


def binned(X, max_bin, n_jobs=1):
    model = XGBStyleRegressor(max_bin=max_bin, n_jobs=n_jobs)
    learner = model.begin(model.prepare(X, np.zeros(len(X)))).learner
    return learner.binning, learner.binned


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("max_bin", [2, 37, 256])
def test_bins_equal_searchsorted(max_bin, n_jobs):
    X, _ = numeric_data(0, rows=5000, missing_share=0.1)
    X[:, 0] = np.arange(5000)
    binning, rows = binned(X, max_bin, n_jobs)
    assert binning.columns["value_bins"].tolist() == [max_bin] + [min(max_bin, 255)] * 4
    for at, values in enumerate(X.T):
        expected = np.searchsorted(binning.edges_of(at), values)
        expected[np.isnan(values)] = binning.columns["value_bins"][at]
        assert rows.by_row[:, at].tolist() == rows.by_column[at].tolist() == expected.tolist()


def test_few_values_are_cut_at_midpoints():
    assert midpoint_edges(np.array([3, 1, np.nan, 1, 8.0]), 255).tolist() == [2, 5.5]
    assert midpoint_edges(np.full(3, np.nan), 255).tolist() == []


def test_neighbouring_floats_get_different_bins():
    values = 1 + np.arange(4) * 2.0**-52
    assert np.searchsorted(midpoint_edges(values, 255), values).tolist() == [0, 1, 2, 3]


def test_one_very_common_value_does_not_use_up_the_bins():
    values = np.append(np.zeros(9000), np.arange(1.0, 901))
    counts = np.bincount(np.searchsorted(midpoint_edges(values, 10), values))
    assert counts.tolist() == [9000] + [100] * 9


def test_max_bin_does_not_limit_the_levels():
    _, rows = binned(pd.DataFrame({"c": [*"aabccc", None]}), 2)
    assert rows.by_row[:, 0].tolist() == [0, 0, 1, 2, 2, 2, 3]


@pytest.mark.parametrize(("levels", "is_wide"), [(255, False), (256, True), (70_000, True)])
def test_only_a_category_too_large_for_a_byte_is_stored_apart(levels, is_wide):
    codes = np.append(np.arange(levels), -1)
    stores = pd.Categorical.from_codes(codes, range(levels))
    binning, rows = binned(pd.DataFrame({"x": codes % 2, "store": stores}), 256)
    assert (len(rows.by_column), len(rows.wide)) == ((1, 1) if is_wide else (2, 0))
    bins = rows.wide[0] - binning.columns["first_bin"][1] if is_wide else rows.by_column[1]
    assert bins.tolist() == list(range(levels + 1))


@pytest.mark.parametrize(
    ("values", "weights", "distinct", "counts"),
    [
        ([2, -0.0, np.nan, 0.0, 2, np.nan, 2], None, [0, 2], [2, 3]),
        ([2, -0.0, np.nan, 0.0, 2], [1, 2, 4, 8, 16], [0, 2], [10, 17]),
        ([np.nan], None, [], []),
        ([], [], [], []),
    ],
)
def test_value_counts_have_one_zero_and_no_missing_values(values, weights, distinct, counts):
    counted = ValueCounts.of(
        np.array(values, float), None if weights is None else np.array(weights, float)
    )
    assert (counted.values.tolist(), counted.counts.tolist()) == (distinct, counts)
    assert not np.signbit(counted.values).any()

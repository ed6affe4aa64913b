"""Trees that treat a value alike whether it arrives as a float64 or as a float32."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from engine import XGBStyleRegressor
from engine.data.float32 import highest_below
from engine.render.phrasing import Phrasing
from tests.helpers import numeric_data

METHODS = ["hist", "exact"]


def test_the_cut_is_the_last_number_that_rounds_to_less():
    rng = np.random.default_rng(0)
    values = rng.normal(size=5000) * 10.0 ** rng.integers(-44, 37, 5000)
    thresholds = np.append(values, [0, 1, -1, 0.1, 3e38]).astype(np.float32)
    cuts = highest_below(thresholds)
    assert (cuts.astype(np.float32) < thresholds).all()
    assert_array_equal(np.nextafter(cuts, np.inf).astype(np.float32), thresholds)


@pytest.mark.parametrize("decimals", [1, 3, 12])
@pytest.mark.parametrize("method", METHODS)
def test_the_precision_of_the_rows_changes_no_prediction(method, decimals):
    X, y = numeric_data(0, rows=1600, missing_share=0.05)
    X = (X * 1.1).round(decimals)
    forms, model = (X, X.astype(np.float32)), XGBStyleRegressor(n_estimators=8, tree_method=method)
    found = [model.fit(fitted[:800], y[:800]).predict(asked) for fitted in forms for asked in forms]
    for other in found[1:]:
        assert_array_equal(other, found[0])


@pytest.mark.parametrize(("start", "step"), [(1.7e9, 1), (1, 1e-9), (1e200, 1e199), (0, 1e-60)])
@pytest.mark.parametrize("method", METHODS)
def test_values_that_only_64_bits_tell_apart_are_still_split(method, start, step):
    y = np.tile(np.arange(20.0), 5)
    settings = {"learning_rate": 1, "reg_lambda": 0, "max_depth": 0, "tree_method": method}
    X, model = (start + step * y)[:, None], XGBStyleRegressor(n_estimators=1, **settings)
    assert_array_equal(model.fit(X, y).predict(X).round(9), y)


def test_no_bin_begins_between_two_roundings_of_one_decimal():
    X = np.tile([0.1, 0.3, 0.1 + 0.2, 0.5], 20)[:, None]
    model = XGBStyleRegressor(n_estimators=3).fit(X, np.arange(80) % 4)
    assert_array_equal(model.predict(X), model.predict(X.astype(np.float32)))


@pytest.mark.parametrize(
    ("first_high", "with_rows", "without_rows"),
    [(0.7, "0.699", "0.699999"), (0, "−0.001", "−0.000001")],
)
def test_a_threshold_still_reads_as_a_short_number(first_high, with_rows, without_rows):
    X = np.tile(np.arange(-10, 10) / 10, 3)[:, None]
    model = XGBStyleRegressor(n_estimators=1, max_depth=1).fit(X, X[:, 0] >= first_high)
    ((tree,),) = model.ensemble_.rounds
    phrasings = Phrasing(model.schema_, X), Phrasing.without_rows(model.schema_, tree)
    assert [one.threshold(0, tree.cuts[0]) for one in phrasings] == [with_rows, without_rows]

"""The random cuts of extra trees. Their scores are compared with scikit-learn's in `parity`."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from engine import ExtraTreesClassifier, ExtraTreesRegressor, InputError
from engine.grow.cart import KERNEL_TREATMENTS
from tests.helpers import gain, mixed_data, numeric_data, rows_through


def stumps(X, y, count):
    forest = ExtraTreesRegressor(count, max_depth=1, n_jobs=1, random_state=0).fit(X, y)
    return [forest.tree(number) for number in range(count)]


def test_thresholds_are_uniform_between_the_extremes_whatever_the_rows_between():
    X = np.array([[2.0], [2.1], [2.2], [2.3], [12.0]])
    cuts = [tree.cuts[0] for tree in stumps(X, np.arange(5), 300)]
    assert stats.kstest(cuts, stats.uniform(2, 10).cdf).pvalue > 0.01


def test_every_division_of_the_levels_is_as_likely():
    X = pd.DataFrame({"town": list("abcd") * 2})
    drawn = Counter(tuple(tree.branches) for tree in stumps(X, np.arange(8), 280))
    assert len(drawn) == 14
    assert stats.chisquare(list(drawn.values())).pvalue > 0.01


def test_missing_values_take_the_side_that_gains_more():
    X, y = numeric_data(0, rows=80, missing_share=0.2)
    values, ones, sides = X[:, 0], np.ones(80), set()
    for tree in stumps(X[:, :1], y, 30):
        low = values <= tree.cuts[0]
        gains = [gain(left, y, ones, "squared_error") for left in (low | np.isnan(values), low)]
        assert tree.nodes["fallback"][0] == np.argmax(gains)
        sides.add(np.argmax(gains))
    assert sides == {0, 1}


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
def test_a_column_of_one_value_is_split_from_its_missing_cells(missing):
    X, y = [[1.0], [1.0], [np.nan], [np.nan]], [0, 0, 1, 1]
    assert ExtraTreesClassifier(3, missing=missing).fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("values", [1 + np.arange(6) * 2.0**-52, np.linspace(-1, 1, 6) * 1e308])
def test_neighbouring_and_huge_floats_are_told_apart(values):
    X, y = values[:, None], np.arange(6.0)
    assert_allclose(ExtraTreesRegressor(5, random_state=0).fit(X, y).predict(X), y)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("missing", KERNEL_TREATMENTS)
def test_each_tree_gets_every_row_and_routes_them_as_it_grew_them(missing, classes):
    X, y = mixed_data(0, 150, classes)
    kind = ExtraTreesClassifier if classes else ExtraTreesRegressor
    forest = kind(2, missing=missing, min_samples_leaf=4, random_state=0).fit(X, y)
    truth = np.eye(classes)[y] if classes else y[:, None]
    for member in forest.estimators_:
        tree, leaves = member.tree_, member.apply(X)
        assert tree.leaf_count > 10
        assert tree.nodes["rows"].min() >= 4
        for node in range(len(tree)):
            rows = rows_through(tree, leaves, node)
            assert len(rows) == tree.nodes["rows"][node]
            assert_allclose(truth[rows].mean(axis=0), tree.value[node])


def test_the_seed_decides_the_trees_and_the_threads_do_not():
    (X, y), new = mixed_data(0, 100), mixed_data(1, 50)[0]
    one, two, other = (
        ExtraTreesRegressor(4, n_jobs=n_jobs, random_state=seed).fit(X, y).predict(new)
        for n_jobs, seed in ((1, 0), (2, 0), (1, 1))
    )
    assert_array_equal(one, two)
    assert not np.allclose(one, other)


@pytest.mark.parametrize("missing", ["next_best", "spread"])
def test_treatments_that_cannot_draw_cuts_are_refused(missing):
    with pytest.raises(InputError, match="missing must be 'learn', 'surrogate' or 'impute'"):
        ExtraTreesRegressor(missing=missing).fit(*numeric_data(0))

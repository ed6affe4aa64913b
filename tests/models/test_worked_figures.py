"""Figures that can be worked out by hand."""

import numpy as np
import pandas as pd
import pytest

from engine import CARTClassifier, ID3Classifier, XGBStyleRegressor
from engine.tree.routing import all_rows
from tests.helpers import sample


def test_four_points():
    X, y = np.array([[0.02], [0.07], [0.13], [0.21]]), [1, 1, 0, 0]
    model = CARTClassifier().fit(X, y)
    splitter = model.splitter(model.prepare(X, y))
    curve = splitter.curve(splitter.samples(all_rows(4)), 0)
    assert curve.cuts == pytest.approx([0.045, 0.10, 0.17])
    assert 0.5 - curve.gains / 4 == pytest.approx([1 / 3, 0, 1 / 3])
    assert model.tree_.cuts == pytest.approx([0.10])
    assert model.tree_.nodes["impurity"].tolist() == [0.5, 0, 0]


def test_four_countries_can_be_split_in_seven_ways():
    X = pd.DataFrame({"country": np.repeat(["Chad", "Fiji", "Peru", "Togo"], 3)})
    reached = set()
    for subset in range(1, 15):
        y = np.repeat([(subset >> country) & 1 for country in range(4)], 3)
        y[0] = 2  # a third class brings in the search of every subset
        reached.add(tuple(CARTClassifier(max_depth=1).fit(X, y).tree_.branches))
    assert len(reached) == 7


@pytest.mark.parametrize(
    ("column", "bits"),
    [("outlook", 0.247), ("humidity", 0.152), ("wind", 0.048), ("temperature", 0.029)],
)
def test_play_tennis_gains(column, bits):
    X, y = sample("play_tennis")
    # Grown out on one column, the binary splits add up to the split on all its levels.
    nodes = CARTClassifier(criterion="entropy").fit(X[[column]], y).tree_.nodes
    assert nodes["impurity"][0] == pytest.approx(0.940, abs=5e-4)
    assert nodes["gain"].sum() / 14 == pytest.approx(bits, abs=5e-4)
    rivals = ID3Classifier().fit(X, y).rival_splits(X, y).set_index("column")
    assert rivals["score"][column] == pytest.approx(bits, abs=5e-4)


def test_entropy_passes_one_bit_with_more_than_two_classes():
    model = CARTClassifier(criterion="entropy").fit(np.zeros((4, 1)), [0, 1, 2, 3])
    assert model.tree_.nodes["impurity"][0] == 2


def test_the_second_tree_is_fitted_to_what_the_first_left():
    X, y = np.array([[1, 1], [1, 0], [0, 1], [0, 0]]), [270, 190, 140, 60]
    model = XGBStyleRegressor(n_estimators=2, max_depth=1, learning_rate=1, reg_lambda=0).fit(X, y)
    first, second = (predicted[0] for predicted in model.staged_predict(X))
    assert (first, second - first) == (230, 40)

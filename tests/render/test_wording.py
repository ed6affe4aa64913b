"""The printed conditions and numbers: readable, and exact enough to follow by hand."""

import weakref

import numpy as np
import pandas as pd
import pytest

from engine import CARTClassifier, CARTRegressor, XGBStyleRegressor
from engine.data.reading.notes import Note, examples, sentences
from engine.native.arrays import frozen
from engine.render.phrasing import Phrasing
from engine.render.wording import STOP_REASONS, number, percent
from engine.tree.conditions import edge_conditions, path_conditions
from engine.tree.routing import leaves_of
from engine.tree.structure import StopReason
from tests.helpers import follow_by_hand, mixed_data, rows_through


def edge_texts(X, y, **settings):
    """Return the labels of the two edges of a stump."""
    model = CARTClassifier(max_depth=1, missing="learn", **settings).fit(X, y)
    phrasing = Phrasing(model.schema_, model.encode(X))
    return [str(phrasing.phrase(test)) for test in edge_conditions(model.tree_).values()]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 2, 3, 4], ["x ≤ 2", "x ≥ 3"]),
        ([1998, 1999, 2008, 2009], ["x ≤ 2003", "x ≥ 2004"]),
        ([0.5, 9, 10, 11], ["x ≤ 9.5", "x > 9.5"]),
        ([0.1, 0.123456789, 0.2, 0.3], ["x ≤ 0.162", "x > 0.162"]),
        ([0, 1.00000011, 1.00000013, 2], ["x ≤ 1.00000012", "x > 1.00000012"]),
        ([1, 2, 3, np.nan], ["x ≤ 2", "x ≥ 3 or missing"]),
        ([1, 2, np.nan, np.nan], ["x is present", "x is missing"]),
        (["a", "b", "c", None], ["x is a or b", "x is c or missing"]),
        (["a", "a", None, None], ["x is a", "x is missing"]),
        (pd.Categorical([*"SMLL"], [*"SML"], ordered=True), ["x ≤ M", "x is L"]),
        (pd.date_range("2024-02-28", periods=4), ["x ≤ 2024-02-29", "x ≥ 2024-03-01"]),
    ],
)
def test_edges(values, expected):
    assert edge_texts(pd.DataFrame({"x": values}), [0, 0, 1, 1]) == expected


def test_a_long_list_of_levels_is_cut_short():
    X = pd.DataFrame({"x": [f"town {n:03}" for n in range(200)]})
    assert (
        edge_texts(X, np.arange(200) % 2)[0]
        == "x is town 000, town 002, town 004, town 006 or 96 more"
    )


@pytest.mark.parametrize("boosted", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_following_the_printed_conditions_leads_where_the_model_does(seed, boosted):
    X, y = mixed_data(seed, rows=500)
    model = (
        XGBStyleRegressor(n_estimators=1)
        if boosted
        else CARTRegressor(max_depth=7, missing="learn")
    )
    model.fit(X[:300], y[:300])
    tree, features = model.ensemble_.rounds[0][0] if boosted else model.tree_, model.encode(X)
    phrasing, leaves = Phrasing(model.schema_, features), leaves_of(tree, features)

    def passing(condition):
        return follow_by_hand(X, str(phrasing.phrase(condition)))

    reached = {0: np.ones(500, bool)}
    for node, condition in edge_conditions(tree).items():
        reached[node] = reached[tree.nodes["parent"][node]] & passing(condition)
        by_rule = np.all([passing(test) for test in path_conditions(tree, node)], axis=0)
        expected = rows_through(tree, leaves, node).tolist()
        assert (
            np.flatnonzero(reached[node]).tolist() == np.flatnonzero(by_rule).tolist() == expected
        )


def test_numbers_and_shares():
    values = [0, 0.012345, -2.5, 999.96, 1234567.8, np.float64(-3e-12)]
    assert [number(value) for value in values] == [
        "0",
        "0.0123",
        "−2.5",
        "1,000",
        "1,234,568",
        "−3e-12",
    ]
    assert [percent(share) for share in (0, 0.001, 0.62, 0.999, 1)] == [
        "0%",
        "<1%",
        "62%",
        ">99%",
        "100%",
    ]


def test_every_reason_to_stop_has_words():
    assert set(STOP_REASONS) == set(StopReason) - {StopReason.NONE}


def test_a_matrix_is_sorted_once_for_all_its_trees_and_then_forgotten():
    X = np.arange(8.0)[:, None] / 3
    schema = CARTRegressor().fit(X, X[:, 0]).schema_
    features, other = frozen(X.copy()), frozen(X + 1)
    values = Phrasing(schema, features)._values(0)
    assert Phrasing(schema, features)._values(0) is values
    assert list(Phrasing(schema, other)._values(0)) == other[:, 0].tolist()
    kept = weakref.ref(values)
    del features, values
    assert kept() is None


def test_the_readers_notes_isolate_right_to_left_names():
    assert examples(["שם", "age"]) == "“\u2068שם\u2069” and “age”"
    assert sentences([Note("read as dates.", "שם")]) == ["“\u2068שם\u2069”: read as dates."]

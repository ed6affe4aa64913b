"""Encoding the training rows, and later rows to match them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from engine import InputError
from engine.data.encoding import encode, learn_encoding
from tests.helpers import mixed_data


def test_each_kind_of_column():
    frame = pd.DataFrame(
        {
            "n": pd.array([1, None, 3], "Int64"),
            "text": ["b", "a", None],
            "flag": [True, False, True],
            "grade": pd.Categorical(["low", "top", None], ["top", "low"], ordered=True),
            "day": pd.to_datetime(["1970-01-03", None, "2500-01-01"]),
        }
    )
    schema, features = learn_encoding(frame)
    assert [c.scale for c in schema.columns] == [
        "number",
        "category",
        "category",
        "ordinal",
        "date",
    ]
    assert [c.has_missing for c in schema.columns] == [True, True, False, True, True]
    nan = np.nan
    assert_array_equal(features, [[1, 1, 1, 1, 2], [nan, 0, 0, 0, nan], [3, nan, 1, nan, 193579]])


def test_frames_are_matched_by_name_and_extra_columns_ignored():
    X, _ = mixed_data(0)
    schema, features = learn_encoding(X)
    assert_array_equal(encode(schema, X.iloc[:, ::-1].assign(extra="x")), features)


def test_levels_match_by_value_whatever_their_codes_or_type():
    schema, _ = learn_encoding(pd.DataFrame({"c": pd.Categorical([1, 2, 10])}))
    assert_array_equal(
        encode(schema, pd.DataFrame({"c": [10.0, np.nan, 7.0]}))[:, 0], [2, np.nan, np.nan]
    )
    assert_array_equal(
        encode(schema, pd.DataFrame({"c": pd.Categorical([10, 2], [10, 2])}))[:, 0], [2, 1]
    )


def test_lists_with_text_keep_their_numbers():
    schema, features = learn_encoding([["a", 10], ["b", 9]])
    assert [c.scale for c in schema.columns] == ["category", "number"]
    assert features.tolist() == [[0, 10], [1, 9]]


def test_sparse_equals_dense():
    X = np.eye(4)
    assert_array_equal(learn_encoding(sparse.csc_array(X))[1], X)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (pd.DataFrame({"a": [1]}), "lack: “b”"),
        (pd.DataFrame({"a": [1], "b": ["many"]}), "“b” held numbers"),
        (pd.DataFrame({"a": [1], "b": [np.inf]}), "“b” holds infinity"),
        (pd.DataFrame({"a": [np.nan], "b": [-np.inf]}), "“b” holds infinity"),
        (pd.DataFrame([[1, 2, 3]], columns=["a", "b", "b"]), "named “b”"),
        (np.zeros((1, 3)), "has 3 features"),
    ],
)
def test_unusable_rows_are_refused_by_name(new, message):
    schema, _ = learn_encoding(pd.DataFrame({"a": [1, 2], "b": [3, 4]}))
    with pytest.raises(InputError, match=message):
        encode(schema, new)


def test_the_callers_array_stays_writable():
    X = np.zeros((2, 2))
    assert not learn_encoding(X)[1].flags.writeable
    assert X.flags.writeable

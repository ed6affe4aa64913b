"""The radix sort of a column against NumPy's stable sort."""

import numpy as np
import pytest

from engine.data.sorting import MISSING_RANK, rank_column

COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "few values": lambda rng, n: rng.integers(-3, 4, n) * 1.0,
    "alike in the upper bits": lambda rng, n: 1.7e9 + rng.integers(0, 5000, n) / 7,
    "negative and alike": lambda rng, n: -1 - rng.integers(0, 99, n) * 2.0**-52,
    "extremes": lambda rng, n: rng.choice([0.0, -0.0, 5e-324, -5e-324, 1e308, -1e308], n),
}


@pytest.mark.parametrize("rows", [1, 7, 96, 97, 3000])
@pytest.mark.parametrize("name", COLUMNS)
def test_equals_a_stable_argsort(name, rows):
    rng = np.random.default_rng(rows)
    values = np.where(rng.random(rows) < 0.1, np.nan, COLUMNS[name](rng, rows))
    entries = np.empty(rows, np.int64)
    rank_column(values, False, entries)
    order = np.argsort(values, kind="stable")
    ranks = np.where(np.isnan(values), MISSING_RANK, np.unique(values, return_inverse=True)[1])
    assert (entries & 0xFFFFFFFF).tolist() == order.tolist()
    assert (entries >> 32).tolist() == ranks[order].tolist()


def test_a_category_is_ranked_by_its_code():
    entries = np.empty(4, np.int64)
    rank_column(np.array([5, np.nan, 2, 5.0]), True, entries)
    assert (entries >> 32).tolist() == [2, 5, 5, MISSING_RANK]

"""The logarithms of chi-square and F tails against SciPy's."""

import numpy as np
import pytest
from scipy import special, stats

from engine.native.tails import log_chi_square_tail, log_f_tail


@pytest.mark.parametrize("freedom", [1, 2, 3, 8, 51, 400])
def test_chi_square_equals_scipy(freedom):
    for statistic in freedom * np.array([0.01, 0.5, 1, 1.5, 3]) + [0, 0, 0, 0, 300]:
        expected = stats.chi2.logsf(statistic, freedom)
        assert log_chi_square_tail(statistic, freedom) == pytest.approx(expected, 1e-9, 1e-12)


def test_a_p_value_too_small_for_a_float_keeps_its_logarithm():
    expected = np.log(2) + special.log_ndtr(-100.0)
    assert log_chi_square_tail(10_000.0, 1) == pytest.approx(expected)


@pytest.mark.parametrize("freedom", [1.0, 2.0, 9.0])
@pytest.mark.parametrize("other", [1.0, 4.5, 60.0, 50_000.0])
def test_f_equals_scipy(freedom, other):
    for f in (0.01, 0.7, 1, 4, 90):
        found = log_f_tail(f * freedom, other, freedom, other)
        assert found == pytest.approx(stats.f.logsf(f, freedom, other), 1e-7, 1e-10)

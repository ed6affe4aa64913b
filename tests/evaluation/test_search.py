"""The random local search among settings."""

import numpy as np

from engine.evaluation.search import SettingsSearch


def test_a_search_starts_from_the_present_and_finds_a_peak_without_repeating_itself():
    search = SettingsSearch(
        {"a": range(20), "b": range(20), "c": "xy"}, {"a": 0, "b": 19, "c": "x"}, seed=0
    )
    for turn in range(150):
        point = search.proposal()
        assert point not in search.scores and (turn or point == (0, 19, 0))
        search.scores[point] = (
            np.nan if point[0] == 19 else point[2] - abs(point[0] - 12) - abs(point[1] - 5)
        )
    assert search.settings(search.best) == {"a": 12, "b": 5, "c": "y"}
    small = SettingsSearch({"c": "xy"}, {"c": "y"}, seed=0)
    small.scores |= {(0,): 1, (1,): 1}
    assert small.proposal() is None

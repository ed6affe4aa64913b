"""Segments and their rules."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import engine
from engine.inspection.segments import rules_by_class, segment_numbers, segments_of
from engine.problem.problem import fit_model
from engine.render.phrasing import Phrasing
from tests.helpers import follow_by_hand, mixed_problem, problem_of


def passing(fitted, rule):
    """Mark the rows that meet a rule, by reading its printed conditions."""
    phrasing, X = Phrasing(fitted.model.schema_, fitted.features), fitted.problem.inputs
    X = X.astype({"grade": pd.CategoricalDtype(["low", "fair", "good", "top"], ordered=True)})
    texts = [phrasing.path_phrase(test, in_full=True) for test in rule]
    return np.all([np.ones(len(X), bool), *(follow_by_hand(X, text) for text in texts)], axis=0)


MODELS = [
    engine.CARTClassifier(max_depth=4, missing="learn"),
    engine.ID3Classifier(max_depth=2, max_bins=4),
    engine.CHAIDClassifier(max_depth=3, alpha_merge=0.5, alpha_split=0.9),
]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_rules_read_by_hand_give_the_segments_and_the_classes(model):
    problem = mixed_problem(0, 3)
    fitted = fit_model(problem, model)
    leaves, tree = model.apply(problem.inputs), model.tree_
    for segment in segments_of(fitted, 1).listed:
        inside = leaves == segment.node
        assert (passing(fitted, segment.rule) == inside).all()
        assert segment_numbers(tree)[segment.node] == segment.number
        for rate, part in (
            (segment.training, ~problem.held_out),
            (segment.held_out, problem.held_out),
        ):
            if rows := (inside & part).sum():
                test = stats.binomtest(int((problem.target[inside & part] == 1).sum()), int(rows))
                wanted = (rows, test.statistic, *test.proportion_ci(method="wilson"))
                assert (rate.rows, rate.value, rate.low, rate.high) == pytest.approx(wanted)
    sums = rules_by_class(tree, model.decide(tree.value))
    assert sum(map(len, sums.values())) < tree.leaf_count
    for label, rules in sums.items():
        met = np.sum([passing(fitted, rule) for rule, _ in rules], axis=0)
        assert (met == (model.predict(problem.inputs) == model.classes_[label])).all()


def test_a_segment_whose_rate_reverses_in_later_rows_is_not_confirmed():
    n = np.arange(1200)
    group, is_late = np.array(list("abc"))[n % 3], n >= 900
    rates = np.select([group == "a", group == "b"], [0.9, np.where(is_late, 0.2, 0.7)], 0.1)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(n, "D")
    columns = {"group": group, "day": days, "y": np.where(n // 3 % 10 < rates * 10, "yes", "no")}
    problem = problem_of(columns, split="date", split_column="day", used=(("day", False),))
    found = segments_of(fit_model(problem, engine.CARTClassifier()), problem.positive).listed
    assert [(round(s.training.value, 1), s.verdict) for s in found] == [
        (0.9, "confirmed"),
        (0.7, "not confirmed"),
        (0.1, "confirmed low"),
    ]

"""The gains table, the proposal of where to stop, and ticks and names that follow their rules."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import engine
from engine import InputError
from engine.export.report_content import gains_for
from engine.inspection.chosen_segments import Campaign, ChosenSegments
from engine.inspection.gains import Gains, proposed_segments
from engine.inspection.segment_rules import SegmentRules
from engine.inspection.segments import segment_numbers
from engine.problem.problem import fit_model
from engine.render.gains import gains_finding
from tests.export import zoo
from tests.helpers import mixed_data, mixed_problem, numeric_data, sample_problem


def numbers_of(model, X):
    return segment_numbers(model.tree_)[model.apply(X)]


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("classes", "positive"), [(0, None), (2, 0), (2, 1), (3, 2)])
def test_gains_equal_a_group_by(classes, positive, is_weighted):
    (X, y), (X_new, y_new) = mixed_data(0, 600, classes), mixed_data(1, 500, classes)
    y, y_new = np.abs(y), np.abs(y_new)
    kind = engine.CARTClassifier if classes else engine.CARTRegressor
    model = kind(max_leaf_nodes=7, min_samples_leaf=30).fit(X, y)
    weights = np.random.default_rng(0).uniform(1, 3, 500) if is_weighted else np.ones(500)
    found = engine.segments(model, X_new, y_new, weights, positive=positive)

    truth, new_truth = (one == positive if classes else one for one in (y, y_new))
    order = pd.Series(truth).groupby(numbers_of(model, X)).mean().sort_values(ascending=False)
    parts = pd.DataFrame({"rows": 1, "weight": weights, "total": weights * new_truth})
    wanted = parts.groupby(numbers_of(model, X_new)).sum().loc[found["segment"]]
    means = wanted["total"] / wanted["weight"]
    np.testing.assert_allclose(order[found["segment"]], order)
    for name, values in {
        "rows": wanted["rows"],
        "cases" if classes else "total": wanted["total"],
        "rate" if classes else "mean": means,
        "lift": means / np.average(new_truth, weights=weights),
        "cumulative_rows": wanted["weight"].cumsum() / weights.sum(),
        "cumulative_target": wanted["total"].cumsum() / parts["total"].sum(),
    }.items():
        np.testing.assert_allclose(found[name], values, err_msg=name)
    if classes and not is_weighted:
        first = found.iloc[0]
        interval = stats.binomtest(first["cases"], first["rows"]).proportion_ci(method="wilson")
        assert (first["low"], first["high"]) == pytest.approx(interval)


@pytest.mark.parametrize(("name", "classes"), zoo.CASES)
def test_every_model_has_segments_that_the_given_target_does_not_choose(name, classes):
    model, (X, y) = zoo.fitted(name, classes), zoo.training(classes)
    positive = "no" if classes else None
    found = engine.segments(model, X, y, positive=positive)
    shuffled = engine.segments(model, X, y[::-1], positive=positive)
    assert found["rows"].sum() == pytest.approx(len(X))
    assert found["cumulative_rows"].iloc[-1] == pytest.approx(1)
    assert found[["segment", "rule"]].equals(shuffled[["segment", "rule"]])


def test_a_target_is_matched_in_any_form_or_refused_by_name():
    X, y = numeric_data(0, 200, classes=2)
    model = engine.LGBMStyleClassifier(n_estimators=3).fit(X, y)
    wanted = engine.segments(model, X, y)
    assert engine.segments(model, sparse.csr_array(X), y * 1.0).equals(wanted)
    assert engine.segments(model, X, y.astype(str)).equals(wanted)
    for arguments, message in [
        ({"y": y + 5}, "holds “[56]”, but the classes"),
        ({"y": y[1:]}, "200 rows but 199"),
        ({"y": y, "positive": "maybe"}, "“maybe”"),
    ]:
        with pytest.raises(InputError, match=message):
            engine.segments(model, X, **arguments)


def test_a_target_with_negative_values_has_no_shares_of_its_total():
    X, y = numeric_data(0, 200)
    found = engine.segments(engine.CARTRegressor(max_depth=2).fit(X, y), X, y)
    assert found["cumulative_target"].isna().all()


@pytest.fixture(scope="module")
def credit():
    model = engine.CARTClassifier(max_leaf_nodes=6, missing="learn")
    return fit_model(sample_problem("credit"), model)


@pytest.mark.parametrize("cost", [0, 20, 35, 60, 100])
@pytest.mark.parametrize("budget", [None, 100, 1000, 3000])
def test_the_proposal_is_the_most_profitable_stop_in_training(credit, cost, budget):
    problem, campaign = credit.problem, Campaign(100, cost, budget)
    numbers = numbers_of(credit.model, problem.inputs)
    rows = pd.DataFrame({"case": problem.truth(problem.positive), "segment": numbers})
    training = rows[problem.in_training]
    order = training.groupby("segment")["case"].mean().sort_values(ascending=False).index.tolist()

    def profit(part, segments):
        return (100 * part["case"] - cost)[part["segment"].isin(segments)].sum()

    stops = [order[:count] for count in range(7)]
    stops = [s for s in stops if training["segment"].isin(s).mean() * len(rows) <= (budget or 1e9)]
    best = max(stops, key=lambda stop: profit(training, stop))
    gains = gains_for(credit)
    assert proposed_segments(problem, gains.segments, campaign) == set(best)

    flipped = replace(
        problem, target=np.where(problem.held_out, 1 - problem.target, problem.target)
    )
    other = gains_for(replace(credit, problem=flipped))
    assert proposed_segments(flipped, other.segments, campaign) == set(best)

    chosen = ChosenSegments(problem.positive, frozenset(best), {}, campaign)
    ticked = Gains(gains.surrogate, gains.segments, chosen).ticked
    assert ticked.profit == pytest.approx(profit(rows[problem.held_out], best))


@pytest.mark.parametrize(
    ("ticked", "campaign", "title"),
    [
        ({1, 2, 3}, Campaign(), "The best 3 segments hold 32% of the rows and 59% of the “bad”"),
        ({1, 3}, Campaign(), "The 2 ticked segments hold"),
        ({2}, Campaign(), "The ticked segment holds"),
        (set(), Campaign(), "No segment is ticked"),
        (set(), Campaign(1, 5), "No segment is worth the cost"),
        (set(), Campaign(budget=5), "The best segment alone is over the budget"),
    ],
)
def test_the_headline_says_what_the_ticked_segments_hold(ticked, campaign, title):
    fit = fit_model(sample_problem("credit"), engine.CARTClassifier(max_leaf_nodes=6))
    gains = gains_for(fit)
    ticked = {gains.rows[rank - 1].segment.number for rank in ticked}
    chosen = ChosenSegments(fit.problem.positive, frozenset(ticked), {}, campaign)
    assert gains_finding(replace(gains, chosen=chosen))[0].startswith(title)


def tree_of(problem, model):
    model = fit_model(problem, model).model
    return SegmentRules(model.tree_, model.schema_), numbers_of(model, problem.inputs)


@pytest.mark.parametrize("seed", range(6))
def test_ticks_stay_on_their_rows_as_a_tree_grows_and_shrinks(seed):
    problem, generator = mixed_problem(seed, 2), np.random.default_rng(seed)
    (small, small_rows), (large, large_rows) = (
        tree_of(problem, engine.CARTClassifier(max_depth=depth, missing="learn"))
        for depth in (2, 5)
    )
    ticked = {number for number in small.by_number if generator.random() < 0.5}
    grown, unmatched = large.ticked_by(small.rules_of(ticked))
    assert unmatched == 0
    assert (np.isin(large_rows, list(grown)) == np.isin(small_rows, list(ticked))).all()
    assert small.ticked_by(large.rules_of(grown))[0] == ticked

    # Another algorithm's segments are ticked only if all their rows were.
    other, other_rows = tree_of(problem, engine.CHAIDClassifier(alpha_split=0.9, alpha_merge=0.5))
    within = other.ticked_by(small.rules_of(ticked))[0]
    assert np.isin(small_rows, list(ticked))[np.isin(other_rows, list(within))].all()


def test_a_name_follows_its_rule_and_waits_while_that_is_gone():
    problem = sample_problem("credit")
    (six, six_rows), (nine, nine_rows), (two, _) = (
        tree_of(problem, engine.CARTClassifier(max_leaf_nodes=leaves)) for leaves in (6, 9, 2)
    )
    named = six.renamed([], {number: f" Group  {number} " for number in six.by_number})
    moved = nine.names_from(named)
    assert any(name != f"Group {number}" for number, name in moved.items())
    for number, name in moved.items():
        assert ((nine_rows == number) == (six_rows == int(name[-1]))).all()
    assert two.names_from(named) == {}
    named = six.renamed(two.renamed(named, {1: "Half"}), {1: ""})
    assert six.names_from(named) == {number: f"Group {number}" for number in range(2, 7)}
    assert two.ticked_by(six.rules_of({1})) == (set(), 1)


def test_ticking_in_one_tree_keeps_the_ticks_that_only_another_has():
    problem = sample_problem("credit")
    (one, _), (other, _) = (
        tree_of(problem, model)
        for model in (engine.CARTClassifier(max_leaf_nodes=6), engine.ID3Classifier(max_depth=1))
    )
    rules = other.with_ticks(other.with_ticks(one.rules_of({2, 5}), {1}), set())
    assert other.ticked_by(rules)[0] == set() and one.ticked_by(rules)[0] <= {2, 5}
    assert one.ticked_by(other.with_ticks(one.rules_of({2, 5}), set()))[0] == {2, 5}
    assert one.with_ticks(one.rules_of({2, 5}), set()) == []

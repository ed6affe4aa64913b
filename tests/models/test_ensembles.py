"""Forests, AdaBoost, gradient boosting and stacking, checked against their definitions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import engine
from engine import InputError, progress
from tests.helpers import MISSING, mixed_data, numeric_data

STAGED = [
    getattr(engine, family + task)
    for family in ("RandomForest", "ExtraTrees", "AdaBoost", "GradientBoosting", "XGBStyle")
    for task in ("Classifier", "Regressor")
]


def data_for(estimator, seed=0):
    return mixed_data(seed, classes=3 * ("Classifier" in estimator.__name__))


def outputs(model, X):
    return model.outputs(model.encode(X))


@pytest.mark.parametrize("estimator", STAGED)
def test_adding_or_dropping_members_equals_a_fresh_fit(estimator):
    X, y = data_for(estimator)
    more = {"subsample": 0.6} if "Gradient" in estimator.__name__ else {}
    if "Extra" in estimator.__name__:  # without a limit, every tree fits the training rows exactly
        more = {"max_depth": 4}
    few, many = (estimator(n_estimators=n, random_state=3, **more).fit(X, y) for n in (4, 9))
    training, before = few.prepare(X, y), outputs(few, X)
    assert not np.allclose(before, outputs(many, X))
    assert_allclose(outputs(few.resized(training, 9), X), outputs(many, X), atol=1e-12)
    assert_allclose(outputs(many.resized(training, 4), X), before, atol=1e-12)
    assert_array_equal(outputs(few, X), before)
    assert_allclose(list(many.staged_outputs(many.encode(X)))[3], before, atol=1e-12)


@pytest.mark.parametrize("estimator", [*STAGED, engine.StackingRegressor, engine.MARSRegressor])
def test_progress_only_rises_and_a_listener_can_cancel(estimator):
    shares, (X, y) = [], data_for(estimator)
    with progress.listening(shares.append):
        estimator().fit(X, y)
    assert len(shares) > 3
    assert (np.diff(shares) > -1e-9).all()

    def cancel(_):
        raise KeyboardInterrupt

    with progress.listening(cancel), pytest.raises(KeyboardInterrupt):
        estimator().fit(X, y)


@pytest.mark.parametrize("missing", MISSING)
def test_a_forest_is_its_trees_fitted_to_the_rows_that_they_drew(missing):
    X, y = mixed_data(0)
    forest = engine.RandomForestRegressor(3, max_depth=2, missing=missing, random_state=0).fit(X, y)
    for tree, rows in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        times = np.bincount(rows, minlength=len(y))
        alone = engine.CARTRegressor(max_depth=2, missing=missing).fit(X, y, times)
        assert_allclose(tree.predict(X), alone.predict(X))
    assert_allclose(forest.predict(X), np.mean([t.predict(X) for t in forest.estimators_], axis=0))


def test_out_of_bag_predictions_use_only_the_trees_that_left_the_row_out():
    X, y = mixed_data(1)
    forest = engine.RandomForestRegressor(6, oob_score=True, random_state=0).fit(X, y)
    predictions = pd.DataFrame([tree.predict(X) for tree in forest.estimators_])
    for number, rows in enumerate(forest.estimators_samples_):
        predictions.iloc[number, rows] = np.nan
    expected = predictions.expanding().mean().to_numpy()
    assert_allclose(list(forest.staged_oob_predict(X)), expected)
    assert_allclose(forest.oob_prediction_, expected[-1])
    for score, predicted in zip(forest.oob_scores_, expected, strict=True):
        judged = ~np.isnan(predicted)
        assert score == pytest.approx(1 - ((predicted - y)[judged] ** 2).mean() / y[judged].var())


def test_a_bootstrap_leaves_out_one_row_in_e_and_disjoint_parts_share_none():
    X, y = numeric_data(0, rows=1000)
    drawn = engine.RandomForestRegressor(40, max_depth=1, random_state=0).fit(X, y)
    left_out = [1 - len(set(rows)) / 1000 for rows in drawn.estimators_samples_]
    assert np.mean(left_out) == pytest.approx(1 / np.e, abs=0.005)
    dealt = engine.RandomForestRegressor(8, bootstrap="disjoint", max_depth=1).fit(X, y)
    assert {len(rows) for rows in dealt.estimators_samples_} == {125}
    assert_array_equal(np.sort(np.concatenate(dealt.estimators_samples_)), np.arange(1000))


def test_each_split_takes_one_of_the_columns_that_it_drew_afresh():
    X, y = numeric_data(0, columns=8)
    forest = engine.RandomForestRegressor(3, max_features=2, max_depth=4, random_state=0).fit(X, y)
    for number in range(3):
        tree, draws = forest.tree(number), set()
        for node in tree.split_order:
            seen = forest.columns_seen(number, tree, node).tolist()
            assert len(seen) == 2
            assert tree.split_column(node) in seen
            draws.add(frozenset(seen))
        assert len(draws) > 5


def test_the_majority_vote_counts_trees_and_threads_change_nothing():
    X, y = mixed_data(0, classes=3)
    one, two = (
        engine.RandomForestClassifier(9, max_depth=2, voting="hard", n_jobs=n, random_state=0)
        for n in (1, 2)
    )
    votes = np.array([tree.predict(X) for tree in one.fit(X, y).estimators_])
    assert_allclose(one.predict_proba(X), (votes[..., None] == np.arange(3)).mean(axis=0))
    assert_array_equal(one.predict_proba(X), two.fit(X, y).predict_proba(X))


def test_adaboosts_reweighting_makes_the_last_tree_a_coin_toss():
    X, y = mixed_data(0, classes=2)
    model = engine.AdaBoostClassifier(n_estimators=8).fit(X, y)
    weights = list(model.staged_sample_weights(X, y))
    for number, tree in enumerate(model.estimators_[:-1]):
        is_wrong = tree.predict(X) != y
        assert weights[number] @ is_wrong == pytest.approx(model.estimator_errors_[number])
        assert weights[number + 1] @ is_wrong == pytest.approx(0.5)


def test_adaboost_r2_takes_the_weighted_median():
    X, y = mixed_data(0, rows=60)
    model = engine.AdaBoostRegressor(n_estimators=12, random_state=0).fit(X, y)
    predictions = np.array([tree.predict(X) for tree in model.estimators_])
    for count, staged in enumerate(model.staged_predict(X), 1):
        weights = model.estimator_weights_[:count]
        expected = np.quantile(
            predictions[:count], 0.5, axis=0, weights=weights, method="inverted_cdf"
        )
        assert_allclose(staged, expected)


def test_robust_losses_shrug_off_outliers_and_noise_stops_early():
    X, y = numeric_data(0, rows=900)
    with_outliers = np.where(np.arange(600) % 25, y[:600], 200)

    def score(loss):
        model = engine.GradientBoostingRegressor(loss=loss, min_samples_leaf=10)
        return model.fit(X[:600], with_outliers).score(X[600:], y[600:])

    assert score("squared_error") < 0 < 0.4 < min(score("huber"), score("absolute_error"))
    noise = np.random.default_rng(5).normal(size=900)
    stopped = engine.GradientBoostingRegressor(n_iter_no_change=3, random_state=0).fit(X, noise)
    assert stopped.n_estimators_ == len(stopped.validation_score_) < 20


@pytest.mark.parametrize("cv", [5, 0.4])
def test_a_stack_of_members_that_memorise_noise_scores_at_chance(cv):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 4)), rng.integers(2, size=3000)
    members = [("deep", engine.CARTClassifier()), "linear"]
    stack = engine.StackingClassifier(members, cv=cv).fit(X[:1000], y[:1000])
    assert stack.named_estimators_["deep"].score(X[:1000], y[:1000]) > 0.75
    unseen = stack.unseen_outputs_[0].argmax(axis=1) == y[stack.unseen_rows_]
    assert unseen.mean() == pytest.approx(0.5, abs=0.06)
    assert stack.score(X[1000:], y[1000:]) == pytest.approx(0.5, abs=0.04)
    # A meta-model that had seen the tree's own rows would be all but certain.
    assert np.abs(stack.predict_proba(X[1000:]) - 0.5).max() < 0.12


def test_a_stack_trusts_the_member_that_knows():
    X, _ = numeric_data(0)
    stack = engine.StackingRegressor(["tree", "linear"]).fit(X, X @ [1, 2, 3, 4, 5])
    assert_allclose(stack.member_weights(), [0, 1], atol=1e-8)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (engine.RandomForestRegressor(500, bootstrap="disjoint"), "into 500 folds"),
        (engine.RandomForestRegressor(bootstrap=False, max_samples=0.5), "max_samples"),
        (engine.RandomForestRegressor(bootstrap=False, oob_score=True), "oob_score"),
        (engine.RandomForestRegressor(max_samples=999), "only 400 rows"),
        (engine.AdaBoostRegressor(engine.CARTClassifier()), "must be a regressor"),
        (engine.StackingRegressor([]), "at least one member"),
        (engine.StackingRegressor(["tree", "tree"]), "Two members"),
        (engine.GradientBoostingRegressor(learning_rate=1e6), "diverged"),
    ],
)
def test_settings_that_cannot_work_say_why(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(*numeric_data(0))

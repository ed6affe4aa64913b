"""Forests, extra trees, AdaBoost, gradient boosting and stacking against scikit-learn's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, ensemble
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier

import engine
from tests.helpers import numeric_data


@pytest.fixture(autouse=True)
def without_checks_of_parameters():
    """scikit-learn checks them again for every tree, which is slow beside a small fit."""
    with config_context(skip_parameter_validation=True):
        yield


def some_weights(is_weighted, rows=400):
    return np.random.default_rng(1).uniform(0.5, 3, rows) if is_weighted else None


def agreed(results):
    """Return scikit-learn's result, which must not depend on how its seed breaks ties."""
    for other in results[1:]:
        assert_allclose(other, results[0], rtol=1e-9, atol=1e-12)
    return results[0]


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("classes", "depth", "rate"), [(2, 1, 1.0), (2, 2, 0.5), (4, 1, 1.0)])
def test_samme_has_the_same_errors_weights_and_probabilities(classes, depth, rate, is_weighted):
    (X, y), weights = numeric_data(0, classes=classes), some_weights(is_weighted)
    shared = {"n_estimators": 25, "learning_rate": rate}
    tree = DecisionTreeClassifier(max_depth=depth)
    peers = [
        ensemble.AdaBoostClassifier(tree, random_state=seed, **shared).fit(X, y, weights)
        for seed in range(2)
    ]
    ours = engine.AdaBoostClassifier(max_depth=depth, **shared).fit(X, y, weights)
    assert_allclose(ours.estimator_errors_, agreed([p.estimator_errors_ for p in peers]))
    assert_allclose(ours.estimator_weights_, agreed([p.estimator_weights_ for p in peers]))
    assert_allclose(list(ours.staged_predict_proba(X)), list(peers[0].staged_predict_proba(X)))
    assert_allclose(ours.decision_function(X), peers[0].decision_function(X), atol=1e-12)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    ("loss", "classes"), [("squared_error", 0), ("huber", 0), ("log_loss", 2), ("log_loss", 3)]
)
def test_gradient_boosting_has_the_same_staged_predictions(loss, classes, is_weighted):
    (X, y), weights = numeric_data(0, classes=classes), some_weights(is_weighted)
    name = "GradientBoostingClassifier" if classes else "GradientBoostingRegressor"
    settings = {"loss": loss, "n_estimators": 20, "learning_rate": 0.3, "min_samples_leaf": 8}

    def stages(module, seed):
        model = getattr(module, name)(random_state=seed, **settings).fit(X, y, weights)
        return list(model.staged_predict_proba(X) if classes else model.staged_predict(X))

    theirs = agreed([stages(ensemble, seed) for seed in range(2)])
    assert_allclose(stages(engine, 0), theirs, rtol=1e-7, atol=1e-9)


@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")
@pytest.mark.parametrize(
    ("name", "classes", "settings"),
    [
        ("AdaBoostRegressor", 0, {"loss": "linear"}),
        ("AdaBoostRegressor", 0, {"loss": "square"}),
        ("AdaBoostRegressor", 0, {"loss": "exponential", "learning_rate": 0.5}),
        ("GradientBoostingRegressor", 0, {"loss": "absolute_error", "subsample": 0.8}),
        ("GradientBoostingClassifier", 2, {"subsample": 0.5}),
        ("RandomForestRegressor", 0, {"oob_score": True}),
        ("RandomForestRegressor", 0, {"oob_score": True, "max_features": 2, "max_samples": 0.3}),
        ("RandomForestClassifier", 3, {"oob_score": True}),
        ("RandomForestClassifier", 2, {"oob_score": True, "min_samples_leaf": 5}),
    ],
)
def test_random_methods_have_the_same_mean_scores(name, classes, settings):
    def mean_scores(module):
        scores = []
        for seed in range(6):
            X, y = numeric_data(seed, rows=2000, classes=classes)
            model = getattr(module, name)(n_estimators=30, random_state=seed, **settings)
            model.fit(X[:500], y[:500])
            bagged = [model.oob_score_] if "oob_score" in settings else []
            scores.append([model.score(X[500:], y[500:]), *bagged])
        return np.mean(scores, axis=0)

    assert_allclose(mean_scores(engine), mean_scores(ensemble), atol=0.015)


@pytest.mark.parametrize(
    ("classes", "missing_share", "settings"),
    [
        (0, 0.0, {}),
        (0, 0.0, {"max_features": 2, "bootstrap": True}),
        (0, 0.05, {}),
        (3, 0.0, {}),
        (2, 0.0, {"criterion": "entropy", "max_depth": 6}),
        (3, 0.05, {}),
    ],
    ids=str,
)
def test_extra_trees_have_the_same_held_out_scores_and_sizes(classes, missing_share, settings):
    name = "ExtraTreesClassifier" if classes else "ExtraTreesRegressor"

    def means(module):
        found = []
        for seed in range(5):
            X, y = numeric_data(seed, 2000, 5, classes, missing_share)
            model = getattr(module, name)(n_estimators=25, random_state=seed, **settings)
            leaves = [tree.get_n_leaves() for tree in model.fit(X[:400], y[:400]).estimators_]
            found.append([model.score(X[400:], y[400:]), np.mean(leaves)])
        return np.mean(found, axis=0)

    (score, leaves), (their_score, their_leaves) = means(engine), means(ensemble)
    assert score == pytest.approx(their_score, abs=0.015)
    if missing_share:  # scikit-learn gives missing values a random side, and we the better one
        assert 0.9 * their_leaves < leaves <= their_leaves
    else:
        assert leaves == pytest.approx(their_leaves, rel=0.05)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_stack_of_the_same_members_and_folds_is_the_same(classes):
    X, y = numeric_data(0, classes=classes)
    linear = LogisticRegression(tol=1e-8) if classes else LinearRegression()
    near = KNeighborsClassifier(9) if classes else KNeighborsRegressor(9)
    name = "StackingClassifier" if classes else "StackingRegressor"
    ours, theirs = (
        getattr(module, name)([("linear", linear), ("near", near)], linear, cv=KFold(4)).fit(X, y)
        for module in (engine, ensemble)
    )
    assert_allclose(ours.final_estimator_.coef_, theirs.final_estimator_.coef_, atol=1e-5)
    assert_array_equal(ours.predict(X).round(6), theirs.predict(X).round(6))

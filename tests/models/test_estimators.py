"""What all estimators share: scikit-learn's conventions, validation, and raw tables as input."""

import inspect

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

import engine
from engine import InputError
from engine.models.registry import family_of
from engine.models.settings import settings_of
from tests.helpers import mixed_data, numeric_data, sample

PEERS = {
    engine.CARTClassifier: DecisionTreeClassifier,
    engine.CARTRegressor: DecisionTreeRegressor,
    engine.XGBStyleClassifier: xgboost.XGBClassifier,
    engine.XGBStyleRegressor: xgboost.XGBRegressor,
    engine.LGBMStyleClassifier: lightgbm.LGBMClassifier,
    engine.LGBMStyleRegressor: lightgbm.LGBMRegressor,
}
ESTIMATORS = [getattr(engine, name) for name in engine.__all__ if name.endswith(("ifier", "ssor"))]
# Repeating a row differs from doubling its weight in these, as in the libraries that they follow.
WEIGHT_IS_NOT_REPEAT = {
    "RandomForest": "a bootstrap makes one draw for each row",
    "AdaBoostRegressor": "a bootstrap makes one draw for each row",
    "MARS": "GCV and the spacing of knots count rows",
    "Stacking": "the members' leaf sizes count rows",
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_scikit_learns_checks_pass(estimator):
    name, model, family = estimator.__name__, estimator(), family_of(estimator)
    # The checks fit each model some hundreds of times, so the ensembles are kept small.
    if "n_jobs" in settings_of(estimator):
        model.set_params(n_jobs=1)  # on tables this small, starting threads is most of a fit
    if family.resizable:
        model.set_params(n_estimators=5)
    if family.additive:
        model.set_params(learning_rate=0.5)
    if family.has_meta_model:
        model.set_params(estimators=["tree", "linear"], cv=2)
    reason = next((why for start, why in WEIGHT_IS_NOT_REPEAT.items() if name.startswith(start)), 0)
    kinds = ("dense", "sparse") if reason else ()
    excused = {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in kinds}
    if family.searches_whole_trees:
        excused["check_class_weight_classifiers"] = "for a tree, it sets min_weight_fraction_leaf"
    assert len(check_estimator(model, expected_failed_checks=excused, on_skip=None)) > 45


@pytest.mark.parametrize("estimator", [e for e in PEERS if "XGB" not in e.__name__])
def test_defaults_are_those_of_the_library_followed(estimator):
    ours, theirs = estimator().get_params(), inspect.signature(PEERS[estimator]).parameters
    shared = ours.keys() & theirs.keys()
    assert len(shared) >= 10
    assert {name: ours[name] for name in shared} == {name: theirs[name].default for name in shared}


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_app_offers_only_values_that_are_accepted(estimator):
    for name, declaration in settings_of(estimator).items():
        if control := declaration.control:
            stops = [(stop,) for stop in control.stops] if control.several else control.stops
            assert all(map(declaration.admits, stops)), name
            assert {*(control.start if control.several else [control.start])} <= {*control.stops}
            assert control.tiny_start in (*control.stops, None)


@pytest.mark.parametrize(
    "model",
    [
        engine.CARTClassifier(max_depth=0),
        engine.CARTClassifier(max_depth=2.5),
        engine.CARTClassifier(max_depth=True),
        engine.CARTClassifier(min_samples_split=1),
        engine.CARTClassifier(max_features=99),
        engine.CARTClassifier(criterion="squared_error"),
        engine.CARTRegressor(ccp_alpha=float("nan")),
        engine.CARTRegressor(missing="drop"),
        engine.XGBStyleRegressor(learning_rate=0),
        engine.XGBStyleRegressor(max_bin=1000),
        engine.LGBMStyleRegressor(num_leaves=1),
        engine.LGBMStyleRegressor(min_data_in_leaf=3, min_child_samples=4),
    ],
    ids=repr,
)
def test_an_impossible_setting_is_named(model):
    changed = repr(model).split("(")[1].split("=")[0]
    with pytest.raises(InputError, match=changed):
        model.fit(*numeric_data(0, classes=2))


@pytest.mark.parametrize(
    ("model", "y", "weights", "message"),
    [
        (engine.CARTClassifier(), ["a", None, "b"], None, "missing"),
        (engine.CARTClassifier(), [0.5, 1.25, 2], None, "continuous"),
        (engine.CARTRegressor(), ["a", "b", "c"], None, "not numeric"),
        (engine.CARTRegressor(), [1, 2], None, "3 rows but 2"),
        (engine.CARTRegressor(), [1, 2, np.inf], None, "infinity"),
        (engine.CARTRegressor(), [1, 2, 3], [1, -1, 1], "negative"),
        (engine.XGBStyleClassifier(), ["a", "a", "a"], None, "one class"),
    ],
)
def test_unusable_targets_and_weights(model, y, weights, message):
    with pytest.raises(InputError, match=message):
        model.fit(np.eye(3), y, weights)


def test_an_alias_is_the_setting_it_stands_for():
    X, y = numeric_data(0)
    settings = ({"min_data_in_leaf": 60}, {"min_child_samples": 60}, {})
    alias, proper, default = (engine.LGBMStyleRegressor(**s).fit(X, y).predict(X) for s in settings)
    assert_array_equal(alias, proper)
    assert not np.allclose(alias, default)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_raw_table_goes_in_as_it_is(estimator):
    X, y = sample("penguins" if "Classifier" in estimator.__name__ else "fuel_economy")
    settings = {"cv": 2} if family_of(estimator).has_meta_model else {}
    model = estimator(**settings).fit(X[::2], y[::2])
    assert model.score(X[1::2].iloc[:, ::-1], y[1::2]) > 0.75
    blank = pd.DataFrame({name: [None] for name in X})
    unseen = blank.assign(**dict.fromkeys(X.select_dtypes("str"), "never seen"))
    assert_array_equal(model.predict(unseen), model.predict(blank))


def test_class_weights_are_sample_weights_and_rows_stay_rows():
    X, y = mixed_data(0, classes=2)
    by_class = engine.CARTClassifier(max_depth=3, class_weight={0: 1, 1: 5}).fit(X, y)
    by_row = engine.CARTClassifier(max_depth=3).fit(X, y, 1 + 4 * y)
    assert_allclose(by_class.predict_proba(X), by_row.predict_proba(X))
    assert by_class.tree_.nodes[["rows", "weight"]][0].item() == (300, 900)


def test_numpy_integers_from_a_grid_search():
    search = GridSearchCV(engine.CARTClassifier(), {"max_depth": np.arange(1, 3)}, cv=2)
    assert search.fit(*mixed_data(0, classes=2)).best_estimator_.get_depth() in (1, 2)

"""Another library's argument is honoured or refused by name. `tests/parity/` checks the results."""

import io
import json

import dask.array
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier

import engine
from engine import InputError, LGBMStyleClassifier, XGBStyleClassifier, XGBStyleRegressor
from engine.export.saving.model_file import model_bytes
from tests.helpers import numeric_data

X, Y = numeric_data(0, classes=2)
EVAL_SET = {"eval_set": [(X[:99], Y[:99])]}


@pytest.mark.parametrize(
    ("estimator", "name", "advice"),
    [
        (XGBStyleClassifier, "seed", "Write random_state"),
        (engine.LGBMStyleRanker, "seed", "Write random_state"),
        (engine.CARTRegressor, "splitter", "ExtraTreesRegressor"),
        (XGBStyleRegressor, "lambda", "Write reg_lambda"),
        (LGBMStyleClassifier, "categorical_feature", "to fit"),
        (engine.AdaBoostClassifier, "base_estimator", "Write estimator"),
    ],
)
def test_an_argument_that_is_no_setting_gets_advice(estimator, name, advice):
    with pytest.raises(TypeError, match=f"does not take {name}. .*{advice}"):
        estimator(**{name: 1})
    with pytest.raises(InputError, match=advice):
        estimator().set_params(**{name: 1})


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (XGBStyleClassifier(device="cuda"), {}, "device .* on the CPU"),
        (XGBStyleClassifier(num_parallel_tree=4), {}, "num_parallel_tree .*random forest"),
        (XGBStyleClassifier(num_parallel_tree=4), {}, "num_parallel_tree .* forest"),
        (XGBStyleClassifier(tree_method="approx"), {}, "tree_method"),
        (XGBStyleClassifier(eta=0.1, learning_rate=0.2), {}, "eta is another name"),
        (XGBStyleClassifier(num_class=3), {}, "num_class is 3"),
        (XGBStyleClassifier(missing="?"), {}, "missing must be"),
        (XGBStyleRegressor(scale_pos_weight=2), {}, "scale_pos_weight .*sample_weight"),
        (XGBStyleClassifier(), {"callbacks": [lightgbm.log_evaluation()]}, "only XGBoost's"),
        (
            XGBStyleClassifier(callbacks=[xgboost.callback.EarlyStopping(rounds=2, data_name="x")]),
            EVAL_SET,
            "data_name",
        ),
        (LGBMStyleClassifier(extra_trees=True), {}, "extra_trees .*import_model"),
        (LGBMStyleClassifier(is_unbalance=True, scale_pos_weight=2), {}, "not both"),
        (LGBMStyleClassifier(metric="auc", eval_metric="auc"), {}, "metric is another name"),
        (LGBMStyleClassifier(metric="None", early_stopping_round=2), EVAL_SET, "needs a metric"),
        (LGBMStyleClassifier(), {"callbacks": [lightgbm.reset_parameter()]}, "ResetParameter"),
        (LGBMStyleClassifier(), {"callbacks": [print]}, "not print"),
        (LGBMStyleClassifier(), {"callbacks": [lightgbm.early_stopping(2)]}, "eval_set"),
        (
            LGBMStyleClassifier(early_stopping_rounds=3),
            {"callbacks": [lightgbm.early_stopping(2)], **EVAL_SET},
            "different rules",
        ),
        (LGBMStyleClassifier(), {"eval_names": ["a", "b"], **EVAL_SET}, "eval_names"),
        (LGBMStyleClassifier(), {"categorical_feature": ["town"]}, "'town', which is no column"),
        (LGBMStyleClassifier(), {"categorical_feature": [0]}, "not whole"),
        (LGBMStyleClassifier(), {"feature_name": ["a"]}, "feature_name"),
        (engine.CARTClassifier(monotonic_cst=[1] * 5), {}, "monotonic_cst .*XGBoost style"),
        (engine.GradientBoostingClassifier(init="zero"), {}, "init must be None"),
        (engine.AdaBoostClassifier(algorithm="SAMME.R"), {}, "algorithm"),
        (engine.AdaBoostClassifier(DecisionTreeClassifier()), {}, "write CARTClassifier"),
        (
            engine.StackingClassifier([("boosted", XGBStyleClassifier(missing=-1))]),
            {},
            "missing cannot be used",
        ),
    ],
)
def test_a_value_that_would_change_the_result_is_refused(model, arguments, message):
    with pytest.raises(InputError, match=message):
        model.fit(X, Y, **arguments)


def test_the_arguments_of_fit_and_predict_get_advice():
    model = XGBStyleClassifier(n_estimators=3)
    with pytest.raises(TypeError, match=r"does not take xgb_model. .*n_estimators"):
        model.fit(X, Y, xgb_model="model.json")
    with pytest.raises(TypeError, match="shap_values"):
        model.fit(X, Y).predict(X, pred_contrib=True)
    for rounds in ((1, 2), (0, 4), 2):
        with pytest.raises(InputError, match="iteration_range"):
            model.predict(X, iteration_range=rounds)


def test_lightgbms_weights_for_two_classes_warn_with_more():
    with pytest.warns(UserWarning, match="is_unbalance affects only"):
        LGBMStyleClassifier(n_estimators=1, is_unbalance=True).fit(*numeric_data(0, classes=3))


def test_the_older_arguments_of_fit_equal_the_settings_and_are_not_kept():
    stopping = {"early_stopping_rounds": 2, "eval_metric": "error"}
    expected = XGBStyleClassifier(**stopping).fit(X, Y, **EVAL_SET)
    model = XGBStyleClassifier().fit(X, Y, **EVAL_SET, **stopping)
    assert model.evals_result_ == expected.evals_result_
    assert model.member_count < 100 == model.fit(X, Y).member_count


def test_rows_in_parts_honour_or_refuse(tmp_path):
    rows = pd.DataFrame(X.round(1)).add_prefix("x").assign(y=(X[:, 0] + X[:, 1] > 1) * 1)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    table, model = engine.scan_table(tmp_path / "rows.csv"), LGBMStyleClassifier(n_estimators=3)
    y = rows.pop("y")
    expected = model.set_params(is_unbalance=True).fit(rows, y).predict_proba(rows)
    assert_allclose(model.fit(table, "y").predict_proba(rows), expected)
    with pytest.raises(InputError, match="categorical_feature"):
        model.fit(table, "y", categorical_feature=[0])
    for given in ((table, "y"), (dask.array.from_array(X), dask.array.from_array(Y))):
        with pytest.raises(InputError, match="missing needs rows in memory"):
            XGBStyleClassifier(missing=-1).fit(*given)


def test_a_missing_code_that_cannot_be_honoured_is_refused():
    with pytest.raises(InputError, match="missing=0"):
        XGBStyleClassifier(missing=0).fit(sparse.csr_matrix(X), Y)
    table = engine.read_table(io.BytesIO(b"a,b\n1,2\n3,4\n")).with_columns({"c": "a + b"})
    with pytest.raises(InputError, match=r"missing cannot .* derived"):
        XGBStyleRegressor(missing=1).fit(table.frame, [1, 2])


def test_a_file_holds_only_the_library_arguments_that_were_used():
    model = XGBStyleRegressor(n_estimators=1, eta=0.5).fit(X, Y)
    content = model_bytes(model)
    assert engine.load(io.BytesIO(content)).get_params() == model.get_params()
    assert '"eta"' in json.dumps(json.loads(content))
    assert b"verbosity" not in content


def test_a_forests_paths_are_its_trees_paths():
    forest = engine.RandomForestRegressor(3, max_depth=3, random_state=0).fit(X, Y)
    paths, starts = forest.decision_path(X)
    assert starts[-1] == paths.shape[1]
    for at, tree in enumerate(forest.estimators_):
        own = paths[:, starts[at] : starts[at + 1]]
        assert_array_equal(own.toarray(), tree.decision_path(X).toarray())


def test_a_spread_row_passes_every_node_once():
    model = engine.CARTClassifier(max_depth=2, missing="spread").fit(X, Y)
    assert model.decision_path(np.full((1, 5), np.nan)).toarray().tolist() == [[1] * 7]

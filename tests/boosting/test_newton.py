"""Newton boosting's sparse rows, bundles, sampling, constraints, eval sets and ranking."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import ndcg_score

import engine
from engine import (
    InputError,
    LGBMStyleRanker,
    LGBMStyleRegressor,
    XGBStyleRanker,
    XGBStyleRegressor,
)
from engine.boosting.ensemble import predict_member
from engine.boosting.sampling import GossSampler
from engine.native import threads
from engine.tree.routing import leaves_of
from tests.helpers import mixed_data, numeric_data


def mostly_zero_data(seed, rows=2500):
    """Return one-hot groups, exclusive numbers, overlapping ones with NaN, and a full column."""
    rng = np.random.default_rng(seed)
    hot = [np.eye(levels)[rng.integers(levels, size=rows)] for levels in (3, 12, 120)]
    valued = np.eye(5)[rng.integers(5, size=rows)] * rng.integers(-9, 9, (rows, 1))
    overlapping = rng.normal(size=(rows, 9)) * (rng.random((rows, 9)) < 0.1)
    X = np.hstack([*hot, valued, overlapping, rng.normal(size=(rows, 1)), np.zeros((rows, 1))])
    y = X @ rng.normal(size=X.shape[1]) + rng.normal(size=rows)
    X[:, -8:][rng.random((rows, 8)) < 0.02] = np.nan
    return X, y, rng.integers(1, 3, rows)


def learner_of(model, X, y):
    return model.begin(model.prepare(X, y)).learner


@pytest.mark.parametrize("seed", range(2))
def test_bundling_changes_no_bit_and_stores_far_fewer_columns(seed):
    X, y, weights = mostly_zero_data(seed)
    frame = pd.DataFrame(X).astype(dict.fromkeys(range(135), bool))  # as get_dummies gives them
    for given in (X, frame):
        models = [LGBMStyleRegressor(n_estimators=15, enable_bundle=on) for on in (True, False)]
        assert_array_equal(*(model.fit(given, y, weights).predict(given) for model in models))
        widths = [len(learner_of(model, given, y).binned.by_column) for model in models]
        assert widths[0] < 25 < widths[1] == X.shape[1]


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
@pytest.mark.parametrize(
    "model",
    [
        XGBStyleRegressor(n_estimators=9, subsample=0.6, max_bin=16),
        XGBStyleRegressor(n_estimators=9, booster="gblinear"),
        XGBStyleRegressor(n_estimators=9, reg_alpha=1, monotone_constraints={"x0": 1, "x7": -1}),
        LGBMStyleRegressor(n_estimators=9, min_child_samples=5),
        LGBMStyleRegressor(n_estimators=9, enable_bundle=False, min_split_gain=3),
        LGBMStyleRegressor(n_estimators=9, enable_bundle=False, n_jobs=2),
    ],
    ids=repr,
)
def test_sparse_rows_give_the_dense_model(model, form):
    X, y, weights = mostly_zero_data(0)
    weights[::9] = 0
    dense = model.fit(X, y, weights).predict(X)
    assert_allclose(model.predict(form(X)), dense, atol=1e-12)
    assert_allclose(
        model.fit(form(X), y, weights, eval_set=[(form(X), y)]).predict(X), dense, atol=1e-12
    )


@pytest.mark.parametrize("style", [XGBStyleRegressor, LGBMStyleRegressor])
def test_sparse_rows_are_never_made_dense(style):
    X = sparse.random_array((80_000, 1000), density=0.004, format="csr", rng=0).sign()
    y, model = X @ np.arange(1000.0), style(n_estimators=2, max_depth=3)
    model.fit(X[:99], y[:99]).predict(X[:99])
    tracemalloc.start()
    model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80_000 * 1000 / 3  # a third of a byte for each cell


@pytest.mark.parametrize(
    "model",
    [
        XGBStyleRegressor(subsample=0.5, colsample_bynode=0.5),
        XGBStyleRegressor(subsample=0.5, tree_method="exact", gamma=4),
        XGBStyleRegressor(booster="gblinear", reg_lambda=0.1),
        LGBMStyleRegressor(bagging_fraction=0.5, bagging_freq=2, feature_fraction=0.6),
        LGBMStyleRegressor(boosting_type="goss", learning_rate=0.5),
    ],
    ids=repr,
)
def test_running_scores_threads_and_resizing_give_the_same_predictions(model, monkeypatch):
    monkeypatch.setattr(threads, "MIN_SHARED_CELLS", 0)
    X, y = mixed_data(0, rows=5000)
    training = model.set_params(n_estimators=7, n_jobs=2, random_state=1).prepare(X, y)
    booster = model.begin(training)
    for _ in range(7):
        booster.advance()
    alone = model.set_params(n_jobs=1).fit(X, y).predict(X)
    assert_allclose(booster.scores[0], alone, atol=1e-12)
    assert_allclose(model.resized(training, 3).resized(training, 7).predict(X), alone, atol=1e-9)


def test_each_share_of_the_columns_is_drawn_at_its_own_stage():
    X, y = numeric_data(0, rows=2000, columns=12)

    def used(**share):
        trees = [
            t for (t,) in XGBStyleRegressor(n_estimators=9, **share).fit(X, y).ensemble_.rounds
        ]
        splits = pd.DataFrame(
            (number, tree.nodes["depth"][node], tree.split_column(node))
            for number, tree in enumerate(trees)
            for node in tree.split_order
        )
        return [splits.groupby(by)[2].nunique().max() for by in ([0, 1], [0], lambda _: 0)]

    assert used(colsample_bytree=0.25)[1] == 3 < used(colsample_bytree=0.25)[2]
    assert used(colsample_bylevel=0.25)[0] == 3 < used(colsample_bylevel=0.25)[1]
    assert used(colsample_bynode=0.25)[0] > 3


def test_goss_keeps_the_largest_and_the_sample_stands_for_the_rest():
    rng = np.random.default_rng(0)
    pairs, sampler = (
        np.dstack([rng.normal(size=(1, 1000)), np.ones((1, 1000))]),
        GossSampler(0.2, 0.1, 3),
    )
    assert sampler.draw(0, 2, pairs) is None
    is_in, is_scaled, factor = sampler.draw(0, 3, pairs)
    assert set(np.flatnonzero(is_in & ~is_scaled)) == set(np.argsort(np.abs(pairs[0, :, 0]))[800:])
    assert (is_scaled.sum(), factor) == (100, 8)


@pytest.mark.parametrize("method", ["hist", "exact"])
def test_constrained_columns_stay_monotone(method):
    X, y = mixed_data(0, rows=1000)
    directions = {"size": -1, "grade": 1}
    model = XGBStyleRegressor(n_estimators=20, tree_method=method, monotone_constraints=directions)
    model.fit(X, np.sin(X["size"].fillna(0) / 8) + y / 3)
    for name, values in (("size", range(0, 100, 4)), ("grade", X["grade"].cat.categories)):
        rises = np.diff([model.predict(X.assign(**{name: value})) for value in values], axis=0)
        assert (rises * directions[name]).min() > -1e-12
        assert np.abs(rises).max() > 0.05


def test_exact_splits_categories_too():
    X, y = mixed_data(0)
    exact, binned = (XGBStyleRegressor(n_estimators=5, tree_method=m) for m in ("exact", "hist"))
    X = X.drop(columns=["size", "day"])
    assert_allclose(exact.fit(X, y).predict(X), binned.fit(X, y).predict(X))
    tree = exact.ensemble_.rounds[0][0]
    landed = np.bincount(leaves_of(tree, exact.encode(X)), minlength=len(tree))
    assert_array_equal(landed, tree.nodes["rows"] * tree.is_leaf)


def test_custom_functions_for_three_classes_equal_the_built_in_ones():
    X, y = mixed_data(0, classes=3)

    def softmax(truth, scores):
        probabilities = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
        return probabilities - np.eye(3)[truth.astype(int)], 2 * probabilities * (1 - probabilities)

    def hits(truth, probabilities):
        return "hits", np.mean(probabilities.argmax(axis=1) == truth), True

    labels, settings = np.array(list("abc"))[y], {"base_score": 0, "early_stopping_rounds": 5}
    eval_sets = [(X[200:][y[200:] > 0], labels[200:][y[200:] > 0])]  # with one class lacking
    custom, built_in = (
        engine.XGBStyleClassifier(**settings, **more).fit(X[:200], labels[:200], eval_set=eval_sets)
        for more in ({"objective": softmax, "eval_metric": hits}, {"eval_metric": "merror"})
    )
    assert_allclose(custom.predict_proba(X), built_in.predict_proba(X))
    assert (
        custom.best_score == pytest.approx(1 - built_in.best_score) == custom.score(*eval_sets[0])
    )


@pytest.mark.parametrize("style", [XGBStyleRanker, LGBMStyleRanker])
def test_queries_by_sizes_ids_or_a_column_and_ndcg_as_scikit_learn_has_it(style):
    X, y = numeric_data(0, rows=600, classes=4)
    ids, model = np.arange(600) // 20, style(n_estimators=20, eval_metric="ndcg@10")
    scores = model.fit(X, y, group=[20] * 30, eval_set=[(X, y)], eval_qid=[ids]).predict(X)
    expected = ndcg_score(
        2 ** y.reshape(30, 20) - 1, scores.reshape(30, 20) - np.arange(20) * 1e-12, k=10
    )
    assert model.score(X, y, qid=ids) == pytest.approx(expected)
    assert next(iter(model.evals_result_.values()))["ndcg@10"][-1] == pytest.approx(expected)
    interleaved = np.arange(600).reshape(30, 20).T.ravel()
    frame = pd.DataFrame(X).assign(search=[f"q{n}" for n in ids]).iloc[interleaved]
    assert_allclose(
        model.fit(frame, y[interleaved], qid="search").predict(frame),
        scores[interleaved],
        atol=1e-9,
    )
    assert model.score(frame, y[interleaved]) == pytest.approx(expected)
    table = model.cv_by_round(X, y, qid=ids, cv=3)
    assert table["train-ndcg@10-mean"].iloc[-1] > table["test-ndcg@10-mean"].iloc[-1] > 0.6


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (XGBStyleRegressor(objective="survival:cox"), {}, "reg:squarederror"),
        (XGBStyleRegressor(objective=lambda y, s: (s[:3], s)), {}, "each of shape"),
        (XGBStyleRegressor(objective=lambda y, s: (s, -np.ones(400))), {}, "not negative"),
        (XGBStyleRegressor(eval_metric="auc"), {}, "eval_metric"),
        (XGBStyleRegressor(early_stopping_rounds=3), {}, "eval_set"),
        (XGBStyleRegressor(), {"verbose": "yes"}, "verbose"),
        (XGBStyleRegressor(), {"eval_set": [1]}, "pairs"),
        (XGBStyleRegressor(booster="gblinear", max_depth=3), {}, "max_depth"),
        (XGBStyleRegressor(monotone_constraints=(1, 0)), {}, "5 columns"),
        (XGBStyleRegressor(monotone_constraints={"age": 1}), {}, "age"),
        (engine.XGBStyleClassifier(scale_pos_weight=2), {}, "two classes"),
        (engine.XGBStyleClassifier(), {"eval_set": [(np.eye(5), [9] * 5)]}, "class “9”"),
        (LGBMStyleRegressor(boosting_type="dart"), {}, "boosting_type"),
        (LGBMStyleRegressor(boosting_type="goss", top_rate=0.95), {}, "add up"),
        (LGBMStyleRanker(), {}, "qid or group"),
        (LGBMStyleRanker(), {"group": [7]}, "400 rows"),
        (LGBMStyleRanker(), {"qid": "search"}, "search"),
    ],
)
def test_what_cannot_work_is_refused_by_name(model, arguments, message):
    with pytest.raises(InputError, match=message):
        model.fit(*numeric_data(0, classes=3), **arguments)


def test_a_setting_that_is_unknown_or_has_no_effect_is_reported():
    with pytest.raises(TypeError, match="max_cached_hist_node"):
        XGBStyleRegressor(max_cached_hist_node=1)
    with pytest.warns(UserWarning, match="subsample_freq"):
        LGBMStyleRegressor(n_estimators=1, subsample=0.5).fit(*numeric_data(0))


@pytest.mark.parametrize("rounds_at_once", [1, 3, 100])
@pytest.mark.parametrize("booster", ["gbtree", "gblinear"])
def test_stages_add_one_round_at_a_time(booster, rounds_at_once, monkeypatch):
    X, y = mixed_data(0, rows=300, classes=3)
    model = engine.XGBStyleClassifier(n_estimators=7, booster=booster).fit(X, y)
    monkeypatch.setattr("engine.boosting.ensemble._STEPS_AT_ONCE", 900 * rounds_at_once)
    features, whole = model.encode(X), model.ensemble_
    expected = np.repeat(whole.start[:, None], 300, axis=1)
    stages = [scores.copy() for scores in whole.staged_scores(features)]
    assert_array_equal(stages[0], expected)
    for scores, members in zip(stages[1:], whole.rounds, strict=True):
        expected += [predict_member(member, features) for member in members]
        assert_array_equal(scores, expected)

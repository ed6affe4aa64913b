"""Saved models load as they were, old files still open, and damaged files are refused."""

import io
import json
import pickle
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.neighbors import KNeighborsRegressor

import engine
from engine import InputError
from engine.export.files import atomic_write
from engine.export.row_list import ListOptions, listed_rows
from engine.export.saving import envelope
from engine.export.saving.model_file import model_bytes
from engine.export.scored_file import score_file
from engine.problem.provenance import provenance_of
from tests.explorer.shop import SHOP
from tests.export import zoo
from tests.helpers import numeric_data, read

OLD_FILES = Path(__file__).parent / "saved"


def loaded(content):
    return engine.load(
        io.BytesIO(content if isinstance(content, bytes) else json.dumps(content).encode())
    )


def reloaded(model):
    return loaded(model_bytes(model))


@pytest.mark.parametrize(("name", "classes"), zoo.CASES)
def test_a_model_is_restored_exactly(name, classes, tmp_path):
    model = zoo.fitted(name, classes)
    engine.save(model, tmp_path / "model.json")
    restored, X = engine.load(tmp_path / "model.json"), zoo.hard_rows(model)
    json.loads((tmp_path / "model.json").read_text("utf-8"), parse_constant=pytest.fail)
    assert np.array_equal(zoo.outputs(restored, X), zoo.outputs(model, X))
    assert np.array_equal(restored.predict(X), model.predict(X))
    assert np.array_equal(restored.feature_importances_, model.feature_importances_)
    assert (repr(restored), restored.schema_) == (repr(model), model.schema_)
    assert vars(restored).keys() == vars(model).keys()
    assert model_bytes(restored) == model_bytes(model)


@pytest.mark.parametrize(
    "path", sorted(OLD_FILES.glob("model-1-*.json")), ids=lambda path: path.stem
)
def test_files_of_format_version_1_still_open(path):
    recorded = json.loads((OLD_FILES / "outputs.json").read_text("utf-8"))
    X = read((OLD_FILES / "rows.csv").read_bytes()).frame
    np.testing.assert_allclose(zoo.outputs(engine.load(path), X), recorded[path.stem], rtol=1e-12)


@pytest.mark.parametrize(
    "path", sorted(OLD_FILES.glob("model-2-*.json")), ids=lambda path: path.stem
)
def test_files_of_format_version_2_still_open_and_read_raw_cells(path):
    recorded = json.loads((OLD_FILES / "outputs-2.json").read_text("utf-8"))
    X = pd.read_csv(OLD_FILES / "rows-2.csv", dtype=str)
    np.testing.assert_allclose(zoo.outputs(engine.load(path), X), recorded[path.stem], rtol=1e-12)


@pytest.mark.parametrize(
    "path", sorted(OLD_FILES.glob("model-3-*.json")), ids=lambda path: path.stem
)
def test_files_of_format_version_3_keep_their_segments_and_provenance(path):
    recorded = pd.read_csv(OLD_FILES / f"{path.stem}.csv", sep=";")
    model = engine.load(path)
    found = listed_rows([score_file(model, io.StringIO(SHOP))], ListOptions(1, True, 12)).added()
    pd.testing.assert_frame_equal(found, recorded[list(found)], check_dtype=False)
    assert provenance_of(model).task_spec.target == "left"
    assert provenance_of(model).fitted_to != "training"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ticked": [99]}, "not there"),
        ({"label": 2}, "not there"),
        ({"surrogate": None}, "no segments"),
        ({"names": {"1": "x" * 61}}, "length"),
    ],
)
def test_damaged_segments_are_refused(changes, message):
    content = json.loads((OLD_FILES / "model-3-lgbm.json").read_bytes())
    content["model"]["segments"] |= changes
    with pytest.raises(InputError, match=message):
        loaded(content)


@pytest.mark.parametrize(
    "labels",
    [[True, False], [3, -7], [1.0, 2.0], np.array(["1", "02"]), np.array([1, 2], np.uint8)],
)
def test_classes_keep_their_type(labels):
    model = engine.CARTClassifier(class_weight={labels[0]: 2, labels[1]: 1}).fit([[0], [1]], labels)
    restored = reloaded(model.with_threshold(labels[0], 0.0))
    assert restored.classes_.dtype == model.classes_.dtype
    assert restored.class_weight == model.class_weight
    assert restored.predict([[0], [1]]).tolist() == [labels[0]] * 2


def test_rankers_early_stopping_sparse_rows_and_warm_starts():
    X, y = numeric_data(0, 200)
    frame = pd.DataFrame(X).assign(query=np.arange(200) // 10)
    for kind in (engine.XGBStyleRanker, engine.LGBMStyleRanker):
        ranker = kind(n_estimators=3).fit(frame, y > 0, qid="query")
        assert reloaded(ranker).score(frame, y > 0) == ranker.score(frame, y > 0)
    matrix = sparse.csr_array(X * (X > 0))
    early = engine.XGBStyleRegressor(early_stopping_rounds=2)
    restored = reloaded(early.fit(matrix[:99], y[:99], eval_set=[(matrix[99:], y[99:])]))
    assert (restored.best_iteration, restored.best_score) == (
        early.best_iteration,
        early.best_score,
    )
    assert restored.evals_result() == early.evals_result()
    assert np.array_equal(restored.predict(matrix), early.predict(matrix))
    for kind in (engine.RandomForestRegressor, engine.GradientBoostingRegressor):
        model = kind(n_estimators=2, warm_start=True, random_state=1)
        grown_on = reloaded(model.fit(X, y)).set_params(n_estimators=4).fit(X, y)
        assert np.array_equal(grown_on.predict(X), clone(grown_on).fit(X, y).predict(X))


def test_a_setting_or_member_without_a_json_form_is_named():
    X, y = numeric_data(0, 60)
    custom = engine.XGBStyleRegressor(
        n_estimators=2, objective=lambda y, s: (s - y, np.ones(len(y)))
    )
    with pytest.warns(UserWarning, match="objective is not data"):
        assert np.array_equal(reloaded(custom.fit(X, y)).predict(X), custom.predict(X))
    with pytest.raises(InputError, match="KNeighborsRegressor"), pytest.warns(UserWarning):
        model_bytes(engine.StackingRegressor([("near", KNeighborsRegressor())]).fit(X, y))
    own_meta = engine.StackingRegressor(["tree"], engine.CARTRegressor(max_depth=2)).fit(X, y)
    assert np.array_equal(reloaded(own_meta).predict(X), own_meta.predict(X))


def tree_of(whole):
    return whole["model"]["learnt"]["fitted"]["tree"]


@pytest.mark.parametrize(
    ("field", "place", "value", "message"),
    [
        ("first_child", 1, 0, "cycle"),
        ("first_child", 1, 1, "cycle"),
        ("first_child", 0, 10**6, "two parents, or none"),
        ("child_count", 0, 2**40, "too large"),
        ("column", 0, 99, "column that is not there"),
        ("column", 0, -1, "column that is not there"),
        ("branches", 0, 2, "child that is not there"),
        ("fallback", 0, 7, "child that is not there"),
        ("cuts", 0, "nan", "not a number"),
        ("value", 0, "inf", "not finite"),
        ("value", 0, "text", "expected float64"),
        ("rule_count", 0, 99, "do not add up"),
    ],
)
def test_a_damaged_tree_is_refused(field, place, value, message):
    whole = json.loads(model_bytes(zoo.fitted("surrogate", 2)))
    tree_of(whole)[field][place] = value
    with pytest.raises(InputError, match=f"damaged.*{message}"):
        loaded(whole)


def test_the_error_for_another_kind_of_file_says_what_it_is(tmp_path):
    content = model_bytes(zoo.fitted("learn", 2))
    assert loaded(b"\xef\xbb\xbf" + json.dumps(json.loads(content), indent=2).encode())
    for other, message in [
        (json.loads(content) | {"version": 99}, "version 99.*Upgrade"),
        (content[:900], "damaged.*truncated"),
        (pickle.dumps({}), "pickle"),
        (b"", "not a model"),
        ({"learner": {}, "version": [3, 2]}, "import_model"),
        ({"format": "tree-explorer project", "version": 1}, "a project file"),
        (b'{"a":' * 100_000, "nests too deeply"),
        (content.replace(b"CARTClassifier", b"os.system"), "no estimator"),
    ]:
        with pytest.raises(InputError, match=message):
            loaded(other)
    with pytest.raises(InputError, match="cannot be opened"):
        engine.load(tmp_path / "none.json")
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(envelope.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="up to 500 MB"):
        engine.load(tmp_path / "huge.json")


def json_paths(value, path=()):
    """Yield the keys that lead to each value of a JSON document, for three items of each list."""
    items = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value[:3])
        if isinstance(value, list)
        else ()
    )
    for key, item in items:
        yield (*path, key)
        yield from json_paths(item, (*path, key))


@pytest.mark.parametrize("name", ["c45", "forest", "adaboost", "lgbm", "gblinear", "mars", "stack"])
def test_any_one_change_is_refused_or_leaves_a_model_that_works(name):
    model, draw = zoo.fitted(name, 3), random.Random(0)
    content, X, refused = model_bytes(model), zoo.hard_rows(model)[:20], 0
    for *path, last in draw.sample(list(json_paths(json.loads(content))), 60):
        whole = holder = json.loads(content)
        for key in path:
            holder = holder[key]
        holder[last] = draw.choice([None, -1, 0, 5, 2**70, 0.5, "x", [], [[]], {}, True])
        try:
            restored = loaded(whole)
            assert np.isfinite(restored.outputs(model.encode(X))).all()
        except InputError:
            refused += 1
    assert refused > 20


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "model.json"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("model.json", "old")]
    with pytest.raises(InputError, match="cannot be written"):
        engine.save(zoo.fitted("learn", 2), tmp_path / "no" / "model.json")


@pytest.mark.parametrize(
    "path", sorted(OLD_FILES.glob("model-4-*.json")), ids=lambda path: path.stem
)
def test_files_of_format_version_4_score_a_file_as_they_did(path):
    scored = score_file(engine.load(path), OLD_FILES / "rows-4.csv")
    pd.testing.assert_frame_equal(scored.added(), pd.read_csv(path.with_suffix(".csv")))

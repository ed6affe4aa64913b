"""Fitting to a scanned table that is kept on disk, against the same model in memory."""

import errno
import os
import resource
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import engine
from benchmarks.driving import COMMAND
from engine import (
    InputError,
    LGBMStyleClassifier,
    LGBMStyleRegressor,
    XGBStyleClassifier,
    XGBStyleRegressor,
    progress,
)
from engine.data import binning
from engine.data.reading import limits
from engine.distributed import coordinator
from engine.export.scored_file import score_file
from engine.grow.histogram import grower
from explorer.cli import main
from tests.helpers import ROOT, assert_same_ensemble, drifting_table, rare_class_data, store_data


@pytest.fixture
def written(tmp_path, scratch):
    """Return a function that writes a CSV file, and gives its path, X, y and weights."""

    def write(classes=0):
        drifting_table(classes).to_csv(path := tmp_path / "rows.csv", index=False)
        frame = engine.read_table(path).frame
        return path, frame.drop(columns=["y", "w"]), frame["y"], frame["w"]

    return write


def pinball(truth, scores):
    return np.where(truth > scores, -0.8, 0.2), np.ones(len(truth))


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (XGBStyleRegressor(max_depth=9, subsample=0.7, colsample_bynode=0.6), 0),
        (XGBStyleRegressor(monotone_constraints={"size": 1}, objective=pinball), 0),
        (XGBStyleClassifier(grow_policy="lossguide", max_leaves=9, scale_pos_weight=2), 2),
        (LGBMStyleRegressor(max_bin=5, subsample=0.5, subsample_freq=2), 0),
        (LGBMStyleClassifier(class_weight={"a": 3}), 3),
    ],
)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_model_equals_one_fitted_in_memory(written, monkeypatch, model, classes, is_weighted):
    monkeypatch.setattr(binning, "EDGE_SAMPLE_ROWS", 900)
    path, X, y, w = written(classes)
    table, model = engine.scan_table(path).using(X), model.set_params(n_estimators=3)
    assert (len(table.pieces) > 5, table.rows, len(table.sample.frame)) == (True, 2500, 400)
    in_memory = clone(model).fit(X, y, w if is_weighted else None)
    assert_same_ensemble(model.fit(table, "y", "w" if is_weighted else None), in_memory)
    assert_array_equal(model.predict(table), in_memory.predict(X))


@pytest.mark.parametrize("inputs", [["a", "store"], ["store"]])
@pytest.mark.parametrize("style", [XGBStyleRegressor, LGBMStyleRegressor])
def test_many_levels_in_decimals_give_the_same_model(scratch, tmp_path, monkeypatch, style, inputs):
    monkeypatch.setattr(binning, "EDGE_SAMPLE_ROWS", 900)
    X, y = store_data(400, 6000, missing=0.02)
    X.assign(a=X["a"] / 10, y=y).to_csv(path := tmp_path / "rows.csv", index=False)
    frame, model = engine.read_table(path).frame, style(n_estimators=2)
    in_memory = clone(model).fit(frame[inputs], frame["y"])
    assert_same_ensemble(model.fit(engine.scan_table(path).using(inputs), "y"), in_memory)
    single = frame.astype({"a": "float32"})
    assert_array_equal(model.predict(single), in_memory.predict(frame))


@pytest.mark.parametrize("leaves", [2, 3, 6, 11, 40])
@pytest.mark.parametrize("policy", ["lossguide", "depthwise"])
def test_splits_made_ahead_are_undone_in_the_order_of_ties(scratch, tmp_path, policy, leaves):
    """The table is symmetric, so that many splits gain exactly as much as others."""
    X = pd.DataFrame(np.indices((4, 4, 4)).reshape(3, -1).T, columns=list("abc"))
    y = (X["a"] - 1.5) * (abs(X["b"] - 1.5) + abs(X["c"] - 1.5) * (X["a"] % 3 == 0))
    X.assign(y=y).to_csv(path := tmp_path / "rows.csv", index=False)
    model = XGBStyleRegressor(n_estimators=3, grow_policy=policy, max_leaves=leaves, reg_lambda=0)
    assert_same_ensemble(model.fit(engine.scan_table(path), "y"), clone(model).fit(X, y))


def test_divergence_is_noticed_as_in_memory(scratch, tmp_path):
    X, y = rare_class_data(600, 12)
    X.assign(y=y).to_csv(path := tmp_path / "rows.csv", index=False)
    with pytest.warns(UserWarning, match="diverged") as caught:
        for given in ((X, y), (engine.scan_table(path), "y")):
            LGBMStyleClassifier(n_estimators=3, learning_rate=0.5).fit(*given)
    in_memory, on_disk = (str(warning.message) for warning in caught)
    assert on_disk == in_memory


def test_no_room_for_histograms_changes_nothing(written, monkeypatch):
    path, X, y, _ = written()
    model = LGBMStyleRegressor(n_estimators=2)
    roomy = clone(model).fit(X, y)
    monkeypatch.setattr(grower, "POOL_BYTES", 0)
    monkeypatch.setattr(coordinator, "POOL_BYTES", 150_000)
    assert_same_ensemble(model.fit(engine.scan_table(path).using(X), "y"), roomy)


def test_a_folder_of_mixed_files_early_stopping_and_goss(written, tmp_path):
    _, X, y, _ = written(2)
    (folder := tmp_path / "parts").mkdir()
    frame = X.assign(y=y)
    frame[:900].to_parquet(folder / "a.parquet", row_group_size=500)
    frame[900:][list(frame)[::-1]].to_csv(folder / "b.csv", sep=";", index=False)
    (folder / "_SUCCESS").touch()
    table, eval_sets = engine.scan_table(folder), [(X[::7], y[::-7])]
    model = XGBStyleClassifier(early_stopping_rounds=2)
    in_memory = clone(model).fit(X, y, eval_set=eval_sets)
    assert_same_ensemble(model.fit(table, "y", eval_set=eval_sets), in_memory)
    assert model.member_count < 20
    goss = LGBMStyleRegressor(n_estimators=6, learning_rate=0.5, boosting_type="goss")
    root = goss.fit(table, "size").ensemble_.rounds[-1][0].nodes[0]
    assert_allclose([root["rows"], root["weight"]], np.multiply([0.3, 1], X["size"].count()), 0.02)
    frame.drop(columns="town").to_csv(folder / "c.csv", index=False)
    with pytest.raises(InputError, match=r"“c\.csv”: It lacks “town”"):
        engine.scan_table(folder)


def test_refusals_and_a_stray_cell_outside_the_sample(written):
    path, X, _, _ = written()
    table = engine.scan_table(path)
    for model, target, message in [
        (engine.CARTRegressor(), "y", "rows that are in memory"),
        (XGBStyleRegressor(tree_method="exact"), "y", "tree_method='hist'"),
        (XGBStyleRegressor(), "Y", "no column “Y”. It has “y”"),
        (XGBStyleRegressor(), np.zeros(2500), "names of its columns"),
        (XGBStyleRegressor(), "town", "not numeric"),
    ]:
        with pytest.raises(InputError, match=message):
            model.fit(table, target)
    row = int(X.index[~X["size"].isin(table.sample.frame["size"])][-50])
    lines = path.read_text().split("\n")
    lines[row + 1] = "oops" + lines[row + 1]
    path.write_text("\n".join(lines))
    with pytest.raises(InputError, match="has changed"):
        XGBStyleRegressor().fit(table, "y")
    with pytest.warns(
        UserWarning, match=f"“size”: 1 cell became a missing value.*line {row + 2:,}"
    ):
        XGBStyleRegressor(n_estimators=1).fit(engine.scan_table(path), "y")


@pytest.mark.parametrize("share", [0.1, 0.6])
def test_an_interruption_leaves_no_file_and_no_model(written, scratch, share):
    def interrupt(done):
        if done > share:
            assert any(scratch.rglob("*/*"))
            raise KeyboardInterrupt

    table, model = engine.scan_table(written()[0]), XGBStyleRegressor(n_estimators=6)
    with pytest.raises(KeyboardInterrupt), progress.listening(interrupt):
        model.fit(table, "y")
    assert not hasattr(model, "ensemble_")


def test_a_disk_that_takes_no_more_is_named(written):
    table, usual = engine.scan_table(written()[0]), resource.getrlimit(resource.RLIMIT_FSIZE)
    XGBStyleRegressor(n_estimators=1).fit(table, "y")
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, usual[1]))
    try:
        with pytest.raises(InputError, match=f"{os.strerror(errno.EFBIG)}.*TMPDIR"):
            XGBStyleRegressor().fit(table, "y")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def test_the_command_turns_to_chunks_and_scores_in_them(written, tmp_path, monkeypatch, capsys):
    path, *_ = written(3)
    monkeypatch.chdir(tmp_path)
    fit = ["fit", "rows.csv", "--target", "y", "--model", "lgbm", "--set", "n_estimators=3"]
    main([*fit, "--out", "whole.json"])
    with limits.lowered(limits.ReadingLimits(rows=1000)):
        main(fit)
        assert "random sample of all 2,500" in capsys.readouterr().err
        with pytest.raises(SystemExit):
            main(fit[:4])
        assert "limit is 1,000. Use fewer. To fit in chunks" in capsys.readouterr().err
    model = engine.load("model.json")
    assert_same_ensemble(model, engine.load("whole.json"))
    path.write_text(path.read_text().replace(",e,", ",new,"))
    with limits.lowered(limits.ReadingLimits(rows=1000)):
        main(["predict", "model.json", "rows.csv"])
    assert (tmp_path / "scored.csv").read_bytes() == score_file(model, path).csv()
    unseen = (pd.read_csv(path)["town"] == "new").sum()
    assert f"“town”: {unseen} rows have levels that training never saw" in capsys.readouterr().err


def test_a_command_that_is_told_to_end_clears_up(written, scratch, tmp_path):
    fit = ["fit", written()[0], "--target", "y", "--model", "xgb", "--chunks"]
    settings = ["--set", "n_estimators=400", "max_depth=3", "--out", tmp_path / "model.json"]
    env = os.environ | {"TMPDIR": str(scratch)}
    process = subprocess.Popen(
        [*COMMAND, *fit, *settings], cwd=ROOT, env=env, stderr=subprocess.PIPE
    )
    while process.poll() is None and not any(scratch.glob("tree-explorer-*/*")):
        time.sleep(0.005)
    process.send_signal(signal.SIGTERM)
    assert process.communicate()[1].endswith(b"interrupted. No file was changed.\n")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["rows.csv", "scratch"]

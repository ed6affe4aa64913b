"""Fitting and predicting on a Dask cluster, against the same model in one process."""

import os
import signal
import time
from functools import partial

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn.base import clone

import engine
from engine import InputError, LGBMStyleClassifier, XGBStyleRegressor, progress
from explorer.cli import main
from tests.helpers import assert_same_ensemble, drifting_table, numeric_data, store_data

pytestmark = pytest.mark.cluster


def frames_and_arrays_give_the_single_process_model(client):
    frame = drifting_table(classes=3)
    parts = dd.from_pandas(frame.assign(part=frame.index // 500), npartitions=5)
    frame, parts = frame[frame.index // 500 != 1], parts[parts["part"] != 1]  # one is left empty
    inputs = list(frame)[:-2]
    model = LGBMStyleClassifier(n_estimators=3, subsample=0.8, subsample_freq=1)
    alone = clone(model).fit(frame[inputs], frame["y"], frame["w"])
    assert_same_ensemble(model.fit(parts[inputs], parts["y"], parts["w"]), alone)
    assert_array_equal(model.predict_proba(parts).compute(), alone.predict_proba(frame))
    assert_array_equal(model.predict(parts).compute(), alone.predict(frame))

    X, y = numeric_data(0, rows=3000, missing_share=0.1)
    blocks, model = da.from_array(X, (700, 2)), XGBStyleRegressor(n_estimators=3)
    assert_same_ensemble(model.fit(blocks, da.from_array(y, 700)), clone(model).fit(X, y))
    assert_array_equal(model.predict(blocks).compute(), model.predict(X))
    for wrong, message in [
        (y, "must be Dask collections"),
        (da.from_array(y, 600), "700 rows but 600 target values"),
        (da.from_array(y * np.nan, 700), "target is missing"),
    ]:
        with pytest.raises(InputError, match=message):
            model.fit(blocks, wrong)
    # A function that only this process has goes to the workers, and their error comes back.
    model.set_params(objective=lambda truth, scores: (scores - truth, np.zeros(3)))
    with pytest.raises(InputError, match="objective must return"):
        model.fit(blocks, da.from_array(y, 700))


def a_folder_of_parquet_files_with_many_levels(folder):
    """Left to itself, Dask would read y in fewer partitions than X."""
    X, y = store_data(600, 8000)
    frame = X.assign(a=X["a"] / 10, c=-X["b"], d=X["b"] % 3, store=X["store"].astype(str), y=y)
    (folder := folder / "sales").mkdir()
    for start in range(0, 8000, 1000):
        frame[start : start + 1000].to_parquet(folder / f"{start:04d}.parquet")
    parts, model = dd.read_parquet(folder), XGBStyleRegressor(n_estimators=2, max_depth=4)
    alone = clone(model).fit(frame.drop(columns="y"), y)
    assert_same_ensemble(model.fit(parts.drop(columns="y"), parts["y"]), alone)
    assert_array_equal(
        model.predict(parts.astype({"a": "float32"})).compute(), alone.predict(frame)
    )


def the_command_has_the_workers_read_the_file(client, folder):
    (folder / "parts").mkdir()
    for start in range(0, 2500, 700):
        drifting_table()[start : start + 700].to_parquet(folder / "parts" / f"{start:04d}.parquet")
    fit = [
        "fit",
        str(folder / "parts"),
        "--target",
        "y",
        "--model",
        "xgb",
        "--set",
        "n_estimators=2",
    ]
    main([*fit, "--out", str(folder / "here.json")])
    main([*fit, "--out", str(folder / "there.json"), "--scheduler", client.scheduler.address])
    assert_same_ensemble(*(engine.load(folder / f"{name}.json") for name in ("here", "there")))


def ending_a_worker(client):
    """Return a context in which a worker's process is killed when a fit is 60% done."""
    client.wait_for_workers(2)
    processes = list(client.run(os.getpid).values())

    def end_a_worker(done):
        if done > 0.6 and len(processes) == 2:
            assert all(client.run(lambda dask_worker: len(dask_worker.state.actors)).values())
            os.kill(processes.pop(), signal.SIGKILL)

    return progress.listening(end_a_worker), processes


def a_fit_that_loses_a_worker_goes_on_unless_the_rows_change(client):
    X, y = numeric_data(1, rows=3000)
    parts = client.persist([da.from_array(X, 300), da.from_array(y, 300)])
    model, (ending, survivors) = XGBStyleRegressor(n_estimators=6), ending_a_worker(client)
    with ending:
        model.fit(*parts)
    assert len(survivors) == 1
    assert_same_ensemble(model, clone(model).fit(X, y))

    unseeded = da.from_array(X, 300).map_blocks(lambda x: x + np.random.default_rng().random())
    with pytest.raises(InputError, match="not the same when"), ending_a_worker(client)[0]:
        (model := clone(model)).fit(unseeded, da.from_array(y, 300))
    assert not hasattr(model, "ensemble_")
    held = partial(client.run, lambda dask_worker: len(dask_worker.state.actors))
    assert any(not any(held().values()) or time.sleep(0.1) for _ in range(100))


def test_on_two_worker_processes(tmp_path):
    """Run every case in one test, since a cluster is slow to start."""
    workers = {"n_workers": 2, "threads_per_worker": 1, "local_directory": tmp_path / "dask"}
    with (
        LocalCluster(host="127.0.0.1", dashboard_address=None, **workers) as cluster,
        Client(cluster) as client,
    ):
        frames_and_arrays_give_the_single_process_model(client)
        a_folder_of_parquet_files_with_many_levels(tmp_path)
        the_command_has_the_workers_read_the_file(client, tmp_path)
        a_fit_that_loses_a_worker_goes_on_unless_the_rows_change(client)

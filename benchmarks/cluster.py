"""Boosting on a local Dask cluster, beside XGBoost's, and what goes over the wire."""

import time
import warnings
from pathlib import Path
from typing import Any
from unittest import mock

import dask.array
from distributed import Client, LocalCluster, wait
from sklearn.metrics import log_loss

from benchmarks import tables
from benchmarks.contest import REPEATS, Entrant, built
from benchmarks.fitting import boosters
from benchmarks.measuring import print_row
from engine.distributed import cluster

ROWS, WORKERS = 400_000, 2
_FEW_ROUNDS = 10


def _loopback_bytes() -> int:
    return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text())


def _fit(entrant: Entrant, rounds: int, X: Any, y: Any) -> tuple[Any, float, int, int]:
    """The model, the seconds, the bytes that were sent, and our own round trips."""
    model, call = built((entrant[0], entrant[1] | {"n_estimators": rounds})), cluster._Crew.__call__
    with mock.patch.object(cluster._Crew, "__call__", autospec=True, side_effect=call) as trips:
        sent, began = _loopback_bytes(), time.perf_counter()
        model.fit(X, y)
        return model, time.perf_counter() - began, _loopback_bytes() - sent, trips.call_count


def report() -> None:
    warnings.simplefilter("ignore")
    X, y = tables.generated(ROWS, 28)
    options = {"n_workers": WORKERS, "threads_per_worker": 1, "dashboard_address": None}
    print_row(
        "Trees",
        "Maker",
        "Seconds",
        "Held-out loss",
        "MB sent per tree and worker",
        "Round trips per tree",
        heading=True,
    )
    with (
        LocalCluster(host="127.0.0.1", **options) as local,
        Client(local, direct_to_workers=True) as client,
    ):
        # XGBoost's tracker would otherwise look up this machine's outward address.
        dask.config.set({"xgboost.scheduler_address": "127.0.0.1"})
        height = ROWS // (2 * WORKERS)
        rows = client.persist(
            [dask.array.from_array(own[:ROWS], (height, *own.shape[1:])) for own in (X, y)]
        )
        wait(rows)
        client.rebalance()
        for shape, leaf_wise in (("Depth 6", False), ("31 leaves", True)):
            ours, (_, settings), _ = boosters(leaf_wise, 1)
            entrants = {"Ours": ours, "XGBoost": ("xgboost.dask.DaskXGBClassifier", settings)}
            few = {name: _fit(own, _FEW_ROUNDS, *rows) for name, own in entrants.items()}
            turns = [[_fit(own, 100, *rows) for own in entrants.values()] for _ in range(REPEATS)]
            for name, runs in zip(entrants, zip(*turns, strict=True), strict=True):
                model, _, sent, trips = runs[0]
                chances = model.predict_proba(dask.array.from_array(X[ROWS:])).compute()
                trees = 100 - _FEW_ROUNDS
                print_row(
                    shape,
                    name,
                    f"{min(run[1] for run in runs):.1f}",
                    f"{log_loss(y[ROWS:], chances):.4f}",
                    f"{(sent - few[name][2]) / trees / WORKERS / 2**20:.1f}",
                    f"{(trips - few[name][3]) / trees:.1f}" if trips else "not counted",
                )

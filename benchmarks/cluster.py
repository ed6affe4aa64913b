"""Measuring boosting on a local Dask cluster beside XGBoost's, with the bytes that are sent."""

import time
import warnings
from pathlib import Path
from typing import Any
from unittest import mock

import dask.array
from distributed import Client, LocalCluster, wait
from sklearn.metrics import log_loss

from benchmarks import tables
from benchmarks.fitting import boosters
from benchmarks.measuring import print_row
from benchmarks.side_by_side import REPEATS, ModelConfig, build_model
from engine.distributed import dask_pool

ROWS = 400_000
WORKERS = 2
_FEW_ROUNDS = 10


def _loopback_bytes() -> int:
    return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text())


def _fit(config: ModelConfig, rounds: int, X: Any, y: Any) -> tuple[Any, float, int, int]:
    """Fit a model, and return it with the seconds, the bytes sent, and our own round trips."""
    model = build_model((config[0], config[1] | {"n_estimators": rounds}))
    call = dask_pool._DaskPool.call
    with mock.patch.object(dask_pool._DaskPool, "call", autospec=True, side_effect=call) as trips:
        sent = _loopback_bytes()
        began = time.perf_counter()
        model.fit(X, y)
        return model, time.perf_counter() - began, _loopback_bytes() - sent, trips.call_count


def report() -> None:
    """Print the time, loss and traffic of both libraries.

    Traffic is the difference from a short fit, which leaves out the cost of starting.
    """
    warnings.simplefilter("ignore")
    X, y = tables.generated(ROWS, 28)
    options = {"n_workers": WORKERS, "threads_per_worker": 1, "dashboard_address": None}
    print_row(
        "Trees",
        "Library",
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
            [dask.array.from_array(item[:ROWS], (height, *item.shape[1:])) for item in (X, y)]
        )
        wait(rows)
        client.rebalance()
        for shape, leaf_wise in (("Depth 6", False), ("31 leaves", True)):
            ours, (_, settings), _ = boosters(leaf_wise, 1)
            configs = {"Ours": ours, "XGBoost": ("xgboost.dask.DaskXGBClassifier", settings)}
            short_fits = {name: _fit(item, _FEW_ROUNDS, *rows) for name, item in configs.items()}
            repeats = [
                [_fit(item, 100, *rows) for item in configs.values()] for _ in range(REPEATS)
            ]
            for name, runs in zip(configs, zip(*repeats, strict=True), strict=True):
                model, _, sent, trips = runs[0]
                probabilities = model.predict_proba(dask.array.from_array(X[ROWS:])).compute()
                trees = 100 - _FEW_ROUNDS
                print_row(
                    shape,
                    name,
                    f"{min(run[1] for run in runs):.1f}",
                    f"{log_loss(y[ROWS:], probabilities):.4f}",
                    f"{(sent - short_fits[name][2]) / trees / WORKERS / 2**20:.1f}",
                    f"{(trips - short_fits[name][3]) / trees:.1f}" if trips else "not counted",
                )

"""Fits on generated tables, beside scikit-learn, XGBoost and LightGBM."""

import statistics
import tempfile
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss

import engine
from benchmarks.driving import ROOT
from benchmarks.measuring import in_new_process, print_row, timed

HELD_OUT, REPEATS = 50_000, 3

Entrant = tuple[str, dict[str, Any]]


class Result(NamedTuple):
    seconds: float
    megabytes: float
    loss: float


def _built(entrant: Entrant) -> Any:
    module, name = entrant[0].rsplit(".", 1)
    return getattr(import_module(module), name)(**entrant[1])


def _fit(folder: Path, entrant: Entrant) -> Result:
    warnings.simplefilter("ignore")
    X, y = np.load(folder / "X.npy"), np.load(folder / "y.npy")
    model, rows = _built(entrant), len(y) - HELD_OUT
    clone(model).fit(X[:3000], y[:3000])  # loads compiled code and starts threads
    seconds, megabytes = timed(lambda: model.fit(X[:rows], y[:rows]))
    if "n_estimators" in entrant[1]:
        return Result(seconds, megabytes, log_loss(y[rows:], model.predict_proba(X[rows:])))
    return Result(seconds, megabytes, 1 - model.score(X[rows:], y[rows:]))


def _medians(measure: Callable[[Entrant], Result], entrants: Sequence[Entrant]) -> list[Result]:
    """Entrants take turns, so that a busy spell on the machine falls on all alike."""
    turns = [[in_new_process(measure, entrant) for entrant in entrants] for _ in range(REPEATS)]
    by_entrant = zip(*turns, strict=True)
    return [Result(*map(statistics.median, zip(*runs, strict=True))) for runs in by_entrant]


def _compare(folder: Path, work: str, target: float, ours: Entrant, *peers: Entrant) -> None:
    own, *theirs = _medians(partial(_fit, folder), (ours, *peers))
    peer, (name, _) = min(zip(theirs, peers, strict=True), key=lambda pair: pair[0].seconds)
    ratio = peer.seconds / own.seconds
    print_row(
        work,
        name.split(".")[0],
        f"{own.seconds:.2f} / {peer.seconds:.2f}",
        f"**{ratio:.1f}×**",
        f"{target}×, {'met' if ratio >= target else 'MISSED'}",
        f"{own.loss:.4f} / {peer.loss:.4f}",
        f"{own.megabytes:.0f} / {peer.megabytes:.0f}",
    )


def _boosters(leaf_wise: bool, threads: int) -> list[Entrant]:
    """Ours, XGBoost and LightGBM, set to grow trees of the same shape under the same limits."""
    shared = {"n_estimators": 100, "learning_rate": 0.1, "max_bin": 255, "n_jobs": threads}
    shared |= {"reg_lambda": 1.0, "min_child_weight": 1.0}
    xgb: dict[str, Any] = shared | {"max_depth": 6}
    lgbm = shared | {"max_depth": 6, "num_leaves": 64, "min_child_samples": 1}
    ours = "engine.XGBStyleClassifier", xgb
    if leaf_wise:
        xgb = shared | {"max_depth": 0, "max_leaves": 31, "grow_policy": "lossguide"}
        lgbm = lgbm | {"max_depth": -1, "num_leaves": 31}
        ours = "engine.LGBMStyleClassifier", lgbm
    return [
        ours,
        ("xgboost.XGBClassifier", xgb),
        ("lightgbm.LGBMClassifier", lgbm | {"verbose": -1}),
    ]


def _write_table(folder: Path, rows: int, columns: int) -> None:
    X, y = make_classification(
        rows + HELD_OUT, columns, n_informative=columns // 2, flip_y=0.05, random_state=0
    )
    # Values that float32 holds exactly, since the peers convert to it.
    np.save(folder / "X.npy", np.ascontiguousarray(X.astype(np.float32), np.float64))
    np.save(folder / "y.npy", y)


def _headings() -> None:
    headings = "Work", "Faster peer", "Seconds", "Speed", "Target", "Held-out loss", "Peak MB"
    print_row(*headings, heading=True)


def report_forests() -> None:
    _headings()
    with tempfile.TemporaryDirectory() as name:
        _write_table(Path(name), 20_000, 20)
        for threads in (1, 2):
            settings = {"n_estimators": 100, "n_jobs": threads, "random_state": 0}
            entrants = [
                (f"{module}.RandomForestClassifier", settings)
                for module in ("engine", "sklearn.ensemble")
            ]
            _compare(Path(name), f"100 trees, {threads} thread{'s' * (threads > 1)}", 3, *entrants)


def _fit_one_hot(is_sparse: bool, entrant: Entrant) -> Result:
    warnings.simplefilter("ignore")
    generator, rows = np.random.default_rng(0), 50_000
    places = generator.integers(50, size=(rows, 20)) + np.arange(20) * 50
    X = sparse.csr_matrix((np.ones(places.size), places.ravel(), np.arange(rows + 1) * 20))
    y = X @ generator.normal(size=1000) + generator.normal(size=rows)
    X, model = X if is_sparse else X.toarray(), _built(entrant)
    clone(model).fit(X[:300], y[:300])
    seconds, megabytes = timed(lambda: model.fit(X, y))
    return Result(seconds, megabytes, float(np.std(y - model.predict(X))))


def report_bundling() -> None:
    headings = "Input", "Seconds, bundled / not", "Speed", "Peak MB", "Training RMSE"
    print_row(*headings, "LightGBM, s and MB", heading=True)
    entrants: list[Entrant] = [
        ("engine.LGBMStyleRegressor", {"n_jobs": 1}),
        ("engine.LGBMStyleRegressor", {"n_jobs": 1, "enable_bundle": False}),
        ("lightgbm.LGBMRegressor", {"n_jobs": 1, "verbose": -1}),
    ]
    for is_sparse in (False, True):
        on, off, peer = _medians(partial(_fit_one_hot, is_sparse), entrants)
        print_row(
            "Sparse" if is_sparse else "Dense",
            f"{on.seconds:.2f} / {off.seconds:.2f}",
            f"**{off.seconds / on.seconds:.1f}×**",
            f"{on.megabytes:.0f} / {off.megabytes:.0f}",
            f"{on.loss:.4f} / {off.loss:.4f}",
            f"{peer.seconds:.2f}, {peer.megabytes:.0f}",
        )


def report_multiway() -> None:
    frame = engine.read_table(ROOT / "sample_data" / "credit.csv").frame
    print_row("Algorithm", "Seconds", "Target", heading=True)
    for model in (
        engine.ID3Classifier(max_bins=5),
        engine.C45Classifier(),
        engine.CHAIDClassifier(),
    ):
        fit = partial(model.fit, frame.iloc[:, :-1], frame.iloc[:, -1])
        fit()
        seconds = statistics.median(timed(fit)[0] for _ in range(REPEATS))
        print_row(
            type(model).__name__, f"{seconds:.2f}", f"1, {'met' if seconds < 1 else 'MISSED'}"
        )


def report() -> None:
    _headings()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _write_table(folder, 200_000, 28)
        for work, depth in (("Exact tree, depth 8", 8), ("Exact tree, no limit", None)):
            settings = {"max_depth": depth, "random_state": 0}
            peer = "sklearn.tree.DecisionTreeClassifier", settings
            _compare(folder, work, 6, ("engine.CARTClassifier", settings), peer)
        for shape, leaf_wise in (("depth 6", False), ("31 leaves", True)):
            for threads in (1, 2):
                work = f"100 trees, {shape}, {threads} thread{'s' * (threads > 1)}"
                _compare(folder, work, 1, *_boosters(leaf_wise, threads))
        ours, _, peer = _boosters(True, 1)
        sampled = [(name, own | {"boosting_type": "goss"}) for name, own in (ours, peer)]
        _compare(folder, "100 trees, 31 leaves, GOSS, 1 thread", 1, *sampled)

"""Fitting and predicting, beside scikit-learn, XGBoost, LightGBM and Yggdrasil."""

import statistics
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sklearn.metrics import log_loss

import engine
from benchmarks import tables
from benchmarks.contest import (
    REPEATS,
    Entrant,
    Result,
    built,
    contest,
    parts,
    print_headings,
    print_result,
    saved,
)
from benchmarks.measuring import print_row, timed

_THREADS = {1: "1 thread", 2: "2 threads"}
_SHAP_ROWS = 2000


def boosters(leaf_wise: bool, threads: int, task: str = "Classifier") -> list[Entrant]:
    """Ours, XGBoost and LightGBM, set to grow trees of the same shape under the same limits."""
    shared = {"n_estimators": 100, "learning_rate": 0.1, "max_bin": 255, "n_jobs": threads}
    shared |= {"reg_lambda": 1.0, "min_child_weight": 1.0}
    xgb: dict[str, Any] = shared | {"max_depth": 6, "enable_categorical": True}
    lgbm = shared | {"max_depth": 6, "num_leaves": 64, "min_child_samples": 1}
    ours = f"engine.XGBStyle{task}", xgb
    if leaf_wise:
        xgb |= {"max_depth": 0, "max_leaves": 31, "grow_policy": "lossguide"}
        lgbm |= {"max_depth": -1, "num_leaves": 31}
        ours = f"engine.LGBMStyle{task}", lgbm
    return [ours, (f"xgboost.XGB{task}", xgb), (f"lightgbm.LGBM{task}", lgbm | {"verbose": -1})]


def _trees(depth: int | None) -> list[Entrant]:
    settings = {"max_depth": depth, "random_state": 0}
    return [("engine.CARTClassifier", settings), ("sklearn.tree.DecisionTreeClassifier", settings)]


def report_boosting() -> None:
    print_headings()
    for rows, shapes in ((200_000, (False, True)), (1_000_000, (True,))):
        with saved(tables.generated(rows, 28)) as path:
            for leaf_wise in shapes:
                for threads, words in _THREADS.items():
                    work = f"{rows:,} × 28, {'31 leaves' if leaf_wise else 'depth 6'}, {words}"
                    entrants = boosters(leaf_wise, threads)
                    print_result(work, 2, entrants, contest(path, entrants), is_lean=True)


def report_other_tables() -> None:
    print_headings()
    makers = {
        "Diamonds": partial(tables.sample, "diamonds", "price_usd"),
        "Credit": partial(tables.sample, "credit", "credit_status"),
        "10 classes, 20,000 × 20": partial(tables.generated, 20_000, 20, 10),
        "Sparse, 50,000 × 10,000": partial(tables.word_counts, 50_000, 10_000),
    }
    for name, make in makers.items():
        with saved(data := make()) as path:
            for threads, words in _THREADS.items():
                entrants = boosters(
                    True, threads, "Regressor" if data[1].dtype.kind == "f" else "Classifier"
                )
                print_result(f"{name}, {words}", 1, entrants, contest(path, entrants))


def report_exact() -> None:
    print_headings()
    with saved(tables.generated(200_000, 28)) as path:
        for work, depth in (("One tree, depth 8", 8), ("One tree, no limit", None)):
            print_result(work, 10, _trees(depth), contest(path, _trees(depth)))
    with saved(tables.generated(20_000, 20)) as path:
        for threads, words in _THREADS.items():
            names = ["engine.RandomForestClassifier", "sklearn.ensemble.RandomForestClassifier"]
            names += ["benchmarks.yggdrasil.Forest"] * bool(find_spec("ydf"))
            settings = {"n_estimators": 100, "n_jobs": threads, "random_state": 0}
            entrants = [(name, settings) for name in names]
            results = contest(path, entrants)
            for at in range(1, len(entrants)):
                pair = [entrants[0], entrants[at]], [results[0], results[at]]
                print_result(f"Forest, {words}", 4 if at == 1 else None, *pair)


@cache
def _fitted(path: Path, name: str, settings: tuple[Any, ...]) -> Any:
    X, y = parts(path)[0]
    return built((name, dict(settings))).fit(X[:50_000], y[:50_000])


def _apply(explains: bool, path: Path, entrant: Entrant) -> Result:
    model, ((X, _), held_out) = _fitted(path, entrant[0], tuple(entrant[1].items())), parts(path)

    def explain(rows: Any) -> Any:
        if entrant[0].startswith("engine"):
            return engine.shap_values(model, rows)
        from xgboost import DMatrix

        return model.get_booster().predict(DMatrix(rows), pred_contribs=True)

    call = explain if explains else model.predict_proba
    call(X[:10])
    measured = timed(lambda: call(X[:_SHAP_ROWS] if explains else X))
    return Result(*measured, log_loss(held_out[1], model.predict_proba(held_out[0])))


def report_predicting() -> None:
    print_headings()
    with saved(tables.generated(200_000, 28)) as path:
        for work, explains in (
            ("Predicting 200,000 rows", False),
            (f"SHAP of {_SHAP_ROWS:,} rows", True),
        ):
            for threads, words in _THREADS.items():
                entrants = boosters(False, threads)[:2]
                print_result(
                    f"{work}, {words}",
                    1,
                    entrants,
                    contest(path, entrants, partial(_apply, explains)),
                )


def report_growth() -> None:
    print_row("Ten times the rows", "Seconds", "Time", "Peak MB", "Memory", "Target", heading=True)
    names = {
        "Boosting, from 100,000": (100_000, boosters(True, 1)[:1]),
        "Depth 8, from 20,000": (20_000, _trees(8)),
    }
    for name, (rows, entrants) in names.items():
        results = []
        for size in (rows, 10 * rows):
            with saved(tables.generated(size, 28)) as path:
                results.append(contest(path, entrants))
        for (implementation, settings), small, large in zip(entrants, *results, strict=True):
            time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
            is_met = memory <= 10 and (time <= 12 or "n_estimators" not in settings)
            is_ours = implementation.startswith("engine")
            print_row(
                name + ", scikit-learn" * (not is_ours),
                f"{small.seconds:.2f} to {large.seconds:.2f}",
                f"**{time:.1f}×**",
                f"{small.megabytes:.1f} to {large.megabytes:.0f}",
                f"**{memory:.1f}×**",
                ("met" if is_met else "MISSED") if is_ours else "none",
            )


def report_bundling() -> None:
    print_row(
        "Input", "Seconds, bundled / not", "Speed", "Peak MB", "LightGBM, s and MB", heading=True
    )
    entrants: list[Entrant] = [
        ("engine.LGBMStyleRegressor", {"n_jobs": 1, "n_estimators": 100}),
        ("engine.LGBMStyleRegressor", {"n_jobs": 1, "n_estimators": 100, "enable_bundle": False}),
        ("lightgbm.LGBMRegressor", {"n_jobs": 1, "n_estimators": 100, "verbose": -1}),
    ]
    for is_sparse in (False, True):
        with saved(tables.one_hot(is_sparse)) as path:
            on, off, peer = contest(path, entrants)
        print_row(
            "Sparse" if is_sparse else "Dense",
            f"{on.seconds:.2f} / {off.seconds:.2f}",
            f"**{off.seconds / on.seconds:.1f}×**",
            f"{on.megabytes:.0f} / {off.megabytes:.0f}",
            f"{peer.seconds:.2f}, {peer.megabytes:.0f}",
        )


def report_multiway() -> None:
    X, y = tables.sample("credit", "credit_status")
    print_row("Algorithm", "Seconds", "Target", heading=True)
    for model in (
        engine.ID3Classifier(max_bins=5),
        engine.C45Classifier(),
        engine.CHAIDClassifier(),
    ):
        model.fit(X, y)
        seconds = statistics.median(timed(partial(model.fit, X, y))[0] for _ in range(REPEATS))
        print_row(
            type(model).__name__, f"{seconds:.2f}", f"1, {'met' if seconds < 1 else 'MISSED'}"
        )

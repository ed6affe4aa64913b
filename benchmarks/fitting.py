"""Measuring fitting and predicting, beside scikit-learn, the boosting libraries and Yggdrasil.

`python -m benchmarks.fitting FILE TARGET ...` compares boosting on other tables.
"""

import statistics
import sys
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sklearn.metrics import log_loss

import engine
from benchmarks import tables
from benchmarks.measuring import print_row, timed
from benchmarks.side_by_side import (
    REPEATS,
    Measurement,
    ModelConfig,
    build_model,
    measure_in_turns,
    print_headings,
    print_result,
    saved_to_disk,
    train_and_test,
)

_THREADS = {1: "1 thread", 2: "2 threads"}
_SHAP_ROWS = 2000
_LOSSES = (
    ("Poisson", "count:poisson", "poisson"),
    ("Gamma", "reg:gamma", "gamma"),
    ("Tweedie", "reg:tweedie", "tweedie"),
    ("Huber", "reg:pseudohubererror", "huber"),
    ("Absolute error", "reg:absoluteerror", "l1"),
)


def boosters(leaf_wise: bool, threads: int, task: str = "Classifier") -> list[ModelConfig]:
    """Return ours, XGBoost and LightGBM, set to grow trees of one shape under the same limits."""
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


def _with_every_peer(leaf_wise: bool, threads: int, task: str = "Classifier") -> list[ModelConfig]:
    """Return `boosters`, LightGBM with quantized gradients, and CatBoost if it is installed."""
    configs = boosters(leaf_wise, threads, task)
    names = ["quantized_lightgbm"]
    if find_spec("catboost"):
        names.append("CatBoost")
    settings = configs[-1][1] | {"task": task}
    return configs + [(f"benchmarks.other_boosters.{name}", settings) for name in names]


def _trees(depth: int | None) -> list[ModelConfig]:
    settings = {"max_depth": depth, "random_state": 0}
    return [("engine.CARTClassifier", settings), ("sklearn.tree.DecisionTreeClassifier", settings)]


def report_boosting() -> None:
    """Compare boosting on large generated tables."""
    print_headings()
    for rows, shapes in ((200_000, (False, True)), (1_000_000, (True,))):
        with saved_to_disk(tables.generated(rows, 28)) as path:
            for leaf_wise in shapes:
                for threads, thread_text in _THREADS.items():
                    work = (
                        f"{rows:,} × 28, {'31 leaves' if leaf_wise else 'depth 6'}, {thread_text}"
                    )
                    configs = _with_every_peer(leaf_wise, threads)
                    print_result(work, configs, measure_in_turns(path, configs))


def report_other_tables() -> None:
    """Compare boosting on the sample tables, on many classes and on sparse input."""
    print_headings()
    makers = {
        "Diamonds": partial(tables.sample, "diamonds", "price_usd"),
        "Credit": partial(tables.sample, "credit", "credit_status"),
        "10 classes, 20,000 × 20": partial(tables.generated, 20_000, 20, 10),
        "Sparse, 50,000 × 10,000": partial(tables.word_counts, 50_000, 10_000),
    }
    for name, make in makers.items():
        _compare_on(name, make())


def _compare_on(name: str, data: tables.Data) -> None:
    task = "Regressor" if data[1].dtype.kind == "f" else "Classifier"
    with saved_to_disk(data) as path:
        for threads, thread_text in _THREADS.items():
            configs = _with_every_peer(True, threads, task)
            print_result(f"{name}, {thread_text}", configs, measure_in_turns(path, configs))


def report_largest() -> None:
    """Compare memory with XGBoost's on five million rows. It does not grow with more rounds."""
    print_headings()
    with saved_to_disk(tables.generated(5_000_000, 28)) as path:
        configs = [(name, own | {"n_estimators": 5}) for name, own in boosters(True, 2)[:2]]
        print_result("5,000,000 × 28, 5 trees, 2 threads", configs, measure_in_turns(path, configs))


def report_losses() -> None:
    """Compare boosting under the losses for counts, amounts and outliers with its own library."""
    print_headings()
    with saved_to_disk(tables.amounts(100_000, 20)) as path:
        for label, xgb_name, lgbm_name in _LOSSES:
            for leaf_wise, name in ((False, xgb_name), (True, lgbm_name)):
                ours, xgb, lgbm = boosters(leaf_wise, 1, "Regressor")
                loss = {"objective": name} | ({"huber_slope": 10} if "pseudo" in name else {})
                configs = [(kind, own | loss) for kind, own in (ours, lgbm if leaf_wise else xgb)]
                print_result(label, configs, measure_in_turns(path, configs))


def report_exact() -> None:
    """Compare single trees and forests."""
    print_headings()
    with saved_to_disk(tables.generated(200_000, 28)) as path:
        for work, depth in (("One tree, depth 8", 8), ("One tree, no limit", None)):
            print_result(work, _trees(depth), measure_in_turns(path, _trees(depth)))
    with saved_to_disk(tables.generated(20_000, 20)) as path:
        for threads, thread_text in _THREADS.items():
            names = ["engine.RandomForestClassifier", "sklearn.ensemble.RandomForestClassifier"]
            if find_spec("ydf"):
                names.append("benchmarks.yggdrasil.Yggdrasil")
            settings = {"n_estimators": 100, "n_jobs": threads, "random_state": 0}
            configs = [(name, settings) for name in names]
            results = measure_in_turns(path, configs)
            for at in range(1, len(configs)):
                pair = [configs[0], configs[at]], [results[0], results[at]]
                print_result(f"Forest, {thread_text}", *pair)


@cache
def _fitted(path: Path, name: str, settings: tuple[Any, ...]) -> Any:
    X, y = train_and_test(path)[0]
    return build_model((name, dict(settings))).fit(X[:50_000], y[:50_000])


def _measure_prediction(explains: bool, path: Path, config: ModelConfig) -> Measurement:
    """Measure predicting, or with `explains` computing SHAP values, with a fitted model."""
    model = _fitted(path, config[0], tuple(config[1].items()))
    (X, _), held_out = train_and_test(path)

    def explain(rows: Any) -> Any:
        if config[0].startswith("engine"):
            return engine.shap_values(model, rows)
        from xgboost import DMatrix

        return model.get_booster().predict(DMatrix(rows), pred_contribs=True)

    call = explain if explains else model.predict_proba
    call(X[:10])
    measured = timed(lambda: call(X[:_SHAP_ROWS] if explains else X))
    return Measurement(*measured, log_loss(held_out[1], model.predict_proba(held_out[0])))


def report_predicting() -> None:
    """Compare predicting and SHAP with XGBoost's."""
    print_headings()
    with saved_to_disk(tables.generated(200_000, 28)) as path:
        for work, explains in (
            ("Predicting 200,000 rows", False),
            (f"SHAP of {_SHAP_ROWS:,} rows", True),
        ):
            for threads, thread_text in _THREADS.items():
                configs = boosters(False, threads)[:2]
                print_result(
                    f"{work}, {thread_text}",
                    configs,
                    measure_in_turns(path, configs, partial(_measure_prediction, explains)),
                )


def report_growth() -> None:
    """Print how time and memory grow with ten times the rows."""
    print_row("Ten times the rows", "Seconds", "Time", "Peak MB", "Memory", heading=True)
    names = {
        "Boosting, from 100,000": (100_000, boosters(True, 1)[:1]),
        "Depth 8, from 20,000": (20_000, _trees(8)),
    }
    for name, (rows, configs) in names.items():
        results = []
        for size in (rows, 10 * rows):
            with saved_to_disk(tables.generated(size, 28)) as path:
                results.append(measure_in_turns(path, configs))
        for (implementation, _), small, large in zip(configs, *results, strict=True):
            time = large.seconds / small.seconds
            memory = large.megabytes / small.megabytes
            is_ours = implementation.startswith("engine")
            print_row(
                name if is_ours else f"{name}, scikit-learn",
                f"{small.seconds:.2f} to {large.seconds:.2f}",
                f"**{time:.1f}×**",
                f"{small.megabytes:.1f} to {large.megabytes:.0f}",
                f"**{memory:.1f}×**",
            )


def report_bundling() -> None:
    """Print the effect of bundling one-hot columns."""
    print_row(
        "Input", "Seconds, bundled / not", "Speed", "Peak MB", "LightGBM, s and MB", heading=True
    )
    configs: list[ModelConfig] = [
        ("engine.LGBMStyleRegressor", {"n_jobs": 1, "n_estimators": 100}),
        ("engine.LGBMStyleRegressor", {"n_jobs": 1, "n_estimators": 100, "enable_bundle": False}),
        ("lightgbm.LGBMRegressor", {"n_jobs": 1, "n_estimators": 100, "verbose": -1}),
    ]
    for is_sparse in (False, True):
        with saved_to_disk(tables.one_hot(is_sparse)) as path:
            on, off, peer = measure_in_turns(path, configs)
        print_row(
            "Sparse" if is_sparse else "Dense",
            f"{on.seconds:.2f} / {off.seconds:.2f}",
            f"**{off.seconds / on.seconds:.1f}×**",
            f"{on.megabytes:.0f} / {off.megabytes:.0f}",
            f"{peer.seconds:.2f}, {peer.megabytes:.0f}",
        )


def report_multiway() -> None:
    """Print the time of each multiway algorithm on the credit table."""
    X, y = tables.sample("credit", "credit_status")
    print_row("Algorithm", "Seconds", heading=True)
    for model in (
        engine.ID3Classifier(max_bins=5),
        engine.C45Classifier(),
        engine.CHAIDClassifier(),
    ):
        model.fit(X, y)
        seconds = statistics.median(timed(partial(model.fit, X, y))[0] for _ in range(REPEATS))
        print_row(type(model).__name__, f"{seconds:.2f}")


if __name__ == "__main__":
    print_headings()
    for file, target in zip(map(Path, sys.argv[1::2]), sys.argv[2::2], strict=True):
        _compare_on(file.stem, tables.from_file(file, target))

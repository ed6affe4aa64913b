"""Save small models with whichever XGBoost or LightGBM is installed, with their own predictions.

Run `python make.py xgboost` or `python make.py lightgbm` in an environment with that release.
"""

import importlib
import sys
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent


def rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a b": rng.normal(size=300).round(2), "c": rng.integers(0, 9, 300) / 10})
    X["k"] = pd.Categorical(rng.choice(list("pqrstu"), 300))
    y = 2 * X["a b"] + 3 * X["c"] + 2 * X["k"].isin(["q", "t"])
    return X.assign(c=X["c"].mask(rng.random(300) < 0.1)), y


def main(name):
    library, (X, y) = importlib.import_module(name), rows()
    classes = np.digitize(y, [0.5, 3])
    if name == "xgboost":
        settings = {"max_depth": 2, "tree_method": "hist"}
        kinds = {
            "dart": ({"booster": "dart", "rate_drop": 0.5, "objective": "binary:logistic"}, y > 3),
            "classes": ({"objective": "multi:softprob", "num_class": 3}, classes),
        }
    else:
        settings = {"num_leaves": 4, "min_data_per_group": 5, "verbose": -1}
        kinds = {"classes": ({"objective": "multiclass", "num_class": 3}, classes)}
    for kind, (own, target) in kinds.items():
        stem = f"{'xgb' if name == 'xgboost' else 'lgb'}{library.__version__}_{kind}"
        rounds = 4 if kind == "dart" else 2
        if name == "xgboost":
            given = library.DMatrix(X, target, enable_categorical=True)
            model, path = library.train(settings | own, given, rounds), HERE / f"{stem}.json"
        else:
            given, data = X, library.Dataset(X, target)
            model, path = library.train(settings | own, data, rounds), HERE / f"{stem}.txt"
        model.save_model(str(path))
        expected = model.predict(given).reshape(len(X), -1)[:, -1]
        X.assign(expected=expected)[:40].to_csv(HERE / f"{stem}.csv", index=False)


if __name__ == "__main__":
    main(sys.argv[1])

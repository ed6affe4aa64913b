"""A fitted model of every kind, and rows that test the edge cases of an exported model."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge

import engine
from engine.data.schema import EPOCH
from engine.export.formulas import exported_formula
from tests.helpers import MISSING, mixed_data

FEW = {"n_estimators": 4, "random_state": 0}


def _of_both(kind, task, **settings):
    return getattr(engine, kind + task)(**settings)


def unfitted(classes):
    task = "Classifier" if classes else "Regressor"
    models = {m: _of_both("CART", task, max_depth=4, missing=m) for m in MISSING}
    models |= {
        "pruned": _of_both("CART", task, cp=0.02),
        "stump": _of_both("CART", task, min_samples_split=1000),
        "chaid": _of_both("CHAID", task, alpha_merge=0.3, alpha_split=0.9, max_depth=3),
        "forest": _of_both("RandomForest", task, max_depth=4, oob_score=True, **FEW),
        "adaboost": _of_both("AdaBoost", task, max_depth=2, missing="surrogate", **FEW),
        "gradient": _of_both("GradientBoosting", task, max_depth=2, **FEW),
        "xgb": _of_both("XGBStyle", task, max_depth=3, **FEW),
        "gblinear": _of_both("XGBStyle", task, booster="gblinear", **FEW),
        "lgbm": _of_both("LGBMStyle", task, num_leaves=6, min_data_per_group=5, **FEW),
        "mars": _of_both("MARS", task, max_degree=2, penalty=0),
        "linear": engine.LogisticClassifier() if classes else engine.LinearRegressor(alpha=1.0),
    }
    foreign = LogisticRegression(C=1e-9) if classes else Ridge()
    members = ["tree", "linear", ("foreign", foreign), ("own", _of_both("CART", task, max_depth=1))]
    models["stack"] = _of_both("Stacking", task, estimators=members, cv=2)
    if classes:
        models |= {
            "id3": engine.ID3Classifier(max_bins=3, max_depth=3),
            "c45": engine.C45Classifier(max_depth=4),
            "votes": engine.RandomForestClassifier(voting="hard", max_depth=3, **FEW),
            "spread votes": engine.AdaBoostClassifier(engine.C45Classifier(max_depth=2), **FEW),
        }
    else:
        models |= {
            "median": engine.CARTRegressor(criterion="absolute_error", max_depth=3),
            "quantile": engine.LGBMStyleRegressor(objective="quantile", num_leaves=6, **FEW),
            "counts": engine.XGBStyleRegressor(objective="count:poisson", max_depth=3, **FEW),
        }
    return models


CASES = [(name, classes) for classes in (0, 2, 3) for name in unfitted(classes)]


def training(classes):
    X, y = mixed_data(3, 240, classes)
    return X, np.array(["no", "it's", "yes"], object)[y] if classes else y


@cache
def fitted(name, classes):
    X, y = training(classes)
    return unfitted(classes)[name].fit(X, np.abs(y) if name == "counts" else y)


def hard_rows(model):
    """Return rows with unseen levels, missing values, and cells on and beside the thresholds."""
    return _hard_rows(model).copy()


@cache
def _hard_rows(model):
    X, _ = mixed_data(4, 150)
    rng = np.random.default_rng(0)
    X = X.astype({"grade": object, "day": "datetime64[ms]"}).mask(rng.random(X.shape) < 0.15)
    X.loc[::11, "town"], X.loc[::13, "grade"] = "elsewhere", "new"
    formula = exported_formula(model)
    trees = [member.tree for one in formula.inputs or [formula] for member in one.members]
    rules = [rule for t in trees for node in t.split_order for rule in t.split(node).rules]
    for at, name in enumerate(X):
        cuts = np.unique([cut for rule in rules if rule.column == at for cut in rule.cuts or ()])
        if len(cuts) and name != "grade":
            values = rng.choice(
                [*cuts, *np.nextafter(cuts, np.inf), *np.nextafter(cuts, -np.inf)], 70
            )
            if name == "day":
                values = EPOCH + pd.to_timedelta(np.round(values * 86_400_000), "ms")
            X.loc[rng.permutation(len(X))[:70], name] = values
    return X


def outputs(model, X):
    return model.outputs(model.encode(X))

"""The current settings in each library's words, and code for the real ones."""

from typing import Any

from engine.render import views
from explorer.features.libraries.boosting_fits import XGBSettings, for_lightgbm
from explorer.ui.presenters.static_view import StaticView, TextTable

# What it means, XGBoost's name, and LightGBM's with the alias that its own documents use.
_NAMES = (
    ("Rounds", "n_estimators", "n_estimators", "num_iterations"),
    ("Share of each step", "learning_rate", "learning_rate", ""),
    ("Most leaves", "max_leaves", "num_leaves", ""),
    ("Depth; no limit is 0 in one and −1 in the other", "max_depth", "max_depth", ""),
    ("Order of growth; LightGBM is always leaf-wise", "grow_policy", "", ""),
    (
        "Least hessian sum in a leaf",
        "min_child_weight",
        "min_child_weight",
        "min_sum_hessian_in_leaf",
    ),
    (
        "Fewest rows in a leaf; LightGBM’s default is 20",
        "",
        "min_child_samples",
        "min_data_in_leaf",
    ),
    (
        "Least gain; LightGBM drops a column that falls short",
        "gamma",
        "min_split_gain",
        "min_gain_to_split",
    ),
    ("L2 penalty", "reg_lambda", "reg_lambda", "lambda_l2"),
    ("L1 penalty", "reg_alpha", "reg_alpha", "lambda_l1"),
    ("Bins", "max_bin", "max_bin", ""),
    ("Share of rows", "subsample", "subsample", "bagging_fraction"),
    ("Rounds per draw; at 0 LightGBM draws nothing", "", "subsample_freq", "bagging_freq"),
    ("Share of columns per tree", "colsample_bytree", "colsample_bytree", "feature_fraction"),
)


def equivalent_settings(settings: XGBSettings) -> tuple[dict[str, Any], dict[str, Any]]:
    """Under which the two grow alike."""
    theirs = for_lightgbm(settings)
    return {**settings, "reg_lambda": theirs["reg_lambda"], "grow_policy": "lossguide"}, theirs


def translation_view(settings: XGBSettings) -> StaticView:
    xgb, lgbm = equivalent_settings(settings)
    rows = [
        (
            meaning,
            f"{ours}={xgb[ours]}" if ours in xgb else "–",
            f"{theirs}={lgbm[theirs]}" if theirs in lgbm else "–",
            alias,
        )
        for meaning, ours, theirs, alias in _NAMES
        if ours in xgb or theirs in lgbm
    ]
    same = sum(lgbm.get(name) == value for name, value in xgb.items())
    title = f"{same} of these {len(xgb)} settings carry over as they are"
    sentence = "With the rest translated, the two differ mainly in their bins and their categories."
    grid = TextTable([("", "XGBoost", "LightGBM", "also called"), *rows])
    return StaticView(views.headline(title, sentence, []), [], [grid])


def library_code(settings: XGBSettings, has_classes: bool) -> dict[str, str]:
    """It holds numbers and our own words, and nothing from the table."""
    task, (xgb, lgbm) = "Classifier" if has_classes else "Regressor", equivalent_settings(settings)
    libraries = {"xgboost": ("XGB", xgb | {"enable_categorical": True}), "lightgbm": ("LGBM", lgbm)}
    found = {}
    for module, (prefix, given) in libraries.items():
        lines = [f"from {module} import {prefix}{task}", "", f"model = {prefix}{task}("]
        lines += [f"    {name}={value!r}," for name, value in given.items()]
        lines += [")", 'text = X.select_dtypes(["object", "string"])']
        lines += ['X = X.astype(dict.fromkeys(text, "category"))']
        lines += ['y = y.astype("category").cat.codes'] * has_classes
        found[module] = "\n".join([*lines, "model.fit(X, y)"])
    return found

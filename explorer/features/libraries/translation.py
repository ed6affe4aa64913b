"""Gives the current settings under each library's names, with code for the real libraries."""

from typing import Any

from engine.problem.problem import Problem
from engine.render import views
from explorer.features.libraries.boosting_fits import XGBSettings, for_lightgbm
from explorer.state.model_settings import loss_settings
from explorer.ui.presenters.static_view import StaticView, TextTable

# For each setting: its meaning, XGBoost's name, LightGBM's name, and the alias in LightGBM's docs.
_NAMES = (
    ("Rounds", "n_estimators", "n_estimators", "num_iterations"),
    ("Learning rate", "learning_rate", "learning_rate", ""),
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
    """Return settings for XGBoost and for LightGBM under which the two grow alike."""
    lgbm = for_lightgbm(settings)
    return {**settings, "reg_lambda": lgbm["reg_lambda"], "grow_policy": "lossguide"}, lgbm


def translation_view(settings: XGBSettings) -> StaticView:
    """Show a table of the settings under both libraries' names."""
    xgb, lgbm = equivalent_settings(settings)
    rows = [
        (
            meaning,
            f"{xgb_name}={xgb[xgb_name]}" if xgb_name in xgb else "–",
            f"{lgbm_name}={lgbm[lgbm_name]}" if lgbm_name in lgbm else "–",
            alias,
        )
        for meaning, xgb_name, lgbm_name, alias in _NAMES
        if xgb_name in xgb or lgbm_name in lgbm
    ]
    same = sum(lgbm.get(name) == value for name, value in xgb.items())
    title = f"{same} of these {len(xgb)} settings carry over as they are"
    sentence = "With the rest translated, the two differ mainly in their bins and their categories."
    table = TextTable([("", "XGBoost", "LightGBM", "also called"), *rows])
    return StaticView(views.headline(title, sentence, []), [], [table])


def library_code(settings: XGBSettings, problem: Problem) -> dict[str, str]:
    """Return code that fits each real library with these settings, by its module's name.

    It holds no text from the table, so there is nothing in it to escape.
    """
    task = "Classifier" if problem.classes else "Regressor"
    xgb, lgbm = equivalent_settings(settings)
    xgb, lgbm = xgb | loss_settings("xgb", problem), lgbm | loss_settings("lgbm", problem)
    libraries = {"xgboost": ("XGB", xgb | {"enable_categorical": True}), "lightgbm": ("LGBM", lgbm)}
    code = {}
    for module, (prefix, arguments) in libraries.items():
        lines = [f"from {module} import {prefix}{task}", "", f"model = {prefix}{task}("]
        lines += [f"    {name}={value!r}," for name, value in arguments.items()]
        lines += [")", 'text = X.select_dtypes(["object", "string"])']
        lines += ['X = X.astype(dict.fromkeys(text, "category"))']
        if problem.classes:
            lines.append('y = y.astype("category").cat.codes')
        code[module] = "\n".join([*lines, "model.fit(X, y)"])
    return code

"""The arguments of LightGBM's estimators that the LightGBM style takes besides its own settings."""

import math
from dataclasses import dataclass
from typing import Any

from engine.data.binning import EDGE_SAMPLE_ROWS
from engine.models.library_arguments import (
    EqualTo,
    alias_setting,
    device_setting,
    fixed_setting,
    library_setting,
    monotone_setting,
    no_effect_setting,
    other_names,
    verbosity_setting,
)
from engine.models.newton_settings import class_count_setting
from engine.models.settings import BOOLEAN, InstanceOf, IntegerRange, NumberRange

_SHARE = NumberRange(0, 1, above=True)
_ONLY_IN_LIGHTGBM = "Fit with LightGBM, and use import_model."

LGBM_ADVICE = {
    **other_names(
        n_estimators="num_iteration n_iter num_tree num_trees num_round num_rounds nrounds "
        "num_boost_round max_iter",
        learning_rate="shrinkage_rate",
        num_leaves="num_leaf max_leaves max_leaf max_leaf_nodes",
        min_child_samples="min_data min_data_per_leaf min_samples_leaf",
        min_child_weight="min_hessian min_sum_hessian min_sum_hessian_per_leaf",
        subsample="bagging sub_row",
        colsample_bytree="sub_feature",
        feature_fraction_bynode="colsample_bynode sub_feature_bynode",
        reg_alpha="l1_regularization",
        reg_lambda="lambda l2_regularization",
        early_stopping_rounds="early_stopping n_iter_no_change",
        random_state="seed random_seed bagging_seed bagging_fraction_seed feature_fraction_seed "
        "data_random_seed data_seed",
        n_jobs="num_thread nthreads",
        objective="objective_type app application loss",
        boosting_type="boost",
        metric="metrics metric_types",
        max_bin="max_bins",
        max_delta_step="max_tree_output max_leaf_output",
        num_class="num_classes",
        is_unbalance="unbalance unbalanced_sets",
    ),
    **dict.fromkeys(
        ("categorical_feature", "categorical_features", "cat_feature", "categorical_column"),
        "Give categorical_feature to fit.",
    ),
    **dict.fromkeys(("eval_at", "ndcg_eval_at", "ndcg_at"), "Give eval_at to a ranker's fit."),
    **dict.fromkeys(
        ("drop_rate", "max_drop", "skip_drop", "uniform_drop", "drop_seed", "xgboost_dart_mode"),
        f"There is no DART. {_ONLY_IN_LIGHTGBM}",
    ),
    **dict.fromkeys(
        ("pos_bagging_fraction", "neg_bagging_fraction"),
        "Write scale_pos_weight or class_weight instead.",
    ),
    **dict.fromkeys(
        ("interaction_constraints", "label_gain", "sigmoid", "reg_sqrt", "fair_c"),
        _ONLY_IN_LIGHTGBM,
    ),
    "early_stopping_min_delta": "Give fit lightgbm.early_stopping(rounds, min_delta=...).",
}


def unweighted_setting() -> Any:
    """Declare `class_weight` for a model without classes."""
    why = "It is for classifiers. Give `fit` a `sample_weight`."
    return fixed_setting(None, "Class weights", why, None)


def _off(label: str, why: str = _ONLY_IN_LIGHTGBM, off: float = False) -> Any:
    """Declare a feature of LightGBM that can only be off."""
    return fixed_setting(None, label, f"It is not available. {why}", EqualTo(off), None)


@dataclass(kw_only=True, eq=False, repr=False)
class LGBMArguments:
    """LightGBM's aliases, its arguments that have no effect, and those with one allowed value."""

    metric: Any = library_setting(
        None,
        "Measure",
        "As `eval_metric`, but names are reported as LightGBM spells them. 'None' is no metric.",
        InstanceOf((str, list, tuple, set), "a name, or a list of them"),
        None,
    )
    first_metric_only: bool = library_setting(
        False, "First measure only", "Only the first metric can stop the fit early.", BOOLEAN
    )
    boost_from_average: bool = library_setting(
        True, "Start", "Start from the best constant, and not from raw scores of 0.", BOOLEAN
    )
    num_class: int | None = class_count_setting()
    max_delta_step: float = library_setting(
        0.0,
        "Largest step",
        "The largest size of a leaf's value before the learning rate; 0 or less for no limit.",
        NumberRange(-math.inf),
    )

    min_data_in_leaf: int | None = alias_setting("min_child_samples", IntegerRange(0))
    min_sum_hessian_in_leaf: float | None = alias_setting("min_child_weight", NumberRange())
    min_gain_to_split: float | None = alias_setting("min_split_gain", NumberRange())
    lambda_l1: float | None = alias_setting("reg_alpha", NumberRange())
    lambda_l2: float | None = alias_setting("reg_lambda", NumberRange())
    feature_fraction: float | None = alias_setting("colsample_bytree", _SHARE)
    bagging_fraction: float | None = alias_setting("subsample", _SHARE)
    bagging_freq: int | None = alias_setting("subsample_freq", IntegerRange(0))
    early_stopping_round: int | None = alias_setting("early_stopping_rounds", IntegerRange(1))
    eta: float | None = alias_setting("learning_rate", NumberRange(above=True))
    num_iterations: int | None = alias_setting("n_estimators", IntegerRange(1))
    boosting: str | None = alias_setting("boosting_type", "gbdt", "goss")
    num_threads: int | None = alias_setting("n_jobs", IntegerRange())
    nthread: int | None = alias_setting("n_jobs", IntegerRange())

    verbose: int | None = verbosity_setting()
    verbosity: int | None = verbosity_setting()
    silent: Any = no_effect_setting(None, "Verbosity", IntegerRange(), BOOLEAN, "warn", None)
    task: str | None = no_effect_setting(None, "Task", "train", None)
    force_col_wise: bool | None = no_effect_setting(None, "Layout", BOOLEAN, None)
    force_row_wise: bool | None = no_effect_setting(None, "Layout", BOOLEAN, None)
    deterministic: bool | None = no_effect_setting(None, "Repeatable", BOOLEAN, None)
    feature_pre_filter: bool | None = no_effect_setting(None, "Filter", BOOLEAN, None)

    device: str | None = device_setting()
    device_type: str | None = device_setting()
    subsample_for_bin: int = fixed_setting(
        200_000,
        "Rows for bins",
        f"A sample of about {EDGE_SAMPLE_ROWS:,} rows always sets the bins of a larger table.",
        EqualTo(200_000),
    )
    monotone_constraints: Any = monotone_setting()
    path_smooth: float | None = _off("Path smoothing", off=0)
    extra_trees: bool | None = _off("Random cuts")
    linear_tree: bool | None = _off("Linear leaves", "Every leaf is a constant.")
    zero_as_missing: bool | None = _off("Zero is missing", "Replace those zeros by NaN.")

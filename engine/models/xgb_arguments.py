"""The arguments of XGBoost's estimators that the XGBoost style takes besides its own settings."""

import math
from dataclasses import dataclass
from typing import Any

from engine.models.library_arguments import (
    EqualTo,
    alias_setting,
    device_setting,
    fixed_setting,
    library_setting,
    no_effect_setting,
    other_names,
    verbosity_setting,
)
from engine.models.newton_settings import class_count_setting
from engine.models.settings import BOOLEAN, InstanceOf, IntegerRange, NumberRange

XGB_ADVICE = {
    **other_names(
        reg_lambda="lambda",
        gamma="min_split_loss",
        n_estimators="num_boost_round num_round nrounds",
        random_state="seed",
    ),
    **dict.fromkeys(
        ("rate_drop", "skip_drop", "one_drop", "sample_type", "normalize_type"),
        "There is no DART. Fit with XGBoost, and use import_model.",
    ),
    "updater": "Choose the algorithm with booster and tree_method.",
    "class_weight": "XGBoost ignores it. Write scale_pos_weight, or give fit a sample_weight.",
}


class _NotANumber:
    """The constraint that admits only NaN."""

    def admits(self, value: Any) -> bool:
        return isinstance(value, float) and math.isnan(value)

    def __str__(self) -> str:
        return "NaN"


def unweighted_setting() -> Any:
    """Declare `scale_pos_weight` for a model without classes."""
    why = "It is for classifiers. Give `fit` a `sample_weight`."
    return fixed_setting(None, "Weight of the second class", why, EqualTo(1), None)


@dataclass(kw_only=True, eq=False, repr=False)
class XGBArguments:
    """XGBoost's aliases, its arguments that have no effect, and those with one allowed value."""

    missing: float | None = library_setting(
        None,
        "Missing code",
        "In a column of numbers, this number means a missing value, in `fit` and ever after.",
        NumberRange(-math.inf),
        _NotANumber(),
        None,
    )
    callbacks: Any = library_setting(
        None,
        "Callbacks",
        "XGBoost's `EarlyStopping` and `EvaluationMonitor`.",
        InstanceOf((list, tuple), "a list"),
        None,
    )
    num_class: int | None = class_count_setting()
    max_delta_step: float | None = library_setting(
        None,
        "Largest step",
        "The largest size of a leaf's value before the learning rate; 0 for no limit. None is 0.7 "
        "for `count:poisson`, whose hessian it also enlarges, and otherwise 0.",
        NumberRange(),
        None,
    )

    eta: float | None = alias_setting("learning_rate", NumberRange(above=True))
    alpha: float | None = alias_setting("reg_alpha", NumberRange())
    nthread: int | None = alias_setting("n_jobs", IntegerRange())

    verbosity: int | None = verbosity_setting()
    verbose: int | None = verbosity_setting()
    silent: int | None = verbosity_setting()
    validate_parameters: Any = no_effect_setting(None, "Checks", BOOLEAN, IntegerRange(0, 1), None)
    use_label_encoder: bool | None = no_effect_setting(None, "Label encoder", BOOLEAN, None)
    predictor: str | None = no_effect_setting(None, "Predictor", "auto", "cpu_predictor", None)

    device: str | None = device_setting()
    gpu_id: int | None = fixed_setting(
        None, "GPU", "Models are fitted on the CPU.", EqualTo(-1), None
    )
    num_parallel_tree: int | None = fixed_setting(
        None, "Trees per round", "For bagged trees, use a random forest.", EqualTo(1), None
    )
    sampling_method: str | None = fixed_setting(
        None, "Sampling", "To sample by gradient, use the LightGBM style's GOSS.", "uniform", None
    )
    multi_strategy: str | None = fixed_setting(
        None, "Outputs", "Each class has its own trees.", "one_output_per_tree", None
    )
    interaction_constraints: Any = fixed_setting(
        None, "Interactions", "Only `max_depth` limits interactions.", "", None
    )
    feature_types: Any = fixed_setting(
        None, "Column types", "Give a category as a pandas categorical, or as text.", None
    )
    feature_weights: Any = fixed_setting(
        None, "Column weights", "Every column is equally likely to be drawn.", None
    )

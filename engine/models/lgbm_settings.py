"""The settings that the LightGBM-style estimators share, with LightGBM's names and defaults."""

from dataclasses import dataclass

from engine.models import newton_settings as shared
from engine.models.lgbm_arguments import LGBMArguments
from engine.models.newton_predicting import NewtonPredictor
from engine.models.settings import (
    Control,
    IntegerRange,
    NumberRange,
    menu,
    setting,
    switch_setting,
)

_WITH_GOSS, _WITH_BAGGING = ("data_sample_strategy", "goss"), ("data_sample_strategy", "bagging")


@dataclass(kw_only=True, eq=False, repr=False)
class LGBMSettings(LGBMArguments, NewtonPredictor):
    """Declares the settings."""

    max_depth: int = shared.depth_setting(-1, no_limit=-1)
    num_leaves: int = setting(
        31,
        "Most leaves",
        "The leaf that gains most is split next, until a tree has this many.",
        IntegerRange(2),
        control=Control(shared.LEAF_COUNTS, 31),
    )
    min_child_samples: int = setting(
        20,
        "Leaf size",
        "The fewest rows in a leaf, estimated from hessians, so a leaf can hold somewhat fewer.",
        IntegerRange(0),
        control=Control((1, 2, 5, 10, 20, 50, 100, 200, 500), 20, tiny_start=1),
    )
    min_child_weight: float = setting(
        1e-3, "Leaf weight", "The smallest hessian sum in a leaf.", NumberRange()
    )
    min_split_gain: float = shared.min_gain_setting()
    reg_lambda: float = setting(
        0.0, "L2 penalty", shared.L2_HELP, NumberRange(), control=Control(shared.PENALTIES, 0.0)
    )
    max_bin: int = shared.bins_setting(255)
    min_data_in_bin: int = setting(3, "Bin size", "Rarer values share a bin.", IntegerRange(1))
    data_sample_strategy: str = setting(
        "bagging",
        "Sampling",
        "GOSS keeps the rows with the largest gradients and a scaled-up sample of the rest, from "
        "round 1 / learning rate on.",
        "bagging",
        "goss",
        control=menu({"bagging": "Bagging", "goss": "GOSS"}),
    )
    boosting_type: str = setting(
        "gbdt", "Kind", "'goss' is the older way to ask for GOSS.", "gbdt", "goss"
    )
    subsample: float = shared.share_setting(
        "Share of rows", "Each row's probability of being in a bag.", needs=_WITH_BAGGING
    )
    subsample_freq: int = setting(
        0,
        "Rounds per bag",
        "A new bag is drawn after this many rounds. With 0 there is no bagging.",
        IntegerRange(0),
        control=Control((1, 2, 5, 10), 1, needs=_WITH_BAGGING),
    )
    top_rate: float = shared.share_setting(
        "Rows kept", "GOSS keeps this share, of the largest gradients.", 0.2, needs=_WITH_GOSS
    )
    other_rate: float = shared.share_setting(
        "Rows sampled", "GOSS draws this share of all rows from the rest.", 0.1, needs=_WITH_GOSS
    )
    colsample_bytree: float = shared.share_setting("Columns per tree", "The share that is drawn.")
    feature_fraction_bynode: float = shared.share_setting(
        "Columns per split", "A share of the tree's."
    )
    enable_bundle: bool = switch_setting(
        True, "Bundling", "Columns that are never non-zero together are stored as one."
    )
    max_cat_to_onehot: int = setting(
        4, "Few levels", "With fewer levels, one is split from the rest.", IntegerRange(1)
    )
    max_cat_threshold: int = setting(
        32, "Most levels", "That go to the left side.", IntegerRange(1)
    )
    cat_smooth: float = setting(
        10.0,
        "Smoothing",
        "Added to a level's hessian, and the fewest rows it needs.",
        NumberRange(),
    )
    cat_l2: float = setting(10.0, "Category penalty", "Added to L2 in such a split.", NumberRange())
    min_data_per_group: int = setting(
        100, "Group size", "The fewest rows in a group of levels.", IntegerRange(1)
    )
    importance_type: str = setting(
        "split", "Importance", "What `feature_importances_` adds up.", "split", "gain", "cover"
    )

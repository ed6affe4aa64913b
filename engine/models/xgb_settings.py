"""The settings that the XGBoost-style estimators share, with XGBoost's names and defaults."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from engine.models import newton_settings as shared
from engine.models.additive import learning_rate_setting
from engine.models.newton_losses import (
    POISSON_MAX_DELTA_STEP,
)
from engine.models.newton_predicting import NewtonPredictor
from engine.models.settings import (
    BOOLEAN,
    Control,
    InstanceOf,
    IntegerRange,
    NumberRange,
    menu,
    setting,
)
from engine.models.xgb_arguments import XGBArguments

# For each `importance_type`: its column of `importances()`, and whether it is a mean per split.
IMPORTANCE_TYPES = {
    "gain": ("gain", True),
    "cover": ("cover", True),
    "weight": ("splits", False),
    "total_gain": ("gain", False),
    "total_cover": ("cover", False),
}


def _for_trees(declared: Any) -> Any:
    """Mark a setting as one for trees, which the linear booster refuses and the app hides."""
    about = declared.metadata["setting"]
    control = about.control and replace(about.control, needs=("booster", "gbtree"))
    metadata = {"setting": replace(about, control=control), "of_trees": True}
    return field(default=declared.default, metadata=metadata)


@dataclass(kw_only=True, eq=False, repr=False)
class XGBSettings(XGBArguments, NewtonPredictor):
    """Declares the settings, and resolves the defaults that depend on other settings."""

    learning_rate: float = learning_rate_setting(0.3)
    booster: str = setting(
        "gbtree",
        "Booster",
        "Each round adds a tree, or adjusts the coefficients of one linear model.",
        "gbtree",
        "gblinear",
        control=menu({"gbtree": "Trees", "gblinear": "Linear"}),
    )
    tree_method: str = _for_trees(
        setting(
            "hist",
            "Split search",
            "Try only the edges of bins, or every cut in columns that are sorted beforehand. "
            "'auto' is 'hist'.",
            "hist",
            "exact",
            "auto",
            control=menu({"hist": "Histogram", "exact": "Exact"}),
        )
    )
    max_depth: int = _for_trees(shared.depth_setting(6, no_limit=0))
    grow_policy: str = _for_trees(
        setting(
            "depthwise",
            "Growth",
            "Level-wise splits every leaf of a level in turn; leaf-wise, the one that gains most.",
            "depthwise",
            "lossguide",
            control=menu({"depthwise": "Level-wise", "lossguide": "Leaf-wise"}),
        )
    )
    max_leaves: int = _for_trees(
        setting(
            0,
            "Most leaves",
            "The most leaves in one tree; 0 for no limit.",
            IntegerRange(0),
            control=Control((*shared.LEAF_COUNTS, 0), 0, names={0: "no limit"}),
        )
    )
    min_child_weight: float = _for_trees(
        setting(
            1.0,
            "Leaf weight",
            "The smallest hessian sum in a leaf. For squared error that is its number of rows.",
            NumberRange(),
            control=Control(shared.PENALTIES, 1.0, tiny_start=0.0),
        )
    )
    gamma: float = _for_trees(shared.min_gain_setting())
    reg_lambda: float | None = setting(
        None,
        "L2 penalty",
        f"{shared.L2_HELP} None is 1 for trees, and 0 for the linear booster.",
        NumberRange(),
        None,
        control=Control((None, *shared.PENALTIES), None, names={None: "usual"}),
    )
    max_bin: int = _for_trees(shared.bins_setting(256))
    subsample: float = _for_trees(
        shared.share_setting("Share of rows", "Each row's probability of being drawn in a round.")
    )
    colsample_bytree: float = _for_trees(
        shared.share_setting("Columns per tree", "The share that is drawn.")
    )
    colsample_bylevel: float = _for_trees(
        shared.share_setting("Columns per level", "A share of the tree's.")
    )
    colsample_bynode: float = _for_trees(
        shared.share_setting("Columns per split", "A share of the level's.")
    )
    monotone_constraints: Any = _for_trees(
        setting(
            None,
            "Directions",
            "1 where the prediction may only rise along a column, −1 to fall, and 0 for neither.",
            InstanceOf((tuple, list, str), "a sequence with an item for each column"),
            InstanceOf(Mapping, "a dict by column name"),
            None,
        )
    )
    max_cat_to_onehot: int = _for_trees(
        setting(4, "Few levels", "With fewer levels, one is split from the rest.", IntegerRange(1))
    )
    max_cat_threshold: int = _for_trees(
        setting(64, "Most levels", "Fewer levels than this go to one side.", IntegerRange(2))
    )
    enable_categorical: bool = setting(
        True, "Categories", "It has no effect. They are always split as categories.", BOOLEAN
    )
    base_score: float | None = setting(
        None,
        "Start",
        "Before any round. None is the best constant; with a custom objective, 0.5.",
        NumberRange(-np.inf),
        None,
    )
    importance_type: str = _for_trees(
        setting(
            "gain",
            "Importance",
            "What `feature_importances_` shares out. Gain and cover are means per split.",
            *IMPORTANCE_TYPES,
        )
    )

    @property
    def l2_penalty(self) -> float:
        """The value of `reg_lambda`, or its default for the booster."""
        if self.reg_lambda is None:
            return 0.0 if self.booster == "gblinear" else 1.0
        return float(self.reg_lambda)

    @property
    def _missing_code(self) -> float | None:
        """The number that stands for a missing value, if one does."""
        return None if self.missing is None or math.isnan(self.missing) else float(self.missing)


def max_leaf_step(model: XGBSettings) -> float:
    """Return the model's `max_delta_step`, or its default for the objective. 0 is no limit."""
    if model.max_delta_step is None:
        return POISSON_MAX_DELTA_STEP if model.objective == "count:poisson" else 0.0
    return float(model.max_delta_step)


def tree_setting_names() -> list[str]:
    """List the settings that only trees have."""
    return [one.name for one in fields(XGBSettings) if one.metadata.get("of_trees")]

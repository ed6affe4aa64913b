"""Histogram boosting with XGBoost's settings and habits: level-wise by default."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.boosting.losses import SOFTMAX, Loss
from engine.grow.histogram import HistogramSettings
from engine.grow.histogram_search import CategoryRules, SplitRules
from engine.models import boosted
from engine.models.base import as_shares
from engine.models.boosted import Boosted
from engine.models.settings import Control, Number, Whole, menu, setting
from engine.models.staged import StagedClassifier, StagedRegressor
from engine.native.arrays import Floats

_SMALLEST_GAIN = 1e-6


@dataclass(kw_only=True, eq=False, repr=False)
class XGBStyle(Boosted):
    learning_rate: float = boosted.learning_rate_setting(0.3)
    max_depth: int = boosted.depth_setting(6, no_limit=0)
    grow_policy: str = setting(
        "depthwise",
        "Growth",
        "Level-wise splits every leaf of a level in turn; leaf-wise, the one that gains most.",
        "depthwise",
        "lossguide",
        control=menu({"depthwise": "Level-wise", "lossguide": "Leaf-wise"}),
    )
    max_leaves: int = setting(
        0,
        "Most leaves",
        "The most leaves in one tree; 0 for no limit.",
        Whole(0),
        control=Control((*boosted.LEAF_COUNTS, 0), 0, names={0: "no limit"}),
    )
    min_child_weight: float = setting(
        1.0,
        "Leaf weight",
        "The smallest hessian sum in a leaf. For squared error that is its number of rows.",
        Number(),
        control=Control(boosted.PENALTIES, 1.0, tiny_start=0.0),
    )
    gamma: float = boosted.least_gain_setting()
    reg_lambda: float = boosted.l2_setting(1.0)
    max_bin: int = boosted.bins_setting(256)

    def _growth(self, settings: dict[str, Any]) -> HistogramSettings:
        categories = CategoryRules(
            one_against_rest=3,
            smoothing=float(self.reg_lambda),
            min_level_rows=0.0,
            max_levels=63,
            up_to_half=False,
            extra_l2=0.0,
            min_group_rows=0,
            learns_gaps=True,
        )
        return HistogramSettings(
            best_first=self.grow_policy == "lossguide",
            max_depth=boosted.limit(self.max_depth),
            max_leaves=boosted.limit(self.max_leaves),
            min_gain=float(max(self.gamma, _SMALLEST_GAIN)),
            learning_rate=float(self.learning_rate),
            split=SplitRules(
                l1=float(self.reg_alpha),
                l2=float(self.reg_lambda),
                min_hessian=float(self.min_child_weight),
                min_rows=0,
                gaps_left_first=False,
                unseen_gap_is_zero=False,
                categories=categories,
            ),
        )

    def _softmax(self, classes: int) -> Loss:
        return Loss(SOFTMAX, classes, hessian_factor=2.0, centred_start=True)

    def _importances(self) -> Floats:
        """Mean gain per split, as shares."""
        splits, gains = self._splits_and_gains()
        return as_shares(gains / np.maximum(splits, 1))


@dataclass(kw_only=True, eq=False, repr=False)
class XGBStyleClassifier(StagedClassifier, XGBStyle):
    """Boosted trees for two or more classes, after XGBoost's `hist` method."""


@dataclass(kw_only=True, eq=False, repr=False)
class XGBStyleRegressor(StagedRegressor, XGBStyle):
    """Boosted trees for squared error, after XGBoost's `hist` method."""

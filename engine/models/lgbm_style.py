"""Histogram boosting with LightGBM's settings and habits: leaf-wise, with guarded categories."""

from dataclasses import dataclass
from typing import Any

from engine.boosting.losses import SOFTMAX, Loss
from engine.grow.histogram import HistogramSettings
from engine.grow.histogram_search import CategoryRules, SplitRules
from engine.models import boosted
from engine.models.boosted import Boosted
from engine.models.settings import Accepted, Control, Number, Whole, class_weight_setting, setting
from engine.models.staged import StagedClassifier, StagedRegressor
from engine.native.arrays import Ints

_CATEGORIES = CategoryRules(
    one_against_rest=3,
    smoothing=10.0,
    min_level_rows=10.0,
    max_levels=32,
    up_to_half=True,
    extra_l2=10.0,
    min_group_rows=100,
    learns_gaps=False,
)


def _alias(name: str, accepts: Accepted) -> Any:
    return setting(None, "Alias", f"Another name for `{name}`.", accepts, None, alias_of=name)


@dataclass(kw_only=True, eq=False, repr=False)
class LGBMStyle(Boosted):
    max_depth: int = boosted.depth_setting(-1, no_limit=-1)
    num_leaves: int = setting(
        31,
        "Most leaves",
        "The leaf that gains most is split next, until a tree has this many.",
        Whole(2),
        control=Control(boosted.LEAF_COUNTS, 31),
    )
    min_child_samples: int = setting(
        20,
        "Leaf size",
        "The fewest rows in a leaf, estimated from hessians, so a leaf can hold somewhat fewer.",
        Whole(0),
        control=Control((1, 2, 5, 10, 20, 50, 100, 200, 500), 20, tiny_start=1),
    )
    min_child_weight: float = setting(
        1e-3, "Leaf weight", "The smallest hessian sum in a leaf.", Number()
    )
    min_split_gain: float = boosted.least_gain_setting()
    reg_lambda: float = boosted.l2_setting(0.0)
    max_bin: int = boosted.bins_setting(255)
    min_data_in_leaf: int | None = _alias("min_child_samples", Whole(0))
    min_gain_to_split: float | None = _alias("min_split_gain", Number())

    def _growth(self, settings: dict[str, Any]) -> HistogramSettings:
        return HistogramSettings(
            best_first=True,
            max_depth=boosted.limit(self.max_depth),
            max_leaves=boosted.limit(self.num_leaves),
            min_gain=float(settings["min_split_gain"]),
            learning_rate=float(self.learning_rate),
            split=SplitRules(
                l1=float(self.reg_alpha),
                l2=float(self.reg_lambda),
                min_hessian=float(self.min_child_weight),
                min_rows=int(settings["min_child_samples"]),
                gaps_left_first=True,
                unseen_gap_is_zero=True,
                categories=_CATEGORIES,
            ),
        )

    def _softmax(self, classes: int) -> Loss:
        return Loss(SOFTMAX, classes, hessian_factor=classes / (classes - 1))

    def _importances(self) -> Ints:
        """How many splits use each column."""
        return self._splits_and_gains()[0]


@dataclass(kw_only=True, eq=False, repr=False)
class LGBMStyleClassifier(StagedClassifier, LGBMStyle):
    """Boosted trees for two or more classes, after LightGBM."""

    class_weight: Any = class_weight_setting()


@dataclass(kw_only=True, eq=False, repr=False)
class LGBMStyleRegressor(StagedRegressor, LGBMStyle):
    """Boosted trees for squared error, after LightGBM."""

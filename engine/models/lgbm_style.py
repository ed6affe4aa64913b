"""Newton boosting with LightGBM's settings and behaviour. Trees grow leaf-wise."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from numpy.typing import NDArray

from engine.boosting.eval_metrics import MetricValue
from engine.boosting.learners import TreeRules
from engine.boosting.losses import LogisticLoss, Loss, RankingLoss, SoftmaxLoss, SquaredError
from engine.boosting.sampling import BaggingSampler, GossSampler, RowSampler
from engine.data.binning import BinningRules
from engine.data.training import Training
from engine.errors import InputError
from engine.grow.histogram.gain import CategoryRules, SplitRules
from engine.grow.histogram.state import HistogramSettings
from engine.models import newton_settings as shared
from engine.models.additive import AdditiveClassifier
from engine.models.newton_boosting import LibraryNames, NewtonBoosting, RoundMetrics, Settings
from engine.models.ranking import Ranker
from engine.models.settings import (
    Constraint,
    Control,
    IntegerRange,
    NumberRange,
    class_weight_setting,
    menu,
    setting,
    switch_setting,
)
from engine.models.staged import StagedRegressor

_SHARE = NumberRange(0, 1, above=True)
_WITH_GOSS, _WITH_BAGGING = ("data_sample_strategy", "goss"), ("data_sample_strategy", "bagging")


def _alias(name: str, accepts: Constraint) -> Any:
    """Declare one of LightGBM's other names for a setting."""
    return setting(None, "Alias", f"Another name for `{name}`.", accepts, None, alias_of=name)


@dataclass(kw_only=True, eq=False, repr=False)
class LGBMStyle(NewtonBoosting):
    """The settings and behaviour that the LightGBM-style estimators share.

    Attributes
    ----------
    best_iteration_ : int
        The best round under early stopping, counted from 1. It is 0 without early stopping.
    best_score_ : dict
        By eval set and then by metric, the value in the last round that is kept.
    """

    _COVER: ClassVar[str] = "rows"
    _EVAL_SET_PREFIX: ClassVar[str] = "valid"
    _DIVERGENCE_ADVICE: ClassVar[str] = (
        "Raise the L2 penalty (reg_lambda) to 1 or more, or lower learning_rate."
    )
    _LOSS_NAMES: ClassVar[dict[type[Loss], LibraryNames]] = {
        SquaredError: LibraryNames(("regression", "l2", "mse"), "l2"),
        LogisticLoss: LibraryNames(("binary",), "binary_logloss"),
        SoftmaxLoss: LibraryNames(("multiclass", "softmax"), "multi_logloss"),
        RankingLoss: LibraryNames(("lambdarank",), "ndcg@5"),
    }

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
    min_data_in_leaf: int | None = _alias("min_child_samples", IntegerRange(0))
    min_sum_hessian_in_leaf: float | None = _alias("min_child_weight", NumberRange())
    min_gain_to_split: float | None = _alias("min_split_gain", NumberRange())
    lambda_l1: float | None = _alias("reg_alpha", NumberRange())
    lambda_l2: float | None = _alias("reg_lambda", NumberRange())
    feature_fraction: float | None = _alias("colsample_bytree", _SHARE)
    bagging_fraction: float | None = _alias("subsample", _SHARE)
    bagging_freq: int | None = _alias("subsample_freq", IntegerRange(0))
    early_stopping_round: int | None = _alias("early_stopping_rounds", IntegerRange(1))

    def tree_rules(self, training: Training, settings: Settings) -> TreeRules:
        categories = CategoryRules(
            one_against_rest=int(self.max_cat_to_onehot) - 1,
            smoothing=float(self.cat_smooth),
            min_level_rows=float(self.cat_smooth),
            max_levels=int(self.max_cat_threshold),
            up_to_half=True,
            extra_l2=float(self.cat_l2),
            min_group_rows=int(self.min_data_per_group),
            learns_missing=False,
            orders_by_step=False,
        )
        columns = len(training.schema.columns)
        by_tree = max(1, int(settings["colsample_bytree"] * columns + 0.5))
        growth = HistogramSettings(
            best_first=True,
            max_depth=shared.limit_or_unlimited(self.max_depth),
            max_leaves=shared.limit_or_unlimited(self.num_leaves),
            min_gain=float(settings["min_split_gain"]),
            learning_rate=float(self.learning_rate),
            split=SplitRules(
                l1=float(settings["reg_alpha"]),
                l2=float(settings["reg_lambda"]),
                min_hessian=float(settings["min_child_weight"]),
                min_rows=int(settings["min_child_samples"]),
                missing_left_first=True,
                unseen_missing_is_zero=True,
                categories=categories,
                drops_columns=True,
            ),
            columns=(by_tree, by_tree, max(1, int(self.feature_fraction_bynode * by_tree + 0.5))),
        )
        sizes = int(self.max_bin), int(self.min_data_in_bin)
        binning = BinningRules("greedy", *sizes, bundles=bool(self.enable_bundle))
        return TreeRules(binning, growth, self._sampler(settings))

    def _sampler(self, settings: Settings) -> RowSampler:
        """Return bagging or GOSS, after checking the settings that belong to it."""
        share, period = settings["subsample"], settings["subsample_freq"]
        if "goss" not in (self.data_sample_strategy, self.boosting_type):
            if share < 1 and not period:
                message = "As in LightGBM, subsample has no effect until subsample_freq is above 0."
                warnings.warn(message, stacklevel=2)
            return BaggingSampler(share, period)
        if share < 1 and period:
            raise InputError("GOSS does its own sampling. Leave subsample at 1.")
        if self.top_rate + self.other_rate > 1:
            raise InputError("top_rate and other_rate must add up to 1 at most.")
        return GossSampler.for_learning_rate(self.top_rate, self.other_rate, self.learning_rate)

    def _stopping_metrics(
        self, metrics: RoundMetrics, eval_sets: Sequence[Training]
    ) -> list[MetricValue]:
        """As in LightGBM, every metric on every eval set decides, except on the training set."""
        by_set = zip(metrics, eval_sets, strict=True)
        return [value for values, rows in by_set if not rows.is_training_set for value in values]

    def _softmax_loss(self, classes: int) -> Loss:
        return SoftmaxLoss(classes, hessian_factor=classes / (classes - 1))

    def _importances(self) -> NDArray[Any]:
        name = "splits" if self.importance_type == "split" else self.importance_type
        return self.importances()[name].to_numpy()

    @property
    def best_iteration_(self) -> int:
        """The best round under early stopping, counted from 1, or 0 without it."""
        return self._best[0] + 1 if self._best else 0

    @property
    def best_score_(self) -> dict[str, dict[str, float]]:
        """Each eval set's metrics in the last round that is kept."""
        last = self.member_count - 1
        return {
            eval_set: {name: values[last] for name, values in metrics.items()}
            for eval_set, metrics in self.evals_result_.items()
        }


@dataclass(kw_only=True, eq=False, repr=False)
class LGBMStyleClassifier(AdditiveClassifier, LGBMStyle):
    """Boosted trees for two or more classes, with the settings of LightGBM's `LGBMClassifier`."""

    class_weight: Any = class_weight_setting()


@dataclass(kw_only=True, eq=False, repr=False)
class LGBMStyleRegressor(StagedRegressor, LGBMStyle):
    """Boosted trees for squared error, with the settings of LightGBM's `LGBMRegressor`."""


@dataclass(kw_only=True, eq=False, repr=False)
class LGBMStyleRanker(Ranker, LGBMStyle):
    """LambdaRank for ordering the rows of each query, as with LightGBM's `LGBMRanker`."""

    lambdarank_truncation_level: int = setting(
        30, "Depth of pairs", "One row of each pair is among this many at the top.", IntegerRange(1)
    )

    def _pair_depth(self) -> int:
        return shared.limit_or_unlimited(self.lambdarank_truncation_level)

"""The LightGBM-style estimators: Newton boosting that behaves as LightGBM does.

`lgbm_settings.py` declares the settings that they share.
"""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from engine.boosting.learners import TreeRules
from engine.boosting.losses import (
    AbsoluteError,
    FixedHuberLoss,
    GammaLoss,
    LogisticLoss,
    Loss,
    PoissonLoss,
    QuantileLoss,
    RankingLoss,
    SoftmaxLoss,
    SquaredError,
    TweedieLoss,
)
from engine.boosting.sampling import BaggingSampler, GossSampler, RowSampler
from engine.data.binning import BinningRules
from engine.data.training import Training
from engine.distributed.learner import DistributedTraining
from engine.errors import InputError
from engine.grow.histogram.gain import CategoryRules, SplitRules
from engine.grow.histogram.state import HistogramSettings
from engine.models import newton_settings as shared
from engine.models.callbacks import LIGHTGBM_CALLBACKS, LibraryCallbacks
from engine.models.lgbm_arguments import LGBM_ADVICE, unweighted_setting
from engine.models.lgbm_metrics import lightgbm_metrics
from engine.models.lgbm_settings import LGBMSettings
from engine.models.library_arguments import Advice, library_setting
from engine.models.monitoring import Monitoring, RoundResults, StoppingRule
from engine.models.newton_losses import (
    POISSON_MAX_DELTA_STEP,
    LibraryNames,
    Settings,
    delta_setting,
    objective_setting,
    power_setting,
)
from engine.models.newton_predicting import NewtonClassifier, NewtonRegressor
from engine.models.ranking import Ranker
from engine.models.settings import (
    BOOLEAN,
    IntegerRange,
    NumberRange,
    checked_settings,
    class_weight_setting,
    setting,
)
from engine.native.arrays import Floats
from engine.statistics.quantiles import QuantileRule, lightgbm_quantile


@dataclass(kw_only=True, eq=False, repr=False)
class LGBMStyle(LGBMSettings):
    """The behaviour that the LightGBM-style estimators share.

    Attributes
    ----------
    best_iteration_ : int
        The best round under early stopping, counted from 1. It is 0 without early stopping.
    best_score_ : dict
        By eval set and then by metric, the value in the last round that is kept.
    feature_name_ : list of str
        The names of the input columns.
    n_estimators_ : int
        The number of rounds that are kept.
    """

    _COVER: ClassVar[str] = "rows"
    _EVAL_SET_PREFIX: ClassVar[str] = "valid"
    _CALLBACKS: ClassVar[LibraryCallbacks] = LIGHTGBM_CALLBACKS
    _ARGUMENT_ADVICE: ClassVar[Advice] = LGBM_ADVICE
    _MAPE_FLOOR: ClassVar[float] = 1.0
    _DIVERGENCE_ADVICE: ClassVar[str] = (
        "Raise the L2 penalty (reg_lambda) to 1 or more, or lower learning_rate."
    )
    _QUANTILE: ClassVar[QuantileRule] = lightgbm_quantile
    _LOSS_NAMES: ClassVar[Mapping[type[Loss], LibraryNames]] = {
        SquaredError: LibraryNames(
            ("regression", "l2", "mse", "regression_l2", "mean_squared_error"), "l2"
        ),
        PoissonLoss: LibraryNames(("poisson",), "poisson", ("poisson_max_delta_step",)),
        GammaLoss: LibraryNames(("gamma",), "gamma"),
        TweedieLoss: LibraryNames(("tweedie",), "tweedie", ("tweedie_variance_power",)),
        AbsoluteError: LibraryNames(("regression_l1", "l1", "mae", "mean_absolute_error"), "l1"),
        QuantileLoss: LibraryNames(("quantile",), "quantile", ("alpha",)),
        FixedHuberLoss: LibraryNames(("huber",), "huber", ("alpha",)),
        LogisticLoss: LibraryNames(("binary",), "binary_logloss"),
        SoftmaxLoss: LibraryNames(("multiclass", "softmax"), "multi_logloss"),
        RankingLoss: LibraryNames(("lambdarank",), "ndcg@5"),
    }

    def tree_rules(self, training: Training, settings: Settings) -> TreeRules:
        categories = CategoryRules(
            one_against_rest=int(settings["max_cat_to_onehot"]) - 1,
            smoothing=float(settings["cat_smooth"]),
            min_level_rows=float(settings["cat_smooth"]),
            max_levels=int(settings["max_cat_threshold"]),
            up_to_half=True,
            extra_l2=float(settings["cat_l2"]),
            min_group_rows=int(settings["min_data_per_group"]),
            learns_missing=False,
            orders_by_step=False,
        )
        columns = len(training.schema.columns)
        by_tree = max(1, int(settings["colsample_bytree"] * columns + 0.5))
        growth = HistogramSettings(
            best_first=True,
            max_depth=shared.limit_or_unlimited(settings["max_depth"]),
            max_leaves=shared.limit_or_unlimited(settings["num_leaves"]),
            min_gain=float(settings["min_split_gain"]),
            learning_rate=float(settings["learning_rate"]),
            split=SplitRules(
                l1=float(settings["reg_alpha"]),
                l2=float(settings["reg_lambda"]),
                min_hessian=float(settings["min_child_weight"]),
                min_rows=int(settings["min_child_samples"]),
                missing_left_first=True,
                unseen_missing_is_zero=True,
                categories=categories,
                drops_columns=True,
                max_step=float(max(settings["max_delta_step"], 0) or math.inf),
            ),
            columns=(
                by_tree,
                by_tree,
                max(1, int(settings["feature_fraction_bynode"] * by_tree + 0.5)),
            ),
        )
        sizes = int(settings["max_bin"]), int(settings["min_data_in_bin"])
        binning = BinningRules("greedy", *sizes, bundles=bool(settings["enable_bundle"]))
        return TreeRules(binning, growth, self._sampler(settings))

    def _sampler(self, settings: Settings) -> RowSampler:
        """Return bagging or GOSS, after checking the settings that belong to it."""
        share, period = settings["subsample"], settings["subsample_freq"]
        if "goss" not in (settings["data_sample_strategy"], settings["boosting_type"]):
            if share < 1 and not period:
                message = "As in LightGBM, subsample has no effect until subsample_freq is above 0."
                warnings.warn(message, stacklevel=2)
            return BaggingSampler(share, period)
        if share < 1 and period:
            raise InputError("GOSS does its own sampling. Leave subsample at 1.")
        if settings["top_rate"] + settings["other_rate"] > 1:
            raise InputError("top_rate and other_rate must add up to 1 at most.")
        return GossSampler.for_learning_rate(
            settings["top_rate"], settings["other_rate"], settings["learning_rate"]
        )

    def _stopping_results(self, results: RoundResults, rule: StoppingRule) -> RoundResults:
        """As in LightGBM, every metric on every eval set decides, except on the training set."""
        first = results[0].metric.name
        return [
            one
            for one in results
            if not one.is_training_set and (one.metric.name == first or not rule.first_metric_only)
        ]

    def _metric_list(self, training: Training, monitoring: Monitoring) -> Sequence[Any]:
        """As in LightGBM, `fit` adds metrics to those of the settings."""
        if self.metric is not None and self.eval_metric is not None:
            raise InputError("metric is another name for eval_metric. Set only one.")
        own = super()._metric_list(training, Monitoring())
        if self.metric:
            own = sorted(self.metric) if isinstance(self.metric, set) else self.metric
            own = [own] if isinstance(own, str) else own
            if not all(isinstance(name, str) for name in own):
                raise InputError(f"metric must hold names, not {self.metric!r}.")
        elif not (monitoring.metrics or monitoring.eval_at):
            return own
        elif monitoring.eval_at and self.eval_metric is None:
            own = ["ndcg"]
        return lightgbm_metrics(monitoring.metrics, own, training, monitoring.eval_at)

    def _starting_scores(self, loss: Loss, training: Training) -> Floats:
        if not checked_settings(self)["boost_from_average"]:
            return np.zeros(loss.outputs)
        return super()._starting_scores(loss, training)

    def _softmax_loss(self, classes: int) -> Loss:
        return SoftmaxLoss(classes, hessian_factor=classes / (classes - 1))

    def _importances(self) -> NDArray[Any]:
        name = "splits" if self.importance_type in ("split", None) else self.importance_type
        return self.importances()[name].to_numpy()

    @property
    def feature_name_(self) -> list[str]:
        """The names of the input columns."""
        return [column.name for column in self.schema_.columns]

    @property
    def n_estimators_(self) -> int:
        """The number of rounds that are kept."""
        return self.member_count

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
class LGBMStyleClassifier(NewtonClassifier, LGBMStyle):
    """Boosted trees for two or more classes, with the settings of LightGBM's `LGBMClassifier`."""

    class_weight: Any = class_weight_setting()
    is_unbalance: bool = library_setting(
        False,
        "Unbalanced",
        "With two classes, the rarer one's rows are weighted up to the other's number.",
        BOOLEAN,
    )
    scale_pos_weight: float = library_setting(
        1.0,
        "Weight of the second class",
        "With two classes, the rows of the second in sorted order count this many times.",
        NumberRange(above=True),
    )

    def _class_factors(self, training: Training, settings: Settings) -> Floats | None:
        """As in LightGBM, these weigh the gradients, but not the starting score or the metrics."""
        is_unbalanced, scale = settings["is_unbalance"], settings["scale_pos_weight"]
        if is_unbalanced and scale != 1:
            raise InputError("Set either is_unbalance or scale_pos_weight, not both.")
        if not is_unbalanced and scale == 1:
            return None
        if training.outputs != 2 or callable(self.objective):
            name = "is_unbalance" if is_unbalanced else "scale_pos_weight"
            message = f"As in LightGBM, {name} affects only the binary objective. Use class_weight."
            warnings.warn(message, stacklevel=2)
            return None
        if not is_unbalanced:
            return np.array([1.0, scale])
        if isinstance(training, DistributedTraining):
            counts = training.statistics.counts
        else:
            counts = np.bincount(training.target.astype(np.int64), minlength=2)
        return counts.max() / np.maximum(counts, 1)


@dataclass(kw_only=True, eq=False, repr=False)
class LGBMStyleRegressor(NewtonRegressor, LGBMStyle):
    """Boosted trees for a number, with the settings and losses of LightGBM's `LGBMRegressor`."""

    objective: Any = objective_setting("regression_l1", "huber")
    alpha: float = delta_setting(
        0.9, "huber", " With `objective='quantile'`, it is the quantile to predict."
    )
    tweedie_variance_power: float = power_setting()
    poisson_max_delta_step: float = setting(
        POISSON_MAX_DELTA_STEP,
        "Poisson safeguard",
        "The Poisson hessian is multiplied by e to this power, which shortens the steps.",
        NumberRange(0, 700, above=True),
    )
    class_weight: Any = unweighted_setting()

    def _loss_of_kind(self, kind: type[Loss]) -> Loss:
        settings = checked_settings(self)
        alpha = float(settings["alpha"])
        if kind is QuantileLoss and alpha >= 1:
            raise InputError(f"alpha must be below 1 for a quantile, not {alpha:g}.")
        safeguard = settings["poisson_max_delta_step"] if kind is PoissonLoss else 0.0
        return kind(
            hessian_factor=math.exp(safeguard),
            quantile=alpha,
            delta=alpha,
            power=float(settings["tweedie_variance_power"]),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class LGBMStyleRanker(Ranker, LGBMStyle):
    """LambdaRank for ordering the rows of each query, as with LightGBM's `LGBMRanker`."""

    class_weight: Any = unweighted_setting()
    lambdarank_truncation_level: int = setting(
        30, "Depth of pairs", "One row of each pair is among this many at the top.", IntegerRange(1)
    )

    def _pair_depth(self) -> int:
        return shared.limit_or_unlimited(checked_settings(self)["lambdarank_truncation_level"])

"""The XGBoost-style estimators: Newton boosting that behaves as XGBoost does.

`xgb_settings.py` declares the settings that they share, and `xgb_linear.py` has the linear booster.
"""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from engine.boosting.ensemble import Ensemble
from engine.boosting.learners import Learner, TreeRules
from engine.boosting.losses import (
    AbsoluteError,
    GammaLoss,
    LogisticLoss,
    Loss,
    PoissonLoss,
    PseudoHuberLoss,
    QuantileLoss,
    RankingLoss,
    SoftmaxLoss,
    SquaredError,
    TweedieLoss,
)
from engine.boosting.sampling import BaggingSampler
from engine.data.binning import BinningRules
from engine.data.schema import Schema
from engine.data.training import Training
from engine.distributed.learner import DistributedTraining
from engine.errors import InputError
from engine.grow.histogram.gain import CategoryRules, SplitRules
from engine.grow.histogram.state import HistogramSettings
from engine.models import newton_settings as shared
from engine.models import xgb_linear
from engine.models.additive import learning_rate_setting
from engine.models.callbacks import XGBOOST_CALLBACKS, LibraryCallbacks
from engine.models.formula import Formula
from engine.models.library_arguments import Advice
from engine.models.missing_code import knows_missing_code, sparse_without_code, with_missing_code
from engine.models.monitoring import Monitoring, RoundResults, StoppingRule
from engine.models.newton_losses import (
    LibraryNames,
    Settings,
    delta_setting,
    objective_setting,
    power_setting,
)
from engine.models.newton_predicting import NewtonClassifier, NewtonRegressor
from engine.models.ranking import Ranker
from engine.models.settings import (
    Control,
    IntegerRange,
    NumberRange,
    checked_settings,
    setting,
)
from engine.models.xgb_arguments import XGB_ADVICE, unweighted_setting
from engine.models.xgb_settings import IMPORTANCE_TYPES, XGBSettings, max_leaf_step
from engine.native.arrays import Features, Floats, as_shares
from engine.statistics.quantiles import QuantileRule, xgboost_quantile

_MIN_GAIN = 1e-6  # XGBoost makes no split that gains less, even with gamma=0


@dataclass(kw_only=True, eq=False, repr=False)
class XGBStyle(XGBSettings):
    """The behaviour that the XGBoost-style estimators share.

    Attributes
    ----------
    coef_ : ndarray
        With the linear booster only: the coefficient of each number and each level, in the order
        of the columns. With three or more classes there is a row for each.
    intercept_ : ndarray of shape (outputs,)
        With the linear booster only: the constant of each raw score.
    """

    _EVAL_SET_PREFIX: ClassVar[str] = "validation"
    _CALLBACKS: ClassVar[LibraryCallbacks] = XGBOOST_CALLBACKS
    _ARGUMENT_ADVICE: ClassVar[Advice] = XGB_ADVICE
    _DIVERGENCE_ADVICE: ClassVar[str] = (
        "Raise the L2 penalty (reg_lambda) and min_child_weight, or lower learning_rate."
    )
    _QUANTILE: ClassVar[QuantileRule] = xgboost_quantile
    _LOSS_NAMES: ClassVar[Mapping[type[Loss], LibraryNames]] = {
        SquaredError: LibraryNames(("reg:squarederror", "reg:linear"), "rmse"),
        PoissonLoss: LibraryNames(("count:poisson",), "poisson-nloglik"),
        GammaLoss: LibraryNames(("reg:gamma",), "gamma-deviance"),
        TweedieLoss: LibraryNames(
            ("reg:tweedie",), "tweedie-nloglik@{power}", ("tweedie_variance_power",)
        ),
        AbsoluteError: LibraryNames(("reg:absoluteerror",), "mae"),
        PseudoHuberLoss: LibraryNames(("reg:pseudohubererror",), "mphe", ("huber_slope",)),
        QuantileLoss: LibraryNames(("reg:quantileerror",), "quantile", ("quantile_alpha",)),
        LogisticLoss: LibraryNames(("binary:logistic",), "logloss"),
        # XGBClassifier's default is binary:logistic, which it replaces for three or more classes.
        SoftmaxLoss: LibraryNames(
            ("multi:softprob", "multi:softmax", "binary:logistic"), "mlogloss"
        ),
        RankingLoss: LibraryNames(("rank:ndcg",), "ndcg@32"),
    }

    @property
    def takes_parts(self) -> bool:
        return self.booster != "gblinear" and self.tree_method != "exact" and super().takes_parts

    def prepare(self, X: Any, y: Any, sample_weight: Any = None) -> Training:
        checked_settings(self)
        training, code = super().prepare(X, y, sample_weight), self._missing_code
        return training if code is None else with_missing_code(training, code)

    def encode(self, X: Any, *, warn: bool = True) -> Features:
        return self._without_code(super().encode(X, warn=warn))

    def _encode_like(self, schema: Schema, X: Any) -> Features:
        return self._without_code(super()._encode_like(schema, X))

    def _without_code(self, features: Features) -> Features:
        code = self._missing_code
        return features if code is None else sparse_without_code(features, code)

    def _check_takes_parts(self) -> None:
        if self._missing_code is not None:
            raise InputError(
                "missing needs rows in memory. Mark the code as missing in scan_table, or replace "
                "it by NaN in the Dask collection."
            )
        super()._check_takes_parts()

    def _metric_list(self, training: Training, monitoring: Monitoring) -> Sequence[Any]:
        listed = super()._metric_list(training, monitoring)
        if monitoring.eval_at:
            raise InputError("eval_at is LightGBM's. Write eval_metric='ndcg@10' or the like.")
        return listed

    def _learner(self, training: Training, settings: Settings, earlier: Ensemble) -> Learner:
        if (code := self._missing_code) is not None and not knows_missing_code(
            training.schema, code
        ):
            raise InputError(
                "missing cannot be used on rows that another model prepared, as in a stack. "
                "Replace the code by NaN."
            )
        if self.booster != "gblinear":
            return super()._learner(training, settings, earlier)
        return xgb_linear.learner(self, training, settings, earlier)

    def tree_rules(self, training: Training, settings: Settings) -> TreeRules:
        is_exact = settings["tree_method"] == "exact"
        if is_exact and sparse.issparse(training.features):
            raise InputError(
                "tree_method='exact' sorts every cell, which would make sparse rows dense. Use "
                "'hist', or pass X.toarray()."
            )
        categories = CategoryRules(
            one_against_rest=int(settings["max_cat_to_onehot"]) - 1,
            smoothing=0.0,
            min_level_rows=0.0,
            max_levels=int(settings["max_cat_threshold"]) - 1,
            up_to_half=False,
            extra_l2=0.0,
            min_group_rows=0,
            learns_missing=True,
            orders_by_step=True,
        )
        by_tree = max(1, int(settings["colsample_bytree"] * len(training.schema.columns)))
        by_level = max(1, int(settings["colsample_bylevel"] * by_tree))
        # The exact method applies gamma by pruning afterwards, and the histogram method at once.
        growth = HistogramSettings(
            best_first=settings["grow_policy"] == "lossguide",
            max_depth=shared.limit_or_unlimited(settings["max_depth"]),
            max_leaves=shared.limit_or_unlimited(settings["max_leaves"]),
            min_gain=float(max(0 if is_exact else settings["gamma"], _MIN_GAIN)),
            learning_rate=float(settings["learning_rate"]),
            split=SplitRules(
                l1=float(settings["reg_alpha"]),
                l2=self.l2_penalty,
                min_hessian=float(settings["min_child_weight"]),
                min_rows=0,
                missing_left_first=False,
                unseen_missing_is_zero=False,
                categories=categories,
                max_step=max_leaf_step(self) or math.inf,
            ),
            columns=(by_tree, by_level, max(1, int(settings["colsample_bynode"] * by_level))),
            prune_below=float(settings["gamma"]) if is_exact else 0.0,
        )
        binning = BinningRules("none" if is_exact else "quantiles", int(settings["max_bin"]))
        return TreeRules(
            binning, growth, BaggingSampler(settings["subsample"]), self._directions(training)
        )

    def _directions(self, training: Training) -> tuple[int, ...]:
        """Check `monotone_constraints`, and return 1, -1 or 0 for each column."""
        given, columns = self.monotone_constraints, training.schema.columns
        if given is None or (isinstance(given, str) and not given.strip("()[] ")):
            return ()
        if isinstance(given, str):
            given = given.strip("()[] ").replace(",", " ").split()
        if isinstance(given, Mapping):
            if unknown := sorted(map(str, given.keys() - {column.name for column in columns})):
                raise InputError(f"monotone_constraints names “{unknown[0]}”, which is no column.")
            given = [given.get(column.name, 0) for column in columns]
        if len(given) != len(columns) or not {*map(str, given)} <= {"-1", "0", "1"}:
            raise InputError(
                f"monotone_constraints must give 1, -1 or 0 for each of the {len(columns)} columns."
            )
        for column, direction in zip(columns, map(int, given), strict=True):
            if direction and column.scale == "category":
                raise InputError(
                    f"monotone_constraints needs an order, and “{column.name}” has none."
                )
        return tuple(map(int, given))

    def _stopping_results(self, results: RoundResults, rule: StoppingRule) -> RoundResults:
        """As in XGBoost, only the last metric on the last eval set decides, unless one is named."""
        named = [
            one
            for one in results
            if rule.metric_name in (None, one.metric.name) and rule.eval_set in (None, one.eval_set)
        ]
        if not named:
            known = ", ".join(f"{one.metric.name} on {one.eval_set}" for one in results)
            raise InputError(f"EarlyStopping's metric_name and data_name must be among: {known}.")
        last = named[-1]
        if rule.maximize is not None:
            last = last._replace(metric=replace(last.metric, higher_is_better=rule.maximize))
        return [last]

    def _softmax_loss(self, classes: int) -> Loss:
        return SoftmaxLoss(classes, hessian_factor=2.0, centred_start=True)

    def _starting_scores(self, loss: Loss, training: Training) -> Floats:
        given = 0.5 if self.base_score is None and callable(self.objective) else self.base_score
        if given is None:
            return super()._starting_scores(loss, training)
        if not np.isfinite(score := loss.link.score_of(given)):
            raise InputError(f"base_score must be {loss.link.domain} here, not {given!r}.")
        return np.full(loss.outputs, score)

    def _importances(self) -> Floats:
        if self.booster == "gblinear":
            return xgb_linear.importances(self.ensemble_, self.schema_)
        table = self.importances()
        name, is_mean = IMPORTANCE_TYPES[self.importance_type or "gain"]
        amounts = table[name] / (table["splits"].clip(lower=1) if is_mean else 1)
        return as_shares(amounts.to_numpy())

    def _formula(self) -> Formula:
        if self.booster != "gblinear":
            return super()._formula()
        return xgb_linear.formula(self.ensemble_, self.schema_)

    @property
    def coef_(self) -> Floats:
        """The linear booster's coefficient of each number and each level."""
        self._check_linear()
        slopes = xgb_linear.slopes(self.ensemble_)
        return slopes[0] if len(slopes) == 1 else slopes

    @property
    def intercept_(self) -> Floats:
        """The linear booster's constant for each output."""
        self._check_linear()
        return xgb_linear.intercepts(self.ensemble_)

    def _check_linear(self) -> None:
        if self.booster != "gblinear":
            raise AttributeError("Only booster='gblinear' has coefficients.")

    def evals_result(self) -> dict[str, Any]:
        """Return `evals_result_`, as XGBoost's method of this name does."""
        return self.evals_result_

    @property
    def best_iteration(self) -> int:
        """The best round under early stopping, counted from 0."""
        if not self._best:
            raise AttributeError("best_iteration needs early_stopping_rounds.")
        return self._best[0]

    @property
    def best_score(self) -> float:
        """The value, in the best round, of the metric that decides early stopping."""
        if not self._best:
            raise AttributeError("best_score needs early_stopping_rounds.")
        return self._best[1][-1][-1].value


@dataclass(kw_only=True, eq=False, repr=False)
class XGBStyleClassifier(NewtonClassifier, XGBStyle):
    """Newton boosting for two or more classes, with the settings of XGBoost's `XGBClassifier`."""

    scale_pos_weight: float = setting(
        1.0,
        "Weight of the second class",
        "With two classes, the rows of the second in sorted order count this many times.",
        NumberRange(above=True),
        control=Control((0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0), 1.0),
    )

    def _class_factors(self, training: Training, settings: Settings) -> Floats | None:
        if settings["scale_pos_weight"] == 1:
            return None
        if training.outputs != 2:
            raise InputError("scale_pos_weight is for two classes. Use sample_weight for more.")
        return np.array([1.0, settings["scale_pos_weight"]])

    def _starting_scores(self, loss: Loss, training: Training) -> Floats:
        factors = self._class_factors(training, checked_settings(self))
        if factors is None or self.base_score is not None or callable(self.objective):
            return super()._starting_scores(loss, training)
        # XGBoost then takes one Newton step from even odds.
        weights = training.weights * factors[training.target.astype(np.int64)]
        return np.array([4 * np.average(training.target, weights=weights) - 2])


@dataclass(kw_only=True, eq=False, repr=False)
class XGBStyleRegressor(NewtonRegressor, XGBStyle):
    """Newton boosting for a number, with the settings and losses of XGBoost's `XGBRegressor`."""

    objective: Any = objective_setting("reg:absoluteerror", "reg:pseudohubererror")
    huber_slope: float = delta_setting(1.0, "reg:pseudohubererror")
    quantile_alpha: float | None = setting(
        None,
        "Quantile",
        "The one that `reg:quantileerror` predicts.",
        NumberRange(0, 1, above=True, below=True),
        None,
        advice="For several quantiles, fit a model to each.",
    )
    tweedie_variance_power: float = power_setting()
    scale_pos_weight: float | None = unweighted_setting()

    def _loss_of_kind(self, kind: type[Loss]) -> Loss:
        settings = checked_settings(self)
        if kind is QuantileLoss and settings["quantile_alpha"] is None:
            raise InputError("reg:quantileerror needs quantile_alpha, such as 0.9.")
        return kind(
            hessian_factor=math.exp(min(max_leaf_step(self), 700)) if kind is PoissonLoss else 1.0,
            quantile=float(settings["quantile_alpha"] or 0.5),
            delta=float(settings["huber_slope"]),
            power=float(settings["tweedie_variance_power"]),
        )

    def _starting_scores(self, loss: Loss, training: Training) -> Floats:
        if not isinstance(loss, PseudoHuberLoss) or self.base_score is not None:
            return super()._starting_scores(loss, training)
        if isinstance(training, DistributedTraining):
            raise InputError("With rows in parts, reg:pseudohubererror needs a base_score.")
        start = super()._starting_scores(loss, training)
        if not training.target.min() <= start[0] <= training.target.max():
            message = (
                f"As in XGBoost, reg:pseudohubererror starts from {start[0]:.3g}, outside the "
                "target's range, and may never get back. Raise huber_slope, or set base_score."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return start


@dataclass(kw_only=True, eq=False, repr=False)
class XGBStyleRanker(Ranker, XGBStyle):
    """LambdaRank for ordering the rows of each query, as with XGBoost's `rank:ndcg`."""

    _HESSIAN_FACTOR = 2.0

    learning_rate: float = learning_rate_setting(0.3)
    scale_pos_weight: float | None = unweighted_setting()
    lambdarank_num_pair_per_sample: int = setting(
        32, "Depth of pairs", "One row of each pair is among this many at the top.", IntegerRange(1)
    )

    def _pair_depth(self) -> int:
        return shared.limit_or_unlimited(checked_settings(self)["lambdarank_num_pair_per_sample"])

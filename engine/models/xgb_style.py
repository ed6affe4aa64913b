"""Newton boosting with XGBoost's settings and behaviour. Trees grow level-wise by default."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from engine.boosting.ensemble import Ensemble
from engine.boosting.learners import Learner, TreeRules
from engine.boosting.linear_booster import LinearLearner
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
from engine.models.additive import learning_rate_setting
from engine.models.callbacks import XGBOOST_CALLBACKS, LibraryCallbacks
from engine.models.formula import Formula, HingeTerms
from engine.models.library_arguments import Advice
from engine.models.missing_code import knows_missing_code, sparse_without_code, with_missing_code
from engine.models.monitoring import Monitoring, RoundResults, StoppingRule
from engine.models.newton_losses import (
    POISSON_MAX_DELTA_STEP,
    LibraryNames,
    Settings,
    delta_setting,
    objective_setting,
    power_setting,
)
from engine.models.newton_predicting import NewtonClassifier, NewtonPredictor, NewtonRegressor
from engine.models.ranking import Ranker
from engine.models.settings import (
    BOOLEAN,
    Control,
    InstanceOf,
    IntegerRange,
    NumberRange,
    checked_settings,
    menu,
    setting,
)
from engine.models.xgb_arguments import XGB_ADVICE, XGBArguments, unweighted_setting
from engine.native.arrays import Features, Floats, as_shares
from engine.splines.terms import Factor, Term
from engine.statistics.quantiles import QuantileRule, xgboost_quantile

_MIN_GAIN = 1e-6  # XGBoost makes no split that gains less, even with gamma=0
# For each `importance_type`: its column of `importances()`, and whether it is a mean per split.
_IMPORTANCES = {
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
class XGBStyle(XGBArguments, NewtonPredictor):
    """The settings and behaviour that the XGBoost-style estimators share.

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
            *_IMPORTANCES,
        )
    )

    @property
    def l2_penalty(self) -> float:
        """The value of `reg_lambda`, or its default for the booster."""
        if self.reg_lambda is None:
            return 0.0 if self.booster == "gblinear" else 1.0
        return float(self.reg_lambda)

    @property
    def takes_parts(self) -> bool:
        return self.booster != "gblinear" and self.tree_method != "exact" and super().takes_parts

    @property
    def _max_step(self) -> float:
        """The value of `max_delta_step`, or its default for the objective. 0 is no limit."""
        if self.max_delta_step is None:
            return POISSON_MAX_DELTA_STEP if self.objective == "count:poisson" else 0.0
        return float(self.max_delta_step)

    @property
    def _missing_code(self) -> float | None:
        """The number that stands for a missing value, if one does."""
        return None if self.missing is None or math.isnan(self.missing) else float(self.missing)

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
        if earlier.loss.has_quantile_leaves:
            raise InputError(
                f"objective={self.objective!r} needs trees, and booster is 'gblinear'."
            )
        for declared in fields(self):
            name = declared.name
            if declared.metadata.get("of_trees") and settings[name] != declared.default:
                raise InputError(f"{name} is a setting of trees, and booster is 'gblinear'.")
        rate, l1 = float(settings["learning_rate"]), float(settings["reg_alpha"])
        return LinearLearner(training, rate, l1, self.l2_penalty, _slopes(earlier))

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
                max_step=self._max_step or math.inf,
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
            counts = np.maximum(self.schema_.level_counts, 1)
            sizes = np.abs(_slopes(self.ensemble_)).sum(axis=0)
            return as_shares(np.add.reduceat(sizes, np.cumsum(counts) - counts))
        table = self.importances()
        name, is_mean = _IMPORTANCES[self.importance_type or "gain"]
        amounts = table[name] / (table["splits"].clip(lower=1) if is_mean else 1)
        return as_shares(amounts.to_numpy())

    def _formula(self) -> Formula:
        if self.booster != "gblinear":
            return super()._formula()
        counts, terms = self.schema_.level_counts, list[Term]()
        for column, count in enumerate(counts.tolist()):
            levels = [(Factor(column, "level", float(level)),) for level in range(count)]
            terms += levels or [(Factor(column, "linear"),)]
        hinges = HingeTerms(terms, _slopes(self.ensemble_).T, np.where(counts, -1.0, 0.0))
        return Formula(self.intercept_, link=self.link, hinges=hinges)

    @property
    def coef_(self) -> Floats:
        """The linear booster's coefficient of each number and each level."""
        self._check_linear()
        slopes = _slopes(self.ensemble_)
        return slopes[0] if len(slopes) == 1 else slopes

    @property
    def intercept_(self) -> Floats:
        """The linear booster's constant for each output."""
        self._check_linear()
        constants = [
            [update.constant for update in updates] for updates in self.ensemble_.linear_updates
        ]
        return self.ensemble_.start + np.sum(constants, axis=0)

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


def _slopes(ensemble: Ensemble) -> Any:
    """Return the linear booster's slopes by output and term, or 0 if it has no rounds yet."""
    return sum(
        np.array([update.slopes for update in updates]) for updates in ensemble.linear_updates
    )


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

    def _with_numbers(self, kind: type[Loss]) -> Loss:
        settings = checked_settings(self)
        if kind is QuantileLoss and settings["quantile_alpha"] is None:
            raise InputError("reg:quantileerror needs quantile_alpha, such as 0.9.")
        return kind(
            hessian_factor=math.exp(min(self._max_step, 700)) if kind is PoissonLoss else 1.0,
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

"""Newton boosting with XGBoost's settings and habits: level-wise by default."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar

import numpy as np
from scipy import sparse, special

from engine.boosting.ensemble import Ensemble
from engine.boosting.eval_metrics import MetricValue
from engine.boosting.learners import Learner, LinearLearner, TreeRules
from engine.boosting.losses import LOGISTIC, RANKING, SOFTMAX, SQUARED_ERROR, Loss
from engine.boosting.sampling import BaggingSampler
from engine.data.binning import BinningRules
from engine.data.training import Training
from engine.errors import InputError
from engine.grow.histogram.nodes import HistogramSettings
from engine.grow.histogram.numeric_splits import CategoryRules, SplitRules
from engine.models import newton_settings as boosted
from engine.models.additive import AdditiveClassifier, learning_rate_setting
from engine.models.base import as_shares
from engine.models.formula import Formula, HingeTerms
from engine.models.newton_boosting import Names, NewtonBoosting, Settings
from engine.models.ranking import Ranker
from engine.models.settings import Control, InstanceOf, IntegerRange, NumberRange, menu, setting
from engine.models.staged import StagedRegressor
from engine.native.arrays import Floats
from engine.splines.terms import Factor, Term

_SMALLEST_GAIN = 1e-6
_IMPORTANCES = {
    "gain": ("gain", True),
    "cover": ("cover", True),
    "weight": ("splits", False),
    "total_gain": ("gain", False),
    "total_cover": ("cover", False),
}


def _of_trees(declared: Any) -> Any:
    """A setting that the linear booster refuses."""
    about = declared.metadata["setting"]
    control = about.control and replace(about.control, needs=("booster", "gbtree"))
    metadata = {"setting": replace(about, control=control), "of_trees": True}
    return field(default=declared.default, metadata=metadata)


@dataclass(kw_only=True, eq=False, repr=False)
class XGBStyle(NewtonBoosting):
    """With the linear booster, the fitted model is `coef_` and `intercept_`."""

    _SET_NAME: ClassVar[str] = "validation"
    _CLASS_REMEDY: ClassVar[str] = (
        "Raise the L2 penalty (reg_lambda) and min_child_weight, or lower learning_rate."
    )
    _NAMES: ClassVar[dict[int, Names]] = {
        SQUARED_ERROR: Names(("reg:squarederror",), "rmse"),
        LOGISTIC: Names(("binary:logistic",), "logloss"),
        SOFTMAX: Names(("multi:softprob", "multi:softmax"), "mlogloss"),
        RANKING: Names(("rank:ndcg",), "ndcg@32"),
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
    tree_method: str = _of_trees(
        setting(
            "hist",
            "Split search",
            "Try only the edges of bins, or every cut in columns that are sorted beforehand.",
            "hist",
            "exact",
            control=menu({"hist": "Histogram", "exact": "Exact"}),
        )
    )
    max_depth: int = _of_trees(boosted.depth_setting(6, no_limit=0))
    grow_policy: str = _of_trees(
        setting(
            "depthwise",
            "Growth",
            "Level-wise splits every leaf of a level in turn; leaf-wise, the one that gains most.",
            "depthwise",
            "lossguide",
            control=menu({"depthwise": "Level-wise", "lossguide": "Leaf-wise"}),
        )
    )
    max_leaves: int = _of_trees(
        setting(
            0,
            "Most leaves",
            "The most leaves in one tree; 0 for no limit.",
            IntegerRange(0),
            control=Control((*boosted.LEAF_COUNTS, 0), 0, names={0: "no limit"}),
        )
    )
    min_child_weight: float = _of_trees(
        setting(
            1.0,
            "Leaf weight",
            "The smallest hessian sum in a leaf. For squared error that is its number of rows.",
            NumberRange(),
            control=Control(boosted.PENALTIES, 1.0, tiny_start=0.0),
        )
    )
    gamma: float = _of_trees(boosted.least_gain_setting())
    reg_lambda: float | None = setting(
        None,
        "L2 penalty",
        f"{boosted.L2_HELP} None is 1 for trees, and 0 for the linear booster.",
        NumberRange(),
        None,
        control=Control((None, *boosted.PENALTIES), None, names={None: "usual"}),
    )
    max_bin: int = _of_trees(boosted.bins_setting(256))
    subsample: float = _of_trees(
        boosted.share_setting("Share of rows", "Each row's chance in each round.")
    )
    colsample_bytree: float = _of_trees(
        boosted.share_setting("Columns per tree", "The share that is drawn.")
    )
    colsample_bylevel: float = _of_trees(
        boosted.share_setting("Columns per level", "A share of the tree's.")
    )
    colsample_bynode: float = _of_trees(
        boosted.share_setting("Columns per split", "A share of the level's.")
    )
    monotone_constraints: Any = _of_trees(
        setting(
            None,
            "Directions",
            "1 where the prediction may only rise along a column, −1 to fall, and 0 for neither.",
            InstanceOf((tuple, list, str), "a sequence with an item for each column"),
            InstanceOf(Mapping, "a dict by column name"),
            None,
        )
    )
    max_cat_to_onehot: int = _of_trees(
        setting(4, "Few levels", "With fewer levels, one is split from the rest.", IntegerRange(1))
    )
    max_cat_threshold: int = _of_trees(
        setting(64, "Most levels", "Fewer levels than this go to one side.", IntegerRange(2))
    )
    enable_categorical: bool = setting(
        True, "Categories", "They are always split as categories.", boosted.TRUE
    )
    base_score: float | None = setting(
        None,
        "Start",
        "Before any round. None is the best constant; with a custom objective, 0.5.",
        NumberRange(-np.inf),
        None,
    )
    importance_type: str = _of_trees(
        setting(
            "gain",
            "Importance",
            "What `feature_importances_` shares out. Gain and cover are means per split.",
            *_IMPORTANCES,
        )
    )

    @property
    def l2_penalty(self) -> float:
        return float(self.booster == "gbtree" if self.reg_lambda is None else self.reg_lambda)

    @property
    def takes_parts(self) -> bool:
        return (self.booster, self.tree_method) == ("gbtree", "hist")

    def _learner(self, training: Training, settings: Settings, earlier: Ensemble) -> Learner:
        if self.booster == "gbtree":
            return super()._learner(training, settings, earlier)
        for own in fields(self):
            if own.metadata.get("of_trees") and settings[own.name] != own.default:
                raise InputError(f"{own.name} is a setting of trees, and booster is 'gblinear'.")
        penalties = float(self.reg_alpha), self.l2_penalty
        return LinearLearner(training, float(self.learning_rate), *penalties, _slopes(earlier))

    def tree_rules(self, training: Training, settings: Settings) -> TreeRules:
        is_exact, l2 = self.tree_method == "exact", self.l2_penalty
        if is_exact and sparse.issparse(training.features):
            raise InputError(
                "tree_method='exact' sorts every cell, which would make sparse rows dense. Use "
                "'hist', or pass X.toarray()."
            )
        categories = CategoryRules(
            one_against_rest=int(self.max_cat_to_onehot) - 1,
            smoothing=0.0,
            min_level_rows=0.0,
            max_levels=int(self.max_cat_threshold) - 1,
            up_to_half=False,
            extra_l2=0.0,
            min_group_rows=0,
            learns_gaps=True,
            orders_by_step=True,
        )
        by_tree = max(1, int(self.colsample_bytree * len(training.schema.columns)))
        by_level = max(1, int(self.colsample_bylevel * by_tree))
        growth = HistogramSettings(
            best_first=self.grow_policy == "lossguide",
            max_depth=boosted.limit(self.max_depth),
            max_leaves=boosted.limit(self.max_leaves),
            min_gain=float(max(0 if is_exact else self.gamma, _SMALLEST_GAIN)),
            learning_rate=float(self.learning_rate),
            split=SplitRules(
                l1=float(self.reg_alpha),
                l2=l2,
                min_hessian=float(self.min_child_weight),
                min_rows=0,
                gaps_left_first=False,
                unseen_gap_is_zero=False,
                categories=categories,
            ),
            columns=(by_tree, by_level, max(1, int(self.colsample_bynode * by_level))),
            prune_below=float(self.gamma * is_exact),
        )
        binning = BinningRules("none" if is_exact else "quantiles", int(self.max_bin))
        return TreeRules(
            binning, growth, BaggingSampler(self.subsample), self._directions(training)
        )

    def _directions(self, training: Training) -> tuple[int, ...]:
        given, columns = self.monotone_constraints, training.schema.columns
        if given is None:
            return ()
        if isinstance(given, str):
            given = given.strip("()[] ").replace(",", " ").split()
        if isinstance(given, Mapping):
            if strangers := sorted(map(str, given.keys() - {column.name for column in columns})):
                raise InputError(
                    f"monotone_constraints names “{strangers[0]}”, which is no column."
                )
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

    def _deciding(
        self, readings: list[list[MetricValue]], sets: Sequence[Training]
    ) -> list[MetricValue]:
        return [readings[-1][-1]]

    def _softmax(self, classes: int) -> Loss:
        return Loss(SOFTMAX, classes, hessian_factor=2.0, centred_start=True)

    def _start(self, loss: Loss, training: Training) -> Floats:
        given = 0.5 if self.base_score is None and callable(self.objective) else self.base_score
        if given is None:
            return super()._start(loss, training)
        if loss.kind == LOGISTIC and not 0 < given < 1:
            raise InputError(f"base_score must be a chance between 0 and 1 here, not {given!r}.")
        return np.full(loss.outputs, special.logit(given) if loss.kind == LOGISTIC else given * 1.0)

    def _importances(self) -> Floats:
        if self.booster == "gblinear":
            counts = np.maximum(self.schema_.level_counts, 1)
            sizes = np.abs(_slopes(self.ensemble_)).sum(axis=0)
            return as_shares(np.add.reduceat(sizes, np.cumsum(counts) - counts))
        table, (name, is_mean) = self.importances(), _IMPORTANCES[self.importance_type]
        amounts = table[name] / (table["splits"].clip(lower=1) if is_mean else 1)
        return as_shares(amounts.to_numpy())

    def _formula(self) -> Formula:
        if self.booster == "gbtree":
            return super()._formula()
        counts, terms = self.schema_.level_counts, list[Term]()
        for at, count in enumerate(counts.tolist()):
            levels = [(Factor(at, "level", float(level)),) for level in range(count)]
            terms += levels or [(Factor(at, "linear"),)]
        hinges = HingeTerms(terms, _slopes(self.ensemble_).T, np.where(counts, -1.0, 0.0))
        return Formula(self.intercept_, link=self.link, hinges=hinges)

    @property
    def coef_(self) -> Floats:
        """Of each number and each level, in the columns' order; by class if there are three."""
        self._check_linear()
        found = _slopes(self.ensemble_)
        return found[0] if len(found) == 1 else found

    @property
    def intercept_(self) -> Floats:
        self._check_linear()
        constants = [[one.constant for one in members] for members in self.ensemble_.rounds]
        return self.ensemble_.start + np.sum(constants, axis=0)

    def _check_linear(self) -> None:
        if self.booster != "gblinear":
            raise AttributeError("Only booster='gblinear' has coefficients.")

    def evals_result(self) -> dict[str, Any]:
        return self.evals_result_

    @property
    def best_iteration(self) -> int:
        """Counted from 0."""
        if not self._best:
            raise AttributeError("best_iteration needs early_stopping_rounds.")
        return self._best[0]

    @property
    def best_score(self) -> float:
        if not self._best:
            raise AttributeError("best_score needs early_stopping_rounds.")
        return self._best[1][-1][-1].value


def _slopes(ensemble: Ensemble) -> Any:
    return sum(np.array([one.slopes for one in members]) for members in ensemble.rounds)


@dataclass(kw_only=True, eq=False, repr=False)
class XGBStyleClassifier(AdditiveClassifier, XGBStyle):
    """Boosting for two or more classes, after XGBoost."""

    scale_pos_weight: float = setting(
        1.0,
        "Weight of the second class",
        "With two classes, the rows of the second in sorted order count this many times.",
        NumberRange(above=True),
        control=Control((0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0), 1.0),
    )

    def _reweighted(self, training: Training) -> Training:
        if self.scale_pos_weight == 1:
            return training
        if training.outputs != 2:
            raise InputError("scale_pos_weight is for two classes. Use sample_weight for more.")
        factors = np.where(training.target, self.scale_pos_weight, 1.0)
        return replace(training, weights=training.weights * factors)

    def _start(self, loss: Loss, training: Training) -> Floats:
        if self.scale_pos_weight == 1 or self.base_score is not None or callable(self.objective):
            return super()._start(loss, training)
        # XGBoost then takes one Newton step from even odds.
        return np.array([4 * np.average(training.target, weights=training.weights) - 2])


@dataclass(kw_only=True, eq=False, repr=False)
class XGBStyleRegressor(StagedRegressor, XGBStyle):
    """Boosting for squared error, after XGBoost."""


@dataclass(kw_only=True, eq=False, repr=False)
class XGBStyleRanker(Ranker, XGBStyle):
    """LambdaRank, after XGBoost's `rank:ndcg`."""

    _HESSIAN_FACTOR = 2.0

    learning_rate: float = learning_rate_setting(0.3)
    lambdarank_num_pair_per_sample: int = setting(
        32, "Depth of pairs", "One row of each pair is among this many at the top.", IntegerRange(1)
    )

    def _pair_depth(self) -> int:
        return boosted.limit(self.lambdarank_num_pair_per_sample)

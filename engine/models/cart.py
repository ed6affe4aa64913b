"""CART: binary trees on the exact search, with scikit-learn's settings."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from engine.errors import InputError
from engine.grow.exact import ExactSettings, grow_exact
from engine.grow.exact_search import LeafLimits
from engine.grow.impurity import Outcomes, new_outcomes
from engine.grow.sapling import UNLIMITED
from engine.models.base import Classifier, Estimator, Regressor, Training, as_shares, draw_seed
from engine.models.settings import (
    Control,
    Number,
    Share,
    Whole,
    class_weight_setting,
    menu,
    seed_setting,
    setting,
)
from engine.native.arrays import Floats, Ints
from engine.tree.pruning import pruning_path
from engine.tree.routing import leaves_of, values_of

_ROW_COUNTS = (2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 75, 100, 200, 500, 1000)
_SMALL_NUMBERS = (0.0, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)
# Squared error is in the target's units, so its thresholds span many powers of ten.
_ANY_SCALE = (0.0, *(10.0**power for power in range(-4, 10)))
_NO_LIMIT = {None: "no limit"}


def _least_gain_setting(stops: tuple[float, ...]) -> Any:
    help = "A split must lower the whole tree's impurity by at least this much."
    return setting(0.0, "Least gain", help, Number(), control=Control(stops, 0.0))


def _pruning_setting(stops: tuple[float, ...]) -> Any:
    help = "After growing, cut each branch that saves no more impurity than this per extra leaf."
    return setting(0.0, "Pruning α", help, Number(), control=Control(stops, 0.0))


@dataclass(kw_only=True, eq=False, repr=False)
class CART(Estimator):
    """After fitting, `tree_` is the model. It is `grown_tree_` with the `pruned_` nodes cut."""

    max_depth: int | None = setting(
        None,
        "Depth",
        "The most questions asked about any row.",
        Whole(1),
        None,
        control=Control((*range(1, 21), None), 3, names=_NO_LIMIT, prominent=True),
    )
    min_samples_leaf: float = setting(
        1,
        "Leaf size",
        "The fewest rows that a leaf may hold.",
        Whole(1),
        Share("rows"),
        control=Control((1, *_ROW_COUNTS), 7, tiny_start=1, prominent=True),
    )
    min_samples_split: float = setting(
        2,
        "Split size",
        "The fewest rows that a node needs before it may be split.",
        Whole(2),
        Share("rows"),
        control=Control(_ROW_COUNTS, 20, tiny_start=2, prominent=True),
    )
    max_leaf_nodes: int | None = setting(
        None,
        "Most leaves",
        "The splits that gain most are made first, until there are this many leaves.",
        Whole(2),
        None,
        control=Control((*range(2, 9), *_ROW_COUNTS[5:], None), None, names=_NO_LIMIT),
    )
    min_weight_fraction_leaf: float = setting(
        0.0,
        "Leaf share",
        "The smallest share of the total weight that a leaf may hold.",
        Number(0, 0.5),
        control=Control((0.0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5), 0.0),
    )
    min_impurity_decrease: float = _least_gain_setting(_SMALL_NUMBERS)
    ccp_alpha: float = _pruning_setting(_SMALL_NUMBERS)
    max_features: float | str | None = setting(
        None,
        "Columns per split",
        "How many columns, drawn at random, each split may choose from.",
        Whole(1),
        Share("columns"),
        "sqrt",
        "log2",
        None,
        control=menu({None: "All", 0.5: "Half", "sqrt": "The square root", 1: "One"}),
    )
    missing: str = setting(
        "learn", "Gaps", "Each split tries its gaps on both sides and keeps the better.", "learn"
    )
    random_state: Any = seed_setting("Seeds the draw of columns. Nothing else is random.")

    def apply(self, X: Any) -> Ints:
        """Each row's leaf, as an index into `tree_.nodes`."""
        features = self.encode(X)
        return leaves_of(self.tree_, features)

    def get_n_leaves(self) -> int:
        check_is_fitted(self, "tree_")
        return self.tree_.leaf_count

    def get_depth(self) -> int:
        check_is_fitted(self, "tree_")
        return self.tree_.depth

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """The `ccp_alphas` at which branches are cut, and the leaves' total `impurities`."""
        whole = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        path = pruning_path(whole.tree_)
        return Bunch(ccp_alphas=path.alphas, impurities=path.costs)

    def outcomes(self, training: Training, rows: slice | Ints = slice(None)) -> Outcomes:
        """What the split search adds up for these rows."""
        outputs = 1 if training.classes is None else len(training.classes)
        return new_outcomes(training.target[rows], training.weights[rows], self.criterion, outputs)

    def _fit(self, training: Training, settings: dict[str, Any]) -> None:
        rows, weight = training.given_rows, float(training.weights.sum())
        growth = ExactSettings(
            max_depth=int(min(self.max_depth or UNLIMITED, UNLIMITED)),
            max_leaves=int(min(self.max_leaf_nodes or UNLIMITED, UNLIMITED)),
            split_rows=_row_count(self.min_samples_split, rows),
            leaf=LeafLimits(
                _row_count(self.min_samples_leaf, rows),
                float(self.min_weight_fraction_leaf * weight),
            ),
            min_gain=float(self.min_impurity_decrease * weight),
            columns_per_split=_column_count(self.max_features, training.features.shape[1]),
            seed=draw_seed(self.random_state),
        )
        level_counts = training.schema.level_counts
        tree = grow_exact(training.features, level_counts, self.outcomes(training), growth)
        self.growth_, self.grown_tree_, self.tree_ = growth, tree, tree
        self.pruned_ = np.zeros(len(tree), bool)
        if self.ccp_alpha:
            self.pruned_ = pruning_path(tree).mask(self.ccp_alpha)
            self.tree_ = tree.pruned(self.pruned_)

    def _outputs(self, features: Floats) -> Floats:
        return values_of(self.tree_, features)

    def _importances(self) -> Floats:
        return as_shares(self.tree_.gain_by_column(self.n_features_in_))


@dataclass(kw_only=True, eq=False, repr=False)
class CARTClassifier(Classifier, CART):
    """A classification tree. Text columns, categoricals and gaps go in as they are."""

    criterion: str = setting(
        "gini",
        "Impurity",
        "How the mix of classes in a node is measured.",
        "gini",
        "entropy",
        "log_loss",
        control=menu({"gini": "Gini", "entropy": "Entropy"}),
    )
    class_weight: Any = class_weight_setting()


@dataclass(kw_only=True, eq=False, repr=False)
class CARTRegressor(Regressor, CART):
    """A regression tree. Text columns, categoricals and gaps go in as they are."""

    criterion: str = setting(
        "squared_error", "Impurity", "How the spread in a node is measured.", "squared_error"
    )
    min_impurity_decrease: float = _least_gain_setting(_ANY_SCALE)
    ccp_alpha: float = _pruning_setting(_ANY_SCALE)


def _row_count(size: float, rows: int) -> int:
    return int(min(size, UNLIMITED)) if isinstance(size, Integral) else math.ceil(size * rows)


def _column_count(max_features: Any, columns: int) -> int:
    if max_features is None:
        return columns
    if isinstance(max_features, str):
        return max(1, int(math.sqrt(columns) if max_features == "sqrt" else math.log2(columns)))
    if not isinstance(max_features, Integral):
        return max(1, int(max_features * columns))
    if int(max_features) > columns:
        raise InputError(f"max_features is {max_features}, but there are only {columns} columns.")
    return int(max_features)

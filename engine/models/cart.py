"""The CART estimators: binary trees with scikit-learn's settings and rpart's statistics."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import Bunch

from engine.data.training import Training
from engine.errors import InputError
from engine.grow.cart import CARTSplitter
from engine.grow.criteria import CRITERIA, Criterion, CriterionTask, criterion_named
from engine.grow.exact.policy import ExactSettings
from engine.grow.exact.search_state import LeafLimits
from engine.grow.multiway.splitter import Splitter
from engine.grow.tree_builder import UNLIMITED
from engine.models.base import Classifier, Regressor
from engine.models.cross_validation import fold_numbers, fold_trees, summed_errors
from engine.models.library_arguments import Advice, monotone_setting
from engine.models.settings import (
    Control,
    IntegerRange,
    NumberRange,
    Proportion,
    checked_settings,
    class_weight_setting,
    draw_seed,
    menu,
    seed_setting,
    setting,
)
from engine.models.single_tree import ROW_COUNTS, SingleTree, as_limit
from engine.native.arrays import Flags, Floats
from engine.statistics.measures import ErrorMeasure
from engine.tree import cost_complexity, timeline
from engine.tree.routing import NodeRows, all_rows
from engine.tree.structure import StopReason, Tree
from engine.tree.weakest_link import pruning_path

_MISSING_TREATMENTS = {
    "surrogate": "Surrogate splits",
    "next_best": "The next best split",
    "learn": "Learn a side",
    "impute": "Fill them in",
    "spread": "Down both sides",
}
_SMALL_NUMBERS = (0.0, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)
# Squared error is in the target's units, so its thresholds span many powers of ten.
_ANY_SCALE = (0.0, *(10.0**power for power in range(-4, 10)))
SPREAD_HELP = (
    "How the spread in a node is measured. With absolute error a leaf predicts the median, which "
    "outliers do not pull on."
)


def _min_gain_setting(stops: tuple[float, ...]) -> Any:
    help = "A split must lower the whole tree's impurity by at least this much."
    return setting(0.0, "Least gain", help, NumberRange(), control=Control(stops, 0.0))


def criterion_setting(task: CriterionTask, help: str, without: Criterion | None = None) -> Any:
    """Declare `criterion`, which accepts the criteria of the task and defaults to the first."""
    criteria = [one for one in CRITERIA if one.task == task and one is not without]
    names = [name for criterion in criteria for name in (criterion.name, *criterion.aliases)]
    labels = {criterion.name: criterion.label for criterion in criteria if criterion.is_in_menu}
    return setting(names[0], "Impurity", help, *names, control=menu(labels))


def _pruning_setting(stops: tuple[float, ...]) -> Any:
    help = "After growing, cut each branch that saves no more impurity than this per extra leaf."
    return setting(0.0, "Pruning α", help, NumberRange(), control=Control(stops, 0.0))


@dataclass(kw_only=True, eq=False, repr=False)
class CART(SingleTree):
    """A binary tree whose every split is the one that lowers the impurity most."""

    UNPRUNED: ClassVar[dict[str, Any]] = {"ccp_alpha": 0.0, "cp": None}
    _ARGUMENT_ADVICE: ClassVar[Advice] = {
        "splitter": "Leave it out for 'best'. For 'random', write ExtraTreesClassifier or "
        "ExtraTreesRegressor, with n_estimators=1 and max_features=None.",
    }

    min_samples_leaf: float = setting(
        1,
        "Leaf size",
        "The fewest rows that a leaf may hold.",
        IntegerRange(1),
        Proportion("rows"),
        control=Control((1, *ROW_COUNTS), 7, tiny_start=1, prominent=True),
    )
    min_samples_split: float = setting(
        2,
        "Split size",
        "The fewest rows that a node needs before it may be split.",
        IntegerRange(2),
        Proportion("rows"),
        control=Control(ROW_COUNTS, 20, tiny_start=2, prominent=True),
    )
    missing: str = setting(
        "surrogate",
        "Missing values",
        "Where a row goes that has no value for a split. A surrogate is the split on another "
        "column that agrees most; the next best is the one that gains most. Or each split learns "
        "the better side for its missing values, or treats them as the median or commonest value, "
        "or sends a share of the row down each side.",
        *_MISSING_TREATMENTS,
        control=menu(_MISSING_TREATMENTS),
    )
    min_weight_fraction_leaf: float = setting(
        0.0,
        "Leaf share",
        "The smallest share of the total weight that a leaf may hold.",
        NumberRange(0, 0.5),
        control=Control((0.0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5), 0.0),
    )
    min_impurity_decrease: float = _min_gain_setting(_SMALL_NUMBERS)
    ccp_alpha: float = _pruning_setting(_SMALL_NUMBERS)
    cp: float | None = setting(
        None,
        "Pruning by errors",
        "As in rpart: a branch stays only if each split saves more than this share of the root’s "
        "errors.",
        NumberRange(),
        None,
        control=Control((None, *_SMALL_NUMBERS), None, names={None: "off"}),
    )
    max_features: float | str | None = setting(
        None,
        "Columns per split",
        "How many columns, drawn at random, each split may choose from.",
        IntegerRange(1),
        Proportion("columns"),
        "sqrt",
        "log2",
        None,
        control=menu({None: "All", 0.5: "Half", "sqrt": "The square root", 1: "One"}),
    )
    random_state: Any = seed_setting("Seeds the draw of columns. Nothing else is random.")
    monotonic_cst: Any = monotone_setting()

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Return the `ccp_alphas` at which branches are cut, and the leaves' `impurities`.

        The result is that of scikit-learn's method of this name.
        """
        whole = clone(self).set_params(**self.UNPRUNED).fit(X, y, sample_weight)
        path = pruning_path(whole.tree_)
        return Bunch(ccp_alphas=path.alphas, impurities=path.costs)

    def cp_table(self, X: Any, y: Any, sample_weight: Any = None, cv: Any = 10) -> pd.DataFrame:
        """Return rpart's table of cross-validated errors, from the root to this model's `cp`.

        `cv` is a number of stratified folds, or a scikit-learn splitter that tests each row once.
        """
        checked_settings(self)
        model = clone(self).set_params(ccp_alpha=0.0, cp=self.cp or 0.0)
        training = model.prepare(X, y, sample_weight)
        model._check_target(training)

        def grow(part: Training) -> Tree:
            return model.splitter(part).grow(all_rows(len(part.target)))

        tree = grow(training)
        costs = cost_complexity.error_costs(tree)
        root_cost = costs[0] or 1.0

        def alphas_of(grown: Tree) -> Floats:
            share = grown.nodes["weight"][0] / tree.nodes["weight"][0]
            return cost_complexity.alphas_by_errors(grown, model.cp * root_cost * share)

        node_alphas = alphas_of(tree)
        alphas = cost_complexity.alpha_steps(
            np.append(node_alphas[~tree.is_leaf], model.cp * root_cost)
        )
        folds = fold_numbers(training, cv, self.random_state)
        (validated,) = summed_errors(
            training,
            fold_trees(training, folds, grow, [alphas_of], alphas),
            self._criterion.row_costs,
        )
        steps = timeline.pruning(tree, node_alphas, alphas)
        table = {
            "cp": alphas / root_cost,
            "n_splits": steps.leaf_counts - 1,
            "rel_error": steps.over_leaves(costs) / root_cost,
            "xerror": validated.errors / root_cost,
            "xstd": validated.spreads / root_cost,
        }
        return pd.DataFrame(table)[:0:-1].reset_index(drop=True)

    def surrogate_splits(self, node: int = 0) -> pd.DataFrame:
        """Return a node's surrogate splits, in the order in which they are tried."""
        self._check_node(node)
        found = [
            (*self._describe_rule(rule), None if rule.cuts is None else rule.branches[0], *rule[3:])
            for rule in self.tree_.split(node).rules[1:]
        ]
        names = ["column", "thresholds", "groups", "low_child", "agreement", "adjusted"]
        return pd.DataFrame(found, columns=names)

    def shallower(self, depth: int) -> Self | None:
        tree, stops = self.grown_tree_, self.grown_tree_.nodes["stop"]
        is_limited = tree.leaf_count >= as_limit(self.max_leaf_nodes)
        if self.ccp_alpha or self.cp is not None or is_limited or depth > as_limit(self.max_depth):
            return None
        is_last = (tree.nodes["depth"] == depth) & (stops != StopReason.PURE)
        tree = tree.pruned(is_last).with_nodes(
            stop=np.where(is_last, StopReason.MAX_DEPTH, stops)[tree.nodes["depth"] <= depth]
        )
        return self.with_tree(tree).set_params(max_depth=depth)

    def splitter(self, training: Training) -> Splitter:
        rows, weight = training.given_rows, float(training.weights.sum())
        growth = ExactSettings(
            *self._limits(row_count(self.min_samples_split, rows)),
            leaf=LeafLimits(
                row_count(self.min_samples_leaf, rows),
                float(self.min_weight_fraction_leaf * weight),
            ),
            min_gain=float(self.min_impurity_decrease * weight),
            columns_per_split=column_count(self.max_features, training.features.shape[1]),
            seed=draw_seed(self.random_state),
            must_gain=self.cp is not None,
        )
        return CARTSplitter(training, growth, self._criterion, self.missing)

    @property
    def _criterion(self) -> Criterion:
        return criterion_named(self.criterion)

    def grown(self, splitter: Splitter, portion: NodeRows, depth: int = 0) -> tuple[Tree, Flags]:
        """Grow a tree on these rows. Return it, and the nodes that `ccp_alpha` or `cp` cuts.

        The penalties are scaled by the whole table, so a branch that is grown alone is pruned as it
        would be within its tree.
        """
        tree, pruned = super().grown(splitter, portion, depth)
        training = splitter.training
        if self.ccp_alpha:  # as in scikit-learn, 0 prunes nothing
            pruned |= (
                cost_complexity.alphas_by_impurity(tree) <= self.ccp_alpha * training.weights.sum()
            )
        if self.cp is not None:
            floor = self.cp * splitter.criterion.root_cost(training.target, training.weights)
            pruned |= cost_complexity.alphas_by_errors(tree, floor) <= floor
        return tree, pruned


@dataclass(kw_only=True, eq=False, repr=False)
class CARTClassifier(Classifier, CART):
    """A classification tree, grown by CART.

    Text columns, categoricals and missing values need no preparation. A category is split into the
    best two sets of its levels.

    References
    ----------
    Breiman, Friedman, Olshen and Stone, "Classification and Regression Trees", 1984.
    """

    criterion: str = criterion_setting(
        "classification", "How the mix of classes in a node is measured."
    )
    class_weight: Any = class_weight_setting()


@dataclass(kw_only=True, eq=False, repr=False)
class CARTRegressor(Regressor, CART):
    """A regression tree, grown by CART.

    Text columns, categoricals and missing values need no preparation. A category is split into the
    best two sets of its levels.

    References
    ----------
    Breiman, Friedman, Olshen and Stone, "Classification and Regression Trees", 1984.
    """

    criterion: str = criterion_setting("regression", SPREAD_HELP)
    quantile: float = setting(
        0.5,
        "Quantile",
        "The one that the leaves predict, with `criterion='quantile'`.",
        NumberRange(0, 1, above=True, below=True),
    )
    min_impurity_decrease: float = _min_gain_setting(_ANY_SCALE)
    ccp_alpha: float = _pruning_setting(_ANY_SCALE)

    @property
    def _criterion(self) -> Criterion:
        return criterion_named(self.criterion, self.quantile)

    @property
    def _measure(self) -> ErrorMeasure:
        return self._criterion.measure


def row_count(size: float, rows: int) -> int:
    """Return a size setting as rows. A float is a share of all the rows."""
    return int(min(size, UNLIMITED)) if isinstance(size, Integral) else math.ceil(size * rows)


def column_count(max_features: Any, columns: int) -> int:
    """Return how many of the columns `max_features` lets each split draw."""
    if max_features is None:
        return columns
    if isinstance(max_features, str):
        return max(1, int(math.sqrt(columns) if max_features == "sqrt" else math.log2(columns)))
    if not isinstance(max_features, Integral):
        return max(1, int(max_features * columns))
    if int(max_features) > columns:
        raise InputError(f"max_features is {max_features}, but there are only {columns} columns.")
    return int(max_features)

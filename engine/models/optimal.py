"""The optimal tree estimators, which search whole trees where CART picks one split at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from engine import progress
from engine.data.reading.notes import quote
from engine.data.training import Training
from engine.errors import InputError
from engine.grow.multiway.splitter import Splitter
from engine.grow.optimal.alternatives import good_trees
from engine.grow.optimal.finishing import finished_tree
from engine.grow.optimal.rows import Node, SearchLoss, SearchRows
from engine.grow.optimal.search import (
    EXACT_DEPTH,
    SearchLimits,
    SearchReport,
    TreeSearch,
    search_columns,
)
from engine.models.base import Classifier, Regressor
from engine.models.cart import CART, CARTClassifier, CARTRegressor, row_count
from engine.models.settings import (
    Control,
    IntegerRange,
    NumberRange,
    class_weight_setting,
    menu,
    setting,
    setting_from,
)
from engine.models.single_tree import SingleTree, as_limit
from engine.native.arrays import Flags, Ints
from engine.tree.routing import NodeRows, all_rows
from engine.tree.structure import Tree

MAX_DEPTH = 8
DEFAULT_TOLERANCE = 0.03
_DEFAULT_STEPS = 6 * 10**9
_LESS_LOSS: dict[SearchLoss, str] = {
    "errors": "fewer errors",
    "brier": "a lower Brier score",
    "squared_error": "less squared error",
}

Model = TypeVar("Model", bound="OptimalTree")


@dataclass(kw_only=True, eq=False, repr=False)
class OptimalTree(SingleTree):
    """A binary tree with the least training loss within a depth and a number of leaves.

    Attributes
    ----------
    search_ : SearchReport
        Whether the search `is_finished` and `has_all_cuts`, and the `columns` and `steps` that it
        used. `remark()` puts that in words. A tree that has been edited or pruned lacks it.
    """

    OVERGROWN: ClassVar[dict[str, Any]] = {}

    max_depth: int = setting(
        3,
        "Depth",
        f"The most splits on the way from the root to a leaf. The search is exact up to "
        f"{EXACT_DEPTH}. A deeper tree uses it to look ahead from each node.",
        IntegerRange(1, MAX_DEPTH),
        control=Control((1, 2, 3, 4, 5), 3, prominent=True),
    )
    max_leaf_nodes: int | None = setting(
        None,
        "Most leaves",
        "The search is for the best tree with at most this many.",
        IntegerRange(2),
        None,
        control=Control(
            (*range(2, 9), 10, 15, 20, None), None, names={None: "no limit"}, prominent=True
        ),
    )
    min_samples_leaf: float = setting_from(CART, "min_samples_leaf")
    max_cuts: int | None = setting(
        32,
        "Cuts per column",
        "The search tries this many thresholds of each column, at its quantiles, and then refines "
        "the best trees on the rows. With all of them it finds the true optimum, but slowly.",
        IntegerRange(1),
        None,
        control=Control((8, 16, 32, 64, 128, None), 32, names={None: "all"}),
    )
    max_steps: int | None = setting(
        _DEFAULT_STEPS,
        "Budget",
        "The search keeps its best tree so far after this many steps, each about one addition. "
        "They are not seconds, so the result is the same on any machine.",
        IntegerRange(1),
        None,
        control=Control(
            (10**9, _DEFAULT_STEPS, 3 * 10**10),
            _DEFAULT_STEPS,
            names={10**9: "small", _DEFAULT_STEPS: "usual", 3 * 10**10: "large"},
        ),
    )

    def alternatives(
        self,
        X: Any,
        y: Any,
        n: int = 8,
        *,
        sample_weight: Any = None,
        tolerance: float = DEFAULT_TOLERANCE,
        without: Sequence[str] = (),
        using: str | None = None,
    ) -> list[Self]:
        """Return trees that are nearly as good as the best, each on a different set of columns.

        Parameters
        ----------
        X, y, sample_weight
            The rows that the model was fitted to.
        n : int, default=8
            The most trees to return.
        tolerance : float, default=0.03
            How much more than the best a tree may lose, as a share of the loss without any split.
        without : sequence of str, default=()
            Columns that no tree may use.
        using : str, optional
            A column that every tree must use.

        Returns
        -------
        trees : list of fitted trees
            The best by training loss is first. The list is empty if no split lowers that loss.
        """
        training = self._prepare_again(X, y, sample_weight, "Alternatives")
        if not (IntegerRange(1).admits(n) and NumberRange().admits(tolerance)):
            raise InputError(f"n must be {IntegerRange(1)}, and tolerance {NumberRange()}.")
        return alternatives_on(self, training, n, tolerance, without, using)

    def remark(self) -> str:
        """Say what the search has proved, and over which cuts.

        The first sentence is true without the others, so that it can be shown alone.
        """
        if not (report := getattr(self, "search_", None)):
            return ""
        proof, searched = self._proof(report), len(report.columns)
        if searched == self.n_features_in_:
            return proof
        return (
            f"The table is too wide for the budget, so only the {searched:,} most promising of its "
            f"{self.n_features_in_:,} columns were searched. {proof}"
        )

    def _proof(self, report: SearchReport) -> str:
        limits = self._search_limits(0)
        if not report.is_finished:
            return "Not proved best: the budget ran out, and this is the best tree so far."
        if min(limits.depth, limits.leaves - 1) > EXACT_DEPTH:
            return f"Not proved best: beyond depth {EXACT_DEPTH} the search only looks ahead."
        less = _LESS_LOSS[search_loss_of(self)]
        if report.has_all_cuts:
            return (
                f"Proved: no tree within these limits has {less} in training. "
                "The search tried every possible cut."
            )
        proof = f"Proved: with these limits and the cuts tried, no tree has {less} in training."
        if self.max_cuts is None:
            return (
                f"{proof} The search tried every threshold, and a large category’s levels in one "
                "order."
            )
        return (
            f"{proof} The search tried up to {self.max_cuts:,} thresholds or groupings of each "
            "column. The thresholds were then refined on the rows."
        )

    def splitter(self, training: Training) -> Splitter:
        return greedy_model(self).splitter(training)

    def grown(self, splitter: Splitter, portion: NodeRows, depth: int = 0) -> tuple[Tree, Flags]:
        tree = self._search(splitter.training, portion, depth)[0]
        return tree, np.zeros(len(tree), bool)

    def _fit(self, training: Training, settings: dict[str, Any]) -> None:
        tree, self.search_ = self._search(training, all_rows(len(training.target)), 0)
        self._set_tree(tree)

    def _search_limits(self, depth: int) -> SearchLimits:
        """Return the limits for a tree whose root lies at this depth."""
        levels = max(min(as_limit(self.max_depth), MAX_DEPTH) - depth, 0)
        leaves = min(as_limit(self.max_leaf_nodes), 2**levels)
        return SearchLimits(levels, leaves, self.max_cuts, self.max_steps or math.inf)

    def _search_rows(self, training: Training, portion: NodeRows) -> SearchRows:
        rows = (
            training if len(portion.rows) == len(training.target) else training.only(portion.rows)
        )
        least = row_count(self.min_samples_leaf, training.given_rows)
        return SearchRows(
            rows.features,
            rows.schema.level_counts,
            rows.target,
            rows.weights,
            rows.outputs,
            search_loss_of(self),
            least,
        )

    def _search(
        self, training: Training, portion: NodeRows, depth: int
    ) -> tuple[Tree, SearchReport]:
        """Search for the best tree on these rows, below a node at this depth."""
        table, limits = self._search_rows(training, portion), self._search_limits(depth)

        @cache
        def from_root(depth: int, leaves: int) -> Node | None:
            return grow_greedy(table.all, depth, leaves)

        def grow_greedy(rows: Ints, depth: int, leaves: int) -> Node | None:
            cart = greedy_model(self).set_params(max_depth=depth, max_leaf_nodes=leaves)
            with progress.portion(0, 0):
                return table.as_node(
                    cart.splitter(training).grow(NodeRows(portion.rows[rows], portion.shares[rows]))
                )

        def greedy(rows: Ints, depth: int, leaves: int) -> Node | None:
            return (
                from_root(depth, leaves) if rows is table.all else grow_greedy(rows, depth, leaves)
            )

        if not limits.depth:
            return finished_tree(table, None, 0), SearchReport(True, True, (), 0)
        start = from_root(min(limits.depth, EXACT_DEPTH), limits.leaves)
        search = TreeSearch(table, limits, search_columns(table, limits, start))
        return finished_tree(table, search.best_tree(greedy), limits.depth), search.report


@dataclass(kw_only=True, eq=False, repr=False)
class OptimalTreeClassifier(Classifier, OptimalTree):
    """The small classification tree with the fewest training errors, or the least Brier score.

    CART takes the best next split, and can miss a pair of splits that only help together. This
    searches whole trees. It starts from CART's tree, and is never worse than that in training.
    """

    loss: SearchLoss = setting(
        "errors",
        "Loss",
        "Counting errors ignores a rare class unless it is the majority somewhere. The Brier score "
        "rewards any segment whose rate differs.",
        "errors",
        "brier",
        control=replace(
            menu({"errors": "Errors", "brier": "Brier score"}, True), rare_start="brier"
        ),
    )
    class_weight: Any = class_weight_setting()


@dataclass(kw_only=True, eq=False, repr=False)
class OptimalTreeRegressor(Regressor, OptimalTree):
    """The small regression tree with the least squared error in training.

    CART takes the best next split, and can miss a pair of splits that only help together. This
    searches whole trees. It starts from CART's tree, and is never worse than that in training.
    """


def search_loss_of(model: OptimalTree) -> SearchLoss:
    """Return the name of the loss that the model's search lowers."""
    return model.loss if isinstance(model, OptimalTreeClassifier) else "squared_error"


def greedy_model(model: OptimalTree) -> CART:
    """Return the unfitted CART tree with the same limits, from which the search starts."""
    kind = CARTClassifier if isinstance(model, Classifier) else CARTRegressor
    names = "max_depth", "max_leaf_nodes", "min_samples_leaf", "class_weight"
    shared = {name: value for name, value in model.get_params().items() if name in names}
    return kind(**shared, missing="learn", random_state=0)


def alternatives_on(
    model: Model,
    training: Training,
    count: int,
    tolerance: float,
    without: Sequence[str],
    using: str | None,
) -> list[Model]:
    """Do as `model.alternatives` does, on rows that are already encoded and weighted."""
    names = [column.name for column in model.schema_.columns]
    without = [without] if isinstance(without, str) else without
    if unknown := [name for name in (*without, using) if name not in (*names, None)]:
        raise InputError(f"The model has no column {quote(str(unknown[0]))}.")
    if using in without or {*without} == {*names}:
        raise InputError("Leave some column to use, and do not both ban and require one.")
    banned = [names.index(name) for name in without]
    required = None if using is None else names.index(using)
    table = model._search_rows(training, all_rows(len(training.target)))
    limits = model._search_limits(0)
    known = table.as_node(model.tree_) if hasattr(model, "search_") else None
    columns = search_columns(table, limits, known, banned, required)
    trees = good_trees(table, limits, columns, known, count, tolerance, required)
    return [model.with_tree(finished_tree(table, tree, limits.depth)) for tree in trees]

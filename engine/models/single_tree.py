"""The base class of the single trees, whichever algorithm grows them."""

from copy import copy
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from engine.data.training import Training
from engine.errors import InputError
from engine.grow.multiway.splitter import GrowthLimits, SplitCandidate, Splitter
from engine.grow.tree_builder import UNLIMITED
from engine.models.base import ATTACHED_TO_FIT, Estimator
from engine.models.formula import Formula, FormulaTree
from engine.models.settings import Control, IntegerRange, setting
from engine.native.arrays import Flags, Floats, Ints, as_shares
from engine.tree.routing import (
    NodeRows,
    all_rows,
    assign_leaves,
    leaves_of,
    rows_at_node,
    values_of,
)
from engine.tree.structure import NO_ANSWER, Rule, Tree

ROW_COUNTS = (2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 75, 100, 200, 500, 1000)
DEPTHS = (*range(1, 21), None)
_NO_LIMIT = {None: "no limit"}


def depth_setting(start: int | None) -> Any:
    """Declare `max_depth`, with the app's slider starting at `start`."""
    return setting(
        None,
        "Depth",
        "The most splits on the way from the root to a leaf.",
        IntegerRange(1),
        None,
        control=Control(DEPTHS, start, names=_NO_LIMIT, prominent=True),
    )


def as_limit(limit: int | None) -> int:
    """Return a limit as kernels take it, with None as UNLIMITED."""
    return int(min(limit or UNLIMITED, UNLIMITED))


@dataclass(kw_only=True, eq=False, repr=False)
class SingleTree(Estimator):
    """One decision tree. A subclass supplies its algorithm through `splitter`.

    Attributes
    ----------
    tree_ : Tree
        The tree that predicts: `grown_tree_` with the `pruned_` nodes made leaves.
    grown_tree_ : Tree
        The tree as it was grown, before pruning.
    pruned_ : ndarray of bool
        For each node of `grown_tree_`, whether pruning makes it a leaf.
    """

    # The settings that switch the algorithm's own pruning off.
    UNPRUNED: ClassVar[dict[str, Any]] = {}
    # Those that make the tree as large as it can usefully be, before it is pruned.
    OVERGROWN: ClassVar[dict[str, Any]] = {"max_depth": None}

    max_depth: int | None = depth_setting(3)
    max_leaf_nodes: int | None = setting(
        None,
        "Most leaves",
        "The splits that gain most are made first, as long as this many leaves allow.",
        IntegerRange(2),
        None,
        control=Control((*range(2, 9), *ROW_COUNTS[5:], None), None, names=_NO_LIMIT),
    )

    def apply(self, X: Any) -> Ints:
        """Return each row's leaf, as an index into `tree_.nodes`.

        A row that is spread over several leaves gets the one that holds most of it.
        """
        features = self.encode(X)
        return leaves_of(self.tree_, features)

    def decision_path(self, X: Any) -> sparse.csr_matrix:
        """Return a matrix of the shape (rows, nodes), with 1 at each node that a row passes.

        Nodes are numbered as in `apply`. A row that is spread passes the nodes of all its paths.
        """
        features = self.encode(X)
        return node_indicator(self.tree_, features)

    def get_n_leaves(self) -> int:
        """Return the number of leaves, after pruning."""
        check_is_fitted(self, "tree_")
        return self.tree_.leaf_count

    def get_depth(self) -> int:
        """Return the most splits on any path from the root to a leaf, after pruning."""
        check_is_fitted(self, "tree_")
        return self.tree_.depth

    def rival_splits(
        self, X: Any, y: Any, sample_weight: Any = None, node: int = 0
    ) -> pd.DataFrame:
        """Return each column's best split at a node of `tree_`, the best first.

        `X`, `y` and `sample_weight` must be those that the model was fitted to. The `score` is what
        the algorithm ranks splits by, and a split that is not `eligible` could not have been
        chosen.
        """
        self._check_node(node)
        training = self._prepare_again(X, y, sample_weight, "Rival splits")
        splitter = self.splitter(training)
        portion = rows_at_node(self.tree_, assign_leaves(self.tree_, training.features), node)
        candidates = (
            rank_candidates(splitter.candidates(splitter.samples(portion)))
            if len(portion.rows)
            else []
        )
        found = [
            (*self._describe_rule(candidate.rule), candidate.score, candidate.is_eligible)
            for candidate in candidates
        ]
        return pd.DataFrame(found, columns=["column", "thresholds", "groups", "score", "eligible"])

    def _check_node(self, node: int) -> None:
        check_is_fitted(self, "tree_")
        if not IntegerRange(0, len(self.tree_) - 1).admits(node):
            raise InputError(f"node must be {IntegerRange(0, len(self.tree_) - 1)}, not {node!r}.")

    def _describe_rule(self, rule: Rule) -> tuple[str, Any, Any]:
        """Return a rule's column name, and its thresholds or its groups of levels."""
        column = self.schema_.columns[rule.column]
        if not column.levels:
            return column.name, rule.cuts, None
        sides = rule.answers_by_level(len(column.levels))
        names = np.array(column.levels, object)
        groups = [tuple(names[sides == side]) for side in np.unique(sides[sides != NO_ANSWER])]
        return column.name, None, tuple(groups)

    def splitter(self, training: Training) -> Splitter:
        """Return the algorithm with these settings, ready to search these rows."""
        raise NotImplementedError

    def remark(self) -> str:
        """Return a sentence on what the fit did that a reader would not expect, or ""."""
        return ""

    def grown(self, splitter: Splitter, portion: NodeRows, depth: int = 0) -> tuple[Tree, Flags]:
        """Grow a tree on these rows. Return it, and the nodes that its own pruning cuts."""
        tree = splitter.grow(portion, depth)
        return tree, np.zeros(len(tree), bool)

    def with_tree(self, tree: Tree, pruned: Flags | None = None) -> Self:
        """Return a copy of the model with another tree, such as one edited by hand.

        `pruned` marks the nodes that are made leaves. By default there are none.
        """
        model = copy(self)
        model._set_tree(tree, pruned)
        model._forget("search_", *ATTACHED_TO_FIT)
        return model

    def shallower(self, depth: int) -> Self | None:
        """Return the model as if fitted with this smaller `max_depth`, without refitting.

        Returns None unless cutting the tree gives exactly that model.
        """
        return None

    def _limits(self, split_rows: int = 0) -> GrowthLimits:
        return GrowthLimits(as_limit(self.max_depth), as_limit(self.max_leaf_nodes), split_rows)

    def _set_tree(self, tree: Tree, pruned: Flags | None = None) -> None:
        """Make this tree, with any `pruned` nodes cut, the fitted model."""
        pruned = np.zeros(len(tree), bool) if pruned is None else pruned
        self.grown_tree_, self.pruned_ = tree, pruned
        self.tree_ = tree.pruned(pruned) if pruned.any() else tree

    def _fit(self, training: Training, settings: dict[str, Any]) -> None:
        self._set_tree(*self.grown(self.splitter(training), all_rows(len(training.target))))

    def outputs(self, features: Floats) -> Floats:
        return values_of(self.tree_, features)

    def _formula(self) -> Formula:
        return Formula(np.zeros(self.tree_.value.shape[1]), (FormulaTree(self.tree_),))

    def _repr_html_(self) -> str:
        """Show a fitted tree in a notebook as the interactive canvas."""
        if not hasattr(self, "tree_"):
            return estimator_html_repr(self)
        from engine.export.report import notebook_frame  # imported late: a higher layer

        return notebook_frame(self)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def _importances(self) -> Floats:
        return as_shares(self.tree_.credit_by_column(self.n_features_in_))


def node_indicator(tree: Tree, features: Floats) -> sparse.csr_matrix:
    """Return 1 for each pair of an encoded row and a node that it passes."""
    levels = assign_leaves(tree, features).upwards(tree)
    rows, nodes, _ = map(np.concatenate, zip(*levels, strict=True))
    visits = sparse.csr_matrix((np.ones(len(rows)), (rows, nodes)), (len(features), len(tree)))
    return (visits > 0).astype(np.int64)  # the parts of a spread row meet again higher up


def rank_candidates(candidates: list[SplitCandidate]) -> list[SplitCandidate]:
    """Sort splits by their score, with those that are eligible first."""
    return sorted(
        candidates,
        key=lambda candidate: (not candidate.is_eligible, -float(f"{candidate.score:.11g}")),
    )

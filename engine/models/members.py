"""What ensembles of exact trees share: CART's settings, seeds, and growing on presorted columns."""

from copy import copy
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from engine import progress
from engine.data.training import Training
from engine.grow.cart import KERNEL_TREATMENTS, CARTSplitter
from engine.grow.sorted_columns import cached_sorted_columns
from engine.models.base import Estimator
from engine.models.cart import CART, CARTRegressor
from engine.models.settings import draw_seed, setting_from
from engine.models.single_tree import SingleTree
from engine.native.arrays import Floats, Ints
from engine.tree.routing import NodeRows
from engine.tree.structure import Tree

TreeModel = TypeVar("TreeModel", bound=SingleTree)


def missing_setting() -> Any:
    """Declare `missing` for an ensemble. The app offers only the fast treatments."""

    return setting_from(CART, "missing", "learn", stops=KERNEL_TREATMENTS, start="learn")


@dataclass(kw_only=True, eq=False, repr=False)
class TreeSettings:
    """CART's settings, for an ensemble to hand on to its trees."""

    max_depth: int | None = setting_from(CART, "max_depth", start=None)
    min_samples_leaf: float = setting_from(CART, "min_samples_leaf", start=1, prominent=False)
    min_samples_split: float = setting_from(CART, "min_samples_split", start=2, prominent=False)
    max_leaf_nodes: int | None = setting_from(CART, "max_leaf_nodes")
    max_features: float | str | None = setting_from(CART, "max_features")
    missing: str = missing_setting()
    min_weight_fraction_leaf: float = setting_from(CART, "min_weight_fraction_leaf")
    min_impurity_decrease: float = setting_from(CART, "min_impurity_decrease")
    ccp_alpha: float = setting_from(CART, "ccp_alpha")
    cp: float | None = setting_from(CART, "cp")
    monotonic_cst: Any = setting_from(CART, "monotonic_cst")

    def _template(self, kind: type[CART] = CARTRegressor, **more: Any) -> CART:
        """Return an unfitted tree with these settings."""
        return kind(**{f.name: getattr(self, f.name) for f in fields(TreeSettings)}, **more)


def member_seed(seed: int, number: int) -> int:
    """Return the `random_state` of an ensemble's tree."""
    return int(np.random.SeedSequence([seed, number]).generate_state(1)[0])


def column_seed(seed: int, number: int) -> int:
    """Return the key from which that tree's splits draw their columns."""
    return draw_seed(member_seed(seed, number))


def draw_counts(
    generator: np.random.Generator, size: int, rows: int, probabilities: Floats | None
) -> Ints:
    """Return how often each row comes up in `size` draws with replacement."""
    if probabilities is None:
        return np.bincount(generator.integers(rows, size=size), minlength=rows)
    return generator.multinomial(size, probabilities / probabilities.sum())


class PresortedGrower:
    """Grows many trees on one table, whose columns it sorts once. Threads may share it.

    `random_ties` and `random_cuts` are passed on to a CART template: see `ExactSettings`.
    """

    def __init__(
        self,
        template: SingleTree,
        training: Training,
        random_ties: bool = False,
        random_cuts: bool = False,
    ) -> None:
        self._template = template
        self._random_ties, self._random_cuts = random_ties, random_cuts
        self._training = training.with_cache()
        with progress.portion(0, 0):
            cached_sorted_columns(self._training)

    def grow(self, seed: int, weights: Floats, **changes: Any) -> Tree:
        """Grow a tree on the rows that have weight. `changes` replace fields of `Training`."""
        model = copy(self._template)
        model.random_state = seed
        splitter = model.splitter(replace(self._training, weights=weights, **changes))
        if isinstance(splitter, CARTSplitter):
            splitter.settings = splitter.settings._replace(
                random_ties=self._random_ties, random_cuts=self._random_cuts or None
            )
        rows = np.flatnonzero(weights)
        tree, pruned = model.grown(splitter, NodeRows(rows, np.ones(len(rows))))
        return tree.pruned(pruned) if pruned.any() else tree


def as_estimator(
    template: TreeModel, tree: Tree, ensemble: Estimator, classes: NDArray[Any] | None = None
) -> TreeModel:
    """Return one of an ensemble's trees as a fitted model of its own."""
    model = template.with_tree(tree)
    return model.knowing(ensemble.schema_, classes)

"""Growing many trees on one table, each with its own weights or target."""

from copy import copy
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from engine import progress
from engine.data.training import Training
from engine.grow.cart import CARTSplitter
from engine.grow.sorted_columns import cached_sorted_columns
from engine.models.base import draw_seed
from engine.models.cart import CART, CARTRegressor
from engine.models.settings import setting_from
from engine.models.single_tree import SingleTree
from engine.native.arrays import Floats, Ints
from engine.tree.routing import NodeRows
from engine.tree.structure import Tree


def missing_setting() -> Any:
    """The app offers the treatments that grow a whole tree in one kernel."""
    stops = ("learn", "surrogate", "impute")
    return setting_from(CART, "missing", "learn", stops=stops, start="learn")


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

    def _template(self, kind: type[CART] = CARTRegressor, **more: Any) -> CART:
        return kind(**{f.name: getattr(self, f.name) for f in fields(TreeSettings)}, **more)


def member_seed(seed: int, number: int) -> int:
    return int(np.random.SeedSequence([seed, number]).generate_state(1)[0])


def column_seed(seed: int, number: int) -> int:
    """The key from which that member's splits draw their columns."""
    return draw_seed(member_seed(seed, number))


def draw_counts(
    generator: np.random.Generator, size: int, rows: int, chances: Floats | None
) -> Ints:
    """How often each row comes up in `size` draws with replacement."""
    if chances is None:
        return np.bincount(generator.integers(rows, size=size), minlength=rows)
    return generator.multinomial(size, chances / chances.sum())


class PresortedGrower:
    """Sorts the columns once. Several threads may grow trees at the same time."""

    def __init__(self, template: SingleTree, training: Training, fair_ties: bool = False) -> None:
        self._template, self._fair_ties = template, fair_ties
        self._training = training.with_cache()
        with progress.portion(0, 0):
            cached_sorted_columns(self._training)

    def grow(self, seed: int, weights: Floats, **changes: Any) -> Tree:
        """On the rows that have any weight. `changes` are to them, such as a target."""
        model: Any = copy(self._template)
        model.random_state = seed
        splitter = model.splitter(replace(self._training, weights=weights, **changes))
        if self._fair_ties and isinstance(splitter, CARTSplitter):
            splitter.settings = splitter.settings._replace(fair_ties=True)
        rows = np.flatnonzero(weights)
        tree, pruned = model.grown(splitter, NodeRows(rows, np.ones(len(rows))))
        return tree.pruned(pruned) if pruned.any() else tree


def as_estimator(template: SingleTree, tree: Tree, ensemble: Any, classes: Any = None) -> Any:
    """One of the ensemble's trees as a fitted model of its own."""
    model = template.with_tree(tree, np.zeros(len(tree), bool))
    return model.knowing(ensemble.schema_, classes)

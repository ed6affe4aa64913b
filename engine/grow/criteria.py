"""The split criteria: how a node's impurity is measured, and what a leaf predicts.

A criterion is a record in `CRITERIA` with its compiled functions. The `criterion` setting, both
growers, the ensembles and the inspector's arithmetic all read that table, so a new criterion
needs no change outside this file.

A split's gain is the fall in cost, where a node's cost is its weight times its impurity. The split
search needs something different for each of three kinds:

- A `ClassCriterion` needs the weight of each class, and a leaf predicts the classes' shares.
- A `MeanCriterion` needs the sum of the target, and a leaf predicts the mean.
- A `QuantileCriterion` needs the targets in order, and a leaf predicts a quantile.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from scipy.special import entr

from engine.grow.running_quantile import RunningQuantile, new_running_quantile
from engine.native.arrays import Floats, all_whole
from engine.native.jit import inline, switch
from engine.statistics.measures import ERROR_RATE, POISSON_DEVIANCE, RMSE, ErrorMeasure, PinballLoss

CriterionTask = Literal["classification", "regression"]


class Targets(NamedTuple):
    """The rows' targets and weights, and the criterion, as kernels take them."""

    pairs: Floats  # (rows, 2): the target or class number, and the weight, fetched together
    criterion: int  # its place in `CRITERIA`
    has_classes: bool
    outputs: int  # the number of classes, or 1 for a numeric target
    by_mean: bool  # whether the search keeps one sum of the target, rather than one per class
    variance_factor: float  # impurity over the target's variance, or 0 if that is no constant
    count_entropy: Floats  # n log2 n for each whole n; empty unless the weights are counts
    needs_positive_mean: bool  # whether a split may not make a leaf of only zeros
    # None unless a leaf predicts a quantile. numba drops a branch that tests an argument for None,
    # so the other criteria do not wait for that search to be compiled.
    quantile: RunningQuantile | None


@dataclass(frozen=True, kw_only=True)
class Criterion:
    """What every criterion states."""

    task: ClassVar[CriterionTask]

    name: str  # the value of the `criterion` setting
    label: str  # its name on screen
    aliases: tuple[str, ...] = ()
    # Set where the impurity is this multiple of the target's variance (for a class criterion, of
    # two classes coded 0 and 1). The search then takes a faster path to the same gains.
    variance_factor: float = 0.0
    # The errors that rpart's `cp` and its cross-validation count are `scale` times this measure's.
    measure: ErrorMeasure = ERROR_RATE
    scale: float = 1.0
    is_in_menu: bool = True  # otherwise the app chooses it by the kind of target

    @property
    def settings(self) -> dict[str, Any]:
        """The settings of a CART model that ask for this criterion."""
        return {"criterion": self.name}

    def row_costs(self, outputs: Floats, target: Floats) -> Floats:
        """Return what each row's prediction gets wrong."""
        return self.scale * self.measure.row_errors(outputs, target)

    def root_cost(self, target: Floats, weights: Floats) -> float:
        """Return what a tree without splits gets wrong, of which rpart's `cp` is a share."""
        constant = self.measure.best_constant(target, weights)
        return self.scale * float(weights @ self.measure.errors(constant, target))


@dataclass(frozen=True, kw_only=True)
class ClassCriterion(Criterion):
    """A criterion for classes, whose cost follows from a sum of one term per class.

    `term`, `purity` and `cost` are `inline` functions, since they run inside the search.
    """

    task: ClassVar[CriterionTask] = "classification"

    term: Callable[[Targets, float], float]  # of one class's weight; 0 for no weight
    # From the sum of the terms and the node's weight: minus the cost, apart from any amount that
    # cancels between a parent and its children. It must rise with the sum.
    purity: Callable[[Targets, float, float], float]
    cost: Callable[[float, float], float]  # from the purity and the node's weight
    impurity: Callable[[Floats], Floats]  # of each row of class shares, in NumPy
    # How the inspector writes the impurity out: a start, and then this for each class's share.
    written_start: str = ""
    written_term: str

    def root_cost(self, target: Floats, weights: Floats) -> float:
        return float(weights.sum() - np.bincount(target.astype(np.int64), weights).max())

    def written_out(self, shares: list[str]) -> str:
        """Return the formula of the impurity with these shares in it, such as "1 − (2/3)² …"."""
        return " ".join([self.written_start, *map(self.written_term.format, shares)]).strip()


@dataclass(frozen=True, kw_only=True)
class MeanCriterion(Criterion):
    """A criterion for a numeric target, whose impurity is the rows' average deviance.

    `deviance(residual, mean)` is the loss of predicting `mean` for the target `mean + residual`.
    It must be a loss that the mean minimises (a Bregman divergence), as the squared error and
    the Poisson deviance are. A split's gain is then the deviance of its children's means from
    the parent's. The function is `inline`.
    """

    task: ClassVar[CriterionTask] = "regression"

    deviance: Callable[[float, float], float]
    needs_positive_mean: bool = False


@dataclass(frozen=True, kw_only=True)
class QuantileCriterion(Criterion):
    """A criterion for a numeric target, whose impurity is `scale` times the mean pinball loss."""

    task: ClassVar[CriterionTask] = "regression"

    measure: PinballLoss

    @property
    def settings(self) -> dict[str, Any]:
        return {"criterion": self.name, "quantile": self.measure.quantile}


@inline
def _squared_error(residual: float, mean: float) -> float:
    return residual * residual


SQUARED_ERROR = MeanCriterion(
    name="squared_error",
    label="Squared error",
    measure=RMSE,
    deviance=_squared_error,
    variance_factor=1.0,
)


@inline
def _half_poisson_deviance(residual: float, mean: float) -> float:
    if mean <= 0 or residual <= -mean:
        return -residual
    return (mean + residual) * np.log1p(residual / mean) - residual


# As in scikit-learn, the impurity is half the deviance, and no leaf may predict 0.
POISSON = MeanCriterion(
    name="poisson",
    label="Half the Poisson deviance",
    measure=POISSON_DEVIANCE,
    scale=0.5,
    is_in_menu=False,
    deviance=_half_poisson_deviance,
    needs_positive_mean=True,
)
ABSOLUTE_ERROR = QuantileCriterion(
    name="absolute_error", label="Absolute error", measure=PinballLoss(0.5), scale=2.0
)
QUANTILE = QuantileCriterion(
    name="quantile", label="Pinball loss", measure=PinballLoss(0.5), is_in_menu=False
)


@inline
def _gini_term(targets: Targets, weight: float) -> float:
    return weight * weight


@inline
def _gini_purity(targets: Targets, terms: float, weight: float) -> float:
    return terms / weight


@inline
def _gini_cost(purity: float, weight: float) -> float:
    return weight - purity


GINI = ClassCriterion(
    name="gini",
    label="Gini",
    term=_gini_term,
    purity=_gini_purity,
    cost=_gini_cost,
    impurity=lambda shares: 1 - (shares**2).sum(axis=-1),
    written_start="1",
    written_term="− ({})²",
    variance_factor=2.0,
)


@inline
def _entropy_term(targets: Targets, weight: float) -> float:
    if len(targets.count_entropy):
        return targets.count_entropy[np.uint32(weight)]
    return weight * np.log2(weight) if weight > 0 else 0.0


@inline
def _entropy_purity(targets: Targets, terms: float, weight: float) -> float:
    return terms - _entropy_term(targets, weight)


@inline
def _entropy_cost(purity: float, weight: float) -> float:
    return -purity


ENTROPY = ClassCriterion(
    name="entropy",
    label="Entropy",
    aliases=("log_loss",),
    term=_entropy_term,
    purity=_entropy_purity,
    cost=_entropy_cost,
    impurity=lambda shares: entr(shares).sum(axis=-1) / np.log(2),
    written_term="− {0} log₂ {0}",
)

# The first criterion of each task is its default.
CRITERIA: tuple[Criterion, ...] = (SQUARED_ERROR, GINI, ENTROPY, ABSOLUTE_ERROR, POISSON, QUANTILE)


def criterion_named(name: str, quantile: float = 0.5) -> Criterion:
    """Return the criterion that valid `criterion` and `quantile` settings describe."""
    if name == QUANTILE.name:
        return replace(QUANTILE, measure=PinballLoss(float(quantile)))
    return {key: one for one in CRITERIA for key in (one.name, *one.aliases)}[name]


def new_targets(target: Floats, weights: Floats, criterion: Criterion, outputs: int) -> Targets:
    """Pack the rows' targets and weights for the search."""
    has_classes = criterion.task == "classification"
    variance_factor = criterion.variance_factor if outputs == 2 or not has_classes else 0.0
    # Looking a logarithm up is several times faster than computing it.
    are_counts = criterion is ENTROPY and weights.sum() <= len(target) and all_whole(weights)
    counts = np.arange(len(target) + 1.0 if are_counts else 0.0)
    quantile = None
    if isinstance(criterion, QuantileCriterion):
        quantile = new_running_quantile(criterion.measure.quantile, criterion.scale, len(target))
    return Targets(
        pairs=np.column_stack([target, weights]),
        criterion=[one.name for one in CRITERIA].index(criterion.name),
        has_classes=has_classes,
        outputs=outputs,
        by_mean=bool(variance_factor) or not has_classes,
        variance_factor=float(variance_factor),
        count_entropy=counts * np.log2(np.maximum(counts, 1)),
        needs_positive_mean=isinstance(criterion, MeanCriterion) and criterion.needs_positive_mean,
        quantile=quantile,
    )


def _for_kernels(function: str) -> Callable[..., float]:
    """Return a helper `(targets.criterion, ...)` that calls this function of that criterion."""
    having = {code: one for code, one in enumerate(CRITERIA) if hasattr(one, function)}
    return switch({code: getattr(one, function) for code, one in having.items()})


class_term = _for_kernels("term")
class_purity = _for_kernels("purity")
class_cost = _for_kernels("cost")
deviance = _for_kernels("deviance")

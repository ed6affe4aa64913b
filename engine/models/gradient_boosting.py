"""Friedman's gradient boosting, on exact regression trees."""

from collections import deque
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from engine import progress
from engine.boosting.divergence import is_checkpoint, total_loss
from engine.boosting.ensemble import Ensemble, check_gradient
from engine.boosting.friedman import NodeResiduals, Residuals
from engine.boosting.losses import (
    AbsoluteError,
    HuberLoss,
    Loss,
    QuantileLoss,
    SoftmaxLoss,
    SquaredError,
)
from engine.data.training import Training
from engine.errors import InputError
from engine.models import members
from engine.models.additive import AdditiveClassifier, AdditiveModel
from engine.models.cart import CART, CARTRegressor
from engine.models.cross_validation import validation_split
from engine.models.library_arguments import fixed_setting, no_effect_setting, verbosity_setting
from engine.models.members import PresortedGrower, TreeSettings, member_seed
from engine.models.settings import (
    Control,
    IntegerRange,
    NumberRange,
    draw_seed,
    menu,
    seed_setting,
    setting,
    setting_from,
)
from engine.models.staged import StagedRegressor, warm_start_setting
from engine.native.arrays import Floats, Ints, as_shares
from engine.statistics.measures import ErrorMeasure
from engine.tree.routing import values_of
from engine.tree.structure import Tree

_LOSSES_IN_MENU = SquaredError, AbsoluteError, HuberLoss
_REGRESSION_LOSSES = {loss.name: loss for loss in (*_LOSSES_IN_MENU, QuantileLoss)}


class _ScoredRows:
    """The training or validation rows, with their scores and their loss after each round."""

    def __init__(self, rows: Training, loss: Loss, start: Floats) -> None:
        self._rows = rows
        self._loss = loss
        self._scores = np.repeat(start[:, None], len(rows.target), axis=1)
        self.residuals = loss.residuals(self._scores, rows.target, rows.weights)
        self.losses: list[float] = []

    def add_round(self, trees: tuple[Tree, ...], huber_delta: float) -> None:
        """Add the trees' steps. The loss is measured with the δ that they were fitted with."""
        rows, loss = self._rows, self._loss
        self._scores += [values_of(tree, rows.features)[:, 0] for tree in trees]
        self.residuals = loss.residuals(self._scores, rows.target, rows.weights)
        row_losses = loss.row_losses(self.residuals._replace(huber_delta=huber_delta))
        self.losses.append(float(np.average(row_losses, weights=rows.weights)))

    def mean_metric(self) -> float:
        """Return the value by which divergence is noticed."""
        rows = self._rows
        return total_loss(self._loss, self._scores, rows.target, rows.weights) / rows.weights.sum()


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoosting(TreeSettings, AdditiveModel):
    """Boosting that fits regression trees to the negative gradient, and then sets their leaves.

    Attributes
    ----------
    estimators_ : ndarray of CARTRegressor, of shape (rounds, outputs)
        The trees, before the learning rate shrinks them.
    n_estimators_ : int
        The number of rounds, which is below `n_estimators` if the fit stopped early.
    train_score_ : ndarray of shape (rounds,)
        The loss of the training rows after each round.
    validation_score_ : ndarray
        The loss of the validation part after each round. Empty without `n_iter_no_change`.
    """

    _DIVERGENCE_ADVICE: ClassVar[str] = (
        "Raise the leaf size (min_samples_leaf), or lower learning_rate."
    )

    max_depth: int | None = setting_from(CART, "max_depth", 3, stops=tuple(range(1, 9)))
    subsample: float = setting(
        1.0,
        "Share of rows",
        "Each round is fitted to this share of the rows, drawn without replacement.",
        NumberRange(0, 1, above=True),
        control=Control((0.1, 0.25, 0.5, 0.75, 1.0), 1.0),
    )
    n_iter_no_change: int | None = setting(
        None,
        "Stop early",
        "Stop when the loss on a validation part is no better than in any of this many rounds "
        "before.",
        IntegerRange(1),
        None,
        control=Control((None, 2, 3, 5, 10, 20, 50), None, names={None: "never"}),
    )
    validation_fraction: float = setting(
        0.1,
        "Validation part",
        "The share of the rows that is kept back for stopping early.",
        NumberRange(0, 1, above=True),
    )
    tol: float = setting(
        1e-4, "Tolerance", "A fall in that loss must be larger to count.", NumberRange()
    )
    random_state: Any = seed_setting(
        "Seeds the draws of rows and columns, and the validation part."
    )
    warm_start: bool = warm_start_setting()
    verbose: int = verbosity_setting(0)
    criterion: str = no_effect_setting(
        "deprecated", "Impurity", "deprecated", "friedman_mse", "squared_error"
    )
    init: Any = fixed_setting(None, "Start", "Boosting starts from the best constant.", None)

    @property
    def estimators_(self) -> NDArray[Any]:
        """The trees by round and output, before the learning rate shrinks them."""
        check_is_fitted(self, "schema_")
        estimators = np.empty((self.member_count, self.ensemble_.loss.outputs), object)
        for number, output in np.ndindex(estimators.shape):
            tree = self.ensemble_.trees[number][output]
            tree = replace(tree, value=tree.value / self.learning_rate)
            estimators[number, output] = members.as_estimator(self._template(), tree, self)
        return estimators

    def growing_rows(self, training: Training) -> tuple[Ints, Ints]:
        """Return the rows that the trees are fitted to, and those that decide early stopping."""
        if self.n_iter_no_change is None:
            return np.arange(len(training.target)), np.arange(0)
        return validation_split(training, self.validation_fraction, self._seed)

    def _softmax_loss(self, classes: int) -> Loss:
        return SoftmaxLoss(classes, centred_start=True)

    def _grow(self, training: Training, settings: dict[str, Any], from_scratch: bool) -> None:
        loss = self._loss(training)
        self._seed: int = draw_seed(self.random_state) if from_scratch else self._seed
        rows, validation_rows = self.growing_rows(training)
        growing = training.only(rows) if len(validation_rows) else training
        if from_scratch:
            start = loss.starting_scores(growing.target, growing.weights)
        else:
            start = self.ensemble_.start
        # Earlier rounds are replayed rather than fitted again, which restores the scores.
        earlier = () if from_scratch else self.ensemble_.trees
        grower = PresortedGrower(self._template(), replace(growing, classes=None))
        fitted = _ScoredRows(growing, loss, start)
        validation = None
        if len(validation_rows):
            validation = _ScoredRows(training.only(validation_rows), loss, start)
        rounds: list[tuple[Tree, ...]] = []
        checkpoints: dict[int, float] = {}
        recent = deque([np.inf], maxlen=self.n_iter_no_change)
        for number in range(self.n_estimators):
            if loss.metric_name and is_checkpoint(number):
                checkpoints[number] = fitted.mean_metric()
            residuals = fitted.residuals
            check_gradient(float(np.abs(residuals.values).max()), number + 1)
            with progress.part(number, self.n_estimators):
                if number < len(earlier):
                    rounds.append(earlier[number])
                else:
                    rounds.append(self._fit_round(number, grower, growing, loss, residuals))
            fitted.add_round(rounds[-1], residuals.huber_delta)
            if validation:
                validation.add_round(rounds[-1], residuals.huber_delta)
                if validation.losses[-1] + self.tol >= max(recent):
                    break
                recent.append(validation.losses[-1])
        if loss.metric_name:
            checkpoints[len(rounds)] = fitted.mean_metric()
        self.ensemble_ = Ensemble(loss, start, tuple(rounds), checkpoints)
        self.n_estimators_ = len(rounds)
        self.train_score_ = np.array(fitted.losses)
        self.validation_score_ = np.array(validation.losses if validation else [])
        self._warn_if_diverged()

    def _fit_round(
        self,
        number: int,
        grower: PresortedGrower,
        training: Training,
        loss: Loss,
        residuals: Residuals,
    ) -> tuple[Tree, ...]:
        """Grow a tree on each output's negative gradient, and give it the loss's leaf values."""
        weights, rows = training.weights, len(training.target)
        if self.subsample < 1:
            ranks = np.random.default_rng([self._seed, number]).permutation(rows)
            weights = weights * (ranks < max(1, int(self.subsample * rows)))
        gradients, trees = loss.negative_gradients(residuals), []
        for output, target in enumerate(gradients):
            seed = member_seed(self._seed, number * len(gradients) + output)
            with progress.part(output, len(gradients)):
                tree = grower.grow(seed, weights, target=target)
            nodes = NodeResiduals(tree, training.features, weights, residuals, output)
            trees.append(replace(tree, value=loss.leaf_values(nodes)[:, None] * self.learning_rate))
        return tuple(trees)

    def _importances(self) -> Floats:
        trees = (tree for trees in self.ensemble_.trees for tree in trees)
        credits = [tree.credit_by_column(self.n_features_in_) for tree in trees]
        return as_shares(np.sum(credits, axis=0))


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingClassifier(AdditiveClassifier, GradientBoosting):
    """Friedman's gradient boosting for classes, as in scikit-learn.

    The trees add up to log-odds, or with three or more classes to a score for each.
    """

    loss: str = setting("log_loss", "Loss", "What the trees lower.", "log_loss")


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingRegressor(StagedRegressor, GradientBoosting):
    """Friedman's gradient boosting for numbers, as in scikit-learn.

    The trees add up to the prediction.
    """

    loss: str = setting(
        "squared_error",
        "Loss",
        "Absolute error and Huber’s loss are pulled less by outliers than squared error is.",
        *_REGRESSION_LOSSES,
        control=menu({loss.name: loss.label for loss in _LOSSES_IN_MENU}, True),
    )
    alpha: float = setting(
        0.9,
        "Huber’s quantile",
        "Residuals beyond this quantile of their sizes count as outliers. With `loss='quantile'`, "
        "it is the quantile to predict.",
        NumberRange(0, 1, above=True),
        control=Control((0.5, 0.7, 0.8, 0.9, 0.95, 0.99), 0.9, needs=("loss", "huber")),
    )
    min_impurity_decrease: float = setting_from(CARTRegressor, "min_impurity_decrease")
    ccp_alpha: float = setting_from(CARTRegressor, "ccp_alpha")

    def _regression_loss(self) -> Loss:
        if self.loss == QuantileLoss.name and self.alpha == 1:
            raise InputError("alpha must be below 1 for a quantile.")
        return _REGRESSION_LOSSES[self.loss](quantile=float(self.alpha))

    @property
    def _measure(self) -> ErrorMeasure:
        return self._regression_loss().measure

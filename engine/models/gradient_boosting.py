"""Friedman's gradient boosting, on exact regression trees."""

from collections import deque
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from engine import progress
from engine.boosting.divergence import LOSS_NAMES, is_checkpoint, total_loss
from engine.boosting.ensemble import Ensemble, check_gradient
from engine.boosting.friedman import Residuals
from engine.boosting.losses import (
    ABSOLUTE_ERROR,
    HUBER,
    SOFTMAX,
    SQUARED_ERROR,
    Loss,
    starting_scores,
)
from engine.data.training import Training
from engine.models import members
from engine.models.additive import AdditiveClassifier, AdditiveModel
from engine.models.base import as_shares, draw_seed
from engine.models.cart import CART, CARTRegressor
from engine.models.cross_validation import validation_split
from engine.models.members import PresortedGrower, TreeSettings, member_seed
from engine.models.settings import (
    Control,
    IntegerRange,
    NumberRange,
    menu,
    seed_setting,
    setting,
    setting_from,
)
from engine.models.staged import StagedRegressor, warm_start_setting
from engine.native.arrays import Floats, Ints
from engine.tree.routing import assign_leaves, values_of
from engine.tree.structure import Tree

_LOSSES = {"squared_error": SQUARED_ERROR, "absolute_error": ABSOLUTE_ERROR, "huber": HUBER}


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoosting(TreeSettings, AdditiveModel):
    """After fitting, `train_score_` holds each round's loss, and `n_estimators_` their number."""

    _CLASS_REMEDY: ClassVar[str] = "Raise the leaf size (min_samples_leaf), or lower learning_rate."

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

    @property
    def estimators_(self) -> NDArray[Any]:
        """By round and output, the trees before the learning rate shrinks them."""
        check_is_fitted(self, "schema_")
        found = np.empty((self.member_count, self.ensemble_.loss.outputs), object)
        for number, output in np.ndindex(found.shape):
            tree = self.ensemble_.rounds[number][output]
            tree = replace(tree, value=tree.value / self.learning_rate)
            found[number, output] = members.as_estimator(self._template(), tree, self)
        return found

    def growing_rows(self, training: Training) -> tuple[Ints, Ints]:
        """Those that the trees are fitted to, and those kept back for stopping early."""
        if self.n_iter_no_change is None:
            return np.arange(len(training.target)), np.arange(0)
        return validation_split(training, self.validation_fraction, self._seed)

    def _softmax(self, classes: int) -> Loss:
        return Loss(SOFTMAX, classes, centred_start=True)

    def _grow(self, training: Training, settings: dict[str, Any], from_scratch: bool) -> None:
        loss = self._loss(training)
        self._seed: int = draw_seed(self.random_state) if from_scratch else self._seed
        rows, kept_back = self.growing_rows(training)
        parts = [training.only(rows), training.only(kept_back)] if len(kept_back) else [training]
        own = parts[0]
        start = (
            starting_scores(loss, own.target, own.weights) if from_scratch else self.ensemble_.start
        )
        earlier = () if from_scratch else self.ensemble_.rounds
        presorted_grower = PresortedGrower(self._template(), replace(own, classes=None))
        scores = [np.repeat(start[:, None], len(part.target), axis=1) for part in parts]
        shortfall = Residuals.of(loss, scores[0], own.target, own.weights)
        rounds: list[tuple[Tree, ...]] = []
        losses, checked = [], {}

        def check_loss() -> None:
            if loss.kind in LOSS_NAMES:
                total = total_loss(loss, scores[0], own.target, own.weights)
                checked[len(rounds)] = total / own.weights.sum()

        recent = deque([np.inf], maxlen=self.n_iter_no_change)
        for number in range(self.n_estimators):
            if is_checkpoint(number):
                check_loss()
            check_gradient(float(np.abs(shortfall.residuals).max()), number + 1)
            with progress.part(number, self.n_estimators):
                trees = (
                    earlier[number]
                    if number < len(earlier)
                    else self._round(number, presorted_grower, own, shortfall)
                )
            rounds.append(trees)
            for part, its_scores in zip(parts, scores, strict=True):
                its_scores += [values_of(tree, part.features)[:, 0] for tree in trees]
            after = [
                Residuals.of(loss, s, p.target, p.weights)
                for s, p in zip(scores, parts, strict=True)
            ]
            # Huber's loss is measured with the reach that the round was fitted with.
            losses.append(
                [
                    replace(left, reach=shortfall.reach).mean_loss(part.weights)
                    for left, part in zip(after, parts, strict=True)
                ]
            )
            shortfall = after[0]
            if len(kept_back):
                if losses[-1][1] + self.tol >= max(recent):
                    break
                recent.append(losses[-1][1])
        check_loss()
        self.ensemble_ = Ensemble(loss, start, tuple(rounds), checked)
        self.n_estimators_ = len(rounds)
        self.train_score_, *validated = np.array(losses).T
        self.validation_score_ = validated[0] if validated else np.zeros(0)
        self._warn_if_diverged()

    def _round(
        self,
        number: int,
        presorted_grower: PresortedGrower,
        training: Training,
        shortfall: Residuals,
    ) -> tuple[Tree, ...]:
        weights, rows, trees = training.weights, len(training.target), []
        if self.subsample < 1:
            places = np.random.default_rng([self._seed, number]).permutation(rows)
            weights = weights * (places < max(1, int(self.subsample * rows)))
        gradients = shortfall.negative_gradients
        for output, target in enumerate(gradients):
            seed = member_seed(self._seed, number * len(gradients) + output)
            with progress.part(output, len(gradients)):
                tree = presorted_grower.grow(seed, weights, target=target)
            assignments = assign_leaves(tree, training.features)
            trees.append(shortfall.stepped(tree, assignments, weights, output, self.learning_rate))
        return tuple(trees)

    def _importances(self) -> Floats:
        trees = (tree for trees in self.ensemble_.rounds for tree in trees)
        return as_shares(np.sum([t.credit_by_column(self.n_features_in_) for t in trees], axis=0))


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingClassifier(AdditiveClassifier, GradientBoosting):
    """Trees that add up to log-odds, or with three or more classes to a score for each."""

    loss: str = setting("log_loss", "Loss", "What the trees lower.", "log_loss")


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingRegressor(StagedRegressor, GradientBoosting):
    """Trees that add up to a number."""

    loss: str = setting(
        "squared_error",
        "Loss",
        "Absolute error and Huber’s loss are pulled less by outliers than squared error is.",
        *_LOSSES,
        control=menu(
            {"squared_error": "Squared", "absolute_error": "Absolute", "huber": "Huber"}, True
        ),
    )
    alpha: float = setting(
        0.9,
        "Huber’s quantile",
        "Residuals beyond this quantile of their sizes count as outliers.",
        NumberRange(0, 1, above=True),
        control=Control((0.5, 0.7, 0.8, 0.9, 0.95, 0.99), 0.9, needs=("loss", "huber")),
    )
    min_impurity_decrease: float = setting_from(CARTRegressor, "min_impurity_decrease")
    ccp_alpha: float = setting_from(CARTRegressor, "ccp_alpha")

    def _number_loss(self) -> Loss:
        return Loss(_LOSSES[self.loss], quantile=float(self.alpha))

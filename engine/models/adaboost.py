"""AdaBoost, which fits each tree with more weight on the rows that the earlier trees got wrong."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import check_is_fitted

from engine import progress
from engine.boosting.adaboost import RoundEvaluation, evaluate_round, running_medians
from engine.data.training import Training
from engine.distributed.predicting import by_partition
from engine.errors import InputError
from engine.models import members
from engine.models.additive import learning_rate_setting
from engine.models.cart import CART, CARTClassifier, CARTRegressor
from engine.models.formula import Formula, FormulaTree
from engine.models.library_arguments import Advice, fixed_setting, other_names
from engine.models.members import PresortedGrower, member_seed
from engine.models.settings import (
    InstanceOf,
    checked_settings,
    draw_seed,
    menu,
    seed_setting,
    setting,
    setting_from,
)
from engine.models.single_tree import SingleTree
from engine.models.staged import Staged, StagedClassifier, StagedRegressor, count_setting
from engine.native.arrays import Floats, as_shares
from engine.statistics.metrics import most_probable_class
from engine.tree.routing import values_of
from engine.tree.structure import Tree


def _depth_setting(default: int) -> Any:
    return setting_from(CART, "max_depth", default, stops=tuple(range(1, 9)), start=default)


@dataclass(kw_only=True, eq=False, repr=False)
class AdaBoost(Staged):
    """A sequence of small trees, each fitted to reweighted rows.

    Attributes
    ----------
    estimators_ : list of fitted trees
        Each round's tree. There are fewer than `n_estimators` if a tree was perfect or useless.
    estimator_weights_ : ndarray
        How much each tree counts in the prediction.
    estimator_errors_ : ndarray
        Each tree's weighted error on the rows as they were weighted in its round.
    """

    _TREE: ClassVar[type[CART]]
    _ARGUMENT_ADVICE: ClassVar[Advice] = other_names(estimator="base_estimator")

    estimator: SingleTree | None = setting(
        None,
        "Tree",
        "The tree to boost, in place of CART with `max_depth` and `missing`.",
        InstanceOf(SingleTree, "one of this package’s single trees"),
        None,
        positional=True,
        advice="In place of scikit-learn's tree, write CARTClassifier or CARTRegressor.",
    )
    n_estimators: int = count_setting(50, "Rounds", "The most trees that are added.", most=300)
    max_depth: int | None = _depth_setting(1)
    learning_rate: float = learning_rate_setting(1.0, start=1.0)
    missing: str = members.missing_setting()
    random_state: Any = seed_setting("Seeds AdaBoost.R2’s draws of rows, and any draw of columns.")

    @property
    def member_count(self) -> int:
        return len(self._trees)

    def tree(self, number: int) -> Tree:
        """Return the tree of one round, counted from 0."""
        return self._trees[number]

    @property
    def estimators_(self) -> list[SingleTree]:
        """The trees, each as a fitted model."""
        check_is_fitted(self, "schema_")
        template = self._member()
        classes = getattr(self, "classes_", None)
        return [members.as_estimator(template, tree, self, classes) for tree in self._trees]

    def staged_sample_weights(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[Floats]:
        """Yield the row weights that each round's tree was fitted to.

        `X`, `y` and `sample_weight` must be those that the model was fitted to.
        """
        training = self._prepare_again(X, y, sample_weight, "Row weights")
        return (
            training.expand_to_given_rows(weights, 0.0) for weights, _ in self.replayed(training)
        )

    def replayed(self, training: Training) -> Iterator[tuple[Floats, RoundEvaluation]]:
        """Yield each round's row weights, and how its tree did on them."""
        weights = self._first_weights(training)
        for tree in self._trees:
            evaluation = self._evaluate(tree, training, weights)
            yield weights, evaluation
            weights = evaluation.weights

    def _member(self) -> SingleTree:
        """Return an unfitted copy of the tree that is boosted."""
        if self.estimator is None:
            return self._TREE(max_depth=self.max_depth, missing=self.missing)
        if is_classifier(self.estimator) != is_classifier(self):
            task = "classifier" if is_classifier(self) else "regressor"
            raise InputError(f"estimator must be a {task}, not {self.estimator!r}.")
        if getattr(self.estimator, "class_weight", None):
            raise InputError(
                "AdaBoost sets its trees’ weights. Give class weights as sample_weight."
            )
        checked_settings(self.estimator)
        return clone(self.estimator)

    @staticmethod
    def _first_weights(training: Training) -> Floats:
        return training.weights / training.weights.sum()

    def _evaluate(self, tree: Tree, training: Training, weights: Floats) -> RoundEvaluation:
        outputs = values_of(tree, training.features)
        loss = getattr(self, "loss", "wrong")  # only the regressor has a choice of loss
        return evaluate_round(outputs, training.target, weights, loss, float(self.learning_rate))

    def _grow(self, training: Training, settings: dict[str, Any], from_scratch: bool) -> None:
        """Boost, replaying the weights of the trees that are kept and growing the others."""
        seed = draw_seed(self.random_state) if from_scratch else self._seed
        trees = [] if from_scratch else self._trees[: self.n_estimators]
        presorted_grower = PresortedGrower(self._member(), training)
        weights = self._first_weights(training)
        rows = len(weights)
        kept: list[tuple[Tree, float, float]] = []  # each tree, its error and its weight
        for number in range(self.n_estimators):
            with progress.part(number, self.n_estimators):
                if number == len(trees):
                    # Scaled to a mean of 1, since some algorithms count weights as rows.
                    fitted_to: Any = weights * rows
                    if training.classes is None:
                        generator = np.random.default_rng([seed, number])
                        fitted_to = members.draw_counts(generator, rows, rows, weights) * 1.0
                    trees.append(presorted_grower.grow(member_seed(seed, number), fitted_to))
            evaluation = self._evaluate(trees[number], training, weights)
            # A useless tree is dropped, unless it is the first and so the whole model.
            if evaluation.estimator_weight or not number:
                kept.append((trees[number], evaluation.error, evaluation.estimator_weight or 1.0))
            if not (evaluation.estimator_weight and evaluation.error):
                break
            weights = evaluation.weights
        self._seed: int = seed
        self._trees: list[Tree] = [tree for tree, _, _ in kept]
        self.estimator_errors_ = np.array([error for _, error, _ in kept], np.float64)
        self.estimator_weights_ = np.array([weight for _, _, weight in kept], np.float64)

    def _importances(self) -> Floats:
        shares = [as_shares(tree.credit_by_column(self.n_features_in_)) for tree in self._trees]
        return as_shares(self.estimator_weights_ @ shares)


@dataclass(kw_only=True, eq=False, repr=False)
class AdaBoostClassifier(StagedClassifier, AdaBoost):
    """AdaBoost for classes (SAMME): each tree casts a weighted vote for one class."""

    _TREE: ClassVar[type[CART]] = CARTClassifier

    algorithm: str = fixed_setting(
        "SAMME", "Algorithm", "As in scikit-learn since 1.6, there is no SAMME.R.", "SAMME"
    )

    @by_partition
    def decision_function(self, X: Any) -> Floats:
        """Return each class's margin of the weighted vote, or of two classes their difference."""
        return self._decision(self._final_votes(self.encode(X)))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """Yield `decision_function` after each round."""
        return map(self._decision, self._staged_votes(self.encode(X)))

    def _decision(self, votes: Floats) -> Floats:
        margins = self._margins(votes)
        return margins[:, 1] - margins[:, 0] if self.n_classes_ == 2 else margins

    def staged_outputs(self, features: Floats) -> Iterator[Floats]:
        return map(self._probabilities, self._staged_votes(features))

    def outputs(self, features: Floats) -> Floats:
        return self._probabilities(self._final_votes(features))

    def _formula(self) -> Formula:
        """Return the formula whose raw scores are those of `decision_function`."""
        classes = self.n_classes_
        weights = self.estimator_weights_ / self.estimator_weights_.sum()
        others = max(classes - 1, 1)
        votes = np.array([[-2.0], [2.0]]) if classes == 2 else np.eye(classes) * classes / others
        voters = tuple(
            FormulaTree.voting(tree, votes * estimator_weight)
            for tree, estimator_weight in zip(self._trees, weights, strict=True)
        )
        if classes == 2:
            return Formula(np.zeros(1), voters, "logistic")
        return Formula(np.full(classes, -1 / others), voters, "softmax", sharpness=1 / others)

    def _staged_votes(self, features: Floats) -> Iterator[Floats]:
        """Yield each class's total vote after each tree. The same array is updated each time."""
        votes = np.zeros((len(features), self.n_classes_))
        rows = np.arange(len(features))
        for tree, estimator_weight in zip(self._trees, self.estimator_weights_, strict=True):
            votes[rows, most_probable_class(values_of(tree, features))] += estimator_weight
            yield votes

    def _final_votes(self, features: Floats) -> Floats:
        *_, votes = self._staged_votes(features)
        return votes

    def _margins(self, votes: Floats) -> Floats:
        """Scale the votes to 1 for a class that has them all, and 0 for an even share."""
        shares = votes / votes[0].sum()
        classes = self.n_classes_
        return (classes * shares - 1) / max(classes - 1, 1)

    def _probabilities(self, votes: Floats) -> Floats:
        return softmax(self._margins(votes) / max(self.n_classes_ - 1, 1), axis=1)


@dataclass(kw_only=True, eq=False, repr=False)
class AdaBoostRegressor(StagedRegressor, AdaBoost):
    """AdaBoost for a numeric target (AdaBoost.R2).

    Each tree is fitted to a weighted bootstrap of the rows, and the prediction is the trees'
    weighted median.
    """

    _TREE: ClassVar[type[CART]] = CARTRegressor

    max_depth: int | None = _depth_setting(3)
    loss: str = setting(
        "linear",
        "Loss",
        "How a row’s error, as a share of the largest, raises its weight.",
        "linear",
        "square",
        "exponential",
        control=menu({"linear": "Linear", "square": "Square", "exponential": "Exponential"}),
    )

    def staged_outputs(self, features: Floats) -> Iterator[Floats]:
        predictions = np.empty((len(self._trees), len(features)))
        for tree_predictions, tree in zip(predictions, self._trees, strict=True):
            tree_predictions[:] = values_of(tree, features)[:, 0]
        return iter(running_medians(predictions, self.estimator_weights_)[:, :, None])

    def outputs(self, features: Floats) -> Floats:
        *_, final = self.staged_outputs(features)
        return final.copy()

    def _formula(self) -> Formula:
        return Formula(
            np.zeros(1),
            tuple(map(FormulaTree, self._trees)),
            estimator_weights=self.estimator_weights_,
        )

"""AdaBoost: each tree is fitted with more weight on the rows that those before it got wrong."""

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
from engine.models.base import as_shares, draw_seed
from engine.models.cart import CART, CARTClassifier, CARTRegressor
from engine.models.formula import Formula, FormulaTree
from engine.models.members import PresortedGrower, member_seed
from engine.models.settings import (
    InstanceOf,
    checked_settings,
    menu,
    seed_setting,
    setting,
    setting_from,
)
from engine.models.single_tree import SingleTree
from engine.models.staged import Staged, StagedClassifier, StagedRegressor, count_setting
from engine.native.arrays import Floats
from engine.tree.routing import values_of
from engine.tree.stepwise import most_probable_class
from engine.tree.structure import Tree


def _depth_setting(default: int) -> Any:
    return setting_from(CART, "max_depth", default, stops=tuple(range(1, 9)), start=default)


@dataclass(kw_only=True, eq=False, repr=False)
class AdaBoost(Staged):
    """After fitting, each round has its `estimator_errors_` and its say in `estimator_weights_`."""

    _TREE: ClassVar[type[CART]]

    estimator: SingleTree | None = setting(
        None,
        "Tree",
        "The tree to boost, in place of CART with `max_depth` and `missing`.",
        InstanceOf(SingleTree, "one of this package’s single trees"),
        None,
        positional=True,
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
        return self._trees[number]

    @property
    def estimators_(self) -> list[SingleTree]:
        check_is_fitted(self, "schema_")
        template, classes = self._member(), getattr(self, "classes_", None)
        return [members.as_estimator(template, tree, self, classes) for tree in self._trees]

    def staged_sample_weights(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[Floats]:
        """Given the training rows, the weights that each round's tree was fitted to."""
        check_is_fitted(self, "schema_")
        training = self.prepare(X, y, sample_weight)
        if training.schema != self.schema_:
            raise InputError("Row weights need the rows that the model was fitted to.")
        return (
            training.expand_to_given_rows(weights, 0.0) for weights, _ in self.replayed(training)
        )

    def replayed(self, training: Training) -> Iterator[tuple[Floats, RoundEvaluation]]:
        """Each round's weights, and how its tree did on them."""
        weights = self._first_weights(training)
        for tree in self._trees:
            judgement = self._judge(tree, training, weights)
            yield weights, judgement
            weights = judgement.weights

    def _member(self) -> SingleTree:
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

    def _judge(self, tree: Tree, training: Training, weights: Floats) -> RoundEvaluation:
        outputs, loss = values_of(tree, training.features), getattr(self, "loss", "wrong")
        return evaluate_round(outputs, training.target, weights, loss, float(self.learning_rate))

    def _grow(self, training: Training, settings: dict[str, Any], from_scratch: bool) -> None:
        seed = draw_seed(self.random_state) if from_scratch else self._seed
        trees = [] if from_scratch else self._trees[: self.n_estimators]
        presorted_grower, weights = (
            PresortedGrower(self._member(), training),
            self._first_weights(training),
        )
        kept, rows = list[tuple[Tree, float, float]](), len(weights)
        for number in range(self.n_estimators):
            with progress.part(number, self.n_estimators):
                if number == len(trees):
                    # To a mean of 1, since some algorithms count weights as rows.
                    fitted_to: Any = weights * rows
                    if training.classes is None:
                        generator = np.random.default_rng([seed, number])
                        fitted_to = members.draw_counts(generator, rows, rows, weights) * 1.0
                    trees.append(presorted_grower.grow(member_seed(seed, number), fitted_to))
            judgement = self._judge(trees[number], training, weights)
            # A useless first tree is all the model there is.
            if judgement.estimator_weight or not number:
                kept.append((trees[number], judgement.error, judgement.estimator_weight or 1.0))
            if not (judgement.estimator_weight and judgement.error):
                break
            weights = judgement.weights
        self._seed: int = seed
        self._trees: list[Tree] = [tree for tree, _, _ in kept]
        self.estimator_errors_, self.estimator_weights_ = np.array([r[1:] for r in kept]).T.copy()

    def _importances(self) -> Floats:
        shares = [as_shares(tree.credit_by_column(self.n_features_in_)) for tree in self._trees]
        return as_shares(self.estimator_weights_ @ shares)


@dataclass(kw_only=True, eq=False, repr=False)
class AdaBoostClassifier(StagedClassifier, AdaBoost):
    """SAMME: each tree votes for one class, with its say."""

    _TREE: ClassVar[type[CART]] = CARTClassifier

    @by_partition
    def decision_function(self, X: Any) -> Floats:
        margins = self._margins(self._final_votes(self.encode(X)))
        return margins[:, 1] - margins[:, 0] if self.n_classes_ == 2 else margins

    def staged_outputs(self, features: Floats) -> Iterator[Floats]:
        return map(self._chances, self._staged_votes(features))

    def outputs(self, features: Floats) -> Floats:
        return self._chances(self._final_votes(features))

    def _formula(self) -> Formula:
        """Its scores are those of `decision_function`."""
        classes, says = self.n_classes_, self.estimator_weights_ / self.estimator_weights_.sum()
        others = max(classes - 1, 1)
        votes = np.array([[-2.0], [2.0]]) if classes == 2 else np.eye(classes) * classes / others
        voters = tuple(
            FormulaTree.voting(tree, votes * estimator_weight)
            for tree, estimator_weight in zip(self._trees, says, strict=True)
        )
        if classes == 2:
            return Formula(np.zeros(1), voters, "logistic")
        return Formula(np.full(classes, -1 / others), voters, "softmax", sharpness=1 / others)

    def _staged_votes(self, features: Floats) -> Iterator[Floats]:
        votes, everyone = np.zeros((len(features), self.n_classes_)), np.arange(len(features))
        for tree, estimator_weight in zip(self._trees, self.estimator_weights_, strict=True):
            votes[everyone, most_probable_class(values_of(tree, features))] += estimator_weight
            yield votes

    def _final_votes(self, features: Floats) -> Floats:
        *_, votes = self._staged_votes(features)
        return votes

    def _margins(self, votes: Floats) -> Floats:
        """1 for a class with every vote, and 0 for one with its even share."""
        shares, classes = votes / votes[0].sum(), self.n_classes_
        return (classes * shares - 1) / max(classes - 1, 1)

    def _chances(self, votes: Floats) -> Floats:
        return softmax(self._margins(votes) / max(self.n_classes_ - 1, 1), axis=1)


@dataclass(kw_only=True, eq=False, repr=False)
class AdaBoostRegressor(StagedRegressor, AdaBoost):
    """AdaBoost.R2: trees on weighted bootstraps, joined by a weighted median."""

    _TREE: ClassVar[type[CART]] = CARTRegressor

    max_depth: int | None = _depth_setting(3)
    loss: str = setting(
        "linear",
        "Loss",
        "How a row’s miss, as a share of the largest, raises its weight.",
        "linear",
        "square",
        "exponential",
        control=menu({"linear": "Linear", "square": "Square", "exponential": "Exponential"}),
    )

    def staged_outputs(self, features: Floats) -> Iterator[Floats]:
        guesses = np.empty((len(self._trees), len(features)))
        for own, tree in zip(guesses, self._trees, strict=True):
            own[:] = values_of(tree, features)[:, 0]
        return iter(running_medians(guesses, self.estimator_weights_)[:, :, None])

    def outputs(self, features: Floats) -> Floats:
        *_, final = self.staged_outputs(features)
        return final.copy()

    def _formula(self) -> Formula:
        return Formula(
            np.zeros(1), tuple(map(FormulaTree, self._trees)), says=self.estimator_weights_
        )

"""What gradient boosting's methods share: a start, and members whose steps add up."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from engine.boosting.divergence import describe_divergence
from engine.boosting.ensemble import Ensemble
from engine.boosting.losses import LOGISTIC, SOFTMAX, SQUARED_ERROR, Loss, predictions
from engine.data.training import Training
from engine.distributed.predicting import by_partition
from engine.errors import InputError
from engine.models.formula import Formula, FormulaTree, Link
from engine.models.settings import Control, NumberRange, setting
from engine.models.staged import Staged, StagedClassifier, count_setting
from engine.native.arrays import Floats
from engine.tree.structure import Tree

_LINKS: dict[int, Link] = {LOGISTIC: "logistic", SOFTMAX: "softmax"}


def learning_rate_setting(default: float, start: float = 0.1) -> Any:
    stops = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0)
    help = "The share of each tree's step that is taken."
    control = Control(stops, start, prominent=True)
    return setting(default, "Learning rate", help, NumberRange(above=True), control=control)


@dataclass(kw_only=True, eq=False, repr=False)
class AdditiveModel(Staged):
    """After fitting, `ensemble_` holds the starting scores and each round's trees."""

    _COVER: ClassVar[str] = "weight"
    # What calms the steps of leaves whose hessians are near zero.
    _CLASS_REMEDY: ClassVar[str]

    learning_rate: float = learning_rate_setting(0.1)
    n_estimators: int = count_setting(
        100,
        "Rounds",
        "How many trees are added up; with three or more classes, that many for each class.",
        most=500,
    )

    if TYPE_CHECKING:
        ensemble_: Ensemble = field(init=False)

    @property
    def member_count(self) -> int:
        return len(self.ensemble_.rounds)

    def _warn_if_diverged(self) -> None:
        if note := divergence_note(self):
            warnings.warn(note, ConvergenceWarning, stacklevel=2)

    def outputs(self, features: Floats) -> Floats:
        return predictions(self.ensemble_.loss, self._scores(features))

    def _scores(self, features: Floats) -> Floats:
        return self.ensemble_.scores(features, getattr(self, "n_jobs", None))

    def staged_outputs(self, features: Floats) -> Iterator[Floats]:
        for scores in islice(self.ensemble_.staged_scores(features), 1, None):
            yield predictions(self.ensemble_.loss, scores)

    def importances(self) -> pd.DataFrame:
        """By column, over all the trees: its `splits`, their total `gain` and their `cover`.

        Cover is the weight, or in Newton boosting the hessian sum, of the rows that they divide.
        """
        check_is_fitted(self, "schema_")
        trees = [one for members in self.ensemble_.rounds for one in members]
        if not isinstance(trees[0], Tree):
            raise InputError("The linear booster has no splits. See its coef_.")
        splits = np.concatenate([tree.nodes[~tree.is_leaf] for tree in trees])
        used = np.concatenate([tree.split_column(~tree.is_leaf) for tree in trees])
        amounts = {"splits": None, "gain": splits["gain"], "cover": splits["weight"]}
        totals = {k: np.bincount(used, by, self.n_features_in_) for k, by in amounts.items()}
        names = [column.name for column in self.schema_.columns]
        return pd.DataFrame(totals, names).astype({"gain": float, "cover": float})

    @property
    def link(self) -> Link:
        return _LINKS.get(self.ensemble_.loss.kind, "identity")

    def _formula(self) -> Formula:
        rounds = self.ensemble_.rounds
        members = tuple(
            FormulaTree(tree, output) for own in rounds for output, tree in enumerate(own)
        )
        return Formula(self.ensemble_.start, members, self.link, cover=self._COVER)

    def _number_loss(self) -> Loss:
        return Loss(SQUARED_ERROR)

    def _softmax(self, classes: int) -> Loss:
        raise NotImplementedError

    def _loss(self, training: Training) -> Loss:
        if training.classes is None:
            return self._number_loss()
        if (classes := len(training.classes)) < 2:
            raise InputError("The target has only one class. Boosting needs at least two.")
        return Loss(LOGISTIC) if classes == 2 else self._softmax(classes)


def divergence_note(model: object) -> str | None:
    """Say how the model's fit diverged and name the remedy. Return None if it did not."""
    if not (
        isinstance(model, AdditiveModel) and (sentence := describe_divergence(model.ensemble_))
    ):
        return None
    if model.link == "identity" or getattr(model, "booster", None) == "gblinear":
        return f"{sentence} Lower learning_rate."
    return f"{sentence} This is common with rare classes. {model._CLASS_REMEDY}"


class AdditiveClassifier(StagedClassifier):
    @by_partition
    def decision_function(self: Any, X: Any) -> Floats:
        """The log-odds of the second class, or with three or more a score for each."""
        scores = self._scores(self.encode(X))
        return scores[0] if len(scores) == 1 else scores.T

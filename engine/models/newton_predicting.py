"""The arguments with which XGBoost's and LightGBM's `predict` choose rounds, or raw scores."""

from copy import copy
from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from engine.distributed.predicting import by_partition
from engine.errors import InputError
from engine.models.additive import AdditiveClassifier
from engine.models.base import Classifier
from engine.models.library_arguments import refusing
from engine.models.newton_boosting import NewtonBoosting
from engine.models.settings import IntegerRange
from engine.models.staged import StagedRegressor
from engine.native.arrays import Floats
from engine.statistics.measures import ErrorMeasure

PREDICT_ADVICE = {
    "pred_contrib": "Use engine.shap_values.",
    "pred_leaf": "Only single trees and forests give their leaves, with apply.",
    "ntree_limit": "Write iteration_range=(0, rounds) instead.",
    "start_iteration": "A prediction always begins with the first round.",
    "base_margin": "Add it to the raw scores that output_margin=True returns.",
    "validate_features": "A DataFrame's columns are always matched by name.",
}


class NewtonPredictor(NewtonBoosting):
    """Newton boosting whose `predict` takes the arguments of both libraries."""

    @refusing(PREDICT_ADVICE)
    def predict(
        self,
        X: Any,
        *,
        num_iteration: int | None = None,
        iteration_range: tuple[int, int] | None = None,
        raw_score: bool = False,
        output_margin: bool = False,
    ) -> Any:
        """Predict each row's class or number, or for a ranker the score by which to order it.

        Parameters
        ----------
        X : DataFrame, array-like or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that the model was fitted to.
        num_iteration : int, optional
            Use at most this many rounds. 0 or less uses all.
        iteration_range : pair of int, optional
            `(0, n)` uses the first n rounds, which the model must have. `(0, 0)` uses all.
        raw_score, output_margin : bool, default=False
            With either, the raw scores are returned.

        Returns
        -------
        predictions : ndarray of shape (n_samples,)
            For three or more classes, raw scores have a column for each.
        """
        model = self._with_rounds(num_iteration, iteration_range)
        if raw_score or output_margin:
            return model._raw_scores(X)
        if isinstance(model, Classifier):
            return Classifier.predict(model, X)
        return model._numbers(X)

    @by_partition
    def _numbers(self, X: Any) -> Floats:
        return self.outputs(self.encode(X))[:, 0]

    def _with_rounds(self, num_iteration: Any, iteration_range: Any) -> Self:
        """Return the model, or a copy of it with only the rounds that are asked for."""
        if num_iteration is None and iteration_range is None:
            return self
        check_is_fitted(self, "schema_")
        if iteration_range is not None:
            ends = IntegerRange(0, self.member_count)
            match iteration_range:
                case [0, end] if ends.admits(end) and num_iteration is None:
                    num_iteration = end
                case _:
                    raise InputError(
                        f"iteration_range must be 0 and {ends}, without num_iteration, not "
                        f"{iteration_range!r}. Early stopping drops the rounds after the best."
                    )
        if not IntegerRange().admits(num_iteration):
            raise InputError(f"num_iteration must be {IntegerRange()}, not {num_iteration!r}.")
        if not 0 < num_iteration < self.member_count:
            return self
        model = copy(self)
        model.ensemble_ = self.ensemble_.first(num_iteration)
        return model


class NewtonClassifier(AdditiveClassifier):
    """Gives a `NewtonPredictor` for classes the same choices in `predict_proba`."""

    predict = NewtonPredictor.predict

    @refusing(PREDICT_ADVICE)
    def predict_proba(
        self,
        X: Any,
        *,
        num_iteration: int | None = None,
        iteration_range: tuple[int, int] | None = None,
        raw_score: bool = False,
    ) -> Floats:
        """Predict each class's probability, in the order of `classes_`.

        The other arguments are those of `predict`.
        """
        model = self._with_rounds(num_iteration, iteration_range)
        return model._raw_scores(X) if raw_score else Classifier.predict_proba(model, X)


class NewtonRegressor(StagedRegressor):
    """Lets a `NewtonPredictor` for numbers keep its own `predict`."""

    predict = NewtonPredictor.predict

    @property
    def _measure(self) -> ErrorMeasure:
        return self._regression_loss().measure

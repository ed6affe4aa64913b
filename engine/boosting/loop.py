"""Newton boosting: each round fits a member for each output to the loss's derivatives."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from engine.boosting.divergence import total_loss
from engine.boosting.ensemble import Ensemble, check_gradient, predict_member
from engine.boosting.learners import BoostingRound, Learner, shares_rows
from engine.boosting.losses import Loss, predictions
from engine.boosting.objectives import Objective
from engine.data.training import Training
from engine.native import threads
from engine.native.arrays import Floats


class Booster:
    """Takes an ensemble further, one round at a time."""

    def __init__(
        self,
        training: Training,
        earlier: Ensemble,
        objective: Objective,
        learner: Learner,
        n_jobs: int | None,
        loss_elsewhere: Callable[[Loss], float] | None = None,
    ) -> None:
        """`loss_elsewhere` gives the mean loss of rows that `training` only stands in for."""
        self._loss_elsewhere = loss_elsewhere
        self.training, self.learner = training, learner
        self._earlier, self._objective = earlier, objective
        self._n_jobs = n_jobs if shares_rows(training) else 1
        self._rounds = list(earlier.rounds)
        self.scores = earlier.scores(training.features)
        self._watched = [earlier.scores(rows.features) for rows in training.eval_sets]
        self._pairs = np.empty((*self.scores.shape, 2))

    @property
    def ensemble(self) -> Ensemble:
        return replace(self._earlier, rounds=tuple(self._rounds))

    def next_round(self, thread_count: int = 1) -> BoostingRound:
        """What it will be fitted to."""
        largest = self._objective(self.scores, self._pairs, thread_count)
        check_gradient(largest[0], len(self._rounds) + 1)
        return BoostingRound(len(self._rounds), self._pairs, largest, thread_count)

    def advance(self) -> None:
        with threads.claim(self._n_jobs) as count:
            self._rounds.append(self.learner.fit(self.next_round(count), self.scores))
        for rows, scores in zip(self.training.eval_sets, self._watched, strict=True):
            scores += [predict_member(member, rows.features) for member in self._rounds[-1]]

    def training_loss(self) -> float:
        """Return the mean loss of the training rows, with the weights that the fit gives them."""
        loss, rows = self._earlier.loss, self.training
        if self._loss_elsewhere:
            return self._loss_elsewhere(loss)
        return total_loss(loss, self.scores, rows.target, rows.weights) / rows.weights.sum()

    def watched_outputs(self) -> list[tuple[Training, Floats]]:
        outputs = (predictions(self._earlier.loss, scores) for scores in self._watched)
        return list(zip(self.training.eval_sets, outputs, strict=True))

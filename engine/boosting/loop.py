"""Newton boosting's loop: each round fits a member for each output to the loss's derivatives."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from engine.boosting.divergence import total_loss
from engine.boosting.ensemble import Ensemble, check_gradient, predict_member
from engine.boosting.learners import BoostingRound, Learner, threads_share_rows
from engine.boosting.losses import Loss
from engine.boosting.objectives import Objective
from engine.data.training import Training
from engine.native import threads
from engine.native.arrays import Floats


class Booster:
    """Adds rounds to an ensemble, and keeps the scores of the training rows and the eval sets."""

    def __init__(
        self,
        training: Training,
        earlier: Ensemble,
        objective: Objective,
        learner: Learner,
        n_jobs: int | None,
        distributed_loss: Callable[[Loss], float] | None = None,
    ) -> None:
        """`distributed_loss` gives the mean loss when the real rows are held by workers."""
        self.training = training
        self.learner = learner
        self.scores = earlier.scores(training.features)
        self._earlier = earlier
        self._objective = objective
        self._distributed_loss = distributed_loss
        self._n_jobs = n_jobs if threads_share_rows(training) else 1
        self._rounds = list(earlier.rounds)
        self._eval_scores = [earlier.scores(rows.features) for rows in training.eval_sets]
        self._pairs = np.empty((*self.scores.shape, 2))

    @property
    def ensemble(self) -> Ensemble:
        """The ensemble of all the rounds so far."""
        return replace(self._earlier, rounds=tuple(self._rounds))

    def next_round(self, thread_count: int = 1) -> BoostingRound:
        """Compute the gradients and hessians that the next round will be fitted to."""
        largest = self._objective(self.scores, self._pairs, thread_count)
        check_gradient(largest[0], len(self._rounds) + 1)
        return BoostingRound(len(self._rounds), self._pairs, largest, thread_count)

    def advance(self) -> None:
        """Fit one more round."""
        with threads.claim(self._n_jobs) as count:
            self._rounds.append(self.learner.fit(self.next_round(count), self.scores))
        for rows, scores in zip(self.training.eval_sets, self._eval_scores, strict=True):
            scores += [predict_member(member, rows.features) for member in self._rounds[-1]]

    def training_loss(self) -> float:
        """Return the mean loss of the training rows, with the weights that the fit gives them."""
        loss, rows = self._earlier.loss, self.training
        if self._distributed_loss:
            return self._distributed_loss(loss)
        return total_loss(loss, self.scores, rows.target, rows.weights) / rows.weights.sum()

    def eval_outputs(self) -> list[tuple[Training, Floats]]:
        """Return each eval set with the current predictions for it."""
        outputs = map(self._earlier.loss.predict, self._eval_scores)
        return list(zip(self.training.eval_sets, outputs, strict=True))

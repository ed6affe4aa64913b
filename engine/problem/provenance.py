"""`Provenance`: which rows a model was fitted to, and how it scored on the held-out ones."""

import hashlib
from copy import copy
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from engine.models.base import Estimator
from engine.models.checks import EstimatorT
from engine.problem.problem import Problem
from engine.problem.task_spec import TaskSpec

# With "rates", a tree's splits come from the training rows, and its leaves' rates from all rows.
# With "beyond the sample", the test was on a sample, and the final fit on the whole large table.
# With "unknown", the model was fitted elsewhere, and was only measured on these rows.
FittedTo = Literal["training", "rates", "all", "beyond the sample", "unknown"]


class HeldOutScore(NamedTuple):
    """One metric of the held-out test. A value is NaN if its rows were too few."""

    name: str
    is_share: bool
    held_out: float
    training: float
    baseline: float  # of a constant prediction, on the held-out rows


@dataclass(frozen=True)
class Provenance:
    """Records a model's rows and test. Its scores are those of the fit to the training rows."""

    task_spec: TaskSpec
    fitted_to: FittedTo
    training_rows: int
    held_out_rows: int
    scores: tuple[HeldOutScore, ...]  # the leading one first
    fingerprint: str  # by which the same rows are recognised again
    sampled_from: int = 0  # the rows of a larger table, if these were a sample of it

    @property
    def is_refitted(self) -> bool:
        """Whether even the model's splits or terms have been fitted to the held-out rows."""
        return self.fitted_to in ("all", "beyond the sample")

    @property
    def summary(self) -> str:
        """A few words on which rows the model has learnt from."""
        if self.fitted_to == "training":
            return "fitted to the training rows"
        if self.fitted_to == "unknown":
            return "fitted elsewhere"
        return "fitted to all rows" if self.is_refitted else "with rates from all rows"

    @property
    def sentence(self) -> str:
        """A sentence that says which rows the model has learnt from. It holds no user's text."""
        training, held_out = f"{self.training_rows:,}", f"{self.held_out_rows:,}"
        whole = f"{self.training_rows + self.held_out_rows:,}"
        sample = f" Those rows are a sample of {self.sampled_from:,}." if self.sampled_from else ""
        if self.fitted_to == "beyond the sample":
            whole, sample = f"{self.sampled_from:,}", ""
        return {
            "training": f"The model was fitted to {training} training rows, and has never seen "
            f"the {held_out} held-out rows on which it was tested.",
            "rates": f"The tree’s splits come from {training} training rows, and were tested on "
            f"{held_out} held-out rows. Its predictions were then updated from all {whole} rows.",
            "unknown": f"The model was fitted elsewhere. Its scores on {held_out} held-out rows "
            "are a fair test only if it did not learn from them.",
            "all": f"The model was fitted again to all {whole} rows, after a fit to {training} of "
            f"them was tested on {held_out} others.",
        }["all" if self.is_refitted else self.fitted_to] + sample


def fingerprint_of(problem: Problem) -> str:
    """Return a short hash of a problem's target and of which of its rows are held out."""
    content = np.concatenate([problem.target, problem.held_out]).astype("<f8").tobytes()
    return hashlib.sha256(content).hexdigest()[:16]


def provenance_of(model: Estimator) -> Provenance | None:
    """Return the model's provenance. Only the app and the command record one."""
    return getattr(model, "_provenance", None)


def with_provenance(model: EstimatorT, provenance: Provenance) -> EstimatorT:
    """Return a copy of the model that carries this provenance."""
    model = copy(model)
    model._provenance = provenance
    return model

"""The scorers by which models are compared: each is a metric with its name and direction."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from engine.native.arrays import Floats, Ints
from engine.problem.problem import Problem
from engine.statistics import metrics
from engine.statistics.measures import PinballLoss


@dataclass(frozen=True)
class Scorer:
    """A metric from `engine.statistics`, with what is needed to show it and to rank by it."""

    name: str
    meaning: str  # a sentence for the user
    sign: int  # 1 if higher is better, and −1 if lower
    score: Callable[[Floats, Floats, Floats], float]  # of the target, the outputs and the weights
    is_share: bool = False  # whether it is shown as a percentage

    def on(self, problem: Problem, rows: Ints, outputs: Floats) -> float:
        """Score a model's outputs for these rows. The result is NaN if the rows are too few."""
        return float(self.score(problem.target[rows], outputs, problem.weights[rows]))


_AUC = Scorer(
    "AUC",
    "How often a row of a class gets a higher probability of it than a row of another.",
    1,
    partial(metrics.auc, average="macro"),
)
_MACRO_AUC = replace(
    _AUC,
    name="macro AUC",
    meaning="The plain mean of each class’s AUC against the rest, so a rare class counts in full.",
)
_ACCURACY = Scorer(
    "accuracy", "The share of rows predicted rightly.", 1, metrics.accuracy, is_share=True
)
_OTHERS_FOR_CLASSES = (
    Scorer(
        "balanced accuracy",
        "The mean of each class’s accuracy.",
        1,
        metrics.balanced_accuracy,
        is_share=True,
    ),
    Scorer("log loss", "How surprised the model is by the true classes.", -1, metrics.log_loss),
)
_FOR_NUMBERS = (
    Scorer("RMSE", "Root mean squared error.", -1, metrics.root_mean_squared_error),
    Scorer("MAE", "The mean size of the errors.", -1, metrics.mean_absolute_error),
    Scorer("R²", "The share of the variance explained.", 1, metrics.r2),
)


def scorers_for(problem: Problem) -> dict[str, Scorer]:
    """Return the scorers that suit a problem, by their names in links, with the default first.

    With two classes the default is AUC, since accuracy cannot tell models apart if one is rare.
    """
    if not problem.classes:
        measure = problem.measure
        matching = {measure.name: Scorer(measure.name, f"{measure.meaning}.", -1, measure)}
        usual = {scorer.name: scorer for scorer in _FOR_NUMBERS}
        if isinstance(measure, PinballLoss):  # the usual ones are for the middle of the target
            return matching
        return matching | usual
    first = {"AUC": _AUC, "accuracy": _ACCURACY}
    if len(problem.classes) > 2:
        first = {"accuracy": _ACCURACY, "AUC": _MACRO_AUC}
    return first | {scorer.name: scorer for scorer in _OTHERS_FOR_CLASSES}

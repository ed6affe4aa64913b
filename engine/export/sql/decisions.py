"""SQL that chooses a class by a row's scores."""

from collections.abc import Sequence

from scipy.special import logit

from engine.boosting.links import Link
from engine.export.sql.dialects.base import Dialect
from engine.export.sql.layout import case
from engine.models.threshold import Threshold
from engine.statistics.metrics import TIE_TOLERANCE


def most_probable(dialect: Dialect, scores: Sequence[str], results: Sequence[str]) -> str:
    """Write the result that belongs to the highest score. A tie goes to the first."""
    if len(scores) == 1:
        return results[0]
    cutoff = f"{dialect.greatest(scores)} - {dialect.number(TIE_TOLERANCE)}"
    tests = (f"{score} >= {cutoff}" for score in scores[:-1])
    return case(zip(tests, results[:-1], strict=True), results[-1])


class Decisions:
    """Writes the choice among a classifier's labels, which are given as literals."""

    def __init__(
        self, dialect: Dialect, labels: list[str], link: Link, threshold: Threshold | None
    ) -> None:
        self._dialect, self._labels, self._link = dialect, labels, link
        self._threshold = threshold or Threshold(0, 0.5)
        # Two classes that each have their own sigmoid are compared, unless there is a threshold.
        self._compares_scores = link == "softmax" or (link == "sigmoid" and threshold is None)

    @property
    def deciding_output(self) -> int | None:
        """The one score that decides between two classes, or None if all of them are needed."""
        if len(self._labels) != 2 or self._compares_scores:
            return None
        return 0 if self._link == "logistic" else self._threshold.label

    def by_scores(self, scores: list[str]) -> str:
        """Write the class that these scores predict."""
        if len(self._labels) != 2:
            return most_probable(self._dialect, scores, self._labels)
        output = self.deciding_output
        return self.by_threshold(f"{scores[1]} - {scores[0]}" if output is None else scores[output])

    def by_threshold(self, score: str) -> str:
        """Write the choice between two classes.

        `score` is the probability of the threshold's class under the identity link, and that
        class's log-odds if it has its own sigmoid. Otherwise it is the second class's log-odds.
        """
        label, cutoff = self._threshold.label, self._threshold.cutoff
        sign = ">="
        if self._link != "identity":
            cutoff = float(logit(cutoff)) if cutoff > 0 else -1e300
            if not label and (self._link == "logistic" or self._compares_scores):
                cutoff, sign = -cutoff, "<="
        results = f"THEN {self._labels[label]} ELSE {self._labels[1 - label]}"
        return f"CASE WHEN {score} {sign} {self._dialect.number(cutoff)} {results} END"

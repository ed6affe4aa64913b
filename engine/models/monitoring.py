"""What a Newton boosting fit does with each round's metrics: stopping, printing and recording.

The printed lines are those of the library that the style follows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from engine.boosting.eval_metrics import MetricValue


class EvalResult(NamedTuple):
    """One metric's value on one eval set, after one round."""

    eval_set: str  # its key in `evals_result_`
    metric: MetricValue
    is_training_set: bool = False


# The results of one round, by eval set and then by metric.
RoundResults = Sequence[EvalResult]


@dataclass(frozen=True)
class StoppingRule:
    """When to stop early. Each style reads the fields that its library has."""

    patience: int | None = None
    min_deltas: tuple[float, ...] = (0.0,)  # one for all the metrics, or one for each
    first_metric_only: bool = False
    metric_name: str | None = None
    eval_set: str | None = None
    maximize: bool | None = None  # None leaves it to the metric

    def min_deltas_of(self, results: RoundResults) -> list[float]:
        """Return the least improvement that counts in each of the results that decide."""
        names = list(dict.fromkeys(one.metric.name for one in results))
        places = (names.index(one.metric.name) for one in results)
        return [self.min_deltas[place % len(self.min_deltas)] for place in places]


class Reporter:
    """Receives each round's results, to print or record them. It cannot change the fit."""

    def after_round(self, number: int, results: RoundResults) -> None:
        """Take the results of a round, counted from 0."""

    def after_fit(self, history: Sequence[RoundResults], best: int | None) -> None:
        """Take the results of all the rounds, and the best round under early stopping."""


@dataclass(frozen=True)
class Monitoring:
    """What one call of `fit` asks for besides the model's settings."""

    stopping: StoppingRule = StoppingRule()
    reporters: tuple[Reporter, ...] = ()
    metrics: tuple[Any, ...] = ()  # names and functions
    eval_names: Sequence[str] | None = None
    eval_at: Sequence[int] | None = None  # the depths of NDCG


@dataclass(frozen=True)
class XGBoostLog(Reporter):
    """Prints the first round, one in every `period` after it, and the last."""

    period: int

    def after_round(self, number: int, results: RoundResults) -> None:
        if number % self.period == 0:
            self._print(number, results)

    def after_fit(self, history: Sequence[RoundResults], best: int | None) -> None:
        if history and (len(history) - 1) % self.period:
            self._print(len(history) - 1, history[-1])

    @staticmethod
    def _print(number: int, results: RoundResults) -> None:
        items = (f"{one.eval_set}-{one.metric.name}:{one.metric.value:.5f}" for one in results)
        print(f"[{number}]", *items, sep="\t")


def _as_lightgbm_lists(results: RoundResults, is_named: bool) -> RoundResults:
    """Put the training set first, and call it "training" unless the user named the sets."""
    return [
        one._replace(eval_set="training") if one.is_training_set and not is_named else one
        for one in sorted(results, key=lambda one: not one.is_training_set)
    ]


def _lightgbm_line(number: int, results: RoundResults, is_named: bool) -> str:
    listed = _as_lightgbm_lists(results, is_named)
    items = (f"{one.eval_set}'s {one.metric.name}: {one.metric.value:g}" for one in listed)
    return "\t".join([f"[{number + 1}]", *items])


@dataclass(frozen=True)
class LightGBMLog(Reporter):
    """Prints one round in every `period`."""

    period: int
    is_named: bool

    def after_round(self, number: int, results: RoundResults) -> None:
        if self.period > 0 and (number + 1) % self.period == 0:
            print(_lightgbm_line(number, results, self.is_named))


@dataclass(frozen=True)
class LightGBMStoppingLog(Reporter):
    """Prints the rule for early stopping, and in the end the best round."""

    rule: StoppingRule
    is_named: bool

    def after_round(self, number: int, results: RoundResults) -> None:
        if number:
            return
        rule, has_several = self.rule, len({one.metric.name for one in results}) > 1
        print(f"Training until validation scores don't improve for {rule.patience} rounds")
        min_delta, *others = rule.min_deltas
        if min_delta and has_several and not (others or rule.first_metric_only):
            print(f"Using {min_delta} as min_delta for all metrics.")

    def after_fit(self, history: Sequence[RoundResults], best: int | None) -> None:
        if best is None or not self.rule.patience:
            return
        has_stopped = len(history) - 1 - best >= self.rule.patience
        opening = "Early stopping, best" if has_stopped else "Did not meet early stopping. Best"
        print(f"{opening} iteration is:\n{_lightgbm_line(best, history[best], self.is_named)}")
        if self.rule.first_metric_only:
            print(f"Evaluated only: {history[best][0].metric.name}")


@dataclass(frozen=True)
class LightGBMRecord(Reporter):
    """Fills the user's dict with the results, by eval set and then by metric."""

    record: dict[str, Any]
    is_named: bool

    def after_fit(self, history: Sequence[RoundResults], best: int | None) -> None:
        self.record.clear()
        self.record.update(by_eval_set([_as_lightgbm_lists(r, self.is_named) for r in history]))


def by_eval_set(history: Sequence[RoundResults]) -> dict[str, dict[str, list[float]]]:
    """Arrange the rounds' results as `evals_result_` has them."""
    found: dict[str, dict[str, list[float]]] = {}
    for series in zip(*history, strict=True):
        values = [one.metric.value for one in series]
        found.setdefault(series[0].eval_set, {})[series[0].metric.name] = values
    return found

"""What the XGBoost and LightGBM styles share. A style only translates its settings."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from engine import progress
from engine.boosting import objectives
from engine.boosting.divergence import LOSS_NAMES, is_checkpoint
from engine.boosting.early_stopping import EarlyStopping
from engine.boosting.ensemble import Ensemble
from engine.boosting.eval_metrics import EvalMetric, MetricValue, metric_for
from engine.boosting.lambdarank import LambdaRank, RankingQueries
from engine.boosting.learners import Learner, TreeLearner, TreeRules
from engine.boosting.loop import Booster
from engine.boosting.losses import RANKING, Loss, predictions, starting_scores
from engine.data.binning import EDGE_SAMPLE_ROWS
from engine.data.encoding import encode
from engine.data.holdout import group_folds
from engine.data.training import Training
from engine.distributed.learner import DistributedLearner, DistributedTraining
from engine.distributed.sources import READING_SHARE, PartitionSource, source_of
from engine.errors import InputError
from engine.models.additive import AdditiveModel
from engine.models.base import Classifier, Regressor, draw_seed
from engine.models.cross_validation import fold_numbers
from engine.models.newton_settings import PENALTIES
from engine.models.settings import (
    Control,
    InstanceOf,
    IntegerRange,
    NumberRange,
    checked_settings,
    seed_setting,
    setting,
    threads_setting,
)
from engine.native.arrays import Floats, frozen

Settings = dict[str, Any]

_FUNCTION: Any = Callable
_NAME_OR_FUNCTION = InstanceOf((str, _FUNCTION), "a name or a function")


@dataclass(frozen=True)
class Names:
    """A library's words for one kind of task."""

    objectives: tuple[str, ...]
    metric: str


@dataclass(kw_only=True, eq=False, repr=False)
class NewtonBoosting(AdditiveModel):
    """After a fit with an `eval_set`, `evals_result_` holds each measure after each round."""

    _KEEPS_SPARSE: ClassVar[bool] = True
    _NAMES: ClassVar[dict[int, Names]]  # by kind of loss
    _SET_NAME: ClassVar[str]

    reg_alpha: float = setting(
        0.0,
        "L1 penalty",
        "Taken off the size of each leaf's gradient, so that weak steps become zero.",
        NumberRange(),
        control=Control(PENALTIES, 0.0),
    )
    early_stopping_rounds: int | None = setting(
        None,
        "Stop early",
        "Stop after this many rounds in which a measure on an `eval_set` has not improved, and "
        "keep the best round. The app keeps back a fifth of the training rows.",
        IntegerRange(1),
        None,
        control=Control((None, 2, 3, 5, 10, 20, 50), None, names={None: "never"}),
    )
    objective: Any = setting(
        None,
        "Objective",
        "The library's name for the task's own loss, or `f(y_true, raw_scores)` that returns "
        "gradients and hessians.",
        _NAME_OR_FUNCTION,
        None,
    )
    eval_metric: Any = setting(
        None,
        "Measure",
        "What is watched on each `eval_set`. A function is `f(y_true, predictions)`. With three "
        "or more classes, `auc` is weighted by their sizes.",
        _NAME_OR_FUNCTION,
        InstanceOf((list, tuple), "a list of them"),
        None,
    )
    n_jobs: int | None = threads_setting()
    random_state: Any = seed_setting(
        f"Seeds the draws of rows and columns, and of about {EDGE_SAMPLE_ROWS:,} rows that set "
        "the bins of a larger table. None is 0."
    )

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        eval_set: Any = None,
        eval_sample_weight: Any = None,
        verbose: bool = False,
    ) -> Self:
        """`eval_set` is a list of (X, y) in memory, and `eval_sample_weight` of their weights.

        X may be a Dask collection, with y and the weights likewise; or what `scan_table` returns,
        with y and the weights as the names of its columns.
        """
        self._check_fit(verbose)
        with ExitStack() as stack:
            if source := source_of(X, y, sample_weight):
                training: Training = stack.enter_context(self._summary_of(source))
            else:
                training = self.prepare(X, y, sample_weight)
            eval_sets = [
                replace(self._like(training, *part), is_training_set=is_same_set(part, X, y))
                for part in eval_parts(eval_set, eval_sample_weight)
            ]
            return self.fit_prepared(replace(training, eval_sets=tuple(eval_sets)))

    @property
    def takes_parts(self) -> bool:
        """Whether it can be fitted to rows that are not all in memory."""
        return True

    @contextmanager
    def _summary_of(self, source: PartitionSource) -> Iterator[DistributedTraining]:
        if not self.takes_parts:
            raise InputError("Rows in parts need booster='gbtree' and tree_method='hist'.")
        reader = Classifier() if isinstance(self, Classifier) else Regressor()
        with source.held(reader.prepare, self.n_jobs) as crew, progress.portion(READING_SHARE, 1):
            summary = DistributedTraining.of(crew)
            if isinstance(self, Classifier) and summary.classes is not None:
                factors = self.class_factors(summary.classes, summary.whole.counts)
                summary = replace(summary, weights=summary.weights * factors, class_factors=factors)
            if not (summary.class_factors > 0).all():
                raise InputError("With rows in parts, every class needs a weight above 0.")
            yield summary

    def _check_fit(self, verbose: bool) -> None:
        """Code written for XGBoost often asks for quiet, which is all there is."""
        checked_settings(self)
        if verbose:
            raise InputError("verbose must be False. Each round's measures are in evals_result_.")

    def _like(self, training: Training, X: Any, y: Any, weights: Any) -> Training:
        """Other rows, in the terms of the training rows and without class weights."""
        features = encode(training.schema, X, type(self).__name__, keep_sparse=True)
        plain = type(self)()._prepared(training.schema, features, y, weights)
        if training.classes is None or plain.classes is None:
            return plain
        places = pd.Index(training.classes).get_indexer(plain.classes)
        if (places < 0).any():
            stranger = plain.classes[places.argmin()]
            raise InputError(f"eval_set has the class “{stranger}”, which the training rows lack.")
        target = frozen(places[plain.target.astype(np.int64)], np.float64)
        return replace(plain, target=target, classes=training.classes)

    def begin(self, training: Training, earlier: Ensemble | None = None) -> Booster:
        """Ready to add the first round, or the next."""
        settings, loss = checked_settings(self), self._loss(training)
        known = self._NAMES[loss.kind].objectives
        if isinstance(self.objective, str) and self.objective not in known:
            listed = " or ".join(map(repr, known))
            raise InputError(f"objective must be {listed} here, not {self.objective!r}.")
        training = self._reweighted(training)
        earlier = earlier or Ensemble(loss, self._start(loss, training), ())
        with progress.portion(0, 0):
            if not isinstance(training, DistributedTraining):
                learner = self._learner(training, settings, earlier)
                return Booster(training, earlier, self._objective(training), learner, self.n_jobs)
            unit = self._reweighted(replace(training, weights=training.class_factors))
            rules, plain = self.tree_rules(training, settings), clone(self)
            parts = DistributedLearner(
                training, unit.weights, rules, self.seed, earlier.start, plain._objective
            )
        return Booster(training, earlier, parts.differentiate, parts, 1, parts.mean_loss)

    def _objective(self, training: Training) -> objectives.Objective:
        if callable(self.objective):
            return objectives.weighted(objectives.custom(self.objective, training), training)
        if (loss := self._loss(training)).kind != RANKING:
            return objectives.built_in(loss, training)
        assert training.queries is not None
        lists = RankingQueries.of(training.queries, training.target)
        return objectives.weighted(
            LambdaRank(lists, self._pair_depth(), loss.hessian_factor), training
        )

    def tree_rules(self, training: Training, settings: Settings) -> TreeRules:
        raise NotImplementedError

    def _deciding(
        self, readings: list[list[MetricValue]], sets: Sequence[Training]
    ) -> list[MetricValue]:
        """Return those of a round's readings, by set and measure, that can stop the fit."""
        raise NotImplementedError

    def _pair_depth(self) -> int:
        raise NotImplementedError

    @property
    def seed(self) -> int:
        # As in both libraries, leaving it out still gives the same model every time.
        return draw_seed(self.random_state or 0)

    def _learner(self, training: Training, settings: Settings, earlier: Ensemble) -> Learner:
        return TreeLearner(training, self.tree_rules(training, settings), self.seed, self.n_jobs)

    def _reweighted(self, training: Training) -> Training:
        return training

    def _start(self, loss: Loss, training: Training) -> Floats:
        if callable(self.objective):
            return np.zeros(loss.outputs)
        return starting_scores(loss, training.target, training.weights)

    def _metrics(self, training: Training) -> list[EvalMetric]:
        given = self.eval_metric or self._NAMES[self._loss(training).kind].metric
        listed = given if isinstance(given, list | tuple) else [given]
        if not all(map(_NAME_OR_FUNCTION.admits, listed)):
            raise InputError(f"eval_metric must hold names and functions, not {given!r}.")
        return [metric_for(one, training) for one in listed]

    def _grow(self, training: Training, settings: Settings, from_scratch: bool) -> None:
        if settings["early_stopping_rounds"] and not training.eval_sets:
            raise InputError("early_stopping_rounds needs rows to watch. Give fit an eval_set.")
        metrics = self._metrics(training)
        stopping = EarlyStopping(settings["early_stopping_rounds"], self.n_estimators)
        is_new = from_scratch or bool(training.eval_sets)
        booster = self.begin(training, None if is_new else self.ensemble_.first(self.n_estimators))
        history: list[list[list[MetricValue]]] = []
        losses = {at: loss for at, loss in booster.ensemble.losses.items() if is_checkpoint(at)}
        # The loss behind a custom objective is not known.
        has_loss = booster.ensemble.loss.kind in LOSS_NAMES and not callable(self.objective)
        for number in range(len(booster.ensemble.rounds), self.n_estimators):
            if has_loss and is_checkpoint(number):
                losses[number] = booster.training_loss()
            booster.advance()
            progress.report((number + 1) / self.n_estimators)
            if eval_sets := booster.watched_outputs():
                history.append([[metric(*part) for metric in metrics] for part in eval_sets])
                deciding = self._deciding(history[-1], training.eval_sets)
                if stopping.should_stop([reading.badness for reading in deciding]):
                    break
        if has_loss:
            losses[len(booster.ensemble.rounds)] = booster.training_loss()
        self.ensemble_ = replace(booster.ensemble, losses=losses)
        self._record_history(history, stopping.best)
        self._warn_if_diverged()
        if settings["early_stopping_rounds"] and stopping.best is None:
            message = "As in LightGBM, the training set cannot stop a fit early. Add another set."
            warnings.warn(message, stacklevel=2)

    def _record_history(self, history: list[list[list[MetricValue]]], best: int | None) -> None:
        """Keep the readings, by round, set and measure, and drop the rounds after the best."""
        self.evals_result_ = {}
        for at, rounds in enumerate(zip(*history, strict=True)):
            by_metric = zip(*rounds, strict=True)
            found = {own[0].name: [reading.value for reading in own] for own in by_metric}
            self.evals_result_[f"{self._SET_NAME}_{at}"] = found
        self._best = None if best is None else (best, history[best])
        if best is not None:
            self.ensemble_ = self.ensemble_.first(best + 1)

    def cv_by_round(
        self, X: Any, y: Any, sample_weight: Any = None, *, cv: Any = 5
    ) -> pd.DataFrame:
        """Each measure's mean and spread over the folds, a row for each round.

        With `early_stopping_rounds` the table ends at the best round. The model is not fitted.
        """
        return self.cv_prepared(self.prepare(X, y, sample_weight), cv)

    def cv_prepared(self, training: Training, cv: Any) -> pd.DataFrame:
        stopping = EarlyStopping(checked_settings(self)["early_stopping_rounds"], self.n_estimators)
        folds = fold_numbers(training, cv, self.random_state)
        if training.queries is not None and isinstance(cv, int):
            folds = group_folds(pd.Series(training.queries), cv, self.seed)
        if not np.ptp(folds):
            raise InputError("Cross-validation needs two queries or more.")
        boosters, metrics, lines = [], self._metrics(training), []
        for fold in np.unique(folds):
            own, tested = (training.only(np.flatnonzero((folds == fold) == s)) for s in (0, 1))
            boosters.append(self.begin(replace(own, eval_sets=(tested,))))
        for number in range(self.n_estimators):
            readings: dict[str, list[MetricValue]] = {}
            costs = []
            for booster in boosters:
                booster.advance()
                fitted = booster.training, predictions(self._loss(training), booster.scores)
                for part, scored in (("train", fitted), ("test", booster.watched_outputs()[0])):
                    for reading in (found := [metric(*scored) for metric in metrics]):
                        readings.setdefault(f"{part}-{reading.name}", []).append(reading)
                costs.append([one.badness for one in self._deciding([found], [scored[0]])])
            values = {name: [one.value for one in own] for name, own in readings.items()}
            lines.append(
                {f"{n}-{f.__name__}": f(v) for n, v in values.items() for f in (np.mean, np.std)}
            )
            progress.report((number + 1) / self.n_estimators)
            if stopping.should_stop(np.sum(costs, axis=0).tolist()):
                break
        table = pd.DataFrame(lines, pd.RangeIndex(1, len(lines) + 1, name="round"))
        return table if stopping.best is None else table[: stopping.best + 1]


def eval_parts(eval_set: Any, *beside: Any) -> list[tuple[Any, ...]]:
    """Each (X, y), followed by its item of each of the other lists."""
    is_bare = isinstance(eval_set, tuple) and not isinstance(next(iter(eval_set), ()), tuple | list)
    pairs = [eval_set] if is_bare else [] if eval_set is None else eval_set
    if not (isinstance(pairs, list | tuple) and all(_is_pair(pair) for pair in pairs)):
        raise InputError("eval_set must be a list of (X, y) pairs.")
    if any(own is not None and len(own) != len(pairs) for own in beside):
        raise InputError(
            "Weights and queries for eval_set must be lists with an item for each pair."
        )
    lists = [[None] * len(pairs) if own is None else own for own in beside]
    return [(*pair, *more) for pair, *more in zip(pairs, *lists, strict=True)]


def is_same_set(part: tuple[Any, ...], X: Any, y: Any) -> bool:
    """Whether a part of `eval_set` is the training set, told as in LightGBM by its identity."""
    return part[0] is X and part[1] is y


def _is_pair(pair: Any) -> bool:
    return isinstance(pair, list | tuple) and len(pair) == 2

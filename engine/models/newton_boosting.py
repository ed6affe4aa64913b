"""Newton boosting as an estimator: fitting, eval sets, early stopping and cross-validation.

The XGBoost and LightGBM styles share all of this. A style declares its settings, translates them
to `TreeRules`, and states its library's names and conventions.
"""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from engine import progress
from engine.boosting import objectives
from engine.boosting.divergence import is_checkpoint
from engine.boosting.early_stopping import EarlyStopping
from engine.boosting.ensemble import Ensemble
from engine.boosting.eval_metrics import EvalMetric, MetricValue, metric_for
from engine.boosting.learners import Learner, TreeLearner, TreeRules
from engine.boosting.loop import Booster
from engine.boosting.losses import Loss, SquaredError
from engine.data.binning import EDGE_SAMPLE_ROWS
from engine.data.encoding import encode
from engine.data.holdout import group_folds
from engine.data.training import Training
from engine.distributed.learner import DistributedLearner, DistributedTraining
from engine.distributed.pool import READING_SHARE
from engine.distributed.sources import PartitionSource, source_of
from engine.errors import InputError
from engine.models.additive import AdditiveModel
from engine.models.base import Classifier, Regressor
from engine.models.cross_validation import fold_numbers
from engine.models.newton_settings import PENALTIES
from engine.models.settings import (
    Control,
    InstanceOf,
    IntegerRange,
    NumberRange,
    checked_settings,
    draw_seed,
    seed_setting,
    setting,
    threads_setting,
)
from engine.native.arrays import Floats, frozen

Settings = dict[str, Any]
# The metrics after one round: a list for each eval set.
RoundMetrics = list[list[MetricValue]]

_FUNCTION: Any = Callable
_NAME_OR_FUNCTION = InstanceOf((str, _FUNCTION), "a name or a function")


@dataclass(frozen=True)
class LibraryNames:
    """What a library calls one loss, and which metric it reports for that loss by default."""

    objectives: tuple[str, ...]
    metric: str


@dataclass(kw_only=True, eq=False, repr=False)
class NewtonBoosting(AdditiveModel):
    """Boosting that fits each round to the gradients and hessians of the loss.

    Attributes
    ----------
    evals_result_ : dict
        By eval set and then by metric, the value after each round. Empty without an `eval_set`.
    """

    _KEEPS_SPARSE: ClassVar[bool] = True
    # The losses that the style offers.
    _LOSS_NAMES: ClassVar[dict[type[Loss], LibraryNames]]
    # The keys of `evals_result_` are this with a number.
    _EVAL_SET_PREFIX: ClassVar[str]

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
        "What is measured on each `eval_set`. A function is `f(y_true, predictions)`. With three "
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
        """Fit the model, and score it on each eval set after every round.

        `eval_set` is a list of (X, y) pairs in memory, and `eval_sample_weight` a list of their
        weights. X may be a Dask collection, with y and the weights likewise; or what `scan_table`
        returns, with y and the weights as the names of its columns. `verbose` must be False.
        """
        self._check_fit(verbose)
        with ExitStack() as stack:
            if source := source_of(X, y, sample_weight):
                training: Training = stack.enter_context(self._distributed_training(source))
            else:
                training = self.prepare(X, y, sample_weight)
            eval_sets = tuple(
                replace(
                    self._prepare_like(training, *given),
                    is_training_set=is_training_set(given, X, y),
                )
                for given in zip_eval_sets(eval_set, eval_sample_weight)
            )
            return self.fit_prepared(replace(training, eval_sets=eval_sets))

    @property
    def takes_parts(self) -> bool:
        """Whether it can be fitted to rows that are not all in memory."""
        return True

    @property
    def seed(self) -> int:
        """The seed of the draws. As in both libraries, it is fixed if `random_state` is None."""
        return draw_seed(self.random_state or 0)

    def _check_fit(self, verbose: bool) -> None:
        """Check the settings. `verbose` is accepted because code for XGBoost often turns it off."""
        checked_settings(self)
        if verbose:
            raise InputError("verbose must be False. Each round's measures are in evals_result_.")

    @contextmanager
    def _distributed_training(self, source: PartitionSource) -> Iterator[DistributedTraining]:
        """Hand the source's rows to workers, and yield their stand-in with its class weights."""
        if not self.takes_parts:
            raise InputError("Rows in parts need booster='gbtree' and tree_method='hist'.")
        # Class weights depend on the whole table, so a plain estimator prepares each batch.
        plain = Classifier() if isinstance(self, Classifier) else Regressor()
        with (
            source.open_pool(plain.prepare, self.n_jobs) as pool,
            progress.portion(READING_SHARE, 1),
        ):
            training = DistributedTraining.of(pool)
            if isinstance(self, Classifier) and training.classes is not None:
                factors = self.class_factors(training.classes, training.statistics.counts)
                weights = training.weights * factors
                training = replace(training, weights=weights, class_factors=factors)
            if not (training.class_factors > 0).all():
                raise InputError("With rows in parts, every class needs a weight above 0.")
            yield training

    def _prepare_like(self, training: Training, X: Any, y: Any, weights: Any) -> Training:
        """Encode other rows with the training rows' columns and classes, and no class weights."""
        features = encode(training.schema, X, type(self).__name__, keep_sparse=True)
        rows = type(self)()._prepared(training.schema, features, y, weights)
        if training.classes is None or rows.classes is None:
            return rows
        codes = pd.Index(training.classes).get_indexer(rows.classes)
        if (codes < 0).any():
            unknown = rows.classes[codes.argmin()]
            raise InputError(f"eval_set has the class “{unknown}”, which the training rows lack.")
        target = frozen(codes[rows.target.astype(np.int64)], np.float64)
        return replace(rows, target=target, classes=training.classes)

    def begin(self, training: Training, earlier: Ensemble | None = None) -> Booster:
        """Return a booster that is ready to add the first round, or the next after `earlier`."""
        settings, loss = checked_settings(self), self._loss(training)
        self._check_objective(loss)
        training = self._reweighted(training)
        earlier = earlier or Ensemble(loss, self._starting_scores(loss, training), ())
        with progress.portion(0, 0):
            if not isinstance(training, DistributedTraining):
                learner = self._learner(training, settings, earlier)
                return Booster(training, earlier, self._objective(training), learner, self.n_jobs)
            factors = self._reweighted(replace(training, weights=training.class_factors)).weights
            rules = self.tree_rules(training, settings)
            objective_for = clone(self)._objective  # a clone has no earlier fit to send along
            remote = DistributedLearner(
                training, factors, rules, self.seed, earlier.start, objective_for
            )
        return Booster(training, earlier, remote.differentiate, remote, 1, remote.mean_loss)

    def _regression_loss(self) -> Loss:
        for loss, names in self._LOSS_NAMES.items():
            if loss.task == "regression" and self.objective in names.objectives:
                return loss()
        return SquaredError()

    def _check_objective(self, loss: Loss) -> None:
        """Refuse an objective's name unless it is that of a loss that suits the target."""
        known = [
            name
            for other, names in self._LOSS_NAMES.items()
            if other is type(loss) or other.task == loss.task == "regression"
            for name in names.objectives
        ]
        if isinstance(self.objective, str) and self.objective not in known:
            listed = " or ".join(map(repr, known))
            raise InputError(f"objective must be {listed} here, not {self.objective!r}.")

    def _objective(self, training: Training) -> objectives.Objective:
        """Return what computes these rows' gradients and hessians."""
        if callable(self.objective):
            return objectives.weighted(objectives.custom(self.objective, training), training)
        return objectives.built_in(self._loss(training), training)

    def tree_rules(self, training: Training, settings: Settings) -> TreeRules:
        """Translate the style's settings to the rules by which trees are grown."""
        raise NotImplementedError

    def _stopping_metrics(
        self, metrics: RoundMetrics, eval_sets: Sequence[Training]
    ) -> list[MetricValue]:
        """Return those of a round's metrics that can stop the fit early."""
        raise NotImplementedError

    def _learner(self, training: Training, settings: Settings, earlier: Ensemble) -> Learner:
        return TreeLearner(training, self.tree_rules(training, settings), self.seed, self.n_jobs)

    def _reweighted(self, training: Training) -> Training:
        """Return the rows with any further weights that the style's settings give them."""
        return training

    def _starting_scores(self, loss: Loss, training: Training) -> Floats:
        if callable(self.objective):
            return np.zeros(loss.outputs)
        return loss.starting_scores(training.target, training.weights)

    def _eval_metrics(self, training: Training) -> list[EvalMetric]:
        """Return the metrics that `eval_metric` names, or the library's default for the loss."""
        given = self.eval_metric or self._LOSS_NAMES[type(self._loss(training))].metric
        listed = given if isinstance(given, list | tuple) else [given]
        if not all(map(_NAME_OR_FUNCTION.admits, listed)):
            raise InputError(f"eval_metric must hold names and functions, not {given!r}.")
        return [metric_for(item, training) for item in listed]

    def _grow(self, training: Training, settings: Settings, from_scratch: bool) -> None:
        patience = settings["early_stopping_rounds"]
        if patience and not training.eval_sets:
            raise InputError("early_stopping_rounds needs rows to score. Give fit an eval_set.")
        metrics = self._eval_metrics(training)
        stopping = EarlyStopping(patience, self.n_estimators)
        # Eval sets need a history of every round, so with them no earlier round is reused.
        is_new = from_scratch or bool(training.eval_sets)
        booster = self.begin(training, None if is_new else self.ensemble_.first(self.n_estimators))
        earlier = booster.ensemble
        history: list[RoundMetrics] = []
        losses = {count: loss for count, loss in earlier.losses.items() if is_checkpoint(count)}
        # The loss behind a custom objective is not known.
        tracks_loss = earlier.loss.metric_name is not None and not callable(self.objective)
        for number in range(len(earlier.rounds), self.n_estimators):
            if tracks_loss and is_checkpoint(number):
                losses[number] = booster.training_loss()
            booster.advance()
            progress.report((number + 1) / self.n_estimators)
            if scored := booster.eval_outputs():
                history.append([[metric(*pair) for metric in metrics] for pair in scored])
                deciding = self._stopping_metrics(history[-1], training.eval_sets)
                if stopping.should_stop([value.cost for value in deciding]):
                    break
        if tracks_loss:
            losses[len(booster.ensemble.rounds)] = booster.training_loss()
        self.ensemble_ = replace(booster.ensemble, losses=losses)
        self._record_history(history, stopping.best)
        self._warn_if_diverged()
        if patience and stopping.best is None:
            message = "As in LightGBM, the training set cannot stop a fit early. Add another set."
            warnings.warn(message, stacklevel=2)

    def _record_history(self, history: list[RoundMetrics], best: int | None) -> None:
        """Set `evals_result_`, and drop the rounds after the best one."""
        self.evals_result_ = {}
        for number, by_round in enumerate(zip(*history, strict=True)):
            self.evals_result_[f"{self._EVAL_SET_PREFIX}_{number}"] = {
                series[0].name: [item.value for item in series]
                for series in zip(*by_round, strict=True)
            }
        self._best = None if best is None else (best, history[best])
        if best is not None:
            self.ensemble_ = self.ensemble_.first(best + 1)

    def cv_by_round(
        self, X: Any, y: Any, sample_weight: Any = None, *, cv: Any = 5
    ) -> pd.DataFrame:
        """Return each metric's mean and standard deviation over the folds, after each round.

        With `early_stopping_rounds` the table ends at the best round. The model is not fitted.
        """
        return self.cv_prepared(self.prepare(X, y, sample_weight), cv)

    def cv_prepared(self, training: Training, cv: Any) -> pd.DataFrame:
        """Do as `cv_by_round` does, on rows that are already encoded and weighted."""
        stopping = EarlyStopping(checked_settings(self)["early_stopping_rounds"], self.n_estimators)
        folds = fold_numbers(training, cv, self.random_state)
        if training.queries is not None and isinstance(cv, int):
            folds = group_folds(pd.Series(training.queries), cv, self.seed)
        if not np.ptp(folds):
            raise InputError("Cross-validation needs two queries or more.")
        metrics = self._eval_metrics(training)
        boosters = []
        for fold in np.unique(folds):
            fitted = training.only(np.flatnonzero(folds != fold))
            tested = training.only(np.flatnonzero(folds == fold))
            boosters.append(self.begin(replace(fitted, eval_sets=(tested,))))
        lines = []
        for number in range(self.n_estimators):
            line, costs = self._advance_folds(boosters, metrics)
            lines.append(line)
            progress.report((number + 1) / self.n_estimators)
            if stopping.should_stop(costs):
                break
        table = pd.DataFrame(lines, pd.RangeIndex(1, len(lines) + 1, name="round"))
        return table if stopping.best is None else table[: stopping.best + 1]

    def _advance_folds(
        self, boosters: list[Booster], metrics: list[EvalMetric]
    ) -> tuple[dict[str, float], list[float]]:
        """Add a round in every fold. Return its line of the table, and its total test costs."""
        by_name, costs = defaultdict[str, list[float]](list), []
        for booster in boosters:
            booster.advance()
            outputs = self._loss(booster.training).predict(booster.scores)
            ((tested, test_outputs),) = booster.eval_outputs()
            on_training = [metric(booster.training, outputs) for metric in metrics]
            on_test = [metric(tested, test_outputs) for metric in metrics]
            for part, values in (("train", on_training), ("test", on_test)):
                for item in values:
                    by_name[f"{part}-{item.name}"].append(item.value)
            costs.append([item.cost for item in self._stopping_metrics([on_test], [tested])])
        line = {}
        for name, by_fold in by_name.items():
            line[f"{name}-mean"] = float(np.mean(by_fold))
            line[f"{name}-std"] = float(np.std(by_fold))
        return line, np.sum(costs, axis=0).tolist()


def zip_eval_sets(eval_set: Any, *lists: Any) -> list[tuple[Any, ...]]:
    """Return a tuple for each eval set: its X and y, and its item of each of the other lists."""
    if eval_set is None:
        pairs = []
    elif isinstance(eval_set, tuple) and not isinstance(next(iter(eval_set), ()), tuple | list):
        pairs = [eval_set]  # one (X, y), not in a list
    else:
        pairs = eval_set
    if not (isinstance(pairs, list | tuple) and all(map(_is_pair, pairs))):
        raise InputError("eval_set must be a list of (X, y) pairs.")
    if any(items is not None and len(items) != len(pairs) for items in lists):
        raise InputError(
            "Weights and queries for eval_set must be lists with an item for each pair."
        )
    filled = [[None] * len(pairs) if items is None else items for items in lists]
    return [(*pair, *more) for pair, *more in zip(pairs, *filled, strict=True)]


def is_training_set(eval_set: tuple[Any, ...], X: Any, y: Any) -> bool:
    """Tell whether an eval set is the training set: as in LightGBM, the very same objects."""
    return eval_set[0] is X and eval_set[1] is y


def _is_pair(pair: Any) -> bool:
    return isinstance(pair, list | tuple) and len(pair) == 2

"""Newton boosting as an estimator: fitting, eval sets and early stopping.

The XGBoost and LightGBM styles share all of this. A style declares its settings, translates them
to `TreeRules`, and states its library's names and conventions.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from engine import progress
from engine.boosting.divergence import is_checkpoint
from engine.boosting.early_stopping import EarlyStopping
from engine.boosting.ensemble import Ensemble
from engine.boosting.eval_metrics import EvalMetric, metric_for
from engine.boosting.learners import Learner, TreeLearner, TreeRules
from engine.boosting.loop import Booster
from engine.data.binning import EDGE_SAMPLE_ROWS
from engine.data.encoding import encode
from engine.data.frames import as_frame
from engine.data.schema import Schema
from engine.data.training import Training
from engine.distributed.learner import DistributedLearner, DistributedTraining
from engine.distributed.pool import READING_SHARE
from engine.distributed.sources import PartitionSource, source_of
from engine.errors import InputError
from engine.models.base import Classifier, Regressor
from engine.models.callbacks import LibraryCallbacks
from engine.models.declared_columns import declared_frame, is_declared
from engine.models.fit_arguments import (
    FIT_ADVICE,
    NAME_OR_FUNCTION,
    eval_pairs,
    eval_set_names,
    eval_weights,
    is_training_set,
    listed_metrics,
    read_monitoring,
    zip_eval_sets,
)
from engine.models.library_arguments import refusing
from engine.models.monitoring import (
    EvalResult,
    Monitoring,
    RoundResults,
    StoppingRule,
    by_eval_set,
)
from engine.models.newton_cv import cross_validate_rounds
from engine.models.newton_losses import NewtonLosses, Settings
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
from engine.native.arrays import Features, Floats, frozen


@dataclass(kw_only=True, eq=False, repr=False)
class NewtonBoosting(NewtonLosses):
    """Boosting that fits each round to the gradients and hessians of the loss.

    Attributes
    ----------
    evals_result_ : dict
        By eval set and then by metric, the value after each round. Empty without an `eval_set`.
    """

    _KEEPS_SPARSE: ClassVar[bool] = True
    _NONE_IS_DEFAULT: ClassVar[bool] = True
    _CALLBACKS: ClassVar[LibraryCallbacks]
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
    eval_metric: Any = setting(
        None,
        "Measure",
        "What is measured on each `eval_set`. A function is `f(y_true, predictions)`. With three "
        "or more classes, `auc` is weighted by their sizes.",
        NAME_OR_FUNCTION,
        InstanceOf((list, tuple), "a list of them"),
        None,
    )
    n_jobs: int | None = threads_setting()
    random_state: Any = seed_setting(
        f"Seeds the draws of rows and columns, and of about {EDGE_SAMPLE_ROWS:,} rows that set "
        "the bins of a larger table. None is 0."
    )

    @refusing(FIT_ADVICE)
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        eval_set: Any = None,
        eval_sample_weight: Any = None,
        verbose: bool | int = False,
        eval_metric: Any = None,
        early_stopping_rounds: int | None = None,
        callbacks: Any = None,
        categorical_feature: Any = "auto",
        feature_name: Any = "auto",
        eval_names: Any = None,
        eval_X: Any = None,
        eval_y: Any = None,
        sample_weight_eval_set: Any = None,
    ) -> Self:
        """Fit the model, and score it on each eval set after every round.

        Parameters
        ----------
        X, y, sample_weight
            As for any model. X may also be a Dask collection, with y and the weights likewise; or
            what `scan_table` returns, with y and the weights as the names of its columns.
        eval_set : list of (X, y) pairs in memory, optional
            LightGBM's `eval_X` and `eval_y` are another way to give them.
        eval_sample_weight, eval_names : list, optional
            Each eval set's weights, which XGBoost calls `sample_weight_eval_set`, and its name.
        verbose : bool or int, default=False
            Print the metrics after every round, or after one in every so many.
        eval_metric : name, function or list of them, optional
            The XGBoost style measures these in place of its own, and the LightGBM style as well.
        early_stopping_rounds : int, optional
            As the setting of this name.
        callbacks : list, optional
            The library's own callbacks for early stopping, logging and recording.
        categorical_feature : list of names or positions, default="auto"
            The columns to split as categories, even if they hold numbers.
        feature_name : list of str, default="auto"
            The names of an array's columns.

        Returns
        -------
        self : object
            The fitted model.
        """
        monitoring = self._monitoring(
            verbose=verbose,
            eval_metric=eval_metric,
            early_stopping_rounds=early_stopping_rounds,
            callbacks=callbacks,
            eval_names=eval_names,
        )
        pairs = eval_pairs(eval_set, eval_X, eval_y)
        weights = eval_weights(eval_sample_weight, sample_weight_eval_set)
        with ExitStack() as stack:
            if source := source_of(X, y, sample_weight):
                if is_declared(categorical_feature) or is_declared(feature_name):
                    raise InputError("categorical_feature and feature_name need rows in memory.")
                training: Training = stack.enter_context(self._distributed_training(source))
            else:
                declared = categorical_feature, feature_name
                training = self._prepare_declared(X, y, sample_weight, *declared)
            eval_sets = tuple(
                replace(
                    self._prepare_like(training, *given),
                    is_training_set=is_training_set(given, X, y),
                )
                for given in zip_eval_sets(pairs, weights)
            )
            return self._fit_monitored(replace(training, eval_sets=eval_sets), monitoring)

    @property
    def takes_parts(self) -> bool:
        """Whether it can be fitted to rows that are not all in memory."""
        return not self._regression_loss().has_quantile_leaves

    @property
    def seed(self) -> int:
        """The seed of the draws. As in both libraries, it is fixed if `random_state` is None."""
        return draw_seed(self.random_state or 0)

    def _monitoring(self, **fit_arguments: Any) -> Monitoring:
        return read_monitoring(checked_settings(self), self._CALLBACKS, **fit_arguments)

    def _prepare_declared(
        self, X: Any, y: Any, weights: Any, categorical_feature: Any, feature_name: Any
    ) -> Training:
        """Do as `prepare` does, with the categories and names that `fit` was given."""
        if not (is_declared(categorical_feature) or is_declared(feature_name)):
            return self.prepare(X, y, weights)
        training = self.prepare(declared_frame(X, categorical_feature, feature_name), y, weights)
        named = is_declared(feature_name) or isinstance(as_frame(X), pd.DataFrame)
        return replace(training, schema=replace(training.schema, named=named))

    def _fit_monitored(self, training: Training, monitoring: Monitoring) -> Self:
        self._check_target(training)
        self._boost(training, checked_settings(self), True, monitoring)
        return self.knowing(training.schema, training.classes)

    def _check_takes_parts(self) -> None:
        """Refuse the settings that need all the rows in memory."""
        self._check_loss_takes_parts()
        if not self.takes_parts:
            raise InputError("Rows in parts need booster='gbtree' and tree_method='hist'.")

    @contextmanager
    def _distributed_training(self, source: PartitionSource) -> Iterator[DistributedTraining]:
        """Send the source's rows to workers, and yield a `Training` that refers to them."""
        self._check_takes_parts()
        # Class weights depend on the whole table, so a plain estimator prepares each batch.
        plain = Classifier() if isinstance(self, Classifier) else Regressor()
        with (
            source.open_pool(plain.prepare, checked_settings(self)["n_jobs"]) as pool,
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
        features = self._encode_like(training.schema, X)
        rows = type(self)()._prepared(training.schema, features, y, weights)
        if training.classes is None or rows.classes is None:
            return rows
        codes = pd.Index(training.classes).get_indexer(rows.classes)
        if (codes < 0).any():
            unknown = rows.classes[codes.argmin()]
            raise InputError(f"eval_set has the class “{unknown}”, which the training rows lack.")
        target = frozen(codes[rows.target.astype(np.int64)], np.float64)
        return replace(rows, target=target, classes=training.classes)

    def _encode_like(self, schema: Schema, X: Any) -> Features:
        return encode(schema, X, type(self).__name__, keep_sparse=True)

    def begin(self, training: Training, earlier: Ensemble | None = None) -> Booster:
        """Return a booster that is ready to add the first round, or the next after `earlier`."""
        settings, loss = checked_settings(self), self._loss(training)
        self._check_objective(loss)
        self._warn_of_unused_settings(loss)
        if settings["num_class"] not in (None, loss.outputs, loss.class_count):
            raise InputError(
                f"num_class is {settings['num_class']}, but the target has "
                f"{loss.class_count or 'no'} classes. Leave it out."
            )
        earlier = earlier or Ensemble(loss, self._starting_scores(loss, training), ())
        factors = self._class_factors(training, settings)
        if factors is not None:
            weights = training.weights * factors[training.target.astype(np.int64)]
            training = replace(training, weights=weights)
        with progress.portion(0, 0):
            if not isinstance(training, DistributedTraining):
                learner = self._learner(training, settings, earlier)
                objective = self._objective(training)
                return Booster(training, earlier, objective, learner, settings["n_jobs"])
            factors = training.class_factors * (1.0 if factors is None else factors)
            rules = self.tree_rules(training, settings)
            objective_for = clone(self)._objective  # a clone has no earlier fit to send along
            remote = DistributedLearner(
                training, factors, rules, self.seed, earlier.start, objective_for
            )
        return Booster(training, earlier, remote.differentiate, remote, 1, remote.mean_loss)

    def tree_rules(self, training: Training, settings: Settings) -> TreeRules:
        """Translate the style's settings to the rules by which trees are grown."""
        raise NotImplementedError

    def _stopping_results(self, results: RoundResults, rule: StoppingRule) -> RoundResults:
        """Return those of a round's results that can stop the fit early."""
        raise NotImplementedError

    def _learner(self, training: Training, settings: Settings, earlier: Ensemble) -> Learner:
        rules = self._with_leaf_step(self.tree_rules(training, settings), earlier.loss)
        return TreeLearner(training, rules, self.seed, settings["n_jobs"])

    def _class_factors(self, training: Training, settings: Settings) -> Floats | None:
        """Return any further weight that the style gives each class's gradients and hessians."""
        return None

    def _metric_list(self, training: Training, monitoring: Monitoring) -> Sequence[Any]:
        """Return the names and functions to measure, by default the library's for the loss."""
        given = monitoring.metrics or listed_metrics(self.eval_metric)
        return given or [self._default_metric(self._loss(training))]

    def _eval_metrics(self, training: Training, monitoring: Monitoring) -> list[EvalMetric]:
        listed = self._metric_list(training, monitoring)
        if monitoring.stopping.patience and not listed:
            raise InputError("Early stopping needs a metric, and metric is 'None'.")
        if len(monitoring.stopping.min_deltas) not in (1, len(listed)):
            raise InputError("min_delta must be one number, or have one for each metric.")
        return [metric_for(item, training, self._metric_parameters()) for item in listed]

    def _grow(self, training: Training, settings: Settings, from_scratch: bool) -> None:
        self._boost(training, settings, from_scratch, self._monitoring())

    def _boost(
        self, training: Training, settings: Settings, from_scratch: bool, monitoring: Monitoring
    ) -> None:
        """Add rounds until there are `n_estimators`, or until the fit stops early."""
        rule, rounds = monitoring.stopping, settings["n_estimators"]
        if rule.patience and not training.eval_sets:
            raise InputError("early_stopping_rounds needs rows to score. Give fit an eval_set.")
        metrics = self._eval_metrics(training, monitoring)
        names = eval_set_names(
            monitoring.eval_names, len(training.eval_sets), self._EVAL_SET_PREFIX
        )
        stopping = EarlyStopping(rule.patience, rounds)
        # Eval sets need a history of every round, so with them no earlier round is reused.
        is_new = from_scratch or bool(training.eval_sets)
        booster = self.begin(training, None if is_new else self.ensemble_.first(rounds))
        earlier = booster.ensemble
        history: list[RoundResults] = []
        losses = {count: loss for count, loss in earlier.losses.items() if is_checkpoint(count)}
        # The loss behind a custom objective is not known.
        tracks_loss = earlier.loss.metric_name is not None and not callable(self.objective)
        for number in range(len(earlier.rounds), rounds):
            if tracks_loss and is_checkpoint(number):
                losses[number] = booster.training_loss()
            booster.advance()
            progress.report((number + 1) / rounds)
            results = [
                EvalResult(name, metric(rows, outputs), rows.is_training_set)
                for name, (rows, outputs) in zip(names, booster.eval_outputs(), strict=True)
                for metric in metrics
            ]
            if results:
                history.append(results)
                for reporter in monitoring.reporters:
                    reporter.after_round(number, results)
                deciding = self._stopping_results(results, rule)
                costs = [one.metric.cost for one in deciding]
                if stopping.should_stop(costs, rule.min_deltas_of(deciding)):
                    break
        if tracks_loss:
            losses[len(booster.ensemble.rounds)] = booster.training_loss()
        self.ensemble_ = replace(booster.ensemble, losses=losses)
        self._record_history(history, stopping.best, rule)
        for reporter in monitoring.reporters:
            reporter.after_fit(history, stopping.best)
        self._warn_if_diverged()
        if rule.patience and stopping.best is None:
            message = "As in LightGBM, the training set cannot stop a fit early. Add another set."
            warnings.warn(message, stacklevel=2)

    def _record_history(
        self, history: list[RoundResults], best: int | None, rule: StoppingRule
    ) -> None:
        """Set `evals_result_`, and drop the rounds after the best one."""
        self.evals_result_ = by_eval_set(history)
        self._best = None
        if best is not None:
            deciding = self._stopping_results(history[best], rule)
            self._best = best, [[one.metric for one in deciding]]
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
        return cross_validate_rounds(self, training, cv)

"""The saved records of single trees, forests and boosted models.

Each record has two methods. `of` makes it from a fitted model. `restore` sets the fitted attributes
of a new model that already has its columns and classes, and raises ValueError if the record is
inconsistent.
"""

from dataclasses import replace
from typing import Literal, cast

import msgspec
import numpy as np

from engine.boosting.ensemble import Ensemble, Member
from engine.boosting.eval_metrics import MetricValue
from engine.boosting.linear_update import LinearUpdate
from engine.boosting.losses import LOSSES
from engine.export.saving.envelope import SavedRecord, require, require_finite
from engine.export.saving.trees import SavedTree
from engine.grow.optimal.search import SearchReport
from engine.importing.parsed_model import ParsedModel
from engine.models.adaboost import AdaBoost
from engine.models.base import Estimator
from engine.models.forest import Forest, RowSampling
from engine.models.gradient_boosting import GradientBoosting
from engine.models.imported import ImportedForest, ImportedModel
from engine.models.newton_boosting import NewtonBoosting
from engine.models.single_tree import SingleTree
from engine.native.arrays import Floats, Ints
from engine.tree.compact import CompactTree
from engine.tree.structure import Tree

_OUT_OF_BAG = ("oob_scores_", "oob_decision_function_", "oob_prediction_")
# A name, a value (JSON writes NaN as null), and whether higher is better.
_SavedMetric = tuple[str, float | None, bool]
_Library = Literal["XGBoost", "LightGBM", "scikit-learn"]


def output_count(model: Estimator) -> int:
    """Return the number of values in each leaf: one for each class, or one for a number."""
    return getattr(model, "n_classes_", 1)


def _restored_trees(saved: list[SavedTree], model: Estimator) -> list[Tree]:
    require(len(saved), "it has no trees")
    return [tree.restored(model.schema_, output_count(model)) for tree in saved]


class SavedSingleTree(SavedRecord, frozen=True, tag="tree"):
    """A single tree as it was grown, and the nodes at which it is pruned."""

    tree: SavedTree
    pruned: Ints  # the nodes that are made leaves
    # New in version 4: whether an optimal tree's search finished and had all cuts, with its
    # columns and its steps.
    search: tuple[bool, bool, tuple[int, ...], int] | None = None

    @classmethod
    def of(cls, model: SingleTree) -> "SavedSingleTree":
        return cls(
            SavedTree.of(model.grown_tree_),
            np.flatnonzero(model.pruned_),
            getattr(model, "search_", None),
        )

    def restore(self, model: SingleTree) -> None:
        (tree,) = _restored_trees([self.tree], model)
        model._set_tree(tree, np.isin(np.arange(len(tree)), self.pruned))
        if self.search:
            model.search_ = SearchReport(*self.search)


class _SavedSampling(SavedRecord, frozen=True):
    """How a run of consecutive trees drew their rows. A warm start can add another run."""

    trees: int
    seed: int
    rows: int
    draws: int
    probabilities: Floats | None = msgspec.field(name="chances")
    parts: int


class SavedForest(SavedRecord, frozen=True, tag="forest"):
    """A forest's trees, how their rows were drawn, and its out-of-bag results."""

    trees: list[SavedTree]
    samplings: list[_SavedSampling]
    places: Ints | None
    out_of_bag: dict[str, Floats]

    @classmethod
    def of(cls, model: Forest) -> "SavedForest":
        numbers = range(model.member_count)
        used = [model.sampling(number) for number in numbers]
        samplings = [
            _SavedSampling(
                used.count(one), one.seed, one.rows, one.draws, one.probabilities, one.parts
            )
            for one in dict.fromkeys(used)
        ]
        scored = {name: getattr(model, name) for name in _OUT_OF_BAG if hasattr(model, name)}
        trees = [SavedTree.of(model.tree(number)) for number in numbers]
        return cls(trees, samplings, model._places, scored)

    def restore(self, model: Forest) -> None:
        counts = [run.trees for run in self.samplings]
        require(sum(counts) == len(self.trees) and min(counts) > 0, "its samplings do not add up")
        runs = [
            RowSampling(r.seed, r.rows, r.draws, r.probabilities, r.parts) for r in self.samplings
        ]
        samplings = [run for run, count in zip(runs, counts, strict=True) for _ in range(count)]
        model._members = list(
            zip(map(CompactTree.of, _restored_trees(self.trees, model)), samplings, strict=True)
        )
        model._places = self.places
        for name in self.out_of_bag.keys() & _OUT_OF_BAG:
            setattr(model, name, self.out_of_bag[name])
        if hasattr(model, "oob_scores_"):
            model.oob_score_ = float(model.oob_scores_[-1])


class SavedAdaBoost(SavedRecord, frozen=True, tag="adaboost"):
    """AdaBoost's trees, each with its estimator weight and its weighted error."""

    trees: list[SavedTree]
    estimator_weights: Floats = msgspec.field(name="says")
    errors: Floats
    seed: int

    @classmethod
    def of(cls, model: AdaBoost) -> "SavedAdaBoost":
        trees = list(map(SavedTree.of, model._trees))
        return cls(trees, model.estimator_weights_, model.estimator_errors_, model._seed)

    def restore(self, model: AdaBoost) -> None:
        require_finite(self.estimator_weights)
        is_one_each = self.estimator_weights.shape == self.errors.shape == (len(self.trees),)
        require(
            is_one_each and (self.estimator_weights > 0).all(),
            "each tree needs a weight and an error",
        )
        model._trees, model._seed = _restored_trees(self.trees, model), self.seed
        model.estimator_weights_, model.estimator_errors_ = self.estimator_weights, self.errors


class _SavedEnsemble(SavedRecord, frozen=True):
    """An additive model: its loss, its starting scores, and each round's members."""

    loss: str
    hessian_factor: float
    centred_start: bool
    quantile: float
    start: Floats
    trees: list[list[SavedTree]] = []  # noqa: RUF012  (msgspec copies an empty default)
    slopes: list[Floats] = []  # noqa: RUF012  (of the linear booster, with the constants first)
    delta: float = 1.0  # these two are new in version 4
    power: float = 1.5

    @classmethod
    def of(cls, ensemble: Ensemble) -> "_SavedEnsemble":
        loss = ensemble.loss
        head = loss.name, loss.hessian_factor, loss.centred_start, loss.quantile, ensemble.start
        if not ensemble.is_linear:
            saved = [list(map(SavedTree.of, trees)) for trees in ensemble.trees]
            return cls(*head, trees=saved, delta=loss.delta, power=loss.power)
        slopes = [
            np.array([[update.constant, *update.slopes] for update in updates])
            for updates in ensemble.linear_updates
        ]
        return cls(*head, slopes=slopes, delta=loss.delta, power=loss.power)

    def restored(self, model: Estimator) -> Ensemble:
        schema = model.schema_
        classes = getattr(model, "n_classes_", 0)
        counts = schema.level_counts
        kind = LOSSES[self.loss]
        outputs = kind.outputs_for(classes)
        require(outputs and self.start.shape == (outputs,), "its loss does not fit its classes")
        require_finite(self.start, *self.slopes)
        rounds: list[tuple[Member, ...]] = [
            tuple(tree.restored(schema, 1) for tree in trees) for trees in self.trees
        ]
        if getattr(model, "booster", "") == "gblinear":
            shape = outputs, 1 + np.maximum(counts, 1).sum()
            require(
                [slopes.shape == shape for slopes in self.slopes],
                "its slopes do not fit its columns",
            )
            rounds = [
                tuple(LinearUpdate(row[0], row[1:], counts) for row in slopes)
                for slopes in self.slopes
            ]
        require(set(map(len, rounds)) == {outputs}, "a round lacks a member")
        loss = kind(
            outputs, self.hessian_factor, self.centred_start, self.quantile, self.delta, self.power
        )
        return Ensemble(loss, self.start, tuple(rounds))


class SavedGradientBoosting(SavedRecord, frozen=True, tag="gradient boosting"):
    """Friedman's gradient boosting, with its loss after each round."""

    sum: _SavedEnsemble
    seed: int
    train_scores: Floats
    validation_scores: Floats

    @classmethod
    def of(cls, model: GradientBoosting) -> "SavedGradientBoosting":
        return cls(
            _SavedEnsemble.of(model.ensemble_),
            model._seed,
            model.train_score_,
            model.validation_score_,
        )

    def restore(self, model: GradientBoosting) -> None:
        model.ensemble_, model._seed = self.sum.restored(model), self.seed
        model.n_estimators_ = model.member_count
        model.train_score_, model.validation_score_ = self.train_scores, self.validation_scores


class SavedNewton(SavedRecord, frozen=True, tag="newton boosting"):
    """XGBoost-style or LightGBM-style boosting, with its metrics on the eval sets."""

    sum: _SavedEnsemble
    measures: dict[str, dict[str, Floats]]
    best_round: int | None
    best_metrics: list[list[_SavedMetric]] = msgspec.field(name="best_readings")
    query_column: str | None

    @classmethod
    def of(cls, model: NewtonBoosting) -> "SavedNewton":
        measures = {
            part: {name: np.array(values, np.float64) for name, values in found.items()}
            for part, found in model.evals_result_.items()
        }
        best, parts = model._best or (None, [])
        metrics: list[list[_SavedMetric]] = [
            [(metric.name, metric.value, metric.higher_is_better) for metric in part]
            for part in parts
        ]
        query_column = getattr(model, "_query_column", None)
        return cls(_SavedEnsemble.of(model.ensemble_), measures, best, metrics, query_column)

    def restore(self, model: NewtonBoosting) -> None:
        model.ensemble_ = self.sum.restored(model)
        model.evals_result_ = {
            part: {name: values.tolist() for name, values in found.items()}
            for part, found in self.measures.items()
        }
        metrics = [
            [
                MetricValue(name, np.nan if value is None else value, higher)
                for name, value, higher in eval_set
            ]
            for eval_set in self.best_metrics
        ]
        model._best = None if self.best_round is None else (self.best_round, metrics)
        if self.query_column is not None:
            model._query_column = self.query_column


class SavedImport(SavedRecord, frozen=True, tag="imported"):
    """An imported model, with what its library's file said about its columns."""

    sum: _SavedEnsemble
    library: _Library
    objective: str
    coded: list[int]
    counts_rows: bool
    # Since version 2.
    name_digests: dict[int, str] = {}  # noqa: RUF012  (msgspec copies an empty default)
    level_lists: tuple[tuple[str, ...], ...] = ()
    undecided: tuple[int, ...] = ()
    reads_labels: bool = False  # since version 3

    @classmethod
    def of(cls, model: ImportedModel) -> "SavedImport":
        parsed = model.saved
        return cls(
            _SavedEnsemble.of(parsed.ensemble),
            cast(_Library, parsed.library),
            parsed.objective,
            sorted(parsed.coded),
            parsed.counts_rows,
            parsed.name_digests,
            parsed.level_lists,
            tuple(sorted(parsed.undecided)),
            parsed.reads_labels,
        )

    def restore(self, model: ImportedModel) -> None:
        schema = model.schema_
        model.ensemble_ = self.sum.restored(model)
        about = schema.columns, schema.named, frozenset(self.coded), self.counts_rows
        require([0 <= at < len(schema.columns) for at in self.undecided], "a column is not there")
        levels = self.name_digests, self.level_lists, frozenset(self.undecided)
        parsed = ParsedModel(self.library, self.objective, model.ensemble_, *about, *levels)
        model.saved = replace(parsed, reads_labels=self.reads_labels, reading=schema.reading)
        model.n_estimators = model.member_count


class SavedImportedForest(SavedRecord, frozen=True, tag="imported forest"):
    """The trees of a forest from scikit-learn. It is new in version 3."""

    trees: list[SavedTree]

    @classmethod
    def of(cls, model: ImportedForest) -> "SavedImportedForest":
        return cls([SavedTree.of(model.tree(number)) for number in range(model.member_count)])

    def restore(self, model: ImportedForest) -> None:
        model.with_trees(_restored_trees(self.trees, model))

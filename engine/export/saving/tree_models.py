"""What single trees, forests and boosted models have learnt, as it is saved.

Each record is made `of` a fitted model, and can `restore` one that knows its columns and classes.
"""

from typing import Any, Literal

import numpy as np

from engine.boosting import losses
from engine.boosting.ensemble import Ensemble
from engine.boosting.eval_metrics import MetricValue
from engine.boosting.learners import LinearUpdate
from engine.export.saving.envelope import SavedRecord, require, require_finite
from engine.export.saving.trees import SavedTree
from engine.importing.parsed_model import ParsedModel
from engine.models.forest import RowSampling
from engine.native.arrays import Floats, Ints
from engine.tree.compact import CompactTree
from engine.tree.structure import Tree

_LOSSES = {
    "squared_error": losses.SQUARED_ERROR,
    "logistic": losses.LOGISTIC,
    "softmax": losses.SOFTMAX,
    "ranking": losses.RANKING,
    "absolute_error": losses.ABSOLUTE_ERROR,
    "huber": losses.HUBER,
}
_OUT_OF_BAG = ("oob_scores_", "oob_decision_function_", "oob_prediction_")


def outputs_of(model: Any) -> int:
    return getattr(model, "n_classes_", 1)


def _trees(saved: list[SavedTree], model: Any) -> list[Tree]:
    require(len(saved), "it has no trees")
    return [tree.restored(model.schema_, outputs_of(model)) for tree in saved]


class SavedSingleTree(SavedRecord, frozen=True, tag="tree"):
    tree: SavedTree  # as it was grown
    pruned: Ints  # the nodes that are made leaves

    @classmethod
    def of(cls, model: Any) -> "SavedSingleTree":
        return cls(SavedTree.of(model.grown_tree_), np.flatnonzero(model.pruned_))

    def restore(self, model: Any) -> None:
        (tree,) = _trees([self.tree], model)
        model._take(tree, np.isin(np.arange(len(tree)), self.pruned))


class _Draws(SavedRecord, frozen=True):
    """How a run of trees got their rows."""

    trees: int
    seed: int
    rows: int
    draws: int
    chances: Floats | None
    parts: int


class SavedForest(SavedRecord, frozen=True, tag="forest"):
    trees: list[SavedTree]
    samplings: list[_Draws]
    places: Ints | None
    out_of_bag: dict[str, Floats]

    @classmethod
    def of(cls, model: Any) -> "SavedForest":
        numbers = range(model.member_count)
        used = [model.sampling(number) for number in numbers]
        samplings = [
            _Draws(used.count(one), one.seed, one.rows, one.draws, one.probabilities, one.parts)
            for one in dict.fromkeys(used)
        ]
        scored = {name: getattr(model, name) for name in _OUT_OF_BAG if hasattr(model, name)}
        trees = [SavedTree.of(model.tree(number)) for number in numbers]
        return cls(trees, samplings, model._places, scored)

    def restore(self, model: Any) -> None:
        counts = [run.trees for run in self.samplings]
        require(sum(counts) == len(self.trees) and min(counts) > 0, "its samplings do not add up")
        runs = [RowSampling(r.seed, r.rows, r.draws, r.chances, r.parts) for r in self.samplings]
        samplings = [run for run, count in zip(runs, counts, strict=True) for _ in range(count)]
        model._members = list(
            zip(map(CompactTree.of, _trees(self.trees, model)), samplings, strict=True)
        )
        model._places = self.places
        vars(model).update({k: v for k, v in self.out_of_bag.items() if k in _OUT_OF_BAG})
        if hasattr(model, "oob_scores_"):
            model.oob_score_ = float(model.oob_scores_[-1])


class SavedAdaBoost(SavedRecord, frozen=True, tag="adaboost"):
    trees: list[SavedTree]
    says: Floats
    errors: Floats
    seed: int

    @classmethod
    def of(cls, model: Any) -> "SavedAdaBoost":
        trees = list(map(SavedTree.of, model._trees))
        return cls(trees, model.estimator_weights_, model.estimator_errors_, model._seed)

    def restore(self, model: Any) -> None:
        require_finite(self.says)
        is_one_each = self.says.shape == self.errors.shape == (len(self.trees),)
        require(is_one_each and (self.says > 0).all(), "each tree needs a say and an error")
        model._trees, model._seed = _trees(self.trees, model), self.seed
        model.estimator_weights_, model.estimator_errors_ = self.says, self.errors


class _Sum(SavedRecord, frozen=True):
    """A start, and for each round a member for each output."""

    loss: str
    hessian_factor: float
    centred_start: bool
    quantile: float
    start: Floats
    trees: list[list[SavedTree]] = []  # noqa: RUF012  (msgspec copies an empty default)
    slopes: list[Floats] = []  # noqa: RUF012  (of the linear booster, with the constants first)

    @classmethod
    def of(cls, ensemble: Ensemble) -> "_Sum":
        loss, rounds = ensemble.loss, ensemble.rounds
        name = next(name for name, kind in _LOSSES.items() if kind == loss.kind)
        head = name, loss.hessian_factor, loss.centred_start, loss.quantile, ensemble.start
        if isinstance(rounds[0][0], Tree):
            return cls(*head, trees=[list(map(SavedTree.of, own)) for own in rounds])
        return cls(
            *head, slopes=[np.array([[m.constant, *m.slopes] for m in own]) for own in rounds]
        )

    def restored(self, model: Any) -> Ensemble:
        schema, classes = model.schema_, getattr(model, "n_classes_", 0)
        kind, counts = _LOSSES[self.loss], schema.level_counts
        outputs = classes if kind == losses.SOFTMAX else 1
        is_apt = {losses.LOGISTIC: classes == 2, losses.SOFTMAX: classes > 1}.get(kind, not classes)
        require(is_apt and self.start.shape == (outputs,), "its loss does not fit its classes")
        require_finite(self.start, *self.slopes)
        rounds: list[tuple[Any, ...]] = [
            tuple(t.restored(schema, 1) for t in own) for own in self.trees
        ]
        if getattr(model, "booster", "") == "gblinear":
            shape = outputs, 1 + np.maximum(counts, 1).sum()
            require(
                [own.shape == shape for own in self.slopes], "its slopes do not fit its columns"
            )
            rounds = [tuple(LinearUpdate(m[0], m[1:], counts) for m in own) for own in self.slopes]
        require({len(own) for own in rounds} == {outputs}, "a round lacks a member")
        loss = losses.Loss(kind, outputs, self.hessian_factor, self.centred_start, self.quantile)
        return Ensemble(loss, self.start, tuple(rounds))


class SavedFriedman(SavedRecord, frozen=True, tag="gradient boosting"):
    sum: _Sum
    seed: int
    train_scores: Floats
    validation_scores: Floats

    @classmethod
    def of(cls, model: Any) -> "SavedFriedman":
        return cls(
            _Sum.of(model.ensemble_), model._seed, model.train_score_, model.validation_score_
        )

    def restore(self, model: Any) -> None:
        model.ensemble_, model._seed = self.sum.restored(model), self.seed
        model.n_estimators_ = model.member_count
        model.train_score_, model.validation_score_ = self.train_scores, self.validation_scores


class SavedNewton(SavedRecord, frozen=True, tag="newton boosting"):
    sum: _Sum
    measures: dict[str, dict[str, Floats]]
    best_round: int | None
    best_readings: list[list[tuple[str, float | None, bool]]]
    query_column: str | None

    @classmethod
    def of(cls, model: Any) -> "SavedNewton":
        measures = {
            part: {name: np.array(values, np.float64) for name, values in found.items()}
            for part, found in model.evals_result_.items()
        }
        best, parts = model._best or (None, [])
        readings = [[(r.name, r.value, r.higher_is_better) for r in own] for own in parts]
        query_column = getattr(model, "_query_column", None)
        return cls(_Sum.of(model.ensemble_), measures, best, readings, query_column)

    def restore(self, model: Any) -> None:
        model.ensemble_ = self.sum.restored(model)
        model.evals_result_ = {
            part: {name: values.tolist() for name, values in found.items()}
            for part, found in self.measures.items()
        }
        readings = [
            [
                MetricValue(name, np.nan if value is None else value, higher)
                for name, value, higher in own
            ]
            for own in self.best_readings
        ]
        model._best = None if self.best_round is None else (self.best_round, readings)
        if self.query_column is not None:
            model._query_column = self.query_column


class SavedImport(SavedRecord, frozen=True, tag="imported"):
    sum: _Sum
    library: Literal["XGBoost", "LightGBM"]
    objective: str
    coded: list[int]
    counts_rows: bool
    # Since version 2.
    name_digests: dict[int, str] = {}  # noqa: RUF012  (msgspec copies an empty default)
    level_lists: tuple[tuple[str, ...], ...] = ()
    undecided: tuple[int, ...] = ()

    @classmethod
    def of(cls, model: Any) -> "SavedImport":
        own = model.saved
        head = _Sum.of(own.ensemble), own.library, own.objective, sorted(own.coded), own.counts_rows
        return cls(*head, own.name_digests, own.level_lists, tuple(sorted(own.undecided)))

    def restore(self, model: Any) -> None:
        schema, model.ensemble_ = model.schema_, self.sum.restored(model)
        about = schema.columns, schema.named, frozenset(self.coded), self.counts_rows
        require([0 <= at < len(schema.columns) for at in self.undecided], "a column is not there")
        levels = self.name_digests, self.level_lists, frozenset(self.undecided)
        model.saved = ParsedModel(self.library, self.objective, model.ensemble_, *about, *levels)
        model.n_estimators = model.member_count

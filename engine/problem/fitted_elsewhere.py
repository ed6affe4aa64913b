"""Pairing a model that was fitted elsewhere with a problem, so that it is used like any other."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.data.cells.levels import LevelMatcher
from engine.data.cells.text import is_missing_word, label_of
from engine.data.reading.notes import examples, quote
from engine.data.schema import Column, Schema
from engine.errors import InputError
from engine.models.assembling import with_classes
from engine.models.base import Estimator
from engine.models.checks import class_names, measure_of, narrow
from engine.models.raw_terms import in_terms_of
from engine.models.registry import family_of
from engine.models.single_tree import SingleTree
from engine.native.arrays import Floats
from engine.problem.problem import Fit, Problem
from engine.problem.provenance import provenance_of
from engine.tree.estimating import with_values_from
from engine.tree.reduced_error import errors_as_leaves
from engine.tree.routing import assign_leaves
from engine.tree.structure import StopReason


@dataclass(frozen=True, eq=False)
class PairedModel:
    """A model, the problem with that model's columns as its inputs, and what had to be assumed."""

    model: Estimator
    problem: Problem
    assumptions: tuple[str, ...]
    order: tuple[int, ...] = ()  # for each of the problem's classes, its place in the file

    @property
    def as_given(self) -> Estimator:
        """The model with its classes in the file's order, so that its steps keep their signs."""
        places = np.argsort(self.order).tolist()
        return (
            with_classes(self.model, places, self.model.classes_[places]) if places else self.model
        )

    def fit_on(self, problem: Problem) -> Fit:
        """Return the model as it is, with the rows of `self.problem` or of a part of it."""
        return Fit(problem, self.model, problem.encoded[1])


def pair_model(model: Estimator, problem: Problem, table: pd.DataFrame) -> PairedModel:
    """Pair a fitted model with a problem on this table, or raise `InputError` to say why not."""
    if bool(class_names(model)) != bool(problem.classes):
        own, given = ("classes", "a number") if class_names(model) else ("a number", "classes")
        raise InputError(f"It predicts {own}, and {quote(problem.target_name)} is set to {given}.")
    provenance = provenance_of(model)
    if (
        provenance
        and (exposure := provenance.task_spec.exposure_column) != problem.task_spec.exposure_column
    ):
        needed = f"{quote(exposure)} as the exposure" if exposure else "no exposure"
        raise InputError(f"It was fitted with {needed}. Choose the same on the Data page.")
    rows = table.iloc[problem.inputs.index] if model.schema_.named else problem.inputs
    assumptions = [] if model.schema_.named else ["Its columns are matched by their position."]
    if family_of(model).imported:
        before, model = model.schema_, in_terms_of(model, rows)
        assumptions += _absent_dummies(before, model.schema_, rows)
    # As plain labels, the levels cannot pass for the codes of a category that the model was given.
    plain = rows.astype(dict.fromkeys(rows.select_dtypes("category"), object))
    features = model.encode(plain, warn=False)
    inputs = model.in_order(rows)
    if problem.target_name in inputs:
        raise InputError(
            f"{quote(problem.target_name)} is one of its inputs. Predict another column."
        )
    columns = list(zip(model.schema_.columns, inputs.items(), features.T, strict=True))
    decoded = {column.name: _decoded(column, cells, codes) for column, (_, cells), codes in columns}
    assumptions += filter(None, (_lost_level(column, cells) for column, (_, cells), _ in columns))
    order: list[int] = []
    if problem.classes:
        order, about_classes = _class_order(model, problem, features)
        labels = problem.labels[np.unique(problem.target, return_index=True)[1]]
        model = with_classes(model, order, labels)
        assumptions += about_classes
    else:
        assumptions += _other_statistic(model, problem)
    is_weighted, is_balanced = _weighting(model)
    if is_weighted and not (is_balanced or problem.task_spec.exposure_column):
        assumptions.append("It was fitted with weights, which edits and pruning do not repeat.")
    changed = replace(
        problem,
        inputs=pd.DataFrame(decoded, rows.index),
        task_spec=replace(problem.task_spec, balanced=is_balanced),
        is_fitted_elsewhere=True,
    )
    return PairedModel(model, changed, tuple(assumptions), tuple(order))


def _other_statistic(model: Estimator, problem: Problem) -> list[str]:
    """Say so if the problem's kind of number asks for another statistic than the model predicts."""
    own, wanted = measure_of(model).statistic, problem.measure.statistic
    if own == wanted or not problem.measure.loss_key:
        return []
    return [f"It predicts the {own}, and is scored as if that were the {wanted}."]


def _weighting(model: Estimator) -> tuple[bool, bool]:
    """Tell whether a single tree was fitted with weights, and whether they balanced its classes."""
    if not family_of(model).single_tree:
        return False, False
    tree, classes = narrow(model, SingleTree).tree_, len(class_names(model))
    is_weighted = not np.allclose(tree.nodes["rows"], tree.nodes["weight"])
    return is_weighted, is_weighted and classes > 0 and np.allclose(tree.value[0], 1 / classes)


def _absent_dummies(before: Schema, after: Schema, rows: pd.DataFrame) -> list[str]:
    """Name the levels that were taken from the names of dummies, and that no row has."""
    own = {column.name for column in before.columns if column.has_levels}
    absent = [
        f"{column.name}_{level}"
        for column in after.columns
        if before.named and column.levels and column.name not in own
        for level in sorted(set(column.levels) - set(map(label_of, rows[column.name].unique())))
        if not (column.has_other_level and level == column.levels[-1])
    ]
    return [f"{examples(absent)} is taken for a dummy that is 0 in every row."] if absent else []


def _decoded(column: Column, cells: pd.Series, values: Floats) -> pd.Series:
    """Return a column of which the problem's own encoding is the same as the model's."""
    if column.has_levels:
        codes = np.nan_to_num(values, nan=-1).astype(np.int64)
        levels = pd.Categorical.from_codes(
            codes, pd.Index(column.levels), column.scale == "ordinal"
        )
        return pd.Series(levels, cells.index)
    if column.scale == "number":
        return pd.Series(values, cells.index)
    days = pd.Series(pd.to_timedelta(values, "D"), cells.index)
    typed = days + pd.Timestamp(0) if column.scale == "date" else days
    return cells if cells.dtype.kind == typed.dtype.kind else typed


def _lost_level(column: Column, cells: pd.Series) -> str:
    """Say so if a level of the model, such as "n/a", may have been read as a missing value."""
    if not (words := list(filter(is_missing_word, column.levels))) or cells.notna().all():
        return ""
    if not (lost := set(words) - set(map(str, cells.unique()))):
        return ""
    return (
        f"It has the level {examples(sorted(lost))} in {quote(column.name)}. Cells that were read "
        "as missing values count as missing, and not as that level."
    )


def _class_order(
    model: Estimator, problem: Problem, features: Floats
) -> tuple[list[int], list[str]]:
    """Return the model's class for each of the problem's, and what that assumes."""
    own, count = class_names(model), len(problem.classes)
    matches = list(map(LevelMatcher(own).match, problem.classes))
    if len(own) == count == len(set(filter(None, matches))):
        return [own.index(str(match)) for match in matches], []
    if own != tuple(map(str, range(count))):
        raise InputError(
            f"Its classes are {examples(own)}, and those of {quote(problem.target_name)} are "
            f"{examples(problem.classes)}."
        )
    # A file has only the codes. Of two classes, either may have been coded as 1.
    order = list(range(count))
    if count == 2:
        rows = problem.training_rows
        probabilities = model.outputs(features)[rows, 1]
        means = [probabilities[problem.target[rows] == code].mean() for code in order]
        order = order if means[1] >= means[0] else order[::-1]
        name = quote(problem.classes[order[1]])
        note = f"Its class 1 is taken to be {name}, since it gives those rows higher probabilities."
    else:
        note = f"Its classes 0, 1, 2 are taken to be, in this order, {examples(problem.classes)}."
    return order, [note]


def recounted(fit: Fit) -> Fit:
    """Return a single tree with its splits as they are, and all its figures from the training rows.

    Edits and pruning work on those rows, so the counts that they compare must come from them too.
    """
    model, training = narrow(fit.model, SingleTree), fit.training
    outputs = fit.problem.perfect_outputs[fit.problem.training_rows]
    splitter = model.splitter(training)
    measure = splitter.criterion.measure
    tree = with_values_from(model.tree_, training.features, outputs, training.weights, measure)
    if fit.problem.classes:
        impurity = splitter.impurity_of(tree.value)
    else:
        rows = assign_leaves(tree, training.features), training.target, training.weights
        costs = splitter.criterion.scale * errors_as_leaves(tree, tree.value, *rows, measure)
        impurity = costs / np.where(costs > 0, tree.nodes["weight"], 1)
    totals = impurity * tree.nodes["weight"]
    below = np.bincount(tree.nodes["parent"][1:], totals[1:], len(tree))
    gains = np.where(tree.is_leaf, 0, np.maximum(totals - below, 0))
    # Below a node that no row reaches, every node has that one's value, so no prediction changes.
    tree = tree.with_nodes(impurity=impurity, gain=gains).pruned(
        tree.nodes["rows"] == 0, StopReason.NO_ROWS
    )
    return fit.of(model.with_tree(tree))

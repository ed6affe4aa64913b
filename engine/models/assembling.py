"""Building an estimator from imported trees, and rebuilding it with other columns or classes."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.boosting.ensemble import Ensemble
from engine.data.schema import Schema
from engine.errors import InputError
from engine.importing.parsed_model import ParsedModel
from engine.models.base import Estimator
from engine.models.checks import classes_of, narrow
from engine.models.imported import (
    ImportedClassifier,
    ImportedForestClassifier,
    ImportedForestRegressor,
    ImportedModel,
    ImportedRegressor,
)
from engine.models.registry import family_of
from engine.models.single_tree import SingleTree
from engine.tree.structure import Tree


def boosted_model(parsed: ParsedModel, classes: NDArray[Any] | None = None) -> ImportedModel:
    """Return the estimator for a parsed model. Its classes are by default 0, 1, 2 and so on."""
    if classes is None and parsed.ensemble.loss.class_count:
        classes = np.arange(parsed.ensemble.loss.class_count)
    kind = ImportedRegressor if classes is None else ImportedClassifier
    model = kind(n_estimators=len(parsed.ensemble.rounds), saved=parsed)
    model.ensemble_ = parsed.ensemble
    return model.knowing(parsed.schema, classes)


def forest_model(trees: list[Tree], schema: Schema, classes: NDArray[Any] | None) -> Estimator:
    """Return the forest that averages these trees."""
    kind = ImportedForestRegressor if classes is None else ImportedForestClassifier
    return kind().with_trees(trees).knowing(schema, classes)


def rebuilt(
    model: Estimator,
    schema: Schema,
    change: Callable[[Tree], Tree] = lambda same: same,
    **parsed: Any,
) -> Estimator:
    """Return an imported model with other columns, and each tree changed to suit them.

    `parsed` replaces further fields of a boosted model's `ParsedModel`.
    """
    classes = classes_of(model)
    if family_of(model).single_tree:
        single = narrow(model, SingleTree)
        return single.with_tree(change(single.grown_tree_), single.pruned_).knowing(schema, classes)
    if not isinstance(model, ImportedModel):
        trees = [change(model.tree(number)) for number in range(model.member_count)]
        return forest_model(trees, schema, classes)
    rounds = tuple(tuple(map(change, trees)) for trees in model.ensemble_.trees)
    parsed |= {"columns": schema.columns, "named": schema.named, "reading": schema.reading}
    return boosted_model(
        replace(model.saved, ensemble=replace(model.ensemble_, rounds=rounds), **parsed), classes
    )


def with_classes(model: Estimator, order: Sequence[int], labels: NDArray[Any]) -> Estimator:
    """Return a copy of a classifier with these labels for its classes, taken in this order."""
    if list(order) == sorted(order):
        model = copy(model)
    elif isinstance(model, ImportedModel):
        model = boosted_model(replace(model.saved, ensemble=_reordered(model.ensemble_, order)))
    elif family_of(model).imported or family_of(model).single_tree:
        model = rebuilt(model, model.schema_, lambda one: replace(one, value=one.value[:, order]))
    else:
        raise InputError("Its classes are in another order than the table’s.")
    model.classes_ = labels
    return model


def _reordered(boosted: Ensemble, order: Sequence[int]) -> Ensemble:
    if boosted.loss.outputs == 1:  # the one class's log-odds are minus the other's
        rounds = tuple((replace(one, value=-one.value),) for (one,) in boosted.trees)
        return replace(boosted, start=-boosted.start, rounds=rounds)
    in_order = tuple(tuple(trees[at] for at in order) for trees in boosted.trees)
    return replace(boosted, start=boosted.start[list(order)], rounds=in_order)


def trees_of(model: Estimator) -> list[Tree]:
    """Return all of a tree model's trees, in order."""
    formula = model.formula()
    assert formula
    return [member.tree for member in formula.members]


def is_xgboost(model: Estimator) -> bool:
    """Tell whether a model was imported from XGBoost."""
    return isinstance(model, ImportedModel) and model.saved.library == "XGBoost"

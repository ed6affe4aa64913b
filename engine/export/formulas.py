"""What the SQL and Python exports write for a model: its formula, rules and tree of segments."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.dummy import DummyClassifier

from engine.data.schema import Column, Schema
from engine.errors import InputError
from engine.export.saving.settings import SKLEARN_ESTIMATORS, is_listed
from engine.inspection.chosen_segments import segment_tree_of
from engine.models.base import Estimator
from engine.models.checks import narrow, require_fitted
from engine.models.formula import Formula, HingeTerms, hinge_formula
from engine.models.linear import SklearnModel
from engine.models.stacking import SklearnAdapter, Stacking
from engine.native.arrays import Floats
from engine.splines.terms import Factor, Term
from engine.tree.level_table import LevelTable
from engine.tree.structure import Rule, Tree


def exported_formula(model: Estimator) -> Formula:
    """Return the model's formula, which for a stack has its members' formulas as inputs.

    Raise `InputError` if the model is not fitted, or holds a model that has no formula.
    """
    require_fitted(model)
    return model.formula() or _stack_formula(narrow(model, Stacking))


def exported_segment_tree(model: Estimator) -> Tree:
    """Return the tree whose leaves are the model's segments. Raise `InputError` if it has none."""
    if (tree := segment_tree_of(model)) is None:
        raise InputError(
            f"This {type(model).__name__} has no segments. They come from a single tree, or from "
            "the surrogate tree of a model that was saved on the app’s Apply page."
        )
    return tree


def passed_outputs(member: Formula) -> Sequence[int]:
    """List which of a member's outputs become columns of its stack's meta-model."""
    count = 2 if member.link == "logistic" else len(member.start)
    return [1] if count == 2 else range(count)


def meta_schema(stack: Formula) -> Schema:
    """Describe the columns of a stack's meta-model. They are numbers, named by their places."""
    count = sum(len(passed_outputs(member)) for member in stack.inputs)
    return Schema(tuple(Column(f"input {at + 1}") for at in range(count)), named=False)


def level_table(rule: Rule, column: Column) -> LevelTable:
    """Return the child of each level, also for a rule that cuts an ordered category."""
    if rule.cuts is None:
        return rule.table
    return LevelTable.of(rule.answers_by_level(len(column.levels)).tolist())


def _stack_formula(stack: Stacking) -> Formula:
    inputs = tuple(
        _linear_formula(one.fitted, one.design.terms, one.design.fills, f"member “{name}”")
        if isinstance(one, SklearnAdapter)
        else exported_formula(one)
        for name, one in stack.members_.items()
    )
    meta = stack._metas[-1]
    if not isinstance(meta.model, Estimator):
        count = sum(len(passed_outputs(member)) for member in inputs)
        terms: list[Term] = [(Factor(at, "linear"),) for at in range(count)]
        return _fed_by(inputs, _linear_formula(meta, terms, np.zeros(count), "meta-model"))
    if getattr(meta.model, "n_classes_", 0) != meta.classes:
        raise InputError(
            f"The stack’s meta-model, a {type(meta.model).__name__}, saw no rows of one class, so "
            "it cannot be written as code. Fit the stack with folds as `cv`."
        )
    return _fed_by(inputs, exported_formula(meta.model))


def _fed_by(inputs: tuple[Formula, ...], meta: Formula) -> Formula:
    """Give a meta-model its inputs. If it is a stack itself, they go to each of its members."""
    return replace(meta, inputs=tuple(_fed_by(inputs, one) for one in meta.inputs) or inputs)


def _linear_formula(fitted: SklearnModel, terms: list[Term], fills: Floats, role: str) -> Formula:
    """Return the formula of a scikit-learn model whose columns are these terms."""
    model = fitted.model
    # A DummyClassifier has a formula only where it stands in for a model that saw one class.
    is_dummy = isinstance(model, DummyClassifier) and len(model.classes_) > 1
    if is_dummy or not is_listed(model, SKLEARN_ESTIMATORS):
        linear = [name for name, kind in SKLEARN_ESTIMATORS.items() if kind is not DummyClassifier]
        raise InputError(
            f"The stack’s {role} is a {type(model).__name__}, which cannot be written as code. Use "
            f"this package’s models, or {', '.join(linear)}."
        )
    found = fitted.coefficients()
    return hinge_formula(found[0], HingeTerms(terms, found[1:], fills), bool(fitted.classes))

"""SHAP values: each column's part in a row's raw score, for models that add up trees."""

from typing import Any

import numpy as np
from scipy import sparse

from engine import memory, progress
from engine.errors import InputError
from engine.models.base import Estimator, require_fitted
from engine.models.formula import Formula
from engine.native import threads
from engine.native.arrays import Features, Floats, frozen
from engine.tree.shapley import add_shapley_values

SHAP_NOT_SUPPORTED = (
    "SHAP values are computed for single trees and for ensembles that add trees up. They do not "
    "apply to this model."
)
# Rows times nodes in one piece of work, which then takes a fraction of a second.
_WORK_AT_ONCE = 10_000_000
_FEWEST_ROWS_AT_ONCE = 64


def shap_values(model: Any, X: Any) -> Floats:
    """Shape (rows, features), or (rows, features, classes) where each class has a score.

    With `model.expected_value_` a row's values add up to its raw score: the prediction or the
    probabilities, or for a boosted classifier its `decision_function`.
    """
    require_fitted(model)
    found = shap_of_encoded(model, model.encode(X))
    return found[:, :, 0] if found.shape[2] == 1 else found


def supports_shap(model: Estimator) -> bool:
    return bool((formula := model.formula()) and formula.adds_trees)


def shap_of_encoded(model: Estimator, features: Features) -> Floats:
    """Of encoded rows, with shape (rows, columns, outputs)."""
    formula = model.formula()
    if not (formula and formula.adds_trees):
        raise InputError(SHAP_NOT_SUPPORTED)
    rows, nodes = features.shape[0], sum(len(member.tree) for member in formula.members)
    step = max(_FEWEST_ROWS_AT_ONCE, _WORK_AT_ONCE // nodes)
    columns, outputs = features.shape[1], len(formula.start)
    # A block's values are held twice more while they are gathered.
    size = (rows + 2 * min(step, rows)) * columns * outputs * memory.FLOAT_BYTES
    cause = f"the SHAP values of {columns:,} columns in {outputs:,} outputs"
    memory.require(memory.Need(size, cause, "columns or classes"))
    found, starts = np.empty((*features.shape, len(formula.start))), range(0, rows, step)
    blocks = threads.map_in_order(
        lambda start: _of_block(formula, features[start : start + step]),
        starts,
        getattr(model, "n_jobs", None),
    )
    for start, block in zip(starts, blocks, strict=True):
        found[start : start + step] = block
        progress.report((start + step) / rows)
    return found


def _of_block(formula: Formula, block: Features) -> Floats:
    features = frozen(block.toarray() if sparse.issparse(block) else block)
    width = formula.members[0].tree.value.shape[1]
    parts = np.zeros((len(formula.start) // width, *features.shape, width))
    for member in formula.members:
        add_shapley_values(member.tree, formula.cover, features, parts[member.output])
    return np.concatenate(parts, axis=2)

"""SHAP values: each column's contribution to a row's raw score, for models that add up trees."""

from typing import Any

import numpy as np
from scipy import sparse

from engine import memory, progress
from engine.errors import InputError
from engine.models.base import Estimator
from engine.models.checks import require_fitted
from engine.models.formula import Formula
from engine.native import threads
from engine.native.arrays import Features, Floats, frozen
from engine.tree.shapley import add_shapley_values

SHAP_NOT_SUPPORTED = (
    "SHAP values are computed for single trees and for ensembles that add trees up. They do not "
    "apply to this model."
)
# The rows times the nodes in one block of work, which then takes a fraction of a second.
_WORK_AT_ONCE = 10_000_000
_FEWEST_ROWS_AT_ONCE = 64


def shap_values(model: Estimator, X: Any) -> Floats:
    """Compute each feature's exact SHAP value for each row.

    A row's values and `model.expected_value_` add up to its raw score: the prediction or the
    probabilities, or for a boosted classifier its `decision_function`.

    Parameters
    ----------
    model : Estimator
        A fitted single tree, or an ensemble that adds its trees up. Any other model raises
        `InputError`.
    X : DataFrame, array-like or sparse matrix
        The rows to explain, in any form that `model.predict` takes in memory.

    Returns
    -------
    values : ndarray
        Of shape (rows, features), or (rows, features, classes) if each class has its own score.

    Examples
    --------
    >>> import engine
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> model = engine.CARTRegressor().fit(X, [0, 2, 10, 12])
    >>> engine.shap_values(model, [[1, 0]])
    array([[ 5., -1.]])
    >>> model.expected_value_
    6.0
    """
    require_fitted(model)
    found = shap_of_encoded(model, model.encode(X))
    return found[:, :, 0] if found.shape[2] == 1 else found


def supports_shap(model: Estimator) -> bool:
    """Tell whether the model is a sum of trees, which TreeSHAP needs."""
    return bool((formula := model.formula()) and formula.adds_trees)


def shap_of_encoded(model: Estimator, features: Features) -> Floats:
    """Return the SHAP values of encoded rows, with shape (rows, columns, outputs)."""
    formula = model.formula()
    if not (formula and formula.adds_trees):
        raise InputError(SHAP_NOT_SUPPORTED)
    rows = features.shape[0]
    nodes = sum(len(member.tree) for member in formula.members)
    step = max(_FEWEST_ROWS_AT_ONCE, _WORK_AT_ONCE // nodes)
    columns = features.shape[1]
    outputs = len(formula.start)
    # A block's values are held twice more while they are gathered.
    size = (rows + 2 * min(step, rows)) * columns * outputs * memory.FLOAT_BYTES
    cause = f"the SHAP values of {columns:,} columns in {outputs:,} outputs"
    memory.require(memory.Need(size, cause, "columns or classes"))
    found = np.empty((*features.shape, len(formula.start)))
    starts = range(0, rows, step)
    blocks = threads.map_in_order(
        lambda start: _shap_of_block(formula, features[start : start + step]),
        starts,
        getattr(model, "n_jobs", None),
    )
    for start, block in zip(starts, blocks, strict=True):
        found[start : start + step] = block
        progress.report((start + step) / rows)
    return found


def _shap_of_block(formula: Formula, block: Features) -> Floats:
    """Add up the SHAP values of all the trees for one block of rows."""
    features = frozen(block.toarray() if sparse.issparse(block) else block)
    width = formula.members[0].tree.value.shape[1]
    parts = np.zeros((len(formula.start) // width, *features.shape, width))
    for member in formula.members:
        add_shapley_values(member.tree, formula.cover, features, parts[member.output])
    return np.concatenate(parts, axis=2)

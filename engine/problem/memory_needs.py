"""Estimates of the memory that it takes to fit a model and to show it.

The multiples were measured with `benchmarks/memory.py`, and rounded up. A tree is assumed to grow
as large as its settings allow.
"""

from engine.data.training import Training
from engine.memory import FLOAT_BYTES, Need, for_cells, for_outputs
from engine.models.base import Estimator
from engine.models.design import MAX_INDICATOR_LEVELS
from engine.models.registry import family_of

_CELL_COPIES = 4
_ROW_BYTES = 160
_TREE_BYTES = 2000
_NODE_BYTES = 110
_LEVEL_BYTES = 4
# L-BFGS keeps ten pairs of past steps, and its gradients, for each coefficient.
_COEFFICIENT_COPIES = 36
_TERM_BYTES = 300
# MARS makes room for all the terms that it may add, and copies those that it keeps.
_MOST_TERMS = 200
_MOST_KEPT_TERMS = 61


def to_show_table(rows: int, columns: int) -> Need:
    """Return the working memory of any view of a table, which is copies of its cells."""
    return for_cells(rows, columns, _CELL_COPIES * FLOAT_BYTES + _ROW_BYTES / columns)


def to_score(rows: int, classes: int, is_staged: bool) -> Need:
    """Return the working memory of a view that scores every row, once or after each member."""
    return for_outputs(rows, max(classes, 1), 5 if is_staged else 3)


def to_fit(model: Estimator, training: Training) -> list[Need]:
    """Return the memory for the fitted model, and for the work of fitting it."""
    rows, columns = training.features.shape
    outputs = training.outputs
    cells = to_show_table(rows, columns)
    family = family_of(model)
    if family.has_meta_model:
        members = list(model._templates(0).values())
        largest = max((to_fit(member, training) for member in members), key=_total)
        return [*largest, for_outputs(rows, outputs, 4 * len(members))]
    if family.view == "linear":
        levels = training.schema.level_counts.clip(1, MAX_INDICATOR_LEVELS).sum()
        coefficients = _coefficients(int(levels), outputs, _COEFFICIENT_COPIES)
        return [cells, cells, coefficients, for_outputs(rows, outputs, 4)]
    if family.view == "splines":
        terms = model.max_terms or _MOST_TERMS
        size = rows * (terms + 4 * min(terms, _MOST_KEPT_TERMS)) * FLOAT_BYTES
        basis = Need(size, f"{rows:,} rows by {terms} terms", "terms")
        return [cells, basis, for_outputs(rows, outputs, 5)]
    if getattr(model, "booster", "") == "gblinear":
        levels = training.schema.level_counts.clip(1).sum()
        coefficients = _coefficients(int(levels), outputs, 2 * model.n_estimators)
        return [
            cells,
            coefficients._replace(fewer=f"rounds, {coefficients.fewer}"),
            for_outputs(rows, outputs, 6),
        ]
    copies = 6 if family.additive else 0 if family.single_tree else 3
    return [cells, _trees(model, training), for_outputs(rows, outputs, copies)]


def _total(needs: list[Need]) -> float:
    return sum(need.size for need in needs)


def _coefficients(terms: int, outputs: int, copies: int) -> Need:
    """Return the memory for a linear model's coefficients, held this many times over."""
    cause = f"the coefficients of {terms:,} columns and levels"
    if outputs <= 2:
        return Need(terms * (_TERM_BYTES + copies * FLOAT_BYTES), cause, "columns or levels")
    size = terms * (_TERM_BYTES + outputs * copies * FLOAT_BYTES)
    return Need(size, f"{cause} in {outputs} classes", "columns, levels or classes")


def _trees(model: Estimator, training: Training) -> Need:
    """Return the memory for a model's trees, if each grows as large as the settings allow.

    A boosted round has a tree for each class. Other trees hold every class in each node.
    """
    rows, outputs = len(training.target), training.outputs
    settings = model.get_params()
    count = getattr(model, "n_estimators", 1)
    if family_of(model).additive:
        count = count * (outputs if outputs > 2 else 1)
        outputs = 1
    depth = settings.get("max_depth") or 0
    limits = [settings.get(name) for name in ("max_leaf_nodes", "max_leaves", "num_leaves")]
    leaves = min(limit for limit in (rows, 2**depth if depth > 0 else None, *limits) if limit)
    nodes = _TREE_BYTES + 2 * leaves * (_NODE_BYTES + outputs * FLOAT_BYTES)
    # A rule lists the levels of its node's rows, so each depth lists no more than there are rows.
    levels, depths = int(training.schema.level_counts.max()), int(leaves - 1).bit_length()
    rules = _LEVEL_BYTES * sum(min(rows, levels * 2**depth) for depth in range(depths))
    trees = "a tree" if count == 1 else f"{count:,} trees"
    cause = f"{trees} of up to {leaves:,} leaves"
    if rules > nodes:
        cause += f" on a column of {levels:,} levels"
    fewer = "trees, leaves or levels" if rules > nodes else "trees, leaves or classes"
    return Need(count * (nodes + rules), cause, fewer)

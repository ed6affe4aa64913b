"""A tree's prediction surface at a step equals the predictions of a tree of that size."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine.inspection.surface import CELLS, axis_for, patches
from engine.tree import timeline
from engine.tree.routing import values_of
from tests.evaluation.test_scoring import cart
from tests.helpers import sample_problem


def surface(fitted, columns, step):
    tree, schema = fitted.model.tree_, fitted.model.schema_
    axes = [axis_for(at, schema.columns[at], fitted.features[:, at]) for at in columns]
    grid = np.zeros((CELLS, CELLS, tree.value.shape[1]))
    for patch in patches(tree, timeline.growth(tree), tree.value, axes):
        if patch.first_step <= step < patch.until_step:
            cells = [[bool(bits >> cell & 1) for cell in range(CELLS)] for bits in patch.cells]
            grid[np.ix_(*cells)] += patch.amounts
    return axes, grid


@pytest.mark.parametrize("missing", ["surrogate", "next_best", "learn", "impute", "spread"])
def test_regions_on_two_columns_are_the_models_predictions(missing):
    titanic = sample_problem("titanic")
    inputs = titanic.inputs[["age", "passenger_class"]].copy()
    inputs.loc[::9, "passenger_class"] = None
    problem = replace(titanic, inputs=inputs)
    axes, grid = surface(cart(problem, missing=missing), (0, 1), step=12)
    cells = np.stack(np.meshgrid(*(axis.cell_values for axis in axes), indexing="ij"), axis=-1)
    expected = values_of(
        cart(problem, max_leaf_nodes=13, missing=missing).model.tree_, cells.reshape(-1, 2)
    )
    assert_allclose(grid.reshape(-1, 2), expected)


def test_regions_average_over_the_other_columns():
    fitted = cart(sample_problem("titanic"), max_depth=1)  # splits on sex
    _, grid = surface(fitted, (0, 2), step=1)
    assert_allclose(grid.reshape(-1, 2), [fitted.model.tree_.value[0]] * CELLS**2)

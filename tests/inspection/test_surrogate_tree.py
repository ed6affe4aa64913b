"""The small tree that imitates an ensemble."""

import numpy as np
import pandas as pd
import pytest

import engine
from engine.inspection.surrogate_tree import surrogate_tree_for
from engine.problem.problem import fit_model
from tests.helpers import mixed_problem


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_surrogate_tree_holds_true_rates_and_reports_its_fidelity(classes):
    problem = mixed_problem(0, classes)
    kind = engine.RandomForestClassifier if classes else engine.RandomForestRegressor
    fitted = fit_model(problem, kind(5, max_depth=3, random_state=0))
    surrogate, (X, y, _) = surrogate_tree_for(fitted), problem.training_data
    truth = np.eye(classes)[y] if classes else y[:, None]
    leaves = surrogate.fit.model.apply(X)
    wanted = pd.DataFrame(truth).groupby(leaves).mean()
    np.testing.assert_allclose(surrogate.fit.model.tree_.value[wanted.index], wanted)
    assert 0.4 < surrogate.fidelity < 1
    assert surrogate_tree_for(
        fit_model(problem, kind(1, max_depth=1, random_state=0))
    ).fidelity == pytest.approx(1)

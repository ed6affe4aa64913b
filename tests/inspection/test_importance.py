"""Permutation importance and partial dependence, against scikit-learn's."""

import numpy as np
from sklearn import inspection

import engine
from engine.evaluation.scorers import scorers_for
from engine.inspection import importance
from engine.problem.problem import fit_model
from tests.helpers import sample_problem


def test_partial_dependence_and_permutation_equal_scikit_learns():
    problem = sample_problem("fuel_economy")
    fitted = fit_model(problem, engine.GradientBoostingRegressor(n_estimators=10))
    X, at = (
        problem.training_data[0],
        next(
            at
            for at in importance.columns_by_gain(fitted.model)
            if problem.inputs.dtypes.iloc[at].kind == "f"
        ),
    )
    found, name = importance.partial_dependence(fitted, at, 0), X.columns[at]
    wanted = inspection.partial_dependence(
        fitted.model, X, [name], custom_values={name: found.values}, kind="both", method="brute"
    )
    np.testing.assert_allclose(found.curves, wanted["individual"][0])
    np.testing.assert_allclose(found.mean, wanted["average"][0])
    rows = problem.held_out_rows
    theirs = inspection.permutation_importance(
        fitted.model, problem.inputs.iloc[rows], problem.labels[rows], n_repeats=30, random_state=0
    )
    ours = importance.permutation_losses(fitted, scorers_for(problem)["R²"], np.arange(X.shape[1]))
    tolerance = 4 * theirs.importances_std * np.sqrt(1 / 30 + 1 / importance.SHUFFLES) + 1e-12
    assert (np.abs(ours.mean(axis=1) - theirs.importances_mean) <= tolerance).all()
    assert ours[at].min() > 0

"""Cross-validating models on the same folds, and ranking them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import model_selection

import engine
from engine.evaluation import comparison
from engine.evaluation.comparison import (
    FoldScores,
    cross_validate_model,
    out_of_fold_outputs,
    rank_models,
    within_noise,
)
from engine.evaluation.scorers import scorers_for
from engine.problem.problem import fit_model
from engine.problem.splits import inner_splits
from tests.helpers import mixed_problem, problem_of

SCORERS = {
    "accuracy": "accuracy",
    "balanced accuracy": "balanced_accuracy",
    "AUC": "roc_auc_ovr",
    "log loss": "neg_log_loss",
    "RMSE": "neg_root_mean_squared_error",
    "MAE": "neg_mean_absolute_error",
    "R²": "r2",
}


def tree_for(problem, **settings):
    kind = engine.CARTClassifier if problem.classes else engine.CARTRegressor
    return kind(**{"max_depth": 3, "min_samples_leaf": 10} | settings)


def fitter(problem):
    return fit_model(problem, tree_for(problem))


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_scores_equal_scikit_learns_on_the_same_folds(classes):
    problem = mixed_problem(0, classes)
    result, scorers = cross_validate_model(problem, fitter, 4), scorers_for(problem)
    X, y, _ = problem.training_data
    scoring, splits = {name: SCORERS[name] for name in scorers}, inner_splits(problem, 4)
    wanted = model_selection.cross_validate(
        tree_for(problem), X, y, cv=splits, scoring=scoring, return_train_score=True
    )
    for name, scorer in scorers.items():
        test_scores, train_scores = (
            result.test_scores[scorer.name],
            result.train_scores[scorer.name],
        )
        np.testing.assert_allclose(scorer.sign * test_scores, wanted[f"test_{name}"])
        np.testing.assert_allclose(scorer.sign * train_scores, wanted[f"train_{name}"])
    rows, outputs = out_of_fold_outputs(problem, fitter, 4)
    method = "predict_proba" if classes else "predict"
    unseen = model_selection.cross_val_predict(tree_for(problem), X, y, cv=splits, method=method)
    np.testing.assert_allclose(outputs[np.argsort(rows)].squeeze(), unseen)


def test_a_weight_counts_in_every_scorer():
    problem = mixed_problem(0, 3)
    weights = np.random.default_rng(0).integers(1, 4, len(problem.target))
    rows, outputs = np.arange(len(weights)), fitter(problem).model.predict_proba(problem.inputs)
    repeated = np.repeat(rows, weights)
    for scorer in scorers_for(problem).values():
        weighted = scorer.on(replace(problem, weights=weights * 1.0), rows, outputs)
        assert weighted == pytest.approx(scorer.on(problem, repeated, outputs[repeated]))


@pytest.mark.parametrize("share", [1.0, 0.1])
def test_tuning_never_sees_a_held_out_row(share):
    problem = mixed_problem(0, 2)
    flipped = replace(
        problem, target=np.where(problem.held_out, 1 - problem.target, problem.target)
    )
    held_out = set(problem.inputs.index[problem.held_out])
    for fold in comparison.folds(problem, 5, share):
        assert held_out.isdisjoint(fold.problem.inputs.index)
        assert len(fold.problem.training_rows) in (240 * share, 240 * share + 1)
    scores = [
        cross_validate_model(one, fitter, 5, share).test_scores["AUC"] for one in (problem, flipped)
    ]
    assert np.array_equal(*scores)


def test_a_class_of_one_row_stays_in_training():
    problem = problem_of({"x": np.arange(41) % 7, "y": [*"ab" * 20, "c"]})
    assert np.isfinite(cross_validate_model(problem, fitter, 5, 0.1).test_scores["log loss"]).all()


def scores_of(scores, size=1):
    return FoldScores({"AUC": np.array(scores)}, {}, 0.0, size, 100)


def test_noise_is_the_corrected_paired_t_test():
    auc, rng = scorers_for(mixed_problem(0, 2))["AUC"], np.random.default_rng(0)
    found = []
    for difference in np.linspace(0, 0.08, 60):
        one, other = rng.normal(0.8, 0.02, 5), rng.normal(0.8 - difference, 0.02, 5)
        corrected = stats.ttest_rel(one, other).statistic * np.sqrt((1 / 5) / (1 / 5 + 1 / 4))
        found.append(within_noise(scores_of(one), scores_of(other), auc))
        assert found[-1] == (2 * stats.t.sf(abs(corrected), 4) >= 0.05)
    assert 10 < sum(found) < 50


def test_the_simplest_as_good_as_the_best_is_named():
    folds, wobble = np.array([0.7, 0.9, 0.8, 0.75, 0.85]), np.array([1, -1, 0, 1, -1]) / 100
    results = {
        "huge": scores_of(folds, 900),
        "small": scores_of(folds - 0.01 + wobble, 8),
        "middle": scores_of(folds - 0.005 - wobble, 50),
        "stump": scores_of(folds - 0.1 + wobble, 2),
    }
    ranking = rank_models(results, scorers_for(mixed_problem(0, 2))["AUC"])
    assert ranking[:3] == (
        ["huge", "middle", "small", "stump"],
        ["huge", "middle", "small"],
        "small",
    )

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import calibration, metrics, model_selection

import engine
from engine.editing.edits import Edit, NamedSplit
from engine.evaluation import comparison, decisions
from engine.evaluation.comparison import (
    FoldScores,
    cross_validate_model,
    out_of_fold_outputs,
    rank_models,
    within_noise,
)
from engine.evaluation.decisions import ClassPredictions, ErrorCosts
from engine.evaluation.experiment import fit_with_steps
from engine.evaluation.scorers import scorers_for
from engine.evaluation.search import SettingsSearch
from engine.problem.problem import fit_model
from engine.problem.splits import inner_splits
from explorer.features.compare.change_views import changed_rows
from explorer.features.compare.tree_diff import diff_trees
from tests.helpers import mixed_problem, posed, sample_problem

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
    trial, measures = cross_validate_model(problem, fitter, 4), scorers_for(problem)
    X, y, _ = problem.training_data
    scoring, splits = {name: SCORERS[name] for name in measures}, inner_splits(problem, 4)
    wanted = model_selection.cross_validate(
        tree_for(problem), X, y, cv=splits, scoring=scoring, return_train_score=True
    )
    for name, measure in measures.items():
        tested, trained = trial.test_scores[measure.name], trial.train_scores[measure.name]
        np.testing.assert_allclose(measure.sign * tested, wanted[f"test_{name}"])
        np.testing.assert_allclose(measure.sign * trained, wanted[f"train_{name}"])
    rows, outputs = out_of_fold_outputs(problem, fitter, 4)
    method = "predict_proba" if classes else "predict"
    unseen = model_selection.cross_val_predict(tree_for(problem), X, y, cv=splits, method=method)
    np.testing.assert_allclose(outputs[np.argsort(rows)].squeeze(), unseen)


def test_a_weight_counts_in_every_measure():
    problem = mixed_problem(0, 3)
    weights = np.random.default_rng(0).integers(1, 4, len(problem.target))
    rows, outputs = np.arange(len(weights)), fitter(problem).model.predict_proba(problem.inputs)
    repeated = np.repeat(rows, weights)
    for measure in scorers_for(problem).values():
        weighted = measure.on(replace(problem, weights=weights * 1.0), rows, outputs)
        assert weighted == pytest.approx(measure.on(problem, repeated, outputs[repeated]))


@pytest.mark.parametrize("share", [1.0, 0.1])
def test_tuning_never_sees_a_held_out_row(share):
    problem = mixed_problem(0, 2)
    spoilt = replace(problem, target=np.where(problem.held_out, 1 - problem.target, problem.target))
    held_out = set(problem.inputs.index[problem.held_out])
    for fold in comparison.folds(problem, 5, share):
        assert held_out.isdisjoint(fold.problem.inputs.index)
        assert len(fold.problem.training_rows) in (240 * share, 240 * share + 1)
    scores = [
        cross_validate_model(one, fitter, 5, share).test_scores["AUC"] for one in (problem, spoilt)
    ]
    assert np.array_equal(*scores)


def test_a_class_of_one_row_stays_in_training():
    problem = posed({"x": np.arange(41) % 7, "y": [*"ab" * 20, "c"]})
    assert np.isfinite(cross_validate_model(problem, fitter, 5, 0.1).test_scores["log loss"]).all()


def trial_of(scores, size=1):
    return FoldScores({"AUC": np.array(scores)}, {}, 0.0, size, 100)


def test_noise_is_the_corrected_paired_t_test():
    auc, rng = scorers_for(mixed_problem(0, 2))["AUC"], np.random.default_rng(0)
    found = []
    for gap in np.linspace(0, 0.08, 60):
        one, other = rng.normal(0.8, 0.02, 5), rng.normal(0.8 - gap, 0.02, 5)
        corrected = stats.ttest_rel(one, other).statistic * np.sqrt((1 / 5) / (1 / 5 + 1 / 4))
        found.append(within_noise(trial_of(one), trial_of(other), auc))
        assert found[-1] == (2 * stats.t.sf(abs(corrected), 4) >= 0.05)
    assert 10 < sum(found) < 50


def test_the_simplest_as_good_as_the_best_is_named():
    folds, wobble = np.array([0.7, 0.9, 0.8, 0.75, 0.85]), np.array([1, -1, 0, 1, -1]) / 100
    trials = {
        "huge": trial_of(folds, 900),
        "small": trial_of(folds - 0.01 + wobble, 8),
        "middle": trial_of(folds - 0.005 - wobble, 50),
        "stump": trial_of(folds - 0.1 + wobble, 2),
    }
    verdict = rank_models(trials, scorers_for(mixed_problem(0, 2))["AUC"])
    assert verdict[:3] == (
        ["huge", "middle", "small", "stump"],
        ["huge", "middle", "small"],
        "small",
    )


def test_a_search_starts_from_the_present_and_finds_a_peak_without_repeating_itself():
    search = SettingsSearch(
        {"a": range(20), "b": range(20), "c": "xy"}, {"a": 0, "b": 19, "c": "x"}, seed=0
    )
    for turn in range(150):
        point = search.proposal()
        assert point not in search.scores and (turn or point == (0, 19, 0))
        search.scores[point] = (
            np.nan if point[0] == 19 else point[2] - abs(point[0] - 12) - abs(point[1] - 5)
        )
    assert search.settings(search.best) == {"a": 12, "b": 5, "c": "y"}
    small = SettingsSearch({"c": "xy"}, {"c": "y"}, seed=0)
    small.scores |= {(0,): 1, (1,): 1}
    assert small.proposal() is None


def test_curves_and_costs_equal_scikit_learns():
    problem = sample_problem("titanic")
    model, rows, label = fitter(problem).model, problem.held_out_rows, problem.positive
    outputs = model.predict_proba(problem.inputs.iloc[rows])
    truth, chances = problem.target[rows] == label, outputs[:, label]
    ranked = ClassPredictions.of(problem, rows, outputs, label)
    assert ranked.roc()[2] == pytest.approx(metrics.roc_auc_score(truth, chances))
    assert ranked.brier() == pytest.approx(metrics.brier_score_loss(truth, chances))
    true, said = calibration.calibration_curve(truth, chances, n_bins=10, strategy="quantile")
    np.testing.assert_allclose(ranked.calibration()[:2], (said, true))
    for bar in np.unique(chances):
        taken = chances >= bar
        assert ranked.gains(taken.mean()) == pytest.approx(metrics.recall_score(truth, taken))
    curve = decisions.cost_curve(problem, rows, outputs, ErrorCosts(miss=5, false_alarm=1))
    for at in (9, 29, 49, 89):
        counts = metrics.confusion_matrix(truth, chances >= decisions.THRESHOLDS[at])
        assert curve[at] == pytest.approx((5 * counts[1, 0] + counts[0, 1]) / len(rows))
    decided = model.decide(outputs)
    wanted = metrics.confusion_matrix(problem.target[rows], decided)
    assert np.array_equal(decisions.confusion(problem, rows, decided), wanted)
    assert decisions.cheapest_threshold(np.zeros(99), ErrorCosts(miss=4, false_alarm=1)) == 0.2


def test_a_diff_marks_each_split():
    n = np.arange(400)
    problem = posed(
        {"a": n % 10, "b": n // 10 % 10, "c": n % 7, "y": n % 10 * 1.5 + n // 10 % 10},
        task="number",
    )

    def asking(column, cut):
        return NamedSplit(column, "number", (cut,), (), 2, 0)

    def built(root, low, high):
        edits = [Edit((), "split", root)]
        edits += [
            Edit(((root, side),), "split", own) for side, own in enumerate((low, high)) if own
        ]
        return fit_with_steps(problem, tree_for(problem, max_depth=1), edits)

    a, b, c = asking("a", 4.5), asking("b", 4.5), asking("c", 2.5)
    first = built(a, b, c)
    assert diff_trees(first, first) == ({0: "same", 1: "same", 2: "same"},) * 2
    assert not changed_rows(first, first).any()
    second = built(a, asking("b", 6.5), None)
    assert diff_trees(first, second) == (
        {0: "same", 1: "moved", 2: "gone"},
        {0: "same", 1: "moved"},
    )
    assert changed_rows(first, second).all()
    swapped = diff_trees(first, built(b, a, asking("a", 1.5)))
    assert swapped == ({0: "moved", 1: "moved", 2: "gone"}, {0: "moved", 1: "moved", 2: "added"})
    assert changed_rows(first, built(a, b, None)).tolist() == (n % 10 > 4.5).tolist()

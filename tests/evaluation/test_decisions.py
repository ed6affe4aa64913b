"""ROC, calibration, gains and costs, against scikit-learn's."""

import numpy as np
import pytest
from sklearn import calibration, metrics

from engine.evaluation import decisions
from engine.evaluation.decisions import ClassPredictions, ErrorCosts
from tests.evaluation.test_comparison import fitter
from tests.helpers import sample_problem


def test_curves_and_costs_equal_scikit_learns():
    problem = sample_problem("titanic")
    model, rows, label = fitter(problem).model, problem.held_out_rows, problem.positive
    outputs = model.predict_proba(problem.inputs.iloc[rows])
    truth, probabilities = problem.target[rows] == label, outputs[:, label]
    predictions = ClassPredictions.of(problem, rows, outputs, label)
    assert predictions.roc()[2] == pytest.approx(metrics.roc_auc_score(truth, probabilities))
    assert predictions.brier() == pytest.approx(metrics.brier_score_loss(truth, probabilities))
    true, predicted = calibration.calibration_curve(
        truth, probabilities, n_bins=10, strategy="quantile"
    )
    np.testing.assert_allclose(predictions.calibration()[:2], (predicted, true))
    for threshold in np.unique(probabilities):
        taken = probabilities >= threshold
        assert predictions.gains(taken.mean()) == pytest.approx(metrics.recall_score(truth, taken))
    curve = decisions.cost_curve(problem, rows, outputs, ErrorCosts(miss=5, false_alarm=1))
    for at in decisions.THRESHOLDS.searchsorted([0.002, 0.1, 0.3, 0.5, 0.9]):
        counts = metrics.confusion_matrix(truth, probabilities >= decisions.THRESHOLDS[at])
        assert curve[at] == pytest.approx((5 * counts[1, 0] + counts[0, 1]) / len(rows))
    decided = model.decide(outputs)
    wanted = metrics.confusion_matrix(problem.target[rows], decided)
    assert np.array_equal(decisions.confusion(problem, rows, decided), wanted)
    assert decisions.cheapest_threshold(0 * curve, ErrorCosts(miss=4, false_alarm=1)) == 0.2

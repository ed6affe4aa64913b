"""The warning that a boosted model's training loss has ended far above its lowest."""

import re
import warnings
from functools import partial

import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

from engine import (
    GradientBoostingRegressor,
    LGBMStyleClassifier,
    XGBStyleClassifier,
    XGBStyleRegressor,
)
from engine.evaluation.comparison import cross_validate_model, divergence_among
from engine.evaluation.scorers import scorers_for
from engine.models.additive import divergence_note
from engine.problem.problem import fit_model
from explorer.features.compare.model_views import models_view
from tests.helpers import numeric_data, problem_of, rare_class_data

ROUNDS = 20


def test_the_warning_gives_the_true_losses_and_a_remedy_that_works():
    X, y = rare_class_data()
    with pytest.warns(ConvergenceWarning, match="reg_lambda") as caught:
        model = LGBMStyleClassifier(n_estimators=ROUNDS, learning_rate=0.3).fit(X, y)
    pattern = r"from (\S+) after round (\d+) to (\S+) after round 20\."
    lowest, best, last = re.search(pattern, str(caught[0].message)).groups()
    losses = [log_loss(y, probabilities) for probabilities in model.staged_predict_proba(X)]
    assert (lowest, last) == (f"{losses[int(best) - 1]:.3g}", f"{losses[-1]:.3g}")
    with warnings.catch_warnings(action="error"):
        for calm in (
            model.set_params(reg_lambda=1),
            XGBStyleClassifier(n_estimators=ROUNDS, learning_rate=0.3),
        ):
            assert log_loss(y, calm.fit(X, y).predict_proba(X)) < float(last) / 5
            assert divergence_note(calm) is None


@pytest.mark.filterwarnings("ignore:Boosting diverged")
@pytest.mark.parametrize(("before", "after"), [(3, ROUNDS), (ROUNDS, 2), (ROUNDS + 3, ROUNDS)])
def test_a_resized_model_says_what_a_fresh_one_does(before, after):
    X, y = rare_class_data()
    model, fresh = (
        LGBMStyleClassifier(n_estimators=n, learning_rate=0.3).fit(X, y) for n in (before, after)
    )
    note = divergence_note(model.resized(model.prepare(X, y), after))
    assert note == divergence_note(fresh)
    assert bool(note) == (after == ROUNDS)


@pytest.mark.filterwarnings("ignore:Boosting diverged")
@pytest.mark.parametrize("rate", [0.1, 1.5])
def test_the_loss_of_two_classes_is_scikit_learns(rate):
    X, y = numeric_data(0, classes=2)
    model = LGBMStyleClassifier(n_estimators=3, learning_rate=rate).fit(X, y, weights := 1 + y)
    expected = log_loss(y, model.predict_proba(X), sample_weight=weights)
    assert model.ensemble_.losses[3] == pytest.approx(expected)


def test_rounds_that_early_stopping_drops_do_not_count():
    X, y = rare_class_data()
    model = LGBMStyleClassifier(
        n_estimators=ROUNDS, learning_rate=0.3, early_stopping_rounds=ROUNDS
    )
    assert divergence_note(model.fit(X, y, eval_set=[(X[::2], y[::2])])) is None


@pytest.mark.parametrize("kind", [XGBStyleRegressor, GradientBoostingRegressor])
def test_steps_that_overshoot_a_number(kind):
    with pytest.warns(ConvergenceWarning, match="squared error rose.*Lower learning_rate"):
        kind(n_estimators=6, learning_rate=2.5).fit(*numeric_data(0))


@pytest.mark.filterwarnings("ignore:Boosting diverged")
def test_a_comparison_names_the_model_that_diverged_in_a_fold():
    X, y = rare_class_data(600, 12)
    problem, trials = problem_of(X.assign(kind=y)), {}
    for name, penalty in (("calm", 10), ("wild", 0)):
        model = LGBMStyleClassifier(n_estimators=6, learning_rate=1, reg_lambda=penalty)
        trials[name] = cross_validate_model(problem, partial(fit_model, model=model), 3)
    study = models_view(trials, {}, scorers_for(problem)["AUC"], 3, len(y))
    assert study.warning.startswith("wild, in a fold. Boosting diverged")
    assert study.headline["scores"][0]["label"] == "best macro AUC"
    assert "1 of 2 scores" in divergence_among(list(trials.values()))
    assert divergence_among([trials["calm"], None]) is None

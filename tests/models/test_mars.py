"""MARS against brute force, and on tables whose true terms are known."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from engine import MARSClassifier, MARSRegressor
from engine.data.toys import curve
from engine.splines.terms import Factor, basis
from tests.helpers import mixed_data, numeric_data


def squared_error(model, terms, X, y, weights):
    roots = np.sqrt(weights / weights.mean())
    matrix = basis(terms, X, model.fills_) * roots[:, None]
    return ((matrix @ np.linalg.lstsq(matrix, y * roots)[0] - y * roots) ** 2).sum()


def is_new(model, terms, parent, column, knot, X, y, weights):
    """A line, or a hinge that is over 1% new beside that line or raises R² by over 0.01."""
    line, bent = (*parent, Factor(column, "linear")), (*parent, Factor(column, "above", knot))
    hinge = basis([bent], X, model.fills_)[:, 0]
    sets = [()], [*terms, line], [*terms, line, bent]
    total, before, after = (squared_error(model, t, X, y, weights) for t in sets)
    left, whole = (squared_error(model, t, X, hinge, weights) for t in ([*terms, line], [()]))
    return knot == X[:, column].min() or left > 0.01 * whole or before - after > 0.01 * total


@pytest.mark.parametrize("seed", range(3))
def test_each_forward_step_is_the_best_that_brute_force_finds(seed):
    X, y = numeric_data(seed, rows=50, columns=3, distinct=[None, 7, None][seed])
    weights = np.random.default_rng(seed).uniform(0.5, 2, 50)
    settings = {"max_degree": 2, "max_terms": 9, "minspan": 1, "endspan": 1}
    model = MARSRegressor(**settings).fit(X, y, weights)
    terms, sizes = model.forward_.terms, model.forward_.sizes
    assert len(sizes) == 5
    for before, after in pairwise(sizes):
        pairs = [
            [(*parent, Factor(column, form, knot)) for form in ("above", "below")]
            for parent in terms[:before]
            for column in {0, 1, 2} - {factor.column for factor in parent}
            for knot in np.unique(X[:, column])
            if len(parent) < 2
            and is_new(model, terms[:before], parent, column, knot, X, y, weights)
        ]
        best = min(squared_error(model, [*terms[:before], *pair], X, y, weights) for pair in pairs)
        assert squared_error(model, terms[:after], X, y, weights) == pytest.approx(best, rel=1e-7)


def test_it_recovers_a_hinge_a_level_an_interaction_and_the_effect_of_being_missing():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.integers(0, 20, 900) * 1.0, "town": rng.choice(list("abc"), 900)})
    X["z"] = np.where(rng.random(900) < 0.2, np.nan, rng.normal(size=900))
    hinge = np.maximum(X["x"] - 8, 0)
    y = 5 + 2 * hinge + 3 * hinge * (X["town"] == "b") - 10 * X["z"].isna()
    model = MARSRegressor(max_degree=2, minspan=1).fit(X, y)
    assert_allclose(model.predict(X), y, atol=1e-8)
    assert len(model.terms_) == 4
    assert MARSRegressor(minspan=1).fit(X, y).score(X, y) < 0.95


@pytest.mark.parametrize("seed", range(4))
def test_a_bend_near_the_low_end_is_found(seed):
    frame, truth = curve(300, 0.2, seed), curve(2000, 0, 9)
    assert MARSRegressor().fit(frame[["x"]], frame["y"]).score(truth[["x"]], truth["y"]) > 0.97


def test_noise_is_pruned_away_and_units_change_nothing():
    X, y = numeric_data(0)
    noise = np.random.default_rng(3).normal(size=400)
    pruned = MARSRegressor(penalty=10).fit(X, noise)
    assert len(pruned.terms_) == 1 < len(pruned.forward_.terms)
    plain, shifted = MARSRegressor().fit(X, y), MARSRegressor().fit(X * 1e6 + 1e9, y + 1e6)
    assert_allclose(shifted.predict(X * 1e6 + 1e9) - 1e6, plain.predict(X), atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_classifiers_probabilities_add_up_to_each_classs_rows(classes):
    X, y = mixed_data(0, rows=600, classes=classes)
    model = MARSClassifier().fit(X, y)
    assert_allclose(model.predict_proba(X).sum(axis=0), np.bincount(y), rtol=1e-3)
    assert model.score(X, y) > 1 / classes + 0.2

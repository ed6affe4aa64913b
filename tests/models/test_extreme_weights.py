"""Every tree and ensemble, with weights that are very large, very small or very uneven."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import engine
from tests.helpers import mixed_data, single_trees

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:Boosting diverged")

SCALES = (1e-100, 1e-12, 5e6, 5e9, 1e15, 1e60, 4e99)
# These count weights as rows or as hessians, so the scale is part of what they are asked.
COUNTING = ("C45", "CHAID", "XGBStyle", "LGBMStyle")


def models(classes):
    task = "Classifier" if classes else "Regressor"
    yield from single_trees(bool(classes), max_depth=4)
    for settings in ({"cp": 0.01}, {"ccp_alpha": 0.01, "min_weight_fraction_leaf": 0.02}):
        yield getattr(engine, f"CART{task}")(**settings)
    for family in (
        "RandomForest",
        "ExtraTrees",
        "AdaBoost",
        "GradientBoosting",
        "XGBStyle",
        "LGBMStyle",
    ):
        yield getattr(engine, family + task)(n_estimators=3, random_state=0)
    yield getattr(engine, f"RandomForest{task}")(2, bootstrap=False, max_depth=4, random_state=0)
    yield getattr(engine, f"MARS{task}")(max_terms=7)


CASES = [(model, classes) for classes in (0, 2, 3) for model in models(classes)]


def outputs_by_weights(model, X, y):
    """Return a function that fits the model with some weights, and gives its outputs on X."""
    features = model.prepare(X, y).features  # encoding costs as much as a fit, so it is shared

    def outputs(weights):
        fitted = clone(model).fit(X, y, sample_weight=weights)
        found = fitted.outputs(features)
        assert np.isfinite(found).all() and np.isfinite(fitted.feature_importances_).all()
        return found

    return outputs


@pytest.mark.parametrize(("model", "classes"), CASES, ids=str)
def test_any_weights_fit_and_their_scale_matters_only_where_they_are_counts(model, classes):
    (X, y), rng = mixed_data(0, 150, classes), np.random.default_rng(0)
    weights = rng.uniform(0.5, 2, len(y))
    outputs = outputs_by_weights(model, X, y)
    expected = outputs(weights)
    for scale in SCALES:
        found = outputs(weights * scale)
        if not type(model).__name__.startswith(COUNTING):
            assert_allclose(found, expected, rtol=1e-6, atol=1e-9, err_msg=f"{scale:g}")
    for spread in (6, 12, 40):
        outputs(10 ** rng.uniform(-spread, spread, len(y)))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("prune", [False, True])
def test_c45_settles_on_one_tree_once_every_row_is_plenty(prune, seed):
    X, y = mixed_data(seed, 150, 3)
    outputs = outputs_by_weights(engine.C45Classifier(prune=prune, max_depth=4), X, y)
    expected, *others = (outputs(np.full(len(y), w)) for w in (5e14, 1e30, 1e90))
    for found in others:
        assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("weight", [1e3, 5e6, 1e30])
def test_chaid_merges_levels_that_are_alike_at_any_weight(weight):
    X, y = np.repeat(list("abc"), [3, 21, 3])[:, None], [0, 0, 1] * 8 + [1, 1, 1]
    model = engine.CHAIDClassifier().fit(X, y, np.full(len(y), weight / 7))
    assert model.apply(X).tolist() == [1] * 24 + [2] * 3


def test_weights_too_small_for_gains_are_refused():
    X, y = mixed_data(0, 50)
    with pytest.raises(engine.InputError, match="Every weight is below 1e-120"):
        engine.CARTRegressor().fit(X, y, np.full(len(y), 1e-200))


@pytest.mark.parametrize(
    ("weight", "cause"),
    [(1e100, r"1e\+100 or more"), (np.inf, "must be finite"), (-1.0, "not negative")],
)
def test_the_error_for_a_refused_weight_names_the_cause(weight, cause):
    X, y = mixed_data(0, 50)
    with pytest.raises(engine.InputError, match=cause):
        engine.CARTRegressor().fit(X, y, weight)

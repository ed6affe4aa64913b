"""MARS against results recorded from R's earth."""

import pytest
from numpy.testing import assert_allclose

from engine import MARSRegressor
from engine.splines.backward import SubsetRegression
from engine.splines.terms import Factor, basis, gcv
from tests.parity import recorded

NAMES = recorded.names("earth")
FORMS = {"max(0,x-knot)": "above", "max(0,knot-x)": "below", "linear": "linear"}


def their_terms(result, training, key):
    columns, coded = training.schema.columns, {c["column"]: c for c in result["columns"]}

    def factor(theirs):
        about = coded[theirs["column"]]
        at = [column.name for column in columns].index(about["variable"])
        if "level" in about:
            return Factor(at, "level", columns[at].levels.index(about["level"]))
        return Factor(at, FORMS[theirs["form"]], theirs.get("knot") or 0.0)

    return [tuple(map(factor, term["factors"])) for term in result[key]]


def regression_on(name, key):
    result, X, y = recorded.load(name)
    training = MARSRegressor().prepare(X, y)
    matrix = basis(their_terms(result, training, key), training.features, training.typical_values())
    return result, matrix, SubsetRegression.of(matrix, training)


def fitted_alike(name):
    result, X, y = recorded.load(name)
    theirs = result["settings"]
    spans = {span: theirs[span] or None for span in ("minspan", "endspan")}
    return result, MARSRegressor(max_degree=theirs["degree"], **spans).fit(X, y), X, y


@pytest.mark.parametrize("name", NAMES)
def test_earths_own_terms_give_its_coefficients_and_gcv(name):
    result, matrix, regression = regression_on(name, "terms")
    rows, every = len(matrix), range(matrix.shape[1])
    error, coefficients = regression.squared_error(every), regression.coefficients(every)[:, 0]
    assert error == pytest.approx(result["rss"], rel=1e-9)
    penalty = result["settings"]["penalty"]
    assert gcv(error, rows, len(every), penalty) == pytest.approx(result["gcv"], rel=1e-9)
    assert_allclose(coefficients, [term["coefficient"] for term in result["terms"]], rtol=1e-6)
    assert_allclose(matrix @ coefficients, result["predictions"], rtol=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_pruning_earths_forward_pass_keeps_the_terms_that_it_keeps(name):
    result, matrix, regression = regression_on(name, "forward_terms")
    penalty = result["settings"]["penalty"]
    kept = min(
        regression.elimination(),
        key=lambda subset: gcv(regression.squared_error(subset), len(matrix), len(subset), penalty),
    )
    names = {result["forward_terms"][at]["name"] for at in kept}
    assert names == {term["name"] for term in result["terms"]}


@pytest.mark.parametrize("name", NAMES)
def test_a_whole_fit_is_about_as_good(name):
    result, model, X, y = fitted_alike(name)
    assert model.score(X, y) == pytest.approx(result["r_squared"], abs=0.02)
    assert model.gcv_ == pytest.approx(result["gcv"], rel=0.07)


def test_with_every_knot_tried_penguins_get_the_very_same_model():
    result, model, X, _ = fitted_alike("earth_penguins_mass_degree1_allknots")
    assert_allclose(model.predict(X), result["predictions"], rtol=1e-6)


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith("allknots")])
def test_with_every_knot_tried_the_first_is_earths(name):
    result, model, X, y = fitted_alike(name)
    theirs = their_terms(result, model.prepare(X, y), "forward_terms")
    assert list(model.forward_.terms[1:3]) == theirs[1:3]

"""The registry finds each model's entry, and each entry tells the truth about its classes."""

from dataclasses import replace

import pytest
from sklearn.linear_model import Ridge

import engine
from engine import InputError, warmup
from engine.export.saving.model_file import model_bytes
from engine.models import registry
from engine.models.adaboost import AdaBoost
from engine.models.additive import AdditiveModel
from engine.models.base import Estimator
from engine.models.checks import narrow
from engine.models.forest import Forest
from engine.models.newton_boosting import NewtonBoosting
from engine.models.registry import FAMILIES, IMPORTED, family_of
from engine.models.settings import settings_of
from engine.models.single_tree import SingleTree
from engine.models.stacking import Stacking
from tests.helpers import ROOT

# Code that has asked for one of these abilities goes on to use the members of this class.
PROMISED_CLASSES = {
    "single_tree": SingleTree,
    "bagged": Forest,
    "reweights_rows": AdaBoost,
    "additive": AdditiveModel,
    "newton": NewtonBoosting,
    "has_meta_model": Stacking,
}


@pytest.mark.parametrize("family", [*FAMILIES.values(), IMPORTED], ids=lambda family: family.title)
def test_an_entry_tells_the_truth(family):
    assert family.kernels in warmup.STAGES
    assert family.single_tree or not family.editable
    for estimator in family.estimators:
        for ability, base in PROMISED_CLASSES.items():
            assert getattr(family, ability) == issubclass(estimator, base), ability
        assert family.staged == hasattr(estimator, "staged_outputs")
        assert family.resizable == (hasattr(estimator, "resized") and not family.imported)
        if not family.imported:
            assert family.fits_in_chunks == getattr(estimator(), "takes_parts", False)
            assert not family.leaf_cap or "max_leaf_nodes" in settings_of(estimator)
            assert not family.monotone or "monotone_constraints" in settings_of(estimator)


def test_the_registered_estimators_are_the_public_ones():
    classes = [one for one in map(vars(engine).get, engine.__all__) if isinstance(one, type)]
    registered = {kind for family in FAMILIES.values() for kind in family.estimators}
    assert {kind for kind in classes if issubclass(kind, Estimator)} == registered


def test_any_model_finds_its_entry():
    assert family_of(engine.C45Classifier()) is family_of(engine.C45Classifier) is FAMILIES["c45"]
    assert family_of(engine.LGBMStyleRanker()) is FAMILIES["lgbm"]
    assert family_of(engine.RandomForestRegressor(max_features=None)) is FAMILIES["forest"]
    imported = engine.load(ROOT / "tests" / "export" / "saved" / "model-1-imported.json")
    assert family_of(imported) is IMPORTED


def test_a_users_subclass_is_exported_as_its_base_but_not_saved():
    class Mine(engine.CARTRegressor):
        pass

    model, base = (kind().fit([[0], [1]], [0, 1]) for kind in (Mine, engine.CARTRegressor))
    assert family_of(model) is FAMILIES["cart"]
    assert engine.to_sql(model) == engine.to_sql(base)
    assert engine.to_html(model).replace("Mine", "CARTRegressor") == engine.to_html(base)
    with pytest.raises(InputError, match="Mine is not this package’s"):
        model_bytes(model)


def test_an_unregistered_model_and_an_unknown_key_are_named(monkeypatch):
    with pytest.raises(InputError, match="Ridge belongs to no registered model family"):
        family_of(Ridge())
    model = engine.CARTRegressor().fit([[0], [1]], [0, 1])
    odd = replace(FAMILIES["cart"], view="hedge", record="shrub")
    monkeypatch.setitem(registry.FAMILY_BY_CLASS, engine.CARTRegressor, odd)
    with pytest.raises(LookupError, match="'CART' names the record 'shrub'"):
        model_bytes(model)
    with pytest.raises(LookupError, match="names the view 'hedge', which is not among 'tree'"):
        odd.pick_view({"tree": 1})


def test_a_stack_waits_for_the_kernels_of_a_mars_member():
    assert FAMILIES["stacking"].kernels_for({"estimators": ("tree", "mars")}) == "splines"
    assert FAMILIES["stacking"].kernels_for({"estimators": ("tree",)}) == "ensembles"


def test_narrowing_to_the_wrong_class_fails():
    model = engine.CARTRegressor()
    assert narrow(model, SingleTree) is model
    with pytest.raises(TypeError, match="Expected a Forest, not a CARTRegressor"):
        narrow(model, Forest)

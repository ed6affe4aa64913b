"""`help()` on each public name is complete, its examples run, and the reference is current."""

import doctest
import inspect
import re

import numpy as np
import pytest

import engine
from engine.export.reference import PAGES
from engine.models.base import Classifier, Estimator, Regressor
from engine.models.docstrings import Docstring
from engine.models.settings import settings_of
from tests.helpers import ROOT, mixed_data

PUBLIC = {name: getattr(engine, name) for name in engine.__all__}
CLASSES = [name for name, public in PUBLIC.items() if inspect.isclass(public)]
ESTIMATORS = [name for name in CLASSES if issubclass(PUBLIC[name], Estimator)]
# Small models, with the settings that add fitted attributes.
SETTINGS = {
    "n_estimators": 2,
    "bootstrap": True,
    "oob_score": True,
    "estimators": ["tree"],
    "cv": 2,
}


def described(docstring, heading):
    """The names that have an entry with a description in this section."""
    entries = docstring.entries(heading).items()
    return {name for names, entry in entries if "\n    " in entry for name in names.split(", ")}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_a_summary_and_describes_every_parameter(name):
    public = PUBLIC[name]
    docstring = Docstring.parse(public.__doc__)
    assert re.fullmatch(r"[A-Z].{15,}\.", docstring.summary)
    if public is not engine.InputError:
        parameters = {name.lstrip("*") for name in described(docstring, "Parameters")}
        assert parameters == set(inspect.signature(public).parameters)
        assert docstring.sections["Attributes" if inspect.isclass(public) else "Returns"]


@pytest.mark.parametrize("name", ["engine", *PUBLIC])
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = Docstring.parse(PUBLIC.get(name, engine).__doc__).sections["Examples"]
    assert name in source
    example = doctest.DocTestParser().get_doctest(source, {}, name, None, 0)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, attempted = doctest.DocTestRunner(verbose=False, optionflags=flags).run(example)
    assert attempted and not failed


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_fitted_attribute_is_described(name):
    estimator = PUBLIC[name]
    model = estimator(**{k: v for k, v in SETTINGS.items() if k in settings_of(estimator)})
    X, y = mixed_data(0, 40, classes=2)
    is_ranker = not isinstance(model, Classifier | Regressor)
    model.fit(X, y, **({"qid": np.arange(40) // 10} if is_ranker else {}))
    names = {*vars(model), *dir(estimator)}
    fitted = {name for name in names if name.endswith("_") and not name.startswith("_")}
    assert fitted - described(Docstring.parse(estimator.__doc__), "Attributes") == set()


@pytest.mark.parametrize("name", CLASSES)
def test_every_public_method_and_property_has_a_docstring(name):
    members = {
        member: getattr(PUBLIC[name], member)
        for base in PUBLIC[name].__mro__
        if base.__module__.startswith("engine.")
        for member, value in vars(base).items()
        if not member.startswith("_") and hasattr(value, "__get__")
    }
    assert [member for member, value in members.items() if not inspect.getdoc(value)] == []


def test_a_parameter_is_described_by_its_declaration():
    entry = Docstring.parse(engine.LinearRegressor.__doc__).entries("Parameters")["alpha"]
    assert entry.splitlines() == [
        "alpha : a number from 0, default=0.0",
        "    Penalty. Above 0 this is ridge regression.",
    ]


@pytest.mark.parametrize("file_name", PAGES)
def test_the_reference_page_is_current(file_name):
    assert (ROOT / "docs" / file_name).read_text("utf-8") == PAGES[file_name](), "run make docs"


def test_the_reference_lists_every_public_name():
    page = PAGES["api.md"]()
    assert [name for name in PUBLIC if not re.search(rf"^\| `{name}\b", page, re.MULTILINE)] == []

"""The public API of the last release still exists.

`released_api.json` records each name in `engine.__all__` with its arguments, and each public member
that the project defines on those classes. Add to it at a release, and never remove from it.
"""

import inspect
import json
import tomllib

import pytest
from hatchling.metadata.core import ProjectMetadata
from hatchling.plugin.manager import PluginManager

import engine
from tests.helpers import ROOT

RELEASED = json.loads((ROOT / "tests" / "released_api.json").read_text("utf-8"))


def assert_takes(function, released, where):
    """Every released argument is still there, in its order, and any new one is optional."""
    names = [name.lstrip("*") for name in released.split(", ") if name]
    parameters = dict(inspect.signature(function).parameters)
    parameters.pop("self", None)
    assert set(names) <= set(parameters), where
    positional = [name for name, one in parameters.items() if one.kind == one.POSITIONAL_OR_KEYWORD]
    assert positional[: len(names)] == names[: len(positional)], where
    added = [one for name, one in parameters.items() if name not in names]
    assert all(one.default is not one.empty for one in added), where


@pytest.mark.parametrize("name", RELEASED["signatures"])
def test_a_released_name_keeps_its_arguments_and_members(name):
    assert name in engine.__all__
    public = getattr(engine, name)
    if public is not engine.InputError:
        assert_takes(public, RELEASED["signatures"][name], name)
    groups = [group["have"] for group in RELEASED["members"] if name in group["classes"]]
    for member in (member for group in groups for member in group):
        attribute, is_method, arguments = member.removesuffix(")").partition("(")
        assert hasattr(public, attribute), member
        if is_method:
            assert_takes(getattr(public, attribute), arguments, member)


def test_the_build_gets_the_engines_version():
    config = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    assert ProjectMetadata(str(ROOT), PluginManager(), config).version == engine.__version__

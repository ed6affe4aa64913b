"""The scripts of the app and of a report, each joined from several JavaScript modules."""

import re
from collections import Counter

import pytest

from engine.render import assets
from explorer.ui.presenters import browser_code


def top_level_names(script):
    return re.findall(r"^(?:async )?(?:function|const|let|class) (\w+)", script, re.MULTILINE)


@pytest.mark.parametrize("script", [browser_code.script, assets.script], ids=["app", "report"])
def test_the_browser_modules_can_be_joined(script):
    """Their top-level names must differ and no import may be left, or no view is drawn."""
    names = top_level_names(script())
    assert "mountView" in names
    assert [name for name, count in Counter(names).items() if count > 1] == []
    assert not re.search(r"^import ", script(), re.MULTILINE)


def test_a_report_carries_none_of_the_views_that_only_the_app_has():
    app_only = {"curves", "gallery", "lesson", "picture"}
    assert app_only <= set(top_level_names(browser_code.script()))
    assert not app_only & set(top_level_names(assets.script()))

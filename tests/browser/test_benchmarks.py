"""The benchmark that drives the app can still operate it. No speed is asserted."""

import pytest
from playwright.sync_api import expect

from benchmarks.app import slider_seconds


@pytest.mark.parametrize("path", ["", "ensemble", "ensemble?model=xgb"])
def test_the_stopwatch_sees_the_page_redrawn_for_a_new_depth(visit, path):
    page = visit(path)
    before = page.locator(".holds-stage").get_attribute("data-playback")
    assert slider_seconds(page, [0]) > 0
    expect(page.locator(f'[data-playback="{before}"]')).to_have_count(0)

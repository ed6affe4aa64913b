"""The optimal tree beside the greedy one, on a laptop's screen."""

from playwright.sync_api import expect

from tests.browser.looking import look_through


def test_trees_of_eight_leaves_stand_whole_side_by_side_with_their_keys(visit):
    page = visit("?table=curve&model=optimal")
    look_through(page, "Beside greedy")
    expect(page.locator(".canvas")).to_have_count(2)
    expect(page.locator(".canvas .node")).to_have_count(30)
    expect(page.locator(".node.folded")).to_have_count(0)
    expect(page.locator(".canvas .legend .ramp:visible")).to_have_count(2)

"""The helpers that all Plotly figures share."""

from explorer.ui.presenters.figures import escape_for_plotly


def test_plotly_is_given_no_markup():
    assert escape_for_plotly("<b>%{x}$a$") == "&lt;b&gt;&#37;{x}&#36;a&#36;"

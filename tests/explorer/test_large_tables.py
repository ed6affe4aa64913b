"""The app on large tables: sampling a file, fitting to all of it, and reusing a deeper tree."""

import pytest

from engine.data.reading import large
from explorer.state import uploads
from tests.explorer.driving import go, notices, open_view, press, start, view
from tests.helpers import drifting_table


def open_by_path(app, path):
    open_view(app, "data", "Source").text_input(key="path").set_value(f' "{path}" ')
    return press(app, "Open this path")


def html_of(app):
    return " ".join(element.proto.body for element in app.get("html"))


def test_a_large_file_is_explored_by_a_sample_and_fitted_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_WHOLE_FILE_BYTES", 1000)
    monkeypatch.setattr(large, "SAMPLE_ROWS", 400)
    drifting_table(2).to_csv(path := tmp_path / "big.csv", index=False)
    app = open_by_path(start("data"), tmp_path / "absent.csv")
    assert "no such file or folder" in notices(app)[0]
    assert "random sample of all 2,500" in html_of(open_by_path(app, path))
    go(app, "ensemble")
    assert "random sample of the 2,500 rows" in html_of(app)
    assert next(one for one in app.button if one.label == "Fit on all rows").disabled
    app.selectbox(key="family:ensemble").set_value("xgb").run()
    assert "50 rounds on the whole table of 2,500 rows" in html_of(press(app, "Fit on all rows"))
    assert notices(app) == []


def test_a_smaller_depth_is_cut_from_the_cached_tree(monkeypatch):
    app = start(seed="41", max_depth="6")
    with monkeypatch.context() as patch:
        patch.setattr("explorer.state.tree_session.fit_model", pytest.fail)
        app.select_slider(key="setting:tree:max_depth").set_value("2").run()
    assert notices(app) == []
    assert len(view(app, "stage")["panes"][0]["scene"]["nodes"]) == 7

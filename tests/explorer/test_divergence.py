"""A boosted fit that diverges is named as such wherever it is shown."""

import pytest

from explorer.cli import main
from tests.explorer.driving import go, notices, open_view, start, upload, view
from tests.helpers import rare_class_data


@pytest.fixture
def table():
    X, y = rare_class_data(600, 12)
    return X.assign(kind=y).to_csv(index=False)


def slide(app, setting, stop):
    (slider,) = (one for one in app.select_slider if one.key.endswith(setting))
    return slider.set_value(stop).run()


def test_the_command_says_so(table, tmp_path, capsys):
    (path := tmp_path / "rows.csv").write_text(table)
    fit = ["fit", str(path), "--target", "kind", "--model", "lgbm", "--out", f"{path}.json"]
    main([*fit, "--set", "n_estimators=10", "learning_rate=0.5"])
    assert "Note: Boosting diverged" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:Boosting diverged")
def test_the_pages_say_so_until_the_remedy_is_taken(table):
    app = upload(start("ensemble"), table)
    app.selectbox(key="family:ensemble").set_value("lgbm").run()
    slide(app, "n_estimators", "10")
    (note,) = notices(slide(app, "learning_rate", "0.5"))
    assert "diverged" in note and "L2 penalty" in note
    assert view(app, "headline")["title"] == "The fit diverges, on the training rows too"
    assert notices(open_view(app, "apply", "Errors")) == [note]
    open_view(app, "compare", "Search")
    assert app.selectbox(key="measure").options[:2] == ["Accuracy", "Macro AUC"]
    assert notices(slide(go(app, "ensemble"), "reg_lambda", "10")) == []

"""The ranges of a numeric prediction, in the app and from the command."""

import io

import numpy as np
import pandas as pd

import engine
from explorer.cli import main
from tests.explorer.driving import kept, link_of, look, press, rows, start, upload, view, workspace


def test_the_coverage_on_screen_is_that_of_the_saved_models_ranges(downloads):
    app = look(start("apply", table="diamonds"), "apply", "Ranges")
    shown = view(app, "headline")["scores"][0]["values"][0]
    app.toggle(key="ranges").set_value(True).run()
    look(start("apply", **link_of(app)), "apply", "Export")
    model, problem = (
        engine.load(io.BytesIO(downloads["model.json"]())),
        kept(app, "OnScreen").chosen.problem,
    )
    ends, actual = (
        model.predict_interval(problem.inputs)[problem.held_out],
        problem.target[problem.held_out],
    )
    covered = np.mean((ends[:, 0] <= actual) & (actual <= ends[:, 1]))
    assert shown == f"{covered:.1%}" and 0.88 < covered < 0.92
    assert shown in view(app, "headline")["title"]
    scores = {
        one["label"]: one["values"][0]
        for one in view(look(app, "apply", "One row"), "headline")["scores"]
    }
    low, high = (float(end.replace(",", "")) for end in scores["90% range"].split(" to "))
    np.testing.assert_allclose([low, high], ends[0], rtol=0.01)
    press(look(app, "apply", "Score"), "Score the open table")
    assert view(app, "stage")["panes"][0]["scene"]["hasSegments"]
    scored = pd.read_csv(io.BytesIO(downloads["diamonds_scored.csv"]()))
    np.testing.assert_allclose(scored[["lower", "upper"]][problem.held_out], ends)


def test_ranges_that_fall_short_on_later_dates_say_so_and_are_drawn_over_time():
    def line(n):
        day = pd.Timestamp("2020-01-01") + pd.Timedelta(days=n)
        return f"{day:%F},{n % 7},{n % 7 + (n * 37 % 11) * (9 if n > 600 else 1.01)}"

    app = upload(start("apply"), rows("day,weekday,sold", line, 800))
    choices = workspace(app).tables["own:mine.csv"]
    choices.target, choices.split = "sold", "date"
    look(app, "apply", "Ranges")
    assert "fall short: the errors on the later dates" in view(app, "headline")["sentence"]
    assert not view(app, "headline")["scores"][0]["primary"]
    assert app.selectbox(key="ranges:along").value == "day"
    assert "2021-" in app.get("plotly_chart")[0].proto.spec


def test_the_command_calibrates_on_the_held_out_rows(tmp_path):
    table, model, scored = (str(tmp_path / name) for name in ("t.csv", "m.json", "s.csv"))
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 2000)
    pd.DataFrame({"x": x, "y": x + rng.normal(0, 1, 2000)}).to_csv(table, index=False)
    main(["fit", table, "--target", "y", "--model", "linear", "--coverage", "0.8", "--out", model])
    main(["predict", model, table, "--out", scored])
    found = pd.read_csv(scored)
    np.testing.assert_allclose(found.upper - found.lower, 2 * 1.28, rtol=0.2)
    assert 0.76 < found.y.between(found.lower, found.upper).mean() < 0.85

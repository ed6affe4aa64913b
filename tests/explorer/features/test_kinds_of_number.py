"""Counts, amounts, quantiles and exposures, in the app and from the command."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

import engine
from engine.render.wording import number
from explorer.cli import main
from tests.explorer.driving import (
    every_view,
    go,
    kept,
    link_of,
    look,
    notices,
    press,
    reload,
    start,
    text_of,
    upload,
    view,
    workspace,
)


def policies(rows=600):
    rng = np.random.default_rng(0)
    age, years = rng.integers(18, 80, rows), rng.uniform(0.2, 3, rows).round(2)
    claims = rng.poisson(years * np.where(age < 30, 6, 1.5))
    columns = {"age": age, "town": rng.choice(list("abc"), rows), "years": years}
    return pd.DataFrame(columns | {"claims": claims})


def opened(page="grow", frame=None, **kind):
    app = upload(start(page), (policies() if frame is None else frame).to_csv(index=False))
    for name, value in kind.items():
        setattr(workspace(app).tables["own:mine.csv"].for_target("claims"), name, value)
    return app.run()


def scores(app):
    return {one["label"]: one["values"][-1] for one in view(app, "headline")["scores"]}


def saved_model(app, downloads):
    look(app, "apply", "Export")
    return engine.load(io.BytesIO(downloads["model.json"]()))


def test_a_count_is_suggested_once_and_one_click_takes_it():
    app = opened()
    assert "held-out RMSE" in scores(app)
    assert "held-out Poisson deviance" in scores(press(app, "Looks like a count"))
    assert not [button for button in app.button if "count" in button.label]
    assert not [one for one in start(table="diamonds").button if "count" in one.label]
    assert "MARS" not in app.selectbox(key="family:tree").options


@pytest.mark.parametrize("family", ["cart", "xgb", "lgbm"])
@pytest.mark.parametrize(
    ("task", "shift", "name", "metric"),
    [
        ("count", 0, "Poisson deviance", metrics.mean_poisson_deviance),
        ("amount", 0.5, "gamma deviance", metrics.mean_gamma_deviance),
        ("amount", 0, "Tweedie deviance", lambda *a: metrics.mean_tweedie_deviance(*a, power=1.5)),
        ("quantile", 0, "pinball loss", lambda *a: metrics.mean_pinball_loss(*a, alpha=0.8)),
    ],
)
def test_the_score_on_screen_is_scikit_learns(task, shift, name, metric, family, downloads):
    frame = policies().eval(f"claims = claims + {shift}")
    app = opened("grow" if family == "cart" else "ensemble", frame, task=task, quantile_percent=80)
    workspace(app).families["tree" if family == "cart" else "ensemble"] = family
    shown = scores(app.run())[f"held-out {name}"]
    problem = kept(app, "OnScreen").chosen.problem
    held_out = frame[problem.held_out]
    predicted = saved_model(app, downloads).predict(held_out)
    assert shown == number(metric(held_out["claims"], predicted))
    if task == "quantile":
        assert np.mean(held_out["claims"] <= predicted) > 0.7


def test_cards_show_rates_which_survive_a_link_a_reload_and_saving(downloads):
    app, frame = opened(task="count", exposure_column="years"), policies()
    training = frame[~kept(app, "OnScreen").chosen.problem.held_out]
    scene = view(app, "stage")["panes"][0]["scene"]
    assert "claims per years" in scene["legend"]["title"].replace("\u2068", "").replace(
        "\u2069", ""
    )
    assert {"task": "count", "exposure": "years"}.items() <= link_of(app).items()
    assert scores(reload(app)) == scores(app)
    model = saved_model(app, downloads)
    assert list(model.feature_names_in_) == ["age", "town"]
    totals = training.groupby(model.apply(training))[["claims", "years"]].transform("sum")
    assert_allclose(model.predict(training), totals["claims"] / totals["years"])
    press(look(app, "apply", "Score"), "Score the open table")
    scored = pd.read_csv(io.BytesIO(downloads["mine_scored.csv"]()))
    assert_allclose(scored["expected"], model.predict(frame) * frame["years"])
    with pytest.raises(engine.InputError, match="rate per “years”"):
        engine.segments(model, frame, frame["claims"])


@pytest.mark.parametrize(("exposure", "name"), [("years", "Rate"), (None, "Mean")])
def test_the_workbook_and_the_deck_name_the_average(downloads, exposure, name):
    look(opened(task="count", exposure_column=exposure), "apply", "Export")
    labels = pd.read_excel(io.BytesIO(downloads["segments.xlsx"]()), "Summary").iloc[:, 0]
    assert {f"Their {name.lower()}", f"{name} of all rows"} <= set(labels)
    with zipfile.ZipFile(io.BytesIO(downloads["segments.pptx"]())) as deck:
        charts = [deck.read(part) for part in deck.namelist() if "charts/chart" in part]
    assert any(f"{name} of “claims".encode() in chart for chart in charts)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("claims", -2, "“claims” is -2 in row 17. A count cannot be negative."),
        ("years", 0, "“years” is 0 in row 17. An exposure must be above 0."),
        ("years", np.nan, "“years” is missing in row 17."),
    ],
)
def test_a_bad_row_is_named(column, value, message):
    frame = policies()
    frame.loc[16, column] = value
    (notice,) = notices(opened(frame=frame, task="count", exposure_column="years"))
    assert notice.startswith(message)


@pytest.mark.parametrize(
    "kind", [{"task": "count", "exposure_column": "years"}, {"task": "quantile"}], ids=str
)
@pytest.mark.parametrize("page", ["grow", "prune", "ensemble", "race", "compare", "apply"])
def test_every_view_opens(page, kind):
    app = opened(frame=policies(200), **kind)
    workspace(app).families["ensemble"] = "xgb"
    workspace(app).settings |= {"boosting:n_estimators": 5, "race:n_estimators": 5}
    if page in ("prune", "grow"):
        for tab in ("Charts", "Why this split?", "Rows"):
            app.session_state[f"{page}:tabs"] = tab
            assert notices(go(app, page)) == [], tab
        return
    for name in every_view(go(app, page)):
        assert notices(app) == [], name


def test_the_command_and_a_script_fit_a_rate(tmp_path, capsys):
    table, model = str(tmp_path / "t.csv"), str(tmp_path / "m.json")
    policies().to_csv(table, index=False)
    main(
        [
            "fit",
            table,
            "--target",
            "claims",
            "--model",
            "lgbm",
            "--exposure",
            "years",
            "--out",
            model,
        ]
    )
    experiment = engine.Experiment(
        engine.read_table(table), "claims", task="count", exposure_column="years"
    )
    error = experiment.error(experiment.fit(engine.LGBMStyleRegressor(objective="poisson")))
    assert f"held-out Poisson deviance: {number(error)}" in capsys.readouterr().out
    young = engine.load(model).predict(policies().query("age < 30"))
    assert young.mean() == pytest.approx(6, rel=0.1)
    main(["report", model, table, "--out", str(tmp_path / "report.html")])
    assert "claims per years" in (tmp_path / "report.html").read_text()


def gains_table(app):
    return view(look(app, "apply", "Segments"), "intervals")


def test_a_rate_is_called_a_rate_in_the_gains_table_and_its_headline():
    app = opened(task="count", exposure_column="years")
    table = gains_table(app)
    assert table["headings"][1] == "Rate"
    assert "their rate of “claims” is" in view(app, "headline")["sentence"]
    problem = kept(app, "OnScreen").chosen.problem
    claims, years = policies()[problem.held_out][["claims", "years"]].sum()
    assert table["axis"]["ticks"] == [[table["axis"]["rule"], number(claims / years)]]


def test_the_inspector_gives_a_rate_and_divides_by_the_exposure():
    app = opened(task="count", exposure_column="years")
    app.session_state["grow:tabs"] = "Why this split?"
    text = text_of(app.run())
    assert "Rate" in text and "per unit of weight" in text


def test_the_gains_table_of_a_quantile_says_that_it_gives_means():
    assert "gives the means" in gains_table(opened(task="quantile"))["note"]
    assert "gives the means" not in gains_table(opened(task="count"))["note"]


@pytest.mark.parametrize(("measure", "verb"), [("Poisson deviance", "raises"), ("R²", "lowers")])
def test_importance_says_which_way_shuffling_moves_the_score(measure, verb):
    app = look(opened(task="count"), "apply", "Importance")
    app.selectbox(key="measure").set_value(measure).run()
    assert f"{verb} the held-out {measure} by" in view(app, "headline")["sentence"]

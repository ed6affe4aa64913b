"""The same data in another ordinary type gives the same predictions.

This holds for every estimator, through `read_table(like=)`, and in both code exports.
"""

import io
import warnings
from datetime import time
from decimal import Decimal
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import engine
from engine import InputError
from engine.export.saving.model_file import model_bytes
from engine.export.scored_file import score_file
from engine.render.phrasing import Phrasing
from engine.render.wording import cell_text
from tests.export import zoo
from tests.export.databases import as_loaded, assert_same, by_python, scored
from tests.helpers import read

ESTIMATORS = list(zoo.unfitted(2))


def table(seed, rows=200):
    """Make a table in which every column matters to the target."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "member": rng.random(rows) < 0.5,
            "dummy": rng.integers(0, 2, rows),
            "answer": rng.choice(["Yes", "No"], rows),
            "zip": rng.choice(["01234", "00501", "90210"], rows),
            "dose": pd.Categorical(rng.choice([0.1, 0.25, 2.0], rows)),
            "stay": pd.to_timedelta(rng.integers(-2 * 86_400, 40 * 86_400, rows), "s"),
            "opens": [time(*divmod(int(minute), 60)) for minute in rng.integers(0, 1440, rows)],
            "month": pd.PeriodIndex.from_ordinals(rng.integers(500, 700, rows), freq="M"),
        }
    )
    signs = [X["member"], X["dummy"] == 1, X["answer"] == "Yes", X["zip"] == "00501"]
    signs += [X["dose"] == 0.1, X["stay"] > "19 days", X["opens"] > time(12), X["month"] > "2020"]
    return X, np.sum(signs, axis=0) > 3


def in_sheet(X):
    """Return the table as a spreadsheet would save it."""
    return X.assign(
        member=X["member"].map({True: "TRUE", False: "FALSE"}),
        zip=X["zip"].astype(int),
        stay=[f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}" for s in X["stay"].dt.seconds.tolist()],
        opens=[own.strftime("%-I:%M %p") for own in X["opens"]],
        month=X["month"].dt.to_timestamp(),
    ).assign(stay=lambda new: X["stay"].dt.days.astype(str) + " days, " + new["stay"])


def as_numbers(X):
    return X.assign(
        member=X["member"].astype(float),
        dummy=X["dummy"].astype(bool),
        answer=X["answer"] == "Yes",
        zip=X["zip"].astype(float),
        dose=X["dose"].astype("float32"),
        opens=pd.to_timedelta(X["opens"].astype(str)),
        month=X["month"].dt.to_timestamp(),
    )


def in_arrow(X):
    return pa.table(X.assign(month=X["month"].dt.to_timestamp().dt.date).iloc[:, ::-1])


RETYPINGS = {
    "numbers": as_numbers,
    "sheet": in_sheet,
    "text": lambda X: X.astype(str),
    "objects": lambda X: X.astype(object).assign(dose=[Decimal(f"{d:.3f}") for d in X["dose"]]),
    "categoricals": lambda X: X.astype("category"),
    "nullable": lambda X: as_numbers(X).convert_dtypes(),
    "pyarrow": in_arrow,
    "pyarrow types": lambda X: in_arrow(X).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda X: pl.from_arrow(in_arrow(X)),
    "records": lambda X: as_numbers(X).iloc[:, ::-1].to_records(index=False),
}


@cache
def fitted(name):
    return zoo.unfitted(2)[name].fit(*table(0))


@pytest.fixture(autouse=True)
def no_level_goes_unmatched():
    warnings.filterwarnings("error", "In column")


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_predicts_alike_for_each_retyping(name):
    model, (X, _) = engine.load(io.BytesIO(model_bytes(fitted(name)))), table(1, 40)
    expected = fitted(name).predict_proba(X)
    for retyping, retyped in RETYPINGS.items():
        assert_array_equal(model.predict_proba(retyped(X)), expected, retyping)


@pytest.mark.parametrize("fitted_on", ["numbers", "nullable", "pyarrow", "pyarrow types", "polars"])
def test_a_fit_on_retyped_columns_has_the_same_meaning(fitted_on):
    (X, y), (new, _) = table(0), table(1)
    model = engine.CARTClassifier().fit(RETYPINGS[fitted_on](X), y)
    scales = {column.name: column.scale for column in model.schema_.columns}
    assert [scales[name] for name in ("stay", "opens", "month")] == ["duration", "duration", "date"]
    assert_array_equal(model.predict(X), y)
    assert_array_equal(model.predict(new.astype(str)), model.predict(RETYPINGS[fitted_on](new)))


@pytest.mark.parametrize("retyping", ["numbers", "sheet", "text"])
def test_files_are_read_like_a_model_that_was_fitted_on_a_frame(retyping):
    model, (X, _) = fitted("c45"), table(1)
    retyped, parquet = RETYPINGS[retyping](X), io.BytesIO()
    retyped.to_parquet(parquet)
    for content in (retyped.to_csv(index=False).encode(), parquet.getvalue()):
        assert_array_equal(model.encode(read(content, like=model).frame), model.encode(X))
        assert_array_equal(score_file(model, io.BytesIO(content)).features, model.encode(X))


@pytest.mark.parametrize("retyping", ["numbers", "sheet", "text"])
@pytest.mark.parametrize("name", ["c45", "linear"])
def test_exports_predict_alike_for_each_retyping(name, retyping, database):
    model, (X, _) = fitted(name), table(0)  # C4.5's thresholds are values of these rows
    retyped = RETYPINGS[retyping](X)
    retyped = retyped.astype({"dose": float}) if retyping == "sheet" else retyped
    for rows in (retyped, as_loaded(retyped.to_csv(index=False))):
        # Text for a month is a format that training never showed to SQL.
        dated = rows.assign(month=X["month"].dt.to_timestamp())
        found = scored(database, model, dated, probabilities=True)
        assert_allclose(found["probability_True"], model.predict_proba(X)[:, 1], atol=1e-11)
        assert_same(by_python(model, rows), model, X)


def test_dummies_asked_with_ones_and_zeros():
    X = pd.get_dummies(pd.DataFrame({"plan": ["a", "b"] * 20}))
    model = engine.CARTRegressor().fit(X, [0, 10] * 20)
    for rows in (X.astype(int), X.to_numpy(float)):
        assert model.predict(rows)[:2].tolist() == [0, 10]


def test_new_durations_are_predicted_by_their_size():
    X = pd.DataFrame({"stay": pd.to_timedelta(np.arange(0, 400, 3), "D")})
    model = engine.CARTClassifier().fit(X, X["stay"] > "200 days")
    new = pd.DataFrame({"stay": pd.to_timedelta([10.5, 390.5], "D")})
    assert model.predict(new).tolist() == [False, True]
    assert cell_text(model.schema_.columns[0], -1.5) == "−1 day 12:00:00"
    assert Phrasing(model.schema_, model.encode(X)).threshold(0, 199.5) == "199 days"


def test_a_time_is_never_taken_for_a_number_nor_a_number_for_a_duration():
    durations = pd.DataFrame({"x": pd.to_timedelta(np.arange(9), "h")})
    numbers, dates = pd.DataFrame({"x": range(9)}), durations + pd.Timestamp("2024")
    for fit_on, other in [(numbers, durations), (numbers, dates), (durations, numbers)]:
        with pytest.raises(InputError, match="“x” held"):
            engine.CARTRegressor().fit(fit_on, range(9)).predict(other)
    # The reader gives a file's durations as hours, and records that unit.
    model = engine.CARTRegressor().fit(read(durations.to_parquet()).frame, range(9))
    assert model.predict(durations).tolist() == list(range(9))


def test_a_new_time_of_day_counts_as_the_nearest_known_one(database):
    frame = read("at,y\n" + "9:00,1\n10:30,2\n18:00,3\n" * 3).frame
    model = engine.CARTRegressor().fit(frame[["at"]], frame["y"])
    new = pd.DataFrame({"at": ["09:00:00", "9:44", "9:46", "2:16 PM", "23.10.00", "0:01"]})
    expected = [1, 1, 2, 3, 3, 1]
    assert model.predict(new).tolist() == by_python(model, new) == expected
    assert model.predict(read(new.assign(n=1), like=model).frame).tolist() == expected
    assert scored(database, model, new)["prediction"].tolist() == expected


@pytest.mark.parametrize(
    ("levels", "cells"),
    [
        (["F", "M"], [0, 1]),
        (["1", "2"], ["no", "yes"]),
        (["1", "01"], ["001"]),
    ],
)
def test_what_only_resembles_a_level_matches_none_and_gives_a_warning(levels, cells):
    model = engine.CARTRegressor().fit(pd.DataFrame({"x": levels}), [0, 1])
    with pytest.warns(
        UserWarning, match=f"“x”, {len(cells)} of {len(cells)} values match no level"
    ):
        assert np.isnan(model.encode(pd.DataFrame({"x": cells}))).all()


def test_the_warning_needs_most_of_the_filled_cells():
    model = engine.CARTRegressor().fit(pd.DataFrame({"x": ["a", "b"]}), [0, 1])
    model.predict(pd.DataFrame({"x": ["a", "c", None, "", "N/A"]}))
    with pytest.warns(UserWarning, match=r"2 of 3 .* rows have “c”, and the model has “a” and “b”"):
        model.predict(pd.DataFrame({"x": ["a", "c", "c", None]}))


def test_codes_of_one_and_two_for_no_and_yes_give_a_warning():
    model = engine.CARTRegressor().fit(pd.DataFrame({"x": ["No", "Yes"]}), [0, 1])
    assert model.predict(pd.DataFrame({"x": [0, 1]})).tolist() == [0, 1]
    with pytest.warns(UserWarning, match="1 of 4 values match no level"):
        model.predict(pd.DataFrame({"x": [1, 1, 1, 2]}))


def test_a_code_for_missing_applies_to_a_raw_frame_unless_training_kept_it():
    frame = read("x,y\n" + "-1,9\n1,1\n2,2\n" * 3, columns={"x": {"missing": [-1]}}).frame
    raw = pd.DataFrame({"x": [-1, 1]})
    model = engine.CARTRegressor(missing="learn").fit(frame[["x"]], frame["y"])
    assert model.predict(raw).tolist() == [9, 1]
    model = engine.CARTRegressor().fit(frame[["x"]].fillna(-1), frame["y"])
    assert model.encode(raw)[0, 0] == -1
    assert by_python(model, raw) == [9, 1]


def test_a_later_file_with_the_other_decimal_mark_or_in_parquet():
    table = read("x;y\n" + "1,5;1\n2.000,5;2\n" * 3)
    assert read("X,y\n1.234,1\n0.5,2\n", like=table).frame["x"].tolist() == [1.234, 0.5]
    parquet = pd.DataFrame({"x": [1.234, 2.345]}).to_parquet()
    assert read(parquet, like=table).frame["x"].tolist() == [1.234, 2.345]

"""Scoring a new file keeps its cells, warns of what is new in it, and writes safe CSV."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

import engine
from engine import InputError
from engine.export.scored_file import score_file
from engine.export.spreadsheet import csv_bytes
from tests.helpers import read


def trained(separator=",", decimal="."):
    n = np.arange(60)
    frame = pd.DataFrame(
        {
            "price": n * 100.5,
            "day": [f"{d % 28 + 1}/02/2024" for d in n],
            "plan": np.array(["gold", "tin"])[n % 2],
        }
    )
    text = frame.assign(y=np.where((n > 29) | (n % 2), "stay", "=go")).to_csv(
        index=False, sep=separator, decimal=decimal
    )
    frame = read(text, columns={"price": {"missing": [-1]}}).frame
    return engine.CARTClassifier().fit(frame.drop(columns="y"), frame["y"])


def cells(content, separator=","):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig")), delimiter=separator))


def test_every_row_and_cell_is_kept_as_written_and_what_is_new_is_counted():
    text = (
        "id,plan,note,day,price,prediction\n"
        '007,GOLD,=1+1,01/02/2024,"$1,200.00",a\n'
        "008,lead,@x,02/03/2024,-1,b\n"
        "009,lead,,03/02/2024,-5.50,c\n"
        "010,,NA,04/02/2024,5000,d\n"
    )
    scored = score_file(trained(), io.BytesIO(text.encode()))
    header, *rows = cells(scored.csv())
    assert header[6:] == ["prediction_", "probability_=go", "probability_stay", "segment"]
    expected = cells(text.replace("=1", "'=1").replace("@", "'@").encode())
    assert [row[:6] for row in (header, *rows)] == expected
    assert (rows[0][6:9], rows[3][6:9]) == (["'=go", "1.0", "0.0"], ["stay", "0.0", "1.0"])
    assert scored.table.frame["day"][1] == pd.Timestamp("2024-03-02")
    assert scored.notes == [
        "“price”: 1 row has a missing value, where training had none.",
        "“plan”: 2 rows have levels that training never saw, treated as missing: “lead”.",
        "“plan”: 1 row has a missing value, where training had none.",
    ]


def test_a_file_comes_back_with_its_own_separator_and_decimal_mark():
    scored = score_file(trained(";", ","), io.BytesIO(b"price;day;plan\n1.200;01/02/2024;gold\n"))
    assert scored.features[0, 0] == 1200
    assert cells(scored.csv(), ";")[1][:6] == ["1.200", "01/02/2024", "gold", "'=go", "1,0", "0,0"]


def test_missing_columns_are_named_with_any_like_them():
    with pytest.raises(InputError, match=r"no columns “price” and “plan”\. It has “prices”\. The"):
        score_file(trained(), io.BytesIO(b"prices,day\n1,01/02/2024\n2,02/02/2024\n"))


def test_names_in_another_case_and_another_decimal_mark_are_read_and_reported():
    scored = score_file(trained(), io.BytesIO(b"PRICE;Day;plan;tax\n3.750;01/02/2024;gold;0,25\n"))
    assert scored.features[0, 0] == 3750
    assert cells(scored.csv(), ";")[0][:2] == ["PRICE", "Day"]
    assert "“PRICE” and “Day”" in scored.notes[0] and "decimal mark is “,”" in scored.notes[1]


def test_another_unit_is_noticed_and_an_empty_row_is_kept():
    text = b"price,day,plan\n700000,01/02/2024,gold\n,,\n\n800000,02/02/2024,tin\n,,\n"
    scored = score_file(trained(), io.BytesIO(text))
    assert [row[0] for row in cells(scored.csv())] == ["price", "700000", "", "800000"]
    assert (
        "“price”: 2 rows lie outside the training range, 0 to 5929.5. Check the unit."
        in scored.notes
    )


def test_a_model_fitted_on_a_plain_frame_reads_a_file_as_its_columns_were():
    X = pd.DataFrame({"code": ["1", "02", "NA"] * 5, "flag": [True, False, True] * 5})
    model = engine.CARTRegressor().fit(X, [1, 2, 3] * 5)
    scored = score_file(model, io.BytesIO(b"flag,code\nTRUE,NA\nfalse,02\nTrue,1\n"))
    assert scored.added()["prediction"].tolist() == [3, 2, 1]


def test_only_what_could_run_gets_an_apostrophe():
    safe = ["-5", "+1,200.50", "-$3", "-1e-9", "-4 %", "a=b"]
    runs = [
        "=A1",
        " =A1",
        "\xa0=A1",
        "-5\n=A1",
        "-2+3",
        "+cmd|' /C calc'!A0",
        "@SUM(1)",
        "\t=1",
        "-",
    ]
    _, *rows = cells(csv_bytes(pd.DataFrame({"x": safe + runs})))
    assert [row[0] for row in rows] == safe + [f"'{text}" for text in runs]


@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
def test_any_text_is_written_as_the_standard_library_writes_it(separator):
    rng = np.random.default_rng(0)
    for width in (1, 3):
        letters = rng.choice(
            ["a", "é", "1", ",", ";", "|", '"', "\n", "\r\n", " ", ""], (300, width, 2)
        )
        rows = [["".join(cell) for cell in row] for row in letters]
        rows = [row for row in rows if not any(cell.startswith("\r") for cell in row)]
        names, expected = ["a;b", 'c,"d"', "e"][:width], io.StringIO()
        csv.writer(expected, delimiter=separator).writerows([names, *rows[5:]])
        frame = pd.DataFrame(rows, columns=names)[5:]  # a slice shares its parent's bytes
        assert csv_bytes(frame, separator) == expected.getvalue().encode("utf-8-sig")


@pytest.mark.parametrize("text", ["-2-3", "-", "-.", "--1", "-1.", "-1-"])
def test_a_formula_is_found_among_plain_numbers(text):
    frame = pd.DataFrame({"x": ["1-", "-1.5", text, "-7", "2"]})
    assert cells(csv_bytes(frame[1:]))[1:] == [["-1.5"], [f"'{text}"], ["-7"], ["2"]]
    assert cells(csv_bytes(pd.DataFrame({"x": ["-1.5", text]})))[2] == [f"'{text}"]


def test_numbers_dates_and_missing_values_are_written_in_full():
    days = pd.to_datetime(["2024-01-31", None])
    frame = pd.DataFrame({"n": [1 / 3, np.nan], "day": days, "is": [True, False], "i": [-1, 2**60]})
    expected = "0,3333333333333333;2024-01-31;True;-1\r\n;;False;1152921504606846976\r\n"
    assert csv_bytes(frame, ";", ",", has_header=False) == expected.encode()
    assert csv_bytes(frame[:0]) == "n,day,is,i\r\n".encode("utf-8-sig")

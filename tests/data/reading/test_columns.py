"""How the reader decides what a column holds, and reads its cells."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from engine import CARTClassifier, InputError, read_table
from tests.helpers import plain, read


def table_of(cells, name="x", separator=",", beside=None, **choices):
    """Read a table with a column of these cells between two ordinary ones."""
    text = io.StringIO()
    rows = ([beside or "ab"[n % 2], cell, n % 3] for n, cell in enumerate(cells))
    csv.writer(text, delimiter=separator).writerows([["before", name, "after"], *rows])
    return read(text.getvalue(), columns={name: choices})


def notes_about(table, name="x"):
    return " ".join(note for note in table.notes if f"“{name}”" in note)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.50", "12", "1,234,567"], [1234.5, 12, 1234567]),
        (["1.234,50", "12", "1.234"], [1234.5, 12, 1234]),
        (["0,125", "1,250", "3"], [0.125, 1.25, 3]),
        (["1 234,5", "1\u00a0000", "2\u202f000\u202f000"], [1234.5, 1000, 2e6]),
        (["1'234.5", "CHF 12.-", "1’000"], [1234.5, 12, 1000]),
        (["₹1,24,950.00", "₹12,34,56,789"], [124950, 123456789]),
        (
            [" $1,618.50 ", " $(4,533.75)", " $-   ", "($3)", "-$2", "$-1"],
            [1618.5, -4533.75, 0, -3, -2, -1],
        ),
        (["12,50 €", "(3,00 €)", "1.000 €"], [12.5, -3, 1000]),
        (["12.5%", "7 %", "-0.1%"], [0.125, 0.07, -0.001]),
        (["−5", "5-", "+5", ".5", "5.", "1e3", "\uff11\uff12"], [-5, -5, 5, 0.5, 5, 1000, 12]),
        (["1,5E+03", "2,5"], [1500, 2.5]),
        (["12 kg", "7.5kg", "3"], [12, 7.5, 3]),
        (["1 month", "36 months"], [1, 36]),
        (["3", "", " ", "NA", "n/a", "None", "?", "-", "#DIV/0!", "4"], [3, *[None] * 8, 4]),
    ],
)
def test_numbers(cells, numbers):
    table = table_of(cells)
    assert (table.kinds["x"], plain(table.frame["x"])) == ("number", numbers)


@pytest.mark.parametrize(
    ("cell", "separator", "beside", "value", "is_warned_of"),
    [
        ("1,234", ",", None, 1234, True),
        ("1,234", ";", None, 1.234, True),
        ("1.234", ",", None, 1.234, False),
        ("1.234", ";", None, 1.234, True),
        ("1.234", ";", "2,5", 1234, True),
        ("1.234", ";", "2.5", 1.234, False),
    ],
)
def test_three_digits_after_a_mark(cell, separator, beside, value, is_warned_of):
    table = table_of([cell, "7"], separator=separator, beside=beside)
    assert table.frame["x"][0] == value
    assert ("two ways" in notes_about(table)) == is_warned_of
    for mark in ".,":
        chosen = table_of([cell, "7"], separator=separator, beside=beside, decimal=mark)
        assert (chosen.frame["x"][0], notes_about(chosen)) == (1.234 if mark in cell else 1234, "")


def test_a_few_stray_words_become_missing_with_a_note():
    cells = [str(n * 1.5) for n in range(60)]
    cells[7], cells[9] = "ask Sales", "c. 12"
    table = table_of(cells)
    assert (table.kinds["x"], table.frame["x"].isna().sum()) == ("number", 2)
    assert "“ask Sales” and “c. 12” (first in line 9)" in notes_about(table)


@pytest.mark.parametrize(
    "levels",
    [
        ["1st", "2nd", "3rd"],
        ["1", "02", "10"],
        ["0", "1", "2", "0", "1", "2", "0", "1", "2", "0", "1", "3+"],
        ["<5 years", "5-10 years", "$5-$10"],
        ["None", "Low", "unknown", "missing"],
        ["NA", "EU", "APAC"],
        ["+", "-", "++"],
        ["5A", "5B", "6A"],
        ["1.2.10", "1.10.2"],
        ["12345678901234567890", "12345678901234567891"],
    ],
)
def test_labels_stay_as_they_are(levels):
    table = table_of(levels * 4)
    assert (table.kinds["x"], plain(table.frame["x"])) == ("category", levels * 4)


@pytest.mark.parametrize("word", ["NA", "?", "N/A", "#N/A", "null", "-"])
def test_placeholders_among_labels_are_missing_unless_the_user_says_otherwise(word):
    cells = ["red", word, "blue"] * 3
    assert plain(table_of(cells).frame["x"]) == ["red", None, "blue"] * 3
    assert f"“{word}” read as missing" in notes_about(table_of(cells))
    assert plain(table_of(cells, missing=[]).frame["x"]) == cells


def test_case_and_spacing_are_merged_into_the_commonest_spelling():
    cells = ["new york", "New York", "New  York", " New York ", "Cafe\u0301", "Café"]
    table = table_of(cells * 2)
    assert plain(table.frame["x"]) == (["New York"] * 4 + ["Café"] * 2) * 2
    assert "“new york” into “New York”" in notes_about(table)
    assert table_of(["a", "A"] * 4, merge=False).frame["x"].nunique() == 2


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-02-03"],
        ["2024/1/31", "2024/02/03"],
        ["31/01/2024", "03/02/2024"],
        ["1/31/2024", "2/3/2024"],
        ["31.01.24", "03.02.24"],
        ["31-Jan-24", "3-Feb-24"],
        ["31JAN2024", "03FEB2024"],
        ["January 31st, 2024", "Sat, Feb 3, 2024"],
        ["31. Januar 2024", "3 févr. 2024"],
        ["2024年1月31日", "2024年2月3日"],
        ["20240131", "20240203"],
    ],
)
def test_dates(cells):
    table = table_of([*cells, "n/a"], name="date")
    assert plain(table.frame["date"]) == [
        pd.Timestamp("2024-01-31"),
        pd.Timestamp("2024-02-03"),
        None,
    ]
    assert "comes first" not in notes_about(table, "date")


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31T13:05:00Z",
        "2024-01-31 18:35:00+05:30",
        "1/31/2024 1:05 PM",
        "31.01.2024 08:05 -0500",
    ],
)
def test_times_and_zones(cell):
    assert table_of([cell] * 3).frame["x"][0] == pd.Timestamp("2024-01-31 13:05")


def test_one_late_cell_decides_the_order_for_the_whole_column():
    cells = ["02/03/2024", "04/05/2024"] * 300
    guessed = table_of(cells)
    assert (guessed.frame["x"][0].month, "comes first" in notes_about(guessed)) == (2, True)
    for settled in (table_of([*cells, "13/05/2024"]), table_of(cells, day_first=True)):
        assert (settled.frame["x"][0].month, notes_about(settled)) == (3, "")
    assert "has the day first" in notes_about(table_of([*cells, "13/05/2024", "05/13/2024"]))


def test_a_spreadsheets_day_numbers_are_pointed_out_and_converted_on_request():
    assert "spreadsheet’s dates" in notes_about(table_of(["45322", "45325"]))
    assert table_of(["45322", "45325.5"], kind="date").frame["x"][1] == pd.Timestamp(
        "2024-02-03 12:00"
    )


def test_times_of_day_are_in_order_and_no_identifier():
    values = table_of(["1:00 PM", "9:30 AM", "12:15 AM", "10:00 AM", "11:00 PM", "2:00 AM"]).frame[
        "x"
    ]
    assert values.cat.codes.tolist() == [4, 2, 0, 3, 5, 1]


@pytest.mark.parametrize(
    ("code", "is_flagged"), [(-200, True), (9999, True), (-1, True), (99, False), (0, False)]
)
def test_a_sentinel_is_pointed_out_and_changed_only_on_request(code, is_flagged):
    cells = [code] * 3 + list(range(20, 90, 2))
    table = table_of(cells)
    assert (f"{code} may be a code" in notes_about(table), table.frame["x"].tolist()) == (
        is_flagged,
        cells,
    )
    assert table_of(cells, missing=[code]).frame["x"].isna().sum() == 3


@pytest.mark.parametrize(
    ("name", "cells", "kind", "reason"),
    [
        ("n", range(1, 41), "identifier", "an identifier"),
        ("customerId", range(1000, 1280, 7), "identifier", "an identifier"),
        ("ref", [f"A-{n}" for n in range(40)], "identifier", "an identifier"),
        ("remark", [f"the parcel came {n} days too late" for n in range(40)], "text", "free text"),
        ("source", ["web"] * 40, "category", "constant"),
        ("spare", [""] * 40, "empty", "empty"),
        ("spare", ["NULL"] * 40, "empty", "empty"),
        ("income", np.random.default_rng(0).permutation(9000)[:40] + 500, "number", None),
        ("height", np.linspace(1.5, 1.9, 40), "number", None),
        ("year", range(1981, 2021), "number", None),
        ("day", range(1, 41), "number", None),
        ("number of rooms", range(3, 123, 3), "number", None),
        ("flag", ["x", ""] * 20, "category", None),
    ],
)
def test_kinds_and_what_is_left_out(name, cells, kind, reason):
    table = table_of(list(cells), name)
    assert (table.kinds[name], table.left_out.get(name)) == (kind, reason)
    assert ("left out" in notes_about(table, name)) == bool(reason)


def test_new_rows_are_read_as_the_training_rows_were():
    old = (
        "when;price;zip;size;y\n"
        + "13/01/2024;1.234,5;01234;Small;a\n14/01/2024;-200;99999;Big;b\n" * 5
    )
    table = read(
        old,
        columns={
            "price": {"missing": ["-200"]},
            "size": {"levels": ["Small", "Big"], "ordered": True},
        },
    )
    model = CARTClassifier().fit(table.frame.drop(columns="y"), table.frame["y"])
    new = "size,zip,when,price\nSMALL,99999,02/03/2024,2.000\nbig,99999,02/03/2024,-200\n"
    for like in (table, model):
        frame = read(new, like=like).frame
        assert frame.iloc[0].tolist() == ["Small", "99999", pd.Timestamp("2024-03-02"), 2000]
        assert (frame["size"].cat.codes.tolist(), plain(frame["price"])[1]) == ([0, 1], None)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"z": {}}, "no column “z”"),
        ({"a": {"kind": "word"}}, "kind must be"),
        ({"a": {"type": 1}}, "no choice 'type'"),
    ],
)
def test_a_mistaken_override_is_an_error(columns, message):
    with pytest.raises(InputError, match=message):
        read("a,b\n1,2\n", columns=columns)


@pytest.mark.parametrize(
    ("typed", "missing", "note"),
    [
        ("99.999", 10, "“99999” marked as missing."),
        ("99999", 10, "“99999” marked as missing."),
        ("1.125", 5, "“1.125” marked as missing."),
        ("1,125", 5, "“1.125” marked as missing."),
        ("77", 0, "no cell holds “77”, so that marks nothing."),
    ],
)
def test_a_missing_code_may_be_typed_plainly_or_as_the_file_writes_it(typed, missing, note):
    content = ("pay;y\n" + "99.999;a\n2.500,50;b\n" * 10 + "1,125;a\n" * 5).encode()
    table = read_table(io.BytesIO(content), columns={"pay": {"missing": [typed]}})
    assert table.frame["pay"].isna().sum() == missing
    assert f"“pay”: {note}" in table.notes
    again = read_table(io.BytesIO(content), like=table.choices)
    assert again.frame.equals(table.frame)

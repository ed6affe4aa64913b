"""Finding the table in a text file."""

import io

import pandas as pd
import pytest

from engine import InputError, read_table
from tests.helpers import ROOT, plain, read

HEADER = "town,size,price\n"


@pytest.fixture(params=[6, 120], ids=["short", "long"])
def body(request):
    return "".join(
        f"{['Oslo', 'São Paulo'][n % 2]},{n * 7 % 11},{n % 13}.5\n" for n in range(request.param)
    )


SAVED = {
    "windows": lambda body: (HEADER + body).replace("\n", "\r\n").encode("cp1252"),
    "old mac": lambda body: (HEADER + body).replace("\n", "\r"),
    "byte-order mark": lambda body: "\ufeff" + HEADER + body,
    "unicode text": lambda body: (HEADER + body).replace(",", "\t").encode("utf-16"),
    "bars": lambda body: (HEADER + body).replace(",", " | "),
    "aligned by spaces": lambda body: (
        (HEADER + body).replace(",", "   ").replace("São Paulo", '"São Paulo"')
    ),
    "spaced and quoted": lambda body: (HEADER + body).replace(",", ", ").replace(", 7,", ', "7",'),
    "sep line": lambda body: "sep=;\n" + (HEADER + body).replace(",", ";"),
    "title": lambda body: "Sales, by town; draft\n\n" + HEADER + body,
    "padded title": lambda body: "Sales,,\n,,\n" + HEADER + body,
    "export details": lambda body: "Source,CRM\nExported,2024-01-05\nRows,6\n" + HEADER + body,
    "group names": lambda body: "place,facts,facts\n" + HEADER + body,
    "units": lambda body: HEADER + ",m2,EUR\n" + body,
    "blank rows": lambda body: (
        "\n" + HEADER + "\n" + body.replace(".5\n", ".5\n,,\n  \n", 2) + "\n\n"
    ),
    "margin": lambda body: "".join(f",{line}\n" for line in (HEADER + body).splitlines()),
    "totals and a footnote": lambda body: (
        HEADER + body + "Total,99,999\n\nSource: our own survey\n"
    ),
    "header repeated": lambda body: HEADER + body.replace("\n", "\n" + HEADER, 1),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_equals_the_clean_one(way, body):
    clean = pd.read_csv(io.StringIO(HEADER + body))
    pd.testing.assert_frame_equal(read(SAVED[way](body)).frame, clean)


@pytest.mark.parametrize("name", ["titanic", "penguins", "credit", "diamonds", "play_tennis"])
def test_the_samples_equal_pandas_with_no_notes(name):
    path = ROOT / "sample_data" / f"{name}.csv"
    table = read_table(path)
    pd.testing.assert_frame_equal(table.frame, pd.read_csv(path))
    assert table.notes == []


@pytest.mark.parametrize("text", ["a,b\n−7,x\n", "a,b\n1,黑冀方斑黑冀方\n", "a,b\n1,✅ №21 ㎡\n"])
def test_valid_utf8_is_never_taken_for_another_encoding(text):
    assert read(text).choices.encoding == "utf_8"


def test_what_was_skipped_is_said(body):
    notes = " ".join(read("Sales\n\n" + HEADER + body + "Total,99,999\n").notes)
    assert "Line 1 above the table, beginning “Sales”" in notes
    assert f"Line {body.count(chr(10)) + 4}, holding totals" in notes


@pytest.mark.parametrize("text", ["{body}", "1,2.5\n3,4.5\n5,6\n", "a,x\nb,y\na,y\nb,x\na,x\n"])
def test_no_header(text, body):
    text = text.format(body=body)
    table = read(text)
    assert (list(table.frame)[:2], len(table.frame)) == (["column 1", "column 2"], text.count("\n"))
    assert "no header" in table.notes[0]


@pytest.mark.parametrize(
    "header", ["land,2019,2020,2021", "0,1,2,3", "land,2024-01-01,2024-02-01,2024-03-01"]
)
def test_a_header_of_years_dates_or_positions(header):
    rows = "".join(f"\n{n * 3.5},{n + 0.5},{n * 9},{n * 4}" for n in range(9))
    assert list(read(header + rows).frame) == header.split(",")


def test_overriding_the_header_row_and_the_separator():
    assert list(read("a,b\n5,7\n1,2\n", header_row=2).frame) == ["5", "7"]
    assert len(read("a,b\n5,7\n1,2\n", header_row=0).frame) == 3
    assert read("a:b\n1,5:2\n", separator=":").frame.iloc[0].tolist() == [1.5, 2]


def test_repeated_and_empty_names():
    names = list(read(" a ,a,,a (2),column 3\n1,2,3,4,5\n6,7,8,9,1\n").frame)
    assert names == ["a", "a (3)", "column 3 (2)", "a (2)", "column 3"]


def test_row_names_as_r_writes_them():
    table = read('"a" "b"\n' + "".join(f'"{n}" {n % 3} "x{n % 2}"\n' for n in range(1, 9)))
    assert table.kinds == {"column 1": "identifier", "a": "number", "b": "category"}


def test_ragged_rows_lose_nothing_and_are_named(body):
    table = read(HEADER + body + "Oslo,3\nOslo,Norway,3,4.5\n" + body)
    line, notes = body.count("\n") + 2, " ".join(table.notes)
    assert plain(table.frame.iloc[line - 2]) == ["Oslo", 3, None, None]
    assert table.frame["column 4"].dropna().tolist() == [4.5]
    assert f"Line {line}: fewer cells" in notes
    assert f"Line {line + 1}: more cells" in notes
    assert list(table.left_out) == ["column 4"]


def test_quoted_separators_quotes_and_line_breaks(body):
    frame = read(HEADER + body + '"a, ""b""\nc",1,2\n5" disk,1,2\n').frame
    assert frame["town"].tolist()[-2:] == ['a, "b" c', '5" disk']


@pytest.mark.parametrize("rest", ["", "Oslo,1,2\n", 'Oslo,1,2\n"Oslo",1,2\n'])
@pytest.mark.parametrize("line", ['"Oslo,1,2\n', 'Oslo,1,"2\n'])
def test_a_stray_quote_never_swallows_rows(line, rest, body):
    with pytest.raises(InputError, match=f"Line {body.count(chr(10)) + 2} has a quotation mark"):
        read(HEADER + body + line + rest)


@pytest.mark.parametrize(
    ("content", "choices", "message"),
    [
        (b"", {}, "empty"),
        (b" \n,,\n", {}, "empty"),
        (b"a,b\n", {}, "no rows"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), {}, "not text"),
        (b"a,b\n1,2\n3,\xe9\n", {"encoding": "utf-8"}, "Line 3"),
        (b"a,b\n1,2\n", {"encoding": "klingon"}, "no encoding"),
        (b"a,b\n1,2\n", {"header_row": 9}, "line 9"),
        (b"a,b\n1,2\n", {"separator": "::"}, "one character"),
    ],
)
def test_what_cannot_be_read(content, choices, message):
    with pytest.raises(InputError, match=message):
        read(content, **choices)


def test_pasted_text_and_a_missing_file(tmp_path):
    assert read_table(io.StringIO("a\tb\n1,5\tÅs\n")).frame.iloc[0].tolist() == [1.5, "Ås"]
    with pytest.raises(InputError, match="cannot be opened"):
        read_table(tmp_path / "none.csv")

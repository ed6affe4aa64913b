"""Small files in which a row, a name or a value is easily misread without a trace."""

import datetime
import io

import openpyxl
import pandas as pd
import pytest

from engine import InputError
from tests.helpers import plain, read

SALES = "region,sales\nN,10\nS,20\nE,30\n"


def columns(content):
    return {name: plain(values) for name, values in read(content).frame.items()}


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("Full name\nAnn Lee\nBob Roy\nCy Young\n", ["Full name"], 3),
        ("Gewicht, kg\n25,53\n84,17\n67,31\n", ["Gewicht, kg"], 3),
        ("amount\n1,200\n3,400\n950\n12,000\n", ["amount"], 4),
        ("seen\n2024-01-01 10:00:00\n2024-01-02 11:00:00\n", ["seen"], 2),
        ("x\n1\n\n3\n\n5\n", ["x"], 5),
        ("a,b\n1,5\n2,75\n3,2\n", ["a", "b"], 3),
        ("a, b\n1, 5\n2, 75\n3, 2\n", ["a", "b"], 3),
        ("a b\n1 500\n2 750\n3 2\n", ["a", "b"], 3),
        ("name\tplace\nSmith, J\tParis, TX\nDoe, A\tRome, GA\n", ["name", "place"], 2),
        ("Preis, netto;Menge, kg\n1,5;2,5\n3,2;4,1\n", ["Preis, netto", "Menge, kg"], 2),
        ("film,genres\n" + "A,x|y\nB,y|z\n" * 40, ["film", "genres"], 80),
        *[
            (SALES + footer, ["region", "sales"], 3)
            for footer in (
                "Total sales,60",
                ",60",
                "Insgesamt,60",
                "Total,60\nAverage,20",
                ",\nSource: ONS,",
                "Total,60\nSource: ONS, 2024",
                "(3 rows)",
                "see the annex\n" * 15,
            )
        ],
        ("brand,price\nShell,1.5\nBP,1.6\nTotal,1.55\n", ["brand", "price"], 3),
        ("name,age,score\nAnn,20,4\nBob,30,5\nCy,40,6\nDi Smith,,\n", ["name", "age", "score"], 4),
        (
            "site,lead,zinc\nA,<0.1,<0.5\nB,0.4,1.2\nC,0.6,2.2\nD,0.9,3.1\n",
            ["site", "lead", "zinc"],
            4,
        ),
        (
            "id,sex,like\n,Response,Response\n101,M,Yes\n107,F,No\n113,M,Yes\n120,F,No\n",
            ["id", "sex", "like"],
            4,
        ),
        ("a,b\n--,----\n1,2\n3,4\n", ["a", "b"], 2),
        (
            "Region,Men,,Women,\n,2019,2020,2019,2020\nN,1,2,3,4\nS,5,7,6,8\nE,2,9,4,1\n",
            ["Region", "Men 2019", "Men 2020", "Women 2019", "Women 2020"],
            3,
        ),
        ("Exported by,Ann\n\nq1,q2\nyes,no\nno,no\nyes,yes\nno,yes\n", ["q1", "q2"], 4),
        ("# station A, 2020\n# units: mm, C\nrain,temp\n1,2\n3,4\n5,6\n", ["rain", "temp"], 3),
        ("#,name\n1,Ann\n2,Bob\n", ["#", "name"], 2),
        ("Age,Email,Phone\n30,Email,\n41,,Phone\n52,Email,Phone\n", ["Age", "Email", "Phone"], 3),
        ("smoker,sex\nsmoker,M\nnon-smoker,F\nsmoker,F\nnon-smoker,M\n", ["smoker", "sex"], 4),
        ("item,2024-01-01,2024-02-01\na,1,2\nb,3,4\n", ["item", "2024-01-01", "2024-02-01"], 2),
        ("site,400,450,500\nA,0.1,0.2,0.3\nB,0.2,0.3,0.5\n", ["site", "400", "450", "500"], 2),
        (",0,1\n0,1.5,2.5\n1,3.5,4.5\n2,1.5,2.5\n", ["column 1", "0", "1"], 3),
        ("age,score\n31,8,\n45,9,\n52,2,late\n", ["age", "score", "column 3"], 3),
    ],
)
def test_names_and_rows(text, names, rows):
    frame = read(text).frame
    assert (list(frame), len(frame)) == (names, rows)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ('name,city\nA,Paris\nB,"\nC,"\nD,Rome\n', "Line 3: a quoted cell"),
        ("Alice,Paris\nBob,Rome\nCara,Oslo\n", "could be data"),
        ("Ann,1985\nBob,1772\nCy,1650\n", "could be data"),
        ("region,sales\nTotal,60\nN,10\nS,20\nE,30\n", "Line 2 may hold totals"),
        ("town,people\nA,12.500\nB,950\nC,3.200\n", "two ways"),
        ("x,y\n" + "1,a\n2,b\n3,a\n5,b\n98,a\n99,b\n" * 3, "98 may be a code"),
        ("end,y\n2024-01-05,a\n9999-12-31,b\n", "9999-12-31 may be a code"),
        ("age,y\n" + "".join(f"{age},1\n" for age in range(18, 65)) + "65+,0\n" * 30, "with “65+”"),
    ],
)
def test_what_cannot_be_known_gets_a_warning(text, warning):
    assert any(warning in note.text for note in read(text).remarks if note.is_warning)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12.500", "950", "3.200"], [12500, 950, 3200]),
        (["12.500", "950.000", "3.200"], [12.5, 950, 3.2]),
        (["Inf", "2.5", "-Inf", ".a", "4"], [None, 2.5, None, None, 4]),
        *[
            (cells, cells)
            for cells in (
                ["9100000000000001", "9100000000000003"],
                ["2008-09", "2009-10"],
                ["10²", "10³"],
                ["AA", "Aa", "aa"],
            )
        ],
        *[
            ([cell, cell], [pd.Timestamp(moment)] * 2)
            for cell, moment in {
                "01JAN2020:10:30:00": "2020-01-01 10:30",
                "2024/01/15 10:23:45 AM GMT+1": "2024-01-15 09:23:45",
                "15.2.24": "2024-02-15",
                "Jan-20": "2020-01-01",
                "2020Q3": "2020-07-01",
            }.items()
        ],
        (
            ["NULL"] * 1001 + ["2024-01-02"] + ["NULL"] * 999,
            [None] * 1001 + [pd.Timestamp("2024-01-02")] + [None] * 999,
        ),
    ],
)
def test_values(cells, values):
    assert (
        columns("n\tx\n" + "".join(f"{n % 3}\t{cell}\n" for n, cell in enumerate(cells)))["x"]
        == values
    )


@pytest.mark.parametrize("text", ['[{"a": 1, "b": 2}]', "<html><table><tr><td>1,2"])
def test_markup_is_no_table(text):
    with pytest.raises(InputError, match="not a table"):
        read(text)


def test_merged_cells_durations_and_a_hidden_sheet():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for n in range(20):
        book.active.append([n, n])
    sheet = book.create_sheet("Shifts")
    book.worksheets[0].sheet_state, book.active = "hidden", 1
    for team, hours in (("team", None), ("A", 30), (None, 1.5), ("B", 2)):
        sheet.append([None, team, datetime.timedelta(hours=hours) if hours else "length"])
    sheet.merge_cells("B2:B3")
    book.save(file)
    assert columns(file.getvalue()) == {"team": ["A", "A", "B"], "length": [30, 1.5, 2]}


def test_periods_and_durations_in_parquet():
    frame = pd.DataFrame(
        {
            "month": pd.period_range("2024-01", periods=2, freq="M"),
            "wait": pd.to_timedelta(["90min", None]),
        }
    )
    assert columns(frame.to_parquet()) == {
        "month": list(pd.to_datetime(["2024-01-01", "2024-02-01"])),
        "wait": [1.5, None],
    }

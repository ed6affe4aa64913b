"""Workbooks, Parquet, and the limits on every format."""

import datetime
import io
import tracemalloc
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from engine import InputError, read_table
from engine.data.reading import limits
from tests.helpers import mixed_data, plain, read


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def as_parquet(table):
    file = io.BytesIO()
    parquet.write_table(table, file, store_schema=False)
    return file.getvalue()


SALES = [
    [],
    [None, "Sales"],
    [None, "day", "amount", 2024, "paid", "typed"],
    [None, datetime.date(2024, 3, 2), 1.234, 5, True, "1.234,5"],
    [None, datetime.datetime(2024, 3, 4, 9, 30), 2.125, "#N/A", False, "7,25"],
]


def test_a_workbook_keeps_its_types_and_skips_its_cover_page():
    table = read(workbook(About=[["Read me"], ["Made by hand"]], Sales=SALES))
    assert {name: plain(values) for name, values in table.frame.items()} == {
        "day": [pd.Timestamp("2024-03-02"), pd.Timestamp("2024-03-04 09:30")],
        "amount": [1.234, 2.125],
        "2024": [5, None],
        "paid": ["True", "False"],
        "typed": [1234.5, 7.25],
    }
    assert (table.sheets, table.choices.sheet, table.choices.header_row) == (
        ["About", "Sales"],
        "Sales",
        3,
    )
    assert "“Sales” was read" in table.notes[0]


def test_choosing_a_sheet():
    content = workbook(Sales=SALES, Costs=[["a", "b"], [1, 2]], Blank=[])
    assert (
        list(read(content, sheet="Costs").frame) == list(read(content, sheet=1).frame) == ["a", "b"]
    )
    with pytest.raises(InputError, match="It has: Sales, Costs, Blank"):
        read(content, sheet="Profit")
    with pytest.raises(InputError, match="empty"):
        read(content, sheet="Blank")


def test_parquet_comes_back_as_it_was_written():
    frame, _ = mixed_data(0)
    table = read(frame.to_parquet())
    pd.testing.assert_frame_equal(table.frame, frame)
    assert table.notes == []


def test_parquet_columns_that_are_no_use_to_a_tree():
    table = read(as_parquet(pa.table({"tags": [[1], [2, 3], None], "n": [1.5, 2, None]})))
    assert table.kinds == {"tags": "text", "n": "number"}


@pytest.mark.parametrize(
    "content", [workbook(Sales=SALES), as_parquet(pa.table({"a": [1, 2]}))], ids=["xlsx", "parquet"]
)
def test_a_file_cut_short_is_damaged(content):
    with pytest.raises(InputError, match="damaged"):
        read(content[:-40])


def refused_cheaply(source, message):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read_table(source)
        assert tracemalloc.get_traced_memory()[1] < 40 * 2**20
    finally:
        tracemalloc.stop()


def test_too_many_bytes(tmp_path):
    with (tmp_path / "huge.csv").open("w+b") as file:
        file.truncate(limits.MAX_BYTES + 1)
        refused_cheaply(file, "500 MB")
    refused_cheaply(tmp_path / "huge.csv", "500 MB")


def test_too_many_rows_columns_or_cells():
    refused_cheaply(io.BytesIO(b"a\n" + b"1\n" * (limits.MAX_ROWS + 1)), "5,000,001 rows")
    refused_cheaply(io.BytesIO((b"1," * limits.MAX_COLUMNS + b"1\n") * 3), "5,001 columns")
    refused_cheaply(io.BytesIO((b"1," * 3999 + b"1\n") * 3 + b"1,1\n" * 30_000), "cells")


def test_two_thousand_columns_are_within_the_limits():
    frame = pd.DataFrame({f"c{n}": [n, n + 2.5, 7] for n in range(2000)})
    pd.testing.assert_frame_equal(read(frame).frame, frame)


def test_a_small_workbook_with_a_far_off_cell():
    refused_cheaply(io.BytesIO(workbook(S=[["a"], *[[]] * 30_000, {4000: 1}])), "cells")


def test_a_workbook_that_unpacks_too_far():
    file = io.BytesIO(workbook(Sales=SALES))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 2**21)
    with limits.lowered(limits.ReadingLimits(unpacked=2**20)):
        refused_cheaply(io.BytesIO(file.getvalue()), "Unpacked")


def test_a_small_parquet_file_that_repeats_one_long_text():
    cells = pa.DictionaryArray.from_arrays(pa.array([0] * 20_000, pa.int32()), ["x" * 100_000])
    content = as_parquet(pa.table({"a": cells}))
    assert len(content) < 2**20
    refused_cheaply(io.BytesIO(content), "Unpacked")

"""The limits count rows of data, whatever else a file holds."""

import io
import threading

import pandas as pd
import pytest

from engine import InputError, progress, read_table
from engine.data.reading import limits, table
from engine.native import threads
from tests.data.reading.test_formats import workbook

HEADER = ["id", "town", "size"]


def data(count):
    return [[n + 1, f"town {n % 3}", n % 7] for n in range(count)]


def text(rows, end="\n"):
    return "".join(",".join(map(str, row)) + end for row in rows).encode()


def totalled(rows):
    return [*rows, ["", "", sum(row[2] for row in rows)]]


FORMS = {
    "plain": lambda rows: text([HEADER, *rows]),
    "no last line break": lambda rows: text([HEADER, *rows])[:-1],
    "no header": text,
    "titles": lambda rows: text([["Sales report"], [], HEADER, *rows]),
    "padded title": lambda rows: text([["Sales report", "", ""], HEADER, *rows]),
    "units": lambda rows: text([HEADER, ["no.", "", "cm"], *rows]),
    "trailing blank lines": lambda rows: text([HEADER, *rows, [], [], []]),
    "trailing empty rows": lambda rows: text([HEADER, *rows, *[["", "", ""]] * 5000]),
    "double spacing": lambda rows: text([HEADER, *rows], "\r\r\n"),
    "line breaks in cells": lambda rows: text([HEADER, *([a, f'"{b}\n1"', c] for a, b, c in rows)]),
    "repeated header": lambda rows: text([HEADER, *rows[:150], HEADER, *rows[150:]]),
    "totals": lambda rows: text([HEADER, *totalled(rows)]),
    "footnote": lambda rows: text([HEADER, *rows, ["Source: the shop"]]),
    "numbered footnote": lambda rows: text([HEADER, *rows, ["1 Sizes are as the shop gave them"]]),
    "margin": lambda rows: text(["", *row] for row in [HEADER, *rows]),
    "workbook": lambda rows: workbook(S=[HEADER, *rows]),
    "titled workbook": lambda rows: workbook(S=[["Sales report"], [], HEADER, *totalled(rows)]),
    "parquet": lambda rows: pd.DataFrame(rows, columns=HEADER).to_parquet(),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("limit", "message"),
    [
        (limits.ReadingLimits(rows=200), "has 201 rows, and the limit is 200"),
        (limits.ReadingLimits(cells=600), "has 603 cells, and the limit is 600"),
    ],
    ids=["rows", "cells"],
)
def test_a_table_at_the_limit_is_read_and_one_row_more_is_counted(form, limit, message):
    with limits.lowered(limit):
        assert read_table(io.BytesIO(FORMS[form](data(200)))).frame.shape == (200, 3)
        with pytest.raises(InputError, match=message):
            read_table(io.BytesIO(FORMS[form](data(201))))


def test_line_breaks_in_cells_are_no_rows_however_many(monkeypatch):
    monkeypatch.setattr(limits, "_SPARE_ROWS", 10)
    with limits.lowered(limits.ReadingLimits(rows=200)):
        assert len(read_table(io.BytesIO(FORMS["line breaks in cells"](data(200)))).frame) == 200
        with pytest.raises(InputError, match="301 rows or more"):
            read_table(io.BytesIO(FORMS["line breaks in cells"](data(300))))


@pytest.mark.parametrize("form", ["plain", "workbook", "parquet"])
def test_on_shared_cores_reading_stays_on_its_thread_and_can_be_cancelled(form, monkeypatch):
    readers, read_column = [], table.read_column

    def spy(*arguments):
        readers.append(threading.current_thread())
        return read_column(*arguments)

    def check():
        if readers:
            raise TimeoutError

    monkeypatch.setattr(threads, "_available", 1)
    monkeypatch.setattr(table, "read_column", spy)
    with progress.checking(check), pytest.raises(TimeoutError):
        read_table(io.BytesIO(FORMS[form](data(50))))
    assert readers == [threading.current_thread()]

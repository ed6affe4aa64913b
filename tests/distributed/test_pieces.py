"""Reading a file in pieces, against reading it whole."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats

import engine
from engine import InputError

HEADER = "row;Straße;amount;day;remark"


def line(n):
    remark = {0: '"two\nlines; and ""more"""', 1: '5" disk'}.get(n % 9, f"plain {n % 4}")
    day = f"{1 + n // 100:02d}/03/2024"  # it shows only late that the day comes first
    return f"{n + 1};{['Köln', 'Zürich', 'n/a'][n % 3]};{n % 97},5;{day};{remark}"


LINES = [line(n) for n in range(2000)]
CLEAN = "\n".join([HEADER, *LINES, ""])
SAVED = {
    "plain": CLEAN.encode(),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "marked": CLEAN.rstrip().encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "titled": f"Sales\n\n{CLEAN}Total;;97000;;\nSource: our shop\n".encode(),
    "joined": "\n".join([HEADER, *LINES[:999], "", ";;;;", HEADER, *LINES[999:]]).encode(),
    "margin": "\n".join(f";{one}" for one in [HEADER, *LINES]).encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_pieces_hold_what_the_clean_file_holds(scratch, tmp_path, way):
    (clean := tmp_path / "clean.csv").write_text(CLEAN, "utf-8")
    (path := tmp_path / "saved.csv").write_bytes(SAVED[way])
    whole, table = engine.read_table(clean), engine.scan_table(path)
    assert (table.rows, table.sample.kinds, len(table.pieces) > 4) == (2000, whole.kinds, True)
    assert_frame_equal(pd.concat([part.frame for part in table], ignore_index=True), whole.frame)
    drawn = table.sample.frame["row"]
    assert_frame_equal(table.sample.frame, whole.frame.iloc[drawn - 1].reset_index(drop=True))
    assert stats.kstest(drawn / 2000, "uniform").pvalue > 0.01
    assert table.sample.notes == engine.read_table(path).notes


def test_a_quote_that_is_never_closed_is_placed(scratch, tmp_path):
    rows = [f"{n},{n % 5}" for n in range(20_000)]
    rows[7000] = '"1,2'
    (path := tmp_path / "rows.csv").write_text("\n".join(["a,b", *rows]))
    with pytest.raises(InputError, match="Line 7,002 has a quotation mark"):
        engine.scan_table(path)

"""Generated uploads that are as costly as a host's default limits allow, each in its own way."""

import io
import zipfile
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

ROWS = 100_000


def _frame(rows: int, columns: int, levels: int, classes: int, as_text: bool = True) -> Any:
    """Generate a table whose target `y` loosely follows its first columns.

    With no classes the target is a number.
    """
    generator = np.random.default_rng(0)
    codes = generator.integers(levels, size=(rows, columns))
    effects = generator.normal(size=levels)[codes[:, :5]].sum(axis=1) + generator.normal(size=rows)
    frame = pd.DataFrame(codes).add_prefix("x")
    if as_text:
        frame = frame.map(lambda code: f"k{code}")
    if not classes:
        return frame.assign(y=effects.round(2))
    return frame.assign(y=[f"c{code}" for code in pd.qcut(effects, classes, labels=False)])


def _csv(frame: Any) -> bytes:
    return frame.to_csv(index=False).encode()


def _long_text() -> bytes:
    """Write a small Parquet file that unpacks to nearly the 80 MB that a host allows."""
    frame = _frame(ROWS, 4, 100, 2)
    return frame.assign(
        **{name: frame[name] + " long label" * 17 for name in frame.columns[:4]}
    ).to_parquet()


def _workbook() -> bytes:
    """Write a workbook directly, without the optional cell references, to fit in the most cells."""
    frame = _frame(ROWS, 25, 10, 0, as_text=False)
    file = io.BytesIO()
    names = "".join(f'<c t="str"><v>{name}</v></c>' for name in frame)
    rows = ("".join(f"<c><v>{cell:g}</v></c>" for cell in row) for row in frame.to_numpy().tolist())
    cells = "".join(f"<row>{row}</row>" for row in (names, *rows))
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="r" Type="{}/{}" Target="{}"/></Relationships>'
    sheets = '<sheets><sheet name="S" sheetId="1" r:id="r"/></sheets>'
    parts = {
        "_rels/.rels": link.format(kinds, "officeDocument", "xl/workbook.xml"),
        "xl/workbook.xml": f'<workbook xmlns:r="{kinds}">{sheets}</workbook>',
        "xl/_rels/workbook.xml.rels": link.format(kinds, "worksheet", "worksheets/s.xml"),
        "xl/worksheets/s.xml": f"<worksheet><sheetData>{cells}</sheetData></worksheet>",
    }
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return file.getvalue()


def _with_missing_values() -> bytes:
    frame = _frame(ROWS, 25, 100, 0, as_text=False)
    inputs = frame.drop(columns="y").astype("Int64")
    is_missing = np.random.default_rng(1).random(inputs.shape) < 0.3
    return _csv(inputs.mask(is_missing).assign(y=frame["y"]))


class CostlyUpload(NamedTuple):
    """Describes how to make one upload, and which visits to measure with it."""

    make: Callable[[], bytes]
    visits: str  # a pattern for the names of the visits that it strains most
    seconds: int = 4  # after which the host stops work, so that a run takes minutes and not days


UPLOADS = {
    "10 categories of 100 levels": CostlyUpload(
        lambda: _csv(_frame(ROWS, 10, 100, 2)), "data|grow|ensemble|apply linear|compare usual"
    ),
    "10,000 postcodes": CostlyUpload(
        lambda: _csv(_frame(ROWS, 3, 10_000, 0)), "grow|prune cart|ensemble|apply small|libraries"
    ),
    "100 classes": CostlyUpload(
        lambda: _csv(_frame(ROWS, 25, 100, 100, as_text=False)), "grow|ensemble|apply usual"
    ),
    "100 classes, 5,000 postcodes": CostlyUpload(
        lambda: _csv(_frame(ROWS // 5, 3, 5_000, 100)), "grow (id3|chaid)|ensemble|apply linear"
    ),
    "25 columns, 30% missing": CostlyUpload(_with_missing_values, "(grow|prune) cart|grow mars"),
    "2,000 columns, 100 classes": CostlyUpload(
        lambda: _csv(_frame(1_300, 2_000, 100, 100, as_text=False)), "data|apply usual", 20
    ),
    "2,000 categories": CostlyUpload(
        lambda: _csv(_frame(1_200, 2_000, 100, 2)), "grow usual|ensemble (small|gblinear)", 20
    ),
    "Long text, as Parquet": CostlyUpload(_long_text, "data|(grow|apply) usual", 20),
    "Workbook of 2.6 million cells": CostlyUpload(_workbook, "data|grow usual", 20),
}

"""The columns that a model was fitted on, and how later cells and files are read to match them."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from engine.caching import cached_property
from engine.data.cells.numbers import OTHER_MARK
from engine.data.cells.reader import CellReader
from engine.data.reading.choices import Choices, ColumnChoices, ModelKind
from engine.data.reading.columns import missing_codes
from engine.data.reading.formats import DAY_COUNT
from engine.native.arrays import Floats, Ints

Scale = Literal["number", "date", "duration", "ordinal", "category"]

EPOCH = pd.Timestamp("1970-01-01").as_unit("s")
_ONE_DAY = pd.Timedelta(1, "D").as_unit("s")


@dataclass(frozen=True)
class Column:
    """Describes one input column as it was in the training rows."""

    name: str
    scale: Scale = "number"
    levels: tuple[str, ...] = ()
    whole: bool = False  # every training value was a whole number, or a whole day
    has_missing: bool = False
    span: tuple[float, float] | None = None  # the smallest and the largest training value
    # Whether the last level stands for all that training never saw. Otherwise they are missing.
    has_other_level: bool = False
    # Whether its cuts undo a scaler in float64, which would round a float32 column differently.
    needs_float64: bool = False

    @property
    def has_levels(self) -> bool:
        """Whether the column is categorical or ordinal, even if training saw no level."""
        return self.scale in ("category", "ordinal")

    @property
    def kind(self) -> ModelKind:
        """The kind that the file reader should give this column in a later file."""
        return "category" if self.scale == "ordinal" else self.scale


@dataclass(frozen=True)
class Schema:
    """Describes all the input columns of a fitted model, in order."""

    columns: tuple[Column, ...]
    named: bool  # learnt from a DataFrame, so later frames are matched by name
    reading: str | None = None  # how `read_table` read the training file, as JSON

    @property
    def level_counts(self) -> Ints:
        """The number of levels of each column that is split by subsets, and 0 for the others."""
        counts = [len(c.levels) if c.scale == "category" else 0 for c in self.columns]
        return np.array(counts, np.int64)

    @cached_property
    def choices(self) -> Choices:
        """The choices for reading a later file.

        They are those of the training file, or else those that each column's scale implies.
        """
        recorded = Choices.from_json(self.reading) if self.reading else Choices()
        made = {name for step in recorded.steps for name in step.makes}
        own = (column for column in self.columns if self.named and column.name not in made)
        implied = {column.name: _implied_choices(column) for column in own}
        return replace(recorded, columns=implied | dict(recorded.columns))

    def choices_of(self, column: Column) -> ColumnChoices:
        """Return how a column's cells were read, unless it was converted to another kind since."""
        recorded = self.choices.columns.get(column.name)
        return recorded if recorded and recorded.kind == column.kind else _implied_choices(column)

    @cached_property
    def readers(self) -> tuple[CellReader, ...]:
        """One `CellReader` for each column."""
        return tuple(cell_reader(column, self.choices_of(column)) for column in self.columns)


def _implied_choices(column: Column) -> ColumnChoices:
    return ColumnChoices(column.kind, levels=column.levels)


def cell_reader(column: Column, choices: ColumnChoices) -> CellReader:
    """Build the reader that reads a column's cells as the training file's were read."""
    written = choices.written
    if column.has_levels:
        missing = set(choices.missing or ()) - set(column.levels)
        other = column.levels[-1] if column.has_other_level else None
        about = column.name, column.scale, column.levels, choices.merge
        return CellReader(*about, other_level=other, missing_cells=missing)
    mark = choices.decimal or "."
    largest = max(map(abs, column.span or (0.0,)))
    settings: dict[str, Any] = {
        "decimal": mark,
        "has_grouping": any(f"#{OTHER_MARK[mark]}#" in form for form in written.formats),
        "counts_thousands": column.scale == "number" and column.whole and largest >= 1000,
        "unit": written.unit,
        "suffixes": written.suffixes,
        "day_first": choices.day_first,
        "counts_days": DAY_COUNT in written.formats,
        "missing_values": [code for code in encoded_codes(choices).tolist() if math.isfinite(code)],
    }
    reader = CellReader(column.name, column.scale, **settings)
    unreadable = [cell for cell in written.exceptions if not reader.can_read(cell)]
    return CellReader(column.name, column.scale, missing_cells=unreadable, **settings)


def encoded_codes(choices: ColumnChoices) -> Floats:
    """Return the values that are marked as missing, with dates and durations in days."""
    codes = missing_codes(choices) if choices.missing else np.zeros(0)
    return in_days(pd.Series(codes)) if codes.dtype.kind in "Mm" else codes


def in_days(times: pd.Series) -> Floats:
    """Convert durations to days, and dates to days since 1970 in UTC."""
    if times.dtype.kind == "M":
        times = pd.to_datetime(times, utc=True).dt.tz_localize(None) - EPOCH
    return (times / _ONE_DAY).to_numpy(np.float64, na_value=np.nan)

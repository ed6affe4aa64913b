"""Scoring a new file, read as the training file was, and writing it back with the predictions."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engine import memory, progress
from engine.data.cells.text import label_of
from engine.data.preparing.applying import repeated
from engine.data.preparing.steps import Derive, steps_for
from engine.data.reading.choices import Choices
from engine.data.reading.large import naming_file_in_errors, pieces_in
from engine.data.reading.layout import Layout
from engine.data.reading.notes import Note, examples, quote, sentences, without_repeats
from engine.data.reading.opening import read_layout
from engine.data.reading.table import read_with_cells
from engine.data.table import Table
from engine.errors import InputError
from engine.export.spreadsheet import csv_bytes
from engine.export.table_inputs import absent_columns, encode_table, with_empty_columns
from engine.export.users_text import free_name
from engine.inspection.chosen_segments import segment_names_of, segment_tree_of
from engine.inspection.segments import segment_numbers
from engine.models.base import Estimator
from engine.models.calibration import calibration_of
from engine.models.checks import class_names
from engine.native.arrays import Flags, Floats, Ints, frozen
from engine.problem.provenance import provenance_of
from engine.problem.task_spec import RowFilter
from engine.render.reasons import reason_texts
from engine.render.wording import cell_text, counted
from engine.tree.routing import leaves_of

_MAX_SHARE_OUT_OF_RANGE = 0.25


@dataclass(frozen=True, eq=False)
class ScoredTable:
    """A new file, or some of its rows, with a model's outputs for them."""

    model: Estimator
    table: Table  # with the model's steps repeated
    typed: pd.DataFrame  # the file's own columns, as they were read
    written: pd.DataFrame  # every cell as the file has it
    features: Floats
    outputs: Floats
    row_numbers: Ints | None = None  # each row's place in the file, once rows have been selected

    @property
    def notes(self) -> list[str]:
        """Sentences that warn of differences between these rows and the training rows."""
        warnings = InputWarnings(self.model)
        warnings.add(self)
        return warnings.notes

    @property
    def segments(self) -> Ints | None:
        """Each row's segment number, if the model has segments."""
        if (tree := segment_tree_of(self.model)) is None:
            return None
        return segment_numbers(tree)[leaves_of(tree, self.features)]

    @property
    def _exposure(self) -> Floats | None:
        """Each row's exposure, if the model predicts a rate and the file has that column."""
        provenance = provenance_of(self.model)
        name = provenance and provenance.task_spec.exposure_column
        if not name or self.table.kinds.get(name) != "number":
            return None
        return self.table.frame[name].to_numpy(np.float64)

    @property
    def is_outside_filters(self) -> Flags:
        """Marks the rows that a filter of the model excludes, if they have its column."""
        frame = self.table.frame
        filters = (one for one in input_filters(self.model) if one.column in frame)
        passing = [np.ones(len(frame), bool), *(one.passes(frame[one.column]) for one in filters)]
        return ~np.all(passing, axis=0)

    def only(self, rows: Ints) -> "ScoredTable":
        """Return these rows, in this order."""
        parts = self.table.frame, self.typed, self.written
        frame, typed, written = (part.iloc[rows].reset_index(drop=True) for part in parts)
        numbers = rows + 1 if self.row_numbers is None else self.row_numbers[rows]
        table = replace(self.table, frame=frame, as_read=None)
        return ScoredTable(
            self.model,
            table,
            typed,
            written,
            frozen(self.features[rows]),
            self.outputs[rows],
            numbers,
        )

    def added(self, reasons_for: int | None = None) -> pd.DataFrame:
        """Return the columns that scoring adds: prediction, probabilities or range, and segment.

        With `reasons_for`, they include each row's main reasons for its score of that class.
        """
        model = self.model
        columns: dict[str, Any] = {"prediction": self.outputs[:, 0]}
        if labels := class_names(model):
            columns["prediction"] = np.array(labels, object)[model.decide(self.outputs)]
            for label, probabilities in zip(labels, self.outputs.T, strict=True):
                columns[f"probability_{label}"] = probabilities
        if calibration := calibration_of(model):
            columns["lower"], columns["upper"] = calibration.intervals(self.outputs[:, 0]).T
        if (exposure := self._exposure) is not None:
            columns["expected"] = self.outputs[:, 0] * exposure
        if (segments := self.segments) is not None:
            columns["segment"] = segments
            if names := segment_names_of(model):
                columns["segment_name"] = pd.Series(segments).map(names).astype("str")
        if reasons_for is not None:
            reasons = reason_texts(model, self.features, reasons_for)
            columns |= {f"reason_{at}": texts for at, texts in enumerate(reasons, 1)}
        if self.row_numbers is not None:
            columns["row"] = self.row_numbers
        taken = list(self.written)
        for name in columns:
            taken.append(free_name(name, taken))
        return pd.DataFrame(dict(zip(taken[-len(columns) :], columns.values(), strict=True)))

    def csv(self, reasons_for: int | None = None, after: "ScoredTable | None" = None) -> bytes:
        """Write the file's cells and the added columns as CSV.

        It has the file's own separator and decimal mark, so that it opens as the file did.
        A piece that comes `after` a first one takes that one's format, and has no header.
        """
        first = after or self
        self.require_columns_of(first)
        choices = first.table.choices
        separator = choices.separator if choices.separator in (";", "\t", "|") else ","
        marks = [column.decimal for column in choices.columns.values()]
        decimal = "," if "," in marks and separator != "," else "."
        frame = pd.concat([self.written[list(first.written)], self.added(reasons_for)], axis=1)
        return csv_bytes(frame, separator, decimal, has_header=not after)

    def xlsx(self, reasons_for: int | None = None) -> bytes:
        """Write the file's cells and the added columns as an Excel workbook."""
        from engine.export.workbooks.scored_rows import scored_workbook  # slow to import

        as_read = replace(self.table, frame=self.typed)
        return scored_workbook(self.model, as_read, self.written, partial(self.added, reasons_for))

    def require_columns_of(self, first: "ScoredTable") -> None:
        """Raise `InputError` unless this piece has the same columns as the first."""
        if differing := sorted(set(self.written) ^ set(first.written)):
            raise InputError(f"The folder’s files differ in their columns: {examples(differing)}.")


def input_filters(model: Estimator) -> list[RowFilter]:
    """Return the model's row filters, except those on its target, which new rows cannot have."""
    if not (provenance := provenance_of(model)):
        return []
    spec, steps = provenance.task_spec, model.schema_.choices.steps
    formulas = tuple(step for step in steps if isinstance(step, Derive))
    unknown = steps_for(formulas, {spec.target})[1] - {
        column.name for column in model.schema_.columns
    }
    return [one for one in spec.filters if one.column not in unknown]


class InputWarnings:
    """Counts unseen levels, new missing values and out-of-range values over a file's pieces."""

    def __init__(self, model: Estimator) -> None:
        self._model, self._columns = model, model.schema_.columns
        self._unseen = [Counter[str]() for _ in self._columns]
        self._missing, self._out_of_range = np.zeros((2, len(self._columns)), np.int64)
        self.rows = self._outside_filters = 0
        self.remarks: list[Note] = []

    def add(self, scored: ScoredTable) -> None:
        """Count one more piece of the file."""
        absent = absent_columns(self._model, scored.table)
        inputs = self._model.in_order(with_empty_columns(scored.table.frame, absent))
        for at, column in enumerate(self._columns):
            if column.name in absent:
                continue
            values, encoded = inputs.iloc[:, at], np.ascontiguousarray(scored.features[:, at])
            is_missing = values.isna().to_numpy()
            is_other = column.has_other_level & (encoded == len(column.levels) - 1)
            if (is_unseen := (np.isnan(encoded) | is_other) & ~is_missing).any():
                unseen = values[is_unseen].value_counts()
                self._unseen[at].update({label_of(level): n for level, n in unseen.items() if n})
            self._missing[at] += np.count_nonzero(is_missing)
            if column.span and not column.has_levels:
                is_outside = (encoded < column.span[0]) | (encoded > column.span[1])
                self._out_of_range[at] += np.count_nonzero(is_outside)
        remarks = scored.table.remarks
        used = steps_for(scored.table.choices.steps, set(inputs))[1]
        relevant = [n for n in remarks if not n.column or (n.is_warning and n.column in used)]
        self._outside_filters += int(scored.is_outside_filters.sum())
        self.rows += len(inputs)
        self.remarks += relevant

    @property
    def notes(self) -> list[str]:
        """A sentence for each thing that was counted, followed by the reader's own remarks."""
        found = []
        if self._outside_filters:
            rows = counted(self._outside_filters, "row is", "rows are")
            names = examples(one.column for one in input_filters(self._model))
            found.append(f"{rows} outside the model’s filter on {names}. No list includes them.")
        for column, unseen, missing, out_of_range in zip(
            self._columns, self._unseen, self._missing, self._out_of_range, strict=True
        ):
            name = quote(column.name)
            if unseen:
                levels = examples(level for level, _ in unseen.most_common())
                rows = counted(unseen.total(), "row has a level", "rows have levels")
                treated = "" if column.has_other_level else ", treated as missing"
                found.append(f"{name}: {rows} that training never saw{treated}: {levels}.")
            # A column without a range is an imported model's, whose file says nothing of training.
            if missing and column.span and not column.has_missing:
                rows = counted(missing, "row has a missing value", "rows have missing values")
                found.append(f"{name}: {rows}, where training had none.")
            # Many such values suggest another unit, such as 57 for 57%.
            if column.span and out_of_range > _MAX_SHARE_OUT_OF_RANGE * self.rows:
                low, high = (cell_text(column, end) for end in column.span)
                advice = " Check the unit." if column.scale == "number" else ""
                rows = counted(out_of_range, "row lies", "rows lie")
                found.append(f"{name}: {rows} outside the training range, {low} to {high}.{advice}")
        return found + sentences(without_repeats(self.remarks), most_names=4)


def score_file(
    model: Estimator,
    source: Any,
    second_tables: Mapping[str, Table] | None = None,
    sheet: str | None = None,
) -> ScoredTable:
    """Read a whole file as the model's training file was read, and predict for its rows.

    `second_tables` are those that its steps join, by their names there.
    """
    asked = model._reading_choices()
    layout, settled, _ = read_layout(source, replace(asked, sheet=sheet) if sheet else asked)
    return _score_layout(model, layout, settled, second_tables or {})


def scored_pieces(
    model: Estimator,
    path: Path,
    warnings: InputWarnings,
    second_tables: Mapping[str, Table] | None = None,
) -> Iterator[ScoredTable]:
    """Score a file or a folder of any size piece by piece, and add each piece to `warnings`."""
    asked = model._reading_choices()
    for piece in pieces_in(path, asked, warnings.remarks):
        with naming_file_in_errors(piece.path, path.is_dir()):
            for opened in piece.layouts(asked):
                with progress.listening(lambda _: None):
                    warnings.add(scored := _score_layout(model, *opened, second_tables or {}))
                yield scored
    if not warnings.rows:
        raise InputError("The file has no rows. Export it again with its data.")


def _score_layout(
    model: Estimator, layout: Layout, settled: Choices, second_tables: Mapping[str, Table]
) -> ScoredTable:
    as_read, written = read_with_cells(layout, model._reading_choices(), settled)
    table = repeated(as_read, model.schema_.choices.steps, second_tables)
    rows, outputs = len(table.frame), getattr(model, "n_classes_", 1)
    encoding = memory.for_cells(rows, model.n_features_in_, 3 * memory.FLOAT_BYTES)
    memory.require(encoding, memory.for_outputs(rows, outputs, copies=4))
    features = encode_table(model, table)
    return ScoredTable(model, table, as_read.frame, written, features, model.outputs(features))
